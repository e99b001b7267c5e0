//! The key `findings` of the result files: each reason, warning and failure with its code.

use serde_json::Value;

use crate::fixtures::format_1;

/// One key of each finding of a part of a result file.
fn each<'a>(key: &str, part: &'a Value) -> Vec<&'a str> {
    let findings = part["findings"].as_array().unwrap();
    findings
        .iter()
        .map(|finding| finding[key].as_str().unwrap())
        .collect()
}

fn texts(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap())
        .collect()
}

#[test]
fn every_text_of_an_old_bundle_is_also_a_finding() {
    let sandbox = format_1();
    sandbox.run("report bundle --out again").exits(0);
    let file = sandbox.json("again/benchmarks.json");

    assert!(each("text", &file).starts_with(&texts(&file["failures"])));
    assert!(each("code", &file).contains(&"cell_error"));

    for cell in file["results"].as_array().unwrap() {
        assert_eq!(each("text", cell), texts(&cell["warnings"]));
    }

    let mut codes = Vec::new();
    for comparison in file["comparisons"].as_array().unwrap() {
        let mut expected: Vec<&str> = comparison["reason"].as_str().into_iter().collect();
        expected.extend(texts(&comparison["warnings"]));
        assert_eq!(each("text", comparison), expected);
        codes.extend(each("code", comparison));
    }
    assert!(codes.contains(&"not_completed"), "{codes:?}");
}

#[cfg(unix)]
#[test]
fn what_the_engine_records_keeps_its_code_in_the_journal() {
    let sandbox = crate::support::Sandbox::new();
    sandbox.write("leaves.sh", "sleep 30 > /dev/null 2>&1 &\n");
    sandbox
        .run("time -r 1 --max-slowdown 5% --bundle b 'sh leaves.sh'")
        .exits(1);

    sandbox.run("report b --out again").exits(0);
    let file = sandbox.json("again/benchmarks.json");
    assert_eq!(
        each("code", &file)[..4],
        ["left_processes", "unjudged", "rounds_raised", "lone_tool"]
    );
    assert_eq!(each("code", &file["results"][0])[0], "left_processes");

    let preflight = sandbox.json("again/preflight.json");
    assert!(each("text", &preflight).starts_with(&texts(&preflight["warnings"])));
    assert_eq!(
        each("code", &preflight)[..2],
        ["rounds_raised", "lone_tool"]
    );
}
