//! The charts of commits: the ratios of each history, and those of a search.

use anyhow::Result;

use super::drawing::Drawing;
use crate::display::{CommitRow, Tone, histories, history_legend, history_rows, search_rows};
use crate::model::{GroupId, clip, format_change};
use crate::report::charts::bars::{Axis, Bar, Cluster, Row};
use crate::report::charts::canvas::Palette;

const WIDEST_SUBJECT: usize = 28;
const SEARCH_LEGEND: &str =
    "The two ends, and then each probe in its turn, as ratios to the good end.";

/// Adds a chart for each history, and one for a search whose ends are shown to differ.
pub fn add(drawing: &mut Drawing) -> Result<()> {
    let analysis = drawing.analysis;
    for group in histories(analysis) {
        let legend = history_legend(analysis, group);
        let commits = history_rows(analysis, group);
        add_chart(drawing, "history", group, legend, commits)?;
    }

    if let Some(bisection) = analysis.bisection()
        && let Some(gap) = &bisection.gap
    {
        let legend = SEARCH_LEGEND.to_owned();
        let commits = search_rows(drawing.plan, &bisection);
        add_chart(drawing, "search", gap.group, legend, commits)?;
    }
    Ok(())
}

/// The topic ends the title of the chart, and is the name of its file.
fn add_chart(
    drawing: &mut Drawing,
    topic: &str,
    group: GroupId,
    legend: String,
    commits: Vec<CommitRow>,
) -> Result<()> {
    let title = format!("{}: {topic}", drawing.plan.group_label(group));
    let frame = drawing.frame(title, legend);
    let axis = Axis::Change {
        title: "change since the first revision".to_owned(),
    };

    let rows = commits
        .into_iter()
        .map(|commit| row(commit, &drawing.palette));
    let cluster = Cluster {
        caption: String::new(),
        rows: rows.collect(),
    };
    drawing.add_bars(topic, &frame, &[axis], &[cluster])
}

/// A commit that is worse stands out in the second colour.
fn row(commit: CommitRow, palette: &Palette) -> Row {
    let (tone, note) = commit.words;
    let colour = match tone {
        Tone::Caution | Tone::Bad => palette.colour(1),
        _ => palette.colour(0),
    };
    let bar = commit.ratio.map(|estimate| Bar {
        estimate,
        text: format_change(estimate.value),
    });
    Row {
        label: format!("{} {}", commit.name, clip(&commit.subject, WIDEST_SUBJECT)),
        colour,
        bars: vec![bar],
        note,
    }
}
