//! Runs made of events alone, for the tests of everything that folds them.

use std::sync::Arc;

use super::design::{Design, RoundRule};
use super::environment::Environment;
use super::event::{EndCause, Ending, Event, Extra, FORMAT, Opening, Record, Sample};
use super::group::Group;
use super::ids::{CellId, GroupId, StageId};
use super::metrics::{DUET_CPU, DUET_REFERENCE_CPU, MetricInfo};
use super::plan::{Cell, Plan, PlannedStage, PlannedTarget, PlannedTool};
use super::state::RunState;
use super::suite::About;

/// A made-up run, which grows by one event at a time and keeps both its records and their state.
#[derive(Default)]
pub struct SampleRun {
    pub state: RunState,
    pub records: Vec<Record>,
}

/// The opening of a run in which every stage runs every case with every tool.
pub fn opening(stages: &[&str], cases: &[&str], tools: &[&str], rounds: u32) -> Opening {
    let mut plan = Plan {
        suite: About {
            name: "demo".into(),
            ..About::default()
        },
        ..Plan::default()
    };
    plan.targets.push(PlannedTarget {
        id: "/data".into(),
        paths: vec!["/data".into()],
        ..PlannedTarget::default()
    });
    for id in tools {
        plan.tools.push(PlannedTool {
            id: (*id).into(),
            version: Some("1.0".into()),
            ..PlannedTool::default()
        });
    }
    for id in stages {
        let stage = plan.stages.push_and_get_key(PlannedStage {
            id: (*id).into(),
            title: format!("The {id} stage"),
            ..PlannedStage::default()
        });
        for case in cases {
            add_group(&mut plan, stage, case, rounds);
        }
    }

    Opening {
        format: FORMAT.into(),
        time: "2026-01-01T00:00:00Z".into(),
        bundle: "LOG/bench/demo".into(),
        environment: Environment {
            platform: "linux".into(),
            architecture: "x86_64".into(),
            logical_cpu_count: 2,
            ..Environment::default()
        },
        plan: plan.into(),
        ..Opening::default()
    }
}

/// Adds a group with a cell for every tool.
fn add_group(plan: &mut Plan, stage: StageId, case: &str, rounds: u32) {
    let group = plan.groups.next_key();
    let mut cells = Vec::new();
    for (tool, planned) in plan.tools.iter_enumerated() {
        cells.push(plan.cells.push_and_get_key(Cell {
            group,
            tool,
            command: format!("{} --{case} /data", planned.id),
            ..Cell::default()
        }));
    }

    let design = Design {
        rounds: RoundRule {
            wanted: rounds,
            ..RoundRule::default()
        },
        ..Design::default()
    };
    plan.groups.push(Group {
        stage,
        case: case.into(),
        design,
        primary: MetricInfo::cost("wall", "s"),
        cells,
        ..Group::default()
    });
}

impl Opening {
    pub fn plan_mut(&mut self) -> &mut Plan {
        Arc::make_mut(&mut self.plan)
    }

    pub fn with_duets(mut self) -> Self {
        for group in &mut self.plan_mut().groups {
            group.add_duets();
        }
        self
    }
}

/// Two tools, `old` and `new`, with this limit on the slowdown.
pub fn limited_opening(limit: f64) -> Opening {
    let mut opening = opening(&["speed"], &["case"], &["old", "new"], 10);
    opening.settings.max_slowdown = Some(limit);
    opening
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
        let record = Record {
            at: self.records.len() as u64 * 100,
            event,
        };
        self.state.apply(&record).unwrap();
        self.records.push(record);
        self
    }

    /// Starts the first stage and its first group.
    pub fn begin(&mut self) -> &mut Self {
        self.event(Event::StageStarted { stage: StageId(0) });
        self.event(Event::GroupStarted {
            group: GroupId(0),
            kept_rounds: 0,
            new_attempt: false,
        })
    }

    pub fn sample(&mut self, cell: usize, seconds: f64) -> &mut Self {
        let sample = self.next_sample(CellId::from(cell), seconds);
        self.event(Event::Sample(sample))
    }

    fn next_sample(&self, cell: CellId, seconds: f64) -> Sample {
        Sample {
            cell,
            round: self.state.cells[cell].rounds() as u32 + 1,
            wall: (seconds * 1e9) as u64,
            ..Sample::default()
        }
    }

    /// A sample for each of the first cells, with these wall times.
    pub fn round(&mut self, seconds: &[f64]) -> &mut Self {
        for (cell, value) in seconds.iter().enumerate() {
            self.sample(cell, *value);
        }
        self
    }

    /// A round of two cells, with their wall times and their times in the duet.
    pub fn duet_round(&mut self, wall: [f64; 2], [theirs, own]: [f64; 2]) -> &mut Self {
        self.duet_sample(CellId(0), wall[0], &[(DUET_CPU, theirs)]);
        self.duet_sample(
            CellId(1),
            wall[1],
            &[(DUET_CPU, own), (DUET_REFERENCE_CPU, theirs)],
        )
    }

    fn duet_sample(&mut self, cell: CellId, seconds: f64, times: &[(&str, f64)]) -> &mut Self {
        let mut extra = Extra::default();
        for (name, value) in times {
            extra.metrics.insert((*name).to_owned(), *value);
        }

        let sample = Sample {
            extra: Some(Box::new(extra)),
            ..self.next_sample(cell, seconds)
        };
        self.event(Event::Sample(sample))
    }

    pub fn rounds(&mut self, seconds: &[f64], count: u32) -> &mut Self {
        for _ in 0..count {
            self.round(seconds);
        }
        self
    }

    /// Finishes the first group, finds the host unchanged, and ends the run.
    pub fn finish(&mut self) -> &mut Self {
        self.event(Event::GroupFinished { group: GroupId(0) })
            .event(Event::HostChecked(Box::default()));
        self.end(0)
    }

    pub fn end(&mut self, exit_code: u8) -> &mut Self {
        let ending = Ending {
            cause: EndCause::Finished,
            exit_code: Some(exit_code),
            ..Ending::default()
        };
        self.event(Event::Ended(Box::new(ending)))
    }
}
