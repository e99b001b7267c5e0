//! Whether the builds of a plan's revisions are to be kept.

use std::path::Path;

use anyhow::{Result, bail};

use super::resolver::Resolver;
use crate::host::builds::Cache;
use crate::model::{ToolId, text_of};
use crate::runners::HAS_TRACER;

/// Whether a path has only characters that every makefile and script can take.
fn is_plain(path: &Path) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || "/._-+".contains(letter);
    text_of(path).chars().all(is_plain)
}

/// The cache that a plan's builds are meant for, or why there is none. Nothing is written.
pub fn intended_cache(resolver: &Resolver, is_fresh: bool) -> Result<Cache> {
    if is_fresh {
        bail!("--fresh asks for that");
    }
    let has_build = |tool: &ToolId| !resolver.suite.tools[*tool].build.is_empty();
    if !resolver.copies.keys().any(has_build) {
        bail!("no revision has a build");
    }
    if !HAS_TRACER {
        bail!("builds are kept only on Linux");
    }

    let cache = Cache::find()?;
    if cache.is_turned_off() {
        bail!("the size of the cache is 0");
    }
    if !is_plain(cache.root()) && is_plain(&resolver.workspace()) {
        bail!("many builds fail in a path like {}", cache.root().display());
    }
    Ok(cache)
}
