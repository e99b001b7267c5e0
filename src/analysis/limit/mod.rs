//! The limit of `--max-slowdown`, which judges every comparison of the plan at once.
//!
//! A `Judge` makes a [`Judgement`] of each subject of a cell, which may have a [`Reservation`] on it. Those
//! of one cell are its [`Standing`]. [`Slowdowns`] gathers all cells into one [`Outcome`], and so an exit code.

mod reservation;

mod far_rounds;
mod judge;
mod judgement;
mod one_sided;
mod outcome;
mod printed;
mod slowdowns;
mod standing;
#[cfg(test)]
mod tests;
mod unmatched;
mod wall_time;
mod with_baseline;
mod with_both;
mod with_reference;

pub(super) use self::judge::Judge;
pub use self::judgement::{Basis, Judgement, WallTime};
pub use self::outcome::{LimitTerms, Outcome};
pub use self::reservation::Reservation;
pub(super) use self::slowdowns::standing_of;
pub use self::slowdowns::{Shortfall, Slowdowns, fewest_rounds_for_limit};
pub use self::standing::{Obstacle, Standing};
pub use self::unmatched::Unmatched;
