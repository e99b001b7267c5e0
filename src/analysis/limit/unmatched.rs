//! The keys of `limits`, and the trailers, that name no result of any side. Only a run can tell.

use crate::model::{AcceptedSlowdown, CellId, GroupId, LimitRule, Limits, NamedResult, RunState};

/// A name that was meant to set a limit, and sets none.
#[derive(Clone, Debug, PartialEq)]
pub enum Unmatched {
    /// A key of the `limits` of the case that this cell runs.
    Rule {
        cell: CellId,
        rule: LimitRule,
    },
    Trailer(AcceptedSlowdown),
}

pub(super) fn unmatched(run: &RunState, limits: &Limits) -> Vec<Unmatched> {
    let has_harness = |group: &GroupId| run.plan.groups[*group].harness.is_some();
    let groups: Vec<GroupId> = run.included_groups().filter(has_harness).collect();

    let mut found = Vec::new();
    for case in &limits.own.cases {
        let is_of_case = |group: &GroupId| run.plan.groups[*group].case == case.id;
        let own: Vec<GroupId> = groups.iter().copied().filter(is_of_case).collect();
        let Some((results, cell)) = all_results(run, &own).zip(
            own.first()
                .and_then(|group| run.healthy_cells(*group).last()),
        ) else {
            continue;
        };

        let is_metric = |key: &str| run.cells[cell].all_series().any(|(name, _)| name == key);
        for rule in &case.rules {
            let is_about =
                |result: &&NamedResult| rule.fits(result) || rule.key == result.metric.name;
            if !is_metric(&rule.key) && !results.iter().any(is_about) {
                found.push(Unmatched::Rule {
                    cell,
                    rule: rule.clone(),
                });
            }
        }
    }

    // A trailer may be about a case that was not chosen.
    if let Some(results) = all_results(run, &groups).filter(|_| run.request.cases.is_empty()) {
        for trailer in limits.change.iter().flat_map(|change| &change.slowdowns) {
            let names_case = limits.own.cases.iter().any(|case| case.id == trailer.name);
            if !names_case && !results.iter().any(|result| trailer.names(result)) {
                found.push(Unmatched::Trailer(trailer.clone()));
            }
        }
    }
    found
}

/// What the harnesses of these groups have printed. It is not known while one has an error, or has no round.
fn all_results<'a>(run: &'a RunState, groups: &[GroupId]) -> Option<Vec<&'a NamedResult>> {
    let is_whole = |group: &GroupId| run.whole_rounds(*group) > 0 && !run.has_error(*group);
    if !groups.iter().all(is_whole) {
        return None;
    }
    Some(
        groups
            .iter()
            .flat_map(|group| &run.groups[*group].results)
            .collect(),
    )
}
