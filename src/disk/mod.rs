//! The one way to write and remove files.
//!
//! A place is either benchgate's own, as a bundle or a private copy is, or it is the user's. An
//! [`OwnFolder`] writes in the first kind, and never follows a link out of it. The second kind
//! takes an [`Output`], which only [`Outputs`] hands out, after it has ruled out a clash with what
//! the command reads and with what is not benchgate's. Both kinds of write are on the disk when
//! they return.

mod ledger;
mod likeness;
mod outputs;
mod own_folder;
mod places;
mod replacement;
mod syncing;

pub use self::ledger::{LEDGER, Ledger};
pub use self::outputs::{Need, Output, Outputs, Right, is_stream};
pub use self::own_folder::{Batch, OwnFolder};
pub use self::places::{
    hash_of_place, is_same_place, metadata_if_present, real_place, with_real_parents,
};
pub use self::replacement::{PARTIAL_PREFIX, fill_with_json};
pub use self::syncing::{create_folders, sync_every_volume, sync_folder, sync_volume_of};
