//! The plan as a journal holds it.
//!
//! A stored group has its `design`, and also the separate keys that said the same before there was
//! one, as those are part of the format. A plan without designs gets them here, once, as it is loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::design::{Design, Measure, Purpose, RoundRule};
use super::doubt::DoubtKind;
use super::finding::Finding;
use super::group::{Group, PlannedHarness};
use super::ids::{CellId, GroupId, List, StageId, TargetId, ToolId};
use super::key::Values;
use super::metrics::{DUET_CPU, Gauge, MetricInfo};
use super::plan::{Cell, Plan, PlannedStage, PlannedTarget, PlannedTool};
use super::presentation::Counts;
use super::revision::PlannedBisection;
use super::suite::{About, Profile};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredPlan {
    suite: About,
    vars: Values,
    profiles: Vec<Profile>,
    targets: List<TargetId, PlannedTarget>,
    tools: List<ToolId, PlannedTool>,
    stages: List<StageId, PlannedStage>,
    groups: Vec<StoredGroup>,
    cells: List<CellId, Cell>,
    workspace: String,
    preparation: Vec<String>,
    warnings: Vec<String>,
    identity: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bisection: Option<PlannedBisection>,
    /// One for each of the warnings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warning_codes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kept_builds: Option<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    allow: BTreeSet<DoubtKind>,
    #[serde(skip_serializing_if = "Not::not")]
    runs_own_code: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredGroup {
    stage: StageId,
    case: String,
    title: String,
    category: Option<String>,
    target: TargetId,
    params: Values,
    varying: Vec<String>,
    compare_by: Option<String>,
    rounds: u32,
    warmup: u32,
    primary: MetricInfo,
    beside: Option<MetricInfo>,
    metrics: Vec<MetricInfo>,
    lacks_var: bool,
    cells: Vec<CellId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also_judged: Vec<MetricInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    harness: Option<StoredHarness>,
    #[serde(skip_serializing_if = "Not::not")]
    why: bool,
    #[serde(skip_serializing_if = "Not::not")]
    names_wall: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    trial: Option<StoredTrial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_rounds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    patience: Option<f64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    counts: BTreeMap<String, Counts>,
    design: Option<Design>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredHarness {
    format: String,
    metrics: Vec<String>,
    judges_only_results: bool,
    adds_rounds: bool,
}

/// The purpose of a group that a search has added.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredTrial {
    tool: ToolId,
    is_confirmation: bool,
    fork: Option<ToolId>,
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        StoredPlan::from(self.clone()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        StoredPlan::deserialize(deserializer).map(Self::from)
    }
}

impl From<Plan> for StoredPlan {
    fn from(plan: Plan) -> Self {
        let (warning_codes, warnings) = plan
            .warnings
            .into_iter()
            .map(|warning| (warning.code, warning.text))
            .unzip();

        Self {
            suite: plan.suite,
            vars: plan.vars,
            profiles: plan.profiles,
            targets: plan.targets,
            tools: plan.tools,
            stages: plan.stages,
            groups: plan.groups.into_iter().map(StoredGroup::from).collect(),
            cells: plan.cells,
            workspace: plan.workspace,
            preparation: plan.preparation,
            warnings,
            identity: plan.identity,
            commit: plan.commit,
            bisection: plan.bisection,
            kept_builds: plan.kept_builds,
            allow: plan.allow,
            runs_own_code: plan.runs_own_code,
            warning_codes,
        }
    }
}

impl From<StoredPlan> for Plan {
    fn from(stored: StoredPlan) -> Self {
        let mut codes = stored.warning_codes.iter().map(String::as_str);
        let warnings = stored
            .warnings
            .iter()
            .map(|text| Finding::stored(codes.next(), text))
            .collect();

        let mut plan = Self {
            suite: stored.suite,
            vars: stored.vars,
            profiles: stored.profiles,
            targets: stored.targets,
            tools: stored.tools,
            stages: stored.stages,
            groups: List::<GroupId, Group>::default(),
            cells: stored.cells,
            workspace: stored.workspace,
            preparation: stored.preparation,
            warnings,
            identity: stored.identity,
            commit: stored.commit,
            bisection: stored.bisection,
            kept_builds: stored.kept_builds,
            allow: stored.allow,
            runs_own_code: stored.runs_own_code,
        };

        for mut group in stored.groups {
            let design = match group.design.take() {
                Some(design) => design,
                None => group.implied_design(&plan),
            };
            plan.groups.push(group.with_design(design));
        }
        plan
    }
}

impl From<Group> for StoredGroup {
    fn from(group: Group) -> Self {
        let design = group.design;
        let harness = group.harness.map(|harness| StoredHarness {
            format: harness.format,
            metrics: harness.metrics,
            judges_only_results: harness.judges_only_results,
            adds_rounds: design.rounds.grows_for_results,
        });
        let trial = design.purpose.tried_tool().map(|tool| StoredTrial {
            tool,
            is_confirmation: matches!(design.purpose, Purpose::Confirmation { .. }),
            fork: design.purpose.fork(),
        });

        Self {
            stage: group.stage,
            case: group.case,
            title: group.title,
            category: group.category,
            target: group.target,
            params: group.params,
            varying: group.varying,
            compare_by: group.compare_by,
            rounds: design.rounds.wanted,
            warmup: group.warmup,
            primary: group.primary,
            beside: group.beside,
            metrics: group.metrics,
            lacks_var: group.lacks_var,
            cells: group.cells,
            also_judged: group.also_judged,
            harness,
            why: design.has(Measure::Functions),
            names_wall: group.names_wall,
            trial,
            max_rounds: design.rounds.most,
            patience: design.rounds.patience,
            counts: group.counts,
            design: Some(design),
        }
    }
}

impl StoredGroup {
    /// The design that the releases without one took from these keys.
    fn implied_design(&self, plan: &Plan) -> Design {
        let purpose = match self.trial {
            Some(trial) if trial.is_confirmation => Purpose::Confirmation { tool: trial.tool },
            Some(StoredTrial { tool, fork, .. }) => Purpose::Candidate { tool, fork },
            None => plan.purpose_of_declared_group(&self.cells),
        };
        let rounds = RoundRule {
            wanted: self.rounds,
            most: self.max_rounds,
            patience: self.patience,
            grows_for_results: self
                .harness
                .as_ref()
                .is_some_and(|harness| harness.adds_rounds),
        };
        let has_duets = self.primary.name == DUET_CPU && !self.also_judged.is_empty();
        let samples_memory = self
            .metrics
            .iter()
            .any(|metric| metric.name.parse().is_ok_and(Gauge::is_sampled));

        let mut design = Design {
            purpose,
            rounds,
            ..Design::default()
        };
        design.set(Measure::Duets, has_duets);
        design.set(Measure::Functions, self.why);
        design.set(Measure::Memory, samples_memory);
        design
    }

    fn with_design(self, design: Design) -> Group {
        let harness = self.harness.map(|harness| PlannedHarness {
            format: harness.format,
            metrics: harness.metrics,
            judges_only_results: harness.judges_only_results,
        });

        Group {
            stage: self.stage,
            case: self.case,
            title: self.title,
            category: self.category,
            target: self.target,
            params: self.params,
            varying: self.varying,
            compare_by: self.compare_by,
            warmup: self.warmup,
            primary: self.primary,
            beside: self.beside,
            metrics: self.metrics,
            lacks_var: self.lacks_var,
            cells: self.cells,
            also_judged: self.also_judged,
            harness,
            names_wall: self.names_wall,
            counts: self.counts,
            design,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::model::{Revision, opening};

    fn commits(count: usize) -> Plan {
        let ids = &["a", "b", "c"][..count];
        let mut opening = opening(&["speed"], &["case"], ids, 10);
        let plan = opening.plan_mut();
        for tool in &mut plan.tools {
            tool.revision = Some(Revision {
                commit: tool.id.clone(),
                ..Revision::default()
            });
        }
        plan.clone()
    }

    fn reloaded_without_designs(plan: &Plan) -> Plan {
        let mut stored = serde_json::to_value(plan).unwrap();
        for group in stored["groups"].as_array_mut().unwrap() {
            group.as_object_mut().unwrap().remove("design").unwrap();
        }
        serde_json::from_value(stored).unwrap()
    }

    #[test]
    fn a_plan_without_designs_gets_those_that_the_planner_would_write() {
        let tool = ToolId(1);
        let fork = Some(ToolId(0));
        for (count, purpose) in [
            (2, Purpose::Compare),
            (3, Purpose::History),
            (2, Purpose::Ends),
            (3, Purpose::Candidate { tool, fork }),
            (2, Purpose::Confirmation { tool }),
        ] {
            let mut plan = commits(count);
            if purpose == Purpose::Ends || purpose.is_added_by_search() {
                plan.bisection = Some(PlannedBisection::default());
            }
            let group = &mut plan.groups[GroupId(0)];
            group.add_duets();
            group.design.purpose = purpose;
            group.design.set(Measure::Functions, true);
            group.design.rounds.most = Some(30);
            group.design.rounds.patience = Some(3.0);

            assert_eq!(reloaded_without_designs(&plan), plan, "{purpose:?}");
        }
    }

    #[test]
    fn a_stored_design_is_taken_as_it_is_and_warnings_keep_their_codes() {
        let mut plan = commits(3);
        plan.warnings.push(Finding::new("lone_tool", "Alone."));

        let stored = serde_json::to_value(&plan).unwrap();
        assert_eq!(stored["warnings"], Value::from(["Alone."]));

        let reloaded: Plan = serde_json::from_value(stored).unwrap();
        assert_eq!(reloaded.groups[GroupId(0)].design.purpose, Purpose::Compare);
        assert_eq!(reloaded, plan);
    }
}
