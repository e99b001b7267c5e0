//! UFFS's daemon and gateway, in each version: left alone by a look, and given back after a run.

use super::*;
use crate::support::wait_until;
use crate::windows::has_nothing_to_undo;

const START_GATEWAY: &str = "--mcp start --bind 127.0.0.1 --port 9090";

#[test]
fn looking_never_starts_or_stops_anything() {
    for machine in [Machine::new(), Machine::with_daemon_on(&["C"])] {
        let before = machine.host();
        machine.run("run uffs --dry-run").exits(0);
        assert!(!machine.0.path("LOG").exists());
        machine.run("preflight uffs --drives c").exits(0);
        assert_eq!(machine.host(), before);
        let calls = machine.calls();
        let harmless = [
            "uffs.exe --version",
            "uffs.exe --daemon status --json",
            "uffs.exe --mcp status",
            "es.exe -version",
            "uffs.com --version",
        ];
        assert!(
            calls.contains(harmless[1]) && calls.lines().all(|call| harmless.contains(&call)),
            "{calls}"
        );
    }
}

#[test]
fn an_abort_puts_everything_back_and_the_run_can_go_on() {
    let machine = Machine::with_daemon_on(&["D", "G"]);
    machine.operate(START_GATEWAY);
    let before = machine.host();
    let mut run = machine.start_and_hang();
    machine.run("stop bundle").exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!(machine.host(), before);

    fs::remove_file(machine.0.path("local/stand-in/slow-search")).unwrap();
    machine.run("resume bundle --auto").exits(0);
    assert_eq!(machine.host(), before);
    assert_has(
        &machine.table("cross-tool-summary.csv"),
        &["Everything HOT file C exact 1 0 PASS 1 1"],
    );
}

#[test]
fn a_kill_puts_everything_back() {
    let machine = Machine::with_daemon_on(&["D", "G"]);
    machine.operate(START_GATEWAY);
    let before = machine.host();
    let mut run = machine.start_and_hang();
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("the launcher's undo", || has_nothing_to_undo(&machine.0));
    assert_eq!(machine.host(), before);
}

#[test]
fn a_daemon_that_never_gets_ready_is_named_and_stopped() {
    let machine = Machine::new();
    machine.fault("never-ready");
    let before = machine.host();
    machine
        .run(&format!("{RUN} --only-stage 3 --set ready_timeout=1s"))
        .exits(1)
        .says("never got ready");
    assert_eq!(machine.host(), before);
}

#[test]
fn each_supported_version_gives_its_sizes_and_gets_its_daemon_back() {
    for version in ["0.6.4", "0.6.23", "0.6.24"] {
        let machine = Machine::with_daemon_on(&["C", "G"]);
        machine.set_version(version);
        let before = machine.host();
        machine
            .run(&format!("{RUN} --only-stage 3"))
            .exits(0)
            .says(version)
            .says("3,510,215");
        assert_eq!(machine.host(), before);
    }
}

#[test]
fn an_older_version_is_refused_before_it_is_asked_anything_else() {
    for version in ["0.5.120", "0.6.3"] {
        let machine = Machine::new();
        machine.set_version(version);
        for command in ["run uffs --dry-run", RUN] {
            machine
                .run(command)
                .exits(2)
                .says(&format!("UFFS {version} is too old"))
                .says("0.6.4");
        }
        assert!(
            machine
                .calls()
                .lines()
                .all(|call| call.ends_with("-version")),
            "{}",
            machine.calls()
        );
        assert_eq!(machine.host().daemon, None);
    }
}

#[test]
fn a_daemon_that_is_refreshing_or_parked_is_given_back() {
    for (version, fault) in [
        ("0.6.18", "refreshing"),
        ("0.6.47", "refreshing"),
        ("0.6.47", "parked"),
    ] {
        let machine = Machine::with_daemon_on(&["C", "G"]);
        machine.set_version(version);
        machine.fault(fault);
        let before = machine.host();
        let ran = machine
            .run(&format!("{RUN} --only-stage 3 --set ready_timeout=10s"))
            .exits(0);
        // A parked drive's count of 0 is not its size.
        ran.says("3,510,215");
        assert_eq!(machine.host(), before);
    }
}

#[test]
fn a_daemon_that_outlasts_its_start_command_is_waited_for() {
    let machine = Machine::new();
    machine.fault("slow-load");
    machine.run(&format!("{RUN} --only-stage 3")).exits(0);
    assert_has(
        &machine.table("full-suite.csv"),
        &["uffs 0.6.47 hot count C full_scan 12 1 ok"],
    );
}

#[test]
fn a_daemon_that_holds_a_saved_mft_is_left_alone() {
    let machine = Machine::with_daemon_on(&["G"]);
    machine.fault("capture");
    machine.run(RUN).exits(2).says("holds G: from a saved MFT");
    assert!(!machine.calls().contains("stop"));
}

#[test]
fn the_gateway_is_stopped_for_the_run_and_listens_again_afterwards() {
    for (stage, daemon_runs) in [("parity", true), ("full-suite", false)] {
        let machine = Machine::with_daemon_on(&["G"]);
        machine.operate(START_GATEWAY);
        if !daemon_runs {
            machine.operate("--daemon kill");
        }
        let before = machine.host();
        assert_eq!(before.gateway.as_deref(), Some("http:127.0.0.1:9090"));
        machine.run(&format!("{RUN} --only-stage {stage}")).exits(0);
        assert_eq!(machine.host(), before);
        let calls = machine.calls();
        let position = |call| calls.find(call).unwrap();
        assert!(position("--mcp stop") < position("uffs.exe *"), "{calls}");
    }
}

#[test]
fn a_gateway_that_is_not_there_is_neither_stopped_nor_started() {
    for fault in ["no-uffsmcp", "recycled-gateway-id"] {
        let machine = Machine::new();
        machine.fault(fault);
        machine.run(&format!("{RUN} --only-stage 3")).exits(0);
        assert!(
            machine
                .calls()
                .lines()
                .all(|call| !call.contains("--mcp") || call.ends_with("--mcp status"))
        );
    }
}
