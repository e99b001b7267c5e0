//! What each case is judged on: its metrics, the results of its harness, and whether this host can
//! read them.

use anyhow::{Result, anyhow, bail};
use indexmap::IndexSet;

use super::source::CellSource;
use crate::meters::{self, profiler::perf};
use crate::model::{
    Case, Catalogue, DUET_CPU, Gauge, Group, MetricInfo, Notice, OUTPUT_BYTES, Placeholder,
    PlannedHarness, Request, RunState, Sink, Suite, USAGE_METRICS, WALL,
};
use crate::runners::unmeasured_usage;
use crate::suite::{known_metrics, parse_harness, unknown_metric};

/// Why a metric that a cell needs cannot be read for it.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("its output is read, so it cannot be shown as well. Use another `sink` or --output.")]
    OutputShown,
    #[error("{metric} cannot be measured: it is that of a tool's `service`, and {tool} has none.")]
    NoService { metric: &'static str, tool: String },
    /// The host has refused a gauge, for this reason.
    #[error("{metric} cannot be measured: {why}.")]
    GaugeRefused { metric: &'static str, why: String },
    #[error(
        "{OUTPUT_BYTES} cannot be measured: its output is discarded unseen. Use another `sink`."
    )]
    OutputDiscarded,
    #[error("{metric} cannot be measured: this system does not tell it.")]
    NotTold { metric: &'static str },
}

fn cases(suite: &Suite) -> impl Iterator<Item = &Case> {
    suite.stages.iter().flat_map(|stage| &stage.cases)
}

/// Lays the operator's flags over every case. Each takes those of the named metrics that it has.
pub fn apply(suite: &mut Suite, request: &Request) -> Result<()> {
    let harness = match &request.harness {
        Some(name) => Some(parse_harness(name).map_err(|why| anyhow!("--harness: {why}"))?),
        None => None,
    };
    let declared: IndexSet<String> = cases(suite)
        .flat_map(|case| &case.metrics)
        .map(|metric| metric.info.name.clone())
        .collect();

    let mut unknown: IndexSet<&String> = request.judge.iter().collect();
    let mut all_known = IndexSet::new();
    for case in suite.stages.iter_mut().flat_map(|stage| &mut stage.cases) {
        case.duet |= request.duet;
        case.why |= request.why;
        case.better = request.better.or(case.better);
        if harness.is_some() {
            case.harness.clone_from(&harness);
        }

        let mut known = known_metrics(&case.runs, &case.metrics);
        if case.duet {
            known.push(DUET_CPU.to_owned());
        }
        // Only a run can tell which metrics a harness prints.
        let may_be_printed = |name: &String| case.harness.is_some() && !declared.contains(name);
        let asked: IndexSet<&String> = request
            .judge
            .iter()
            .filter(|name| known.contains(name) || may_be_printed(name))
            .collect();

        unknown.retain(|name| !asked.contains(name));
        if !asked.is_empty() {
            case.judge = asked.into_iter().cloned().collect();
        }
        all_known.extend(known);
        settle_harness(case)?;
    }

    if let Some(name) = unknown.first() {
        bail!("--metric: {}", unknown_metric(name, &all_known));
    }
    if request.better.is_some() && !cases(suite).any(has_printed_figures) {
        bail!(
            "--better is for the results of --harness and for a suite's own metrics, and this run \
             has neither. Leave it out."
        );
    }
    Ok(())
}

fn has_printed_figures(case: &Case) -> bool {
    case.harness.is_some() || !case.metrics.is_empty()
}

/// Gives the suite's own metrics their directions. In a bundle of release 2, less stays better in
/// any that states none.
pub fn direct_own_metrics(suite: &mut Suite, earlier: Option<&RunState>) {
    if earlier.is_some_and(|earlier| !earlier.settings.must_earn_pass) {
        return;
    }
    for case in suite.stages.iter_mut().flat_map(|stage| &mut stage.cases) {
        for position in 0..case.metrics.len() {
            let info = &case.metrics[position].info;
            case.metrics[position].info.better = case.direction_of(&info.name, &info.unit);
        }
    }
}

