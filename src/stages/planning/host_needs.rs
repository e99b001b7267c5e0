//! What a suite asks of the host. A lack either refuses the run, or gives a warning.

use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::inputs::PlanInputs;
use super::judged;
use super::prober::Prober;
use super::resolver::Resolver;
use crate::host::tree::is_in_memory;
use crate::host::user_state;
use crate::model::{Availability, Notice, Suite};
use crate::runners::free_bytes;
use crate::stages::error::StageResult;
use crate::suite::is_this_system;

/// Whether a suite's or a tool's list of platforms leaves out this one. An empty list has them all.
pub fn leaves_out_this_system(platforms: &[String]) -> bool {
    !platforms.is_empty() && !platforms.iter().any(|name| is_this_system(name))
}

/// Fails if the suite is only for other platforms.
pub fn check_platform(suite: &Suite) -> Result<()> {
    if leaves_out_this_system(&suite.host.platforms) {
        let name = &suite.about.name;
        let platforms = suite.host.platforms.join(" and ");
        bail!("the suite `{name}` works only on {platforms}. Run it there.");
    }
    Ok(())
}

/// Fails unless each of the suite's own probes succeeds.
pub fn check_requirements(resolver: &Resolver, prober: &mut Prober) -> StageResult {
    let suite = &resolver.suite;
    for step in &suite.requires {
        let values = resolver.values(None, None);
        let command = resolver.command(&step.command, &suite.settings, &values);
        if let Availability::Unsupported(why) = prober.ask(step, command)? {
            let name = &suite.about.name;
            return Err(anyhow!("the suite `{name}` cannot run here: {why}").into());
        }
    }
    Ok(())
}

/// What this host lacks of all that the suite asks for, and can do without.
pub fn notices(suite: &Suite, given: &PlanInputs) -> Vec<Notice> {
    let needs = &suite.host;
    let root = given.bundle.root();
    let mut notices = Vec::new();

    if needs.elevated && !given.environment.elevated {
        notices.push(Notice::NotElevated);
    }
    if let Some(wanted) = needs.memory
        && let Some(found) = given.environment.memory_total_bytes
        && found < wanted
    {
        notices.push(Notice::LittleMemory { found, wanted });
    }
    if let Some(wanted) = needs.free_disk
        && let Some(found) = root.ancestors().find_map(|folder| free_bytes(folder).ok())
        && found < wanted
    {
        notices.push(Notice::LittleDisk { found, wanted });
    }
    if !suite.resources.is_empty() && !has_disk_for_backups(root) {
        notices.push(Notice::BackupsInMemory);
    }

    notices.extend(judged::profiler_notice(suite));
    notices
}

/// Whether a backup can outlast a power cut, either in the bundle or in the vault.
fn has_disk_for_backups(bundle: &Path) -> bool {
    !is_in_memory(bundle) || user_state::folder().is_ok_and(|folder| !is_in_memory(&folder))
}
