//! The results of a run. As JSON, they are `benchmarks.json`; what is skipped there serves the other outputs.

use std::collections::BTreeMap;
use std::rc::Rc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize, Serializer};

use super::baseline::Change;
use super::bisection::Bisection;
use super::comparison::{Comparison, GateOutcome};
use super::gate::Standing;
use super::history::HistoryStep;
use super::measurement::Measurement;
use super::named::NamedResults;
use super::why::Explanation;
use crate::model::{
    CPU, CellId, CellKey, CheckResult, Environment, MetricInfo, Profile, ROWS, Revision, SECONDS,
    SYSTEM, Status, USER, Values,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub schema_version: String,
    pub engine: Engine,
    pub started_at: String,
    pub completed_at: Option<String>,
    pub duration_ms: u64,
    pub suite: String,
    pub profile: Option<String>,
    pub seed: u64,
    pub complete: bool,
    pub host_restored: bool,
    pub exit_code: Option<u8>,
    pub failures: Vec<String>,
    pub vars: Values,
    pub environment: Environment,
    /// Every case of the suite by its id, whether or not the profile includes it.
    pub registry: IndexMap<String, RegisteredCase>,
    pub profiles: Vec<Profile>,
    pub baseline: Option<BaselineChanges>,
    pub results: Vec<Rc<CellResult>>,
    pub comparisons: Vec<Comparison>,
    pub host_notes: Vec<String>,
    pub gate: Option<GateResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bisection: Option<Bisection>,
}

#[derive(Serialize, Deserialize)]
pub struct GateResult {
    /// A share: 0.05 is 5%.
    pub limit: f64,
    pub outcome: GateOutcome,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Engine {
    pub name: String,
    pub version: String,
}

#[derive(Serialize, Deserialize)]
pub struct RegisteredCase {
    pub title: String,
    pub category: Option<String>,
    pub version: Option<u32>,
    pub primary: MetricInfo,
    pub metrics: Vec<MetricInfo>,
    pub commands: IndexMap<String, String>,
}

#[derive(Serialize, Deserialize)]
pub struct BaselineChanges {
    pub name: String,
    pub measured: Option<String>,
    pub changes: Vec<CellChange>,
}

#[derive(Serialize, Deserialize)]
pub struct CellChange {
    #[serde(flatten)]
    pub key: CellKey,
    pub before: Option<f64>,
    pub after: Option<f64>,
    pub notes: Option<Vec<String>>,
    pub left_out: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CellResult {
    pub stage: String,
    pub benchmark_id: String,
    pub benchmark_version: Option<u32>,
    pub category: Option<String>,
    pub tool: String,
    pub tool_version: Option<String>,
    pub target: String,
    pub parameters: Values,
    pub command: String,
    pub method: String,
    pub status: Status,
    pub error: Option<String>,
    pub started_at: Option<String>,
    pub duration_ms: Option<u64>,
    pub rounds: usize,
    pub primary: String,
    pub purged: Option<bool>,
    #[serde(serialize_with = "as_whole_number")]
    pub rows: Option<f64>,
    pub facts: IndexMap<String, String>,
    pub checks: Vec<CheckResult>,
    pub warnings: Vec<String>,
    pub attempts_set_aside: u32,
    pub breaks: Vec<u32>,
    pub measurements: Vec<Measurement>,
    pub programs: BTreeMap<String, String>,
    /// Against `--max-slowdown`, over all its metrics, if that judges it.
    pub gate: Option<GateOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<NamedResults>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Explanation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<HistoryStep>,
    /// What the suite calls it, if that is not its tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// Its `peak_rss` may be only the launcher's.
    #[serde(skip)]
    pub is_at_memory_floor: bool,
    #[serde(skip)]
    pub standing: Standing,
    #[serde(skip)]
    pub id: CellId,
    /// Of the whole run. That of the primary metric comes first.
    #[serde(skip)]
    pub comparisons: Vec<Comparison>,
    /// Against the baseline, if there is one; or why the two do not compare.
    #[serde(skip)]
    pub change: Option<Result<Change, String>>,
}

fn as_whole_number<S: Serializer>(rows: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    rows.map(|rows| rows.round() as u64).serialize(serializer)
}

impl CellResult {
    pub fn key(&self) -> CellKey {
        let [stage, benchmark_id, tool, target] =
            [&self.stage, &self.benchmark_id, &self.tool, &self.target].map(String::clone);
        CellKey {
            stage,
            benchmark_id,
            tool,
            target,
            parameters: self.parameters.clone(),
        }
    }

    pub fn measurement(&self, metric: &str) -> Option<&Measurement> {
        self.measurements
            .iter()
            .find(|measurement| measurement.name == metric)
    }

    pub fn primary(&self) -> Option<&Measurement> {
        self.measurement(&self.primary)
    }

    pub fn median(&self, metric: &str) -> Option<f64> {
        if metric == ROWS {
            self.rows
        } else {
            self.measurement(metric)
                .map(|measurement| measurement.median)
        }
    }

    /// User and system time together.
    pub fn cpu_time(&self, alpha: f64) -> Option<Measurement> {
        let pairs = self
            .measurement(USER)?
            .samples
            .iter()
            .zip(self.measurement(SYSTEM)?.samples.iter());
        let sums = Vec::from_iter(pairs.map(|(user, system)| user + system));
        Measurement::of(MetricInfo::cost(CPU, SECONDS), sums.into(), alpha)
    }

    pub fn comparison(&self) -> Option<&Comparison> {
        self.comparisons.first()
    }

    /// Those of its named results and of its functions too.
    pub fn all_comparisons(&self) -> impl Iterator<Item = &Comparison> {
        let of_results = self.harness.iter().flat_map(|results| &results.comparisons);
        self.comparisons
            .iter()
            .chain(of_results)
            .chain(self.why.iter().flat_map(|why| &why.comparisons))
    }

    pub fn comparison_of(&self, metric: &str) -> Option<&Comparison> {
        self.comparisons
            .iter()
            .find(|comparison| comparison.metric == metric)
    }

    pub fn change(&self) -> Option<&Change> {
        self.change.as_ref()?.as_ref().ok()
    }

    pub fn left_out(&self) -> Option<&String> {
        self.change.as_ref()?.as_ref().err()
    }

    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.checks.iter().find(|check| !check.passed)
    }

    pub fn backs_claim(&self) -> bool {
        self.status == Status::Completed && self.failed_check().is_none()
    }
}
