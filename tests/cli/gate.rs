//! `--max-slowdown`, from the flags to the exit code and the files. Printed figures keep the clock out of it.
#![cfg(unix)]

use serde_json::json;

use crate::support::Sandbox;
use crate::watch::{RUN, Results, write_program};

const CASE: &str = r#"
    [[stage]]
    id = "s"
    [[stage.case]]
    id = "c"
    primary = "cost"
    metric = [{ name = "cost", regex = '(\d+)' }]
"#;

/// Each figure is a sum of the shell's.
fn costs(old: &str, new: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        "{CASE}run.old.shell = 'echo $(({old}))'\nrun.new.shell = 'echo $(({new}))'"
    ))
}

fn rounds(sandbox: &Sandbox) -> usize {
    Results::of(sandbox).samples("new", "cost").len()
}

#[test]
fn one_hiccup_of_the_reference_hides_no_slowdown() {
    for flags in ["", "--until-decided", "--rounds 10 --until-decided"] {
        let sandbox = costs("BG_ROUND == 4 ? 99 : 50", "100");
        sandbox
            .run(&format!("{RUN} --max-slowdown 5% {flags}"))
            .exits(4)
            .says("new is more than 5% slower");
        let results = Results::of(&sandbox);
        assert_eq!(results.0["gate"], json!({"limit": 0.05, "outcome": "fail"}));
        assert_eq!(
            [
                &results.comparisons()[0]["gate"],
                &results.cell("new")["gate"]
            ],
            ["fail", "fail"]
        );
        assert_eq!(rounds(&sandbox), 12);
    }
}

#[test]
fn an_undecided_gate_is_called_that_in_every_file() {
    for (flags, code) in [("", 1), ("--undecided pass", 0), ("--undecided FAIL", 1)] {
        let sandbox = costs("BG_ROUND == 4 ? 99 : 50", "100");
        let ran = sandbox
            .run(&format!("{RUN} --max-slowdown 5% --rounds 10 {flags}"))
            .exits(code);
        let files = ["benchmarks.txt", "benchmarks.html", "REPORT-DRAFT.md"]
            .map(|name| sandbox.read(&format!("b/{name}")));
        for text in files.iter().chain([&ran.stdout]) {
            let text = Vec::from_iter(text.split_whitespace()).join(" ");
            assert!(
                text.contains("may be up to 100.0% slower") && text.contains("would settle it"),
                "{text}"
            );
            assert!(
                !text.contains("within --max") && !text.contains("Nothing failed"),
                "{text}"
            );
        }
        assert_eq!(Results::of(&sandbox).0["gate"]["outcome"], "undecided");
        assert!(
            sandbox.read("b/s.csv").contains(",undecided,")
                && sandbox.read("b/s.txt").contains("undecided")
        );
    }
}

#[test]
fn without_a_gate_the_files_have_none() {
    let sandbox = costs("1", "2");
    sandbox.run(RUN).exits(0);
    assert_eq!(Results::of(&sandbox).0.get("gate"), Some(&json!(null)));
}

#[test]
fn the_exports_of_time_have_the_outcome() {
    let sandbox = Sandbox::new();
    let exports = "--export-json e.json --export-csv e.csv --export-markdown e.md";
    sandbox
        .run(&format!(
            "time --max-slowdown 10% true 'sleep 0.2' {exports}"
        ))
        .exits(4);
    assert_eq!(
        [
            &sandbox.json("e.json")["gate"]["outcome"],
            &sandbox.json("e.json")["results"][1]["gate"]
        ],
        ["fail"; 2]
    );
    assert!(sandbox.read("e.csv").trim_end().ends_with(",fail"));
    assert!(sandbox.read("e.md").contains("is more than 10% slower"));
}

