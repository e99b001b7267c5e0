//! Finds what is worse at the bad end of a search, and follows that figure into the search's other groups.

use crate::analysis::comparison::Comparison;
use crate::analysis::paired::Paired;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::analysis::verdict::Verdict;
use crate::model::{CellId, Gap, GroupId, NamedResult, Purpose, RunState, ToolId, WALL};

/// The gap that a search is to follow, once the rounds of its ends are over.
pub fn find_gap(run: &RunState) -> Option<Gap> {
    let samples = &Samples::of(run);
    best_gap(samples).or_else(|| largest(samples, worse_at_bad_end(samples)))
}

/// Whether no gap is found yet, and more rounds of this group of the ends may show one.
pub fn may_yet_show_gap(samples: &Samples, group: GroupId) -> bool {
    let Some(search) = &samples.run.plan.bisection else {
        return false;
    };
    if search.gap.is_some() {
        return false;
    }
    let comparisons = comparisons_of_ends(samples, group);
    let has_open_verdict = comparisons
        .iter()
        .any(|comparison| comparison.verdict == Verdict::Inconclusive);
    has_open_verdict && best_gap(samples).is_none()
}

/// The largest gap for which there is no quicker measure to wait for.
fn best_gap(samples: &Samples) -> Option<Gap> {
    let mut comparisons = worse_at_bad_end(samples);
    comparisons.retain(|comparison| !may_be_in_duets(samples, comparison));
    largest(samples, comparisons)
}

fn worse_at_bad_end(samples: &Samples) -> Vec<Comparison> {
    let run = samples.run;
    run.included_groups()
        .filter(|group| run.plan.groups[*group].design.purpose == Purpose::Ends)
        .flat_map(|group| comparisons_of_ends(samples, group))
        .filter(|comparison| comparison.verdict == Verdict::Slower)
        .collect()
}

/// The gap that is surely the largest: the one whose interval is the furthest from 1.
fn largest(samples: &Samples, comparisons: Vec<Comparison>) -> Option<Gap> {
    let least_size = |comparison: &Comparison| match comparison.interval() {
        Some((low, high)) => low.ln().abs().min(high.ln().abs()),
        None => 0.0,
    };
    let largest = comparisons
        .into_iter()
        .max_by(|left, right| least_size(left).total_cmp(&least_size(right)))?;
    Some(Gap {
        group: samples.run.plan.cells[largest.cell].group,
        metric: largest.metric,
        result: largest.result,
    })
}

/// All that is compared between the ends in one of their groups.
fn comparisons_of_ends(samples: &Samples, group: GroupId) -> Vec<Comparison> {
    let run = samples.run;
    let Some(bad) = run
        .plan
        .bisection
        .as_ref()
        .and_then(|search| cell_of(run, group, search.bad))
    else {
        return Vec::new();
    };
    samples
        .subjects(bad)
        .filter_map(|subject| Comparison::of(samples, bad, subject, samples.alpha()))
        .collect()
}

/// Whether it is a gap in wall time that the duets may yet show, and would then follow in fewer rounds.
fn may_be_in_duets(samples: &Samples, comparison: &Comparison) -> bool {
    let cell = comparison.cell;
    if !samples.has_duets(cell) || comparison.metric.name != WALL {
        return false;
    }
    if samples
        .wall_beyond_duets(cell, comparison.reference_cell)
        .is_some()
    {
        return false;
    }
    let subject = samples.whole_run(cell, &samples.run.plan.group_of(cell).primary);
    let duets = Comparison::of(samples, cell, subject, samples.alpha());
    duets.is_some_and(|duets| matches!(duets.verdict, Verdict::Slower | Verdict::Inconclusive))
}

pub(super) fn cell_of(run: &RunState, group: GroupId, tool: ToolId) -> Option<CellId> {
    let mut cells = run.plan.groups[group].cells.iter().copied();
    cells.find(|cell| run.plan.cells[*cell].tool == tool)
}

/// The subject of the gap in any group of the search. Each group has its own ids for its results.
pub(super) fn subject_of_gap(run: &RunState, group: GroupId) -> Option<Subject<'_>> {
    let gap = run.plan.bisection.as_ref()?.gap.as_ref()?;
    let mut subject = Subject {
        metric: &gap.metric,
        result: None,
    };
    if let Some(name) = &gap.result {
        // A namesake that only some commits have gives the result another name in their groups.
        let full_name = run.groups[gap.group].full_name(name);
        let names = run.groups[group].names_by_full_name();
        let result = NamedResult {
            name: names
                .get(full_name)
                .map_or(name.as_str(), |own| own)
                .to_owned(),
            metric: gap.metric.clone(),
        };
        subject.result = Some(run.groups[group].results.get_index_of(&result)?.into());
    }
    Some(subject)
}

/// One commit over another in the figure of the gap, for each round of a group.
pub(super) fn paired_in(
    samples: &Samples,
    group: GroupId,
    tool: ToolId,
    other: ToolId,
) -> Option<Paired> {
    let run = samples.run;
    let subject = subject_of_gap(run, group)?;
    let cell = cell_of(run, group, tool)?;
    let other = cell_of(run, group, other)?;
    if !samples.has(cell, subject) || !samples.has(other, subject) {
        return None;
    }
    samples.paired(cell, other, subject)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{DUET_CPU, PlannedBisection, SampleRun, opening};

    /// The ratios of the bad end take these values in turn.
    fn ends(wall: [f64; 2], duets: [f64; 2]) -> RunState {
        let mut opening = opening(&["bisect"], &["app"], &["good", "bad"], 10).with_duets();
        opening.settings.margin = 0.005;
        let plan = opening.plan_mut();
        plan.bisection = Some(PlannedBisection {
            bad: ToolId(1),
            ..PlannedBisection::default()
        });
        plan.groups[GroupId(0)].design.purpose = Purpose::Ends;

        let mut run = SampleRun::from(opening);
        run.begin();
        for round in 0..10 {
            run.duet_round([1.0, wall[round % 2]], [1.0, duets[round % 2]]);
        }
        run.state
    }

    #[test]
    fn a_gap_is_followed_in_duets_unless_they_cannot_see_it() {
        for (wall, duets, metric, is_open) in [
            ([1.018, 1.05], [1.015, 1.02], DUET_CPU, false),
            ([1.018, 1.05], [0.999, 1.02], WALL, true),
            ([1.3, 1.4], [0.999, 1.02], WALL, false),
        ] {
            let run = ends(wall, duets);
            assert_eq!(find_gap(&run).unwrap().metric.name, metric);
            assert_eq!(may_yet_show_gap(&Samples::of(&run), GroupId(0)), is_open);
        }
    }
}
