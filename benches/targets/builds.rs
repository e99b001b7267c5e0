//! What the builds of `diff` and `bisect` cost, against those of the build tool by itself, and what
//! the proof costs.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{Bench, median, seconds};
use crate::projects::{CARGO, CMAKE, Project};

const COST: usize = 10;

/// A project in the benchmark's folder.
struct Checkout<'a> {
    bench: &'a Bench,
    project: &'a Project,
    units: usize,
}

pub fn builds(bench: &Bench) -> Result<()> {
    for project in [&CARGO, &CMAKE] {
        let units = bench.size(project.units, 4);
        Checkout {
            bench,
            project,
            units,
        }
        .measure()?;
    }
    proof(bench)
}

/// The time of the traced runs before the rounds, against that of the timed ones.
fn proof(bench: &Bench) -> Result<()> {
    let script = "rm -rf project; git init -q -b main project; cd project; seq 400000 > numbers
        echo 'gzip -c numbers' > compress.sh
        echo 'import argparse, asyncio, decimal, json, logging, unittest' > start.py
        git add -A; git -c user.name=test -c user.email=test@example.com commit -qm first
        echo >> compress.sh; echo >> start.py";
    let mut shell = bench.command("sh", "-ec")?;
    shell.arg(script).env("GIT_CONFIG_GLOBAL", "/dev/null");
    seconds(shell)?;

    for (kind, command) in [
        ("computes", "sh compress.sh"),
        ("opens many files", "python3 start.py"),
    ] {
        let mut ratios = Vec::new();
        for _ in 0..bench.tries(5, 1) {
            let mut run =
                bench.benchgate(&format!("diff --force --bundle ../bundle '{command}'"))?;
            run.current_dir(bench.path("project"));
            seconds(run)?;

            let events = events_of(bench)?;
            let is_sample = |event: &&Value| event["event"] == "sample";
            let walls = events
                .iter()
                .filter(is_sample)
                .filter_map(|event| event["wall"].as_f64());
            let usual = median(&Vec::from_iter(walls)) / 1e9;
            let of_both_sides = seconds_between(&events, |_, next| next["event"] == "proved")?;
            ratios.push(of_both_sides / 2.0 / usual);
        }
        let ratio = median(&ratios);
        let what = format!("the proof of a command that {kind}");
        bench.target(
            &what,
            format!("{ratio:.2}"),
            "at most 3 runs of each side",
            ratio <= 3.0,
        );
    }
    Ok(())
}

