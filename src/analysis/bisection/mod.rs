//! The statistics of a search: what differs between its ends, on which side a commit lies, and which to try next.

mod gap;
mod next;
mod side;
mod summary;

pub use self::gap::find_gap;
pub(super) use self::gap::may_yet_show_gap;
pub use self::next::{Next, next_step};
pub use self::side::{is_confirmed, side_of};
pub(super) use self::side::{is_side_open, verdict_on_suspect};
pub use self::summary::{Bisection, Candidate};
