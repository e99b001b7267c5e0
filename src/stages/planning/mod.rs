//! Stage 0: turns a suite and a request into a plan. It changes nothing on the host.
//!
//! `drawing` has the steps in their order, and most of the other files have one of them each.

mod binaries;
mod build_cache;
mod cards;
mod conditions;
mod copied_files;
mod design;
mod distances;
mod drawing;
mod duets;
mod fetched;
pub mod file_uses;
mod host_needs;
mod identity;
mod inputs;
mod judged;
mod laid_in;
mod matrix;
mod method;
mod named_paths;
mod naming;
mod negotiation;
mod newcomers;
mod own_code;
mod plainness;
mod planner;
mod private_copy;
mod prober;
pub mod programs;
pub mod quoting;
mod resolver;
pub mod resources;
mod resuming;
mod revisions;
mod same;
mod search;
mod sides;
mod source;
mod survey;
mod sweeps;
mod targets;
mod tools;
mod versions;
mod watching;
mod work_tree_code;

pub use self::binaries::locate_binary;
pub use self::build_cache::intended_cache;
pub use self::cards::pace_key;
pub use self::copied_files::{advice_on_missing_file, advice_on_missing_step_file};

pub use self::identity::revision_key;
pub use self::inputs::PlanInputs;
pub use self::laid_in::{Cause, LaidIn};
pub use self::named_paths::{NamedBy, NamedPath, PathRole};
pub use self::negotiation::Moment;
pub use self::newcomers::has_name_of_benchmark;
pub use self::planner::Planner;
pub use self::private_copy::PrivateCopy;
pub use self::resolver::{Resolver, SCRATCH};
pub use self::revisions::left_out;
pub use self::source::{CellSource, shared_steps};
