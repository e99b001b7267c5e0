//! The readers on text that no real harness is at hand to print, and on text that is damaged.

use proptest::prelude::*;

use super::*;
use crate::model::{Better, seeded};

/// The seeds of the fuzzer, and what it has found. Each name begins with a format.
fn samples() -> Vec<(Harness, String, String)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds"))
        .unwrap()
        .flatten();
    let sample = |file: std::fs::DirEntry| {
        let name = file.file_name().into_string().unwrap();
        let text =
            String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).replace("\r\n", "\n");
        (
            format_named(name.split('.').next().unwrap()).unwrap(),
            name,
            text,
        )
    };
    let mut samples = Vec::from_iter(files.map(sample));
    samples.sort_by(|left, right| left.1.cmp(&right.1));
    samples
}

fn whole_samples() -> Vec<(Harness, String)> {
    let whole = samples()
        .into_iter()
        .filter(|(_, name, _)| name.ends_with(".whole"));
    whole.map(|(harness, _, text)| (harness, text)).collect()
}

fn read_text(harness: &Harness, text: &str) -> Result<Vec<Reading>, String> {
    read(
        harness,
        Printed {
            text,
            console: text,
            has_succeeded: true,
        },
    )
}

fn read_as(format: &str, text: &str) -> Vec<(String, String, Result<f64, String>)> {
    let readings = read_text(&format_named(format).unwrap(), text).unwrap();
    readings
        .into_iter()
        .map(|reading| (reading.name, reading.metric.name, reading.value))
        .collect()
}

#[test]
fn each_format_reads_its_own_text_however_its_lines_end_and_no_other_formats() {
    let samples = whole_samples();
    assert_eq!(samples.len(), FORMATS.len());
    for (harness, text) in &samples {
        let clean = read_text(harness, text).unwrap();
        assert_eq!(
            read_text(
                harness,
                &format!("warning: slow\r\n{}", text.replace('\n', "\r\n"))
            ),
            Ok(clean)
        );
        for (other, _) in samples
            .iter()
            .filter(|(other, _)| other.source() != harness.source())
        {
            let error = read_text(other, text).unwrap_err();
            assert!(
                error.contains(&format!("It reads as the harness `{}`", harness.source())),
                "{error}"
            );
        }
    }
}

#[test]
fn text_that_is_cut_anywhere_gives_an_error_or_only_true_figures() {
    for (harness, text) in whole_samples() {
        let whole = read_text(&harness, &text).unwrap();
        let is_true = |found: &Reading| {
            whole
                .iter()
                .any(|it| it.name.contains(&found.name) && it.value == found.value)
        };
        for cut in (0..text.len()).filter(|cut| text.is_char_boundary(*cut)) {
            let found = read_text(&harness, &text[..cut]).unwrap_or_default();
            // Criterion prints no ending, so a cut between two of its results cannot be seen.
            let may_lack_some = found.is_empty() || harness.source() == "criterion";
            assert!(
                found.iter().all(is_true) && (may_lack_some || found.len() == whole.len()),
                "{}",
                &text[..cut]
            );
        }
    }
}

#[test]
fn bmf_has_units_and_directions_by_the_names_of_its_measures() {
    let text = r#"{"a": {"Latency": {"value": 2e3, "lower_value": 1}, "throughput": {"value": 5}, "frames": {"value": 0}}}"#;
    let readings = read_text(&format_named("bmf").unwrap(), text).unwrap();
    let facts = Vec::from_iter(readings.iter().map(|it| {
        (
            &*it.metric.unit,
            it.metric.better,
            it.value.clone().unwrap(),
        )
    }));
    assert_eq!(
        facts,
        [
            ("s", Better::Lower, 2e3 * 1e-9),
            ("ops/s", Better::Higher, 5.0),
            ("", Better::Lower, 0.0)
        ]
    );
}

#[test]
fn go_keeps_an_ending_that_only_some_names_have() {
    let names = |text| Vec::from_iter(read_as("go", text).into_iter().map(|(name, ..)| name));
    assert_eq!(
        names("BenchmarkA 1 2 ns/op\nBenchmarkA-2 1 2 ns/op\n"),
        ["BenchmarkA", "BenchmarkA-2"]
    );
    assert_eq!(
        names("BenchmarkA-8 1 2 ns/op\nBenchmarkB/n-10-8 1 2 ns/op\n"),
        ["BenchmarkA", "BenchmarkB/n-10"]
    );
}

#[test]
fn deep_nesting_and_long_names_are_refused() {
    let bmf = format_named("bmf").unwrap();
    assert!(read_text(&bmf, &r#"{"a":"#.repeat(100_000)).is_err());
    let long = format!(
        r#"{{"{}": {{"latency": {{"value": 1}}}}}}"#,
        "x".repeat(2000)
    );
    assert!(
        read_text(&bmf, &long)
            .unwrap_err()
            .contains("limit of 1000 bytes")
    );
}

#[test]
fn what_the_fuzzer_has_found_stays_mended() {
    samples()
        .iter()
        .for_each(|(_, _, text)| invariants::check(text));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn mangled_text_gives_sound_readings_or_a_short_error(
        (_, text) in prop::sample::select(whole_samples()),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..9_usize, r#"[\[\]{}"\\\t\n é0-9eN,.-]{0,4}"#), 1..4),
    ) {
        let mut text = Vec::from_iter(text.chars());
        for (place, removed, inserted) in edits {
            let start = place.index(text.len());
            text.splice(start..(start + removed).min(text.len()), inserted.chars());
        }
        invariants::check(&String::from_iter(text));
    }
}
