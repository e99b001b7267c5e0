//! What saving and restoring a resource of many small files costs, against `cp -a` with `sync -f`.

use std::fs;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::bench::{Bench, in_turn, median, number, paired_ratio, seconds};

const FILES_IN_FOLDER: usize = 1000;
/// What the run does to the resource. A move costs nothing, and leaves every file to be made again.
const FATES: [(&str, &str); 2] = [
    ("all of it is gone", "mv data \"$(mktemp -dp .)\""),
    (
        "every file has changed",
        "find data -type f -exec truncate -s +1 {} +",
    ),
];

fn shell(bench: &Bench, script: &str) -> Result<f64> {
    seconds(bench.command("sh", &format!("-ec '{script}'"))?)
}

/// In seconds.
struct Costs {
    saving: f64,
    restoring: f64,
    /// Both, and both fingerprints.
    whole: f64,
}

fn run(bench: &Bench, script: &str, bundle: &str) -> Result<Costs> {
    let suite = format!(
        "format = 1\nresource = [{{ id = 'data', path = 'data' }}]\n[[stage]]\nid = 's'\nrounds = 1\ntouches = ['data']\n\
         case = [{{ id = 'c', run.a.shell = '{script}; sync -f .' }}]"
    );
    fs::write(bench.path("benchgate.toml"), suite)?;
    let whole = seconds(bench.benchgate(&format!("run --auto --bundle {bundle}"))?)?;
    let journal = fs::read_to_string(bench.path(bundle).join("events.jsonl"))?;
    let events = journal
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    // From the start of a piece of work to the next event.
    let duration_of = |work: &str| {
        let pair = events
            .windows(2)
            .find(|pair| pair[0]["on"] == work)
            .with_context(|| format!("no `{work}`"))?;
        anyhow::Ok((number(&pair[1]["at"])? - number(&pair[0]["at"])?) / 1e3)
    };
    let sample = events
        .iter()
        .find(|event| event["event"] == "sample")
        .context("no sample")?;
    Ok(Costs {
        saving: duration_of("saving data")?,
        restoring: duration_of("undoing data")?,
        whole: whole - number(&sample["wall"])? / 1e9,
    })
}

pub fn resources(bench: &Bench) -> Result<()> {
    let (files, mut random) = (bench.size(100_000, 200), fastrand::Rng::with_seed(7));
    for file in 0..files {
        let folder = bench
            .path("data")
            .join((file / FILES_IN_FOLDER).to_string());
        fs::create_dir_all(&folder)?;
        fs::write(
            folder.join(file.to_string()),
            Vec::from_iter((0..random.usize(..2000)).map(|_| random.u8(..))),
        )?;
    }
    let (mut copying, mut runs) = (Vec::new(), FATES.map(|_| Vec::new()));
    // Nothing is removed between turns: a file system is slow to give out what it has only just freed.
    for turn in 0..bench.tries(3, 1) {
        for position in in_turn(FATES.len() + 1, turn) {
            shell(bench, "sync -f .")?;
            match FATES.get(position) {
                Some((_, script)) => {
                    runs[position].push(run(bench, script, &format!("bundle-{turn}-{position}"))?)
                }
                None => copying.push(shell(bench, &format!("cp -a data copy-{turn}; sync -f ."))?),
            }
        }
    }
    bench.figure(
        &format!("cp -a and sync -f, {files} files"),
        format!("{:.1} s", median(&copying)),
    );
    for ((fate, _), runs) in FATES.iter().zip(&runs) {
        let over_cp = |part: fn(&Costs) -> f64| {
            paired_ratio(&Vec::from_iter(runs.iter().map(part)), &copying)
        };
        for (what, (ratio, words)) in [
            ("saving", over_cp(|run| run.saving)),
            ("restoring", over_cp(|run| run.restoring)),
        ] {
            bench.target(
                &format!("{fate}: {what}, over cp"),
                words,
                "at most 2",
                ratio <= 2.0,
            );
        }
        bench.figure(
            &format!("{fate}: all but the command, over cp"),
            over_cp(|run| run.whole).1,
        );
    }
    Ok(())
}
