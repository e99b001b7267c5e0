//! Makes Markdown fit the room that a comment has.

use crate::report::document::Block;
use crate::report::markdown;

/// These count characters and not columns, because some characters take no width.
const LONGEST_TEXT: usize = 600;
const LONGEST_FIELD: usize = 200;

/// The blocks as Markdown of at most so many bytes. What does not fit is left out from the end, and that is said.
pub fn render_within(mut blocks: Vec<Block>, room: usize) -> String {
    for block in &mut blocks {
        shorten_block(block);
    }

    let whole = markdown::render(&blocks);
    if whole.len() <= room {
        return whole;
    }

    // No row, item or paragraph takes more than one line, so a cut between two lines breaks none.
    let fitting = &whole.as_bytes()[..room];
    let end = fitting.iter().rposition(|byte| *byte == b'\n').unwrap_or(0);
    let kept = whole[..end].trim_end();
    format!("{kept}\n\nThe rest is left out for its size. The bundle has it.\n")
}

fn shorten_block(block: &mut Block) {
    match block {
        Block::Subsection(text) | Block::Text(text) => shorten(text, LONGEST_TEXT),
        Block::List(items) => {
            for item in items {
                shorten(&mut item.text, LONGEST_TEXT);
            }
        }
        Block::Table(table) => {
            for column in &mut table.columns {
                shorten(&mut column.title, LONGEST_FIELD);
            }
            for field in table.rows.iter_mut().flatten() {
                shorten(&mut field.text, LONGEST_FIELD);
            }
        }
        _ => {}
    }
}

fn shorten(text: &mut String, most: usize) {
    if let Some((end, _)) = text.char_indices().nth(most) {
        text.replace_range(end.., "…");
    }
}
