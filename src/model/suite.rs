//! A suite after validation, with its vars and per-system values settled.

use std::collections::BTreeSet;
use std::time::Duration;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::command::CommandTemplate;
use super::formula::Formula;
use super::template::{Placeholder, Template};
use super::units::{BYTES, COUNT};

/// Named values, in the order in which the suite wrote them.
pub type Values = serde_json::Map<String, serde_json::Value>;

/// A value as it appears in a command.
pub fn value_text(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// The parameters that `cold_rounds` and `workers` add to a case.
pub const COLD_OR_WARM: &str = "cache";
pub const WORKERS: &str = "workers";

/// What the meters measure, with the units.
pub const VOLUME_METRICS: [(&str, &str); 2] = [("volume_growth", BYTES), ("volume_drift", BYTES)];
pub const TREE_METRICS: [(&str, &str); 3] = [("files", COUNT), ("logical_bytes", BYTES), ("accounted_bytes", BYTES)];
pub const TRACE2_METRIC: (&str, &str) = ("git_processes", COUNT);
/// The start of the name of a phase's time, which is taken when its line arrives.
pub const PHASE_PREFIX: &str = "phase_arrival.";

pub const MOST_CELLS: usize = 10_000;
pub const MOST_ROUNDS: u32 = 10_000_000;
pub const MOST_WORKERS: u32 = 128;

#[derive(Clone, Debug)]
pub struct Suite {
    pub about: About,
    pub baseline: Option<String>,
    pub default_profile: Option<String>,
    pub host: HostNeeds,
    /// Commands that must succeed, or the whole run is refused.
    pub requires: Vec<Step>,
    /// How to count the records of a target, for tools with a budget.
    pub records: Option<Probe>,
    pub vars: IndexMap<String, Var>,
    pub settings: RunSettings,
    pub profiles: Vec<Profile>,
    pub targets: Vec<Target>,
    pub tools: Vec<Tool>,
    pub resources: Vec<Resource>,
    pub stages: Vec<Stage>,
    /// The environment variables that placeholders name.
    pub env_names: Vec<String>,
    /// The tools whose binaries `{{bin.ID}}` names.
    pub borrowed_binaries: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub name: String,
    pub title: String,
    pub description: String,
    pub palette: Vec<String>,
    /// Pages that quote the figures, for a person to update after `promote`.
    pub quoted_in: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct HostNeeds {
    pub platforms: Vec<String>,
    pub filesystem: Option<String>,
    pub elevated: bool,
    pub memory: Option<u64>,
    pub free_disk: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct Var {
    /// Null for an optional var that nobody set.
    pub value: serde_json::Value,
    pub help: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    pub id: String,
    pub title: String,
    pub cases: Vec<String>,
    /// Cases that belong to the profile only when their optional vars are set.
    pub cases_if_set: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub id: String,
    pub paths: Vec<Template>,
    pub requires: Vec<Step>,
    pub touches: Vec<String>,
    pub setup: Vec<Step>,
    /// Used only when no other target of the suite can be.
    pub fallback: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Tool {
    pub id: String,
    pub label: Option<String>,
    pub aliases: Vec<String>,
    /// Where to look for the binary. Empty for a tool that has none.
    pub bin: Vec<Template>,
    pub version: Option<Step>,
    pub supports: Vec<Step>,
    pub install: Option<String>,
    pub platforms: Vec<String>,
    pub required: bool,
    /// The tool is the measuring instrument, so results of different versions do not compare.
    pub instrument: bool,
    /// The stages in which it takes part when the operator does not name it. `None` is all of them.
    pub default_stages: Option<Vec<String>>,
    pub download: Option<Download>,
    pub build: Vec<Step>,
    pub service: Option<Service>,
    pub budget: Option<Budget>,
    pub settings: RunSettings,
}

#[derive(Clone, Debug)]
pub struct Download {
    pub url: String,
    pub sha256: String,
    pub extract: Option<String>,
    pub size_limit: u64,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub setup: Vec<Step>,
    pub start: Step,
    pub ready: Option<Step>,
    pub stop: Option<Step>,
    pub timeout: Duration,
    /// Up only during each run of its tool, so that two services can share a port.
    pub exclusive: bool,
}

impl Service {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.setup.iter().chain([&self.start]).chain(&self.ready).chain(&self.stop)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub memory: u64,
    pub per_record: u64,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub id: String,
    pub description: Option<String>,
    pub kind: ResourceKind,
}

#[derive(Clone, Debug)]
pub enum ResourceKind {
    Path(Template),
    State { state: Step, restore: Step },
}

#[derive(Clone, Debug)]
pub struct Stage {
    pub id: String,
    pub title: String,
    pub description: String,
    pub needs: Vec<usize>,
    pub touches: Vec<String>,
    pub cannot_restore: Vec<String>,
    pub isolated: bool,
    pub requires: Vec<Step>,
    pub setup: Vec<Step>,
    pub cleanup: Vec<Step>,
    pub reference: Option<String>,
    pub reference_only: bool,
    /// Also measure all targets at once.
    pub combine: bool,
    pub estimate: Option<Duration>,
    pub files: StageFiles,
    pub settings: RunSettings,
    pub cases: Vec<Case>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StageFiles {
    pub csv: String,
    pub text: String,
    /// The name, less `-<target>.json`, of one more file for each target.
    pub json_per_target: Option<String>,
    pub columns: Columns,
}

/// The layout of a stage's CSV file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Columns {
    UffsSummary,
    UffsFull,
    #[default]
    #[serde(other)]
    Standard,
}

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub title: String,
    pub category: Option<String>,
    pub params: IndexMap<String, Vec<serde_json::Value>>,
    pub compare_by: Option<String>,
    pub primary: String,
    /// A second metric that is shown beside the primary one.
    pub beside: Option<String>,
    pub rounds: u32,
    pub warmup: u32,
    pub cold_rounds: Option<u32>,
    pub workers: Option<u32>,
    /// For one run.
    pub estimate: Option<Duration>,
    pub setup: Vec<Step>,
    pub cleanup: Vec<Step>,
    pub metrics: Vec<Metric>,
    pub checks: Vec<Check>,
    /// Those of the suite, the stage and the case, without any tool's.
    pub settings: RunSettings,
    pub runs: Vec<Run>,
}

impl Case {
    /// The case's own untimed commands that run for a tool.
    pub fn steps<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a Step> {
        let probes = self.metrics.iter().filter_map(move |metric| match &metric.source {
            MetricSource::Command { step, .. } if metric.filter.admits_tool(tool) => Some(step),
            _ => None,
        });
        let checks = self.checks.iter().filter_map(move |check| match &check.test {
            CheckTest::Command(step) if check.filter.admits_tool(tool) => Some(step),
            _ => None,
        });
        self.setup.iter().chain(&self.cleanup).chain(probes).chain(checks).filter(move |step| step.is_for(tool))
    }

    /// Every placeholder that is filled in for one of its runs.
    pub fn placeholders<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Placeholder> {
        let commands = run.commands().chain(self.steps(&run.tool).map(|step| &step.command));
        commands
            .flat_map(CommandTemplate::placeholders)
            .chain(run.settings.templates().flat_map(Template::placeholders))
    }
}

/// One way in which one tool runs a case.
#[derive(Clone, Debug)]
pub struct Run {
    pub tool: String,
    pub command: CommandTemplate,
    /// The command for a target of several paths, where it differs.
    pub combined: Option<CommandTemplate>,
    /// What tells this way from the tool's others, such as an interface.
    pub params: Values,
    /// With the whole cascade applied.
    pub settings: RunSettings,
}

impl Run {
    /// The timed command, and the hooks around it.
    pub fn commands(&self) -> impl Iterator<Item = &CommandTemplate> {
        let settings = &self.settings;
        let hooks =
            [&settings.before, &settings.after, &settings.purge, &settings.reset].into_iter().flatten().flatten();
        let hooks = hooks.filter(|step| step.is_for(&self.tool)).map(|step| &step.command);
        std::iter::once(&self.command).chain(&self.combined).chain(hooks)
    }
}

/// An untimed command.
#[derive(Clone, Debug)]
pub struct Step {
    pub command: CommandTemplate,
    pub timeout: Option<Duration>,
    /// The tools for which it runs. Empty is all of them.
    pub tools: Vec<String>,
}

impl Step {
    pub fn is_for(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|id| id == tool)
    }
}

/// Settings that cascade from the suite through stage, tool and case to one `run` table.
#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    pub before: Option<Vec<Step>>,
    pub after: Option<Vec<Step>>,
    pub purge: Option<Vec<Step>>,
    pub reset: Option<Vec<Step>>,
    pub timeout: Option<Duration>,
    pub ok_codes: Option<OkCodes>,
    pub sink: Option<Sink>,
    pub env: IndexMap<String, Template>,
    pub unset_env: Option<Vec<String>>,
    pub cwd: Option<Template>,
    pub agree: Option<Agree>,
    pub tolerance: Option<Tolerance>,
    pub leaves_processes: Option<bool>,
    pub output_file: Option<Template>,
    pub header_lines: Option<u32>,
    pub count_rows: Option<bool>,
    pub max_rows: Option<u64>,
    pub fail_when: Option<Symptom>,
    pub unsupported_when: Option<Symptom>,
    pub volume_meter: Option<Template>,
    pub tree_meter: Option<Template>,
    pub trace2_meter: Option<bool>,
    pub phase_meter: Option<String>,
}

impl RunSettings {
    /// These settings, overridden by those of a narrower scope. Variables add up.
    pub fn under(mut self, narrower: &Self) -> Self {
        macro_rules! override_each {
            ($($field:ident)*) => { $(if narrower.$field.is_some() { self.$field.clone_from(&narrower.$field); })* };
        }
        override_each!(before after purge reset timeout ok_codes sink unset_env cwd agree tolerance leaves_processes
            output_file header_lines count_rows max_rows fail_when unsupported_when
            volume_meter tree_meter trace2_meter phase_meter);
        self.env.extend(narrower.env.clone());
        self
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        [&self.cwd, &self.output_file, &self.volume_meter, &self.tree_meter]
            .into_iter()
            .flatten()
            .chain(self.env.values())
    }

    /// The metrics that its meters give, with their units.
    pub fn metered(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let volume = self.volume_meter.iter().flat_map(|_| VOLUME_METRICS);
        let tree = self.tree_meter.iter().flat_map(|_| TREE_METRICS);
        volume.chain(tree).chain((self.trace2_meter == Some(true)).then_some(TRACE2_METRIC))
    }

    pub fn counts_rows(&self) -> bool {
        self.count_rows == Some(true) || self.agree.is_some_and(|agree| agree != Agree::None)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum OkCodes {
    Any,
    Only(Vec<i32>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sink {
    Pipe,
    File,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agree {
    None,
    Count,
    Lines,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Rows(u64),
    Share(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Something to look for in a command's output.
#[derive(Clone, Debug)]
pub struct Extractor {
    pub from: Stream,
    pub pattern: Pattern,
}

#[derive(Clone, Debug)]
pub enum Pattern {
    Regex(Regex),
    JsonPointer(String),
}

impl Pattern {
    pub fn source(&self) -> &str {
        match self {
            Self::Regex(regex) => regex.as_str(),
            Self::JsonPointer(pointer) => pointer,
        }
    }
}

/// Output that decides how a run went, whatever its exit code.
#[derive(Clone, Debug)]
pub struct Symptom {
    pub extractor: Extractor,
    pub reason: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Probe {
    pub step: Step,
    pub regex: Template,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    #[default]
    Lower,
    Higher,
}

/// Narrows a metric or a check to some of a case's cells.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub tools: Vec<String>,
    pub params: Values,
}

impl Filter {
    fn admits_tool(&self, tool: &str) -> bool {
        self.tools.is_empty() || self.tools.iter().any(|id| id == tool)
    }

    pub fn admits(&self, tool: &str, params: &Values) -> bool {
        self.admits_tool(tool) && self.params.iter().all(|(name, value)| params.get(name) == Some(value))
    }
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub better: Better,
    pub source: MetricSource,
    /// A word to record, such as a backend, in place of a number.
    pub text: bool,
    pub optional: bool,
    pub filter: Filter,
}

#[derive(Clone, Debug)]
pub enum MetricSource {
    Output(Extractor),
    Command { step: Step, extractor: Extractor, before_run: bool },
    Formula(Formula),
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub test: CheckTest,
    /// When the condition does not hold the check cannot be judged, and the cell is unsupported for this reason.
    pub judge_if: Option<(Formula, String)>,
    pub filter: Filter,
}

#[derive(Clone, Debug)]
pub enum CheckTest {
    Command(Step),
    Assert(Formula),
    Output(Extractor),
}
