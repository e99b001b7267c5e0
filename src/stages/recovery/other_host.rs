//! Keeps a bundle that was copied from another host from changing this one.

use anyhow::{Result, bail};

use crate::host::host_name;

/// Whether a bundle's name for its host is another than this one's. A bundle may have none.
pub fn is_other_host(host: &str) -> bool {
    !host.is_empty() && host != host_name()
}

/// Fails if a bundle's name for its host is another than this one's.
pub fn refuse_other_host(host: &str) -> Result<()> {
    if is_other_host(host) {
        bail!(
            "this bundle is from the host {host}, and this is {}. Run the command there, or add \
             --same-host if this is that host under a new name. `benchgate replay` works anywhere.",
            host_name()
        );
    }
    Ok(())
}
