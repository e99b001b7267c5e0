//! What follows the approval of the plan: the private folder, downloads and builds.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::engine::Engine;
use super::error::{CellError, Mismatch, StageResult, caught, cell_error};
use super::planning::{CellSource, SCRATCH, binary_key, search};
use super::{build_log, copies};
use crate::bundle::TOOLS;
use crate::host::{Action, download};
use crate::model::{CellId, Decision, Download, Event, Gate, StoredPath, Tool, ToolId};
use crate::report;

#[derive(Default)]
pub struct Preparation {
    has_workspace: bool,
    /// Tools whose build or download failed.
    pub broken: HashMap<ToolId, CellError>,
}

impl Preparation {
    /// The tools that planned cells need, and that have no binary yet.
    fn awaited_tools(&self, engine: &Engine) -> BTreeSet<ToolId> {
        let state = engine.state();
        let is_awaited = |tool: &ToolId| {
            state.plan.tools[*tool].availability.is_pending() && !self.broken.contains_key(tool)
        };
        if !state.plan.tools.keys().any(|tool| is_awaited(&tool)) {
            return BTreeSet::new();
        }
        // A search builds its own commits, as far as it still needs them.
        let is_due = |cell: &CellId| {
            state.is_planned(*cell) && !state.plan.design_of(*cell).purpose.is_added_by_search()
        };
        let cells = state.included_cells().filter(is_due);
        let needed =
            cells.flat_map(|cell| CellSource::of(&engine.planner.resolver, cell).needed_tools());
        needed.filter(is_awaited).collect()
    }

    /// Whether a download is due, and nobody has said if it is to be kept.
    pub fn has_question(&self, engine: &Engine) -> bool {
        let is_downloaded = |tool: ToolId| !engine.resolver().suite.tools[tool].is_made();
        self.awaited_tools(engine).into_iter().any(is_downloaded) && keeps_tools(engine).is_none()
    }

    /// Does what is not done yet. A tool that cannot be had fails only its own cells.
    pub fn prepare(&mut self, engine: &mut Engine) -> StageResult {
        if !self.has_workspace {
            make_workspace(engine)?;
            self.has_workspace = true;
            report::replace_stale_exports(engine.state(), &engine.bundle)?;
            if engine.state().resumptions == 0 {
                super::exports::remember(engine.state(), &engine.bundle);
            }
        }
        let awaited = self.awaited_tools(engine);
        // Every copy comes first, so that the operator may go on editing during the builds.
        for tool in awaited.iter().copied() {
            self.broken.extend(
                caught(copies::make(engine, tool))?
                    .err()
                    .map(|error| (tool, error)),
            );
        }
        for (number, tool) in (1..).zip(awaited.iter().copied()) {
            if !self.broken.contains_key(&tool) {
                let place = format!(" ({number} of {})", awaited.len());
                self.broken.extend(
                    caught(provide(engine, tool, &place))?
                        .err()
                        .map(|error| (tool, error)),
                );
            }
        }
        if awaited.is_empty() {
            Ok(())
        } else {
            engine.settle()
        }
    }

    /// For a bundle with nothing left to measure: its results must not pass for those of a source that has changed.
    pub fn check_builds(&mut self, engine: &mut Engine) -> StageResult {
        let is_built = |tool: &ToolId| {
            let Tool {
                build, revision, ..
            } = &engine.planner.resolver.suite.tools[*tool];
            !build.is_empty() && revision.is_none() && engine.state().has_rounds_of(*tool)
        };
        let built = Vec::from_iter(self.awaited_tools(engine).into_iter().filter(is_built));
        if !built.is_empty() {
            self.prepare(engine)?;
        }
        let Some((tool, error)) = built
            .iter()
            .find_map(|tool| self.broken.get_key_value(tool))
        else {
            return Ok(());
        };
        let id = &engine.state().plan.tools[*tool].id;
        Err(anyhow!(Mismatch(format!(
            "the bundle's results may not be those of {id} any more, whose {error}"
        )))
        .into())
    }
}

