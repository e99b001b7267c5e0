//! The JSON Schema that gives editors completion for suite files.

use serde_json::{Map, Value, json};

use super::keys::{Kind, SUITE, SYSTEMS, Shape};

pub fn schema() -> Value {
    let mut definitions = Map::new();
    define(&SUITE, &mut definitions);
    let systems: Map<String, Value> = SYSTEMS
        .iter()
        .map(|system| ((*system).to_owned(), json!({})))
        .collect();
    definitions.insert(
        "per_system".into(),
        json!({"type": "object", "minProperties": 1, "properties": systems, "additionalProperties": false}),
    );
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "benchgate suite, format 1",
        "allOf": [{"$ref": "#/definitions/suite"}],
        "required": ["format", "stage"],
        "definitions": definitions,
    })
}

fn define(shape: &Shape, definitions: &mut Map<String, Value>) -> Value {
    if !definitions.contains_key(shape.name) {
        definitions.insert(shape.name.to_owned(), Value::Null);
        let mut properties = Map::new();
        for key in shape.keys() {
            let forms = forms_or_per_system(key.kind, definitions);
            properties.insert(
                key.name.to_owned(),
                json!({"description": key.help, "anyOf": forms}),
            );
        }
        definitions[shape.name] =
            json!({"type": "object", "properties": properties, "additionalProperties": false});
    }
    json!({"$ref": format!("#/definitions/{}", shape.name)})
}

fn forms_or_per_system(kind: Kind, definitions: &mut Map<String, Value>) -> Vec<Value> {
    [
        forms(kind, definitions),
        vec![json!({"$ref": "#/definitions/per_system"})],
    ]
    .concat()
}

fn forms(kind: Kind, definitions: &mut Map<String, Value>) -> Vec<Value> {
    match kind {
        Kind::Text => vec![json!({"type": "string"})],
        Kind::Integer => vec![json!({"type": "integer"})],
        Kind::Number => vec![json!({"type": "number"})],
        Kind::Boolean => vec![json!({"type": "boolean"})],
        Kind::Choice(words) => {
            let either_case = |letter: char| format!("[{letter}{}]", letter.to_ascii_uppercase());
            let spellings = Vec::from_iter(
                words
                    .iter()
                    .map(|word| String::from_iter(word.chars().map(either_case))),
            );
            vec![
                json!({"enum": words}),
                json!({"type": "string", "pattern": format!("^ *({}) *$", spellings.join("|"))}),
            ]
        }
        Kind::Table(shape) => vec![define(shape, definitions)],
        Kind::Many(item) => {
            let list = json!({"type": "array", "items": {"anyOf": forms_or_per_system(*item, definitions)}});
            [vec![list], forms(*item, definitions)].concat()
        }
        Kind::Named(value) => {
            vec![
                json!({"type": "object", "additionalProperties": {"anyOf": forms_or_per_system(*value, definitions)}}),
            ]
        }
        Kind::Either(kinds) => kinds
            .iter()
            .flat_map(|kind| forms(*kind, definitions))
            .collect(),
    }
}
