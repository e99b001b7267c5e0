//! What a pass must rule out beyond the median, in seeded simulations that stop as a real run does.

use fastrand::Rng;

use super::{count, ending, noise, run_to_the_end, with_ratios, with_rounds, words};
use crate::analysis::{Analysis, LimitVerdict, Reason, Stopper, Verdict};
use crate::model::{
    CPU, CellId, DUET_CPU, DUET_REFERENCE_CPU, Event, Exit, Extra, Gauge, GroupId, IfUndecided,
    Opening, Sample, SampleRun, limited_opening,
};

/// The seconds of one run. Its threads share the work evenly.
#[derive(Clone, Copy)]
struct WallTimeParts {
    cpu: f64,
    queued: f64,
    blocked: f64,
    threads: u32,
}

/// Adds a round of the reference and the cell, with their times in the duet.
fn add_round(run: &mut SampleRun, parts: [WallTimeParts; 2], duet: [f64; 2]) {
    for (position, parts) in parts.into_iter().enumerate() {
        let mut metrics = vec![
            (CPU, parts.cpu),
            (DUET_CPU, duet[position]),
            (DUET_REFERENCE_CPU, duet[0]),
        ];
        if parts.threads == 1 {
            metrics.push((Gauge::Blocked.name(), parts.blocked));
        }
        let extra = Extra {
            metrics: metrics
                .into_iter()
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
            ..Extra::default()
        };

        let cell = CellId::from(position);
        let seconds = parts.cpu / f64::from(parts.threads) + parts.queued + parts.blocked;
        run.event(Event::Sample(Sample {
            cell,
            round: run.state.cells[cell].rounds() as u32 + 1,
            wall: (seconds * 1e9) as u64,
            extra: Some(Box::new(extra)),
            ..Sample::default()
        }));
    }
}

/// What a command does: its seconds of work by itself and in a duet, and those for which it is blocked.
#[derive(Clone, Copy)]
struct Program {
    cpu: f64,
    in_duet: f64,
    blocked: f64,
    /// The seconds that it is queued, beyond those that the load costs.
    queued: f64,
}

const WORKER: Program = Program {
    cpu: 0.06,
    in_duet: 0.06,
    blocked: 0.0002,
    queued: 0.0,
};

fn with_waiting(limit: f64) -> Opening {
    let mut opening = limited_opening(limit).with_duets();
    opening.plan_mut().groups[GroupId(0)].add_waiting();
    opening
}

/// A machine whose speed varies by a tenth, and on which a run is queued for up to as long as it works.
fn on_busy_machine(chance: &mut Rng, limit: f64, programs: [Program; 2]) -> SampleRun {
    run_to_the_end(with_waiting(limit), |run, _| {
        let parts = programs.map(|program| WallTimeParts {
            cpu: program.cpu * noise(chance, 0.1),
            queued: program.queued + program.cpu * chance.f64(),
            blocked: program.blocked + 0.0002 * chance.f64(),
            threads: 1,
        });
        add_round(
            run,
            parts,
            programs.map(|program| program.in_duet * noise(chance, 0.005)),
        );
    })
}

fn succeeds(run: &SampleRun) -> bool {
    ending(run).1 == Exit::Done
}

fn rounds(run: &SampleRun) -> u32 {
    run.state.whole_rounds(GroupId(0))
}

#[test]
fn on_a_busy_machine_equal_sides_pass_a_fine_limit_and_more_waiting_fails_it() {
    let sleeper = Program {
        blocked: 0.0032,
        ..WORKER
    };
    let verdicts = |new: Program, verdict: LimitVerdict| {
        count(100, |chance| {
            ending(&on_busy_machine(chance, 0.02, [WORKER, new])).0 == verdict
        })
    };
    assert!(verdicts(WORKER, LimitVerdict::Pass) >= 98);
    assert_eq!(verdicts(sleeper, LimitVerdict::Fail), 100);
}

#[test]
fn waiting_of_just_the_limit_is_decided_no_more_often_than_alpha_allows() {
    let at_limit = Program {
        blocked: WORKER.blocked + 0.02 * 0.0603,
        ..WORKER
    };
    let decided = count(100, |chance| {
        ending(&on_busy_machine(chance, 0.02, [WORKER, at_limit])).0 != LimitVerdict::Undecided
    });
    assert!(decided <= 5, "{decided}");
}

#[test]
fn what_duets_would_hide_does_not_get_through() {
    let sleeper = Program {
        blocked: 0.5,
        ..WORKER
    };
    let with_less_work = Program {
        cpu: 0.03,
        in_duet: 0.03,
        blocked: 0.6,
        queued: 0.0,
    };
    let with_other_path = Program {
        cpu: 0.07,
        ..WORKER
    };
    let with_lower_priority = Program {
        queued: 0.03,
        ..WORKER
    };

    for programs in [
        [sleeper, with_less_work],
        [WORKER, with_other_path],
        [WORKER, with_lower_priority],
    ] {
        assert_eq!(
            count(50, |chance| succeeds(&on_busy_machine(
                chance, 0.05, programs
            ))),
            0
        );
    }
}

