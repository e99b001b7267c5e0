//! Runs made of events alone, for the tests of everything that folds them.

use proptest::test_runner::{Config, RngSeed};

use super::environment::Environment;
use super::event::{EndCause, Ending, Event, FORMAT, Opening, Record, Sample};
use super::plan::{Cell, CellId, Group, MetricInfo, Plan, PlannedStage, PlannedTarget, PlannedTool};
use super::state::RunState;
use super::suite::About;

/// Property tests draw the same cases every time.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

#[derive(Default)]
pub struct SampleRun {
    pub state: RunState,
    pub records: Vec<Record>,
}

/// A plan in which every stage runs every case with every tool.
pub fn opening(stages: &[&str], cases: &[&str], tools: &[&str], rounds: u32) -> Opening {
    let mut plan = Plan {
        suite: About { name: "demo".into(), ..About::default() },
        targets: vec![PlannedTarget { id: "/data".into(), paths: vec!["/data".into()], ..PlannedTarget::default() }],
        ..Plan::default()
    };
    for id in tools {
        plan.tools.push(PlannedTool { id: (*id).into(), version: Some("1.0".into()), ..PlannedTool::default() });
    }
    for (stage, id) in stages.iter().enumerate() {
        plan.stages.push(PlannedStage {
            id: (*id).into(),
            title: format!("The {id} stage"),
            ..PlannedStage::default()
        });
        for case in cases {
            let (group, first) = (plan.groups.len(), plan.cells.len());
            for (tool, name) in tools.iter().enumerate() {
                plan.cells.push(Cell { group, tool, command: format!("{name} --{case} /data"), ..Cell::default() });
            }
            let primary = MetricInfo { name: "wall".into(), unit: "s".into(), ..MetricInfo::default() };
            let cells = (first..plan.cells.len()).collect();
            plan.groups.push(Group { stage, case: (*case).into(), rounds, primary, cells, ..Group::default() });
        }
    }
    let environment = Environment {
        platform: "linux".into(),
        architecture: "x86_64".into(),
        logical_cpu_count: 2,
        ..Environment::default()
    };
    let (format, time, bundle) = (FORMAT.into(), "2026-01-01T00:00:00Z".into(), "LOG/bench/demo".into());
    Opening { format, time, bundle, environment, plan, ..Opening::default() }
}

impl SampleRun {
    pub fn new(tools: &[&str], rounds: u32) -> Self {
        Self::from(opening(&["speed"], &["case"], tools, rounds))
    }

    pub fn from(opening: Opening) -> Self {
        let mut run = Self::default();
        run.event(Event::Started(Box::new(opening)));
        run
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        let record = Record { at: self.records.len() as u64 * 100, event };
        self.state.apply(&record).unwrap();
        self.records.push(record);
        self
    }

    pub fn begin(&mut self) -> &mut Self {
        self.event(Event::StageStarted { stage: 0 });
        self.event(Event::GroupStarted { group: 0, kept_rounds: 0, new_attempt: false })
    }

    pub fn sample(&mut self, cell: CellId, seconds: f64) -> &mut Self {
        let round = self.state.cells[cell].rounds() as u32 + 1;
        self.event(Event::Sample(Sample {
            cell: cell as u32,
            round,
            wall: (seconds * 1e9) as u64,
            ..Sample::default()
        }))
    }

    pub fn round(&mut self, seconds: &[f64]) -> &mut Self {
        for (cell, value) in seconds.iter().enumerate() {
            self.sample(cell, *value);
        }
        self
    }

    pub fn finish(&mut self) -> &mut Self {
        self.event(Event::GroupFinished { group: 0 }).event(Event::HostChecked(Box::default()));
        self.event(Event::Ended(Box::new(Ending {
            time: None,
            cause: EndCause::Finished,
            message: None,
            exit_code: Some(0),
        })))
    }
}
