//! The limit's outcomes, and its error rates in seeded simulations that stop as a real run does.

mod earning;
mod far;

use fastrand::Rng;

use super::*;
use crate::analysis::tests::finished;
use crate::analysis::{Analysis, LimitVerdict, Stopper, Verdict};
use crate::display::{gathered_warnings, limit_statements};
use crate::model::{
    CellId, Event, Exit, GroupId, IfUndecided, Opening, SampleRun, limited_opening,
};

use LimitVerdict::{Fail, Pass, Undecided};

/// Adds rounds for as long as the engine would.
fn run_to_the_end(opening: Opening, mut add_round: impl FnMut(&mut SampleRun, u32)) -> SampleRun {
    let mut run = SampleRun::from(opening);
    run.begin();
    let stopper = Stopper::new(&run.state);
    let wants_more = stopper.watch(GroupId(0));
    let mut round = 0;
    while round < run.state.wanted_rounds(GroupId(0)) || wants_more(&run.state) {
        round += 1;
        add_round(&mut run, round);
    }
    run.finish();
    run
}

/// `new` takes this many times as long as `old` in each round.
fn with_ratios(opening: Opening, mut ratio: impl FnMut(u32) -> f64) -> SampleRun {
    run_to_the_end(opening, |run, round| {
        run.round(&[1.0, ratio(round)]);
    })
}

fn with_rounds(rounds: u32, undecided: IfUndecided) -> Opening {
    let mut opening = limited_opening(0.05);
    opening.settings.rounds = Some(rounds);
    opening.settings.undecided = undecided;
    opening
}

fn found(run: &SampleRun) -> Slowdowns {
    Analysis::of(&run.state).slowdowns().unwrap().clone()
}

fn ending(run: &SampleRun) -> (LimitVerdict, Exit) {
    (found(run).verdict(), found(run).outcome().exit())
}

/// All that is said of the limit.
fn words(analysis: &Analysis) -> String {
    let statements = limit_statements(analysis, analysis.slowdowns().unwrap());
    statements.into_iter().map(|(_, text)| text).collect()
}

/// The words for a run that is undecided and let through.
fn words_of_undecided(run: &SampleRun) -> String {
    assert_eq!(found(run).outcome(), Outcome::LetThrough);
    words(&Analysis::of(&run.state))
}

fn warnings(run: &SampleRun) -> String {
    gathered_warnings(&Analysis::of(&run.state)).concat()
}

/// A factor that is as often above 1 as below it, by up to this share.
fn noise(chance: &mut Rng, share: f64) -> f64 {
    1.0 + share * (2.0 * chance.f64() - 1.0)
}

/// How many of so many seeded tries have this property.
fn count(tries: u64, has_property: impl Fn(&mut Rng) -> bool) -> usize {
    (0..tries)
        .filter(|seed| has_property(&mut Rng::with_seed(*seed)))
        .count()
}

fn noisy(chance: &mut Rng, slowdown: f64) -> SampleRun {
    with_ratios(limited_opening(0.05), |_| {
        slowdown * noise(chance, 0.2) / noise(chance, 0.2)
    })
}

#[test]
fn the_whole_interval_must_be_on_one_side_of_the_limit() {
    let steady = |ratio: f64, rounds| {
        ending(&with_ratios(with_rounds(rounds, IfUndecided::Pass), |_| {
            ratio
        }))
    };
    assert_eq!(steady(1.06, 8), (Fail, Exit::TooSlow));
    assert_eq!(steady(1.05, 8), (Pass, Exit::Done));
    assert_eq!(steady(0.5, 8), (Pass, Exit::Done));
    assert_eq!(steady(9.0, 7), (Undecided, Exit::CellFailed));
}

#[test]
fn an_undecided_limit_exits_as_it_was_told_to() {
    use IfUndecided as If;
    for (usual, exits) in [(1.3, [0, 1, 1]), (1.01, [0, 1, 0])] {
        for (undecided, exit) in [If::Pass, If::Fail, If::Estimate].into_iter().zip(exits) {
            let run = with_ratios(with_rounds(10, undecided), |round| {
                [0.9, 1.2].get(round as usize - 1).map_or(usual, |it| *it)
            });
            assert_eq!(
                (ending(&run).0, ending(&run).1 as u8),
                (Undecided, exit),
                "{usual} {undecided}"
            );
        }
    }
}

#[test]
fn the_rounds_that_it_asks_for_are_about_those_that_it_takes() {
    let ratio = |round: u32| if round.is_multiple_of(4) { 1.1 } else { 1.0 };
    let early = words_of_undecided(&with_ratios(with_rounds(12, IfUndecided::Pass), ratio));
    assert!(early.contains("may be up to 10.0% slower"), "{early}");
    let asked: u32 = lazy_regex::regex_captures!(r"About (\d+) more", &early)
        .unwrap()
        .1
        .parse()
        .unwrap();
    let taken = with_ratios(limited_opening(0.05), ratio)
        .state
        .whole_rounds(GroupId(0))
        - 12;
    assert!(asked.abs_diff(taken) <= taken / 3, "{asked} and {taken}");
    let even = with_ratios(with_rounds(12, IfUndecided::Pass), |round| {
        [1.0, 1.1][round as usize % 2]
    });
    assert!(words_of_undecided(&even).contains("no number of more rounds"));
}

