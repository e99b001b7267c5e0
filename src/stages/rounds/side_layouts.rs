//! What a cell's runner keeps of its layouts from one round to the next.

use super::relinker::{Layout, Relinker};

/// The layouts of one cell.
pub struct SideLayouts {
    pub relinker: Relinker,
    /// The layout of the present round.
    pub current: Option<Layout>,
    /// A round that ends otherwise is looked into. There is none once such a round has proved harmless.
    pub usual: Option<UsualEnd>,
    /// A check of the cell has failed, and no layout was to blame.
    pub has_own_failed_check: bool,
}

/// How the runs of the build as it came end.
#[derive(Clone, Copy)]
pub struct UsualEnd {
    pub exit_code: i32,
    /// There is none where the output differs from run to run.
    pub output_bytes: Option<u64>,
}

impl SideLayouts {
    pub fn new(relinker: Relinker) -> Self {
        Self {
            relinker,
            current: None,
            usual: None,
            has_own_failed_check: false,
        }
    }

    /// Has the layout of the present round stand.
    pub fn stand_in(&mut self) -> anyhow::Result<()> {
        match &self.current {
            Some(layout) => self.relinker.stand_in(layout),
            None => Ok(()),
        }
    }
}
