//! How many layouts a group gets.
//!
//! Linking may take as long as measuring does, or 30 s for the whole run if that is more. The spacing is
//! settled before the first round, from costs alone, so no result has a say in it.

use crate::analysis::alpha::Alpha;
use crate::analysis::statistics::fewest_rounds;
use crate::model::{
    FixedCause, FixedLayout, GroupId, LayoutWish, Layouts, Measure, Purpose, RunState, Spacing,
};

/// Linking may take this long, however soon the rounds are over.
const FREE_SECONDS: f64 = 30.0;

/// Later links may be slower than the one that was tried.
const CAUTION: f64 = 1.15;

/// Nobody knows yet how many results a harness prints. These layouts can decide about 200.
const FEWEST_FOR_A_HARNESS: u32 = 16;

/// A harness whose results look promising gets about this many rounds.
const USUAL_MOST_FOR_A_HARNESS: u32 = 3 * FEWEST_FOR_A_HARNESS;

/// What a trial has shown of a group's costs, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayoutCosts {
    /// To link every side once.
    pub linking: f64,
    /// To run one round.
    pub round: f64,
}

/// The layouts of a group that has no rounds yet.
pub fn plan_layouts(run: &RunState, group: GroupId, costs: LayoutCosts) -> Layouts {
    let free_seconds = free_seconds(run);
    let rounds = most_rounds(run, group, costs.round, free_seconds);
    let needed = fewest_layouts(run, group).min(rounds);

    let layouts = match run.plan.groups[group].design.layouts {
        LayoutWish::Count(count) => count.get(),
        LayoutWish::Auto | LayoutWish::Off => {
            let affordable = affordable_layouts(costs, rounds, free_seconds);
            if affordable < needed {
                let seconds = f64::from(needed) * costs.linking;
                return Layouts::Fixed(FixedLayout::because(FixedCause::SlowLinks { seconds }));
            }
            affordable
        }
    };

    let spacing = Spacing::of(layouts, rounds);
    let first_layouts = needed.min(layouts).min(run.wanted_rounds(group));
    Layouts::Varied {
        spacing,
        fewest_rounds: spacing.rounds_of(first_layouts as usize) as u32,
    }
}

/// For how much longer the programs of a group may be linked, once its rounds are over.
pub fn seconds_left_for_linking(run: &RunState, group: GroupId) -> f64 {
    let progress = &run.groups[group];
    let linking = progress.link_ms as f64 / 1e3;
    let measuring = progress.rounds_ms as f64 / 1e3 - linking;
    measuring.max(free_seconds(run)) - linking
}

/// The most layouts in so many rounds whose links keep to their time, wherever the rounds stop.
pub(super) fn affordable_layouts(costs: LayoutCosts, rounds: u32, free_seconds: f64) -> u32 {
    let seconds = free_seconds.max(f64::from(rounds) * costs.round);
    let layouts = seconds / (CAUTION * costs.linking).max(f64::MIN_POSITIVE);
    (layouts as u32).min(rounds)
}

/// Each group's share of the free time. A search adds a group for each halving, and one to confirm.
fn free_seconds(run: &RunState) -> f64 {
    let is_counted = |group: &GroupId| {
        let design = &run.plan.groups[*group].design;
        design.has(Measure::Layouts) && !design.purpose.is_added_by_search()
    };
    let declared = run.included_groups().filter(is_counted).count() as u32;
    let added = match &run.plan.bisection {
        Some(search) => search.commits.next_power_of_two().ilog2() + 1,
        None => 0,
    };
    FREE_SECONDS / f64::from((declared + added).max(1))
}

/// The fewest layouts that bound the widest interval on which the group's outcome rests.
fn fewest_layouts(run: &RunState, id: GroupId) -> u32 {
    let group = &run.plan.groups[id];
    let whole = Alpha::of(&run.settings);
    let alpha = match (group.design.purpose, &run.plan.bisection) {
        (Purpose::Candidate { .. }, Some(search)) => {
            whole.for_each_candidate(search.commits).for_each_weighing()
        }
        (Purpose::History, _) => whole.for_each_step(group.cells.len()),
        _ => whole,
    };
    let for_results = match group.harness {
        Some(_) => FEWEST_FOR_A_HARNESS,
        None => 0,
    };
    fewest_rounds(alpha)
        .max(run.settings.fewest_rounds)
        .max(for_results)
}

/// About how many rounds the group has if nothing is ever decided.
fn most_rounds(run: &RunState, group: GroupId, round_seconds: f64, free_seconds: f64) -> u32 {
    let settings = &run.settings;
    let design = &run.plan.groups[group].design;
    let rule = &design.rounds;

    // The links take a part of any time that is set for the rounds.
    let rounds_within = |seconds: f64| {
        let for_measuring = (seconds - free_seconds).max(seconds / 2.0);
        (for_measuring / round_seconds) as u32
    };

    let mut most = 0;
    if settings.is_open_ended() || run.plan.bisection.is_some() {
        most = settings.max_rounds;
    } else if rule.lets_results_add_rounds(settings) && design.layouts.is_auto() {
        most = USUAL_MOST_FOR_A_HARNESS;
    } else if let Some(seconds) = rule.patience.filter(|_| run.has_patience(group)) {
        most = rounds_within(seconds * run.healthy_cells(group).count() as f64);
    }
    if let Some(seconds) = settings.max_time {
        most = most.min(rounds_within(seconds));
    }
    let most = most.min(rule.most.unwrap_or(u32::MAX));
    most.max(run.wanted_rounds(group))
}
