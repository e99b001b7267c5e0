//! How commits stand to each other.

use std::collections::HashMap;

use anyhow::{Result, bail};

use super::program::Git;
use super::repository::Repository;
use crate::model::{Revision, short_hash};

const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

impl Git<'_> {
    fn descends(&mut self, repository: &Repository, commit: &str, ancestor: &str) -> Result<bool> {
        let query = ["merge-base", "--is-ancestor", ancestor, commit];
        Ok(self.ask(repository, &query)?.is_some())
    }

    pub fn is_merging(&mut self, repository: &Repository) -> Result<bool> {
        Ok(self.find_commit(repository, "MERGE_HEAD")?.is_some())
    }

    /// The default branch in its local or its remote form, whichever `head` has parted from later.
    pub fn default_branch(&mut self, repository: &Repository, head: &str) -> Result<String> {
        let head = self.commit_of(repository, head)?;
        let current = self.ask(repository, &["symbolic-ref", "--quiet", "--short", "HEAD"])?;

        for local in self.likely_default_branches(repository)? {
            let remote = format!("origin/{local}");
            let local_commit = self.find_commit(repository, &local)?;
            let remote_commit = self.find_commit(repository, &remote)?;
            let (local_commit, remote_commit) = match (local_commit, remote_commit) {
                (None, None) => continue,
                (Some(_), None) => return Ok(local),
                (None, Some(_)) => return Ok(remote),
                (Some(local_commit), Some(remote_commit)) => (local_commit, remote_commit),
            };

            // On the branch itself, what has not been pushed is the change.
            if current.as_ref() == Some(&local) {
                return Ok(remote);
            }
            let parting = self.merge_base(repository, &local_commit, &head)?;
            let parting = parting.unwrap_or(local_commit);
            let remote_has_parting = self.descends(repository, &remote_commit, &parting)?;
            return Ok(if remote_has_parting { remote } else { local });
        }

        let advice = repository.advice_or("that branch", "Name the base with --base.");
        bail!(
            "no default branch was found: there is no origin/HEAD, main, master or trunk. {advice}"
        )
    }

    /// The names that the default branch may have, the likeliest first.
    fn likely_default_branches(&mut self, repository: &Repository) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let remote_query = [
            "symbolic-ref",
            "--quiet",
            "--short",
            "refs/remotes/origin/HEAD",
        ];
        if let Some(remote) = self.ask(repository, &remote_query)?
            && let Some(name) = remote.strip_prefix("origin/")
        {
            names.push(name.to_owned());
        }
        if let Some(name) = self.ask(repository, &["config", "init.defaultBranch"])? {
            names.push(name);
        }
        names.extend(USUAL_BRANCHES.map(str::to_owned));
        Ok(names)
    }

    fn refuse_wrong_order(
        &mut self,
        repository: &Repository,
        older: &Revision,
        newer: &Revision,
    ) -> Result<()> {
        if older.commit == newer.commit {
            bail!(
                "{} and {} are the same commit, {}. Name two that differ.",
                older.name,
                newer.name,
                older.short()
            );
        }
        if self.descends(repository, &older.commit, &newer.commit)? {
            bail!(
                "the ends are in the wrong order: {} comes after {}. Swap them.",
                older.name,
                newer.name
            );
        }
        Ok(())
    }

    /// The older end, or where it parted from the newer one. A release is often tagged on a branch
    /// of its own.
    pub fn start_of_range(
        &mut self,
        repository: &Repository,
        older: &str,
        newer: &Revision,
    ) -> Result<Revision> {
        let older = self.revision(repository, older)?;
        self.refuse_wrong_order(repository, &older, newer)?;
        if self.descends(repository, &newer.commit, &older.commit)? {
            return Ok(older);
        }
        self.revision(repository, &format!("{}...{}", older.name, newer.name))
    }

    /// The parents of each commit that the newer end has, and the older one lacks.
    pub fn commits_between(
        &mut self,
        repository: &Repository,
        [older, newer]: [&Revision; 2],
    ) -> Result<HashMap<String, Vec<String>>> {
        self.refuse_wrong_order(repository, older, newer)?;
        if !self.descends(repository, &newer.commit, &older.commit)? {
            let advice = match self.merge_base(repository, &older.commit, &newer.commit)? {
                Some(parting) => {
                    format!("They parted at {}: start from there.", short_hash(&parting))
                }
                None => repository.advice_or(&older.name, "Name one that is."),
            };
            bail!("{} is no ancestor of {}. {advice}", older.name, newer.name);
        }

        let range = format!("{}..{}", older.commit, newer.commit);
        let listing = self.run(repository, &["rev-list", "--parents", &range, "--"])?;
        let mut parents = HashMap::new();
        for line in listing.lines() {
            let mut hashes = line.split(' ').map(str::to_owned);
            if let Some(commit) = hashes.next() {
                parents.insert(commit, hashes.collect());
            }
        }
        Ok(parents)
    }

    /// How many of the newer revision's first parents the older one lacks, with the newer itself.
    pub fn count_first_parents(
        &mut self,
        repository: &Repository,
        [older, newer]: [&Revision; 2],
    ) -> Result<usize> {
        let range = format!("{}..{}", older.commit, newer.commit);
        let query = ["rev-list", "--first-parent", "--count", &range, "--"];
        Ok(self.run(repository, &query)?.parse()?)
    }

    /// The commits up to the newer end by first parents, oldest first. Without an older end, it
    /// starts at the first commit.
    pub fn line_to(
        &mut self,
        repository: &Repository,
        older: Option<&str>,
        newer: &str,
    ) -> Result<Vec<String>> {
        let newer = self.revision(repository, newer)?;
        let mut line = Vec::new();
        let mut range = newer.commit.clone();
        if let Some(older) = older {
            let first = self.start_of_range(repository, older, &newer)?.commit;
            range = format!("{first}..{}", newer.commit);
            line.push(first);
        }

        let query = ["rev-list", "--first-parent", "--reverse", &range, "--"];
        let listing = self.run(repository, &query)?;
        line.extend(listing.lines().map(str::to_owned));

        if line.len() < 2 {
            let advice = repository.advice_or("older commits", "Name a later one.");
            bail!(
                "{} has no commit before it to be compared with. {advice}",
                newer.name
            );
        }
        Ok(line)
    }
}
