//! What is read around a timed command, off the clock: meters, metrics and checks.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use indexmap::IndexMap;
use serde_json::json;

use super::error::{CellError, KEPT_LINES, OnAbort, StageError, StageResult, caught, run_step, timeout_of};
use super::run::Contestant;
use super::session::Session;
use crate::model::event::{CheckResult, Event};
use crate::model::formula::Scope;
use crate::model::plan::{CellId, ROWS, STANDARD_METRICS};
use crate::model::suite::{Check, CheckTest, Extractor, Metric, MetricSource, Step, Stream};
use crate::model::suite::{PHASE_PREFIX, TRACE2_METRIC, TREE_METRICS, VOLUME_METRICS};
use crate::model::template::Template;
use crate::model::text::{clip, last_lines, without_identifiers};
use crate::runners::extract::{find_in_file, find_in_text, parse_number};
use crate::runners::launcher::Interrupter;
use crate::runners::meters::{VolumeReading, count_traced_processes, measure_tree, read_volume};
use crate::runners::protocol::Outcome;

/// A command that has ended.
pub struct Ran {
    pub outcome: Outcome,
    /// The file that holds its output, unless the outcome does.
    pub output: Option<PathBuf>,
    /// A search that it stops finds nothing.
    pub interrupter: Interrupter,
}

impl Ran {
    pub fn find(&self, extractor: &Extractor) -> Option<String> {
        match (extractor.from, &self.output) {
            (Stream::Stderr, _) => find_in_text(&extractor.pattern, &self.outcome.stderr),
            // An output that was never written holds nothing.
            (Stream::Stdout, Some(path)) => find_in_file(&extractor.pattern, path, &self.interrupter).ok()?,
            (Stream::Stdout, None) => find_in_text(&extractor.pattern, &self.outcome.stdout),
        }
    }

    fn search(&self, extractor: &Extractor) -> Result<String, String> {
        let stream = if extractor.from == Stream::Stdout { "stdout" } else { "stderr" };
        self.find(extractor).ok_or_else(|| format!("`{}` was not found in {stream}", extractor.pattern.source()))
    }
}

#[derive(Default)]
pub struct Readings {
    pub metrics: IndexMap<String, f64>,
    /// The file to which Git is to write its events.
    pub trace: Option<PathBuf>,
    volume: Option<(PathBuf, VolumeReading)>,
}

fn metered<T>(
    meter: &str,
    path: &Path,
    interrupter: &Interrupter,
    read: fn(&Path, &Interrupter) -> io::Result<T>,
) -> StageResult<T> {
    read(path, interrupter)
        .map_err(|error| CellError::error(format!("the {meter} meter cannot read {}: {error}", path.display())).into())
}

fn is_read_before(metric: &Metric) -> bool {
    matches!(metric.source, MetricSource::Command { before_run: true, .. })
}

