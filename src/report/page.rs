//! `benchmarks.html`: the report as one file, with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::{charts, sections};
use crate::analysis::Analysis;
use crate::model::printable_lines;

const TEMPLATE: &str = include_str!("../../assets/templates/report.html");

pub fn render(analysis: &Analysis) -> Result<String> {
    let blocks = sections::report(analysis, charts::of_run(analysis)?);
    let values = context!(title => sections::title(analysis.run), blocks => Serde(&blocks));
    // The name's extension is what makes the engine escape every value.
    Ok(printable_lines(&Environment::new().render_named_str("report.html", TEMPLATE, values)?))
}
