//! The parser, from the text of a suite to its model or its error.

mod every_key;

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::model::{OkCodes, ResourceKind, Sink, SuiteSource, seeded};

const COMPRESS: &str = r#"format = 1
name = "compress"

[vars]
level = 6

[[target]]
id = "logs"
path = "data/logs.txt"

[[tool]]
id = "gzip"
bin = ["~/bin/gzip", "gzip"]
version = "{{bin}} --version"
supports = "test -f {{target}}"

[[tool]]
id = "zstd"

[[resource]]
id = "cache"
path = "cache"

[[resource]]
id = "mode"
state = "cat mode.txt"
restore = { shell = 'printf "%s\n" "$BG_STATE" > mode.txt' }

[[stage]]
id = "speed"
title = "Compression speed"
needs = []
touches = ["cache", "mode"]
isolated = false
setup = ["mkdir -p cache", { shell = "echo fast > mode.txt" }]
before = "sync"
rounds = 10
warmup = 1
timeout = "2m"
ok_codes = [0]
sink = "pipe"

[[stage.case]]
id = "level.v1"
params = { threads = [1, 2] }
run.gzip = "{{bin}} -{{var.level}} -c {{target}}"
run.zstd = { command = "{{bin}} -{{var.level}} -T{{param.threads}} -c {{target}}", timeout = "30s" }
compare_by = "threads"
agree = "lines"
primary = "rate"

[[stage.case.metric]]
name = "rate"
unit = "MiB/s"
regex = '([\d.]+) MiB/s'
better = "higher"
"#;

fn parse_with(text: &str, sets: &[(&str, &str)]) -> Result<Suite> {
    let suite = SuiteSource {
        origin: Origin::File("my.toml".into()),
        text: text.into(),
    };
    let sets = sets
        .iter()
        .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
        .collect();
    parse(&Request {
        suite,
        sets,
        ..Request::default()
    })
}

fn edited(old: &str, new: &str) -> Result<Suite> {
    assert!(COMPRESS.contains(old), "{old}");
    parse_with(&COMPRESS.replacen(old, new, 1), &[])
}

fn read_bytes(bytes: &[u8]) -> Result<String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Ok(read_file(file.path())?.text)
}

#[test]
fn a_suite_with_every_common_key_is_read() {
    let suite = parse_with(COMPRESS, &[]).unwrap();
    let stage = &suite.stages.raw[0];
    let case = &stage.cases[0];
    assert_eq!(
        (
            suite.about.name.as_str(),
            stage.setup.len(),
            case.rounds,
            case.warmup
        ),
        ("compress", 2, Some(10), 1)
    );
    assert_eq!(suite.tools.raw[1].bin[0].source(), "zstd");
    assert!(matches!(
        suite.resources[1].kind,
        ResourceKind::State { .. }
    ));
    let timeouts: Vec<_> = case.runs.iter().map(|run| run.settings.timeout).collect();
    assert_eq!(
        timeouts,
        [120, 30].map(|seconds| Some(Duration::from_secs(seconds)))
    );
    let settings = &case.runs[1].settings;
    assert_eq!(
        (settings.sink, &settings.ok_codes),
        (Some(Sink::Pipe), &Some(OkCodes::Only(vec![0])))
    );
}

#[test]
fn a_mistake_is_shown_with_its_file_its_line_and_the_way_out() {
    for (old, new, line, words) in [
        ("warmup", "warmpu", 38, "Did you mean `warmup`?"),
        ("[[target]]", "[[targets]]", 7, "Did you mean `target`?"),
        (
            "timeout = \"30s\"",
            "timout = \"30s\"",
            47,
            "Did you mean `timeout`?",
        ),
        (
            "\"cache\", \"mode\"",
            "\"cache\", \"mood\"",
            33,
            "Did you mean `mode`?",
        ),
        (
            "-c {{target}}\"\n",
            "-c {{traget}}\"\n",
            46,
            "Did you mean `target`?",
        ),
        ("var.level", "var.levle", 46, "Did you mean `level`?"),
        (
            "param.threads",
            "param.thread",
            47,
            "Did you mean `threads`?",
        ),
        (
            "by = \"threads\"",
            "by = \"treads\"",
            48,
            "Did you mean `threads`?",
        ),
        (
            "primary = \"rate\"",
            "primary = \"rat\"",
            50,
            "Did you mean `rate`?",
        ),
        ("\"pipe\"", "\"pip\"", 41, "Did you mean `pipe`?"),
        (
            "needs = []",
            "needs = [\"speed\"]",
            32,
            "not an earlier stage",
        ),
        (
            "id = \"zstd\"",
            "id = \"gzip\"",
            18,
            "duplicate tool id `gzip`",
        ),
        (
            "id = \"mode\"",
            "id = \"cache\"",
            25,
            "duplicate resource id `cache`",
        ),
        ("\"sync\"", "\"sync && ls\"", 36, "shell ="),
        ("\"sync\"", "\"ls | wc\"", 36, "shell ="),
        ("\"sync\"", "\"ls > file\"", 36, "shell ="),
        ("\"sync\"", "\"\"", 36, "empty"),
        ("\"sync\"", "\"echo {{state}}\"", 36, "no value here"),
        ("echo fast", "echo {{var.level}}", 35, "BG_VAR_LEVEL"),
        ("data/logs.txt", r"C:\data\logs.txt", 9, "single quotes"),
        ("rounds = 10", "rounds = 0", 37, "from 1 to"),
        ("rounds = 10", "rounds = 10000001", 37, "to 10000000"),
        ("\"2m\"", "\"soon\"", 39, "30s or 2m"),
        ("[0]", "[]", 40, "at least one"),
        ("[1, 2]", "[1, 1]", 45, "twice"),
        ("isolated = false", "isolated = \"no\"", 34, "true or false"),
        ("+) MiB", "+ MiB", 55, "regex is not valid"),
        (
            "state = \"cat mode.txt\"\n",
            "",
            24,
            "both `state` and `restore`",
        ),
        ("format = 1", "format = 2\nnovel = true", 1, "Upgrade"),
        ("format = 1", "", 1, "format = 1"),
    ] {
        let error = edited(old, new).unwrap_err().to_string();
        assert!(
            error.contains(&format!("my.toml:{line}:")) && error.contains(words),
            "{new}:\n{error}"
        );
    }
}

