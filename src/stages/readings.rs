//! What is read around a timed command, off the clock: meters, metrics and checks.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::json;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, OnAbort, StageResult, caught, cell_error, run_step};
use super::planning::CellSource;
use crate::meters::{self, Finish, Setup};
use crate::model::{
    Bindings, Check, CheckTest, Event, Extractor, MeterSetting, Metric, MetricSource, ROWS, STANDARD_METRICS, Scope,
    Step, Stream, clip, last_lines, text_of, without_identifiers,
};
use crate::runners::{Interrupter, Job, Outcome, find_in_file, find_in_text, parse_number};

pub struct FinishedRun {
    pub outcome: Outcome,
    /// The file that holds its output, unless the outcome does.
    pub output: Option<PathBuf>,
    /// A search that it stops finds nothing.
    pub interrupter: Interrupter,
}

impl FinishedRun {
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

/// Those of one run.
pub struct Readings<'a> {
    source: CellSource<'a>,
    values: &'a Bindings,
    metrics: IndexMap<String, f64>,
    /// In the order in which they were started.
    meters: Vec<Finish>,
}

impl<'a> Readings<'a> {
    pub fn begin(
        engine: &mut Engine,
        source: CellSource<'a>,
        values: &'a Bindings,
        job: &mut Job,
    ) -> StageResult<Self> {
        let mut readings = Self { source, values, metrics: IndexMap::new(), meters: Vec::new() };
        for metric in source.metrics() {
            if let MetricSource::Command { step, extractor, before_run: true } = &metric.source {
                let found = readings.probe(engine, step, extractor)?;
                readings.keep(engine, metric, found)?;
            }
        }
        for (meter, setting) in meters::in_use(source.settings).rev() {
            let value = match setting {
                MeterSetting::Switch(_) => Some(String::new()),
                MeterSetting::Text(text) => Some(text.clone()),
                MeterSetting::Path(path) => source.resolver.path(path, values).map(text_of),
            };
            let Some(value) = value else { continue };
            let setup =
                Setup { value, workspace: source.resolver.workspace(), interrupter: engine.controls.interrupter() };
            readings.meters.push((meter.start)(setup, job).or_else(|error| cell_error(format!("{error:#}")))?);
        }
        Ok(readings)
    }

    pub fn finish(mut self, engine: &mut Engine, ran: &FinishedRun, round: u32) -> StageResult<IndexMap<String, f64>> {
        let group = self.source.resolver.plan.cells[self.source.cell].group;
        while let Some(finish) = self.meters.pop() {
            for (metric, value) in finish(&ran.outcome).or_else(|error| cell_error(format!("{error:#}")))? {
                self.metrics.insert(metric.name.clone(), value);
                if !engine.state().groups[group].metrics.contains(&metric.name) {
                    engine.emit(Event::MetricFound { group, metric: Box::new(metric) })?;
                }
            }
        }
        for metric in self.source.metrics() {
            let found = match &metric.source {
                MetricSource::Output(extractor) => ran.search(extractor),
                MetricSource::Command { before_run: true, .. } => continue,
                MetricSource::Command { step, extractor, .. } => self.probe(engine, step, extractor)?,
                MetricSource::Formula(formula) => formula.number(&self.scope(engine, ran)).map(|it| it.to_string()),
            };
            let kept = caught(self.keep(engine, metric, found))?;
            kept.map_err(|error| CellError { stderr: ran.outcome.last_words(KEPT_LINES), ..error })?;
        }
        for check in self.source.checks() {
            let (passed, detail) = self.test(engine, check, ran)?;
            let detail = if passed { detail } else { format!("in round {round}, {detail}") };
            engine.note_check(self.source.cell, &check.name, passed, detail)?;
        }
        Ok(self.metrics)
    }

    /// What a step of the case prints. The inner error says why there is nothing.
    fn probe(&self, engine: &mut Engine, step: &Step, extractor: &Extractor) -> StageResult<Result<String, String>> {
        let command = self.source.command(&step.command, self.values);
        Ok(match caught(run_step(&mut engine.launcher, "its probe", &command, step.time_limit(), OnAbort::Stop))? {
            Ok(outcome) => FinishedRun { outcome, output: None, interrupter: Interrupter::default() }.search(extractor),
            Err(error) => Err(error.reason),
        })
    }

    fn keep(&mut self, engine: &mut Engine, metric: &Metric, found: Result<String, String>) -> StageResult {
        let cell = self.source.cell;
        let name = &metric.info.name;
        if metric.text
            && let Ok(text) = &found
        {
            let value = clip(&without_identifiers(text.trim()), 200);
            let is_known = engine.state().cells[cell].facts.get(name) == Some(&value);
            let noted = Event::Noted { cell, name: name.as_str().into(), value: value.into() };
            return if is_known { Ok(()) } else { engine.emit(noted) };
        }
        match found.and_then(|text| parse_number(&text)) {
            Ok(number) => drop(self.metrics.insert(name.clone(), number)),
            Err(_) if metric.optional => {}
            Err(why) => return cell_error(format!("the metric {name} is missing: {why}")),
        }
        Ok(())
    }

    /// All that a formula may name.
    fn scope(&self, engine: &Engine, ran: &FinishedRun) -> Scope {
        let usage = &ran.outcome.usage;
        let measured = &engine.state().cells[self.source.cell];
        let [wall, user, system] =
            [Some(ran.outcome.wall), usage.user, usage.system].map(|time| Some(time?.as_secs_f64()));
        let standard = STANDARD_METRICS.iter().zip([wall, user, system, usage.peak_rss.map(|bytes| bytes as f64)]);
        let mut scope =
            Scope::from_iter(standard.filter_map(|((name, _), value)| Some(((*name).to_owned(), json!(value?)))));
        scope.extend(measured.rows.map(|rows| (ROWS.to_owned(), json!(rows))));
        scope.extend(measured.facts.iter().map(|(name, value)| (name.clone(), json!(value))));
        scope.extend(self.metrics.iter().map(|(name, value)| (name.clone(), json!(value))));
        scope.insert("var".to_owned(), json!(engine.state().plan.vars));
        scope.insert("param".to_owned(), json!(self.source.params));
        scope
    }

    /// Whether the check passes, and what it saw.
    fn test(&self, engine: &mut Engine, check: &Check, ran: &FinishedRun) -> StageResult<(bool, String)> {
        let scope = &self.scope(engine, ran);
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
                for command in self.source.step_commands(step, self.values) {
                    match caught(run_step(&mut engine.launcher, "it", &command, step.time_limit(), OnAbort::Stop))? {
                        Ok(outcome) => said = without_identifiers(&last_lines(&outcome.stdout, 1)),
                        Err(error) => return Ok((false, error.reason)),
                    }
                }
                Ok((true, said))
            }
        }
    }
}
