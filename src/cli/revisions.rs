//! `diff`, `log` and `bisect`: the commands of `time`, on revisions of the repository that the operator is in.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::places::current_folder;
use super::search_arguments;
use super::shared_suite::SharedSuite;
use super::time::{self, CopyFlags, FromFile, RevisionTool, Subcommand, Translation};
use crate::host::git::{Git, Repository};
use crate::model::{Exit, Revision, WORK_TREE, short_hash, text_of};
use crate::runners::Launcher;
use crate::suite::paths;

const MOST_LOGGED: usize = 20;

/// The flags that `diff`, `log` and `bisect` share.
#[derive(clap::Args)]
struct Shared {
    #[command(flatten)]
    copies: CopyFlags,
    #[command(flatten)]
    timing: time::Arguments,
}

fn describe_commands(commands: clap::Arg) -> clap::Arg {
    commands.help("The commands to time in each revision's copy. {root}/FILE is one input for all, from the real work tree [default: the cases of the nearest benchgate.toml]")
}

/// The arguments of `diff`.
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

/// The arguments of `log`.
#[derive(clap::Args)]
#[command(mut_arg("commands", |commands| describe_commands(commands).index(2)))]
pub struct LogArguments {
    /// OLD..NEW, or one revision for all that led to it
    #[arg(index = 1)]
    range: String,
    #[command(flatten)]
    shared: Shared,
}

/// The arguments of `bisect`.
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

/// The repository that the operator is in, from which a command chooses its revisions.
struct Chooser<'a> {
    git: Git<'a>,
    repository: Repository,
    /// The run's own files, which are no edits of the work tree.
    written: Vec<PathBuf>,
}

impl Shared {
    fn run(
        &self,
        subcommand: Subcommand,
        choose: impl FnOnce(&mut Chooser) -> Result<Vec<RevisionTool>>,
    ) -> Result<Exit> {
        let translate = |exports: &[String]| self.translate(subcommand, exports, choose);
        time::carry_out(subcommand, &self.timing, translate)
    }

    fn translate(
        &self,
        subcommand: Subcommand,
        exports: &[String],
        choose: impl FnOnce(&mut Chooser) -> Result<Vec<RevisionTool>>,
    ) -> Result<Translation> {
        let mut launcher = Launcher::default();
        let mut git = Git::new(&mut launcher);
        let folder = current_folder()?;
        let mut repository = git.open(&folder)?;
        let mut shared = None;
        if self.timing.commands.texts.is_empty() {
            let found = SharedSuite::find(&folder)?;
            repository = git.open(&found.folder)?;
            shared = Some(found);
        }

        let outputs = self.timing.output.iter();
        let sinks = outputs.filter(|place| place.contains(std::path::is_separator));
        let written = exports
            .iter()
            .chain(&self.timing.running.bundle)
            .chain(sinks)
            .map(|path| paths::resolve(path, &folder))
            .collect();

        let mut chooser = Chooser {
            git,
            repository,
            written,
        };
        let revisions = choose(&mut chooser)?;

        let mut translation = match shared {
            Some(shared) => {
                let file = chooser.file_for(subcommand, shared, &folder, &revisions)?;
                time::of_shared_suite(subcommand, &self.timing, &revisions, &self.copies, file)?
            }
            None => time::of_revisions(subcommand, &self.timing, &revisions, &self.copies)?,
        };

        // The suite has placeholders for the secrets, and the words as they were typed do not.
        let has_secrets = !translation.secrets.is_empty() || !translation.traces.is_empty();
        if matches!(subcommand, Subcommand::Log) && !has_secrets {
            translation.search_arguments = arguments_for_search();
        }
        Ok(translation)
    }
}

/// The arguments of this process, which is a `log`, as `bisect` would take them.
fn arguments_for_search() -> Option<Vec<String>> {
    let name = Subcommand::Log.name();
    let parser = <LogArguments as clap::Args>::augment_args(clap::Command::new(name));
    let words = std::env::args_os().map(text_of);
    search_arguments::of(parser, words.skip_while(|word| word != name))
}

pub fn diff(arguments: DiffArguments) -> Result<Exit> {
    arguments.shared.run(Subcommand::Diff, |chooser| {
        chooser.base_and_head(arguments.base.as_deref(), arguments.head.as_deref())
    })
}

pub fn log(arguments: LogArguments) -> Result<Exit> {
    arguments.shared.run(Subcommand::Log, |chooser| {
        chooser.commits_in(&arguments.range)
    })
}

pub fn bisect(arguments: BisectArguments) -> Result<Exit> {
    arguments.shared.run(Subcommand::Bisect, |chooser| {
        chooser.good_and_bad(&arguments.good, &arguments.bad)
    })
}

