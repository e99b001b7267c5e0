//! Multiplies stages, targets, cases, parameters and tools into the groups and cells of the plan.

use anyhow::anyhow;
use serde_json::Value;

use super::Blueprint;
use super::tools::Choice;
use crate::model::plan::{
    Cell, Group, MetricInfo, PlannedStage, STANDARD_METRICS, StageId, TargetId, ToolId, params_text,
};
use crate::model::suite::{COLD_OR_WARM, Case, MOST_CELLS, PHASE_PREFIX, Stage, Values, WORKERS};
use crate::model::units::{SECONDS, grouped};
use crate::runners::launcher::Launcher;
use crate::stages::error::StageResult;

const COLD: &str = "cold";
const WARM: &str = "warm";

/// A tool, and the position of one of its runs in a case.
type Entrant = (ToolId, usize);

/// A cell before it has its place: who runs, and the parameters that tell it from the rest of its group.
struct Member {
    entrant: Entrant,
    variant: Values,
}

impl Blueprint {
    pub(super) fn lay_out(&mut self, choices: &[Choice], launcher: &mut Launcher) -> StageResult {
        let suite = self.suite.clone();
        for (id, stage) in suite.stages.iter().enumerate() {
            let reference = suite.tools.iter().position(|tool| Some(&tool.id) == stage.reference.as_ref());
            self.plan.stages.push(PlannedStage {
                id: stage.id.clone(),
                title: stage.title.clone(),
                description: stage.description.clone(),
                needs: stage.needs.clone(),
                reference,
                files: stage.files.clone(),
                isolated: stage.isolated,
                ..PlannedStage::default()
            });
            let targets = (0..self.plan.targets.len()).filter(|at| stage.combine || !self.plan.targets[*at].combined);
            for target in Vec::from_iter(targets) {
                for (position, case) in stage.cases.iter().enumerate() {
                    let mut entrants = self.entrants(stage, case, choices);
                    if stage.reference_only {
                        let sole = self.first_able(&entrants, reference, target, launcher)?;
                        entrants.retain(|(tool, _)| Some(*tool) == sole);
                    }
                    self.lay_out_case(id, target, (position, case), &entrants)?;
                }
            }
        }
        Ok(())
    }

    fn entrants(&self, stage: &Stage, case: &Case, choices: &[Choice]) -> Vec<Entrant> {
        let takes_part = |tool: &ToolId| choices[*tool].stages.as_ref().is_none_or(|ids| ids.contains(&stage.id));
        let runs_of = |tool: ToolId| {
            let own = (0..case.runs.len()).filter(move |run| case.runs[*run].tool == self.plan.tools[tool].id);
            own.map(move |run| (tool, run))
        };
        (0..choices.len()).filter(takes_part).flat_map(runs_of).collect()
    }

    /// The reference for a target. If no tool can run there, the first stays, to show why.
    fn first_able(
        &mut self,
        entrants: &[Entrant],
        declared: Option<ToolId>,
        target: TargetId,
        launcher: &mut Launcher,
    ) -> StageResult<Option<ToolId>> {
        let mut tools = Vec::from_iter(entrants.iter().map(|(tool, _)| *tool));
        tools.sort_by_key(|tool| Some(*tool) != declared);
        for tool in tools.iter().copied() {
            if !self.pair_availability(tool, target, false, launcher)?.is_unsupported() {
                return Ok(Some(tool));
            }
        }
        Ok(tools.first().copied())
    }

