//! Parameters, and the key by which a cell is known from one run to another.

use serde::{Deserialize, Serialize};

/// Named values, in the order in which the suite wrote them. That order has no part in their equality or hash.
pub type Values = serde_json::Map<String, serde_json::Value>;

/// A value as it appears in a command.
pub fn value_text(value: &serde_json::Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// `threads=2, cache=cold`.
pub fn params_text<'a>(
    params: impl IntoIterator<Item = (&'a String, &'a serde_json::Value)>,
) -> String {
    params
        .into_iter()
        .map(|(name, value)| format!("{name}={}", value_text(value)))
        .collect::<Vec<_>>()
        .join(", ")
}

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
    axes.iter()
        .fold(vec![Values::new()], |so_far, (name, values)| {
            let with = |earlier: &Values, value: &serde_json::Value| {
                earlier
                    .clone()
                    .into_iter()
                    .chain([(name.as_ref().to_owned(), value.clone())])
                    .collect()
            };
            so_far
                .iter()
                .flat_map(|earlier| values.iter().map(move |value| with(earlier, value)))
                .collect()
        })
}
