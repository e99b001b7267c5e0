//! How often a command beats itself.

use anyhow::Result;
use serde_json::Value;

use crate::bench::{Bench, number, seconds};

/// Student's t at 5%, two-sided, for 29 degrees of freedom: the fewest that Welch's test gives 30 runs a side.
const CRITICAL_T: f64 = 2.045;
const ROUNDS: u32 = 30;

fn welch_finds_a_winner(results: &Value) -> Result<bool> {
    let of = |command: usize, figure: &str| number(&results[command]["summary"]["time_wall_clock"][figure]);
    let error = ((of(0, "stddev")?.powi(2) + of(1, "stddev")?.powi(2)) / f64::from(ROUNDS)).sqrt();
    Ok((of(0, "mean")? - of(1, "mean")?).abs() > CRITICAL_T * error)
}

pub fn false_winners(bench: &Bench) -> Result<()> {
    let (tries, gzip) = (bench.size(100, 2), bench.gzip()?);
    let arguments = format!("-w 1 -r {ROUNDS} -n a {gzip} -n b {gzip}");
    let (mut ours, mut theirs) = (0, 0);
    for _ in 0..tries {
        seconds(bench.fresh_run(&format!("time {arguments}"))?)?;
        let comparison = bench.json("bundle/benchmarks.json")?["comparisons"][0].take();
        // Only a try that could have named a winner counts.
        number(&comparison["low"])?;
        ours += usize::from(comparison["verdict"] == "faster" || comparison["verdict"] == "slower");
        theirs += usize::from(welch_finds_a_winner(&bench.hyperfine_results(&arguments)?)?);
    }
    bench.figure("gzip against itself: hyperfine with Welch's t-test", format!("{theirs} winners in {tries}"));
    bench.target("gzip against itself: benchgate", format!("{ours} winners in {tries}"), "at most 5", ours <= 5);
    Ok(())
}
