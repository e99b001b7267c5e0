//! A drive letter, in the spellings that Windows and the two programs use.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Drive(char);

impl FromStr for Drive {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim_end_matches(['\\', '/']).as_bytes() {
            [letter] | [letter, b':'] if letter.is_ascii_alphabetic() => Ok(Self(letter.to_ascii_uppercase().into())),
            _ => Err(format!("`{text}` is not a drive, and these tools search whole drives. Pass --drives C,D.")),
        }
    }
}

impl fmt::Display for Drive {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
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
            assert!(text.parse::<Drive>().unwrap_err().contains("--drives"), "{text}");
        }
    }
}
