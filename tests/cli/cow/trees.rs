//! The fixture holds exactly the source's tree, and the source is only read.

use super::*;
use crate::watch::{samples_of, tree};

const AWKWARD: &str = r#"
    cd source
    ln -s src/main.txt link; ln -s nowhere broken; ln -s src folder-link
    printf '#!/bin/sh\n' > run.sh; chmod +x run.sh
    echo '*.log' > .gitignore; echo kept > src/tracked.log
    echo text > 'src/größe 日本.txt'; echo text > "$(printf 'src/new\nline\377')"; : > empty
    printf 'a\r\nb\n' > mixed.txt; echo '$Format:%H$ $Id$' > stamp; echo secret > unexported
    git add -f .
    printf 'unexported export-ignore\nstamp export-subst ident\n*.txt text eol=crlf\n' > .gitattributes
    git add .gitattributes
    git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),module"
    git commit -qm awkward; git tag awkward; git rev-parse 'HEAD^{tree}'
    git rm -qf --cached top.txt; git commit -qm later
"#;

#[test]
fn an_awkward_tree_keeps_its_id_and_its_source_is_never_changed() {
    let Some(sandbox) = with_source() else { return };
    let id = shell(&sandbox, AWKWARD);
    let before = tree(&sandbox.path("source"));
    // With root, the clones and the overlays must hold it too.
    let loop_volume = rustix::process::geteuid().is_root() && has_loop_volumes();
    let target = if loop_volume { "xfs" } else { "volume" };
    let flags = "--set source=source --set commit=awkward --set sparse_dir=./src/deep/ --skip-stages native";
    let mut command = sandbox.command(&format!("{RUN} {flags} --targets {target}"));
    // None of the user's settings may reach Git.
    sandbox.write(
        "home/.gitconfig",
        "[core]\nautocrlf = true\nsymlinks = false\n",
    );
    sandbox.write("home/.config/git/attributes", "* text eol=crlf\n");
    command
        .env("HOME", sandbox.path("home"))
        .env_remove("XDG_CONFIG_HOME");
    finish(
        command
            .env("GIT_DIR", sandbox.path("source/.git"))
            .env("GIT_INDEX_FILE", sandbox.path("source/i")),
    )
    .exits(0);
    assert_eq!(tree(&sandbox.path("source")), before);
    for tool in if loop_volume {
        &["git", "reflink", "overlay"][..]
    } else {
        &["git"]
    } {
        for cell in cells(&sandbox, &["serial.v1", tool])
            .into_iter()
            .chain(cells(&sandbox, &["checkout.v1", tool]))
        {
            assert!(
                cell["status"] == "COMPLETED" && cell["facts"]["tree"] == *id,
                "{cell:#}"
            );
        }
        let files = |checkout| {
            samples_of(
                &cells(&sandbox, &["checkout.v1", tool, checkout])[0],
                "files",
            )[0]
        };
        assert_eq!(
            (files("full"), files("sparse")),
            (17.0, 16.0),
            "only docs/guide.txt is outside the cone"
        );
    }
}

#[test]
fn a_bare_sha256_repository_is_a_source_too() {
    let Some(sandbox) = with_source() else { return };
    let make = "git init -q --object-format=sha256 new; cd new; echo a > a; git add a; git commit -qm a; git clone -q --bare . ../bare";
    let id = shell(&sandbox, &format!("{make}; git rev-parse 'HEAD^{{tree}}'"));
    sandbox
        .run("helper cow fixture volume full --source bare")
        .exits(0);
    sandbox.run("helper cow facts volume").exits(0).says(&id);
    sandbox
        .run("helper cow can-sparse --source bare")
        .exits(1)
        .says("the tree has no folder");
}

#[test]
fn a_bad_source_commit_or_sparse_folder_is_refused_by_name() {
    let Some(sandbox) = with_source() else { return };
    let refusals = [
        ("--set source=volume", "no Git repository"),
        ("--set source=nowhere", "no Git repository"),
        ("--set source=source/src", "the folder src/ of one"),
        ("--set source=source --set commit=v9", "has no such commit"),
        (
            "--set source=source --set commit=HEAD:src",
            "has no such commit",
        ),
        ("--set source=source --set commit=--all", "leading dash"),
        ("--set commit=v9", "needs a repository"),
        (
            "--set source=source --set sparse_dir=doc",
            "no such folder. Did you mean `docs`?",
        ),
        (
            "--set source=source --set sparse_dir=top.txt",
            "no such folder",
        ),
        (
            "--set source=source --set sparse_dir=../source",
            "no such folder",
        ),
        ("--set sparse_dir=lib", "no such folder"),
    ];
    for (flags, words) in refusals {
        sandbox
            .run(&format!("{RUN} --targets volume {flags}"))
            .exits(2)
            .says(words);
    }
    assert_eq!(shell(&sandbox, "ls -A volume"), "");
}

#[test]
fn a_work_folder_that_is_already_there_is_left_alone() {
    let Some(sandbox) = with_source() else { return };
    sandbox.write("volume/benchgate-cow/mine", "text");
    let before = tree(&sandbox.path("volume"));
    sandbox
        .run(&format!("{RUN} {SMALL}"))
        .exits(2)
        .says("is already there");
    assert_eq!(tree(&sandbox.path("volume")), before);
}
