//! Whether a pass is earned: more waiting and a slowdown in some runs get no exit code 0, and equal sides do.

use anyhow::Result;

use crate::bench::{Bench, median, number, seconds};
use crate::workloads::{COMPRESSOR, beside_a_loop};

const SOURCE: &str = include_str!("../../tests/programs/waiter.c");

/// The commands are short wherever a target leaves their length open.
const SHORT_SECONDS: f64 = 0.008;

/// What some tries of one command line came to.
struct Tries {
    count: usize,
    /// How many exited with 0.
    through: usize,
    undecided: usize,
    median_seconds: f64,
    median_rounds: f64,
}

pub fn passes(bench: &Bench) -> Result<()> {
    std::fs::write(bench.path("waiter.c"), SOURCE)?;
    seconds(bench.command("gcc", "-O1 -pthread waiter.c -o waiter")?)?;

    more_waiting(bench)?;
    equal_sides(bench)?;
    threads_and_a_pipe(bench)?;
    some_slow_runs(bench)
}

fn more_waiting(bench: &Bench) -> Result<()> {
    let old = waiter(bench, 0.02)?;
    let microseconds = 0.05 * usual_seconds(bench, &old)? * 1e6;
    let tries = Tries::of(
        bench,
        &format!("--duet --max-slowdown 2% '{old}' '{old} sleep={microseconds:.0}'"),
    )?;
    let what = "5% more wall time, --duet at 2%: exit 0";
    bench.target_of_tries(what, tries.words(), "none", tries.through == 0);
    Ok(())
}

fn equal_sides(bench: &Bench) -> Result<()> {
    let [gzip, _] = COMPRESSOR.plant(bench, 0.06, 0.0)?.commands;
    let tries = Tries::of(
        bench,
        &format!("--duet --max-slowdown 2% '{gzip}' '{gzip}'"),
    )?;
    bench.target_of_tries(
        "equal sides of 60 ms, --duet at 2%: exit 0",
        tries.words(),
        "at least 98, in a median of 15 s",
        tries.through >= 98 && tries.median_seconds <= 15.0,
    );
    Ok(())
}

fn threads_and_a_pipe(bench: &Bench) -> Result<()> {
    let threads = format!("{} threads=2", waiter(bench, SHORT_SECONDS)?);
    let [gzip, _] = COMPRESSOR.plant(bench, SHORT_SECONDS, 0.0)?.commands;
    let pipe = format!("{gzip} | cksum");

    for (name, shell, command) in [
        ("two threads", "-N", threads),
        ("a pipe", "--shell sh", pipe),
    ] {
        let tries = Tries::of(
            bench,
            &format!("--duet --max-slowdown 5% {shell} '{command}' '{command}'"),
        )?;
        let what = format!("equal sides of {name}, --duet at 5%: exit 0");
        bench.target_of_tries(&what, tries.words(), "at least 95", tries.through >= 95);
    }
    Ok(())
}

fn some_slow_runs(bench: &Bench) -> Result<()> {
    let old = waiter(bench, SHORT_SECONDS)?;
    let tries = Tries::of(bench, &format!("--max-slowdown 5% '{old}' '{old} slow=5'"))?;
    let what = "one run in five 10 times slower, at 5%: exit 0";
    bench.target_of_tries(what, tries.words(), "at most 2", tries.through <= 2);
    Ok(())
}

fn usual_seconds(bench: &Bench, command: &str) -> Result<f64> {
    bench.timed(&format!("-w 1 -r 15 '{command}'"))?;
    number(&bench.measurement("wall")?["value"])
}

/// A command of one thread that works for about so long.
fn waiter(bench: &Bench, seconds: f64) -> Result<String> {
    const TRIAL_STEPS: f64 = 10_000.0;
    let of_trial = usual_seconds(bench, &format!("./waiter {TRIAL_STEPS}"))?;
    Ok(format!("./waiter {:.0}", TRIAL_STEPS * seconds / of_trial))
}

impl Tries {
    /// Every other one is beside a busy loop.
    fn of(bench: &Bench, arguments: &str) -> Result<Self> {
        let count = bench.tries(100, 2);
        let mut through = 0;
        let mut undecided = 0;
        let mut times = Vec::new();
        let mut rounds = Vec::new();

        for turn in 0..count {
            let (seconds, results) = beside_a_loop(turn % 2 == 1, || bench.timed(arguments))?;
            through += usize::from(results["exit_code"] == 0);
            undecided += usize::from(results["gate"]["outcome"] == "undecided");
            times.push(seconds);
            rounds.push(number(&results["comparisons"][0]["pairs"])?);
        }
        Ok(Self {
            count,
            through,
            undecided,
            median_seconds: median(&times),
            median_rounds: median(&rounds),
        })
    }

    fn words(&self) -> String {
        format!(
            "{} of {} ({} undecided; medians {:.1} s, {:.0} rounds)",
            self.through, self.count, self.undecided, self.median_seconds, self.median_rounds
        )
    }
}
