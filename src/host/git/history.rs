//! How commits stand to each other.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use super::Git;
use super::repository::Repository;
use crate::model::{Revision, short_hash};

const USUAL_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

impl Git<'_> {
    pub fn merge_base(
        &mut self,
        repository: &Repository,
        one: &str,
        other: &str,
    ) -> Result<Option<String>> {
        self.ask(&repository.root, &["merge-base", one, other])
    }

    fn descends(&mut self, repository: &Repository, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(self
            .ask(
                &repository.root,
                &["merge-base", "--is-ancestor", ancestor, commit],
            )?
            .is_some())
    }

    pub fn is_merging(&mut self, repository: &Repository) -> Result<bool> {
        Ok(self.find_commit(repository, "MERGE_HEAD")?.is_some())
    }

    /// Its local or its remote form, whichever `head` has parted from later.
    pub fn default_branch(&mut self, repository: &Repository, head: &str) -> Result<String> {
        let root = &repository.root;
        let head = self.commit_of(repository, head)?;
        let current = self.ask(root, &["symbolic-ref", "--short", "HEAD"])?;
        let of_remote = self.ask(
            root,
            &["symbolic-ref", "--short", "refs/remotes/origin/HEAD"],
        )?;
        let of_remote = of_remote
            .as_deref()
            .and_then(|name| name.strip_prefix("origin/"));
        let configured = self.ask(root, &["config", "init.defaultBranch"])?;
        for local in of_remote
            .into_iter()
            .chain(configured.as_deref())
            .chain(USUAL_BRANCHES)
        {
            let remote = format!("origin/{local}");
            match (
                self.find_commit(repository, local)?,
                self.find_commit(repository, &remote)?,
            ) {
                (None, None) => {}
                (Some(_), None) => return Ok(local.to_owned()),
                // On the branch itself, what has not been pushed is the change.
                (Some(own), Some(theirs)) if current.as_deref() != Some(local) => {
                    let parting = self.merge_base(repository, &own, &head)?.unwrap_or(own);
                    return Ok(if self.descends(repository, &theirs, &parting)? {
                        remote
                    } else {
                        local.to_owned()
                    });
                }
                (_, Some(_)) => return Ok(remote),
            }
        }
        let advice = repository
            .advice_on("that branch")
            .unwrap_or_else(|| "Name the base with --base.".to_owned());
        bail!(
            "no default branch was found: there is no origin/HEAD, main, master or trunk. {advice}"
        )
    }

    fn refuse_wrong_order(
        &mut self,
        repository: &Repository,
        [older, newer]: [&Revision; 2],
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

    /// The older end, or where it parted from the newer one. A release is often tagged on a branch of its own.
    pub fn start_of_range(
        &mut self,
        repository: &Repository,
        older: &str,
        newer: &Revision,
    ) -> Result<Revision> {
        let older = self.revision(repository, older)?;
        self.refuse_wrong_order(repository, [&older, newer])?;
        match self.descends(repository, &newer.commit, &older.commit)? {
            true => Ok(older),
            false => self.revision(repository, &format!("{}...{}", older.name, newer.name)),
        }
    }

    /// The parents of each commit that the newer end has, and the older one lacks.
    pub fn commits_between(
        &mut self,
        repository: &Repository,
        ends @ [older, newer]: [&Revision; 2],
    ) -> Result<HashMap<String, Vec<String>>> {
        self.refuse_wrong_order(repository, ends)?;
        if !self.descends(repository, &newer.commit, &older.commit)? {
            let parting = self.merge_base(repository, &older.commit, &newer.commit)?;
            let advice = parting
                .map(|commit| format!("They parted at {}: start from there.", short_hash(&commit)));
            let advice = advice
                .or(repository.advice_on(&older.name))
                .unwrap_or_else(|| "Name one that is.".to_owned());
            bail!("{} is no ancestor of {}. {advice}", older.name, newer.name);
        }
        let range = format!("{}..{}", older.commit, newer.commit);
        let lines = self.run(&repository.root, &["rev-list", "--parents", &range, "--"])?;
        let entry = |line: &str| {
            let mut hashes = line.split(' ').map(str::to_owned);
            Some((hashes.next()?, hashes.collect()))
        };
        Ok(lines.lines().filter_map(entry).collect())
    }

    /// By first parents, oldest first. Without an older end, it starts at the first commit.
    pub fn line_to(
        &mut self,
        repository: &Repository,
        older: Option<&str>,
        newer: &str,
    ) -> Result<Vec<String>> {
        let newer = self.revision(repository, newer)?;
        let first = older
            .map(|older| self.start_of_range(repository, older, &newer))
            .transpose()?
            .map(|it| it.commit);
        let range = first.as_ref().map_or(newer.commit.clone(), |first| {
            format!("{first}..{}", newer.commit)
        });
        let listed = self.run(
            &repository.root,
            &["rev-list", "--first-parent", "--reverse", &range, "--"],
        )?;
        let line = Vec::from_iter(first.into_iter().chain(listed.lines().map(str::to_owned)));
        Some(line).filter(|line| line.len() > 1).with_context(|| {
            let advice = repository
                .advice_on("older commits")
                .unwrap_or_else(|| "Name a later one.".to_owned());
            format!(
                "{} has no commit before it to be compared with. {advice}",
                newer.name
            )
        })
    }
}
