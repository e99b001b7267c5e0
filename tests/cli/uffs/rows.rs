//! The rows that each tool writes: how many, which are wrong, and when there are none.

use super::*;

#[test]
fn a_case_with_too_many_rows_is_left_to_uffs() {
    let machine = Machine::new();
    machine
        .run(&format!(
            "{RUN} --only-stage 1 --set es_max_rows=2 --tools uffs,es,uffs_cpp"
        ))
        .exits(0);
    let results = machine.results();
    let left_out = results
        .iter()
        .filter(|result| result["status"] == "UNSUPPORTED");
    let left_out: Vec<_> = left_out
        .map(|result| format!("{} {}", result["tool"], result["benchmark_id"]))
        .collect();
    assert_eq!(
        left_out,
        [
            r#""everything" "ext_dll""#,
            r#""everything" "ext_regex_alt""#
        ]
    );
    assert_has(
        &machine.table("cross-tool-summary.csv"),
        &["UFFS-C++ HOT file C ext_dll 2 0 PASS 1 1"],
    );
}

#[test]
fn rows_that_differ_by_more_than_the_tolerance_withhold_the_verdict() {
    let machine = Machine::new();
    machine.fault("stale-index");
    machine.run(&format!("{RUN} --only-stage 1")).exits(1);
    let comparisons = machine.0.json("bundle/benchmarks.json")["comparisons"]
        .as_array()
        .unwrap()
        .clone();
    let withheld = |comparison: &&serde_json::Value| {
        comparison["stage"] == "cross-tool" && comparison["verdict"] == "withheld"
    };
    assert_eq!(comparisons.iter().filter(withheld).count(), 6);
    assert!(
        machine
            .0
            .read("bundle/cross-tool-summary.csv")
            .contains("WRONG")
    );
}

#[test]
fn rows_without_the_search_text_are_counted_as_bad() {
    let machine = Machine::new();
    machine.fault("wrong-rows");
    machine
        .run(&format!("{RUN} --only-stage 1"))
        .exits(1)
        .says("every row holds the search text");
    let lines = [
        "Everything HOT file C exact 1 1 WRONG 1 1",
        "Everything HOT file C ext_dll 3 2 WRONG 1 1",
        "UFFS HOT file C ext_dll 3 0 PASS 1 1",
    ];
    assert_has(&machine.table("cross-tool-summary.csv"), &lines);
}

#[test]
fn a_cpp_tool_that_read_nothing_does_not_pass() {
    let machine = Machine::new();
    machine.fault("unreadable-volume");
    machine
        .run(&format!("{RUN} --only-stage 1 --tools uffs,uffs_cpp"))
        .exits(1)
        .says("the drive was read");
    let lines = [
        "UFFS-C++ HOT file C full_scan 0 1 WRONG 1 1",
        "UFFS-C++ HOT file C ext_dll 0 0 WRONG 1 1",
        "UFFS-C++ HOT file C ext_rare 0 0 PASS 1 1",
    ];
    assert_has(&machine.table("cross-tool-summary.csv"), &lines);
}

#[test]
fn a_full_scan_with_no_rows_fails_in_every_stage() {
    let machine = Machine::new();
    machine.fault("lost-drives");
    machine.run(&format!("{RUN} --tools uffs")).exits(1);
    let scans = Vec::from_iter(
        machine
            .results()
            .into_iter()
            .filter(|result| result["benchmark_id"] == "full_scan"),
    );
    assert_eq!(scans.len(), 3);
    for scan in scans {
        assert_eq!(scan["checks"][0]["passed"], false, "{scan:#}");
    }
}
