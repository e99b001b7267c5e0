//! Finds out whether a repository has C in its Go packages.

use std::fs;
use std::path::Path;
use std::sync::atomic::Ordering;

use lazy_regex::regex_is_match;
use memchr::memmem;

use super::lookup::entries_of;
use super::place::{CgoUse, Place};

fn needs_cgo(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    if extension == "swig" || extension == "swigcxx" {
        return true;
    }
    if extension != "go" || !file.is_file() {
        return false;
    }
    let code = fs::read(file).unwrap_or_default();
    memmem::find(&code, br#""C""#).is_some()
        && regex_is_match!(
            r#"(?m)(\bimport[\s(]*|^\s*)"C"\s*($|[;)/])"#,
            &String::from_utf8_lossy(&code)
        )
}

fn holds_cgo(folder: &Path) -> bool {
    entries_of(folder).iter().any(|path| {
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if !is_folder {
            return needs_cgo(path);
        }
        !path.ends_with(".git") && !path.ends_with("node_modules") && holds_cgo(path)
    })
}

/// Looks at a new copy, since its revision may use cgo though the work tree does not.
pub fn survey_copy(place: &Place) {
    let has_go = place
        .work_tree
        .files()
        .any(|file| file.extension().is_some_and(|ending| ending == "go"));
    if has_go && !is_used(place) && holds_cgo(&place.top) {
        place.work_tree.cgo.in_a_copy.store(true, Ordering::Relaxed);
    }
}

pub fn is_used(place: &Place) -> bool {
    let CgoUse {
        in_work_tree,
        in_a_copy,
    } = &*place.work_tree.cgo;
    let search = || {
        place
            .work_tree
            .files()
            .any(|file| needs_cgo(&place.root().join(file)))
    };
    *in_work_tree.get_or_init(search) || in_a_copy.load(Ordering::Relaxed)
}
