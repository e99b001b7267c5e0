//! The files of runs that are made of events alone.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::files::PAGE;
use super::{page, render_export, write_draft, write_results};
use crate::analysis::Analysis;
use crate::bundle::{DRAFT, RESULTS};
use crate::disk::{Batch, OwnFolder};
use crate::display::gathered_warnings;
use crate::model::{
    CellFailure, CellId, CheckResult, Columns, Event, Export, Extra, FailureKind, MetricInfo,
    Opening, RunState, Sample, SampleRun, opening,
};

/// A temporary folder with the files of a run.
struct Folder(tempfile::TempDir);

impl Folder {
    fn of(run: &RunState) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(|batch| write_results(run, &Analysis::of(run), batch));
        folder.write_draft(run);
        folder
    }

    fn write(&self, write_all: impl FnOnce(&mut Batch) -> Result<()>) {
        OwnFolder::at(self.0.path())
            .write_together(write_all)
            .unwrap();
    }

    fn write_draft(&self, run: &RunState) {
        self.write(|batch| write_draft(run, &Analysis::of(run), batch));
    }

    fn export(&self, run: &RunState, export: Export, name: &str) {
        let analysis = Analysis::of(run);
        self.write(|batch| batch.write(name, |file| render_export(run, &analysis, export, file)));
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }
}

/// A run that has all its rounds, in each of which the cells took these times.
fn measure(opening: Opening, seconds: &[f64]) -> SampleRun {
    let rounds = opening.plan.groups.raw[0].design.rounds.wanted;
    let mut run = SampleRun::from(opening);
    run.begin().rounds(seconds, rounds);
    run
}

fn failure(cell: u32, kind: FailureKind, reason: &str) -> Event {
    Event::CellFailed(Box::new(CellFailure {
        cell: CellId(cell),
        kind,
        reason: reason.to_owned(),
        stderr: "its last words".to_owned(),
        in_setup: false,
    }))
}

/// The event of a check that is named `agree`.
fn checked(cell: u32, passed: bool) -> Event {
    let check = CheckResult {
        name: "agree".into(),
        passed,
        ..CheckResult::default()
    };
    Event::Checked {
        cell: CellId(cell),
        check: check.into(),
    }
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

    let cell = &results["results"][0];
    let wall = json!({
        "name": "wall",
        "unit": "s",
        "value": 2.0,
        "p95": 3.0,
        "min": 1.0,
        "max": 3.0,
        "mean": 2.0,
        "stddev": 1.0,
        "samples": [3.0, 1.0, 2.0],
    });
    assert_eq!(cell["measurements"], json!([wall]));
    assert_eq!(cell["benchmark_version"], 2);
    assert_eq!(cell["started_at"], "2026-01-01T00:00:00Z");

    let comparison = &results["comparisons"][0];
    assert_eq!(comparison["ratio"], json!(2.0));
    assert_eq!(comparison["low"], Value::Null);
    assert_eq!(comparison["verdict"], "inconclusive");
}

