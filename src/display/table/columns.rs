//! The columns that the results table can have.

use std::ops::{Index, IndexMut};

use strum::{EnumCount, EnumIter};

/// A column of the results table. They stand in this order.
#[derive(Clone, Copy, PartialEq, EnumCount, EnumIter)]
pub enum Heading {
    Case,
    Tool,
    Rounds,
    Median,
    P95,
    /// The metric that is shown beside the primary one.
    Beside,
    Cpu,
    Memory,
    Baseline,
    Limit,
    Whisker,
    Verdict,
}

impl Heading {
    pub fn has_figures(self) -> bool {
        !matches!(
            self,
            Self::Case | Self::Tool | Self::Rounds | Self::Whisker | Self::Verdict
        )
    }
}

/// One value for each column of the results table.
#[derive(Clone, Default)]
pub struct ByHeading<T>([T; Heading::COUNT]);

impl<T> Index<Heading> for ByHeading<T> {
    type Output = T;

    fn index(&self, heading: Heading) -> &T {
        &self.0[heading as usize]
    }
}

impl<T> IndexMut<Heading> for ByHeading<T> {
    fn index_mut(&mut self, heading: Heading) -> &mut T {
        &mut self.0[heading as usize]
    }
}
