//! How a piece of text should strike the reader. Its words always say the same.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Caution,
    Bad,
}

impl Tone {
    /// A sign that carries the tone where there is no colour.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Good => "✓",
            Self::Bad => "✗",
            Self::Caution => "!",
            Self::Plain | Self::Quiet => " ",
        }
    }
}

/// One line, piece by piece.
pub type Segments = Vec<(Tone, String)>;
