//! Builds that are kept between runs: what is built again, and what becomes of the cache.
#![cfg(target_os = "linux")]

use std::fs;

use super::Project;
use crate::support::{Ran, finish, has_programs, wait_until};

/// `app` prints `one` and `two`. Its makefile names no sources.
const MAKE: &str = r#"
printf 'all: app\napp: one.o two.o\n\tcat one.o two.o > out; install app.sh app\n' > Makefile
printf 'one.o two.o: %%.o:\n\t@echo making $@\n\tcat $*.in > $@\n' >> Makefile
printf '#!/bin/sh\ncat out\n' > app.sh
echo one > one.in; echo two > two.in
commit make
echo second > two.in
"#;

fn project_with_make(script: &str) -> Option<Project> {
    has_programs(&["make"]).then(|| Project::with(&format!("{MAKE}\n{script}")))?
}

impl Project {
    /// Compares the work tree with `HEAD`. What each side's `./app` prints is kept in `printed`.
    fn diff_built_by(&self, build: &str, flags: &str) -> Ran {
        self.shell("rm -f ../printed");
        let build = shell_words::quote(build);
        let setup = "--setup './app >> {root}/../printed'";
        self.run(&format!(
            "diff --build {build} {setup} {flags} --rounds 2 --metric output_bytes --bundle b ./app"
        ))
    }

    fn printed(&self) -> String {
        self.shell("cat ../printed").replace('\n', " ")
    }

    fn build_log(&self, side: &str) -> String {
        self.0.read(&format!("b/logs/build-{side}.log"))
    }

    #[track_caller]
    fn logs(&self, side: &str, text: &str) {
        let log = self.build_log(side);
        assert!(log.contains(text), "no `{text}` in\n{log}");
    }

    fn cached(&self, pattern: &str) -> usize {
        let found = self.shell(&format!(
            "find ../cache -path '*/builds/{pattern}' 2>/dev/null || true"
        ));
        found.lines().count()
    }
}

#[test]
fn only_what_was_made_from_a_changed_file_is_made_again() {
    let Some(project) = project_with_make("") else {
        return;
    };
    let made = |side| project.build_log(side).matches("making").count();

    project.diff_built_by("make", "").exits(0);
    assert_eq!(project.printed(), "one two one second");
    project.logs("base", "from nothing, as no earlier build is kept");
    project.logs("head", "as an update");
    assert_eq!([made("base"), made("head")], [2, 1]);

    project.shell("echo first > one.in");
    project.diff_built_by("make", "").exits(0);
    assert_eq!(project.printed(), "one two first second");
    assert_eq!([made("base"), made("head")], [0, 1]);

    project.diff_built_by("make", "--fresh").exits(0);
    project.logs("head", "from nothing, as --fresh");
    assert_eq!([made("base"), made("head")], [2, 2]);
}

#[test]
fn a_changed_variable_or_file_outside_is_seen() {
    let script = r#"echo old > ../header; sed -i 's/cat $\*.in/cat $(EXTRA) $*.in/' Makefile; git commit -qm extra Makefile"#;
    let Some(project) = project_with_make(script) else {
        return;
    };
    project.diff_built_by("make", "").exits(0);

    let build = "make EXTRA={root}/../header";
    project.diff_built_by(build, "").exits(0);
    project.logs("base", "as the command or its environment has changed");
    project.shell("echo new > ../header");
    project.diff_built_by(build, "").exits(0);
    assert_eq!(project.printed(), "new one new two new one new second");
}

#[test]
fn what_cannot_be_updated_is_built_from_nothing() {
    let behind_stamp = r"printf 'all: one.o stamp\none.o:\n\tcp one.in one.o\nstamp:\n\tcat one.o two.in > out\n\tinstall app.sh app\n\ttouch stamp\n' > Stamped; git add Stamped; git commit -qm stamp";
    let Some(project) = project_with_make(behind_stamp) else {
        return;
    };
    for (build, reason) in [
        (
            "mkdir build && make && touch build/done",
            "the update failed",
        ),
        ("make -f Stamped", "the update did not make copy/out again"),
        (
            "echo >> cost; make",
            "the build changes its source copy/cost",
        ),
    ] {
        project.diff_built_by(build, "").exits(0);
        project.logs("head", &format!("from nothing, as {reason}"));
        assert_eq!(project.printed(), "one two one second", "{build}");
    }
}

#[test]
fn a_line_that_has_made_nothing_runs_again_when_its_input_changes() {
    let script = r"
        printf 'app:\n\tcp one.in out\n\t! grep -q second two.in || echo found >> out\n\tinstall app.sh app\n' > Makefile
        git commit -qm line Makefile";
    let Some(project) = project_with_make(script) else {
        return;
    };
    project.diff_built_by("make", "").exits(0);
    assert_eq!(project.printed(), "one one found");
}

