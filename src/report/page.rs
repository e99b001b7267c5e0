//! `benchmarks.html`: the report as one file, with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::{charts, sections};
use crate::model::state::RunState;
use crate::model::text::printable_lines;

const TEMPLATE: &str = include_str!("../../assets/templates/report.html");

pub fn render(state: &RunState) -> Result<String> {
    let blocks = sections::report(state, charts::of_run(state)?);
    let values = context!(title => sections::title(state), blocks => Serde(&blocks));
    // The name's extension is what makes the engine escape every value.
    Ok(printable_lines(&Environment::new().render_named_str("report.html", TEMPLATE, values)?))
}
