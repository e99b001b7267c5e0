//! The run settings of one table, before they cascade.

use indexmap::IndexMap;

use super::error::{Mistake, Parsed};
use super::keys::SYMPTOM;
use super::node::{Node, Table};
use super::patterns::read_extractor;
use super::reader::{Place, Reader};
use crate::meters::{Form, METERS};
use crate::model::{
    Agree, MeterSetting, OkCodes, RunSettings, Sink, Symptom, Tolerance, parse_percent,
};

const SINKS: [(&str, Sink); 4] = [
    ("pipe", Sink::Pipe),
    ("file", Sink::File),
    ("null", Sink::Null),
    ("inherit", Sink::Inherit),
];
const AGREEMENTS: [(&str, Agree); 4] = [
    ("none", Agree::None),
    ("count", Agree::Count),
    ("lines", Agree::Lines),
    ("bytes", Agree::Bytes),
];

pub fn read_settings(reader: &Reader, table: &Table) -> Parsed<RunSettings> {
    let sink = read_sink(table)?;
    let mut env = IndexMap::new();
    for entry in table.entries("env")? {
        let value = reader.template(entry.value, Place::Run)?;
        env.insert(entry.name.to_owned(), value);
    }

    let hooks = |key| table.optional_list(key, |node| reader.step(node, Place::Run));
    let template = |key| table.optional(key, |node| reader.template(node, Place::Run));
    Ok(RunSettings {
        before: hooks("before")?,
        after: hooks("after")?,
        purge: hooks("purge")?,
        reset: hooks("reset")?,
        timeout: reader.duration(table, "timeout")?,
        ok_codes: table.optional("ok_codes", read_ok_codes)?,
        sink,
        sink_file: template("sink_file")?,
        input: template("input")?,
        run_variable: table.text("run_variable")?,
        env,
        unset_env: table.optional_list("unset_env", Node::owned_text)?,
        cwd: template("cwd")?,
        agree: table.choice("agree", &AGREEMENTS)?,
        tolerance: table.optional("tolerance", |node| read_tolerance(reader, node))?,
        leaves_processes: table.optional("leaves_processes", Node::boolean)?,
        output_file: template("output_file")?,
        output_optional: table.optional("output_optional", Node::boolean)?,
        header_lines: reader.count(table, "header_lines", 0..=1000)?,
        count_rows: table.optional("count_rows", Node::boolean)?,
        max_rows: reader
            .count(table, "max_rows", 1..=u32::MAX)?
            .map(u64::from),
        fail_when: table.optional_table("fail_when", &SYMPTOM, read_symptom)?,
        unsupported_when: table.optional_table("unsupported_when", &SYMPTOM, read_symptom)?,
        meters: read_meters(reader, table)?,
    })
}

/// With a `sink_file` the sink is a file, whether or not the table says so.
fn read_sink(table: &Table) -> Parsed<Option<Sink>> {
    let sink = table.choice("sink", &SINKS)?;
    let Some(file) = table.get("sink_file") else {
        return Ok(sink);
    };
    match sink {
        None | Some(Sink::File) => Ok(Some(Sink::File)),
        Some(_) => file.fail(Mistake::TwoSinks),
    }
}

fn read_symptom(table: &Table) -> Parsed<Symptom> {
    let Some(extractor) = read_extractor(table)? else {
        return table.fail(Mistake::NoPattern);
    };
    Ok(Symptom {
        extractor,
        reason: table.text("reason")?,
    })
}

fn read_meters(reader: &Reader, table: &Table) -> Parsed<IndexMap<&'static str, MeterSetting>> {
    let mut settings = IndexMap::new();
    for meter in METERS {
        let Some(node) = table.get(meter.key) else {
            continue;
        };
        let setting = match meter.form {
            Form::Switch => MeterSetting::Switch(node.boolean()?),
            Form::Text => MeterSetting::Text(node.owned_text()?),
            Form::Path => MeterSetting::Path(reader.template(node, Place::Run)?),
        };
        settings.insert(meter.key, setting);
    }
    Ok(settings)
}

fn read_tolerance(reader: &Reader, node: Node) -> Parsed<Tolerance> {
    let text = reader.filled_text(node)?;
    if let Ok(rows) = text.trim().parse() {
        return Ok(Tolerance::Rows(rows));
    }
    if !text.contains('%') {
        return node.fail(Mistake::NotATolerance);
    }
    Ok(Tolerance::Share(node.accept(parse_percent(&text))?))
}

fn read_exit_code(node: Node) -> Parsed<i32> {
    // Windows writes its codes unsigned.
    let signed_or_not = i64::from(i32::MIN)..=i64::from(u32::MAX);
    match node.plain()?.as_i64() {
        Some(code) if signed_or_not.contains(&code) => Ok(code as i32),
        _ => node.fail(Mistake::NotAnExitCode),
    }
}

fn read_ok_codes(node: Node) -> Parsed<OkCodes> {
    if node.is_text() {
        node.choice(&[("any", ())])?;
        return Ok(OkCodes::Any);
    }
    let items = node.items();
    if items.is_empty() {
        return node.fail(Mistake::NoExitCode);
    }
    let codes = items.into_iter().map(read_exit_code);
    Ok(OkCodes::Only(codes.collect::<Parsed<_>>()?))
}
