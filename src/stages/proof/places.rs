//! Whose place a path is in, as one side sees it.

use std::path::{Path, PathBuf};

use crate::disk::real_place;
use crate::model::ToolId;
use crate::stages::planning::Resolver;

/// Where a path lies. Each part that it holds leads there from the top of its place.
pub enum Place<'a> {
    /// In the side's copy.
    Copy(&'a Path),
    /// Beside the side's copy, where no other side goes.
    Private(&'a Path),
    OtherSide(ToolId),
    /// Where builds run, and nothing is while commands do.
    Building,
    /// In the real work tree, but not in Git's own folder.
    WorkTree(&'a Path),
    Outside,
}

/// The places that matter to one side, with their links resolved as those of a trace are.
#[derive(Clone)]
pub struct Places {
    pub tool: ToolId,
    pub top: PathBuf,
    pub root: PathBuf,
    /// The folders that are private to each side, this one included.
    homes: Vec<(ToolId, PathBuf)>,
    building: Option<PathBuf>,
    /// The run's own files may lie in the work tree, and are no part of it.
    workspace: PathBuf,
    /// This side's folders in every form in which its files may hold them.
    pub own_spellings: Vec<PathBuf>,
}

pub fn is_of_git(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

impl Places {
    pub fn of(resolver: &Resolver, tool: ToolId) -> Self {
        let copy = &resolver.copies[&tool];
        let mut homes = Vec::new();
        let mut own_spellings = Vec::new();
        for (&side, its_copy) in &resolver.copies {
            let home = its_copy.place().home().to_owned();
            for folder in [home, its_copy.temporary_folder.clone()] {
                let real = real_place(&folder);
                if side == tool {
                    own_spellings.extend([folder, real.clone()]);
                }
                homes.push((side, real));
            }
        }
        own_spellings.dedup();

        Self {
            tool,
            top: real_place(&copy.top),
            root: real_place(&copy.repository.root),
            homes,
            building: resolver.building_place(tool).as_deref().map(real_place),
            workspace: real_place(&resolver.workspace()),
            own_spellings,
        }
    }

    pub fn of_path<'a>(&self, path: &'a Path) -> Place<'a> {
        if let Ok(within) = path.strip_prefix(&self.top) {
            return Place::Copy(within);
        }
        for (side, home) in &self.homes {
            match path.strip_prefix(home) {
                Ok(within) if *side == self.tool => return Place::Private(within),
                Ok(_) => return Place::OtherSide(*side),
                Err(_) => {}
            }
        }
        if let Some(building) = &self.building
            && path.starts_with(building)
        {
            return Place::Building;
        }

        match path.strip_prefix(&self.root) {
            Ok(within) if !is_of_git(within) && !path.starts_with(&self.workspace) => {
                Place::WorkTree(within)
            }
            _ => Place::Outside,
        }
    }
}
