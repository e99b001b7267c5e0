//! `report`, `compare` and `render-charts`, on the bundles of real runs.

#![cfg(unix)]

use crate::support::Sandbox;

/// A tool whose figure is whatever a file says, so that the tests decide who is faster.
const SUITE: &str = r#"
name = "figures"

[[stage]]
id = "speed"
rounds = 8
warmup = 0

[[stage.case]]
id = "read.v1"
category = "cpu"
primary = "cost"
run.old = "cat old.txt"
run.new = "cat new.txt"

[[stage.case.metric]]
name = "cost"
unit = "s"
regex = '([\d.]+)'
"#;

pub fn measure(sandbox: &Sandbox, bundle: &str, (old, new): (u32, u32), flags: &str) {
    sandbox.write("old.txt", &old.to_string());
    sandbox.write("new.txt", &new.to_string());
    sandbox
        .run(&format!("run --auto --bundle {bundle} {flags}"))
        .exits(0);
}

/// A sandbox with a finished bundle `first`, in which `new` costs half as much as `old`.
pub fn finished_run() -> Sandbox {
    let tools = ["old", "new"].map(|id| {
        format!("[[tool]]\nid = \"{id}\"\nbin = \"cat\"\nversion = \"cat {id}.version\"\n")
    });
    let sandbox = Sandbox::with_suite(&format!(
        "quoted_in = [\"site/index.md\"]\n{SUITE}{}",
        tools.concat()
    ));
    sandbox.write("old.version", "1.0");
    sandbox.write("new.version", "2.0");
    measure(&sandbox, "first", (4, 2), "");
    sandbox
}

#[test]
fn the_journal_alone_gives_every_file_again() {
    let sandbox = finished_run();
    let journal = sandbox.read("first/events.jsonl");
    sandbox.write("moved/events.jsonl", &journal);
    sandbox.run("report moved --out again").exits(0);
    let files = "benchmarks.json benchmarks.txt benchmarks.html REPORT-DRAFT.md speed.csv speed.txt suite.toml env.json \
                 env.md drives.json preflight.json matrix.json state.json charts/speed-tools.svg charts/speed-rounds.svg";
    for name in files.split(' ') {
        assert_eq!(
            sandbox.read(&format!("again/{name}")),
            sandbox.read(&format!("first/{name}")),
            "{name}"
        );
    }
    assert_eq!(std::fs::read_dir(sandbox.path("moved")).unwrap().count(), 1);
    sandbox
        .run("report moved --out first")
        .exits(2)
        .says("another bundle");
}

#[test]
fn the_draft_says_first_what_makes_it_unfit() {
    let sandbox = finished_run();
    let top = |bundle: &str| {
        sandbox
            .read(&format!("{bundle}/REPORT-DRAFT.md"))
            .split("## ")
            .next()
            .unwrap()
            .to_owned()
    };
    assert!(top("first").contains("fewer than 30 rounds") && !top("first").contains("incomplete"));
    measure(&sandbox, "long", (4, 2), "--rounds 30");
    assert!(!top("long").contains("fewer than 30 rounds"));
    let journal = sandbox.read("first/events.jsonl");
    sandbox.write(
        "cut/events.jsonl",
        &journal[..journal.rfind("\"sample\"").unwrap()],
    );
    sandbox.run("report cut").exits(0);
    assert!(top("cut").contains("cut short"));
    assert_eq!(
        sandbox.json("cut/benchmarks.json")["comparisons"][0]["verdict"],
        "withheld"
    );
}

