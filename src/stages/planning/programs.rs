//! The programs that commands name, and whether they are still those of the earlier rounds.

use std::path::{Path, PathBuf, is_separator};

use anyhow::Result;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::host::digest::Hashes;
use crate::model::{
    Case, Command, CommandTemplate, Invocation, Named, Placeholder, RunState, Suite, path_of,
    text_of,
};
use crate::runners::locate;

/// A file that a timed command runs, with its hash at the time when it was read.
pub struct Program {
    /// Its name as a bundle may keep it, with the folder that a script changes to.
    pub name: String,
    pub path: PathBuf,
    pub sha256: String,
}

/// A cell has rounds of another program than the one that now has this name.
#[derive(Debug, thiserror::Error)]
#[error(
    "the program {name} has changed, so its rounds would not compare with the earlier ones. Undo \
     the change, choose a new --bundle, or start over with --force."
)]
pub struct ProgramChanged {
    name: String,
}

/// The first word of a timed command where that is no tool's binary, such as `./old` or `python3`.
struct OwnProgram {
    name: String,
    /// Where it is now, if it is anywhere.
    path: Option<PathBuf>,
}

/// The programs of the cell's timed command that exist and can be read now.
pub fn programs_of(source: CellSource, hashes: &mut Hashes) -> Vec<Program> {
    let command = source.command_in_round(1);
    let exists = |named: &Named| place_of(named, &command).is_some();

    let mut programs = Vec::new();
    for named in command.programs(&exists) {
        if let Some(path) = place_of(&named, &command)
            && let Some(sha256) = hashes.of(&path)
        {
            let name = lasting_name(source, path_of(&named.folder).join(path_of(&named.word)));
            let name = source.resolver.variables.veil(&name).into_owned();
            programs.push(Program { name, path, sha256 });
        }
    }
    programs
}

/// The name of a program from session to session, in which its copy may lie elsewhere.
fn lasting_name(source: CellSource, path: PathBuf) -> String {
    let resolver = source.resolver;
    let copy = resolver
        .copies
        .get(&source.tool)
        .filter(|_| resolver.plan.runs_own_code);
    match copy.and_then(|copy| path.strip_prefix(copy.folder()).ok()) {
        Some(within) => text_of(Path::new(".").join(within)),
        None => text_of(path),
    }
}

/// Where the command would find a program, from the folder that it has changed to by then.
fn place_of(named: &Named, command: &Command) -> Option<PathBuf> {
    let folder = path_of(&command.surroundings.cwd).join(path_of(&named.folder));
    let mut there = command.clone();
    there.surroundings.cwd = text_of(folder);
    locate(&named.word, &there)
}

/// Fails if the cell has rounds of other programs than these.
pub fn check_unchanged(
    programs: &[Program],
    source: CellSource,
    state: &RunState,
) -> Result<(), ProgramChanged> {
    let measured = &state.cells[source.cell];
    if measured.rounds() == 0 {
        return Ok(());
    }

    for program in programs {
        // An earlier release kept the name as it was.
        let real_name = source.resolver.variables.unveil(&program.name);
        let under_real_name = measured.programs.get(&*real_name);
        let earlier_hash = measured.programs.get(&program.name).or(under_real_name);

        if earlier_hash.is_some_and(|hash| *hash != program.sha256) {
            let name = program.name.clone();
            return Err(ProgramChanged { name });
        }
    }
    Ok(())
}

fn own_program(source: CellSource) -> Option<OwnProgram> {
    let CommandTemplate::Words(templates) = source.timed_template() else {
        return None;
    };
    if templates.first()?.placeholders().any(is_given_binary) {
        return None;
    }

    let command = source.command_in_round(1);
    let Invocation::Words(words) = &command.invocation else {
        return None;
    };
    let name = words.first()?;
    Some(OwnProgram {
        name: name.clone(),
        path: locate(name, &command),
    })
}

fn is_given_binary(placeholder: &Placeholder) -> bool {
    matches!(
        placeholder,
        Placeholder::Bin | Placeholder::BinOf(_) | Placeholder::Benchgate
    )
}

/// Whether the suite has steps that might make or replace a program. If so, the preflight cannot
/// judge one.
pub fn may_make_programs(suite: &Suite) -> bool {
    let mut cases = suite.stages.iter().flat_map(|stage| &stage.cases);
    suite
        .tools
        .iter()
        .any(|tool| tool.is_made() || tool.service.is_some())
        || suite.targets.iter().any(|target| !target.setup.is_empty())
        || suite.stages.iter().any(|stage| !stage.setup.is_empty())
        || cases.any(prepares_runs)
}

fn prepares_runs(case: &Case) -> bool {
    !case.setup.is_empty() || case.runs.iter().any(|run| run.settings.before.is_some())
}

/// Why the cell's program cannot be run.
pub fn missing_program(source: CellSource) -> Option<String> {
    let OwnProgram { name, path } = own_program(source)?;
    if path.is_some() || may_make_programs(&source.resolver.suite) {
        return None;
    }

    let place = if name.contains(is_separator) {
        format!("from {}", source.resolver.folder.display())
    } else {
        "on PATH".to_owned()
    };
    Some(format!(
        "`{name}` was not found {place}, or is not executable. Install it, or correct the command."
    ))
}

/// The hash of the cell's own program, where the cell has no rounds of it yet. It fails if they are
/// of another program.
pub fn hash_program(
    source: CellSource,
    state: &RunState,
    hashes: &mut Hashes,
) -> Result<Option<String>, ProgramChanged> {
    let Some(OwnProgram {
        name,
        path: Some(path),
    }) = own_program(source)
    else {
        return Ok(None);
    };
    let hash = hashes.of(&path);

    let measured = &state.cells[source.cell];
    if measured.program.is_none() || measured.rounds() == 0 {
        return Ok(hash);
    }
    if measured.program != hash {
        return Err(ProgramChanged { name });
    }
    Ok(None)
}

/// Fails if a cell of the earlier sessions has rounds of other programs than it would now run.
pub fn refuse_changes(resolver: &Resolver, earlier: &RunState) -> Result<()> {
    if may_make_programs(&resolver.suite) {
        return Ok(());
    }

    let mut hashes = Hashes::default();
    for (cell, measured) in earlier.cells.iter_enumerated() {
        if measured.rounds() == 0 {
            continue;
        }
        let source = CellSource::of(resolver, cell);
        hash_program(source, earlier, &mut hashes)?;
        check_unchanged(&programs_of(source, &mut hashes), source, earlier)?;
    }
    Ok(())
}
