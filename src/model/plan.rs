//! The plan: every cell of a run, what it will execute and whether this host can. The journal stores it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ids::{CellId, GroupId, List, StageId, TargetId, ToolId};
use super::key::{CellKey, Values, value_text};
use super::metrics::{DUET_CPU, DUET_REFERENCE_CPU, MetricInfo, WALL};
use super::presentation::Counts;
use super::revision::{PlannedBisection, Revision, Trial};
use super::suite::{About, Profile, StageFiles};
use super::units::SECONDS;
use super::unrecognized::Unrecognized;

/// The id of the one target of a suite that declares none.
pub const DEFAULT_TARGET: &str = "default";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub suite: About,
    pub vars: Values,
    pub profiles: Vec<Profile>,
    pub targets: List<TargetId, PlannedTarget>,
    pub tools: List<ToolId, PlannedTool>,
    pub stages: List<StageId, PlannedStage>,
    /// In the order of their stages.
    pub groups: List<GroupId, Group>,
    pub cells: List<CellId, Cell>,
    /// The private folder that holds `{{scratch}}`.
    pub workspace: String,
    /// Builds and downloads that follow the approval of the plan.
    pub preparation: Vec<String>,
    pub warnings: Vec<String>,
    /// Everything that shapes the numbers, by name. The plan hash covers it.
    pub identity: BTreeMap<String, String>,
    /// The commit that was checked out where the commands run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// With it, the plan gains tools and groups as the run goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bisection: Option<PlannedBisection>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is", content = "reason")]
pub enum Availability {
    #[default]
    Ready,
    /// Not known until a build or a setup has run.
    Pending(String),
    Unsupported(String),
    #[serde(untagged)]
    Unknown(Unrecognized),
}

impl Availability {
    pub fn reason(&self) -> Option<&str> {
        if let Self::Pending(reason) | Self::Unsupported(reason) = self {
            Some(reason)
        } else {
            None
        }
    }

    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Unsupported(_))
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedTarget {
    pub id: String,
    pub paths: Vec<String>,
    pub records: Option<u64>,
    /// It stands for the other targets together.
    pub combined: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedTool {
    pub id: String,
    pub label: Option<String>,
    pub path: Option<String>,
    pub sha256: Option<String>,
    pub version: Option<String>,
    pub availability: Availability,
    pub instrument: bool,
    /// The suite says that it is not for this system.
    pub is_for_other_platforms: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
}

impl PlannedTool {
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.id)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedStage {
    pub id: String,
    pub title: String,
    pub description: String,
    pub needs: Vec<StageId>,
    pub reference: Option<ToolId>,
    pub touches: Vec<Touch>,
    pub hooks: Vec<Hook>,
    pub files: StageFiles,
    pub isolated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touch {
    pub what: String,
    pub fate: String,
}

/// An untimed command, as the gate card shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub role: Role,
    pub command: String,
    /// The cells for which it runs.
    pub cells: Vec<CellId>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Setup,
    Start,
    Ready,
    Purge,
    Reset,
    Before,
    Probe,
    Check,
    /// The timed command again, while its memory is sampled.
    Memory,
    /// The same under the profiler.
    Profile,
    After,
    Stop,
    Cleanup,
    Restore,
    #[default]
    #[serde(other)]
    Other,
}

impl Role {
    pub fn follows_the_run(self) -> bool {
        matches!(
            self,
            Self::Check
                | Self::Memory
                | Self::Profile
                | Self::After
                | Self::Stop
                | Self::Cleanup
                | Self::Restore
        )
    }
}

/// Cells that are timed together, in shuffled rounds, and compared with each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Group {
    pub stage: StageId,
    pub case: String,
    pub title: String,
    pub category: Option<String>,
    pub target: TargetId,
    /// The parameters that its cells share.
    pub params: Values,
    /// Of those, the ones that tell it from the other groups of its case.
    pub varying: Vec<String>,
    pub compare_by: Option<String>,
    pub rounds: u32,
    pub warmup: u32,
    pub primary: MetricInfo,
    pub beside: Option<MetricInfo>,
    /// The metrics beyond the standard ones.
    pub metrics: Vec<MetricInfo>,
    /// It uses an optional var that has no value.
    pub lacks_var: bool,
    pub cells: Vec<CellId>,
    /// The metrics that get a verdict after the primary one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_judged: Vec<MetricInfo>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<PlannedHarness>,
    /// Its rounds are followed by others under the profiler.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub why: bool,
    /// Wall time is judged because it was named, and not only because duets bring it with them.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub names_wall: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rounds: Option<u32>,
    /// Seconds for each cell, for which the rounds go on while a verdict is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patience: Option<f64>,
    /// What its parameters count, where the suite says so.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counts: BTreeMap<String, Counts>,
}

