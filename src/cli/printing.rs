//! Writes to the standard streams. A closed pipe or a lost terminal is no reason to fail.

use std::io::{self, IsTerminal, Write};

use crate::model::printable_lines;

/// Prints text that may hold anything.
pub fn print(text: &str) {
    let _ = io::stdout().write_all(printable_lines(text).as_bytes());
}

/// Prints an export. Another program gets it byte for byte.
pub fn print_export(text: &str) {
    if io::stdout().is_terminal() {
        print(text);
    } else {
        let _ = io::stdout().write_all(text.as_bytes());
    }
}

/// Prints words for a person, and then the exports. Where an export goes to stdout, nothing else
/// does.
pub fn print_with_exports(words: &str, exported: &str) {
    if exported.is_empty() {
        print(words);
        return;
    }
    let _ = io::stderr().write_all(printable_lines(words).as_bytes());
    print_export(exported);
}
