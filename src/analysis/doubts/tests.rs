//! Doubts on runs that are made of events alone.

use super::hidden_failures::{is_certain, unlike_end};
use crate::analysis::Analysis;
use crate::model::{
    CellId, DoubtKind, Fate, ProcessEnd, ProcessRole, SampleRun, Signal, limited_opening,
};

/// Plays shuffled rounds under a limit. `seconds` is given the cell that runs, and the one that ran before it.
fn has_carry_over(
    chance: &mut fastrand::Rng,
    limit: f64,
    rounds: u32,
    seconds: impl Fn(usize, usize) -> f64,
) -> bool {
    let mut run = SampleRun::from(limited_opening(limit));
    run.begin();
    let mut before = 0;
    for _ in 0..rounds {
        let first = chance.usize(0..2);
        for cell in [first, 1 - first] {
            let noise = 1.0 + 0.1 * chance.f64();
            run.sample(cell, seconds(cell, before) * noise);
            before = cell;
        }
    }
    run.finish();

    let cell = Analysis::of(&run.state).cell(CellId(1));
    cell.doubt()
        .is_some_and(|doubt| doubt.kind() == DoubtKind::CarryOver)
}

/// How many of 200 seeded runs get the doubt.
fn doubted(limit: f64, rounds: u32, seconds: fn(usize, usize) -> f64) -> usize {
    let mut chance = fastrand::Rng::with_seed(1);
    (0..200)
        .filter(|_| has_carry_over(&mut chance, limit, rounds, seconds))
        .count()
}

#[test]
fn work_that_the_next_run_pays_for_is_a_doubt() {
    let pays_after_new = |_, before| if before == 1 { 3.0 } else { 1.0 };
    assert!(doubted(0.05, 29, pays_after_new) >= 198);
}

#[test]
fn an_order_that_matters_to_nobody_or_to_both_alike_is_no_doubt() {
    assert_eq!(doubted(0.01, 29, |_, _| 1.0), 0);

    let warm_after_itself = |cell, before| if cell == before { 0.9 } else { 1.0 };
    assert_eq!(doubted(0.05, 100, warm_after_itself), 0);
    // With a limit as fine as the noise, any error of the ratio changes the outcome.
    assert!(doubted(0.001, 100, warm_after_itself) <= 1);
}

/// How many of 500 seeded runs with duets get the doubt. The load changes from round to round, for both sides at once.
/// `seconds` is given the cell that runs, and the one that ran before it in the round.
fn doubted_beside_duets(seconds: impl Fn(usize, Option<usize>) -> f64) -> usize {
    let mut chance = fastrand::Rng::with_seed(1);
    let mut has_doubt = || {
        let mut run = SampleRun::from(limited_opening(0.01).with_duets());
        run.begin();
        for _ in 0..60 {
            let load = 1.0 + chance.f64();
            let first = chance.usize(0..2);
            run.sample(first, load * seconds(first, None));
            run.sample(1 - first, load * seconds(1 - first, Some(first)));
        }
        run.finish();

        let cell = Analysis::of(&run.state).cell(CellId(1));
        cell.doubt()
            .is_some_and(|doubt| doubt.kind() == DoubtKind::CarryOver)
    };
    (0..500).filter(|_| has_doubt()).count()
}

#[test]
fn beside_duets_neither_a_changing_load_nor_the_first_place_is_a_doubt() {
    for cost_of_first_place in [1.0, 1.08, 1.3] {
        let seconds = |_, before: Option<usize>| before.map_or(cost_of_first_place, |_| 1.0);
        assert!(doubted_beside_duets(seconds) <= 2);
    }

    let pays_after_new = |_, before| match before {
        Some(1) => 4.0,
        Some(_) => 1.0,
        None => 2.0,
    };
    assert!(doubted_beside_duets(pays_after_new) >= 495);
}

#[test]
fn a_dependence_that_leaves_the_outcome_as_it_is_is_no_doubt() {
    let pays_after_new = |_, before| if before == 1 { 1.3 } else { 1.0 };
    assert_eq!(doubted(0.5, 60, pays_after_new), 0);
}

fn end(program: &str, role: ProcessRole, fate: Fate) -> ProcessEnd {
    ProcessEnd {
        program: program.to_owned(),
        arguments: 0,
        role,
        fate,
        ends_stage: false,
    }
}

#[test]
fn a_call_with_other_words_counts_only_where_it_takes_the_place_of_a_success() {
    let call = |arguments, code| ProcessEnd {
        arguments,
        ..end("app", ProcessRole::InScript, Fate::Exited(code))
    };
    assert!(unlike_end(&[call(1, 1)], &[call(2, 0)]).is_some());
    assert!(unlike_end(&[call(1, 1), call(2, 0)], &[call(2, 0)]).is_none());
    assert!(unlike_end(&[call(1, 1)], &[call(2, 0), call(3, 1)]).is_none());
}

#[test]
fn a_failure_counts_by_its_role_and_by_what_the_other_side_did() {
    use Fate::{Excused, Exited, Signalled};
    use ProcessRole::{Helper, InCommand, InScript, PipedInCommand, PipedInScript};
    let (killed, crashed) = (Signalled(Signal(15)), Signalled(Signal(11)));

    let cases = [
        (PipedInCommand, ("app", Exited(2)), ("app", Exited(0)), true),
        (
            PipedInCommand,
            ("app", Exited(2)),
            ("app", Exited(2)),
            false,
        ),
        (PipedInCommand, ("app", Exited(2)), ("app", Excused), false),
        (PipedInCommand, ("app", killed), ("app", killed), true),
        (PipedInCommand, ("new", Exited(2)), ("old", Exited(0)), true),
        (
            PipedInCommand,
            ("new", Exited(2)),
            ("old", Exited(2)),
            false,
        ),
        (
            PipedInCommand,
            ("grep", Exited(1)),
            ("grep", Exited(0)),
            true,
        ),
        (
            PipedInCommand,
            ("grep", Exited(1)),
            ("awk", Exited(0)),
            false,
        ),
        (
            PipedInCommand,
            ("grep", Exited(2)),
            ("awk", Exited(0)),
            true,
        ),
        (PipedInScript, ("tail", killed), ("tail", killed), false),
        (InCommand, ("mkdir", Exited(1)), ("mkdir", Exited(0)), false),
        (InCommand, ("sleep", killed), ("app", Exited(0)), false),
        (InScript, ("app", Exited(1)), ("app", Exited(0)), true),
        (InScript, ("grep", Exited(1)), ("grep", Exited(0)), false),
        (InScript, ("git", Exited(128)), ("app", Exited(0)), false),
        (Helper, ("worker", crashed), ("app", Exited(0)), true),
        (Helper, ("worker", crashed), ("worker", crashed), false),
        (Helper, ("app", Exited(1)), ("app", Exited(0)), true),
        (Helper, ("app", Exited(1)), ("app", Exited(1)), false),
        (Helper, ("probe", Exited(1)), ("app", Exited(0)), false),
    ];
    for (role, (program, fate), (other_program, other_fate), is_doubt) in cases {
        let own = [end(program, role, fate)];
        let theirs = [end(other_program, role, other_fate)];
        let counts = is_certain(&own[0]) || unlike_end(&own, &theirs).is_some();
        assert_eq!(counts, is_doubt, "{own:?} {theirs:?}");
    }
}
