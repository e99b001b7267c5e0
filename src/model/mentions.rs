//! The paths that a command names, what it names each for, and the command with some of them moved.
//!
//! A script is followed as far as that can be done without running it: through its variables, its
//! `cd`s, its wrappers and the scripts of further shells.

mod arguments;
mod calls;
mod letters;
mod moving;
mod scan;
mod scope;
#[cfg(all(test, unix))]
mod tests;

use std::path::PathBuf;

pub use self::calls::has_ending_of_code;
use self::letters::Spot;
use super::command::Command;

/// What a command names a path for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It is started.
    Program,
    /// An interpreter is given it to run.
    Script,
    /// Code is looked for there, as in a class path or the folder of `make -C`.
    CodeFolder,
    /// The command asks whether it is there, as `test -f` does.
    Tested,
    /// It is any other argument, or the file of a redirection.
    Data,
}

/// How a path was written.
#[derive(Clone, Debug, PartialEq)]
pub enum Spelling {
    /// It has a separator or a dot.
    Path,
    /// It has neither, and so may be any word.
    Word,
    /// It is the name of a program, which is looked for on `PATH`.
    Searched,
    /// It has wildcards. This is the whole path, with every other sign escaped.
    Pattern(PathBuf),
}

/// One place at which a command names what may be a path.
#[derive(Clone, Debug)]
pub struct Mention {
    /// It is absolute and normalised, unless it is the name of a program on `PATH`.
    pub path: PathBuf,
    pub usage: Usage,
    pub spelling: Spelling,
    /// No program of the command has run when this path is used.
    pub comes_first: bool,
    /// Where it is written. There are none if it only follows from what is written.
    spots: Vec<Spot>,
}

impl Mention {
    /// A data file that a setting gives a command, and that is not among its words.
    pub fn of_data(path: PathBuf) -> Self {
        Self {
            path,
            usage: Usage::Data,
            spelling: Spelling::Path,
            comes_first: true,
            spots: Vec::new(),
        }
    }
}

impl Usage {
    /// Whether what is at the path is run.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Program | Self::Script | Self::CodeFolder)
    }
}

impl Command {
    /// All that may be a path in the command and in the values of these of its variables, in order.
    pub fn mentions(&self, variables: &[&str]) -> Vec<Mention> {
        scan::mentions_of(self, variables)
    }
}
