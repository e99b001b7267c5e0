//! The `git` program, run through the launcher. The operator's refs, index and work tree are only
//! read. What a copy must fetch goes where a checkout would put it.

mod borrowing;
mod call;
mod change;
mod checkout;
mod copying;
mod edited_functions;
mod entries;
mod fetching;
mod head;
mod history;
mod large_files;
mod listing;
mod lookup;
mod program;
mod repository;
mod reversals;
mod same;
mod settings;
mod source;
mod staging;
mod submodules;
mod times;
mod work_tree;

pub use self::call::REPOSITORY_VARIABLES;
pub use self::change::Message;
pub use self::copying::copy_file;
pub use self::edited_functions::EditedFunctions;
pub use self::head::checked_out;
pub use self::program::{Cancelled, Git};
pub use self::repository::Repository;
pub use self::same::{Listing, Presence, is_compiled};