fn events_of(bench: &Bench) -> Result<Vec<Value>> {
    let journal = fs::read_to_string(bench.path("bundle/events.jsonl"))?;
    Ok(journal
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

/// The time that has passed between the neighbouring events that count.
fn seconds_between(events: &[Value], counts: impl Fn(&Value, &Value) -> bool) -> Result<f64> {
    let time = |event: &Value| event["at"].as_u64().context("an event has no time");
    let mut milliseconds = 0;
    for [event, next] in events.array_windows() {
        if counts(event, next) {
            milliseconds += time(next)? - time(event)?;
        }
    }
    Ok(milliseconds as f64 / 1e3)
}

impl Checkout<'_> {
    fn measure(&self) -> Result<()> {
        let Self { bench, project, .. } = self;
        let name = project.name;
        let commits = bench.size(64, 4);
        let culprit = commits * 2 / 3;
        self.make_history(commits, culprit)?;

        self.shell(project.fetch)?;
        let clean = self.shell(project.build)?;
        bench.figure(&format!("{name}: a clean build"), format!("{clean:.1} s"));
        let against_clean = |what: &str, time: f64, most: f64| {
            let figure = format!("{:.2} ({time:.1} s)", time / clean);
            let target = format!("at most {most} clean builds");
            bench.target(what, figure, &target, time <= most * clean);
        };

        self.write_unit(1, COST, 1000)?;
        against_clean("  the builds of a first diff", self.builds_of("diff")?, 1.3);

        // CMake reads the compiler's lists of headers in its second build.
        self.shell(project.rebuild)?;
        let mut own = Vec::new();
        let mut ours = Vec::new();
        for edit in 1..=bench.tries(3, 1) {
            self.write_unit(1, COST, 1000 + edit)?;
            own.push(self.shell(project.rebuild)?);
            ours.push(self.builds_of("diff")?);
        }
        let [own, ours] = [median(&own), median(&ours)];
        let most = 1.5 * own + 2.0;
        let target = format!("at most 1.5 × {own:.1} s + 2 s");
        let what = "  those of the next, after a one-line edit";
        bench.target(what, format!("{ours:.1} s"), &target, ours <= most);

        self.shell("git checkout -q . && rm -rf ../cache")?;
        let time = self.builds_of(&format!("bisect --good HEAD~{commits}"))?;
        let results = bench.json("bundle/benchmarks.json")?;
        let named = &results["bisection"]["culprit"]["subject"];
        ensure!(
            named.as_str() == Some(&culprit.to_string()),
            "bisect named {named}, and not {culprit}"
        );
        against_clean(
            &format!("  those of a bisect over {commits} commits, none kept"),
            time,
            3.0,
        );
        Ok(())
    }

    /// Each commit changes one line of one unit, and has its number for a subject.
    fn make_history(&self, commits: usize, culprit: usize) -> Result<()> {
        seconds(self.bench.command(
            "sh",
            "-c 'rm -rf project cache; git init -q -b main project'",
        )?)?;
        (self.project.write_frame)(&self.bench.path("project"), self.units)?;
        for unit in 0..self.units {
            self.write_unit(unit, COST, 0)?;
        }

        let mut random = fastrand::Rng::with_seed(7);
        for number in 0..=commits {
            if number == culprit {
                self.write_unit(0, COST * self.units, 0)?;
            } else {
                self.write_unit(random.usize(1..self.units), COST, number)?;
            }
            let author = "-c user.name=test -c user.email=test@example.com";
            self.shell(&format!("git add -A && git {author} commit -qm {number}"))?;
        }
        Ok(())
    }

    fn write_unit(&self, number: usize, cost: usize, seed: usize) -> Result<()> {
        let (name, text) = (self.project.unit)(number, cost, seed);
        Ok(fs::write(self.bench.path("project").join(name), text)?)
    }

    fn in_project(&self, mut command: Command) -> Command {
        command.current_dir(self.bench.path("project"));
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        for name in ["CARGO_TARGET_DIR", "CARGO_MAKEFLAGS", "RUSTC_WRAPPER"] {
            command.env_remove(name);
        }
        command
    }

    fn shell(&self, script: &str) -> Result<f64> {
        let mut shell = self.bench.command("sh", "-c")?;
        shell.arg(script);
        seconds(self.in_project(shell))
    }

    /// Runs benchgate, and gives the seconds that went into its copies and builds.
    fn builds_of(&self, subcommand: &str) -> Result<f64> {
        let Project { build, program, .. } = self.project;
        let flags = "--metric output_bytes --force --bundle ../bundle";
        let arguments = format!("{subcommand} --build '{build}' {flags} {program}");
        seconds(self.in_project(self.bench.benchgate(&arguments)?))?;

        seconds_between(&events_of(self.bench)?, is_spent_on_builds)
    }
}

/// Whether the time between two events went into making a copy, building it, or putting it away.
fn is_spent_on_builds(event: &Value, next: &Value) -> bool {
    let is_work = |event: &Value, verb| {
        event["on"]
            .as_str()
            .is_some_and(|work| work.starts_with(verb))
    };
    is_work(event, "copying ")
        || is_work(next, "copying ")
        || is_work(event, "building ")
        || is_work(next, "building ")
        || is_work(event, "updating ")
        || next["event"] == "narrowed"
        || event["event"] == "teardown_started"
}
