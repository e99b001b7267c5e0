//! Reads the samples of Java's Flight Recorder, as the JDK's `jfr` prints them.

use std::collections::HashMap;
use std::path::Path;

use lazy_regex::{regex_captures, regex_is_match};

use crate::model::{Command, Frame, Invocation, StackSample, Surroundings, text_of};
use crate::runners::temporary_folder;

/// The period in `assets/samplers/flight.jfc`.
const SECONDS_OF_SAMPLE: f64 = 0.002;

/// The command that prints a recording. There is none without a JDK.
pub fn java_report(recording: &Path) -> Option<Command> {
    let beside_java = || {
        Some(
            which::which("java")
                .ok()?
                .canonicalize()
                .ok()?
                .with_file_name("jfr"),
        )
    };
    let program = beside_java()
        .filter(|path| path.is_file())
        .or_else(|| which::which("jfr").ok())?;

    let mut words = vec![text_of(program)];
    words.extend(
        [
            "print",
            "--events",
            "jdk.ExecutionSample",
            "--stack-depth",
            "64",
        ]
        .map(String::from),
    );
    words.push(text_of(recording));
    let surroundings = Surroundings {
        cwd: text_of(temporary_folder()),
        ..Surroundings::default()
    };
    Some(Command::new(Invocation::Words(words), surroundings))
}

/// A recording names no file, so that is taken from the outermost class.
fn frame_of(class: &str, method: &str, line: Option<u32>) -> Frame {
    let simple_name = class.rsplit('.').next().unwrap_or(class);
    let outermost = class.split('$').next().unwrap_or(class);
    let is_of_library = regex_is_match!(
        r"^(javax?|jdk|sun|com\.sun|kotlin|scala|org\.openjdk)\.|\.jmh_generated\.",
        class
    );
    Frame {
        name: format!("{simple_name}.{method}"),
        file: format!("{}.java", outermost.replace('.', "/")),
        line,
        is_own: !is_of_library,
        ..Frame::default()
    }
}

/// A method has the first of its lines that was seen to run.
pub fn read_java_report(report: &str) -> Vec<StackSample> {
    let mut first_lines: HashMap<(&str, &str), u32> = HashMap::new();
    let mut stacks = Vec::new();
    for event in report.split("stackTrace = [").skip(1) {
        let mut stack = Vec::new();
        for text in event.lines().take_while(|text| text.trim() != "]") {
            let Some((_, class, method, line)) =
                regex_captures!(r"^ *([^ (]+)\.([^.(]+)\(.*\)(?: +line: +([0-9]+))?", text)
            else {
                continue;
            };
            // The class of a lambda has another number in each run.
            if class.contains("$$Lambda") {
                continue;
            }
            if let Ok(line) = line.parse() {
                let first = first_lines.entry((class, method)).or_insert(line);
                *first = line.min(*first);
            }
            stack.push((class, method));
        }
        stacks.push(stack);
    }

    let frame = |key @ (class, method): (&str, &str)| {
        frame_of(class, method, first_lines.get(&key).copied())
    };
    let sample = |stack: Vec<_>| StackSample {
        frames: stack.into_iter().rev().map(frame).collect(),
        seconds: SECONDS_OF_SAMPLE,
    };
    stacks.into_iter().map(sample).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_has_its_file_and_the_first_line_that_ran() {
        let event = |line: u32| {
            format!(
                "jdk.ExecutionSample {{\n  stackTrace = [\n    java.lang.String.hashCode() line: 2342\n    \
                 app.Rows$Reader.next(int[], String) line: {line}\n    app.Main.main(String[]) line: 5\n    ...\n  ]\n}}\n"
            )
        };
        let samples = read_java_report(&(event(31) + &event(28)));
        let described =
            |frame: &Frame| format!("{} {} {}", frame.name, frame.place().unwrap(), frame.is_own);
        assert_eq!(
            Vec::from_iter(samples[0].frames.iter().map(described)),
            [
                "Main.main app/Main.java:5 true",
                "Rows$Reader.next app/Rows.java:28 true",
                "String.hashCode java/lang/String.java:2342 false"
            ]
        );
    }
}
