//! Only a tool's own fault costs its rounds, and nothing keeps a timeout or a signal waiting.
#![cfg(unix)]

use rustix::process::Signal;

use crate::support::{Sandbox, finish, wait_until};
use crate::watch::{Background, RUN, Results, Tmpfs, events, log, signal, wait_for_file};

fn six_rounds(keys: &str, script: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        "[[stage]]\nid = 's'\nrounds = 6\n[[stage.case]]\nid = 'c'\n{keys}\nrun.a.shell = '''{script}'''"
    ))
}

#[track_caller]
fn assert_three_rounds_are_kept(sandbox: &Sandbox, resume: &mut std::process::Command) {
    let results = Results::of(sandbox);
    let kept = results.samples("a", "wall");
    assert_eq!((results.statuses(), kept.len()), (vec!["CANCELLED"], 3));
    finish(resume).exits(0);
    assert!(Results::of(sandbox).samples("a", "wall").starts_with(&kept));
}

#[test]
fn a_shutdown_that_reaches_the_command_first_is_not_its_fault() {
    let held = |trap: &str| {
        format!(
            "if [ $BG_ROUND = 4 ] && [ ! -e held ]; then {trap} echo $$ $PPID > pids; touch held; while :; do sleep 0.01; done; fi"
        )
    };
    for (keys, script) in [
        (String::new(), held("")),
        (String::new(), held("trap \"exit 1\" TERM;")),
        (
            "ok_codes = 'any'".to_owned(),
            held("trap \"exit 143\" TERM;"),
        ),
        (
            format!("before.shell = '''{}'''", held("")),
            "true".to_owned(),
        ),
        (
            format!(
                "check = [{{ name = 'sound', run.shell = '''{}''' }}]",
                held("")
            ),
            "true".to_owned(),
        ),
    ] {
        let sandbox = six_rounds(&keys, &script);
        let mut run = Background::start(&sandbox, RUN);
        wait_for_file(&sandbox, "held");
        let pids = Vec::from_iter(
            sandbox
                .read("pids")
                .split_whitespace()
                .map(|pid| pid.parse::<u32>().unwrap()),
        );
        signal(pids[0], Signal::TERM);
        while rustix::process::test_kill_process(
            rustix::process::Pid::from_raw(pids[0] as i32).unwrap(),
        )
        .is_ok()
        {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        signal(pids[1], Signal::TERM);
        run.signal(Signal::TERM);
        run.finish().exits(130);
        assert_three_rounds_are_kept(&sandbox, &mut sandbox.command("resume b"));
    }
}

#[test]
fn a_command_that_is_ended_alone_has_failed() {
    six_rounds("", "kill -TERM $$")
        .run(RUN)
        .exits(1)
        .says("killed by signal 15");
}

#[test]
fn a_full_temporary_folder_is_benchgates_own_trouble() {
    for keys in [
        "metric = [{ name = 'last', regex = '\\d+' }]",
        "sink = 'file'",
    ] {
        let sandbox = six_rounds(
            keys,
            "if [ $BG_ROUND = 4 ] && mkdir once; then cat /dev/zero > small/filler; fi; seq 5000",
        );
        let Some(_mount) = Tmpfs::mount(&sandbox, "small", "1m") else {
            return;
        };
        finish(sandbox.command(RUN).env("TMPDIR", sandbox.path("small")))
            .exits(5)
            .says("TMPDIR");
        std::fs::remove_file(sandbox.path("small/filler")).unwrap();
        assert_three_rounds_are_kept(
            &sandbox,
            sandbox
                .command("resume b")
                .env("TMPDIR", sandbox.path("small")),
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_that_is_stuck_before_its_exec_is_timed_out() {
    use std::os::fd::AsRawFd;
    let hold = "before.shell = 'touch held; until [ -e go ]; do sleep 0.01; done'";
    let sandbox = Sandbox::with_suite(&format!(
        "[[stage]]\nid = 's'\n{hold}\ncase = [{{ id = 'c', timeout = '200ms', run.a = './program' }}]"
    ));
    crate::watch::write_program(&sandbox, "program", "true");
    let mut run = Background::start(&sandbox, RUN);
    wait_for_file(&sandbox, "held");
    // Whoever opens a file that is leased waits, as on a stalled mount.
    let file = std::fs::File::open(sandbox.path("program")).unwrap();
    let lease = |command: libc::c_int, argument: libc::c_int| {
        // SAFETY: the descriptor is open, and these commands take a number.
        unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
    };
    const SET_SIGNAL: libc::c_int = 10;
    // The holder of a lease is told of each attempt, here by a signal that does nothing.
    assert_eq!(
        (
            lease(SET_SIGNAL, libc::SIGURG),
            lease(libc::F_SETLEASE, libc::F_WRLCK)
        ),
        (0, 0)
    );
    sandbox.write("go", "");
    run.finish().exits(1).says("did not finish in 200ms");
    // The kernel takes a lease away after 45 s, and then it could not be given up.
    assert_eq!(
        lease(libc::F_SETLEASE, libc::F_UNLCK),
        0,
        "the run waited for the lease"
    );
}

#[test]
fn a_signal_ends_the_reading_of_a_state() {
    for passes in ["", "mkdir first ||"] {
        let sandbox = Sandbox::with_suite(&format!(
            "[[resource]]\nid = 'r'\nrestore = 'true'\nstate.shell = '{passes} if mkdir held; then sleep 999; fi'\n\
             [[stage]]\nid = 's'\ntouches = ['r']\ncase = [{{ id = 'c', run.a.shell = 'echo ran >> log' }}]"
        ));
        let mut run = Background::start(&sandbox, RUN);
        wait_for_file(&sandbox, "held");
        run.signal(Signal::TERM);
        run.finish().exits(130);
        assert_eq!(log(&sandbox), "");
    }
}

#[test]
fn a_signal_ends_a_backup_that_is_under_way() {
    let sandbox = Sandbox::with_suite(
        "resource = [{ id = 'data', path = 'data' }]\n[[stage]]\nid = 's'\ntouches = ['data']\ncase = [{ id = 'c', run.a = 'true' }]",
    );
    (0..20_000).for_each(|number| sandbox.write(&format!("data/{number}"), "small"));
    let mut run = Background::start(&sandbox, RUN);
    wait_until("the backup to begin", || {
        events(&sandbox, "working")
            .iter()
            .any(|event| event["on"] == "saving data")
    });
    run.signal(Signal::TERM);
    let ran = run.finish().exits(130).says("put back as it was found");
    assert!(!ran.stdout.contains("undoing data"), "{}", ran.stdout);
    assert!(crate::watch::vaults(&sandbox).is_empty());
}
