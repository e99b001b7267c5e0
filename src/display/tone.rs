//! How a piece of text should strike the reader. Its words always say the same.

use crate::model::{CellId, Plan};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Caution,
    Bad,
    Strong,
    /// What the reader is at, or a title.
    Focus,
    /// The colour of a tool, by its position.
    Series(usize),
}

impl Tone {
    /// A sign that carries the tone where there is no colour.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Good => "✓",
            Self::Bad => "✗",
            Self::Caution => "!",
            Self::Plain | Self::Quiet | Self::Strong | Self::Focus | Self::Series(_) => " ",
        }
    }
}

/// One line, piece by piece.
pub type Segments = Vec<(Tone, String)>;

/// A tool keeps its colour everywhere, unless it is set against only itself.
pub fn colour_of(plan: &Plan, cell: CellId) -> Tone {
    let (tool, group) = (plan.cells[cell].tool, &plan.group_of(cell).cells);
    let is_one_tool = group.len() > 1
        && [group[0], group[group.len() - 1]]
            .iter()
            .all(|it| plan.cells[*it].tool == tool);
    Tone::Series(if is_one_tool {
        usize::from(cell).saturating_sub(group[0].into())
    } else {
        tool.into()
    })
}
