//! A side that exits with 0 and has not done the work, where no output shows that. Honest changes beside it must pass.
#![cfg(target_os = "linux")]

use crate::doubts::{STEADY, assert_doubt, assert_no_doubt, failures, project};
use crate::revisions::Project;
use crate::support::{Sandbox, has_programs};

const USAGE: &str = "echo usage: tool FILE";

/// The project has an input, and a script that runs its tool in a pipe.
fn changed(base: &str, head: &str) -> Option<Project> {
    project(&format!(
        "seq 20000 > big.txt; mkdir texts; cp big.txt texts; printf 'out*\\n*.log\\n' >> .gitignore
         printf '#!/bin/sh\\n./tool big.txt | wc -c\\n' > bench.sh; chmod +x bench.sh
         app '{base}'; commit base; app '{head}'"
    ))
}

#[test]
fn a_side_that_never_opens_its_input_is_in_doubt() {
    let cases = [
        ("cksum $1", "'./tool big.txt | wc -c'", "big.txt"),
        ("cksum $1", "'./tool big.txt > /dev/null 2>&1'", "big.txt"),
        ("cksum $1", "'./tool big.txt'", "big.txt"),
        ("cksum $1/*", "'./tool texts'", "texts"),
    ];
    for (base, command, input) in cases {
        let Some(project) = changed(base, USAGE) else {
            return;
        };
        let words = format!("head never opened {input}, which base read");
        assert_doubt(&project, command, "unread_input", &words);
    }
}

#[test]
fn a_tenth_of_the_output_is_a_doubt_wherever_that_goes() {
    let cases = [
        ("seq 20000", "'./tool | wc -c'", "into `wc`"),
        ("cat", "'./tool < big.txt | cksum'", "into `cksum`"),
        ("cat $1", "./bench.sh", "into `wc`"),
        ("seq 20000", "'./tool > /dev/null'", "to /dev/null"),
        ("seq 20000", "'./tool > /dev/null 2>&1'", "to /dev/null"),
        (
            "exec seq $(echo 20000)",
            "'./tool > /dev/null'",
            "to /dev/null",
        ),
        ("seq 20000", "'./tool > out.txt'", "to out.txt"),
        ("seq 20000 > $2; echo done", "'./tool -o out'", "to out"),
    ];
    for (base, command, words) in cases {
        let Some(project) = changed(base, USAGE) else {
            return;
        };
        assert_doubt(&project, command, "output_size", words);
    }
}

#[test]
fn fewer_temporary_files_stages_and_logs_are_no_doubt() {
    let wasteful = [
        "sort $1 > $TMPDIR/sorted; cksum < $TMPDIR/sorted; rm $TMPDIR/sorted",
        "cat $1 | cat | sort | cksum",
        "seq 5000 >&2; sort $1 | cksum",
        "seq 50000 >&2; seq 5000 > tool.log; sort $1 | cksum",
    ];
    for base in wasteful {
        let Some(project) = changed(base, "cksum < $1") else {
            return;
        };
        let command = "./tool big.txt | cat; ./tool big.txt > /dev/null; ./tool big.txt tool.log > out 2> out.errors";
        assert_no_doubt(&project, &format!("'{command}'"));
        assert_no_doubt(&project, "'./tool big.txt > /dev/null 2>&1'");
    }
}

#[test]
fn mapping_the_input_in_place_of_reading_it_is_no_doubt() {
    if !has_programs(&["python3"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("big.txt", &"line\n".repeat(1 << 20));
    let start = "import mmap, sys, zlib\nfile = open(sys.argv[1], 'rb')\n";
    let mapped = "mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)";
    sandbox.write("old.py", &format!("{start}print(zlib.crc32(file.read()))"));
    sandbox.write("new.py", &format!("{start}print(zlib.crc32({mapped}))"));

    let commands = "'python3 old.py big.txt | cat' 'python3 new.py big.txt | cat'";
    sandbox.run(&format!("time {STEADY} {commands}")).exits(0);
}

#[test]
fn unlike_tools_and_a_baseline_are_held_to_the_same_work() {
    let sandbox = Sandbox::new();
    sandbox.write("big.txt", &"line\n".repeat(9999));
    let commands = "'cat big.txt | wc -c' 'echo usage big.txt | wc -c'";
    sandbox.run(&format!("time {STEADY} {commands}")).exits(1);
    assert_eq!(failures(&sandbox), ["unread_input"]);

    let command = "'sh app.sh big.txt > /dev/null'";
    sandbox.write("app.sh", "cat $1");
    let commands = format!("{command} 'cat big.txt > /dev/null'");
    let line = format!("time {STEADY} --force {commands}");
    sandbox.run(&line.replace("-r 8", "-r 12")).exits(0);
    std::fs::rename(sandbox.path("b"), sandbox.path("old")).unwrap();

    sandbox.write("app.sh", USAGE);
    let ran = sandbox.run(&format!("{line} --baseline old")).exits(1);
    let words = "never opened big.txt, which the baseline read";
    assert!(ran.said().contains(words), "{}", ran.stdout);
}

#[test]
fn every_command_under_a_limit_shows_a_crash_in_its_pipe() {
    if !has_programs(&["make"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("old.sh", "echo 1");
    sandbox.write("new.sh", "kill -SEGV $$");
    sandbox.write("Makefile", "old new:\n\t@sh $@.sh | wc -l\n");
    crate::watch::write_program(&sandbox, "bench", "sh $1.sh | wc -l");

    for start in ["./bench", "env X=1 ./bench", "make"] {
        let line = format!("time {STEADY} --force '{start} old' '{start} new'");
        sandbox.run(&line).exits(1);
        assert_eq!(failures(&sandbox), ["hidden_failure"], "{start}");
    }
}
