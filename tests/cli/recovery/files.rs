//! What an undo brings back, in which order, and what it refuses to touch.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::{Sandbox, finish, is_root};
use crate::watch::{RUN, Tmpfs, log, tree, undo_entries};

/// A suite whose one run does this to the resource at `path`.
pub fn wrecking(path: &str, script: &str) -> Sandbox {
    Sandbox::with_suite(&format!(
        "resource = [{{ id = 'it', path = '{path}' }}]\n[[stage]]\nid = 's'\nrounds = 1\ntouches = ['it']\n\
         [[stage.case]]\nid = 'c'\nrun.a.shell = '''set -e; {script}'''"
    ))
}

pub fn shell(sandbox: &Sandbox, script: &str) {
    finish(
        std::process::Command::new("sh")
            .args(["-ec", script])
            .current_dir(sandbox.path("")),
    )
    .exits(0);
}

#[test]
fn a_folder_comes_back_with_bytes_modes_times_and_links() {
    for script in [
        "chmod -R u+w data; rm -r data",
        "chmod -R u+w data; rm -r data; echo now a file > data",
        "cd data; echo x >> tool; chmod 600 tool; rm link; mkdir link; touch new; rmdir empty",
        "cd data; mkdir -p locked/in; chmod 0 locked",
        "cd data; cp -p tool ../kept; printf 'BIN\\377' > tool; touch -r ../kept tool",
    ] {
        let sandbox = wrecking("data", script);
        shell(
            &sandbox,
            r"mkdir -p data/empty data/sealed; cd data; printf 'bin\377' > tool; chmod 4751 tool; echo é > 'sealed/a b'
              ln -s tool link; ln -s nowhere dangling; touch -t 200102030405 tool sealed .; chmod 555 sealed",
        );
        let before = tree(&sandbox.path("data"));
        sandbox.run(RUN).exits(0);
        assert_eq!(tree(&sandbox.path("data")), before, "{script}");
        shell(&sandbox, "chmod -R u+w data");
    }
}

#[test]
fn owners_come_back() {
    if is_root() {
        let sandbox = wrecking("data", "rm -r data");
        shell(
            &sandbox,
            "mkdir data; touch data/file; ln -s file data/link; chown -hR 1234:4321 data; chmod 6755 data/file",
        );
        let before = tree(&sandbox.path("data"));
        sandbox.run(RUN).exits(0);
        assert_eq!(tree(&sandbox.path("data")), before);
    }
}

#[test]
fn what_was_absent_is_removed_again_without_following_links() {
    for script in [
        "mkdir -p cache/deep; ln -s ../../outside cache/deep/link",
        "ln -s outside cache",
    ] {
        let sandbox = wrecking("cache", script);
        sandbox.write("outside/file", "not ours");
        sandbox.run(RUN).exits(0);
        assert!(fs::symlink_metadata(sandbox.path("cache")).is_err());
        assert_eq!(sandbox.read("outside/file"), "not ours");
    }
}

#[test]
fn a_resource_that_is_a_link_stands_for_what_it_points_to() {
    let sandbox = wrecking("link", "echo changed > link");
    sandbox.write("real", "precious");
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.run(RUN).exits(0);
    assert_eq!(sandbox.read("real"), "precious");
    assert!(sandbox.path("link").is_symlink());
}

#[test]
fn removal_never_crosses_a_mount_point() {
    let sandbox = wrecking(
        "cache",
        "mkdir -p cache/mounted; touch held; until [ -e go ]; do sleep 0.05; done",
    );
    let mut run = super::held(&sandbox);
    let Some(mount) = Tmpfs::mount(&sandbox, "cache/mounted", "1m") else {
        return;
    };
    sandbox.write("cache/mounted/file", "not ours");
    sandbox.write("go", "");
    run.finish().exits(3).says("mount");
    assert_eq!(sandbox.read("cache/mounted/file"), "not ours");
    drop(mount);
    sandbox.run("restore b").exits(0);
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn a_resource_that_holds_the_bundle_or_is_the_home_folder_is_refused() {
    for (path, words) in [(".", "bundle"), ("~", "home")] {
        let sandbox = wrecking(path, "echo ran >> log");
        sandbox.write("../home/file", "");
        finish(
            sandbox
                .command(RUN)
                .env("HOME", sandbox.root().join("home")),
        )
        .exits(2)
        .says(words);
        assert_eq!(log(&sandbox), "");
    }
}

#[test]
fn undos_run_last_first_and_an_isolated_stage_undoes_its_own_at_once() {
    let stage = |id: &str, isolated: bool| {
        format!(
            r#"[[resource]]
            id = "{id}"
            state = "cat {id}"
            restore.shell = 'echo "$BG_STATE" > {id}; echo undo {id} >> log'
            [[stage]]
            id = "{id}"
            rounds = 1
            touches = ["{id}"]
            isolated = {isolated}
            case = [{{ id = "c", run.a.shell = "echo new > {id}; echo run {id} >> log" }}]
            "#
        )
    };
    let sandbox =
        Sandbox::with_suite(&[stage("x", false), stage("y", true), stage("z", false)].concat());
    shell(&sandbox, "echo old | tee x y z");
    sandbox.run(RUN).exits(0);
    assert_eq!(log(&sandbox), "run x, run y, undo y, run z, undo z, undo x");
}

#[test]
fn two_stages_that_touch_one_file_leave_its_first_content() {
    let stage = |id| {
        format!(
            "[[stage]]\nid = '{id}'\ntouches = ['it']\ncase = [{{ id = 'c', run.a.shell = 'echo {id} >> file' }}]\n"
        )
    };
    let sandbox = Sandbox::with_suite(&format!(
        "resource = [{{ id = 'it', path = 'file' }}]\n{}{}",
        stage("x"),
        stage("y")
    ));
    sandbox.write("file", "first");
    sandbox.run(&format!("{RUN} --rounds 1")).exits(0);
    assert_eq!(sandbox.read("file"), "first");
}

#[test]
fn a_change_to_a_resource_that_no_stage_saved_is_found_and_left_alone() {
    let sandbox = wrecking("file", "echo changed > file");
    sandbox.write(
        "benchgate.toml",
        &sandbox
            .read("benchgate.toml")
            .replace("touches = ['it']", ""),
    );
    sandbox.write("file", "as found");
    sandbox
        .run(RUN)
        .exits(3)
        .says("NOT as it was found")
        .says("file")
        .says("by hand, then: benchgate verify b");
    assert_eq!(
        (sandbox.read("file"), undo_entries(&sandbox)),
        ("changed\n".into(), 0)
    );
    assert_eq!(sandbox.json("b/benchmarks.json")["host_restored"], false);
}
