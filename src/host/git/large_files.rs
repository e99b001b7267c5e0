//! Sees to it that a copy has the data of Git LFS, and no pointer, wherever the operator's checkout
//! has.
//!
//! Many turn the download off and then pull what they need. A checkout gives them pointers.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::call::Call;
use super::checkout::Checkout;
use super::entries::Entry;
use super::program::Git;
use super::source::found_at;
use crate::model::quote_path;

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/v1";
/// A pointer has its version, a hash and a size, and may have a little more.
const POINTER_LENGTHS: std::ops::Range<u64> = 120..1024;

fn is_pointer(path: &Path) -> Result<bool> {
    let found = path.symlink_metadata()?;
    if !found.is_file() || !POINTER_LENGTHS.contains(&found.len()) {
        return Ok(false);
    }
    Ok(fs::read(path)?.starts_with(POINTER_START))
}

/// A checkout that gives data, whatever the operator has done to skip that.
fn with_data(checkout: &Checkout) -> Call {
    checkout
        .writing()
        .with_setting("filter.lfs.process", "git-lfs filter-process")
        .with_setting("filter.lfs.required", "true")
        .with_setting("lfs.skipdownloaderrors", "false")
        .with_variable("GIT_LFS_SKIP_SMUDGE", "0")
        .with_variable("GIT_LFS_SKIP_DOWNLOAD_ERRORS", "0")
}

impl Git<'_> {
    /// Replaces the pointers among these entries of the copy, but for those that the operator has as
    /// pointers too.
    pub(super) fn fill_in_large_files(
        &mut self,
        checkout: &Checkout,
        entries: &[&Entry],
    ) -> Result<()> {
        let repository = &checkout.source.repository;
        let mut with_data_at_home = Vec::new();
        let mut absent_at_home = Vec::new();
        for entry in entries {
            let path = entry.path.as_path();
            if !entry.mode.is_file() || !is_pointer(&checkout.copy.path(path))? {
                continue;
            }
            let is_at_home = repository.has_work_tree
                && found_at(&repository.root, path)?.is_some_and(|found| found.is_file());
            if !is_at_home {
                absent_at_home.push(path);
            } else if !is_pointer(&repository.root.join(path))? {
                with_data_at_home.push(path);
            }
        }

        // Such a file may have been renamed since. Only `lfs.fetchexclude` says that it is not needed.
        let uses_lfs = ["filter.lfs.process", "filter.lfs.smudge"]
            .iter()
            .any(|key| checkout.settings.get(key).is_some());
        if uses_lfs {
            self.check_out_again(checkout, with_data(checkout), &absent_at_home)?;
        }

        let without_exceptions = with_data(checkout)
            .with_setting("lfs.fetchinclude", "")
            .with_setting("lfs.fetchexclude", "");
        self.check_out_again(checkout, without_exceptions, &with_data_at_home)?;
        for path in with_data_at_home {
            if is_pointer(&checkout.copy.path(path))? {
                let path = quote_path(path);
                bail!(
                    "{path} is a pointer of Git LFS in this revision, and data in the work tree. If the revision's \
                     .gitattributes does not give it `filter=lfs`, add that to .git/info/attributes"
                );
            }
        }
        Ok(())
    }
}
