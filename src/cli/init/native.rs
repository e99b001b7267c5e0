//! Tells a benchmark program in C or C++ by its sources.

use lazy_regex::regex_is_match;

use super::project::FoundCase;
use crate::model::quote;

const SHORT_GOOGLE_BENCHMARK: &str = "--benchmark_min_time=0.02 --benchmark_out={results}";
const SHORT_CATCH2: &str =
    "--reporter xml --benchmark-samples 10 --benchmark-warmup-time 10 --benchmark-no-analysis";

/// The case for a program, if it is a benchmark. `source` is the text of all its source files.
pub fn case_of(name: &str, path: &str, source: &str) -> Option<FoundCase> {
    let program = quote(path);
    let (run, harness) = if source.contains("benchmark/benchmark.h") {
        (
            format!("{program} {SHORT_GOOGLE_BENCHMARK}"),
            Some("google-benchmark"),
        )
    } else if regex_is_match!(r#"BENCHMARK(_ADVANCED)?\s*\(\s*""#, source) {
        // Test cases with this tag run only when they are named.
        let chosen = if source.contains("[!benchmark]") {
            " [!benchmark]"
        } else {
            ""
        };
        (format!("{program}{chosen} {SHORT_CATCH2}"), Some("catch2"))
    } else if name.to_lowercase().contains("bench") {
        (program, None)
    } else {
        return None;
    };
    Some(FoundCase {
        id: name.to_owned(),
        run,
        harness,
    })
}
