//! `benchmarks.json`: every result and comparison, for programs.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter};
use serde_json::{Value, json};

use crate::bundle::{Durability, write_atomically};
use crate::model::comparison::Comparison;
use crate::model::event::{FORMAT, HostCheck};
use crate::model::plan::{CellId, Group, STANDARD_METRICS};
use crate::model::state::RunState;
use crate::model::statistics::{Summary, summarize};
use crate::model::suite::PHASE_PREFIX;
use crate::model::units::SECONDS;

/// The samples are borrowed, so that a million of them are never copied.
#[derive(Serialize)]
struct Results<'a> {
    #[serde(flatten)]
    about: Value,
    results: Vec<CellResult<'a>>,
    comparisons: Vec<Value>,
    host_notes: Vec<String>,
}

#[derive(Serialize)]
struct CellResult<'a> {
    #[serde(flatten)]
    about: Value,
    measurements: Vec<Measurement<'a>>,
    programs: &'a std::collections::BTreeMap<String, String>,
}

#[derive(Serialize)]
struct Measurement<'a> {
    name: &'a str,
    unit: &'a str,
    value: f64,
    p95: f64,
    min: f64,
    max: f64,
    mean: f64,
    stddev: Option<f64>,
    /// JSON has no NaN: a round in which it was not measured is written as null.
    samples: &'a [f64],
}

pub fn unit_of<'a>(group: &'a Group, metric: &str) -> &'a str {
    let standard = STANDARD_METRICS.iter().find(|(name, _)| *name == metric).map(|(_, unit)| *unit);
    let mut declared = group.metrics.iter().chain([&group.primary]).chain(&group.beside);
    let declared = declared.find(|info| info.name == metric).map(|info| info.unit.as_str());
    standard.or(declared).unwrap_or(if metric.starts_with(PHASE_PREFIX) { SECONDS } else { "" })
}

/// 2 for `cpu.single.v2`.
fn benchmark_version(case: &str) -> Option<u32> {
    case.rsplit_once(".v")?.1.parse().ok()
}

fn result(state: &RunState, cell: CellId) -> CellResult<'_> {
    let (plan, measured) = (&state.plan, &state.cells[cell]);
    let (group, progress) = (plan.group_of(cell), &state.groups[plan.cells[cell].group]);
    let (status, reason) = state.status_with_reason(cell);
    let started_at = progress.started_at.filter(|_| state.is_planned(cell));
    let checks = measured.checks.iter();
    let about = json!({
        "stage": plan.stage_of(cell).id,
        "benchmark_id": group.case,
        "benchmark_version": benchmark_version(&group.case),
        "category": group.category,
        "tool": plan.tool_of(cell).id,
        "tool_version": plan.tool_of(cell).version,
        "target": plan.target_of(cell).id,
        "parameters": plan.cells[cell].params,
        "command": plan.cells[cell].command,
        "method": plan.cells[cell].method,
        "status": status.word(),
        "error": reason,
        "started_at": started_at.and_then(timestamp),
        "duration_ms": started_at.map(|_| progress.duration_ms),
        "rounds": measured.rounds(),
        "primary": group.primary.name,
        "purged": plan.cells[cell].purged,
        "rows": state.row_count(cell).map(|rows| rows.round() as u64),
        "facts": measured.facts,
        "checks": Vec::from_iter(
            checks.map(|check| json!({"name": check.name, "passed": check.passed, "detail": check.detail}))
        ),
        "warnings": state.cell_warnings(cell),
        "attempts_set_aside": progress.attempts_set_aside,
        "breaks": progress.breaks,
    });
    let measurements = measured.all_series().filter_map(|(name, samples)| {
        let Summary { median, p95, min, max, mean, stddev, .. } = summarize(samples)?;
        Some(Measurement { name, unit: unit_of(group, name), value: median, p95, min, max, mean, stddev, samples })
    });
    CellResult { about, measurements: measurements.collect(), programs: &measured.programs }
}

/// `None` for a time that RFC 3339 cannot write.
pub fn timestamp(time: std::time::SystemTime) -> Option<String> {
    let mut text = String::new();
    time.duration_since(std::time::UNIX_EPOCH).ok()?;
    std::fmt::write(&mut text, format_args!("{}", humantime::format_rfc3339_seconds(time))).ok().map(|()| text)
}

fn comparison(state: &RunState, comparison: Comparison) -> Value {
    let (plan, cell) = (&state.plan, comparison.cell);
    let interval = comparison.ratio.and_then(|ratio| ratio.interval);
    json!({
        "stage": plan.stage_of(cell).id,
        "benchmark_id": plan.group_of(cell).case,
        "target": plan.target_of(cell).id,
        "parameters": plan.cells[cell].params,
        "tool": plan.tool_of(cell).id,
        "reference": plan.tool_of(comparison.reference).id,
        "reference_parameters": plan.cells[comparison.reference].params,
        "metric": plan.group_of(cell).primary.name,
        "confidence": state.settings.confidence,
        "margin": state.settings.margin,
        "pairs": comparison.pairs,
        "ratio": comparison.ratio.map(|ratio| ratio.value),
        "low": interval.map(|(low, _)| low),
        "high": interval.map(|(_, high)| high),
        "verdict": comparison.verdict.word(),
        "reason": comparison.reason,
        "warnings": Vec::from_iter(state.caveats(cell).iter().map(|caveat| caveat.words(plan))),
    })
}

