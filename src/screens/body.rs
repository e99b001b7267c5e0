//! The body of a page: widgets, one below the other, of which a window is on the screen.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Text;
use ratatui::widgets::Widget;
use unicode_width::UnicodeWidthStr;

use super::lines::{Line, blank, clipped};

type Drawing = Box<dyn FnOnce(Rect, &mut Buffer)>;

enum Part {
    /// It may be far longer than any screen.
    Lines(Vec<Line>),
    Widget {
        rows: u16,
        draw: Drawing,
    },
}

#[derive(Default)]
pub struct Body(Vec<Part>);

/// A count of rows or columns, as ratatui takes it.
pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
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

impl FromIterator<Body> for Body {
    fn from_iter<T: IntoIterator<Item = Self>>(bodies: T) -> Self {
        Self(bodies.into_iter().flat_map(|body| body.0).collect())
    }
}

impl Part {
    fn rows(&self) -> usize {
        match self {
            Self::Lines(lines) => lines.len(),
            Self::Widget { rows, .. } => usize::from(*rows),
        }
    }

    /// Its rows from `top` on, as far as the area goes.
    fn render(self, top: usize, area: Rect, frame: &mut Buffer) {
        match self {
            Self::Lines(lines) => {
                let shown = lines.into_iter().skip(top).take(area.height.into());
                Text::from_iter(shown.map(|line| clipped(line, area.width.into())))
                    .render(area, frame);
            }
            Self::Widget { rows, draw } if rows == area.height => draw(area, frame),
            // A widget knows no scrolling, so it is drawn whole, apart from the frame.
            Self::Widget { rows, draw } => {
                let mut whole = Buffer::empty(Rect::new(area.x, 0, area.width, rows));
                draw(whole.area, &mut whole);
                for place in area.positions() {
                    frame[place] = whole[(place.x, place.y - area.y + cells(top))].clone();
                }
            }
        }
    }
}

impl Body {
    pub fn drawn(rows: usize, draw: impl FnOnce(Rect, &mut Buffer) + 'static) -> Self {
        Self(vec![Part::Widget {
            rows: cells(rows),
            draw: Box::new(draw),
        }])
    }

    /// Side by side, with two columns between them.
    pub fn beside(panes: impl IntoIterator<Item = (Constraint, Self)>) -> Self {
        let (widths, bodies): (Vec<Constraint>, Vec<Self>) = panes.into_iter().unzip();
        Self::drawn(
            bodies.iter().map(Self::rows).max().unwrap_or(0),
            move |area, frame| {
                let areas = Layout::horizontal(widths).spacing(2).split(area);
                bodies
                    .into_iter()
                    .zip(areas.iter())
                    .for_each(|(body, area)| body.render(0, *area, frame));
            },
        )
    }

    /// One text at each end of a line. The left one gives way, down to a third of the line.
    pub fn spread(left: Line, right: Line) -> Self {
        Self::drawn(1, move |area, frame| {
            let columns = usize::from(area.width);
            if right.width() == 0 || right.width() + 2 + left.width().min(columns / 3) > columns {
                return Self::from(left).render(0, area, frame);
            }
            let ends = [
                (Constraint::Fill(1), left.into()),
                (Constraint::Length(cells(right.width())), right.into()),
            ];
            Self::beside(ends).render(0, area, frame);
        })
    }

    /// No wider than this, however much room there is.
    pub fn within(self, columns: usize) -> Self {
        Self::drawn(self.rows(), move |area, frame| {
            self.render(
                0,
                Rect {
                    width: area.width.min(cells(columns)),
                    ..area
                },
                frame,
            );
        })
    }

    /// With a blank line between those that have anything.
    pub fn spaced(sections: impl IntoIterator<Item = Self>) -> Self {
        let sections = sections.into_iter().filter(|section| section.rows() > 0);
        sections
            .flat_map(|section| [blank().into(), section])
            .skip(1)
            .collect()
    }

    pub fn then(mut self, next: impl Into<Self>) -> Self {
        self.0.extend(next.into().0);
        self
    }

    pub fn rows(&self) -> usize {
        self.0.iter().map(Part::rows).sum()
    }

    /// Just so many rows, from `top` on.
    pub fn window(self, top: usize, rows: usize) -> Self {
        Self::drawn(rows, move |area, frame| self.render(top, area, frame))
    }

    pub fn render(self, mut top: usize, mut area: Rect, frame: &mut Buffer) {
        for part in self.0 {
            let rows = part.rows();
            let height = cells(rows.saturating_sub(top)).min(area.height);
            if height > 0 && area.width > 0 {
                part.render(top, Rect { height, ..area }, frame);
            }
            top = top.saturating_sub(rows);
            area = Rect {
                y: area.y + height,
                height: area.height - height,
                ..area
            };
        }
    }

    /// For a pipe or a log. No line of prose is cut.
    pub fn into_text(self, columns: usize) -> String {
        let text = |part: Part| match part {
            Part::Lines(lines) => lines
                .iter()
                .map(|line| format!("{}\n", line.to_string().trim_end()))
                .collect(),
            Part::Widget { rows, draw } => {
                let mut whole = Buffer::empty(Rect::new(0, 0, cells(columns), rows));
                draw(whole.area, &mut whole);
                text_of(&whole)
            }
        };
        self.0.into_iter().map(text).collect()
    }
}

pub fn text_of(frame: &Buffer) -> String {
    let mut text = String::new();
    for row in frame.content.chunks(usize::from(frame.area.width).max(1)) {
        let (mut line, mut cells) = (String::new(), row.iter());
        while let Some(cell) = cells.next() {
            line.push_str(cell.symbol());
            // A wide character covers the cell after it.
            cells
                .by_ref()
                .take(cell.symbol().width().saturating_sub(1))
                .count();
        }
        text.extend([line.trim_end(), "\n"]);
    }
    text
}
