//! What follows the approval of the plan: the private folder, downloads and builds.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::build_log::BuildNumber;
use super::engine::Engine;
use super::error::{CellError, Mismatch, StageResult, caught, cell_error};
use super::planning::{CellSource, SCRATCH, locate_binary};
use super::proof::Author;
use super::{building, copies};
use crate::bundle::TOOLS;
use crate::host::{Action, download};
use crate::model::{Decision, Download, Event, Gate, Origin, StoredPath, ToolId};
use crate::report;

/// How far a session has come in making its workspace and its tools.
#[derive(Default)]
pub struct Preparation {
    has_begun: bool,
    /// The tools whose copy, build or download has failed.
    pub broken: HashMap<ToolId, CellError>,
}

impl Preparation {
    /// The tools that planned cells need, and that have no binary yet.
    fn awaited_tools(&self, engine: &Engine) -> BTreeSet<ToolId> {
        let state = engine.state();
        let is_awaited = |tool: &ToolId| {
            state.plan.tools[*tool].availability.is_pending() && !self.broken.contains_key(tool)
        };

        // This is asked before every stage, so the usual case must not look at every cell.
        let mut awaited = BTreeSet::new();
        if !state.plan.tools.keys().any(|tool| is_awaited(&tool)) {
            return awaited;
        }

        for cell in state.included_cells() {
            // A search builds its own commits, as far as it still needs them.
            if !state.is_planned(cell) || state.plan.design_of(cell).purpose.is_added_by_search() {
                continue;
            }
            let needed = CellSource::of(&engine.planner.resolver, cell).needed_tools();
            awaited.extend(needed.filter(is_awaited));
        }
        awaited
    }

    /// Whether a download is due, and nobody has said if it is to be kept.
    pub fn has_question(&self, engine: &Engine) -> bool {
        let tools = &engine.planner.resolver.suite.tools;
        let awaited = self.awaited_tools(engine);
        let has_download = awaited.into_iter().any(|tool| !tools[tool].is_made());
        has_download && keeps_tools(engine).is_none()
    }

    /// Does what is not done yet. A tool that cannot be had fails only its own cells.
    pub fn prepare(&mut self, engine: &mut Engine) -> StageResult {
        if !self.has_begun {
            if needs_workspace(engine) {
                make_workspace(engine)?;
            }
            self.has_begun = true;
            report::replace_stale_exports(engine.state(), &engine.bundle)?;
            if engine.state().resumptions == 0 {
                super::exports::remember(engine.state(), &engine.bundle);
            }
        }

        let awaited = self.awaited_tools(engine);
        if awaited.is_empty() {
            return Ok(());
        }

        // Every copy comes first, so that the operator may go on editing during the builds.
        for tool in awaited.iter().copied() {
            if let Err(error) = caught(copies::make(engine, tool))? {
                self.broken.insert(tool, error);
            }
        }

        for (number, tool) in (1..).zip(awaited.iter().copied()) {
            if self.broken.contains_key(&tool) {
                continue;
            }
            let place = BuildNumber {
                number,
                total: awaited.len(),
            };
            if let Err(error) = caught(provide(engine, tool, Some(place)))? {
                self.broken.insert(tool, error);
            }
        }
        engine.settle()
    }

    /// Builds the tools of a bundle with nothing left to measure, because its results must not pass
    /// for those of a source that has changed.
    pub fn check_builds(&mut self, engine: &mut Engine) -> StageResult {
        let mut tools = self.awaited_tools(engine);
        tools.retain(|tool| has_rounds_of_build_in_place(engine, *tool));
        if tools.is_empty() {
            return Ok(());
        }

        self.prepare(engine)?;
        for tool in tools {
            if let Some(error) = self.broken.get(&tool) {
                let mismatch = Mismatch::NoLongerBuilds {
                    tool: engine.state().plan.tools[tool].id.clone(),
                    error: error.clone(),
                };
                return Err(mismatch.into());
            }
        }
        Ok(())
    }
}

/// Whether the tool has rounds, and is built from a source that no revision pins.
fn has_rounds_of_build_in_place(engine: &Engine, id: ToolId) -> bool {
    let tool = &engine.planner.resolver.suite.tools[id];
    !tool.build.is_empty() && tool.revision.is_none() && engine.state().has_rounds_of(id)
}

