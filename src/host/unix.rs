//! What Linux and macOS have their own way of doing.

mod attributes;
mod files;
mod machine;
mod user;

pub use self::attributes::{attributes, extended_attributes, is_locked, set_attributes, unlock};
pub use self::files::{
    create_link, create_private_file, create_private_folder, create_special, extents, identify,
    is_executable, open_to_read, open_to_rewrite, special_content, stamp,
};
pub use self::machine::{
    cpu_power, drives, filesystem_of, forbids_programs, load_average, machine_folder, mounts,
    room_at,
};
pub use self::user::{is_anothers, is_elevated, user_tag};
