//! The folder that the operator is in, and the bundle that an argument names.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::bundle::Bundle;
use crate::host::{Vault, user_state};
use crate::model::{path_of, quote_path, text_of};
use crate::stages::recovery;
use crate::suite::paths;

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("the current folder is gone. Change to one that exists")
}

/// Whether a bundle's folder is gone, while its vault still has what it takes to make it again.
pub fn is_lost(bundle: &Bundle) -> bool {
    !bundle.exists() && Vault::of(bundle).is_some()
}

/// The bundle that an argument names, which may not exist.
pub fn named_bundle(argument: &str) -> Result<Bundle> {
    let means_latest = argument.eq_ignore_ascii_case("latest") && !Bundle::at(argument).exists();
    if !means_latest {
        return Ok(Bundle::at(paths::expand_home(argument)));
    }
    user_state::remembered_bundles()
        .into_iter()
        .find(|bundle| bundle.exists() || is_lost(bundle))
        .context(
            "there is no `latest` bundle yet. Make one with `benchgate run` or `benchgate time`.",
        )
}

/// The bundle that an argument names, which must exist.
pub fn open_bundle(argument: &str) -> Result<Bundle> {
    let bundle = named_bundle(argument)?;
    if is_lost(&bundle) {
        let root = quote_path(bundle.root());
        bail!(
            "{root} was moved or removed during its run. If that is over, `benchgate restore {root}` makes it again."
        );
    }
    Bundle::open(bundle.root())
}

/// Like [`open_bundle`], but a bundle that is lost is made again from its vault.
pub fn open_or_revive(argument: &str) -> Result<Bundle> {
    let bundle = named_bundle(argument)?;
    if is_lost(&bundle) {
        recovery::revive(&anchored(&bundle)?)?;
    }
    Bundle::open(bundle.root())
}

/// The folder of the bundle that an argument names, or else the argument as a path.
pub fn bundle_or_path(argument: &str) -> PathBuf {
    match open_bundle(argument) {
        Ok(bundle) => bundle.root().to_owned(),
        Err(_) => path_of(argument),
    }
}

/// The same bundle, by a path that holds from any folder.
pub fn anchored(bundle: &Bundle) -> Result<Bundle> {
    let root = paths::resolve(&text_of(bundle.root()), &current_folder()?);
    Ok(Bundle::at(root))
}
