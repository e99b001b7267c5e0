//! The JSON that hyperfine 1 or 2 exports, as a baseline.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::analysis::{Alpha, Measurement};
use crate::model::{
    Baseline, BaselineCell, DEFAULT_TARGET, MetricInfo, SECONDS, Settings, Values, WALL,
};

pub fn is_theirs(document: &Value) -> bool {
    document["results"].as_array().is_some_and(|results| {
        results
            .iter()
            .all(|result| result["benchmark_id"].is_null())
    })
}

fn cell(result: &Value) -> Option<BaselineCell> {
    let typed = result["command"].as_str()?;
    let runs = result["measurements"]
        .as_array()
        .map(|runs| runs.iter().map(|run| &run["time_wall_clock"]["value"]));
    let times = runs
        .map(Vec::from_iter)
        .or_else(|| result["times"].as_array().map(Vec::from_iter))
        .unwrap_or_default();
    let times = times
        .into_iter()
        .map(Value::as_f64)
        .collect::<Option<Vec<f64>>>()?;
    let wall = Measurement::of(
        MetricInfo::cost(WALL, SECONDS),
        times.into(),
        Alpha::of(&Settings::default()),
    );
    let parameter = |(name, value): (&String, &Value)| {
        (name.clone(), value.get("value").unwrap_or(value).clone())
    };
    Some(BaselineCell {
        stage: "time".to_owned(),
        benchmark_id: "commands".to_owned(),
        tool: result["name"].as_str().unwrap_or(typed).to_owned(),
        target: DEFAULT_TARGET.to_owned(),
        parameters: result["parameters"]
            .as_object()
            .map(|all| Values::from_iter(all.iter().map(parameter))),
        median: wall
            .as_ref()
            .map(|wall| wall.median)
            .or(result["median"].as_f64())?,
        unit: SECONDS.to_owned(),
        rounds: wall.as_ref().map(|wall| wall.count),
        interval: wall.and_then(|wall| wall.interval),
        metric: Some(WALL.to_owned()),
        typed: Some(typed.to_owned()),
        ..BaselineCell::default()
    })
}

pub fn parse(document: &Value) -> Result<Baseline> {
    let mut cells: Vec<BaselineCell> = Vec::new();
    let mut counts = std::collections::HashMap::new();
    // An earlier benchgate listed commands that failed here too.
    let results = document["results"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|result| result["error"].is_null());
    for (number, result) in (1..).zip(results) {
        let mut cell = cell(result)
            .with_context(|| format!("result {number} lacks its `command` or its times"))?;
        // A command that is given twice is numbered as `time` numbers it.
        let count = *counts
            .entry(cell.key())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count > 1 {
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

/// Whether the baseline came from such a file, which does not say how its commands were measured.
pub fn is_from_an_export(baseline: &Baseline) -> bool {
    baseline.cells.iter().any(|cell| cell.typed.is_some())
}