impl Chooser<'_> {
    /// The suite, and for `diff` what the change between its two revisions says of the limits.
    fn file_for(
        &mut self,
        subcommand: Subcommand,
        shared: SharedSuite,
        start: &Path,
        revisions: &[RevisionTool],
    ) -> Result<FromFile> {
        let (Subcommand::Diff, [base, head]) = (subcommand, revisions) else {
            return Ok(FromFile {
                shared,
                change: None,
            });
        };
        let base = self.git.revision(&self.repository, &base.revision)?;
        let head = self.git.revision(&self.repository, &head.revision)?;
        let change =
            shared.terms_of_change(&mut self.git, &self.repository, start, [&base, &head])?;
        Ok(FromFile {
            shared,
            change: Some(change),
        })
    }
    /// The two revisions that `diff` compares.
    fn base_and_head(
        &mut self,
        base: Option<&str>,
        head: Option<&str>,
    ) -> Result<Vec<RevisionTool>> {
        let head = head.unwrap_or(WORK_TREE).trim();
        let head = self.git.revision(&self.repository, head)?;
        let base = match base {
            Some(base) => base.trim().to_owned(),
            None => self.usual_base(&head)?,
        };
        let base = self.git.revision(&self.repository, &base)?;

        if self.are_the_same(&base, &head)? {
            let base = described(&base);
            let head = described(&head);
            let advice = match self.repository.advice_on("the base") {
                Some(advice) => format!(" {advice}"),
                None => String::new(),
            };
            bail!(
                "base ({base}) and head ({head}) are the same tree, so there is nothing to compare. Make a change, or \
                 name an older base, such as --base HEAD~1.{advice}"
            );
        }
        Ok(vec![tool("base", base), tool("head", head)])
    }

    /// Names the merge base of a revision with the default branch.
    fn usual_base(&mut self, head: &Revision) -> Result<String> {
        let is_work_tree = head.name == WORK_TREE;
        if is_work_tree && self.git.is_merging(&self.repository)? {
            bail!(
                "a merge is in progress, whose changes would count as yours. Finish it, or name a --base."
            );
        }
        let tip = if is_work_tree { "HEAD" } else { &head.name };
        let branch = self.git.default_branch(&self.repository, tip)?;
        Ok(format!("{branch}...{tip}"))
    }

    /// The commits that `log` times, oldest first.
    fn commits_in(&mut self, range: &str) -> Result<Vec<RevisionTool>> {
        let range = range.trim();
        let (older, newer) = match range.split_once("..") {
            Some((older, newer)) => (Some(or_head(older)), or_head(newer.trim_start_matches('.'))),
            None => (None, range),
        };
        let line = self.git.line_to(&self.repository, older, newer)?;
        let commits = spread(&line, MOST_LOGGED);

        let tools = commits.iter().map(|commit| RevisionTool {
            id: id_among(commit, &commits).to_owned(),
            revision: commit.clone(),
        });
        Ok(tools.collect())
    }

    /// The two ends between which `bisect` searches.
    fn good_and_bad(&mut self, good: &str, bad: &str) -> Result<Vec<RevisionTool>> {
        let newer = self.git.revision(&self.repository, bad.trim())?;
        let older = self
            .git
            .start_of_range(&self.repository, good.trim(), &newer)?;
        if self.are_the_same(&older, &newer)? {
            bail!(
                "{good} and {bad} are the same tree, so neither is slower. Name two that differ."
            );
        }
        Ok(vec![tool("good", older), tool("bad", newer)])
    }

    fn are_the_same(&mut self, one: &Revision, other: &Revision) -> Result<bool> {
        Ok(self.contents_of(one)? == self.contents_of(other)?)
    }

    fn contents_of(&mut self, revision: &Revision) -> Result<Contents> {
        let source = self.git.source(&self.repository, revision, &self.written)?;
        Ok(Contents {
            edits: source.edits_in(&self.repository.root)?,
            tree: self.git.tree_of(&self.repository, &revision.commit)?,
        })
    }
}

/// What tells the files of one revision from those of another.
#[derive(PartialEq)]
struct Contents {
    /// A digest of what is not committed.
    edits: Option<String>,
    /// The hash of the commit's tree.
    tree: String,
}

fn tool(id: &str, revision: Revision) -> RevisionTool {
    RevisionTool {
        id: id.to_owned(),
        revision: revision.name,
    }
}

/// A revision's name and its short hash, for a message.
fn described(revision: &Revision) -> String {
    let name = revision.name.replace(WORK_TREE, "the work tree");
    format!("{name}, {}", revision.short())
}

/// As in Git, an end of a range that is left out is `HEAD`.
fn or_head(end: &str) -> &str {
    if end.is_empty() { "HEAD" } else { end }
}

/// A commit's short hash, unless another of these commits starts with it too.
fn id_among<'a>(commit: &'a str, commits: &[String]) -> &'a str {
    let short = short_hash(commit);
    let namesakes = commits.iter().filter(|other| other.starts_with(short));
    if namesakes.count() > 1 { commit } else { short }
}

/// At most so many items, with the first and the last, and as evenly apart as can be.
fn spread<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    let gaps = count.saturating_sub(1).max(1);
    (0..count)
        .map(|index| items[index * (items.len() - 1) / gaps].clone())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_keeps_both_ends_and_repeats_nothing() {
        for length in 2..100_usize {
            let items: Vec<usize> = (0..length).collect();
            let kept = spread(&items, 20);
            let steps: Vec<usize> = kept.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let [least, most] = [steps.iter().min(), steps.iter().max()].map(|step| *step.unwrap());
            assert_eq!(
                (kept.len(), kept[0], kept[kept.len() - 1]),
                (length.min(20), 0, length - 1)
            );
            assert!(least >= 1 && most - least <= 1, "{kept:?}");
        }
    }
}
