//! What is read around a timed command, off the clock: meters, metrics and checks.

use std::fmt::Display;
use std::path::PathBuf;

use indexmap::IndexMap;
use lazy_regex::regex_is_match;
use serde_json::json;

use super::engine::Engine;
use super::error::{CellError, KEPT_LINES, OnAbort, StageResult, caught, cell_error, run_step};
use super::locale::may_have_decimal_comma;
use super::planning::CellSource;
use crate::meters::{self, Finish, Setup};
use crate::model::{
    Bindings, Check, CheckTest, Event, Extractor, FormulaError, GroupId, MeterSetting, Metric,
    MetricInfo, MetricSource, ROWS, STANDARD_METRICS, Sample, Scope, Step, Stream, USAGE_METRICS,
    clip, conversion, in_base_unit, text_of, without_identifiers,
};
use crate::runners::{
    Found, Interrupter, Job, NotANumber, Outcome, find_in_file, find_in_text, parse_number,
};

/// A command that has ended, with all that can be read of its output.
pub struct FinishedRun {
    pub outcome: Outcome,
    /// The file that holds its output, unless the outcome does.
    pub output: Option<PathBuf>,
    /// A scan of that file finds nothing once this has stopped it.
    pub interrupter: Interrupter,
}

/// Why a run gives no value for a metric or a check.
#[derive(Debug, thiserror::Error)]
enum NoValue {
    #[error("`{pattern}` was not found in {}", name_of(*stream))]
    NotFound { pattern: String, stream: Stream },
    /// The step that was to print the value has failed.
    #[error(transparent)]
    StepFailed(CellError),
    /// The metric's formula cannot be worked out.
    #[error("{0}")]
    Formula(FormulaError),
    #[error(transparent)]
    NotANumber(#[from] NotANumber),
    #[error("`{}` cannot be converted to `{wanted}`", clip(unit, 40))]
    OtherUnit { unit: String, wanted: String },
    #[error("`{}` is too large", clip(text, 40))]
    TooLarge { text: String },
    #[error("the comma of `{text}` may be the decimal mark of its locale. Run it with LC_ALL=C")]
    DecimalComma { text: String },
}

/// What one run shows of a check, with what was seen.
enum Checked {
    Passed(String),
    Failed(String),
}

fn name_of(stream: Stream) -> &'static str {
    match stream {
        Stream::Stdout => "stdout",
        Stream::Stderr => "stderr",
    }
}

impl FinishedRun {
    /// The last match of the extractor's pattern in its stream.
    pub fn find(&self, extractor: &Extractor) -> Option<Found> {
        let pattern = &extractor.pattern;
        match (extractor.from, &self.output) {
            (Stream::Stderr, _) => find_in_text(pattern, &self.outcome.stderr),
            // An output that was never written holds nothing.
            (Stream::Stdout, Some(path)) => find_in_file(pattern, path, &self.interrupter).ok()?,
            (Stream::Stdout, None) => find_in_text(pattern, &self.outcome.stdout),
        }
    }

    /// Like [`Self::find`], for a match that must be there.
    fn extract(&self, extractor: &Extractor) -> Result<Found, NoValue> {
        self.find(extractor).ok_or_else(|| NoValue::NotFound {
            pattern: extractor.pattern.source().to_owned(),
            stream: extractor.from,
        })
    }
}

/// The number that was found, converted from the unit that was found with it.
fn in_unit(Found { text, unit }: Found, wanted: &str) -> Result<f64, NoValue> {
    let mut number = parse_number(&text)?;
    if let Some(unit) = unit {
        let Some(factor) = conversion(&unit, wanted) else {
            let wanted = wanted.to_owned();
            return Err(NoValue::OtherUnit { unit, wanted });
        };
        number *= factor;
    }

    if !number.is_finite() {
        return Err(NoValue::TooLarge { text });
    }
    Ok(number)
}

/// The metrics of one timed run, as far as they have been read.
pub struct Readings<'a> {
    source: CellSource<'a>,
    values: &'a Bindings,
    metrics: IndexMap<String, f64>,
    /// The meters that are running, in the order in which they were started.
    meters: Vec<Finish>,
}

