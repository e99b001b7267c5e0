//! The bundle and the suite of each released format, which every later version must open.

use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

/// A sandbox that holds a copy of `suite.toml` and `bundle`.
fn format_1() -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"));
    let entries = walkdir::WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    for file in entries.filter(|path| path.is_file()) {
        sandbox.write(file.strip_prefix(&folder).unwrap().to_str().unwrap(), &std::fs::read_to_string(&file).unwrap());
    }
    sandbox
}

/// A later version may add keys. It may not drop or change one.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(old) => old.iter().for_each(|(key, old)| assert_keeps(&new[key], old, &format!("{place}/{key}"))),
        Value::Array(old) => {
            assert_eq!(new.as_array().map(Vec::len), Some(old.len()), "{place}");
            old.iter().enumerate().for_each(|(index, old)| assert_keeps(&new[index], old, &format!("{place}/{index}")));
        }
        // Logarithms differ between systems in the last digit.
        Value::Number(old) => {
            let (new, old) = (new.as_f64().unwrap_or(f64::NAN), old.as_f64().unwrap());
            assert!((new - old).abs() <= old.abs() * 1e-12, "{place}: {new}, and it was {old}");
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn a_bundle_of_format_1_opens_whole() {
    let sandbox = format_1();
    sandbox.run("replay bundle").says("slower 33.3 [6.88, 45.1]").says("exit 3 in round 1: it broke");
    sandbox.run("compare bundle bundle").exits(0).says("copy.v1");
    sandbox.run("report bundle --out again").exits(0);
    assert_keeps(&sandbox.json("again/benchmarks.json"), &sandbox.json("bundle/benchmarks.json"), "");
    let header = |file: &str| sandbox.read(file).lines().next().unwrap().to_owned();
    assert!(header("again/speed.csv").starts_with(&header("bundle/speed.csv")));
}

#[cfg(unix)]
#[test]
fn a_suite_of_format_1_gives_the_same_cells() {
    let sandbox = format_1();
    sandbox.run("run suite.toml --auto --bundle again").exits(1);
    let cells = |bundle: &str| {
        let keys = ["stage", "benchmark_id", "tool", "target", "parameters", "status", "rounds", "rows"];
        let results = sandbox.json(&format!("{bundle}/benchmarks.json"));
        Vec::from_iter(results["results"].as_array().unwrap().iter().map(|cell| keys.map(|key| cell[key].clone())))
    };
    assert_eq!(cells("again"), cells("bundle"));
    assert!(!sandbox.path("cache").exists() && !sandbox.path("mode.txt").exists());
}
