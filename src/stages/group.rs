//! One comparison: its warm-up, the agreement of its outputs, and its shuffled rounds.

use std::collections::HashMap;

use anyhow::Context;

use super::error::{CellError, StageResult, caught};
use super::run::Contestant;
use super::scope::Scope;
use super::session::{During, Session};
use crate::model::event::{CheckResult, Event};
use crate::model::plan::{CellId, GroupId};
use crate::model::status::Status;
use crate::model::suite::{Agree, Suite};
use crate::model::units::grouped;
use crate::runners::agreement::{self, Listing};

const AGREEMENT: &str = "outputs agree";

/// The order of a round depends on nothing but these, so a resumed run has the order of an unbroken one.
fn order_of(seed: u64, group: GroupId, round: u32, cells: usize) -> Vec<usize> {
    let stir = |seed: u64, value: u64| fastrand::Rng::with_seed(seed).u64(..) ^ value;
    let mut order = Vec::from_iter(0..cells);
    fastrand::Rng::with_seed(stir(stir(stir(seed, group as u64), round.into()), 0)).shuffle(&mut order);
    order
}

impl Session {
    pub(super) fn has_work(&self, group: GroupId) -> bool {
        let state = self.state();
        !state.is_measured(group) || state.wants_verdict(group) || self.memory.to_retry.contains(&group)
    }

    /// `faults` are those that the stage's setup left.
    pub(super) fn measure_group(
        &mut self,
        group: GroupId,
        again: bool,
        faults: &HashMap<CellId, CellError>,
    ) -> StageResult {
        self.controls.check()?;
        let (suite, cells) = (self.blueprint.suite.clone(), Vec::from_iter(self.state().planned_cells(group)));
        let Some(first) = cells.first().copied() else { return Ok(()) };
        self.begin_attempt(group, again)?;
        for cell in cells {
            let service = suite.tools[self.blueprint.plan.cells[cell].tool].service.as_ref();
            match (faults.get(&cell), service.filter(|service| !service.exclusive)) {
                (Some(fault), _) => self.fail(cell, During::Setup, fault.clone())?,
                (None, Some(service)) => {
                    self.try_cell(cell, During::Setup, |session| session.start_service(cell, service))?
                }
                (None, None) => {}
            }
        }
        let mut scope = self.open_scope(self.state().healthy_cells(group).collect(), false);
        let measured = self.measure_within(&mut scope, &suite, first);
        self.close_scope(scope).and(measured)?;
        Ok(self.emit(Event::GroupFinished { group })?)
    }

    fn begin_attempt(&mut self, group: GroupId, again: bool) -> anyhow::Result<()> {
        let retry = self.memory.to_retry.remove(&group);
        let state = self.state();
        let failure = |cell: &CellId| state.cells[*cell].failure.as_ref();
        let (going_on, ended): (Vec<_>, Vec<_>) =
            state.planned_cells(group).partition(|cell| failure(cell).is_none_or(|failure| failure.in_setup));
        let rounds = || going_on.iter().map(|cell| state.cells[*cell].rounds() as u32);
        let whole = rounds().min().unwrap_or(0);
        // A cell that joins later has no rounds to pair with the others' earlier ones.
        let is_uneven = rounds().any(|own| own > whole + 1) && (whole == 0 || !retry);
        let is_spoilt = whole == 0 || ended.iter().any(|cell| state.status(*cell) == Status::Error);
        let new_attempt = again || is_uneven || (retry && is_spoilt);
        self.emit(Event::GroupStarted { group, kept_rounds: if new_attempt { 0 } else { whole }, new_attempt })
    }

    /// Does some work for a cell that is still healthy. A fault ends that cell alone.
    fn try_cell(&mut self, cell: CellId, during: During, work: impl FnOnce(&mut Self) -> StageResult) -> StageResult {
        if self.state().cells[cell].failure.is_none()
            && let Err(fault) = caught(work(self))?
        {
            self.fail(cell, during, fault)?;
        }
        Ok(())
    }

    fn measure_within(&mut self, scope: &mut Scope, suite: &Suite, first: CellId) -> StageResult {
        let (case, group) = (self.blueprint.source(suite, first).case, self.blueprint.plan.cells[first].group);
        self.set_up(scope, &case.id, [&case.setup, &case.cleanup], &case.settings)?;
        let cells = Vec::from_iter(self.state().planned_cells(group));
        for cell in &cells {
            scope.faults.remove(cell).map_or(Ok(()), |fault| self.fail(*cell, During::Setup, fault))?;
        }
        let mut field = Vec::from_iter(cells.iter().map(|cell| Contestant::new(&self.blueprint, suite, *cell)));
        for cell in cells {
            self.try_cell(cell, During::Setup, |session| session.hash_after_setup(cell))?;
        }
        let is_spooled = field.iter().any(Contestant::needs_spool);
        field.iter_mut().for_each(|contestant| contestant.is_spooled = is_spooled);
        let listed = field.iter().any(|contestant| contestant.needs_rows());
        if listed {
            self.list_outputs(group, &mut field)?;
        }
        for _ in u32::from(listed)..self.blueprint.plan.groups[group].warmup {
            self.rest()?;
            for contestant in &mut field {
                self.try_cell(contestant.cell, During::Runs, |session| session.run_once(contestant, 0, None))?;
            }
        }
        let (seed, wanted) = (self.state().settings.seed, self.state().wanted_rounds(group));
        let mut round = self.state().whole_rounds(group);
        while self.state().healthy_cells(group).next().is_some()
            && (round < wanted || self.state().wants_verdict(group))
        {
            self.rest()?;
            round += 1;
            for position in order_of(seed, group, round, field.len()) {
                let contestant = &mut field[position];
                self.try_cell(contestant.cell, During::Runs, |session| session.run_once(contestant, round, None))?;
            }
            if self.recorder.journal.is_sync_due() {
                self.sync()?;
            }
        }
        // Hooks may put another program in place for each cell, which only the look after its own run can judge.
        if !field.iter().any(Contestant::has_hooks) {
            field.iter().try_for_each(|contestant| self.check_programs(contestant))?;
        }
        Ok(())
    }