/// The commands of a group print named results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedHarness {
    /// The name of its format, or its regex.
    pub format: String,
    /// The metrics of the results that were asked for. Without any, the format chooses.
    pub metrics: Vec<String>,
    /// No metric of the whole run was asked for, so the primary one is only shown.
    pub judges_only_results: bool,
    /// The suite names no count of rounds, so the results get as many as they need.
    pub adds_rounds: bool,
}

impl Group {
    /// Its own metrics and wall time keep their verdicts, after that of the duets.
    pub fn add_duets(&mut self) {
        let [own, theirs, wall] =
            [DUET_CPU, DUET_REFERENCE_CPU, WALL].map(|name| MetricInfo::cost(name, SECONDS));
        self.names_wall = self.also_judged.contains(&wall);
        self.also_judged
            .insert(0, std::mem::replace(&mut self.primary, own.clone()));
        if !self.also_judged.contains(&wall) {
            self.also_judged.push(wall.clone());
        }
        self.beside.get_or_insert(wall);
        self.metrics.extend([own, theirs]);
    }

    pub fn counts(&self, parameter: &str) -> Option<Counts> {
        self.counts
            .get(parameter)
            .copied()
            .or_else(|| Counts::by_name(parameter))
    }

    pub fn has_duets(&self) -> bool {
        self.primary.name == DUET_CPU && !self.also_judged.is_empty()
    }

    pub fn judged_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        let is_judged = self
            .harness
            .as_ref()
            .is_none_or(|harness| !harness.judges_only_results);
        is_judged
            .then_some(&self.primary)
            .into_iter()
            .chain(&self.also_judged)
    }

    /// The judged metrics after the primary one, less the wall time that duets bring with them.
    pub fn further_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        self.also_judged
            .iter()
            .filter(|metric| !self.has_duets() || metric.name != WALL)
    }

    /// The judged metrics that can be set against another run.
    pub fn unpaired_metrics(&self) -> impl Iterator<Item = &MetricInfo> {
        let first = self
            .judged_metrics()
            .find(|metric| *metric == self.baseline_metric());
        let wall = self
            .also_judged
            .iter()
            .filter(|metric| self.names_wall && metric.name == WALL);
        first
            .into_iter()
            .chain(
                self.further_metrics()
                    .filter(move |metric| Some(*metric) != first),
            )
            .chain(wall)
    }

    /// The first thing that a baseline keeps. The time of a duet means nothing apart from its partner's.
    pub fn baseline_metric(&self) -> &MetricInfo {
        self.also_judged
            .first()
            .filter(|_| self.has_duets())
            .unwrap_or(&self.primary)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cell {
    pub group: GroupId,
    pub tool: ToolId,
    pub params: Values,
    /// The parameters that tell it from the same tool's other cells in the group.
    pub variant: Values,
    pub command: String,
    /// The command with its placeholders as written.
    pub template: String,
    /// How it is measured. Results of different methods do not compare.
    pub method: String,
    pub availability: Availability,
    /// For a cell with a `purge` step: whether that runs.
    pub purged: Option<bool>,
    /// Seconds for one run, hooks included.
    pub estimate: Option<f64>,
    /// Its untimed steps and settings that may move a figure, by their keys in the suite.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub conditions: BTreeMap<String, String>,
    /// Its tool has a server, which may do the work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_service: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub naming: Option<Box<Naming>>,
}

/// What the suite calls a cell, with its parameters filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Naming {
    pub name: String,
    /// The name, with its parameters where another cell has the same.
    pub label: String,
    /// The command as a person would type it.
    pub typed: Option<String>,
    /// The variables that are set for that command.
    pub environment: BTreeMap<String, String>,
}

/// A parameter in few letters: a word speaks for itself, and a number needs its name.
fn brief((name, value): (&String, &serde_json::Value)) -> String {
    let is_word = |text: &&str| {
        text.contains(char::is_alphabetic) && !text.starts_with(|it: char| it.is_ascii_digit())
    };
    value
        .as_str()
        .filter(is_word)
        .map_or_else(|| format!("{name}={}", value_text(value)), str::to_owned)
}

impl Plan {
    pub fn group_of(&self, cell: CellId) -> &Group {
        &self.groups[self.cells[cell].group]
    }

    pub fn tool_of(&self, cell: CellId) -> &PlannedTool {
        &self.tools[self.cells[cell].tool]
    }

    pub fn target_of(&self, cell: CellId) -> &PlannedTarget {
        &self.targets[self.group_of(cell).target]
    }

    pub fn stage_of(&self, cell: CellId) -> &PlannedStage {
        &self.stages[self.group_of(cell).stage]
    }

    pub fn key(&self, cell: CellId) -> CellKey {
        CellKey {
            stage: self.stage_of(cell).id.clone(),
            benchmark_id: self.group_of(cell).case.clone(),
            tool: self.tool_of(cell).id.clone(),
            target: self.target_of(cell).id.clone(),
            parameters: self.cells[cell].params.clone(),
        }
    }

