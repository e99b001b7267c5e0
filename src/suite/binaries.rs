//! Decides which tools have a binary to look for, where the suite does not say.

use crate::model::{CommandTemplate, Placeholder, Run, Service, Step, Suite, Template, Tool};

/// Gives `bin` its default, the tool's id, for every tool whose binary some command needs.
pub fn settle_binaries(suite: &mut Suite) {
    let mut needed = suite.borrowed_binaries.clone();
    for stage in &mut suite.stages {
        let stage_needs_all = stage.setup.iter().chain(&stage.cleanup).any(names_binary);
        for run in stage.cases.iter_mut().flat_map(|case| &mut case.runs) {
            take_id_for_binary(run);
            if stage_needs_all
                || run
                    .commands()
                    .any(|command| command.uses(&Placeholder::Bin))
            {
                needed.insert(run.tool.clone());
            }
        }
    }

    for tool in &mut suite.tools {
        if tool.bin.is_empty() && (needed.contains(&tool.id) || needs_own_binary(tool)) {
            tool.bin = vec![Template::literal(&tool.id)];
        }
    }
}

fn names_binary(step: &Step) -> bool {
    step.command.uses(&Placeholder::Bin)
}

/// A command that starts with its tool's id means that tool's binary, so `--bin` applies to it.
fn take_id_for_binary(run: &mut Run) {
    if let CommandTemplate::Words(words) = &mut run.command
        && words[0] == Template::literal(&run.tool)
        && !run.settings.env.contains_key("PATH")
        && !run.tool.contains(['/', '\\'])
    {
        words[0] = Template::of(Placeholder::Bin);
    }
}

/// Whether the tool's own table calls for a binary, whatever the cases do.
fn needs_own_binary(tool: &Tool) -> bool {
    let of_service = tool.service.iter().flat_map(Service::steps);
    let mut steps = tool.version.iter().chain(&tool.supports).chain(of_service);
    tool.download.is_some() || steps.any(names_binary)
}
