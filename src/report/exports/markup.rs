//! Tables and notes as AsciiDoc and as Org, in which no name or message can become markup.

use lazy_regex::{regex, regex_is_match};
use regex::Captures;

use crate::model::printable;
use crate::report::document::{Block, Field, Grid, Style};

/// How one language writes the few kinds of block that an export has.
struct Language {
    text: fn(&str) -> String,
    code: fn(&str) -> String,
    table: fn(&Grid, Vec<Vec<String>>) -> String,
}

fn render(blocks: &[Block], language: &Language) -> String {
    let text = |text: &str| (language.text)(printable(text).trim());
    let field = |field: &Field| match printable(&field.text).trim() {
        code if field.style == Style::Code && !code.is_empty() => (language.code)(code),
        other => (language.text)(other),
    };
    let block = |block: &Block| match block {
        Block::Table(grid) => {
            let titles = grid
                .columns
                .iter()
                .map(|column| text(&column.title))
                .collect();
            let rows = grid.rows.iter().map(|row| row.iter().map(field).collect());
            (language.table)(grid, [titles].into_iter().chain(rows).collect())
        }
        Block::List(items) => items
            .iter()
            .map(|item| format!("- {}\n", field(item)))
            .collect(),
        Block::Subsection(words) | Block::Text(words) => text(words) + "\n",
        _ => String::new(),
    };
    Vec::from_iter(blocks.iter().map(block).filter(|text| !text.is_empty())).join("\n")
}

/// Every sign that could be markup becomes a character reference.
fn asciidoc_text(text: &str) -> String {
    let reference = |sign: &Captures| {
        String::from_iter(sign[0].chars().map(|it| format!("&#{};", u32::from(it))))
    };
    regex!(
        r#"[|*_`#~^{}<>&\\'"@]|\+\B|\B\+\D|--|\.\.\.|::|:/|:\S*\[|\[\[|\(\(|\((?:C|R|TM)\)|\$\$"#
    )
    .replace_all(text, reference)
    .into_owned()
}

pub fn asciidoc(blocks: &[Block]) -> String {
    let table = |grid: &Grid, rows: Vec<Vec<String>>| {
        let sides = Vec::from_iter(
            grid.columns
                .iter()
                .map(|column| if column.figures { ">" } else { "<" }),
        );
        let cell = |text: &String| format!("| {text}").trim_end().to_owned() + "\n";
        let rows = Vec::from_iter(
            rows.iter()
                .map(|row| String::from_iter(row.iter().map(cell))),
        );
        format!(
            "[cols=\"{}\"]\n|===\n{}|===\n",
            sides.join(","),
            rows.join("\n")
        )
    };
    render(
        blocks,
        &Language {
            text: asciidoc_text,
            code: |code| format!("`{}`", asciidoc_text(code)),
            table,
        },
    )
}

/// Org has no escape character.
fn org_text(text: &str) -> String {
    let entity = |sign: &Captures| match &sign[0] {
        "|" => r"\vert{}".to_owned(),
        // A space of no width keeps a sign from starting anything.
        other => String::from_iter(other.chars().flat_map(|it| ['\u{200b}', it, '\u{200b}'])),
    };
    regex!(r"[|_*/=~^$\\]|\[\[|\{\{|<<|@@|\+\B|--|\.\.\.")
        .replace_all(text, entity)
        .into_owned()
}

pub fn orgmode(blocks: &[Block]) -> String {
    // Code cannot hold a bar in a table, nor what would end it.
    let code = |code: &str| {
        if regex_is_match!(r"\||=(\W|$)", code) {
            org_text(code)
        } else {
            format!("={code}=")
        }
    };
    let table = |grid: &Grid, rows: Vec<Vec<String>>| {
        let mut lines = Vec::from_iter(rows.iter().map(|row| format!("| {} |\n", row.join(" | "))));
        lines.insert(
            1,
            format!("|{}|\n", vec!["--"; grid.columns.len()].join("+")),
        );
        lines.concat()
    };
    render(
        blocks,
        &Language {
            text: org_text,
            code,
            table,
        },
    )
}
