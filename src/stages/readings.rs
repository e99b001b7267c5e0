//! What is read around a timed command, off the clock: meters, metrics and checks.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::json;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, OnAbort, StageResult, caught, cell_error, run_step};
use super::planning::CellSource;
use crate::meters::{self, Finish, Setup};
use crate::model::{
    Bindings, CellId, Check, CheckTest, Event, Extractor, MeterSetting, Metric, MetricInfo,
    MetricSource, ROWS, STANDARD_METRICS, Sample, Scope, Step, Stream, USAGE_METRICS, clip,
    conversion, in_base_unit, text_of, without_identifiers,
};
use crate::runners::{Found, Interrupter, Job, Outcome, find_in_file, find_in_text, parse_number};

pub struct FinishedRun {
    pub outcome: Outcome,
    /// The file that holds its output, unless the outcome does.
    pub output: Option<PathBuf>,
    /// A search that it stops finds nothing.
    pub interrupter: Interrupter,
}

impl FinishedRun {
    pub fn find(&self, extractor: &Extractor) -> Option<Found> {
        match (extractor.from, &self.output) {
            (Stream::Stderr, _) => find_in_text(&extractor.pattern, &self.outcome.stderr),
            // An output that was never written holds nothing.
            (Stream::Stdout, Some(path)) => {
                find_in_file(&extractor.pattern, path, &self.interrupter).ok()?
            }
            (Stream::Stdout, None) => find_in_text(&extractor.pattern, &self.outcome.stdout),
        }
    }

    fn search(&self, extractor: &Extractor) -> Result<Found, String> {
        let stream = if extractor.from == Stream::Stdout {
            "stdout"
        } else {
            "stderr"
        };
        self.find(extractor)
            .ok_or_else(|| format!("`{}` was not found in {stream}", extractor.pattern.source()))
    }
}

fn unit_of(engine: &Engine, cell: CellId, metric: &str) -> String {
    let state = engine.state();
    state.groups[state.plan.cells[cell].group]
        .metrics
        .get(metric)
        .unit
}

