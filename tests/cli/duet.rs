//! Duet rounds: how the two are run, what is kept of them, and what is refused.

use crate::support::Sandbox;

#[cfg(not(target_os = "linux"))]
#[test]
fn a_system_without_duets_says_why() {
    let sandbox = Sandbox::with_suite(&format!(
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun = {{ a = '{0} list', b = '{0} schema' }}",
        "{{benchgate}}"
    ));
    sandbox
        .run("run --auto --duet")
        .exits(2)
        .says(if cfg!(windows) { "ticks" } else { "cannot pin" });
}

#[test]
fn a_lone_command_has_no_duet() {
    let sandbox = Sandbox::with_suite(
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = '{{benchgate}} list'",
    );
    sandbox
        .run("run --auto --duet")
        .exits(2)
        .says("no case here has two");
}

#[cfg(target_os = "linux")]
mod on_linux;
