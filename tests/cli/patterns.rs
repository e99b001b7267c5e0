//! Holds the regular expressions of the source to the tables that a release has.
//!
//! The dependencies of the tests switch on all of Unicode, so no other test would see the panic.

use crate::writers::files_with;

#[test]
fn no_pattern_names_a_unicode_property() {
    let files = files_with(r"\\[pP]\{");
    assert!(files.is_empty(), "write [^\\W\\d_] for a letter: {files:?}");
}
