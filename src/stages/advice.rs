//! What to do about a failure that comes from the way in which benchgate runs commands.

use lazy_regex::regex_is_match;

use super::planning::CellSource;
use crate::model::{CommandTemplate, Origin, Placeholder, Request, is_interpreter, value_text};

/// For a command that said that it has no terminal.
pub fn on_terminal(source: CellSource, said: &[&str]) -> Option<String> {
    let lacks_one =
        |text: &&str| regex_is_match!(r"/dev/tty\b|terminal is required|no tty present", text);
    let advice = match source.resolver.suite.uses_terminal {
        true => {
            "This run has no terminal to ask on. Start it from one without --detach, or have the step ask nothing"
        }
        false => {
            "Commands run apart from the terminal. To let a step ask, pass --terminal, or set `terminal = true`"
        }
    };
    (cfg!(unix) && said.iter().any(lacks_one)).then(|| advice.to_owned())
}

/// For a command line in which a parameter holds several words.
pub fn on_values(source: CellSource, request: &Request) -> Option<String> {
    let command @ CommandTemplate::Words(words) = source.timed_template() else {
        return None;
    };
    if request.suite.origin != Origin::CommandLine || is_interpreter(&words[0].source()) {
        return None;
    }
    let used = source
        .params
        .iter()
        .filter(|(name, _)| command.uses(&Placeholder::Param((*name).clone())));
    let value = used
        .map(|(_, value)| value_text(value))
        .find(|value| value.contains(char::is_whitespace))?;
    Some(format!(
        "A value is one argument, so `{value}` was not split. To split it, pass --shell=default"
    ))
}
