//! The matrix: which tool can do what on which target, and why not.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::body::Body;
use super::card::stage_size;
use super::graph::stage_mark;
use super::lines::{
    Line, READABLE_WIDTH, blank, hanging, labelled, line, listed, marked, paragraph, shortened,
    span,
};
use super::look::{PLAIN, QUIET, STRONG, style_of};
use super::tables::{CURSOR_WIDTH, table};
use crate::display::{Column, Entry, GAP, TextTable, Tone};
use crate::model::{
    Availability, CellId, PlannedStage, PlannedTarget, RunState, StageId, StageStatus, TargetId,
    ToolId, clip, counted, format_estimate, grouped, params_text, width,
};

const WIDEST_COLUMN: usize = 24;
const COLUMN_MARGIN: usize = CURSOR_WIDTH + GAP;

pub struct Matrix<'a> {
    state: &'a RunState,
    pub targets: Vec<TargetId>,
    pub tools: Vec<ToolId>,
    pairs: IndexMap<(ToolId, TargetId), Vec<CellId>>,
}

/// A row and a column.
pub type Spot = (usize, usize);

/// The estimate for all that the plan would run.
pub fn total_estimate(state: &RunState) -> String {
    format_estimate(state.stages.keys().map(|stage| state.estimate(stage)).sum())
}

impl<'a> Matrix<'a> {
    pub fn new(state: &'a RunState) -> Self {
        let mut pairs: IndexMap<_, Vec<CellId>> = IndexMap::new();
        for cell in state.included_cells() {
            pairs
                .entry((
                    state.plan.cells[cell].tool,
                    state.plan.group_of(cell).target,
                ))
                .or_default()
                .push(cell);
        }
        let (tools, targets): (BTreeSet<_>, BTreeSet<_>) = pairs.keys().copied().unzip();
        Self {
            state,
            targets: targets.into_iter().collect(),
            tools: tools.into_iter().collect(),
            pairs,
        }
    }

    /// The pair at a spot, if it has a cell that could run.
    pub fn runnable_pair(&self, (row, column): Spot) -> Option<(ToolId, TargetId)> {
        let pair = (*self.tools.get(column)?, *self.targets.get(row)?);
        let runnable = |cell: &CellId| !self.state.plan.cells[*cell].availability.is_unsupported();
        self.pairs.get(&pair)?.iter().any(runnable).then_some(pair)
    }

    /// The whole screen, and the line that the cursor is on.
    pub fn body(&self, cursor: Option<Spot>, columns: usize) -> (Body, usize) {
        let (state, plan) = (self.state, &self.state.plan);
        let mut lines = paragraph(
            STRONG,
            if plan.suite.title == plan.suite.name {
                ""
            } else {
                &plan.suite.title
            },
            columns,
        );
        lines.extend(paragraph(QUIET, &state.environment.headline(), columns));
        let of_plan = plan.warnings.iter().map(|warning| &warning.text);
        for warning in state.environment.noise.iter().chain(of_plan) {
            lines.extend(marked(Tone::Caution, warning, columns));
        }
        let cursor_line = lines.len() + 3 + cursor.map_or(0, |(row, _)| row);
        let [reasons, profile] = [self.reasons(columns), self.profile(columns)].map(Body::from);
        let sections = [
            lines.into(),
            self.grid(cursor, columns),
            reasons,
            profile,
            self.stages(columns),
        ];
        (
            Body::spaced(
                sections
                    .into_iter()
                    .chain([self.particulars(columns).into()]),
            ),
            cursor_line,
        )
    }

    fn entry(&self, pair: (ToolId, TargetId)) -> (Tone, String) {
        let Some(cells) = self.pairs.get(&pair) else {
            return (Tone::Quiet, "· no case".to_owned());
        };
        let availability = |cell: &CellId| &self.state.plan.cells[*cell].availability;
        let runnable = cells
            .iter()
            .filter(|cell| !availability(cell).is_unsupported())
            .count();
        match availability(&cells[0]) {
            Availability::Unsupported(reason) if runnable == 0 => {
                let gist = reason
                    .split([':', ';', '('])
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(['.', ' ']);
                (
                    Tone::Bad,
                    format!(
                        "✗ {}",
                        if width(gist) <= 16 {
                            gist
                        } else {
                            "cannot run"
                        }
                    ),
                )
            }
            _ if self.state.selection.left_out.contains(&pair) => {
                (Tone::Quiet, "– left out".to_owned())
            }
            _ if cells.iter().any(|cell| availability(cell).is_pending()) => {
                (Tone::Plain, format!("? {runnable} pending"))
            }
            _ if runnable < cells.len() => (
                Tone::Good,
                format!("✓ {runnable} of {}", counted(cells.len(), "cell")),
            ),
            _ => (Tone::Good, format!("✓ {}", counted(runnable, "cell"))),
        }
    }

