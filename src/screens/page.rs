//! What all screens share: the title, the graph, a body that scrolls, and the keys at the bottom.

use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Block, Borders, Widget};

use super::body::Body;
use super::keys::Hint;
use super::lines::{Line, blank, clipped, line, span};
use super::look::{FOCUS, PLAIN, QUIET, STRONG, style_of};
use crate::display::Tone;
use crate::model::clip;

/// The rows of the title, the graph, two rules and the keys.
const FRAME_ROWS: usize = 5;
/// The rows of the title and the keys.
const LOW_FRAME_ROWS: usize = 2;
/// A lower terminal has only the title and the keys around its body.
const FEWEST_ROWS_FOR_FRAME: u16 = 9;
/// The columns that stay empty on each side.
const MARGIN: u16 = 1;

const WIDE_GAP: &str = "   ";
const NARROW_GAP: &str = "  ";

/// The columns and rows that a body has.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    pub columns: usize,
    pub rows: usize,
}

impl Room {
    /// The room that a page leaves for its body in this area.
    pub fn inside(area: Rect) -> Self {
        let frame_rows = if area.height >= FEWEST_ROWS_FOR_FRAME {
            FRAME_ROWS
        } else {
            LOW_FRAME_ROWS
        };
        Self {
            columns: usize::from(area.width.saturating_sub(2 * MARGIN)),
            rows: usize::from(area.height).saturating_sub(frame_rows),
        }
    }

    pub fn less(self, rows: usize) -> Self {
        Self {
            rows: self.rows.saturating_sub(rows),
            ..self
        }
    }
}

/// The part of a list that is on the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    /// The first row in sight.
    pub top: usize,
    /// How many rows there is room for.
    pub rows: usize,
    /// How many rows the whole list has.
    pub total: usize,
}

impl Window {
    /// It starts at `top`, or earlier if it would otherwise run past the end.
    pub fn new(top: usize, rows: usize, total: usize) -> Self {
        Self {
            top: top.min(total.saturating_sub(rows)),
            rows,
            total,
        }
    }

    /// The window, moved as little as it takes to show this row.
    pub fn showing(self, row: usize) -> Self {
        let least_top = (row + 1).saturating_sub(self.rows);
        let top = self.top.max(least_top).min(row);
        Self::new(top, self.rows, self.total)
    }

    pub fn range(self) -> Range<usize> {
        self.top..(self.top + self.rows).min(self.total)
    }

    /// What the lower rule says of the rows that are out of sight.
    fn remainder(self) -> String {
        let above = self.top;
        let below = self.total - self.range().end;
        match (above, below) {
            (0, 0) => String::new(),
            (0, _) => format!(" {below} more ↓ "),
            (_, 0) => format!(" {above} more ↑ "),
            _ => format!(" {above} more ↑  {below} more ↓ "),
        }
    }
}

/// All that one frame shows, before it is drawn.
#[derive(Default)]
pub struct Page {
    pub suite: String,
    /// The screen's name in capitals, and what it is about.
    pub name: String,
    /// What stands at the right end of the title, if there is room.
    pub status: Line,
    pub graph: Line,
    pub body: Body,
    pub window: Window,
    /// What stands in the rule above the keys.
    pub notice: Option<(Tone, String)>,
    pub hints: Vec<Hint>,
}

impl Page {
    /// A page with this window of a body that scrolls as a whole.
    pub fn scrolling(body: Body, window: Window) -> Self {
        Self {
            body: body.window(window.top, window.rows),
            window,
            ..Self::default()
        }
    }

    /// A page whose body scrolls as a whole, and has no cursor to keep in sight.
    pub fn text(body: impl Into<Body>, top: usize, room: Room) -> Self {
        let body = body.into();
        let window = Window::new(top, room.rows, body.rows());
        Self::scrolling(body, window)
    }

