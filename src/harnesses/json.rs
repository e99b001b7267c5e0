//! JSON documents as harnesses print them: among other lines, with numbers that JSON does not have,
//! and with keys that come twice.
//!
//! Values are read one at a time, so that an odd one costs no other.

use std::borrow::Cow;
use std::fmt;

use lazy_regex::{Captures, regex};
use serde::de::{DeserializeOwned, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::number::Number;
use super::reading::{MOST_FIGURES, Unreadable};

/// A member takes about as much memory as a figure, and a format may spend two on each.
const MOST_MEMBERS: usize = 2 * MOST_FIGURES;

/// A value that is known to be JSON, and has not been read yet.
#[derive(Clone, Copy)]
pub struct Json<'a>(&'a RawValue);

/// The members of an object in their order, with any that share a key.
#[derive(Default)]
pub struct Object<'a>(pub Vec<(String, Json<'a>)>);

impl<'a> Json<'a> {
    /// Its members. What is no object has none.
    pub fn object(self) -> Result<Object<'a>, Unreadable> {
        self.members_if_opened_by('{').map(Object)
    }

    /// Its elements. What is no array has none.
    pub fn elements(self) -> Result<Vec<Self>, Unreadable> {
        let members = self.members_if_opened_by('[')?;
        Ok(members.into_iter().map(|(_, value)| value).collect())
    }

    pub fn number(self) -> Number {
        Number::parse(self.0.get())
    }

    /// A string without its quotes, or any other value as it is written.
    pub fn text(self) -> String {
        self.read().unwrap_or_else(|| self.0.get().to_owned())
    }

    fn read<T: DeserializeOwned>(self) -> Option<T> {
        serde_json::from_str(self.0.get()).ok()
    }

    fn members_if_opened_by(self, bracket: char) -> Result<Vec<(String, Self)>, Unreadable> {
        if !self.0.get().starts_with(bracket) {
            return Ok(Vec::new());
        }
        self.0.deserialize_any(Members).map_err(|error| {
            if error.is_data() {
                return Unreadable::TooManyFigures;
            }
            malformed(&error)
        })
    }
}

impl<'a> Object<'a> {
    /// The first member of this key.
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        let (_, value) = self.0.iter().find(|(own, _)| own == key)?;
        Some(*value)
    }

    /// The first member of this key, if it has the wanted type.
    pub fn read<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        self.get(key)?.read()
    }

    /// The elements of the array under this key.
    pub fn elements(&self, key: &str) -> Result<Vec<Json<'a>>, Unreadable> {
        self.get(key).map_or(Ok(Vec::new()), Json::elements)
    }
}

/// Collects what an object or an array holds, up to the limit. An element has an empty key.
struct Members;

impl Members {
    fn collect<'a, E: Error>(
        mut next: impl FnMut() -> Result<Option<(String, &'a RawValue)>, E>,
    ) -> Result<Vec<(String, Json<'a>)>, E> {
        let mut members = Vec::new();
        while let Some((key, value)) = next()? {
            if members.len() == MOST_MEMBERS {
                return Err(E::invalid_length(MOST_MEMBERS + 1, &Self));
            }
            members.push((key, Json(value)));
        }
        Ok(members)
    }
}

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, Json<'a>)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "at most {MOST_MEMBERS} members")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        Self::collect(|| object.next_entry())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        Self::collect(|| Ok(array.next_element()?.map(|value| (String::new(), value))))
    }
}

fn malformed(error: &serde_json::Error) -> Unreadable {
    Unreadable::Malformed(format!("{error} of its JSON"))
}

/// The text with `null` for each `NaN` and infinity that is not inside a string.
fn with_nulls(text: &str) -> Cow<'_, str> {
    let odd_number_or_string = regex!(r#"(?-u:-?\b(?:NaN|Infinity)\b)|"(?:[^"\\\n]|\\.)*""#);
    odd_number_or_string.replace_all(text, |found: &Captures| {
        let is_string = found[0].starts_with('"');
        let replacement = if is_string { &found[0] } else { "null" };
        replacement.to_owned()
    })
}

/// Hands over the objects of each list of objects that begins a line.
pub fn for_each_in_list(
    text: &str,
    mut take: impl FnMut(Object) -> Result<(), Unreadable>,
) -> Result<(), Unreadable> {
    let mut rest = text;
    while let Some(opening) = regex!(r#"(?m)^\[\s*\{\s*""#).find(rest) {
        let (list, after) = first_value(&rest[opening.start()..])?;
        for element in list.elements()? {
            take(element.object()?)?;
        }
        rest = after;
    }
    Ok(())
}

/// The value that the text begins with, and the text after it.
fn first_value(text: &str) -> Result<(Json<'_>, &str), Unreadable> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    match stream.next() {
        Some(Ok(raw)) => Ok((Json(raw), &text[stream.byte_offset()..])),
        Some(Err(error)) if !error.is_eof() => Err(malformed(&error)),
        _ => Err(Unreadable::CutShort),
    }
}

/// Hands over each object that begins a line, follows another, or opens a report after a program's
/// unfinished line. `NaN` and the infinities read as null.
pub fn for_each_document(
    text: &str,
    mut take: impl FnMut(Object) -> Result<(), Unreadable>,
) -> Result<(), Unreadable> {
    let text = with_nulls(text);
    let start_of_object =
        regex!(r#"(?m)^[ \t]*\{\s*(?:"|$)|\{\r?\n\s*"(?:context|machine_info)": \{"#);

    // What follows a document counts as the start of a line, as a file may end without a line break.
    let mut rest = text.as_ref();
    while let Some(opening) = start_of_object.find(rest) {
        let (document, after) = first_value(&rest[opening.start()..])?;
        take(document.object()?)?;
        rest = after;
    }
    Ok(())
}
