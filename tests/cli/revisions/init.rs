//! `init` in a project of each kind, and the suite and the workflow that it writes there.

use std::process::Command;

use super::Project;
use crate::support::{BENCHGATE, finish, has_programs};

/// The suite that `init` writes beside these files.
fn suite_for(files: &[(&str, &str)]) -> Option<(Project, toml::Table)> {
    let project = Project::with("")?;
    for (name, text) in files {
        project.0.write(name, text);
    }
    project.0.run("init").exits(0);
    let suite = project.0.read("benchgate.toml").parse().unwrap();
    Some((project, suite))
}

#[test]
fn it_finds_the_build_and_the_benchmarks_of_each_kind_of_project() {
    let manifest = "[package]\nname = 'app'\nversion = '0.1.0'\n[features]\nfast = []\n[[bench]]\nname = 'lex'\nharness = false\nrequired-features = ['fast']";
    let google = "#include <benchmark/benchmark.h>";
    type Files<'a> = &'a [(&'a str, &'a str)];
    let projects: [(Files, &str, &str, &str); 7] = [
        (
            &[
                ("Cargo.toml", manifest),
                ("src/lib.rs", ""),
                ("benches/lex.rs", "use criterion::*;"),
            ],
            "cargo bench --no-run",
            "--bench lex --features fast -- --warm-up-time",
            "criterion",
        ),
        (
            &[
                ("go.mod", "module m"),
                ("a b/x_test.go", "func BenchmarkA(b *testing.B) {}"),
                ("inner/go.mod", ""),
                ("inner/x_test.go", "func BenchmarkA("),
            ],
            "",
            "20ms './a b'",
            "go",
        ),
        (
            &[
                ("pyproject.toml", ""),
                ("uv.lock", ""),
                ("tests/test_a.py", "def test_a(\n  data, benchmark): pass"),
                ("tests/test_b.py", "def test_b(): pass"),
            ],
            "",
            "test_a.py --benchmark-only",
            "pytest-benchmark",
        ),
        (
            &[
                (
                    "package.json",
                    r#"{"scripts": {"build": "tsc"}, "devDependencies": {"vitest": "^3.1"}}"#,
                ),
                ("src/a.bench.ts", ""),
            ],
            "npm run build",
            "--outputJson {results}",
            "vitest",
        ),
        (
            &[
                (
                    "CMakeLists.txt",
                    "option(APP_BENCHMARKS \"\" OFF)\nadd_executable(app main.cc)",
                ),
                ("speed/CMakeLists.txt", "add_executable(speed a.cc)"),
                ("speed/a.cc", google),
            ],
            "-DAPP_BENCHMARKS=ON",
            "build/speed/speed --",
            "google-benchmark",
        ),
        (
            &[
                ("CMakeLists.txt", "add_executable(tests a.cc)"),
                ("a.cc", "BENCHMARK(\"sum\") {};"),
            ],
            "cmake --build",
            "--reporter xml",
            "catch2",
        ),
        (
            &[
                (
                    "Makefile",
                    ".PHONY: all \\\n bench\nall:\nbench: run_bench\n\t./run_bench\nrun_bench: bench.o\n",
                ),
                ("bench.cc", google),
            ],
            "make run_bench",
            "./run_bench --",
            "google-benchmark",
        ),
    ];

    for (files, build, run, harness) in projects {
        let Some((project, suite)) = suite_for(files) else {
            return;
        };
        let cases = suite["case"].as_array().unwrap();
        let found_build = suite
            .get("build")
            .map_or("", |build| build.as_str().unwrap());
        assert!(found_build.contains(build) && cases.len() == 1, "{suite}");
        assert!(cases[0]["run"].as_str().unwrap().contains(run), "{suite}");
        assert_eq!(cases[0]["harness"].as_str(), Some(harness));

        let ran = project
            .0
            .run("run --dry-run --only-stage no-such-stage")
            .exits(2);
        assert!(!ran.stderr.contains("benchgate.toml:"), "{}", ran.stderr);
    }
}

#[test]
fn a_benchmark_that_comes_with_the_suite_is_added_and_fails_nothing() {
    let script = r"echo 'all:' > Makefile; commit base; git checkout -qb change; touch new_bench.c
        printf 'new_bench: new_bench.c\n\tinstall /bin/true new_bench\n' >> Makefile";
    let Some(project) = Project::with(script).filter(|_| has_programs(&["make"])) else {
        return;
    };
    project.0.run("init").exits(0);
    project
        .run("diff -r 2")
        .exits(0)
        .says("`new_bench` is added");
}

#[test]
fn a_project_without_benchmarks_gets_its_build_and_is_asked_for_a_case() {
    let Some((project, suite)) = suite_for(&[("Makefile", "all:\n")]) else {
        return;
    };
    assert_eq!(suite["build"].as_str(), Some("make"));
    project.0.run("diff").exits(2).says("Add a [[case]]");
}

#[test]
fn the_workflow_passes_actionlint_gates_a_branch_and_overwrites_nothing() {
    let script =
        r"mkdir part; cd part; printf 'all:\nbench:\n\tsh speed.sh\n' > Makefile; touch speed.sh";
    let Some(project) = Project::with(script).filter(|_| has_programs(&["actionlint", "make"]))
    else {
        return;
    };
    let init = || {
        finish(
            project
                .0
                .command("init --ci github")
                .current_dir(project.0.path("part")),
        )
    };
    init().exits(0).says("BENCHGATE_SOURCE");
    project.shell("commit gated; git update-ref refs/remotes/origin/main HEAD; echo 'sleep 0.2' > part/speed.sh; commit slower");

    let file = ".github/workflows/benchgate.yml";
    let workflow = project.0.read(file);
    finish(Command::new("actionlint").arg(project.0.path(file))).exits(0);
    assert!(
        workflow.contains("working-directory: \"part\"") && workflow.contains("actions/cache/save")
    );

    let line = workflow
        .lines()
        .find_map(|line| line.split_once("run: benchgate"))
        .unwrap()
        .1;
    let mut step = Command::new("sh");
    step.args(["-ec", &format!("'{BENCHGATE}' {line}")])
        .envs(project.0.variables());
    step.env("GITHUB_BASE_REF", "main")
        .env("GITHUB_STEP_SUMMARY", "../../summary");
    finish(step.current_dir(project.0.path("part"))).exits(4);
    assert!(
        project
            .0
            .read("../summary")
            .contains("Accept-Slowdown: bench")
    );

    project.0.write(file, "mine");
    init().exits(2).says("already there");
    assert_eq!(project.0.read(file), "mine");

    project.shell(&format!("rm {file}; echo mine > part/benchgate.toml"));
    init().exits(0);
    assert_eq!(project.0.read("part/benchgate.toml"), "mine\n");
}
