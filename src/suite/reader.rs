//! Reads the values that all parts of a suite share: commands, templates, numbers and run settings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;

use super::keys::{STEP, SYMPTOM};
use super::node::{Node, Parsed, Table, reference};
use crate::meters::{Form, METERS};
use crate::model::{
    Agree, Bindings, CommandTemplate, Extractor, MeterSetting, OkCodes, Pattern, Placeholder,
    RunSettings, Sink, Step, Stream, Symptom, Template, Tolerance, Values, Var, parse_duration,
    parse_percent, parse_size, placeholder_for, suggestion, value_text,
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
        use Placeholder as P;
        match placeholder {
            P::Bin | P::Tool | P::Copy | P::Root => {
                matches!(self, Self::Tool | Self::Stage | Self::Run)
            }
            P::Target | P::TargetId | P::Targets => !matches!(self, Self::Suite | Self::Tool),
            P::Param(_) | P::Worker | P::Results => self == Self::Run,
            P::State => self == Self::Restore,
            P::Round | P::Scratch | P::Benchgate | P::BinOf(_) | P::Var(_) | P::Env(_) => true,
        }
    }
}

#[derive(Default)]
pub struct Reader {
    pub vars: IndexMap<String, Var>,
    pub tool_ids: Vec<String>,
    pub resource_ids: Vec<String>,
    pub seen: RefCell<Seen>,
}

/// Placeholders met so far, for the checks that need the whole suite.
#[derive(Default)]
pub struct Seen {
    pub params: BTreeMap<String, Range<usize>>,
    pub env_names: BTreeSet<String>,
    pub borrowed_binaries: BTreeSet<String>,
}

