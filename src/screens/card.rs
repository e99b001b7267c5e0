//! The card of a gate: what will run, what it touches, what it writes, and what to do if it dies.

use indexmap::IndexSet;

use super::lines::{Line, READABLE_WIDTH, blank, labelled, line, listed, marked, paragraph, shortened, spread};
use super::look::{PLAIN, QUIET, STRONG};
use super::page::{Page, Room, Window};
use crate::display::{DUET_METHOD, Tone};
use crate::model::{
    CellId, Gate, GroupId, Hook, PlannedStage, Role, RunState, StageId, StageStatus, Touch, capitalised, counted,
    format_estimate, format_percent, pad, quote, width,
};

/// Fewer rows of commands than this are not worth pinning the rest of the card for.
const FEWEST_COMMAND_ROWS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Terse,
    Full,
    Explained,
}

impl Length {
    /// Full on the first visit, terse after.
    pub fn at(state: &RunState, gate: Gate) -> Self {
        match gate {
            Gate::Stage(stage) if state.stages[stage].visits > 1 => Self::Terse,
            _ => Self::Full,
        }
    }
}

#[derive(Default)]
pub struct Card {
    head: Vec<Line>,
    commands: Vec<Line>,
    foot: Vec<Line>,
}

pub fn gate_name(state: &RunState, gate: Gate) -> String {
    let gates = state.stages.len() + 1;
    match gate {
        Gate::Plan | Gate::Settled(_) => "MATRIX".to_owned(),
        Gate::KeepTools => "GATE downloads".to_owned(),
        Gate::Stage(stage) => format!("GATE {} of {gates}", stage.number()),
        Gate::Unknown(_) => "GATE".to_owned(),
        Gate::Assembly => format!("GATE {gates} of {gates}"),
    }
}

/// `6 cells × 10 rounds · about 20 s`.
pub fn stage_size(state: &RunState, stage: StageId) -> String {
    let rounds: Vec<u32> =
        state.planned_cells_in(stage).map(|cell| state.wanted_rounds(state.plan.cells[cell].group)).collect();
    let (fewest, most) = (rounds.iter().min().unwrap_or(&0), rounds.iter().max().unwrap_or(&0));
    let may_add = |group: GroupId| state.plan.groups[group].harness.as_ref().is_some_and(|harness| harness.adds_rounds);
    let has_results_to_settle = state.settings.rounds.is_none() && state.groups_in(stage).any(may_add);
    let each = match fewest == most {
        _ if state.settings.is_open_ended() || has_results_to_settle => format!("{fewest}+ rounds"),
        true => counted(*most as usize, "round"),
        false => format!("{fewest}–{most} rounds"),
    };
    let has_duets = state.groups_in(stage).any(|group| state.plan.groups[group].has_duets());
    let duets = if has_duets { " with duets" } else { "" };
    format!("{} × {each}{duets} · {}", counted(rounds.len(), "cell"), format_estimate(state.estimate(stage)))
}

impl Card {
    pub fn new(state: &RunState, gate: Gate, length: Length, columns: usize) -> Self {
        match gate {
            Gate::Stage(stage) | Gate::Settled(stage) => Self {
                head: head(state, stage, length, columns),
                commands: commands(state, stage, length, columns),
                foot: foot(state, stage, columns),
            },
            Gate::Assembly => assembly(state, columns),
            Gate::Plan | Gate::KeepTools => downloads(state, columns),
            Gate::Unknown(_) => Self { head: vec![line(STRONG, "A gate of a newer benchgate")], ..Self::default() },
        }
    }

    pub fn lines(self) -> Vec<Line> {
        [self.head, self.commands, self.foot].concat()
    }

    /// However many commands there are, what they touch stays in sight.
    pub fn page(mut self, top: usize, room: Room) -> Page {
        let rows = room.less(self.head.len() + self.foot.len()).rows;
        if rows < FEWEST_COMMAND_ROWS {
            return Page::text(self.lines(), top, room);
        }
        let window = Window::new(top, rows, self.commands.len());
        self.commands = self.commands.drain(window.range()).collect();
        Page { body: self.lines(), window, ..Page::default() }
    }
}

