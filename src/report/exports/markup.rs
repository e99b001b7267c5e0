//! Tables and notes as AsciiDoc and as Org, in which no name or message can become markup.

use lazy_regex::{regex, regex_is_match};
use regex::Captures;

use crate::model::printable;
use crate::report::document::{Block, Column, Field, Grid, Style};

const ZERO_WIDTH_SPACE: char = '\u{200b}';

/// How one language writes the few kinds of block that an export has.
struct Language {
    text: fn(&str) -> String,
    code: fn(&str) -> String,
    /// It gets the rows with their fields written already. The first row has the titles.
    table: fn(&[Column], &[Vec<String>]) -> String,
}

const ASCIIDOC: Language = Language {
    text: asciidoc_text,
    code: asciidoc_code,
    table: asciidoc_table,
};

const ORG: Language = Language {
    text: org_text,
    code: org_code,
    table: org_table,
};

pub fn asciidoc(blocks: &[Block]) -> String {
    ASCIIDOC.render(blocks)
}

pub fn orgmode(blocks: &[Block]) -> String {
    ORG.render(blocks)
}

impl Language {
    fn render(&self, blocks: &[Block]) -> String {
        let texts: Vec<String> = blocks
            .iter()
            .map(|block| self.render_block(block))
            .filter(|text| !text.is_empty())
            .collect();
        texts.join("\n")
    }

    fn render_block(&self, block: &Block) -> String {
        match block {
            Block::Table(grid) => self.render_table(grid),
            Block::List(items) => items
                .iter()
                .map(|item| format!("- {}\n", self.render_field(item)))
                .collect(),
            Block::Subsection(text) | Block::Text(text) => self.render_text(text) + "\n",
            _ => String::new(),
        }
    }

    fn render_table(&self, grid: &Grid) -> String {
        let titles = grid
            .columns
            .iter()
            .map(|column| self.render_text(&column.title));
        let mut rows: Vec<Vec<String>> = vec![titles.collect()];
        for row in &grid.rows {
            rows.push(row.iter().map(|field| self.render_field(field)).collect());
        }
        (self.table)(&grid.columns, &rows)
    }

    fn render_text(&self, text: &str) -> String {
        (self.text)(printable(text).trim())
    }

    fn render_field(&self, field: &Field) -> String {
        let text = printable(&field.text);
        let text = text.trim();
        if field.style == Style::Code && !text.is_empty() {
            (self.code)(text)
        } else {
            (self.text)(text)
        }
    }
}

/// Every sign that could be markup becomes a character reference.
fn asciidoc_text(text: &str) -> String {
    let markup = regex!(
        r#"[|*_`#~^{}<>&\\'"@]|\+\B|\B\+\D|--|\.\.\.|::|:/|:\S*\[|\[\[|\(\(|\((?:C|R|TM)\)|\$\$"#
    );
    markup
        .replace_all(text, |sign: &Captures| character_references(&sign[0]))
        .into_owned()
}

fn character_references(sign: &str) -> String {
    sign.chars()
        .map(|character| format!("&#{};", u32::from(character)))
        .collect()
}

fn asciidoc_code(code: &str) -> String {
    format!("`{}`", asciidoc_text(code))
}

fn asciidoc_table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let alignments: Vec<&str> = columns
        .iter()
        .map(|column| if column.figures { ">" } else { "<" })
        .collect();
    let rows: Vec<String> = rows.iter().map(|row| asciidoc_row(row)).collect();
    format!(
        "[cols=\"{}\"]\n|===\n{}|===\n",
        alignments.join(","),
        rows.join("\n")
    )
}

/// Each field has a line of its own.
fn asciidoc_row(fields: &[String]) -> String {
    let mut lines = String::new();
    for text in fields {
        lines.push_str(format!("| {text}").trim_end());
        lines.push('\n');
    }
    lines
}

fn org_text(text: &str) -> String {
    let markup = regex!(r"[|_*/=~^$\\]|\[\[|\{\{|<<|@@|\+\B|--|\.\.\.");
    markup
        .replace_all(text, |sign: &Captures| org_sign(&sign[0]))
        .into_owned()
}

/// Org has no escape character, but a space of no width keeps a sign from starting anything.
fn org_sign(sign: &str) -> String {
    if sign == "|" {
        return r"\vert{}".to_owned();
    }
    sign.chars()
        .flat_map(|character| [ZERO_WIDTH_SPACE, character, ZERO_WIDTH_SPACE])
        .collect()
}

fn org_code(code: &str) -> String {
    // Code cannot hold a bar in a table, nor what would end it.
    if regex_is_match!(r"\||=(\W|$)", code) {
        return org_text(code);
    }
    format!("={code}=")
}

fn org_table(columns: &[Column], rows: &[Vec<String>]) -> String {
    let mut lines: Vec<String> = rows
        .iter()
        .map(|row| format!("| {} |\n", row.join(" | ")))
        .collect();
    let rule = vec!["--"; columns.len()].join("+");
    lines.insert(1, format!("|{rule}|\n"));
    lines.concat()
}
