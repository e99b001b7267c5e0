//! Decides for each cell whether this host can run it, and if not, why.

use super::judged;
use super::prober::Prober;
use super::programs::missing_program;
use super::resolver::Resolver;
use super::source::CellSource;
use crate::model::{
    Availability, CellId, Command, Placeholder, Step, TargetId, ToolId, placeholder_for, value_text,
};
use crate::runners::gauge_obstacle;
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

pub struct Negotiation<'a, 'b> {
    resolver: &'a mut Resolver,
    prober: &'a mut Prober<'b>,
    /// The stage's setup has run, so its scratch folder may be probed.
    pub is_in_stage: bool,
}

impl<'a, 'b> Negotiation<'a, 'b> {
    pub fn new(resolver: &'a mut Resolver, prober: &'a mut Prober<'b>) -> Self {
        Self {
            resolver,
            prober,
            is_in_stage: false,
        }
    }

    pub fn judge(&mut self, cell: CellId) -> StageResult {
        let found = self.cell_availability(cell)?;
        if found != self.resolver.plan.cells[cell].availability {
            self.resolver.plan_mut().cells[cell].availability = found;
        }
        Ok(())
    }

    /// Why a value that the cell needs is missing.
    fn missing_value(&mut self, cell: CellId) -> Option<String> {
        let source = CellSource::of(self.resolver, cell);
        let suite = self.resolver.suite.clone();
        let mut unset = suite.vars.iter().filter(|(_, var)| var.value.is_null());
        if let Some((name, var)) =
            unset.find(|(name, _)| source.uses(&Placeholder::Var((*name).clone())))
        {
            let group = self.resolver.plan.cells[cell].group;
            self.resolver.plan_mut().groups[group].lacks_var = true;
            let fix = if var.help.is_empty() {
                format!("Pass --set {name}=VALUE")
            } else {
                var.help.clone()
            };
            return Some(format!("{fix} (the var `{name}` has no value)"));
        }
        let mut of_revision = [Placeholder::Copy, Placeholder::Root].into_iter();
        if let Some(name) = of_revision
            .find(|name| suite.tools[source.tool].revision.is_none() && source.uses(name))
        {
            return Some(format!(
                "{{{{{}}}}} has a value only for a tool with a `revision`. Give it one.",
                name.name()
            ));
        }
        let is_missing = |name: &&String| {
            let placeholder = Placeholder::Env((*name).clone());
            let is_in_param = |value| value_text(value).contains(&placeholder_for(name));
            self.resolver.common.get(&placeholder).is_none()
                && (source.uses(&placeholder) || source.params.values().any(is_in_param))
        };
        suite
            .env_names
            .iter()
            .find(is_missing)
            .map(|name| format!("the variable {name} is not set. Set it."))
    }

    fn cell_availability(&mut self, cell: CellId) -> StageResult<Availability> {
        if let Some(reason) = self
            .missing_value(cell)
            .or_else(|| missing_program(CellSource::of(self.resolver, cell)))
        {
            return Ok(Availability::Unsupported(reason));
        }
        let source @ CellSource { tool, target, .. } = CellSource::of(self.resolver, cell);
        let tried = &self.resolver.gauge_obstacles;
        let of_gauge = |gauge| {
            tried
                .borrow_mut()
                .entry(gauge)
                .or_insert_with(|| gauge_obstacle(gauge))
                .clone()
        };
        if let Some(reason) = judged::obstacle(source, of_gauge) {
            return Ok(Availability::Unsupported(reason));
        }
        let tools = source
            .needed_tools()
            .map(|tool| self.resolver.plan.tools[tool].availability.clone());
        let mut found = tools.fold(Availability::Ready, Availability::and);
        if !found.is_unsupported() {
            found = found.and(self.pair_availability(tool, target)?);
        }
        let suite = self.resolver.suite.clone();
        let stage = &suite.stages[self.resolver.plan.group_of(cell).stage];
        for step in stage
            .requires
            .iter()
            .filter(|step| step.is_for(&suite.tools[tool].id))
        {
            for command in
                CellSource::of(self.resolver, cell).shared_commands(step, &stage.settings)
            {
                if !found.is_unsupported() {
                    found = found.and(self.probe(step, command, tool, target)?);
                }
            }
        }
        Ok(found.and(self.room_for(tool, target)))
    }

    /// Whether the target fits the tool's budget, and whether a combined one has enough members.
    fn room_for(&self, tool: ToolId, target: TargetId) -> Availability {
        let resolver = &self.resolver;
        let is_combined = resolver.plan.targets[target].combined;
        if resolver.lacks_sizes() && (is_combined || resolver.suite.tools[tool].budget.is_some()) {
            Availability::Pending("the size of each target is not known yet".to_owned())
        } else if is_combined && resolver.members_of(target).len() < 2 {
            Availability::Unsupported("fewer than two targets can be measured together".to_owned())
        } else {
            resolver
                .over_budget(tool, target)
                .map_or(Availability::Ready, Availability::Unsupported)
        }
    }

    pub fn pair_availability(
        &mut self,
        tool: ToolId,
        target: TargetId,
    ) -> StageResult<Availability> {
        let suite = self.resolver.suite.clone();
        let mut found = self.resolver.plan.tools[tool].availability.clone();
        for member in self.resolver.members_of(target) {
            let problem = self.resolver.target_sources[member]
                .problem
                .clone()
                .map(Availability::Unsupported);
            let absent = self
                .resolver
                .missing_path(member)
                .map(|path| format!("{path} does not exist yet"));
            let mut own = problem
                .or(absent.map(Availability::Pending))
                .unwrap_or_default();
            for step in &suite.tools[tool].supports {
                if !own.is_unsupported() && !found.is_unsupported() {
                    let command = self.resolver.tool_command(step, tool, Some(member));
                    own = own.and(self.probe(step, command, tool, member)?);
                }
            }
            if own.is_unsupported() {
                self.resolver.unsupported_pairs.insert((tool, member));
            }
            found = found.and(own);
        }
        Ok(found)
    }

    /// Runs a probe, unless it names something that is not there yet.
    fn probe(
        &mut self,
        step: &Step,
        command: Command,
        tool: ToolId,
        target: TargetId,
    ) -> StageResult<Availability> {
        let names = |placeholder| step.command.uses(&placeholder);
        let lacks_binary = self
            .resolver
            .plan
            .tools
            .iter_enumerated()
            .any(|(other, planned)| {
                planned.availability != Availability::Ready
                    && (names(Placeholder::BinOf(planned.id.clone()))
                        || (other == tool && names(Placeholder::Bin)))
            });
        let lacks_target =
            names(Placeholder::Target) && self.resolver.missing_path(target).is_some();
        let lacks_copy = self.resolver.copies.contains_key(&tool)
            && self.resolver.plan.tools[tool].availability.is_pending();
        if lacks_binary
            || lacks_copy
            || lacks_target
            || (names(Placeholder::Scratch) && !self.is_in_stage)
        {
            return Ok(Availability::Pending(
                "it is probed once its stage has begun".to_owned(),
            ));
        }
        self.prober.ask(step, command)
    }
}
