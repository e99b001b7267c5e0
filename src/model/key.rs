//! Parameters, and the key by which a cell is known from one run to another.

use serde::{Deserialize, Serialize};

/// Named values, in the order in which the suite wrote them. That order has no part in their equality or hash.
pub type Values = serde_json::Map<String, serde_json::Value>;

/// A value as it appears in a command.
pub fn value_text(value: &serde_json::Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}

/// Parameters as a title has them: `threads=2, cache=cold`.
pub fn params_text<'a>(
    params: impl IntoIterator<Item = (&'a String, &'a serde_json::Value)>,
) -> String {
    params
        .into_iter()
        .map(|(name, value)| format!("{name}={}", value_text(value)))
        .collect::<Vec<_>>()
        .join(", ")
}

/// What names a cell in any run of its suite, whatever its place in the plan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct CellKey {
    pub stage: String,
    pub benchmark_id: String,
    pub tool: String,
    pub target: String,
    pub parameters: Values,
}

/// Each way to take one value of every parameter. The first parameter changes slowest.
pub fn combinations(axes: &[(impl AsRef<str>, Vec<serde_json::Value>)]) -> Vec<Values> {
    let mut sets = vec![Values::new()];
    for (name, values) in axes {
        let mut longer_sets = Vec::new();
        for set in &sets {
            for value in values {
                let mut longer = set.clone();
                longer.insert(name.as_ref().to_owned(), value.clone());
                longer_sets.push(longer);
            }
        }
        sets = longer_sets;
    }
    sets
}
