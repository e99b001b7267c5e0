//! The files of runs that are made of events alone.

use std::fs;

use serde_json::{Value, json};

use super::*;
use crate::bundle::DRAFT;
use crate::model::{
    CellFailure, CellId, CheckResult, Columns, Event, Export, Extra, FailureKind, MetricInfo,
    Opening, Sample, SampleRun, opening,
};

struct Folder(tempfile::TempDir);

impl Folder {
    fn of(state: &RunState) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(|batch| write_results(&Analysis::of(state), batch));
        folder.write(|batch| write_draft(&Analysis::of(state), batch));
        folder
    }

    fn write(&self, write_all: impl FnOnce(&mut Batch) -> Result<()>) {
        crate::disk::OwnFolder::at(self.0.path())
            .write_together(write_all)
            .unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

fn measure(opening: Opening, seconds: &[f64]) -> SampleRun {
    let rounds = opening.plan.groups.raw[0].design.rounds.wanted;
    let mut run = SampleRun::from(opening);
    run.begin().rounds(seconds, rounds);
    run
}

fn failure(cell: u32, kind: FailureKind, reason: &str) -> Event {
    let [reason, stderr] = [reason, "its last words"].map(str::to_owned);
    Event::CellFailed(Box::new(CellFailure {
        cell: CellId(cell),
        kind,
        reason,
        stderr,
        in_setup: false,
    }))
}

#[test]
fn results_hold_the_samples_in_order_and_nothing_for_what_was_not_measured() {
    let mut run = SampleRun::from(opening(&["speed"], &["sum.v2"], &["a", "b"], 3));
    run.begin()
        .round(&[3.0, 6.0])
        .round(&[1.0, 2.0])
        .round(&[2.0, 4.0])
        .finish();
    let results = Folder::of(&run.state).json(RESULTS);
    let wall = json!({"name": "wall", "unit": "s", "value": 2.0, "p95": 3.0, "min": 1.0, "max": 3.0, "mean": 2.0,
                      "stddev": 1.0, "samples": [3.0, 1.0, 2.0]});
    assert_eq!(results["results"][0]["measurements"], json!([wall]));
    assert_eq!(results["results"][0]["benchmark_version"], 2);
    assert_eq!(results["results"][0]["started_at"], "2026-01-01T00:00:00Z");
    let comparison = &results["comparisons"][0];
    let found = json!([
        comparison["ratio"],
        comparison["low"],
        comparison["verdict"]
    ]);
    assert_eq!(found, json!([2.0, null, "inconclusive"]));
}

#[test]
fn a_failed_cell_is_logged_and_ranked_nowhere() {
    let mut run = measure(
        opening(&["speed"], &["case"], &["a", "b"], 10),
        &[2.0, 0.123],
    );
    run.event(failure(1, FailureKind::Error, "exit code 3"))
        .finish();
    let folder = Folder::of(&run.state);
    assert!(
        folder
            .read("logs/cell-1-speed-case-b.log")
            .contains("its last words")
    );
    assert_eq!(folder.json("state.json")["steps"][1]["status"], "Failed");
    assert!(
        folder
            .read(DRAFT)
            .lines()
            .take(6)
            .any(|line| line.contains("incomplete"))
    );
    for (export, name) in [
        (Export::Json, "e.json"),
        (Export::Csv, "e.csv"),
        (Export::Markdown, "e.md"),
    ] {
        folder.write(|batch| {
            batch.write(name, |file| {
                render_export(&Analysis::of(&run.state), export, file)
            })
        });
    }
    for name in [DRAFT, "charts/speed-tools.svg", "e.json", "e.csv", "e.md"] {
        let text = folder.read(name);
        assert!(
            !text.contains("123 ms") && !text.contains("0.123") && !text.contains("faster"),
            "{name}: {text}"
        );
    }
    assert_eq!(
        folder.json("e.json")["results"][0]["summary"]["time_wall_clock"]["median"],
        2.0
    );
}

#[test]
fn names_and_messages_stay_text_in_every_file() {
    let hostile = "=<b>|`\x1b[31m";
    let mut opening = opening(&["speed"], &[hostile, "other"], &[hostile, "b"], 2);
    opening.plan_mut().suite.name = hostile.into();
    opening.plan_mut().stages.raw[0].title = hostile.into();
    let mut run = measure(opening, &[1.0, 2.0]);
    run.event(failure(1, FailureKind::Error, hostile)).finish();
    let folder = Folder::of(&run.state);
    for name in [
        files::PAGE,
        "charts/speed-tools.svg",
        "charts/speed-rounds.svg",
    ] {
        assert!(
            folder.read(name).contains("=&lt;b&gt;|`\\x1b[31m")
                && !folder.read(name).contains("<b>"),
            "{name}"
        );
    }
    assert!(folder.read(DRAFT).starts_with(r"# =&lt;b>\|\`\\x1b[31m"));
    assert!(
        folder.read("speed.csv").contains(",'=<b>") && !folder.read("speed.csv").contains(",=<b>")
    );
    for file in walkdir::WalkDir::new(&folder.0)
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        assert!(!fs::read(file.path()).unwrap().contains(&0x1b), "{file:?}");
    }
}

