//! A drive letter, in the spellings that Windows and the two programs use.

use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub struct Drive(char);

impl FromStr for Drive {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim_end_matches(['\\', '/']).as_bytes() {
            [letter] | [letter, b':'] if letter.is_ascii_alphabetic() => {
                Ok(Self(letter.to_ascii_uppercase().into()))
            }
            _ => Err(format!(
                "`{text}` is not a drive, and these tools search whole drives. Pass --drives C,D."
            )),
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
            assert!(
                text.parse::<Drive>().unwrap_err().contains("--drives"),
                "{text}"
            );
        }
    }
}
