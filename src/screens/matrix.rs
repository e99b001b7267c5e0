//! The matrix: which tool can do what on which target, and why not.

mod grid;
mod reasons;

pub use self::grid::{Grid, Spot};
use super::body::Body;
use super::graph::Mark;
use super::lines::{Line, READABLE_WIDTH, blank, labelled, listed, marked, paragraph, shortened};
use super::look::{PLAIN, QUIET, STRONG};
use super::phrases::{stage_name, stage_size};
use super::tables::table;
use crate::analysis::Analysis;
use crate::display::{Column, Entry, GAP, TextTable, Tone, other_host_statement};
use crate::model::{Plan, RunState, StageId, StageStatus, grouped, params_text};

/// The whole screen, and the line that the cursor is on.
pub fn body(state: &RunState, grid: &Grid, cursor: Option<Spot>, columns: usize) -> (Body, usize) {
    let head = head(state, columns);
    let first_line_of_grid = head.len() + 1;
    let cursor_row = cursor.unwrap_or_default().row;
    let cursor_line = first_line_of_grid + Grid::HEADING_ROWS + cursor_row;

    let chosen_profile = state.selection.profile.as_ref();
    let body = Body::spaced([
        head.into(),
        grid.body(cursor, columns),
        reasons::lines(state, columns).into(),
        profile(&state.plan, chosen_profile, columns).into(),
        stages(state, columns),
        particulars(state, grid, columns).into(),
    ]);
    (body, cursor_line)
}

/// The suite's title, the host, and the warnings about either.
fn head(state: &RunState, columns: usize) -> Vec<Line> {
    let suite = &state.plan.suite;

    let mut lines = Vec::new();
    if suite.title != suite.name {
        lines.extend(paragraph(STRONG, &suite.title, columns));
    }
    lines.extend(paragraph(QUIET, &state.environment.headline(), columns));

    if let Some((tone, text)) = other_host_statement(&Analysis::of(state)) {
        lines.extend(marked(tone, &text, columns));
    }
    for noise in &state.environment.noise {
        lines.extend(marked(Tone::Caution, noise, columns));
    }
    for warning in &state.plan.warnings {
        lines.extend(marked(Tone::Caution, &warning.text, columns));
    }
    lines
}

fn profile(plan: &Plan, chosen: Option<&String>, columns: usize) -> Vec<Line> {
    if plan.profiles.is_empty() {
        return Vec::new();
    }

    let text = match plan
        .profiles
        .iter()
        .find(|profile| Some(&profile.id) == chosen)
    {
        Some(profile) if profile.title.is_empty() => profile.id.clone(),
        Some(profile) => format!("{}: {}", profile.id, profile.title),
        None => "none: every case runs".to_owned(),
    };
    labelled("Profile", &text, columns)
}

/// A row for each stage, in which its title gets the room that its name and its size leave.
fn stages(state: &RunState, columns: usize) -> Body {
    let mut rows = Vec::new();
    let mut name_width = 0;
    let mut size_width = 0;
    for stage in state.stages.keys() {
        let [name, title, size] = stage_row(state, stage);
        name_width = name_width.max(name.width());
        size_width = size_width.max(size.width());
        rows.push(vec![name, title, size]);
    }

    let name_width = name_width.min(columns / 2);
    let taken = name_width + size_width + 2 * GAP;
    let title_width = columns.min(READABLE_WIDTH).saturating_sub(taken).max(1);
    let columns = vec![
        Column::of_words(name_width),
        Column::of_words(title_width),
        Column::of_figures(size_width),
    ];
    table(TextTable { columns, rows })
}

fn stage_row(state: &RunState, id: StageId) -> [Entry; 3] {
    let stage = &state.plan.stages[id];
    let status = state.stage_status(id);

    let mark = Mark::of(status);
    let name = Entry::Words(vec![
        (mark.tone, mark.sign.to_owned()),
        (Tone::Plain, format!(" {}", stage_name(&state.plan, id))),
    ]);
    let title = if stage.title == stage.id {
        ""
    } else {
        &stage.title
    };
    let size = match status {
        StageStatus::Empty => "nothing to run".to_owned(),
        StageStatus::Skipped => "skipped".to_owned(),
        _ => stage_size(state, id),
    };
    [
        name,
        Entry::new(Tone::Quiet, title),
        Entry::new(Tone::Plain, size),
    ]
}

/// The builds and downloads, the sizes of the targets, and where the bundle goes.
fn particulars(state: &RunState, grid: &Grid, columns: usize) -> Vec<Line> {
    let plan = &state.plan;
    let steps = plan.preparation.iter().map(|step| shortened(plan, step));

    let mut sizes = Vec::new();
    for id in grid.targets() {
        let target = &plan.targets[*id];
        if let Some(records) = target.records {
            sizes.push(format!(
                "{}: {} records",
                target.id,
                grouped(records as f64)
            ));
        }
    }

    let mut lines = listed("First", steps, columns);
    lines.extend(listed("Sizes", sizes, columns));
    lines.extend(labelled("Bundle", &state.bundle, columns));
    lines
}

/// What `e` shows: the suite's own words, and exactly which programs and paths are meant.
pub fn explanation(plan: &Plan, columns: usize) -> Vec<Line> {
    let meaning = "A cell is one tool on one case and target. Planning changes nothing. Approving the plan \
                   runs its builds and downloads; each stage then shows its commands and asks before it starts.";
    let mut lines = paragraph(PLAIN, &plan.suite.description, columns);
    lines.extend(paragraph(QUIET, meaning, columns));
    lines.push(blank());

    for tool in &plan.tools {
        let hash = tool.sha256.as_ref().map(|hash| format!("SHA-256 {hash}"));
        let known = [&tool.path, &tool.version, &hash].into_iter().flatten();
        lines.extend(listed(&tool.id, known, columns));
    }

    let targets = plan.targets.iter().map(|target| {
        let paths = target.paths.join(", ");
        shortened(plan, &format!("{}: {paths}", target.id))
    });
    lines.extend(listed("Targets", targets, columns));

    let values = plan.vars.iter().map(|var| params_text([var]));
    lines.extend(listed("Values", values, columns));
    lines
}
