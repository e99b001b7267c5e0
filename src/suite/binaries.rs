//! Decides which tools have a binary to look for, where the suite does not say.

use crate::model::{CommandTemplate, Placeholder, Suite, Template};

/// Gives `bin` its default, the tool's id, for every tool whose binary some command needs.
pub fn settle_binaries(suite: &mut Suite) {
    let mut needed = suite.borrowed_binaries.clone();
    for stage in &mut suite.stages {
        let stage_hooks_use_bin = stage
            .setup
            .iter()
            .chain(&stage.cleanup)
            .any(|step| step.command.uses(&Placeholder::Bin));
        for run in stage.cases.iter_mut().flat_map(|case| &mut case.runs) {
            // A command that starts with its tool's id means that tool's binary, so `--bin` applies to it.
            if let CommandTemplate::Words(words) = &mut run.command
                && words[0] == Template::literal(&run.tool)
                && !run.settings.env.contains_key("PATH")
                && !run.tool.contains(['/', '\\'])
            {
                words[0] = Template::of(Placeholder::Bin);
            }
            if stage_hooks_use_bin
                || run
                    .commands()
                    .any(|command| command.uses(&Placeholder::Bin))
            {
                needed.insert(run.tool.clone());
            }
        }
    }
    for tool in suite.tools.iter_mut().filter(|tool| tool.bin.is_empty()) {
        let mut own_steps = tool
            .version
            .iter()
            .chain(&tool.supports)
            .chain(tool.service.iter().flat_map(|service| service.steps()));
        if needed.contains(&tool.id)
            || tool.download.is_some()
            || own_steps.any(|step| step.command.uses(&Placeholder::Bin))
        {
            tool.bin = vec![Template::literal(&tool.id)];
        }
    }
}
