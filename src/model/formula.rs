//! Arithmetic in a suite: derived vars, derived metrics and the conditions of checks.

mod factors;

use std::collections::BTreeSet;

use minijinja::machinery::parse_expr;
use minijinja::value::{Rest, Serde};
use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value};

use self::factors::NotANumber;

/// The values that a formula may name. `var` and `param` are tables within it.
pub type Scope = serde_json::Map<String, serde_json::Value>;

const LONGEST_FORMULA: usize = 500;

/// Why a text is not a formula, or why a formula has no value.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum FormulaError {
    #[error("a formula may have {LONGEST_FORMULA} characters at most. Split it in two.")]
    TooLong,
    #[error("this is not a formula ({detail}). Write it like `bytes / wall`.")]
    Malformed { detail: String },
    /// The formula itself has text or a list in a product.
    #[error(transparent)]
    Factor(#[from] NotANumber),
    /// A name in a product stands for text or a list.
    #[error("`{name}` is not a number, and {}", NotANumber)]
    NamedFactor { name: String },
    #[error("`{name}` has no value")]
    NoValue { name: String },
    #[error("{0}")]
    Failed(ErrorKind),
    #[error("`{formula}` is not a finite number")]
    NotFinite { formula: String },
}

impl FormulaError {
    fn malformed(error: minijinja::Error) -> Self {
        let detail = error.detail().unwrap_or("syntax").to_owned();
        Self::Malformed { detail }
    }
}

/// An expression over named values, whose syntax has been checked.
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
    pub fn parse(source: &str) -> Result<Self, FormulaError> {
        if source.len() > LONGEST_FORMULA {
            return Err(FormulaError::TooLong);
        }

        // The products are checked first, because compiling already works out the constant parts.
        let tree = parse_expr(source).map_err(FormulaError::malformed)?;
        let factors = factors::names_in(&tree, false)?;

        let calculator = calculator();
        let expression = calculator
            .compile_expression_owned(source.to_owned())
            .map_err(FormulaError::malformed)?;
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

    fn evaluate(&self, scope: &Scope) -> Result<Value, FormulaError> {
        for name in &self.names {
            if lookup(scope, name).is_none() {
                return Err(FormulaError::NoValue { name: name.clone() });
            }
        }
        let is_repeatable = |value: &serde_json::Value| value.is_string() || value.is_array();
        for name in &self.factors {
            if lookup(scope, name).is_some_and(is_repeatable) {
                return Err(FormulaError::NamedFactor { name: name.clone() });
            }
        }

        let failed = |error: minijinja::Error| FormulaError::Failed(error.kind());
        let calculator = calculator();
        let expression = calculator
            .compile_expression_owned(self.source.clone())
            .map_err(failed)?;
        expression.eval(Serde(scope)).map_err(failed)
    }

    /// Its value, which must be a finite number.
    pub fn number(&self, scope: &Scope) -> Result<f64, FormulaError> {
        match f64::try_from(self.evaluate(scope)?) {
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err(FormulaError::NotFinite {
                formula: self.source.clone(),
            }),
        }
    }

    /// Whether its value counts as true.
    pub fn holds(&self, scope: &Scope) -> Result<bool, FormulaError> {
        Ok(self.evaluate(scope)?.is_true())
    }

    /// The formula followed by the values that went into it.
    pub fn explain(&self, scope: &Scope) -> String {
        let mut known = Vec::new();
        for name in self.names() {
            if let Some(value) = lookup(scope, name) {
                known.push(format!("{name} = {value}"));
            }
        }
        format!("{} (with {})", self.source, known.join(", "))
    }
}

/// The value of a name such as `var.level`. A null counts as none.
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
            number("missing + 1").unwrap_err().to_string(),
            "`missing` has no value"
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
                holds(source)
                    .unwrap_err()
                    .to_string()
                    .contains("only numbers"),
                "{source}"
            );
        }
        assert_eq!(
            holds("(2 if var.name == 'a' else 1) * (size + 1) * (var.name != 'b') == 6"),
            Ok(true)
        );
    }
}