#[test]
fn under_noise_of_a_fifth_no_large_slowdown_gets_through_and_equal_tools_do() {
    assert_eq!(
        count(200, |chance| ending(&noisy(chance, 1.25)).1 == Exit::Done),
        0
    );
    assert!(count(200, |chance| ending(&noisy(chance, 1.0)).1 != Exit::Done) <= 4);
}

#[test]
fn a_slowdown_of_just_the_limit_is_decided_no_more_often_than_alpha_allows() {
    let decided = count(300, |chance| ending(&noisy(chance, 1.05)).0 != Undecided);
    assert!((1..=15).contains(&decided), "{decided}");
}

#[test]
fn a_change_that_hits_a_few_runs_hard_never_passes() {
    for share in [0.2, 0.25, 0.4] {
        let mut opening = limited_opening(0.05);
        opening.settings.undecided = IfUndecided::Pass;
        let run = with_ratios(opening, |round| {
            if (f64::from(round) * share).fract() < share - 1e-9 {
                3.0
            } else {
                1.0
            }
        });
        assert_eq!(ending(&run), (Undecided, Exit::CellFailed), "{share}");
        assert!(warnings(&run).contains("lopsided: new had over 1.5 times"));
    }
}

#[test]
fn a_wide_limit_hides_no_tail_and_allows_a_gap_with_its_noise() {
    let wide = || {
        let mut opening = with_rounds(100, IfUndecided::Fail);
        opening.settings.max_slowdown = Some(0.6);
        opening
    };
    let with_tail = with_ratios(
        wide(),
        |round| if round.is_multiple_of(4) { 10.0 } else { 1.0 },
    );
    assert_eq!(ending(&with_tail), (Undecided, Exit::CellFailed));
    assert_eq!(
        count(20, |chance| ending(
            &with_ratios(wide(), |_| 1.4 * noise(chance, 0.15))
        )
        .0 == Pass),
        20
    );
}

#[test]
fn a_cell_that_only_the_baseline_has_is_counted() {
    assert_eq!(
        against(&finished(&[1.0], 10), &finished(&[1.0, 1.0], 10)).dropped,
        1
    );
}

#[test]
fn far_rounds_that_favour_the_change_or_neither_side_do_not_hold_it_back() {
    for (far, is_marked) in [([0.3, 0.3], true), ([0.3, 3.0], false)] {
        let run = with_ratios(with_rounds(100, IfUndecided::Fail), |round| {
            *far.get(round as usize % 10).unwrap_or(&1.0)
        });
        assert_eq!(ending(&run), (Pass, Exit::Done));
        assert_eq!(warnings(&run).contains("lopsided: old had"), is_marked);
    }
}

#[test]
fn the_time_limit_ends_the_rounds_and_a_pause_does_not_count() {
    let mut opening = limited_opening(0.05);
    opening.settings.max_time = Some(5.0);
    // The first run takes 1 s, and each later event 0.1 s.
    let open = |round: u32| [1.0, 1.1][round as usize % 2];
    assert_eq!(
        with_ratios(opening.clone(), open)
            .state
            .whole_rounds(GroupId(0)),
        21
    );
    let mut paused = SampleRun::from(opening);
    paused.begin().round(&[0.1, 0.1]);
    (0..100)
        .fold(&mut paused, |run, _| {
            run.event(Event::Paused { paused: true })
        })
        .round(&[0.1, 0.1]);
    assert_eq!(paused.state.groups[GroupId(0)].rounds_ms, 400);
}

/// Wall time has ten times the noise of the duets.
fn duets(chance: &mut Rng, limit: f64, [in_wall, in_cpu]: [f64; 2]) -> SampleRun {
    let mut opening = limited_opening(limit).with_duets();
    opening.settings.margin = 0.005;
    run_to_the_end(opening, |run, _| {
        let wall = [1.0, in_wall].map(|seconds| seconds * noise(chance, 0.1));
        run.duet_round(
            wall,
            [1.0, in_cpu].map(|seconds| seconds * noise(chance, 0.01)),
        );
    })
}

#[test]
fn equal_duets_seldom_have_a_winner_or_fail_a_fine_limit() {
    let has_winner = |run: SampleRun| {
        let verdict = Analysis::of(&run.state).cell(CellId(1)).comparisons[0].verdict;
        matches!(verdict, Verdict::Faster | Verdict::Slower)
    };
    assert!(count(200, |chance| has_winner(duets(chance, 0.01, [1.0, 1.0]))) <= 10);
    assert!(
        count(200, |chance| ending(&duets(chance, 0.01, [1.0, 1.0])).0
            == Fail)
            <= 2
    );
    assert_eq!(
        count(50, |chance| ending(&duets(chance, 0.01, [1.02, 1.02])).0
            == Fail),
        50
    );
}

