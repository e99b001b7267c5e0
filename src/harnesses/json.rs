//! JSON documents as harnesses print them: among other lines, and with numbers that JSON does not
//! have.

use std::borrow::Cow;

use lazy_regex::{Captures, regex};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::reading::{MOST_FIGURES, Unreadable};

/// An object takes about as much memory as a figure, and a format may spend two on each.
const MOST_OBJECTS: usize = 2 * MOST_FIGURES;

/// The text with `null` for each `NaN` and infinity that is not inside a string.
fn with_nulls(text: &str) -> Cow<'_, str> {
    let odd_number_or_string = regex!(r#"(?-u:-?\b(?:NaN|Infinity)\b)|"(?:[^"\\\n]|\\.)*""#);
    odd_number_or_string.replace_all(text, |found: &Captures| {
        let is_string = found[0].starts_with('"');
        let replacement = if is_string { &found[0] } else { "null" };
        replacement.to_owned()
    })
}

/// The objects that begin a line and have this shape. `NaN` and the infinities read as null.
pub fn documents<T: DeserializeOwned>(text: &str) -> Result<Vec<T>, Unreadable> {
    let text = with_nulls(text);
    let start_of_object = regex!(r#"(?m)^[ \t]*\{\s*(?:"|$)"#);
    let mut documents = Vec::new();
    let mut position = 0;
    let mut objects = 0;
    while let Some(opening) = start_of_object.find_at(&text, position) {
        let rest = &text[opening.start()..];
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let raw = match stream.next() {
            Some(Ok(raw)) => raw.get(),
            Some(Err(error)) if !error.is_eof() => {
                return Err(Unreadable::Malformed(format!("{error} of its JSON")));
            }
            _ => return Err(Unreadable::CutShort),
        };
        let own_objects = raw.matches('{').count();
        if objects + own_objects > MOST_OBJECTS {
            return Err(Unreadable::TooManyFigures);
        }
        // A program may log any number of objects of another shape.
        if let Ok(document) = serde_json::from_str(raw) {
            documents.push(document);
            objects += own_objects;
        }
        position = opening.start() + stream.byte_offset();
    }
    Ok(documents)
}
