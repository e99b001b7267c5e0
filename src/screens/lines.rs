//! Styled lines. All text becomes a span here, which is what keeps escape codes from the terminal.

use ratatui::style::Style;
use ratatui::text::Span;

use super::look::{PLAIN, QUIET, style_of};
use crate::display::Tone;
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
    wrap(text, columns.max(1)).into_iter().map(|text| line(style, text)).collect()
}

/// Text that wraps beside a head, which only its first line has.
pub fn hanging(head: Span<'static>, style: Style, text: &str, columns: usize) -> Vec<Line> {
    let indent = Span::raw(" ".repeat(head.width()));
    let texts = wrap(text, columns.saturating_sub(head.width()).max(1));
    let heads = std::iter::once(head).chain(std::iter::repeat(indent));
    heads.zip(texts).map(|(head, text)| vec![head, span(style, text)].into()).collect()
}

pub fn labelled(label: &str, text: &str, columns: usize) -> Vec<Line> {
    hanging(span(QUIET, pad(label, (width(label) + 1).max(LABEL_WIDTH))), PLAIN, text, columns)
}

/// Several texts under one label. Where one wraps it is indented, so that it does not read as two.
pub fn listed(label: &str, texts: impl IntoIterator<Item = impl AsRef<str>>, columns: usize) -> Vec<Line> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    let mut lines = Vec::new();
    for (label, text) in labels.zip(texts) {
        let mut item = labelled(label, text.as_ref(), columns);
        if item.len() > 1 {
            item = labelled(label, text.as_ref(), columns.saturating_sub(2));
            item.iter_mut().skip(1).for_each(|line| line.spans.insert(0, Span::raw("  ")));
        }
        lines.extend(item);
    }
    lines
}

/// A sentence behind the sign of its tone.
pub fn marked(tone: Tone, text: &str, columns: usize) -> Vec<Line> {
    hanging(span(style_of(tone), format!("{} ", tone.mark())), PLAIN, text, columns)
}

/// The line at exactly this many columns.
pub fn fitted(line: Line, columns: usize) -> Line {
    let mut room = columns;
    let mut spans = Vec::new();
    for mut span in line.spans {
        if span.width() > room {
            span.content = clip(&span.content, room).into();
        }
        room = room.saturating_sub(span.width());
        spans.push(span);
    }
    spans.push(Span::raw(" ".repeat(room)));
    spans.into()
}

/// One text at each end of a line. The left one gives way, down to a third of the line.
pub fn spread(left: Line, right: Line, columns: usize) -> Line {
    let wanted = if right.width() == 0 { 0 } else { right.width() + 2 };
    let room = columns.saturating_sub(wanted).max(left.width().min(columns / 3));
    let mut joined = fitted(left, room);
    if room + wanted <= columns && wanted > 0 {
        joined.push_span("  ");
        joined.extend(right.spans);
    }
    joined
}

/// Two blocks side by side. The left one takes `columns`.
pub fn beside(left: Vec<Line>, columns: usize, divider: &Span<'static>, right: Vec<Line>) -> Vec<Line> {
    let rows = left.len().max(right.len());
    let (mut left, mut right) = (left.into_iter(), right.into_iter());
    let join = |_| {
        let mut joined = fitted(left.next().unwrap_or_default(), columns);
        joined.push_span(divider.clone());
        joined.extend(right.next().unwrap_or_default().spans);
        joined
    };
    (0..rows).map(join).collect()
}

/// A command with the long path of the scratch folder cut short.
pub fn shortened(plan: &Plan, command: &str) -> String {
    let shorten = |text: String, separator| text.replace(&format!("{}{separator}scratch", plan.workspace), "<scratch>");
    if plan.workspace.is_empty() { command.to_owned() } else { ['/', '\\'].into_iter().fold(command.into(), shorten) }
}

pub fn text_of(lines: &[Line]) -> String {
    lines.iter().map(|line| format!("{}\n", line.to_string().trim_end())).collect()
}
