//! The names that a suite gives its cells.

use std::collections::HashMap;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::model::{
    Bindings, CellId, Naming, Placeholder, Plan, Template, placeholder_for, value_text,
};

/// Names each cell whose run has a `label` or a `typed` command.
pub fn name_cells(resolver: &mut Resolver) {
    let mut namesakes: HashMap<_, Vec<(CellId, Naming)>> = HashMap::new();
    for cell in resolver.plan.cells.keys() {
        let Some(naming) = naming_of(CellSource::of(resolver, cell)) else {
            continue;
        };
        let group = resolver.plan.group_of(cell);
        let place = (
            group.stage,
            group.case.clone(),
            group.target,
            naming.name.clone(),
        );
        namesakes.entry(place).or_default().push((cell, naming));
    }

    for cells in namesakes.into_values() {
        name_apart(resolver.plan_mut(), cells);
    }
}

/// Names cells that have the same name. If there are several, their labels tell them apart.
fn name_apart(plan: &mut Plan, namesakes: Vec<(CellId, Naming)>) {
    let is_shared = namesakes.len() > 1;
    let mut tools = namesakes.iter().map(|(cell, _)| plan.cells[*cell].tool);
    let first_tool = tools.next();
    let has_several_tools = tools.any(|tool| Some(tool) != first_tool);

    for (cell, mut naming) in namesakes {
        if is_shared {
            let mut marks = Vec::new();
            if has_several_tools {
                marks.push(plan.tool_of(cell).id.clone());
            }
            for (name, value) in &plan.cells[cell].params {
                marks.push(format!("{name} = {}", value_text(value)));
            }
            naming.label += &format!(" ({})", marks.join(", "));
        }
        plan.cells[cell].naming = Some(Box::new(naming));
    }
}

fn naming_of(source: CellSource) -> Option<Naming> {
    let run = source.run;
    if run.label.is_none() && run.typed.is_none() {
        return None;
    }

    let values = values_for_names(source);
    let fill = |template: &Template| {
        let filled = template.fill(&values);
        source.resolver.secrets.scrub(&filled).into_owned()
    };

    let name = match &run.label {
        Some(label) => fill(label),
        None => run.tool.clone(),
    };
    let mut naming = Naming {
        label: name.clone(),
        name,
        ..Naming::default()
    };
    if let Some(typed) = &run.typed {
        naming.typed = Some(fill(typed));
        for (name, value) in &source.settings.env {
            naming.environment.insert(name.clone(), fill(value));
        }
    }
    Some(naming)
}

/// The values that a name may show. A variable of the operator's may hold a secret, and a name goes
/// into every report, so a variable stands as its placeholder.
fn values_for_names(source: CellSource) -> Bindings {
    let values = source.values();
    let mut values = values.with_variables_veiled().unwrap_or(values);
    values.retain(|name| {
        matches!(
            name,
            Placeholder::Param(_) | Placeholder::Var(_) | Placeholder::Tool
        )
    });

    for name in &source.resolver.suite.env_names {
        values.set(Placeholder::Env(name.clone()), placeholder_for(name));
    }
    values
}
