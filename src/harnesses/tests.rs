//! The readers on text that no real harness is at hand to print, and on text that is damaged.

use proptest::prelude::*;

use super::*;
use crate::model::{Better, seeded};

/// A file of output, whose name begins with its format.
struct Sample {
    harness: Harness,
    name: String,
    text: String,
}

/// The seeds of the fuzzer, and what it has found.
fn samples() -> Vec<Sample> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/fuzz/seeds");
    let mut samples = Vec::new();
    for file in std::fs::read_dir(folder).unwrap().flatten() {
        let name = file.file_name().into_string().unwrap();
        let harness = format_named(name.split('.').next().unwrap()).unwrap();
        let bytes = std::fs::read(file.path()).unwrap();
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        samples.push(Sample {
            harness,
            name,
            text,
        });
    }
    samples.sort_by(|left, right| left.name.cmp(&right.name));
    samples
}

fn whole_samples() -> Vec<(Harness, String)> {
    samples()
        .into_iter()
        .filter(|sample| sample.name.ends_with(".whole"))
        .map(|sample| (sample.harness, sample.text))
        .collect()
}

fn read_text(harness: &Harness, text: &str) -> Result<Vec<Reading>, ReadError> {
    read_for(harness, text, false)
}

fn read_for(
    harness: &Harness,
    text: &str,
    is_for_release_2: bool,
) -> Result<Vec<Reading>, ReadError> {
    let printed = Printed {
        text,
        console: text,
        command: "",
        may_have_decimal_comma: false,
        has_succeeded: true,
        is_for_release_2,
    };
    read(harness, printed)
}

/// `name (metric): direction` for each figure of a seed, or `name: failed`.
fn summary_of(seed: &str, is_for_release_2: bool) -> Vec<String> {
    let sample = samples().into_iter().find(|it| it.name == seed).unwrap();
    let readings = read_for(&sample.harness, &sample.text, is_for_release_2).unwrap();
    let summary = |it: &Reading| match it.value {
        Ok(_) => format!("{} ({}): {}", it.name, it.metric.name, it.metric.better),
        Err(_) => format!("{}: failed", it.name),
    };
    readings.iter().map(summary).collect()
}

fn names_in(format: &str, text: &str) -> Vec<String> {
    let readings = read_text(&format_named(format).unwrap(), text).unwrap();
    readings.into_iter().map(|reading| reading.name).collect()
}

