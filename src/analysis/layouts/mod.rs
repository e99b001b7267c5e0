//! Layouts: how many a group can afford, and what they have shown of its program.

mod planning;
#[cfg(test)]
mod simulation;
mod spread;
mod summary;

pub use self::planning::{LayoutCosts, plan_layouts, seconds_left_for_linking};
pub use self::spread::Spread;
pub use self::summary::{LayoutSummary, VariedLayouts};
