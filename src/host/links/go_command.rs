//! `go run` and `go test`, which link a program of their own each time, and take its layout from a
//! variable.

use std::fs;
use std::path::PathBuf;

use lazy_regex::{regex, regex_is_match};

use super::go_line::{can_shuffle, layout_flag, quoted};
use crate::model::{Command, Deed, LinkObstacle, TraceEvent, path_of, text_of};

const FLAGS: &str = "GOFLAGS";

/// A command that has `go` link the program that it runs.
#[derive(Clone, Debug)]
pub struct GoLinking {
    needs_warm_up: bool,
}

fn is_program(words: &[String], name: &str) -> bool {
    words
        .first()
        .is_some_and(|word| path_of(word).ends_with(name))
}

/// The subcommand and the arguments of a `go` that runs what it links.
fn running_call(words: &[String]) -> Option<&[String]> {
    if !is_program(words, "go") {
        return None;
    }
    let call = match &words[1..] {
        [flag, _, call @ ..] if flag == "-C" => call,
        [flag, call @ ..] if flag.starts_with("-C=") => call,
        call => call,
    };
    match call.first()?.as_str() {
        "run" => Some(call),
        "test" if !has_flag(call, "c") => Some(call),
        _ => None,
    }
}

fn has_flag(call: &[String], name: &str) -> bool {
    let own = call.iter().take_while(|word| *word != "-args");
    let mut flags = own.filter_map(|word| word.strip_prefix("--").or(word.strip_prefix('-')));
    flags.any(|flag| flag.split('=').next() == Some(name))
}

/// Whether `go` may keep the program of this call, or its result, for the next time.
fn may_be_cached(call: &[String]) -> bool {
    call[0] == "run" || !(has_flag(call, "bench") || has_flag(call, "count"))
}

/// The value that a variable has for a command, unless it is empty.
fn variable(command: &Command, name: &str) -> Option<String> {
    let surroundings = &command.surroundings;
    let value = match surroundings.env.iter().rfind(|(set, _)| set == name) {
        Some((_, value)) => value.clone(),
        None if surroundings.hides(name) => return None,
        None => text_of(std::env::var_os(name)?),
    };
    Some(value).filter(|value| !value.is_empty())
}

/// The flags that `go env -w` has stored, which a variable would hide.
fn written_flags(command: &Command) -> Option<String> {
    let path_in = |name| Some(path_of(&variable(command, name)?));
    let settings = || -> Option<PathBuf> {
        path_in("XDG_CONFIG_HOME").or_else(|| Some(path_in("HOME")?.join(".config")))
    };
    let file = path_in("GOENV").or_else(|| Some(settings()?.join("go/env")))?;
    let text = fs::read_to_string(file).ok()?;
    let flags = text
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("GOFLAGS="));
    flags.map(str::to_owned)
}

/// The last `-ldflags` that fits a package replaces all before it, so each gets the layout's flag.
fn with_layout(flags: &str, layout: &str) -> String {
    let mut fields = vec![format!("-ldflags={layout}")];
    for found in regex!(r#"'([^']*)'|"([^"]*)"|(\S+)"#).captures_iter(flags) {
        let (as_written, [field]) = found.extract();
        if regex_is_match!("^--?ldflags=", field) {
            fields.push(quoted(&format!("{field} {layout}")));
        } else {
            fields.push(as_written.to_owned());
        }
    }
    fields.join(" ")
}

impl GoLinking {
    /// There is none if the traced command is not of this kind.
    pub fn of(events: &[TraceEvent]) -> Option<Result<Self, LinkObstacle>> {
        let programs = events.iter().filter_map(|event| match &event.deed {
            Deed::Became { words, .. } => Some(words.as_slice()),
            _ => None,
        });
        let calls: Vec<&[String]> = programs.clone().filter_map(running_call).collect();
        // Even for a program from its cache, `go` asks the linker for its version.
        let linkers: Vec<&[String]> = programs.filter(|words| is_program(words, "link")).collect();

        // A test whose result is in the cache runs no code at all.
        let has_linked = linkers.iter().any(|words| has_flag(words, "importcfg"));
        if !calls.iter().any(|call| call[0] == "run" || has_linked) {
            return None;
        }

        let Some(linker) = linkers.last() else {
            return Some(Err(LinkObstacle::NoLinkSeen));
        };
        if !can_shuffle(&path_of(&linker[0])) {
            return Some(Err(LinkObstacle::OldGo));
        }
        let sets_variable = events.iter().any(|event| event.deed == Deed::HasOwnGoFlags);
        if sets_variable || calls.iter().any(|call| has_flag(call, "ldflags")) {
            return Some(Err(LinkObstacle::OwnGoFlags));
        }
        Some(Ok(Self {
            needs_warm_up: calls.into_iter().any(may_be_cached),
        }))
    }

    /// The variables under which the command links in the layout of this seed.
    pub fn variables(&self, seed: u64, command: &Command) -> Vec<(String, String)> {
        let own = variable(command, FLAGS).or_else(|| written_flags(command));
        let flags = with_layout(&own.unwrap_or_default(), &layout_flag(seed));
        vec![(FLAGS.to_owned(), flags)]
    }

    /// Whether the first run in a layout does work that later ones do not.
    pub fn needs_warm_up(&self) -> bool {
        self.needs_warm_up
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_flags_stay_and_none_overrides_the_layout() {
        assert_eq!(
            with_layout(
                r#"-mod=mod -ldflags=-s "-ldflags=all=-X 'a=b'" '-tags=a b'"#,
                "-r=1"
            ),
            r#"-ldflags=-r=1 -mod=mod '-ldflags=-s -r=1' "-ldflags=all=-X 'a=b' -r=1" '-tags=a b'"#
        );
    }
}
