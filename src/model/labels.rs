//! The names by which the groups and the cells of a plan are shown.

use super::design::Purpose;
use super::ids::{CellId, GroupId};
use super::key::value_text;
use super::plan::Plan;

/// A parameter in few letters: a word speaks for itself, and a number needs its name.
fn brief((name, value): (&String, &serde_json::Value)) -> String {
    match value.as_str() {
        Some(text) if is_word(text) => text.to_owned(),
        _ => format!("{name}={}", value_text(value)),
    }
}

fn is_word(text: &str) -> bool {
    let starts_with_digit = text.starts_with(|first: char| first.is_ascii_digit());
    text.contains(char::is_alphabetic) && !starts_with_digit
}

impl Plan {
    /// The case, with the parameters that tell this group from its others.
    pub fn case_label(&self, group: GroupId) -> String {
        let group = &self.groups[group];
        let varying = group
            .params
            .iter()
            .filter(|(name, _)| group.varying.contains(name));

        let mut parts = vec![group.case.clone()];
        parts.extend(varying.map(brief));
        match group.design.purpose {
            Purpose::Candidate { tool, .. } => parts.push(format!("at {}", self.tools[tool].id)),
            Purpose::Confirmation { tool } => {
                parts.push(format!("confirming {}", self.tools[tool].id));
            }
            Purpose::Compare | Purpose::History | Purpose::Ends | Purpose::Unknown(_) => {}
        }
        parts.join(" ")
    }

    /// The case label, with the target if there are several.
    pub fn group_label(&self, group: GroupId) -> String {
        let case = self.case_label(group);
        if !self.has_several_targets() {
            return case;
        }
        let target = &self.targets[self.groups[group].target];
        format!("{case} on {}", target.id)
    }

    /// What tells a cell from the others of its group.
    pub fn cell_label(&self, cell: CellId) -> String {
        if let Some(naming) = &self.cells[cell].naming {
            return naming.label.clone();
        }
        let label = format!("{} {}", self.tool_of(cell).id, self.variant_label(cell));
        label.trim_end().to_owned()
    }

    /// What tells a cell from the others of its tool.
    pub fn variant_label(&self, cell: CellId) -> String {
        let cell = &self.cells[cell];
        match &cell.naming {
            Some(naming) if !cell.variant.is_empty() => naming.label.clone(),
            _ => cell.variant.iter().map(brief).collect::<Vec<_>>().join(" "),
        }
    }

    /// What tells a cell from all others.
    pub fn cell_name(&self, cell: CellId) -> String {
        let stage = &self.stage_of(cell).id;
        let group = self.group_label(self.cells[cell].group);
        format!("{stage} / {group} / {}", self.cell_label(cell))
    }
}