fn head(state: &RunState, id: StageId, length: Length, columns: usize) -> Vec<Line> {
    let stage = &state.plan.stages[id];
    let title = line(STRONG, if stage.title.is_empty() { &stage.id } else { &stage.title });
    let columns = columns.min(READABLE_WIDTH);
    let mut lines = vec![spread(title, line(PLAIN, stage_size(state, id)), columns.saturating_sub(1))];
    if length != Length::Terse {
        lines.extend(paragraph(QUIET, &stage.description, columns));
    }
    let (done, wanted) = state.progress(id);
    let again = "y measures it again, and s keeps its results.";
    let stopped = format!("Stopped after {done} of {wanted} runs: y goes on from its last whole round.");
    let standing = match state.stage_status(id) {
        StageStatus::Finished => Some((Tone::Good, format!("Already finished: {again}"))),
        StageStatus::FinishedWithErrors => Some((Tone::Bad, format!("Finished with errors: {again}"))),
        StageStatus::Stopped => Some((Tone::Caution, stopped)),
        StageStatus::Skipped => Some((Tone::Caution, "This stage is marked as skipped.".to_owned())),
        StageStatus::Empty => Some((Tone::Caution, "Nothing in this stage can run here.".to_owned())),
        StageStatus::Fresh => None,
    };
    lines.extend(standing.into_iter().flat_map(|(tone, text)| marked(tone, &text, columns)));
    lines.push(blank());
    lines
}

fn commands(state: &RunState, id: StageId, length: Length, columns: usize) -> Vec<Line> {
    let plan = &state.plan;
    let cells: Vec<CellId> = state.planned_cells_in(id).collect();
    if length == Length::Terse {
        return labelled("Runs", &format!("{}; e shows every command", counted(cells.len(), "cell")), columns);
    }
    let will_run = |cell: &CellId| state.is_planned(*cell) && state.is_included(plan.cells[*cell].group);
    let hooks: Vec<&Hook> =
        plan.stages[id].hooks.iter().filter(|hook| hook.cells.is_empty() || hook.cells.iter().any(will_run)).collect();
    let roles = IndexSet::<_>::from_iter(hooks.iter().map(|hook| hook.role));
    let role_lines = |role: Role| {
        let commands = hooks.iter().filter(|hook| hook.role == role).map(|hook| shortened(plan, &hook.command));
        listed(&capitalised(role.into()), commands.collect::<IndexSet<_>>(), columns)
    };
    let (later, earlier): (Vec<Role>, Vec<Role>) = roles.into_iter().partition(|role| role.follows_the_run());
    let mut lines = if length == Length::Explained { method(state, id, columns) } else { Vec::new() };
    lines.extend(earlier.into_iter().flat_map(role_lines));
    let command = |cell: &CellId| shortened(plan, &plan.cells[*cell].command);
    if length == Length::Explained {
        for (index, cell) in cells.iter().enumerate() {
            let name = format!("{} / {}:", plan.group_label(plan.cells[*cell].group), plan.cell_label(*cell));
            lines.extend(listed(if index == 0 { "Runs" } else { "" }, [name, format!("  {}", command(cell))], columns));
        }
    } else {
        lines.extend(listed("Runs", cells.iter().map(command).collect::<IndexSet<_>>(), columns));
    }
    lines.extend(later.into_iter().flat_map(role_lines));
    lines
}

fn method(state: &RunState, id: StageId, columns: usize) -> Vec<Line> {
    let (plan, settings) = (&state.plan, &state.settings);
    let method = format!(
        "Each round runs every tool of a case once, in shuffled order, so that a busy moment falls on all of them. \
         Only the commands under Runs are timed. A tool is called faster or slower only when the {} interval of its \
         ratio to the reference leaves out 1, and equivalent when that lies within {}.",
        format_percent(settings.confidence),
        format_percent(settings.margin)
    );
    let mut lines = labelled("Method", &method, columns);
    if state.groups_in(id).any(|group| plan.groups[group].has_duets()) {
        lines.extend(labelled("Duets", DUET_METHOD, columns));
    }
    let case = |group: GroupId| {
        let planned = &plan.groups[group];
        let title = if planned.title.is_empty() { String::new() } else { format!(" ({})", planned.title) };
        let rounds = counted(state.wanted_rounds(group) as usize, "round");
        let warmups = counted(planned.warmup as usize, "warm-up");
        let metrics = planned.judged_metrics().take(1).chain(planned.further_metrics()).map(|it| it.name.clone());
        let results = planned.harness.iter().map(|harness| format!("each result of {}", harness.format));
        let judged = Vec::from_iter(metrics.chain(results)).join(", ");
        format!("{}{title}: {judged} over {rounds}, after {warmups}", plan.group_label(group))
    };
    lines.extend(listed("Cases", state.groups_in(id).map(case), columns));
    let why = |cell| format!("{}: {}", plan.cell_name(cell), state.status_with_reason(cell).1.unwrap_or_default());
    let left_out = state.cells_in(id).filter(|cell| !state.is_planned(*cell));
    lines.extend(listed("Left out", left_out.map(why), columns));
    if !plan.workspace.is_empty() {
        let scratch = format!("the folder scratch in {}, removed at teardown", plan.workspace);
        lines.extend(labelled("<scratch>", &scratch, columns));
    }
    lines
}

