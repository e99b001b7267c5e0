//! How a piece of text should strike the reader. Its words always say the same.

use crate::model::{CellId, Plan};

/// The emphasis of a piece of text, which a screen turns into a colour and plain text into a mark.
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

/// One line of text, in pieces that each have a tone.
pub type Segments = Vec<(Tone, String)>;

/// A tool keeps its colour everywhere, unless it is set against only itself.
pub fn colour_of(plan: &Plan, cell: CellId) -> Tone {
    let tool = plan.cells[cell].tool;
    if let [first, .., last] = plan.group_of(cell).cells[..]
        && plan.cells[first].tool == tool
        && plan.cells[last].tool == tool
    {
        let position_in_group = usize::from(cell).saturating_sub(first.into());
        return Tone::Series(position_in_group);
    }
    Tone::Series(tool.into())
}