#[test]
fn a_tool_that_is_slower_and_saves_space_reads_as_just_that() {
    let mut opening = opening(&["view"], &["add"], &["copy", "clone"], 8);
    let growth = MetricInfo {
        name: "volume_growth".into(),
        unit: "bytes".into(),
        ..MetricInfo::default()
    };
    opening.plan_mut().groups.raw[0].beside = Some(growth);
    let mut run = SampleRun::from(opening);
    run.begin();
    for round in 1..=8 {
        for (cell, wall, bytes) in [(0, 100_000_000, 33_554_432.0), (1, 200_000_000, 0.0)] {
            let extra = Extra {
                metrics: [("volume_growth".to_owned(), bytes)].into(),
                ..Extra::default()
            };
            let sample = Sample {
                cell: CellId(cell),
                round,
                wall,
                extra: Some(extra.into()),
                ..Sample::default()
            };
            run.event(Event::Sample(sample));
        }
    }
    let folder = Folder::of(&run.finish().state);
    let (draft, chart) = (folder.read(DRAFT), folder.read("charts/view-tools.svg"));
    assert!(
        draft.contains("clone is 2.00× slower than copy")
            && draft.contains("volume growth is 0 B against 32.0 MiB")
    );
    assert!(draft.contains("| clone | 8 | 200 ms | 0 B |"), "{draft}");
    assert!(
        ["wall time and volume growth", "200 ms", "32.0 MiB"]
            .iter()
            .all(|text| chart.contains(text))
    );
}

#[test]
fn regressions_are_those_of_the_tool_under_test_alone() {
    let regressions = |under_test: &str| {
        let mut plan = opening(&["speed"], &["case"], &["old", "new"], 8);
        plan.plan_mut().suite.under_test = Some(vec![under_test.to_owned()]);
        let baseline = Some(
            Analysis::of(&measure(plan.clone(), &[4.0, 1.0]).finish().state).as_baseline("june"),
        );
        let folder = Folder::of(
            &measure(Opening { baseline, ..plan }, &[2.0, 1.0])
                .finish()
                .state,
        );
        assert!(folder.read("charts/vs-baseline.svg").contains("-50.0%"));
        let draft = folder.read(DRAFT);
        let section = draft
            .split_once("## Known regressions")
            .unwrap()
            .1
            .split("## ")
            .next()
            .unwrap();
        Vec::from_iter(
            section
                .lines()
                .filter(|line| line.starts_with("| speed"))
                .map(str::to_owned),
        )
    };
    assert_eq!(
        regressions("old"),
        ["| speed / case / old | 2.00× [2.00, 2.00] against new |"]
    );
    assert_eq!(
        regressions("new"),
        ["| speed / case / new | +0.0% | 0.25 [0.25, 0.25] to 0.50 [0.50, 0.50] |"]
    );
}

