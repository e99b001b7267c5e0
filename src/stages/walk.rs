//! The way from gate to gate. Nothing runs that a gate has not let through.

use super::error::{StageError, StageResult};
use super::session::Session;
use super::stage::SKIPPED_BY_OPERATOR;
use crate::model::event::{Decider, Decision, Event, Gate, StageEnd};
use crate::model::plan::StageId;
use crate::model::status::StageStatus;

const LACKS_STAGE: &str = "it needs the stage";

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

impl Session {
    pub(super) fn walk(&mut self) -> StageResult<Leaving> {
        let mut place = if self.state().plan_approved && !self.options.redo { Place::Stage(0) } else { Place::Plan };
        if self.options.checks_builds && !self.state().included_groups().any(|group| self.has_work(group)) {
            self.check_builds()?;
        }
        loop {
            place = match place {
                Place::End(leaving) => return Ok(leaving),
                Place::Plan => self.visit_plan()?,
                Place::Stage(stage) if stage == self.blueprint.plan.stages.len() => self.visit_assembly()?,
                Place::Stage(stage) => self.approach(stage)?,
                Place::Again(stage) => self.visit(stage)?,
            };
        }
    }

    /// Opens a gate and waits for its answer. An abort is an interruption.
    pub(super) fn ask(&mut self, gate: Gate) -> StageResult<Decision> {
        self.controls.check()?;
        self.emit(Event::GateOpened { gate })?;
        let (decision, selection, by) = if self.memory.auto {
            (Decision::Proceed, None, Decider::Auto)
        } else {
            self.sync()?;
            let answer = self.controls.answer(self.state().gates_opened);
            answer.map_or((Decision::Abort, None, Decider::Nobody), |(decision, selection)| {
                (decision, selection, Decider::Operator)
            })
        };
        if let Some(selection) = selection.filter(|selection| *selection != self.state().selection) {
            self.emit(Event::Selected(Box::new(selection)))?;
        }
        self.emit(Event::Decided { gate, decision, by })?;
        self.memory.auto |= decision == Decision::ProceedWithAll;
        if decision == Decision::Abort { Err(StageError::Interrupted) } else { Ok(decision) }
    }

    fn pass(&mut self, gate: Gate) -> StageResult<Decision> {
        // A quick comparison has no gates, unless the operator has stopped it to go back.
        if self.options.gateless && self.memory.auto {
            self.controls.check().map(|()| Decision::Proceed)
        } else {
            self.ask(gate)
        }
    }

    fn visit_plan(&mut self) -> StageResult<Place> {
        Ok(match self.pass(Gate::Plan)? {
            Decision::Proceed | Decision::ProceedWithAll => Place::Stage(0),
            Decision::Back if self.options.can_go_home => Place::End(Leaving::WentHome),
            _ => Place::Plan,
        })
    }

    /// Why a stage that has cells is not to run now.
    pub(super) fn obstacle(&self, stage: StageId) -> Option<String> {
        let stages = &self.blueprint.plan.stages;
        let lacking = stages[stage].needs.iter().find(|needed| !self.state().has_results(**needed));
        let lacking = lacking.map(|needed| format!("{LACKS_STAGE} {}, which did not run", stages[*needed].id));
        self.choice.exclusion(stage).map(str::to_owned).or(lacking)
    }

    fn stage_has_work(&self, stage: StageId) -> bool {
        self.state().groups_in(stage).any(|group| self.has_work(group))
    }

    fn approach(&mut self, stage: StageId) -> StageResult<Place> {
        let (next, standing) = (Place::Stage(stage + 1), self.state().stage_status(stage));
        let is_met = self.memory.stages_met.contains(&stage);
        // A skip that only followed from another, or only put off more rounds, does not outlast its session.
        let was_derived =
            self.state().stages[stage].skip_reason.as_ref().is_some_and(|why| why.starts_with(LACKS_STAGE));
        let is_open = self.state().has_results(stage) || (was_derived && self.obstacle(stage).is_none());
        let was_skipped_earlier =
            standing == StageStatus::Skipped && !is_met && !is_open && !self.choice.insists_on(stage);
        if standing == StageStatus::Empty
            || was_skipped_earlier
            || (!self.stage_has_work(stage) && (!is_met || self.memory.auto))
        {
            return Ok(next);
        }
        if let Some(reason) = self.obstacle(stage) {
            self.skip(stage, reason)?;
            return Ok(next);
        }
        if self.must_ask_about_tools() && self.ask(Gate::KeepTools)? == Decision::Back {
            return Ok(Place::Plan);
        }
        self.prepare()?;
        // A build may have shown that nothing in it can run.
        if self.state().stage_status(stage) == StageStatus::Empty { Ok(next) } else { self.visit(stage) }
    }

    /// A stage that has all its rounds keeps them.
    fn skip(&mut self, stage: StageId, reason: String) -> StageResult {
        self.memory.stages_met.insert(stage);
        let is_finished =
            matches!(self.state().stage_status(stage), StageStatus::Finished | StageStatus::FinishedWithErrors);
        if is_finished { Ok(()) } else { Ok(self.emit(Event::StageSkipped { stage, reason })?) }
    }

    fn visit(&mut self, stage: StageId) -> StageResult<Place> {
        self.memory.stages_met.insert(stage);
        match self.pass(Gate::Stage(stage))? {
            Decision::Back => return Ok(self.before(stage)),
            Decision::Skip => {
                return self.skip(stage, SKIPPED_BY_OPERATOR.to_owned()).map(|()| Place::Stage(stage + 1));
            }
            _ => self.prepare()?,
        }
        match self.run_stage(stage, !self.stage_has_work(stage))? {
            StageEnd::Finished | StageEnd::Skipped => Ok(Place::Stage(stage + 1)),
            StageEnd::Aborted => Err(StageError::Interrupted),
            StageEnd::Stopped => {
                self.memory.auto = false;
                Ok(Place::Again(stage))
            }
        }
    }

    /// The nearest earlier gate that could let something run.
    fn before(&self, stage: StageId) -> Place {
        let can_run = |earlier: &StageId| {
            self.state().stage_status(*earlier) != StageStatus::Empty && self.obstacle(*earlier).is_none()
        };
        (0..stage).rfind(can_run).map_or(Place::Plan, Place::Again)
    }

    fn visit_assembly(&mut self) -> StageResult<Place> {
        if self.choice.assembles && (!self.state().assembled || !self.memory.stages_met.is_empty()) {
            match self.pass(Gate::Assembly)? {
                Decision::Back => return Ok(self.before(self.blueprint.plan.stages.len())),
                Decision::Skip => {}
                // The draft is written at teardown, when it can say how the run ended.
                _ => self.emit(Event::Assembled)?,
            }
        }
        Ok(Place::End(Leaving::Finished))
    }
}
