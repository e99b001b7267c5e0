//! Blocks as Markdown, in which no name or message can become markup.

use lazy_regex::regex;

use super::document::{Block, Field, Grid, Style};
use super::files::CHARTS;
use crate::model::{printable, printable_lines};

pub const TODO: &str = "<!-- TODO -->";

pub fn render(blocks: &[Block]) -> String {
    blocks
        .iter()
        .filter(|block| !block.is_empty())
        .map(block)
        .collect::<Vec<_>>()
        .join("\n\n")
        + "\n"
}

pub fn block(block: &Block) -> String {
    match block {
        Block::Title(text) => format!("# {}", escape(text)),
        Block::Section(text) => format!("## {}", escape(text)),
        Block::Subsection(text) => format!("### {}", escape(text)),
        Block::Text(text) => paragraph(text),
        Block::Warnings(items) => items
            .iter()
            .map(|item| format!("> **{}**", escape(item)))
            .collect::<Vec<_>>()
            .join("\n>\n"),
        Block::List(items) => items
            .iter()
            .map(|item| format!("- {}", paragraph(&item.text)))
            .collect::<Vec<_>>()
            .join("\n"),
        Block::Table(grid) => table(grid),
        Block::Code(text) => {
            let fence = fence(text, 3);
            format!("{fence}\n{}\n{fence}", printable_lines(text.trim_end()))
        }
        Block::Chart(chart) => {
            let title = escape(&chart.title.replace('[', "(").replace(']', ")"));
            format!("![{title}]({CHARTS}/{})", chart.file)
        }
        Block::Todo(advice) => format!("{TODO} <!-- {advice} -->"),
        Block::Fold(title) => format!("<details><summary>{title}</summary>"),
        Block::EndOfFold => "</details>".to_owned(),
        Block::Prose(html) => html.clone(),
    }
}

/// Text within a line. A word that a forge would make live goes into code: a mention, an address, or an issue's number.
pub fn escape(text: &str) -> String {
    let text = printable(text);
    let text = text.trim();
    let live =
        regex!(r#"(?i)[^\s`|\\"'(<]*(@\w|://|\bwww\.|#\d|\bGH-\d)([^\s`|\\]*[^\s`|\\"'.,;:)>])?"#);
    let mut escaped = String::new();
    let mut position = 0;
    for word in live.find_iter(text) {
        escaped += &without_markup(&text[position..word.start()]);
        // Two pieces of code that touch would read as one that is never closed.
        if position == word.start() && position > 0 {
            escaped.pop();
        } else {
            escaped.push('`');
        }
        escaped += word.as_str();
        escaped.push('`');
        position = word.end();
    }
    escaped + &without_markup(&text[position..])
}

/// What cannot start markup where it stands is left alone, because people edit the draft.
fn without_markup(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (index, character) in characters.iter().enumerate() {
        let (before, after) = (
            index.checked_sub(1).map(|index| characters[index]),
            characters.get(index + 1).copied(),
        );
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if before.is_some_and(char::is_alphanumeric)
                && after.is_some_and(char::is_alphanumeric) =>
            {
                escaped.push('_');
            }
            '(' | '[' | ':' if before == Some(']') => escaped.extend(['\\', *character]),
            '\\' | '`' | '*' | '_' | '|' | '~' | '$' | '#' => escaped.extend(['\\', *character]),
            _ => escaped.push(*character),
        }
    }
    escaped
}

/// Text at the start of a line, where more signs have a meaning.
fn paragraph(text: &str) -> String {
    let mut text = escape(text);
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    if text.starts_with(['-', '+', '>', '=']) {
        text.insert(0, '\\');
    } else if digits > 0
        && [". ", ") "]
            .iter()
            .any(|marker| text[digits..].starts_with(marker))
    {
        text.insert(digits, '\\');
    }
    text
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn field(field: &Field) -> String {
    let text = printable(&field.text);
    // Renderers disagree on a backslash before a pipe in code.
    if field.style != Style::Code || text.trim().is_empty() || text.contains(r"\|") {
        return escape(&text);
    }
    let (fence, space) = (fence(&text, 1), if text.contains('`') { " " } else { "" });
    format!("{fence}{space}{}{space}{fence}", text.replace('|', r"\|"))
}

fn table(grid: &Grid) -> String {
    let line = |fields: Vec<String>| format!("| {} |", fields.join(" | "));
    let rules: Vec<&str> = grid
        .columns
        .iter()
        .map(|column| if column.figures { "---:" } else { ":---" })
        .collect();
    let head = [
        line(
            grid.columns
                .iter()
                .map(|column| escape(&column.title))
                .collect(),
        ),
        format!("|{}|", rules.join("|")),
    ];
    let rows = grid
        .rows
        .iter()
        .map(|row| line(row.iter().map(field).collect()));
    head.into_iter().chain(rows).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text_and_ordinary_names_stay_readable() {
        assert_eq!(
            escape("<b>|`x`![a](b) *\x1b"),
            r"&lt;b>\|\`x\`![a]\(b) \*\\x1b"
        );
        assert_eq!(
            escape("full_scan 0.5 [0.4, 0.6]"),
            "full_scan 0.5 [0.4, 0.6]"
        );
        assert_eq!(
            escape("\"thanks @cat, see (http://h/x).\" #12"),
            "\"thanks `@cat`, see (`http://h/x`).\" `#12`"
        );
        assert_eq!(field(&Field::code("a `b` | c")), r"`` a `b` \| c ``");
        assert_eq!(
            ["- a", "1. a", "1.5 s"].map(paragraph),
            [r"\- a", r"1\. a", "1.5 s"]
        );
        assert_eq!(block(&Block::Code("```\nx".into())), "````\n```\nx\n````");
    }
}
