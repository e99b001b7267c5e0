//! The card of a gate: what will happen and what it touches, then its commands, and what to do if it dies.

mod commands;
mod length;
mod method;
mod summary;

pub use self::length::Length;
use super::body::Body;
use super::lines::{Line, blank, labelled, line, listed, paragraph, shortened};
use super::look::{QUIET, STRONG};
use super::page::{Page, Room, Window};
use super::phrases::stage_name;
use crate::model::{Gate, Plan, RunState, StageFiles, StageId, StageStatus, quote};

/// Fewer rows of commands than this are not worth pinning the rest of the card for.
const FEWEST_COMMAND_ROWS: usize = 4;

/// What the operator is shown at a gate, before anything of it is done.
#[derive(Default)]
pub struct Card {
    /// This part stays in sight while the others scroll.
    head: Body,
    commands: Vec<Line>,
    foot: Vec<Line>,
}

impl Card {
    pub fn new(state: &RunState, gate: Gate, length: Length, columns: usize) -> Self {
        match gate {
            Gate::Stage(stage) | Gate::Settled(stage) => {
                Self::of_stage(state, stage, length, columns)
            }
            Gate::Assembly => Self::of_assembly(state, columns),
            Gate::Plan | Gate::KeepTools => Self::of_downloads(&state.plan, columns),
            Gate::Unknown(_) => Self {
                head: line(STRONG, "A gate of a newer benchgate").into(),
                ..Self::default()
            },
        }
    }

    fn of_stage(state: &RunState, stage: StageId, length: Length, columns: usize) -> Self {
        let head = summary::of_stage(state, stage, length, columns);

        let mut foot = vec![blank()];
        foot.extend(needs_and_files(&state.plan, stage, columns));
        foot.extend(way_back(&state.bundle, columns));

        let commands = match length {
            Length::Terse => commands::within(0, state, stage, columns),
            Length::Brief { rows } => {
                let rows_left = rows.saturating_sub(head.rows() + foot.len());
                commands::within(rows_left, state, stage, columns)
            }
            Length::Full => commands::distinct(state, stage, columns),
            Length::Explained => {
                let mut lines = commands::by_cell(state, stage, columns);
                lines.push(blank());
                lines.extend(method::of_stage(state, stage, columns));
                lines
            }
        };
        Self {
            head,
            commands,
            foot,
        }
    }

    fn of_assembly(state: &RunState, columns: usize) -> Self {
        let about = "Turns the rounds in the journal into a draft and charts. Teardown follows.";
        let stages = state.stages.keys().map(|stage| {
            let name = stage_name(&state.plan, stage);
            format!("{name}: {}", status_words(state.stage_status(stage)))
        });

        let mut foot = vec![blank()];
        foot.extend(labelled("Runs", "no command", columns));
        foot.extend(labelled("Writes", "REPORT-DRAFT.md, charts/", columns));
        foot.extend(way_back(&state.bundle, columns));

        Self {
            head: simple_head("Assemble the report", about, columns),
            commands: listed("From", stages, columns),
            foot,
        }
    }

    fn of_downloads(plan: &Plan, columns: usize) -> Self {
        let about = "y keeps them after teardown, and s has them removed then.";
        let steps = plan.preparation.iter().map(|step| shortened(plan, step));
        Self {
            head: simple_head("Keep the downloaded tools?", about, columns),
            commands: listed("First", steps, columns),
            foot: Vec::new(),
        }
    }

    /// The whole card, however long it is.
    pub fn body(self) -> Body {
        self.head.then(self.commands).then(self.foot)
    }

    /// The card in a room. However many commands there are, what they touch stays in sight.
    pub fn page(self, top: usize, room: Room) -> Page {
        let rows = room.less(self.head.rows()).rows;
        if rows < FEWEST_COMMAND_ROWS {
            return Page::text(self.body(), top, room);
        }

        let rest = Body::from(self.commands).then(self.foot);
        let window = Window::new(top, rows, rest.rows());
        Page {
            body: self.head.then(rest.window(window.top, rows)),
            window,
            ..Page::default()
        }
    }
}

fn simple_head(title: &str, about: &str, columns: usize) -> Body {
    Body::from(line(STRONG, title))
        .then(paragraph(QUIET, about, columns))
        .then(blank())
}

fn status_words(status: StageStatus) -> &'static str {
    match status {
        StageStatus::Empty => "nothing to run",
        StageStatus::Fresh => "not measured yet",
        StageStatus::Stopped => "stopped",
        StageStatus::Skipped => "skipped",
        StageStatus::Finished => "finished",
        StageStatus::FinishedWithErrors => "finished with errors",
    }
}

/// The stages on either side of this one, and the files that it writes. An empty list gets no line.
fn needs_and_files(plan: &Plan, id: StageId, columns: usize) -> Vec<Line> {
    let stage = &plan.stages[id];
    let needed = stage.needs.iter().copied();
    let dependents = plan
        .stages
        .keys()
        .filter(|other| plan.stages[*other].needs.contains(&id));

    let mut lines = labelled("Needs", &stage_names(plan, needed), columns);
    lines.extend(labelled(
        "Needed by",
        &stage_names(plan, dependents),
        columns,
    ));
    lines.extend(labelled("Writes", &file_names(&stage.files), columns));
    lines
}

fn stage_names(plan: &Plan, stages: impl Iterator<Item = StageId>) -> String {
    let names: Vec<String> = stages.map(|stage| stage_name(plan, stage)).collect();
    names.join(", ")
}

fn file_names(files: &StageFiles) -> String {
    let mut names = vec![files.csv.clone(), files.text.clone()];
    if let Some(name) = &files.json_per_target {
        names.push(format!("{name}-<target>.json"));
    }
    names.retain(|name| !name.is_empty());
    names.join(", ")
}

fn way_back(bundle: &str, columns: usize) -> Vec<Line> {
    let command = format!("benchgate resume {}", quote(bundle));
    labelled("If it dies", &command, columns)
}
