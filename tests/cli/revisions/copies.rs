//! A copy has the files, the index and the times that the user's own repository would give.

use super::views::{FILES, Home};
use crate::support::{finish, has_programs, is_root};
use crate::watch::tree;

const INDEX: &str = "git ls-files --stage; git status --porcelain";

/// Commits a file under the filter `pack`, and edits it.
const PACKED: &str =
    "echo 'data filter=pack' > .gitattributes; echo one > data; commit old; echo two > data";

#[test]
fn a_filter_applies_wherever_it_is_set_and_whatever_it_needs() {
    let filter = r#"printf '[filter "pack"]\nclean = tr a-z A-Z\nsmudge = tr A-Z a-z\n'"#;
    let local = format!("{filter} >> .git/config");
    let ways = [
        format!("{filter} > shared; git config include.path ../shared; {PACKED}"),
        format!(
            r#"{filter} > ~/mine; git config --global "includeIf.gitdir:$(pwd -P)/.path" ~/mine; {PACKED}"#
        ),
        format!("{filter} > ~/mine; git config includeIf.onbranch:main.path ~/mine; {PACKED}"),
        format!(
            "git config extensions.worktreeConfig true; {filter} > .git/config.worktree; {PACKED}"
        ),
        format!(
            "{local}; mkdir -p .git/info; {}",
            PACKED.replace(".gitattributes", ".git/info/attributes")
        ),
        format!(
            "{local}; git config core.attributesFile ../rules; {}",
            PACKED.replace(".gitattributes", "../rules")
        ),
        // As with git-crypt, the key is in the repository's own folder.
        format!(
            r#"echo A-Z > .git/key; echo 'tr "$(cat "$(git rev-parse --git-dir)/key")" a-z' > .git/open
            git config filter.pack.smudge 'sh .git/open # 100%'; git config filter.pack.clean 'tr a-z A-Z; : %f "\'"'"'"'
            git config filter.pack.required true; {PACKED}"#
        ),
    ];
    for way in ways {
        let Some(home) = Home::with(&way) else {
            return;
        };
        assert_eq!(home.shell("git cat-file blob HEAD:data"), "ONE", "{way}");
        let seen = home.views(
            ".",
            "--base old",
            "cat data; git diff-index --name-only HEAD",
        );
        assert_eq!(seen, ["one", "two\ndata"], "{way}");
    }
}

#[test]
fn a_filter_that_fails_is_named_though_git_goes_on() {
    let script = format!("{PACKED}; git config filter.pack.smudge no-such-program");
    let Some(home) = Home::with(&script) else {
        return;
    };
    home.run(".", "diff --base old -r 1 'cat data'")
        .exits(1)
        .says("a filter has failed")
        .says("no-such-program");
}

#[test]
fn conversions_apply_as_in_a_checkout_and_export_rules_do_not() {
    let script = r#"printf '%s\n' 'id ident' 'wide working-tree-encoding=UTF-16LE -text' 'kept export-ignore' \
            'raw export-subst' '*.bat eol=crlf' > .gitattributes
        echo '$Id$' > id; printf 'a\000\n\000' > wide; echo a > kept; echo '$Format:%H$' > raw; echo a > run.bat
        ln -s cost link; chmod +x app.sh; echo a > "$(printf 'odd \377"name')"; mkdir -p deep/er; echo a > deep/er/file
        commit old; git rm -qr id wide kept raw run.bat link deep odd*; commit new"#;
    for setting in [
        "core.autocrlf false",
        "core.autocrlf true",
        "core.symlinks false",
    ] {
        let again =
            format!("git config {setting}; git ls-files -z | xargs -0 rm; git checkout -q .");
        let Some(home) = Home::with(&format!("{script}; {again}")) else {
            return;
        };
        home.assert_copies_are_checkouts(".", "old");
    }
}

#[test]
fn an_edited_file_keeps_its_recorded_mode_where_modes_are_not_trusted() {
    let script = "git config core.fileMode false; git update-index --chmod=+x app.sh; commit old; echo : >> app.sh";
    let Some(home) = Home::with(script) else {
        return;
    };
    assert_eq!(
        home.views(".", "--base old", "./app.sh | wc -c | tr -d ' '"),
        ["1000"; 2]
    );
}

