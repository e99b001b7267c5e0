//! The exports, as their readers need them, however a run ends.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Sandbox, finish, has_programs};
use crate::watch::{
    Background, kill_everything, wait_for_file, wait_until_nothing_runs, write_program,
};

#[test]
fn an_export_to_stdout_is_all_that_is_there() {
    let ran = Sandbox::new()
        .run("time -r 2 --show-output --export-json - 'echo noise'")
        .exits(0);
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stdout).unwrap()["results"][0]["command"],
        "echo noise"
    );
    assert!(ran.stderr.contains("median"));
}

#[test]
fn results_hold_what_was_typed_and_every_figure_and_a_failed_command_stands_apart() {
    let sandbox = Sandbox::new();
    let typed = r#"echo "{{a}}" {n} | cat; exit $HYPERFINE_ITERATION"#;
    let flags =
        "-r 3 --ignore-failure=1,2 -L n 7 -n mine --export-json 2.json --export-json-v1 1.json";
    sandbox
        .run(&format!("time {flags} '{typed}' 'exit 9'"))
        .exits(1);
    for export in [sandbox.json("1.json"), sandbox.json("2.json")] {
        let [result] = export["results"].as_array().unwrap().as_slice() else {
            panic!("{export:#}")
        };
        assert!(
            ["mean", "stddev", "median", "user", "system", "min", "max"]
                .iter()
                .all(|key| result[key].is_f64())
        );
        assert_eq!(
            (
                &result["exit_codes"],
                result["times"].as_array().unwrap().len()
            ),
            (&json!([0, 1, 2]), 3)
        );
        assert_eq!(
            json!([
                export["unfinished"][0]["command"],
                export["unfinished"][0]["mean"]
            ]),
            json!(["exit 9", null])
        );
    }
    let (old, new) = (
        &sandbox.json("1.json")["results"][0],
        &sandbox.json("2.json")["results"][0],
    );
    assert_eq!(
        json!([old["command"], old["parameters"]]),
        json!(["mine", {"n": "7"}])
    );
    assert_eq!(
        json!([new["command"], new["name"]]),
        json!([typed.replace("{n}", "7"), "mine"])
    );
    assert_eq!(new["measurements"][2]["exit_code"], 2);
    assert_eq!(new["summary"]["time_wall_clock"]["mean"], new["mean"]);
}

#[test]
fn an_export_stays_true_however_the_run_ends_and_goes_on() {
    for ending in ["stop", "kill", "power cut"] {
        let sandbox = Sandbox::new();
        write_program(
            &sandbox,
            "app",
            "if [ $BG_ROUND = 3 ] && mkdir held; then sleep 999; fi",
        );
        sandbox.run("time -r 1 --export-json e.json true").exits(0);
        let mut run =
            Background::start(&sandbox, "time -r 4 --bundle b --export-json e.json ./app");
        wait_for_file(&sandbox, "held");
        match ending {
            "stop" => drop(sandbox.run("stop b").exits(0)),
            "kill" => run.signal(rustix::process::Signal::KILL),
            _ => kill_everything(&sandbox),
        }
        run.finish();
        wait_until_nothing_runs(&sandbox);
        let export = sandbox.json("e.json");
        assert_eq!(
            json!([export["results"], export["unfinished"][0]["command"]]),
            json!([[], "./app"]),
            "{ending}"
        );
        for (flags, rounds) in [("", 4), ("--rounds 6", 6)] {
            finish(
                sandbox
                    .command(&format!("resume work/b {flags}"))
                    .current_dir(sandbox.root()),
            )
            .exits(0);
            assert_eq!(
                sandbox.json("e.json")["results"][0]["times"]
                    .as_array()
                    .unwrap()
                    .len(),
                rounds,
                "{ending}"
            );
        }
    }
}

#[test]
fn metrics_and_units_choose_the_columns() {
    let sandbox = Sandbox::new();
    let exports = "--export-csv e.csv --export-markdown e.md";
    sandbox
        .run(&format!(
            "time -r 2 --metrics memory_peak_resident:MB,time_cpu:ms {exports} true"
        ))
        .exits(0);
    assert!(
        sandbox.read("e.md").contains("[MB]") && sandbox.read("e.csv").contains("time_cpu_mean")
    );
    sandbox
        .run(&format!("time -r 2 -u microsecond {exports} true"))
        .exits(0)
        .says(" µs");
    assert!(sandbox.read("e.md").contains("[µs]"));
}

#[test]
fn a_name_stays_text_for_the_readers_of_asciidoc_and_org() {
    if !has_programs(&["asciidoctor", "pandoc"]) {
        return;
    }
    let name = "*a* | _b_ `c` =d= <b> {nbsp} +e+ [[f]] x--y";
    let sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "time -r 1 -n '{name}' --export-asciidoc e.adoc --export-orgmode e.org true"
        ))
        .exits(0);
    for to_html in ["asciidoctor -s -o - e.adoc", "pandoc e.org"] {
        let script = format!("{to_html} | pandoc -f html -t plain --columns 9999");
        let ran = finish(
            Command::new("sh")
                .args(["-c", &script])
                .current_dir(sandbox.path("")),
        )
        .exits(0);
        let text = ran.stdout.replace('\u{200b}', "");
        assert!(
            name.split(' ')
                .all(|word| text.split_whitespace().any(|shown| shown == word)),
            "{text}"
        );
    }
}
