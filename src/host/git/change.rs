//! What the commits of a change say of it, and what a file was before them.

use std::path::Path;

use anyhow::Result;

use super::program::Git;
use super::repository::Repository;
use super::same::Presence;
use crate::model::{Revision, os_string};

/// The whole message of a commit.
pub struct Message {
    pub commit: String,
    pub text: String,
}

impl Git<'_> {
    /// The messages of the commits that the newer revision has and the older one lacks, oldest first.
    pub fn messages_between(
        &mut self,
        repository: &Repository,
        [older, newer]: [&Revision; 2],
    ) -> Result<Vec<Message>> {
        let range = format!("{}..{}", older.commit, newer.commit);
        let query = [
            "log",
            "-z",
            "--reverse",
            "--encoding=UTF-8",
            "--format=%H %B",
            &range,
            "--",
        ];
        let listing = self.run(repository, &query)?;

        let entries = listing
            .split('\0')
            .filter_map(|entry| entry.split_once(' '));
        let message = |(commit, text): (&str, &str)| Message {
            commit: commit.to_owned(),
            text: text.to_owned(),
        };
        Ok(entries.map(message).collect())
    }

    /// The bytes of a commit's file, by its path from the top. Links are followed.
    pub fn file_in(
        &mut self,
        repository: &Repository,
        revision: &Revision,
        path: &Path,
    ) -> Result<Option<Vec<u8>>> {
        if self.presence(repository, revision, path)? != Presence::File {
            return Ok(None);
        }
        let text = self.text_at(repository, &revision.commit, path)?;
        // Git's answer has lost its last line feed, and a carriage return may not end a file.
        Ok(text.map(|text| os_string(&(text + "\n")).into_encoded_bytes()))
    }
}
