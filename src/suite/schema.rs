//! The JSON Schema that gives editors completion for suite files.

use serde_json::{Map, Value, json};

use super::keys::{Kind, STEP, SUITE, SYSTEMS, Shape};

pub fn schema() -> Value {
    let mut definitions = Map::new();
    define(&SUITE, &mut definitions);
    let systems: Map<String, Value> = SYSTEMS.iter().map(|system| ((*system).to_owned(), json!({}))).collect();
    definitions
        .insert("per_system".into(), json!({"type": "object", "properties": systems, "additionalProperties": false}));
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
            let mut forms = forms(key.kind, definitions);
            forms.push(json!({"$ref": "#/definitions/per_system"}));
            properties.insert(key.name.to_owned(), json!({"description": key.help, "anyOf": forms}));
        }
        definitions[shape.name] = json!({"type": "object", "properties": properties, "additionalProperties": false});
    }
    json!({"$ref": format!("#/definitions/{}", shape.name)})
}

fn forms(kind: Kind, definitions: &mut Map<String, Value>) -> Vec<Value> {
    let per_system = json!({"$ref": "#/definitions/per_system"});
    let plain = json!({"type": ["string", "number", "boolean"]});
    let one_or_many = |form: Value| vec![json!({"type": "array", "items": form}), form];
    match kind {
        Kind::Text => vec![json!({"type": "string"})],
        Kind::Texts => one_or_many(json!({"type": "string"})),
        Kind::Integer => vec![json!({"type": "integer"})],
        Kind::Boolean => vec![json!({"type": "boolean"})],
        Kind::Choice(words) => vec![json!({"enum": words})],
        Kind::Mixed => one_or_many(plain),
        Kind::Steps => one_or_many(json!({"anyOf": [{"type": "string"}, define(&STEP, definitions), per_system]})),
        Kind::Table(shape) => vec![define(shape, definitions)],
        Kind::Tables(shape) => vec![json!({"type": "array", "items": define(shape, definitions)})],
        Kind::Named(shape) => {
            let mut forms = vec![plain, per_system];
            forms.extend(shape.map(|shape| define(shape, definitions)));
            vec![json!({"type": "object", "additionalProperties": {"anyOf": one_or_many(json!({"anyOf": forms}))}})]
        }
    }
}
