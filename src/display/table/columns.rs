//! The columns of the results table, and which of them give way in a narrow terminal.

use strum::{EnumCount, IntoEnumIterator};

use super::Medium;
use crate::analysis::{Analysis, FEWEST_FOR_P95, Verdict};
use crate::display::text_table::{Column, GAP};
use crate::display::verdicts::verdict_words;
use crate::model::{CellId, MetricInfo, Presentation, ROWS, SECONDS, width};

/// The room of `inconclusive -1.2% [-4.1, +3.4]`, which is kept from the start so that no column jumps.
const USUAL_VERDICT: usize = 31;
const NARROWEST_ROUNDS: usize = 6;
const NARROWEST_TOOL: usize = 8;
/// An odd number puts 1 in the middle.
const WHISKER_WIDTHS: [usize; 3] = [21, 11, 7];
/// The title of `peak_rss`, where there is room and where there is not.
pub const MEMORY_TITLES: [&str; 2] = ["largest process", "max RSS"];

#[derive(Clone, Copy, PartialEq, EnumCount, strum::EnumIter)]
pub enum Heading {
    Case,
    Tool,
    Rounds,
    Median,
    P95,
    Beside,
    Cpu,
    Memory,
    Baseline,
    Limit,
    Whisker,
    Verdict,
}

impl Heading {
    pub fn has_figures(self) -> bool {
        !matches!(
            self,
            Self::Case | Self::Tool | Self::Rounds | Self::Whisker | Self::Verdict
        )
    }
}

/// Something for each column.
#[derive(Clone, Default)]
pub struct ByHeading<T>([T; Heading::COUNT]);

impl<T> std::ops::Index<Heading> for ByHeading<T> {
    type Output = T;

    fn index(&self, heading: Heading) -> &T {
        &self.0[heading as usize]
    }
}

impl<T> std::ops::IndexMut<Heading> for ByHeading<T> {
    fn index_mut(&mut self, heading: Heading) -> &mut T {
        &mut self.0[heading as usize]
    }
}

/// A column that is left out has 0.
pub type Widths = ByHeading<usize>;

fn value_width(presentation: &Presentation, metric: &MetricInfo) -> usize {
    let is_scaled = presentation.multiple(&metric.name, &metric.unit).is_none();
    if metric.unit == SECONDS && is_scaled {
        7
    } else {
        (width(&metric.unit) + 4).clamp(9, 18)
    }
}

impl Widths {
    /// From the plan and the counts of rounds alone, as only the rows in sight are worked out.
    pub fn wanted(
        analysis: &Analysis,
        cells: &[CellId],
        room: usize,
        medium: Medium,
        has_usage: bool,
    ) -> Self {
        let plan = analysis.plan();
        let widest = |measure: &dyn Fn(CellId) -> usize| {
            cells.iter().map(|cell| measure(*cell)).max().unwrap_or(0)
        };
        let of_metrics = |skipped: usize, measure: &dyn Fn(&MetricInfo) -> usize| {
            widest(&|cell| {
                let group = plan.group_of(cell);
                let metrics = [&group.primary]
                    .into_iter()
                    .chain(group.further_metrics())
                    .skip(skipped);
                metrics
                    .map(|metric| measure(analysis.metric(cell, metric)))
                    .max()
                    .unwrap_or(0)
            })
        };
        let when = |condition: bool, width: usize| if condition { width } else { 0 };
        let rounds = widest(&|cell| {
            let progress = analysis.progress(cell);
            progress.rounds.max(progress.wanted_rounds)
        });
        let is_compared = cells
            .iter()
            .any(|cell| plan.group_of(*cell).cells.len() > 1);
        let names = widest(&|cell| width(&plan.cell_label(cell)))
            .max(of_metrics(1, &|it| width(&it.name) + GAP));
        let words = of_metrics(0, &|metric| {
            width(&verdict_words(analysis.terms(), metric, Verdict::Slower))
        });
        let beside = |metric: &MetricInfo| if metric.name == ROWS { 6 } else { 9 };
        let mut widths = Self::default();
        widths[Heading::Case] = when(
            plan.groups.len() > 1,
            widest(&|it| width(&plan.case_label(plan.cells[it].group))).max(4),
        );
        widths[Heading::Tool] = names.clamp(4, (room / 4).max(NARROWEST_TOOL));
        widths[Heading::Rounds] = rounds.clamp(NARROWEST_ROUNDS, 30);
        widths[Heading::Median] =
            of_metrics(0, &|metric| value_width(&plan.suite.presentation, metric));
        widths[Heading::P95] = when(rounds >= FEWEST_FOR_P95, widths[Heading::Median]);
        widths[Heading::Beside] =
            widest(&|cell| plan.group_of(cell).beside.as_ref().map_or(0, beside));
        widths[Heading::Cpu] = when(has_usage, 7);
        widths[Heading::Memory] = when(has_usage, MEMORY_TITLES[0].len());
        widths[Heading::Baseline] = when(analysis.baseline().is_some(), "baseline".len());
        widths[Heading::Limit] = when(analysis.limit_terms().is_some(), "undecided".len());
        widths[Heading::Whisker] = when(is_compared && medium == Medium::Screen, WHISKER_WIDTHS[0]);
        widths[Heading::Verdict] = if is_compared {
            USUAL_VERDICT.max(words + 19)
        } else {
            "measured alone".len()
        };
        // Groups are named in captions before a name or a whisker is cut short.
        let mut lean = widths.clone();
        lean.give_way(&Self::optional_columns(), 0);
        widths[Heading::Case] = when(lean.total() <= room, widths[Heading::Case]);
        widths
    }

    /// Each step is a column and the most that it keeps.
    fn optional_columns() -> [(Heading, usize); 6] {
        [
            (Heading::Rounds, 10),
            (Heading::Memory, 9),
            (Heading::Whisker, WHISKER_WIDTHS[1]),
            (Heading::P95, 0),
            (Heading::Memory, 0),
            (Heading::Cpu, 0),
        ]
    }

    fn total(&self) -> usize {
        self.shown()
            .map(|heading| self[heading] + GAP)
            .sum::<usize>()
            .saturating_sub(GAP)
    }

    fn give_way(&mut self, steps: &[(Heading, usize)], room: usize) {
        for (heading, most) in steps.iter().copied() {
            if self.total() > room {
                self[heading] = self[heading].min(most);
            }
        }
    }

    /// Says whether all that is left fits.
    pub fn fit(&mut self, room: usize) -> bool {
        self.give_way(&Self::optional_columns(), room);
        self.give_way(
            &[
                (Heading::Whisker, WHISKER_WIDTHS[2]),
                (Heading::Rounds, NARROWEST_ROUNDS),
            ],
            room,
        );
        let cut_name = |least: usize, widths: &Self| {
            (
                Heading::Tool,
                widths[Heading::Tool]
                    .saturating_sub(widths.total().saturating_sub(room))
                    .max(least),
            )
        };
        self.give_way(
            &[
                cut_name(14, self),
                (Heading::Beside, 0),
                (Heading::Limit, 0),
            ],
            room,
        );
        self.give_way(
            &[
                cut_name(NARROWEST_TOOL, self),
                (Heading::Rounds, 0),
                (Heading::Whisker, 0),
            ],
            room,
        );
        self.total() <= room
    }

    pub fn shown(&self) -> impl Iterator<Item = Heading> {
        Heading::iter().filter(|heading| self[*heading] > 0)
    }

    pub fn columns(&self) -> Vec<Column> {
        self.shown()
            .map(|heading| Column {
                width: self[heading],
                has_figures: heading.has_figures(),
            })
            .collect()
    }
}
