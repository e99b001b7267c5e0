//! The statistics of a search: what differs between its ends, on which side a probe lies, and what is confirmed.

use serde::{Deserialize, Serialize};

use super::comparison::{Comparison, Verdict};
use super::samples::{Samples, Subject};
use super::statistics::{estimate_median, from_logarithms, median};
use crate::model::{
    Better, CellId, Estimate, Finding, Gap, GroupId, NamedResult, PlannedBisection, Revision,
    RunState, Side, Suspects, ToolId, WALL,
};

/// A confirmation gets this many times the usual rounds, as the size of its gap is reported too.
const CONFIRMATION_LENGTH: u32 = 2;

/// What a search has shown so far.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bisection {
    pub commits: usize,
    pub gap: Option<Gap>,
    /// The bad end over the good one.
    pub ends: Option<Estimate>,
    pub probes: Vec<ProbeResult>,
    pub suspects: Option<Suspects>,
    pub finding: Option<Finding>,
    /// The last suspect against its parent.
    pub confirmation: Option<ProbeResult>,
    pub culprit: Option<Revision>,
    /// The part of the gap that the culprit explains, by the logarithms of the two ratios.
    pub share: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct ProbeResult {
    pub revision: Revision,
    pub rounds: usize,
    /// Over the good end or where it parted from that, or over its parent.
    pub ratio: Option<Estimate>,
    /// There is none while it is built or measured.
    pub side: Option<Side>,
}

fn cell_of(run: &RunState, group: GroupId, tool: ToolId) -> Option<CellId> {
    run.plan.groups[group]
        .cells
        .iter()
        .copied()
        .find(|cell| run.plan.cells[*cell].tool == tool)
}

/// The gap's metric in another group, whose results have ids of their own.
fn subject_in<'a>(run: &RunState, group: GroupId, gap: &'a Gap) -> Option<Subject<'a>> {
    let id = |name: &String| {
        run.groups[group].results.get_index_of(&NamedResult {
            name: name.clone(),
            metric: gap.metric.clone(),
        })
    };
    let result = match &gap.result {
        Some(name) => Some(id(name)?.into()),
        None => None,
    };
    Some(Subject {
        metric: &gap.metric,
        result,
    })
}

fn compare(samples: &Samples, group: GroupId, tool: ToolId) -> Option<Comparison> {
    let run = samples.run;
    let subject = subject_in(run, group, run.plan.bisection.as_ref()?.gap.as_ref()?)?;
    Comparison::of(
        samples,
        cell_of(run, group, tool)?,
        subject,
        run.settings.alpha(),
    )
}

/// All that is compared between the ends in one of their groups.
fn of_ends(samples: &Samples, group: GroupId, bad: ToolId) -> Vec<Comparison> {
    let run = samples.run;
    let Some(cell) = cell_of(run, group, bad) else {
        return Vec::new();
    };
    let metrics = run.plan.groups[group]
        .judged_metrics()
        .map(|metric| samples.whole_run(cell, metric));
    let subjects = metrics.chain(samples.results(cell));
    subjects
        .filter_map(|subject| Comparison::of(samples, cell, subject, run.settings.alpha()))
        .collect()
}

/// Whether it is a gap in wall time that the duets may yet show, and would then follow in fewer rounds.
fn may_be_in_duets(samples: &Samples, found: &Comparison) -> bool {
    let group = samples.run.plan.group_of(found.cell);
    let of_duets = || {
        Comparison::of(
            samples,
            found.cell,
            samples.whole_run(found.cell, &group.primary),
            samples.run.settings.alpha(),
        )
    };
    group.has_duets()
        && found.metric == WALL
        && samples
            .wall_beyond_duets(found.cell, found.reference_cell)
            .is_none()
        && of_duets()
            .is_some_and(|duets| matches!(duets.verdict, Verdict::Slower | Verdict::Inconclusive))
}

/// For ends whose rounds are over.
pub fn find_gap(run: &RunState) -> Option<Gap> {
    let samples = &Samples::new(run, None);
    best_gap(samples).or_else(|| largest_gap(samples, |_| true))
}

fn best_gap(samples: &Samples) -> Option<Gap> {
    largest_gap(samples, |found| !may_be_in_duets(samples, found))
}

