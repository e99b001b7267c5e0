//! How soon a gap of 1% is found: with duets, with ordinary rounds, and by hyperfine in the duets' time.

use std::cmp::Ordering;

use anyhow::Result;

use crate::bench::{Bench, median, number};
use crate::winners::welch;
use crate::workloads::{COMPRESSOR, Planted, WORKLOADS, beside_a_loop};

const GAP: f64 = 0.01;
const COMMAND_SECONDS: f64 = 0.06;
/// The default margin would call the gap none.
const SEARCH: &str = "-w 1 --until-decided --margin 0.5%";
const LONGEST_SEARCH_SECONDS: usize = 60;

pub fn sensitivity(bench: &Bench) -> Result<()> {
    let mut gains = Vec::new();
    for workload in &WORKLOADS {
        let planted = workload.plant(bench, COMMAND_SECONDS, GAP)?;
        for (is_busy, load) in [(false, "idle"), (true, "beside a busy loop")] {
            let size = format!(
                "{:.0} ms, and {:.2}% more",
                planted.seconds * 1e3,
                planted.gap * 100.0
            );
            bench.figure(&format!("{}, {load}", workload.name), size);
            let time_limit = (workload.name == COMPRESSOR.name).then_some(10.0);
            gains.push(beside_a_loop(is_busy, || {
                search(bench, &planted, time_limit)
            })?);
        }
    }
    let gain = median(&gains);
    let figure = format!("at least {gain:.1} times");
    bench.target(
        "the median case: ordinary rounds' time over duets'",
        figure,
        "10",
        gain >= 10.0,
    );
    copies(bench)
}

/// hyperfine's samples under Welch's test, with as many runs as fit into these seconds.
fn hyperfine_for(
    bench: &Bench,
    seconds: f64,
    run_seconds: f64,
    [old, new]: &[String; 2],
) -> Result<Ordering> {
    let runs = (seconds / (2.0 * run_seconds)).ceil().max(2.0);
    welch(&bench.hyperfine_results(&format!("-w 1 -r {runs} '{old}' '{new}'"))?)
}

/// Gives how many times as long ordinary rounds took, as far as they were waited for.
fn search(bench: &Bench, planted: &Planted, time_limit: Option<f64>) -> Result<f64> {
    let [old, new] = &planted.commands;
    let tries = bench.tries(10, 1);
    let longest = bench.size(LONGEST_SEARCH_SECONDS, 2) as f64;
    let (mut times, mut errors, mut verdicts, mut theirs) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..tries {
        let (seconds, mut results) = bench.timed(&format!(
            "{SEARCH} --duet --max-time {longest} '{old}' '{new}'"
        ))?;
        times.push(seconds);
        errors.push((number(&results["comparisons"][0]["ratio"])? - 1.0 - planted.gap) * 100.0);
        verdicts.push(results["comparisons"][0]["verdict"].take());
        theirs.push(hyperfine_for(
            bench,
            seconds,
            planted.seconds,
            &planted.commands,
        )?);
    }
    let in_time = verdicts
        .iter()
        .zip(&times)
        .filter(|(_, seconds)| time_limit.is_none_or(|limit| **seconds <= limit));
    let found = in_time.filter(|(verdict, _)| **verdict == "slower").count();
    let wrong = verdicts
        .iter()
        .filter(|verdict| **verdict == "faster" || **verdict == "equivalent")
        .count();
    let target = time_limit.map_or("9".to_owned(), |limit| format!("9 within {limit} s"));
    bench.target_of_tries(
        "  duets: found; wrong",
        format!("{found} of {tries}; {wrong}"),
        &target,
        found >= 9,
    );
    let slowest = times.iter().copied().fold(0.0, f64::max);
    bench.figure(
        "  duets: seconds, median and most",
        format!("{:.1}, {slowest:.1}", median(&times)),
    );
    let farthest = errors.iter().map(|error| error.abs()).fold(0.0, f64::max);
    let figure = format!("{:+.2}, {farthest:.2}", median(&errors));
    bench.target(
        "  duets: points off the gap, median and most",
        figure,
        "median 0.3",
        median(&errors).abs() <= 0.3,
    );
    let [right, wrong] = [Ordering::Greater, Ordering::Less]
        .map(|side| theirs.iter().filter(|it| **it == side).count());
    bench.figure(
        "  hyperfine in the same seconds: found; wrong",
        format!("{right} of {tries}; {wrong}"),
    );
    ordinary_search(bench, planted, median(&times), longest)
}

/// Each try ends at the target: ten times the duets' seconds.
fn ordinary_search(
    bench: &Bench,
    planted: &Planted,
    duet_seconds: f64,
    longest: f64,
) -> Result<f64> {
    let [old, new] = &planted.commands;
    let limit = (10.0 * duet_seconds).min(longest);
    let (mut times, mut words) = (Vec::new(), Vec::new());
    for _ in 0..bench.tries(3, 1) {
        let (seconds, results) =
            bench.timed(&format!("{SEARCH} --max-time {limit} '{old}' '{new}'"))?;
        times.push(seconds);
        words.push(format!(
            "{} at {seconds:.0} s",
            results["comparisons"][0]["verdict"]
                .as_str()
                .unwrap_or_default()
        ));
    }
    bench.figure("  ordinary rounds", words.join(", "));
    Ok(median(&times) / duet_seconds)
}

/// Every other try is beside a busy loop, and hyperfine has a turn after half of each kind.
fn copies(bench: &Bench) -> Result<()> {
    let planted = COMPRESSOR.plant(bench, COMMAND_SECONDS, 0.0)?;
    for copy in ["one", "two"] {
        std::fs::create_dir(bench.path(copy))?;
        std::fs::copy(which::which("gzip")?, bench.path(copy).join("gzip"))?;
    }
    let commands = ["one", "two"].map(|copy| format!("./{copy}/{}", planted.commands[0]));
    let arguments = format!(
        "-w 1 --duet --margin 0.5% --max-slowdown 1% '{}' '{}'",
        commands[0], commands[1]
    );
    let tries = bench.tries(100, 2);
    let (mut winners, mut failures, mut passes, mut times, mut theirs) =
        (0, 0, 0, Vec::new(), Vec::new());
    for turn in 0..tries {
        beside_a_loop(turn % 2 == 1, || -> Result<()> {
            let (seconds, results) = bench.timed(&arguments)?;
            let verdict = &results["comparisons"][0]["verdict"];
            winners += usize::from(verdict == "faster" || verdict == "slower");
            failures += usize::from(results["gate"]["outcome"] == "fail");
            passes += usize::from(results["gate"]["outcome"] == "pass");
            times.push(seconds);
            if turn % 4 < 2 {
                theirs.push(hyperfine_for(bench, seconds, planted.seconds, &commands)?);
            }
            Ok(())
        })?;
    }
    bench.target_of_tries(
        "two copies of gzip: winners",
        format!("{winners} in {tries}"),
        "at most 5",
        winners <= 5,
    );
    bench.target_of_tries(
        "  fails at a limit of 1%",
        format!("{failures} in {tries}"),
        "at most 1",
        failures <= 1,
    );
    bench.figure(
        "  passes, and the median seconds",
        format!("{passes} in {tries}, {:.1}", median(&times)),
    );
    let their_winners = theirs.iter().filter(|side| side.is_ne()).count();
    bench.figure(
        "  hyperfine in the same seconds: winners",
        format!("{their_winners} in {}", theirs.len()),
    );
    Ok(())
}
