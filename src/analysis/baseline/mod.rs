//! How the cells of a run have changed against those of an earlier one. The two runs are not paired.

mod change;
mod figures;
mod files;
mod index;
mod keeping;

pub use self::change::{Change, ChangeNote};
pub(super) use self::figures::{Figures, unpaired_subjects};
pub(super) use self::index::BaselineIndex;
pub(super) use self::keeping::{as_baseline, is_unchanged};