    fn lay_out_case(
        &mut self,
        stage: StageId,
        target: TargetId,
        case: (usize, &Case),
        entrants: &[Entrant],
    ) -> StageResult {
        let (position, case) = case;
        let mut axes = Vec::from_iter(case.params.iter().map(|(name, values)| (name.as_str(), values.clone())));
        axes.extend(case.workers.map(|workers| (WORKERS, vec![workers.into()])));
        axes.extend(case.cold_rounds.map(|_| (COLD_OR_WARM, vec![COLD.into(), WARM.into()])));
        let count = axes.iter().fold(entrants.len(), |count, (_, values)| count.saturating_mul(values.len()));
        if count > MOST_CELLS - self.plan.cells.len() {
            let (limit, id) = (grouped(MOST_CELLS as f64), &case.id);
            return Err(anyhow!(
                "with the case `{id}`, the matrix passes the limit of {limit} cells. Use fewer parameters, targets or tools."
            )
            .into());
        }
        if count == 0 {
            return Ok(());
        }
        let compared = axes.iter().position(|(name, _)| Some(*name) == case.compare_by.as_deref());
        let compared = compared.map(|axis| axes.remove(axis));
        let varying = axes.iter().filter(|(_, values)| values.len() > 1).map(|(name, _)| (*name).to_owned());
        let pattern = Group { stage, target, varying: varying.collect(), ..group_of(case) };
        for params in combinations(&axes) {
            let Some((name, values)) = &compared else {
                let member =
                    |entrant: &Entrant| Member { entrant: *entrant, variant: case.runs[entrant.1].params.clone() };
                self.add_group(Group { params, ..pattern.clone() }, (position, case), entrants.iter().map(member));
                continue;
            };
            for entrant in entrants {
                let own = &case.runs[entrant.1].params;
                let mut group = Group { params: params.clone(), ..pattern.clone() };
                group.params.extend(own.clone());
                group.varying.extend(own.keys().cloned());
                let variant = |value: &Value| Values::from_iter([((*name).to_owned(), value.clone())]);
                let members = values.iter().map(|value| Member { entrant: *entrant, variant: variant(value) });
                self.add_group(group, (position, case), members);
            }
        }
        Ok(())
    }

    fn add_group(&mut self, mut group: Group, (position, case): (usize, &Case), members: impl Iterator<Item = Member>) {
        if let Some(rounds) = case.cold_rounds.filter(|_| is_cold(&group.params)) {
            (group.rounds, group.warmup) = (rounds, 0);
        }
        for Member { entrant: (tool, run), variant } in members {
            let mut params = group.params.clone();
            params.extend(variant.clone());
            group.cells.push(self.plan.cells.len());
            self.plan.cells.push(Cell { group: self.plan.groups.len(), tool, params, variant, ..Cell::default() });
            self.cell_sources.push((position, run));
        }
        self.plan.groups.push(group);
    }

    /// What names a cell in every session. Unlike its label, it does not change with the members of a combined target.
    pub(super) fn cell_key(&self, cell: usize) -> String {
        let (plan, group) = (&self.plan, self.plan.group_of(cell));
        let (stage, tool, params) = (&plan.stage_of(cell).id, &plan.tool_of(cell).id, &plan.cells[cell].params);
        format!("{stage} / {} / {tool} / {} / {}", group.case, group.target, params_text(params))
    }
}

pub fn is_cold(params: &Values) -> bool {
    params.get(COLD_OR_WARM).is_some_and(|value| value == COLD)
}

/// The first axis changes slowest.
fn combinations(axes: &[(&str, Vec<Value>)]) -> Vec<Values> {
    axes.iter().fold(vec![Values::new()], |so_far, (name, values)| {
        let with = |earlier: &Values, value: &Value| {
            earlier.clone().into_iter().chain([((*name).to_owned(), value.clone())]).collect()
        };
        so_far.iter().flat_map(|earlier| values.iter().map(move |value| with(earlier, value))).collect()
    })
}

/// What all the groups of a case have in common.
fn group_of(case: &Case) -> Group {
    let known =
        |(name, unit): (&str, &str)| MetricInfo { name: name.into(), unit: unit.into(), ..MetricInfo::default() };
    let own = case.metrics.iter().filter(|metric| !metric.text);
    let own =
        own.map(|metric| MetricInfo { name: metric.name.clone(), unit: metric.unit.clone(), better: metric.better });
    let mut metrics: Vec<MetricInfo> = Vec::new();
    for metric in case.runs.iter().flat_map(|run| run.settings.metered()).map(known).chain(own) {
        if metrics.iter().all(|earlier| earlier.name != metric.name) {
            metrics.push(metric);
        }
    }
    let info = |name: &String| {
        let found = metrics.iter().cloned().chain(STANDARD_METRICS.map(known)).find(|metric| metric.name == *name);
        found.unwrap_or_else(|| known((name, if name.starts_with(PHASE_PREFIX) { SECONDS } else { "" })))
    };
    Group {
        case: case.id.clone(),
        title: case.title.clone(),
        category: case.category.clone(),
        compare_by: case.compare_by.clone(),
        rounds: case.rounds,
        warmup: case.warmup,
        primary: info(&case.primary),
        beside: case.beside.as_ref().map(info),
        metrics,
        ..Group::default()
    }
}
