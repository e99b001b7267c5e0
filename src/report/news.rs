//! Which statements on a run a reader must see at once, and which can wait.

use crate::analysis::Analysis;
use crate::display::{Tone, search_statement, statements};
use crate::model::RunState;

/// The statements on a run, parted by how soon a reader needs them.
pub struct Statements {
    /// All that is not as it should be, and what a search has found.
    pub news: Vec<(Tone, String)>,
    /// All that has gone as expected.
    pub routine: Vec<(Tone, String)>,
}

impl Statements {
    pub fn of(run: &RunState, analysis: &Analysis) -> Self {
        let of_search = search_statement(analysis);
        let is_news = |statement: &(Tone, String)| {
            let (tone, _) = statement;
            *tone != Tone::Good || Some(statement) == of_search.as_ref()
        };

        let (news, routine) = statements(run, analysis).into_iter().partition(is_news);
        Self { news, routine }
    }
}
