//! Styled lines. All text becomes a span here, which is what keeps escape codes from the terminal.

use ratatui::style::Style;
use ratatui::text::Span;

use super::look::{PLAIN, QUIET, style_of};
use crate::display::{Segments, Tone};
use crate::model::{Plan, clip, pad, printable, width, wrap};

pub type Line = ratatui::text::Line<'static>;

/// The columns that the labels of a card take.
const LABEL_WIDTH: usize = 12;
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

pub fn paragraph(style: Style, text: &str, columns: usize) -> Vec<Line> {
    wrap(text, columns.max(1))
        .into_iter()
        .map(|text| line(style, text))
        .collect()
}

/// Text that wraps beside a head, which only its first line has.
pub fn hanging(head: Span<'static>, style: Style, text: &str, columns: usize) -> Vec<Line> {
    let indent = Span::raw(" ".repeat(head.width()));
    let texts = wrap(text, columns.saturating_sub(head.width()).max(1));
    let heads = std::iter::once(head).chain(std::iter::repeat(indent));
    heads
        .zip(texts)
        .map(|(head, text)| vec![head, span(style, text)].into())
        .collect()
}

pub fn labelled(label: &str, text: &str, columns: usize) -> Vec<Line> {
    hanging(
        span(QUIET, pad(label, (width(label) + 1).max(LABEL_WIDTH))),
        PLAIN,
        text,
        columns,
    )
}

/// Several texts under one label. Where one wraps it is indented, so that it does not read as two.
pub fn listed(
    label: &str,
    texts: impl IntoIterator<Item = impl AsRef<str>>,
    columns: usize,
) -> Vec<Line> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    let mut lines = Vec::new();
    for (label, text) in labels.zip(texts) {
        let mut item = labelled(label, text.as_ref(), columns);
        if item.len() > 1 {
            item = labelled(label, text.as_ref(), columns.saturating_sub(2));
            item.iter_mut()
                .skip(1)
                .for_each(|line| line.spans.insert(0, Span::raw("  ")));
        }
        lines.extend(item);
    }
    lines
}

/// A sentence behind the sign of its tone.
pub fn marked(tone: Tone, text: &str, columns: usize) -> Vec<Line> {
    hanging(
        span(style_of(tone), format!("{} ", tone.mark())),
        PLAIN,
        text,
        columns,
    )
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
    let shorten = |text: String, separator| {
        text.replace(
            &format!("{}{separator}scratch", plan.workspace),
            "<scratch>",
        )
    };
    if plan.workspace.is_empty() {
        command.to_owned()
    } else {
        ['/', '\\'].into_iter().fold(command.into(), shorten)
    }
}
