//! The paths of which every copy gets head's version, and those that each is meant to keep.

use std::path::PathBuf;

use super::resolver::Resolver;
use crate::model::{Template, ToolId, normalised};

impl Resolver {
    /// The files and folders that the tool's copy gets from head, from the top of the copy.
    pub fn same_paths(&self, tool: ToolId) -> Vec<PathBuf> {
        self.paths_from_top(&self.suite.same, tool)
    }

    /// The files and folders that are meant to differ between the copies, from the top of the
    /// tool's. The path of the top itself is empty.
    pub fn own_paths(&self, tool: ToolId) -> Vec<PathBuf> {
        self.paths_from_top(&self.suite.own, tool)
    }

    fn paths_from_top(&self, templates: &[Template], tool: ToolId) -> Vec<PathBuf> {
        let from_top = |template| self.path_from_top(template, tool);
        templates.iter().filter_map(from_top).collect()
    }

    /// A path into the tool's copy or into its work tree, from the top of that.
    fn path_from_top(&self, template: &Template, tool: ToolId) -> Option<PathBuf> {
        let copy = self.copies.get(&tool)?;
        let path = normalised(&self.path(template, &self.values(Some(tool), None))?);
        let within = path
            .strip_prefix(&copy.top)
            .or(path.strip_prefix(&copy.repository.root));
        Some(within.ok()?.to_owned())
    }
}
