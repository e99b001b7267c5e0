//! Putting the host back: at teardown, by the launcher of a killed run, and on request much later.

mod after_death;
mod host_check;
mod late;
mod on_request;
mod other_host;
mod overwritten;
mod recording;
mod undoing;

pub use self::after_death::restore_after_death;
pub(super) use self::host_check::{check_of, compare};
pub(super) use self::late::restore_before_resuming;
pub use self::late::{Restoration, Unrestored};
pub use self::on_request::{RestoreOptions, restore, revive, verify};
pub(super) use self::other_host::refuse_other_host;
pub use self::overwritten::overwritten_note;
pub(super) use self::undoing::{UndoObserver, reserve_room, undo_all};
