//! The results of runs that are made of events alone.

use super::*;
use crate::model::{Better, SampleRun};

fn verdict_of(run: &SampleRun) -> (Verdict, Option<f64>) {
    let cell = Analysis::of(&run.state).cell(CellId(1));
    (cell.comparisons[0].verdict, cell.comparisons[0].ratio)
}

#[test]
fn verdicts_follow_the_interval_and_the_direction() {
    let verdict = |low, high, better| Verdict::of(Some((low, high)), 0.02, better);
    assert_eq!(verdict(1.001, 1.019, Better::Lower), Verdict::Equivalent);
    assert_eq!(verdict(0.5, 0.99, Better::Lower), Verdict::Faster);
    assert_eq!(verdict(0.5, 0.99, Better::Higher), Verdict::Slower);
    assert_eq!(verdict(0.9, 1.01, Better::Lower), Verdict::Inconclusive);
    assert_eq!(Verdict::of(None, 0.02, Better::Lower), Verdict::Inconclusive);
}

#[test]
fn partial_samples_or_a_value_of_zero_back_no_claim() {
    let mut run = SampleRun::new(&["a", "b"], 20);
    run.begin().rounds(&[2.0, 1.0], 10);
    assert_eq!(verdict_of(&run), (Verdict::Faster, Some(0.5)));
    run.state.cut_short();
    assert_eq!(verdict_of(&run), (Verdict::Withheld, None));
    assert_eq!(verdict_of(&finished(&[1.0, 0.0], 1)), (Verdict::Withheld, None));
}

#[test]
fn each_warning_comes_only_when_it_is_due() {
    let warnings_of = |seconds: &[f64]| {
        let mut run = SampleRun::new(&["a"], 12);
        seconds.iter().fold(run.begin(), |run, value| run.round(&[*value]));
        Analysis::of(&run.state).cell(CellId(0)).warnings.join("\n")
    };
    assert_eq!(warnings_of(&[1.0, 1.1, 1.2].repeat(4)), "");
    assert!(warnings_of(&Vec::from_iter((10..22).map(f64::from))).starts_with("drift"));
    assert!(warnings_of(&[5.0, 1.0, 1.1, 1.0]).starts_with("slow first run"));
    assert!(warnings_of(&[0.001]).starts_with("near the launcher's floor"));
}

fn finished(seconds: &[f64], rounds: u32) -> SampleRun {
    let mut run = SampleRun::new(&["old", "new"][..seconds.len()], rounds);
    run.begin().rounds(seconds, rounds).finish();
    run
}

/// How many cells passed, were too slow, and could not be judged.
fn gate(run: SampleRun, earlier: Option<SampleRun>) -> [usize; 3] {
    let baseline = earlier.map(|earlier| Analysis::of(&earlier.state).as_baseline("before"));
    let found = Analysis::against(&run.state, baseline.as_ref()).slowdowns_past(0.1);
    [found.passed, found.too_slow.len(), found.unjudged.len()]
}

#[test]
fn only_a_whole_interval_past_the_limit_fails() {
    assert_eq!(gate(finished(&[1.0, 1.2], 8), None), [0, 1, 0]);
    assert_eq!(gate(finished(&[1.0, 1.05], 8), None), [1, 0, 0]);
    assert_eq!(gate(finished(&[1.0, 9.0], 7), None), [0, 0, 1]);
    assert_eq!(gate(finished(&[1.0], 8), None), [0, 0, 1]);
}

#[test]
fn a_shared_reference_cancels_drift_and_a_lone_tool_is_judged_on_its_median() {
    assert_eq!(gate(finished(&[2.0, 1.0], 8), Some(finished(&[1.0, 0.5], 8))), [1, 0, 0]);
    assert_eq!(gate(finished(&[0.5, 0.5], 8), Some(finished(&[1.0, 0.5], 8))), [0, 1, 0]);
    assert_eq!(gate(finished(&[1.2], 3), Some(finished(&[1.0], 3))), [0, 1, 0]);
}
