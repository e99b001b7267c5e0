//! Which groups get duets, and the refusal of commands that cannot run at once.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::resolver::Resolver;
use super::source::CellSource;
use crate::model::{
    COLD, COLD_OR_WARM, DUET_CPU, DUET_REFERENCE_CPU, Group, GroupId, Measure, Placeholder,
    Request, Role,
};

/// Why this system has no duets.
const OBSTACLE: Option<&str> = match () {
    () if cfg!(target_os = "linux") => None,
    () if cfg!(windows) => {
        Some("Windows counts CPU time in ticks of 15.6 ms, which would hide a small gap")
    }
    () => Some("this system cannot pin a process to one CPU"),
};

pub fn arrange(resolver: &mut Resolver, request: &Request) -> Result<()> {
    for id in resolver.plan.groups.keys() {
        if let Some(sources) = members(resolver, id) {
            if let Some(why) = OBSTACLE.map(str::to_owned).or_else(|| conflict(&sources)) {
                let advice = match request.duet {
                    true => "Leave out --duet. In a suite, single cases can have duet = true",
                    false => "Take `duet` out of the case",
                };
                bail!(
                    "the case `{}` cannot run in duets: {why}. {advice}.",
                    sources[0].case.id
                );
            }
            resolver.plan_mut().groups[id].add_duets();
        }
    }
    if request.duet
        && !resolver
            .plan
            .groups
            .iter()
            .any(|group| group.design.has(Measure::Duets))
    {
        bail!(
            "--duet runs a tool beside its reference, and no case here has two. Give a second command or tool."
        );
    }
    Ok(())
}

/// The cells of a group that is to have duets. In a cold one, each side would warm the cache for the other.
fn members(resolver: &Resolver, group: GroupId) -> Option<Vec<CellSource<'_>>> {
    let Group { cells, params, .. } = &resolver.plan.groups[group];
    let able = cells
        .iter()
        .filter(|cell| !resolver.plan.cells[**cell].availability.is_unsupported());
    let sources = Vec::from_iter(able.map(|cell| CellSource::of(resolver, *cell)));
    let case = sources.first()?.case;
    let is_cold =
        case.cold_rounds.is_some() && params.get(COLD_OR_WARM).is_some_and(|value| value == COLD);
    (case.duet && sources.len() > 1 && !is_cold).then_some(sources)
}

fn conflict(sources: &[CellSource]) -> Option<String> {
    let mut writers = HashMap::new();
    let mut preparations = HashMap::new();
    for source in sources.iter().copied() {
        let label = |cell| source.resolver.plan.cell_label(cell);
        if source.case.workers.is_some() {
            return Some("its `workers` would all share one CPU".to_owned());
        }
        if source
            .case
            .metrics
            .iter()
            .any(|metric| [DUET_CPU, DUET_REFERENCE_CPU].contains(&&*metric.info.name))
        {
            return Some(format!(
                "one of its own metrics has the name {DUET_CPU} or {DUET_REFERENCE_CPU}"
            ));
        }
        if source.service().is_some() {
            return Some(format!(
                "{} has a service, whose work a duet would not count",
                label(source.cell)
            ));
        }
        let values = source.values().with(Placeholder::Round, 1);
        let output = source
            .settings
            .output_file
            .as_ref()
            .and_then(|path| source.resolver.path(path, &values));
        if let Some(other) = output.and_then(|path| writers.insert(path, source.cell)) {
            return Some(format!(
                "{} and {} would write to one `output_file`",
                label(other),
                label(source.cell)
            ));
        }
        let hooks = source
            .steps_before()
            .filter(|(role, _)| *role == Role::Before);
        let hooks =
            Vec::from_iter(hooks.map(|(_, step)| source.command(&step.command, &values).display()));
        let earlier = preparations.insert(
            source.command_in_round(1).display(),
            (source.cell, hooks.clone()),
        );
        if let Some((other, _)) = earlier.filter(|(_, theirs)| *theirs != hooks) {
            let [other, own] = [other, source.cell].map(label);
            return Some(format!(
                "{other} and {own} differ only in what is prepared for them, and would share that"
            ));
        }
    }
    None
}
