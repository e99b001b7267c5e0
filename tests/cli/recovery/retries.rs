//! A failed undo is tried again later, and must then leave the host as it was before the run, not in the middle of it.

use std::fs;

use crate::support::Sandbox;
use crate::watch::{RUN, undo_entries};

/// The first stage sets `data/sub/file` to "one". The second saves that, under the resource `later`.
fn two_stages(resources: &str, second_stage: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(&format!(
        r#"{resources}
        [[stage]]
        id = "one"
        rounds = 1
        touches = ["earlier"]
        setup.shell = "echo one > data/sub/file"
        case = [{{ id = "c", run.a = "true" }}]
        [[stage]]
        id = "two"
        rounds = 1
        touches = ["later"]
        {second_stage}
        case = [{{ id = "c", run.a = "true" }}]"#
    ));
    sandbox.write("data/sub/file", "first\n");
    sandbox
}

fn path(id: &str, path: &str) -> String {
    format!("[[resource]]\nid = '{id}'\npath = '{path}'\n")
}

fn state(id: &str, guard: &str) -> String {
    let restore = format!("{guard} echo $BG_STATE > data/sub/file");
    format!("[[resource]]\nid = '{id}'\nstate = 'cat data/sub/file'\nrestore.shell = '{restore}'\n")
}

#[test]
fn a_retry_never_leaves_what_was_saved_in_the_middle_of_the_run() {
    let failing = state("later", "test ! -e broken &&");
    let breaks_state = "setup.shell = 'echo two > data/sub/file; touch broken'";
    let breaks_path = "setup.shell = 'mv data/sub data/moved; ln -s moved data/sub; touch broken'";
    for (resources, second_stage) in [
        (
            path("earlier", "data") + &path("later", "data/sub/file"),
            breaks_path,
        ),
        (path("earlier", "data") + &failing, breaks_state),
        (state("earlier", "") + &failing, breaks_state),
    ] {
        let sandbox = two_stages(&resources, second_stage);
        sandbox.run(RUN).exits(3).says("later");
        assert_eq!(sandbox.read("data/sub/file"), "first\n", "{resources}");
        fs::remove_file(sandbox.path("broken")).unwrap();
        let retry = sandbox.run("restore b");
        assert_eq!(sandbox.read("data/sub/file"), "first\n", "{resources}");
        retry.exits(0);
        assert_eq!(undo_entries(&sandbox), 0);
    }
}

#[test]
fn a_retry_leaves_a_resource_alone_that_it_cannot_reach() {
    let resources = path("earlier", "data") + &path("later", "other/sub/file");
    let sandbox = two_stages(
        &resources,
        "setup.shell = 'mv other/sub other/moved; ln -s moved other/sub'",
    );
    sandbox.write("other/sub/file", "other");
    sandbox.run(RUN).exits(3);
    sandbox.write("data/sub/file", "work since");
    fs::remove_file(sandbox.path("other/sub")).unwrap();
    sandbox.run("restore b");
    assert_eq!(
        [
            sandbox.read("data/sub/file"),
            sandbox.read("other/sub/file")
        ],
        ["work since", "other"]
    );
}
