//! Checks after an undo that the host is as the run found it.

use anyhow::Result;

use crate::bundle::{BEFORE, Bundle};
use crate::host::{Fingerprint, Observer, UndoList};
use crate::model::HostCheck;
use crate::runners::Launcher;

/// All that is known of the host without looking at its resources again. `problems` are those of
/// the undo.
pub fn check_of(list: &UndoList, problems: Vec<String>) -> HostCheck {
    HostCheck {
        problems,
        unseen: Vec::new(),
        left_running: list.left_running(),
        overwritten: list.overwritten.clone(),
        abandoned: list.abandoned().to_vec(),
        nothing_to_undo: list.entries().is_empty(),
    }
}

/// Adds how the host differs from its first fingerprint. Not being able to tell is a problem too.
pub fn compare(
    bundle: &Bundle,
    list: &UndoList,
    check: &mut HostCheck,
    launcher: &mut Launcher,
    observer: Observer,
) {
    // If the bundle cannot be mended, reading the fingerprint says so.
    let _ = list.mend_bundle();

    if let Err(error) = add_differences(bundle, list, check, launcher, observer) {
        let problem = format!("the host could not be checked: {error:#}");
        check.problems.push(problem);
    }
}

fn add_differences(
    bundle: &Bundle,
    list: &UndoList,
    check: &mut HostCheck,
    launcher: &mut Launcher,
    observer: Observer,
) -> Result<()> {
    let mut first = first_fingerprint(bundle, list)?;
    let secrets = first.unveil(list.secrets())?;
    if let Some(gone) = list.lost_program() {
        first.call_this_program_for(gone)?;
    }
    check.unseen = first.unseen();

    let mut differences = first.compare_with_host(bundle, &secrets, launcher, observer)?;
    for difference in &mut differences {
        secrets.scrub_in_place(difference);
    }

    first.sync()?;
    check.problems.extend(differences);
    Ok(())
}

/// Reads the first fingerprint, and puts the vault's spare in place of one that is damaged.
fn first_fingerprint(bundle: &Bundle, list: &UndoList) -> Result<Fingerprint> {
    let damage = match Fingerprint::read_first(bundle) {
        Ok(first) => return Ok(first),
        Err(damage) => damage,
    };
    let Some(vault) = list.vault() else {
        return Err(damage);
    };
    let Ok(spare) = Fingerprint::read_first(&Bundle::at(vault.root())) else {
        return Err(damage);
    };

    // The host can be compared with the spare even if the bundle has no room for it.
    let _ = bundle.folder().write_copy(BEFORE, &vault.path(BEFORE));
    Ok(spare)
}
