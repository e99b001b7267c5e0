//! Finds the line of a failed command's stderr that says what went wrong.
//!
//! For most programs that is the last one. A runtime follows it with frames, notes or its version,
//! and a program that started the failed one adds a line of its own.

use lazy_regex::regex_is_match;

/// So many lines from the end of a stderr are looked at. A deep stack takes most of them.
pub const SEARCHED_LINES: usize = 2000;
/// An error's message is taken to go on for so many lines at most.
const LONGEST_MESSAGE: usize = 12;

/// Whether a line only passes on that something before it has failed.
fn is_echo(line: &str) -> bool {
    regex_is_match!(
        r"(?x)^(exit\ status\ \d+$
        |g?make(\[\d+\])?:\ (\*\*\*\ \[|Leaving)
        |Try\ .*--help
        |npm\ (error|ERR!)\ (Lifecycle|code\ \d|path|workspace|location|command)
        |error:\ process\ didn't\ exit\ successfully
        |Aborted(\ \(core\ dumped\))?$)",
        line
    )
}

/// Whether a line is one of those that follow the message in the report of an error.
fn is_detail(line: &str) -> bool {
    regex_is_match!(
        r"(?x)^(\s|[\]}]$
        |Node\.js\ v\d|\(Use\ `node
        |note:\ |stack\ backtrace:
        |For\ more\ information
        |Did\ you\ mean\?)",
        line
    )
}

/// Whether a line starts the report of an error.
fn is_headline(line: &str) -> bool {
    regex_is_match!(
        r#"(?x)^(Exception\ in\ thread\ "|Caused\ by:\ \S|panic:\ |fatal\ error:\ |error(\[\w+\])?:\ 
        |(Uncaught\ )?[\w.$]*(Error|Exception)(\ \[\w+\])?(:\ |$))"#,
        line
    ) || is_rust_panic(line)
}

fn is_rust_panic(line: &str) -> bool {
    regex_is_match!(r"^thread '.*panicked at ", line)
}

/// The line after the frames of Python's last traceback.
fn python_exception(lines: &[&str]) -> Option<usize> {
    let start = lines
        .iter()
        .rposition(|line| line.starts_with("Traceback (most recent call"))?;
    (start + 1..lines.len()).find(|position| !lines[*position].starts_with(' '))
}

fn position_of_cause(lines: &[&str]) -> Option<usize> {
    let last = lines
        .iter()
        .rposition(|line| !is_echo(line))
        .or(lines.len().checked_sub(1))?;
    let lines = &lines[..=last];
    let exception = python_exception(lines);

    if is_detail(lines[last]) {
        let headline = lines
            .iter()
            .rposition(|line| is_headline(line))
            .max(exception);
        return headline
            .or(lines.iter().rposition(|line| !is_detail(line)))
            .or(Some(last));
    }

    // Nothing marks the end of these messages, so an error that follows one is another's.
    let panic = lines.iter().rposition(|line| is_rust_panic(line));
    let is_another_error = regex_is_match!(r"(?i)^\S*(error|exception|fatal)\b", lines[last]);
    let start = exception
        .max(panic)
        .filter(|start| last - start < LONGEST_MESSAGE && !is_another_error);
    start.or(Some(last))
}

/// The line that says why a command has failed. It is empty if the command said nothing.
pub fn cause_in(stderr: &str) -> String {
    let lines: Vec<&str> = stderr
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let Some(position) = position_of_cause(&lines) else {
        return String::new();
    };

    let line = lines[position];
    match lines.get(position + 1) {
        // Rust says where, and then on the next line what.
        Some(message) if is_rust_panic(line) && line.ends_with(':') => {
            let place = line
                .split_once("panicked at ")
                .map_or(line, |(_, place)| place);
            format!("panicked at {place} {message}")
        }
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_found_before_frames_notes_and_echoes() {
        for (stderr, cause) in [
            ("", ""),
            ("Error: retrying\ndisk full\n", "disk full"),
            ("  only this\n", "  only this"),
            (
                "make: *** [Makefile:2: a] Error 1",
                "make: *** [Makefile:2: a] Error 1",
            ),
            (
                "cat: x: No such file\nmake: *** [Makefile:2: a] Error 1",
                "cat: x: No such file",
            ),
            (
                "ls: unrecognized option\nTry 'ls --help' for more information.",
                "ls: unrecognized option",
            ),
            (
                "throw \"boo\"\n^\nboo\n(Use `node --trace-uncaught ...` to show)\n\nNode.js v20.20.2",
                "boo",
            ),
            (
                "Traceback (most recent call last):\n  File \"a\"\nValueError: a\nb\n",
                "ValueError: a",
            ),
            (
                "Traceback (most recent call last):\n  File \"a\"\nKeyError: 1\nerror: no input\n",
                "error: no input",
            ),
            (
                "thread 'main' (1) panicked at r.rs:1:11:\nassertion failed\n  left: 1\n right: 2\nnote: run with",
                "panicked at r.rs:1:11: assertion failed",
            ),
        ] {
            assert_eq!(cause_in(stderr), cause);
        }
    }
}