#[test]
fn every_form_of_repository_is_copied_whole() {
    let forms = [
        (31, "git worktree add -q -b linked ../other"),
        (
            31,
            "git clone -q --shared . ../middle; git clone -q --shared ../middle ../other",
        ),
        (31, "git clone -q --separate-git-dir ../store . ../other"),
        (
            31,
            "git clone -q . ../other; git -C ../other config core.splitIndex true",
        ),
        (
            31,
            "git clone -q . ../other; git config --global safe.bareRepository explicit",
        ),
        (
            31,
            r#"name=$(printf '../it%%s "a\nb'; :); git clone -q . "$name"; ln -s "${name#../}" ../other"#,
        ),
        (
            31,
            "git init -q --object-format=sha256 ../other; cp cost ../other; cd ../other; commit first",
        ),
        (45, "git clone -q --ref-format=reftable . ../other"),
    ];
    for (version, form) in forms {
        let Some(home) = Home::with("") else {
            return;
        };
        if !home.has_git(version) {
            continue;
        }
        home.shell(&format!("{form}; cd ../other; commit old; git tag -am v1 v1; cost 5; commit new; echo a > more; git add more"));
        let seen = home.views(
            "../other",
            "--base old",
            "git describe --abbrev=0; git status --porcelain",
        );
        assert_eq!(seen, ["v1", "v1\nA  more"], "{form}");
        home.assert_copies_are_checkouts("../other", "old");
    }
}

#[test]
fn replaced_commits_and_grafts_hold_in_a_copy() {
    let script = "commit old; cost 7; commit stand-in; cost 9; commit new; git replace --graft stand-in first
        git replace old stand-in^{commit} 2>/dev/null
        mkdir -p .git/info; git rev-parse new > .git/info/grafts; git config --global advice.graftFileDeprecated false";
    let Some(home) = Home::with(script) else {
        return;
    };
    let seen = home.views(
        ".",
        "--base old",
        "cat cost; git rev-list --count HEAD; git status --porcelain",
    );
    assert_eq!(seen, ["7\n2", "9\n1"]);
}

#[test]
fn a_copy_works_after_it_is_moved() {
    let script = "git init -q ../library; (cd ../library; commit inner); git submodule -q add ../library; commit old; cost 5";
    let Some(home) = Home::with(script) else {
        return;
    };
    let look = "moved=$(mktemp -d); cp -R . $moved; cd $moved; ! grep -rqF \"$OLDPWD\" .git library/.git
        git describe --tags --dirty; git -C library describe --tags; git ls-files --recurse-submodules library; rm -rf $moved";
    let inner = "inner\nlibrary/note-inner";
    assert_eq!(
        home.views(".", "--base old", look),
        [format!("old\n{inner}"), format!("old-dirty\n{inner}")]
    );
}

#[test]
fn the_work_trees_copy_has_its_index() {
    let changes = "echo a > staged; git add staged; echo b >> staged; echo a > meant; git add -N meant
        git rm -q --cached note-first; git mv build.sh made.sh; git rm -qr folder; echo a > folder; git add folder
        git rm -qr gone; chmod +x app.sh; git add app.sh; echo a > app; git add -f app; echo a > untracked";
    let conflict = "git switch -qc side; cost 1; commit theirs; git switch -q main; cost 2; commit ours; git merge -q side || :";
    for setup in [
        "",
        "git update-index --split-index",
        "git update-index --index-version 4",
        conflict,
    ] {
        let start =
            "mkdir -p folder gone/deep; echo a > folder/file; echo a > gone/deep/file; commit old";
        let Some(home) = Home::with(&format!("{start}\n{setup}\n{changes}")) else {
            return;
        };
        // Git touches the shared part of a split index whenever it reads that.
        let repository = || {
            let mut files = tree(&home.0.0.path(""));
            files.retain(|path, _| !path.to_string_lossy().contains("sharedindex"));
            files
        };
        let before = repository();
        let look = format!("{INDEX}; {FILES}");
        let [_, head] = home.views(".", "--base old", &look);
        assert_eq!(repository(), before);
        assert_eq!(head, home.shell(&look), "{setup}");
    }
}

#[test]
fn a_sparse_checkout_is_copied_whole_with_what_is_staged_outside_it() {
    for (version, flag) in [(31, ""), (34, "--sparse-index")] {
        let Some(home) = Home::with(
            "mkdir in out; echo a > in/file; echo 1 > out/file; echo a > out/same; commit old",
        ) else {
            return;
        };
        if !home.has_git(version) {
            continue;
        }
        home.shell(&format!(
            "echo 2 > out/file; commit new; git sparse-checkout init --cone {flag}; git sparse-checkout set in
            git reset -q --soft old; [ ! -e out ]"
        ));
        let seen = home.views(
            ".",
            "--base old",
            "cat out/*; git status --porcelain out; git grep -l a out",
        );
        assert_eq!(seen, ["1\na\nout/same", "2\na\nM  out/file\nout/same"]);
        home.run(".", "diff --base old -r 1 'cat cost out/same'")
            .exits(0);
    }
}

