//! What all screens share: the title, the graph, a body that scrolls, and the keys at the bottom.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::widgets::{Block, Borders, Widget};

use super::body::Body;
use super::keys::Hint;
use super::lines::{Line, clipped, line, span};
use super::look::{FOCUS, PLAIN, QUIET, STRONG, style_of};
use crate::display::Tone;
use crate::model::clip;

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
        let frame = if area.height >= FEWEST_ROWS_FOR_FRAME {
            FRAME_ROWS
        } else {
            2
        };
        let columns = usize::from(area.width.saturating_sub(2));
        Self {
            columns,
            rows: usize::from(area.height).saturating_sub(frame),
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
    pub top: usize,
    pub rows: usize,
    pub total: usize,
}

impl Window {
    pub fn new(top: usize, rows: usize, total: usize) -> Self {
        Self {
            top: top.min(total.saturating_sub(rows)),
            rows,
            total,
        }
    }

    /// Moved as little as it takes to show this row.
    pub fn showing(self, row: usize) -> Self {
        Self::new(
            self.top.max((row + 1).saturating_sub(self.rows)).min(row),
            self.rows,
            self.total,
        )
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
    pub body: Body,
    pub window: Window,
    /// It stands in the rule above the keys.
    pub notice: Option<(Tone, String)>,
    pub hints: Vec<Hint>,
}

fn rule() -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(QUIET)
        .title_style(PLAIN.not_dim())
}

impl Page {
    /// A page whose whole body scrolls.
    pub fn scrolling(body: Body, window: Window) -> Self {
        Self {
            body: body.window(window.top, window.rows),
            window,
            ..Self::default()
        }
    }

    pub fn text(body: impl Into<Body>, top: usize, room: Room) -> Self {
        let body = body.into();
        let window = Window::new(top, room.rows, body.rows());
        Self::scrolling(body, window)
    }

    pub fn draw(self, area: Rect) -> Buffer {
        let mut frame = Buffer::empty(area);
        let inner = area.inner(Margin::new(1, 0));
        if inner.is_empty() {
            return frame;
        }
        let framing = u16::from(area.height >= FEWEST_ROWS_FOR_FRAME);
        let has_foot = u16::from(area.height > 1);
        // A low terminal has either the notice or the keys.
        let has_rule = framing.max(u16::from(self.notice.is_some()) * has_foot);
        let heights = [1, framing, framing]
            .map(Constraint::Length)
            .into_iter()
            .chain([Constraint::Fill(1)]);
        let heights =
            heights.chain([has_rule, framing.max(has_foot - has_rule)].map(Constraint::Length));
        let [title, graph, upper_rule, body, lower_rule, keys] =
            Layout::vertical(heights).areas(inner);
        self.title(inner.width.into()).render(0, title, &mut frame);
        rule().render(upper_rule, &mut frame);
        self.lower_rule(inner.width.into())
            .render(lower_rule, &mut frame);
        let wide = |area: Rect| Rect {
            width: area.width + 1,
            ..area
        };
        Body::from(self.keys(wide(keys).width.into())).render(0, wide(keys), &mut frame);
        Body::from(self.graph).render(0, wide(graph), &mut frame);
        self.body.render(0, body, &mut frame);
        frame
    }

    fn title(&self, columns: usize) -> Body {
        let mut left = Line::from(vec![span(STRONG, "benchgate"), span(QUIET, " · ")]);
        if !self.suite.is_empty() {
            // A long suite name must not push out the screen's.
            left.extend([
                span(PLAIN, clip(&self.suite, (columns / 4).max(4))),
                span(QUIET, " · "),
            ]);
        }
        left.push_span(span(FOCUS, &self.name));
        let has_room =
            self.status.width() <= columns.saturating_sub(left.width() + 2).max(columns / 3);
        if has_room {
            Body::spread(left, self.status.clone())
        } else {
            left.into()
        }
    }

    fn lower_rule(&self, columns: usize) -> Block<'static> {
        let mut remainder = line(PLAIN, self.window.remainder());
        remainder.push_span(span(QUIET, "──"));
        let Some((tone, text)) = &self.notice else {
            return rule().title(remainder.right_aligned());
        };
        let notice = Line::from(vec![
            span(QUIET, "── "),
            span(style_of(*tone), format!("{text} ")),
        ]);
        let has_room = notice.width() + remainder.width() <= columns;
        let rule = rule().title(clipped(notice, columns));
        if has_room {
            rule.title(remainder.right_aligned())
        } else {
            rule
        }
    }

    /// The hints that fit. Those before the last one give way, because the last one leads to help.
    fn keys(&self, columns: usize) -> Line {
        let join = |hints: &[Hint], gap: &str| -> Line {
            let spans = |(index, (key, meaning)): (usize, &Hint)| {
                [
                    span(PLAIN, if index == 0 { "" } else { gap }),
                    span(FOCUS, key),
                    span(PLAIN, format!(" {meaning}")),
                ]
            };
            hints.iter().enumerate().flat_map(spans).collect()
        };
        let mut hints = self.hints.clone();
        while hints.len() > 1 && join(&hints, "  ").width() > columns {
            hints.remove(hints.len() - 2);
        }
        Some(join(&hints, "   "))
            .filter(|line| line.width() <= columns)
            .unwrap_or_else(|| join(&hints, "  "))
    }
}
