//! Each stream that is read or kept has a limit that holds while it flows.
#![cfg(unix)]

use crate::revisions::Project;
use crate::support::{Sandbox, finish};
use crate::watch::{RUN, Results};

const LARGEST_LOG: u64 = 16 << 20;

#[test]
fn a_harness_that_never_stops_printing_is_ended_at_the_limit() {
    // A file with a hole grows without filling the disk. Were it looked at only afterwards, the run would time out.
    let grows = "dd if=/dev/null bs=1048576 seek=300 2>/dev/null";
    for run in [
        "shell = 'cat /dev/zero'".to_owned(),
        format!("shell = '{grows} of={{results}}; sleep 999'"),
        format!("sink_file = 'out', shell = '{grows} of=out; sleep 999'"),
    ] {
        let case = format!("id = 'c'\nharness = 'go'\nrun.a = {{ timeout = '60s', {run} }}");
        let sandbox = Sandbox::with_suite(&format!("[[stage]]\nid = 's'\n[[stage.case]]\n{case}"));
        sandbox.run(RUN).exits(1);
        Results::of(&sandbox).assert_reason("a", "ERROR", "the limit of 256 MiB");
    }
}

#[test]
fn repeats_of_one_result_count_against_a_limit() {
    let sandbox = Sandbox::new();
    sandbox.write("many", &"a 1\n".repeat(250_001));
    sandbox
        .run("time -r 1 --harness '(?<name>a) (?<value>1)' 'cat many'")
        .exits(1)
        .says("limit of 250,000 figures");
    sandbox.write(
        "many",
        &format!("{{\"benchmarks\": [{}{{}}]}}", "{},".repeat(500_000)),
    );
    sandbox
        .run("time -r 1 --harness google-benchmark 'cat many'")
        .exits(1)
        .says("limit of 250,000 figures");
}

#[test]
fn the_log_of_a_build_keeps_its_first_error_and_its_last_words() {
    let Some(project) = Project::with("cost 2") else {
        return;
    };
    let build = "echo error: first; head -c 40000000 /dev/zero; echo; echo last >&2; exit 1";
    project
        .run(&format!(
            "diff --base HEAD -r 1 --bundle b --build '{build}' true"
        ))
        .exits(1)
        .says("error: first");
    let log = project.0.read("b/logs/build-head.log");
    assert!(
        log.len() as u64 <= LARGEST_LOG
            && log.ends_with("\nlast\n")
            && log.contains("output is left out")
    );
}

#[test]
fn the_log_of_a_service_is_held_to_the_limit_while_it_runs() {
    let sandbox = Sandbox::with_suite(
        r#"
[[tool]]
id = "a"
service.start.shell = "head -c 40000000 /dev/zero; touch printed; sleep 999"
service.ready = "test -e printed"
service.stop = "rm printed"
[[stage]]
id = "s"
rounds = 1
[[stage.case]]
id = "c"
run.a.shell = "wc -c < b/logs/service-a.log > size"
"#,
    );
    sandbox.run(RUN).exits(0);
    assert!(
        (LARGEST_LOG / 2..=LARGEST_LOG).contains(&sandbox.read("size").trim().parse().unwrap())
    );
}

#[test]
fn the_end_of_a_secret_is_not_quoted_from_a_tail_that_was_cut() {
    // The last 64 KiB begin with the last 16 bytes of the secret, which are more than one word.
    let secret = "open sesame and-then some more";
    let print = r#"printf %s "$API_TOKEN"; head -c 65520 /dev/zero | tr "\0" x"#;
    let sandbox = Sandbox::with_suite(&format!(
        r#"
[[stage]]
id = "s"
rounds = 1
[[stage.case]]
id = "stderr"
run.a.shell = '({print}) >&2; exit 1'
[[stage.case]]
id = "stdout"
run.a = "true"
check = [{{ name = "said", run.shell = '{print}' }}]
"#
    ));
    finish(sandbox.command(RUN).env("API_TOKEN", secret)).exits(1);
    for entry in walkdir::WalkDir::new(sandbox.path("b")) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let bytes = std::fs::read(&path).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            assert!(!text.contains("some more"), "{}", path.display());
        }
    }
}
