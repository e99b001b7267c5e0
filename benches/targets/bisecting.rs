//! How often `bisect` names the commit that was made 2% slower, and how often one where there is none.

use std::collections::HashSet;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::bench::{Bench, median, seconds};
use crate::workloads::beside_a_loop;

const COMMITS: usize = 64;
const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/sorting.c");
const MOST_SECONDS: f64 = 120.0;

struct Try {
    named: Option<String>,
    /// Of the rounds, without the builds.
    seconds: f64,
    has_built_twice: bool,
}

pub fn bisecting(bench: &Bench) -> Result<()> {
    let count = bench.tries(20, 1);
    let mut chance = fastrand::Rng::with_seed(7);
    let mut planted = Vec::new();
    let [mut found, mut wrong] = [0; 2];
    for _ in 0..count {
        let culprit = chance.usize(1..=COMMITS);
        let tried = search(bench, Some(culprit))?;
        let is_right = tried.named == Some(culprit.to_string());
        found += usize::from(is_right && tried.seconds < MOST_SECONDS);
        wrong += usize::from(!is_right && tried.named.is_some());
        planted.push(tried);
    }
    let what = "2% among 64 commits, busy: named within 2 minutes";
    bench.target_of_tries(
        what,
        format!("{found} of {count}"),
        "at least 19",
        found >= 19,
    );
    bench.figure("  another commit named", format!("{wrong} of {count}"));
    bench.figure("  seconds of measuring", times(&planted));
    let unplanted = (0..count)
        .map(|_| search(bench, None))
        .collect::<Result<Vec<_>>>()?;
    let named = unplanted
        .iter()
        .filter(|tried| tried.named.is_some())
        .count();
    bench.target_of_tries(
        "nothing planted: a commit named",
        format!("{named} of {count}"),
        "at most 1",
        named <= 1,
    );
    bench.figure("  seconds of measuring", times(&unplanted));
    let twice = planted
        .iter()
        .chain(&unplanted)
        .filter(|tried| tried.has_built_twice)
        .count();
    bench.target_of_tries(
        "tries that built a revision twice",
        twice.to_string(),
        "none",
        twice == 0,
    );
    Ok(())
}

fn times(tries: &[Try]) -> String {
    let seconds = Vec::from_iter(tries.iter().map(|tried| tried.seconds));
    format!(
        "a median of {:.0}, and at most {:.0}",
        median(&seconds),
        seconds.iter().copied().fold(0.0, f64::max)
    )
}

/// Every commit changes the program's seed, so no two builds are the same. Each one's subject is its number.
fn make_history(bench: &Bench, culprit: Option<usize>) -> Result<()> {
    let script = format!(
        r#"rm -rf project builds; git init -q project; cd project; cp '{PROGRAM}' app.c
        for number in $(seq 0 {COMMITS}); do
            printf '#define SEED %s\n#define PASSES %s\n' $((number + 1)) $((number < {} ? 100 : 102)) > settings.h
            git add -A; git -c user.name=test -c user.email=test@example.com commit -qm $number
        done"#,
        culprit.unwrap_or(COMMITS + 1)
    );
    let mut shell = bench.command("sh", "-ec")?;
    shell.arg(script).env("GIT_CONFIG_GLOBAL", "/dev/null");
    seconds(shell).map(drop)
}

fn search(bench: &Bench, culprit: Option<usize>) -> Result<Try> {
    make_history(bench, culprit)?;
    let build = "git rev-parse HEAD >> {root}/../builds; gcc -O1 app.c -o app";
    let mut command = bench.benchgate(&format!(
        "bisect --good HEAD~{COMMITS} --duet --build '{build}' --force --bundle ../bundle ./app"
    ))?;
    let output = beside_a_loop(true, || command.current_dir(bench.path("project")).output())?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "{command:?} failed: {output:?}"
    );
    let results = bench.json("bundle/benchmarks.json")?;
    ensure!(
        results["complete"] == true,
        "{command:?} is incomplete: {}",
        results["failures"]
    );
    // Each cell has the time of its whole group, which has one reference.
    let is_reference = |cell: &&Value| !cell["measurements"].to_string().contains("duet_reference");
    let references = results["results"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_reference);
    let builds = fs::read_to_string(bench.path("builds"))?;
    Ok(Try {
        named: results["bisection"]["culprit"]["subject"]
            .as_str()
            .map(str::to_owned),
        seconds: references
            .filter_map(|cell| cell["duration_ms"].as_f64())
            .sum::<f64>()
            / 1e3,
        has_built_twice: HashSet::<_>::from_iter(builds.lines()).len() < builds.lines().count(),
    })
}
