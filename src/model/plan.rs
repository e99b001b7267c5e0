//! The plan: every cell of a run, what it will execute and whether this host can. The journal stores it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::design::{Design, Purpose};
use super::doubt::DoubtKind;
use super::finding::Finding;
use super::group::Group;
use super::ids::{CellId, GroupId, List, StageId, TargetId, ToolId};
use super::key::{CellKey, Values};
use super::revision::{PlannedBisection, Revision};
use super::suite::{About, Profile, StageFiles};
use super::unrecognized::Unrecognized;

/// The id of the one target of a suite that declares none.
pub const DEFAULT_TARGET: &str = "default";

/// All that a run is to do, worked out before any of it is done. `stored_plan` has its form in a journal.
#[derive(Clone, Debug, Default, PartialEq)]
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
    pub warnings: Vec<Finding>,
    /// Everything that shapes the numbers, by name. The plan hash covers it.
    pub identity: BTreeMap<String, String>,
    /// The commit that was checked out where the commands run.
    pub commit: Option<String>,
    /// With it, the plan gains tools and groups as the run goes on.
    pub bisection: Option<PlannedBisection>,
    /// The folder in which the builds of its revisions stay after the run.
    pub kept_builds: Option<String>,
    /// The kinds of doubt that do not withhold a verdict.
    pub allow: BTreeSet<DoubtKind>,
    /// A side's commands run its copy's code where they name the work tree's, and get the files that
    /// only head has. The first release did neither, and its bundles go on as they began.
    pub runs_own_code: bool,
}

/// Whether this host can run a tool or a cell, with the reason if it cannot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is", content = "reason")]
pub enum Availability {
    #[default]
    Ready,
    /// It is not known until a build or a setup has run.
    Pending(String),
    Unsupported(String),
    #[serde(untagged)]
    Unknown(Unrecognized),
}

impl Availability {
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Pending(reason) | Self::Unsupported(reason) => Some(reason),
            Self::Ready | Self::Unknown(_) => None,
        }
    }

    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Unsupported(_))
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending(_))
    }
}

/// What the commands of a run work on, such as a folder or a drive, as it was found on this host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedTarget {
    pub id: String,
    pub paths: Vec<String>,
    /// How large it is, once that has been counted.
    pub records: Option<u64>,
    /// It stands for the other targets together.
    pub combined: bool,
}

/// A tool of the suite, with the binary and the version that were found for it on this host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedTool {
    pub id: String,
    pub label: Option<String>,
    pub path: Option<String>,
    pub sha256: Option<String>,
    pub version: Option<String>,
    pub availability: Availability,
    /// It is the measuring instrument, so results of different versions are not compared.
    pub instrument: bool,
    /// The suite says that it is not for this system.
    pub is_for_other_platforms: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// In a history: how many first parents it has that the revision before it lacks, by the id of that.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub commits_since: BTreeMap<String, usize>,
}

impl PlannedTool {
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.id)
    }
}

/// A stage of the suite, with all that the card at its gate says of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlannedStage {
    pub id: String,
    pub title: String,
    pub description: String,
    /// The earlier stages without which it cannot run.
    pub needs: Vec<StageId>,
    /// The tool with which the others are compared, if the suite names one.
    pub reference: Option<ToolId>,
    pub touches: Vec<Touch>,
    pub hooks: Vec<Hook>,
    pub files: StageFiles,
    /// Its resources are put back as soon as it ends.
    pub isolated: bool,
}

/// Something on the host that a stage changes, and what will become of it, in the words of the card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Touch {
    pub what: String,
    pub fate: String,
}

/// An untimed command of a stage, as the card at its gate shows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub role: Role,
    pub command: String,
    /// The cells for which it runs. Without any, it runs for the stage as a whole.
    pub cells: Vec<CellId>,
}

/// What an untimed command is for. Most roles are named after their key in a suite.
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
    /// The timed command once more, under the tracer.
    Proof,
    /// The timed command some more times, to see what another layout does to it.
    Layouts,
    /// The timed command again, while its memory is sampled.
    Memory,
    /// The timed command again, under the profiler.
    #[serde(rename = "profile")]
    #[strum(serialize = "profile")]
    Functions,
    After,
    Stop,
    Cleanup,
    Restore,
    #[default]
    #[serde(other)]
    Other,
}

