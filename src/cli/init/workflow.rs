//! The GitHub workflow that gates each pull request with the project's suite.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::project::Project;
use crate::disk::{Output, Outputs, Right};
use crate::model::text_of;
use crate::suite::top_of_repository;

const TEMPLATE: &str = include_str!("../../../assets/templates/workflow.yml");
const FILE: &str = ".github/workflows/benchgate.yml";

/// The lines of the template that stand for the project's own.
const PLACE_OF_FOLDER: &str = "    # The suite's folder\n";
const PLACE_OF_STEPS: &str = "      # What the project needs\n";

/// A workflow that may be written.
pub struct Workflow {
    path: PathBuf,
    output: Output,
    text: String,
}

impl Workflow {
    /// `folder` is that of the suite.
    pub fn admit(folder: &Path, project: Option<&Project>, outputs: &mut Outputs) -> Result<Self> {
        let Some(top) = top_of_repository(folder) else {
            bail!(
                "a workflow belongs to a Git repository, and this folder is in none. Run `git init`, or leave out --ci."
            );
        };
        let path = top.join(FILE);
        if path.symlink_metadata().is_ok() {
            bail!(
                "{FILE} is already there, and nothing was written. Move it away, or leave out --ci."
            );
        }

        let steps = project.iter().flat_map(|project| &project.workflow_steps);
        let steps: String = steps
            .map(|step| format!("      - {}\n", step.replace('\n', "\n        ")))
            .collect();
        let names: Vec<String> = folder.strip_prefix(top)?.iter().map(text_of).collect();
        let defaults = match names.join("/") {
            below if below.is_empty() => below,
            // JSON's strings are YAML's too.
            below => format!(
                "    defaults:\n      run:\n        working-directory: {}\n",
                serde_json::Value::from(below)
            ),
        };

        let text = TEMPLATE
            .replace("\r\n", "\n")
            .replace(PLACE_OF_STEPS, &steps)
            .replace(PLACE_OF_FOLDER, &defaults);
        Ok(Self {
            output: outputs.admit(&path, Right::New)?,
            path,
            text,
        })
    }

    /// Gives what to tell the operator.
    pub fn write(self) -> Result<String> {
        self.output.create_folders()?;
        self.output
            .write(|file| file.write_all(self.text.as_bytes()))?;
        Ok(format!(
            "Wrote {}. It installs benchgate from the Git address in the repository's variable BENCHGATE_SOURCE, so set that.\n",
            self.path.display()
        ))
    }
}
