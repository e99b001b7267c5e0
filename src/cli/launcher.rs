//! This binary as a launcher: it runs the engine's commands, and puts the host back if the engine is killed.

use std::cell::RefCell;
use std::io;

use crate::bundle::Bundle;
use crate::bundle::lock::Lock;
use crate::host::Vault;
use crate::model::Exit;
use crate::runners::Guard;
use crate::runners::server::{self, Disconnect};
use crate::stages::recovery;

/// The run that the launcher watches over.
struct Watched {
    guard: Guard,
    /// While these are held, no other run starts on a host that is not put back yet.
    _locks: Vec<Lock>,
}

impl Watched {
    fn take(guard: Guard) -> io::Result<Self> {
        let mut locks = Vec::new();
        for stem in &guard.locks {
            locks.push(Lock::guard(stem)?);
        }
        Ok(Self {
            guard,
            _locks: locks,
        })
    }

    fn restore_host(&self) {
        let Some(root) = &self.guard.bundle else {
            return;
        };
        let bundle = Bundle::at(&**root);
        let vault = self.guard.vault.as_deref().and_then(Vault::at);
        // Nobody is left to tell. What fails stays on the undo list, where `status` finds it.
        let _ = recovery::restore_after_death(&bundle, vault, &self.guard.secrets);
    }
}

pub fn serve() -> Exit {
    let watched = RefCell::new(None);
    let watch = |guard| {
        watched.replace(Some(Watched::take(guard)?));
        Ok(())
    };
    let finish = |disconnect| {
        if disconnect == Disconnect::EngineDied
            && let Some(watched) = &*watched.borrow()
        {
            watched.restore_host();
        }
    };
    match server::serve(watch, finish) {
        Ok(()) => Exit::Done,
        Err(_) => Exit::OwnFailure,
    }
}
