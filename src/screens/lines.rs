//! Styled lines. All text becomes a span here, which is what keeps escape codes from the terminal.

use ratatui::style::Style;
use ratatui::text::Span;

use super::look::{PLAIN, QUIET, style_of};
use crate::display::{Segments, Tone};
use crate::model::{Plan, clip, pad, printable, width, wrap};

/// One line of styled text, which owns that text.
pub type Line = ratatui::text::Line<'static>;

/// The columns that the labels of a card take.
const LABEL_WIDTH: usize = 12;
/// What stands before the later lines of an item in a list.
const INDENT: &str = "  ";
/// Prose is no wider than this, however wide the terminal.
pub const READABLE_WIDTH: usize = 100;

pub fn span(style: Style, text: impl AsRef<str>) -> Span<'static> {
    Span::styled(printable(text.as_ref()), style)
}

pub fn line(style: Style, text: impl AsRef<str>) -> Line {
    span(style, text).into()
}

pub fn blank() -> Line {
    Line::default()
}

/// Text that wraps. An empty one has no lines.
pub fn paragraph(style: Style, text: &str, columns: usize) -> Vec<Line> {
    wrap(text, columns.max(1))
        .into_iter()
        .map(|text| line(style, text))
        .collect()
}

/// Text that wraps beside a head, which only its first line has. An empty one has no lines.
pub fn hanging(head: Span<'static>, style: Style, text: &str, columns: usize) -> Vec<Line> {
    let indent = Span::raw(" ".repeat(head.width()));
    let room = columns.saturating_sub(head.width()).max(1);

    let mut lines = Vec::new();
    let mut start = head;
    for text in wrap(text, room) {
        lines.push(Line::from(vec![start, span(style, text)]));
        start = indent.clone();
    }
    lines
}

/// Text that wraps beside a label of a card.
pub fn labelled(label: &str, text: &str, columns: usize) -> Vec<Line> {
    let label_width = (width(label) + 1).max(LABEL_WIDTH);
    hanging(span(QUIET, pad(label, label_width)), PLAIN, text, columns)
}

/// Several texts under one label.
pub fn listed(
    label: &str,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
    columns: usize,
) -> Vec<Line> {
    let mut lines = Vec::new();
    for (position, text) in texts.into_iter().enumerate() {
        let label = if position == 0 { label } else { "" };
        lines.extend(list_item(label, text.as_ref(), columns));
    }
    lines
}

/// Where an item wraps it is indented, so that it does not read as two.
fn list_item(label: &str, text: &str, columns: usize) -> Vec<Line> {
    let lines = labelled(label, text, columns);
    if lines.len() <= 1 {
        return lines;
    }

    let mut lines = labelled(label, text, columns.saturating_sub(INDENT.len()));
    for line in lines.iter_mut().skip(1) {
        line.spans.insert(0, Span::raw(INDENT));
    }
    lines
}

/// A sentence behind the sign of its tone.
pub fn marked(tone: Tone, text: &str, columns: usize) -> Vec<Line> {
    let mark = span(style_of(tone), format!("{} ", tone.mark()));
    hanging(mark, PLAIN, text, columns)
}

pub fn styled(segments: Segments) -> Line {
    segments
        .into_iter()
        .map(|(tone, text)| span(style_of(tone), text))
        .collect()
}

/// A line that is too long ends in a mark, where a widget would cut it unseen.
pub fn clipped(mut line: Line, mut room: usize) -> Line {
    for span in &mut line.spans {
        if span.width() > room {
            span.content = clip(&span.content, room).into();
        }
        room = room.saturating_sub(span.width());
    }
    line
}

/// A command with the long path of the scratch folder cut short.
pub fn shortened(plan: &Plan, command: &str) -> String {
    let workspace = &plan.workspace;
    if workspace.is_empty() {
        return command.to_owned();
    }

    // The bundle may come from a system with the other separator.
    command
        .replace(&format!("{workspace}/scratch"), "<scratch>")
        .replace(&format!("{workspace}\\scratch"), "<scratch>")
}
