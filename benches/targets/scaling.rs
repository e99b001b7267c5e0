//! Costs that must grow no faster than the work: each is taken at one size, and at ten times that.

use std::fs;

use anyhow::{Result, ensure};

use crate::bench::{Bench, median, paired_ratio, seconds};
use crate::linux::cpu_seconds;

/// Prepares a size, and gives what is then measured, in seconds.
type Work = for<'a> fn(&'a Bench, usize) -> Result<Box<dyn Fn() -> Result<f64> + 'a>>;

pub fn scaling(bench: &Bench) -> Result<()> {
    let works: [(&str, usize, Work); 5] = [
        ("report, cells in one comparison", 1000, report),
        ("compare --max-slowdown, cells", 1000, compare),
        ("--until-decided, own CPU, rounds", 4000, until_decided),
        ("run, stages", 100, stages),
        ("a gate of 30 rounds, named results", 1000, named_results),
    ];
    for (what, size, work) in works {
        let size = bench.size(size, 3);
        let measures = [work(bench, size)?, work(bench, 10 * size)?];
        let [mut small, mut large] = [const { Vec::new() }; 2];
        for _ in 0..bench.tries(3, 1) {
            small.push(measures[0]()?);
            large.push(measures[1]()?);
        }
        let times = format!("{:.3} s and {:.3} s", median(&small), median(&large));
        bench.figure(&format!("{what}: {size} and {}", 10 * size), times);
        let (ratio, words) = paired_ratio(&large, &small);
        bench.target(
            "  the cost of ten times as many",
            words,
            "at most 15",
            ratio <= 15.0,
        );
    }
    Ok(())
}

/// The bundle of one comparison of this many cells.
fn wide_bundle(bench: &Bench, cells: usize) -> Result<String> {
    let name = format!("cells-{cells}");
    if !bench.path(&name).exists() {
        seconds(bench.benchgate(&format!(
            "time -r 8 -P n 1 {cells} '/bin/true {{n}}' --bundle {name}"
        ))?)?;
    }
    Ok(name)
}

fn report(bench: &Bench, cells: usize) -> Result<Box<dyn Fn() -> Result<f64> + '_>> {
    let bundle = wide_bundle(bench, cells)?;
    Ok(Box::new(move || {
        seconds(bench.benchgate(&format!("report {bundle}"))?)
    }))
}

fn compare(bench: &Bench, cells: usize) -> Result<Box<dyn Fn() -> Result<f64> + '_>> {
    let bundle = wide_bundle(bench, cells)?;
    Ok(Box::new(move || {
        let start = std::time::Instant::now();
        let output = bench
            .benchgate(&format!("compare {bundle} {bundle} --max-slowdown 5%"))?
            .output()?;
        // Among so many, eight rounds may leave a cell unjudged.
        ensure!(
            matches!(output.status.code(), Some(0 | 1)),
            "compare failed: {output:?}"
        );
        Ok(start.elapsed().as_secs_f64())
    }))
}

/// The ratio is 1/2 and 2 by turns, so no number of rounds decides it.
fn until_decided(bench: &Bench, rounds: usize) -> Result<Box<dyn Fn() -> Result<f64> + '_>> {
    let suite = r#"
        format = 1
        [[stage]]
        id = "s"
        [[stage.case]]
        id = "c"
        primary = "n"
        run.a = { shell = "echo 2" }
        run.b = { shell = "echo $((1 + BG_ROUND % 2 * 3))" }
        metric = [{ name = "n", regex = '(\d+)' }]
    "#;
    fs::write(bench.path("open.toml"), suite)?;
    Ok(Box::new(move || {
        let used = cpu_seconds(bench.fresh_run(&format!(
            "run open.toml --auto --until-decided --max-rounds {rounds}"
        ))?)?;
        let done = bench.json("bundle/benchmarks.json")?["comparisons"][0]["pairs"].take();
        ensure!(done == rounds, "it stopped after {done} rounds");
        Ok(used)
    }))
}

fn stages(bench: &Bench, count: usize) -> Result<Box<dyn Fn() -> Result<f64> + '_>> {
    let stage = |number| {
        format!(
            "[[stage]]\nid = 's{number}'\n[[stage.case]]\nid = 'c{number}'\nrun.a = '/bin/true'\n"
        )
    };
    let suite = format!("stages-{count}.toml");
    fs::write(
        bench.path(&suite),
        format!("format = 1\n{}", String::from_iter((0..count).map(stage))),
    )?;
    Ok(Box::new(move || {
        seconds(bench.fresh_run(&format!("run {suite} --auto --rounds 1"))?)
    }))
}

fn named_results(bench: &Bench, count: usize) -> Result<Box<dyn Fn() -> Result<f64> + '_>> {
    let commands = format!(
        "-n old 'seq -f \"Benchmark%g 1 5 ns/op\" {count}' -n new 'seq -f \"Benchmark%g 1 5 ns/op\" {count}'"
    );
    Ok(Box::new(move || {
        seconds(bench.fresh_run(&format!(
            "time --harness go -r 30 --max-slowdown 5% {commands}"
        ))?)
    }))
}
