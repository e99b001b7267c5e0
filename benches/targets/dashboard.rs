//! What the dashboard costs: bytes, CPU, memory, and any change in the figures.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::bench::{Bench, in_turn, mebibytes, median, number, paired_ratio, seconds};
use crate::linux::OnTerminal;

const GLANCE: Duration = Duration::from_millis(250);

/// Bytes a second, and the share of a core, over a stretch of time.
fn watch(terminal: &OnTerminal, length: usize) -> Result<(f64, f64)> {
    let (start, bytes, cpu) = (
        Instant::now(),
        terminal.output().len(),
        terminal.own_cpu_seconds()?,
    );
    sleep(Duration::from_secs(length as u64));
    let (bytes, cpu) = (
        terminal.output().len() - bytes,
        terminal.own_cpu_seconds()? - cpu,
    );
    Ok((
        bytes as f64 / start.elapsed().as_secs_f64(),
        cpu / start.elapsed().as_secs_f64(),
    ))
}

pub fn traffic(bench: &Bench) -> Result<()> {
    let length = bench.size(15, 1);
    let during_rounds = |command: Command| {
        let terminal = OnTerminal::start(&command)?;
        sleep(Duration::from_millis(2500));
        watch(&terminal, length)
    };
    let arguments = "-r 30 -n a 'sleep 1' -n b 'sleep 1'";
    let (their_bytes, their_cpu) = during_rounds(bench.hyperfine(arguments)?)?;
    let (bytes, cpu) = during_rounds(bench.fresh_run(&format!("time {arguments}"))?)?;
    bench.figure(
        "terminal traffic during 1 s runs: hyperfine",
        format!("{their_bytes:.0} B/s"),
    );
    bench.target(
        "terminal traffic during 1 s runs",
        format!("{bytes:.0} B/s"),
        "at most 1000",
        bytes <= 1000.0,
    );
    let target = format!("at most hyperfine's {:.3}%", their_cpu * 100.0);
    bench.target(
        "own CPU during 1 s runs",
        format!("{:.3}% of a core", cpu * 100.0),
        &target,
        cpu <= their_cpu,
    );

    seconds(bench.benchgate("init")?)?;
    let mut terminal = OnTerminal::start(&bench.fresh_run("run")?)?;
    terminal.wait_for("MATRIX", GLANCE)?;
    sleep(Duration::from_secs(1));
    let (bytes, _) = watch(&terminal, bench.size(4, 1))?;
    bench.target(
        "terminal traffic at an idle gate",
        format!("{bytes:.0} B/s"),
        "none",
        bytes == 0.0,
    );
    Ok(())
}

pub fn disturbance(bench: &Bench) -> Result<()> {
    for (command, rounds) in [(bench.gzip()?, 80), ("/bin/true", 1000)] {
        let mut medians = [Vec::new(), Vec::new()];
        for turn in 0..bench.tries(20, 1) {
            for mode in in_turn(2, turn) {
                let flag = ["", "--plain"][mode];
                OnTerminal::start(
                    &bench.fresh_run(&format!("time {flag} -r {rounds} {command}"))?,
                )?
                .finish()?;
                medians[mode].push(number(&bench.measurement("wall")?["value"])?);
            }
        }
        let (ratio, words) = paired_ratio(&medians[0], &medians[1]);
        let what = format!("median of {command}, dashboard over --plain");
        bench.target(&what, words, "within 2%", (ratio - 1.0).abs() <= 0.02);
    }
    Ok(())
}

pub fn growth(bench: &Bench) -> Result<()> {
    let cost = |rounds: usize| {
        let (command, start) = (
            bench.fresh_run(&format!("time -r {rounds} /bin/true"))?,
            Instant::now(),
        );
        OnTerminal::start(&command)?.finish()?;
        anyhow::Ok(start.elapsed().as_secs_f64() / rounds as f64)
    };
    let few = bench.size(10_000, 100);
    // The short run is taken on both sides of the long one, which cancels a steady drift.
    let (before, long) = (cost(few)?, cost(few * 10)?);
    let memory = bench.measurement("peak_rss")?;
    let short = before.midpoint(cost(few)?);
    for (rounds, cost) in [(few, short), (few * 10, long)] {
        bench.figure(
            &format!("cost of a round at {rounds} rounds, dashboard on"),
            format!("{:.0} µs", cost * 1e6),
        );
    }
    bench.target(
        "the long run's over the short one's",
        format!("{:.3}", long / short),
        "at most 1.1",
        long / short <= 1.1,
    );

    let latest = memory["samples"]
        .as_array()
        .context("no samples")?
        .iter()
        .rev()
        .take(100);
    let ours = median(&latest.map(number).collect::<Result<Vec<_>>>()?);
    let theirs = number(
        &bench.hyperfine_results("-r 100 /bin/true")?[0]["summary"]["memory_peak_resident"]["median"],
    )?;
    let target = format!("at most hyperfine's {}", mebibytes(theirs));
    bench.target(
        "peak RSS reported in the long run's last rounds",
        mebibytes(ours),
        &target,
        ours <= theirs,
    );
    Ok(())
}

pub fn default_run(bench: &Bench) -> Result<()> {
    let flags = ["", "--rounds 1 --only-stage 1"][bench.size(0, 1)];
    let start = Instant::now();
    let memory = OnTerminal::start(&bench.fresh_run(&format!("run --auto {flags}"))?)?
        .finish_with_own_peak()?;
    let elapsed = start.elapsed().as_secs_f64();
    ensure!(
        bench.json("bundle/benchmarks.json")?["complete"] == true,
        "the default run is incomplete"
    );
    bench.target(
        "time of the default run",
        format!("{elapsed:.1} s"),
        "under 60 s",
        elapsed < 60.0,
    );
    bench.target(
        "its peak memory, dashboard on",
        format!("{:.1} MB", memory / 1e6),
        "under 30 MB",
        memory < 30e6,
    );
    Ok(())
}
