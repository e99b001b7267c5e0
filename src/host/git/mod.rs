//! The `git` program, run through the launcher. Nothing here writes to the operator's repository.

mod copying;
mod history;
mod listing;
mod program;
mod repository;
mod source;

pub use self::program::{Cancelled, Git, REPOSITORY_VARIABLES, checked_out};
pub use self::repository::Repository;
