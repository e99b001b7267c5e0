//! The runner, the undo list and `stop` on Windows.
#![cfg(windows)]

use std::fs::{self, File};
use std::os::windows::fs::MetadataExt;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use crate::support::{BENCHGATE, Sandbox, wait_until};

const RUN: &str = "run --auto --bundle bundle";
const SAVES_A_FILE: &str = "[[resource]]\nid = 'file'\npath = 'a b\\file.txt'";
const CHANGES_IT: &str =
    "touches = ['file']\nsetup = '{{bin.chore}} write \"a b\\file.txt\" changed'";

pub fn stand_in() -> PathBuf {
    let path = std::path::absolute(BENCHGATE)
        .unwrap()
        .with_file_name("examples")
        .join("stand-in.exe");
    assert!(
        path.exists(),
        "{} is missing. Plain `cargo test` builds it, as does `--examples`.",
        path.display()
    );
    path
}

/// A suite of one round of one tool, whose binary does small chores.
fn with_chore(top: &str, stage: &str, run: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(&format!(
        "[[tool]]\nid = 'chore'\nbin = '{}'\n{top}\n\
         [[stage]]\nid = 'only'\nrounds = 1\n{stage}\n[[stage.case]]\nid = 'case'\nrun.chore = {run}",
        stand_in().display()
    ));
    sandbox.write(r"a b\file.txt", "as found");
    sandbox
}

/// Whether the process that took this file is alive.
fn is_held(sandbox: &Sandbox, name: &str) -> bool {
    File::open(sandbox.path(name)).unwrap().try_lock().is_err()
}

fn result(sandbox: &Sandbox) -> Value {
    sandbox.json("bundle/benchmarks.json")["results"][0].clone()
}

/// A run that has changed a file, and whose command is waiting for a child.
fn run_in_progress() -> (Sandbox, Child) {
    let sandbox = with_chore(SAVES_A_FILE, CHANGES_IT, "'{{bin}} await-child child'");
    let mut command = sandbox.command(RUN);
    // With a console of its own, so that a Ctrl-C reaches nothing else.
    let run = command
        .creation_flags(CREATE_NO_WINDOW)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("the command's child", || {
        sandbox.path("child.held").exists()
    });
    assert_eq!(sandbox.read(r"a b\file.txt"), "changed");
    (sandbox, run)
}

#[track_caller]
fn assert_as_found(sandbox: &Sandbox) {
    assert!(!is_held(sandbox, "child"));
    assert_eq!(sandbox.read(r"a b\file.txt"), "as found");
    assert_eq!(
        sandbox.json("bundle/restore-manifest.json")["entries"],
        json!([])
    );
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let sandbox = with_chore("", "timeout = '8s'", "'{{bin}} await-child child'");
    sandbox.run(RUN).exits(1).says("did not finish in 8s");
    assert!(!is_held(&sandbox, "child"));
}

#[test]
fn a_timed_command_may_not_leave_a_process() {
    let sandbox = with_chore("", "", "'{{bin}} leave child'");
    sandbox.run(RUN).exits(0).says("process");
    assert!(!is_held(&sandbox, "child"));
}

