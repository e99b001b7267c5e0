//! What each case is judged on: its metrics, the results of its harness, and whether this host can read them.

use anyhow::{Result, anyhow, bail};
use indexmap::IndexSet;

use super::source::CellSource;
use crate::meters::{self, profiler};
use crate::model::{
    Case, Catalogue, DUET_CPU, Gauge, Group, MetricInfo, Notice, OUTPUT_BYTES, Placeholder,
    PlannedHarness, Request, Sink, Suite, USAGE_METRICS, WALL,
};
use crate::runners::unmeasured_usage;
use crate::suite::{known_metrics, parse_harness, unknown_metric};

/// Lays the operator's flags over every case. Each takes those of the named metrics that it has.
pub fn apply(suite: &mut Suite, request: &Request) -> Result<()> {
    let harness = request
        .harness
        .as_deref()
        .map(parse_harness)
        .transpose()
        .map_err(|why| anyhow!("--harness: {why}"))?;
    let mut unknown = IndexSet::<_>::from_iter(&request.judge);
    let mut all_known = IndexSet::new();
    let own_metrics = suite
        .stages
        .iter()
        .flat_map(|stage| &stage.cases)
        .flat_map(|case| &case.metrics);
    let declared = IndexSet::<_>::from_iter(own_metrics.map(|metric| metric.info.name.clone()));
    for case in suite.stages.iter_mut().flat_map(|stage| &mut stage.cases) {
        case.duet |= request.duet;
        case.why |= request.why;
        case.harness = harness.clone().or(case.harness.take());
        let mut known = known_metrics(&case.runs, &case.metrics);
        known.extend(case.duet.then(|| DUET_CPU.to_owned()));
        let may_be_printed = |name: &String| case.harness.is_some() && !declared.contains(name);
        let asked = request
            .judge
            .iter()
            .filter(|name| known.contains(name) || may_be_printed(name));
        let asked = IndexSet::<_>::from_iter(asked);
        unknown.retain(|name| !asked.contains(name));
        if !asked.is_empty() {
            case.judge = asked.into_iter().cloned().collect();
        }
        all_known.extend(known);
        settle_harness(case)?;
    }
    unknown.first().map_or(Ok(()), |name| {
        bail!("--metric: {}", unknown_metric(name, &all_known))
    })
}

fn settle_harness(case: &mut Case) -> Result<()> {
    let id = &case.id;
    if case.harness.is_none() {
        if case.runs.iter().any(|run| {
            run.commands()
                .any(|command| command.placeholders().any(|it| *it == Placeholder::Results))
        }) {
            bail!(
                "the case `{id}` names {{{{results}}}}, and has no `harness` to read that file. Give it one."
            );
        }
        return Ok(());
    }
    if case.workers.is_some() {
        bail!(
            "the case `{id}` has a harness and `workers`, whose results would be mixed. Leave out one of them."
        );
    }
    if case.duet {
        bail!(
            "the case `{id}` has a harness, which times itself and so cannot share a CPU in a duet. Leave out one of \
             them."
        );
    }
    for command in case
        .runs
        .iter_mut()
        .flat_map(|run| [&mut run.command].into_iter().chain(&mut run.combined))
    {
        *command = command.replacing("{results}", &Placeholder::Results);
    }
    Ok(())
}

/// The part of a case's groups that is about their metrics.
pub fn metrics_of(case: &Case) -> Group {
    let metered = case
        .runs
        .iter()
        .flat_map(|run| meters::metrics_of(&run.settings));
    let own = case
        .metrics
        .iter()
        .filter(|metric| !metric.text)
        .map(|metric| metric.info.clone());
    let mut catalogue = Catalogue::default();
    let mut metrics: Vec<MetricInfo> = Vec::new();
    for metric in metered
        .chain(own)
        .chain(case.gauges().into_iter().map(Gauge::info))
    {
        if !catalogue.contains(&metric.name) {
            catalogue.declare(&metric);
            metrics.push(metric);
        }
    }
    let known = known_metrics(&case.runs, &case.metrics);
    let (of_run, of_results): (Vec<_>, Vec<_>) = case
        .judge
        .iter()
        .cloned()
        .partition(|name| known.contains(name));
    let mut judged = of_run.iter().map(|name| catalogue.get(name));
    Group {
        primary: judged.next().unwrap_or_else(|| catalogue.get(WALL)),
        also_judged: judged.collect(),
        beside: case.beside.as_ref().map(|name| catalogue.get(name)),
        metrics,
        harness: case.harness.as_ref().map(|harness| PlannedHarness {
            format: harness.source().to_owned(),
            metrics: of_results,
            judges_only_results: of_run.is_empty(),
        }),
        ..Group::default()
    }
}

/// Why a metric that the cell needs cannot be read for it.
pub fn obstacle(
    source: CellSource,
    mut of_gauge: impl FnMut(Gauge) -> Option<String>,
) -> Option<String> {
    let case = source.case;
    let for_gauge = |gauge: Gauge| match gauge.is_of_service() && source.service().is_none() {
        true => Some((
            gauge.name(),
            format!(
                "it is that of a tool's `service`, and {} has none",
                source.run.tool
            ),
        )),
        false => Some((gauge.name(), of_gauge(gauge)?)),
    };
    if source.settings.shows_output() && source.reads_output() {
        return Some(
            "its output is read, so it cannot be shown as well. Use another `sink` or --output."
                .to_owned(),
        );
    }
    let is_unseen = matches!(source.settings.sink, Some(Sink::Null | Sink::Inherit));
    let is_discarded = is_unseen && source.settings.output_file.is_none();
    let for_usage = |name: &'static str| match name {
        OUTPUT_BYTES if is_discarded => Some((
            name,
            "its output is discarded unseen. Use another `sink`".to_owned(),
        )),
        _ => unmeasured_usage()
            .contains(&name)
            .then(|| (name, "this system does not tell it".to_owned())),
    };
    let is_judged =
        |name: &&str| case.judge.iter().any(|judged| judged == name) && !case.has_own_metric(name);
    let usage = || {
        USAGE_METRICS
            .map(|(name, _)| name)
            .into_iter()
            .filter(is_judged)
            .find_map(for_usage)
    };
    let (name, why) = case
        .gauges()
        .into_iter()
        .find_map(for_gauge)
        .or_else(usage)?;
    Some(format!("{name} cannot be measured: {why}."))
}

/// Warns beforehand if functions are asked for, and the profiler cannot run.
pub fn profiler_notice(suite: &Suite) -> Option<Notice> {
    let mut cases = suite.stages.iter().flat_map(|stage| &stage.cases);
    if !cases.any(|case| case.why) {
        return None;
    }
    profiler::obstacle().map(|obstacle| Notice::NoProfiler { obstacle })
}