#[test]
fn an_edited_draft_is_never_lost() {
    let sandbox = finished_run();
    let draft = sandbox.read("first/REPORT-DRAFT.md");
    sandbox.run("report first").exits(0);
    assert!(!sandbox.path("first/REPORT-DRAFT.edited-1.md").exists());
    for (number, edited) in [
        (1, draft.replace("<!-- TODO -->", "Mine.")),
        (2, format!("{draft}A last word.\n")),
    ] {
        sandbox.write("first/REPORT-DRAFT.md", &edited);
        sandbox
            .run("report first")
            .exits(0)
            .says(&format!("REPORT-DRAFT.edited-{number}.md"));
        assert_eq!(
            sandbox.read(&format!("first/REPORT-DRAFT.edited-{number}.md")),
            edited
        );
    }
    sandbox
        .run("report first")
        .exits(0)
        .says("REPORT-DRAFT.edited-2.md");
    std::fs::remove_file(sandbox.path("first/REPORT-DRAFT.md")).unwrap();
    sandbox.run("report first").exits(0);
    assert_eq!(sandbox.read("first/REPORT-DRAFT.md"), draft);
}

#[test]
fn a_strangers_bundle_writes_nothing_outside_itself() {
    let sandbox = finished_run();
    let journal = sandbox.read("first/events.jsonl");
    for name in ["../escaped.csv", "events.jsonl"] {
        let changed = journal.replace("\"speed.csv\"", &format!("\"{name}\""));
        sandbox.write("theirs/events.jsonl", &changed);
        sandbox.run("report theirs").exits(2).says(name);
        assert_eq!(sandbox.read("theirs/events.jsonl"), changed);
    }
    assert!(!sandbox.path("escaped.csv").exists());

    sandbox.write("linked/events.jsonl", &journal);
    sandbox.write("outside/kept", "kept");
    std::os::unix::fs::symlink("../outside", sandbox.path("linked/charts")).unwrap();
    std::os::unix::fs::symlink("../outside/kept", sandbox.path("linked/benchmarks.txt")).unwrap();
    sandbox.run("report linked").exits(2).says("is a link");
    assert_eq!(
        std::fs::read_dir(sandbox.path("outside")).unwrap().count(),
        1
    );
    assert_eq!(sandbox.read("outside/kept"), "kept");
}

#[test]
fn a_damaged_bundle_is_named_with_file_and_line() {
    let sandbox = finished_run();
    sandbox.write(
        "first/events.jsonl",
        &sandbox
            .read("first/events.jsonl")
            .replacen('\n', "\n{oops\n", 1),
    );
    for command in [
        "report first",
        "compare first first",
        "promote first --to docs",
    ] {
        sandbox.run(command).exits(2).says("events.jsonl:2");
    }
}

#[test]
fn compare_sees_through_drift_and_fails_on_a_real_slowdown() {
    let sandbox = finished_run();
    measure(&sandbox, "drifted", (8, 4), "");
    measure(&sandbox, "slower", (4, 3), "");
    let all = sandbox
        .run("compare first drifted slower")
        .exits(0)
        .says("unpaired");
    let row = all
        .stdout
        .lines()
        .find(|line| line.starts_with("speed / read.v1 / new"))
        .unwrap();
    assert!(
        row.contains("+100.0%") && row.contains("+50.0%") && row.ends_with("to 0.75 [0.75, 0.75]"),
        "{row}"
    );
    sandbox
        .run("compare first drifted --max-slowdown 10%")
        .exits(1)
        .says("and yet moved by +100.0%");
    sandbox
        .run("compare first drifted --max-slowdown 100%")
        .exits(0)
        .says("1 cell within");
    sandbox
        .run("compare first slower --max-slowdown 10%")
        .exits(4)
        .says("new is more than 10% slower");
}

#[test]
fn compare_says_why_a_cell_is_left_out() {
    let sandbox = finished_run();
    sandbox.write(
        "benchgate.toml",
        &sandbox
            .read("benchgate.toml")
            .replace("cat new.txt", "cat ./new.txt"),
    );
    sandbox.write("old.version", "1.1");
    measure(&sandbox, "changed", (4, 2), "");
    sandbox
        .run("compare first changed")
        .exits(0)
        .says("new: the command differs")
        .says("old was 1.0, now 1.1");
    sandbox
        .run("compare first changed --max-slowdown 10%")
        .exits(1)
        .says("could not judge");
    sandbox.write(
        "benchgate.toml",
        &sandbox.read("benchgate.toml").replace("read.v1", "read.v2"),
    );
    measure(&sandbox, "renamed", (4, 2), "");
    sandbox
        .run("compare first renamed")
        .exits(2)
        .says("no result with the id")
        .says("only the baseline has it");
}