#[test]
fn a_step_that_left_a_product_alone_runs_again_when_it_changes() {
    let script = r"
        printf 'all: one.o app\none.o:\n\tcp one.in one.o\napp:\n\tinstall app.sh app; cp one.in out && sh post.sh\n' > Makefile
        echo true > post.sh; commit post; echo 'sed -i p out' > post.sh";
    let Some(project) = project_with_make(script) else {
        return;
    };
    let guarded = "test -e out || { cp one.in out; sh post.sh; }";
    for build in [
        "make".to_owned(),
        format!("{guarded}; install app.sh app"),
        format!("install app.sh app; {guarded}; sh -n post.sh"),
    ] {
        project.diff_built_by(&build, "").exits(0);
        assert_eq!(project.printed(), "one one one", "{build}");
    }
}

#[test]
fn only_a_variable_of_the_terminal_that_no_source_names_is_passed_over() {
    let script =
        r"sed -i 's/> out;/> out; echo $(LINES) >> out;/' Makefile; git commit -qm lines Makefile";
    let Some(project) = project_with_make(script) else {
        return;
    };
    let mut variables = Vec::new();
    project.diff_built_by("make", "").exits(0);
    for (name, way) in [
        ("WINDOWID", "as an update"),
        ("WINDOW_SIZE", "from nothing"),
        ("STYLE", "from nothing"),
        ("LINES", "from nothing"),
    ] {
        variables.push((name, "77"));
        project.shell("rm -rf b");
        let flags = "--setup './app >> {root}/../printed' -r 2 --metric output_bytes --bundle b";
        let mut run = project
            .0
            .command(&format!("diff --build make {flags} ./app"));
        finish(run.envs(variables.clone())).exits(0);
        project.logs("base", &format!("base is built {way}"));
    }
}

