//! The words in which a fingerprint records the entries of a tree.
//!
//! A stored fingerprint is compared with a new one by these words, so they must never change.

use std::path::Path;

use crate::host::item::{Attributes, Content, Detail, Item};
use crate::model::{sha256_of, text_of};

/// A path as a fingerprint of this detail spells it.
pub fn name_of(path: &Path, detail: Detail) -> String {
    match detail {
        Detail::Basic => path.display().to_string(),
        Detail::Full => text_of(path),
    }
}

/// The owner and the extended attributes, each after a comma, as far as there are any.
fn further_attributes(attributes: &Attributes) -> String {
    let mut text = String::new();
    if let Some((user, group)) = attributes.owner {
        text += &format!(", owner {user}:{group}");
    }
    if let Some(extended) = &attributes.extended
        && !extended.is_empty()
    {
        let hash = sha256_of(serde_json::json!(extended).to_string());
        text += &format!(", extended attributes {}", &hash[..16]);
    }
    text
}

pub fn describe(item: &Item, detail: Detail) -> String {
    let further = further_attributes(&item.attributes);
    let attributes = format!("mode {:o}{further}", item.attributes.mode);

    if item.unreadable.is_some() {
        // This is all that can be seen of it, so that most changes to it still show.
        let size = item.size;
        let (seconds, nanoseconds) = item.modified;
        return format!(
            "closed, {attributes}, {size} bytes, modified at {seconds}.{nanoseconds:09}"
        );
    }

    match &item.content {
        Content::Folder => format!("a folder, {attributes}"),
        Content::File { sha256 } => {
            let sha256 = sha256.as_deref().unwrap_or_default();
            format!("a file, {attributes}, SHA-256 {sha256}")
        }
        Content::Link { target } => {
            format!("a link to {}{further}", name_of(target.path(), detail))
        }
        _ if detail == Detail::Basic => "a special file or a mount point".to_owned(),
        Content::Pipe => format!("a pipe, {attributes}"),
        Content::Socket => format!("a socket, {attributes}"),
        Content::Device { number, .. } => format!("the device {number:#x}, {attributes}"),
        Content::MountPoint | Content::Unknown => "a mount point".to_owned(),
    }
}
