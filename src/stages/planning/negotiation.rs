//! Decides for each cell whether this host can run it, and if not, why.

use super::judged;
use super::prober::Prober;
use super::programs::missing_program;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::model::{
    Availability, CellId, Command, Placeholder, Step, TargetId, ToolId, placeholder_for, value_text,
};
use crate::stages::error::StageResult;

impl Availability {
    /// The worse of the two, or the first if they are alike.
    fn and(self, other: Self) -> Self {
        if self == Self::Ready || (self.is_pending() && other.is_unsupported()) {
            other
        } else {
            self
        }
    }
}

/// When a cell is judged, which says what its probes may look at.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    /// The setup of the cell's stage has not run.
    OutsideStage,
    /// The setup of the cell's stage has run, so the scratch folder may be probed.
    AfterSetup,
}

/// Judges cells and pairs of a tool and a target, and writes what it learns into the plan.
pub struct Negotiation<'a, 'b> {
    resolver: &'a mut Resolver,
    prober: &'a mut Prober<'b>,
    moment: Moment,
}

impl<'a, 'b> Negotiation<'a, 'b> {
    pub fn new(resolver: &'a mut Resolver, prober: &'a mut Prober<'b>, moment: Moment) -> Self {
        Self {
            resolver,
            prober,
            moment,
        }
    }

    /// Gives a cell its availability. The plan is left alone if that is no news.
    pub fn judge(&mut self, cell: CellId) -> StageResult {
        let found = self.cell_availability(cell)?;
        if found != self.resolver.plan.cells[cell].availability {
            self.resolver.plan_mut().cells[cell].availability = found;
        }
        Ok(())
    }

    fn cell_availability(&mut self, cell: CellId) -> StageResult<Availability> {
        if let Some(reason) = unset_var(CellSource::of(self.resolver, cell)) {
            let group = self.resolver.plan.cells[cell].group;
            self.resolver.plan_mut().groups[group].lacks_var = true;
            return Ok(Availability::Unsupported(reason));
        }

        let source = CellSource::of(self.resolver, cell);
        if let Some(reason) = obstacle(source) {
            return Ok(Availability::Unsupported(reason));
        }

        let CellSource { tool, target, .. } = source;
        let mut found = Availability::Ready;
        for needed in source.needed_tools() {
            found = found.and(self.resolver.plan.tools[needed].availability.clone());
        }
        if !found.is_unsupported() {
            found = found.and(self.pair_availability(tool, target)?);
        }
        if !found.is_unsupported() {
            found = found.and(self.probe_stage(cell)?);
        }
        Ok(found.and(self.room_for(tool, target)))
    }

    /// Runs the probes that the cell's stage has for it, up to the first that fails.
    fn probe_stage(&mut self, cell: CellId) -> StageResult<Availability> {
        let CellSource { tool, target, .. } = CellSource::of(self.resolver, cell);
        let suite = self.resolver.suite.clone();
        let stage = &suite.stages[self.resolver.plan.group_of(cell).stage];

        let mut found = Availability::Ready;
        for step in &stage.requires {
            if !step.is_for(&suite.tools[tool].id) {
                continue;
            }
            let source = CellSource::of(self.resolver, cell);
            for command in source.shared_commands(step, &stage.settings) {
                found = found.and(self.probe(step, command, tool, target)?);
                if found.is_unsupported() {
                    return Ok(found);
                }
            }
        }
        Ok(found)
    }

    /// Whether the target fits the tool's budget, and whether a combined one has enough members.
    fn room_for(&self, tool: ToolId, target: TargetId) -> Availability {
        let resolver = &self.resolver;
        let is_combined = resolver.plan.targets[target].combined;
        let has_budget = resolver.suite.tools[tool].budget.is_some();

        if (is_combined || has_budget) && resolver.lacks_sizes() {
            return Availability::Pending("the size of each target is not known yet".to_owned());
        }
        if is_combined && resolver.members_of(target).len() < 2 {
            let reason = "fewer than two targets can be measured together";
            return Availability::Unsupported(reason.to_owned());
        }
        match resolver.over_budget(tool, target) {
            Some(reason) => Availability::Unsupported(reason),
            None => Availability::Ready,
        }
    }

