//! Changes that would pass because the two sides are not given the same measure, or the change is not in it.
#![cfg(target_os = "linux")]

use super::Project;
use crate::support::{Ran, has_programs};

fn diff(project: &Project, arguments: &str) -> Ran {
    project.run(&format!(
        "diff --base HEAD --metric output_bytes --bundle b -r 8 --max-slowdown 20% {arguments}"
    ))
}

#[test]
fn a_benchmark_that_is_edited_with_the_code_needs_a_word_from_the_user() {
    let script = "echo 'for n in 1 2 3 4; do sh app.sh; done' > bench.sh; echo 'sh bench.sh' > all.sh; commit second
        echo 'sh app.sh' > bench.sh";
    let Some(project) = Project::with(script) else {
        return;
    };
    // By itself, the script is the change.
    diff(&project, "'sh bench.sh'").exits(0);

    project.shell("cost 3000");
    for command in ["'sh bench.sh'", "'sh all.sh'"] {
        diff(&project, command).exits(1).says("input_differs");
    }
    diff(&project, "--same bench.sh 'sh bench.sh'").exits(4);
    diff(&project, "--own bench.sh 'sh bench.sh'").exits(0);
}

#[test]
fn a_compiled_benchmark_that_is_edited_with_the_code_needs_that_word_too() {
    let script = r#"echo 'int puts(const char *); void work(void) { puts("1"); }' > lib.c
        echo 'void work(void); int main(void) { for (int n = 0; n < 20; n++) work(); }' > bench.c
        commit second; sed -i s/20/5/ bench.c"#;
    if !has_programs(&["cc"]) {
        return;
    }
    let Some(project) = Project::with(script) else {
        return;
    };
    let command = "--layouts off --build 'cc lib.c bench.c -o bench' ./bench";
    diff(&project, command).exits(0);

    project.shell(r#"sed -i 's/"1"/"123"/' lib.c"#);
    diff(&project, command).exits(1).says("--same bench.c");
    diff(&project, &format!("--same bench.c {command}")).exits(4);
}

#[test]
fn a_benchmark_of_go_needs_that_word_and_a_test_beside_it_does_not() {
    let script = r#"printf 'module example.com/text/v2\ngo 1.18\n' > go.mod
        printf 'package text\nfunc Cost() int { return 100 }\n' > text.go
        printf '%s\n' 'package text' 'import "testing"' 'const rows = 20' 'func TestCost(*testing.T) { _ = 1 }' \
            'func BenchmarkCost(b *testing.B) { b.ReportMetric(float64(rows*Cost()), "ns/op") }' > text_test.go
        commit second; sed -i s/100/200/ text.go; sed -i 's/_ = 1/_ = 2/' text_test.go"#;
    if !has_programs(&["go"]) {
        return;
    }
    let Some(project) = Project::with(script) else {
        return;
    };
    let diff = |flags: &str| {
        project.run(&format!(
            "diff --base HEAD --layouts off --harness go --bundle b -r 8 --max-slowdown 20% {flags} \
             --build 'go test -c' './text.test -test.run=^$ -test.bench=. -test.benchtime=1x'"
        ))
    };
    diff("").exits(4);
    project.shell("sed -i s/20/5/ text_test.go");
    diff("").exits(1).says("--same text_test.go");
    diff("--same text_test.go").exits(4);

    project.shell(
        r#"mkdir testdata; seq 9 > testdata/rows; sed -i s/200/100/ text.go
        sed -i -e 's/^import .*/import ("os"; "testing")/' \
            -e 's/^const .*/var data, _ = os.ReadFile("testdata\/rows")\nvar rows = len(data)/' text_test.go
        commit third; sed -i s/100/200/ text.go; seq 2 > testdata/rows"#,
    );
    diff("").exits(1).says("--same testdata/rows");
}

#[test]
fn a_benchmark_of_a_macro_needs_that_word_only_if_the_program_has_it() {
    let script = r#"printf '#include <stdio.h>\nvoid work(void) { puts("1"); }\n' > lib.cc
        echo 'void work(void); int main(void) { work(); }' > app.cc
        printf '%s\n' 'void work(void);' 'void time_work(void) { for (int n = 0; n < 20; n++) work(); }' \
            '#define BENCHMARK(f) const char *name = #f; int main(void) { f(); }' 'BENCHMARK(time_work)' > speed.cc
        commit second; sed -i s/20/5/ speed.cc; sed -i 's/"1"/"123"/' lib.cc"#;
    if !has_programs(&["cc"]) {
        return;
    }
    let Some(project) = Project::with(script) else {
        return;
    };
    let of_program = |source: &str| {
        let line = format!("--layouts off --build 'cc -x c lib.cc {source} -o run' ./run");
        diff(&project, &line)
    };
    of_program("speed.cc").exits(1).says("--same speed.cc");
    of_program("app.cc").exits(4);
}

#[test]
fn a_benchmark_of_pytest_needs_that_word_whatever_its_name() {
    let script = r#"echo 'TEXT = "1"' > work.py
        printf 'import work\ndef test_work(benchmark): print(work.TEXT * 20)\ntest_work(None)\n' > test_work.py
        commit second; sed -i s/20/5/ test_work.py; sed -i s/1/123/ work.py"#;
    if !has_programs(&["python3"]) {
        return;
    }
    let Some(project) = Project::with(script) else {
        return;
    };
    diff(&project, "'python3 test_work.py'")
        .exits(1)
        .says("--same test_work.py");
    diff(&project, "--same test_work.py 'python3 test_work.py'").exits(4);

    project.shell(
        "echo 'ROWS = 20' > conftest.py; sed -i 's/5/__import__(\"conftest\").ROWS/' test_work.py; commit third
        sed -i s/20/2/ conftest.py; sed -i s/123/123456/ work.py",
);
    diff(&project, "'python3 test_work.py'")
        .exits(1)
        .says("--same conftest.py");
}

#[test]
fn a_harness_may_gain_a_benchmark_with_the_code() {
    let script = r#"echo 'echo "BenchmarkOld 1 $(cat cost) ns/op"' > bench.sh; commit second
        echo 'echo "BenchmarkNew 1 5 ns/op"' >> bench.sh; cost 999"#;
    let Some(project) = Project::with(script) else {
        return;
    };
    let line = "diff --base HEAD --harness go --bundle b -r 8 --max-slowdown 20% 'sh bench.sh'";
    project.run(line).exits(0);
    for edit in ["s/Old 1/Old 2/", "1i cat() { echo 1; }"] {
        project.shell(&format!("cp bench.sh ../kept; sed -i '{edit}' bench.sh"));
        project.run(line).exits(1).says("input_differs");
        project.shell("cp ../kept bench.sh");
    }
}

#[test]
fn a_benchmark_within_a_library_of_rust_needs_a_word_and_a_test_beside_it_does_not() {
    let script = r#"printf '%s\n' '#![feature(test)]' 'pub fn work() { print!("12345") }' '#[cfg(test)]' 'mod tests {' \
            '    extern crate test;' '    const ROWS: u32 = 200;' '    #[test]' '    fn plain() { assert_eq!(1, 1) }' \
            '    #[bench]' '    fn works(_: &mut test::Bencher) {' '        (0..ROWS).for_each(|_| super::work());' '    }' '}' > lib.rs
        commit second; sed -i -e 's/12345/1234567890/' -e 's/1, 1/2, 2/' lib.rs"#;
    let Some(project) = Project::with(script) else {
        return;
    };
    let command =
        "--layouts off --build 'RUSTC_BOOTSTRAP=1 rustc --test lib.rs' './lib --nocapture works'";
    diff(&project, command).exits(4);
    project.shell("sed -i s/200/20/ lib.rs");
    diff(&project, command)
        .exits(1)
        .says("another benchmark in lib.rs");
    diff(&project, &format!("--own lib.rs {command}")).exits(0);
}

#[test]
fn a_new_file_that_is_the_whole_change_is_not_laid_in_unnoticed() {
    let script = r#"echo 'sh app.sh; [ ! -e "$1" ] || cat "$1"' > run.sh; commit second; seq 999 > app.conf"#;
    let Some(project) = Project::with(script) else {
        return;
    };
    let command = "'sh run.sh app.conf'";
    diff(&project, command).exits(1).says("input_differs");
    diff(&project, &format!("--own app.conf {command}")).exits(4);
    diff(&project, &format!("--same app.conf {command}")).exits(0);

    project.shell("mv app.conf bench.txt; echo 'sh app.sh' > new.sh");
    diff(&project, "'sh run.sh bench.txt'").exits(0);
    diff(&project, "'sh new.sh'").exits(0);
}

#[test]
fn an_installed_program_that_reads_only_the_projects_data_is_no_measure_of_its_code() {
    let script = r#"printf '#include <stdio.h>\nint main(int c, char **v) { return !fopen(v[1], "r") + !puts("1"); }' > main.c
        mkdir ../bin; cc -s main.c -o ../bin/mytool; commit second; echo words > README"#;
    let Some(project) = has_programs(&["cc"])
        .then(|| Project::with(script))
        .flatten()
    else {
        return;
    };
    let command = "'{root}/../bin/mytool cost'";
    diff(&project, command).exits(0);
    project.shell("sed -i 's/1\"/1234\"/' main.c");
    diff(&project, command).exits(1).says("no_own_file");
}

#[test]
fn an_input_that_a_hook_has_failed_to_make_is_a_doubt() {
    let script =
        "echo 'cat made' > run.sh; echo 'seq 100' > gen; commit second; echo 'seq 101' > gen";
    let Some(project) = Project::with(script) else {
        return;
    };
    let lines =
        ["--setup", "--prepare"].map(|hook| format!("{hook} 'sh gen | sort > made' 'sh run.sh'"));
    for line in &lines {
        diff(&project, line).exits(0);
    }
    project.shell("echo 'exit 1' > gen");
    for line in &lines {
        diff(&project, line).exits(1).says("input_differs");
        diff(&project, &format!("--own made {line}")).exits(0);
    }
}
