//! Partial clones and Git LFS: what a copy lacks is fetched, or the message says how.

use super::views::{Home, advice_in};
use crate::support::{finish, has_programs};
use crate::terminal::Terminal;
use crate::watch::tree;

const DIFF: &str = "diff --base old -r 1 'cat cases/input'";
const INPUT: &str = "cat cases/input";

/// `../clone` lacks what only the commit `old` has.
fn partial_clone(filter: &str) -> Option<Home> {
    Home::with(&format!(
        "git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true
        mkdir cases; echo before > cases/input; commit old; echo after > cases/input; commit new
        unset GIT_NO_LAZY_FETCH; git clone -q --filter={filter} file://$PWD ../clone"
    ))
}

/// `../clone` has the data of the commit `new` alone.
fn large_files(install: &str) -> Option<Home> {
    if !has_programs(&["git-lfs"]) {
        return None;
    }
    Home::with(&format!(
        "git lfs install --skip-repo; git lfs track 'cases/*'; mkdir cases
        echo before > cases/input; echo gone > cases/gone; echo big > cases/unused; commit old
        echo after > cases/input; rm cases/gone; commit new
        git lfs install --force --skip-repo {install}; git clone -q file://$PWD ../clone"
    ))
}

#[test]
fn a_partial_clone_fetches_objects_and_changes_nothing_else() {
    for filter in ["blob:none", "tree:0"] {
        let Some(home) = partial_clone(filter) else {
            return;
        };
        home.shell("commit later; git -C ../clone config fetch.prune true");
        let clone = home.0.0.path("../clone");
        let mut before = tree(&clone);
        home.run("../clone", &format!("{DIFF} --dry-run")).exits(0);
        assert_eq!(tree(&clone), before, "{filter}");

        home.run("../clone", DIFF).exits(0);
        let mut after = tree(&clone);
        for files in [&mut before, &mut after] {
            files.retain(|path, _| !path.starts_with(".git/objects"));
        }
        assert_eq!(after, before, "{filter}");

        home.shell("git -C ../clone remote set-url origin /nowhere");
        assert_eq!(
            home.views("../clone", "--base old", INPUT),
            ["before", "after"]
        );
    }
}

#[test]
fn a_partial_clone_that_cannot_fetch_is_told_what_to_run() {
    for filter in ["blob:none", "tree:0"] {
        let Some(home) = partial_clone(filter) else {
            return;
        };
        finish(home.command("../clone", DIFF).env("GIT_NO_LAZY_FETCH", "1"))
            .exits(1)
            .says("GIT_NO_LAZY_FETCH forbids");
        home.shell("mv .git ../away");
        let failed = home
            .run("../clone", DIFF)
            .exits(1)
            .says("does not appear to be a git repository");
        let fetch = advice_in(&failed, "partial clone lacks");
        home.shell(&format!(
            "mv ../away .git; unset GIT_NO_LAZY_FETCH; {fetch}; mv .git ../away"
        ));
        assert_eq!(
            home.views("../clone", "--base old", INPUT),
            ["before", "after"]
        );
    }
}

#[test]
fn a_remote_that_asks_on_the_terminal_does_not_hang_the_run() {
    let Some(home) = partial_clone("blob:none") else {
        return;
    };
    home.shell(
        "cd ../clone; git remote set-url origin stand-in:repository; git config ssh.variant simple
        git config core.sshCommand 'read -r password < /dev/tty; :'",
    );
    let mut diff = home.command("../clone", DIFF);
    diff.env_remove("GIT_SSH_COMMAND");
    Terminal::spawn(&diff, 400, 40)
        .wait_for("Fetch them with")
        .exits(1);
}

#[test]
fn no_window_asks_for_a_password() {
    let Some(home) = partial_clone("blob:none") else {
        return;
    };
    // This stands in for a remote that wants a password, and asks Git for it as a real one does.
    home.shell(
        r#"printf '#!/bin/sh\ntouch ~/asked\n' > ~/window; chmod +x ~/window
        echo 'printf "protocol=https\nhost=stand-in\n\n" | git credential fill >&2' > ~/remote
        cd ../clone; git config core.askPass ~/window; git config remote.origin.uploadpack "sh $HOME/remote""#,
    );
    let mut diff = home.command("../clone", DIFF);
    finish(diff.env("GIT_ASKPASS", home.0.0.path("../home/window")))
        .exits(1)
        .says("could not read Username");
    assert!(!home.0.0.path("../home/asked").exists());
}

#[test]
fn a_partial_submodule_fetches_too() {
    let script = "git init -q -b main ../library; (cd ../library; git config uploadpack.allowFilter true
            git config uploadpack.allowAnySHA1InWant true; cost 10; commit small; cost 20; commit large)
        unset GIT_NO_LAZY_FETCH; git clone -q --filter=tree:0 file://$PWD/../library; git add library 2>/dev/null
        git update-index --cacheinfo 160000,$(git -C library rev-parse small),library; git commit -qm old; git tag old; commit new";
    let Some(home) = Home::with(script) else {
        return;
    };
    assert_eq!(
        home.views(".", "--base old", "cat library/cost"),
        ["10", "20"]
    );
}

#[test]
fn a_copy_has_large_files_where_the_checkout_has_them() {
    let Some(home) = large_files("--skip-smudge") else {
        return;
    };
    home.shell(
        "cd ../clone; git lfs pull --include cases/input; git config lfs.fetchexclude cases/input",
    );
    let look = "echo $(head -qn1 cases/* | cut -d' ' -f1) $(git status --porcelain)";
    let expected = ["gone before version", "after version"];
    assert_eq!(home.views("../clone", "--base old", look), expected);

    home.shell("git lfs install --force --skip-repo");
    let mut skipping = home.looking("../clone", "--base old", look);
    assert_eq!(
        home.seen_by(skipping.env("GIT_LFS_SKIP_SMUDGE", "1")),
        expected
    );
    assert_eq!(
        home.views("../clone", "--base old", look),
        ["gone before big", "after big"]
    );
}

#[test]
fn a_large_file_that_cannot_be_fetched_is_told_what_to_run() {
    for install in ["", "--skip-smudge"] {
        let Some(home) = large_files(install) else {
            return;
        };
        home.shell("git -C ../clone lfs pull; mv .git/lfs ../away");
        let failed = home.run("../clone", DIFF).exits(1);
        let fetch = advice_in(&failed, "Git LFS lacks the data");
        home.shell(&format!(
            "rm -rf .git/lfs; mv ../away .git/lfs; {fetch}; mv .git/lfs ../away"
        ));
        assert_eq!(
            home.views("../clone", "--base old", INPUT),
            ["before", "after"]
        );
    }
}