impl Role {
    /// Whether a card lists it after the timed commands.
    pub fn follows_the_run(self) -> bool {
        matches!(
            self,
            Self::Check
                | Self::Memory
                | Self::Functions
                | Self::After
                | Self::Stop
                | Self::Cleanup
                | Self::Restore
        )
    }
}

/// One tool's command in one group: the smallest thing that is measured.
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
    /// The exit codes that are accepted by their numbers. A run that ends with one of them has not failed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub listed_codes: BTreeSet<i32>,
    /// Its runs count whatever their exit codes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accepts_any_code: bool,
    /// It is no revision's, and has a traced run only to show a hidden failure, work that is undone, and the files that it uses.
    #[serde(
        rename = "has_watched_shell",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_watched: bool,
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

impl Plan {
    pub fn group_of(&self, cell: CellId) -> &Group {
        &self.groups[self.cells[cell].group]
    }

    pub fn design_of(&self, cell: CellId) -> &Design {
        &self.group_of(cell).design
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

    /// Every group of a stage, whether or not the chosen profile includes it.
    pub fn groups_in(&self, stage: StageId) -> impl Iterator<Item = GroupId> + use<> {
        let groups = &self.groups.raw;
        let first = groups.partition_point(|group| group.stage < stage);
        let end = groups.partition_point(|group| group.stage <= stage);
        (first..end).map(GroupId::from)
    }

    /// The purpose of a group of the suite's own with these cells. They may be those of a damaged plan.
    pub fn purpose_of_declared_group(&self, cells: &[CellId]) -> Purpose {
        if self.bisection.is_some() {
            return Purpose::Ends;
        }

        let version_of = |cell: &CellId| {
            let tool = self.tools.get(self.cells.get(*cell)?.tool)?;
            tool.revision.as_ref().map(Revision::version)
        };
        let versions: BTreeSet<String> = cells.iter().filter_map(version_of).collect();
        if cells.len() > 2 && versions.len() == cells.len() {
            Purpose::History
        } else {
            Purpose::Compare
        }
    }

    /// The commit that the run is about: that of its last revision, or else the one that was checked out.
    pub fn main_commit(&self) -> Option<&str> {
        let revision = match &self.bisection {
            Some(bisection) => self.tools[bisection.bad].revision.as_ref(),
            None => self
                .tools
                .iter()
                .rev()
                .find_map(|tool| tool.revision.as_ref()),
        };
        match revision {
            Some(revision) => Some(&revision.commit),
            None => self.commit.as_deref(),
        }
    }

    pub fn has_several_targets(&self) -> bool {
        self.targets.len() > 1
    }

    /// Whether every position in the plan points at something. A plan from a file may be damaged.
    pub fn is_consistent(&self) -> bool {
        self.stages.keys().all(|stage| self.is_sound_stage(stage))
            && self.groups.keys().all(|group| self.is_sound_group(group))
            && self.groups.raw.is_sorted_by_key(|group| group.stage)
            && self.cells.iter().all(|cell| self.is_sound_cell(cell))
            && self
                .bisection
                .iter()
                .all(|search| self.is_sound_search(search))
    }

    fn has_tool(&self, tool: ToolId) -> bool {
        tool < self.tools.next_key()
    }

    fn is_sound_stage(&self, id: StageId) -> bool {
        let stage = &self.stages[id];
        let needs_only_earlier_ones = stage.needs.iter().all(|need| *need < id);
        let mut hooked_cells = stage.hooks.iter().flat_map(|hook| &hook.cells);
        needs_only_earlier_ones && hooked_cells.all(|cell| *cell < self.cells.next_key())
    }

    fn is_sound_group(&self, id: GroupId) -> bool {
        let group = &self.groups[id];
        let purpose = group.design.purpose;
        let mut named_tools = purpose.tried_tool().into_iter().chain(purpose.fork());
        let is_member = |cell: &CellId| self.cells.get(*cell).is_some_and(|cell| cell.group == id);

        group.stage < self.stages.next_key()
            && group.target < self.targets.next_key()
            && named_tools.all(|tool| self.has_tool(tool))
            && group.cells.iter().all(is_member)
    }

    fn is_sound_cell(&self, cell: &Cell) -> bool {
        cell.group < self.groups.next_key() && self.has_tool(cell.tool)
    }

    fn is_sound_search(&self, search: &PlannedBisection) -> bool {
        let has_group_of_gap = search
            .gap
            .as_ref()
            .is_none_or(|gap| gap.group < self.groups.next_key());
        self.has_tool(search.good) && self.has_tool(search.bad) && has_group_of_gap
    }
}
