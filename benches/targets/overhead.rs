//! What timing `/bin/true` reports, and what it costs.

use anyhow::Result;

use crate::bench::{Bench, in_turn, mebibytes, median, number, paired_ratio, seconds};
use crate::linux::{WithoutSyncs, bare_loop};

const TURNS: usize = 9;

pub fn overhead(bench: &Bench) -> Result<()> {
    many_runs(bench)?;
    ten_rounds(bench)
}

/// What a person waits for who only tries a quick command.
fn ten_rounds(bench: &Bench) -> Result<()> {
    const ARGUMENTS: &str = "-r 10 /bin/true";
    let our_run = || bench.fresh_run(&format!("time {ARGUMENTS}"));
    let unsynced_runner = WithoutSyncs::start();
    let [mut whole, mut unsynced, mut theirs] = [const { Vec::new() }; 3];
    for turn in 0..bench.tries(5 * TURNS, 1) {
        for position in in_turn(3, turn) {
            match position {
                0 => whole.push(seconds(our_run()?)?),
                1 => unsynced.push(unsynced_runner.seconds(our_run()?)?),
                _ => theirs.push(seconds(bench.hyperfine(ARGUMENTS)?)?),
            }
        }
    }
    let [whole, unsynced, theirs] = [whole, unsynced, theirs].map(|times| median(&times) * 1e3);
    bench.figure(
        "whole process for 10 runs",
        format!("{whole:.1} ms, hyperfine {theirs:.1} ms"),
    );
    bench.target(
        "  beside its syncs",
        format!("{unsynced:.1} ms"),
        "at most 25 ms",
        unsynced <= 25.0,
    );
    Ok(())
}

fn many_runs(bench: &Bench) -> Result<()> {
    let runs = bench.size(2000, 50);
    let arguments = format!("-r {runs} /bin/true");
    let [mut bare, mut our_time, mut our_whole, mut our_memory] = [const { Vec::new() }; 4];
    let [mut their_time, mut their_whole, mut their_memory] = [const { Vec::new() }; 3];
    for turn in 0..bench.tries(TURNS, 1) {
        for position in in_turn(4, turn) {
            match position {
                0 => bare.push(median(&bare_loop(runs)?)),
                1 => {
                    let summary = bench.hyperfine_results(&arguments)?[0]["summary"].take();
                    their_time.push(number(&summary["time_wall_clock"]["median"])?);
                    their_memory.push(number(&summary["memory_peak_resident"]["median"])?);
                }
                2 => {
                    our_whole.push(seconds(bench.fresh_run(&format!("time {arguments}"))?)?);
                    our_time.push(number(&bench.measurement("wall")?["value"])?);
                    our_memory.push(number(&bench.measurement("peak_rss")?["value"])?);
                }
                // hyperfine's whole time is taken without an export, while benchgate writes its whole bundle.
                _ => their_whole.push(seconds(
                    bench.hyperfine(&format!("--style none {arguments}"))?,
                )?),
            }
        }
    }
    for (name, times) in [
        ("a bare vfork loop", &bare),
        ("hyperfine", &their_time),
        ("benchgate", &our_time),
    ] {
        let figure = format!(
            "{:.0} µs, {:.2} of the bare loop",
            median(times) * 1e6,
            paired_ratio(times, &bare).0
        );
        bench.figure(&format!("time reported for /bin/true: {name}"), figure);
    }
    let (ratio, words) = paired_ratio(&our_time, &their_time);
    bench.target(
        "time reported, over hyperfine's",
        words,
        "at most 0.80",
        ratio <= 0.80,
    );
    let wholes = format!(
        "{:.2} s, hyperfine {:.2} s",
        median(&our_whole),
        median(&their_whole)
    );
    bench.figure(&format!("whole process for {runs} runs"), wholes);
    let (ratio, words) = paired_ratio(&our_whole, &their_whole);
    bench.target(
        "whole process, over hyperfine's",
        words,
        "at most 0.90",
        ratio <= 0.90,
    );
    let (ours, theirs) = (median(&our_memory), median(&their_memory));
    let target = format!("at most hyperfine's {}", mebibytes(theirs));
    bench.target(
        "peak RSS reported for /bin/true",
        mebibytes(ours),
        &target,
        ours <= theirs,
    );
    Ok(())
}
