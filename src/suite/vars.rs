//! `[vars]`, with the values of `--set` laid over them.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use super::keys::VAR;
use super::node::{Node, Parsed, SuiteError, Table, loses_zeros};
use super::paths::resolve;
use crate::model::{Formula, Scope, Values, Var, suggestion, text_of, value_text};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Word,
    Path,
}

/// What `--set` gave, and the folders from which its paths and the suite's own start.
pub struct Overrides<'a> {
    pub sets: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
    pub suite_folder: &'a Path,
}

fn refuse<T>(message: String) -> Parsed<T> {
    Err(SuiteError {
        span: None,
        message,
    })
}

pub fn read_vars(root: &Table, overrides: &Overrides) -> Parsed<IndexMap<String, Var>> {
    let mut vars = IndexMap::new();
    for entry in root.optional("vars", Node::entries)?.unwrap_or_default() {
        let given = overrides
            .sets
            .iter()
            .find(|(name, _)| *name == entry.name)
            .map(|(_, text)| text.as_str());
        let var = match entry.value.is_table() {
            true => read_var(
                entry.name,
                &entry.value.table(&VAR)?,
                given,
                &vars,
                overrides,
            )?,
            false => {
                let default = entry.value.plain()?;
                // A plain `delay = 1` says nothing of its range, so `--set delay=0.5` must work.
                let value = given.map_or(Ok(default.clone()), |text| {
                    typed(entry.name, text, &default, false)
                })?;
                Var {
                    value,
                    help: String::new(),
                    is_path: false,
                }
            }
        };
        vars.insert(entry.name.to_owned(), var);
    }
    let Some(name) = overrides.sets.keys().find(|name| !vars.contains_key(*name)) else {
        return Ok(vars);
    };
    let advice = suggestion(name, vars.keys().map(String::as_str));
    refuse(format!("--set {name}: the suite has no such var. {advice}"))
}

/// Text from the command line, as a value of the default's type. A var that is a table `is_bounded` by that type.
fn typed(name: &str, text: &str, default: &Value, is_bounded: bool) -> Parsed<Value> {
    let (value, expected) = match default {
        Value::Number(_) if is_bounded && default.is_i64() => (
            text.trim().parse::<i64>().ok().map(Value::from),
            "a whole number",
        ),
        Value::Number(_) if loses_zeros(text.trim()) && !is_bounded => {
            (Some(text.trim().into()), "text")
        }
        Value::Number(_) => (
            text.trim()
                .parse::<serde_json::Number>()
                .ok()
                .map(Value::from),
            "a number",
        ),
        Value::Bool(_) => (
            text.trim()
                .to_lowercase()
                .parse::<bool>()
                .ok()
                .map(Value::from),
            "true or false",
        ),
        _ => (Some(text.into()), "text"),
    };
    value.map_or_else(
        || refuse(format!("--set {name}={text}: the value must be {expected}")),
        Ok,
    )
}

fn read_var(
    name: &str,
    table: &Table,
    given: Option<&str>,
    earlier: &IndexMap<String, Var>,
    overrides: &Overrides,
) -> Parsed<Var> {
    let help = table.text("help")?.unwrap_or_default();
    if let Some(node) = table.get("formula") {
        return match given {
            Some(_) => refuse(format!(
                "--set {name}: it is derived from other values ({}). Set those.",
                node.text()?
            )),
            None => Ok(Var {
                value: derive(node, earlier)?,
                help,
                is_path: false,
            }),
        };
    }
    let (minimum, maximum) = (
        table.optional("min", Node::plain)?,
        table.optional("max", Node::plain)?,
    );
    let default = table.optional("default", Node::plain)?;
    let model = default
        .clone()
        .or(minimum.clone())
        .or(maximum.clone())
        .unwrap_or_default();
    let value = match (given, default) {
        (Some(text), _) => typed(name, text, &model, true)?,
        (None, Some(default)) => default,
        (None, None) if table.flag("optional")? => {
            return Ok(Var {
                value: Value::Null,
                help,
                is_path: false,
            });
        }
        (None, None) => {
            return refuse(format!(
                "the suite needs a value for `{name}`. Pass --set {name}=VALUE. {help}"
            ));
        }
    };
    let fail = |why: String| match given {
        Some(text) => refuse(format!("--set {name}={text}: {why}")),
        None => table.fail(format!("the default of `{name}` is wrong: {why}")),
    };
    let outside = |bound: &Option<Value>, beyond: fn(&f64, &f64) -> bool| {
        bound
            .as_ref()
            .and_then(Value::as_f64)
            .zip(value.as_f64())
            .is_some_and(|(bound, value)| beyond(&value, &bound))
    };
    if outside(&minimum, f64::lt) || outside(&maximum, f64::gt) {
        let bound = |bound: &Option<Value>| bound.as_ref().map_or("any".to_owned(), value_text);
        return fail(format!(
            "the value is out of range. Choose from {} to {}.",
            bound(&minimum),
            bound(&maximum)
        ));
    }
    let kinds = [
        ("text", Kind::Text),
        ("word", Kind::Word),
        ("path", Kind::Path),
    ];
    let kind = table
        .optional("kind", |node| node.choice(&kinds))?
        .unwrap_or(Kind::Text);
    let text = value_text(&value);
    let value = match kind {
        Kind::Text => value,
        _ if text.is_empty() && table.flag("optional")? => Value::Null,
        _ if text.trim_start().starts_with('-') => {
            return fail("a program would take a leading dash for a flag. Leave it out.".into());
        }
        Kind::Word => text.trim().into(),
        Kind::Path if text.is_empty() => value,
        Kind::Path => {
            let path = resolve(
                &text,
                if given.is_some() {
                    overrides.directory
                } else {
                    overrides.suite_folder
                },
            );
            // A link such as /dev/disk/by-id/... holds a serial number, which must not reach a bundle.
            match std::fs::canonicalize(&path) {
                Ok(real) if cfg!(unix) => text_of(real).into(),
                Err(error) if text.starts_with("/dev/disk/") => {
                    return fail(format!("{error}. Name a device that exists."));
                }
                _ => text_of(path).into(),
            }
        }
    };
    Ok(Var {
        value,
        help,
        is_path: matches!(kind, Kind::Path),
    })
}

pub fn var_values(vars: &IndexMap<String, Var>) -> Values {
    vars.iter()
        .map(|(name, var)| (name.clone(), var.value.clone()))
        .collect()
}

fn derive(node: Node, earlier: &IndexMap<String, Var>) -> Parsed<Value> {
    let cpus = std::thread::available_parallelism().map_or(1, usize::from);
    let scope = Scope::from_iter([
        ("cpus".to_owned(), cpus.into()),
        ("var".to_owned(), var_values(earlier).into()),
    ]);
    let number = Formula::parse(node.text()?).and_then(|formula| formula.number(&scope));
    let number = node.accept(number.map_err(|why| {
        format!("{why}. A formula may use `cpus`, and `var.NAME` of earlier vars.")
    }))?;
    Ok(if number.fract() == 0.0 {
        (number as i64).into()
    } else {
        number.into()
    })
}
