//! A run as lines of text, for pipes, logs and screen readers. Gates read one answer a line.

use std::io::{BufRead, Read, Write};
use std::time::{Duration, Instant};

use super::card::{Card, Length, gate_name};
use super::inbox::{Inbox, Post, drain};
use super::lines::{READABLE_WIDTH, shortened};
use super::matrix::{Matrix, total_estimate};
use super::player::decision_text;
use super::{Instruct, Look};
use crate::analysis::Analysis;
use crate::display::{CommitRow, Medium, Table, UNLIMITED_WIDTH, headline, search_rows};
use crate::model::{
    CellId, Decider, Decision, Event, FailureKind, Feed, Gate, GroupId, Instruction, Phase, Record,
    RunState, StageEnd, StageId, ToolId, clip, counted, last_lines, printable,
};

/// Samples do not wake the view, so it comes for them before they pile up.
const COLLECTING_INTERVAL: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL_MS: u64 = 1000;
const BUILD_INTERVAL_MS: u64 = 5000;
const SCREENFUL: usize = 22;
const LONGEST_ANSWER: u64 = 4096;

fn title(state: &RunState, gate: Gate) -> String {
    let about = match gate {
        Gate::Plan => format!(" · {}", total_estimate(state)),
        Gate::Stage(stage) | Gate::Settled(stage) => format!(" · {}", state.plan.stages[stage].id),
        Gate::Assembly => " · report".to_owned(),
        Gate::KeepTools | Gate::Unknown(_) => String::new(),
    };
    printable(&format!(
        "benchgate · {} · {}{about}",
        state.plan.suite.name,
        gate_name(state, gate)
    ))
}

fn gate_text(state: &RunState, gate: Gate, length: Length) -> String {
    let body = match gate {
        Gate::Plan | Gate::Settled(_) if length == Length::Explained => {
            Matrix::new(state).explanation(READABLE_WIDTH).into()
        }
        Gate::Plan | Gate::Settled(_) => Matrix::new(state).body(None, READABLE_WIDTH).0,
        _ => Card::new(
            state,
            gate,
            length,
            if length == Length::Explained {
                READABLE_WIDTH
            } else {
                UNLIMITED_WIDTH
            },
        )
        .body(),
    };
    format!("{}\n{}", title(state, gate), body.into_text(READABLE_WIDTH))
}

pub fn matrix(state: &RunState, look: Look) -> String {
    look.apply(&gate_text(state, Gate::Plan, Length::Full))
}

/// The full card of every stage, and that of the assembly.
pub fn cards(state: &RunState, look: Look) -> String {
    let gates = state.stages.keys().map(Gate::Stage).chain([Gate::Assembly]);
    look.apply(
        &gates
            .map(|gate| format!("\n{}", gate_text(state, gate, Length::Full)))
            .collect::<String>(),
    )
}

#[derive(Default)]
struct Narrator {
    state: RunState,
    /// What has yet to be written.
    text: String,
    /// The operator proceeded with all, in this session.
    asks_no_more: bool,
    progress_told_at: u64,
}

impl Narrator {
    fn say(&mut self, line: &str) {
        self.text.extend([printable(line).as_str(), "\n"]);
    }

    fn tell(&mut self, record: &Record) {
        let stage_name = |state: &RunState, stage: StageId| {
            format!("Stage {} {}", stage.number(), state.plan.stages[stage].id)
        };
        match &record.event {
            Event::Started(_) => headline(&self.state.plan)
                .into_iter()
                .for_each(|text| self.say(&text)),
            Event::Resumed(_) => {
                // What came before is the history of earlier sessions.
                (self.text, self.asks_no_more) = (String::new(), false);
                self.say(&format!("Resuming {}", self.state.bundle));
            }
            Event::GateOpened { gate } => {
                let gap = if self.state.gates_opened > 1 {
                    "\n"
                } else {
                    ""
                };
                // Where nobody can ask for the commands, the log has them all.
                let length = match Length::at(&self.state, *gate, SCREENFUL) {
                    Length::Brief { .. } if self.waiting_gate().is_none() => Length::Full,
                    length => length,
                };
                self.text
                    .extend([gap, &gate_text(&self.state, *gate, length)]);
            }
            Event::Decided { gate, decision, by } => {
                self.asks_no_more |=
                    *decision == Decision::ProceedWithAll && *by == Decider::Operator;
                self.say(&decision_text(*gate, *decision, *by));
            }
            Event::StageSkipped { stage, reason, .. } => self.say(&format!(
                "{} is skipped: {reason}",
                stage_name(&self.state, *stage)
            )),
            Event::StageEnded {
                stage,
                end: StageEnd::Stopped | StageEnd::Aborted,
            } => {
                self.say(&format!("{} was stopped.", stage_name(&self.state, *stage)));
            }
            Event::Working { on } if self.state.running_group.is_none() => {
                self.say(&format!("… {}", shortened(&self.state.plan, on)));
            }
            Event::Progressed(progress)
                if record.at
                    >= self.state.activity_since.max(self.progress_told_at)
                        + PROGRESS_INTERVAL_MS =>
            {
                self.progress_told_at = record.at;
                self.say(&format!("  {progress}"));
            }
            Event::Said { line }
                if record.at
                    >= self.state.activity_since.max(self.progress_told_at) + BUILD_INTERVAL_MS =>
            {
                self.progress_told_at = record.at;
                self.say(&format!("  {}", shortened(&self.state.plan, line)));
            }
            Event::Narrowed(suspects) => {
                self.say(&format!("{} left", counted(suspects.count, "commit")))
            }
            Event::Placed { tool, .. } => self.tell_side(*tool),
            Event::GroupFinished { .. } if self.state.plan.bisection.is_some() => {}
            Event::GroupFinished { group } => self.tabulate(*group),
            Event::CellFailed(failure) => {
                let word = if failure.kind == FailureKind::Unsupported {
                    "UNSUPPORTED"
                } else {
                    "ERROR"
                };
                self.say(&format!(
                    "✗ {}: {word} {}",
                    self.state.plan.cell_name(failure.cell),
                    failure.reason
                ));
                last_lines(&failure.stderr, 5)
                    .lines()
                    .for_each(|line| self.say(&format!("    {line}")));
            }
            _ => {}
        }
    }