    pub fn groups_in(&self, stage: StageId) -> impl Iterator<Item = GroupId> + use<> {
        let first = self.groups.raw.partition_point(|group| group.stage < stage);
        let end = self
            .groups
            .raw
            .partition_point(|group| group.stage <= stage);
        (first..end).map(GroupId::from)
    }

    /// Whether its cells are more than two commits, each of which follows the one before.
    pub fn is_history(&self, group: GroupId) -> bool {
        let Group { cells, trial, .. } = &self.groups[group];
        let commit = |cell: &CellId| self.tool_of(*cell).revision.as_ref().map(Revision::version);
        let commits = || cells.iter().map(commit).collect::<Option<BTreeSet<_>>>();
        cells.len() > 2
            && trial.is_none()
            && commits().is_some_and(|commits| commits.len() == cells.len())
    }

    /// The commit that the run is about: that of its last revision, or else the one that was checked out.
    pub fn main_commit(&self) -> Option<&str> {
        let mut revisions = self.tools.iter().filter_map(|tool| tool.revision.as_ref());
        let last = match &self.bisection {
            Some(bisection) => self.tools[bisection.bad].revision.as_ref(),
            None => revisions.next_back(),
        };
        last.map(|revision| &revision.commit)
            .or(self.commit.as_ref())
            .map(String::as_str)
    }

    pub fn has_several_targets(&self) -> bool {
        self.targets.len() > 1
    }

    /// The case, with the parameters that tell this group from its others.
    pub fn case_label(&self, group: GroupId) -> String {
        let group = &self.groups[group];
        let varying = group
            .params
            .iter()
            .filter(|(name, _)| group.varying.contains(name))
            .map(brief);
        let trial = group.trial.map(
            |Trial {
                 tool,
                 is_confirmation,
                 ..
             }| {
                format!(
                    "{} {}",
                    if is_confirmation { "confirming" } else { "at" },
                    self.tools[tool].id
                )
            },
        );
        std::iter::once(group.case.clone())
            .chain(varying)
            .chain(trial)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The case label, with the target if there are several.
    pub fn group_label(&self, group: GroupId) -> String {
        match self.has_several_targets() {
            true => format!(
                "{} on {}",
                self.case_label(group),
                self.targets[self.groups[group].target].id
            ),
            false => self.case_label(group),
        }
    }

    /// What tells a cell from the others of its group.
    pub fn cell_label(&self, cell: CellId) -> String {
        match &self.cells[cell].naming {
            Some(naming) => naming.label.clone(),
            None => format!("{} {}", self.tool_of(cell).id, self.variant_label(cell))
                .trim_end()
                .to_owned(),
        }
    }

    /// What tells a cell from the others of its tool.
    pub fn variant_label(&self, cell: CellId) -> String {
        match &self.cells[cell] {
            Cell {
                naming: Some(naming),
                variant,
                ..
            } if !variant.is_empty() => naming.label.clone(),
            Cell { variant, .. } => Vec::from_iter(variant.iter().map(brief)).join(" "),
        }
    }

    /// What tells a cell from all others.
    pub fn cell_name(&self, cell: CellId) -> String {
        let group = self.group_label(self.cells[cell].group);
        format!(
            "{} / {group} / {}",
            self.stage_of(cell).id,
            self.cell_label(cell)
        )
    }

    /// Whether every position in the plan points at something. A plan from a file may be damaged.
    pub fn is_consistent(&self) -> bool {
        let stage_is_sound = |(id, stage): (StageId, &PlannedStage)| {
            let mut hooked = stage.hooks.iter().flat_map(|hook| &hook.cells);
            stage.needs.iter().all(|need| *need < id)
                && hooked.all(|cell| *cell < self.cells.next_key())
        };
        let group_is_sound = |(id, group): (GroupId, &Group)| {
            group.stage < self.stages.next_key()
                && group.target < self.targets.next_key()
                && group.trial.is_none_or(|trial| {
                    trial.fork.max(Some(trial.tool)) < Some(self.tools.next_key())
                })
                && group
                    .cells
                    .iter()
                    .all(|cell| self.cells.get(*cell).is_some_and(|cell| cell.group == id))
        };
        let search_is_sound = |search: &PlannedBisection| {
            search.good.max(search.bad) < self.tools.next_key()
                && search
                    .gap
                    .as_ref()
                    .is_none_or(|gap| gap.group < self.groups.next_key())
        };
        self.stages.iter_enumerated().all(stage_is_sound)
            && self.bisection.as_ref().is_none_or(search_is_sound)
            && self.groups.iter_enumerated().all(group_is_sound)
            && self.groups.raw.is_sorted_by_key(|group| group.stage)
            && self.cells.iter().all(|cell| {
                cell.group < self.groups.next_key() && cell.tool < self.tools.next_key()
            })
    }
}
