//! The `uffs` suite, against the stand-ins for UFFS and Everything.
#![cfg(windows)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::support::{Ran, Sandbox, finish, provided, wait_until};
use crate::windows::{has_nothing_to_undo, stand_in};

const RUN: &str = "run uffs --auto --rounds 1 --bundle bundle";
const INI: &str = "roaming/Everything/Everything.ini";
const SETTINGS: &str = "[Everything]\r\nauto_include_fixed_volumes=1\r\ndb_location=\r\n\
                        ntfs_volume_paths=\"G:\",\"C:\",\"D:\",\"E:\",\"F:\"\r\n\
                        ntfs_volume_includes=1,1,1,1,1\r\nntfs_volume_monitors=1,1,1,1,1\r\n";
const UFFS: &str = "home of me/bin/uffs.exe";
const ES: &str = "Program Files/Everything/es.exe";
const ENGINE: &str = "Program Files/Everything/Everything.exe";

/// An operator's machine, all inside a sandbox.
struct Machine(Sandbox);

#[derive(Debug, PartialEq)]
struct Host {
    /// With its drives and its idle times.
    daemon: Option<String>,
    cache: Option<BTreeMap<PathBuf, Vec<u8>>>,
    ini: String,
    private_instance_runs: bool,
}

impl Machine {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(INI, SETTINGS);
        sandbox.write("local/stand-in/calls.log", "");
        for program in [UFFS, "home of me/bin/uffs.com", ES, ENGINE] {
            fs::create_dir_all(sandbox.path(program).parent().unwrap()).unwrap();
            fs::copy(stand_in(), sandbox.path(program)).unwrap();
        }
        Self(sandbox)
    }

    fn with_daemon_on(drives: &[&str]) -> Self {
        let machine = Self::new();
        let mut start = Command::new(machine.0.path(UFFS));
        start.args(["--daemon", "start"]).args(drives.iter().flat_map(|drive| ["--drive", drive]));
        assert!(machine.inside(start).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
        machine.0.write("local/stand-in/calls.log", "");
        machine
    }

    fn inside(&self, mut command: Command) -> Command {
        let folders = [
            ("USERPROFILE", "home of me"),
            ("APPDATA", "roaming"),
            ("LOCALAPPDATA", "local"),
            ("ProgramFiles", "Program Files"),
            // Windows sets a 64-bit process's ProgramFiles from this one.
            ("ProgramW6432", "Program Files"),
            ("PATH", "nothing"),
        ];
        command.envs(folders.map(|(name, folder)| (name, self.0.path(folder))));
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.inside(self.0.command(arguments)))
    }

    fn fault(&self, name: &str) {
        self.0.write(&format!("local/stand-in/{name}"), "");
    }

    fn calls(&self) -> String {
        self.0.read("local/stand-in/calls.log")
    }

    fn is_alive(&self, server: &str) -> bool {
        fs::File::open(self.0.path(&format!("local/stand-in/{server}.lock")))
            .is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    fn host(&self) -> Host {
        let read = |entry: fs::DirEntry| (entry.path(), fs::read(entry.path()).unwrap());
        Host {
            daemon: self.is_alive("daemon").then(|| self.0.read("local/stand-in/daemon.state")),
            cache: fs::read_dir(self.0.path("local/uffs/cache")).ok().map(|files| files.flatten().map(read).collect()),
            ini: self.0.read(INI),
            private_instance_runs: self.is_alive("everything-benchgate"),
        }
    }

    fn results(&self) -> Vec<Value> {
        self.0.json("bundle/benchmarks.json")["results"].as_array().unwrap().clone()
    }

    /// The lines of a CSV file of the bundle, less the columns that hold times.
    fn table(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.0.path("bundle").join(name)).unwrap();
        let kept: Vec<bool> = reader.headers().unwrap().iter().map(|column| !column.ends_with("_ms")).collect();
        let line = |record: csv::StringRecord| {
            let fields = record.iter().zip(&kept).filter(|(_, kept)| **kept).map(|(field, _)| field);
            fields.collect::<Vec<_>>().join(" ").trim_end().to_owned()
        };
        reader.records().map(Result::unwrap).map(line).collect()
    }

    /// A run that is in the middle of a search, with both servers up.
    fn start_and_hang(&self) -> Child {
        self.fault("slow-search");
        let run = self.inside(self.0.command(&format!("{RUN} --only-stage 1"))).stdout(Stdio::null()).spawn().unwrap();
        wait_until("a search", || self.0.path("local/stand-in/searching").exists());
        assert!(self.host().private_instance_runs);
        run
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // This ends the daemon, whose program could not be deleted while it ran.
        let _ = fs::remove_file(self.0.path("local/stand-in/daemon.state"));
        wait_until("the daemon's end", || !self.is_alive("daemon"));
    }
}