    /// With a cursor, the tools around it. Without, all of them, in as many blocks as it takes.
    fn grid(&self, cursor: Option<Spot>, columns: usize) -> Body {
        let plan = &self.state.plan;
        let names = self
            .targets
            .iter()
            .map(|target| width(&plan.targets[*target].id));
        let first = names.max().unwrap_or(0).clamp(6, (columns / 4).max(6));
        let column_width = |tool: ToolId| {
            let entries = self
                .targets
                .iter()
                .map(|target| width(&self.entry((tool, *target)).1));
            let version = plan.tools[tool].version.as_deref().map_or(0, width).min(12);
            entries
                .chain([width(plan.tools[tool].title()), version, 9])
                .max()
                .unwrap_or(0)
                .min(WIDEST_COLUMN)
        };
        let mut blocks: Vec<Vec<(usize, usize)>> = Vec::new();
        let mut room = 0;
        for (column, tool) in self.tools.iter().enumerate() {
            let wanted = column_width(*tool);
            if wanted + COLUMN_MARGIN > room {
                blocks.push(Vec::new());
                room = columns.saturating_sub(first);
            }
            room = room.saturating_sub(wanted + COLUMN_MARGIN);
            blocks
                .last_mut()
                .into_iter()
                .for_each(|block| block.push((column, wanted)));
        }
        let has_cursor = |block: &&Vec<(usize, usize)>| {
            cursor.is_none_or(|spot| block.iter().any(|it| it.0 == spot.1))
        };
        let drawn = |block: &Vec<(usize, usize)>| {
            let others = counted(self.tools.len() - block.len(), "more tool");
            let more =
                (cursor.is_some() && blocks.len() > 1).then(|| line(QUIET, format!("←→ {others}")));
            table(self.block(block, first, cursor)).then(Vec::from_iter(more))
        };
        Body::spaced(blocks.iter().filter(has_cursor).map(drawn))
    }

    fn block(&self, block: &[(usize, usize)], first: usize, cursor: Option<Spot>) -> TextTable {
        let plan = &self.state.plan;
        let row = |name: Entry, place: Option<usize>, words: &dyn Fn(ToolId) -> (Tone, String)| {
            let entry = |(column, _): &(usize, usize)| {
                let pointer = if cursor.is_some() && cursor == place.zip(Some(*column)) {
                    "▸ "
                } else {
                    "  "
                };
                Entry::Words(vec![
                    (Tone::Focus, pointer.to_owned()),
                    words(self.tools[*column]),
                ])
            };
            Vec::from_iter([name].into_iter().chain(block.iter().map(entry)))
        };
        let version = |tool: ToolId| {
            (
                Tone::Quiet,
                plan.tools[tool].version.clone().unwrap_or_default(),
            )
        };
        let mut rows = vec![
            row(Entry::default(), None, &|tool| {
                (
                    Tone::Series(tool.into()),
                    plan.tools[tool].title().to_owned(),
                )
            }),
            row(Entry::new(Tone::Quiet, "target"), None, &version),
        ];
        for (place, target) in self.targets.iter().enumerate() {
            let name = Entry::new(Tone::Plain, &plan.targets[*target].id);
            rows.push(row(name, Some(place), &|tool| self.entry((tool, *target))));
        }
        let widths = [first]
            .into_iter()
            .chain(block.iter().map(|(_, width)| CURSOR_WIDTH + width));
        TextTable {
            columns: widths.map(Column::of_words).collect(),
            rows,
        }
    }

    /// A reason for every cell that cannot run or is pending. Each is said once, with all that it concerns.
    fn reasons(&self, columns: usize) -> Vec<Line> {
        let plan = &self.state.plan;
        let mut concerned: IndexMap<(bool, &str), Vec<CellId>> = IndexMap::new();
        for cell in self.state.included_cells() {
            let availability = &plan.cells[cell].availability;
            if let Some(reason) = availability.reason() {
                concerned
                    .entry((availability.is_pending(), reason))
                    .or_default()
                    .push(cell);
            }
        }
        let say = |((pending, reason), cells): ((bool, &str), Vec<CellId>)| {
            let head = if pending {
                span(PLAIN, "? ")
            } else {
                span(style_of(Tone::Bad), "✗ ")
            };
            hanging(
                head,
                PLAIN,
                &format!("{}: {}", self.describe(&cells), shortened(plan, reason)),
                columns,
            )
        };
        concerned.into_iter().flat_map(say).collect()
    }

