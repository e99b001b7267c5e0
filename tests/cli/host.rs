//! The built-in `host` suite, with the real sysbench, dd and iperf3 for a second each.
#![cfg(target_os = "linux")]

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Ran, Sandbox, finish, has_programs, is_root, provided, wait_until};
use crate::terminal::Terminal;
use crate::watch::{Background, Results, processes, samples_of, write_program};

const RUN: &str = "run host --auto --bundle b";
const BRIEF: &str = "--set cpu_seconds=1 --set memory_seconds=1 --set network_seconds=1";
const IDS: [&str; 6] = [
    "cpu.sysbench.single.v1",
    "cpu.sysbench.multi.v1",
    "memory.sysbench.read.v1",
    "memory.sysbench.write.v1",
    "storage.seq-read.v1",
    "network.iperf3-tcp.v1",
];

/// Programs that log their arguments, and print one set of figures in the real ones' words.
fn with_scripts() -> Sandbox {
    let sandbox = Sandbox::new();
    let replies = [
        (
            "sysbench",
            "printf 'events per second: 812.5\\n  avg: 1.23\\n9 MiB transferred (4096.25 MiB/sec)\\n'",
        ),
        (
            "gnudd",
            "echo '3000000 bytes (3.0 MB, 2.9 MiB) copied, 1.5e-02 s, 200 MB/s' >&2",
        ),
        (
            "iperf3",
            r#"echo '{"end": {"sum_sent": {"bits_per_second": 9e8, "retransmits": 7}, "sum_received": {"bits_per_second": 8e8}}}'"#,
        ),
    ];
    for (name, reply) in replies {
        let script = format!(
            "[ \"$1\" = --version ] && exec echo \"{name} ${{VERSION:-1.0}}\"\necho \"{name} $*\" >> log\n{reply}"
        );
        write_program(&sandbox, &format!("bin/{name}"), &script);
    }
    sandbox.write("disk", "data");
    sandbox
}

fn scripted(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.env(
        "PATH",
        format!("{}:/usr/bin:/bin", sandbox.path("bin").display()),
    );
    command
}

fn values(results: &Results, cell: usize, names: &[&str]) -> Vec<f64> {
    names
        .iter()
        .flat_map(|name| samples_of(&results.cells()[cell], name))
        .collect()
}