    /// Whether a tool can run on a target, or on every member of a combined one.
    pub fn pair_availability(
        &mut self,
        tool: ToolId,
        target: TargetId,
    ) -> StageResult<Availability> {
        let suite = self.resolver.suite.clone();
        let mut found = self.resolver.plan.tools[tool].availability.clone();

        for member in self.resolver.members_of(target) {
            let mut on_member = self.target_availability(member);
            for step in &suite.tools[tool].supports {
                if on_member.is_unsupported() || found.is_unsupported() {
                    break;
                }
                let command = self.resolver.tool_command(step, tool, Some(member));
                on_member = on_member.and(self.probe(step, command, tool, member)?);
            }

            if on_member.is_unsupported() {
                self.resolver.unsupported_pairs.insert((tool, member));
            }
            found = found.and(on_member);
        }
        Ok(found)
    }

    /// Whether any tool could use a single target.
    fn target_availability(&self, target: TargetId) -> Availability {
        if let Some(problem) = &self.resolver.target_sources[target].problem {
            return Availability::Unsupported(problem.clone());
        }
        match self.resolver.missing_path(target) {
            Some(path) => Availability::Pending(format!("{path} does not exist yet")),
            None => Availability::Ready,
        }
    }

    /// Runs a probe, unless it needs something that is not there yet.
    fn probe(
        &mut self,
        step: &Step,
        command: Command,
        tool: ToolId,
        target: TargetId,
    ) -> StageResult<Availability> {
        if self.is_too_early_for(step, tool, target) {
            let reason = "it is probed once its stage has begun";
            return Ok(Availability::Pending(reason.to_owned()));
        }
        self.prober.ask(step, command)
    }

    fn is_too_early_for(&self, step: &Step, tool: ToolId, target: TargetId) -> bool {
        let resolver = &self.resolver;
        let names = |placeholder| step.command.uses(&placeholder);

        let lacks_binary = resolver
            .plan
            .tools
            .iter_enumerated()
            .any(|(other, planned)| {
                planned.availability != Availability::Ready
                    && (names(Placeholder::BinOf(planned.id.clone()))
                        || (other == tool && names(Placeholder::Bin)))
            });
        let lacks_copy = resolver.copies.contains_key(&tool)
            && resolver.plan.tools[tool].availability.is_pending();
        let lacks_target = names(Placeholder::Target) && resolver.missing_path(target).is_some();
        let lacks_scratch = names(Placeholder::Scratch) && self.moment == Moment::OutsideStage;

        lacks_binary || lacks_copy || lacks_target || lacks_scratch
    }
}

/// Why a cell cannot run that names an optional var which nobody has set.
fn unset_var(source: CellSource) -> Option<String> {
    for (name, var) in &source.resolver.suite.vars {
        if !var.value.is_null() || !source.uses(&Placeholder::Var(name.clone())) {
            continue;
        }
        let fix = if var.help.is_empty() {
            format!("Pass --set {name}=VALUE")
        } else {
            var.help.clone()
        };
        return Some(format!("{fix} (the var `{name}` has no value)"));
    }
    None
}

/// Why a cell whose vars are all set cannot run, as far as that shows without a probe.
fn obstacle(source: CellSource) -> Option<String> {
    if let Some(reason) = missing_revision(source) {
        return Some(reason);
    }
    if let Some(reason) = unset_variable(source) {
        return Some(reason);
    }
    if let Some(reason) = missing_program(source) {
        return Some(reason);
    }
    let unreadable = judged::check_readable(source).err()?;
    Some(unreadable.to_string())
}

/// Why a cell cannot run that names its copy or its work tree, and has no revision.
fn missing_revision(source: CellSource) -> Option<String> {
    if source.resolver.suite.tools[source.tool].revision.is_some() {
        return None;
    }
    let of_revision = [Placeholder::Copy, Placeholder::Root];
    let name = of_revision.iter().find(|name| source.uses(name))?.name();
    Some(format!(
        "{{{{{name}}}}} has a value only for a tool with a `revision`. Give it one."
    ))
}

/// Why a cell cannot run that names a variable which the environment lacks.
fn unset_variable(source: CellSource) -> Option<String> {
    for name in &source.resolver.suite.env_names {
        let placeholder = Placeholder::Env(name.clone());
        if source.resolver.common.get(&placeholder).is_some() {
            continue;
        }
        let names_it = |value| value_text(value).contains(&placeholder_for(name));
        if source.uses(&placeholder) || source.params.values().any(names_it) {
            return Some(format!("the variable {name} is not set. Set it."));
        }
    }
    None
}
