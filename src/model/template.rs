//! Text with `{{placeholders}}`, and the values that fill them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::script::ScriptPart;
use super::secrets::{Secrets, placeholder_for};
use super::text::Suggestion;

/// Why a text is not a template.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TemplateError {
    #[error(
        "unknown placeholder `{{{{{name}}}}}`. {advice} For a literal `{{{{`, write `{{{{{{{{`."
    )]
    UnknownPlaceholder { name: String, advice: Suggestion },
    #[error("`{{{{` is never closed. For a literal `{{{{`, write `{{{{{{{{`.")]
    NeverClosed,
}

/// A name that stands between `{{` and `}}`, for a value that is known later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placeholder {
    Bin,
    Tool,
    Target,
    TargetId,
    Targets,
    Round,
    Worker,
    Scratch,
    State,
    /// The file to which a harness writes its results.
    Results,
    Benchgate,
    /// The folder in which a revision's commands run.
    Copy,
    /// The top of the work tree that it was copied from.
    Root,
    /// The binary of another tool.
    BinOf(String),
    Var(String),
    Param(String),
    Env(String),
}

const FIXED_NAMES: [(&str, Placeholder); 13] = [
    ("bin", Placeholder::Bin),
    ("tool", Placeholder::Tool),
    ("target", Placeholder::Target),
    ("target.id", Placeholder::TargetId),
    ("targets", Placeholder::Targets),
    ("round", Placeholder::Round),
    ("worker", Placeholder::Worker),
    ("scratch", Placeholder::Scratch),
    ("state", Placeholder::State),
    ("results", Placeholder::Results),
    ("benchgate", Placeholder::Benchgate),
    ("copy", Placeholder::Copy),
    ("root", Placeholder::Root),
];

/// The error for a name that is no placeholder, with the nearest one that is.
fn unknown_placeholder(name: &str) -> TemplateError {
    let member = name.rsplit('.').next().unwrap_or(name);
    let families = [format!("var.{member}"), format!("param.{member}")];
    let fixed = FIXED_NAMES.iter().map(|(known, _)| *known);
    let known = fixed.chain(families.iter().map(String::as_str));
    TemplateError::UnknownPlaceholder {
        name: name.to_owned(),
        advice: Suggestion::of(name, known),
    }
}

impl Placeholder {
    fn parse(name: &str) -> Result<Self, TemplateError> {
        if let Some((_, placeholder)) = FIXED_NAMES.iter().find(|(known, _)| *known == name) {
            return Ok(placeholder.clone());
        }
        match name.split_once('.') {
            Some((_, "")) => Err(unknown_placeholder(name)),
            Some(("bin", tool)) => Ok(Self::BinOf(tool.to_owned())),
            Some(("var", member)) => Ok(Self::Var(member.to_owned())),
            Some(("param", member)) => Ok(Self::Param(member.to_owned())),
            Some(("env", member)) => Ok(Self::Env(member.to_owned())),
            _ => Err(unknown_placeholder(name)),
        }
    }

    /// The name as a suite writes it, without the braces.
    pub fn name(&self) -> String {
        match self {
            Self::BinOf(tool) => format!("bin.{tool}"),
            Self::Var(name) => format!("var.{name}"),
            Self::Param(name) => format!("param.{name}"),
            Self::Env(name) => format!("env.{name}"),
            fixed => FIXED_NAMES
                .iter()
                .filter(|(_, known)| known == fixed)
                .map(|(name, _)| *name)
                .collect(),
        }
    }

    /// The environment variable through which a shell command gets this value.
    pub fn variable(&self) -> String {
        if let Self::Env(name) = self {
            return name.clone();
        }
        let capitals = self.name().to_uppercase();
        let name = capitals.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        format!("BG_{name}")
    }
}

/// Values for placeholders. A value is a list, because a target may hold several paths.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    values: BTreeMap<Placeholder, Vec<String>>,
    /// The vars that benchgate has made absolute, and which are therefore not the user's own text.
    path_vars: Arc<BTreeSet<String>>,
    /// The parameters that hold a variable's value, each with the placeholder in its place.
    veiled_params: BTreeMap<Placeholder, String>,
}

impl Bindings {
    /// Bindings without values, in which the vars of these names are paths.
    pub fn with_path_vars(names: BTreeSet<String>) -> Self {
        Self {
            path_vars: Arc::new(names),
            ..Self::default()
        }
    }

