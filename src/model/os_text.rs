//! Paths and arguments as text that loses nothing.
//!
//! A plan, a command and an undo list are text, and a Unix name may be any bytes. So each byte that is not UTF-8 is
//! carried as a private-use character, and becomes that byte again on its way to the system.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The character of a byte is this much above it.
const FIRST_CARRIER: u32 = 0x10_ff00;

/// The byte that a character stands for, if it stands for one.
pub fn carried_byte(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(FIRST_CARRIER)?).ok()?;
    if !cfg!(unix) || byte.is_ascii() {
        return None;
    }
    Some(byte)
}

/// A name as text, from which [`os_string`] gives back the same bytes.
#[cfg(unix)]
pub fn text_of(name: impl AsRef<OsStr>) -> String {
    let carrier = |byte: u8| char::from_u32(FIRST_CARRIER + u32::from(byte));
    let mut text = String::new();
    for chunk in name.as_ref().as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match carried_byte(character) {
                // A name that holds a carrier itself must come back too.
                Some(_) => text.extend(character.to_string().bytes().filter_map(carrier)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(carrier));
    }
    text
}

/// The name that a text stands for, as the system takes it.
#[cfg(unix)]
pub fn os_string(text: &str) -> OsString {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match carried_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(windows)]
pub fn text_of(name: impl AsRef<OsStr>) -> String {
    name.as_ref().to_string_lossy().into_owned()
}

#[cfg(windows)]
pub fn os_string(text: &str) -> OsString {
    text.into()
}

/// Like [`text_of`], for a name that a program has printed.
pub fn text_of_bytes(bytes: &[u8]) -> String {
    #[cfg(unix)]
    return text_of(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes));
    #[cfg(windows)]
    return String::from_utf8_lossy(bytes).into_owned();
}

/// The path that a text stands for, as the system takes it.
pub fn path_of(text: &str) -> PathBuf {
    os_string(text).into()
}

/// A path without `.`, and with each `..` set against the name before it. No link is looked at.
pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match (component, plain.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                plain.pop();
            }
            _ => plain.push(component),
        }
    }
    plain
}

/// A path that can be stored or sent, whatever its bytes.
#[derive(
    Clone,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    derive_more::AsRef,
    derive_more::Deref,
)]
#[serde(from = "String", into = "String")]
#[as_ref(Path)]
#[deref(forward)]
pub struct StoredPath(PathBuf);

impl StoredPath {
    pub fn of(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }
}

impl std::borrow::Borrow<Path> for StoredPath {
    fn borrow(&self) -> &Path {
        &self.0
    }
}

impl From<String> for StoredPath {
    fn from(text: String) -> Self {
        Self(path_of(&text))
    }
}

impl From<StoredPath> for String {
    fn from(path: StoredPath) -> Self {
        text_of(path.0)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_bytes_come_back(pieces in prop::collection::vec(
            prop::sample::select(vec![&b"a"[..], b"\xff", b"\xc3", b"\xa9", "日".as_bytes(), "\u{10ffe9}".as_bytes()]),
            0..8,
        )) {
            let bytes = pieces.concat();
            prop_assert_eq!(os_string(&text_of(OsStr::from_bytes(&bytes))), OsStr::from_bytes(&bytes));
        }

        #[test]
        fn ordinary_text_is_itself(text in "[a-z/é日 ]{0,12}") {
            prop_assert_eq!(text_of(&text), text);
        }
    }
}