#[test]
fn it_gives_up_at_the_most_rounds_and_can_be_taken_further() {
    let sandbox = costs("100", "BG_ROUND <= 20 && BG_ROUND % 2 ? 110 : 100");
    sandbox
        .run(&format!("{RUN} --max-slowdown 6% --max-rounds 20"))
        .exits(0)
        .says("undecided");
    assert_eq!(rounds(&sandbox), 20);
    sandbox
        .run("resume b --max-rounds 100")
        .exits(0)
        .says("1 cell within --max-slowdown");
    assert!((21..100).contains(&rounds(&sandbox)));
}

#[test]
fn a_time_limit_lifts_the_most_rounds_and_ends_the_run() {
    let late = costs("100", "BG_ROUND <= 202 && BG_ROUND % 2 ? 110 : 100");
    late.run(&format!("{RUN} --max-slowdown 6% --max-time 1h"))
        .exits(0)
        .says("1 cell within");
    assert!(rounds(&late) > 202);
    let never = costs("100", "100 + BG_ROUND % 2 * 10");
    never.run(&format!("{RUN} --max-slowdown 6% --max-time 500ms"));
    assert_eq!(
        (
            Results::of(&never).statuses(),
            &Results::of(&never).0["gate"]["outcome"]
        ),
        (vec!["COMPLETED"; 2], &json!("undecided"))
    );
    Sandbox::new()
        .run("time --max-slowdown 5% --max-time 0.3 'sleep 0.1' 'sleep 0.11'")
        .exits(1)
        .says("Raise --max-time");
}

#[test]
fn a_slowdown_in_a_quarter_of_the_runs_is_not_hidden_by_the_median() {
    let sandbox = costs("100", "BG_ROUND % 4 ? 100 : 300");
    sandbox
        .run(&format!("{RUN} --max-slowdown 5% --undecided pass"))
        .exits(1)
        .says("over 1.5 times worse in");
    assert!(
        Results::of(&sandbox).comparisons()[0]["warnings"]
            .to_string()
            .contains("lopsided")
    );
}

#[test]
fn a_cell_that_did_not_run_is_excused_only_by_the_operator_or_its_platform() {
    let with_third = |keys: &str| {
        let runs = "run = { old = 'echo 1', new = 'echo 1', third = '{{bin}}' }";
        Sandbox::with_suite(&format!(
            "{CASE}{runs}\n[[tool]]\nid = 'old'\n[[tool]]\nid = 'third'\nbin = './gone'\n{keys}"
        ))
    };
    let gate = format!("{RUN} --max-slowdown 5%");
    with_third("")
        .run(&gate)
        .exits(1)
        .says("could not judge s / c / third: it is UNSUPPORTED");
    with_third("")
        .run(&format!("{gate} --tools old,new"))
        .exits(0);
    with_third("platforms = ['windows']").run(&gate).exits(0);
}

#[test]
fn a_stage_that_the_flags_leave_out_is_excused_and_one_that_needed_it_is_not() {
    let stage = |id: &str, keys: &str, program: &str| {
        CASE.replace("\"s\"", &format!("'{id}'\n{keys}"))
            .replace("\"c\"", &format!("'{id}'"))
            + &format!("run = {{ old = '{program} 1', new = '{program} 1' }}\n")
    };
    let suite = [
        stage("a", "", "echo"),
        stage("b", "", "echo"),
        stage("c", "needs = ['b']", "echo"),
        stage("d", "", "./gone"),
    ];
    for (skipped, code) in [("d", 0), ("b,c,d", 0), ("b,d", 1), ("c", 1)] {
        let sandbox = Sandbox::with_suite(&suite.concat());
        let ran = sandbox
            .run(&format!("{RUN} --max-slowdown 5% --skip-stages {skipped}"))
            .exits(code);
        if code == 1 {
            let unexcused = if skipped == "b,d" { "c" } else { "d" };
            ran.says(&format!("could not judge {unexcused} / {unexcused}"));
        }
    }
}

