//! The results of runs that are made of events alone.

use super::{Analysis, Reason, Verdict, Warning};
use crate::model::{Better, CellId, SampleRun, Status};

fn verdict_of(run: &SampleRun) -> (Verdict, Option<f64>, Option<Reason>) {
    let cell = Analysis::of(&run.state).cell(CellId(1));
    let comparison = cell.comparisons[0].clone();
    let ratio = comparison.ratio.map(|ratio| ratio.value);
    (comparison.verdict, ratio, comparison.reason)
}

#[test]
fn verdicts_follow_the_interval_and_the_direction() {
    let verdict = |low, high, better| Verdict::of(Some((low, high)), 0.02, better);
    assert_eq!(verdict(1.001, 1.019, Better::Lower), Verdict::Equivalent);
    assert_eq!(verdict(0.5, 0.99, Better::Lower), Verdict::Faster);
    assert_eq!(verdict(0.5, 0.99, Better::Higher), Verdict::Slower);
    assert_eq!(verdict(0.9, 1.01, Better::Lower), Verdict::Inconclusive);
    assert_eq!(
        Verdict::of(None, 0.02, Better::Lower),
        Verdict::Inconclusive
    );
}

#[test]
fn partial_samples_or_a_value_of_zero_back_no_claim() {
    let mut run = SampleRun::new(&["a", "b"], 20);
    run.begin().rounds(&[2.0, 1.0], 10);
    assert_eq!(verdict_of(&run), (Verdict::Faster, Some(0.5), None));

    run.state.cut_short();
    let cancelled = Reason::NotCompleted {
        cell: CellId(1),
        status: Status::Cancelled,
    };
    assert_eq!(verdict_of(&run), (Verdict::Withheld, None, Some(cancelled)));

    let zero = Reason::UnusableValue {
        metric: "wall".to_owned(),
    };
    assert_eq!(
        verdict_of(&finished(&[1.0, 0.0], 1)),
        (Verdict::Withheld, None, Some(zero))
    );
}

#[test]
fn each_warning_comes_only_when_it_is_due() {
    let warnings_of = |seconds: &[f64]| {
        let mut run = SampleRun::new(&["a"], 12);
        run.begin();
        for value in seconds {
            run.round(&[*value]);
        }
        Analysis::of(&run.state).cell(CellId(0)).warnings.clone()
    };
    let rising: Vec<f64> = (10..22).map(f64::from).collect();

    assert_eq!(warnings_of(&[1.0, 1.1, 1.2].repeat(4)), []);
    assert_eq!(
        warnings_of(&rising),
        [Warning::Drift {
            change: 18.5 / 12.5
        }]
    );
    assert_eq!(warnings_of(&[5.0, 1.0, 1.1, 1.0]), [Warning::SlowFirstRun]);
    assert_eq!(warnings_of(&[0.001]), [Warning::NearTimeFloor]);
}

pub fn finished(seconds: &[f64], rounds: u32) -> SampleRun {
    let mut run = SampleRun::new(&["old", "new"][..seconds.len()], rounds);
    run.begin().rounds(seconds, rounds).finish();
    run
}