fn foot(state: &RunState, id: StageId, columns: usize) -> Vec<Line> {
    let (plan, stage) = (&state.plan, &state.plan.stages[id]);
    let things: Vec<String> = stage.touches.iter().map(|touch| shortened(plan, &touch.what)).collect();
    let widest = things.iter().map(|what| width(what)).filter(|width| *width <= columns / 3).max().unwrap_or(0);
    let touch = |(what, touch): (&String, &Touch)| format!("{}   {}", pad(what, widest.max(width(what))), touch.fate);
    let mut lines = vec![blank()];
    lines.extend(match things.is_empty() {
        true => labelled("Touches", "nothing that the suite declares", columns),
        false => listed("Touches", things.iter().zip(&stage.touches).map(touch), columns),
    });
    let names = |stages: &mut dyn Iterator<Item = StageId>| {
        stages.map(|other| format!("{} {}", other.number(), plan.stages[other].id)).collect::<Vec<_>>().join(", ")
    };
    lines.extend(labelled("Needs", &names(&mut stage.needs.iter().copied()), columns));
    let mut dependents = plan.stages.keys().filter(|other| plan.stages[*other].needs.contains(&id));
    lines.extend(labelled("Needed by", &names(&mut dependents), columns));
    let per_target = stage.files.json_per_target.as_ref().map(|name| format!("{name}-<target>.json"));
    let files = [stage.files.csv.clone(), stage.files.text.clone()].into_iter().chain(per_target);
    lines.extend(labelled("Writes", &files.filter(|name| !name.is_empty()).collect::<Vec<_>>().join(", "), columns));
    lines.extend(way_back(state, columns));
    lines
}

fn way_back(state: &RunState, columns: usize) -> Vec<Line> {
    labelled("If it dies", &format!("benchgate resume {}", quote(&state.bundle)), columns)
}

fn assembly(state: &RunState, columns: usize) -> Card {
    let mut head = vec![line(STRONG, "Assemble the report")];
    let about = "Turns the rounds in the journal into a draft and charts. Teardown follows.";
    head.extend(paragraph(QUIET, about, columns));
    head.push(blank());
    let stage = |(id, stage): (StageId, &PlannedStage)| {
        let word = match state.stage_status(id) {
            StageStatus::Empty => "nothing to run",
            StageStatus::Fresh => "not measured yet",
            StageStatus::Stopped => "stopped",
            StageStatus::Skipped => "skipped",
            StageStatus::Finished => "finished",
            StageStatus::FinishedWithErrors => "finished with errors",
        };
        format!("{} {}: {word}", id.number(), stage.id)
    };
    let commands = listed("From", state.plan.stages.iter_enumerated().map(stage), columns);
    let mut foot = vec![blank()];
    foot.extend(labelled("Runs", "no command", columns));
    foot.extend(labelled("Writes", "REPORT-DRAFT.md, charts/", columns));
    foot.extend(way_back(state, columns));
    Card { head, commands, foot }
}

fn downloads(state: &RunState, columns: usize) -> Card {
    let mut head = vec![line(STRONG, "Keep the downloaded tools?")];
    head.extend(paragraph(QUIET, "y keeps them after teardown, and s has them removed then.", columns));
    head.push(blank());
    let steps = state.plan.preparation.iter().map(|step| shortened(&state.plan, step));
    Card { head, commands: listed("First", steps, columns), foot: Vec::new() }
}