/// Of all that is worse at the bad end, what is surely worse by the most.
fn largest_gap(samples: &Samples, counts: impl Fn(&Comparison) -> bool) -> Option<Gap> {
    let run = samples.run;
    let bad = run.plan.bisection.as_ref()?.bad;
    let groups = run
        .included_groups()
        .filter(|group| run.plan.groups[*group].trial.is_none());
    let worse = groups
        .flat_map(|group| of_ends(samples, group, bad))
        .filter(|found| found.verdict == Verdict::Slower);
    let least = |found: &Comparison| {
        found
            .interval()
            .map_or(0.0, |(low, high)| low.ln().abs().min(high.ln().abs()))
    };
    let found = worse
        .filter(counts)
        .max_by(|left, right| least(left).total_cmp(&least(right)))?;
    Some(Gap {
        group: run.plan.cells[found.cell].group,
        metric: found.info,
        result: found.result,
    })
}

/// For each round of a group, the logarithm of one tool's figure over another's.
fn log_ratios(samples: &Samples, group: GroupId, tool: ToolId, other: ToolId) -> Option<Vec<f64>> {
    let run = samples.run;
    let subject = subject_in(run, group, run.plan.bisection.as_ref()?.gap.as_ref()?)?;
    let [cell, other] = [cell_of(run, group, tool)?, cell_of(run, group, other)?];
    samples
        .log_ratios(cell, other, subject)
        .filter(|_| samples.has(cell, subject) && samples.has(other, subject))
}

fn estimate(samples: &Samples, mut logs: Vec<f64>) -> Option<Estimate> {
    estimate_median(&mut logs, samples.run.settings.alpha()).map(|logs| from_logarithms(logs, true))
}

/// A probe's side so far, and whether more rounds would be worth their time.
fn weigh(
    samples: &Samples,
    group: GroupId,
    tool: ToolId,
    search: &PlannedBisection,
) -> Option<(Side, bool)> {
    let sign = if search.gap.as_ref()?.metric.better == Better::Higher {
        -1.0
    } else {
        1.0
    };
    let worsening = |tool: ToolId, other: ToolId| {
        log_ratios(samples, group, tool, other)
            .map(|logs| Vec::from_iter(logs.iter().map(|log| sign * log)))
    };
    let start = samples.run.plan.groups[group]
        .trial?
        .fork
        .unwrap_or(search.good);
    let (own, of_bad) = (worsening(tool, start)?, worsening(search.bad, search.good)?);
    let mut past_midpoint = Vec::from_iter(
        own.iter()
            .zip(&of_bad)
            .map(|(own, of_bad)| own - of_bad / 2.0),
    );
    // The probes of a search share one chance of error.
    let probes = (search.commits.max(2) as f64).log2().ceil();
    let Estimate { value, interval } =
        estimate_median(&mut past_midpoint, samples.run.settings.alpha() / probes)?;
    let is_sure = interval.is_some_and(|(low, high)| low > 0.0 || high < 0.0);
    // One that is well clear of both ends has a part of the gap on each side, so either side leads to a culprit.
    let quarter = median(&of_bad)? / 4.0;
    let is_halfway = interval.is_some_and(|(low, high)| -quarter < low && high < quarter);
    Some((
        if value > 0.0 {
            Side::Bad { is_sure }
        } else {
            Side::Good { is_sure }
        },
        !is_sure && !is_halfway,
    ))
}

/// For a probe whose rounds are over.
pub fn side_of(run: &RunState, group: GroupId) -> Side {
    let samples = &Samples::new(run, None);
    let tool = run.plan.groups[group].trial.unwrap_or_default().tool;
    let first_code =
        |tool: ToolId| Some(run.cells[cell_of(run, group, tool)?].exit_codes.first()?.1);
    let is_unlike_ends = |search: &PlannedBisection| {
        ![search.good, search.bad]
            .map(first_code)
            .contains(&first_code(tool))
    };
    // An accepted code may still mean that it gave up at once.
    if let Some(code) =
        first_code(tool).filter(|_| run.plan.bisection.as_ref().is_some_and(is_unlike_ends))
    {
        return Side::Untestable {
            reason: format!("exit {code}, unlike either end"),
        };
    }
    let weighed = run
        .plan
        .bisection
        .as_ref()
        .and_then(|search| weigh(samples, group, tool, search));
    weighed.map(|(side, _)| side).unwrap_or_else(|| {
        let cell = cell_of(run, group, tool);
        let failure = cell.and_then(|cell| run.cells[cell].failure.as_ref());
        let reason = failure
            .map(|failure| failure.reason.clone())
            .or_else(|| samples.why_no_claim(cell?));
        Side::Untestable {
            reason: reason.unwrap_or_else(|| "it lacks the figure in a round".to_owned()),
        }
    })
}

