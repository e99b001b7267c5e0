//! The card of a gate: what will happen and what it touches, then its commands, and what to do if it dies.

use indexmap::{IndexMap, IndexSet};

use super::body::Body;
use super::lines::{
    Line, READABLE_WIDTH, blank, labelled, line, listed, marked, paragraph, shortened,
};
use super::look::{PLAIN, QUIET, STRONG};
use super::page::{Page, Room, Window};
use crate::display::{DUET_METHOD, Tone};
use crate::model::{
    CellId, DEFAULT_TARGET, Gate, GroupId, Hook, Measure, PlannedStage, Role, RunState, StageId,
    StageStatus, at_most, capitalised, clip, counted, format_estimate, format_percent, quote,
};

/// Fewer rows of commands than this are not worth pinning the rest of the card for.
const FEWEST_COMMAND_ROWS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Length {
    Terse,
    /// With its commands if they fit in so many rows, and are no scripts.
    Brief {
        rows: usize,
    },
    Full,
    Explained,
}

impl Length {
    /// Terse after the first visit.
    pub fn at(state: &RunState, gate: Gate, rows: usize) -> Self {
        match gate {
            Gate::Stage(stage) if state.stages[stage].visits > 1 => Self::Terse,
            _ => Self::Brief { rows },
        }
    }
}

#[derive(Default)]
pub struct Card {
    head: Body,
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
    let rounds: Vec<u32> = state
        .planned_cells_in(stage)
        .map(|cell| state.wanted_rounds(state.plan.cells[cell].group))
        .collect();
    let (fewest, most) = (
        rounds.iter().min().unwrap_or(&0),
        rounds.iter().max().unwrap_or(&0),
    );
    let has_results_to_settle = state.groups_in(stage).any(|group| {
        let rule = &state.plan.groups[group].design.rounds;
        rule.lets_results_add_rounds(&state.settings)
    });
    let each = match fewest == most {
        _ if state.settings.is_open_ended() || has_results_to_settle => format!("{fewest}+ rounds"),
        true => counted(*most as usize, "round"),
        false => format!("{fewest}–{most} rounds"),
    };
    let has_duets = state
        .groups_in(stage)
        .any(|group| state.plan.groups[group].design.has(Measure::Duets));
    let duets = if has_duets { " with duets" } else { "" };
    format!(
        "{} × {each}{duets} · {}",
        counted(rounds.len(), "cell"),
        format_estimate(state.estimate(stage))
    )
}

impl Card {
    pub fn new(state: &RunState, gate: Gate, length: Length, columns: usize) -> Self {
        match gate {
            Gate::Stage(stage) | Gate::Settled(stage) => {
                let (head, foot) = (
                    head(state, stage, length, columns),
                    foot(state, stage, columns),
                );
                let room = match length {
                    Length::Terse => 0,
                    Length::Brief { rows } => rows.saturating_sub(head.rows() + foot.len()),
                    Length::Full | Length::Explained => usize::MAX,
                };
                Self {
                    head,
                    commands: commands_within(room, state, stage, length, columns),
                    foot,
                }
            }
            Gate::Assembly => assembly(state, columns),
            Gate::Plan | Gate::KeepTools => downloads(state, columns),
            Gate::Unknown(_) => Self {
                head: line(STRONG, "A gate of a newer benchgate").into(),
                ..Self::default()
            },
        }
    }

    pub fn body(self) -> Body {
        self.head.then(self.commands).then(self.foot)
    }

    /// However many commands there are, what they touch stays in sight.
    pub fn page(self, top: usize, room: Room) -> Page {
        let (head, lines) = (self.head, [self.commands, self.foot].concat());
        let rows = room.less(head.rows()).rows;
        if rows < FEWEST_COMMAND_ROWS {
            return Page::text(head.then(lines), top, room);
        }
        let window = Window::new(top, rows, lines.len());
        Page {
            body: head.then(Body::from(lines).window(window.top, rows)),
            window,
            ..Page::default()
        }
    }
}

/// `a, b and c`.
fn in_words(names: impl IntoIterator<Item = String>) -> String {
    match at_most(6, IndexSet::<_>::from_iter(names).into_iter(), |more| {
        format!("{more} more")
    })
    .as_slice()
    {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        few => few.concat(),
    }
}

/// The untimed commands that will run.
fn hooks(state: &RunState, id: StageId) -> Vec<&Hook> {
    let will_run =
        |cell: &CellId| state.is_planned(*cell) && state.is_included(state.plan.cells[*cell].group);
    state.plan.stages[id]
        .hooks
        .iter()
        .filter(|hook| hook.cells.is_empty() || hook.cells.iter().any(will_run))
        .collect()
}

