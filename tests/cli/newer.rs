//! Bundles that a later version may write. What is unknown in them is never damage, and never judged.

use crate::fixtures::format_1;
use crate::support::Sandbox;

const JOURNAL: &str = "bundle/events.jsonl";

fn with_journal_changed(old: &str, new: &str) -> Sandbox {
    let sandbox = format_1();
    assert!(sandbox.read(JOURNAL).contains(old), "{old}");
    sandbox.write(JOURNAL, &sandbox.read(JOURNAL).replace(old, new));
    sandbox
}

#[test]
fn an_unknown_test_or_stopping_rule_withholds_every_verdict_and_keeps_the_figures() {
    for setting in [r#""test":"betting""#, r#""stopping_rule":{"width":0.01}"#] {
        let sandbox =
            with_journal_changed(r#""settings":{"#, &format!(r#""settings":{{{setting},"#));
        sandbox.run("report bundle --out again").exits(0);
        let [old, new] =
            ["bundle", "again"].map(|folder| sandbox.json(&format!("{folder}/benchmarks.json")));
        assert_eq!(
            new["results"][0]["measurements"][0]["value"],
            old["results"][0]["measurements"][0]["value"]
        );
        let comparisons = new["comparisons"].as_array().unwrap();
        assert!(
            comparisons
                .iter()
                .all(|found| found["verdict"] == "withheld" && found["ratio"].is_null())
        );
        assert!(comparisons.iter().any(|found| {
            found["reason"]
                .as_str()
                .unwrap()
                .contains("takes a newer benchgate")
        }));
        sandbox
            .run("compare bundle bundle --max-slowdown 5%")
            .exits(1)
            .says("takes a newer benchgate");
    }
}

#[test]
fn a_run_is_not_resumed_under_another_test_than_it_began_with() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    sandbox
        .run("run --auto --bundle bundle --rounds 1")
        .exits(0);
    assert!(
        sandbox
            .read(JOURNAL)
            .contains(r#""test":"sign_sequence","stopping_rule":""#)
    );
    let journal = sandbox.read(JOURNAL).replace("sign_sequence", "betting");
    sandbox.write(JOURNAL, &journal);
    sandbox
        .run("resume bundle --rounds 2")
        .exits(2)
        .says("Upgrade benchgate");
    assert_eq!(sandbox.read(JOURNAL), journal);
}

#[test]
fn an_unknown_design_withholds_its_verdicts_and_is_not_resumed() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    sandbox
        .run("run --auto --bundle bundle --rounds 2")
        .exits(0);
    let written = sandbox.read(JOURNAL);

    for (old, new) in [
        (
            r#""purpose":{"is":"compare"}"#,
            r#""purpose":{"is":"ranking","among":3}"#,
        ),
        (
            r#""measures":["runs"]"#,
            r#""measures":["runs","rankings"]"#,
        ),
    ] {
        assert!(written.contains(old), "{old}");
        sandbox.write(JOURNAL, &written.replace(old, new));

        sandbox.run("report bundle --out again").exits(0);
        let results = sandbox.json("again/benchmarks.json");
        assert_eq!(results["results"][0]["rounds"], 2);
        assert_eq!(results["comparisons"][0]["verdict"], "withheld");
        assert_eq!(
            results["comparisons"][0]["findings"][0]["code"],
            "unknown_design"
        );

        sandbox
            .run("compare bundle bundle --max-slowdown 5%")
            .exits(1)
            .says("takes a newer benchgate");
        sandbox
            .run("resume bundle --rounds 3")
            .exits(2)
            .says("Upgrade benchgate");
    }
}

#[test]
fn an_unknown_variant_is_not_damage() {
    let changes = [
        (r#""gate":"assembly""#, r#""gate":{"probe":3}"#),
        (r#""decision":"abort""#, r#""decision":"postpone""#),
        (r#""by":"operator""#, r#""by":{"remote":"ci"}"#),
        (r#""end":"finished""#, r#""end":"out_of_time""#),
        (r#""kind":"error""#, r#""kind":"out_of_memory""#),
        (r#""cause":"aborted""#, r#""cause":"preempted""#),
        (r#""origin":{"file":"#, r#""origin":{"revision":"#),
        (r#"{"is":"ready"}"#, r#"{"is":"building"}"#),
        (r#""role":"setup""#, r#""role":"checkout""#),
        (r#""columns":"standard""#, r#""columns":"otava""#),
        (r#""better":"higher""#, r#""better":"nearer""#),
        (r#""event":"working""#, r#""event":"pondering""#),
    ];
    for (old, new) in changes {
        let sandbox = with_journal_changed(old, new);
        sandbox.run("replay bundle").says("33× slower [6.9, 45]");
        sandbox.run("report bundle --out again").exits(0);
    }
}

#[cfg(unix)]
#[test]
fn an_unknown_step_of_an_undo_list_is_named_and_stays_on_it() {
    let sandbox = crate::fixtures::left_unrestored();
    let list = sandbox
        .read("b/restore-manifest.json")
        .replace("\"remove\"", "\"unmount\"");
    sandbox.write("b/restore-manifest.json", &list);
    let ran = sandbox
        .run("restore b")
        .says("has a step `unmount`, which takes a newer benchgate");
    assert_ne!(ran.code, Some(0));
    assert_eq!(sandbox.read("b/restore-manifest.json"), list);
}
