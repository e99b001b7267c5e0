//! Whether this session's copies lie in the cache of builds, and their way out of it.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Result, bail};

use super::engine::Engine;
use super::error::StageResult;
use super::open_cache::{KeptBuilds, OpenCache};
use super::planning::intended_cache;
use crate::disk::OwnFolder;
use crate::host::builds::Shelf;
use crate::model::{Command, Deed, Invocation, Surroundings, ToolId, TraceObstacle, text_of};
use crate::runners::{Job, Tracing};

const TRIAL_TIMEOUT: Duration = Duration::from_secs(30);

/// Whether the kernel lets this user trace a command.
fn can_trace(engine: &mut Engine) -> Result<bool> {
    let workspace = engine.resolver().workspace();
    let surroundings = Surroundings {
        cwd: text_of(&workspace),
        ..Surroundings::default()
    };
    let tracing = Tracing::begin(&workspace)?;
    let command = tracing.wrap(&Command::new(
        Invocation::Shell(":".to_owned()),
        surroundings,
    ));
    engine.launcher.run(Job::step(&command, TRIAL_TIMEOUT))?;

    let deeds = Vec::from_iter(tracing.events()?.map(|event| event.deed));
    Ok(!deeds.is_empty() && !deeds.contains(&Deed::Obstructed(TraceObstacle::Refused)))
}

/// Takes the shelves of all repositories or of none, so that all copies' paths have one length.
fn open_cache(engine: &mut Engine) -> Result<OpenCache> {
    let resolver = engine.resolver();
    let cache = intended_cache(&resolver, engine.options.fresh)?;
    if !can_trace(engine)? {
        bail!("nothing can be traced here");
    }

    let mut shelves = HashMap::new();
    for copy in resolver.copies.values() {
        let root = &copy.repository.root;
        if !shelves.contains_key(root) {
            let shelf = cache.open_shelf(root, engine.bundle.root())?;
            shelves.insert(root.clone(), Rc::new(shelf));
        }
    }
    Ok(OpenCache {
        cache,
        shelves,
        latest_setback: None,
    })
}

/// Has the tool's copy, which is not made yet, lie in the cache if that can be.
pub fn place_copy(engine: &mut Engine, tool: ToolId) {
    if let KeptBuilds::Undecided = engine.kept_builds {
        engine.kept_builds = match open_cache(engine) {
            Ok(open) => KeptBuilds::InCache(open),
            Err(reason) => KeptBuilds::Nowhere(format!("{reason:#}")),
        };
    }
    let KeptBuilds::InCache(open) = &engine.kept_builds else {
        return;
    };

    let shelf = &open.shelves[&engine.resolver().copies[&tool].repository.root];
    engine.planner.move_copy(tool, shelf.home_of(tool).root());
    if engine.resolver().plan.kept_builds.is_none() {
        engine.planner.plan_mut().kept_builds = Some(text_of(open.cache.root()));
    }
}

/// The shelf on which the tool's copy lies.
pub fn shelf_of(engine: &Engine, tool: ToolId) -> Option<Rc<Shelf>> {
    let KeptBuilds::InCache(open) = &engine.kept_builds else {
        return None;
    };
    let resolver = engine.resolver();
    let copy = resolver.copies.get(&tool)?;
    let shelf = open.shelves.get(&copy.repository.root)?;
    copy.top
        .starts_with(shelf.sides().root())
        .then(|| shelf.clone())
}

/// The folder that holds the home of the tool's copy.
pub fn folder_around(engine: &Engine, tool: ToolId) -> OwnFolder {
    match shelf_of(engine, tool) {
        Some(shelf) => shelf.sides(),
        None => engine.resolver().workspace_folder(),
    }
}

pub fn lies_in_full_cache(engine: &Engine, tool: ToolId) -> bool {
    let KeptBuilds::InCache(open) = &engine.kept_builds else {
        return false;
    };
    shelf_of(engine, tool).is_some() && open.cache.is_full()
}

/// Has the tool's copy, which is then to be made again, lie in the workspace.
pub fn move_to_workspace(engine: &mut Engine, tool: ToolId) {
    let Some(shelf) = shelf_of(engine, tool) else {
        return;
    };
    // What stays now goes at teardown.
    let _ = shelf.discard(&shelf.home_of(tool));

    // The length of a path can move a figure.
    let workspace = engine.resolver().workspace();
    let length = shelf.home_of(tool).root().as_os_str().len();
    let width = length
        .saturating_sub(workspace.as_os_str().len() + 1)
        .clamp(4, 200);
    let home = workspace.join(format!("{:0width$}", tool.0));
    engine.planner.move_copy(tool, &home);
}

/// Has the sides of the tool's repository built where they run, from the next build on. That is for
/// a program that reaches for the place of its build, by a path that could not be rewritten.
pub fn build_in_place_from_now_on(engine: &Engine, tool: ToolId) -> StageResult {
    if let Some(shelf) = shelf_of(engine, tool) {
        shelf.build_in_place_from_now_on()?;
    }
    Ok(())
}

/// Removes the copy of a tool that is not run any more. Its products stay for later builds.
pub fn release(engine: &Engine, tool: ToolId) {
    // What stays now goes at teardown.
    let _ = match shelf_of(engine, tool) {
        Some(shelf) => shelf.put_away(&shelf.home_of(tool)),
        None => {
            let resolver = engine.resolver();
            resolver.remove_from_workspace(resolver.copies[&tool].home())
        }
    };
}

/// Keeps only the products of each side, gives up the locks, and holds the cache to its size.
pub fn close(engine: &mut Engine) -> Result<()> {
    let KeptBuilds::InCache(open) = std::mem::take(&mut engine.kept_builds) else {
        return Ok(());
    };
    for shelf in open.shelves.into_values() {
        shelf.put_sides_away()?;
    }
    open.cache.trim()
}
