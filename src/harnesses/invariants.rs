//! What must hold of every reader, whatever the text. The tests and the fuzzer share it.

use lazy_regex::regex;

use super::{FORMATS, Printed, read};
use crate::model::{Harness, ResultPattern, Stream, conversion};

pub fn check(text: &str) {
    let regex = (**regex!(r"(?m)^(?<name>\S+) (?<value>\S+) ?(?<unit>.*)$")).clone();
    let pattern = Harness::Pattern(ResultPattern {
        regex,
        from: Stream::Stdout,
        unit: String::new(),
        better: None,
    });
    for harness in FORMATS
        .iter()
        .map(|format| Harness::Format(format.name))
        .chain([pattern])
    {
        match read(
            &harness,
            Printed {
                text,
                console: text,
                has_succeeded: true,
            },
        ) {
            Err(error) => assert!(error.len() < 4000, "{} bytes of error", error.len()),
            Ok(readings) => {
                assert!(!readings.is_empty());
                for reading in readings {
                    assert!(!reading.name.is_empty(), "{reading:?}");
                    assert!(
                        reading.value.iter().all(|value| value.is_finite()),
                        "{reading:?}"
                    );
                    assert_eq!(
                        conversion(&reading.metric.unit, &reading.metric.unit),
                        Some(1.0),
                        "{reading:?}"
                    );
                }
            }
        }
    }
}
