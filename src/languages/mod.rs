//! What a language or toolchain needs so that each copy of a repository runs its own code, with the
//! dependencies that the operator has installed. A language is one file, and its entry in
//! [`LANGUAGES`].

mod build_programs;
mod c;
mod cargo;
mod cgo;
mod furnishing;
mod go;
mod installer;
mod java;
mod knowledge;
mod language;
mod ledger;
mod lender;
mod lookup;
mod mirror;
mod node;
mod perl;
mod pins;
mod place;
mod python;
mod relocation;
mod requirement;
mod ruby;
mod shell;
mod surroundings;
mod variables;

pub use self::build_programs::habits_of;
pub use self::furnishing::{furnish, holds_dependencies, is_lent};
pub use self::go::{must_build_again, note_command};
pub use self::knowledge::Knowledge;
use self::language::Language;
pub use self::ledger::lent_paths;
pub use self::place::{Place, WorkTree};
pub use self::surroundings::{side_mark, surroundings};

/// Every language and toolchain that benchgate knows.
const LANGUAGES: [Language; 9] = [
    shell::LANGUAGE,
    c::LANGUAGE,
    cargo::LANGUAGE,
    go::LANGUAGE,
    java::LANGUAGE,
    node::LANGUAGE,
    perl::LANGUAGE,
    python::LANGUAGE,
    ruby::LANGUAGE,
];
