//! Whose file it is that a side has used, and whether that casts a doubt on the side.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::authors::{Author, Authors};
use super::contents::Contents;
use super::naming::{Mention, NamedData};
use super::places::{Place, Places, is_of_git};
use super::setups::SetupProducts;
use super::usage::{Usage, UsedPath};
use crate::languages::Knowledge;
use crate::model::{ChangeTime, DoubtCause, Plan, ToolId, Writer};

/// How a program, an object file, an archive of those, or a script begins.
const STARTS_OF_PROGRAMS: [&[u8]; 3] = [b"\x7fELF", b"!<ar", b"#!"];

/// Whose a file is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// It is the revision's, or was made by the side's own build or hooks.
    Own,
    LaidIn,
    /// The user shares it on purpose.
    Input,
    /// It is in a dependency folder, or in a toolchain's store.
    Dependency,
    Elsewhere,
    InDoubt(DoubtCause),
}

/// All that it takes to tell whose files one side has used.
pub struct Examiner<'a> {
    pub plan: &'a Plan,
    pub places: &'a Places,
    pub named: &'a NamedData,
    pub laid_in: &'a [PathBuf],
    pub authors: &'a Authors,
    pub setup_products: &'a SetupProducts,
    pub knowledge: &'a Knowledge,
    pub contents: &'a mut Contents,
}

fn starts_like_a_program(path: &Path) -> bool {
    let mut start = [0; 4];
    let is_read = File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok());
    is_read
        && STARTS_OF_PROGRAMS
            .iter()
            .any(|mark| start.starts_with(mark))
}

/// The doubt on a side that uses what this author has written, unless that is the side itself.
pub fn doubt_on_work_of(author: Author, tool: ToolId, plan: &Plan) -> Option<DoubtCause> {
    if author.side() == Some(tool) {
        return None;
    }
    let id = |side: ToolId| plan.tools[side].id.clone();
    let writer = match author {
        Author::Build(side) => Writer::Build(id(side)),
        Author::Setup(side) => Writer::Setup(id(side)),
        Author::Run(side) => Writer::Run(id(side)),
        Author::Rounds => Writer::Rounds,
        Author::EarlierRun => Writer::EarlierRun,
    };
    Some(DoubtCause::WrittenBy { writer })
}