impl<'a> Readings<'a> {
    /// Reads the metrics that come before the run, and starts the meters, which may add to its job.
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
                let found = readings.extract_from_step(engine, step, extractor)?;
                readings.keep(engine, metric, found)?;
            }
        }

        readings.start_meters(engine, job)?;
        Ok(readings)
    }

    /// Reads all that comes after the run, records its checks, and gives its metrics.
    pub fn finish(
        mut self,
        engine: &mut Engine,
        ran: &FinishedRun,
        sample: &Sample,
    ) -> StageResult<IndexMap<String, f64>> {
        for (gauge, value) in &ran.outcome.gauged {
            self.metrics.insert(gauge.name().to_owned(), *value);
        }
        self.finish_meters(engine, &ran.outcome)?;
        self.read_metrics(engine, ran, sample)?;

        for check in self.source.checks() {
            let (passed, detail) = match self.test(engine, check, ran, sample)? {
                Checked::Passed(seen) => (true, seen),
                Checked::Failed(seen) => (false, format!("in round {}, {seen}", sample.round)),
            };
            engine.note_check(self.source.cell, &check.name, passed, detail)?;
        }
        Ok(self.metrics)
    }

    fn group(&self) -> GroupId {
        self.source.resolver.plan.cells[self.source.cell].group
    }

    /// The meter that is nearest to the command starts last.
    fn start_meters(&mut self, engine: &Engine, job: &mut Job) -> StageResult {
        let resolver = self.source.resolver;
        for (meter, setting) in meters::in_use(self.source.settings).rev() {
            let value = match setting {
                MeterSetting::Switch(_) => Some(String::new()),
                MeterSetting::Text(text) => Some(text.clone()),
                MeterSetting::Path(path) => resolver.path(path, self.values).map(text_of),
            };
            let Some(value) = value else {
                continue;
            };

            let setup = Setup {
                value,
                workspace: resolver.workspace_folder(),
                interrupter: engine.controls.interrupter(),
            };
            let finish = (meter.start)(setup, job).map_err(meter_failure)?;
            self.meters.push(finish);
        }
        Ok(())
    }

    /// The meter that started last is read first.
    fn finish_meters(&mut self, engine: &mut Engine, outcome: &Outcome) -> StageResult {
        let group = self.group();
        while let Some(finish) = self.meters.pop() {
            for (mut metric, value) in finish(outcome).map_err(meter_failure)? {
                self.source
                    .resolver
                    .secrets
                    .scrub_in_place(&mut metric.name);
                self.metrics.insert(metric.name.clone(), value);

                if !engine.state().groups[group].metrics.contains(&metric.name) {
                    let metric = Box::new(metric);
                    engine.emit(Event::MetricFound { group, metric })?;
                }
            }
        }
        Ok(())
    }

    /// Reads the case's own metrics in their order, so that a formula may name an earlier one.
    fn read_metrics(
        &mut self,
        engine: &mut Engine,
        ran: &FinishedRun,
        sample: &Sample,
    ) -> StageResult {
        for metric in self.source.metrics() {
            let found = match &metric.source {
                MetricSource::Output(extractor) => ran.extract(extractor),
                MetricSource::Command {
                    before_run: true, ..
                } => continue,
                MetricSource::Command {
                    step, extractor, ..
                } => self.extract_from_step(engine, step, extractor)?,
                MetricSource::Formula(formula) => match formula.number(&self.scope(engine, sample))
                {
                    Ok(number) => Ok(Found::from(number.to_string())),
                    Err(error) => Err(NoValue::Formula(error)),
                },
            };

            if let Err(error) = caught(self.keep(engine, metric, found))? {
                return Err(error.with_stderr(ran.outcome.last_words(KEPT_LINES)).into());
            }
        }
        Ok(())
    }

    /// Runs a step of the case, and finds a value in what it prints.
    fn extract_from_step(
        &self,
        engine: &mut Engine,
        step: &Step,
        extractor: &Extractor,
    ) -> StageResult<Result<Found, NoValue>> {
        let command = self.source.command(&step.command, self.values);
        let timeout = step.time_limit();
        let attempt = run_step(
            &mut engine.launcher,
            "its probe",
            &command,
            timeout,
            OnAbort::Stop,
        );
        let outcome = match caught(attempt)? {
            Ok(outcome) => outcome,
            Err(error) => return Ok(Err(NoValue::StepFailed(error))),
        };

        let ran = FinishedRun {
            outcome,
            output: None,
            interrupter: Interrupter::default(),
        };
        Ok(ran.extract(extractor))
    }

    /// Keeps what was found for a metric. Without a value, the cell ends unless that is optional.
    fn keep(
        &mut self,
        engine: &mut Engine,
        metric: &Metric,
        found: Result<Found, NoValue>,
    ) -> StageResult {
        let name = &metric.info.name;
        if let Ok(found) = &found {
            if metric.text {
                return self.note_fact(engine, name, &found.text);
            }
            if let Some(unit) = &found.unit {
                self.learn_unit(engine, &metric.info, unit)?;
            }
        }

        let found = found.and_then(|found| self.unambiguous(engine, found));
        match found.and_then(|found| in_unit(found, &self.unit_of(engine, name))) {
            Ok(number) => {
                self.metrics.insert(name.clone(), number);
                Ok(())
            }
            Err(_) if metric.optional => Ok(()),
            Err(why) => cell_error(format!("the metric {name} is missing: {why}")),
        }
    }

    /// Refuses a number whose one comma may group thousands, and may as well be a decimal mark.
    fn unambiguous(&self, engine: &Engine, found: Found) -> Result<Found, NoValue> {
        let text = found.text.trim();
        let has_two_meanings = regex_is_match!(r"^-?[1-9][0-9]{0,2},[0-9]{3}$", text);
        if has_two_meanings
            && engine.state().settings.must_earn_pass
            && may_have_decimal_comma(self.source)
        {
            let text = text.to_owned();
            return Err(NoValue::DecimalComma { text });
        }
        Ok(found)
    }

    /// Records the text of a metric that is a word, unless the cell has that text already.
    fn note_fact(&self, engine: &mut Engine, name: &str, text: &str) -> StageResult {
        let cell = self.source.cell;
        let scrubbed = self.source.resolver.secrets.scrub(text.trim());
        let value = clip(&without_identifiers(&scrubbed), 200);
        if engine.state().cells[cell].facts.get(name) == Some(&value) {
            return Ok(());
        }

        engine.emit(Event::Noted {
            cell,
            name: name.into(),
            value: value.into(),
        })
    }

    /// A metric that has no unit yet gets the base of the first one that is found with it.
    fn learn_unit(&self, engine: &mut Engine, info: &MetricInfo, unit: &str) -> StageResult {
        if !self.unit_of(engine, &info.name).is_empty() {
            return Ok(());
        }
        // A `k` or an `M` alone is no unit.
        if conversion(unit, "").is_some() {
            return Ok(());
        }

        let (_, base_unit) = in_base_unit(unit);
        let mut metric = MetricInfo {
            unit: base_unit,
            ..info.clone()
        };
        if engine.state().settings.must_earn_pass {
            metric.better = self.source.case.direction_of(&info.name, unit);
        }
        engine.emit(Event::MetricFound {
            group: self.group(),
            metric: Box::new(metric),
        })
    }

    fn unit_of(&self, engine: &Engine, metric: &str) -> String {
        engine.state().groups[self.group()].metrics.get(metric).unit
    }

    /// All that a formula may name.
    fn scope(&self, engine: &Engine, sample: &Sample) -> Scope {
        let mut scope = Scope::new();

        let standard = STANDARD_METRICS.iter().zip(sample.standard());
        let usage = USAGE_METRICS.iter().zip(sample.usage());
        for ((name, _), value) in standard.chain(usage) {
            if let Some(value) = value
                && !self.source.case.has_own_metric(name)
            {
                scope.insert((*name).to_owned(), json!(value));
            }
        }

        let measured = &engine.state().cells[self.source.cell];
        if let Some(rows) = measured.rows {
            scope.insert(ROWS.to_owned(), json!(rows));
        }
        for (name, value) in &measured.facts {
            scope.insert(name.clone(), json!(value));
        }
        for (name, value) in &self.metrics {
            scope.insert(name.clone(), json!(value));
        }

        scope.insert("var".to_owned(), json!(self.source.resolver.plan.vars));
        scope.insert("param".to_owned(), json!(self.source.params));
        scope
    }

    /// Tests one check on this run. It ends the cell if the check cannot be judged.
    fn test(
        &self,
        engine: &mut Engine,
        check: &Check,
        ran: &FinishedRun,
        sample: &Sample,
    ) -> StageResult<Checked> {
        let scope = &self.scope(engine, sample);
        if let Some((condition, reason)) = &check.judge_if
            && !condition.holds(scope).map_err(|why| unjudged(check, why))?
        {
            let reason = format!("{reason}: {}", condition.explain(scope));
            return Err(CellError::unsupported(reason).into());
        }

        match &check.test {
            CheckTest::Assert(formula) => {
                if formula.holds(scope).map_err(|why| unjudged(check, why))? {
                    Ok(Checked::Passed(formula.explain(scope)))
                } else {
                    Ok(Checked::Failed(formula.explain(scope)))
                }
            }
            CheckTest::Output(extractor) => match ran.extract(extractor) {
                Ok(_) => Ok(Checked::Passed(String::new())),
                Err(why) => Ok(Checked::Failed(why.to_string())),
            },
            CheckTest::Command(step) => self.test_step(engine, step),
        }
    }

    /// A check that is a step passes if each of its commands succeeds.
    fn test_step(&self, engine: &mut Engine, step: &Step) -> StageResult<Checked> {
        let timeout = step.time_limit();
        let mut said = String::new();
        for command in self.source.step_commands(step, self.values) {
            let attempt = run_step(&mut engine.launcher, "it", &command, timeout, OnAbort::Stop);
            match caught(attempt)? {
                Ok(outcome) => said = outcome.last_line_of_stdout(),
                Err(error) => return Ok(Checked::Failed(error.reason)),
            }
        }
        Ok(Checked::Passed(said))
    }
}

fn meter_failure(error: anyhow::Error) -> CellError {
    CellError::error(format!("{error:#}"))
}

/// The error of a check whose formula cannot be worked out.
fn unjudged(check: &Check, why: impl Display) -> CellError {
    let name = &check.name;
    CellError::error(format!("the check \"{name}\" cannot be judged: {why}"))
}