#[test]
fn each_format_reads_its_own_text_however_its_lines_end_and_no_other_formats() {
    let samples = whole_samples();
    assert_eq!(samples.len(), FORMATS.len());
    for (harness, text) in &samples {
        let clean = read_text(harness, text).unwrap();
        let noisy = format!("warning: slow\r\n{}", text.replace('\n', "\r\n"));
        assert_eq!(read_text(harness, &noisy), Ok(clean));
        for (other, _) in &samples {
            if other.source() == harness.source() {
                continue;
            }
            let error = read_text(other, text).unwrap_err().to_string();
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
    let units: Vec<&str> = readings.iter().map(|it| &*it.metric.unit).collect();
    assert_eq!(units, ["s", "ops/s", ""]);
    let directions: Vec<Better> = readings.iter().map(|it| it.metric.better).collect();
    assert_eq!(directions, [Better::Lower, Better::Higher, Better::Lower]);
    let values: Vec<f64> = readings.into_iter().map(|it| it.value.unwrap()).collect();
    assert_eq!(values, [2e3 * 1e-9, 5.0, 0.0]);
}

#[test]
fn go_keeps_an_ending_that_only_some_names_have() {
    let names = |text| names_in("go", text);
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
fn deep_nesting_and_names_that_would_fill_the_memory_are_refused() {
    let bmf = format_named("bmf").unwrap();
    assert!(read_text(&bmf, &r#"{"a":"#.repeat(100_000)).is_err());

    let mut readings = reading::Readings::default();
    let long = Reading::failed(&"x".repeat(1 << 20), ResultFailure::NoFigures);
    let added = (0..300).take_while(|_| readings.add(long.clone()).is_ok());
    assert_eq!(added.count(), reading::MOST_NAME_BYTES >> 20);
}

#[test]
fn no_counter_and_no_way_to_join_reports_hides_a_google_benchmark() {
    let seed = samples()
        .into_iter()
        .find(|it| it.name == "google-benchmark.counters")
        .unwrap();
    let readings = read_text(&seed.harness, &seed.text).unwrap();
    let found: Vec<(&str, Option<f64>)> = readings
        .iter()
        .map(|it| {
            (
                &*it.name,
                it.value.clone().ok().map(|time| (time * 1e9).round()),
            )
        })
        .collect();
    let expected = [
        ("scan", Some(100.0)),
        ("scan #2", Some(200.0)),
        ("(no name)", None),
        ("scan #3", Some(400.0)),
        ("old", Some(500.0)),
        ("old #2", Some(600.0)),
    ];
    assert_eq!(found, expected);
}

#[test]
fn go_from_another_tool_needs_no_ending_and_its_configuration_tells_namesakes_apart() {
    let expected = [
        "BenchmarkA (build-ns/op): lower",
        "BenchmarkA (99th-ns): lower",
        "BenchmarkA (build-ns/op): lower",
        "BenchmarkA (99th-ns): lower",
        "BenchmarkA #2 (build-ns/op): lower",
        "BenchmarkB (hits): higher",
        "BenchmarkC: failed",
    ];
    assert_eq!(summary_of("go.tools", false), expected);
}

#[test]
fn go_pools_what_is_repeated_in_turns_or_by_another_run() {
    let run = |names: &str| {
        let line = |name| format!("Benchmark{name} \t1\t5 ns/op\n");
        format!(
            "pkg: m\n{}PASS\n",
            String::from_iter(names.chars().map(line))
        )
    };
    for text in [run("ABABAB"), run("AABB"), run("AB") + &run("AB")] {
        let names = names_in("go", &text);
        assert!(names.iter().all(|name| !name.contains('#')), "{names:?}");
    }
}

#[test]
fn what_cannot_be_read_is_named_beside_the_rest() {
    let cases: [(&str, &[&str]); 8] = [
        (
            "go.failures",
            &[
                "BenchmarkLost: failed",
                "BenchmarkA (time): lower",
                "BenchmarkA (MB/s): higher",
                "m/b-2: failed",
            ],
        ),
        (
            "libtest.odd",
            &[
                "copy (cycles/iter): lower",
                "lost: failed",
                "send (bytes/s): higher",
                "(a program): failed",
            ],
        ),
        (
            "criterion.measurements",
            &["a (cycles): lower", "b: failed"],
        ),
        (
            "pytest-benchmark.odd",
            &[
                "test_a (time): lower",
                "test_b: failed",
                "test_a #2 (time): lower",
                "test_other.py: failed",
            ],
        ),
        (
            "catch2.failures",
            &["throws: failed", "fails later: failed"],
        ),
        (
            "jmh.whole",
            &[
                "Parser.parse[kind=a,size=64] (time): lower",
                "Parser.print (throughput): higher",
            ],
        ),
        (
            "jmh.odd",
            &[
                "org.one.Lexer.scan (time): lower",
                "org.one.Lexer.scan (gc.alloc.rate.norm): lower",
                "org.one.Lexer.scan (throughput): higher",
                "org.two.Lexer.scan: failed",
                "Lexer.fail: failed",
            ],
        ),
        (
            "bmf.odd",
            &[
                "a (latency): lower",
                "a: failed",
                "a #2 (latency): lower",
                "b[mode=x,size=64] (latency.p50): lower",
                "b[mode=x,size=64] (latency.p99): lower",
                "b (ops_per_second): higher",
            ],
        ),
    ];
    for (seed, expected) in cases {
        assert_eq!(summary_of(seed, false), expected, "{seed}");
    }
}

#[test]
fn a_bundle_of_release_2_goes_on_with_the_names_and_directions_that_it_has() {
    assert_eq!(
        summary_of("go.tools", true)[4..],
        [
            "BenchmarkA (build-ns/op): lower",
            "BenchmarkB (hits): lower"
        ]
    );
    assert_eq!(
        summary_of("go.failures", true),
        ["BenchmarkA (time): lower", "BenchmarkA (MB/s): higher"]
    );
}

#[test]
fn what_the_fuzzer_has_found_stays_mended() {
    for sample in samples() {
        invariants::check(&sample.text);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn mangled_text_gives_sound_readings_or_a_short_error(
        text in prop::sample::select(Vec::from_iter(samples().into_iter().map(|it| it.text))),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..9_usize, r#"[\[\]{}"\\\t\n é0-9eN,.-]{0,4}"#), 1..4),
    ) {
        let mut text: Vec<char> = text.chars().collect();
        for (place, removed, inserted) in edits {
            let start = place.index(text.len());
            text.splice(start..(start + removed).min(text.len()), inserted.chars());
        }
        invariants::check(&String::from_iter(text));
    }
}
