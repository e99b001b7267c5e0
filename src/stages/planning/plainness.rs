//! Tells the cells that only run a command, for which a session can do less.

use super::named_paths::NamedBy;
use super::source::CellSource;
use crate::meters;
use crate::model::{Measure, Placeholder, Sink};

impl CellSource<'_> {
    /// Whether nothing comes with a run of it: no hook or service, and nothing that is read from it or kept.
    pub fn is_plain(self) -> bool {
        let settings = self.settings;
        let reads_nothing = self.case.harness.is_none()
            && self.metrics().next().is_none()
            && self.checks().next().is_none()
            && self.scanned_streams().next().is_none()
            && meters::in_use(settings).next().is_none();
        let writes_no_file = matches!(settings.sink, None | Some(Sink::Pipe | Sink::Null))
            && settings.output_file.is_none();
        let has_hooks = self.steps_before().next().is_some() || settings.after.is_some();
        reads_nothing && writes_no_file && !has_hooks && self.service().is_none()
    }

    /// Whether its commands, or benchgate for their sake, may put a file in the workspace.
    pub fn may_use_workspace(self) -> bool {
        let plan = &self.resolver.plan;
        let has_only_plain_runs = plan
            .design_of(self.cell)
            .measures
            .iter()
            .eq([&Measure::Runs]);

        if !self.is_plain() || !has_only_plain_runs || self.settings.needs_rows() {
            return true;
        }

        let is_told_of_it = self.all_commands().iter().any(|own| {
            let mut variables = own.command.surroundings.env.iter();
            own.by != NamedBy::Timed || variables.any(|(_, value)| value.contains(&plan.workspace))
        });
        is_told_of_it
            || self.uses(&Placeholder::Scratch)
            || self.resolver.suite.tools[self.tool].is_made()
    }
}
