//! What all screens share: the title, the graph, a body that scrolls, and the keys at the bottom.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::keys::Hint;
use super::lines::{Line, blank, fitted, line, span, spread};
use super::look::{FOCUS, PLAIN, QUIET, STRONG, style_of};
use crate::display::Tone;
use crate::model::{clip, width};

/// The title, the graph, two rules and the keys.
const FRAME_ROWS: usize = 5;
/// A lower terminal has only the title and the keys around its body.
const FEWEST_ROWS_FOR_FRAME: u16 = 9;

/// The columns and rows that a body has.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub columns: usize,
    pub rows: usize,
}

impl Room {
    pub fn inside(area: Rect) -> Self {
        let frame = if area.height >= FEWEST_ROWS_FOR_FRAME { FRAME_ROWS } else { 2 };
        let columns = usize::from(area.width.saturating_sub(1));
        Self { columns, rows: usize::from(area.height).saturating_sub(frame) }
    }

    pub fn less(self, rows: usize) -> Self {
        Self { rows: self.rows.saturating_sub(rows), ..self }
    }
}

/// The part of a list that is on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub top: usize,
    pub rows: usize,
    pub total: usize,
}

impl Window {
    pub fn new(top: usize, rows: usize, total: usize) -> Self {
        Self { top: top.min(total.saturating_sub(rows)), rows, total }
    }

    /// Moved as little as it takes to show this row.
    pub fn showing(self, row: usize) -> Self {
        Self::new(self.top.max((row + 1).saturating_sub(self.rows)).min(row), self.rows, self.total)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.top..(self.top + self.rows).min(self.total)
    }

    pub fn below(self) -> usize {
        self.total - self.range().end
    }

    fn remainder(self) -> String {
        match (self.top, self.below()) {
            (0, 0) => String::new(),
            (0, below) => format!(" {below} more ↓ "),
            (above, 0) => format!(" {above} more ↑ "),
            (above, below) => format!(" {above} more ↑  {below} more ↓ "),
        }
    }
}

#[derive(Default)]
pub struct Page {
    pub suite: String,
    /// The screen's name in capitals, and what it is about.
    pub name: String,
    pub status: Line,
    pub graph: Line,
    pub body: Vec<Line>,
    pub window: Window,
    /// It stands in the rule above the keys.
    pub notice: Option<(Tone, String)>,
    pub hints: Vec<Hint>,
}

impl Page {
    /// A page whose whole body scrolls.
    pub fn scrolling(mut lines: Vec<Line>, window: Window) -> Self {
        Self { body: lines.drain(window.range()).collect(), window, ..Self::default() }
    }

    pub fn text(lines: Vec<Line>, top: usize, room: Room) -> Self {
        let window = Window::new(top, room.rows, lines.len());
        Self::scrolling(lines, window)
    }

    pub fn draw(self, area: Rect) -> Buffer {
        let room = Room::inside(area);
        let inner = room.columns.saturating_sub(1);
        let (title, rule, keys) = (self.title(inner), self.lower_rule(inner), self.keys(room.columns));
        let body = self.body.into_iter().chain(std::iter::repeat_with(blank)).take(room.rows);
        let (head, foot) = match area.height >= FEWEST_ROWS_FOR_FRAME {
            true => (vec![title, self.graph, line(QUIET, "─".repeat(inner))], vec![rule, keys]),
            false => (vec![title], vec![if self.notice.is_some() { rule } else { keys }]),
        };
        let lines = head.into_iter().chain(body).chain(foot);
        let mut frame = Buffer::empty(area);
        if area.width > 1 {
            for (row, line) in (0..area.height).zip(lines) {
                frame.set_line(1, row, &fitted(line, room.columns), area.width - 1);
            }
        }
        frame
    }

    fn title(&self, columns: usize) -> Line {
        let mut left = Line::from(vec![span(STRONG, "benchgate"), span(QUIET, " · ")]);
        if !self.suite.is_empty() {
            // A long suite name must not push out the screen's.
            left.extend([span(PLAIN, clip(&self.suite, (columns / 4).max(4))), span(QUIET, " · ")]);
        }
        left.push_span(span(FOCUS, &self.name));
        let has_room = self.status.width() <= columns.saturating_sub(left.width() + 2).max(columns / 3);
        if has_room { spread(left, self.status.clone(), columns) } else { left }
    }

    fn lower_rule(&self, columns: usize) -> Line {
        let mut rule = blank();
        if let Some((tone, text)) = &self.notice {
            rule.extend([span(QUIET, "── "), span(style_of(*tone), format!("{text} "))]);
        }
        let remainder = self.window.remainder();
        let dashes = columns.saturating_sub(rule.width() + width(&remainder) + 2);
        rule.extend([span(QUIET, "─".repeat(dashes)), span(PLAIN, remainder), span(QUIET, "──")]);
        rule
    }

    /// The hints that fit. Those before the last one give way, because the last one leads to help.
    fn keys(&self, columns: usize) -> Line {
        let join = |hints: &[Hint], gap: &str| -> Line {
            let spans = |(index, (key, meaning)): (usize, &Hint)| {
                [span(PLAIN, if index == 0 { "" } else { gap }), span(FOCUS, key), span(PLAIN, format!(" {meaning}"))]
            };
            hints.iter().enumerate().flat_map(spans).collect()
        };
        let mut hints = self.hints.clone();
        while hints.len() > 1 && join(&hints, "  ").width() > columns {
            hints.remove(hints.len() - 2);
        }
        Some(join(&hints, "   ")).filter(|line| line.width() <= columns).unwrap_or_else(|| join(&hints, "  "))
    }
}