pub fn is_confirmed(run: &RunState, group: GroupId) -> bool {
    let tool = run.plan.groups[group].trial.unwrap_or_default().tool;
    compare(&Samples::new(run, None), group, tool)
        .is_some_and(|found| found.verdict == Verdict::Slower)
}

/// The stopping rule of a search, for a group that has its usual rounds.
pub fn wants_more(samples: &Samples, group: GroupId, search: &PlannedBisection) -> bool {
    let run = samples.run;
    let is_open = |found: &Comparison| found.verdict == Verdict::Inconclusive;
    match run.plan.groups[group].trial {
        None => {
            search.gap.is_none()
                && of_ends(samples, group, search.bad).iter().any(is_open)
                && best_gap(samples).is_none()
        }
        Some(trial) if trial.is_confirmation => {
            compare(samples, group, trial.tool).is_some_and(|found| {
                let is_short =
                    run.whole_rounds(group) < CONFIRMATION_LENGTH * run.plan.groups[group].rounds;
                is_open(&found) || (is_short && found.verdict == Verdict::Slower)
            })
        }
        Some(trial) => {
            !run.is_placed(group)
                && weigh(samples, group, trial.tool, search).is_some_and(|(_, more)| more)
        }
    }
}

impl Bisection {
    pub(super) fn of(samples: &Samples) -> Option<Self> {
        let run = samples.run;
        let search = run.plan.bisection.as_ref()?;
        let trials = Vec::from_iter(
            run.plan
                .groups
                .iter_enumerated()
                .filter_map(|(id, it)| Some((id, it.trial?))),
        );
        let result = |tool: ToolId, group: Option<GroupId>, other: ToolId| {
            let logs = group
                .and_then(|group| log_ratios(samples, group, tool, other))
                .unwrap_or_default();
            Some(ProbeResult {
                revision: run.plan.tools[tool].revision.clone()?,
                rounds: logs.len(),
                ratio: estimate(samples, logs),
                side: run.search.sides.get(&tool).cloned(),
            })
        };
        let probe = |tool: ToolId| {
            let group = trials
                .iter()
                .find(|(_, trial)| trial.tool == tool && !trial.is_confirmation);
            let is_probed = group.is_some() || run.search.sides.contains_key(&tool);
            let start = group
                .and_then(|(_, trial)| trial.fork)
                .unwrap_or(search.good);
            result(tool, group.map(|(group, _)| *group), start).filter(|_| is_probed)
        };
        let confirming = trials.iter().find(|(_, trial)| trial.is_confirmation);
        let confirmation = confirming.and_then(|(group, trial)| {
            let parent = run.plan.cells[*run.plan.groups[*group].cells.first()?].tool;
            result(trial.tool, Some(*group), parent)
        });
        let culprit = confirmation
            .as_ref()
            .filter(|_| matches!(run.search.finding, Some(Finding::Culprit { .. })));
        let probing = trials
            .iter()
            .filter(|(_, trial)| !trial.is_confirmation)
            .map(|(group, _)| *group);
        // From every round in which both ran.
        let groups = search.gap.iter().map(|gap| gap.group).chain(probing);
        let logs = groups.filter_map(|group| log_ratios(samples, group, search.bad, search.good));
        let ends = estimate(samples, logs.flatten().collect());
        let share = culprit.and_then(|culprit| Some(culprit.ratio?.value.ln() / ends?.value.ln()));
        Some(Self {
            commits: search.commits,
            gap: search.gap.clone(),
            ends,
            probes: run.plan.tools.keys().filter_map(probe).collect(),
            suspects: run.search.suspects.clone(),
            finding: run.search.finding,
            culprit: culprit.map(|culprit| culprit.revision.clone()),
            share: share.filter(|share| share.is_finite()),
            confirmation,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{DUET_CPU, SampleRun, opening};

    /// The ratios of the bad end take these values in turn.
    fn ends(wall: [f64; 2], duets: [f64; 2]) -> RunState {
        let mut opening = opening(&["bisect"], &["app"], &["good", "bad"], 10).with_duets();
        opening.settings.margin = 0.005;
        opening.plan_mut().bisection = Some(PlannedBisection {
            bad: ToolId(1),
            ..PlannedBisection::default()
        });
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
            let wants_more = wants_more(
                &Samples::new(&run, None),
                GroupId(0),
                run.plan.bisection.as_ref().unwrap(),
            );
            assert_eq!(
                (find_gap(&run).unwrap().metric.name.as_str(), wants_more),
                (metric, is_open)
            );
        }
    }
}
