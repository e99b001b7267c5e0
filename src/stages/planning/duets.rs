//! Which groups get duets, and the refusal of commands that cannot run at once.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::resolver::Resolver;
use super::source::{CellSource, is_cold};
use crate::model::{
    Bindings, CPU, Case, DUET_CPU, DUET_REFERENCE_CPU, Gauge, GroupId, Measure, Placeholder,
    Request, Role,
};

/// Why a group cannot have duets. A cell is named by its label.
#[derive(Debug, thiserror::Error)]
enum Obstacle {
    #[error("Windows counts CPU time in ticks of 15.6 ms, which would hide a small gap")]
    CoarseCpuTime,
    #[error("this system cannot pin a process to one CPU")]
    NoPinning,
    #[error("its `workers` would all share one CPU")]
    Workers,
    #[error("one of its own metrics has the name {DUET_CPU} or {DUET_REFERENCE_CPU}")]
    MetricNameTaken,
    #[error("{cell} has a service, whose work a duet would not count")]
    Service { cell: String },
    #[error("{first} and {second} would write to one `output_file`")]
    SharedOutputFile { first: String, second: String },
    #[error("{first} and {second} differ only in what is prepared for them, and would share that")]
    SharedPreparation { first: String, second: String },
}

/// Adds duets to the design of each group whose case asks for them.
pub fn arrange(resolver: &mut Resolver, request: &Request) -> Result<()> {
    for id in resolver.plan.groups.keys() {
        let Some(sources) = members(resolver, id) else {
            continue;
        };
        if let Err(why) = check_system().and_then(|()| check_cells(&sources)) {
            let case = &sources[0].case.id;
            let advice = if request.duet {
                "Leave out --duet. In a suite, single cases can have duet = true"
            } else {
                "Take `duet` out of the case"
            };
            bail!("the case `{case}` cannot run in duets: {why}. {advice}.");
        }
        let reads_waiting = !hides_a_part_of_wall_time(sources[0].case);

        let group = &mut resolver.plan_mut().groups[id];
        group.add_duets();
        if reads_waiting {
            group.add_waiting();
        }
    }

    let mut groups = resolver.plan.groups.iter();
    if request.duet && !groups.any(|group| group.design.has(Measure::Duets)) {
        bail!(
            "--duet runs a tool beside its reference, and no case here has two. Give a second \
             command or tool."
        );
    }
    Ok(())
}

/// Whether a metric of the case's own has the name of one of those that make up wall time.
pub fn hides_a_part_of_wall_time(case: &Case) -> bool {
    [CPU, Gauge::Queued.name(), Gauge::Blocked.name()]
        .into_iter()
        .any(|name| case.has_own_metric(name))
}

/// The cells of a group, if it is to have duets.
fn members(resolver: &Resolver, group: GroupId) -> Option<Vec<CellSource<'_>>> {
    let plan = &resolver.plan;
    let group = &plan.groups[group];
    let sources: Vec<CellSource> = group
        .cells
        .iter()
        .filter(|cell| !plan.cells[**cell].availability.is_unsupported())
        .map(|cell| CellSource::of(resolver, *cell))
        .collect();

    let case = sources.first()?.case;
    if !case.duet || sources.len() < 2 {
        return None;
    }
    // In a cold group, each side would warm the cache for the other.
    if is_cold(case, &group.params) {
        return None;
    }
    Some(sources)
}

fn check_system() -> Result<(), Obstacle> {
    if cfg!(target_os = "linux") {
        Ok(())
    } else if cfg!(windows) {
        Err(Obstacle::CoarseCpuTime)
    } else {
        Err(Obstacle::NoPinning)
    }
}

/// Fails if any two of these cells would get in each other's way.
fn check_cells(sources: &[CellSource]) -> Result<(), Obstacle> {
    let mut writers = HashMap::new();
    let mut preparations = HashMap::new();

    for source in sources.iter().copied() {
        check_cell(source)?;
        let label = |cell| source.resolver.plan.cell_label(cell);
        let values = source.values().with(Placeholder::Round, 1);

        if let Some(path) = source.file(&source.settings.output_file, &values)
            && let Some(other) = writers.insert(path, source.cell)
        {
            return Err(Obstacle::SharedOutputFile {
                first: label(other),
                second: label(source.cell),
            });
        }

        let command = source.command_in_round(1).display();
        let hooks = hooks_before(source, &values);
        if let Some((other, their_hooks)) =
            preparations.insert(command, (source.cell, hooks.clone()))
            && their_hooks != hooks
        {
            return Err(Obstacle::SharedPreparation {
                first: label(other),
                second: label(source.cell),
            });
        }
    }
    Ok(())
}

/// Fails if this cell could have a duet with no other.
fn check_cell(source: CellSource) -> Result<(), Obstacle> {
    let case = source.case;
    if case.workers.is_some() {
        return Err(Obstacle::Workers);
    }
    if case.has_own_metric(DUET_CPU) || case.has_own_metric(DUET_REFERENCE_CPU) {
        return Err(Obstacle::MetricNameTaken);
    }
    if source.service().is_some() {
        let cell = source.resolver.plan.cell_label(source.cell);
        return Err(Obstacle::Service { cell });
    }
    Ok(())
}

/// The commands of the cell's `before` steps.
fn hooks_before(source: CellSource, values: &Bindings) -> Vec<String> {
    source
        .steps_before()
        .filter(|(role, _)| *role == Role::Before)
        .map(|(_, step)| source.command(&step.command, values).display())
        .collect()
}
