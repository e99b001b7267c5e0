//! This binary as a launcher: it runs the engine's commands, and puts the host back if the engine is killed.

use std::cell::RefCell;

use crate::bundle::Bundle;
use crate::bundle::lock::Lock;
use crate::host::Vault;
use crate::model::Exit;
use crate::runners::Guard;
use crate::runners::server::{self, Disconnect};
use crate::stages::recovery;

pub fn serve() -> Exit {
    let held: RefCell<(Vec<Lock>, Option<Guard>)> = RefCell::default();
    let guard = |guard: Guard| {
        let locks = guard
            .locks
            .iter()
            .map(|stem| Lock::guard(stem))
            .collect::<Result<_, _>>()?;
        held.replace((locks, Some(guard)));
        Ok(())
    };
    let finish = |disconnect| {
        if let Some(Guard {
            bundle: Some(bundle),
            vault,
            secrets,
            ..
        }) = &held.borrow().1
            && disconnect == Disconnect::EngineDied
        {
            // Nobody is left to tell. What fails stays on the undo list, where `status` finds it.
            let _ = recovery::restore_after_death(
                &Bundle::at(&**bundle),
                vault.as_deref().and_then(Vault::at),
                secrets,
            );
        }
    };
    server::serve(guard, finish).map_or(Exit::OwnFailure, |()| Exit::Done)
}