/// Whether downloads are to be kept, if that was said.
fn keeps_tools(engine: &Engine) -> Option<bool> {
    let answers = engine
        .state()
        .decisions
        .iter()
        .filter(|(gate, ..)| *gate == Gate::KeepTools);
    let mut kept = answers.filter_map(|(_, decision, _)| match decision {
        Decision::Proceed | Decision::ProceedWithAll => Some(true),
        Decision::Skip => Some(false),
        _ => None,
    });
    engine
        .options
        .keep_tools
        .then_some(true)
        .or_else(|| kept.next_back())
}

fn make_workspace(engine: &mut Engine) -> Result<()> {
    let workspace = engine.resolver().workspace();
    engine.undo.push(
        "the scratch folder".to_owned(),
        Action::Remove(StoredPath::of(&workspace)),
    )?;
    let folder = engine.resolver().workspace_folder();
    folder.create_private().with_context(|| {
        format!(
            "cannot create {}. Point TMPDIR (or TEMP) at a folder that you can write",
            workspace.display()
        )
    })?;
    folder.make_way_for_folder(SCRATCH).map(drop)
}

/// Downloads or builds a tool, and takes it into the plan. `place` says which of how many it is.
pub fn provide(engine: &mut Engine, tool: ToolId, place: &str) -> StageResult {
    let path = obtain(engine, tool, place)?;
    adopt(engine, tool, path)
}

fn obtain(engine: &mut Engine, id: ToolId, place: &str) -> StageResult<Option<PathBuf>> {
    let resolver = engine.resolver();
    let tool = &resolver.suite.tools[id];
    if let Some(pin) = tool.download.as_ref().filter(|_| !tool.is_made()) {
        return download(engine, &tool.id, pin).map(Some);
    }
    if tool.revision.is_some() {
        build_log::build(engine, id, place)?;
    } else {
        for step in &tool.build {
            engine.perform(
                "build",
                &resolver.tool_command(step, id, None),
                step.time_limit(),
            )?;
        }
    }
    search(&resolver, id).or_else(|why| cell_error(format!("after its build, {why}")))
}

fn download(engine: &mut Engine, id: &str, pin: &Download) -> StageResult<PathBuf> {
    let shelf = engine.bundle.path(TOOLS);
    let folder = download::folder_in(&shelf, id, pin);
    if keeps_tools(engine) != Some(true) {
        let made = if shelf.exists() {
            folder.clone()
        } else {
            shelf
        };
        engine.undo.push(
            format!("the download of {id}"),
            Action::Remove(StoredPath::of(made)),
        )?;
    }
    engine.announce(format!("downloading {id} from {}", pin.url))?;
    let mut progress = |received, total| {
        engine
            .emit(Event::Downloading { received, total })
            .and(engine.controls.check())
            .is_ok()
    };
    let installed = download::install(id, pin, None, &folder, &mut progress);
    engine.controls.check()?;
    installed.or_else(|error| cell_error(format!("{error:#}")))
}

fn adopt(engine: &mut Engine, tool: ToolId, path: Option<PathBuf>) -> StageResult {
    engine.planner.adopt(tool, path, &mut engine.launcher)?;
    let Some(former) = engine
        .state()
        .plan
        .tools
        .get(tool)
        .filter(|former| former.revision.is_none())
    else {
        return Ok(());
    };
    if engine.state().has_rounds_of(tool)
        && former.sha256 != engine.resolver().plan.tools[tool].sha256
    {
        let advice = "Choose a new --bundle, or start over with --force.";
        let binary = binary_key(&former.id);
        let why = format!(
            "{binary} differs now that it was built again, so the bundle's rounds are of another. {advice}"
        );
        return Err(anyhow!(Mismatch(why)).into());
    }
    Ok(())
}
