//! Whether a command runs under a locale in which `1,163` may be a little over one.

use lazy_regex::{regex, regex_is_match};

use super::planning::CellSource;
use crate::model::Command;

/// The variables that choose how numbers are written. The first that has a value decides.
const VARIABLES: [&str; 3] = ["LC_ALL", "LC_NUMERIC", "LANG"];

/// Whether the locale of the cell's timed command may have the comma as its decimal mark.
pub fn may_have_decimal_comma(source: CellSource) -> bool {
    let command = source.command_in_round(1);
    let mut values = VARIABLES.iter().filter_map(|name| value_of(name, &command));
    let locale = values.find(|value| !value.is_empty());
    locale.is_some_and(|locale| !has_decimal_point(&locale))
}

/// What the command's own words set the variable to, or else its surroundings.
fn value_of(name: &str, command: &Command) -> Option<String> {
    let text = command.display();
    let assignments = regex!(r#"\b(LC_ALL|LC_NUMERIC|LANG)=['"]?([\w.@-]*)"#).captures_iter(&text);
    if let Some(assignment) = assignments.filter(|found| &found[1] == name).last() {
        return Some(assignment[2].to_owned());
    }

    let surroundings = &command.surroundings;
    if !surroundings.hides(name) {
        return std::env::var(name).ok();
    }
    let (_, value) = surroundings.env.iter().rfind(|(set, _)| set == name)?;
    Some(value.clone())
}

/// It goes by the name, as Java and .NET follow a locale that the system has not installed.
fn has_decimal_point(locale: &str) -> bool {
    let is_of_language = regex_is_match!(
        r"^(C|POSIX|UTF-8|en|ja|zh|ko|he|th|hi|bn|ta|te|ur|ms|fil|ga|cy|mt|sw)([_.@-]|$)",
        locale
    );
    let is_of_country = regex_is_match!(r"^((de|it)_CH|es_(MX|US|PR|DO|GT|HN|NI|PA|SV))", locale);
    let is_exception = regex_is_match!(r"^en_(DK|ZA|SE|FI|BE|NL|DE|AT)", locale);
    (is_of_language && !is_exception) || is_of_country
}
