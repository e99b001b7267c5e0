//! The paths that the commands of a cell name, and what each is to them.

use std::fs;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use indexmap::IndexSet;

use super::source::{CellSource, shared_steps};
use crate::model::{
    Command, Mention, Placeholder, RunSettings, Spelling, Usage, normalised, text_of,
};
use crate::runners::locate;

/// A path that one of a cell's commands names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedPath {
    /// It is absolute and normalised. It may be a folder, and nothing need be there.
    pub path: PathBuf,
    pub role: PathRole,
    pub by: NamedBy,
}

/// What a path is to the command that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PathRole {
    Program,
    /// What an interpreter is given to run, or a place in which code is looked for, such as an
    /// entry of `PYTHONPATH` or the folder of `make -C`.
    Script,
    /// Any other argument, the file of a redirection, or the value of a variable.
    Data,
}

/// Which of a cell's commands names a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamedBy {
    /// The timed command with its `input` and `env`, or the start of its service.
    Timed,
    /// A probe, a setup, a cleanup, a step around each run, or another step of the service.
    Hook,
    Build,
}

/// One of a cell's commands.
pub(super) struct CellCommand<'a> {
    pub command: Command,
    pub by: NamedBy,
    /// The names of the variables that the suite sets for it.
    variables: Vec<&'a str>,
}

impl CellCommand<'_> {
    pub fn mentions(&self) -> Vec<Mention> {
        self.command.mentions(&self.variables)
    }
}

pub(super) fn variables_of(settings: &RunSettings) -> Vec<&str> {
    settings.env.keys().map(String::as_str).collect()
}

impl<'a> CellSource<'a> {
    /// Every path that the cell's commands name, with its wildcards expanded as the disk is now.
    ///
    /// A folder to which a command only changes is not among them. Neither is a plain word, such
    /// as `fast`, unless something has that name.
    pub fn named_paths(self) -> Vec<NamedPath> {
        let mut named = IndexSet::new();
        for path in self.inputs() {
            named.insert(NamedPath {
                path,
                role: PathRole::Data,
                by: NamedBy::Timed,
            });
        }
        for own in self.all_commands() {
            for mention in own.mentions() {
                let role = role_of(mention.usage);
                for path in places_of(mention, &own.command) {
                    named.insert(NamedPath {
                        path,
                        role,
                        by: own.by,
                    });
                }
            }
        }
        named.into_iter().collect()
    }

    /// The files for the timed command's stdin, in an untimed run and in the first round.
    pub(super) fn inputs(self) -> impl Iterator<Item = PathBuf> {
        (0..=1).filter_map(move |round| {
            let values = self.values().with(Placeholder::Round, round);
            Some(normalised(&self.file(&self.settings.input, &values)?))
        })
    }

    /// The cell's commands, with its tool's build first.
    pub(super) fn all_commands(self) -> Vec<CellCommand<'a>> {
        let Self {
            resolver,
            case,
            cell,
            ..
        } = self;
        let tool = &resolver.suite.tools[self.tool];
        let stage = &resolver.suite.stages[resolver.plan.group_of(cell).stage];
        let of_tool = [
            variables_of(&resolver.suite.settings),
            variables_of(&tool.settings),
        ]
        .concat();
        let of_run = variables_of(self.settings);

        let mut commands = Vec::new();
        let mut add = |command, by, variables: &[&'a str]| {
            commands.push(CellCommand {
                command,
                by,
                variables: variables.to_vec(),
            });
        };
        for step in &tool.build {
            add(
                resolver.tool_command(step, self.tool, None),
                NamedBy::Build,
                &of_tool,
            );
        }
        for step in tool.version.iter().chain(&tool.supports) {
            add(self.service_command(step), NamedBy::Hook, &of_tool);
        }
        if let Some(service) = self.service() {
            for step in service.steps() {
                let is_start = std::ptr::eq(step, &service.start);
                let by = if is_start {
                    NamedBy::Timed
                } else {
                    NamedBy::Hook
                };
                add(self.service_command(step), by, &of_tool);
            }
        }
        for (steps, settings) in [
            (&stage.requires, &stage.settings),
            (&stage.setup, &stage.settings),
            (&case.setup, &case.settings),
            (&case.cleanup, &case.settings),
            (&stage.cleanup, &stage.settings),
        ] {
            for step in shared_steps(resolver, steps, settings, &[cell]) {
                add(step.command, NamedBy::Hook, &variables_of(settings));
            }
        }

        // An untimed run is round 0, and may name other files than the rounds do.
        for round in 0..=1 {
            let values = self.values().with(Placeholder::Round, round);
            for command in self.for_workers(self.workers(), self.timed_template(), &values) {
                add(command, NamedBy::Timed, &of_run);
            }
            for (_, step) in self.steps_around() {
                for command in self.step_commands(step, &values) {
                    add(command, NamedBy::Hook, &of_run);
                }
            }
        }

        let mut seen = IndexSet::new();
        commands.retain(|own| seen.insert((own.command.clone(), own.by)));
        commands
    }
}

fn role_of(usage: Usage) -> PathRole {
    match usage {
        Usage::Program => PathRole::Program,
        Usage::Script | Usage::CodeFolder => PathRole::Script,
        Usage::Tested | Usage::Data => PathRole::Data,
    }
}

/// The paths that a mention stands for now.
fn places_of(mention: Mention, command: &Command) -> Vec<PathBuf> {
    match mention.spelling {
        Spelling::Searched => {
            let program = locate(&text_of(&mention.path), command);
            program.iter().map(|path| normalised(path)).collect()
        }
        Spelling::Pattern(pattern) => matches_of(&pattern),
        Spelling::Word if mention.path.symlink_metadata().is_err() => Vec::new(),
        Spelling::Word | Spelling::Path => vec![mention.path],
    }
}

/// What a shell would put in place of a pattern. The names are matched as text, so that one which
/// is not UTF-8 is found too.
fn matches_of(pattern: &Path) -> Vec<PathBuf> {
    let as_a_shell = MatchOptions {
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    let mut places = vec![PathBuf::new()];
    for part in pattern.components() {
        let text = text_of(part).replace("**", "*");
        let wildcard = Pattern::new(&text)
            .ok()
            .filter(|_| Pattern::escape(&text) != text);
        let Some(wildcard) = wildcard else {
            places.iter_mut().for_each(|place| place.push(part));
            continue;
        };
        let entries = places.iter().flat_map(fs::read_dir).flatten().flatten();
        places = entries
            .filter(|entry| wildcard.matches_with(&text_of(entry.file_name()), as_a_shell))
            .map(|entry| entry.path())
            .collect();
    }
    places.retain(|place| place.symlink_metadata().is_ok());
    places.sort();
    places
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_as_it_does_for_a_shell() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a*/1.txt", "a*/.2.txt", "a*/3.log", "ab/4.txt"] {
            let file = folder.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let found = |pattern: &str| matches_of(&folder.path().join(pattern));
        assert_eq!(found("a[*]/*.txt"), [folder.path().join("a*/1.txt")]);
        assert_eq!(found("a?/4.txt"), [folder.path().join("ab/4.txt")]);
    }
}
