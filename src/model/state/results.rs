//! What a group knows of its named results beside their values: their full names, and how finely they are printed.

use std::collections::HashMap;

use super::{GroupState, RunState};
use crate::model::ids::GroupId;
use crate::model::named::{NamedResult, ResultNotes};

impl GroupState {
    /// The name of a result with its package or file, and with all else that its harness printed of it.
    pub fn full_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.full_names.get(name).map_or(name, String::as_str)
    }

    pub fn names_by_full_name(&self) -> HashMap<&str, &str> {
        let names = self.results.iter().map(|result| result.name.as_str());
        names.map(|name| (self.full_name(name), name)).collect()
    }
}

impl RunState {
    /// The group must be one of the plan.
    pub(super) fn add_results(
        &mut self,
        id: GroupId,
        results: &[NamedResult],
        notes: &ResultNotes,
    ) {
        self.rename_results(id, notes);

        let group = &mut self.groups[id];
        group.results.extend(results.iter().cloned());
        group.full_names.extend(notes.full_names.clone());
        group.last_digits.extend(notes.last_digits.iter().copied());
        group
            .unread_units
            .extend(notes.unread_units.iter().cloned());
    }

    fn rename_results(&mut self, id: GroupId, notes: &ResultNotes) {
        if notes.renamed.is_empty() {
            return;
        }
        let group = &mut self.groups[id];
        for name in notes.renamed.keys() {
            group.full_names.remove(name);
        }

        // An error is kept under the name of a result, or under the label of one of its figures.
        let mut new_keys: HashMap<String, String> = notes.renamed.clone().into_iter().collect();
        for mut result in std::mem::take(&mut group.results) {
            if let Some(name) = notes.renamed.get(&result.name) {
                let label = result.label();
                result.name.clone_from(name);
                new_keys.insert(label, result.label());
            }
            group.results.insert(result);
        }

        for cell in &self.plan.groups[id].cells {
            let errors = &mut self.cells[*cell].result_errors;
            *errors = std::mem::take(errors)
                .into_iter()
                .map(|(key, error)| (new_keys.get(&key).cloned().unwrap_or(key), error))
                .collect();
        }
    }
}