#[test]
fn a_first_tool_that_was_rebuilt_is_judged_whatever_its_version_says() {
    let tool = "[[tool]]\nid = 'mine'\nbin = './mine'\nversion = 'echo 1.0.0'";
    let sandbox = Sandbox::with_suite(&format!(
        "{CASE}run = {{ mine = '{{{{bin}}}}', rival = 'echo 20' }}\n{tool}"
    ));
    write_program(&sandbox, "mine", "echo 10");
    sandbox.run("run --auto --bundle before").exits(0);
    sandbox
        .run("run --auto --baseline before --max-slowdown 5% --bundle same")
        .exits(0)
        .says("1 cell within");
    write_program(&sandbox, "mine", "echo 80");
    sandbox
        .run(&format!("{RUN} --baseline before --max-slowdown 5%"))
        .exits(4)
        .says("mine is more than 5% slower");
}

#[test]
fn an_interpreter_is_no_yardstick() {
    let tool = "[[tool]]\nid = 'mine'\nbin = 'sh'";
    let sandbox = Sandbox::with_suite(&format!(
        "{CASE}run = {{ mine = '{{{{bin}}}} mine.sh', rival = 'echo 20' }}\n{tool}"
    ));
    sandbox.write("mine.sh", "echo 10");
    sandbox.run("run --auto --bundle before").exits(0);
    sandbox.write("mine.sh", "echo 80");
    sandbox
        .run(&format!("{RUN} --baseline before --max-slowdown 5%"))
        .exits(4)
        .says("the limit is on medians");
}

#[test]
fn a_median_that_moved_within_its_noise_does_not_fail() {
    let sandbox = Sandbox::with_suite(&format!(
        "{CASE}run.a.shell = 'echo $((BG_ROUND % 5 ? $(cat usual) : 70 + BG_ROUND % 2 * 60))'"
    ));
    for (bundle, usual) in [("before", "95"), ("after", "105")] {
        sandbox.write("usual", usual);
        sandbox
            .run(&format!("run --auto --bundle {bundle}"))
            .exits(0);
    }
    sandbox
        .run("compare before after --max-slowdown 5%")
        .exits(1)
        .says("is undecided");
    sandbox
        .run("compare before after --max-slowdown 5% --undecided pass")
        .exits(0)
        .says("is undecided");
    sandbox
        .run("compare before after --undecided pass")
        .exits(2)
        .says("--max-slowdown");
}

#[test]
fn two_copies_of_one_program_are_called_that() {
    let sandbox = Sandbox::new();
    for (name, script) in [("a", "echo 1"), ("b", "echo 1"), ("c", "echo 2")] {
        write_program(&sandbox, name, script);
    }
    for (commands, is_same) in [
        ("'./a x' './b x'", true),
        ("'./a x' './b y'", false),
        ("'./a x' './c x'", false),
    ] {
        assert_eq!(
            sandbox
                .run(&format!("time -r 1 {commands}"))
                .exits(0)
                .stdout
                .contains("same program"),
            is_same
        );
    }
}

#[test]
fn a_bundle_of_release_1_keeps_its_rules_until_it_is_given_a_new_limit() {
    let sandbox = costs("BG_ROUND == 4 ? 99 : 50", "100");
    sandbox
        .run(&format!(
            "{RUN} --max-slowdown 5% --rounds 10 --undecided pass"
        ))
        .exits(0);
    let keys =
        r#","test":"sign_sequence","stopping_rule":"limit","undecided":"pass","max_time":null"#;
    let journal = sandbox.read("b/events.jsonl");
    assert!(journal.contains(keys));
    sandbox.write(
        "b/events.jsonl",
        &journal
            .replace(keys, "")
            .replace(r#"{"rounds":10,"#, r#"{"rounds":null,"#),
    );
    sandbox.run("resume b").exits(0).says("undecided");
    assert_eq!(rounds(&sandbox), 10);
    sandbox.run("resume b --max-slowdown 5%").exits(4);
}
