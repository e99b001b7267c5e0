//! The functions in which harnesses call the code that they time. What lies outside them is their own bookkeeping.

use lazy_regex::regex_is_match;

use crate::model::{Frame, StackSample};

fn is_timing_loop(frame: &Frame) -> bool {
    let is_native = regex_is_match!(
        r"^criterion::.*Bencher.*::iter|^divan::.*bench_loop|^testing\.\(\*B\)\.runN$|^benchmark::internal::BenchmarkInstance::Run$|^Catch::Benchmark::.*measure",
        &frame.name
    );
    let is_of_pytest =
        frame.file.starts_with("pytest_benchmark/") && frame.name.ends_with(".runner");
    is_native
        || is_of_pytest
        || frame.file.starts_with("tinybench/")
        || frame.name.ends_with("_jmhStub")
}

/// Keeps only the samples within a timing loop, each from that loop on. Where none is seen, all stay.
pub fn keep_timed_samples(samples: &mut Vec<StackSample>) {
    let loop_in = |sample: &StackSample| sample.frames.iter().position(is_timing_loop);
    if samples.iter().all(|sample| loop_in(sample).is_none()) {
        return;
    }
    samples.retain_mut(|sample| {
        let Some(start) = loop_in(sample) else {
            return false;
        };
        sample.frames.drain(..start);
        true
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_harness_does_around_its_loop_is_left_out() {
        let timed = StackSample::written("testing.(*B).runN parse", 1.0);
        let mut samples = vec![
            StackSample::written("main testing.(*B).runN parse", 1.0),
            StackSample::written("main report", 1.0),
        ];
        keep_timed_samples(&mut samples);
        assert_eq!(samples, [timed]);

        let mut samples = vec![StackSample::written("main parse", 1.0)];
        keep_timed_samples(&mut samples);
        assert_eq!(samples.len(), 1);
    }
}
