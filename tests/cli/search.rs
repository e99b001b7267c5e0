//! The built-in `search` suite, and its walk, on a folder of awkward files.

use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Sandbox, finish};

const RUN: &str = "run search --auto --bundle b --rounds 1 --targets files";

const FILES: [&str; 13] = [
    "copyright",
    "a b/COPYRIGHT",
    "a b/copyright.txt",
    "kernel32.dll",
    "libfolder/plain",
    "libfolder/Library.gz",
    "window.PNG",
    ".hidden/config.json",
    ".git/config",
    "ignored/x.xml",
    "folder.gz/größe.gz",
    ".gitignore",
    ".ignore",
];

fn with_files() -> Sandbox {
    let sandbox = Sandbox::new();
    FILES
        .iter()
        .for_each(|name| sandbox.write(&format!("files/{name}"), "ignored\n"));
    #[cfg(unix)]
    for (link, to) in [
        ("files/link.gz", "copyright"),
        ("files/loop", "."),
        ("files/libgone", "nowhere"),
    ] {
        std::os::unix::fs::symlink(to, sandbox.path(link)).unwrap();
    }
    sandbox
}

fn cells(sandbox: &Sandbox, stage: &str, tool: &str) -> Vec<Value> {
    let all = sandbox.json("b/benchmarks.json")["results"]
        .as_array()
        .unwrap()
        .clone();
    all.into_iter()
        .filter(|cell| cell["stage"] == stage && cell["tool"] == tool)
        .collect()
}

/// The rows of the seven searches, counted from `FILES`.
#[track_caller]
fn assert_right_rows(sandbox: &Sandbox, tool: &str) {
    let expected = if cfg!(windows) {
        [1, 1, 1, 1, 3, 2, 13]
    } else {
        [2, 1, 1, 2, 3, 2, 13]
    };
    let cells = cells(sandbox, "cross-tool", tool);
    assert!(
        cells.iter().all(|cell| cell["status"] == "COMPLETED"),
        "{cells:#?}"
    );
    assert_eq!(
        Vec::from_iter(cells.iter().map(|cell| cell["rows"].as_u64().unwrap())),
        expected,
        "{tool}"
    );
}

#[test]
fn the_walk_lists_regular_files_by_name_in_any_case() {
    let sandbox = with_files();
    let list = |patterns: &str| {
        let listing = sandbox
            .run(&format!("helper walk files {patterns}"))
            .exits(0)
            .stdout;
        BTreeSet::from_iter(
            listing
                .lines()
                .map(|line| line["files/".len()..].replace('\\', "/")),
        )
    };
    assert_eq!(list(""), FILES.map(str::to_owned).into());
    assert_eq!(
        list("copyright lib*"),
        ["copyright", "a b/COPYRIGHT", "libfolder/Library.gz"]
            .map(str::to_owned)
            .into()
    );
    sandbox
        .run("helper walk nowhere")
        .exits(1)
        .says("nowhere is not a folder");
}

#[test]
fn the_walk_is_quiet_on_a_closed_pipe() {
    let sandbox = with_files();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        finish(
            sandbox
                .command("helper walk files")
                .stdout(Stdio::from(writer))
        )
        .exits(0)
        .stderr,
        ""
    );
}

#[test]
fn with_nothing_installed_it_still_runs_and_says_what_to_install() {
    let sandbox = with_files();
    let path = if cfg!(windows) {
        std::env::var("SystemRoot").unwrap() + r"\System32"
    } else {
        "/nowhere".to_owned()
    };
    let pin = which::which("find")
        .ok()
        .filter(|_| cfg!(unix))
        .map(|find| format!("--bin find={}", find.display()));
    finish(
        sandbox
            .command(&format!("{RUN} {}", pin.unwrap_or_default()))
            .env("PATH", path),
    )
    .exits(0);
    assert_right_rows(&sandbox, "walk");
    if cfg!(unix) {
        assert_right_rows(&sandbox, "find");
        assert_eq!(
            sandbox.json("b/benchmarks.json")["comparisons"][0]["reference"],
            "find"
        );
    }
    for (tool, package) in [("fd", "fd-find"), ("rg", "ripgrep")] {
        let cell = &cells(&sandbox, "cross-tool", tool)[0];
        assert!(
            cell["status"] == "UNSUPPORTED" && cell["error"].as_str().unwrap().contains(package),
            "{cell:#}"
        );
    }
    for file in [
        "cross-tool-summary.csv",
        "parity.txt",
        "full-suite.csv",
        "full-suite.txt",
    ] {
        assert!(
            sandbox.read(&format!("b/{file}")).lines().count() > 1,
            "{file}"
        );
    }
}

#[test]
fn a_target_that_is_no_folder_is_named_before_anything_runs() {
    let sandbox = with_files();
    sandbox
        .run(&format!("{RUN}/copyright"))
        .exits(2)
        .says("is not a folder");
    sandbox
        .run(&format!("{RUN}/nowhere"))
        .exits(2)
        .says("nowhere");
    assert!(!sandbox.path("b").exists());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::cow::as_nobody;
    use crate::support::{has_programs, is_root};
    use crate::watch::{Results, failed_checks, write_program};

    const TOOLS: [&str; 5] = ["find", "fd", "rg", "plocate", "walk"];
    const PROGRAMS: [&str; 3] = ["fdfind", "rg", "plocate"];

    #[test]
    fn all_five_tools_mean_the_same() {
        if !has_programs(&PROGRAMS) {
            return;
        }
        let sandbox = with_files();
        sandbox.write("ripgreprc", "--follow\n");
        finish(
            sandbox
                .command(RUN)
                .env("RIPGREP_CONFIG_PATH", sandbox.path("ripgreprc")),
        )
        .exits(0);
        TOOLS
            .iter()
            .for_each(|tool| assert_right_rows(&sandbox, tool));
        let indexed = cells(&sandbox, "parity", "plocate");
        assert_eq!(indexed.len(), 2);
        assert!(
            indexed
                .iter()
                .all(|cell| cell["rows"] == 2 && cell["purged"] == false),
            "{indexed:#?}"
        );
        let ran = |tool| {
            cells(&sandbox, "full-suite", tool)
                .iter()
                .filter(|cell| cell["status"] == "COMPLETED")
                .count()
        };
        assert_eq!(TOOLS.map(ran), [7, 0, 0, 0, 0]);
    }

    #[test]
    fn a_folder_that_cannot_be_read_is_ordinary_without_root() {
        if !has_programs(&PROGRAMS) || !is_root() {
            return;
        }
        let sandbox = with_files();
        let mut command = as_nobody(&sandbox, RUN);
        sandbox.write("files/private/copyright", "");
        std::fs::set_permissions(
            sandbox.path("files/private"),
            PermissionsExt::from_mode(0o700),
        )
        .unwrap();
        finish(command.env("PATH", "/usr/bin:/bin")).exits(0);
        TOOLS
            .iter()
            .for_each(|tool| assert_right_rows(&sandbox, tool));
    }

    #[test]
    fn a_tool_that_misses_files_gets_no_verdict() {
        let sandbox = with_files();
        write_program(&sandbox, "lazy", "exit 0");
        sandbox
            .run(&format!(
                "{RUN} --tools find,fd --bin fd=./lazy --only-stage cross-tool"
            ))
            .exits(1);
        let results = Results::of(&sandbox);
        assert!(failed_checks(results.cell("fd")).contains("copyright"));
        assert!(
            results
                .comparisons()
                .iter()
                .all(|comparison| comparison["ratio"].is_null())
        );
    }
}