#[test]
fn a_hook_may_leave_a_daemon_that_holds_its_pipes() {
    let sandbox = with_chore("", "setup = '{{bin}} leave daemon'", "'{{bin}} lines 1'");
    // Not to a pipe: Wine hands the streams of its first process to every later one.
    assert!(
        sandbox
            .command(RUN)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
    assert!(is_held(&sandbox, "daemon"));
    fs::remove_file(sandbox.path("daemon.held")).unwrap();
    wait_until("the daemon's end", || !is_held(&sandbox, "daemon"));
}

#[test]
fn a_service_is_ended_with_its_children() {
    let service =
        "service = { start = '{{bin}} await-child child', ready = { shell = 'type child.held' } }";
    let sandbox = with_chore(service, "", "'{{bin}} lines 1'");
    sandbox.run(RUN).exits(0);
    assert!(!is_held(&sandbox, "child"));
}

#[test]
fn values_reach_a_program_and_the_shell_unchanged() {
    // Wine's cmd expands a %NAME% within a value, which is its own fault.
    let (value, plainer) = (r#"C:\a b\" & echo %OS% \"#, r#"C:\a b\" & echo \"#);
    let stage = "after = { shell = 'echo !BG_VAR_PLAINER!>shell.txt' }";
    let run = r#"'{{bin}} write words.txt {{var.value}} "D:\x y\" "" *'"#;
    let sandbox = with_chore(
        &format!("[vars]\nvalue = '{value}'\nplainer = '{plainer}'"),
        stage,
        run,
    );
    sandbox.run(RUN).exits(0);
    assert_eq!(
        sandbox.read("words.txt"),
        format!("{value}\nD:\\x y\\\n\n*")
    );
    assert_eq!(sandbox.read("shell.txt").trim_end(), plainer);
}

#[test]
fn a_script_of_several_lines_is_refused_and_not_cut_short() {
    let sandbox = with_chore("", "", r#"{ shell = "echo one\necho two" }"#);
    sandbox.run(RUN).exits(1).says("Join the lines");
}

#[test]
fn a_variable_is_left_out_in_any_letter_case() {
    let run = "'{{bin}} variable Secret_One'\n[[stage.case.check]]\nname = 'unset'\nregex = 'value=absent'";
    let sandbox = with_chore("", "unset_env = ['sEcReT_*']", run);
    crate::support::finish(sandbox.command(RUN).env("Secret_One", "1")).exits(0);
}

#[test]
fn all_output_is_read_and_nothing_unmeasured_is_reported() {
    let sandbox = with_chore("", "count_rows = true", "'{{bin}} lines 300000'");
    sandbox.run(RUN).exits(0);
    assert!(sandbox.read("bundle/only.csv").contains("300000"));
    let measurements = result(&sandbox)["measurements"].as_array().unwrap().clone();
    let value =
        |name: &str| measurements.iter().find(|found| found["name"] == name)?["value"].as_f64();
    // Windows keeps both accounts, and Wine neither.
    assert_ne!(value("peak_rss"), Some(0.0));
    assert_eq!(value("user").is_some(), value("peak_rss").is_some());
}

#[test]
fn a_failure_keeps_its_code_and_its_last_words() {
    let sandbox = with_chore("", "", "'{{bin}} dance'");
    sandbox.run(RUN).exits(1);
    let error = result(&sandbox)["error"].to_string();
    assert!(
        error.contains("exit 7") && error.contains("no such chore"),
        "{error}"
    );
}

#[test]
fn stop_aborts_a_run_and_a_second_run_is_refused_until_then() {
    let (sandbox, mut run) = run_in_progress();
    sandbox
        .run("run --auto --bundle second")
        .exits(2)
        .says(&run.id().to_string());
    sandbox.run("stop bundle").exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_as_found(&sandbox);
}

#[test]
fn ctrl_c_aborts_a_run() {
    let (sandbox, mut run) = run_in_progress();
    assert!(
        Command::new(stand_in())
            .args(["interrupt", &run.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert_as_found(&sandbox);
}

#[test]
fn the_launcher_restores_the_host_when_the_run_is_killed() {
    let (sandbox, mut run) = run_in_progress();
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until("the launcher's undo", || has_nothing_to_undo(&sandbox));
    assert_as_found(&sandbox);
}

/// The launcher may be replacing the manifest just now.
pub fn has_nothing_to_undo(sandbox: &Sandbox) -> bool {
    let manifest = fs::read(sandbox.path("bundle/restore-manifest.json")).unwrap_or_default();
    serde_json::from_slice::<Value>(&manifest)
        .is_ok_and(|manifest| manifest["entries"] == json!([]))
}

#[test]
fn a_read_only_file_comes_back_read_only() {
    let stage = "touches = ['file']\nsetup = { shell = 'del /f \"a b\\file.txt\" && echo new>\"a b\\file.txt\"' }";
    let sandbox = with_chore(
        SAVES_A_FILE,
        stage,
        "'{{bin}} write \"a b\\file.txt\" changed'",
    );
    let path = sandbox.path(r"a b\file.txt");
    assert!(
        Command::new("attrib")
            .args(["+r", "file.txt"])
            .current_dir(sandbox.path("a b"))
            .status()
            .unwrap()
            .success()
    );
    let before = fs::metadata(&path).unwrap();
    sandbox.run(RUN).exits(0);
    let after = fs::metadata(&path).unwrap();
    assert_eq!(sandbox.read(r"a b\file.txt"), "as found");
    assert!(after.permissions().readonly());
    assert_eq!(after.last_write_time(), before.last_write_time());
}

#[test]
fn search_runs_with_nothing_installed() {
    let sandbox = Sandbox::new();
    for name in [r"tree\a b\README.md", r"tree\main.rs", r"tree\config.toml"] {
        sandbox.write(name, "");
    }
    sandbox
        .run("run search --auto --rounds 1 --targets tree --bundle bundle")
        .exits(0);
    let results = sandbox.json("bundle/benchmarks.json")["results"]
        .as_array()
        .unwrap()
        .clone();
    // Wine's where.exe does nothing, which the suite must notice.
    let is_unsupported =
        |result: &Value| result["status"] == "UNSUPPORTED" && result["tool"] != "walk";
    assert!(
        results
            .iter()
            .all(|result| result["status"] == "COMPLETED" || is_unsupported(result)),
        "{results:?}"
    );
    assert!(results.iter().any(|result| result["tool"] == "walk"));
}

#[test]
fn preflight_lists_the_drives() {
    let sandbox = with_chore("", "", "'{{bin}} lines 1'");
    sandbox.run("preflight --bundle bundle").exits(0);
    let drives = sandbox.read("bundle/drives.json");
    assert!(
        drives.contains(r#""C:\\""#) && drives.contains("NTFS"),
        "{drives}"
    );
}

#[test]
fn a_process_that_a_setup_leaves_is_named() {
    let sandbox = with_chore(
        "",
        "setup = '{{bin.chore}} leave child'",
        "'{{bin}} lines 1'",
    );
    sandbox
        .run(RUN)
        .exits(0)
        .says("Still running")
        .says("stand-in");
    fs::remove_file(sandbox.path("child.held")).unwrap();
    wait_until("the child to end", || !is_held(&sandbox, "child"));
}

#[test]
fn a_file_outside_is_not_changed_through_a_link_that_the_run_made() {
    let setup = "touches = ['file']\nsetup = '{{bin.chore}} link outside \"a b\\file.txt\"'";
    let sandbox = with_chore(SAVES_A_FILE, setup, "'{{bin}} lines 1'");
    sandbox.write("outside", "not ours");
    sandbox.run(RUN).exits(0);
    assert_eq!(
        [sandbox.read(r"a b\file.txt"), sandbox.read("outside")],
        ["as found", "not ours"]
    );
}
