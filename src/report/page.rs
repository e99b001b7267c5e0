//! `benchmarks.html`: the report as one file, with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::charts::gallery::Gallery;
use super::document::Block;
use super::{charts, markdown, prose, sections};
use crate::analysis::Analysis;
use crate::model::{RunState, printable_lines};

const TEMPLATE: &str = include_str!("../../assets/templates/report.html");

/// `draft` is the text that a person has edited.
pub fn render(run: &RunState, analysis: &Analysis, draft: Option<&str>) -> Result<String> {
    let gallery = charts_in_both_widths(run, analysis)?;
    let mut blocks = sections::report(run, analysis, gallery);
    if let Some(draft) = draft {
        blocks = prose::blocks_of(draft, &blocks);
        restore_caveats(&mut blocks, draft, sections::caveats(run, analysis));
    }

    let values = context!(title => sections::title(analysis.plan()), blocks => Serde(&blocks));
    // The name's extension is what makes the engine escape every value.
    let page = Environment::new().render_named_str("report.html", TEMPLATE, values)?;
    Ok(printable_lines(&page))
}

fn charts_in_both_widths(run: &RunState, analysis: &Analysis) -> Result<Gallery> {
    let mut gallery = charts::of_run(run, analysis, Gallery::default())?;
    let for_phones = charts::of_run(run, analysis, Gallery::narrow())?;
    for (chart, narrow) in gallery.charts.iter_mut().zip(for_phones.charts) {
        chart.narrow_svg = Some(narrow.svg);
    }
    Ok(gallery)
}

/// No edit takes from the page what the journal says against the run. What the draft lacks goes under the title.
fn restore_caveats(blocks: &mut Vec<Block>, draft: &str, mut caveats: Vec<String>) {
    caveats.retain(|caveat| !draft.contains(&markdown::warning(caveat)));
    if caveats.is_empty() {
        return;
    }

    let under_title = blocks.len().min(1);
    blocks.insert(under_title, Block::Warnings(caveats));
}
