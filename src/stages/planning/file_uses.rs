//! The files that a run reads and those that it writes outside its bundle, so that none is both.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::regex;

use super::resolver::Resolver;
use super::resources::all_resources;
use super::source::{CellSource, shared_steps};
use crate::disk::{Need, Outputs, Right};
use crate::host::Subject;
use crate::model::{
    Case, Command, Invocation, MOST_CELLS, Placeholder, Run, Template, combinations, path_of,
    split_literally, text_of, value_text,
};
use crate::suite::paths;

/// All in a command that may be the name of a file: its words, those of any script, and the values of its flags.
fn names_in(command: &Command) -> BTreeSet<String> {
    let words = match &command.invocation {
        Invocation::Words(words) => words.clone(),
        Invocation::Shell(script) => vec![script.clone()],
        Invocation::Refused { .. } => Vec::new(),
    };
    let mut names = BTreeSet::new();
    for word in words {
        for inner in split_literally(&word, !cfg!(windows)).unwrap_or_default() {
            names.extend(regex!(r"[<>|;&()=]").split(&inner).map(str::to_owned));
            names.insert(inner);
        }
        names.extend(word.split_once('=').map(|(_, value)| value.to_owned()));
        names.insert(word);
    }
    names
}

/// The files that exist and that a command names. For a copy, that includes the work tree's file that it was made from.
fn protect_arguments(outputs: &mut Outputs, command: &Command, resolver: &Resolver) {
    let folder = path_of(&command.surroundings.cwd);
    let original = resolver.copies.values().find_map(|copy| {
        Some(
            copy.repository
                .root
                .join(folder.strip_prefix(&copy.top).ok()?),
        )
    });
    for name in names_in(command) {
        let path = paths::resolve(&name, original.as_ref().unwrap_or(&folder));
        if path.is_file() {
            outputs.protect(&path, Need::Argument);
        }
    }
}

/// Adds what the run reads to `outputs`, and admits the files that its commands' output goes to.
///
/// The rules tighten from one kind of output to the next: a command names its `output_file`, and a hook may read a
/// `sink_file`, but nothing has a use for an export before the run is over.
pub fn declare(resolver: &Resolver, outputs: &mut Outputs) -> Result<()> {
    let sources = Vec::from_iter(
        resolver
            .plan
            .cells
            .keys()
            .map(|cell| CellSource::of(resolver, cell)),
    );
    let first_round = |source: &CellSource| source.values().with(Placeholder::Round, 1);
    let files = |setting: fn(CellSource<'_>) -> &Option<Template>| {
        BTreeSet::from_iter(
            sources
                .iter()
                .filter_map(|source| source.file(setting(*source), &first_round(source))),
        )
    };
    for input in files(|source| &source.settings.input) {
        outputs.protect(&input, Need::Input);
    }
    for program in resolver
        .plan
        .tools
        .iter()
        .filter_map(|tool| tool.path.as_deref().map(path_of))
    {
        if program.is_file() {
            outputs.protect(&program, Need::Program);
        }
    }
    for target in resolver
        .plan
        .targets
        .iter()
        .flat_map(|target| &target.paths)
        .map(|path| path_of(path))
    {
        if target.is_file() {
            outputs.protect(&target, Need::Target);
        }
    }
    let output_files = files(|source| &source.settings.output_file);
    output_files
        .iter()
        .try_for_each(|file| outputs.check(file, Right::Named))?;

    for source in &sources {
        protect_arguments(outputs, &source.command_in_round(1), resolver);
    }
    let sink_files = files(|source| &source.settings.sink_file);
    sink_files
        .difference(&output_files)
        .try_for_each(|file| outputs.check(file, Right::Named))?;

    for file in output_files.iter().chain(&sink_files) {
        outputs.protect(file, Need::Output);
    }
    for source in &sources {
        let stage = &resolver.suite.stages[resolver.plan.group_of(source.cell).stage];
        let setups = [
            (&stage.setup, &stage.settings),
            (&source.case.setup, &source.case.settings),
        ];
        let setups = setups
            .into_iter()
            .flat_map(|(steps, settings)| shared_steps(resolver, steps, settings, &[source.cell]));
        let hooks = source
            .steps_before()
            .map(|(_, step)| source.command(&step.command, &first_round(source)));
        for command in setups.map(|step| step.command).chain(hooks) {
            protect_arguments(outputs, &command, resolver);
        }
    }
    for placed in all_resources(resolver) {
        if let Subject::Path(path) = placed.subject {
            outputs.preserve(&path, Need::Resource);
        }
    }
    Ok(())
}

/// Whether any command's output goes to a file that the suite names.
pub fn writes_named_files(resolver: &Resolver) -> bool {
    runs(resolver)
        .any(|(_, run)| run.settings.sink_file.is_some() || run.settings.output_file.is_some())
}

fn runs(resolver: &Resolver) -> impl Iterator<Item = (&Case, &Run)> {
    let cases = resolver.suite.stages.iter().flat_map(|stage| &stage.cases);
    cases.flat_map(|case| case.runs.iter().map(move |run| (case, run)))
}

/// The files that take the commands' output, as far as they are known before there are cells or copies.
pub fn named_files_outside_copies(resolver: &Resolver, root: &Path) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for (case, run) in runs(resolver) {
        let has_copy = resolver
            .suite
            .tools
            .iter()
            .any(|tool| tool.id == run.tool && tool.revision.is_some());
        for template in run
            .settings
            .sink_file
            .iter()
            .chain(&run.settings.output_file)
        {
            let used = case
                .params
                .iter()
                .filter(|(name, _)| template.uses(&Placeholder::Param((*name).clone())));
            let axes = Vec::from_iter(used.map(|(name, values)| (name, values.clone())));
            // The matrix refuses so many, later.
            let count = axes.iter().fold(1_usize, |count, (_, values)| {
                count.saturating_mul(values.len())
            });
            for params in if count > MOST_CELLS {
                Vec::new()
            } else {
                combinations(&axes)
            } {
                let mut values = resolver.common.with(Placeholder::Root, text_of(root));
                values.set(Placeholder::Tool, &run.tool);
                for (name, value) in params.iter().chain(&run.params) {
                    values.set_param(name, value_text(value), &resolver.variables);
                }
                let path = template
                    .fill_whole(&values)
                    .map(|text| paths::expand_home(&text));
                files.extend(
                    path.filter(|path| path.is_absolute() || !has_copy)
                        .map(|path| resolver.folder.join(path)),
                );
            }
        }
    }
    files
}
