//! Builds a revision: as an update of an earlier build where that is sound, and else from nothing.

use anyhow::Result;

use super::build_log::{BuildLog, BuildNumber, Built, Watch, Way};
use super::copies;
use super::engine::Engine;
use super::error::{StageError, StageResult};
use super::kept_builds;
use super::open_cache::KeptBuilds;
use crate::disk::{OwnFolder, real_place};
use crate::host::builds::{
    Ground, Recipe, Review, Setback, Shelf, Site, Toolchains, foreign_reads,
};
use crate::host::git::Git;
use crate::host::links;
use crate::languages::{self, Knowledge};
use crate::model::{Command, ToolId, TraceEvent};

/// An update runs the commands at most this often, each time for what the last has left stale.
const MOST_PASSES: usize = 3;

/// The cache has failed, which is no fault of the build.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
struct CacheFailure(anyhow::Error);

fn of_cache<T>(result: Result<T>) -> StageResult<T> {
    result.map_err(|error| StageError::Internal(CacheFailure(error).into()))
}

/// The build of one tool, with all its attempts.
struct Builder<'a> {
    engine: &'a mut Engine,
    tool: ToolId,
    log: BuildLog,
}

/// Builds the copy of a tool, and notes what that has read from outside.
pub fn build(engine: &mut Engine, tool: ToolId, number: Option<BuildNumber>) -> StageResult {
    let log = BuildLog::begin(engine, tool, number)?;
    let mut builder = Builder { engine, tool, log };
    if builder.commands().is_empty() {
        return Ok(());
    }

    builder.wherever_possible()?;
    while builder.may_have_shared_objects() {
        let note =
            "it is built again, as a script from outside may have let Go's cache mix the sides";
        builder.log.note(builder.engine, note)?;
        copies::make_again(builder.engine, tool)?;
        builder.wherever_possible()?;
    }
    Ok(())
}

