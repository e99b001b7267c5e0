//! Carries out the search of a stage that bisects, once its two ends are measured.

use std::collections::HashMap;

use anyhow::Context;

use super::engine::{During, Engine};
use super::error::{CellError, StageResult, caught};
use super::group::{self, Attempt};
use super::rounds::wants_rounds;
use super::services::Services;
use super::{copies, preparation};
use crate::analysis::{Next, Reason, Stopper, find_gap, is_confirmed, next_step, side_of};
use crate::display::reason_text;
use crate::host::git::Git;
use crate::model::{
    CellId, Event, GroupId, PlannedBisection, Purpose, RunState, SearchEnd, Side, ToolId,
};

struct Search<'a> {
    engine: &'a mut Engine,
    services: &'a mut Services,
    stopper: &'a Stopper,
    good: ToolId,
    bad: ToolId,
}

/// `errors` are those that the builds and the setup of the ends have left. With any, the search waits for a resume.
pub fn search(
    engine: &mut Engine,
    services: &mut Services,
    stopper: &Stopper,
    errors: &HashMap<CellId, CellError>,
) -> StageResult {
    errors
        .iter()
        .try_for_each(|(cell, error)| engine.fail(*cell, During::Setup, error.clone()))?;
    let state = engine.state();
    let is_of_ends = |group: GroupId| state.plan.groups[group].design.purpose == Purpose::Ends;
    let has_failed = state
        .included_groups()
        .any(|group| is_of_ends(group) && has_failure(state, group));
    let Some(PlannedBisection { good, bad, gap, .. }) =
        state.plan.bisection.clone().filter(|_| !has_failed)
    else {
        return Ok(());
    };
    let Some(gap) = gap.or_else(|| find_gap(state)) else {
        return engine.emit(Event::SearchEnded {
            end: SearchEnd::NoGap,
        });
    };
    engine
        .planner
        .plan_mut()
        .bisection
        .iter_mut()
        .for_each(|bisection| bisection.gap = Some(gap.clone()));
    engine.record_plan()?;
    let mut search = Search {
        engine,
        services,
        stopper,
        good,
        bad,
    };
    match search.narrow()? {
        Some(end) => engine.emit(Event::SearchEnded { end }),
        None => Ok(()),
    }
}

/// Whether any cell has failed, other than a candidate's own.
fn has_failure(state: &RunState, group: GroupId) -> bool {
    let is_sound = |cell: CellId| {
        state.is_planned(cell)
            && state.cells[cell].failure.is_none()
            && state.cells[cell].failed_check().is_none()
    };
    state.plan.groups[group]
        .cells
        .iter()
        .any(|cell| !is_sound(*cell) && !state.is_candidate(*cell))
}

fn tool_at(state: &RunState, commit: &str) -> Option<ToolId> {
    state.plan.tools.position(|tool| {
        tool.revision
            .as_ref()
            .is_some_and(|revision| revision.commit == commit)
    })
}

