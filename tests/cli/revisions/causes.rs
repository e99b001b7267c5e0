//! What is said of a side that fails, and of two sides that differ.

use super::Project;
use crate::support::{Sandbox, has_programs};

/// The command fails, and the line that reports that has this cause.
fn assert_cause(sandbox: &Sandbox, command: &str, cause: &str) {
    let ran = sandbox
        .run(&format!("time -r 1 --plain '{command}'"))
        .exits(1);
    let said = format!("{}{}", ran.stdout, ran.stderr);
    let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(said.contains(&format!("in round 1: {cause}")), "{said}");
}

#[test]
fn a_failure_has_its_cause_and_not_the_last_line_of_a_runtime() {
    let java = "class A { public static void main(String[] a) { throw new Error(\"outer\", new IllegalStateException(\"gone\")); } }";
    let go = "package main\nfunc main() { panic(\"gone\") }";
    let rust = "fn main() { panic!(\"gone\") }";
    for (program, file, source, command, cause) in [
        (
            "node",
            "a.js",
            "require('gone')",
            "node a.js",
            "Error: Cannot find module 'gone'",
        ),
        (
            "python3",
            "a.py",
            "raise OSError('gone\\nfor good')",
            "python3 a.py",
            "OSError: gone",
        ),
        (
            "javac",
            "A.java",
            java,
            "java A.java",
            "Caused by: java.lang.IllegalStateException: gone",
        ),
        (
            "go",
            "a.go",
            go,
            "GOCACHE=$PWD/cache go run a.go",
            "panic: gone",
        ),
        (
            "rustc",
            "a.rs",
            rust,
            "rustc a.rs && RUST_BACKTRACE=1 ./a",
            "panicked at a.rs:1:13: gone",
        ),
    ] {
        if has_programs(&[program]) {
            let sandbox = Sandbox::new();
            sandbox.write(file, source);
            assert_cause(&sandbox, command, cause);
        }
    }
}

#[test]
fn two_programs_under_a_shell_are_the_same_only_if_their_bytes_are() {
    let script = "install app.sh run; commit second; echo '# more' >> run";
    let Some(project) = Project::with(script) else {
        return;
    };
    let ran = project.run("diff -r 2 --bundle b './run | wc -c'").exits(0);
    assert!(!ran.stdout.contains("same program"), "{}", ran.stdout);
}
