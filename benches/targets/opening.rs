//! Opening large bundles, against `jq` merely reading their journals.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use benchgate::model::{CellId, Event, Record, Sample};
use nonmax::NonMaxU64;

use crate::bench::{Bench, median, paired_ratio, seconds};
use crate::linux::{OnTerminal, children_peak_memory};

/// Writes the journal of a real run of two commands again, with this many samples in place of its two.
fn generate(bench: &Bench, name: &str, samples: usize) -> Result<()> {
    seconds(bench.fresh_run("time -r 1 -n a /bin/true -n b /bin/true")?)?;
    fs::create_dir(bench.path(name))?;
    let mut journal = BufWriter::new(File::create(bench.path(name).join("events.jsonl"))?);
    let mut random = fastrand::Rng::with_seed(7);
    let mut at = 0;
    let mut write = |event: Event| {
        at += 1;
        writeln!(journal, "{}", serde_json::to_string(&Record { event, at })?)
    };
    for line in fs::read_to_string(bench.path("bundle/events.jsonl"))?.lines() {
        match serde_json::from_str::<Record>(line)?.event {
            Event::Started(mut opening) => {
                opening.settings.rounds = Some(samples as u32 / 2);
                write(Event::Started(opening))?;
            }
            // One real sample is the pattern for those of both cells.
            Event::Sample(pattern) if pattern.cell == CellId(0) => {
                for number in 0..samples as u32 {
                    write(Event::Sample(Sample {
                        cell: CellId(number % 2),
                        round: number / 2 + 1,
                        wall: random.u64(400_000..900_000),
                        user: NonMaxU64::new(random.u64(300..800) * 1000),
                        ..pattern.clone()
                    }))?;
                }
            }
            Event::Sample(_) => {}
            other => write(other)?,
        }
    }
    journal.flush()?;
    let shown = bench.benchgate(&format!("replay {name}"))?.output()?;
    ensure!(
        String::from_utf8_lossy(&shown.stdout).contains("is complete"),
        "the generated bundle is not whole: {shown:?}"
    );
    Ok(())
}

pub fn opening(bench: &Bench) -> Result<()> {
    let few = bench.size(100_000, 100);
    generate(bench, "small", few)?;
    generate(bench, "large", few * 10)?;
    let [mut small, mut large, mut drawn, mut jq] = [const { Vec::new() }; 4];
    for _ in 0..bench.tries(5, 1) {
        small.push(seconds(bench.benchgate("replay small")?)?);
        large.push(seconds(bench.benchgate("replay large")?)?);
        jq.push(seconds(bench.command("jq", "empty large/events.jsonl")?)?);
        let start = Instant::now();
        let mut terminal = OnTerminal::start(&bench.benchgate("replay large")?)?;
        terminal.wait_for("is complete", Duration::from_millis(2))?;
        drawn.push(start.elapsed().as_secs_f64());
    }
    bench.figure(
        &format!("printing the results of {few} samples"),
        format!("{:.3} s", median(&small)),
    );
    bench.figure(
        &format!("printing the results of {} samples", few * 10),
        format!("{:.3} s", median(&large)),
    );
    bench.figure(
        "drawing them on the dashboard",
        format!("{:.3} s", median(&drawn)),
    );
    bench.figure("jq empty on their journal", format!("{:.3} s", median(&jq)));
    for (what, times) in [("printing, over jq", &large), ("drawing, over jq", &drawn)] {
        let (ratio, words) = paired_ratio(times, &jq);
        bench.target(what, words, "under 1", ratio < 1.0);
    }
    let (ratio, words) = paired_ratio(&large, &small);
    bench.target(
        "cost of ten times the samples",
        words,
        "at most 12",
        ratio <= 12.0,
    );
    let memory = children_peak_memory();
    bench.target(
        "peak memory of any of these",
        format!("{:.0} MB", memory / 1e6),
        "under 200 MB",
        memory < 200e6,
    );
    Ok(())
}