fn read_storage(sandbox: &Sandbox, device: &str) -> Ran {
    sandbox.run(&format!(
        "{RUN} --profile storage --set storage_mib=8 --set device={device}"
    ))
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// An iperf3 server on loopback.
struct Peer(Child, u16);

impl Peer {
    fn start(sandbox: &Sandbox) -> Self {
        let (port, log) = (
            free_port(),
            fs::File::create(sandbox.path("peer.log")).unwrap(),
        );
        let arguments = [
            "--server",
            "--bind",
            "127.0.0.1",
            "--forceflush",
            "--port",
            &port.to_string(),
        ];
        let peer = Self(
            Command::new("iperf3")
                .args(arguments)
                .stdout(log)
                .spawn()
                .unwrap(),
            port,
        );
        wait_until("the server to listen", || {
            sandbox.read("peer.log").contains("listening")
        });
        peer
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Runs a command when the test ends, however it ends.
struct Finally(&'static [&'static str], PathBuf);

impl Drop for Finally {
    fn drop(&mut self) {
        let _ = Command::new(self.0[0])
            .args(&self.0[1..])
            .arg(&self.1)
            .output();
    }
}

#[test]
fn each_id_is_pinned_to_its_command_and_its_measurements() {
    let sandbox = with_scripts();
    finish(&mut scripted(
        &sandbox,
        &format!("{RUN} --profile full --set device=disk --set peer=127.0.0.1"),
    ))
    .exits(0);
    let cpus = std::thread::available_parallelism().unwrap().get();
    let memory = format!(
        "--memory-block-size=1M --memory-total-size=100T --threads={} --time=10 run",
        cpus.min(4)
    );
    let disk = sandbox.path("disk").canonicalize().unwrap();
    let commands = [
        "sysbench cpu --cpu-max-prime=20000 --threads=1 --time=10 run".to_owned(),
        format!("sysbench cpu --cpu-max-prime=20000 --threads={cpus} --time=10 run"),
        format!("sysbench memory --memory-oper=read {memory}"),
        format!("sysbench memory --memory-oper=write {memory}"),
        format!(
            "gnudd if={} of=/dev/null bs=1M count=1024 iflag=direct",
            disk.display()
        ),
        "iperf3 --client 127.0.0.1 --port 5201 --json --time 10 --parallel 1".to_owned(),
    ];
    assert_eq!(Vec::from_iter(sandbox.read("log").lines()), commands);
    let results = Results::of(&sandbox);
    assert_eq!(
        Vec::from_iter(
            results
                .cells()
                .iter()
                .map(|cell| cell["benchmark_id"].as_str().unwrap())
        ),
        IDS
    );
    let expected = [
        (0, "events_per_second", "events/s", 812.5),
        (1, "average_latency", "ms", 1.23),
        (2, "bandwidth", "MiB/s", 4096.25),
        (3, "bandwidth", "MiB/s", 4096.25),
        (4, "bytes_read", "bytes", 3e6),
        (4, "throughput", "bytes/s", 2e8),
        (5, "sent_throughput", "bit/s", 9e8),
        (5, "received_throughput", "bit/s", 8e8),
        (5, "retransmits", "count", 7.0),
    ];
    for (cell, name, unit, value) in expected {
        let measurements = results.cells()[cell]["measurements"].as_array().unwrap();
        let found = measurements
            .iter()
            .find(|found| found["name"] == name)
            .unwrap();
        assert_eq!(
            (&found["unit"], &found["samples"]),
            (&json!(unit), &json!([value])),
            "{name}"
        );
    }
    for (cell, id) in results.cells().iter().zip(IDS) {
        assert_eq!(
            (cell["category"].as_str(), &cell["benchmark_version"]),
            (id.split('.').next(), &json!(1))
        );
        assert!(
            cell["started_at"].is_string() && cell["duration_ms"].is_u64(),
            "{cell:#}"
        );
    }
    assert!(results.comparisons().is_empty());
}

#[test]
fn each_profile_runs_its_workloads_and_the_registry_has_them_all() {
    let profiles: [(&str, &[usize]); 6] = [
        ("", &[0, 1, 2]),
        ("--set device=disk", &[0, 1, 2, 4]),
        ("--profile cpu", &[0, 1]),
        ("--profile memory", &[2, 3]),
        ("--profile storage --set device=disk", &[4]),
        ("--profile network --set peer=127.0.0.1", &[5]),
    ];
    for (flags, expected) in profiles {
        let sandbox = with_scripts();
        finish(&mut scripted(&sandbox, &format!("{RUN} {flags}"))).exits(0);
        let results = Results::of(&sandbox);
        let ran = Vec::from_iter(
            results
                .cells()
                .iter()
                .map(|cell| cell["benchmark_id"].as_str().unwrap()),
        );
        assert_eq!(
            ran,
            Vec::from_iter(expected.iter().map(|index| IDS[*index])),
            "{flags}"
        );
        assert_eq!(
            Vec::from_iter(results.0["registry"].as_object().unwrap().keys()),
            IDS
        );
        assert_eq!(results.0["profiles"].as_array().unwrap().len(), 6);
    }
}

#[test]
fn the_real_programs_are_measured_and_no_identifier_reaches_the_bundle() {
    if !has_programs(&["sysbench", "iperf3"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let peer = Peer::start(&sandbox);
    // The build folder is on a disk, where the temporary folder may be in memory and refuse direct I/O.
    let disk = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(&disk, vec![1; 3_000_001]).unwrap();
    let (serial, uuid) = ("S4EWNX0R123456K", "0f8fad5b-d9cb-469f-a165-70867728950e");
    let link = format!("by-id/nvme-Model_{serial}-{uuid}");
    fs::create_dir(sandbox.path("by-id")).unwrap();
    std::os::unix::fs::symlink(&disk, sandbox.path(&link)).unwrap();
    let flags = format!(
        "--profile full --set device={link} --set peer=127.0.0.1 --set port={}",
        peer.1
    );
    sandbox.run(&format!("{RUN} {BRIEF} {flags}")).exits(0);

    let results = Results::of(&sandbox);
    assert_eq!(results.statuses(), ["COMPLETED"; 6]);
    for (index, cell) in results.cells().iter().enumerate() {
        assert!(
            values(&results, index, &[cell["primary"].as_str().unwrap()])[0] > 0.0,
            "{cell:#}"
        );
    }
    assert_eq!(
        values(&results, 4, &["bytes_read"]),
        [3_000_001.0],
        "a short read counts as what it was"
    );
    let environment = &results.0["environment"];
    for key in [
        "architecture",
        "cpu_model",
        "logical_cpu_count",
        "memory_total_bytes",
        "cpu_power",
    ] {
        assert!(environment.get(key).is_some(), "{key}");
    }
    assert_eq!(environment["timestamp_reliability"], "system_clock");

    let shapes = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{2}(:[0-9a-f]{2}){5}\b";
    let keys = r#""\w*(serial|uuid|mac_addr|product_key)\w*" *:"#;
    let identifier = regex::Regex::new(&format!("(?i){serial}|{shapes}|{keys}")).unwrap();
    let files = walkdir::WalkDir::new(sandbox.path("b"))
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    for file in files.filter(|path| path.is_file()) {
        let text = format!(
            "{}\n{}",
            file.display(),
            String::from_utf8_lossy(&fs::read(&file).unwrap())
        );
        assert_eq!(
            identifier.find(&text).map(|found| found.as_str()),
            None,
            "in {}",
            file.display()
        );
    }
}

#[test]
fn the_device_is_never_opened_for_writing() {
    if !has_programs(&["strace"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("the-device", &"x".repeat(1 << 20));
    let run = sandbox.command(&format!("{RUN} --profile storage --set device=the-device"));
    let mut traced = Command::new("strace");
    traced
        .args([
            "-f",
            "-s",
            "4096",
            "-o",
            "trace",
            "-e",
            "trace=/^(open|creat|truncate)",
        ])
        .arg(run.get_program());
    finish(
        traced
            .args(run.get_args())
            .envs(sandbox.variables())
            .current_dir(sandbox.path("")),
    )
    .exits(0);
    let trace = sandbox.read("trace");
    let opens = Vec::from_iter(trace.lines().filter(|line| line.contains("the-device\"")));
    assert!(
        opens.iter().any(|line| line.contains("O_DIRECT")),
        "{opens:#?}"
    );
    assert!(
        opens
            .iter()
            .all(|line| line.contains("O_RDONLY") && !line.contains("O_TRUNC")),
        "{opens:#?}"
    );
}

#[test]
fn a_read_only_loop_device_is_measured() {
    if !is_root() || !has_programs(&["losetup"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("image", &"x".repeat(16 << 20));
    let attached = finish(
        Command::new("losetup")
            .args(["--find", "--show", "--read-only"])
            .arg(sandbox.path("image")),
    );
    if provided("a loop device", attached.code == Some(0)) {
        let _detach = Finally(&["losetup", "--detach"], attached.stdout.trim().into());
        read_storage(&sandbox, attached.stdout.trim()).exits(0);
        assert_eq!(
            Results::of(&sandbox).samples("dd", "bytes_read"),
            [f64::from(8 << 20)]
        );
    }
}

#[test]
fn the_dd_of_uutils_is_unsupported_where_it_fails_and_gnudd_is_preferred() {
    // Where Debian's rust-coreutils puts it.
    const UUTILS: &str = "/usr/lib/cargo/bin/coreutils/dd";
    if !is_root() || !has_programs(&["losetup", UUTILS]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("image", &"x".repeat(1 << 20));
    let attached = finish(
        Command::new("losetup")
            .args(["--find", "--show", "--read-only"])
            .arg(sandbox.path("image")),
    );
    if !provided("a loop device", attached.code == Some(0)) {
        return;
    }
    let device = attached.stdout.trim();
    let _detach = Finally(&["losetup", "--detach"], device.into());
    fs::create_dir(sandbox.path("bin")).unwrap();
    let run_with = |name: &str, program: PathBuf| {
        std::os::unix::fs::symlink(program, sandbox.path("bin").join(name)).unwrap();
        let _ = fs::remove_dir_all(sandbox.path("b"));
        finish(&mut scripted(
            &sandbox,
            &format!("{RUN} --profile storage --set device={device}"),
        ))
        .exits(0);
        Results::of(&sandbox)
    };
    run_with("dd", UUTILS.into()).assert_reason("dd", "UNSUPPORTED", "--bin dd=PATH");
    assert_eq!(
        run_with("gnudd", which::which("dd").unwrap()).samples("dd", "bytes_read"),
        [f64::from(1 << 20)]
    );
}

#[test]
fn refused_direct_io_is_unsupported_and_has_no_figure() {
    if !is_root() {
        return;
    }
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("ram")).unwrap();
    let mounted = finish(
        Command::new("mount")
            .args(["-t", "ramfs", "ramfs"])
            .arg(sandbox.path("ram")),
    );
    if provided("the right to mount a ramfs", mounted.code == Some(0)) {
        let _unmount = Finally(&["umount"], sandbox.path("ram"));
        sandbox.write("ram/disk", "data");
        read_storage(&sandbox, "ram/disk").exits(0);
        Results::of(&sandbox).assert_reason("dd", "UNSUPPORTED", "direct I/O was refused");
        assert_eq!(Results::of(&sandbox).cell("dd")["measurements"], json!([]));
    }
}

#[test]
fn a_folder_or_a_missing_path_as_the_device_is_an_error() {
    for device in [".", "nowhere"] {
        let sandbox = Sandbox::new();
        read_storage(&sandbox, device).exits(1);
        Results::of(&sandbox).assert_reason("dd", "ERROR", "not a block device or a regular file");
    }
}

#[test]
fn no_program_no_device_and_no_peer_are_unsupported_with_the_fix() {
    let sandbox = with_scripts();
    finish(&mut scripted(&sandbox, &format!("{RUN} --profile full"))).exits(0);
    Results::of(&sandbox).assert_reason("dd", "UNSUPPORTED", "--set device=PATH");
    Results::of(&sandbox).assert_reason("iperf3", "UNSUPPORTED", "--set peer=HOST");
    assert!(
        sandbox
            .read("log")
            .lines()
            .all(|line| line.starts_with("sysbench"))
    );

    let sandbox = with_scripts();
    fs::remove_file(sandbox.path("bin/sysbench")).unwrap();
    let mut command = sandbox.command(&format!("{RUN} --profile full --set peer=127.0.0.1"));
    finish(command.env("PATH", sandbox.path("bin"))).exits(0);
    Results::of(&sandbox).assert_reason("sysbench", "UNSUPPORTED", "apt install sysbench");
}

#[test]
fn a_dead_peer_is_an_error_although_iperf3_succeeds() {
    if has_programs(&["iperf3"]) {
        let sandbox = Sandbox::new();
        // The peer is a server of this test's own, which has ended.
        let port = Peer::start(&sandbox).1;
        sandbox
            .run(&format!(
                "{RUN} {BRIEF} --profile network --set peer=127.0.0.1 --set port={port}"
            ))
            .exits(1);
        Results::of(&sandbox).assert_reason("iperf3", "ERROR", "unable to");
    }
}

#[test]
fn unreadable_output_is_an_error_that_spares_the_other_results() {
    let sandbox = with_scripts();
    write_program(&sandbox, "bin/sysbench", "echo 1.0 Ereignisse pro Sekunde");
    finish(&mut scripted(&sandbox, &format!("{RUN} --set device=disk"))).exits(1);
    Results::of(&sandbox).assert_reason("sysbench", "ERROR", "events_per_second");
    assert_eq!(
        Results::of(&sandbox).statuses(),
        ["ERROR", "ERROR", "ERROR", "COMPLETED"]
    );
}

#[test]
fn a_value_out_of_range_or_with_a_leading_dash_is_refused() {
    let sandbox = with_scripts();
    let refusals = [
        ("cpu_seconds=0", "1 to 300"),
        ("memory_seconds=301", "1 to 300"),
        ("network_seconds=1.5", "whole number"),
        ("storage_mib=4097", "1 to 4096"),
        ("port=65536", "1 to 65535"),
        ("peer=--server", "leading dash"),
        ("device=-x", "leading dash"),
    ];
    for (setting, words) in refusals {
        finish(&mut scripted(&sandbox, &format!("{RUN} --set {setting}")))
            .exits(2)
            .says(setting)
            .says(words);
    }
    assert!(!sandbox.path("b").exists() && !sandbox.path("log").exists());
}

#[test]
fn cancelling_keeps_the_finished_results() {
    if !has_programs(&["sysbench"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let mut run = Background::start(
        &sandbox,
        &format!("{RUN} --set cpu_seconds=1 --set memory_seconds=300"),
    );
    let is_on_memory = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|line| line.contains("--memory-oper"))
    };
    wait_until("the memory workload", || {
        processes(&sandbox).keys().any(is_on_memory)
    });
    run.signal(Signal::INT);
    run.finish().exits(130);
    assert_eq!(
        Results::of(&sandbox).statuses(),
        ["COMPLETED", "COMPLETED", "CANCELLED"]
    );
    assert_eq!(Results::of(&sandbox).0["complete"], Value::Bool(false));
}

#[test]
fn compare_refuses_another_id_parameter_or_version_and_says_which() {
    let sandbox = with_scripts();
    let run = |bundle: &str, flags: &str, version: &str| {
        let arguments = format!("run host --auto --bundle {bundle} {flags}");
        finish(scripted(&sandbox, &arguments).env("VERSION", version)).exits(0);
        sandbox.run(&format!("compare first {bundle}"))
    };
    run("first", "--profile cpu", "1.0").exits(0);
    run("same", "--profile cpu", "1.0")
        .exits(0)
        .says("events/s");
    run("longer", "--profile cpu --set cpu_seconds=20", "1.0")
        .exits(2)
        .says("parameters")
        .says("seconds=20");
    run("newer", "--profile cpu", "1.1")
        .exits(2)
        .says("version")
        .says("1.1");
    run("other", "--profile memory", "1.0")
        .exits(2)
        .says(IDS[2]);
}

#[test]
fn the_dashboard_shows_each_workload_in_its_own_unit() {
    let sandbox = with_scripts();
    let command = scripted(
        &sandbox,
        &format!("{RUN} --profile full --set device=disk --set peer=127.0.0.1"),
    );
    let mut terminal = Terminal::spawn(&command, 140, 50);
    for figure in ["812 events/s", "4,096 MiB/s", "191 MiB/s", "800 Mbit/s"] {
        wait_until(figure, || {
            terminal.screen().contains(figure) || terminal.scrollback().contains(figure)
        });
    }
    terminal.send("q");
}
