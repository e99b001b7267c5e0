//! When commands get a shell, and which.

use super::{sandbox, sorted_log};
use crate::watch::{Results, log};

#[test]
fn the_word_after_the_short_flag_is_a_command_unless_it_names_a_shell() {
    let sandbox = sandbox();
    sandbox
        .run("time -r 1 --bundle b -S 'echo a >> log' 'sleep 0.3'")
        .exits(0);
    assert_eq!(log(&sandbox), "a");
    assert!(Results::of(&sandbox).samples("sleep 0.3", "wall")[0] >= 0.3);
    for (line, expected) in [
        ("-S /bin/sh './say $0'", "/bin/sh"),
        ("-S 'sh -e' './say ran; false; ./say too far' -i", "ran"),
        ("-S './say $((1+1))'", "2"),
        ("'./say first' -S './say ${0##*/}'", "first, sh"),
        ("-S none './say $0'", "$0"),
        ("--shell=default './say ${0##*/}'", "sh"),
    ] {
        let sandbox = super::sandbox();
        sandbox.run(&format!("time -r 1 {line}")).exits(0);
        assert_eq!(sorted_log(&sandbox), expected, "{line}");
    }
    sandbox
        .run("time -r 1 -S true true")
        .exits(0)
        .says("--shell=true");
}

#[test]
fn one_command_that_needs_a_shell_gives_all_of_them_one() {
    for needy in [
        "echo a | cat",
        "echo a >/dev/null",
        "cat <say",
        "A=1 true",
        "true && true",
        "true; true",
    ] {
        let sandbox = sandbox();
        sandbox
            .run(&format!("time -r 1 './say ${{0##*/}}' '{needy}'"))
            .exits(0)
            .says("every command runs under the shell");
        assert_eq!(log(&sandbox), "sh", "{needy}");
    }
}

#[test]
fn what_runs_without_a_shell_gets_none() {
    for (line, expected) in [
        (r#"'./say "a | b" c=d'"#, "a | b c=d"),
        ("-N './say a | b'", "a | b"),
    ] {
        let sandbox = sandbox();
        assert!(
            !sandbox
                .run(&format!("time -r 1 {line}"))
                .exits(0)
                .stdout
                .contains("shell")
        );
        assert_eq!(log(&sandbox), expected);
    }
    let sandbox = sandbox();
    sandbox
        .run("time -r 1 './say *'")
        .exits(0)
        .says("no shell to expand `*`");
    assert_eq!(log(&sandbox), "*");
}

#[test]
fn a_value_of_several_words_that_fails_is_explained() {
    let sandbox = sandbox();
    sandbox
        .run("time -r 1 -L o '-l -a,-l' 'ls {o}'")
        .exits(1)
        .says("A value is one argument")
        .says("--shell");
    sandbox
        .run("time -r 1 -L o '-l -a,-l' --shell=default 'ls {o}'")
        .exits(0);
    sandbox
        .run("time -r 1 -L command 'ls -l,ls -a' '{command}'")
        .exits(0)
        .says("under the shell");
}

#[test]
fn a_program_that_a_hook_makes_is_looked_for_after_it() {
    for flag in ["-s", "-p"] {
        let sandbox = sandbox();
        sandbox
            .run(&format!("time -r 1 {flag} 'cp say app' './app made'"))
            .exits(0);
        assert_eq!(log(&sandbox), "made");
    }
    sandbox()
        .run("time -r 1 -s true ./app")
        .exits(1)
        .says("app");
}