/// The number that was found, converted from the unit that was found with it.
fn in_unit(Found { text, unit }: Found, wanted: &str) -> Result<f64, String> {
    let factor = unit.map_or(Ok(1.0), |unit| {
        conversion(&unit, wanted)
            .ok_or_else(|| format!("`{}` cannot be converted to `{wanted}`", clip(&unit, 40)))
    });
    let parsed = parse_number(&text).map_err(|error| error.to_string())?;
    let number = Some(parsed * factor?).filter(|number| number.is_finite());
    number.ok_or_else(|| format!("`{}` is too large", clip(&text, 40)))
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
        let mut readings = Self {
            source,
            values,
            metrics: IndexMap::new(),
            meters: Vec::new(),
        };
        for metric in source.metrics() {
            if let MetricSource::Command {
                step,
                extractor,
                before_run: true,
            } = &metric.source
            {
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
            let setup = Setup {
                value,
                workspace: source.resolver.workspace_folder(),
                interrupter: engine.controls.interrupter(),
            };
            readings
                .meters
                .push((meter.start)(setup, job).or_else(|error| cell_error(format!("{error:#}")))?);
        }
        Ok(readings)
    }

    pub fn finish(
        mut self,
        engine: &mut Engine,
        ran: &FinishedRun,
        sample: &Sample,
    ) -> StageResult<IndexMap<String, f64>> {
        let group = self.source.resolver.plan.cells[self.source.cell].group;
        self.metrics.extend(
            ran.outcome
                .gauged
                .iter()
                .map(|(gauge, value)| (gauge.name().to_owned(), *value)),
        );
        while let Some(finish) = self.meters.pop() {
            for (mut metric, value) in
                finish(&ran.outcome).or_else(|error| cell_error(format!("{error:#}")))?
            {
                self.source
                    .resolver
                    .secrets
                    .scrub_in_place(&mut metric.name);
                self.metrics.insert(metric.name.clone(), value);
                if !engine.state().groups[group].metrics.contains(&metric.name) {
                    engine.emit(Event::MetricFound {
                        group,
                        metric: Box::new(metric),
                    })?;
                }
            }
        }
        for metric in self.source.metrics() {
            let found = match &metric.source {
                MetricSource::Output(extractor) => ran.search(extractor),
                MetricSource::Command {
                    before_run: true, ..
                } => continue,
                MetricSource::Command {
                    step, extractor, ..
                } => self.probe(engine, step, extractor)?,
                MetricSource::Formula(formula) => formula
                    .number(&self.scope(engine, sample))
                    .map(|it| it.to_string().into())
                    .map_err(|error| error.to_string()),
            };
            let kept = caught(self.keep(engine, metric, found))?;
            kept.map_err(|error| CellError {
                stderr: ran.outcome.last_words(KEPT_LINES),
                ..error
            })?;
        }
        for check in self.source.checks() {
            let (passed, detail) = self.test(engine, check, ran, sample)?;
            let detail = if passed {
                detail
            } else {
                format!("in round {}, {detail}", sample.round)
            };
            engine.note_check(self.source.cell, &check.name, passed, detail)?;
        }
        Ok(self.metrics)
    }

    /// What a step of the case prints. The inner error says why there is nothing.
    fn probe(
        &self,
        engine: &mut Engine,
        step: &Step,
        extractor: &Extractor,
    ) -> StageResult<Result<Found, String>> {
        let command = self.source.command(&step.command, self.values);
        Ok(
            match caught(run_step(
                &mut engine.launcher,
                "its probe",
                &command,
                step.time_limit(),
                OnAbort::Stop,
            ))? {
                Ok(outcome) => FinishedRun {
                    outcome,
                    output: None,
                    interrupter: Interrupter::default(),
                }
                .search(extractor),
                Err(error) => Err(error.reason),
            },
        )
    }

    fn keep(
        &mut self,
        engine: &mut Engine,
        metric: &Metric,
        found: Result<Found, String>,
    ) -> StageResult {
        let cell = self.source.cell;
        let name = &metric.info.name;
        if metric.text
            && let Ok(Found { text, .. }) = &found
        {
            let scrubbed = self.source.resolver.secrets.scrub(text.trim());
            let value = clip(&without_identifiers(&scrubbed), 200);

            let is_known = engine.state().cells[cell].facts.get(name) == Some(&value);
            let noted = Event::Noted {
                cell,
                name: name.as_str().into(),
                value: value.into(),
            };
            return if is_known { Ok(()) } else { engine.emit(noted) };
        }
        if let Ok(Found { unit: Some(unit), .. }) = &found
            && unit_of(engine, cell, name).is_empty()
            // A `k` or an `M` alone is no unit.
            && conversion(unit, "").is_none()
        {
            let metric = Box::new(MetricInfo {
                unit: in_base_unit(unit).1,
                ..metric.info.clone()
            });
            engine.emit(Event::MetricFound {
                group: engine.state().plan.cells[cell].group,
                metric,
            })?;
        }
        match found.and_then(|found| in_unit(found, &unit_of(engine, cell, name))) {
            Ok(number) => drop(self.metrics.insert(name.clone(), number)),
            Err(_) if metric.optional => {}
            Err(why) => return cell_error(format!("the metric {name} is missing: {why}")),
        }
        Ok(())
    }

    /// All that a formula may name.
    fn scope(&self, engine: &Engine, sample: &Sample) -> Scope {
        let measured = &engine.state().cells[self.source.cell];
        let built_in = STANDARD_METRICS
            .iter()
            .zip(sample.standard())
            .chain(USAGE_METRICS.iter().zip(sample.usage()));
        let built_in = built_in.filter(|((name, _), _)| !self.source.case.has_own_metric(name));
        let mut scope = Scope::from_iter(
            built_in.filter_map(|((name, _), value)| Some(((*name).to_owned(), json!(value?)))),
        );
        scope.extend(measured.rows.map(|rows| (ROWS.to_owned(), json!(rows))));
        scope.extend(
            measured
                .facts
                .iter()
                .map(|(name, value)| (name.clone(), json!(value))),
        );
        scope.extend(
            self.metrics
                .iter()
                .map(|(name, value)| (name.clone(), json!(value))),
        );
        scope.insert("var".to_owned(), json!(self.source.resolver.plan.vars));
        scope.insert("param".to_owned(), json!(self.source.params));
        scope
    }

    /// Whether the check passes, and what it saw.
    fn test(
        &self,
        engine: &mut Engine,
        check: &Check,
        ran: &FinishedRun,
        sample: &Sample,
    ) -> StageResult<(bool, String)> {
        let scope = &self.scope(engine, sample);
        let broken = |why: crate::model::FormulaError| {
            CellError::error(format!(
                "the check \"{}\" cannot be judged: {why}",
                check.name
            ))
        };
        if let Some((condition, reason)) = &check.judge_if
            && !condition.holds(scope).map_err(broken)?
        {
            return Err(
                CellError::unsupported(format!("{reason}: {}", condition.explain(scope))).into(),
            );
        }
        match &check.test {
            CheckTest::Assert(formula) => Ok((
                formula.holds(scope).map_err(broken)?,
                formula.explain(scope),
            )),
            CheckTest::Output(extractor) => Ok(ran
                .search(extractor)
                .map_or_else(|why| (false, why), |_| (true, String::new()))),
            CheckTest::Command(step) => {
                let mut said = String::new();
                for command in self.source.step_commands(step, self.values) {
                    match caught(run_step(
                        &mut engine.launcher,
                        "it",
                        &command,
                        step.time_limit(),
                        OnAbort::Stop,
                    ))? {
                        Ok(outcome) => said = outcome.last_line_of_stdout(),
                        Err(error) => return Ok((false, error.reason)),
                    }
                }
                Ok((true, said))
            }
        }
    }
}