/// Refuses what does not go with the case's harness, or with its lack of one. Under a harness, a
/// command may also name the file of its results as it is typed on a command line.
fn settle_harness(case: &mut Case) -> Result<()> {
    let id = &case.id;
    if case.harness.is_none() {
        if names_results_file(case) {
            bail!(
                "the case `{id}` names {{{{results}}}}, and has no `harness` to read that file. \
                 Give it one."
            );
        }
        return Ok(());
    }

    if case.workers.is_some() {
        bail!(
            "the case `{id}` has a harness and `workers`, whose results would be mixed. Leave out \
             one of them."
        );
    }
    if case.duet {
        bail!(
            "the case `{id}` has a harness, which times itself and so cannot share a CPU in a \
             duet. Leave out one of them."
        );
    }

    for run in &mut case.runs {
        for command in std::iter::once(&mut run.command).chain(&mut run.combined) {
            *command = command.replacing("{results}", &Placeholder::Results);
        }
    }
    Ok(())
}

fn names_results_file(case: &Case) -> bool {
    case.runs
        .iter()
        .flat_map(|run| run.commands())
        .flat_map(|command| command.placeholders())
        .any(|placeholder| *placeholder == Placeholder::Results)
}

/// The part of a case's groups that is about their metrics.
pub fn metrics_of(case: &Case) -> Group {
    let mut catalogue = Catalogue::default();
    let mut metrics = Vec::new();
    for metric in declared_metrics(case) {
        if !catalogue.contains(&metric.name) {
            catalogue.declare(&metric);
            metrics.push(metric);
        }
    }

    // A judged name that no whole run has is that of a metric of the harness's results.
    let known = known_metrics(&case.runs, &case.metrics);
    let (of_run, of_results): (Vec<String>, Vec<String>) = case
        .judge
        .iter()
        .cloned()
        .partition(|name| known.contains(name));
    let harness = case.harness.as_ref().map(|harness| PlannedHarness {
        format: harness.source().to_owned(),
        metrics: of_results,
        judges_only_results: of_run.is_empty(),
    });

    let mut judged = of_run.iter().map(|name| catalogue.get(name));
    let primary = judged.next().unwrap_or_else(|| catalogue.get(WALL));
    Group {
        primary,
        also_judged: judged.collect(),
        beside: case.beside.as_ref().map(|name| catalogue.get(name)),
        metrics,
        harness,
        ..Group::default()
    }
}

/// The metrics of the case's meters, its own and its gauges, with repetitions.
fn declared_metrics(case: &Case) -> Vec<MetricInfo> {
    let mut metrics = Vec::new();
    for run in &case.runs {
        metrics.extend(meters::metrics_of(&run.settings));
    }
    for metric in &case.metrics {
        if !metric.text {
            metrics.push(metric.info.clone());
        }
    }
    metrics.extend(case.gauges().into_iter().map(Gauge::info));
    metrics
}

/// Fails if a metric that the cell needs cannot be read for it.
pub fn check_readable(source: CellSource) -> Result<(), Unreadable> {
    if source.settings.shows_output() && source.reads_output() {
        return Err(Unreadable::OutputShown);
    }

    let case = source.case;
    for gauge in case.gauges() {
        check_gauge(source, gauge)?;
    }
    for (name, _) in USAGE_METRICS {
        if case.judge.iter().any(|judged| judged == name) && !case.has_own_metric(name) {
            check_usage(source, name)?;
        }
    }
    Ok(())
}

fn check_gauge(source: CellSource, gauge: Gauge) -> Result<(), Unreadable> {
    let metric = gauge.name();
    if gauge.is_of_service() && source.service().is_none() {
        let tool = source.run.tool.clone();
        return Err(Unreadable::NoService { metric, tool });
    }
    if let Some(why) = source.resolver.gauge_obstacle(gauge) {
        return Err(Unreadable::GaugeRefused { metric, why });
    }
    Ok(())
}

fn check_usage(source: CellSource, metric: &'static str) -> Result<(), Unreadable> {
    let is_unseen = matches!(source.settings.sink, Some(Sink::Null | Sink::Inherit));
    if metric == OUTPUT_BYTES && is_unseen && source.settings.output_file.is_none() {
        return Err(Unreadable::OutputDiscarded);
    }
    if unmeasured_usage().contains(&metric) {
        return Err(Unreadable::NotTold { metric });
    }
    Ok(())
}

/// Warns beforehand if function times are asked for, and the profiler cannot run.
pub fn profiler_notice(suite: &Suite) -> Option<Notice> {
    if !cases(suite).any(|case| case.why) {
        return None;
    }
    perf::obstacle().map(|obstacle| Notice::NoProfiler { obstacle })
}