fn what_happens(state: &RunState, id: StageId) -> String {
    let plan = &state.plan;
    let cells = || state.planned_cells_in(id);
    if cells().next().is_none() {
        return "Times nothing.".to_owned();
    }
    let tools = in_words(cells().map(|cell| clip(plan.tool_of(cell).title(), 40)));
    let cases = IndexSet::<_>::from_iter(cells().map(|cell| &plan.group_of(cell).case));
    let cases = if cases.len() == 1 {
        cases[0].clone()
    } else {
        counted(cases.len(), "case")
    };
    let targets = in_words(
        cells()
            .map(|cell| plan.target_of(cell).id.clone())
            .filter(|id| id != DEFAULT_TARGET),
    );
    let place = if targets.is_empty() {
        targets
    } else {
        format!(" in {targets}")
    };
    let steps = match hooks(state, id).len() {
        0 => String::new(),
        count => format!(", with {}", counted(count, "untimed step")),
    };
    format!("Times {tools} on {cases}{place}{steps}.")
}

/// A sentence for each fate. Nothing is left out.
fn what_it_touches(state: &RunState, id: StageId) -> Vec<String> {
    let mut by_fate: IndexMap<&str, Vec<String>> = IndexMap::new();
    for touch in &state.plan.stages[id].touches {
        by_fate
            .entry(&touch.fate)
            .or_default()
            .push(shortened(&state.plan, &touch.what));
    }
    if by_fate.is_empty() {
        return vec!["Touches nothing that the suite declares.".to_owned()];
    }
    by_fate
        .into_iter()
        .map(|(fate, things)| format!("Touches {}: {fate}.", things.join(", ")))
        .collect()
}

fn head(state: &RunState, id: StageId, length: Length, columns: usize) -> Body {
    let stage = &state.plan.stages[id];
    let title = line(
        STRONG,
        if stage.title.is_empty() {
            &stage.id
        } else {
            &stage.title
        },
    );
    let mut lines = Vec::new();
    if matches!(length, Length::Brief { .. } | Length::Full) {
        lines.extend(paragraph(QUIET, &stage.description, columns));
    }
    let (done, wanted) = state.progress(id);
    let again = "y measures it again, and s keeps its results.";
    let stopped =
        format!("Stopped after {done} of {wanted} runs: y goes on from its last whole round.");
    let standing = match state.stage_status(id) {
        StageStatus::Finished => Some((Tone::Good, format!("Already finished: {again}"))),
        StageStatus::FinishedWithErrors => {
            Some((Tone::Bad, format!("Finished with errors: {again}")))
        }
        StageStatus::Stopped => Some((Tone::Caution, stopped)),
        StageStatus::Skipped => {
            Some((Tone::Caution, "This stage is marked as skipped.".to_owned()))
        }
        StageStatus::Empty => Some((
            Tone::Caution,
            "Nothing in this stage can run here.".to_owned(),
        )),
        StageStatus::Fresh => None,
    };
    lines.extend(
        standing
            .into_iter()
            .flat_map(|(tone, text)| marked(tone, &text, columns)),
    );
    lines.push(blank());
    let sentences = [what_happens(state, id)]
        .into_iter()
        .chain(what_it_touches(state, id));
    lines.extend(sentences.flat_map(|sentence| paragraph(PLAIN, &sentence, columns)));
    lines.push(blank());
    Body::spread(title, line(PLAIN, stage_size(state, id)))
        .within(READABLE_WIDTH)
        .then(lines)
}

/// All of them, or else only their number: a part would pass for the whole.
fn commands_within(
    rows: usize,
    state: &RunState,
    id: StageId,
    length: Length,
    columns: usize,
) -> Vec<Line> {
    let timed = state
        .planned_cells_in(id)
        .map(|cell| &state.plan.cells[cell].command);
    let all = IndexSet::<_>::from_iter(
        timed.chain(hooks(state, id).into_iter().map(|hook| &hook.command)),
    );
    let has_script = rows < usize::MAX && all.iter().any(|command| command.trim().contains('\n'));
    let lines = (all.len() <= rows && !has_script).then(|| commands(state, id, length, columns));
    let count = || {
        labelled(
            "Runs",
            &format!("{}; e shows each in full", counted(all.len(), "command")),
            columns,
        )
    };
    lines
        .filter(|lines| lines.len() <= rows)
        .unwrap_or_else(count)
}

