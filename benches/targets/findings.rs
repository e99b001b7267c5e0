//! How often the one result or function that was made slower is named, and no other, with the default flags.

use anyhow::Result;
use serde_json::Value;

use crate::bench::{Bench, median, seconds};
use crate::workloads::beside_a_loop;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

pub fn findings(bench: &Bench) -> Result<()> {
    for (name, slower) in [("old", 0), ("new", 17)] {
        seconds(bench.command(
            "g++",
            &format!("-O1 -DSLOWER={slower} '{PROGRAMS}/fifty.cc' -lbenchmark -o {name}"),
        )?)?;
    }
    let arguments = "--harness google-benchmark './old --benchmark_format=json' './new --benchmark_format=json'";
    tries(
        bench,
        "one of 50 results 20% slower",
        arguments,
        "stir/17/iterations:300",
    )?;
    for (percent, flags) in [(120, "--why"), (104, "--why --duet")] {
        for (name, parse) in [("old", 100), ("new", percent)] {
            seconds(bench.command(
                "gcc",
                &format!("-O1 -DPARSE={parse} '{PROGRAMS}/phases.c' -o {name}"),
            )?)?;
        }
        let what = format!("{flags}: one of 2 functions {}% slower", percent - 100);
        tries(bench, &what, &format!("{flags} ./old ./new"), "parse")?;
    }
    Ok(())
}

/// Every other try is beside a busy loop.
fn tries(bench: &Bench, what: &str, arguments: &str, planted: &str) -> Result<()> {
    let count = bench.tries(20, 1);
    let [mut found, mut others] = [0; 2];
    let mut times = Vec::new();
    for turn in 0..count {
        let (seconds, results) = beside_a_loop(turn % 2 == 1, || bench.timed(arguments))?;
        let has_moved =
            |found: &&Value| found["verdict"] == "slower" || found["verdict"] == "faster";
        let moved = results["comparisons"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(has_moved);
        let named = Vec::from_iter(moved.filter_map(|found| found["result"].as_str()));
        found += usize::from(named.first() == Some(&planted));
        others += usize::from(named.iter().any(|name| *name != planted));
        times.push(seconds);
    }
    let figure = format!("{found} of {count}, in a median of {:.1} s", median(&times));
    bench.target_of_tries(
        &format!("{what}: first"),
        figure,
        "at least 18",
        found >= 18,
    );
    bench.target_of_tries(
        "  tries that named another",
        format!("{others} of {count}"),
        "at most 1",
        others <= 1,
    );
    Ok(())
}