/// Every case of the suite by its id, whether or not the profile includes it.
fn registry(state: &RunState) -> IndexMap<&str, Value> {
    let mut registry = IndexMap::new();
    for group in &state.plan.groups {
        registry.entry(group.case.as_str()).or_insert_with(|| {
            let cells = group.cells.iter();
            let commands = cells.map(|cell| (&state.plan.tool_of(*cell).id, &state.plan.cells[*cell].template));
            json!({
                "title": group.title,
                "category": group.category,
                "version": benchmark_version(&group.case),
                "primary": group.primary,
                "metrics": group.metrics,
                "commands": commands.collect::<IndexMap<_, _>>(),
            })
        });
    }
    registry
}

fn baseline_changes(state: &RunState, cells: &[CellId]) -> Option<Value> {
    let (plan, baseline) = (&state.plan, state.baseline.as_ref()?);
    let changes = cells.iter().map(|cell| {
        let outcome = state.change_against(baseline, *cell);
        let change = outcome.as_ref().ok();
        json!({
            "stage": plan.stage_of(*cell).id,
            "benchmark_id": plan.group_of(*cell).case,
            "tool": plan.tool_of(*cell).id,
            "target": plan.target_of(*cell).id,
            "parameters": plan.cells[*cell].params,
            "before": change.map(|change| change.before),
            "after": change.map(|change| change.after),
            "notes": change.map(|change| &change.notes),
            "left_out": outcome.as_ref().err(),
        })
    });
    Some(json!({"name": baseline.name, "measured": baseline.measured, "changes": Vec::from_iter(changes)}))
}

/// Writes the document with the results of these cells.
pub fn write(state: &RunState, cells: &[CellId], path: &Path) -> Result<()> {
    let ending = state.ending.as_ref();
    let about = json!({
        "schema_version": FORMAT,
        "engine": {"name": "benchgate", "version": state.engine_version},
        "started_at": state.started_at,
        "completed_at": ending.and_then(|ending| ending.time.as_ref()),
        "duration_ms": state.now,
        "suite": state.plan.suite.name,
        "profile": state.selection.profile,
        "seed": state.settings.seed,
        "complete": state.is_complete(),
        "host_restored": state.is_host_restored(),
        "exit_code": ending.and_then(|ending| ending.exit_code),
        "failures": state.failures(),
        "vars": state.plan.vars,
        "environment": state.environment,
        "registry": registry(state),
        "profiles": state.plan.profiles,
        "baseline": baseline_changes(state, cells),
    });
    let comparisons = cells.iter().filter_map(|cell| state.comparison(*cell));
    let document = Results {
        about,
        results: cells.iter().map(|cell| result(state, *cell)).collect(),
        comparisons: comparisons.map(|found| comparison(state, found)).collect(),
        host_notes: state.host_check.as_ref().map(HostCheck::exceptions).unwrap_or_default(),
    };
    write_with_inline_samples(path, &document)
}

/// Writes JSON that is indented, but for lists within a result's measurements, which take one line each.
pub fn write_with_inline_samples(path: &Path, document: &impl Serialize) -> Result<()> {
    write_atomically(path, Durability::Derived, |file| {
        let mut file = BufWriter::with_capacity(1 << 16, file);
        let formatter = InlineSamples { pretty: PrettyFormatter::new(), depth: 0 };
        document.serialize(&mut serde_json::Serializer::with_formatter(&mut file, formatter))?;
        file.write_all(b"\n")?;
        file.flush()
    })
}

struct InlineSamples {
    pretty: PrettyFormatter<'static>,
    /// How many lists are open.
    depth: usize,
}

const SAMPLES_DEPTH: usize = 3;

impl Formatter for InlineSamples {
    fn begin_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth += 1;
        if self.depth >= SAMPLES_DEPTH { writer.write_all(b"[") } else { self.pretty.begin_array(writer) }
    }

    fn end_array<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.depth -= 1;
        if self.depth + 1 >= SAMPLES_DEPTH { writer.write_all(b"]") } else { self.pretty.end_array(writer) }
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        match (self.depth >= SAMPLES_DEPTH, first) {
            (true, true) => Ok(()),
            (true, false) => writer.write_all(b","),
            (false, _) => self.pretty.begin_array_value(writer, first),
        }
    }

    fn end_array_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.pretty.end_array_value(writer)
    }

    fn begin_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.pretty.begin_object(writer)
    }

    fn end_object<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.pretty.end_object(writer)
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.pretty.begin_object_key(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.pretty.begin_object_value(writer)
    }

    fn end_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        self.pretty.end_object_value(writer)
    }
}