#[test]
fn an_earlier_run_passes_by_its_duets_and_gives_the_bound_on_wall_time() {
    let mut opening = limited_opening(0.01).with_duets();
    opening.settings.must_earn_pass = false;
    let run = run_to_the_end(opening, |run, round| {
        run.duet_round([1.0, [0.9, 1.1][round as usize % 2]], [1.0, 1.0]);
    });
    assert_eq!(run.state.whole_rounds(GroupId(0)), 10);
    assert_eq!(ending(&run), (Pass, Exit::Done));
    assert!(
        words(&Analysis::of(&run.state))
            .contains("That is about CPU work. In wall time, the bound is")
    );
}

#[test]
fn a_slowdown_that_duets_cannot_see_never_gets_through() {
    assert_eq!(
        count(200, |chance| ending(&duets(chance, 0.05, [1.3, 1.0])).1
            == Exit::Done),
        0
    );
    // This one is hardly past the limit.
    let run = run_to_the_end(limited_opening(0.05).with_duets(), |run, round| {
        run.duet_round([1.0, [1.04, 1.1][round as usize % 2]], [1.0, 1.0]);
    });
    assert_eq!(ending(&run), (Undecided, Exit::CellFailed));
    assert!(warnings(&run).contains("not CPU work"));
}

/// The reference's program has this hash, or none.
fn hashed(mut run: SampleRun, hash: Option<&str>) -> SampleRun {
    let hashes = hash
        .into_iter()
        .map(|hash| ("old".to_owned(), hash.to_owned()))
        .collect();
    run.event(Event::Programs {
        cell: CellId(0),
        hashes,
    });
    run
}

const TEN_PERCENT: LimitTerms = LimitTerms {
    limit: 0.1,
    undecided: IfUndecided::Estimate,
};

fn against(run: &SampleRun, earlier: &SampleRun) -> Slowdowns {
    let baseline = Analysis::of(&earlier.state).as_baseline("before");
    Analysis::against(&run.state, Some(&baseline), Some(TEN_PERCENT))
        .slowdowns()
        .unwrap()
        .clone()
}

#[test]
fn only_a_reference_that_is_unchanged_and_has_not_moved_cancels_drift() {
    for (seconds, hashes, exit) in [
        ([1.08, 0.58], [Some("a"), Some("a")], Exit::Done),
        ([0.92, 0.52], [Some("a"), Some("a")], Exit::TooSlow),
        ([2.0, 1.0], [Some("a"), Some("a")], Exit::CellFailed),
        ([0.5, 0.5], [Some("a"), Some("a")], Exit::CellFailed),
        ([8.0, 0.5], [Some("a"), Some("b")], Exit::TooSlow),
        ([8.0, 0.5], [None, None], Exit::TooSlow),
        ([0.5, 0.5], [Some("a"), Some("b")], Exit::Done),
    ] {
        let earlier = hashed(finished(&[1.0, 0.5], 10), hashes[0]);
        assert_eq!(
            against(&hashed(finished(&seconds, 10), hashes[1]), &earlier)
                .outcome()
                .exit(),
            exit,
            "{seconds:?} {hashes:?}"
        );
    }
}

#[test]
fn medians_are_judged_by_their_intervals() {
    let lone = |chance: &mut Rng, seconds: f64| {
        let mut run = SampleRun::new(&["a"], 10);
        (0..10)
            .fold(run.begin(), |run, _| {
                run.round(&[seconds * noise(chance, 0.3)])
            })
            .finish();
        run
    };
    let fails = |chance: &mut Rng, seconds| {
        against(&lone(chance, seconds), &lone(chance, 1.0)).verdict() == Fail
    };
    assert_eq!(
        [
            count(100, |chance| fails(chance, 1.0)),
            count(100, |chance| fails(chance, 3.0))
        ],
        [0, 100]
    );
    let run = finished(&[1.2], 10);
    let short = Analysis::of(&finished(&[1.0], 3).state).as_baseline("before");
    let analysis = Analysis::against(&run.state, Some(&short), Some(TEN_PERCENT));
    assert_eq!(analysis.slowdowns().unwrap().outcome(), Outcome::HeldBack);
    assert!(words(&analysis).contains("the baseline needs more rounds"));
}

#[test]
fn rounds_stop_when_only_the_baseline_is_in_the_way() {
    let mut earlier = SampleRun::new(&["old", "new"], 10);
    (0..10)
        .fold(earlier.begin(), |run, round| {
            run.round(&[[0.5, 2.0][round % 2]; 2])
        })
        .finish();
    let baseline = Some(Analysis::of(&earlier.state).as_baseline("before"));
    let run = with_ratios(
        Opening {
            baseline,
            ..limited_opening(0.05)
        },
        |_| 1.0,
    );
    assert_eq!(
        (ending(&run).0, run.state.whole_rounds(GroupId(0))),
        (Undecided, 10)
    );
}
