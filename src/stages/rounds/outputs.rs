//! The first untimed run of a group's cells, with the outputs kept, counted and compared.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Context;

use super::runner::CellRunner;
use super::runs;
use crate::analysis::Pairing;
use crate::model::{Agree, CellId, Event, GroupId, RunSettings, RunState, grouped};
use crate::runners::agreement::{self, Listing};
use crate::stages::engine::{During, Engine};
use crate::stages::error::{CellError, StageResult};
use crate::stages::planning::CellSource;
use crate::stages::services::Services;

/// The outputs of a group that have been kept so far.
struct Listings {
    /// The cell whose rows say which of the others need not try.
    leader: Option<CellId>,
    by_cell: HashMap<CellId, Listing>,
}

/// How a cell's output must agree with that of its reference, if it must.
fn required_agreement(settings: &RunSettings) -> Option<Agree> {
    settings.agree.filter(|agree| *agree != Agree::None)
}

fn needs_output_of_reference(settings: &RunSettings) -> bool {
    required_agreement(settings).is_some() || settings.max_rows.is_some()
}

fn is_reference(state: &RunState, group: GroupId, cell: CellId) -> bool {
    let references = Pairing::of(state, group).references;
    references.into_values().any(|reference| reference == cell)
}

/// Runs each cell once, counts the rows of its output, and compares that with its reference's.
pub fn list(
    engine: &mut Engine,
    services: &mut Services,
    group: GroupId,
    runners: &mut [CellRunner],
) -> StageResult {
    let workspace = engine.resolver().workspace_folder();
    let folder = workspace
        .temporary_subfolder()
        .context("cannot make a folder for outputs")?;

    let leader = Pairing::of(engine.state(), group).leader;
    let mut listings = Listings {
        leader,
        by_cell: HashMap::new(),
    };
    let lists_references = runners
        .iter()
        .any(|runner| needs_output_of_reference(runner.source.settings));

    let mut leader_first: Vec<&mut CellRunner> = runners.iter_mut().collect();
    leader_first.sort_by_key(|runner| Some(runner.source.cell) != leader);
    for runner in leader_first {
        let CellSource { cell, settings, .. } = runner.source;

        // A cell that has just proved unsupported is no reference any more, so each is asked anew.
        let is_listed = settings.needs_rows()
            || (lists_references && is_reference(engine.state(), group, cell));
        let path = if is_listed {
            Some(folder.path().join(cell.0.to_string()))
        } else {
            None
        };
        engine.try_cell(cell, During::Runs, |engine| {
            listings.run(engine, services, runner, path)
        })?;
    }

    let references = Pairing::of(engine.state(), group).references;
    for runner in runners {
        if let Some(reference) = references.get(&runner.source.cell) {
            listings.check_agreement(engine, runner.source, *reference)?;
        }
    }
    Ok(())
}

impl Listings {
    /// Runs one cell. With a path, its output is kept there and counted.
    fn run(
        &mut self,
        engine: &mut Engine,
        services: &mut Services,
        runner: &mut CellRunner,
        path: Option<PathBuf>,
    ) -> StageResult {
        let CellSource { cell, settings, .. } = runner.source;
        self.check_ceiling(settings)?;

        runs::untimed(engine, services, runner, path.as_deref())?;
        let Some(path) = path else {
            return Ok(());
        };

        let header_lines = settings.header_lines.unwrap_or(0);
        let listing = Listing::read(path, header_lines, engine.controls.interrupter());
        engine.controls.check()?;
        let listing = listing.context("cannot read an output")?;

        engine.emit(Event::Counted {
            cell,
            rows: listing.rows,
        })?;
        self.by_cell.insert(cell, listing);

        // The cell may be the leader itself.
        self.check_ceiling(settings)
    }

    /// Makes a cell unsupported if the leader is known to give more rows than the cell may.
    fn check_ceiling(&self, settings: &RunSettings) -> StageResult {
        let leading = self.leader.and_then(|leader| self.by_cell.get(&leader));
        let (Some(leading), Some(ceiling)) = (leading, settings.max_rows) else {
            return Ok(());
        };
        if leading.rows <= ceiling {
            return Ok(());
        }

        let rows = grouped(leading.rows as f64);
        let ceiling = grouped(ceiling as f64);
        let reason =
            format!("the reference gave {rows} rows, over this tool's ceiling of {ceiling}");
        Err(CellError::unsupported(reason).into())
    }

    /// Records whether a cell's output agrees with that of its reference, where it must.
    fn check_agreement(
        &self,
        engine: &mut Engine,
        source: CellSource,
        reference: CellId,
    ) -> StageResult {
        let Some(agree) = required_agreement(source.settings) else {
            return Ok(());
        };
        let own = self.by_cell.get(&source.cell);
        let theirs = self.by_cell.get(&reference);
        let (Some(own), Some(theirs)) = (own, theirs) else {
            return Ok(());
        };

        let own_label = source.resolver.plan.cell_label(source.cell);
        let their_label = source.resolver.plan.cell_label(reference);
        let verdict = agreement::compare(
            [(&own_label, own), (&their_label, theirs)],
            agree,
            source.settings.tolerance,
        );
        engine.controls.check()?;
        let verdict = verdict.context("cannot compare outputs")?;

        engine.note_check(source.cell, "outputs agree", verdict.agrees, verdict.detail)
    }
}