impl Search<'_> {
    /// There is no finding if an end has failed on the way.
    fn narrow(&mut self) -> StageResult<Option<SearchEnd>> {
        let resolver = self.engine.resolver();
        let [good, bad] =
            [self.good, self.bad].map(|tool| resolver.plan.tools[tool].revision.as_ref());
        let ends = <[_; 2]>::from(good.zip(bad).context("an end has no revision")?);
        let mut git = Git::spooling_in(resolver.workspace(), &mut self.engine.launcher);
        let parents = git.commits_between(&resolver.copies[&self.bad].repository, ends)?;
        loop {
            let state = self.engine.state();
            let side = |commit: &str| state.search.sides.get(&tool_at(state, commit)?);
            let (suspects, next) = next_step(&parents, ends.map(|end| end.commit.as_str()), side);
            self.engine.emit(Event::Narrowed(Box::new(suspects)))?;
            match next {
                Next::Try(commit) if self.try_candidate(commit)? => {}
                Next::Try(_) => return Ok(None),
                Next::Confirm { commit, parent } => return self.confirm(commit, parent),
                Next::Stuck => return Ok(Some(SearchEnd::Range)),
            }
        }
    }

    /// Gives the commit's tool, and whether that could be built. Each is built once in a session.
    fn built(&mut self, commit: &str) -> StageResult<(ToolId, bool)> {
        let engine = &mut *self.engine;
        let resolver = engine.resolver();
        let tool = match tool_at(engine.state(), commit) {
            Some(tool) => tool,
            None => {
                let mut git = Git::spooling_in(resolver.workspace(), &mut engine.launcher);
                engine
                    .planner
                    .add_tool(git.revision(&resolver.copies[&self.bad].repository, commit)?)?
            }
        };
        engine.record_plan()?;
        if matches!(
            engine.state().search.sides.get(&tool),
            Some(Side::Untestable { .. })
        ) {
            return Ok((tool, false));
        }
        if engine.state().plan.tools[tool].availability.is_pending() {
            let made =
                copies::make(engine, tool).and_then(|()| preparation::provide(engine, tool, ""));
            if let Err(CellError { reason, .. }) = caught(made)? {
                engine.rule_out_shutdown_and_full_disk(true)?;
                self.place(tool, Side::Untestable { reason })?;
                return Ok((tool, false));
            }
        }
        Ok((tool, true))
    }

    fn place(&mut self, tool: ToolId, side: Side) -> StageResult {
        self.engine.emit(Event::Placed {
            tool,
            side: Box::new(side),
        })?;
        Ok(self.engine.sync()?)
    }

    fn set_aside(&mut self, tool: ToolId, reason: &Reason) -> StageResult {
        let reason = reason_text(&self.engine.state().plan, reason);
        self.place(tool, Side::Untestable { reason })
    }

    fn group_for(&self, purpose: Purpose) -> Option<GroupId> {
        let groups = &self.engine.state().plan.groups;
        groups.position(|group| group.design.purpose == purpose)
    }

    fn is_finished(&self, group: GroupId) -> bool {
        let state = self.engine.state();
        !state.has_error(group) && !wants_rounds(state, self.stopper, group)
    }

    /// Gives the group with this purpose, unless a cell has failed that the search cannot do without.
    fn measure(&mut self, purpose: Purpose, tools: &[ToolId]) -> StageResult<Option<GroupId>> {
        let group = match self.group_for(purpose) {
            Some(group) => group,
            None => self.engine.planner.add_group(purpose, tools)?,
        };
        self.engine.record_plan()?;
        if !self.is_finished(group) {
            let attempt = Attempt {
                sets_aside: false,
                is_retry: self.engine.state().has_error(group),
            };
            group::begin(self.engine, group, attempt)?;
            group::measure(
                self.engine,
                self.services,
                self.stopper,
                group,
                &HashMap::new(),
            )?;
        }
        Ok(Some(group).filter(|group| !has_failure(self.engine.state(), *group)))
    }

    /// Where a commit parted from the good end, unless it has all of that one's history.
    fn fork_of(&mut self, commit: &str) -> StageResult<Option<String>> {
        let resolver = self.engine.resolver();
        let good = &resolver.plan.tools[self.good]
            .revision
            .as_ref()
            .context("an end has no revision")?
            .commit;
        let mut git = Git::spooling_in(resolver.workspace(), &mut self.engine.launcher);
        Ok(git
            .merge_base(&resolver.copies[&self.bad].repository, good, commit)?
            .filter(|fork| fork != good))
    }

    /// Says whether the search can go on.
    fn try_candidate(&mut self, commit: &str) -> StageResult<bool> {
        let (tool, true) = self.built(commit)? else {
            return Ok(true);
        };
        let fork = match self
            .fork_of(commit)?
            .map(|fork| self.built(&fork))
            .transpose()?
        {
            Some((_, false)) => {
                self.set_aside(tool, &Reason::ForkNotBuilt)?;
                return Ok(true);
            }
            fork => fork.map(|(fork, _)| fork),
        };
        // As the reference, it has a duet with each end. That tells its side in far fewer rounds than one would.
        let tools = Vec::from_iter([tool, self.good, self.bad].into_iter().chain(fork));
        let Some(group) = self.measure(Purpose::Candidate { tool, fork }, &tools)? else {
            return Ok(false);
        };
        match side_of(self.engine.state(), group, tool) {
            Ok(side) => self.place(tool, side)?,
            Err(reason) => self.set_aside(tool, &reason)?,
        }
        Ok(true)
    }

    fn confirm(&mut self, commit: &str, parent: &str) -> StageResult<Option<SearchEnd>> {
        let (tool, is_built) = self.built(commit)?;
        let (parent, is_parent_built) = self.built(parent)?;
        if !is_built || !is_parent_built {
            return Ok(Some(SearchEnd::Unconfirmed { tool }));
        }
        let group = self.measure(Purpose::Confirmation { tool }, &[parent, tool])?;
        Ok(
            group.map(|group| match is_confirmed(self.engine.state(), group) {
                true => SearchEnd::Culprit { group },
                false => SearchEnd::Unconfirmed { tool },
            }),
        )
    }
}
