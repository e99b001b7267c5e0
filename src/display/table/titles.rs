//! The titles of the columns, some of which depend on the group.

use super::columns::Heading;
use crate::analysis::Analysis;
use crate::model::{CPU, CellId, Group, Measure, PEAK_RSS, WALL};

/// The title of `peak_rss`, where there is room and where there is not.
pub const MEMORY_TITLES: [&str; 2] = ["largest process", "max RSS"];

/// Whether a group's rows have CPU time and memory. Those stand beside wall time, if they have no other place.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct UsageColumns {
    pub has_cpu: bool,
    pub has_memory: bool,
}

impl UsageColumns {
    pub fn of(analysis: &Analysis, group: &Group) -> Self {
        if group.primary.name != WALL || group.harness.is_some() || group.beside.is_some() {
            return Self::default();
        }

        // A metric that is judged has a row of its own.
        let is_judged = |name: &str| group.also_judged.iter().any(|metric| metric.name == name);
        let wanted = Self {
            has_cpu: !is_judged(CPU),
            has_memory: !is_judged(PEAK_RSS),
        };
        let has_usage = |cell: &CellId| analysis.progress(*cell).has_usage;
        if wanted.has_any() && group.cells.iter().any(has_usage) {
            wanted
        } else {
            Self::default()
        }
    }

    pub fn has_any(self) -> bool {
        self.has_cpu || self.has_memory
    }
}

/// The titles that depend on the group. Groups that follow each other share a header while these are equal.
#[derive(PartialEq)]
pub struct Titles<'a> {
    median: &'static str,
    beside: &'a str,
    usage: UsageColumns,
    verdict: String,
}

impl<'a> Titles<'a> {
    /// The titles above this cell.
    pub fn of(analysis: &Analysis<'a>, cell: CellId) -> Self {
        let group = analysis.plan().group_of(cell);
        Self {
            median: median_title(group),
            beside: beside_title(group),
            usage: UsageColumns::of(analysis, group),
            verdict: verdict_title(analysis, cell),
        }
    }

    /// The title of a column that has this width.
    pub fn title(&self, heading: Heading, width: usize) -> &str {
        match heading {
            Heading::Case => "case",
            Heading::Tool => "tool",
            Heading::Rounds => "rounds",
            Heading::Median => self.median,
            Heading::P95 => "p95",
            Heading::Beside => self.beside,
            Heading::Cpu if self.usage.has_cpu => CPU,
            Heading::Memory if self.usage.has_memory => memory_title(width),
            Heading::Baseline => "baseline",
            Heading::Limit => "limit",
            Heading::Verdict => &self.verdict,
            Heading::Cpu | Heading::Memory | Heading::Whisker => "",
        }
    }
}

fn median_title(group: &Group) -> &'static str {
    if group.judged_metrics().next().is_none() {
        // Only named results are judged, and this median must not be taken for one of theirs.
        WALL
    } else if group.design.has(Measure::Duets) {
        "duet"
    } else {
        "median"
    }
}

/// The last word of the metric's name, since its column is narrow.
fn beside_title(group: &Group) -> &str {
    match &group.beside {
        Some(metric) => metric.name.rsplit('_').next().unwrap_or_default(),
        None => "",
    }
}

fn memory_title(width: usize) -> &'static str {
    let mut titles = MEMORY_TITLES.into_iter();
    titles
        .find(|title| title.len() <= width)
        .unwrap_or_default()
}

/// Names the first reference of the cell's group, if that compares anything.
fn verdict_title(analysis: &Analysis, cell: CellId) -> String {
    let plan = analysis.plan();
    let planned = &plan.cells[cell];
    let cells = &plan.groups[planned.group].cells;
    if cells.len() <= 1 {
        return String::new();
    }
    let Some(leader) = analysis.pairing(planned.group).leader else {
        return String::new();
    };

    // Where one tool is set against itself, the title need not change with the tool.
    let is_one_tool = cells
        .iter()
        .all(|other| plan.cells[*other].tool == planned.tool);
    let reference = if is_one_tool {
        plan.variant_label(leader)
    } else {
        plan.cell_label(leader)
    };
    format!("against {reference}")
}
