//! A glance at a suite, for lists.
//!
//! It is read without validation, as a suite may need values that only `--set` gives.

use toml::{Table, Value};

/// What a list shows of a suite.
#[derive(Default)]
pub struct Outline {
    pub title: String,
    /// Each profile's id and title.
    pub profiles: Vec<(String, String)>,
}

fn text_or_empty(value: Option<&Value>) -> String {
    value.and_then(Value::as_str).unwrap_or_default().to_owned()
}

/// The outline of a suite. Other TOML files have none.
pub fn outline(text: &str) -> Option<Outline> {
    let table: Table = text.parse().ok()?;
    let has_cases = table.contains_key("stage") || table.contains_key("case");
    if !table.contains_key("format") || !has_cases {
        return None;
    }

    let mut profiles = Vec::new();
    if let Some(Value::Array(tables)) = table.get("profile") {
        for profile in tables {
            let id = text_or_empty(profile.get("id"));
            let title = text_or_empty(profile.get("title"));
            profiles.push((id, title));
        }
    }
    Some(Outline {
        title: text_or_empty(table.get("title").or(table.get("name"))),
        profiles,
    })
}
