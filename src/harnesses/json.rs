//! JSON documents as harnesses print them: among other lines, and with numbers that JSON does not have.

use lazy_regex::{Captures, regex};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::reading::{MOST_FIGURES, Unreadable};

/// An object takes about as much memory as a figure, and a format may spend two on each.
const MOST_OBJECTS: usize = 2 * MOST_FIGURES;

/// The objects that begin a line and have this shape. `NaN` and the infinities read as null.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Unreadable> {
    let string_or_null = |found: &Captures| {
        if found[0].starts_with('"') {
            found[0].to_owned()
        } else {
            "null".into()
        }
    };
    let text = regex!(r#"(?-u:-?\b(?:NaN|Infinity)\b)|"(?:[^"\\\n]|\\.)*""#)
        .replace_all(text, string_or_null);
    let mut documents = Vec::new();
    let mut position = 0;
    let mut objects = 0;
    while let Some(opening) = regex!(r#"(?m)^[ \t]*\{\s*(?:"|$)"#).find_at(&text, position) {
        let mut stream =
            serde_json::Deserializer::from_str(&text[opening.start()..]).into_iter::<&RawValue>();
        match stream.next() {
            Some(Ok(document)) => {
                let own_objects = document.get().matches('{').count();
                if objects + own_objects > MOST_OBJECTS {
                    return Err(Unreadable::TooManyFigures);
                }
                // A program may log any number of objects of another shape.
                if let Ok(document) = serde_json::from_str(document.get()) {
                    documents.push(document);
                    objects += own_objects;
                }
            }
            Some(Err(error)) if !error.is_eof() => {
                return Err(Unreadable::Malformed(format!("{error} of its JSON")));
            }
            _ => return Err(Unreadable::CutShort),
        }
        position = opening.start() + stream.byte_offset();
    }
    Ok(documents)
}