#[test]
fn a_path_that_a_compiler_copies_in_pieces_leads_to_its_own_side() {
    let script = r#"
        cat > app.c <<'END'
#include <stdio.h>
#include <string.h>
int main(void) {
    char path[999] = TOP;
    return printf("%c\n", getc(fopen(strcat(path, "/two.in"), "r"))) < 0;
}
END
        cat > app.rs <<'END'
fn main() {
    let top = std::hint::black_box(std::path::PathBuf::from(env!("PWD")));
    println!("{}", &std::fs::read_to_string(top.join("two.in")).unwrap()[..1]);
}
END
        git add app.c app.rs; git commit -qm programs"#;
    let Some(project) = project_with_make(script) else {
        return;
    };
    if has_programs(&["rustc"]) {
        project.diff_built_by("rustc -O app.rs", "").exits(0);
        assert_eq!(project.printed(), "t s");
        project.logs("head", "as an update");
    }
    if has_programs(&["cc"]) {
        project
            .diff_built_by(r#"cc -O2 -DTOP="\"$PWD\"" app.c -o app"#, "")
            .exits(0);
        assert_eq!(project.printed(), "t s");
    }
}

#[test]
fn a_file_that_each_build_adds_to_does_not_grow() {
    let Some(project) = project_with_make("") else {
        return;
    };
    for _ in 0..2 {
        let build = "make && (echo more >> list) && cat one.o list two.o > out";
        project.diff_built_by(build, "").exits(0);
        assert_eq!(project.printed(), "one more two one more second");
    }
}

#[test]
fn a_build_sees_its_own_commit_and_a_clean_index() {
    let script = r#"
        printf 'all: one.o app\none.o:\n\tcp one.in one.o\napp:\n\tgit diff-index --quiet HEAD && git describe --tags > out; install app.sh app\n' > Makefile
        commit older; git commit -q --allow-empty -m newer; git tag newer; echo >> cost; commit newest"#;
    let Some(project) = project_with_make(script) else {
        return;
    };
    project
        .diff_built_by("make", "--base older --head newest")
        .exits(0);
    assert_eq!(project.printed(), "older newest");
    project
        .diff_built_by("make", "--base newer --head newest")
        .exits(0);
    project.logs("base", "as an update");
    assert_eq!(project.printed(), "newer newest");
}

#[test]
fn paths_that_a_build_stores_lead_to_its_own_side() {
    let script = r##"
        printf 'all: app link\napp:\n\tprintf "#!/bin/sh\\ncat $$PWD/two.in link\\n" > app; chmod 555 app\nlink:\n\tln -s $$PWD/two.in link\n' > Makefile
        git commit -qm paths Makefile"##;
    let Some(project) = project_with_make(script) else {
        return;
    };
    for _ in 0..2 {
        project.diff_built_by("make", "").exits(0);
        project.logs("head", "as an update, with 0 stale files");
        assert_eq!(project.printed(), "two two second second");
    }
}

#[test]
fn a_path_under_a_checksum_has_each_side_built_where_it_runs() {
    let Some(project) = project_with_make("") else {
        return;
    };
    let build = r#"make && printf 'PK\003\004%s' "$PWD" > archive"#;
    project.diff_built_by(build, "").exits(0);
    project.logs("base", "from now on each side is built where it runs");
    project.diff_built_by(build, "").exits(0);
    project.logs("head", "as an update");
    assert_eq!(project.printed(), "one two one second");
}

#[test]
fn nothing_that_a_run_wrote_reaches_the_next() {
    let script = r#"printf '#!/bin/sh\ncat out; echo spoiled > one.o; touch litter\n' > app.sh; git commit -qm spoil app.sh"#;
    let Some(project) = project_with_make(script) else {
        return;
    };
    project.diff_built_by("make", "").exits(0);
    assert_eq!([project.cached("*/litter"), project.cached("*.in")], [0, 0]);

    project.shell("echo third > two.in");
    project.diff_built_by("make", "").exits(0);
    assert_eq!(project.printed(), "one two one third");
}

#[test]
fn a_kill_costs_only_its_own_build_and_a_second_run_keeps_out_of_the_cache() {
    let Some(project) = project_with_make("") else {
        return;
    };
    let build = "make && if grep -q second two.in && rm {root}/../hold; then touch {root}/../held; sleep 600; fi";
    project.shell("touch ../hold");
    let quoted = shell_words::quote(build);
    let mut first = project
        .0
        .command(&format!("diff --build {quoted} --bundle ../first ./app"));
    let first = first.env("BENCHGATE_STATE_DIR", project.0.root().join("other"));
    let mut first = first.spawn().unwrap();
    wait_until("the second build", || {
        project.0.root().join("held").exists()
    });

    project.diff_built_by(build, "").exits(0);
    project.logs("head", "another run is using");
    assert_eq!(project.printed(), "one two one second");

    first.kill().unwrap();
    first.wait().unwrap();
    project.diff_built_by(build, "").exits(0);
    project.logs("base", "as an update");
    assert_eq!(project.printed(), "one two one second");
    assert_eq!(project.cached("*/sides/*"), 0);
}

#[test]
fn the_cache_keeps_to_its_size_and_prune_takes_only_builds() {
    let Some(project) = project_with_make("") else {
        return;
    };
    let kept = || project.cached("*/.benchgate-build");
    project
        .diff_built_by("make", "--dry-run")
        .exits(0)
        .says("keep the builds in");
    assert!(!project.0.root().join("cache").exists());

    project.diff_built_by("make", "").exits(0);
    project.shell("mkdir ../cache/builds/mine; cd ../cache/builds/*/kept; mkdir mine");
    project
        .0
        .run("prune")
        .exits(0)
        .says("Removed 0 of 2 builds");
    project
        .0
        .run("prune --keep 0 --dry-run")
        .exits(0)
        .says("Would remove 2 of 2 builds");
    project
        .0
        .run("prune --keep 1")
        .exits(0)
        .says("Removed 1 of 2 builds");
    assert_eq!([kept(), project.cached("*mine")], [1, 2]);

    let mut run = project
        .0
        .command("diff --build make --rounds 2 --bundle ../small ./app");
    finish(run.env("BENCHGATE_CACHE_SIZE", "100B")).exits(0);
    assert_eq!(kept(), 0);
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let Some(project) = project_with_make("touch ../cache") else {
        return;
    };
    project.diff_built_by("make", "").exits(0);
    project.logs("head", "from nothing, as cannot write");
    assert_eq!(project.printed(), "one two one second");
}

#[test]
fn cargo_runs_a_build_script_again_for_a_file_that_it_does_not_declare() {
    let script = r#"
        mkdir src
        printf '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n' > Cargo.toml
        echo 'fn main() { println!("{}", env!("WORD")); }' > src/main.rs
        cat > build.rs <<'END'
fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-env=WORD={}", std::fs::read_to_string("word").unwrap());
}
END
        echo old > word; commit cargo; echo new > word"#;
    let Some(project) = has_programs(&["cargo"])
        .then(|| Project::with(script))
        .flatten()
    else {
        return;
    };
    let build = "cargo build --offline --target-dir target && cp target/debug/app app";
    project.diff_built_by(build, "").exits(0);
    assert_eq!(project.printed(), "old new");
    assert!(!project.build_log("head").contains("from nothing"));

    // Cargo leaves the program of a former name in place.
    project.shell("sed -i s/app/renamed/ Cargo.toml");
    project
        .diff_built_by(build, "")
        .exits(1)
        .says("build failed");
}

#[test]
fn a_search_through_broken_commits_keeps_few_copies_and_journals_each_once() {
    let script = "touch broken; commits 1 14; rm broken; cost 2000; commit last";
    let Some(project) = Project::with(script) else {
        return;
    };
    let count =
        "touch made; find {root}/../cache {root}/../temp -name made | wc -l >> {root}/../copies";
    let build = format!("{count}; sh build.sh {{root}}");
    let flags = "--metric output_bytes --bundle b ./app";
    project
        .run(&format!("bisect --good first --build '{build}' {flags}"))
        .exits(1);
    assert_eq!(
        project.shell("wc -l < ../copies; sort -n ../copies | tail -1"),
        "30\n3",
        "each of 14 commits is tried as an update, and then from nothing"
    );

    let journal = fs::read_to_string(project.0.path("b/events.jsonl")).unwrap();
    let subject = r#""subject":"c7""#;
    assert_eq!(
        journal.matches(subject).count(),
        2,
        "once as it joins, and in the last plan"
    );
    project.0.run("status b").says("bisect");
}
