//! The names that a suite gives its cells.

use std::collections::HashMap;

use super::resolver::Resolver;
use super::source::CellSource;
use crate::model::{CellId, Naming, Placeholder, Template, placeholder_for, value_text};

fn naming_of(source: CellSource) -> Option<Naming> {
    let run = source.run;
    if run.label.is_none() && run.typed.is_none() {
        return None;
    }
    // A variable of the operator's may hold a secret, and a name goes into every report.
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
    let fill = |template: &Template| {
        source
            .resolver
            .secrets
            .scrub(&template.fill(&values))
            .into_owned()
    };
    let name = run.label.as_ref().map_or_else(|| run.tool.clone(), fill);
    let variables = source.settings.env.iter().filter(|_| run.typed.is_some());
    let environment = variables
        .map(|(name, value)| (name.clone(), fill(value)))
        .collect();
    Some(Naming {
        label: name.clone(),
        name,
        typed: run.typed.as_ref().map(fill),
        environment,
    })
}

pub fn name_cells(resolver: &mut Resolver) {
    let plan = &resolver.plan;
    let named = plan
        .cells
        .keys()
        .filter_map(|cell| Some((cell, naming_of(CellSource::of(resolver, cell))?)));
    let mut namesakes: HashMap<_, Vec<(CellId, Naming)>> = HashMap::new();
    for (cell, naming) in named {
        let group = plan.group_of(cell);
        let place = (
            group.stage,
            group.case.clone(),
            group.target,
            naming.name.clone(),
        );
        namesakes.entry(place).or_default().push((cell, naming));
    }
    for cells in namesakes.into_values() {
        let has_several_tools = cells.iter().any(|(cell, _)| {
            resolver.plan.cells[*cell].tool != resolver.plan.cells[cells[0].0].tool
        });
        let is_shared = cells.len() > 1;
        for (cell, mut naming) in cells {
            let plan = resolver.plan_mut();
            if is_shared {
                let tool = has_several_tools.then(|| plan.tool_of(cell).id.clone());
                let params = plan.cells[cell]
                    .params
                    .iter()
                    .map(|(name, value)| format!("{name} = {}", value_text(value)));
                naming.label += &format!(
                    " ({})",
                    Vec::from_iter(tool.into_iter().chain(params)).join(", ")
                );
            }
            plan.cells[cell].naming = Some(naming.into());
        }
    }
}
