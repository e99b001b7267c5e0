//! Reads the values that all parts of a suite share: commands, templates and numbers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use super::error::{Mistake, NameKind, Parsed};
use super::keys::STEP;
use super::node::{Node, Table};
use crate::model::{
    Bindings, CommandTemplate, Placeholder, Step, Suggestion, Template, Values, Var,
    parse_duration, parse_size, placeholder_for, value_text,
};

/// Where a command stands, which decides the placeholders that have a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Suite,
    Tool,
    Target,
    Restore,
    Stage,
    Run,
}

impl Place {
    fn knows(self, placeholder: &Placeholder) -> bool {
        match placeholder {
            Placeholder::Bin | Placeholder::Tool | Placeholder::Copy | Placeholder::Root => {
                matches!(self, Self::Tool | Self::Stage | Self::Run)
            }
            Placeholder::Target | Placeholder::TargetId | Placeholder::Targets => {
                !matches!(self, Self::Suite | Self::Tool)
            }
            Placeholder::Param(_) | Placeholder::Worker | Placeholder::Results => self == Self::Run,
            Placeholder::State => self == Self::Restore,
            Placeholder::Round
            | Placeholder::Scratch
            | Placeholder::Benchgate
            | Placeholder::BinOf(_)
            | Placeholder::Var(_)
            | Placeholder::Env(_) => true,
        }
    }
}

/// Knows what a suite declares, and holds every name in its values to that.
pub struct Reader {
    pub vars: IndexMap<String, Var>,
    pub tool_ids: Vec<String>,
    pub resource_ids: Vec<String>,
    pub seen: RefCell<Seen>,
}

/// The placeholders that were met so far, for the checks that need the whole suite.
#[derive(Default)]
pub struct Seen {
    /// Where each parameter was last named.
    pub params: BTreeMap<String, Range<usize>>,
    pub env_names: BTreeSet<String>,
    pub borrowed_binaries: BTreeSet<String>,
}

impl Seen {
    fn note(&mut self, placeholder: &Placeholder, span: Range<usize>) {
        match placeholder {
            Placeholder::BinOf(tool) => {
                self.borrowed_binaries.insert(tool.clone());
            }
            Placeholder::Param(name) => {
                self.params.insert(name.clone(), span);
            }
            Placeholder::Env(name) => {
                self.env_names.insert(name.clone());
            }
            _ => {}
        }
    }
}

impl Reader {
    /// Checks that a placeholder has a value at a place, and that what it names is declared.
    fn check(&self, placeholder: &Placeholder, place: Place) -> Result<(), Mistake> {
        if !place.knows(placeholder) {
            let placeholder = placeholder.clone();
            return Err(Mistake::MisplacedPlaceholder { placeholder });
        }
        let advice = match placeholder {
            Placeholder::Var(name) if !self.vars.contains_key(name) => {
                Suggestion::of(name, self.vars.keys().map(String::as_str))
            }
            Placeholder::BinOf(tool) if !self.tool_ids.contains(tool) => {
                Suggestion::of(tool, self.tool_ids.iter().map(String::as_str))
            }
            _ => return Ok(()),
        };
        let placeholder = placeholder.clone();
        Err(Mistake::UnknownPlaceholder {
            placeholder,
            advice,
        })
    }