#[test]
fn a_failed_cell_is_logged_and_ranked_nowhere() {
    let opening = opening(&["speed"], &["case"], &["a", "b"], 10);
    let mut run = measure(opening, &[2.0, 0.123]);
    run.event(failure(1, FailureKind::Error, "exit code 3"))
        .finish();
    let folder = Folder::of(&run.state);

    let log = folder.read("logs/cell-1-speed-case-b.log");
    assert!(log.contains("its last words"));
    assert_eq!(folder.json("state.json")["steps"][1]["status"], "Failed");
    let draft = folder.read(DRAFT);
    assert!(
        draft
            .lines()
            .take(6)
            .any(|line| line.contains("incomplete"))
    );

    folder.export(&run.state, Export::Json, "e.json");
    folder.export(&run.state, Export::Csv, "e.csv");
    folder.export(&run.state, Export::Markdown, "e.md");
    for name in [DRAFT, "charts/speed-tools.svg", "e.json", "e.csv", "e.md"] {
        let text = folder.read(name);
        for of_failed_cell in ["123 ms", "0.123", "faster"] {
            assert!(!text.contains(of_failed_cell), "{name}: {text}");
        }
    }

    let summary = &folder.json("e.json")["results"][0]["summary"];
    assert_eq!(summary["time_wall_clock"]["median"], 2.0);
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

    for name in [PAGE, "charts/speed-tools.svg", "charts/speed-rounds.svg"] {
        let text = folder.read(name);
        assert!(text.contains("=&lt;b&gt;|`\\x1b[31m"), "{name}");
        assert!(!text.contains("<b>"), "{name}");
    }
    assert!(folder.read(DRAFT).starts_with(r"# =&lt;b>\|\`\\x1b[31m"));

    let csv = folder.read("speed.csv");
    assert!(csv.contains(",'=<b>"));
    assert!(!csv.contains(",=<b>"));

    for entry in WalkDir::new(&folder.0).into_iter().flatten() {
        let path = entry.path();
        if path.is_file() {
            assert!(!fs::read(path).unwrap().contains(&0x1b), "{path:?}");
        }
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

    let draft = folder.read(DRAFT);
    assert!(draft.contains("clone is 2.00× slower than copy"), "{draft}");
    assert!(
        draft.contains("volume growth is 0 B against 32.0 MiB"),
        "{draft}"
    );
    assert!(draft.contains("| clone | 8 | 200 ms | 0 B |"), "{draft}");

    let chart = folder.read("charts/view-tools.svg");
    for text in ["wall time and volume growth", "200 ms", "32.0 MiB"] {
        assert!(chart.contains(text), "{text}");
    }
}

/// The rows under "Known regressions" of a run in which `old` has halved its time, and `new` is still faster.
fn regressions_of(under_test: &str) -> Vec<String> {
    let mut opening = opening(&["speed"], &["case"], &["old", "new"], 8);
    opening.plan_mut().suite.under_test = Some(vec![under_test.to_owned()]);

    let mut earlier = measure(opening.clone(), &[4.0, 1.0]);
    opening.baseline = Some(Analysis::of(&earlier.finish().state).as_baseline("june"));
    let mut later = measure(opening, &[2.0, 1.0]);
    let folder = Folder::of(&later.finish().state);
    assert!(folder.read("charts/vs-baseline.svg").contains("-50.0%"));

    let draft = folder.read(DRAFT);
    let (_, from_heading) = draft.split_once("## Known regressions").unwrap();
    let section = from_heading.split("## ").next().unwrap();
    section
        .lines()
        .filter(|line| line.starts_with("| speed"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn regressions_are_those_of_the_tool_under_test_alone() {
    assert_eq!(
        regressions_of("old"),
        ["| speed / case / old | 2.00× [2.00, 2.00] against new |"]
    );
    assert_eq!(
        regressions_of("new"),
        ["| speed / case / new | +0.0% | 0.25 [0.25, 0.25] to 0.50 [0.50, 0.50] |"]
    );
}

/// The warnings on a run whose cells took these times in its first half, and those in its second.
fn warnings_on_halves(early: &[f64], late: &[f64]) -> String {
    let tools = &["a", "b"][..early.len()];
    let mut run = SampleRun::from(opening(&["s"], &["c"], tools, 12));
    run.begin().rounds(early, 6).rounds(late, 6).finish();
    gathered_warnings(&Analysis::of(&run.state)).concat()
}

#[test]
fn drift_is_a_warning_only_where_pairing_does_not_cancel_it() {
    let of_both_alike = warnings_on_halves(&[1.0, 2.0], &[1.5, 3.0]);
    assert_eq!(of_both_alike, "");

    let of_lone_cell = warnings_on_halves(&[1.0], &[1.5]);
    assert!(of_lone_cell.contains("drift: the median moved by +50.0%"));

    let of_one_side = warnings_on_halves(&[1.0, 0.8], &[1.0, 1.3]);
    assert!(of_one_side.contains("from -20.0% in the first half to +30.0%"));
}

/// The draft of a run of so many rounds, in which both cells pass a check.
fn draft_after(rounds: u32) -> String {
    let opening = opening(&["speed"], &["case"], &["a", "b"], rounds);
    let mut run = measure(opening, &[2.7, 0.1]);
    run.event(checked(0, true)).event(checked(1, true)).finish();
    Folder::of(&run.state).read(DRAFT)
}

#[test]
fn the_report_opens_with_its_answer_and_chart_and_has_no_p95_from_ten_rounds() {
    let draft = draft_after(10);
    let marks = [
        "b is 27× faster than a",
        "![",
        "2 checks passed: agree (2).",
        "## Results",
        "<details>",
        "## Environment",
    ];
    let positions = marks.map(|mark| draft.find(mark).unwrap());
    assert!(positions.is_sorted(), "{draft}");

    assert!(!draft.contains("p95"));
    assert!(draft_after(20).contains("p95"));
}

/// The CSV of a stage in which one tool passes, one is wrong and one runs out of time.
fn stage_csv_with(columns: Columns) -> String {
    let mut opening = opening(&["hot"], &["exact"], &["uffs", "everything", "uffs_cpp"], 2);
    let plan = opening.plan_mut();
    plan.stages.raw[0].files.columns = columns;
    plan.targets.raw[0].id = "C,D".into();
    plan.tools.raw[0].label = Some("UFFS".into());
    for cell in &mut plan.cells {
        cell.params = serde_json::from_value(json!({"phase": "hot", "sink": "file"})).unwrap();
    }

    let mut run = measure(opening, &[0.0204, 0.069]);
    run.event(Event::Counted {
        cell: CellId(0),
        rows: 30,
    });
    run.event(checked(1, false));
    run.event(failure(2, FailureKind::TimedOut, "too slow"));
    Folder::of(&run.finish().state).read("hot.csv")
}

#[test]
fn the_uffs_layouts_keep_their_columns_and_words() {
    let summary = "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total\n\
                   UFFS,HOT,file,\"C,D\",exact,20,20,30,0,PASS,2,2\n\
                   everything,HOT,file,\"C,D\",exact,69,69,,1,WRONG,2,2\n\
                   uffs_cpp,HOT,file,\"C,D\",exact,,,,0,DNF,0,2\n";
    assert_eq!(stage_csv_with(Columns::UffsSummary), summary);

    let full = stage_csv_with(Columns::UffsFull);
    assert_eq!(
        full.lines().nth(1),
        Some("uffs,1.0,hot,file,\"C,D\",exact,30,20.4,20.4,0.0,2,ok,")
    );
}

fn size_of_page(rounds: u32) -> usize {
    let mut run = measure(opening(&["s"], &["c"], &["a", "b"], rounds), &[1.0, 2.0]);
    let state = &run.finish().state;
    page::render(state, &Analysis::of(state), None)
        .unwrap()
        .len()
}

#[test]
fn the_page_does_not_grow_with_the_rounds() {
    assert!(size_of_page(20_000) < size_of_page(200) + 2_000);
}

#[test]
fn a_chart_that_no_longer_holds_goes_with_its_draft() {
    let mut run = measure(opening(&["speed"], &["case"], &["a"], 2), &[1.0]);
    let folder = Folder::of(&run.finish().state);
    let charts = folder.0.path().join("charts");
    fs::write(charts.join("mine.svg"), "a person's").unwrap();
    assert!(charts.join("speed-tools.svg").exists());

    run.event(failure(0, FailureKind::Error, "it broke"));
    folder.write_draft(&run.state);

    assert!(!charts.join("speed-tools.svg").exists());
    assert!(charts.join("mine.svg").exists());
}
