//! The `uffs` suite, against the stand-ins for UFFS and Everything.
#![cfg(windows)]

mod machine;
mod rows;
mod servers;

use std::fs;
use std::path::Path;

use self::machine::{ENGINE, Machine, UFFS};
use crate::support::provided;

const RUN: &str = "run uffs --auto --rounds 1 --bundle bundle";

fn has_drives(letters: &str) -> bool {
    provided(
        "drives D: to H:",
        letters
            .chars()
            .all(|letter| Path::new(&format!(r"{letter}:\")).exists()),
    )
}

#[track_caller]
fn assert_has(table: &[String], lines: &[&str]) {
    for line in lines {
        assert!(
            table.iter().any(|found| found == line),
            "no `{line}` in {table:#?}"
        );
    }
}

#[test]
fn a_full_run_writes_the_three_stages_and_gives_the_daemon_back() {
    // The same drive as the run's, so that only the idle times tell the two daemons apart.
    let machine = Machine::with_daemon_on(&["C"]);
    let before = machine.host();
    machine.run(RUN).exits(0);
    assert_eq!(machine.host(), before);

    let mut summary = machine.table("cross-tool-summary.csv");
    summary.sort();
    let rows = [
        ("exact", 1),
        ("ext_dll", 3),
        ("ext_rare", 0),
        ("ext_regex_alt", 3),
        ("prefix", 2),
        ("substring", 2),
    ];
    let lines =
        |tool| rows.map(|(case, rows)| format!("{tool} HOT file C {case} {rows} 0 PASS 1 1"));
    let mut expected = [
        &lines("Everything")[..],
        &lines("UFFS"),
        &["UFFS HOT file C full_scan 10 0 PASS 1 1".into()],
    ]
    .concat();
    expected.sort();
    assert_eq!(summary, expected);
    let counts = [
        "uffs 0.6.47 hot count C all_dlls 3 1 ok",
        "uffs 0.6.47 hot count C full_scan 12 1 ok",
    ];
    assert_eq!(
        machine
            .table("full-suite.csv")
            .iter()
            .map(|line| line.replace("uffs uffs", "uffs"))
            .collect::<Vec<_>>(),
        counts
    );
    assert!(machine.0.read("bundle/parity.txt").contains("full_scan"));
    assert!(
        machine
            .results()
            .iter()
            .all(|result| result["status"] == "COMPLETED")
    );
    let results = machine.0.read("bundle/benchmarks.json");
    assert!(results.contains("1.1.0.30") && results.contains("1.4.1.1032"));

    let calls = machine.calls();
    assert_eq!(calls.matches("daemon idles 3600 7200").count(), 2);
    assert_eq!(calls.matches("uffs.exe * --drive C --no-output").count(), 6);
    assert!(!calls.contains("from the MFT"));
    machine.run("verify bundle").exits(0);
    let draft = "bundle/REPORT-DRAFT.md";
    machine.0.write(
        draft,
        &machine.0.read(draft).replace("<!-- TODO -->", "Words."),
    );
    machine.run("promote bundle --to published").exits(0);
}

#[test]
fn of_five_drives_only_e_is_left_out_and_it_is_measured_alone() {
    if !has_drives("DEFG") {
        return;
    }
    // With no daemon, the sizes are known only after the stage's setup.
    let machine = Machine::new();
    let before = machine.host();
    machine
        .run(&format!(
            r"{RUN} --only-stage 1 --drives 'c,D:,E:\,F,G' --tools uffs,es"
        ))
        .exits(0);
    assert_eq!(machine.host(), before);
    assert!(machine.calls().contains("everything indexes G,C,D,F\n"));
    for result in machine
        .results()
        .iter()
        .filter(|result| result["stage"] == "cross-tool")
    {
        let is_left_out = result["tool"] == "everything" && result["target"] == "E";
        assert_eq!(
            result["status"],
            if is_left_out {
                "UNSUPPORTED"
            } else {
                "COMPLETED"
            },
            "{result}"
        );
    }
    let lines = [
        "UFFS HOT file E ext_dll 3 0 PASS 1 1",
        "Everything HOT file G ext_dll 3 0 PASS 1 1",
        "UFFS HOT file C,D,F,G ext_dll 12 0 PASS 1 1",
        "Everything HOT file C,D,F,G ext_dll 12 0 PASS 1 1",
    ];
    assert_has(&machine.table("cross-tool-summary.csv"), &lines);
}

#[test]
fn parity_starts_each_run_from_a_stopped_daemon_and_purges_when_asked() {
    let machine = Machine::with_daemon_on(&["C"]);
    machine.fault("deaf-daemon");
    let before = machine.host();
    machine
        .run(&format!("{RUN} --only-stage parity --drop-os-cache"))
        .exits(0);
    assert_eq!(machine.host(), before);
    // The warm-up and the round.
    assert_eq!(
        machine
            .calls()
            .matches("daemon loads C from the MFT")
            .count(),
        2
    );
    // Both list the system files. The C++ tool misses one file, and would have written none with its stdout on NUL.
    let rows = |tool: &str| {
        let result = machine
            .results()
            .into_iter()
            .find(|result| result["stage"] == "parity" && result["tool"] == tool);
        result.unwrap()["rows"].clone()
    };
    assert_eq!((rows("uffs"), rows("uffs_cpp")), (12.into(), 11.into()));
}

#[test]
fn a_missing_uffs_lists_every_place_searched() {
    let machine = Machine::new();
    fs::rename(machine.0.path(UFFS), machine.0.path("uffs.exe.moved")).unwrap();
    machine
        .run(RUN)
        .exits(2)
        .says(r"home of me\bin\uffs.exe")
        .says(r"target\release\uffs.exe")
        .says("PATH");
    fs::create_dir(machine.0.path("pinned")).unwrap();
    fs::rename(
        machine.0.path("uffs.exe.moved"),
        machine.0.path("pinned/uffs.exe"),
    )
    .unwrap();
    machine
        .run("preflight uffs --bin pinned/uffs.exe")
        .exits(0)
        .says("0.6.47");
}

#[test]
fn without_everything_uffs_is_measured_alone() {
    let machine = Machine::new();
    fs::remove_file(machine.0.path(ENGINE)).unwrap();
    machine
        .run(&format!("{RUN} --only-stage 1"))
        .exits(0)
        .says("voidtools.com");
    assert_has(
        &machine.table("cross-tool-summary.csv"),
        &["UFFS HOT file C exact 1 0 PASS 1 1"],
    );
}

#[test]
fn a_drive_that_cannot_be_used_is_named() {
    let machine = Machine::new();
    let absent = ('I'..='Y')
        .find(|letter| !Path::new(&format!(r"{letter}:\")).exists())
        .unwrap();
    machine
        .run(&format!("{RUN} --drives {absent}"))
        .exits(2)
        .says(&format!(r"{absent}:\"));
    machine
        .run(&format!("{RUN} --drives roaming"))
        .exits(2)
        .says("is not a drive");
    if has_drives("H") {
        machine
            .run(&format!("{RUN} --drives H"))
            .exits(2)
            .says("NTFS");
    }
}

#[test]
fn an_engine_that_is_not_running_is_named_and_uffs_goes_on() {
    for (fault, limit, words) in [
        ("no-engine", "5s", "engine is not running"),
        ("engine-crashes", "3m", "instance is not running"),
    ] {
        let machine = Machine::new();
        machine.fault(fault);
        machine
            .run(&format!("{RUN} --only-stage 1 --set ready_timeout={limit}"))
            .exits(1)
            .says(words);
        assert_has(
            &machine.table("cross-tool-summary.csv"),
            &["UFFS HOT file C exact 1 0 PASS 1 1"],
        );
    }
}
