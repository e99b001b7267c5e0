//! What the parts share: a folder, the two programs, and the way in which figures are printed.

use std::cell::Cell;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::options::Options;

pub struct Bench {
    folder: tempfile::TempDir,
    options: Options,
    missed: Cell<bool>,
}

impl Bench {
    pub fn new(options: Options) -> Result<Self> {
        // Under the build folder, since /tmp may be in memory and would flatter the journal's syncs.
        Ok(Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
            options,
            missed: Cell::new(false),
        })
    }

    pub fn size(&self, full: usize, quick: usize) -> usize {
        if self.options.quick { quick } else { full }
    }

    /// How often to repeat something: `--share` of the full number, and at least once.
    pub fn tries(&self, full: usize, quick: usize) -> usize {
        let share = (full as f64 * self.options.share / 100.0).ceil();
        self.size(share as usize, quick)
    }

    /// One for each try. Runs whose seeds do not overlap add up.
    pub fn seeds(&self, full: usize, quick: usize) -> Range<u64> {
        let first = u64::from(self.options.from);
        first..first + self.tries(full, quick) as u64
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn command(
        &self,
        program: impl AsRef<std::ffi::OsStr>,
        arguments: &str,
    ) -> Result<Command> {
        let mut command = Command::new(program);
        command
            .args(shell_words::split(arguments)?)
            .current_dir(self.folder())
            .stdin(Stdio::null());
        command.env("BENCHGATE_STATE_DIR", self.path("state"));
        command.env("BENCHGATE_CACHE_DIR", self.path("cache"));
        Ok(command)
    }

    pub fn benchgate(&self, arguments: &str) -> Result<Command> {
        self.command(
            std::env::var_os("BENCHGATE").unwrap_or(env!("CARGO_BIN_EXE_benchgate").into()),
            arguments,
        )
    }

    /// benchgate, writing a new bundle in place of the last.
    pub fn fresh_run(&self, arguments: &str) -> Result<Command> {
        if self.path("bundle").exists() {
            fs::remove_dir_all(self.path("bundle"))?;
        }
        self.benchgate(&format!("{arguments} --bundle bundle"))
    }

    /// A run of `time` that may end with any outcome of a gate: its seconds, and its `benchmarks.json`.
    pub fn timed(&self, arguments: &str) -> Result<(f64, Value)> {
        let mut command = self.fresh_run(&format!("time {arguments}"))?;
        let start = Instant::now();
        let output = command.output()?;
        let elapsed = start.elapsed().as_secs_f64();
        ensure!(
            matches!(output.status.code(), Some(0 | 1 | 4)),
            "{command:?} failed: {output:?}"
        );
        let results = self.json("bundle/benchmarks.json")?;
        ensure!(
            results["complete"] == true,
            "{command:?} is incomplete: {}",
            results["failures"]
        );
        Ok((elapsed, results))
    }

    /// hyperfine, set to run commands as benchgate does: without a shell, and into a pipe.
    pub fn hyperfine(&self, arguments: &str) -> Result<Command> {
        let program = which::which(std::env::var_os("HYPERFINE").unwrap_or("hyperfine".into()));
        let program = program
            .context("hyperfine 2 is needed: put it on the PATH, or name it in HYPERFINE")?;
        self.command(program, &format!("-N --output=pipe {arguments}"))
    }

    /// What hyperfine exports for each command.
    pub fn hyperfine_results(&self, arguments: &str) -> Result<Value> {
        seconds(self.hyperfine(&format!(
            "--style none --export-json hyperfine.json {arguments}"
        ))?)?;
        Ok(self.json("hyperfine.json")?["results"].take())
    }

    pub fn json(&self, name: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&fs::read(self.path(name))?)?)
    }

    /// A metric of the first cell of the last bundle.
    pub fn measurement(&self, metric: &str) -> Result<Value> {
        let results = self.json("bundle/benchmarks.json")?;
        let mut measurements = results["results"][0]["measurements"]
            .as_array()
            .into_iter()
            .flatten();
        measurements
            .find(|found| found["name"] == metric)
            .cloned()
            .with_context(|| format!("no {metric} was measured"))
    }

    /// A command that keeps a core busy for some milliseconds.
    pub fn gzip(&self) -> Result<&'static str> {
        let mut random = fastrand::Rng::with_seed(7);
        fs::write(
            self.path("numbers"),
            (0..20_000)
                .map(|_| format!("{}\n", random.u32(..100_000)))
                .collect::<String>(),
        )?;
        Ok("'gzip -c numbers'")
    }

    pub fn figure(&self, what: &str, figure: String) {
        println!("  {what:<58} {figure}");
    }

    pub fn target(&self, what: &str, figure: String, target: &str, met: bool) {
        let is_judged = !self.options.quick;
        self.judge(what, figure, target, is_judged.then_some(met));
    }

    /// A target that counts tries, and so holds only for their full number.
    pub fn target_of_tries(&self, what: &str, figure: String, target: &str, met: bool) {
        let is_judged = !self.options.quick && self.options.share == 100.0;
        self.judge(what, figure, target, is_judged.then_some(met));
    }

    fn judge(&self, what: &str, figure: String, target: &str, met: Option<bool>) {
        let outcome = match met {
            None => "not judged",
            Some(true) => "met",
            Some(false) => "MISSED",
        };
        self.missed.set(self.missed.get() || met == Some(false));
        self.figure(what, format!("{figure:<24} target: {target}; {outcome}"));
    }

    pub fn all_met(&self) -> bool {
        !self.missed.get()
    }
}

/// How long a whole process takes.
pub fn seconds(mut command: Command) -> Result<f64> {
    let start = Instant::now();
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    let elapsed = start.elapsed().as_secs_f64();
    let said = || String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{}", said());
    Ok(elapsed)
}

pub fn number(value: &Value) -> Result<f64> {
    value.as_f64().with_context(|| {
        format!("expected a number in the results, found {value}. Is this hyperfine 2?")
    })
}

pub fn median(values: &[f64]) -> f64 {
    benchgate::analysis::median(values).unwrap_or(f64::NAN)
}

/// The median ratio of figures that were taken in alternation, and the same in words with the range.
pub fn paired_ratio(ours: &[f64], theirs: &[f64]) -> (f64, String) {
    let mut ratios: Vec<f64> = ours
        .iter()
        .zip(theirs)
        .map(|(ours, theirs)| ours / theirs)
        .collect();
    ratios.sort_by(f64::total_cmp);
    let middle = median(&ratios);
    (
        middle,
        format!(
            "{middle:.3} ({:.2} to {:.2})",
            ratios[0],
            ratios[ratios.len() - 1]
        ),
    )
}

/// The positions of `count` things, in an order that changes with each turn.
pub fn in_turn(count: usize, turn: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |position| (position + turn) % count)
}

pub fn mebibytes(bytes: f64) -> String {
    format!("{:.1} MiB", bytes / f64::from(1 << 20))
}