#[test]
fn what_git_is_told_not_to_look_at_counts_too() {
    let script = "ln -s cost link; echo a > gone; commit old; git update-index --assume-unchanged link gone app.sh
        ln -sf app.sh link; rm gone; chmod +x app.sh
        git init -q new; echo a > new/file";
    let Some(home) = Home::with(script) else {
        return;
    };
    let look = format!("git status --porcelain; {FILES}");
    let [_, head] = home.views(".", "--base old", &look);
    assert_eq!(head, home.shell(&look));
}

#[test]
fn a_staged_export_is_no_part_of_the_copy() {
    let Some(home) = Home::with("cost 5") else {
        return;
    };
    let flags = "--base first --export-markdown comment.md";
    home.views(".", flags, "true");
    home.shell("git add comment.md");
    assert_eq!(
        home.views(".", flags, "[ -e comment.md ] || echo none"),
        ["none"; 2]
    );
}

#[test]
fn make_does_in_a_copy_what_it_would_do_at_home() {
    // `a-made` is tracked, and Git writes it before its source.
    let script = r#"printf 'all: a-made object\na-made: z-source\n\tcp z-source $@\nobject: cost\n\tcp cost $@\n' > Makefile
        echo committed > a-made; echo older > z-source; commit old; echo source > z-source; commit new
        echo stale > object; touch -t 200101010000 z-source object; touch -t 200201010000 a-made cost"#;
    if !has_programs(&["make"]) {
        return;
    }
    let Some(home) = Home::with(script) else {
        return;
    };
    let look = "make -s; cat a-made object";
    // A checkout of `old` would touch the source.
    assert_eq!(
        home.views(".", "--base old", look),
        ["older\n1000", "committed\n1000"]
    );
    home.shell("touch -t 200301010000 z-source");
    assert_eq!(home.views(".", "--base old", look)[1], home.shell(look));
}

#[test]
fn holes_stay_holes() {
    let script = "echo start > image; dd of=image bs=1024 seek=20000 if=cost 2>/dev/null
        dd of=image bs=1024 seek=40000 if=/dev/null 2>/dev/null; chmod +x image";
    let Some(home) = Home::with(script) else {
        return;
    };
    let look = "[ ! -x image ] || { cksum image; echo $(($(du -k image | cut -f1) < 10000)); }";
    assert_eq!(home.views(".", "--base first", look)[1], home.shell(look));
}

#[test]
fn variables_of_git_do_not_mislead() {
    let Some(home) = Home::with("git config core.autocrlf true; commit old; cost 5") else {
        return;
    };
    let mut diff = home.looking(".", "--base old", "wc -c < note-old | tr -d ' '");
    diff.envs([
        ("GIT_GLOB_PATHSPECS", "1"),
        ("GIT_CONFIG", "/dev/null"),
        ("GIT_DEFAULT_HASH", "sha256"),
        ("GIT_TRACE", "1"),
    ]);
    assert_eq!(home.seen_by(&mut diff), ["5"; 2]);
}

#[test]
fn a_file_is_found_through_links_and_from_a_subfolder() {
    let script = "mkdir data run; echo a > data/file; echo a > run/file; commit old; git mv data moved; ln -s moved data; commit new";
    let Some(home) = Home::with(script) else {
        return;
    };
    let command =
        "-r 1 --allow no_own_file 'grep -e a -e s/a/b/ -e ../../../out/side ../data/file'";
    home.run("run", &format!("diff --base old {command}"))
        .exits(0);
    home.run("run", &format!("diff --base old --head new {command}"))
        .exits(0);
}

#[test]
fn a_lost_object_is_an_error_and_never_a_missing_file() {
    let lose =
        |name: &str| format!(r#"rm -f ".git/objects/$(git rev-parse {name} | sed 's|..|&/|')""#);
    let Some(home) =
        Home::with("mkdir cases; echo 1 > cases/a; commit old; echo 2 > cases/a; commit new")
    else {
        return;
    };
    home.shell(&lose("old:cases/a"));
    home.run(".", "diff --base old -r 1 -S 'cat cases/*'")
        .exits(1)
        .says("it cannot be copied")
        .says("cases/a");
    home.shell(&lose("old:cases"));
    home.run(".", "diff --base old -r 1 'cat cases/a'")
        .exits(2)
        .says("Git cannot read");
}

#[test]
fn a_refusal_of_git_is_passed_on() {
    let Some(home) = Home::with("cost 5") else {
        return;
    };
    home.run(".", "diff --base main@{upstream} true")
        .exits(2)
        .says("no upstream configured");
    home.run(".", "diff --base main@{99} true")
        .exits(2)
        .says("unknown revision");
    if home.has_git(36) && is_root() {
        home.shell("chown -R 65534 .");
        finish(home.command(".", "diff true").env_remove("SUDO_UID"))
            .exits(2)
            .says("safe.directory");
    }
}
