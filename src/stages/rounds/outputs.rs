//! The first untimed run of a comparison's cells, with the outputs kept, counted and compared.

use std::collections::HashMap;

use anyhow::Context;

use super::runner::CellRunner;
use super::runs;
use crate::analysis::Pairing;
use crate::model::{Agree, CellId, Event, GroupId, RunSettings, grouped};
use crate::runners::agreement::{self, Listing};
use crate::stages::engine::{During, Engine};
use crate::stages::error::{CellError, StageResult};
use crate::stages::planning::CellSource;
use crate::stages::services::Services;

pub fn needs_rows(settings: &RunSettings) -> bool {
    settings.counts_rows() || settings.max_rows.is_some()
}

fn agree(settings: &RunSettings) -> Option<Agree> {
    settings.agree.filter(|agree| *agree != Agree::None)
}

pub fn list(
    engine: &mut Engine,
    services: &mut Services,
    group: GroupId,
    runners: &mut [CellRunner],
) -> StageResult {
    let folder = engine
        .resolver()
        .workspace_folder()
        .temporary_subfolder()
        .context("cannot make a folder for outputs")?;
    let mut listings = HashMap::new();
    let leader = Pairing::of(engine.state(), group).leader;
    let is_compared = runners
        .iter()
        .any(|it| agree(it.source.settings).is_some() || it.source.settings.max_rows.is_some());
    // The reference goes first: its rows say which of the others need not try.
    let mut order = Vec::from_iter(runners.iter_mut());
    order.sort_by_key(|runner| Some(runner.source.cell) != leader);
    for runner in order {
        let CellSource { cell, settings, .. } = runner.source;
        // A cell that has just proved unsupported is no reference any more.
        let is_reference = || {
            Pairing::of(engine.state(), group)
                .references
                .into_values()
                .any(|other| other == cell)
        };
        let is_listed = needs_rows(settings) || (is_compared && is_reference());
        let path = is_listed.then(|| folder.path().join(cell.0.to_string()));
        engine.try_cell(cell, During::Runs, |engine| {
            let leading_rows =
                |listings: &HashMap<CellId, Listing>| Some(listings.get(&leader?)?.rows);
            within_ceiling(leading_rows(&listings), settings.max_rows)?;
            runs::untimed(engine, services, runner, path.as_deref())?;
            let Some(path) = path else { return Ok(()) };
            let listing = Listing::read(
                path,
                settings.header_lines.unwrap_or(0),
                engine.controls.interrupter(),
            );
            engine.controls.check()?;
            let listing = listing.context("cannot read an output")?;
            engine.emit(Event::Counted {
                cell,
                rows: listing.rows,
            })?;
            listings.insert(cell, listing);
            within_ceiling(leading_rows(&listings), settings.max_rows)
        })?;
    }
    let references = Pairing::of(engine.state(), group).references;
    let mut pairs = runners
        .iter()
        .filter_map(|runner| Some((runner.source, *references.get(&runner.source.cell)?)));
    pairs.try_for_each(|(source, reference)| check_agreement(engine, source, reference, &listings))
}

fn check_agreement(
    engine: &mut Engine,
    source: CellSource,
    reference: CellId,
    listings: &HashMap<CellId, Listing>,
) -> StageResult {
    let side = |cell: CellId| Some((source.resolver.plan.cell_label(cell), listings.get(&cell)?));
    let (Some(agree), Some(own), Some(theirs)) =
        (agree(source.settings), side(source.cell), side(reference))
    else {
        return Ok(());
    };
    let verdict = agreement::compare(
        [(&own.0, own.1), (&theirs.0, theirs.1)],
        agree,
        source.settings.tolerance,
    );
    engine.controls.check()?;
    let verdict = verdict.context("cannot compare outputs")?;
    engine.note_check(source.cell, "outputs agree", verdict.agrees, verdict.detail)
}

fn within_ceiling(rows: Option<u64>, ceiling: Option<u64>) -> StageResult {
    let Some(counts) = rows.zip(ceiling).filter(|(rows, ceiling)| rows > ceiling) else {
        return Ok(());
    };
    let [rows, ceiling] = <[u64; 2]>::from(counts).map(|count| grouped(count as f64));
    Err(CellError::unsupported(format!(
        "the reference gave {rows} rows, over this tool's ceiling of {ceiling}"
    ))
    .into())
}
