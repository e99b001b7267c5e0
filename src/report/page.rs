//! `benchmarks.html`: the report as one file, with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::charts::gallery::Gallery;
use super::document::Block;
use super::{charts, markdown, prose, sections};
use crate::analysis::Analysis;
use crate::model::printable_lines;

const TEMPLATE: &str = include_str!("../../assets/templates/report.html");

/// `draft` is the text that a person has edited.
pub fn render(analysis: &Analysis, draft: Option<&str>) -> Result<String> {
    let mut gallery = charts::of_run(analysis.run, analysis, Gallery::default())?;
    for (chart, narrow) in gallery
        .charts
        .iter_mut()
        .zip(charts::of_run(analysis.run, analysis, Gallery::narrow())?.charts)
    {
        chart.narrow_svg = Some(narrow.svg);
    }
    let mut blocks = sections::report(analysis, gallery);
    if let Some(draft) = draft {
        blocks = prose::blocks_of(draft, &blocks);
        // No edit takes from the page what the journal says against the run.
        let mut caveats = sections::caveats(analysis);
        caveats.retain(|caveat| !draft.contains(&format!("> **{}**", markdown::escape(caveat))));
        if !caveats.is_empty() {
            blocks.insert(blocks.len().min(1), Block::Warnings(caveats));
        }
    }
    let values = context!(title => sections::title(analysis.run), blocks => Serde(&blocks));
    // The name's extension is what makes the engine escape every value.
    Ok(printable_lines(&Environment::new().render_named_str(
        "report.html",
        TEMPLATE,
        values,
    )?))
}
