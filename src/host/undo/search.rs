//! Finds the undo lists of earlier runs, whatever has become of their bundles and vaults.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::manifest::{Damaged, Manifest};
use super::{UndoList, Vault};
use crate::bundle::{BACKUP, Bundle, MANIFEST};
use crate::host::environment::host_name;
use crate::host::user_state;
use crate::model::{Secrets, quote_path};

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
        match manifest_of(&bundle, Some(&vault)) {
            Ok(manifest) if !manifest.entries.is_empty() => unrestored.push(Unrestored {
                bundle,
                host: manifest.host,
                vault: Some(vault),
            }),
            Ok(manifest)
                if manifest.host == host_name()
                    && bundle.exists()
                    && vault.complete(&bundle).is_ok() =>
            {
                vault.close()
            }
            Err(error) if error.is::<Damaged>() => unrestored.push(Unrestored {
                bundle,
                host: host_name(),
                vault: Some(vault),
            }),
            // What cannot be opened at all is another user's, in a state folder that they share.
            Ok(_) | Err(_) => {}
        }
    }
    let is_unrestored =
        |noted: &Bundle| manifest_of(noted, None).map_or(true, |list| !list.entries.is_empty());
    let noted = user_state::unrestored_bundle().filter(is_unrestored);
    unrestored.extend(noted.map(|bundle| Unrestored {
        bundle,
        host: host_name(),
        vault: None,
    }));
    unrestored
}

fn vault_of(bundle: &Bundle) -> Option<Vault> {
    let named = Manifest::read(bundle.root())
        .ok()
        .and_then(|copy| copy.vault);
    named
        .and_then(|root| Vault::named(&root))
        .or_else(|| Vault::of(bundle))
}

/// The list that counts.
fn manifest_of(bundle: &Bundle, vault: Option<&Vault>) -> Result<Manifest> {
    let Some(vault) = vault else {
        let mut copy = Manifest::read(bundle.root())?;
        // The bundle was copied or moved, and the host was put back through another.
        if copy.vault.as_deref().is_some_and(Vault::was_closed) {
            copy.entries.clear();
        }
        return Ok(copy);
    };
    let is_its_copy =
        |copy: &Manifest| copy.vault.as_deref().and_then(Vault::named).as_ref() == Some(vault);
    let manifest = match Manifest::read(vault.root()) {
        Err(error) if error.is::<Damaged>() => Manifest::read(bundle.root())
            .ok()
            .filter(is_its_copy)
            .ok_or(error),
        manifest => manifest,
    };
    manifest.map(|manifest| manifest.kept_in(vault.root()))
}

fn homes<'a>(bundle: &'a Bundle, vault: Option<&'a Vault>) -> impl Iterator<Item = &'a Path> {
    vault.map(Vault::root).into_iter().chain([bundle.root()])
}

fn backup_shelves(bundle: &Bundle, vault: Option<&Vault>) -> Vec<PathBuf> {
    homes(bundle, vault)
        .map(|home| home.join(BACKUP))
        .filter(|shelf| shelf.exists())
        .collect()
}

impl UndoList {
    /// The list of a bundle, which may itself be gone. Its path must be absolute.
    pub fn read(bundle: &Bundle) -> Result<Self> {
        Self::read_with(bundle, vault_of(bundle))
    }

    pub fn read_with(bundle: &Bundle, vault: Option<Vault>) -> Result<Self> {
        match manifest_of(bundle, vault.as_ref()) {
            Err(error) if error.is::<Damaged>() => {
                let shelves = backup_shelves(bundle, vault.as_ref());
                let backups = shelves
                    .iter()
                    .map(|shelf| format!(" Backups are in {}.", quote_path(shelf)));
                let forget = format!("`benchgate restore {} --forget`", quote_path(bundle.root()));
                let advice =
                    "Restore it from a copy. Or put the host back by hand, and give up on it with";
                Err(Damaged(format!(
                    "{error:#}. {advice} {forget}.{}",
                    String::from_iter(backups)
                ))
                .into())
            }
            manifest => Ok(Self::of(bundle, vault, manifest?)),
        }
    }

    /// An empty list in place of one that cannot be read, and the folders in which its backups stay.
    pub fn abandon_damaged(bundle: &Bundle) -> Result<(Self, Vec<PathBuf>)> {
        let vault = vault_of(bundle);
        let shelves = backup_shelves(bundle, vault.as_ref());
        // The vault's list may hold secrets, so only the bundle's own is kept there.
        if bundle.path(MANIFEST).exists() {
            bundle
                .folder()
                .write_copy(format!("{MANIFEST}.damaged"), &bundle.path(MANIFEST))?;
        }
        Ok((Self::begin(bundle, vault, &Secrets::default())?, shelves))
    }
}
