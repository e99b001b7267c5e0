//! Arithmetic in a suite: derived vars, derived metrics and the conditions of checks.

use std::collections::BTreeSet;

use minijinja::value::{Rest, Serde};
use minijinja::{Environment, UndefinedBehavior, Value};

/// The values that a formula may name. `var` and `param` are tables within it.
pub type Scope = serde_json::Map<String, serde_json::Value>;

const LONGEST_FORMULA: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    source: String,
    names: BTreeSet<String>,
}

fn calculator() -> Environment<'static> {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_function("min", |values: Rest<f64>| values.iter().copied().fold(f64::INFINITY, f64::min));
    environment.add_function("max", |values: Rest<f64>| values.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    environment
}

impl Formula {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST_FORMULA {
            return Err(format!("a formula may have {LONGEST_FORMULA} characters at most. Split it in two."));
        }
        let calculator = calculator();
        let expression = calculator.compile_expression_owned(source.to_owned()).map_err(|error| {
            format!("this is not a formula ({}). Write it like `bytes / wall`.", error.detail().unwrap_or("syntax"))
        })?;
        let names = expression.undeclared_variables(true).into_iter().filter(|name| name != "min" && name != "max");
        Ok(Self { source: source.to_owned(), names: names.collect() })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// The values that it reads, such as `wall` or `var.level`.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    fn evaluate(&self, scope: &Scope) -> Result<Value, String> {
        if let Some(name) = self.names().find(|name| lookup(scope, name).is_none()) {
            return Err(format!("`{name}` has no value"));
        }
        let calculator = calculator();
        let expression = calculator.compile_expression_owned(self.source.clone());
        expression.and_then(|expression| expression.eval(Serde(scope))).map_err(|error| error.kind().to_string())
    }

    pub fn number(&self, scope: &Scope) -> Result<f64, String> {
        let value = f64::try_from(self.evaluate(scope)?).ok().filter(|value| value.is_finite());
        value.ok_or_else(|| format!("`{}` is not a finite number", self.source))
    }

    pub fn holds(&self, scope: &Scope) -> Result<bool, String> {
        self.evaluate(scope).map(|value| value.is_true())
    }

    /// The formula followed by the values that went into it.
    pub fn explain(&self, scope: &Scope) -> String {
        let known = self.names().filter_map(|name| Some(format!("{name} = {}", lookup(scope, name)?)));
        format!("{} (with {})", self.source, known.collect::<Vec<_>>().join(", "))
    }
}

fn lookup<'a>(scope: &'a Scope, name: &str) -> Option<&'a serde_json::Value> {
    let mut path = name.split('.');
    let first = scope.get(path.next()?)?;
    path.try_fold(first, |table, key| table.get(key)).filter(|value| !value.is_null())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn formulas_compute_and_never_give_infinity() {
        let scope = json!({"bytes": 10.0, "zero": 0.0, "var": {"size": 2000}}).as_object().unwrap().clone();
        let number = |source: &str| Formula::parse(source).unwrap().number(&scope);
        assert_eq!(number("min(max(var.size, 30), 900) / bytes"), Ok(90.0));
        assert!(number("bytes / zero").is_err());
        assert_eq!(number("missing + 1"), Err("`missing` has no value".to_owned()));
        assert_eq!(Formula::parse("bytes < 0.25 * var.size").unwrap().holds(&scope), Ok(true));
    }
}
