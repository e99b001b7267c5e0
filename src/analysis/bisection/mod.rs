//! The statistics of a search: what differs between its ends, on which side a commit lies, and which to try next.

mod branch;
mod gap;
mod graph;
mod lasting;
mod level;
mod midpoint;
mod next;
mod side;
#[cfg(test)]
mod simulation;
mod steps;
mod summary;

pub use self::gap::find_gap;
pub(super) use self::gap::may_yet_show_gap;
pub(super) use self::level::is_far_better_than_good_end;
pub use self::next::{Next, next_step};
pub use self::side::{is_confirmed, levels_of, side_in_doubt, side_of};
pub(super) use self::side::{is_side_open, verdict_on_suspect};
pub use self::steps::Reversals;
pub use self::summary::{Bisection, Candidate};