    fn tell_side(&mut self, tool: ToolId) {
        let rows = Analysis::of(&self.state)
            .bisection()
            .map(|found| search_rows(&self.state.plan, &found));
        let is_its = |row: &CommitRow| self.state.plan.tools[tool].id.starts_with(&row.name);
        if let Some(CommitRow {
            name,
            ratio,
            words: (_, side),
            ..
        }) = rows.into_iter().flatten().find(is_its)
        {
            let ratio = ratio
                .map(|ratio| format!(", at {}", ratio.as_change()))
                .unwrap_or_default();
            self.say(&format!("{name} is {side}{ratio}"));
        }
    }

    fn tabulate(&mut self, group: GroupId) {
        // The results that follow at once would only say it again.
        if self.state.groups.len() > 1 {
            let cells: Vec<CellId> = self.state.planned_cells(group).collect();
            let lines = Table::new(
                &Analysis::of(&self.state),
                &cells,
                UNLIMITED_WIDTH,
                Medium::Text,
                false,
            )
            .lines();
            self.text.extend(["\n", &lines.join("\n"), "\n"]);
        }
    }

    fn waiting_gate(&self) -> Option<Gate> {
        match self.state.phase {
            Phase::AtGate(gate) if !self.state.settings.auto && !self.asks_no_more => Some(gate),
            _ => None,
        }
    }

    /// The decision that a line stands for. Without one, the gate is asked again.
    fn understand(&mut self, gate: Gate, line: &str) -> Option<Decision> {
        match (
            line.trim()
                .trim_start_matches('\u{feff}')
                .to_lowercase()
                .as_str(),
            gate,
        ) {
            ("" | "y" | "yes", _) => return Some(Decision::Proceed),
            ("q" | "quit" | "abort", _) => return Some(Decision::Abort),
            ("a" | "all", _) if gate != Gate::KeepTools => return Some(Decision::ProceedWithAll),
            ("s" | "skip", _) if gate != Gate::Plan => return Some(Decision::Skip),
            ("b" | "back", _) if gate != Gate::Plan => return Some(Decision::Back),
            ("e" | "explain", _) => {
                self.text
                    .push_str(&gate_text(&self.state, gate, Length::Explained))
            }
            (other, _) => self.say(&format!("`{}` is not an answer here.", clip(other, 40))),
        }
        None
    }
}

fn question(gate: Gate) -> &'static str {
    match gate {
        Gate::Plan => "Approve the plan? y approve, a proceed with all, e explain, q abort",
        Gate::KeepTools => "Keep them? y keep, s remove at teardown, b back, q abort",
        _ => "Proceed? y proceed, s skip, b back, q abort, a proceed with all, e explain",
    }
}

/// Reads one line on a thread of its own, because the run may end first. `None` is the end of the input.
fn read_answer(post: Post<Option<String>>) {
    std::thread::spawn(move || {
        let mut line = Vec::new();
        let read = std::io::stdin()
            .lock()
            .take(LONGEST_ANSWER)
            .read_until(b'\n', &mut line);
        let is_line = read.is_ok_and(|length| length > 0 && (length as u64) < LONGEST_ANSWER);
        let _ = post.send(is_line.then(|| String::from_utf8_lossy(&line).into_owned()));
    });
}

/// Tells a run until its feed closes. The results are left to the caller.
pub fn watch(mut feed: Feed, look: Look, mut out: impl Write + Send, instruct: Instruct) {
    let Ok(mut inbox) = Inbox::new() else {
        return instruct(Instruction::ViewFailed);
    };
    let mut narrator = Narrator::default();
    let (mut reading, mut answered) = (false, None);
    loop {
        let open = drain(&mut feed, |record| match narrator.state.apply(&record) {
            Ok(()) => narrator.tell(&record),
            Err(_) => instruct(Instruction::ViewFailed),
        });
        let opening = narrator.state.gates_opened;
        let gate = narrator
            .waiting_gate()
            .filter(|_| open && answered != Some(opening));
        if let Some(gate) = gate.filter(|_| !reading) {
            narrator.say(question(gate));
            read_answer(inbox.post.clone());
            reading = true;
        }
        // A closed pipe is no reason to stop a run.
        let _ = out
            .write_all(look.apply(&std::mem::take(&mut narrator.text)).as_bytes())
            .and_then(|()| out.flush());
        if !open {
            return;
        }
        let deadline = gate.is_none().then(|| Instant::now() + COLLECTING_INTERVAL);
        let Some(line) = inbox.wait(Some(&feed.wake), deadline) else {
            continue;
        };
        reading = false;
        let decision = match (gate, line) {
            (Some(gate), Some(line)) => narrator.understand(gate, &line),
            (Some(_), None) => {
                narrator.say("The input has ended, so the run is aborted. Pass --auto to run without questions.");
                answered = Some(opening);
                instruct(Instruction::Abort);
                None
            }
            (None, _) => None,
        };
        if let Some(decision) = decision {
            answered = Some(opening);
            instruct(Instruction::Answer {
                opening,
                decision,
                selection: None,
            });
        }
    }
}