    /// Checks the placeholders of one value, and notes them as seen.
    pub fn admit<'p>(
        &self,
        node: Node,
        placeholders: impl Iterator<Item = &'p Placeholder>,
        place: Place,
    ) -> Parsed<()> {
        for placeholder in placeholders {
            node.accept(self.check(placeholder, place))?;
            self.seen.borrow_mut().note(placeholder, node.span());
        }
        Ok(())
    }

    pub fn template(&self, node: Node, place: Place) -> Parsed<Template> {
        let text = value_text(&node.plain()?);
        let template = node.accept(Template::parse(&text))?;
        self.admit(node, template.placeholders(), place)?;
        Ok(template)
    }

    fn words(&self, node: Node, place: Place) -> Parsed<CommandTemplate> {
        let command = node.accept(CommandTemplate::words(node.text()?))?;
        self.admit(node, command.placeholders(), place)?;
        Ok(command)
    }

    /// The command of a table with a `command` or a `shell` key.
    pub fn command_in(&self, table: &Table, place: Place) -> Parsed<CommandTemplate> {
        match (table.get("command"), table.get("shell")) {
            (Some(words), None) => self.words(words, place),
            (None, Some(script)) => script.accept(CommandTemplate::shell(script.text()?)),
            _ => table.fail(Mistake::CommandOrShell),
        }
    }

    /// A step, which is written as its command alone or as a table.
    pub fn step(&self, node: Node, place: Place) -> Parsed<Step> {
        if !node.is_table() {
            return Ok(Step {
                command: self.words(node, place)?,
                timeout: None,
                tools: Vec::new(),
            });
        }
        let table = node.table(&STEP)?;
        Ok(Step {
            command: self.command_in(&table, place)?,
            timeout: self.duration(&table, "timeout")?,
            tools: self.tools(&table)?,
        })
    }

    pub fn steps(&self, table: &Table, key: &str, place: Place) -> Parsed<Vec<Step>> {
        table.list(key, |node| self.step(node, place))
    }

    /// The id of one of the suite's tools.
    pub fn tool(&self, node: Node) -> Parsed<String> {
        node.reference(NameKind::Tool, &self.tool_ids)
    }

    /// The ids under the key `tools`.
    pub fn tools(&self, table: &Table) -> Parsed<Vec<String>> {
        table.list("tools", |node| self.tool(node))
    }

    /// The ids of the resources under the key `touches`.
    pub fn touches(&self, table: &Table) -> Parsed<Vec<String>> {
        table.list("touches", |node| {
            node.reference(NameKind::Resource, &self.resource_ids)
        })
    }

    /// A plain value with its vars filled in. A lone var keeps its type.
    pub fn value(&self, node: Node) -> Parsed<Value> {
        if !node.is_text() {
            return node.plain();
        }
        let template = self.template(node, Place::Suite)?;
        if let Some(Placeholder::Var(name)) = template.sole_placeholder() {
            return Ok(self.vars[name].value.clone());
        }

        let mut bindings = Bindings::default();
        for placeholder in template.placeholders() {
            let Placeholder::Var(name) = placeholder else {
                return node.fail(Mistake::OnlyVars);
            };
            bindings.set(placeholder.clone(), value_text(&self.vars[name].value));
        }
        Ok(template.fill(&bindings).into())
    }

    /// Like [`Self::value`], as text.
    pub fn filled_text(&self, node: Node) -> Parsed<String> {
        Ok(value_text(&self.value(node)?))
    }

    /// A parameter's value. A `{{env.NAME}}` stays in it, as the plan may hold no secret.
    pub fn param_value(&self, node: Node) -> Parsed<Value> {
        if !node.is_text() {
            return node.plain();
        }
        let template = self.template(node, Place::Suite)?;
        let is_variable = |placeholder: &Placeholder| matches!(placeholder, Placeholder::Env(_));
        if !template.placeholders().any(is_variable) {
            return self.value(node);
        }

        let mut bindings = Bindings::default();
        for placeholder in template.placeholders() {
            let text = match placeholder {
                Placeholder::Env(name) => placeholder_for(name),
                Placeholder::Var(name) => value_text(&self.vars[name].value),
                _ => return node.fail(Mistake::OnlyVarsAndVariables),
            };
            bindings.set(placeholder.clone(), text);
        }
        Ok(template.fill(&bindings).into())
    }

    /// The values of parameters under the key `where`.
    pub fn only_where(&self, table: &Table) -> Parsed<Values> {
        let mut values = Values::new();
        for entry in table.entries("where")? {
            values.insert(entry.name.to_owned(), self.param_value(entry.value)?);
        }
        Ok(values)
    }

    /// A whole number within a range.
    pub fn count(
        &self,
        table: &Table,
        key: &'static str,
        range: RangeInclusive<u32>,
    ) -> Parsed<Option<u32>> {
        let Some(node) = table.get(key) else {
            return Ok(None);
        };
        let text = self.filled_text(node)?;
        match text.trim().parse() {
            Ok(count) if range.contains(&count) => Ok(Some(count)),
            _ => node.fail(Mistake::NotACount { key, range, text }),
        }
    }

    pub fn duration(&self, table: &Table, key: &str) -> Parsed<Option<Duration>> {
        table.optional(key, |node| {
            node.accept(parse_duration(&self.filled_text(node)?))
        })
    }

    /// A number of bytes.
    pub fn size(&self, node: Node) -> Parsed<u64> {
        node.accept(parse_size(&self.filled_text(node)?))
    }
}