fn has_drives(letters: &str) -> bool {
    provided("drives D: to H:", letters.chars().all(|letter| Path::new(&format!(r"{letter}:\")).exists()))
}

#[track_caller]
fn assert_has(table: &[String], lines: &[&str]) {
    for line in lines {
        assert!(table.iter().any(|found| found == line), "no `{line}` in {table:#?}");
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
    let rows = [("exact", 1), ("ext_dll", 3), ("ext_rare", 1), ("ext_regex_alt", 3), ("prefix", 2), ("substring", 2)];
    let lines = |tool| rows.map(|(case, rows)| format!("{tool} HOT file C {case} {rows} 0 PASS 1 1"));
    let mut expected =
        [&lines("Everything")[..], &lines("UFFS"), &["UFFS HOT file C full_scan 10 0 PASS 1 1".into()]].concat();
    expected.sort();
    assert_eq!(summary, expected);
    let counts = ["uffs 0.5.120 hot count C all_dlls 3 1 ok", "uffs 0.5.120 hot count C full_scan 10 1 ok"];
    assert_eq!(
        machine.table("full-suite.csv").iter().map(|line| line.replace("uffs uffs", "uffs")).collect::<Vec<_>>(),
        counts
    );
    assert!(machine.0.read("bundle/parity.txt").contains("full_scan"));
    assert!(machine.results().iter().all(|result| result["status"] == "COMPLETED"));
    let results = machine.0.read("bundle/benchmarks.json");
    assert!(results.contains("1.1.0.30") && results.contains("1.4.1.1032"));

    let calls = machine.calls();
    assert_eq!(calls.matches("daemon idles 3600 7200").count(), 2);
    assert_eq!(calls.matches("uffs.exe * --drive C --no-output").count(), 6);
    assert!(!calls.contains("from the MFT"));
    machine.run("verify bundle").exits(0);
}

#[test]
fn looking_never_starts_or_stops_anything() {
    for machine in [Machine::new(), Machine::with_daemon_on(&["C"])] {
        let before = machine.host();
        machine.run("run uffs --dry-run").exits(0);
        assert!(!machine.0.path("LOG").exists());
        machine.run("preflight uffs --drives c").exits(0);
        assert_eq!(machine.host(), before);
        let calls = machine.calls();
        let harmless = ["uffs.exe --version", "uffs.exe --daemon status", "es.exe -version"];
        assert!(calls.contains(harmless[1]) && calls.lines().all(|call| harmless.contains(&call)), "{calls}");
    }
}

#[test]
fn of_five_drives_only_e_is_left_out_and_it_is_measured_alone() {
    if !has_drives("DEFG") {
        return;
    }
    // With no daemon, the sizes are known only after the stage's setup.
    let machine = Machine::new();
    let before = machine.host();
    machine.run(&format!(r"{RUN} --only-stage 1 --drives 'c,D:,E:\,F,G' --tools uffs,es")).exits(0);
    assert_eq!(machine.host(), before);
    assert!(machine.calls().contains("everything indexes G,C,D,F\n"));
    for result in machine.results().iter().filter(|result| result["stage"] == "cross-tool") {
        let is_left_out = result["tool"] == "everything" && result["target"] == "E";
        assert_eq!(result["status"], if is_left_out { "UNSUPPORTED" } else { "COMPLETED" }, "{result}");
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
fn an_abort_puts_everything_back_and_the_run_can_go_on() {
    let machine = Machine::with_daemon_on(&["D", "G"]);
    let before = machine.host();
    let mut run = machine.start_and_hang();
    machine.run("stop bundle").exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_eq!(machine.host(), before);

    fs::remove_file(machine.0.path("local/stand-in/slow-search")).unwrap();
    machine.run("resume bundle --auto").exits(0);
    assert_eq!(machine.host(), before);
    assert_has(&machine.table("cross-tool-summary.csv"), &["Everything HOT file C exact 1 0 PASS 1 1"]);
}

#[test]
fn a_kill_puts_everything_back() {
    let machine = Machine::with_daemon_on(&["D", "G"]);
    let before = machine.host();
    let mut run = machine.start_and_hang();
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("the launcher's undo", || has_nothing_to_undo(&machine.0));
    assert_eq!(machine.host(), before);
}

#[test]
fn parity_starts_each_run_from_a_stopped_daemon_and_purges_when_asked() {
    let machine = Machine::with_daemon_on(&["C"]);
    machine.fault("deaf-daemon");
    let before = machine.host();
    machine.run(&format!("{RUN} --only-stage parity --drop-os-cache")).exits(0);
    assert_eq!(machine.host(), before);
    // The warm-up and the round.
    assert_eq!(machine.calls().matches("daemon loads C from the MFT").count(), 2);
    // The C++ tool misses a file, and would have written none to a pipe.
    let rows = |tool: &str| {
        let result = machine.results().into_iter().find(|result| result["stage"] == "parity" && result["tool"] == tool);
        result.unwrap()["rows"].clone()
    };
    assert_eq!((rows("uffs"), rows("uffs_cpp")), (10.into(), 9.into()));
}

#[test]
fn a_case_with_too_many_rows_is_left_to_uffs() {
    let machine = Machine::new();
    machine.run(&format!("{RUN} --only-stage 1 --set es_max_rows=2 --tools uffs,es,uffs_cpp")).exits(0);
    let results = machine.results();
    let left_out = results.iter().filter(|result| result["status"] == "UNSUPPORTED");
    let left_out: Vec<_> = left_out.map(|result| format!("{} {}", result["tool"], result["benchmark_id"])).collect();
    assert_eq!(left_out, [r#""everything" "ext_dll""#, r#""everything" "ext_regex_alt""#]);
    assert_has(&machine.table("cross-tool-summary.csv"), &["UFFS-C++ HOT file C ext_dll 2 0 PASS 1 1"]);
}

#[test]
fn rows_that_differ_by_more_than_the_tolerance_withhold_the_verdict() {
    let machine = Machine::new();
    machine.fault("stale-index");
    machine.run(&format!("{RUN} --only-stage 1")).exits(1);
    let comparisons = machine.0.json("bundle/benchmarks.json")["comparisons"].as_array().unwrap().clone();
    let withheld = |comparison: &&Value| comparison["stage"] == "cross-tool" && comparison["verdict"] == "withheld";
    assert_eq!(comparisons.iter().filter(withheld).count(), 6);
    assert!(machine.0.read("bundle/cross-tool-summary.csv").contains("WRONG"));
}

#[test]
fn a_missing_uffs_lists_every_place_searched() {
    let machine = Machine::new();
    fs::rename(machine.0.path(UFFS), machine.0.path("uffs.exe.moved")).unwrap();
    machine.run(RUN).exits(2).says(r"home of me\bin\uffs.exe").says(r"target\release\uffs.exe").says("PATH");
    fs::create_dir(machine.0.path("pinned")).unwrap();
    fs::rename(machine.0.path("uffs.exe.moved"), machine.0.path("pinned/uffs.exe")).unwrap();
    machine.run("preflight uffs --bin pinned/uffs.exe").exits(0).says("0.5.120");
}

#[test]
fn without_everything_uffs_is_measured_alone() {
    let machine = Machine::new();
    fs::remove_file(machine.0.path(ENGINE)).unwrap();
    machine.run(&format!("{RUN} --only-stage 1")).exits(0).says("voidtools.com");
    assert_has(&machine.table("cross-tool-summary.csv"), &["UFFS HOT file C exact 1 0 PASS 1 1"]);
}

#[test]
fn a_drive_that_cannot_be_used_is_named() {
    let machine = Machine::new();
    let absent = ('I'..='Y').find(|letter| !Path::new(&format!(r"{letter}:\")).exists()).unwrap();
    machine.run(&format!("{RUN} --drives {absent}")).exits(2).says(&format!(r"{absent}:\"));
    machine.run(&format!("{RUN} --drives roaming")).exits(2).says("is not a drive");
    if has_drives("H") {
        machine.run(&format!("{RUN} --drives H")).exits(2).says("NTFS");
    }
}

#[test]
fn a_daemon_that_never_gets_ready_is_named_and_stopped() {
    let machine = Machine::new();
    machine.fault("never-ready");
    let before = machine.host();
    machine.run(&format!("{RUN} --only-stage 3 --set ready_timeout=1s")).exits(1).says("never got ready");
    assert_eq!(machine.host(), before);
}

#[test]
fn an_engine_that_is_not_running_is_named_and_uffs_goes_on() {
    for (fault, limit, words) in
        [("no-engine", "5s", "engine is not running"), ("engine-crashes", "3m", "instance is not running")]
    {
        let machine = Machine::new();
        machine.fault(fault);
        machine.run(&format!("{RUN} --only-stage 1 --set ready_timeout={limit}")).exits(1).says(words);
        assert_has(&machine.table("cross-tool-summary.csv"), &["UFFS HOT file C exact 1 0 PASS 1 1"]);
    }
}