fn commands(state: &RunState, id: StageId, length: Length, columns: usize) -> Vec<Line> {
    let plan = &state.plan;
    let cells: Vec<CellId> = state.planned_cells_in(id).collect();
    let hooks = hooks(state, id);
    let roles = IndexSet::<_>::from_iter(hooks.iter().map(|hook| hook.role));
    let role_lines = |role: Role| {
        let commands = hooks
            .iter()
            .filter(|hook| hook.role == role)
            .map(|hook| shortened(plan, &hook.command));
        listed(
            &capitalised(role.into()),
            commands.collect::<IndexSet<_>>(),
            columns,
        )
    };
    let (later, earlier): (Vec<Role>, Vec<Role>) =
        roles.into_iter().partition(|role| role.follows_the_run());
    let mut lines = Vec::from_iter(earlier.into_iter().flat_map(role_lines));
    let command = |cell: &CellId| shortened(plan, &plan.cells[*cell].command);
    if length == Length::Explained {
        for (index, cell) in cells.iter().enumerate() {
            let name = format!(
                "{} / {}:",
                plan.group_label(plan.cells[*cell].group),
                plan.cell_label(*cell)
            );
            lines.extend(listed(
                if index == 0 { "Runs" } else { "" },
                [name, format!("  {}", command(cell))],
                columns,
            ));
        }
    } else {
        lines.extend(listed(
            "Runs",
            cells.iter().map(command).collect::<IndexSet<_>>(),
            columns,
        ));
    }
    lines.extend(later.into_iter().flat_map(role_lines));
    if length == Length::Explained {
        lines.push(blank());
        lines.extend(method(state, id, columns));
    }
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
    if state
        .groups_in(id)
        .any(|group| plan.groups[group].design.has(Measure::Duets))
    {
        lines.extend(labelled("Duets", DUET_METHOD, columns));
    }
    let case = |group: GroupId| {
        let planned = &plan.groups[group];
        let title = if planned.title.is_empty() {
            String::new()
        } else {
            format!(" ({})", planned.title)
        };
        let rounds = counted(state.wanted_rounds(group) as usize, "round");
        let warmups = counted(planned.warmup as usize, "warm-up");
        let metrics = planned
            .judged_metrics()
            .take(1)
            .chain(planned.further_metrics())
            .map(|it| it.name.clone());
        let results = planned
            .harness
            .iter()
            .map(|harness| format!("each result of {}", harness.format));
        let judged = Vec::from_iter(metrics.chain(results)).join(", ");
        format!(
            "{}{title}: {judged} over {rounds}, after {warmups}",
            plan.group_label(group)
        )
    };
    lines.extend(listed("Cases", state.groups_in(id).map(case), columns));
    let why = |cell| {
        format!(
            "{}: {}",
            plan.cell_name(cell),
            state.status_with_reason(cell).1.unwrap_or_default()
        )
    };
    let left_out = state.cells_in(id).filter(|cell| !state.is_planned(*cell));
    lines.extend(listed("Left out", left_out.map(why), columns));
    if !plan.workspace.is_empty() {
        let scratch = format!(
            "the folder scratch in {}, removed at teardown",
            plan.workspace
        );
        lines.extend(labelled("<scratch>", &scratch, columns));
    }
    lines
}

fn foot(state: &RunState, id: StageId, columns: usize) -> Vec<Line> {
    let (plan, stage) = (&state.plan, &state.plan.stages[id]);
    let mut lines = vec![blank()];
    let names = |stages: &mut dyn Iterator<Item = StageId>| {
        stages
            .map(|other| format!("{} {}", other.number(), plan.stages[other].id))
            .collect::<Vec<_>>()
            .join(", ")
    };
    lines.extend(labelled(
        "Needs",
        &names(&mut stage.needs.iter().copied()),
        columns,
    ));
    let mut dependents = plan
        .stages
        .keys()
        .filter(|other| plan.stages[*other].needs.contains(&id));
    lines.extend(labelled("Needed by", &names(&mut dependents), columns));
    let per_target = stage
        .files
        .json_per_target
        .as_ref()
        .map(|name| format!("{name}-<target>.json"));
    let files = [stage.files.csv.clone(), stage.files.text.clone()]
        .into_iter()
        .chain(per_target);
    lines.extend(labelled(
        "Writes",
        &files
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>()
            .join(", "),
        columns,
    ));
    lines.extend(way_back(state, columns));
    lines
}

fn way_back(state: &RunState, columns: usize) -> Vec<Line> {
    labelled(
        "If it dies",
        &format!("benchgate resume {}", quote(&state.bundle)),
        columns,
    )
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
    let commands = listed(
        "From",
        state.plan.stages.iter_enumerated().map(stage),
        columns,
    );
    let mut foot = vec![blank()];
    foot.extend(labelled("Runs", "no command", columns));
    foot.extend(labelled("Writes", "REPORT-DRAFT.md, charts/", columns));
    foot.extend(way_back(state, columns));
    Card {
        head: head.into(),
        commands,
        foot,
    }
}

fn downloads(state: &RunState, columns: usize) -> Card {
    let mut head = vec![line(STRONG, "Keep the downloaded tools?")];
    head.extend(paragraph(
        QUIET,
        "y keeps them after teardown, and s has them removed then.",
        columns,
    ));
    head.push(blank());
    let steps = state
        .plan
        .preparation
        .iter()
        .map(|step| shortened(&state.plan, step));
    Card {
        head: head.into(),
        commands: listed("First", steps, columns),
        foot: Vec::new(),
    }
}