impl Builder<'_> {
    /// Builds in the cache if that can be, and else in the workspace.
    fn wherever_possible(&mut self) -> StageResult {
        let Some(shelf) = kept_builds::shelf_of(self.engine, self.tool) else {
            let reason = match &self.engine.kept_builds {
                KeptBuilds::Nowhere(reason) => reason.clone(),
                _ => "the cache is full".to_owned(),
            };
            return self.in_workspace(&reason);
        };
        let reason = match self.on_shelf(&shelf) {
            Err(StageError::Internal(error)) if error.is::<CacheFailure>() => {
                format!("the cache cannot be used: {error}")
            }
            Err(StageError::Cell(_)) if kept_builds::lies_in_full_cache(self.engine, self.tool) => {
                "the cache is full".to_owned()
            }
            outcome => return outcome,
        };
        kept_builds::move_to_workspace(self.engine, self.tool);
        copies::make_again(self.engine, self.tool)?;
        self.in_workspace(&reason)
    }

    fn may_have_shared_objects(&self) -> bool {
        let place = self.engine.resolver().copies[&self.tool].place();
        let uses = self.engine.build_uses.get(&self.tool).into_iter().flatten();
        languages::must_build_again(&place, uses.map(|(path, _)| path.as_path()))
    }
    fn commands(&self) -> Vec<Command> {
        let resolver = self.engine.resolver();
        let steps = resolver.suite.tools[self.tool].build.iter();
        steps
            .map(|step| resolver.tool_command(step, self.tool, None))
            .collect()
    }

    fn run_from_nothing(&mut self, reason: &str, watch: Watch) -> StageResult<Built> {
        self.log
            .run(self.engine, Way::FromNothing { reason }, watch)
    }

    fn run_untraced(&mut self) -> StageResult {
        self.engine.build_uses.remove(&self.tool);
        self.run_from_nothing("it fails when it is traced", Watch::Untraced)?
            .succeeded()?;
        Ok(())
    }

    fn in_workspace(&mut self, reason: &str) -> StageResult {
        let built = self.run_from_nothing(reason, Watch::Traced)?;
        if built.has_failed_for_tracing() {
            copies::make_again(self.engine, self.tool)?;
            return self.run_untraced();
        }

        let resolver = self.engine.resolver();
        let home = real_place(resolver.copies[&self.tool].home());
        let events = built.succeeded()?.into_iter().flatten();
        links::tidy(&home)?;
        let uses = foreign_reads(events, &home);
        self.engine
            .build_uses
            .insert(self.tool, uses.into_iter().collect());
        Ok(())
    }

    fn on_shelf(&mut self, shelf: &Shelf) -> StageResult {
        let home = shelf.home_of(self.tool);
        let shared_place = shelf.building_place();
        let place = shared_place.clone().unwrap_or_else(|| home.clone());

        of_cache(shelf.move_home(&home, &place))?;
        self.engine.planner.move_copy(self.tool, place.root());
        let built = self.at(&place, shelf);
        self.engine.planner.move_copy(self.tool, home.root());
        let moved = shelf.move_home(&place, &home);
        let mut site = built?;
        of_cache(moved)?;

        if let Err(error) = site.move_to(home) {
            let note = format!("from now on each side is built where it runs, as {error:#}");
            self.log.note(self.engine, &note)?;
            kept_builds::build_in_place_from_now_on(self.engine, self.tool)?;
            copies::make_again(self.engine, self.tool)?;
            return self.on_shelf(shelf);
        }

        let shared_place = shared_place.as_ref().map(OwnFolder::root);
        self.engine
            .planner
            .note_building_place(self.tool, shared_place);
        if let Err(error) = site.keep() {
            self.log
                .note(self.engine, &format!("this build is not kept: {error:#}"))?;
        }
        Ok(())
    }

    /// Takes stock of the pristine copy at `place`, which was made in `first_home`.
    fn open_site(&self, place: &OwnFolder, first_home: &OwnFolder) -> StageResult<Site> {
        let resolver = self.engine.resolver();
        let copy = &resolver.copies[&self.tool];
        let revision = resolver.plan.tools[self.tool].revision.as_ref();
        let ground = Ground {
            recipe: Recipe::of(
                &self.commands(),
                &languages::side_mark(&copy.temporary_folder),
            ),
            version: revision
                .map(|revision| revision.version())
                .unwrap_or_default(),
            temporary_folder: real_place(&copy.temporary_folder),
            lent: languages::lent_paths(&copy.place()),
        };
        of_cache(Site::open(place.clone(), first_home.root(), ground))
    }

    /// Builds the pristine copy that lies at this place.
    fn at(&mut self, place: &OwnFolder, shelf: &Shelf) -> StageResult<Site> {
        let mut site = self.open_site(place, &shelf.home_of(self.tool))?;
        let setback = match site.start_from(shelf) {
            Ok(stale_files) => match self.update(&mut site, stale_files)? {
                None => return Ok(site),
                Some(setback) => {
                    site = self.cleared(site, place)?;
                    setback
                }
            },
            Err(setback @ Setback::Unusable(_)) => {
                site = self.cleared(site, place)?;
                setback
            }
            Err(setback @ (Setback::NoEarlierBuild | Setback::OtherRecipe)) => {
                let of_latest = self.latest_setback().and_then(|latest| latest.clone());
                of_latest.unwrap_or(setback)
            }
            Err(setback) => setback,
        };

        site.let_clock_move();
        let built = self.run_from_nothing(&setback.to_string(), Watch::Traced)?;
        let traces = if built.has_failed_for_tracing() {
            site = self.cleared(site, place)?;
            self.run_untraced()?;
            Vec::new()
        } else {
            built.succeeded()?
        };

        if let Review::InDoubt(setback) = self.review(&mut site, traces)? {
            self.log.note(
                self.engine,
                &format!("this build is not kept, as {setback}"),
            )?;
            if let Some(latest) = self.latest_setback() {
                *latest = Some(setback);
            }
        }
        Ok(site)
    }

    fn latest_setback(&mut self) -> Option<&mut Option<Setback>> {
        match &mut self.engine.kept_builds {
            KeptBuilds::InCache(open) => Some(&mut open.latest_setback),
            _ => None,
        }
    }

    /// Runs the commands until no product is stale, or says why that cannot be done.
    fn update(&mut self, site: &mut Site, stale_files: usize) -> StageResult<Option<Setback>> {
        self.refresh_indexes(site)?;
        let mut way = Way::Update { stale_files };
        for _ in 0..MOST_PASSES {
            if let Some(causes) = site.causes() {
                self.log.note(self.engine, &format!("changed: {causes}"))?;
            }
            site.let_clock_move();
            let Ok(traces) = self.log.run(self.engine, way, Watch::Traced)?.succeeded() else {
                return Ok(Some(Setback::UpdateFailed));
            };
            match self.review(site, traces)? {
                Review::Sound => return Ok(None),
                Review::InDoubt(setback) => return Ok(Some(setback)),
                Review::LeftStale(stale_files) => way = Way::OnceMore { stale_files },
            }
        }
        Ok(Some(Setback::NeverSettled))
    }

    fn review(
        &mut self,
        site: &mut Site,
        traces: Vec<impl Iterator<Item = TraceEvent>>,
    ) -> StageResult<Review> {
        let is_traced = !traces.is_empty();
        let knowledge = Knowledge::of(&[self.engine.resolver().copies[&self.tool].place()]);
        let toolchains = Toolchains {
            habits_of: languages::habits_of,
            is_store: &|path| knowledge.is_in_store(path),
        };
        let review = of_cache(site.review(traces, &toolchains))?;
        if is_traced {
            self.engine
                .build_uses
                .insert(self.tool, site.foreign_inputs());
        }
        Ok(review)
    }

    /// The site with nothing but its sources.
    fn cleared(&mut self, site: Site, place: &OwnFolder) -> StageResult<Site> {
        // The work tree may have been edited by now, so a new copy is the last resort.
        let Ok(site) = site.cleared() else {
            copies::make_again(self.engine, self.tool)?;
            return self.open_site(place, place);
        };
        self.refresh_indexes(&site)?;
        copies::empty_temporary_folder(self.engine, &self.engine.resolver().copies[&self.tool])?;
        Ok(site)
    }

    fn refresh_indexes(&mut self, site: &Site) -> StageResult {
        let workspace = self.engine.resolver().workspace();
        let mut git = Git::spooling_in(workspace, &mut self.engine.launcher);
        for top in site.work_trees() {
            git.refresh_index(&top)?;
        }
        Ok(())
    }
}
