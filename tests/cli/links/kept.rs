//! The links of the sides of `diff`, from one kept build to the next.

use super::{C_SOURCES, relinker};
use crate::revisions::Project;
use crate::support::has_programs;

/// `app` prints a path in its copy. Its objects vanish, and with LTO no relocation can reach into them.
const MAKE: &str = r#"
printf 'app: main.c work.c\n\tgcc -O2 $(FLAGS) "-DHERE=\\"$(CURDIR)\\"" $^ -o $@\n' > Makefile
sed -i 's/printf(/puts(HERE); printf(/' main.c
commit c
echo 'int unused(void) { return 1; }' >> work.c
"#;

fn project() -> Option<Project> {
    has_programs(&["make", "gcc"]).then(|| Project::with(&format!("{C_SOURCES}{MAKE}")))?
}

impl Project {
    /// Each side's setup runs this script while a layout stands in.
    fn diff_with_layout(&self, build: &str, flags: &str, script: &str) {
        let relinker = relinker().display().to_string();
        let setup = shell_words::join([&relinker, "each", "..", "app", script, "1"]);
        let words = shell_words::join(["--build", build, "--setup", &setup]);
        self.run(&format!(
            "diff {words} {flags} --rounds 2 --metric output_bytes --bundle b ./app"
        ))
        .exits(0);
    }

    fn relinks(&self, build: &str, flags: &str) {
        let script = r#"grep -q benchgate_pad app && [ "$(./app | head -n 1)" = "$(pwd -P)" ]"#;
        self.diff_with_layout(build, flags, script);
    }

    fn links_in_run(&self) -> String {
        self.shell("cat b/logs/build-*.log | grep -c ^gcc || true")
    }

    fn kept_links(&self) -> String {
        self.shell("find ../cache -name note | wc -l")
    }
}

#[test]
fn a_kept_build_keeps_its_links_and_no_others() {
    for build in ["make", "make FLAGS=-flto"] {
        let Some(project) = project() else {
            return;
        };
        project.relinks(build, "");
        assert_eq!(project.links_in_run(), "2");
        project.relinks(build, "");
        assert_eq!(project.links_in_run(), "0");

        // Head starts from base, and has its program.
        project.shell("git checkout -q work.c; cost 5; rm -r ../cache");
        project.relinks(build, "");
        assert_eq!(project.links_in_run(), "1");

        for edit in 0..2 {
            project.shell(&format!("echo 'int more{edit} = 1;' >> main.c"));
            project.relinks(build, "");
        }
        let builds = project.shell("find ../cache -name .benchgate-build | wc -l");
        assert_eq!(project.kept_links(), builds);
    }
}

#[test]
fn cargo_keeps_the_links_of_what_it_does_not_build_again() {
    let sources = r#"
        mkdir src; printf 'target\napp\n' > .gitignore
        printf '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2024"\n' > Cargo.toml
        echo 'fn main() { println!("{}", std::hint::black_box(env!("CARGO_MANIFEST_DIR"))); }' > src/main.rs
        cargo generate-lockfile --offline --quiet; commit rust; cost 5"#;
    let Some(project) = has_programs(&["cargo"])
        .then(|| Project::with(sources))
        .flatten()
    else {
        return;
    };
    let build = "cargo build --offline --release --target-dir target && cp target/release/app app";
    for compilations in ["1", "0"] {
        project.relinks(build, "");
        assert_eq!(
            project.shell("cat b/logs/build-*.log | grep -c Compiling || true"),
            compilations
        );
    }
}

#[test]
fn a_fresh_build_and_one_in_place_have_their_links() {
    let Some(project) = project() else {
        return;
    };
    project.relinks("make", "--fresh");
    project.relinks("make", "");
    project
        .shell("for shelf in ../cache/builds/*/; do touch $shelf/in-place; done; echo >> main.c");
    project.relinks("make", "");
    project.relinks("make", "");
}

#[test]
fn no_build_keeps_a_layout_that_a_kill_has_left() {
    let Some(project) = project() else {
        return;
    };
    // The layout stays under the program's name, and nothing puts the original back.
    let relinker = relinker().display().to_string();
    let setup = format!("{relinker} each .. app 'cp -p app layout' 1 && mv layout app");
    let flags = "--build make --rounds 2 --metric output_bytes --bundle b";
    project
        .run(&format!(
            "diff {flags} --setup {} ./app",
            shell_words::quote(&setup)
        ))
        .exits(0);

    project
        .run(&format!(
            "diff {flags} --setup '! grep -q benchgate_pad app' ./app"
        ))
        .exits(0);
    assert_ne!(project.links_in_run(), "0");
}

#[test]
fn a_build_whose_links_are_damaged_is_made_again() {
    let Some(project) = project() else {
        return;
    };
    project.relinks("make", "");
    project.shell("find ../cache -name 'cc*.o' -exec truncate -s 9 {} +");
    project.relinks("make", "");
    assert_eq!(project.links_in_run(), "2");
}