#[test]
fn values_may_be_written_as_people_type_them() {
    for timeout in [
        "'30s'",
        "'30 S'",
        "30",
        "' 30 seconds '",
        "{ unix = '30s', windows = '30s' }",
    ] {
        let suite = edited("\"2m\"", timeout).unwrap();
        assert_eq!(
            suite.stages.raw[0].settings.timeout,
            Some(Duration::from_secs(30)),
            "{timeout}"
        );
    }
    assert_eq!(
        edited("\"pipe\"", "'NULL'").unwrap().stages.raw[0]
            .settings
            .sink,
        Some(Sink::Null)
    );
    assert_eq!(
        edited("[\"cache\", \"mode\"]", "'mode'")
            .unwrap()
            .stages
            .raw[0]
            .touches,
        ["mode"]
    );
    assert_eq!(
        edited("rounds = 10", "rounds = '{{ var.level }}'")
            .unwrap()
            .stages
            .raw[0]
            .cases[0]
            .rounds,
        Some(6)
    );
}

#[test]
fn a_value_for_another_system_is_as_if_it_were_absent() {
    let other = if cfg!(windows) { "unix" } else { "windows" };
    let suite = edited("\"sync\"", &format!("{{ {other} = 'sync' }}")).unwrap();
    assert!(suite.stages.raw[0].settings.before.is_none());
}

#[test]
fn set_keeps_a_vars_type_and_range() {
    let vars = "level = { default = 6, min = 1, max = 9 }\ntwice = { formula = 'var.level * 2' }\n\
                peer = { optional = true, kind = 'word' }";
    let text = COMPRESS.replace("level = 6", vars);
    let suite = parse_with(&text, &[("level", " 9")]).unwrap();
    assert_eq!(
        Value::from(var_values(&suite.vars)),
        json!({"level": 9, "twice": 18, "peer": null})
    );
    for (name, value, words) in [
        ("level", "10", "from 1 to 9"),
        ("level", "high", "whole number"),
        ("levle", "1", "Did you mean `level`?"),
        ("twice", "1", "derived"),
        ("peer", "--help", "dash"),
    ] {
        let error = parse_with(&text, &[(name, value)]).unwrap_err().to_string();
        assert!(error.contains(words) && error.contains("--set"), "{error}");
    }
}

#[test]
fn byte_order_marks_crlf_and_utf_16_give_the_same_suite() {
    let text = format!("{COMPRESS}# é\n");
    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [saved.as_bytes(), &little, &big] {
        assert_eq!(read_bytes(bytes).unwrap(), text);
    }
    for bytes in [
        &b"name = 'caf\xe9'"[..],
        &COMPRESS
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    ] {
        assert!(
            read_bytes(bytes)
                .unwrap_err()
                .to_string()
                .contains("Save it as UTF-8")
        );
    }
}

#[test]
fn the_limits_are_named() {
    assert!(read_bytes(&vec![b'#'; 1 << 20]).is_ok());
    assert!(
        read_bytes(&vec![b'#'; (1 << 20) + 1])
            .unwrap_err()
            .to_string()
            .contains("1 MiB")
    );
    let values = format!("{:?}", (0..101).collect::<Vec<_>>());
    assert!(
        edited("[1, 2]", &format!("{values}, more = {values}"))
            .unwrap_err()
            .to_string()
            .contains("10000 cells")
    );
    assert!(
        edited("[1, 2]", &"[".repeat(100_000))
            .unwrap_err()
            .to_string()
            .contains("not valid TOML")
    );
}

#[test]
fn the_built_in_suites_and_the_starter_parse() {
    for (name, text) in BUILT_IN.into_iter().chain([("starter", STARTER)]) {
        assert_eq!(parse_with(text, &[]).unwrap().about.name, name);
    }
}

#[test]
fn the_starter_parses_with_its_commented_keys_switched_on() {
    let commented = regex::Regex::new(r"(?m)^# (\w+ = |\[\[)").unwrap();
    assert_eq!(
        parse_with(&commented.replace_all(STARTER, "$1"), &[])
            .unwrap()
            .stages
            .raw[0]
            .touches,
        ["cache"]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mangled_suite_gives_a_suite_or_an_error_with_its_place(
        edits in prop::collection::vec((0..COMPRESS.len(), 0..6_usize, r#"[\[\]{}"'\\=.,#\n é漢a0-]{0,4}"#), 1..4),
    ) {
        let mut text: Vec<char> = COMPRESS.chars().collect();
        for (at, removed, inserted) in edits {
            text.splice(at.min(text.len())..(at + removed).min(text.len()), inserted.chars());
        }
        let text: String = text.into_iter().collect();
        if let Err(error) = parse_with(&text, &[]) {
            prop_assert!(error.to_string().contains("my.toml:"), "{error}");
        }
    }
}
