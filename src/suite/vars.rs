//! `[vars]`, with the values of `--set` laid over them.

use std::collections::BTreeMap;
use std::path::Path;

use indexmap::IndexMap;
use serde_json::{Number, Value};

use super::error::{Bounds, Expected, Mistake, Parsed, SuiteError, VarFault};
use super::keys::VAR;
use super::node::{Node, Table, loses_zeros};
use super::paths::resolve;
use crate::model::{Formula, Scope, Suggestion, Values, Var, text_of, value_text};

/// What a var's value is, beyond its type.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Word,
    Path,
}

const KINDS: [(&str, Kind); 3] = [
    ("text", Kind::Text),
    ("word", Kind::Word),
    ("path", Kind::Path),
];

/// What `--set` gave, and the folders from which its paths and the suite's own start.
pub struct Overrides<'a> {
    pub sets: &'a BTreeMap<String, String>,
    pub directory: &'a Path,
    pub suite_folder: &'a Path,
}

/// The value of each var, by its name.
pub fn var_values(vars: &IndexMap<String, Var>) -> Values {
    vars.iter()
        .map(|(name, var)| (name.clone(), var.value.clone()))
        .collect()
}

pub fn read_vars(root: &Table, overrides: &Overrides) -> Parsed<IndexMap<String, Var>> {
    let mut vars = IndexMap::new();
    for entry in root.entries("vars")? {
        let name = entry.name;
        let given = overrides.sets.get(name).map(String::as_str);
        let var = if entry.value.is_table() {
            let table = entry.value.table(&VAR)?;
            Declaration {
                name,
                table,
                given,
                overrides,
            }
            .read(&vars)?
        } else {
            read_plain_var(name, entry.value, given)?
        };
        vars.insert(name.to_owned(), var);
    }

    for name in overrides.sets.keys() {
        if !vars.contains_key(name) {
            return Err(SuiteError::of_flags(Mistake::UnknownVar {
                name: name.clone(),
                advice: Suggestion::of(name, vars.keys().map(String::as_str)),
            }));
        }
    }
    Ok(vars)
}

/// A var that is written as its default alone.
fn read_plain_var(name: &str, node: Node, given: Option<&str>) -> Parsed<Var> {
    let default = node.plain()?;
    let value = match given {
        Some(text) => {
            loosely_typed(text, &default).map_err(|fault| wrong_var(name, text, fault))?
        }
        None => default,
    };
    Ok(Var {
        value,
        help: String::new(),
        is_path: false,
    })
}

fn wrong_var(name: &str, text: &str, fault: VarFault) -> SuiteError {
    SuiteError::of_flags(Mistake::WrongVar {
        name: name.to_owned(),
        text: text.to_owned(),
        fault,
    })
}

/// Text from the command line as a number, a boolean or text, whichever the `model` is.
fn typed(text: &str, model: &Value) -> Result<Value, VarFault> {
    match model {
        Value::Number(_) => match text.trim().parse::<Number>() {
            Ok(number) => Ok(number.into()),
            Err(_) => Err(VarFault::WrongType(Expected::Number)),
        },
        Value::Bool(_) => match text.trim().to_lowercase().parse::<bool>() {
            Ok(boolean) => Ok(boolean.into()),
            Err(_) => Err(VarFault::WrongType(Expected::Boolean)),
        },
        _ => Ok(text.into()),
    }
}

/// A plain `delay = 1` says nothing of its range, so `--set delay=0.5` must work. A version such as
/// 3.10 stays as it was typed.
fn loosely_typed(text: &str, model: &Value) -> Result<Value, VarFault> {
    if model.is_number() && loses_zeros(text.trim()) {
        return Ok(text.trim().into());
    }
    typed(text, model)
}

/// A var that is declared with a whole number takes only those.
fn strictly_typed(text: &str, model: &Value) -> Result<Value, VarFault> {
    if !model.is_i64() {
        return typed(text, model);
    }
    match text.trim().parse::<i64>() {
        Ok(number) => Ok(number.into()),
        Err(_) => Err(VarFault::WrongType(Expected::WholeNumber)),
    }
}

/// Only a number can be out of bounds, and only a number bounds it.
fn is_out_of(bounds: &Bounds, value: &Value) -> bool {
    let Some(number) = value.as_f64() else {
        return false;
    };
    let minimum = bounds.minimum.as_ref().and_then(Value::as_f64);
    let maximum = bounds.maximum.as_ref().and_then(Value::as_f64);
    minimum.is_some_and(|least| number < least) || maximum.is_some_and(|most| number > most)
}