#[test]
fn a_long_queue_dilutes_no_sleep_where_the_duets_disagree() {
    let run = run_to_the_end(with_waiting(0.02), |run, _| {
        let parts = [(0.06, 0.0), (0.0597, 0.003)].map(|(cpu, blocked)| WallTimeParts {
            cpu,
            queued: 0.2,
            blocked,
            threads: 1,
        });
        add_round(run, parts, [0.06, 0.06]);
    });
    assert_eq!(ending(&run), (LimitVerdict::Fail, Exit::TooSlow));
}

#[test]
fn the_estimate_of_a_blurred_wall_time_lets_no_more_work_through() {
    let ending_with = |more_work: f64, undecided: IfUndecided| {
        let run = run_to_the_end(with_rounds(12, undecided), |run, round| {
            let queues = [[0.1, 0.2], [0.2, 0.1], [0.2, 0.1]][round as usize % 3];
            let parts = [(0.06, queues[0]), (0.06 * more_work, queues[1])];
            let parts = parts.map(|(cpu, queued)| WallTimeParts {
                cpu,
                queued,
                blocked: 0.0,
                threads: 1,
            });
            add_round(run, parts, [1.0, 1.0]);
        });
        ending(&run)
    };

    let let_through = (LimitVerdict::Undecided, Exit::Done);
    assert_eq!(ending_with(1.0, IfUndecided::Estimate), let_through);
    assert_eq!(ending_with(1.19, IfUndecided::Pass), let_through);
    assert_eq!(
        ending_with(1.19, IfUndecided::Estimate),
        (LimitVerdict::Undecided, Exit::CellFailed)
    );
}

/// Equal duets, and ordinary runs whose CPU time is by turns so much more and less.
fn with_two_threads(swing: f64) -> SampleRun {
    let mut opening = with_waiting(0.02);
    opening.settings.rounds = Some(20);
    run_to_the_end(opening, |run, round| {
        let cpu = [1.0 + swing, 1.0 - swing][round as usize % 2];
        let parts = [1.0, cpu].map(|cpu| WallTimeParts {
            cpu,
            queued: 0.0,
            blocked: 0.0,
            threads: 2,
        });
        add_round(run, parts, [1.0, 1.0]);
    })
}

#[test]
fn with_threads_duets_alone_give_neither_a_pass_nor_equivalence() {
    let of_duets = |run: &SampleRun| {
        let comparison = Analysis::of(&run.state).cell(CellId(1)).comparisons[0].clone();
        (comparison.verdict, comparison.reason, ending(run).0)
    };
    assert_eq!(
        of_duets(&with_two_threads(0.01)),
        (Verdict::Equivalent, None, LimitVerdict::Pass)
    );

    let noisy = with_two_threads(0.08);
    assert_eq!(
        of_duets(&noisy),
        (
            Verdict::Inconclusive,
            Some(Reason::DuetsSeeOneCpu),
            LimitVerdict::Undecided
        )
    );
    assert!(words(&Analysis::of(&noisy.state)).contains("would pass a limit of 8%"));
}

/// Each side has so many slow runs in a hundred.
fn with_slow_runs(chance: &mut Rng, percents: [u32; 2]) -> SampleRun {
    run_to_the_end(limited_opening(0.05), |run, _| {
        run.round(&percents.map(|percent| {
            let seconds = if chance.u32(..100) < percent {
                1.0
            } else {
                0.1
            };
            seconds * noise(chance, 0.02)
        }));
    })
}

#[test]
fn one_slow_run_in_five_does_not_get_through_unless_the_reference_has_them_too() {
    assert!(count(300, |chance| succeeds(&with_slow_runs(chance, [0, 20]))) <= 2);
    assert!(count(100, |chance| succeeds(&with_slow_runs(chance, [5, 30]))) <= 2);
    assert!(count(100, |chance| succeeds(&with_slow_runs(chance, [10, 10]))) >= 97);
}

#[test]
fn slow_runs_get_60_seconds_from_the_round_of_the_pass_and_none_after_a_resume() {
    let ratio = |round: u32| if round <= 3 { 1.1 } else { 1.0 };
    let run = run_to_the_end(limited_opening(0.05), |run, round| {
        // With so many more events, a round takes 10 s.
        for _ in 0..98 {
            run.event(Event::Running {
                cell: CellId(0),
                round,
            });
        }
        run.round(&[1.0, ratio(round)]);
    });
    let mut earlier = limited_opening(0.05);
    earlier.settings.must_earn_pass = false;
    let without_them = with_ratios(earlier, ratio);

    assert_eq!(ending(&run).0, LimitVerdict::Pass);
    assert!(
        (5..=6).contains(&(rounds(&run) - rounds(&without_them))),
        "{}",
        rounds(&run)
    );
    assert!(!Stopper::new(&run.state).watch(GroupId(0))(&run.state));
}
