//! How often a command beats itself.

use std::cmp::Ordering;

use anyhow::Result;
use serde_json::Value;

use crate::bench::{Bench, number, seconds};

/// Student's t at 5%, two-sided, for 29 degrees of freedom: the fewest that Welch's test gives 30 runs a side.
const CRITICAL_T: f64 = 2.045;
const ROUNDS: u32 = 30;

/// How the second command stands to the first by Welch's test, on what hyperfine exported.
pub fn welch(results: &Value) -> Result<Ordering> {
    let of = |command: usize, figure: &str| {
        number(&results[command]["summary"]["time_wall_clock"][figure])
    };
    let error = ((of(0, "stddev")?.powi(2) + of(1, "stddev")?.powi(2)) / of(0, "count")?).sqrt();
    let gap = of(1, "mean")? - of(0, "mean")?;
    Ok(if gap.abs() > CRITICAL_T * error {
        gap.total_cmp(&0.0)
    } else {
        Ordering::Equal
    })
}

pub fn false_winners(bench: &Bench) -> Result<()> {
    let (tries, gzip) = (bench.tries(100, 2), bench.gzip()?);
    let arguments = format!("-w 1 -r {ROUNDS} -n a {gzip} -n b {gzip}");
    let (mut ours, mut theirs) = (0, 0);
    for _ in 0..tries {
        seconds(bench.fresh_run(&format!("time {arguments}"))?)?;
        let comparison = bench.json("bundle/benchmarks.json")?["comparisons"][0].take();
        // Only a try that could have named a winner counts.
        number(&comparison["low"])?;
        ours += usize::from(comparison["verdict"] == "faster" || comparison["verdict"] == "slower");
        theirs += usize::from(welch(&bench.hyperfine_results(&arguments)?)?.is_ne());
    }
    bench.figure(
        "gzip against itself: hyperfine with Welch's t-test",
        format!("{theirs} winners in {tries}"),
    );
    bench.target_of_tries(
        "gzip against itself: benchgate",
        format!("{ours} winners in {tries}"),
        "at most 5",
        ours <= 5,
    );
    Ok(())
}
