//! `diff`, `log` and `bisect`: the commands of `time`, on revisions of the repository that the operator is in.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::time::suite_text::{OfRevisions, of_revisions};
use super::{current_folder, time};
use crate::host::git::{Git, Repository};
use crate::model::{Exit, Export, Revision, Settings, Values, WORK_TREE, short_hash};
use crate::runners::Launcher;
use crate::suite::paths;

const MOST_LOGGED: usize = 20;
/// The steps of a history share one chance of error, which the usual rounds could not meet.
const LOGGED_ROUNDS: u32 = 20;
/// A search is often for a gap that the usual margin would call none.
const SEARCH_MARGIN: f64 = 0.005;

#[derive(clap::Args)]
pub struct Shared {
    /// Run this in the copy of each revision first, under a shell
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    #[command(flatten)]
    timing: time::Arguments,
}

fn describe_commands(commands: clap::Arg) -> clap::Arg {
    commands.help("The commands to time in each revision's copy. {root} is the real work tree")
}

#[derive(clap::Args)]
#[command(mut_arg("commands", describe_commands))]
pub struct DiffArguments {
    /// The revision to compare with [default: the merge base with the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The revision under test [default: the work tree, with uncommitted and untracked files]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
#[command(mut_arg("commands", |commands| describe_commands(commands).index(2)))]
pub struct LogArguments {
    /// OLD..NEW, or one revision for all that led to it
    #[arg(index = 1)]
    range: String,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
#[command(mut_arg("commands", describe_commands))]
pub struct BisectArguments {
    /// A revision from before the slowdown
    #[arg(long, value_name = "REV")]
    good: String,
    /// A later one that has it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    shared: Shared,
}

/// Each tool's id and its revision.
type Tools = Vec<(String, String)>;

impl Shared {
    fn run(
        &self,
        name: &str,
        stage_keys: Values,
        adjust: impl FnOnce(&mut Settings),
        choose: impl FnOnce(&mut Git, &Repository, &[PathBuf]) -> Result<Tools>,
    ) -> Result<Exit> {
        let text = |exports: &[String]| {
            let mut launcher = Launcher::default();
            let git = &mut Git::new(&mut launcher);
            let folder = current_folder()?;
            let repository = git.open(&folder)?;
            let sinks = self
                .timing
                .output
                .iter()
                .filter(|place| place.contains(std::path::is_separator));
            let written = exports
                .iter()
                .chain(&self.timing.running.bundle)
                .chain(sinks)
                .map(|path| paths::resolve(path, &folder));
            let revisions = choose(git, &repository, &Vec::from_iter(written))?;
            of_revisions(
                &self.timing,
                OfRevisions {
                    name,
                    revisions,
                    build: self.build.as_deref(),
                    stage_keys,
                },
            )
        };
        time::carry_out(&self.timing, text, Export::Comment, adjust)
    }
}

/// `written` are the run's own files, which are no edits of the work tree.
fn are_the_same(
    git: &mut Git,
    repository: &Repository,
    sides: &[Revision; 2],
    written: &[PathBuf],
) -> Result<bool> {
    let mut files_of = |revision: &Revision| {
        let edits = git
            .source(repository, revision, written)?
            .edits_in(&repository.root)?;
        anyhow::Ok((git.tree_of(repository, &revision.commit)?, edits))
    };
    Ok(files_of(&sides[0])? == files_of(&sides[1])?)
}

pub fn diff(DiffArguments { base, head, shared }: DiffArguments) -> Result<Exit> {
    let choose = |git: &mut Git, repository: &Repository, written: &[PathBuf]| {
        let head = git.revision(repository, head.as_deref().map_or(WORK_TREE, str::trim))?;
        let tip = if head.name == WORK_TREE {
            "HEAD"
        } else {
            &head.name
        };
        let base = match base {
            Some(base) => base.trim().to_owned(),
            None if head.name == WORK_TREE && git.is_merging(repository)? => {
                bail!(
                    "a merge is in progress, whose changes would count as yours. Finish it, or name a --base."
                )
            }
            None => format!("{}...{tip}", git.default_branch(repository, tip)?),
        };
        let sides = [git.revision(repository, &base)?, head];
        if are_the_same(git, repository, &sides, written)? {
            let [base, head] = sides.map(|side| {
                format!(
                    "{}, {}",
                    side.name.replace(WORK_TREE, "the work tree"),
                    side.short()
                )
            });
            let advice = repository
                .advice_on("the base")
                .map(|advice| format!(" {advice}"))
                .unwrap_or_default();
            bail!(
                "base ({base}) and head ({head}) are the same tree, so there is nothing to compare. Make a change, or \
                 name an older base, such as --base HEAD~1.{advice}"
            );
        }
        Ok(["base", "head"]
            .map(str::to_owned)
            .into_iter()
            .zip(sides.map(|side| side.name))
            .collect())
    };
    shared.run("diff", Values::new(), |_| {}, choose)
}

/// At most so many, with the first and the last, and as evenly apart as can be.
fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count)
        .map(|index| items[index * (items.len() - 1) / (count - 1).max(1)].clone())
        .collect()
}

