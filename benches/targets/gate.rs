//! What `--max-slowdown 5%` lets through, and what it stops.

use anyhow::Result;

use crate::bench::{Bench, median, number};
use crate::workloads::{COMPRESSOR, beside_a_loop, gzip};

pub fn gate(bench: &Bench) -> Result<()> {
    let [old, slower] = COMPRESSOR.plant(bench, 0.02, 0.25)?.commands;
    let tries = bench.tries(100, 2);
    let (through, words) = exits_with_0(bench, &format!("'{old}' '{slower}'"), tries, true)?;
    bench.target_of_tries("25% slower: exit 0", words, "none", through == 0);
    let (through, words) = exits_with_0(bench, &format!("'{old}' '{old}'"), tries, true)?;
    bench.target_of_tries("equal: exit 0", words, "at least 98", through >= 98);

    let planted = COMPRESSOR.plant(bench, 0.05, 0.0)?;
    let main = &planted.commands[0];
    let lines = std::fs::read_to_string(bench.path(main.rsplit(' ').next().unwrap_or_default()))?
        .lines()
        .count();
    // Somewhat over 30%, since both sides also start a shell and a second program.
    let side = gzip(bench, lines * 38 / 100)?;
    let changes = [
        (
            "a sleep",
            format!(
                "'{main}; sleep 0' '{main}; sleep {:.4}'",
                0.38 * planted.seconds
            ),
        ),
        (
            "a lost thread",
            format!("'{side} & {main}; wait' '{side} & wait; {main}'"),
        ),
    ];
    for (change, commands) in changes {
        // A busy loop would take the second thread's core on both sides.
        let (through, words) = exits_with_0(
            bench,
            &format!("--duet --shell sh {commands}"),
            bench.tries(20, 1),
            false,
        )?;
        bench.target_of_tries(
            &format!("{change}, with --duet: exit 0"),
            words,
            "none",
            through == 0,
        );
    }
    Ok(())
}

/// How many tries did, and that in words. With `is_mixed`, every other one is beside a busy loop.
fn exits_with_0(
    bench: &Bench,
    arguments: &str,
    tries: usize,
    is_mixed: bool,
) -> Result<(usize, String)> {
    let (mut through, mut undecided, mut times, mut ratios) = (0, 0, Vec::new(), Vec::new());
    for turn in 0..tries {
        let one_try = || bench.timed(&format!("--max-slowdown 5% {arguments}"));
        let (seconds, results) = beside_a_loop(is_mixed && turn % 2 == 1, one_try)?;
        through += usize::from(results["exit_code"] == 0);
        undecided += usize::from(results["gate"]["outcome"] == "undecided");
        times.push(seconds);
        let of_wall = results["comparisons"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|found| found["metric"] == "wall");
        ratios.push(number(
            of_wall.map_or(&serde_json::Value::Null, |found| &found["ratio"]),
        )?);
    }
    let [seconds, ratio] = [times, ratios].map(|values| median(&values));
    Ok((
        through,
        format!(
            "{through} of {tries} ({undecided} undecided; medians {seconds:.1} s, wall ratio {ratio:.2})"
        ),
    ))
}
