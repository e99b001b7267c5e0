//! What follows the approval of the plan: the private folder, downloads and builds.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::error::{CellError, Mismatch, StageResult, caught, timeout_of};
use super::planning::binary_key;
use super::session::Session;
use crate::bundle::TOOLS;
use crate::host::undo::Action;
use crate::host::{create_private_folder, download};
use crate::model::event::{Decision, Event, Gate};
use crate::model::os_text::StoredPath;
use crate::model::plan::ToolId;
use crate::model::suite::{Download, Tool};

pub const SCRATCH_ENTRY: &str = "the scratch folder";

impl Session {
    /// The tools that planned cells need, and that have no binary yet.
    fn awaited_tools(&self) -> Vec<ToolId> {
        let cells = self.state().included_cells().filter(|cell| self.state().is_planned(*cell));
        let needed = std::collections::BTreeSet::from_iter(cells.flat_map(|cell| self.blueprint.needed_tools(cell)));
        let is_awaited = |tool: &ToolId| self.blueprint.plan.tools[*tool].availability.is_pending();
        needed.into_iter().filter(is_awaited).filter(|tool| !self.memory.broken_tools.contains_key(tool)).collect()
    }

    /// Whether downloads are to be kept, if that was said.
    fn keeps_tools(&self) -> Option<bool> {
        let answers = self.state().decisions.iter().filter(|(gate, ..)| *gate == Gate::KeepTools);
        let mut kept = answers.filter_map(|(_, decision, _)| match decision {
            Decision::Proceed | Decision::ProceedWithAll => Some(true),
            Decision::Skip => Some(false),
            Decision::Back | Decision::Abort => None,
        });
        self.options.keep_tools.then_some(true).or_else(|| kept.next_back())
    }

    pub(super) fn must_ask_about_tools(&self) -> bool {
        let is_downloaded = |tool: ToolId| self.blueprint.suite.tools[tool].build.is_empty();
        !self.memory.auto && self.keeps_tools().is_none() && self.awaited_tools().into_iter().any(is_downloaded)
    }

    /// Does what is not done yet. A tool that cannot be had fails only its own cells.
    pub(super) fn prepare(&mut self) -> StageResult {
        if !self.memory.has_workspace {
            self.make_workspace()?;
            self.memory.has_workspace = true;
        }
        let (suite, awaited) = (self.blueprint.suite.clone(), self.awaited_tools());
        for tool in awaited.iter().copied() {
            match caught(self.obtain(tool, &suite.tools[tool]))? {
                Ok(path) => self.adopt(tool, path)?,
                Err(fault) => drop(self.memory.broken_tools.insert(tool, fault)),
            }
        }
        if awaited.is_empty() { Ok(()) } else { self.settle(None) }
    }

    /// For a bundle with nothing left to measure: its results must not pass for those of a source that has changed.
    pub(super) fn check_builds(&mut self) -> StageResult {
        let is_built =
            |tool: &ToolId| !self.blueprint.suite.tools[*tool].build.is_empty() && self.state().has_rounds_of(*tool);
        let built = Vec::from_iter(self.awaited_tools().into_iter().filter(is_built));
        if !built.is_empty() {
            self.prepare()?;
        }
        match built.iter().find_map(|tool| Some((*tool, self.memory.broken_tools.get(tool)?))) {
            Some((tool, fault)) => {
                let id = &self.blueprint.plan.tools[tool].id;
                let why = format!("the bundle's results may not be those of {id} any more, whose {}", fault.reason);
                Err(anyhow!(Mismatch(why)).into())
            }
            None => Ok(()),
        }
    }

    fn make_workspace(&mut self) -> Result<()> {
        let workspace = self.blueprint.workspace();
        self.undo.push(SCRATCH_ENTRY.to_owned(), Action::Remove(StoredPath::of(&workspace)))?;
        create_private_folder(&workspace).and_then(|()| std::fs::create_dir(self.blueprint.scratch())).with_context(
            || format!("cannot create {}. Point TMPDIR (or TEMP) at a folder that you can write", workspace.display()),
        )
    }

    fn obtain(&mut self, id: ToolId, tool: &Tool) -> StageResult<Option<PathBuf>> {
        if let Some(pin) = tool.download.as_ref().filter(|_| tool.build.is_empty()) {
            return self.download(&tool.id, pin).map(Some);
        }
        for step in &tool.build {
            self.perform("build", &self.blueprint.tool_command(step, id, None), timeout_of(step))?;
        }
        self.blueprint.search(tool).map_err(|why| CellError::error(format!("after its build, {why}")).into())
    }

    fn download(&mut self, id: &str, pin: &Download) -> StageResult<PathBuf> {
        let shelf = self.bundle.path(TOOLS);
        let folder = download::folder_in(&shelf, id, pin);
        if self.keeps_tools() != Some(true) {
            let made = if shelf.exists() { folder.clone() } else { shelf };
            self.undo.push(format!("the download of {id}"), Action::Remove(StoredPath::of(made)))?;
        }
        self.announce(format!("downloading {id} from {}", pin.url))?;
        let (recorder, controls) = (&mut self.recorder, &self.controls);
        let mut progress =
            |received, total| recorder.emit(Event::Downloading { received, total }).is_ok() && controls.check().is_ok();
        let installed = download::install(id, pin, None, &folder, &mut progress);
        self.controls.check()?;
        installed.map_err(|error| CellError::error(format!("{error:#}")).into())
    }

    fn adopt(&mut self, tool: ToolId, path: Option<PathBuf>) -> StageResult {
        let former = self.blueprint.plan.tools[tool].sha256.clone();
        self.blueprint.adopt(tool, path, &mut self.launcher)?;
        let (state, plan) = (&self.recorder.state, &mut self.blueprint.plan);
        let (id, hash) = (&plan.tools[tool].id, plan.tools[tool].sha256.clone());
        if state.has_rounds_of(tool) && former != hash {
            let advice = "Choose a new --bundle, or start over with --force.";
            let why = format!(
                "{} differs now that it was built again, so the bundle's rounds are of another. {advice}",
                binary_key(id)
            );
            return Err(anyhow!(Mismatch(why)).into());
        }
        plan.identity.extend(hash.map(|hash| (binary_key(id), hash)));
        Ok(())
    }
}
