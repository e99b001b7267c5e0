//! The filter that `/` opens over the table of cells.

use crossterm::event::KeyCode;

use crate::analysis::Analysis;
use crate::display::{Detail, outcome, verdict};
use crate::model::CellId;

/// The most bytes that can be typed.
const LONGEST_TEXT: usize = 200;

/// The words that a cell must have in its name, its status or its verdicts to be listed.
#[derive(Default)]
pub struct Filter {
    text: String,
    /// While it is, every key but Ctrl-C goes to the filter.
    pub is_being_typed: bool,
}

impl Filter {
    pub fn type_in(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(letter) if self.text.len() < LONGEST_TEXT => self.text.push(letter),
            KeyCode::Backspace => {
                self.text.pop();
            }
            KeyCode::Enter => self.is_being_typed = false,
            KeyCode::Esc => *self = Self::default(),
            _ => {}
        }
    }

    /// What the page says of the filter, if there is one.
    pub fn notice(&self) -> Option<String> {
        if self.is_being_typed {
            return Some(format!("/{}_", self.text));
        }
        if self.text.is_empty() {
            return None;
        }
        Some(format!("/{}  (esc clears)", self.text))
    }

    /// Drops the cells that lack one of the words.
    pub fn apply(&self, analysis: &Analysis, cells: &mut Vec<CellId>) {
        if self.text.is_empty() {
            return;
        }
        let words = self.text.to_lowercase();
        cells.retain(|cell| has_all_words(analysis, *cell, &words));
    }
}

fn has_all_words(analysis: &Analysis, cell: CellId, words: &str) -> bool {
    let name = analysis.plan().cell_name(cell);
    let status = analysis.progress(cell).status.word();
    let name_and_status = format!("{name} {status}").to_lowercase();

    // Verdicts take statistics, so they are worked out only for a word that is not in the name.
    words.split_whitespace().all(|word| {
        name_and_status.contains(word) || verdicts_of(analysis, cell).to_lowercase().contains(word)
    })
}

/// All that a cell's rows say of how it has done.
fn verdicts_of(analysis: &Analysis, cell: CellId) -> String {
    let cell = analysis.cell(cell);

    let mut verdicts = Vec::new();
    for comparison in cell.all_comparisons() {
        let (_, words) = verdict(analysis.plan(), comparison, Detail::None);
        verdicts.push(words);
    }
    if let Some(against_limit) = cell.limit {
        verdicts.push(against_limit.to_string());
    }
    let (_, words) = outcome(analysis, &cell, Detail::None);
    verdicts.push(words);

    verdicts.join(" ")
}
