//! The stopping rule: whether a group that has its wanted rounds is to get another.
//!
//! It is a function of the group's design, the operator's settings and the evidence, and of nothing else.

use super::verdict::Verdict;
use crate::model::{Design, MOST_ROUNDS, Purpose, Settings, Spent};

/// A confirmation gets this many times the wanted rounds, as the size of its gap is reported too.
const CONFIRMATION_LENGTH: u32 = 2;

/// Layouts add their spread to every round, and one probe on the wrong side spoils a whole search. So its groups get this
/// many times the usual most of rounds.
const SEARCH_LENGTH_IN_LAYOUTS: u32 = 5;

/// A result that only looks promising is given up at this many times the rounds that bound its interval.
const PROMISE_LENGTH: u32 = 3;

/// Once the limit is met, the rounds that bound the share of slow runs may take this long.
pub(super) const MILLISECONDS_FOR_SLOW_RUNS: f64 = 60_000.0;

/// What the rounds of one group have shown so far. These are questions, as most answers are costly and seldom needed.
pub trait Evidence {
    fn spent(&self) -> Spent;

    /// Whether the latest layout is to have more rounds. It counts as one unit of evidence, and so is judged whole.
    fn is_within_layout(&self) -> bool;
    /// Whether the group is of a search, and has time left to link more layouts than were planned.
    fn may_search_more_layouts(&self) -> bool;

    /// Whether the group has only one cell, and so no verdict to wait for.
    fn is_alone(&self) -> bool;

    /// Whether its cells have a reference or a baseline to be set against.
    fn is_compared(&self) -> bool;

    /// Whether more rounds may bring a verdict: against the limit where the rounds run to that, else of any comparison.
    fn has_open_verdict(&self) -> bool;

    /// Where the rounds run to the limit: whether a cell is within it, and yet too many of its runs may be slow.
    fn may_hide_slow_runs(&self) -> bool;

    /// After how many rounds the last of its judgements first came within the limit.
    fn round_of_pass(&self) -> u32;

    /// The fewest rounds that bound the intervals of its named results. A group without a harness has none.
    fn fewest_rounds_for_results(&self) -> Option<u32>;

    /// Whether some named result has no verdict yet, but looks as if it has moved.
    fn has_promising_result(&self) -> bool;

    /// For the ends of a search: whether no gap is found yet, and more rounds may show one.
    fn may_yet_show_gap(&self) -> bool;

    /// For a candidate of a search: whether more rounds would help to tell its side.
    fn is_side_open(&self) -> bool;

    /// For a confirmation: how the suspect stands against its parent.
    fn verdict_on_suspect(&self) -> Option<Verdict>;
}

pub fn wants_another_round(design: &Design, settings: &Settings, evidence: &impl Evidence) -> bool {
    let rule = &design.rounds;
    let spent = evidence.spent();

    if spent.rounds >= rule.most.unwrap_or(MOST_ROUNDS)
        || settings.is_past_max_time(spent.milliseconds)
    {
        return false;
    }
    let is_counted_out = settings.rounds.is_some() && !settings.is_open_ended();
    let has_room = has_room_for_round(settings, spent, evidence);
    let may_be_asked_for_more = !is_counted_out && has_room;
    if may_be_asked_for_more && evidence.is_within_layout() {
        return true;
    }

    // A cell that runs alone takes all of its time.
    if rule.has_patience(settings, spent) && (evidence.is_alone() || evidence.has_open_verdict()) {
        return true;
    }
    if !has_room {
        return false;
    }

    match design.purpose {
        Purpose::Compare | Purpose::History => {
            results_want_more(design, settings, spent, evidence)
                || (settings.is_open_ended() && evidence.has_open_verdict())
                || slow_runs_want_more(design, spent, evidence)
        }
        Purpose::Ends => evidence.may_yet_show_gap(),
        Purpose::Candidate { .. } => evidence.is_side_open(),
        Purpose::Confirmation { .. } => match evidence.verdict_on_suspect() {
            Some(Verdict::Inconclusive) => true,
            Some(Verdict::Slower) => spent.rounds < CONFIRMATION_LENGTH * rule.wanted,
            Some(Verdict::Faster | Verdict::Equivalent | Verdict::Withheld) | None => false,
        },
        Purpose::Unknown(_) => false,
    }
}

fn has_room_for_round(settings: &Settings, spent: Spent, evidence: &impl Evidence) -> bool {
    if spent.rounds < settings.max_rounds {
        return true;
    }
    let most_of_search = settings.max_rounds.saturating_mul(SEARCH_LENGTH_IN_LAYOUTS);
    !settings.has_stated_max_rounds
        && spent.rounds < most_of_search
        && evidence.may_search_more_layouts()
}