    /// Whether the user typed the value, and so may mean it as several words of a script.
    fn is_users_text(&self, placeholder: &Placeholder) -> bool {
        match placeholder {
            Placeholder::Param(_) | Placeholder::Env(_) => true,
            Placeholder::Var(name) => !self.path_vars.contains(name),
            _ => false,
        }
    }

    /// What stands for a placeholder in a script: a value to quote, or text to leave as it is.
    fn script_part(&self, placeholder: &Placeholder) -> ScriptPart {
        let text = Template::of(placeholder.clone()).fill(self);
        if self.get(placeholder).is_none() || self.is_users_text(placeholder) {
            return ScriptPart::Text(text);
        }
        ScriptPart::Value(text)
    }

    /// These bindings with each variable of the environment standing for itself, if they have such
    /// a variable.
    pub fn with_variables_veiled(&self) -> Option<Self> {
        let is_variable = |placeholder: &Placeholder| matches!(placeholder, Placeholder::Env(_));
        if !self.values.keys().any(is_variable) {
            return None;
        }
        let mut veiled = self.clone();
        for (placeholder, values) in &mut veiled.values {
            if let Placeholder::Env(name) = placeholder {
                *values = vec![placeholder_for(name)];
            } else if let Some(text) = self.veiled_params.get(placeholder) {
                *values = vec![text.clone()];
            }
        }
        Some(veiled)
    }

    /// Sets a parameter from its text in the plan, which has a placeholder for each of the `variables` in it.
    pub fn set_param(&mut self, name: &str, text: String, variables: &Secrets) {
        let placeholder = Placeholder::Param(name.to_owned());
        let value = variables.unveil(&text).into_owned();
        if value != text {
            self.veiled_params.insert(placeholder.clone(), text);
        }
        self.set(placeholder, value);
    }

    pub fn set(&mut self, placeholder: Placeholder, value: impl ToString) {
        self.set_list(placeholder, vec![value.to_string()]);
    }

    pub fn set_list(&mut self, placeholder: Placeholder, values: Vec<String>) {
        self.values.insert(placeholder, values);
    }

