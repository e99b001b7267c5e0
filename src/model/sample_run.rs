//! Runs made of events alone, for the tests of everything that folds them.

use super::design::{Design, RoundRule};
use super::environment::Environment;
use super::event::{EndCause, Ending, Event, Extra, FORMAT, Opening, Record, Sample};
use super::group::Group;
use super::ids::{CellId, GroupId, StageId};
use super::metrics::{DUET_CPU, DUET_REFERENCE_CPU, MetricInfo};
use super::plan::{Cell, Plan, PlannedStage, PlannedTarget, PlannedTool};
use super::state::RunState;
use super::suite::About;

#[derive(Default)]
pub struct SampleRun {
    pub state: RunState,
    pub records: Vec<Record>,
}

/// A plan in which every stage runs every case with every tool.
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
        let title = format!("The {id} stage");
        let stage = plan.stages.push_and_get_key(PlannedStage {
            id: (*id).into(),
            title,
            ..PlannedStage::default()
        });
        for case in cases {
            let group = plan.groups.next_key();
            let cells = plan.tools.iter_enumerated().map(|(tool, planned)| {
                let command = format!("{} --{case} /data", planned.id);
                plan.cells.push_and_get_key(Cell {
                    group,
                    tool,
                    command,
                    ..Cell::default()
                })
            });
            let cells = cells.collect();
            let primary = MetricInfo::cost("wall", "s");
            let design = Design {
                rounds: RoundRule {
                    wanted: rounds,
                    ..RoundRule::default()
                },
                ..Design::default()
            };
            plan.groups.push(Group {
                stage,
                case: (*case).into(),
                design,
                primary,
                cells,
                ..Group::default()
            });
        }
    }
    let [platform, architecture] = ["linux", "x86_64"].map(str::to_owned);
    let environment = Environment {
        platform,
        architecture,
        logical_cpu_count: 2,
        ..Environment::default()
    };
    let (format, time, bundle) = (
        FORMAT.into(),
        "2026-01-01T00:00:00Z".into(),
        "LOG/bench/demo".into(),
    );
    Opening {
        format,
        time,
        bundle,
        environment,
        plan: plan.into(),
        ..Opening::default()
    }
}

impl Opening {
    pub fn plan_mut(&mut self) -> &mut Plan {
        std::sync::Arc::make_mut(&mut self.plan)
    }

    pub fn with_duets(mut self) -> Self {
        self.plan_mut().groups.iter_mut().for_each(Group::add_duets);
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

    pub fn begin(&mut self) -> &mut Self {
        self.event(Event::StageStarted { stage: StageId(0) });
        self.event(Event::GroupStarted {
            group: GroupId(0),
            kept_rounds: 0,
            new_attempt: false,
        })
    }

    pub fn sample(&mut self, cell: usize, seconds: f64) -> &mut Self {
        let cell = CellId::from(cell);
        let round = self.state.cells[cell].rounds() as u32 + 1;
        self.event(Event::Sample(Sample {
            cell,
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

    /// A round of two cells, with their wall times and their times in the duet.
    pub fn duet_round(&mut self, wall: [f64; 2], [theirs, own]: [f64; 2]) -> &mut Self {
        let times = [
            vec![(DUET_CPU, theirs)],
            vec![(DUET_CPU, own), (DUET_REFERENCE_CPU, theirs)],
        ];
        for ((cell, seconds), times) in (0..).map(CellId).zip(wall).zip(times) {
            let metrics = times
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect();
            let extra = Some(Box::new(Extra {
                metrics,
                ..Extra::default()
            }));
            let round = self.state.cells[cell].rounds() as u32 + 1;
            self.event(Event::Sample(Sample {
                cell,
                round,
                wall: (seconds * 1e9) as u64,
                extra,
                ..Sample::default()
            }));
        }
        self
    }

    pub fn rounds(&mut self, seconds: &[f64], count: u32) -> &mut Self {
        (0..count).fold(self, |run, _| run.round(seconds))
    }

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