    pub fn draw(self, area: Rect) -> Buffer {
        let mut frame = Buffer::empty(area);
        let inner = area.inner(Margin::new(MARGIN, 0));
        if inner.is_empty() {
            return frame;
        }

        let columns = usize::from(inner.width);
        let [title, graph, upper_rule, body, lower_rule, keys] =
            Layout::vertical(self.heights(area.height)).areas(inner);
        let graph = into_right_margin(graph);
        let keys = into_right_margin(keys);

        self.title(columns).render(0, title, &mut frame);
        rule().render(upper_rule, &mut frame);
        self.lower_rule(columns).render(lower_rule, &mut frame);
        Body::from(self.keys(keys.width.into())).render(0, keys, &mut frame);
        Body::from(self.graph).render(0, graph, &mut frame);
        self.body.render(0, body, &mut frame);
        frame
    }

    /// The heights of the title, the graph, the upper rule, the body, the lower rule and the keys.
    fn heights(&self, rows: u16) -> [Constraint; 6] {
        const ROW: Constraint = Constraint::Length(1);
        const NONE: Constraint = Constraint::Length(0);
        const REST: Constraint = Constraint::Fill(1);

        if rows >= FEWEST_ROWS_FOR_FRAME {
            return [ROW, ROW, ROW, REST, ROW, ROW];
        }
        if rows <= 1 {
            return [ROW, NONE, NONE, REST, NONE, NONE];
        }

        // A low terminal has either the notice or the keys.
        match self.notice {
            Some(_) => [ROW, NONE, NONE, REST, ROW, NONE],
            None => [ROW, NONE, NONE, REST, NONE, ROW],
        }
    }

    fn title(&self, columns: usize) -> Body {
        let mut left = Line::from(vec![span(STRONG, "benchgate"), span(QUIET, " · ")]);
        if !self.suite.is_empty() {
            // A long suite name must not push out the screen's.
            left.push_span(span(PLAIN, clip(&self.suite, (columns / 4).max(4))));
            left.push_span(span(QUIET, " · "));
        }
        left.push_span(span(FOCUS, &self.name));

        let room_for_status = columns.saturating_sub(left.width() + 2).max(columns / 3);
        if self.status.width() > room_for_status {
            return left.into();
        }
        Body::spread(left, self.status.clone())
    }

    fn lower_rule(&self, columns: usize) -> Block<'static> {
        let mut remainder = line(PLAIN, self.window.remainder()).right_aligned();
        remainder.push_span(span(QUIET, "──"));
        let Some((tone, text)) = &self.notice else {
            return rule().title(remainder);
        };

        let notice = Line::from(vec![
            span(QUIET, "── "),
            span(style_of(*tone), format!("{text} ")),
        ]);
        if notice.width() + remainder.width() > columns {
            return rule().title(clipped(notice, columns));
        }
        rule().title(notice).title(remainder)
    }

    /// The hints that fit. Those before the last one give way, because the last one leads to help.
    fn keys(&self, columns: usize) -> Line {
        let mut hints = self.hints.clone();
        while hints.len() > 1 && joined(&hints, NARROW_GAP).width() > columns {
            hints.remove(hints.len() - 2);
        }

        let roomy = joined(&hints, WIDE_GAP);
        if roomy.width() <= columns {
            return roomy;
        }
        joined(&hints, NARROW_GAP)
    }
}

fn rule() -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(QUIET)
        .title_style(PLAIN.not_dim())
}

fn into_right_margin(area: Rect) -> Rect {
    Rect {
        width: area.width + MARGIN,
        ..area
    }
}

fn joined(hints: &[Hint], gap: &str) -> Line {
    let mut line = blank();
    for (position, (key, meaning)) in hints.iter().enumerate() {
        if position > 0 {
            line.push_span(span(PLAIN, gap));
        }
        line.push_span(span(FOCUS, key));
        line.push_span(span(PLAIN, format!(" {meaning}")));
    }
    line
}
