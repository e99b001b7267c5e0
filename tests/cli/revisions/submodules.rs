//! Each side has the commit of each submodule that it names, in whichever form the user has that.

use super::views::{Home, advice_in};
use crate::support::is_root;

/// The commit `old` has a library at its commit `small`, and that has a submodule of its own.
const START: &str = "git init -q ../inner; (cd ../inner; cost 1; commit inner)
    git init -q -b main ../library; (cd ../library; git submodule -q add $PWD/../inner; cost 10; commit small; cost 20; commit large)
    git submodule -q add --name submodule.a.path $PWD/../library library; git -C library checkout -q small
    git submodule -q update --init --recursive --no-fetch library 2>/dev/null; git -C library checkout -q small; commit old";
const BUMP: &str = "git -C library checkout -q large; commit new";
const COSTS: &str = "echo $(cat */cost */inner/cost 2>/dev/null)";

fn home_with(script: &str) -> Option<Home> {
    Home::with(&format!("{START}\n{script}"))
}

#[test]
fn one_that_was_removed_moved_or_replaced_is_found() {
    let cases = [
        (
            "git rm -q library; mkdir library; echo 30 > library/cost",
            "30",
        ),
        ("git mv library moved", "10 1"),
        (
            "git rm -q library; git submodule -q add --name other ../inner library",
            "1",
        ),
        // Its repository is in its own folder, and nothing names it.
        (
            "git rm -q library; git clone -q ../inner library; git add library 2>/dev/null",
            "1",
        ),
    ];
    for (change, head) in cases {
        let Some(home) = home_with(&format!("{change}; commit new")) else {
            return;
        };
        assert_eq!(
            home.views(".", "--base old", COSTS),
            ["10 1", head],
            "{change}"
        );
        assert_eq!(
            home.views(".", "--base old --head new", COSTS),
            ["10 1", head],
            "{change}"
        );
    }
}

#[test]
fn its_files_are_not_called_missing() {
    let Some(home) =
        home_with("git rm -q library; mkdir library; echo 30 > library/cost; commit new")
    else {
        return;
    };
    home.run(".", "diff --base old -r 1 'cat library/cost'")
        .exits(0);
    home.shell("git checkout -q old; git submodule -q update --init --recursive");
    home.run(".", "diff --base new -r 1 'cat library/cost'")
        .exits(0);
    home.shell("git submodule -q deinit -f --all");
    home.run(".", "diff --base new -r 1 'cat library/cost'")
        .exits(0);
}

#[test]
fn a_linked_work_tree_has_its_own_or_borrows_them() {
    let Some(home) = home_with(&format!("{BUMP}; git worktree add -q ../linked")) else {
        return;
    };
    assert_eq!(
        home.views("../linked", "--base old", COSTS),
        ["10 1", "20 1"]
    );
    home.shell(
        "cd ../linked; git submodule -q update --init --recursive; (cd library; cost 40; commit own); commit newest
        git submodule -q deinit -f --all",
    );
    assert_eq!(
        home.views("../linked", "--base old", COSTS),
        ["10 1", "40 1"]
    );
}

#[test]
fn a_staged_commit_and_an_edit_that_its_settings_hide_count() {
    let hide = "git -C library config status.showUntrackedFiles no; echo a > library/extra";
    let Some(home) = home_with(hide) else {
        return;
    };
    assert_eq!(
        home.views(".", "--base old", "ls library | grep -c extra || :"),
        ["0", "1"]
    );
    home.shell("rm library/extra; git -C library checkout -q large; git add library; git submodule -q deinit -f --all");
    assert_eq!(home.views(".", "--base old", COSTS), ["10 1", "20 1"]);
}

#[test]
fn another_users_repository_has_them_too() {
    let Some(home) = is_root().then(|| home_with(BUMP)).flatten() else {
        return;
    };
    // As actions/checkout does, this allows only the outermost.
    home.shell(r#"chown -R 65534 .; git config --global safe.directory "$(pwd -P)""#);
    assert_eq!(home.views(".", "--base old", COSTS), ["10 1", "20 1"]);
}

#[test]
fn one_that_was_never_cloned_stays_empty_unless_files_have_taken_its_place() {
    let Some(home) = home_with(&format!("{BUMP}; git clone -q . ../clone")) else {
        return;
    };
    assert_eq!(
        home.views("../clone", "--base old", "ls -A library; ls -d library"),
        ["library"; 2]
    );
    home.shell(
        "cd ../clone; git rm -q library; mkdir library; echo 30 > library/cost; commit taken-in",
    );
    home.run("../clone", "diff --base old true")
        .exits(2)
        .says("it was never cloned here");
    home.shell(
        "cd ../clone; git checkout -q old; git submodule -q update --init --recursive library
        git submodule -q deinit library; git checkout -q taken-in",
    );
    assert_eq!(home.views("../clone", "--base old", COSTS), ["10 1", "30"]);
}

#[test]
fn a_missing_commit_comes_with_the_command_that_fetches_it() {
    for then in ["", "git submodule -q deinit -f --all"] {
        let clone = "git config -f .gitmodules submodule.submodule.a.path.url file://$PWD/../library; commit newest
            git clone -q . ../clone; cd ../clone; git submodule -q update --init --depth 1";
        let Some(home) = home_with(&format!("{BUMP}; {clone}\n{then}")) else {
            return;
        };
        let refused = home.run("../clone", "diff --base old true").exits(2);
        home.shell(&advice_in(&refused, "which is not here"));
        assert_eq!(home.views("../clone", "--base old", COSTS), ["10", "20"]);
    }
}
