//! The calls that `--why` has seen, as a tree that opens by key. At first it is open as far as the functions that moved.

use std::collections::HashSet;

use super::keys::{Action, Hint};
use super::lines::{Line, line, paragraph, span};
use super::look::{FOCUS, PLAIN, QUIET, STRONG, style_of};
use super::page::{Page, Room, Window};
use crate::analysis::{Analysis, CallTree, TreeCall, Verdict};
use crate::display::Tone;
use crate::model::{
    CellId, Measure, SECONDS, clip_middle, format_difference, format_value, printable, width,
};

pub const HINTS: [Hint; 4] = [
    ("esc", "close"),
    ("↑↓", "move"),
    ("enter", "open/shut a call"),
    ("?", "help"),
];

const FIGURE_WIDTH: usize = 10;
const VERDICT_WIDTH: usize = 8;
const ROOM_BESIDE_PLACE: usize = 3 * FIGURE_WIDTH + VERDICT_WIDTH + "  (edited)".len();
/// A narrower screen has only the change.
const NARROWEST_FOR_SIDES: usize = 70;

/// What the reader has opened and pointed at.
#[derive(Default)]
pub struct Browser {
    /// The calls that are not as they were at first, open or shut.
    toggled: HashSet<usize>,
    /// Until the reader moves it, it is on the first call with a verdict.
    cursor: Option<usize>,
}

/// A call that is in sight.
struct Row {
    call: usize,
    depth: usize,
    is_open: bool,
}

/// The cell whose tree is shown: this one, or else the first that has one.
pub fn cell_with_tree(analysis: &Analysis, preferred: Option<CellId>) -> Option<CellId> {
    let plan = analysis.plan();
    let cells = preferred.into_iter().chain(plan.cells.keys());
    let mut asked = cells.filter(|cell| plan.design_of(*cell).has(Measure::Functions));
    asked.find(|cell| {
        analysis
            .cell(*cell)
            .why
            .as_ref()
            .is_some_and(|why| !why.tree.calls.is_empty())
    })
}

impl Browser {
    fn rows(&self, tree: &CallTree) -> Vec<Row> {
        let mut leads_to_verdict = vec![false; tree.calls.len()];
        for (position, call) in tree.calls.iter().enumerate().rev() {
            if let Some(caller) = call.caller {
                leads_to_verdict[caller] |= call.verdict.is_some() || leads_to_verdict[position];
            }
        }

        let mut rows = Vec::new();
        let mut waiting = Vec::from_iter(tree.roots.iter().rev().map(|root| (*root, 0)));
        while let Some((call, depth)) = waiting.pop() {
            let is_open = leads_to_verdict[call] != self.toggled.contains(&call);
            rows.push(Row {
                call,
                depth,
                is_open,
            });
            if is_open {
                waiting.extend(
                    tree.calls[call]
                        .callees
                        .iter()
                        .rev()
                        .map(|callee| (*callee, depth + 1)),
                );
            }
        }
        rows
    }

    fn cursor_in(&self, tree: &CallTree, rows: &[Row]) -> usize {
        let is_wanted = |row: &Row| match self.cursor {
            Some(call) => row.call == call,
            None => tree.calls[row.call].verdict.is_some(),
        };
        rows.iter().position(is_wanted).unwrap_or(0)
    }

    fn toggle(&mut self, call: usize) {
        if !self.toggled.remove(&call) {
            self.toggled.insert(call);
        }
    }

    /// Takes the action if it is one of the tree's, and says whether it did. `steps` are those of a key that moves.
    pub fn take(&mut self, tree: &CallTree, action: Action, steps: isize) -> bool {
        let rows = self.rows(tree);
        let cursor = self.cursor_in(tree, &rows);
        let Some(&Row { call, is_open, .. }) = rows.get(cursor) else {
            return false;
        };

        self.cursor = Some(call);
        match action {
            Action::Enter | Action::Space => self.toggle(call),
            Action::Right if is_open => {}
            Action::Left if !is_open => self.cursor = tree.calls[call].caller.or(Some(call)),
            Action::Left | Action::Right => self.toggle(call),
            _ if steps != 0 => {
                let target = cursor.saturating_add_signed(steps).min(rows.len() - 1);
                self.cursor = Some(rows[target].call);
            }
            _ => return false,
        }
        true
    }

    pub fn page(&self, analysis: &Analysis, cell: CellId, top: usize, room: Room) -> Option<Page> {
        let result = analysis.cell(cell);
        let tree = &result.why.as_ref()?.tree;
        let legend = format!(
            "{} against its reference: the mean CPU time of each call, with all that it calls.",
            analysis.plan().cell_name(cell)
        );
        let mut lines = paragraph(QUIET, &legend, room.columns);
        lines.push(line(
            QUIET,
            columns_of("call", ["before", "after", "change"], room.columns),
        ));

        let rows = self.rows(tree);
        let cursor = self.cursor_in(tree, &rows);
        let cursor_line = lines.len() + cursor;
        for (position, row) in rows.iter().enumerate() {
            lines.push(row.line(&tree.calls[row.call], position == cursor, room.columns));
        }

        let top = if cursor == 0 { 0 } else { top };
        let window = Window::new(top, room.rows, lines.len()).showing(cursor_line);
        Some(Page {
            name: "CALLS".to_owned(),
            ..Page::scrolling(lines.into(), window)
        })
    }
}

/// A name and as many of its figures as fit, with room left for a verdict.
fn columns_of(name: &str, figures: [&str; 3], columns: usize) -> String {
    let shown = if columns < NARROWEST_FOR_SIDES {
        &figures[2..]
    } else {
        &figures[..]
    };
    let room = columns.saturating_sub(shown.len() * FIGURE_WIDTH + VERDICT_WIDTH);

    let mut text = clip_middle(name, room);
    text += &" ".repeat(room.saturating_sub(width(&text)));
    for figure in shown {
        text += &format!("{figure:>FIGURE_WIDTH$}");
    }
    text
}

impl Row {
    fn line(&self, call: &TreeCall, has_cursor: bool, columns: usize) -> Line {
        let function = &call.function;
        let mark = match self.is_open {
            _ if call.callees.is_empty() => ' ',
            true => '-',
            false => '+',
        };
        let pointer = if has_cursor { '>' } else { ' ' };
        let indentation = " ".repeat(self.depth.min(columns / 4));
        let mut name = format!("{pointer}{indentation}{mark} {}", function.name);
        // The name matters more than its place.
        let fits = |place: &String| width(&name) + width(place) + ROOM_BESIDE_PLACE <= columns;
        if let Some(place) = function
            .place()
            .filter(|place| function.is_own && fits(place))
        {
            name += &format!(" {place}");
        }
        if function.is_edited {
            name += " (edited)";
        }

        let [before, after] =
            [call.before, call.after].map(|seconds| format_value(seconds, SECONDS));
        let change = format_difference(call.after - call.before, SECONDS);
        let text = columns_of(&printable(&name), [&before, &after, &change], columns);
        let (tone, verdict) = match call.verdict {
            Some(Verdict::Slower) => (Tone::Caution, "  slower"),
            Some(Verdict::Faster) => (Tone::Good, "  faster"),
            _ => (Tone::Plain, ""),
        };
        let style = match function.is_own {
            _ if has_cursor => FOCUS,
            _ if call.verdict.is_some() => STRONG,
            true => PLAIN,
            false => QUIET,
        };
        Line::from(vec![span(style, text), span(style_of(tone), verdict)])
    }
}
