//! Keeps the README, the docs and the starter suite true.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn files(folder: &str, ending: &str) -> Vec<(PathBuf, String)> {
    let entries = walkdir::WalkDir::new(Path::new(ROOT).join(folder)).into_iter();
    let paths = entries
        .map(|entry| entry.unwrap().into_path())
        .filter(|path| path.extension() == Some(ending.as_ref()));
    paths
        .map(|path| {
            (
                path.clone(),
                std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"),
            )
        })
        .collect()
}

fn pages() -> Vec<(PathBuf, String)> {
    [files("README.md", "md"), files("docs", "md")].concat()
}

/// The fenced blocks of a page that are in one language.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = String> {
    let fenced = page
        .split("```")
        .skip(1)
        .step_by(2)
        .filter_map(|block| block.split_once('\n'));
    fenced
        .filter(move |(found, _)| found.trim() == language)
        .map(|(_, text)| text.to_owned())
}

fn schema() -> serde_json::Value {
    serde_json::from_str(&Sandbox::new().run("schema").exits(0).stdout).unwrap()
}

#[test]
fn the_starter_suite_runs_as_it_is_and_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.run("init").exits(0);
    assert!(
        sandbox
            .read("benchgate.toml")
            .starts_with("#:schema ./benchgate.schema.json")
    );
    assert_eq!(sandbox.json("benchgate.schema.json"), schema());
    sandbox.run("run --auto --bundle b --rounds 2").exits(0);
    assert_eq!(
        sandbox.json("b/benchmarks.json")["comparisons"][0]["pairs"],
        2
    );
    sandbox.write("benchgate.toml", "my work");
    sandbox.run("init").exits(2).says("benchgate.toml");
    assert_eq!(sandbox.read("benchgate.toml"), "my work");
}

#[test]
fn every_toml_block_is_toml_and_every_whole_suite_is_accepted() {
    let mut suites = 0;
    for (path, page) in pages() {
        for block in blocks(&page, "toml") {
            assert!(block.parse::<toml::Table>().is_ok(), "{path:?}:\n{block}");
            if block.starts_with("format = 1") {
                // The unknown stage is refused only after the whole file was read, and nothing runs.
                let sandbox = Sandbox::new();
                sandbox.write("benchgate.toml", &block);
                let ran = sandbox
                    .run("run --dry-run --only-stage no-such-stage")
                    .exits(2);
                assert!(
                    !ran.stderr.contains("benchgate.toml:"),
                    "{path:?}: {}",
                    ran.stderr
                );
                suites += 1;
            }
        }
    }
    assert!(suites > 0);
}

#[test]
fn every_command_and_flag_that_is_shown_exists() {
    let sandbox = Sandbox::new();
    let call = Regex::new(r#"(?m)(?:^[#$ ]*|[`'"])benchgate ([a-z][a-z-]*)([^`|\n#&;]*)"#).unwrap();
    let (flag, quoted) = (
        Regex::new(r" (--?[a-zA-Z][a-z-]*)").unwrap(),
        Regex::new(r#"'[^']*'|"[^"]*""#).unwrap(),
    );
    let mut helps = BTreeMap::new();
    for (path, text) in [
        pages(),
        files("examples", "toml"),
        files("assets/templates", "toml"),
    ]
    .concat()
    {
        let is_page = path.extension() == Some("md".as_ref());
        // Between a page's backticks is its code, both inline and fenced.
        let code = text
            .replace("```", "`")
            .replace("\\\n#", " ")
            .replace("\\\n", " ");
        let pieces: Vec<&str> = if is_page {
            code.split('`').skip(1).step_by(2).collect()
        } else {
            vec![&code]
        };
        for found in pieces.iter().flat_map(|piece| call.captures_iter(piece)) {
            let help = helps
                .entry(found[1].to_owned())
                .or_insert_with(|| sandbox.run(&format!("help {}", &found[1])));
            assert_eq!(help.code, Some(0), "{path:?}: {}", &found[0]);
            for flag in flag.captures_iter(&quoted.replace_all(&found[2], "")) {
                let mut words = help
                    .stdout
                    .split(|letter: char| !letter.is_alphanumeric() && letter != '-');
                assert!(
                    words.any(|word| word == &flag[1]),
                    "{path:?}: no {} in {}",
                    &flag[1],
                    &found[0]
                );
            }
        }
    }
    assert!(helps.contains_key("run") && helps.contains_key("resume"));
}

#[test]
fn every_link_between_pages_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]+)(#[^)]*)?\)").unwrap();
    for (path, page) in pages() {
        for found in link.captures_iter(&page) {
            assert!(
                path.with_file_name(&found[1]).exists(),
                "{path:?}: {}",
                &found[1]
            );
        }
    }
}

#[test]
fn the_suite_reference_names_every_key() {
    let page = include_str!("../../docs/suite-format.md");
    for (table, shape) in schema()["definitions"].as_object().unwrap() {
        for key in shape["properties"].as_object().unwrap().keys() {
            assert!(
                page.contains(&format!("`{key}`")),
                "the key `{key}` of a {table}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn the_workflows_pass_actionlint() {
    let workflows = Vec::from_iter(
        files(".github/workflows", "yml")
            .into_iter()
            .map(|(path, _)| path),
    );
    assert_eq!(workflows.len(), 2);
    if crate::support::has_programs(&["actionlint"]) {
        crate::support::finish(std::process::Command::new("actionlint").args(workflows)).exits(0);
    }
}