    /// Names some cells by their tools, and by their targets and cases only where those tell them from others.
    fn describe(&self, cells: &[CellId]) -> String {
        let plan = &self.state.plan;
        let names = |cells: &[CellId], name: &dyn Fn(CellId) -> &'a str| -> IndexSet<&'a str> {
            cells.iter().map(|cell| name(*cell)).collect()
        };
        let list = |names: IndexSet<&str>| clip(&Vec::from_iter(names).join(", "), 120);
        let tool = |cell| plan.tool_of(cell).id.as_str();
        let tools = names(cells, &tool);
        let mut others: Vec<CellId> = self
            .state
            .included_cells()
            .filter(|cell| tools.contains(tool(*cell)))
            .collect();
        let mut text = list(tools);
        let facets: [(&str, &dyn Fn(CellId) -> &'a str); 3] = [
            ("on", &|cell| &plan.target_of(cell).id),
            ("in", &|cell| &plan.stage_of(cell).id),
            ("for", &|cell| &plan.group_of(cell).case),
        ];
        for (word, name) in facets {
            let (own, before) = (names(cells, name), others.len());
            others.retain(|cell| own.contains(name(*cell)));
            if others.len() < before {
                text = format!("{text} {word} {}", list(own));
            }
        }
        text
    }

    fn profile(&self, columns: usize) -> Vec<Line> {
        let (profiles, chosen) = (
            &self.state.plan.profiles,
            self.state.selection.profile.as_ref(),
        );
        let text = match profiles.iter().find(|profile| Some(&profile.id) == chosen) {
            _ if profiles.is_empty() => return Vec::new(),
            Some(profile) if profile.title.is_empty() => profile.id.clone(),
            Some(profile) => format!("{}: {}", profile.id, profile.title),
            None => "none: every case runs".to_owned(),
        };
        labelled("Profile", &text, columns)
    }

    fn stages(&self, columns: usize) -> Body {
        let state = self.state;
        let row = |(id, stage): (StageId, &PlannedStage)| {
            let (mark, tone) = stage_mark(state, id);
            let name = Entry::Words(vec![
                (tone, mark.to_owned()),
                (Tone::Plain, format!(" {} {}", id.number(), stage.id)),
            ]);
            let size = match state.stage_status(id) {
                StageStatus::Empty => "nothing to run".to_owned(),
                StageStatus::Skipped => "skipped".to_owned(),
                _ => stage_size(state, id),
            };
            vec![
                name,
                Entry::new(
                    Tone::Quiet,
                    if stage.title == stage.id {
                        ""
                    } else {
                        &stage.title
                    },
                ),
                Entry::new(Tone::Plain, size),
            ]
        };
        let rows = Vec::from_iter(state.plan.stages.iter_enumerated().map(row));
        let [name, size] = [0, 2].map(|column| {
            rows.iter()
                .map(|row| row[column].width())
                .max()
                .unwrap_or(0)
        });
        let name = name.min(columns / 2);
        let title = columns
            .min(READABLE_WIDTH)
            .saturating_sub(name + size + 2 * GAP)
            .max(1);
        table(TextTable {
            columns: vec![
                Column::of_words(name),
                Column::of_words(title),
                Column::of_figures(size),
            ],
            rows,
        })
    }

    fn particulars(&self, columns: usize) -> Vec<Line> {
        let plan = &self.state.plan;
        let mut lines = listed(
            "First",
            plan.preparation.iter().map(|step| shortened(plan, step)),
            columns,
        );
        let sized = self.targets.iter().map(|target| &plan.targets[*target]);
        let sizes = sized.filter_map(|target| {
            Some(format!(
                "{}: {} records",
                target.id,
                grouped(target.records? as f64)
            ))
        });
        lines.extend(listed("Sizes", sizes, columns));
        lines.extend(labelled("Bundle", &self.state.bundle, columns));
        lines
    }

    /// What `e` adds: the suite's own words, and exactly which programs and paths are meant.
    pub fn explanation(&self, columns: usize) -> Vec<Line> {
        let plan = &self.state.plan;
        let mut lines = paragraph(PLAIN, &plan.suite.description, columns);
        let meaning = "A cell is one tool on one case and target. Planning changes nothing. Approving the plan \
                       runs its builds and downloads; each stage then shows its commands and asks before it starts.";
        lines.extend(paragraph(QUIET, meaning, columns));
        lines.push(blank());
        for tool in &plan.tools {
            let hash = tool.sha256.as_ref().map(|hash| format!("SHA-256 {hash}"));
            lines.extend(listed(
                &tool.id,
                [&tool.path, &tool.version, &hash].into_iter().flatten(),
                columns,
            ));
        }
        let paths = |target: &PlannedTarget| format!("{}: {}", target.id, target.paths.join(", "));
        lines.extend(listed(
            "Targets",
            plan.targets
                .iter()
                .map(|target| shortened(plan, &paths(target))),
            columns,
        ));
        lines.extend(listed(
            "Values",
            plan.vars.iter().map(|var| params_text([var])),
            columns,
        ));
        lines
    }
}
