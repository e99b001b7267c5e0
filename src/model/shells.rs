//! Which programs are shells, and which word of a command is a shell's script.

use lazy_regex::regex_is_match;

/// The rules by which a shell reads its script.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// That of `sh`, which bash, zsh and their kin share.
    Posix,
    /// One whose quoting benchgate does not know.
    Other,
}

/// These hand the word after their `-c` to `sh`, or to the user's shell.
const SHELL_STARTERS: [&str; 4] = ["su", "runuser", "flock", "script"];

/// A program's name without its folder, its version and its ending.
fn plain_name(program: &str) -> String {
    let file = program
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    file.trim_end_matches(".exe")
        .trim_end_matches(|letter: char| !letter.is_alphabetic())
        .to_owned()
}

/// There is none for a program that is no shell.
pub fn dialect_of(program: &str) -> Option<Dialect> {
    let name = plain_name(program);
    if regex_is_match!(
        r"^((t?c|fi|pw|elvi|xon|y)sh|nu(shell)?|cmd|rc|ion|murex|powershell)$",
        &name
    ) {
        Some(Dialect::Other)
    } else if regex_is_match!(
        r"^((r?ba|da|[zkao]|mk|[op]k|pdk|ya|po|bru|hu)?sh|.*shell)$",
        &name
    ) {
        Some(Dialect::Posix)
    } else {
        None
    }
}

/// Whether the word after these, which follow the name of a shell, is its script.
fn lead_to_script(options: &[String]) -> bool {
    let mut has_script = false;
    let mut is_value_due = false;
    for word in options {
        if std::mem::take(&mut is_value_due) {
            continue;
        }
        if !word.starts_with(['-', '+', '/']) {
            return false;
        }
        has_script |= regex_is_match!(r"^(-[A-Za-z]*c[A-Za-z]*|(?i:--?command|/c))$", word);
        is_value_due = regex_is_match!(
            r"^([-+][A-Za-z]*[oO]|--emulate|--rcfile|--init-file)$",
            word
        );
    }
    has_script && !is_value_due
}

/// The dialect in which the next word will be read, if these words make it a script. Wrappers may come first.
pub fn dialect_after(words: &[String]) -> Option<Dialect> {
    let follows_flag = words
        .last()
        .is_some_and(|word| regex_is_match!(r"^(-[a-z]*c|--command)$", word));
    for (position, word) in words.iter().enumerate().rev() {
        if let Some(dialect) = dialect_of(word).filter(|_| lead_to_script(&words[position + 1..])) {
            return Some(dialect);
        }
        if follows_flag && SHELL_STARTERS.contains(&plain_name(word).as_str()) {
            return Some(Dialect::Posix);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_the_first_word_after_the_options_of_a_shell() {
        let after = |line: &str| dialect_after(&Vec::from_iter(line.split(' ').map(str::to_owned)));
        for line in [
            "sh -c",
            "/bin/bash -euo pipefail -c",
            "env A=1 nice zsh-5.9 -ec",
            "sh -c --",
            "su me -c",
        ] {
            assert_eq!(after(line), Some(Dialect::Posix), "{line}");
        }
        for line in ["fish -c", r"C:\x\pwsh.exe -NoProfile -Command", "cmd /d /c"] {
            assert_eq!(after(line), Some(Dialect::Other), "{line}");
        }
        for line in [
            "gzip -c",
            "sh",
            "sh -e",
            "sh run.sh -c",
            "sh -c true",
            "ssh -c",
            "bash -co",
            "python3 -c",
        ] {
            assert_eq!(after(line), None, "{line}");
        }
    }
}
