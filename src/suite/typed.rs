//! Commands that a suite writes as they would be typed for `diff`: with pipes, `{root}`, and `{NAME}` for a parameter.

use lazy_regex::{Captures, regex, regex_is_match};

use super::error::Parsed;
use super::node::Node;
use super::reader::{Place, Reader};
use crate::model::{CommandTemplate, Placeholder, Step, Template, shell_operator};

/// A timed command. It runs under a shell only if it needs one, as the shell's start is timed too.
pub fn read_command(reader: &Reader, node: Node, parameters: &[&str]) -> Parsed<CommandTemplate> {
    let text = as_template(node.text()?, parameters);
    let sets_variable = regex_is_match!(r"^\s*[A-Za-z_]\w*=", &text);
    if sets_variable
        || shell_operator(&text, !cfg!(windows)).is_some()
        || text.trim().contains('\n')
    {
        return script(reader, node, &text, Place::Run);
    }

    let command = node.accept(CommandTemplate::words(&text))?;
    reader.admit(node, command.placeholders(), Place::Run)?;
    Ok(command)
}

/// A step of a build, which always runs under a shell.
pub fn read_build(reader: &Reader, node: Node) -> Parsed<Step> {
    let text = as_template(node.text()?, &[]);
    Ok(Step {
        command: script(reader, node, &text, Place::Tool)?,
        timeout: None,
        tools: Vec::new(),
    })
}

fn script(reader: &Reader, node: Node, text: &str, place: Place) -> Parsed<CommandTemplate> {
    let script = node.accept(Template::parse(text))?;
    reader.admit(node, script.placeholders(), place)?;
    if cfg!(windows) {
        return Ok(CommandTemplate::Shell(script));
    }
    Ok(CommandTemplate::Words(vec![
        Template::literal("sh"),
        Template::literal("-c"),
        script,
    ]))
}

/// The text with a placeholder for each mark. Double braces that start no placeholder are the command's own.
fn as_template(text: &str, parameters: &[&str]) -> String {
    let special = regex!(r"\{\{ *[A-Za-z][\w.-]* *\}\}|\{\{|\{([\w.-]+)\}");
    let replaced = special.replace_all(text, |found: &Captures| {
        let whole = &found[0];
        match found.get(1).map(|name| name.as_str()) {
            Some(name) if parameters.contains(&name) => format!("{{{{param.{name}}}}}"),
            Some(name) if name == Placeholder::Root.name() => format!("{{{whole}}}"),
            Some(_) => whole.to_owned(),
            None if is_placeholder(whole) => whole.to_owned(),
            None => format!("{{{{{whole}"),
        }
    });
    replaced.into_owned()
}

fn is_placeholder(text: &str) -> bool {
    Template::parse(text).is_ok_and(|template| template.sole_placeholder().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_become_placeholders_and_other_braces_stay_as_they_are() {
        assert_eq!(
            as_template(
                "app {root}/{size} {other} {{var.level}} '{{print}}' '{{.Dir}}'",
                &["size"]
            ),
            "app {{root}}/{{param.size}} {other} {{var.level}} '{{{{print}}' '{{{{.Dir}}'"
        );
    }
}