    /// A copy of these bindings with one more value.
    pub fn with(&self, placeholder: Placeholder, value: impl ToString) -> Self {
        let mut bindings = self.clone();
        bindings.set(placeholder, value);
        bindings
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&Placeholder) -> bool) {
        self.values.retain(|placeholder, _| keep(placeholder));
    }

    pub fn get(&self, placeholder: &Placeholder) -> Option<&[String]> {
        self.values.get(placeholder).map(Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Placeholder, &Vec<String>)> {
        self.values.iter()
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    Literal(String),
    Placeholder(Placeholder),
}

/// Text in which placeholders stand for values.
#[derive(Clone, Debug, PartialEq)]
pub struct Template(Vec<Piece>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, TemplateError> {
        let mut pieces = Vec::new();
        let mut literal = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("{{") {
            literal.push_str(before);
            if let Some(after) = after.strip_prefix("{{") {
                literal.push_str("{{");
                rest = after;
            } else if after.starts_with('{') {
                // In `{{{var.x}}}`, as JSON needs it, the first brace is text.
                literal.push('{');
                rest = &rest[before.len() + 1..];
            } else {
                let (name, after) = after.split_once("}}").ok_or(TemplateError::NeverClosed)?;
                if !literal.is_empty() {
                    pieces.push(Piece::Literal(std::mem::take(&mut literal)));
                }
                pieces.push(Piece::Placeholder(Placeholder::parse(name.trim())?));
                rest = after;
            }
        }
        literal.push_str(rest);
        if !literal.is_empty() {
            pieces.push(Piece::Literal(literal));
        }
        Ok(Self(pieces))
    }

    /// A template of this very text, in which no braces are special.
    pub fn literal(text: &str) -> Self {
        Self(vec![Piece::Literal(text.to_owned())])
    }

    /// A template of nothing but this placeholder.
    pub fn of(placeholder: Placeholder) -> Self {
        Self(vec![Piece::Placeholder(placeholder)])
    }

    /// This template with the placeholder wherever the text stands.
    pub fn replacing(&self, text: &str, placeholder: &Placeholder) -> Self {
        let mut pieces = Vec::new();
        for piece in &self.0 {
            let Piece::Literal(literal) = piece else {
                pieces.push(piece.clone());
                continue;
            };
            for (index, part) in literal.split(text).enumerate() {
                if index > 0 {
                    pieces.push(Piece::Placeholder(placeholder.clone()));
                }
                if !part.is_empty() {
                    pieces.push(Piece::Literal(part.to_owned()));
                }
            }
        }
        Self(pieces)
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Placeholder(placeholder) => Some(placeholder),
            Piece::Literal(_) => None,
        })
    }

    /// The placeholder, if the text is nothing else.
    pub fn sole_placeholder(&self) -> Option<&Placeholder> {
        match self.0.as_slice() {
            [Piece::Placeholder(placeholder)] => Some(placeholder),
            _ => None,
        }
    }

    /// The text, if every placeholder in it has a value.
    pub fn fill_whole(&self, bindings: &Bindings) -> Option<String> {
        let lacks_value = |placeholder| bindings.get(placeholder).is_none();
        if self.placeholders().any(lacks_value) {
            return None;
        }
        Some(self.fill(bindings))
    }

    pub fn uses(&self, placeholder: &Placeholder) -> bool {
        self.placeholders().any(|used| used == placeholder)
    }

    /// Fills in the values. One that is not known yet shows as `<name>`.
    pub fn fill(&self, bindings: &Bindings) -> String {
        self.fill_with(bindings, str::to_owned)
    }

    /// Fills in the values after passing each through `escape`.
    pub fn fill_with(&self, bindings: &Bindings, escape: impl Fn(&str) -> String) -> String {
        let text_of = |piece: &Piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Placeholder(placeholder) => match bindings.get(placeholder) {
                Some(values) => escape(&values.join(",")),
                None => format!("<{}>", placeholder.name()),
            },
        };
        self.0.iter().map(text_of).collect()
    }

    /// The text as a script, in which the values of benchgate's own are still to be quoted.
    pub fn as_script(&self, bindings: &Bindings) -> Vec<ScriptPart> {
        let part_of = |piece: &Piece| match piece {
            Piece::Literal(text) => ScriptPart::Text(text.clone()),
            Piece::Placeholder(placeholder) => bindings.script_part(placeholder),
        };
        self.0.iter().map(part_of).collect()
    }

    /// The text with what `spell` gives for each placeholder, which is told the text before it.
    pub fn spelled(&self, spell: impl Fn(&str, &Placeholder) -> String) -> String {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Literal(literal) => text.push_str(literal),
                Piece::Placeholder(placeholder) => text.push_str(&spell(&text, placeholder)),
            }
        }
        text
    }

    /// The text with its placeholders as written.
    pub fn source(&self) -> String {
        let text_of = |piece: &Piece| match piece {
            Piece::Literal(text) => text.replace("{{", "{{{{"),
            Piece::Placeholder(placeholder) => format!("{{{{{}}}}}", placeholder.name()),
        };
        self.0.iter().map(text_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    #[test]
    fn a_value_is_never_read_as_a_placeholder() {
        let bindings = Bindings::default().with(Placeholder::Var("x".into()), "{{bin}}");
        assert_eq!(
            Template::parse("{{{{a}} {{ var.x }}")
                .unwrap()
                .fill(&bindings),
            "{{a}} {{bin}}"
        );
        assert_eq!(
            Template::parse("{{{var.x}}}").unwrap().fill(&bindings),
            "{{{bin}}}"
        );
    }

    #[test]
    fn a_misspelled_placeholder_names_the_nearest() {
        assert!(
            Template::parse("{{traget}}")
                .unwrap_err()
                .to_string()
                .contains("Did you mean `target`?")
        );
        assert!(
            Template::parse("{{vars.level}}")
                .unwrap_err()
                .to_string()
                .contains("Did you mean `var.level`?")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn escaped_text_comes_back_unchanged(text in "[{}a.é ]{0,24}") {
            let template = Template::parse(&text.replace("{{", "{{{{")).unwrap();
            prop_assert_eq!(template.fill(&Bindings::default()), text);
        }

        #[test]
        fn whatever_parses_can_be_written_and_read_again(text in r"(\{\{|\}\}|\{|bin|var\.|é| ){0,12}") {
            if let Ok(template) = Template::parse(&text) {
                prop_assert_eq!(Template::parse(&template.source()), Ok(template));
            }
        }
    }
}
