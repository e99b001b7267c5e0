//! Slow runs that a gain, a count of rounds or a baseline could hide, and noise that must not pass for them.

use fastrand::Rng;

use super::{against, count, ending, noise, run_to_the_end, with_ratios, with_rounds, words};
use crate::analysis::{Analysis, LimitTerms, Outcome};
use crate::model::{Exit, GroupId, IfUndecided, Opening, SampleRun, limited_opening};

fn succeeds(run: &SampleRun) -> bool {
    ending(run).1 == Exit::Done
}

/// A run of so many seconds that the machine holds up in so many cases of a hundred, by up to ten seconds.
fn stalled(chance: &mut Rng, seconds: f64, percent: u32) -> f64 {
    let stall = if chance.u32(..100) < percent {
        0.2 * 50_f64.powf(chance.f64())
    } else {
        0.0
    };
    seconds * noise(chance, 0.02) + stall
}

/// The reference takes a second, and the same noise falls on both sides.
fn beside_busy_loop(chance: &mut Rng, opening: Opening, seconds: f64, percent: u32) -> SampleRun {
    run_to_the_end(opening, |run, _| {
        run.round(&[1.0, seconds].map(|seconds| 0.01 * stalled(chance, seconds, percent)));
    })
}

#[test]
fn noise_that_throws_rounds_both_ways_seldom_holds_back_a_pass() {
    let mut shortfalls = Vec::new();
    for percent in [10, 20, 35] {
        for seconds in [1.0, 0.2] {
            let passes = count(500, |chance| {
                let counted = with_rounds(30, IfUndecided::Pass);
                succeeds(&beside_busy_loop(chance, counted, seconds, percent))
            });
            let open_passes = count(100, |chance| {
                succeeds(&beside_busy_loop(
                    chance,
                    limited_opening(0.05),
                    seconds,
                    percent,
                ))
            });
            println!("{percent}% stalled, at {seconds}: {passes} of 500 and {open_passes} of 100");
            if passes < 490 || open_passes < 98 {
                shortfalls.push((percent, seconds));
            }
        }
    }
    assert_eq!(shortfalls, []);
}

#[test]
fn a_gain_makes_up_for_no_slow_run_and_costs_no_rounds() {
    for usual in [0.6, 0.15] {
        let with_slow_runs = count(100, |chance| {
            let ratio = |_| {
                if chance.u32(..5) == 0 {
                    15.0
                } else {
                    usual * noise(chance, 0.1)
                }
            };
            succeeds(&with_ratios(limited_opening(0.05), ratio))
        });
        assert!(with_slow_runs <= 2, "{usual}: {with_slow_runs}");

        let without = with_ratios(limited_opening(0.05), |_| usual);
        assert!(succeeds(&without));
        assert_eq!(without.state.whole_rounds(GroupId(0)), 29);
    }
}

#[test]
fn counted_rounds_that_have_seen_many_slow_runs_do_not_pass() {
    let with = |slow_rounds: u32, quick_rounds: u32| {
        with_ratios(with_rounds(30, IfUndecided::Pass), |round| match round {
            _ if round <= slow_rounds => 15.0,
            _ if round > 30 - quick_rounds => 0.6,
            _ => 1.0,
        })
    };
    assert!(!succeeds(&with(6, 0)));
    assert!(!succeeds(&with(6, 3)));

    let few = with(2, 1);
    assert!(succeeds(&few));
    assert!(
        words(&Analysis::of(&few.state))
            .contains("worse in 2 of 30 rounds, and its reference in 1")
    );
}

fn alone(rounds: u32, mut seconds: impl FnMut(u32) -> f64) -> SampleRun {
    let mut run = SampleRun::new(&["a"], rounds);
    run.begin();
    for round in 1..=rounds {
        run.round(&[seconds(round)]);
    }
    run.finish();
    run
}

#[test]
fn one_round_of_a_baseline_is_no_slow_end() {
    let slow_in = |every: u32| {
        alone(30, |round| {
            if round.is_multiple_of(every) {
                15.0
            } else {
                1.0
            }
        })
    };
    for (rounds, slow_round, every) in [(10, 1, 5), (15, 7, 3), (30, 0, 5), (30, 7, 5)] {
        let earlier = alone(rounds, |round| if round == slow_round { 15.0 } else { 1.0 });
        let outcome = against(&slow_in(every), &earlier).outcome();
        assert_eq!(outcome, Outcome::HeldBack, "{rounds} {slow_round}");
    }
}

#[test]
fn a_run_within_a_wide_limit_is_no_slow_run_against_a_baseline() {
    let baseline = Analysis::of(&alone(12, |_| 1.0).state).as_baseline("before");
    let terms = LimitTerms {
        limit: 2.0,
        undecided: IfUndecided::Estimate,
    };
    for (seconds, outcome) in [(2.5, Outcome::Pass), (10.0, Outcome::HeldBack)] {
        let later = alone(30, |round| if round > 22 { seconds } else { 1.0 });
        let analysis = Analysis::against(&later.state, Some(&baseline), Some(terms));
        assert_eq!(analysis.slowdowns().unwrap().outcome(), outcome);
    }
}

#[test]
fn a_baseline_with_the_same_noise_seldom_holds_back_a_pass() {
    for percent in [2, 10, 20] {
        let passes = count(500, |chance| {
            let [earlier, later] = [(); 2].map(|()| alone(30, |_| stalled(chance, 1.0, percent)));
            against(&later, &earlier).outcome().exit() == Exit::Done
        });
        println!("{percent}% stalled, against a baseline: {passes} of 500");
        assert!(passes >= 490, "{percent}: {passes}");
    }
}
