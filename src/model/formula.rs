//! Arithmetic in a suite: derived vars, derived metrics and the conditions of checks.

mod factors;

use std::collections::BTreeSet;

use minijinja::machinery::parse_expr;
use minijinja::value::{Rest, Serde};
use minijinja::{Environment, UndefinedBehavior, Value};

/// The values that a formula may name. `var` and `param` are tables within it.
pub type Scope = serde_json::Map<String, serde_json::Value>;

const LONGEST_FORMULA: usize = 500;

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    source: String,
    names: BTreeSet<String>,
    /// The names that are multiplied.
    factors: Vec<String>,
}

fn calculator() -> Environment<'static> {
    let mut environment = Environment::empty();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_function("min", |values: Rest<f64>| {
        values.iter().copied().fold(f64::INFINITY, f64::min)
    });
    environment.add_function("max", |values: Rest<f64>| {
        values.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    });
    environment
}

impl Formula {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST_FORMULA {
            return Err(format!(
                "a formula may have {LONGEST_FORMULA} characters at most. Split it in two."
            ));
        }
        let malformed = |error: minijinja::Error| {
            format!(
                "this is not a formula ({}). Write it like `bytes / wall`.",
                error.detail().unwrap_or("syntax")
            )
        };
        // Before it is compiled, which already works out its constant parts.
        let factors = factors::names_in(&parse_expr(source).map_err(malformed)?, false)?;
        let calculator = calculator();
        let expression = calculator
            .compile_expression_owned(source.to_owned())
            .map_err(malformed)?;
        let names = expression
            .undeclared_variables(true)
            .into_iter()
            .filter(|name| name != "min" && name != "max");
        Ok(Self {
            source: source.to_owned(),
            names: names.collect(),
            factors,
        })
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
        let is_repeatable = |value: &serde_json::Value| value.is_string() || value.is_array();
        if let Some(name) = self
            .factors
            .iter()
            .find(|name| lookup(scope, name).is_some_and(is_repeatable))
        {
            return Err(format!(
                "`{name}` is not a number, and {}",
                factors::ONLY_NUMBERS
            ));
        }
        let calculator = calculator();
        let expression = calculator.compile_expression_owned(self.source.clone());
        expression
            .and_then(|expression| expression.eval(Serde(scope)))
            .map_err(|error| error.kind().to_string())
    }

    pub fn number(&self, scope: &Scope) -> Result<f64, String> {
        let value = f64::try_from(self.evaluate(scope)?)
            .ok()
            .filter(|value| value.is_finite());
        value.ok_or_else(|| format!("`{}` is not a finite number", self.source))
    }

    pub fn holds(&self, scope: &Scope) -> Result<bool, String> {
        self.evaluate(scope).map(|value| value.is_true())
    }

    /// The formula followed by the values that went into it.
    pub fn explain(&self, scope: &Scope) -> String {
        let known = self
            .names()
            .filter_map(|name| Some(format!("{name} = {}", lookup(scope, name)?)));
        format!(
            "{} (with {})",
            self.source,
            known.collect::<Vec<_>>().join(", ")
        )
    }
}

fn lookup<'a>(scope: &'a Scope, name: &str) -> Option<&'a serde_json::Value> {
    let mut path = name.split('.');
    let first = scope.get(path.next()?)?;
    path.try_fold(first, |table, key| table.get(key))
        .filter(|value| !value.is_null())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn formulas_compute_and_never_give_infinity() {
        let scope = json!({"bytes": 10.0, "zero": 0.0, "var": {"size": 2000}})
            .as_object()
            .unwrap()
            .clone();
        let number = |source: &str| Formula::parse(source).unwrap().number(&scope);
        assert_eq!(number("min(max(var.size, 30), 900) / bytes"), Ok(90.0));
        assert!(number("bytes / zero").is_err());
        assert_eq!(
            number("missing + 1"),
            Err("`missing` has no value".to_owned())
        );
        assert_eq!(
            Formula::parse("bytes < 0.25 * var.size")
                .unwrap()
                .holds(&scope),
            Ok(true)
        );
    }

    #[test]
    fn nothing_is_repeated() {
        let scope = json!({"size": 2, "var": {"name": "a"}})
            .as_object()
            .unwrap()
            .clone();
        let holds = |source: &str| Formula::parse(source)?.holds(&scope);
        let joined = ["'a'*99999999"; 12].join("~");
        let others = [
            "9 * [1]",
            "(1 ~ 1) * 9",
            "var.name * 9",
            "9 * var['name']",
            "(0 or var.name) * 9",
            "max('a' * 9)",
        ];
        for source in others
            .into_iter()
            .chain([joined.as_str(), "(var.name if size else 1) * 9"])
        {
            assert!(
                holds(source).unwrap_err().contains("only numbers"),
                "{source}"
            );
        }
        assert_eq!(
            holds("(2 if var.name == 'a' else 1) * (size + 1) * (var.name != 'b') == 6"),
            Ok(true)
        );
    }
}
