//! Runs a cell and its reference under the observer, one after the other or as a duet.

use anyhow::Context;

use crate::analysis::median;
use crate::disk::OwnFolder;
use crate::meters::profiler::Samplers;
use crate::meters::profiler::perf::{self, Unwinding};
use crate::model::{Command, WALL};
use crate::runners::{Observation, Orders, Task};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, cell_error};
use crate::stages::planning::CellSource;
use crate::stages::readings::FinishedRun;
use crate::stages::rounds::duets::{self, Pair};
use crate::stages::rounds::runner::{CellRunner, UNTIMED};
use crate::stages::rounds::runs;
use crate::stages::services::Services;
use crate::stages::validity::{Occasion, judge};

pub const PERF_DATA: &str = "perf.data";
const REPORT: &str = "observation.json";

/// What a run is watched for.
#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    /// Runtimes sample themselves. Native code is seen only if perf is to run, which then finds callers in this way.
    Stacks(Option<Unwinding>),
    Waits,
}

/// A run that has ended as it should.
pub struct ObservedRun {
    pub ran: FinishedRun,
    /// One for each worker.
    pub commands: Vec<ObservedCommand>,
    /// Where the samplers within its service have written.
    pub service_folder: Option<OwnFolder>,
}

/// What was seen of one command.
pub struct ObservedCommand {
    /// Where perf and the samplers have written.
    pub folder: OwnFolder,
    pub observation: Observation,
}

/// The commands of one cell as they are given to the observer.
struct Watch<'a> {
    source: CellSource<'a>,
    look: Look,
    service: Vec<i32>,
    service_folder: Option<OwnFolder>,
    folders: Vec<OwnFolder>,
}

impl<'a> Watch<'a> {
    fn of(
        engine: &mut Engine,
        services: &Services,
        source: CellSource<'a>,
        look: Look,
    ) -> StageResult<Self> {
        let mut watch = Self {
            source,
            look,
            service: Vec::new(),
            service_folder: None,
            folders: Vec::new(),
        };
        if let Some(slot) = services.slot_of(source.tool) {
            watch.service = engine.launcher.service_processes(slot)?;
            watch.service_folder = Some(watch.samplers()?.folder_of_service(source.tool)?);
        }
        Ok(watch)
    }

    fn samplers(&self) -> StageResult<Samplers> {
        Ok(Samplers::in_workspace(
            &self.source.resolver.workspace_folder(),
        )?)
    }

    /// The first command's observer also watches the service.
    fn wrap(&mut self, engine: &Engine, command: &mut Command) -> StageResult {
        let is_first = self.folders.is_empty();
        let name = format!("profile-{:04}-{}", self.source.cell.0, self.folders.len());
        let workspace = self.source.resolver.workspace_folder();
        workspace.remove(&name)?;
        let folder = workspace.subfolder(&name)?;

        let task = match self.look {
            Look::Waits => Task::Waits,
            Look::Stacks(unwinding) => {
                *command = self.samplers()?.awake_in(command, &folder);
                let seconds = usual_seconds(engine, self.source);
                let service_folder = self.service_folder.as_ref().filter(|_| is_first);
                Task::Stacks {
                    profiler: unwinding.map(|unwinding| {
                        perf::recording(seconds, unwinding, &folder.path(PERF_DATA))
                    }),
                    samplers: folder.root().to_owned(),
                    service_samplers: service_folder.map(|folder| folder.root().to_owned()),
                }
            }
        };
        let service = if is_first {
            self.service.clone()
        } else {
            Vec::new()
        };
        let orders = Orders {
            task,
            service,
            report: folder.path(REPORT),
        };
        *command = orders.wrap(command).context("cannot start the observer")?;
        self.folders.push(folder);
        Ok(())
    }

    fn finish(self, ran: FinishedRun) -> StageResult<ObservedRun> {
        let mut commands = Vec::new();
        for folder in self.folders {
            let Ok(observation) = Observation::read(&folder.path(REPORT)) else {
                return cell_error("its observer has ended without a report".to_owned());
            };
            commands.push(ObservedCommand {
                folder,
                observation,
            });
        }
        Ok(ObservedRun {
            ran,
            commands,
            service_folder: self.service_folder,
        })
    }
}

/// Both sides are sampled at one rate, which is set by the reference: the first of their group.
fn usual_seconds(engine: &Engine, source: CellSource) -> f64 {
    let state = engine.state();
    let mut cells = state.healthy_cells(state.plan.cells[source.cell].group);
    cells
        .find_map(|cell| median(state.cells[cell].series(WALL)))
        .unwrap_or_default()
}

pub fn alone(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    look: Look,
) -> StageResult<ObservedRun> {
    runner.around(engine, services, UNTIMED, |runner, engine, services| {
        let mut watch = Watch::of(engine, services, runner.source, look)?;
        let ran = runs::observed(engine, services, runner, |engine, job| {
            job.commands
                .iter_mut()
                .try_for_each(|command| watch.wrap(engine, command))
        })?;
        watch.finish(ran)
    })
}

pub fn together(
    engine: &mut Engine,
    services: &mut Services,
    [first, second]: &mut Pair,
    look: Look,
    cpu: u32,
) -> StageResult<[ObservedRun; 2]> {
    first.around(engine, services, UNTIMED, |first, engine, services| {
        second.around(engine, services, UNTIMED, |second, engine, services| {
            let mut watches = [
                Watch::of(engine, services, first.source, look)?,
                Watch::of(engine, services, second.source, look)?,
            ];
            let mut job = duets::job(&mut [first, second], cpu);
            for (watch, command) in watches.iter_mut().zip(&mut job.commands) {
                watch.wrap(engine, command)?;
            }

            let [first_outcome, second_outcome] = duets::parts_of(engine.launcher.run(job)?);
            let finish = |watch: Watch, outcome| {
                let ran = FinishedRun {
                    outcome,
                    output: None,
                    interrupter: engine.controls.interrupter(),
                };
                judge(&ran, watch.source.settings, Occasion::UnderProfiler)?;
                watch.finish(ran)
            };
            let [first_watch, second_watch] = watches;
            Ok([
                finish(first_watch, first_outcome)?,
                finish(second_watch, second_outcome)?,
            ])
        })
    })
}
