//! The JSON that hyperfine 1 or 2 exports, as a baseline.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::analysis::{Alpha, Measurement, SlowEnd};
use crate::model::{
    Baseline, BaselineCell, Better, DEFAULT_TARGET, MetricInfo, SECONDS, Settings, Values, WALL,
};

/// Stands for the exit code of a run that has none, as a signal ended it.
const NO_CODE: i32 = -1;

/// Whether the document is such an export. `benchmarks.json` has `results` too, but each of those names its case.
pub fn is_theirs(document: &Value) -> bool {
    let Some(results) = document["results"].as_array() else {
        return false;
    };
    results
        .iter()
        .all(|result| result["benchmark_id"].is_null())
}

/// Whether the baseline came from such a file, which does not say how its commands were measured.
pub fn is_from_an_export(baseline: &Baseline) -> bool {
    baseline.cells.iter().any(|cell| cell.typed.is_some())
}

pub fn parse(document: &Value) -> Result<Baseline> {
    // An earlier benchgate listed commands that failed here too.
    let results = document["results"].as_array().into_iter().flatten();
    let completed = results.filter(|result| result["error"].is_null());

    let mut cells = Vec::new();
    let mut counts = HashMap::new();
    for (number, result) in (1..).zip(completed) {
        let mut cell = cell_of(result)
            .with_context(|| format!("result {number} lacks its `command` or its times"))?;

        // A command that is given twice is numbered as `time` numbers it.
        let count = counts.entry(cell.key()).or_insert(0);
        *count += 1;
        if *count > 1 {
            cell.tool += &format!(" ({count})");
        }
        cells.push(cell);
    }

    let measured = document["metadata"]["start_time"]
        .as_str()
        .map(str::to_owned);
    Ok(Baseline {
        cells,
        measured,
        ..Baseline::default()
    })
}

/// The result as the cell that `time` would make of its command.
fn cell_of(result: &Value) -> Option<BaselineCell> {
    let typed = result["command"].as_str()?;
    let times = times_of(result)?;
    let slow_end = SlowEnd::of(&times, Better::Lower);
    let alpha = Alpha::of(&Settings::default());
    let wall = Measurement::of(MetricInfo::cost(WALL, SECONDS), times.into(), alpha);
    let median = match &wall {
        Some(wall) => wall.median,
        None => result["median"].as_f64()?,
    };

    Some(BaselineCell {
        stage: "time".to_owned(),
        benchmark_id: "commands".to_owned(),
        tool: result["name"].as_str().unwrap_or(typed).to_owned(),
        target: DEFAULT_TARGET.to_owned(),
        parameters: parameters_of(result),
        median,
        unit: SECONDS.to_owned(),
        rounds: wall.as_ref().map(|wall| wall.count),
        interval: wall.and_then(|wall| wall.interval),
        metric: Some(WALL.to_owned()),
        typed: Some(typed.to_owned()),
        slow_end: slow_end.map(|end| end.mark),
        slow_share: slow_end.and_then(|end| end.slow_share),
        failed_with: codes_of_failures(result),
        ..BaselineCell::default()
    })
}

/// The wall time of each run that the result lists. It is `None` if one of those is no number.
fn times_of(result: &Value) -> Option<Vec<f64>> {
    if let Some(runs) = result["measurements"].as_array() {
        return runs
            .iter()
            .map(|run| run["time_wall_clock"]["value"].as_f64())
            .collect();
    }
    if let Some(times) = result["times"].as_array() {
        return times.iter().map(Value::as_f64).collect();
    }
    Some(Vec::new())
}

/// The exit codes other than 0 among the runs of the result, if it lists any.
fn codes_of_failures(result: &Value) -> Option<BTreeSet<i32>> {
    let mut codes = Vec::from_iter(result["exit_codes"].as_array().into_iter().flatten());
    let runs = result["measurements"].as_array().into_iter().flatten();
    codes.extend(runs.filter_map(|run| run.get("exit_code")));
    if codes.is_empty() {
        return None;
    }

    let number = |code: &Value| i32::try_from(code.as_i64()?).ok();
    let numbers = codes
        .into_iter()
        .map(|code| number(code).unwrap_or(NO_CODE));
    Some(numbers.filter(|code| *code != 0).collect())
}

fn parameters_of(result: &Value) -> Option<Values> {
    let mut parameters = Values::new();
    for (name, parameter) in result["parameters"].as_object()? {
        // Version 2 has an object around each value.
        let value = parameter.get("value").unwrap_or(parameter);
        parameters.insert(name.clone(), value.clone());
    }
    Some(parameters)
}