/// The time is worked out from the rounds, so that a run that is resumed does not get it a second time.
fn slow_runs_want_more(design: &Design, spent: Spent, evidence: &impl Evidence) -> bool {
    if !evidence.may_hide_slow_runs() {
        return false;
    }
    let milliseconds_of_round = spent.milliseconds as f64 / f64::from(spent.rounds.max(1));
    let fits_if_begun_after = |round: u32| {
        let further_rounds = (spent.rounds + 1).saturating_sub(round);
        f64::from(further_rounds) * milliseconds_of_round <= MILLISECONDS_FOR_SLOW_RUNS
    };
    fits_if_begun_after(design.rounds.wanted) || fits_if_begun_after(evidence.round_of_pass())
}

/// Many named results share one chance of error, and so need more rounds than the plan can know.
fn results_want_more(
    design: &Design,
    settings: &Settings,
    spent: Spent,
    evidence: &impl Evidence,
) -> bool {
    let Some(fewest) = evidence.fewest_rounds_for_results() else {
        return false;
    };
    let may_add_rounds = design.rounds.lets_results_add_rounds(settings);

    if spent.rounds < fewest {
        // A limit must be able to fail, however few rounds were asked for.
        let has_limit = settings.max_slowdown.is_some();
        return (may_add_rounds || has_limit) && evidence.is_compared();
    }
    may_add_rounds && spent.rounds < PROMISE_LENGTH * fewest && evidence.has_promising_result()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{RoundRule, ToolId, seeded};

    /// Evidence that gives one answer to every question of whether something is still open.
    struct Uniform {
        spent: Spent,
        is_open: bool,
        has_layouts: bool,
    }

    impl Evidence for Uniform {
        fn spent(&self) -> Spent {
            self.spent
        }

        fn is_within_layout(&self) -> bool {
            false
        }

        fn may_search_more_layouts(&self) -> bool {
            self.has_layouts
        }

        fn is_alone(&self) -> bool {
            false
        }

        fn is_compared(&self) -> bool {
            true
        }

        fn has_open_verdict(&self) -> bool {
            self.is_open
        }

        fn may_hide_slow_runs(&self) -> bool {
            self.is_open
        }

        fn round_of_pass(&self) -> u32 {
            0
        }

        fn fewest_rounds_for_results(&self) -> Option<u32> {
            Some(if self.is_open { 20 } else { 0 })
        }

        fn has_promising_result(&self) -> bool {
            self.is_open
        }

        fn may_yet_show_gap(&self) -> bool {
            self.is_open
        }

        fn is_side_open(&self) -> bool {
            self.is_open
        }

        fn verdict_on_suspect(&self) -> Option<Verdict> {
            Some(if self.is_open {
                Verdict::Inconclusive
            } else {
                Verdict::Equivalent
            })
        }
    }

    const PURPOSES: [Purpose; 5] = [
        Purpose::Compare,
        Purpose::History,
        Purpose::Ends,
        Purpose::Candidate {
            tool: ToolId(2),
            fork: None,
        },
        Purpose::Confirmation { tool: ToolId(2) },
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn rounds_go_on_just_while_something_is_open_and_there_is_room(
            purpose in prop::sample::select(&PURPOSES[..]),
            most in prop::option::of(1..60_u32),
            max_rounds in 1..60_u32,
            max_time in prop::option::of(1..60_u32),
            rounds in 0..60_u32,
            is_open: bool,
            has_layouts: bool,
            has_stated_max_rounds: bool,
        ) {
            let rule = RoundRule { wanted: 10, most, patience: None, grows_for_results: true };
            let design = Design { purpose, rounds: rule, ..Design::default() };
            let settings = Settings {
                until_decided: true,
                max_rounds,
                has_stated_max_rounds,
                max_time: max_time.map(f64::from),
                ..Settings::default()
            };
            let spent = Spent { rounds, milliseconds: u64::from(rounds) * 1000, healthy_cells: 2 };

            let max_rounds = if has_layouts && !has_stated_max_rounds { 5 * max_rounds } else { max_rounds };
            let has_room = [most, Some(max_rounds), max_time].into_iter().flatten().all(|end| rounds < end);
            let evidence = Uniform { spent, is_open, has_layouts };
            let is_wanted = wants_another_round(&design, &settings, &evidence);
            prop_assert_eq!(is_wanted, is_open && has_room);
        }
    }
}
