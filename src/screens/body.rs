//! The body of a page: widgets, one below the other, of which a window is on the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Text;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::lines::{Line, blank, clipped};

/// The columns between two bodies that stand side by side.
const SPACING: u16 = 2;

type Drawing = Box<dyn FnOnce(Rect, &mut Buffer)>;

enum Part {
    /// Lines of text, of which there may be far more than any screen has.
    Lines(Vec<Line>),
    /// Something that is drawn only if one of its rows is in sight.
    Widget { rows: u16, draw: Drawing },
}

/// Lines and widgets, one below the other. Their height is known before anything is drawn.
#[derive(Default)]
pub struct Body(Vec<Part>);

/// A count of rows or columns, as ratatui takes it.
pub fn to_u16(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// The constraint for just so many columns.
pub fn exactly(columns: usize) -> Constraint {
    Constraint::Length(to_u16(columns))
}

impl From<Vec<Line>> for Body {
    fn from(lines: Vec<Line>) -> Self {
        Self(vec![Part::Lines(lines)])
    }
}

impl From<Line> for Body {
    fn from(line: Line) -> Self {
        vec![line].into()
    }
}

impl Part {
    fn rows(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.len(),
            Self::Widget { rows, .. } => usize::from(*rows),
        }
    }

    /// Draws its rows from `top` on, as far as the area goes.
    fn render(self, top: usize, area: Rect, frame: &mut Buffer) {
        match self {
            Self::Lines(lines) => {
                let in_sight = lines.into_iter().skip(top).take(area.height.into());
                let text: Text = in_sight
                    .map(|line| clipped(line, area.width.into()))
                    .collect();
                text.render(area, frame);
            }
            Self::Widget { rows, draw } if rows == area.height => draw(area, frame),
            // A widget knows no scrolling, so it is drawn whole, apart from the frame.
            Self::Widget { rows, draw } => {
                let mut whole = Buffer::empty(Rect::new(area.x, 0, area.width, rows));
                draw(whole.area, &mut whole);

                for place in area.positions() {
                    let row = place.y - area.y + to_u16(top);
                    frame[place] = whole[(place.x, row)].clone();
                }
            }
        }
    }
}

impl Body {
    /// A widget of so many rows, which `draw` draws once its area is known.
    pub fn drawn(rows: usize, draw: impl FnOnce(Rect, &mut Buffer) + 'static) -> Self {
        Self(vec![Part::Widget {
            rows: to_u16(rows),
            draw: Box::new(draw),
        }])
    }

    /// These bodies side by side, each as wide as its constraint says.
    pub fn beside(panes: impl IntoIterator<Item = (Constraint, Self)>) -> Self {
        let (widths, bodies): (Vec<Constraint>, Vec<Self>) = panes.into_iter().unzip();
        let rows = bodies.iter().map(Self::rows).max().unwrap_or(0);

        Self::drawn(rows, move |area, frame| {
            let areas = Layout::horizontal(widths).spacing(SPACING).split(area);
            for (body, area) in bodies.into_iter().zip(areas.iter()) {
                body.render(0, *area, frame);
            }
        })
    }

    /// One text at each end of a line. The left one gives way down to a third of the line, and then the right one goes.
    pub fn spread(left: Line, right: Line) -> Self {
        Self::drawn(1, move |area, frame| {
            let columns = usize::from(area.width);
            let narrowest_left = left.width().min(columns / 3);
            let needed = narrowest_left + usize::from(SPACING) + right.width();

            let body = if right.width() == 0 || needed > columns {
                Self::from(left)
            } else {
                Self::beside([
                    (Constraint::Fill(1), left.into()),
                    (exactly(right.width()), right.into()),
                ])
            };
            body.render(0, area, frame);
        })
    }

    /// The same body, but no wider than this, however much room there is.
    pub fn within(self, columns: usize) -> Self {
        Self::drawn(self.rows(), move |area, frame| {
            let width = area.width.min(to_u16(columns));
            self.render(0, Rect { width, ..area }, frame);
        })
    }

    /// These sections one below the other, with a blank line between those that have anything.
    pub fn spaced(sections: impl IntoIterator<Item = Self>) -> Self {
        let mut body = Self::default();
        for section in sections {
            if section.rows() == 0 {
                continue;
            }
            if !body.0.is_empty() {
                body = body.then(blank());
            }
            body = body.then(section);
        }
        body
    }

    /// This body with another below it.
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(Part::rows).sum()
    }

    /// Just so many rows of it, from `top` on.
    pub fn window(self, top: usize, rows: usize) -> Self {
        Self::drawn(rows, move |area, frame| self.render(top, area, frame))
    }

    /// Draws its rows from `top` on, as far as the area goes.
    pub fn render(self, mut top: usize, mut area: Rect, frame: &mut Buffer) {
        for part in self.0 {
            let rows = part.rows();
            let height = to_u16(rows.saturating_sub(top)).min(area.height);
            if height > 0 && area.width > 0 {
                part.render(top, Rect { height, ..area }, frame);
            }

            top = top.saturating_sub(rows);
            area.y += height;
            area.height -= height;
        }
    }

    /// The whole body for a pipe or a log. Widgets get so many columns, and no line of prose is cut.
    pub fn into_text(self, columns: usize) -> String {
        let mut text = String::new();
        for part in self.0 {
            match part {
                Part::Lines(lines) => {
                    for line in lines {
                        push_line(&mut text, &line.to_string());
                    }
                }
                Part::Widget { rows, draw } => {
                    let mut whole = Buffer::empty(Rect::new(0, 0, to_u16(columns), rows));
                    draw(whole.area, &mut whole);
                    text.push_str(&text_of(&whole));
                }
            }
        }
        text
    }
}

fn push_line(text: &mut String, line: &str) {
    text.push_str(line.trim_end());
    text.push('\n');
}

/// The characters of a frame, without their styles.
pub fn text_of(frame: &Buffer) -> String {
    let columns = usize::from(frame.area.width).max(1);

    let mut text = String::new();
    for row in frame.content.chunks(columns) {
        let mut line = String::new();
        let mut column = 0;
        while let Some(cell) = row.get(column) {
            line.push_str(cell.symbol());
            // A wide character covers the column after it.
            column += cell.symbol().width().max(1);
        }
        push_line(&mut text, &line);
    }
    text
}
