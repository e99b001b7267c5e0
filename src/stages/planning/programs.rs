//! The programs that commands name, and whether they are still those of the earlier rounds.

use std::path::PathBuf;

use anyhow::Result;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::host::digest::Hashes;
use crate::model::{
    CommandTemplate, Invocation, Named, Placeholder, RunState, Suite, path_of, text_of,
};
use crate::runners::locate;

pub struct Program {
    /// Its name as a bundle may keep it, with the folder that a script changes to.
    pub name: String,
    pub path: PathBuf,
    pub sha256: String,
}

/// Those that exist and can be read now.
pub fn programs_of(source: CellSource, hashes: &mut Hashes) -> Vec<Program> {
    let command = source.command_in_round(1);
    let place = |named: &Named| {
        let mut there = command.clone();
        there.surroundings.cwd =
            text_of(path_of(&command.surroundings.cwd).join(path_of(&named.folder)));
        locate(&named.word, &there)
    };
    let hashed = |named: Named| {
        let path = place(&named)?;
        let name = text_of(path_of(&named.folder).join(path_of(&named.word)));
        Some(Program {
            sha256: hashes.of(&path)?,
            name: source.resolver.variables.veil(&name).into_owned(),
            path,
        })
    };
    command
        .programs(&|named| place(named).is_some())
        .into_iter()
        .filter_map(hashed)
        .collect()
}

fn changed(name: &str) -> anyhow::Error {
    anyhow::anyhow!(
        "the program {name} has changed, so its rounds would not compare with the earlier ones. \
         Undo the change, choose a new --bundle, or start over with --force."
    )
}

/// It is an error if the cell has rounds of other programs than these.
pub fn changed_program(programs: &[Program], source: CellSource, state: &RunState) -> Result<()> {
    let measured = &state.cells[source.cell];
    let differs = |program: &&Program| {
        // An earlier release kept the name as it was.
        let real_name = source.resolver.variables.unveil(&program.name);
        let old = measured
            .programs
            .get(&program.name)
            .or(measured.programs.get(&*real_name));
        old.is_some_and(|old| *old != program.sha256)
    };
    let different = programs
        .iter()
        .find(differs)
        .filter(|_| measured.rounds() > 0);
    different.map_or(Ok(()), |program| Err(changed(&program.name)))
}

/// The name of a first word that is no tool's binary, such as `./old` or `python3`, and where it is now.
fn own_program(source: CellSource) -> Option<(String, Option<PathBuf>)> {
    let CommandTemplate::Words(words) = source.timed_template() else {
        return None;
    };
    let is_given = |name: &_| {
        matches!(
            name,
            Placeholder::Bin | Placeholder::BinOf(_) | Placeholder::Benchgate
        )
    };
    if words.first()?.placeholders().any(is_given) {
        return None;
    }
    let command = source.command_in_round(1);
    let Invocation::Words(words) = &command.invocation else {
        return None;
    };
    words
        .first()
        .map(|name| (name.clone(), locate(name, &command)))
}

/// Whether the suite has steps that might make or replace a program. If so, the preflight cannot judge one.
pub fn may_make_programs(suite: &Suite) -> bool {
    let mut cases = suite.stages.iter().flat_map(|stage| &stage.cases);
    suite
        .tools
        .iter()
        .any(|tool| tool.is_made() || tool.service.is_some())
        || suite.targets.iter().any(|target| !target.setup.is_empty())
        || suite.stages.iter().any(|stage| !stage.setup.is_empty())
        || cases.any(|case| {
            !case.setup.is_empty() || case.runs.iter().any(|run| run.settings.before.is_some())
        })
}

/// Why the cell's program cannot be run.
pub fn missing_program(source: CellSource) -> Option<String> {
    let (name, _) = own_program(source)
        .filter(|(_, path)| path.is_none() && !may_make_programs(&source.resolver.suite))?;
    let is_path = name.contains(std::path::is_separator);
    let place = if is_path {
        format!("from {}", source.resolver.folder.display())
    } else {
        "on PATH".to_owned()
    };
    Some(format!(
        "`{name}` was not found {place}, or is not executable. Install it, or correct the command."
    ))
}

/// The program's hash, where the cell has no rounds of it yet. It is an error if they are of another program.
pub fn hash_program(
    source: CellSource,
    state: &RunState,
    hashes: &mut Hashes,
) -> Result<Option<String>> {
    let Some((name, Some(path))) = own_program(source) else {
        return Ok(None);
    };
    let hash = hashes.of(&path);
    let measured = &state.cells[source.cell];
    match measured.program.as_ref().filter(|_| measured.rounds() > 0) {
        None => Ok(hash),
        Some(earlier) if Some(earlier) == hash.as_ref() => Ok(None),
        Some(_) => Err(changed(&name)),
    }
}

pub fn refuse_changes(resolver: &Resolver, earlier: &RunState) -> Result<()> {
    if may_make_programs(&resolver.suite) {
        return Ok(());
    }
    let mut hashes = Hashes::default();
    for cell in earlier
        .cells
        .keys()
        .filter(|cell| earlier.cells[*cell].rounds() > 0)
    {
        let source = CellSource::of(resolver, cell);
        hash_program(source, earlier, &mut hashes)?;
        changed_program(&programs_of(source, &mut hashes), source, earlier)?;
    }
    Ok(())
}
