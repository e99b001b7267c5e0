//! The suite that `diff`, `log` and `bisect` read when they are given no command, and what a change has done to it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::trailers;
use crate::host::git::{Git, Repository};
use crate::model::{
    ChangeTerms, Request, Revision, Suite, SuiteChange, WORK_TREE, path_of, text_of,
};
use crate::suite::{self, DEFAULT_FILE, Gate};

/// The work tree's suite, whose cases are for every side.
pub struct SharedSuite {
    pub text: String,
    pub suite: Suite,
    pub gate: Gate,
    /// What a message calls its file.
    pub name: String,
    pub folder: PathBuf,
}

impl SharedSuite {
    /// The nearest one, from the folder that the operator is in up to the top of its repository.
    pub fn find(start: &Path) -> Result<Self> {
        let Some(file) = suite::find_upwards(start) else {
            bail!(
                "there is no command to time, and no {DEFAULT_FILE} from here up to the top of the repository. Name a command, or write that file with `benchgate init`."
            );
        };
        let request = Request {
            suite: suite::read_file(&file)?,
            directory: text_of(start),
            ..Request::default()
        };
        let name = text_of(suite::shown_file(&request));

        let suite = suite::parse(&request)?;
        let Some(gate) = suite::gate_of(&request.suite.text).filter(|gate| gate.has_shared_cases)
        else {
            bail!(
                "{name} has stages with tools of their own, and so is for `benchgate run`. Name a command to time, or give the file a [[case]] in place of its stages."
            );
        };
        Ok(Self {
            folder: suite::folder(&request),
            text: request.suite.text,
            suite,
            gate,
            name,
        })
    }

    /// What the base and the commits since then say of the limits. `start` is the folder that the operator is in.
    pub fn terms_of_change(
        &self,
        git: &mut Git,
        repository: &Repository,
        start: &Path,
        [base, head]: [&Revision; 2],
    ) -> Result<ChangeTerms> {
        let mut terms = ChangeTerms::default();
        for message in git.messages_between(repository, [base, head])? {
            trailers::read(&message, &self.suite, &mut terms)?;
        }
        if base.name == WORK_TREE {
            return Ok(terms);
        }

        let Some(bytes) = self.file_of_base(git, repository, start, base)? else {
            terms.suite_changes.push(SuiteChange::NewFile);
            return Ok(terms);
        };
        let text = suite::decode(&bytes).unwrap_or_default();
        match suite::gate_of(&text) {
            Some(gate) => {
                terms.of_base = Some(gate.limits);
                terms.suite_changes = suite::changes(&text, &self.text);
            }
            None => terms.suite_changes.push(SuiteChange::UnreadableBase),
        }
        Ok(terms)
    }

    /// The file that the same command would have found there, so that moving or hiding one loosens nothing.
    fn file_of_base(
        &self,
        git: &mut Git,
        repository: &Repository,
        start: &Path,
        base: &Revision,
    ) -> Result<Option<Vec<u8>>> {
        let below = start.strip_prefix(&self.folder).unwrap_or(Path::new(""));
        for folder in path_of(&repository.prefix).join(below).ancestors() {
            if let Some(bytes) = git.file_in(repository, base, &folder.join(DEFAULT_FILE))? {
                return Ok(Some(bytes));
            }
        }
        Ok(None)
    }
}
