//! Processes that outlive their commands: those of timed commands and services are ended, and the others are named.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;

use rustix::process::Signal;

use crate::support::{Sandbox, wait_until};
use crate::watch::{
    Background, RUN, Sweeper, build, events, kill_at_once, processes, wait_for_file,
    wait_until_nothing_runs, write_program,
};

/// `./daemon FILE` leaves its group, its session, its parent and its environment, and writes its id to the file.
fn with_daemon(top: &str, keys: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(&format!(
        "{top}\n[[stage]]\nid = 's'\nrounds = 2\n{keys}\n[[stage.case]]\nid = 'c'\nrun.a.shell = '{script}'"
    ));
    let detach =
        r#"env -i setsid -f sh -c "echo \$\$ > $1; exec sleep 999" < /dev/null > /dev/null 2>&1"#;
    write_program(
        &sandbox,
        "daemon",
        &format!("rm -f $1; {detach}; until [ -s $1 ]; do sleep 0.01; done"),
    );
    sandbox
}

fn is_running(sandbox: &Sandbox, file: &str) -> bool {
    processes(sandbox).contains_key(&sandbox.read(file).trim().parse().unwrap())
}

const SERVICE: &str =
    "[[tool]]\nid = 'a'\nservice = { start = './daemon served', ready = 'test -s served' }";

#[test]
fn the_daemons_of_a_timed_command_and_of_a_service_are_ended() {
    let sandbox = with_daemon(SERVICE, "", "kill -0 $(cat served) && ./daemon timed");
    let _sweeper = Sweeper(&sandbox);
    sandbox
        .run(RUN)
        .exits(0)
        .says("it left processes running")
        .says("put back as it was found");
    assert!(!is_running(&sandbox, "timed") && !is_running(&sandbox, "served"));
}

#[test]
fn a_daemon_that_a_setup_starts_late_is_not_taken_for_the_timed_commands_and_is_named() {
    let setup = "setup.shell = '(until [ -e timing ]; do sleep 0.01; done; ./daemon late) &'";
    let sandbox = with_daemon(
        "",
        setup,
        "touch timing; until [ -s late ]; do sleep 0.01; done",
    );
    let _sweeper = Sweeper(&sandbox);
    let ran = sandbox.run(RUN).exits(0);
    assert!(is_running(&sandbox, "late") && events(&sandbox, "flagged").is_empty());
    let ran = ran.says(&format!(
        "Still running, from the suite's steps: sleep (process {})",
        sandbox.read("late").trim()
    ));
    assert!(!ran.stdout.contains("put back as it was found"));
    crate::support::wait_until("benchgate's own processes to end", || {
        processes(&sandbox).len() == 1
    });
}

#[test]
fn a_daemon_that_its_cleanup_ends_or_that_a_restore_starts_is_no_news() {
    let state = "[[resource]]\nid = 'up'\nstate.shell = 'test -e wanted; echo $?'\nrestore = './daemon wanted'";
    let keys = "touches = ['up']\nsetup.shell = 'rm wanted; ./daemon own'\ncleanup.shell = 'kill $(cat own)'";
    let sandbox = with_daemon(state, keys, "true");
    let _sweeper = Sweeper(&sandbox);
    sandbox.write("wanted", "");
    let ran = sandbox.run(RUN).exits(0).says("put back as it was found");
    assert!(!ran.stdout.contains("Still running"), "{}", ran.stdout);
    assert!(!is_running(&sandbox, "own"));
    assert!(is_running(&sandbox, "wanted"));
}

#[test]
fn daemons_are_ended_whichever_of_benchgates_processes_is_killed() {
    for victim in ["engine", "launcher", "all"] {
        let timed = if victim == "all" {
            ""
        } else {
            "./daemon timed;"
        };
        let sandbox = with_daemon(
            SERVICE,
            "",
            &format!("{timed} echo $PPID > launcher; touch held; sleep 999"),
        );
        let run = Background::start(&sandbox, RUN);
        wait_for_file(&sandbox, "held");
        match victim {
            "engine" => run.signal(Signal::KILL),
            "launcher" => crate::watch::signal(
                sandbox.read("launcher").trim().parse().unwrap(),
                Signal::KILL,
            ),
            _ => {
                kill_at_once(&sandbox, |name| name == "benchgate");
                assert!(is_running(&sandbox, "served"));
                sandbox.run("restore b").exits(0);
            }
        }
        wait_until_nothing_runs(&sandbox);
    }
}

#[test]
fn a_process_that_forks_and_exits_without_end_is_caught() {
    let sandbox = with_daemon("", "", "./hop 3> alive");
    let _sweeper = Sweeper(&sandbox);
    // A listing of processes can miss it. But each hop inherits this pipe, which ends with the last.
    build(&sandbox, "mkfifo alive");
    let mut alive = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(sandbox.path("alive"))
        .unwrap();
    // It gives up by itself, should the test fail.
    write_program(
        &sandbox,
        "hop",
        "trap '' TERM; echo >> hops; [ $(wc -l < hops) -lt 20000 ] && { ./hop & }",
    );
    sandbox
        .run(&format!("{RUN} --rounds 1"))
        .exits(0)
        .says("it left processes running");
    let hops = sandbox.read("hops").len();
    wait_until("the last hop to end", || {
        matches!(alive.read(&mut [0]), Ok(0))
    });
    assert_eq!(sandbox.read("hops").len(), hops);
    assert!(hops < 20_000, "it gave up by itself");
}

#[test]
fn a_command_starts_with_no_signal_blocked_or_ignored() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 1 'cp /proc/self/status status'")
        .exits(0);
    let status = sandbox.read("status");
    let mask = |name| {
        u64::from_str_radix(
            status
                .lines()
                .find_map(|line| line.strip_prefix(name))
                .unwrap()
                .trim(),
            16,
        )
        .unwrap()
    };
    let stopping: u64 = [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGPIPE]
        .iter()
        .map(|signal| 1 << (signal - 1))
        .sum();
    assert_eq!((mask("SigBlk:"), mask("SigIgn:") & stopping), (0, 0));
}
