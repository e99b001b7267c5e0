//! Spends the later rounds of a harness only on the results that are still open.

use std::collections::HashSet;

use super::runner::CellRunner;
use crate::analysis::Stopper;
use crate::harnesses::narrowing_words;
use crate::model::{Event, GroupId, GroupState, Invocation, ResultId, without_number};
use crate::stages::engine::Engine;
use crate::stages::error::StageResult;

/// Closes the results that are settled, if every harness of the group can be asked for the others alone. It comes before
/// each round that is due.
pub fn narrow(
    engine: &mut Engine,
    stopper: &Stopper,
    runners: &mut [CellRunner],
    group: GroupId,
) -> StageResult {
    let state = engine.state();
    let judges_only_results = state.plan.groups[group]
        .harness
        .as_ref()
        .is_some_and(|harness| harness.judges_only_results);
    // The operator has counted out the rounds of every result.
    let is_counted_out = state.settings.rounds.is_some() && !state.settings.is_open_ended();
    if !judges_only_results || is_counted_out || !state.settings.must_earn_pass {
        return Ok(());
    }

    // To weigh every result is costly, and is of no use for a command that takes no filter.
    let progress = &state.groups[group];
    let first = progress.results.first().map(|result| result.name.as_str());
    if first
        .and_then(|name| words_for_all(runners, &[name]))
        .is_none()
    {
        return Ok(());
    }

    let settled = stopper.settled_results(state, group);
    let open = open_names(progress, &settled);
    let is_all_open = settled.is_empty() && progress.closed_results.is_empty();
    if is_all_open || open.is_empty() {
        return Ok(());
    }
    let Some(all_words) = words_for_all(runners, &open) else {
        return Ok(());
    };

    for (runner, words) in runners.iter_mut().zip(all_words) {
        runner.narrowing_words = words;
    }
    if settled.is_empty() {
        return Ok(());
    }
    let rounds = state.whole_rounds(group);
    engine.emit(Event::ResultsClosed {
        group,
        results: settled,
        rounds,
    })
}

fn open_names<'a>(group: &'a GroupState, settled: &[ResultId]) -> Vec<&'a str> {
    let settled: HashSet<&ResultId> = settled.iter().collect();
    let mut names = Vec::new();
    for (position, result) in group.results.iter().enumerate() {
        let id = ResultId::from(position);
        if !group.closed_results.contains_key(&id) && !settled.contains(&id) {
            names.push(without_number(&result.name));
        }
    }
    names.dedup();
    names
}

fn words_for_all(runners: &[CellRunner], open: &[&str]) -> Option<Vec<Vec<String>>> {
    runners
        .iter()
        .map(|runner| words_for(runner, open))
        .collect()
}

/// A script cannot be given more words, and a case's own metrics and checks may read any of the output.
pub fn words_for(runner: &CellRunner, open: &[&str]) -> Option<Vec<String>> {
    let case = runner.source.case;
    if !case.metrics.is_empty() || !case.checks.is_empty() {
        return None;
    }
    let Invocation::Words(words) = runner.source.command_in_round(1).invocation else {
        return None;
    };
    narrowing_words(case.harness.as_ref()?, &words, open)
}
