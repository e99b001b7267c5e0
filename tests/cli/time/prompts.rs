//! Hooks that ask on the terminal.

use super::sandbox;
use crate::terminal::Terminal;
use crate::watch::{log, write_program};

const ASK: &str = "printf 'word %s? ' $BG_ROUND > /dev/tty && read word < /dev/tty && ./say $word";

#[test]
fn a_hook_can_ask_before_every_run() {
    let sandbox = sandbox();
    write_program(&sandbox, "ask", ASK);
    let mut terminal = Terminal::open(&sandbox, "time -r 2 --terminal -p ./ask true");
    terminal
        .wait_for("word 1?")
        .send("one\n")
        .wait_for("word 2?")
        .send("two\n")
        .exits(0);
    assert_eq!(log(&sandbox), "one, two");
    assert!(terminal.is_put_back());
}

#[test]
fn where_it_cannot_ask_the_error_says_what_to_do() {
    let sandbox = sandbox();
    write_program(&sandbox, "ask", ASK);
    for (line, advice) in [
        ("-p ./ask true", "--terminal"),
        ("--terminal ./ask", "would be timed"),
    ] {
        let mut terminal = Terminal::spawn(&sandbox.command(&format!("time -r 2 {line}")), 300, 24);
        assert!(
            terminal.exits(1).scrollback().contains(advice),
            "{}",
            terminal.scrollback()
        );
    }
}

#[test]
fn ctrl_c_at_a_hidden_prompt_aborts_and_brings_the_echo_back() {
    let sandbox = sandbox();
    write_program(&sandbox, "ask", &format!("stty -echo < /dev/tty; {ASK}"));
    let mut terminal = Terminal::open(
        &sandbox,
        "time -r 2 --terminal -p ./ask -c './say cleanup' true",
    );
    assert!(
        terminal
            .wait_for("word 1?")
            .send("\x03")
            .exits(130)
            .is_put_back()
    );
    assert_eq!(log(&sandbox), "cleanup");
}

/// The real sudo, with users and rules of the test's own in a private mount namespace.
#[cfg(target_os = "linux")]
#[test]
fn sudo_asks_once_and_then_serves_every_round() {
    use crate::support::{OTHER_USER, has_programs, is_root};
    if !(is_root() && has_programs(&["sudo", "unshare", "setpriv", "openssl"])) {
        return;
    }
    let sandbox = sandbox();
    let inner = sandbox.unprivileged("time -r 3 -p 'sync log; echo 3 | sudo tee -a log' true");
    let script = format!(
        r#"touch log && chmod 644 log && mkdir ../spare
        mount -t tmpfs tmpfs ../spare && mkdir ../spare/upper ../spare/work
        mount -t overlay overlay -o "lowerdir=/etc,upperdir=$PWD/../spare/upper,workdir=$PWD/../spare/work" /etc
        mount -t tmpfs tmpfs /run
        echo "nobody:$(openssl passwd -6 sesame):20000::::::" > /etc/shadow
        printf 'Defaults !fqdn, !syslog, !lecture\nnobody ALL=(root) ALL\n' > /etc/sudoers
        exec setpriv --reuid {OTHER_USER} --regid {OTHER_USER} --clear-groups "$@""#
    );
    let mut command = std::process::Command::new("unshare");
    command
        .args(["--mount", "sh", "-ec", &script, "sh"])
        .arg(inner.get_program())
        .args(inner.get_args());
    command
        .envs(sandbox.variables())
        .current_dir(sandbox.path(""));
    let shown = Terminal::spawn(&command, 80, 24)
        .wait_for("password for nobody")
        .send("sesame\n")
        .exits(0)
        .scrollback();
    assert_eq!(
        (log(&sandbox).as_str(), shown.contains("sesame")),
        ("3, 3, 3", false)
    );
}
