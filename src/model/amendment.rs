//! The difference between two plans, which a search journals in place of the whole of the second.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::plan::Plan;

/// One change to a plan in its stored form.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    /// The keys and positions that lead to the value. The position after a list's end adds to it.
    pub at: Vec<Value>,
    pub value: Value,
}

fn compare(old: Option<&Value>, new: &Value, at: &mut Vec<Value>, found: &mut Vec<Amendment>) {
    let mut enter = |key: Value, old: Option<&Value>, new: &Value| {
        at.push(key);
        compare(old, new, at, found);
        at.pop();
    };
    match (old, new) {
        (Some(old), new) if old == new => {}
        (Some(Value::Array(old)), Value::Array(new)) if old.len() <= new.len() => {
            for (position, item) in new.iter().enumerate() {
                enter(position.into(), old.get(position), item);
            }
        }
        (Some(Value::Object(old)), Value::Object(new))
            if old.keys().all(|key| new.contains_key(key)) =>
        {
            for (key, field) in new {
                enter(key.as_str().into(), old.get(key), field);
            }
        }
        _ => found.push(Amendment {
            at: at.clone(),
            value: new.clone(),
        }),
    }
}

/// The value under a key or at a position, which is added if it is the next.
fn entry<'a>(within: &'a mut Value, key: &Value) -> Option<&'a mut Value> {
    match (within, key) {
        (Value::Object(fields), Value::String(key)) => {
            Some(fields.entry(key).or_insert(Value::Null))
        }
        (Value::Array(items), Value::Number(position)) => {
            let position = usize::try_from(position.as_u64()?).ok()?;
            if position == items.len() {
                items.push(Value::Null);
            }
            items.get_mut(position)
        }
        _ => None,
    }
}

impl Plan {
    /// The changes that turn this plan into another.
    pub fn amendments_to(&self, other: &Self) -> serde_json::Result<Vec<Amendment>> {
        let mut amendments = Vec::new();
        let [old, new] = [serde_json::to_value(self)?, serde_json::to_value(other)?];
        compare(Some(&old), &new, &mut Vec::new(), &mut amendments);
        Ok(amendments)
    }

    /// The plan with these changes. One within a field of a later version is passed over.
    pub fn amended(&self, amendments: &[Amendment]) -> serde_json::Result<Self> {
        let mut stored = serde_json::to_value(self)?;
        for amendment in amendments {
            if let Some(place) = amendment.at.iter().try_fold(&mut stored, entry) {
                place.clone_from(&amendment.value);
            }
        }
        serde_json::from_value(stored)
    }
}

#[cfg(test)]
mod tests {

    use crate::model::{Availability, ToolId, opening};

    #[test]
    fn amendments_turn_either_plan_into_the_other_and_hold_only_what_differs() {
        let plan = |tools: &[&str]| opening(&["speed"], &["case"], tools, 10).plan_mut().clone();
        let small = plan(&["a", "b"]);
        let mut large = plan(&["a", "b", "c"]);
        large.tools[ToolId(0)].availability = Availability::Pending("later".to_owned());
        large.commit = Some("abc".to_owned());

        for (old, new) in [(&small, &large), (&large, &small), (&small, &small)] {
            let amendments = old.amendments_to(new).unwrap();
            assert_eq!(&old.amended(&amendments).unwrap(), new);
        }
        let growth = serde_json::to_string(&small.amendments_to(&large).unwrap()).unwrap();
        assert!(
            growth.contains(r#""c""#) && !growth.contains(r#""b""#),
            "{growth}"
        );
    }
}