impl Session {
    fn metrics_of<'a>(&self, contestant: &Contestant<'a>) -> Vec<&'a Metric> {
        let (source, params) = (&contestant.source, &self.blueprint.plan.cells[contestant.cell].params);
        source.case.metrics.iter().filter(|metric| metric.filter.admits(&source.run.tool, params)).collect()
    }

    fn meter_path(&self, meter: Option<&Template>, contestant: &Contestant) -> Option<PathBuf> {
        self.blueprint.path(meter?, &contestant.values)
    }

    pub(super) fn read_before(&mut self, contestant: &Contestant) -> StageResult<Readings> {
        let (mut readings, settings) = (Readings::default(), contestant.settings());
        for metric in self.metrics_of(contestant) {
            if let MetricSource::Command { step, extractor, before_run: true } = &metric.source {
                let found = self.probe(contestant, step, extractor)?;
                self.keep_metric(contestant.cell, metric, found, &mut readings)?;
            }
        }
        if settings.trace2_meter == Some(true) {
            let path = self.blueprint.workspace().join("trace2.jsonl");
            std::fs::write(&path, "").with_context(|| format!("cannot write {}", path.display()))?;
            readings.trace = Some(path);
        }
        if let Some(path) = self.meter_path(settings.volume_meter.as_ref(), contestant) {
            readings.volume =
                Some((path.clone(), metered("volume", &path, &self.controls.interrupter(), read_volume)?));
        }
        Ok(readings)
    }

    pub(super) fn read_after(
        &mut self,
        contestant: &Contestant,
        ran: &Ran,
        readings: &mut Readings,
        round: u32,
    ) -> StageResult {
        self.read_meters(contestant, ran, readings)?;
        let (cell, source) = (contestant.cell, &contestant.source);
        for metric in self.metrics_of(contestant).into_iter().filter(|metric| !is_read_before(metric)) {
            let found = match &metric.source {
                MetricSource::Output(extractor) => ran.search(extractor),
                MetricSource::Command { step, extractor, .. } => self.probe(contestant, step, extractor)?,
                MetricSource::Formula(formula) => {
                    formula.number(&self.scope(cell, ran, readings)).map(|it| it.to_string())
                }
            };
            self.keep_metric(cell, metric, found, readings).map_err(|trouble| match trouble {
                StageError::Cell(fault) => CellError { stderr: ran.outcome.last_words(KEPT_LINES), ..fault }.into(),
                other => other,
            })?;
        }
        for check in &source.case.checks {
            if check.filter.admits(&source.run.tool, &self.blueprint.plan.cells[cell].params) {
                let (passed, detail) = self.test(contestant, check, ran, &self.scope(cell, ran, readings))?;
                let detail = if passed { detail } else { format!("in round {round}, {detail}") };
                self.note_check(CheckResult { cell, name: check.name.clone(), passed, detail })?;
            }
        }
        Ok(())
    }

    fn read_meters(&self, contestant: &Contestant, ran: &Ran, readings: &mut Readings) -> StageResult {
        let mut keep = |name: &str, value: f64| readings.metrics.insert(name.to_owned(), value);
        if let Some((path, before)) = &readings.volume {
            let after = metered("volume", path, &ran.interrupter, read_volume)?;
            let values = [before.free as f64 - after.free as f64, before.drift.max(after.drift) as f64];
            for ((name, _), value) in VOLUME_METRICS.into_iter().zip(values) {
                keep(name, value);
            }
        }
        if let Some(path) = self.meter_path(contestant.settings().tree_meter.as_ref(), contestant) {
            let size = metered("tree", &path, &ran.interrupter, measure_tree)?;
            for ((name, _), value) in
                TREE_METRICS.into_iter().zip([Some(size.files), Some(size.logical_bytes), size.accounted_bytes])
            {
                value.and_then(|value| keep(name, value as f64));
            }
        }
        if let Some(path) = &readings.trace {
            keep(TRACE2_METRIC.0, metered("Trace2", path, &ran.interrupter, count_traced_processes)? as f64);
        }
        for (name, arrival) in &ran.outcome.phases {
            keep(&format!("{PHASE_PREFIX}{name}"), arrival.as_secs_f64());
        }
        Ok(())
    }

    /// What a step of the case prints. The inner error says why there is nothing.
    fn probe(
        &mut self,
        contestant: &Contestant,
        step: &Step,
        extractor: &Extractor,
    ) -> StageResult<Result<String, String>> {
        let command = self.blueprint.run_command(&step.command, contestant.settings(), &contestant.values);
        let outcome = caught(run_step(&mut self.launcher, "its probe", &command, timeout_of(step), OnAbort::Stop))?;
        Ok(outcome
            .map_err(|fault| fault.reason)
            .and_then(|outcome| Ran { outcome, output: None, interrupter: Interrupter::default() }.search(extractor)))
    }

    fn keep_metric(
        &mut self,
        cell: CellId,
        metric: &Metric,
        found: Result<String, String>,
        readings: &mut Readings,
    ) -> StageResult {
        let number = match found {
            Ok(text) if metric.text => {
                let value = clip(&without_identifiers(text.trim()), 200);
                if self.state().cells[cell].facts.get(&metric.name) != Some(&value) {
                    self.emit(Event::Noted { cell, name: metric.name.as_str().into(), value: value.into() })?;
                }
                return Ok(());
            }
            found => found.and_then(|text| parse_number(&text)),
        };
        match number {
            Ok(number) => drop(readings.metrics.insert(metric.name.clone(), number)),
            Err(_) if metric.optional => {}
            Err(why) => return Err(CellError::error(format!("the metric {} is missing: {why}", metric.name)).into()),
        }
        Ok(())
    }

    /// All that a formula may name.
    fn scope(&self, cell: CellId, ran: &Ran, readings: &Readings) -> Scope {
        let (usage, state) = (&ran.outcome.usage, &self.state().cells[cell]);
        let [wall, user, system] =
            [Some(ran.outcome.wall), usage.user, usage.system].map(|time| Some(time?.as_secs_f64()));
        let standard = STANDARD_METRICS.iter().zip([wall, user, system, usage.peak_rss.map(|bytes| bytes as f64)]);
        let mut scope =
            Scope::from_iter(standard.filter_map(|((name, _), value)| Some(((*name).to_owned(), json!(value?)))));
        scope.extend(state.rows.map(|rows| (ROWS.to_owned(), json!(rows))));
        scope.extend(state.facts.iter().map(|(name, value)| (name.clone(), json!(value))));
        scope.extend(readings.metrics.iter().map(|(name, value)| (name.clone(), json!(value))));
        let plan = &self.blueprint.plan;
        scope.extend([("var".to_owned(), json!(plan.vars)), ("param".to_owned(), json!(plan.cells[cell].params))]);
        scope
    }

    /// Whether the check passes, and what it saw.
    fn test(
        &mut self,
        contestant: &Contestant,
        check: &Check,
        ran: &Ran,
        scope: &Scope,
    ) -> StageResult<(bool, String)> {
        let broken = |why: String| CellError::error(format!("the check \"{}\" cannot be judged: {why}", check.name));
        if let Some((condition, reason)) = &check.judge_if
            && !condition.holds(scope).map_err(broken)?
        {
            return Err(CellError::unsupported(format!("{reason}: {}", condition.explain(scope))).into());
        }
        match &check.test {
            CheckTest::Assert(formula) => Ok((formula.holds(scope).map_err(broken)?, formula.explain(scope))),
            CheckTest::Output(extractor) => {
                Ok(ran.search(extractor).map_or_else(|why| (false, why), |_| (true, String::new())))
            }
            CheckTest::Command(step) => {
                let mut said = String::new();
                for command in contestant.step_commands(&self.blueprint, step) {
                    match caught(run_step(&mut self.launcher, "it", &command, timeout_of(step), OnAbort::Stop))? {
                        Ok(outcome) => said = without_identifiers(&last_lines(&outcome.stdout, 1)),
                        Err(fault) => return Ok((false, fault.reason)),
                    }
                }
                Ok((true, said))
            }
        }
    }

    /// Records a check's first result, and its first failure.
    pub(super) fn note_check(&mut self, result: CheckResult) -> StageResult {
        let known = self.state().cells[result.cell].checks.iter().find(|check| check.name == result.name);
        let is_news = known.is_none_or(|known| known.passed && !result.passed);
        if is_news && !result.passed {
            self.rule_out_other_causes(result.cell)?;
        }
        Ok(if is_news { self.emit(Event::Checked(Box::new(result))) } else { Ok(()) }?)
    }
}