#[test]
fn drift_is_a_warning_only_where_pairing_does_not_cancel_it() {
    let warnings = |early: &[f64], late: &[f64]| {
        let mut run = SampleRun::from(opening(&["s"], &["c"], &["a", "b"][..early.len()], 12));
        run.begin().rounds(early, 6).rounds(late, 6).finish();
        crate::display::gathered_warnings(&Analysis::of(&run.state)).concat()
    };
    assert_eq!(warnings(&[1.0, 2.0], &[1.5, 3.0]), "");
    assert!(warnings(&[1.0], &[1.5]).contains("drift: the median moved by +50.0%"));
    assert!(warnings(&[1.0, 0.8], &[1.0, 1.3]).contains("from -20.0% in the first half to +30.0%"));
}

#[test]
fn the_report_opens_with_its_answer_and_chart_and_has_no_p95_from_ten_rounds() {
    let draft = |rounds: u32| {
        let mut run = measure(
            opening(&["speed"], &["case"], &["a", "b"], rounds),
            &[2.7, 0.1],
        );
        for cell in [0, 1].map(CellId) {
            run.event(Event::Checked {
                cell,
                check: CheckResult {
                    name: "agree".into(),
                    passed: true,
                    ..CheckResult::default()
                }
                .into(),
            });
        }
        Folder::of(&run.finish().state).read(DRAFT)
    };
    let text = draft(10);
    let marks = [
        "b is 27× faster than a",
        "![",
        "2 checks passed: agree (2).",
        "## Results",
        "<details>",
        "## Environment",
    ];
    assert!(
        marks.map(|mark| text.find(mark).unwrap()).is_sorted(),
        "{text}"
    );
    assert!(!text.contains("p95") && draft(20).contains("p95"));
}

#[test]
fn the_uffs_layouts_keep_their_columns_and_words() {
    let csv = |columns| {
        let mut opening = opening(&["hot"], &["exact"], &["uffs", "everything", "uffs_cpp"], 2);
        let plan = opening.plan_mut();
        plan.stages.raw[0].files.columns = columns;
        (plan.targets.raw[0].id, plan.tools.raw[0].label) = ("C,D".into(), Some("UFFS".into()));
        for cell in &mut plan.cells {
            cell.params = serde_json::from_value(json!({"phase": "hot", "sink": "file"})).unwrap();
        }
        let mut run = measure(opening, &[0.0204, 0.069]);
        let wrong = CheckResult {
            name: "agree".into(),
            ..CheckResult::default()
        };
        run.event(Event::Counted {
            cell: CellId(0),
            rows: 30,
        })
        .event(Event::Checked {
            cell: CellId(1),
            check: wrong.into(),
        });
        Folder::of(
            &run.event(failure(2, FailureKind::TimedOut, "too slow"))
                .finish()
                .state,
        )
        .read("hot.csv")
    };
    let summary = "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total\n\
                   UFFS,HOT,file,\"C,D\",exact,20,20,30,0,PASS,2,2\n\
                   everything,HOT,file,\"C,D\",exact,69,69,,1,WRONG,2,2\n\
                   uffs_cpp,HOT,file,\"C,D\",exact,,,,0,DNF,0,2\n";
    assert_eq!(csv(Columns::UffsSummary), summary);
    assert_eq!(
        csv(Columns::UffsFull).lines().nth(1),
        Some("uffs,1.0,hot,file,\"C,D\",exact,30,20.4,20.4,0.0,2,ok,")
    );
}

#[test]
fn the_page_does_not_grow_with_the_rounds() {
    let size = |rounds| {
        let mut run = measure(opening(&["s"], &["c"], &["a", "b"], rounds), &[1.0, 2.0]);
        page::render(&Analysis::of(&run.finish().state), None)
            .unwrap()
            .len()
    };
    assert!(size(20_000) < size(200) + 2_000);
}

#[test]
fn a_chart_that_no_longer_holds_goes_with_its_draft() {
    let mut run = measure(opening(&["speed"], &["case"], &["a"], 2), &[1.0]);
    let folder = Folder::of(&run.finish().state);
    let charts = folder.0.path().join("charts");
    fs::write(charts.join("mine.svg"), "a person's").unwrap();
    assert!(charts.join("speed-tools.svg").exists());
    run.event(failure(0, FailureKind::Error, "it broke"));
    folder.write(|batch| write_draft(&Analysis::of(&run.state), batch));
    assert!(!charts.join("speed-tools.svg").exists() && charts.join("mine.svg").exists());
}