pub fn log(LogArguments { range, shared }: LogArguments) -> Result<Exit> {
    let choose = |git: &mut Git, repository: &Repository, _: &[PathBuf]| {
        let or_head = |end: &'_ str| {
            if end.is_empty() {
                "HEAD".to_owned()
            } else {
                end.to_owned()
            }
        };
        let (older, newer) = match range.trim().split_once("..") {
            Some((older, newer)) => (Some(or_head(older)), or_head(newer.trim_start_matches('.'))),
            None => (None, range.trim().to_owned()),
        };
        let commits = spread(
            &git.line_to(repository, older.as_deref(), &newer)?,
            MOST_LOGGED,
        );
        let is_shared = |short: &str| {
            commits
                .iter()
                .filter(|commit| commit.starts_with(short))
                .count()
                > 1
        };
        let id = |commit: &str| {
            if is_shared(short_hash(commit)) {
                commit
            } else {
                short_hash(commit)
            }
            .to_owned()
        };
        Ok(commits
            .iter()
            .map(|commit| (id(commit), commit.clone()))
            .collect())
    };
    shared.run(
        "log",
        Values::from_iter([("rounds".to_owned(), json!(LOGGED_ROUNDS))]),
        |_| {},
        choose,
    )
}

pub fn bisect(BisectArguments { good, bad, shared }: BisectArguments) -> Result<Exit> {
    let choose = |git: &mut Git, repository: &Repository, written: &[PathBuf]| {
        let newer = git.revision(repository, bad.trim())?;
        let ends = [git.start_of_range(repository, good.trim(), &newer)?, newer];
        if are_the_same(git, repository, &ends, written)? {
            bail!(
                "{good} and {bad} are the same tree, so neither is slower. Name two that differ."
            );
        }
        Ok(["good", "bad"]
            .map(str::to_owned)
            .into_iter()
            .zip(ends.map(|end| end.name))
            .collect())
    };
    let adjust =
        |settings: &mut Settings| (settings.until_decided, settings.margin) = (true, SEARCH_MARGIN);
    shared.run(
        "bisect",
        Values::from_iter([("bisect".to_owned(), json!(true))]),
        adjust,
        choose,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_keeps_both_ends_and_repeats_nothing() {
        for length in 2..100_usize {
            let kept = spread(&Vec::from_iter(0..length), 20);
            let steps = Vec::from_iter(kept.windows(2).map(|pair| pair[1] - pair[0]));
            let [least, most] = [steps.iter().min(), steps.iter().max()].map(|step| *step.unwrap());
            assert_eq!(
                (kept.len(), kept[0], kept[kept.len() - 1]),
                (length.min(20), 0, length - 1)
            );
            assert!(least >= 1 && most - least <= 1, "{kept:?}");
        }
    }
}
