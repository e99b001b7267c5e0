//! A drive letter, in the spellings that Windows, UFFS and Everything use.

use std::str::FromStr;

/// A drive is a whole volume, known by its letter in upper case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub struct Drive(char);

/// A text that was given as a drive names something else.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{text}` is not a drive, and these tools search whole drives. Pass --drives C,D.")]
pub struct NotADrive {
    text: String,
}

impl FromStr for Drive {
    type Err = NotADrive;

    fn from_str(text: &str) -> Result<Self, NotADrive> {
        match text.trim_end_matches(['\\', '/']).as_bytes() {
            [letter] | [letter, b':'] if letter.is_ascii_alphabetic() => {
                Ok(Self(letter.to_ascii_uppercase().into()))
            }
            _ => Err(NotADrive {
                text: text.to_owned(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_drive_is_a_drive() {
        for text in ["c", "C:", r"C:\", r"c:\\"] {
            assert_eq!(text.parse(), Ok(Drive('C')));
        }
        for text in ["", "CD", r"C:\Windows", "1:", "é"] {
            let error = text.parse::<Drive>().unwrap_err();
            assert!(error.to_string().contains("--drives"), "{text}");
        }
    }
}