#[test]
fn a_stages_own_csv_is_enough_for_a_chart() {
    let sandbox = finished_run();
    sandbox
        .run("render-charts --csv first/speed.csv --out charts --label 'new=New <2>'")
        .exits(0);
    let chart = sandbox.read("charts/speed-cost.svg");
    assert!(
        ["New &lt;2&gt;", "2.00 s", "4.00 s"]
            .iter()
            .all(|text| chart.contains(text)),
        "{chart}"
    );
}

#[test]
fn published_summaries_give_their_charts_however_they_were_saved() {
    let summary = "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total\n\
                   UFFS,HOT,file,C,exact,12.5,30,7,0,PASS,10,10\n\
                   Everything,HOT,file,C,exact,50,60,7,0,PASS,10,10\n\
                   UFFS,HOT,file,C,D,exact,90,95,9,0,PASS,10,10\n\
                   Everything,HOT,file,C,D,exact,72,80,9,0,PASS,10,10\n\
                   UFFS,HOT,file,C,full_scan,500,600,1500000,0,PASS,10,10\n\
                   UFFS-C++,HOT,file,C,full_scan,130000,131000,1500000,0,DNF,10,10\n";
    let sandbox = Sandbox::new();
    sandbox.write("plain.csv", summary);
    let saved = format!(
        "\u{feff}June;;\n\n{}",
        summary.replace(',', ";").replace('.', ",")
    )
    .replace('\n', "\r\n");
    std::fs::write(
        sandbox.path("saved.csv"),
        Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    for name in ["plain", "saved"] {
        let ran = sandbox
            .run(&format!(
                "render-charts --csv {name}.csv --out {name} --es-label 'ES 1.4'"
            ))
            .exits(0);
        ran.says("than ES 1.4 in 1 of 2 cells; the median ratio is 0.750")
            .says("1 left out");
    }
    for (chart, text) in [
        ("head-to-head-vs-everything", "C+D: exact"),
        ("full-scan-throughput", "\n3.00\n"),
    ] {
        assert!(
            sandbox.read(&format!("plain/{chart}.svg")).contains(text),
            "{chart}"
        );
        assert_eq!(
            sandbox.read(&format!("saved/{chart}.svg")),
            sandbox.read(&format!("plain/{chart}.svg"))
        );
    }
    assert!(!sandbox.path("plain/daemon-hot-vs-cpp.svg").exists());

    sandbox.write("failed.csv", &summary.replace("PASS", "WRONG"));
    sandbox
        .run("render-charts --csv failed.csv --out none")
        .exits(2)
        .says("nothing to chart");
    sandbox.write("broken.csv", &summary.replace("12.5", "fast"));
    sandbox
        .run("render-charts --csv plain.csv broken.csv --out none")
        .exits(2)
        .says("broken.csv: line 2");
    assert!(!sandbox.path("none").exists());
}

#[cfg(unix)]
#[test]
fn the_order_of_parameters_is_no_part_of_a_cell() {
    let suite = |params: &str| {
        format!(
            "format = 1\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nparams = {{ {params} }}\nrun.a = 'true'\n"
        )
    };
    let sandbox = Sandbox::new();
    for (name, params) in [("one", "x = [1], y = [2]"), ("two", "y = [2], x = [1]")] {
        sandbox.write("benchgate.toml", &suite(params));
        sandbox
            .run(&format!("run --auto --rounds 1 --bundle {name}"))
            .exits(0);
    }
    let ran = sandbox.run("compare one two two").exits(0);
    assert!(!ran.stdout.contains("Left out"), "{}", ran.stdout);
    assert_eq!(ran.stdout.matches("s / c / a").count(), 1, "{}", ran.stdout);
}
