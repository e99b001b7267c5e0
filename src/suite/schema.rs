//! The JSON Schema that gives editors completion for suite files.

use serde_json::{Map, Value, json};

use super::keys::{Kind, SUITE, SYSTEMS, Shape};

/// The schema of each kind of table, by its name.
type Definitions = Map<String, Value>;

pub fn schema() -> Value {
    let mut definitions = Definitions::new();
    define(&SUITE, &mut definitions);
    definitions.insert("per_system".to_owned(), per_system());
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "benchgate suite, format 1",
        "allOf": [reference_to(SUITE.name)],
        "required": ["format"],
        "definitions": definitions,
    })
}

fn reference_to(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

/// A table such as `{ unix = ..., windows = ... }`, which may stand for any value.
fn per_system() -> Value {
    let mut systems = Map::new();
    for system in SYSTEMS {
        systems.insert(system.to_owned(), json!({}));
    }
    json!({
        "type": "object",
        "minProperties": 1,
        "properties": systems,
        "additionalProperties": false,
    })
}

/// Adds a shape to the definitions, with all the shapes within it.
fn define(shape: &Shape, definitions: &mut Definitions) {
    if definitions.contains_key(shape.name) {
        return;
    }
    // Its place is taken first, so that it stands before the shapes within it.
    definitions.insert(shape.name.to_owned(), Value::Null);

    let mut properties = Map::new();
    for key in shape.keys() {
        let forms = forms_or_per_system(key.kind, definitions);
        let property = json!({"description": key.help, "anyOf": forms});
        properties.insert(key.name.to_owned(), property);
    }
    definitions[shape.name] =
        json!({"type": "object", "properties": properties, "additionalProperties": false});
}

fn forms_or_per_system(kind: Kind, definitions: &mut Definitions) -> Vec<Value> {
    let mut forms = forms(kind, definitions);
    forms.push(reference_to("per_system"));
    forms
}

/// A regex for one of these words in any letter case, as JSON Schema has no flag for that.
fn in_any_case(words: &[&str]) -> String {
    let either_case = |letter: char| format!("[{letter}{}]", letter.to_ascii_uppercase());
    let spellings: Vec<String> = words
        .iter()
        .map(|word| word.chars().map(either_case).collect())
        .collect();
    format!("^ *({}) *$", spellings.join("|"))
}

/// The schemas of which a value of this kind matches one.
fn forms(kind: Kind, definitions: &mut Definitions) -> Vec<Value> {
    match kind {
        Kind::Text => vec![json!({"type": "string"})],
        Kind::Integer => vec![json!({"type": "integer"})],
        Kind::Number => vec![json!({"type": "number"})],
        Kind::Boolean => vec![json!({"type": "boolean"})],
        Kind::Choice(words) => vec![
            json!({"enum": words}),
            json!({"type": "string", "pattern": in_any_case(words)}),
        ],
        Kind::Table(shape) => {
            define(shape, definitions);
            vec![reference_to(shape.name)]
        }
        Kind::Many(item) => {
            let items = forms_or_per_system(*item, definitions);
            let mut list_or_one = vec![json!({"type": "array", "items": {"anyOf": items}})];
            list_or_one.extend(forms(*item, definitions));
            list_or_one
        }
        Kind::Named(value) => {
            let values = forms_or_per_system(*value, definitions);
            vec![json!({"type": "object", "additionalProperties": {"anyOf": values}})]
        }
        Kind::Either(kinds) => kinds
            .iter()
            .flat_map(|kind| forms(*kind, definitions))
            .collect(),
    }
}