    /// Waits between two rounds for as long as the operator has paused.
    fn rest(&mut self) -> StageResult {
        if self.controls.is_paused() {
            self.emit(Event::Paused { paused: true })?;
            self.sync()?;
            self.controls.wait_out_pause()?;
            self.emit(Event::Paused { paused: false })?;
        }
        self.controls.check()
    }

    /// The first untimed run of every cell, with the outputs kept, counted and compared.
    fn list_outputs(&mut self, group: GroupId, field: &mut [Contestant]) -> StageResult {
        let folder = tempfile::tempdir_in(self.blueprint.workspace()).context("cannot make a folder for outputs")?;
        let (leader, mut listings) = (self.state().group_reference(group), HashMap::new());
        let is_compared =
            field.iter().any(|contestant| contestant.agree().is_some() || contestant.settings().max_rows.is_some());
        // The reference goes first: its rows say which of the others need not try.
        let mut order = Vec::from_iter(field.iter_mut());
        order.sort_by_key(|contestant| Some(contestant.cell) != leader);
        for contestant in order {
            let (cell, settings) = (contestant.cell, contestant.settings());
            let is_reference =
                self.state().planned_cells(group).any(|other| self.state().reference_of(other) == Some(cell));
            let path = (contestant.needs_rows() || (is_compared && is_reference))
                .then(|| folder.path().join(cell.to_string()));
            self.try_cell(cell, During::Runs, |session| {
                let leading_rows = |listings: &HashMap<CellId, Listing>| Some(listings.get(&leader?)?.rows);
                within_ceiling(leading_rows(&listings), settings.max_rows)?;
                session.run_once(contestant, 0, path.as_deref())?;
                let Some(path) = path else { return Ok(()) };
                let listing = Listing::read(path, settings.header_lines.unwrap_or(0), session.controls.interrupter());
                session.controls.check()?;
                let listing = listing.context("cannot read an output")?;
                session.emit(Event::Counted { cell, rows: listing.rows })?;
                listings.insert(cell, listing);
                within_ceiling(leading_rows(&listings), settings.max_rows)
            })?;
        }
        field.iter().try_for_each(|contestant| self.check_agreement(contestant, &listings))
    }

    fn check_agreement(&mut self, contestant: &Contestant, listings: &HashMap<CellId, Listing>) -> StageResult {
        let (cell, plan) = (contestant.cell, &self.blueprint.plan);
        let side = |cell: CellId| Some((plan.cell_label(cell), listings.get(&cell)?));
        let reference = self.state().reference_of(cell).and_then(side);
        let (Some(agree), Some(own), Some(reference)) = (contestant.agree(), side(cell), reference) else {
            return Ok(());
        };
        let sides = [(own.0.as_str(), own.1), (reference.0.as_str(), reference.1)];
        let verdict = agreement::compare(sides, agree, contestant.settings().tolerance);
        self.controls.check()?;
        let verdict = verdict.context("cannot compare outputs")?;
        let (passed, Ok(detail) | Err(detail)) = (verdict.is_ok(), verdict);
        self.note_check(CheckResult { cell, name: AGREEMENT.to_owned(), passed, detail })
    }
}

fn within_ceiling(rows: Option<u64>, ceiling: Option<u64>) -> StageResult {
    match rows.zip(ceiling).filter(|(rows, ceiling)| rows > ceiling) {
        Some((rows, ceiling)) => {
            let [rows, ceiling] = [rows, ceiling].map(|count| grouped(count as f64));
            Err(CellError::unsupported(format!(
                "the reference gave {rows} rows, over this tool's ceiling of {ceiling}"
            ))
            .into())
        }
        None => Ok(()),
    }
}

impl Contestant<'_> {
    fn needs_rows(&self) -> bool {
        self.settings().counts_rows() || self.settings().max_rows.is_some()
    }

    fn agree(&self) -> Option<Agree> {
        self.settings().agree.filter(|agree| *agree != Agree::None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_order_is_about_as_likely_as_any_other() {
        for seed in 0..4 {
            let mut counts: HashMap<Vec<usize>, u32> = HashMap::new();
            (1..=6000).for_each(|round| *counts.entry(order_of(seed, 0, round, 3)).or_default() += 1);
            assert_eq!(counts.len(), 6);
            assert!(counts.values().all(|count| (880..1120).contains(count)), "{counts:?}");
        }
    }

    #[test]
    fn the_seed_and_the_group_both_change_the_order() {
        let orders = |seed, group| Vec::from_iter((1..=20).map(|round| order_of(seed, group, round, 4)));
        assert_ne!(orders(1, 0), orders(2, 0));
        assert_ne!(orders(1, 0), orders(1, 1));
    }
}