impl Reader {
    fn check<'p>(
        &self,
        node: Node,
        used: impl Iterator<Item = &'p Placeholder>,
        place: Place,
    ) -> Parsed<()> {
        let mut seen = self.seen.borrow_mut();
        for placeholder in used {
            let unknown = |name: &str, known: Vec<&str>| {
                node.fail(format!(
                    "unknown placeholder `{{{{{}}}}}`. {}",
                    placeholder.name(),
                    suggestion(name, known)
                ))
            };
            match placeholder {
                _ if !place.knows(placeholder) => {
                    let name = placeholder.name();
                    return node.fail(format!(
                        "`{{{{{name}}}}}` has no value here. Move the command to where it has one."
                    ));
                }
                Placeholder::Var(name) if !self.vars.contains_key(name) => {
                    return unknown(name, self.vars.keys().map(String::as_str).collect());
                }
                Placeholder::BinOf(tool) if !self.tool_ids.contains(tool) => {
                    return unknown(tool, self.tool_ids.iter().map(String::as_str).collect());
                }
                Placeholder::BinOf(tool) => drop(seen.borrowed_binaries.insert(tool.clone())),
                Placeholder::Param(name) => drop(seen.params.insert(name.clone(), node.span())),
                Placeholder::Env(name) => drop(seen.env_names.insert(name.clone())),
                _ => {}
            }
        }
        Ok(())
    }

    pub fn template(&self, node: Node, place: Place) -> Parsed<Template> {
        let template = node.accept(Template::parse(&value_text(&node.plain()?)))?;
        self.check(node, template.placeholders(), place)?;
        Ok(template)
    }

    fn words(&self, node: Node, place: Place) -> Parsed<CommandTemplate> {
        let command = node.accept(CommandTemplate::words(node.text()?))?;
        self.check(node, command.placeholders(), place)?;
        Ok(command)
    }

    /// The command of a table with a `command` or a `shell` key.
    pub fn command_in(&self, table: &Table, place: Place) -> Parsed<CommandTemplate> {
        match (table.get("command"), table.get("shell")) {
            (Some(words), None) => self.words(words, place),
            (None, Some(script)) => script.accept(CommandTemplate::shell(script.text()?)),
            _ => table.fail("this needs either `command` or `shell`, and not both"),
        }
    }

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
            timeout: table.optional("timeout", |node| self.duration(node))?,
            tools: self.tools(&table)?,
        })
    }

    pub fn steps(&self, table: &Table, name: &str, place: Place) -> Parsed<Vec<Step>> {
        table.list(name, |node| self.step(node, place))
    }

    pub fn tools(&self, table: &Table) -> Parsed<Vec<String>> {
        table.list("tools", |node| reference(node, "tool", &self.tool_ids))
    }

    pub fn touches(&self, table: &Table) -> Parsed<Vec<String>> {
        table.list("touches", |node| {
            reference(node, "resource", &self.resource_ids)
        })
    }

    /// A plain value with its vars filled in. A lone var keeps its type.
    pub fn value(&self, node: Node) -> Parsed<serde_json::Value> {
        if !node.is_text() {
            return node.plain();
        }
        let template = self.template(node, Place::Suite)?;
        let mut bindings = Bindings::default();
        for placeholder in template.placeholders() {
            let Placeholder::Var(name) = placeholder else {
                return node.fail("only `{{var.NAME}}` has a value here");
            };
            if template.sole_placeholder().is_some() {
                return Ok(self.vars[name].value.clone());
            }
            bindings.set(placeholder.clone(), value_text(&self.vars[name].value));
        }
        Ok(template.fill(&bindings).into())
    }

    /// A parameter's value. A `{{env.NAME}}` stays in it, as the plan may hold no secret.
    pub fn param_value(&self, node: Node) -> Parsed<serde_json::Value> {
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
                _ => return node.fail("only `{{var.NAME}}` and `{{env.NAME}}` have a value here"),
            };
            bindings.set(placeholder.clone(), text);
        }
        Ok(template.fill(&bindings).into())
    }

    pub fn values(&self, table: &Table, name: &str) -> Parsed<Values> {
        let entries = table.optional(name, Node::entries)?.unwrap_or_default();
        entries
            .into_iter()
            .map(|entry| Ok((entry.name.to_owned(), self.param_value(entry.value)?)))
            .collect()
    }

    pub fn count(
        &self,
        table: &Table,
        name: &str,
        range: RangeInclusive<u32>,
    ) -> Parsed<Option<u32>> {
        table.optional(name, |node| {
            let text = value_text(&self.value(node)?);
            let count = text
                .trim()
                .parse()
                .ok()
                .filter(|count| range.contains(count));
            node.accept(count.ok_or_else(|| {
                format!(
                    "`{name}` must be a whole number from {} to {}, and it is {text}",
                    range.start(),
                    range.end()
                )
            }))
        })
    }

    pub fn duration(&self, node: Node) -> Parsed<Duration> {
        node.accept(parse_duration(&value_text(&self.value(node)?)))
    }

    pub fn size(&self, node: Node) -> Parsed<u64> {
        node.accept(parse_size(&value_text(&self.value(node)?)))
    }

    pub fn extractor(&self, table: &Table) -> Parsed<Option<Extractor>> {
        let from = stream(table)?;
        let pattern = match (table.get("regex"), table.get("json")) {
            (None, None) => return Ok(None),
            (Some(node), None) => Pattern::Regex(node.accept(line_regex(node.text()?))?),
            (None, Some(node)) => match node.text()? {
                pointer if pointer.is_empty() || pointer.starts_with('/') => {
                    Pattern::JsonPointer(pointer.to_owned())
                }
                pointer => {
                    return node.fail(format!(
                        "a JSON pointer starts with a slash: `/{}`",
                        pointer.replace('.', "/")
                    ));
                }
            },
            (Some(_), Some(node)) => return node.fail("give `regex` or `json`, and not both"),
        };
        Ok(Some(Extractor { from, pattern }))
    }

    fn symptom(&self, node: Node) -> Parsed<Symptom> {
        let table = node.table(&SYMPTOM)?;
        let extractor = self
            .extractor(&table)?
            .map_or_else(|| node.fail("this needs `regex` or `json`"), Ok)?;
        Ok(Symptom {
            extractor,
            reason: table.text("reason")?,
        })
    }

    pub fn settings(&self, table: &Table) -> Parsed<RunSettings> {
        let hooks = |name| table.optional(name, |_| self.steps(table, name, Place::Run));
        let template = |name| table.optional(name, |node| self.template(node, Place::Run));
        let sinks = [
            ("pipe", Sink::Pipe),
            ("file", Sink::File),
            ("null", Sink::Null),
            ("inherit", Sink::Inherit),
        ];
        let sink = table.optional("sink", |node| node.choice(&sinks))?;
        if let Some(node) = table
            .get("sink_file")
            .filter(|_| sink.is_some_and(|sink| sink != Sink::File))
        {
            return node.fail("stdout goes to one place. Leave out `sink` or `sink_file`.");
        }
        let agreements = [
            ("none", Agree::None),
            ("count", Agree::Count),
            ("lines", Agree::Lines),
            ("bytes", Agree::Bytes),
        ];
        let mut env = IndexMap::new();
        for entry in table.optional("env", Node::entries)?.unwrap_or_default() {
            env.insert(
                entry.name.to_owned(),
                self.template(entry.value, Place::Run)?,
            );
        }
        Ok(RunSettings {
            before: hooks("before")?,
            after: hooks("after")?,
            purge: hooks("purge")?,
            reset: hooks("reset")?,
            timeout: table.optional("timeout", |node| self.duration(node))?,
            ok_codes: table.optional("ok_codes", ok_codes)?,
            sink: sink.or(table.get("sink_file").map(|_| Sink::File)),
            sink_file: template("sink_file")?,
            input: template("input")?,
            run_variable: table.text("run_variable")?,
            env,
            unset_env: table.optional("unset_env", |_| table.texts("unset_env"))?,
            cwd: template("cwd")?,
            agree: table.optional("agree", |node| node.choice(&agreements))?,
            tolerance: table.optional("tolerance", |node| self.tolerance(node))?,
            leaves_processes: table.optional("leaves_processes", Node::boolean)?,
            output_file: template("output_file")?,
            output_optional: table.optional("output_optional", Node::boolean)?,
            header_lines: self.count(table, "header_lines", 0..=1000)?,
            count_rows: table.optional("count_rows", Node::boolean)?,
            max_rows: self.count(table, "max_rows", 1..=u32::MAX)?.map(u64::from),
            fail_when: table.optional("fail_when", |node| self.symptom(node))?,
            unsupported_when: table.optional("unsupported_when", |node| self.symptom(node))?,
            meters: self.meters(table)?,
        })
    }

    fn meters(&self, table: &Table) -> Parsed<IndexMap<&'static str, MeterSetting>> {
        let read = |form, node: Node| match form {
            Form::Switch => node.boolean().map(MeterSetting::Switch),
            Form::Text => node.text().map(|text| MeterSetting::Text(text.to_owned())),
            Form::Path => self.template(node, Place::Run).map(MeterSetting::Path),
        };
        let given = METERS
            .iter()
            .filter_map(|meter| Some((meter, table.get(meter.key)?)));
        given
            .map(|(meter, node)| Ok((meter.key, read(meter.form, node)?)))
            .collect()
    }

    fn tolerance(&self, node: Node) -> Parsed<Tolerance> {
        let text = value_text(&self.value(node)?);
        match text.trim().parse() {
            Ok(rows) => Ok(Tolerance::Rows(rows)),
            Err(_) if text.contains('%') => node.accept(parse_percent(&text).map(Tolerance::Share)),
            Err(_) => node.fail("a tolerance is a number of rows, or a share such as \"0.1%\""),
        }
    }
}