impl Examiner<'_> {
    fn in_other_copy(&self, side: ToolId) -> DoubtCause {
        DoubtCause::InOtherCopy {
            side: self.plan.tools[side].id.clone(),
        }
    }

    /// The origin of a file whose contents, as they were changed at this time, the side's run used.
    pub fn of_run(&mut self, path: &Path, used: &UsedPath, changed: ChangeTime) -> Origin {
        match self.places.of_path(path) {
            Place::OtherSide(side) => Origin::InDoubt(self.in_other_copy(side)),
            Place::Building => Origin::InDoubt(DoubtCause::AtBuildingPlace),
            Place::Copy(within) if is_of_git(within) => Origin::Elsewhere,
            _ if self.is_built_from_work_tree(path, changed) => {
                Origin::InDoubt(DoubtCause::BuiltFromWorkTree)
            }
            _ if self.knowledge.is_shared(path) => Origin::Dependency,
            Place::Copy(within) if self.laid_in.iter().any(|laid| within.starts_with(laid)) => {
                Origin::LaidIn
            }
            Place::Copy(within) if used.is_code() && self.is_taken_over(path, within) => {
                Origin::InDoubt(DoubtCause::BuiltFromWorkTree)
            }
            Place::Copy(_) | Place::Private(_) => Origin::Own,
            place => match self.by_author(path, used, changed) {
                Some(origin) => origin,
                None => self.of_older_file(path, place, used),
            },
        }
    }

    /// Whether a file of the copy is one of the work tree that a hook names, and so has copied. Hooks
    /// are not traced, as a server that one starts would stay so.
    fn is_taken_over(&mut self, path: &Path, within: &Path) -> bool {
        let places = self.places;
        let named = self.named.by_hooks.iter();
        let mut in_work_tree = named.filter(|named| named.starts_with(&places.root));
        in_work_tree.any(|named| {
            let original = if named.is_dir() {
                places.root.join(within)
            } else {
                named.clone()
            };
            original.starts_with(named)
                && self.contents.of(&original, places) == self.contents.of(path, places)
        })
    }

    /// What a side has installed outside its copy is the project's code too, but is judged by its author.
    fn is_built_from_work_tree(&self, path: &Path, changed: ChangeTime) -> bool {
        let is_private = matches!(
            self.places.of_path(path),
            Place::Copy(_) | Place::Private(_)
        );
        let is_older = is_private || self.authors.of(path, changed).is_none();
        is_older && self.knowledge.is_built_from_work_tree(path)
    }

    /// The origin of a file outside the copies that a side has changed.
    fn by_author(&self, path: &Path, used: &UsedPath, changed: ChangeTime) -> Option<Origin> {
        let author = self.authors.of(path, changed)?;
        // A setup runs for every side, so each makes in turn the one input that all of them name.
        let is_named_data = !used.is_code() && self.named.by_timed_command(path).is_some();
        let is_of_revision = self.named.hooks_use_copy && self.setup_products.differ(path);
        if is_named_data && matches!(author, Author::Setup(_)) && !is_of_revision {
            return Some(Origin::Input);
        }
        match doubt_on_work_of(author, self.places.tool, self.plan) {
            Some(cause) => Some(Origin::InDoubt(cause)),
            None => Some(Origin::Own),
        }
    }

    /// The origin of a file outside the copies that no side has changed.
    fn of_older_file(&mut self, path: &Path, place: Place, used: &UsedPath) -> Origin {
        let is_named = self.named.by_anything(path);
        if is_named && !used.is_code() {
            return Origin::Input;
        }
        let Place::WorkTree(within) = place else {
            return Origin::Elsewhere;
        };

        // A formatter or a test runner is given source as its input. Where that is the side's own
        // file over again, the work is right whether or not it is run.
        let is_given = self.named.by_timed_command(path) == Some(Mention::Itself)
            && !self.places.top.join(within).exists();
        let may_be_data = is_named || !used.is_code();
        let is_harmless = is_given || (may_be_data && self.is_as_in_copy(path, within));
        if is_harmless && !used.is_executed {
            return Origin::Input;
        }
        Origin::InDoubt(DoubtCause::RunUsedWorkTree)
    }

    fn is_as_in_copy(&mut self, path: &Path, within: &Path) -> bool {
        let own = self.contents.of(&self.places.top.join(within), self.places);
        own.is_some() && own == self.contents.of(path, self.places)
    }

    /// The doubt that comes of a file which the side's build used, if any does. `usage` is that of
    /// the side's run.
    pub fn of_build(
        &mut self,
        path: &Path,
        changed: ChangeTime,
        usage: &Usage,
    ) -> Option<DoubtCause> {
        let place = self.places.of_path(path);
        match place {
            Place::OtherSide(side) => return Some(self.in_other_copy(side)),
            Place::Copy(_) | Place::Private(_) | Place::Building => return None,
            Place::WorkTree(_) | Place::Outside => {}
        }
        if self.knowledge.is_shared(path) || self.knowledge.source_of(path).is_some() {
            return None;
        }
        if let Some(author) = self.authors.of(path, changed) {
            return doubt_on_work_of(author, self.places.tool, self.plan);
        }

        let Place::WorkTree(within) = place else {
            return None;
        };
        let is_code_for = |program: &PathBuf| self.knowledge.is_code_for(program, path);
        let is_code = starts_like_a_program(path) || usage.programs.iter().any(is_code_for);
        let is_only_in_work_tree = !self.places.top.join(within).exists();
        let is_shared_data = is_only_in_work_tree && self.named.by_anything(path);
        if !is_code && (is_shared_data || self.is_as_in_copy(path, within)) {
            return None;
        }
        Some(DoubtCause::BuildUsedWorkTree)
    }
}