/// A var that is written as a table.
struct Declaration<'a> {
    name: &'a str,
    table: Table<'a>,
    /// What `--set` gave it.
    given: Option<&'a str>,
    overrides: &'a Overrides<'a>,
}

impl Declaration<'_> {
    fn read(&self, earlier: &IndexMap<String, Var>) -> Parsed<Var> {
        let mut var = Var {
            value: Value::Null,
            help: self.table.text("help")?.unwrap_or_default(),
            is_path: false,
        };
        if let Some(formula) = self.table.get("formula") {
            var.value = self.derive(formula, earlier)?;
            return Ok(var);
        }

        let Some(value) = self.bounded_value()? else {
            if self.table.flag("optional")? {
                return Ok(var);
            }
            return Err(SuiteError::of_flags(Mistake::VarIsNotSet {
                name: self.name.to_owned(),
                help: var.help,
            }));
        };

        let kind = self.table.choice("kind", &KINDS)?.unwrap_or(Kind::Text);
        var.value = match kind {
            Kind::Text => value,
            Kind::Word | Kind::Path => self.as_argument(&value_text(&value), kind)?,
        };
        var.is_path = kind == Kind::Path;
        Ok(var)
    }

    /// Blames `--set` for a value that it gave, and else the suite.
    fn blame(&self, fault: VarFault) -> SuiteError {
        if let Some(text) = self.given {
            return wrong_var(self.name, text, fault);
        }
        let name = self.name.to_owned();
        SuiteError::at(
            self.table.span.clone(),
            Mistake::WrongDefault { name, fault },
        )
    }

    /// What was given, or else the default, if there is either.
    fn bounded_value(&self) -> Parsed<Option<Value>> {
        let bounds = Bounds {
            minimum: self.table.optional("min", Node::plain)?,
            maximum: self.table.optional("max", Node::plain)?,
        };
        let default = self.table.optional("default", Node::plain)?;

        let value = match (self.given, default) {
            (Some(text), default) => {
                let bound = bounds.minimum.as_ref().or(bounds.maximum.as_ref());
                let model = default.as_ref().or(bound).unwrap_or(&Value::Null);
                strictly_typed(text, model).map_err(|fault| self.blame(fault))?
            }
            (None, Some(default)) => default,
            (None, None) => return Ok(None),
        };
        if is_out_of(&bounds, &value) {
            return Err(self.blame(VarFault::OutOfRange(Box::new(bounds))));
        }
        Ok(Some(value))
    }

    /// A word or a path, as a program is to get it.
    fn as_argument(&self, text: &str, kind: Kind) -> Parsed<Value> {
        if text.is_empty() {
            let is_optional = self.table.flag("optional")?;
            return Ok(if is_optional {
                Value::Null
            } else {
                text.into()
            });
        }
        if text.trim_start().starts_with('-') {
            return Err(self.blame(VarFault::LeadingDash));
        }
        if kind == Kind::Path {
            return Ok(self.real_path(text)?.into());
        }
        Ok(text.trim().into())
    }

    fn real_path(&self, text: &str) -> Parsed<String> {
        let start = match self.given {
            Some(_) => self.overrides.directory,
            None => self.overrides.suite_folder,
        };
        let path = resolve(text, start);

        // A link such as /dev/disk/by-id/... holds a serial number, which must not reach a bundle.
        match std::fs::canonicalize(&path) {
            Ok(real) if cfg!(unix) => Ok(text_of(real)),
            Err(error) if text.starts_with("/dev/disk/") => {
                Err(self.blame(VarFault::NoDevice(error)))
            }
            _ => Ok(text_of(path)),
        }
    }

    /// The value of a formula over the number of CPUs and the `earlier` vars.
    fn derive(&self, node: Node, earlier: &IndexMap<String, Var>) -> Parsed<Value> {
        let source = node.text()?;
        if self.given.is_some() {
            return Err(SuiteError::of_flags(Mistake::DerivedVarIsSet {
                name: self.name.to_owned(),
                formula: source.to_owned(),
            }));
        }

        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        let mut scope = Scope::new();
        scope.insert("cpus".to_owned(), cpus.into());
        scope.insert("var".to_owned(), var_values(earlier).into());

        let formula = node.accept(Formula::parse(source).map_err(Mistake::VarFormula))?;
        let number = node.accept(formula.number(&scope).map_err(Mistake::VarFormula))?;
        if number.fract() == 0.0 {
            return Ok((number as i64).into());
        }
        Ok(number.into())
    }
}
