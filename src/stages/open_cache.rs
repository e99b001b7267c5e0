//! What a session holds of the cache of builds.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use crate::host::builds::{Cache, Setback, Shelf};

/// Where a session's builds lie.
#[derive(Default)]
pub enum KeptBuilds {
    /// No copy has been made yet.
    #[default]
    Undecided,
    /// They lie in the workspace, for a reason that reads as a clause after "as".
    Nowhere(String),
    InCache(OpenCache),
}

/// The part of the cache that a session has taken.
pub struct OpenCache {
    pub cache: Cache,
    /// By the root of the repository.
    pub shelves: HashMap<PathBuf, Rc<Shelf>>,
    /// Why the latest build was not kept, which is why the next may find none.
    pub latest_setback: Option<Setback>,
}
