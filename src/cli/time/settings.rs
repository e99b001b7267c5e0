//! The keys of a suite that the flags of `time` stand for.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use lazy_regex::regex_is_match;
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::translator::{Translator, uses};
use crate::cli::current_folder;
use crate::model::{
    CPU, Gauge, OkCodes, Order, SYSTEM, USER, Values, WALL, path_of, suggestion, text_of,
};
use crate::report::HYPERFINE_METRICS;
use crate::runners::gauge_obstacle;
use crate::suite::paths;

/// A revision's commands run in its copy, but this file is the operator's.
fn file_setting(translator: &Translator, path: &str) -> Result<Value> {
    let is_anchored = !translator.has_root || uses("root", path);
    let path = if is_anchored {
        path.to_owned()
    } else {
        text_of(paths::resolve(path, &current_folder()?))
    };
    Ok(translator.word(&path).into())
}

/// The key and the value for one `--output`.
pub fn output(translator: &Translator, place: &str) -> Result<(&'static str, Value)> {
    let path = paths::expand_home(place);
    match place {
        "pipe" | "null" | "inherit" => Ok(("sink", place.into())),
        "/dev/null" => Ok(("sink", "null".into())),
        "/dev/stdout" => Ok(("sink", "inherit".into())),
        _ if path.components().count() < 2 => {
            bail!(
                "--output: `{place}` is not pipe, null or inherit. For a file of that name, write ./{place}."
            )
        }
        _ => Ok(("sink_file", file_setting(translator, place)?)),
    }
}

pub fn input(arguments: &Arguments, translator: &Translator) -> Result<Option<Value>> {
    let Some(place) = arguments.input.as_deref().filter(|place| *place != "null") else {
        return Ok(None);
    };
    if ["/dev/stdin", "/dev/fd", "/proc/self"]
        .iter()
        .any(|start| Path::new(place).starts_with(start))
        || place == "-"
    {
        bail!("--input: {place} can be read only once. Save it as a file, and name that.");
    }
    let is_fixed = translator.word(place) == place && !arguments.prepares();
    if is_fixed && !paths::expand_home(&text_of(path_of(place))).exists() {
        bail!("--input: {place} does not exist. Name a file, or `null`.");
    }
    file_setting(translator, place).map(Some)
}

/// Each as `NAME` or `NAME:UNIT`, under benchgate's names.
pub fn shown_metrics(arguments: &Arguments) -> Result<Vec<String>> {
    let is_here = |name: &&str| {
        name.parse::<Gauge>()
            .ok()
            .and_then(gauge_obstacle)
            .is_none()
    };
    let own_name = |item: &str| {
        let (name, unit) = item
            .trim()
            .split_at(item.trim().find(':').unwrap_or(item.trim().len()));
        let found = HYPERFINE_METRICS
            .iter()
            .find(|(theirs, own)| name == *theirs || name == *own);
        let advice = || suggestion(name, HYPERFINE_METRICS.map(|(theirs, _)| theirs));
        found
            .map(|(_, own)| format!("{own}{unit}"))
            .with_context(|| format!("--metrics: unknown metric `{name}`. {}", advice()))
    };
    match arguments.metrics.as_deref().map(str::trim) {
        None | Some("default") => Ok(Vec::new()),
        Some("time") => Ok([WALL, CPU, USER, SYSTEM].map(str::to_owned).into()),
        Some("all") => Ok(HYPERFINE_METRICS
            .iter()
            .map(|(_, own)| *own)
            .filter(is_here)
            .map(str::to_owned)
            .collect()),
        Some(list) => list.split(',').map(own_name).collect(),
    }
}

pub fn of_suite(arguments: &Arguments, shown: &[String]) -> Values {
    let asks =
        |text: &String| regex_is_match!(r"(^|[\s;&|(/])(sudo|doas|run0|pkexec)\s|/dev/tty\b", text);
    let keys = [
        (
            "terminal",
            (arguments.terminal || arguments.all_texts().any(asks)).then(|| json!(true)),
        ),
        (
            "sort",
            (arguments.sort == Some(Order::MeanTime)).then(|| json!(Order::MeanTime)),
        ),
        (
            "time_unit",
            arguments.time_unit.map(|unit| json!(unit.symbol)),
        ),
        ("show", (!shown.is_empty()).then(|| json!(shown))),
    ];
    keys.into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)))
        .collect()
}

/// `usual` are the command's own keys, which these flags override.
pub fn of_stage(arguments: &Arguments, mut usual: Values) -> Result<Values> {
    let Arguments {
        min_runs,
        max_runs,
        min_benchmarking_time: patience,
        ..
    } = arguments;
    if let Some((least, most)) = min_runs.zip(*max_runs).filter(|(least, most)| least > most) {
        bail!("--min-runs {least} is above --max-runs {most}. Swap them.");
    }
    if *patience == Some(Duration::ZERO) {
        usual.remove("patience");
    }
    let own_rounds = usual
        .get("rounds")
        .and_then(Value::as_u64)
        .zip(*max_runs)
        .map(|(own, most)| own.min(most.into()));
    let codes = |codes: &OkCodes| {
        if let OkCodes::Only(codes) = codes {
            json!(codes)
        } else {
            json!("any")
        }
    };
    let keys = [
        ("warmup", Some(json!(arguments.warmup))),
        (
            "rounds",
            min_runs.map(u64::from).or(own_rounds).map(Value::from),
        ),
        ("max_rounds", max_runs.map(Value::from)),
        (
            "patience",
            patience
                .filter(|time| !time.is_zero())
                .map(|time| json!(time.as_secs_f64())),
        ),
        (
            "timeout",
            arguments.timeout.map(|time| json!(time.as_secs_f64())),
        ),
        (
            "agree",
            arguments
                .agree
                .as_ref()
                .map(|how| json!(how.to_lowercase())),
        ),
        ("ok_codes", arguments.ignore_failure.as_ref().map(codes)),
        ("sink", arguments.show_output.then(|| json!("inherit"))),
        ("run_variable", Some(json!("HYPERFINE_ITERATION"))),
    ];
    usual.extend(
        keys.into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value?))),
    );
    Ok(usual)
}
