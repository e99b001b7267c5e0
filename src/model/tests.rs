//! The fold, on runs that are made of events alone.

use super::*;

#[test]
fn an_unfinished_round_is_dropped_when_measuring_goes_on() {
    let mut run = SampleRun::new(&["a", "b"], 3);
    run.begin().round(&[1.0, 2.0]).sample(0, 9.0);
    run.event(Event::GroupStarted {
        group: GroupId(0),
        kept_rounds: 1,
        new_attempt: false,
    })
    .round(&[3.0, 4.0]);
    assert_eq!(run.state.cells.raw[0].series("wall"), [1.0, 3.0]);
    assert_eq!(run.state.groups.raw[0].breaks, [1]);
}

#[test]
fn a_repeated_round_is_inconsistent() {
    let mut run = SampleRun::new(&["a"], 3);
    run.begin().round(&[1.0]);
    let again = Record {
        at: 0,
        event: Event::Sample(Sample {
            round: 1,
            ..Sample::default()
        }),
    };
    assert_eq!(run.state.apply(&again), Err(Inconsistent::RoundOutOfOrder));
}

#[test]
fn a_check_that_has_failed_once_stays_failed() {
    let mut run = SampleRun::new(&["a"], 3);
    for passed in [true, false, true] {
        let check = CheckResult {
            name: "rows".into(),
            passed,
            ..CheckResult::default()
        };
        run.event(Event::Checked {
            cell: CellId(0),
            check: Box::new(check),
        });
    }

    let checks = &run.state.cells[CellId(0)].checks;
    assert_eq!(checks.len(), 1);
    assert!(!checks[0].passed);
}
