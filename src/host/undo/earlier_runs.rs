//! Finds the undo lists of earlier runs, whatever has become of their bundles and vaults.

use std::path::PathBuf;

use anyhow::Result;

use super::UndoList;
use super::manifest::{Damaged, Manifest};
use super::vault::Vault;
use crate::bundle::{BACKUP, Bundle, MANIFEST};
use crate::host::environment::host_name;
use crate::host::user_state;
use crate::model::Secrets;

/// A run that has not put its host back.
pub struct Unrestored {
    pub bundle: Bundle,
    pub host: String,
    pub vault: Option<Vault>,
}

/// This user's runs that have not put the host back. It clears away the vaults of the others.
///
/// The caller must hold the machine's lock.
pub fn unrestored_bundles() -> Vec<Unrestored> {
    let mut unrestored = Vec::new();
    for vault in Vault::all() {
        let bundle = vault.bundle();
        let host = match manifest_of(&bundle, Some(&vault)) {
            Ok(manifest) if manifest.entries.is_empty() => {
                clear_away(&vault, &bundle, &manifest);
                continue;
            }
            Ok(manifest) => manifest.host,
            Err(error) if error.is::<Damaged>() => host_name(),
            // What cannot be opened at all is another user's, in a state folder that they share.
            Err(_) => continue,
        };
        unrestored.push(Unrestored {
            bundle,
            host,
            vault: Some(vault),
        });
    }

    unrestored.extend(unrestored_without_vault());
    unrestored
}

/// Closes the vault of a run on this host that has nothing left to undo, once its bundle is whole.
fn clear_away(vault: &Vault, bundle: &Bundle, manifest: &Manifest) {
    if manifest.host != host_name() || !bundle.exists() {
        return;
    }
    if vault.complete(bundle).is_ok() {
        vault.close();
    }
}

fn unrestored_without_vault() -> Option<Unrestored> {
    let bundle = user_state::unrestored_bundle()?;
    let is_restored = manifest_of(&bundle, None).is_ok_and(|list| list.entries.is_empty());
    if is_restored {
        return None;
    }
    Some(Unrestored {
        bundle,
        host: host_name(),
        vault: None,
    })
}

/// The vault that a bundle's copy of the list names, if it is still there.
fn vault_named_by(copy: &Manifest) -> Option<Vault> {
    Vault::named(copy.vault.as_deref()?)
}

fn vault_of(bundle: &Bundle) -> Option<Vault> {
    if let Ok(copy) = Manifest::read(bundle.root())
        && let Some(vault) = vault_named_by(&copy)
    {
        return Some(vault);
    }
    Vault::of(bundle)
}

/// The list that counts: the vault's, or else the bundle's copy of it.
fn manifest_of(bundle: &Bundle, vault: Option<&Vault>) -> Result<Manifest> {
    let Some(vault) = vault else {
        let mut copy = Manifest::read(bundle.root())?;
        // The bundle was copied or moved, and the host was put back through another.
        if copy.vault.as_deref().is_some_and(Vault::was_closed) {
            copy.entries.clear();
        }
        return Ok(copy);
    };

    let error = match Manifest::read(vault.root()) {
        Ok(manifest) => return Ok(manifest.kept_in(vault.root())),
        Err(error) => error,
    };
    if error.is::<Damaged>()
        && let Ok(copy) = Manifest::read(bundle.root())
        && vault_named_by(&copy).as_ref() == Some(vault)
    {
        return Ok(copy.kept_in(vault.root()));
    }
    Err(error)
}

/// The folders of backups that the vault and the bundle have.
fn backup_shelves(bundle: &Bundle, vault: Option<&Vault>) -> Vec<PathBuf> {
    let mut shelves = Vec::new();
    if let Some(vault) = vault {
        shelves.push(vault.path(BACKUP));
    }
    shelves.push(bundle.path(BACKUP));
    shelves.retain(|shelf| shelf.exists());
    shelves
}

impl UndoList {
    /// The list of a bundle, which may itself be gone. Its path must be absolute.
    pub fn read(bundle: &Bundle) -> Result<Self> {
        Self::read_with(bundle, vault_of(bundle))
    }

    /// The list of a bundle whose vault is known.
    pub fn read_with(bundle: &Bundle, vault: Option<Vault>) -> Result<Self> {
        match manifest_of(bundle, vault.as_ref()) {
            Ok(manifest) => Ok(Self::of(bundle, vault, manifest)),
            Err(cause) if cause.is::<Damaged>() => {
                let damaged = Damaged::Throughout {
                    cause,
                    bundle: bundle.root().to_owned(),
                    backup_shelves: backup_shelves(bundle, vault.as_ref()),
                };
                Err(damaged.into())
            }
            Err(error) => Err(error),
        }
    }

    /// An empty list in place of one that cannot be read, and the folders in which its backups stay.
    pub fn abandon_damaged(bundle: &Bundle) -> Result<(Self, Vec<PathBuf>)> {
        let vault = vault_of(bundle);
        let shelves = backup_shelves(bundle, vault.as_ref());

        // The vault's list may hold secrets, so only the bundle's own is kept there.
        let damaged = bundle.path(MANIFEST);
        if damaged.exists() {
            bundle
                .folder()
                .write_copy(format!("{MANIFEST}.damaged"), &damaged)?;
        }

        let list = Self::begin(bundle, vault, &Secrets::default())?;
        Ok((list, shelves))
    }
}