pub fn stream(table: &Table) -> Parsed<Stream> {
    let streams = [("stdout", Stream::Stdout), ("stderr", Stream::Stderr)];
    Ok(table
        .optional("from", |node| node.choice(&streams))?
        .unwrap_or(Stream::Stdout))
}

/// A regex in which `^` and `$` stand for the ends of a line, whichever way lines end.
pub fn line_regex(pattern: &str) -> Result<Regex, String> {
    let regex = regex::RegexBuilder::new(pattern)
        .multi_line(true)
        .crlf(true)
        .build();
    regex.map_err(|error| {
        format!(
            "this regex is not valid: {}",
            error.to_string().lines().last().unwrap_or_default()
        )
    })
}

fn ok_codes(node: Node) -> Parsed<OkCodes> {
    if node.is_text() {
        return node.choice(&[("any", ())]).map(|()| OkCodes::Any);
    }
    let code = |item: Node| {
        // Windows writes its codes unsigned.
        let code = item
            .plain()?
            .as_i64()
            .filter(|code| (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(code));
        code.map_or_else(
            || item.fail("an exit code is a whole number"),
            |code| Ok(code as i32),
        )
    };
    match node
        .items()
        .into_iter()
        .map(code)
        .collect::<Parsed<Vec<i32>>>()?
    {
        codes if codes.is_empty() => {
            node.fail("no exit code would be accepted. List at least one, such as 0.")
        }
        codes => Ok(OkCodes::Only(codes)),
    }
}