/// Whether downloads are to be kept, if a flag or the operator has said so. The last answer counts.
fn keeps_tools(engine: &Engine) -> Option<bool> {
    if engine.options.keep_tools {
        return Some(true);
    }

    for (gate, decision, _) in engine.state().decisions.iter().rev() {
        if *gate != Gate::KeepTools {
            continue;
        }
        match decision {
            Decision::Proceed | Decision::ProceedWithAll => return Some(true),
            Decision::Skip => return Some(false),
            Decision::Back | Decision::Abort | Decision::Unknown(_) => {}
        }
    }
    None
}

/// To make and remove it takes as long as several runs of a quick command. A suite has more ways to name it.
fn needs_workspace(engine: &Engine) -> bool {
    let resolver = &engine.planner.resolver;
    let mut cells = resolver.plan.cells.keys();
    let is_of_command_line = engine.state().request.suite.origin == Origin::CommandLine;
    !is_of_command_line || cells.any(|cell| CellSource::of(resolver, cell).may_use_workspace())
}

/// Puts the workspace on the undo list, and then creates it.
fn make_workspace(engine: &mut Engine) -> Result<()> {
    let workspace = engine.resolver().workspace();
    let removal = Action::Remove(StoredPath::of(&workspace));
    engine.undo.push("the scratch folder".to_owned(), removal)?;

    let folder = engine.resolver().workspace_folder();
    folder.create_private().with_context(|| {
        let shown = workspace.display();
        format!("cannot create {shown}. Point TMPDIR (or TEMP) at a folder that you can write")
    })?;
    folder.make_way_for_folder(SCRATCH)?;
    Ok(())
}

/// Downloads or builds a tool, and takes it into the plan.
pub fn provide(engine: &mut Engine, tool: ToolId, place: Option<BuildNumber>) -> StageResult {
    let path = obtain(engine, tool, place)?;
    engine.planner.adopt(tool, path, &mut engine.launcher)?;
    refuse_other_binary(engine, tool)
}

/// Gives the path of the tool's binary, if it has one.
fn obtain(
    engine: &mut Engine,
    id: ToolId,
    place: Option<BuildNumber>,
) -> StageResult<Option<PathBuf>> {
    let resolver = engine.resolver();
    let tool = &resolver.suite.tools[id];
    if let Some(pin) = &tool.download
        && !tool.is_made()
    {
        let path = download(engine, &tool.id, pin)?;
        return Ok(Some(path));
    }

    if tool.revision.is_some() {
        engine.as_author(Author::Build(id), |engine| {
            building::build(engine, id, place)
        })?;
    } else {
        for step in &tool.build {
            let command = resolver.tool_command(step, id, None);
            engine.perform("build", &command, step.time_limit())?;
        }
    }
    locate_binary(&resolver, id).or_else(|error| cell_error(format!("after its build, {error}")))
}

fn download(engine: &mut Engine, id: &str, pin: &Download) -> StageResult<PathBuf> {
    let shelf = engine.bundle.path(TOOLS);
    let folder = download::folder_in(&shelf, id, pin);
    if keeps_tools(engine) != Some(true) {
        let made = if shelf.exists() { &folder } else { &shelf };
        let removal = Action::Remove(StoredPath::of(made));
        engine.undo.push(format!("the download of {id}"), removal)?;
    }

    engine.announce(format!("downloading {id} from {}", pin.url))?;
    let mut goes_on = |received, total| {
        let shown = engine.emit(Event::Downloading { received, total });
        shown.is_ok() && engine.controls.check().is_ok()
    };
    let installed = download::install(id, pin, None, &folder, &mut goes_on);

    // A download that a stop has cut short is no fault of the tool.
    engine.controls.check()?;
    installed.or_else(|error| cell_error(format!("{error:#}")))
}

/// Fails if the planner has just adopted another binary than the one that the tool's rounds are of.
fn refuse_other_binary(engine: &Engine, tool: ToolId) -> StageResult {
    // The state still has the plan as it was last journaled.
    let state = engine.state();
    let Some(former) = state.plan.tools.get(tool) else {
        return Ok(());
    };
    // A revision is known by its source, as two builds of that may differ.
    if former.revision.is_some() {
        return Ok(());
    }

    let adopted = &engine.planner.resolver.plan.tools[tool];
    if state.has_rounds_of(tool) && former.sha256 != adopted.sha256 {
        let tool = former.id.clone();
        return Err(Mismatch::BinaryChanged { tool }.into());
    }
    Ok(())
}
