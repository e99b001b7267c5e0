//! The way from gate to gate. Nothing runs that a gate has not let through.

use std::collections::HashSet;

use super::engine::Engine;
use super::error::{StageError, StageResult};
use super::gates::Gates;
use super::options::StageChoice;
use super::preparation::Preparation;
use super::stage::{SKIPPED_BY_OPERATOR, StageRunner};
use crate::model::{Decision, Event, Gate, SkipCause, StageEnd, StageId, StageStatus};

#[derive(Clone, Copy)]
enum Place {
    Plan,
    /// Coming from before it. Past the last stage is the assembly.
    Stage(StageId),
    /// Coming back to it, so that its gate opens whatever it has done.
    Again(StageId),
    End(Leaving),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Leaving {
    Finished,
    WentHome,
}

pub struct Walk<'a> {
    engine: &'a mut Engine,
    choice: &'a StageChoice,
    gates: Gates,
    preparation: Preparation,
    stages: StageRunner,
    met: HashSet<StageId>,
    pub has_started_a_stage: bool,
}

impl<'a> Walk<'a> {
    pub fn new(engine: &'a mut Engine, choice: &'a StageChoice) -> Self {
        let gates = Gates {
            auto: engine.options.settings.auto,
        };
        let stages = StageRunner::new(engine.state());
        let preparation = Preparation::default();
        Self {
            engine,
            choice,
            gates,
            preparation,
            stages,
            met: HashSet::new(),
            has_started_a_stage: false,
        }
    }

    pub fn walk(&mut self) -> StageResult<Leaving> {
        let state = self.engine.state();
        let mut place = if state.plan_approved && !self.engine.options.redo {
            Place::Stage(StageId(0))
        } else {
            Place::Plan
        };
        if self.engine.options.checks_builds
            && !state
                .stages
                .keys()
                .any(|stage| self.stages.has_work(state, stage))
        {
            self.preparation.check_builds(self.engine)?;
        }
        loop {
            place = match place {
                Place::End(leaving) => return Ok(leaving),
                Place::Plan => self.visit_plan()?,
                Place::Stage(end) if end == self.engine.state().stages.next_key() => {
                    self.visit_assembly(end)?
                }
                Place::Stage(stage) => self.approach(stage)?,
                Place::Again(stage) => self.visit(stage)?,
            };
        }
    }

    fn visit_plan(&mut self) -> StageResult<Place> {
        Ok(match self.gates.pass(self.engine, Gate::Plan)? {
            Decision::Proceed | Decision::ProceedWithAll => Place::Stage(StageId(0)),
            Decision::Back if self.engine.options.can_go_home => Place::End(Leaving::WentHome),
            _ => Place::Plan,
        })
    }

    /// Why a stage that has cells is not to run now.
    fn obstacle(&self, stage: StageId) -> Option<(SkipCause, String)> {
        if let Some(reason) = self.choice.exclusion(stage) {
            return Some((SkipCause::Flag, reason.to_owned()));
        }
        let state = self.engine.state();
        let lacking = state.plan.stages[stage]
            .needs
            .iter()
            .find(|needed| !state.has_results(**needed))?;
        Some((
            SkipCause::Needs,
            format!(
                "it needs the stage {}, which did not run",
                state.plan.stages[*lacking].id
            ),
        ))
    }

    /// A skip that only followed from another, or only put off more rounds, does not outlast its session.
    fn stays_skipped(&self, stage: StageId) -> bool {
        let state = self.engine.state();
        let was_derived = state.stages[stage].skip_cause == Some(SkipCause::Needs);
        let is_open = state.has_results(stage) || (was_derived && self.obstacle(stage).is_none());
        !self.met.contains(&stage) && !is_open && !self.choice.insists_on(stage)
    }

    fn approach(&mut self, stage: StageId) -> StageResult<Place> {
        let next = Place::Stage(stage.next());
        let status = self.engine.state().stage_status(stage);
        let may_be_repeated = self.met.contains(&stage) && !self.gates.auto;
        // A slowdown gate must know that the stage was left out on purpose.
        if let Some(reason) = self.choice.exclusion(stage)
            && status == StageStatus::Empty
            && self.engine.state().settings.max_slowdown.is_some()
        {
            return self.skip(stage, SkipCause::Flag, reason.to_owned());
        }
        if status == StageStatus::Empty
            || (status == StageStatus::Skipped && self.stays_skipped(stage))
            || !(may_be_repeated || self.stages.has_work(self.engine.state(), stage))
        {
            return Ok(next);
        }
        if let Some((cause, reason)) = self.obstacle(stage) {
            return self.skip(stage, cause, reason);
        }
        let must_ask = !self.gates.auto && self.preparation.has_question(self.engine);
        if must_ask && self.gates.ask(self.engine, Gate::KeepTools)? == Decision::Back {
            return Ok(Place::Plan);
        }
        self.preparation.prepare(self.engine)?;
        // A build may have shown that nothing in it can run.
        if self.engine.state().stage_status(stage) == StageStatus::Empty {
            Ok(next)
        } else {
            self.visit(stage)
        }
    }

    /// A stage that has all its rounds keeps them.
    fn skip(&mut self, stage: StageId, cause: SkipCause, reason: String) -> StageResult<Place> {
        self.met.insert(stage);
        if !matches!(
            self.engine.state().stage_status(stage),
            StageStatus::Finished | StageStatus::FinishedWithErrors
        ) {
            self.engine.emit(Event::StageSkipped {
                stage,
                reason,
                cause: Some(cause),
            })?;
        }
        Ok(Place::Stage(stage.next()))
    }

    fn visit(&mut self, stage: StageId) -> StageResult<Place> {
        self.met.insert(stage);
        match self.gates.pass(self.engine, Gate::Stage(stage))? {
            Decision::Back => return Ok(self.before(stage)),
            Decision::Skip => {
                return self.skip(stage, SkipCause::Operator, SKIPPED_BY_OPERATOR.to_owned());
            }
            _ => self.preparation.prepare(self.engine)?,
        }
        self.has_started_a_stage = true;
        match self
            .stages
            .run(self.engine, &mut self.gates, &self.preparation, stage)?
        {
            StageEnd::Finished | StageEnd::Skipped => Ok(Place::Stage(stage.next())),
            StageEnd::Aborted | StageEnd::Unknown(_) => Err(StageError::Interrupted),
            StageEnd::Stopped => {
                self.gates.auto = false;
                Ok(Place::Again(stage))
            }
        }
    }

    /// The nearest earlier gate that could let something run.
    fn before(&self, stage: StageId) -> Place {
        let can_run = |earlier: &StageId| {
            self.engine.state().stage_status(*earlier) != StageStatus::Empty
                && self.obstacle(*earlier).is_none()
        };
        (0..stage.0)
            .map(StageId)
            .rfind(can_run)
            .map_or(Place::Plan, Place::Again)
    }

    fn visit_assembly(&mut self, end: StageId) -> StageResult<Place> {
        if self.choice.assembles && (!self.engine.state().assembled || !self.met.is_empty()) {
            match self.gates.pass(self.engine, Gate::Assembly)? {
                Decision::Back => return Ok(self.before(end)),
                Decision::Skip => {}
                // The draft is written at teardown, when it can say how the run ended.
                _ => self.engine.emit(Event::Assembled)?,
            }
        }
        Ok(Place::End(Leaving::Finished))
    }
}
