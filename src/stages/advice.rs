//! What to do about a failure that comes from the way in which benchgate runs commands.

use lazy_regex::regex_is_match;

use super::planning::{CellSource, advice_on_missing_file};
use crate::model::{CommandTemplate, Origin, Placeholder, Request, is_interpreter, value_text};

/// Advice for a command that said that it has no terminal.
pub fn on_terminal(source: CellSource, said: &[&str]) -> Option<String> {
    if !cfg!(unix) || !said.iter().copied().any(tells_of_missing_terminal) {
        return None;
    }

    let advice = if source.resolver.suite.uses_terminal {
        "This run has no terminal to ask on. Start it from one without --detach, or have the step \
         ask nothing"
    } else {
        "Commands run apart from the terminal. To let a step ask, pass --terminal, or set \
         `terminal = true`"
    };
    Some(advice.to_owned())
}

fn tells_of_missing_terminal(text: &str) -> bool {
    regex_is_match!(r"/dev/tty\b|terminal is required|no tty present", text)
}

/// Advice for a cell that has failed in its runs, from the words of its timed command.
pub fn on_command(source: CellSource, request: &Request) -> Option<String> {
    advice_on_missing_file(source).or_else(|| on_values(source, request))
}

/// Advice for a command line in which a parameter holds several words.
fn on_values(source: CellSource, request: &Request) -> Option<String> {
    let command = source.timed_template();
    let CommandTemplate::Words(words) = command else {
        return None;
    };
    if request.suite.origin != Origin::CommandLine || is_interpreter(&words[0].source()) {
        return None;
    }

    for (name, value) in source.params {
        let value = value_text(value);
        let is_used = command.uses(&Placeholder::Param(name.clone()));
        if is_used && value.contains(char::is_whitespace) {
            return Some(format!(
                "A value is one argument, so `{value}` was not split. To split it, pass \
                 --shell=default"
            ));
        }
    }
    None
}
