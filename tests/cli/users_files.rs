//! What benchgate writes and removes by itself never costs the user a file.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rustix::process::Signal;

use crate::revisions::Project;
use crate::support::{Sandbox, finish};
use crate::watch::{Background, Results, kill_everything, tree, wait_for_file, write_program};

#[test]
fn an_output_that_lands_on_a_needed_file_is_refused_before_anything_runs() {
    let sandbox = Sandbox::with_suite(
        "[[resource]]\nid = 'r'\npath = 'kept'\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = 'touch ran'",
    );
    sandbox
        .run("time -r 2 --bundle old --export-json base.json true")
        .exits(0);
    sandbox.write("rows", "1\n2\n");
    sandbox.write("kept/notes", "mine");
    write_program(&sandbox, "app", "touch ran");
    symlink("rows", sandbox.path("link")).unwrap();
    fs::hard_link(sandbox.path("rows"), sandbox.path("twin")).unwrap();
    fs::create_dir(sandbox.path("empty")).unwrap();
    let before = tree(&sandbox.path(""));
    for (arguments, cause) in [
        (
            "time --input rows --export-csv rows ./app",
            "the input of a command",
        ),
        (
            "time --input rows --export-csv link ./app",
            "the input of a command",
        ),
        (
            "time --input link --output ./twin ./app",
            "the input of a command",
        ),
        (
            "time --export-csv rows './app --from=rows'",
            "a file that a command names",
        ),
        (
            "time --output ./rows './app <rows'",
            "a file that a command names",
        ),
        (
            "time --export-csv rows -s 'cat rows' ./app",
            "a file that a command names",
        ),
        ("time --export-json app ./app", "a tool's program"),
        (
            "time --output ./out --export-csv out ./app",
            "another output",
        ),
        (
            "time --export-json out --export-csv ./out ./app",
            "another output",
        ),
        (
            "time --baseline base.json --export-json base.json ./app",
            "the baseline",
        ),
        (
            "time --export-json old/events.jsonl ./app",
            "a bundle's own files",
        ),
        (
            "time --bundle empty --export-csv empty/time.csv ./app",
            "a bundle's own files",
        ),
        (
            "time --export-json ../state/recent.json ./app",
            "benchgate's own state",
        ),
        ("run --auto --export-json benchgate.toml", "the suite"),
        ("run --auto --export-json kept/notes", "part of a resource"),
        ("run --auto --targets rows --export-json rows", "a target"),
        (
            "report old --export-json old/events.jsonl",
            "a bundle's own files",
        ),
        (
            "report old --export-csv old/time.csv",
            "a bundle's own files",
        ),
        (
            "report old --out empty --export-json empty/env.json",
            "another output",
        ),
        (
            "compare base.json old --export-bmf base.json",
            "the baseline",
        ),
        (
            "compare old old --export-csv old/events.jsonl",
            "a bundle's own files",
        ),
    ] {
        sandbox.run(arguments).exits(2).says(cause);
        assert_eq!(tree(&sandbox.path("")), before, "{arguments}");
    }
}

#[test]
fn a_file_that_is_replaced_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 2 --bundle b --export-json e.json true")
        .exits(0);
    let files = ["e.json", "b/benchmarks.json"];
    for name in files {
        fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o600)).unwrap();
    }
    sandbox.run("resume b -r 3").exits(0);
    assert_eq!(
        sandbox.json("e.json")["results"][0]["times"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_eq!(
        files.map(|name| sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777),
        [0o600; 2]
    );
}

#[test]
fn the_summary_of_a_step_is_added_to_once_by_each_command() {
    let sandbox = Sandbox::new();
    sandbox.write("summary", "## Earlier");
    for arguments in ["time -r 2 --bundle b -n one true", "time -r 2 -n two true"] {
        let mut command = sandbox.command(&format!("{arguments} --export-markdown summary"));
        finish(command.env("GITHUB_STEP_SUMMARY", sandbox.path("summary"))).exits(0);
    }
    sandbox.run("resume b -r 3").exits(0);
    let summary = sandbox.read("summary");
    assert!(summary.starts_with("## Earlier\n\n|"), "{summary}");
    assert_eq!(
        ["`one`", "`two`"].map(|name| summary.matches(name).count()),
        [1, 1],
        "{summary}"
    );
}

#[test]
fn an_export_that_a_newer_run_has_written_outlasts_the_resume_and_the_restore_of_an_older_one() {
    let sandbox = Sandbox::new();
    write_program(
        &sandbox,
        "app",
        "touch begun; until [ -e go ]; do sleep 0.02; done",
    );
    let run = Background::start(&sandbox, "time -r 2 --bundle b --export-json e.json ./app");
    wait_for_file(&sandbox, "begun");
    kill_everything(&sandbox);
    drop(run);
    sandbox.write("go", "");
    sandbox.write("e.json", "newer");
    sandbox.run("restore b").exits(0);
    sandbox
        .run("resume b")
        .exits(0)
        .says("something else has written it since");
    assert_eq!(sandbox.read("e.json"), "newer");
    sandbox.run("resume b --export-json e.json").exits(0);
    assert_eq!(sandbox.json("e.json")["results"][0]["command"], "./app");
}

#[test]
fn the_export_of_a_bundle_without_a_ledger_is_still_brought_up_to_date() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 2 --bundle b --export-json e.json true")
        .exits(0);
    fs::remove_file(sandbox.path("b/.benchgate-files.json")).unwrap();
    sandbox.run("resume b -r 3").exits(0);
    assert_eq!(
        sandbox.json("e.json")["results"][0]["times"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn a_name_that_benchgate_chooses_replaces_only_what_it_wrote() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 10 --bundle b true").exits(0);
    for (arguments, file) in [
        ("report b --out out", "out/suite.toml"),
        ("report b --out out", "out/time.csv"),
        ("report b --out out", "out/charts/time-tools.svg"),
        ("compare b b --out out", "out/trend.svg"),
        (
            "render-charts --csv b/time.csv --out out",
            "out/time-wall.svg",
        ),
        ("init", "benchgate.schema.json"),
    ] {
        let _ = fs::remove_dir_all(sandbox.path("out"));
        sandbox.write(file, "mine");
        let before = tree(&sandbox.path(""));
        sandbox
            .run(arguments)
            .exits(2)
            .says(file)
            .says("Move it away");
        assert_eq!(tree(&sandbox.path("")), before, "{arguments}");

        fs::remove_file(sandbox.path(file)).unwrap();
        sandbox.run(arguments).exits(0);
        let _ = fs::remove_file(sandbox.path("benchgate.toml"));
        sandbox.run(arguments).exits(0);

        sandbox.write(file, "edited");
        let _ = fs::remove_file(sandbox.path("benchgate.toml"));
        sandbox.run(arguments).exits(2);
        assert_eq!(sandbox.read(file), "edited");
    }
}

#[test]
fn prune_keeps_a_bundle_that_holds_any_file_of_the_users() {
    let sandbox = Sandbox::new();
    sandbox
        .run("time -r 1 --export-json e.json true false")
        .exits(1);
    let shelf = sandbox.root().join("state/time");
    let bundle = fs::read_dir(&shelf)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    sandbox.run("resume latest --force").exits(1);
    for name in [
        "notes.md",
        "charts/mine.svg",
        "logs/mine.txt",
        "backup/displaced/1/file",
        ".hidden",
    ] {
        let file = bundle.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, "mine").unwrap();
        let before = tree(&shelf);
        sandbox
            .run("prune --keep 0")
            .exits(0)
            .says(&format!("it holds {name}"));
        assert_eq!(tree(&shelf), before);
        fs::remove_file(file).unwrap();
    }
    sandbox
        .run("prune --keep 0")
        .exits(0)
        .says("Removed 1 of 1");
    assert!(!bundle.exists());
}

#[test]
fn nothing_outside_a_copy_changes_through_a_link_of_the_revision() {
    let other = "git init -q ../other; cd ../other; commit a; commit b; echo 'only copy' > notes; cd ../work";
    for in_its_place in [
        "git clone -q ../other lib; echo x > lib/notes",
        "mkdir lib; echo x > lib/notes",
    ] {
        let start =
            format!("{other}; ln -s \"$PWD/../other\" lib; commit linked; rm lib; {in_its_place}");
        let Some(project) = Project::with(&start) else {
            return;
        };
        let before = tree(&project.0.root().join("other"));
        project
            .run("diff --base HEAD -r 1 --bundle b 'cat cost'")
            .exits(0);
        assert_eq!(
            tree(&project.0.root().join("other")),
            before,
            "{in_its_place}"
        );
    }
}

#[test]
fn the_output_of_a_command_follows_no_link_out_of_its_copy() {
    let Some(project) = Project::with(
        "mkdir ../out; echo mine > ../out/file; ln -s \"$PWD/../out\" out; commit link",
    ) else {
        return;
    };
    for key in [
        "sink_file = 'out/file'",
        "output_file = 'out/file'\ncount_rows = true",
    ] {
        let tool = "[[tool]]\nid = 'a'\nrevision = 'HEAD'";
        let suite = format!(
            "format = 1\n{tool}\n[[stage]]\nid = 's'\n{key}\n[[stage.case]]\nid = 'c'\nrun.a = 'true'"
        );
        project.0.write("benchgate.toml", &suite);
        project
            .run("run --auto -r 1 --bundle b")
            .exits(1)
            .says("leads out of its private copy");
        assert_eq!(project.0.read("../out/file"), "mine\n");
    }
}

#[test]
fn the_runs_own_output_is_no_edit_of_the_work_tree() {
    let Some(project) = Project::with("cost 2000") else {
        return;
    };
    project
        .run("diff --base HEAD -r 2 -L n 1,2 --output './out-{n}.txt' --bundle b --allow no_own_file 'date +%N{n}'")
        .exits(0);
    project.0.run("resume b -r 3").exits(0);
    assert_eq!(Results::of(&project.0).cells()[0]["rounds"], 3);
}

#[test]
fn no_signal_leaves_a_temporary_file_while_git_is_asked() {
    for signal in [Signal::TERM, Signal::HUP, Signal::KILL] {
        let Some(project) = Project::with("cost 2000") else {
            return;
        };
        let sandbox = &project.0;
        write_program(sandbox, "git", "echo some; touch asked; sleep 999");
        let path = format!(
            "{}:{}",
            sandbox.path("").display(),
            std::env::var("PATH").unwrap()
        );
        let mut run = Background::of(sandbox, sandbox.command("diff -r 1 true").env("PATH", path));
        wait_for_file(sandbox, "asked");
        run.signal(signal);
        run.finish();
        crate::watch::wait_until_nothing_runs(sandbox);
        assert_eq!(
            fs::read_dir(sandbox.root().join("temp")).unwrap().count(),
            0
        );
    }
}

#[test]
fn a_cleanup_that_failed_is_never_called_put_back() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .run("time -r 2 --bundle b -c false true")
        .exits(1)
        .says("The host may not be as it was found");
    assert!(!ran.stdout.contains("was put back"), "{}", ran.stdout);
    assert_eq!(Results::of(&sandbox).0["host_restored"], false);
    sandbox
        .run("restore b")
        .exits(3)
        .says("the cleanup of commands failed");
    sandbox.run("time -r 1 true").exits(0).says("was put back");
}

#[test]
fn a_summary_for_a_pull_request_mentions_nobody_and_fits_a_comment() {
    let long_subject =
        "printf 'e\\314\\201%.0s' $(seq 40000) > ../subject; cost 3; git commit -qaF ../subject";
    let Some(project) = Project::with(&format!(
        "cost 2; git commit -qam 'thanks @cat, #1 www.x.example'; {long_subject}"
    )) else {
        return;
    };
    for command in [
        "diff --base HEAD~2 --head HEAD~1",
        "log HEAD -L a 1,2,3,4,5,6,7,8 -L b 1,2,3,4,5,6,7,8",
    ] {
        project
            .run(&format!(
                "{command} -r 1 --bundle b --export-markdown ../summary 'cat cost'"
            ))
            .exits(0);
        let summary = project.0.read("../summary");
        let prose = String::from_iter(summary.split('`').step_by(2));
        assert!(
            summary.contains("@cat")
                && summary.len() <= 65_536
                && summary.ends_with("</details>\n"),
            "{summary}"
        );
        assert!(
            ["@cat", "#1", "www."]
                .iter()
                .all(|live| !prose.contains(live)),
            "{summary}"
        );
    }
}

#[test]
fn a_later_command_spares_what_the_run_has_read() {
    let sandbox = Sandbox::new();
    sandbox.write("rows", "1\n");
    sandbox.write("notes", "mine");
    sandbox
        .run("time -r 2 --export-json base.json 'cat notes -'")
        .exits(0);
    sandbox
        .run("time -r 2 --bundle b --baseline base.json --input rows 'cat notes -'")
        .exits(0);
    for command in [
        "resume b -r 3 --export-json",
        "report b --export-json",
        "compare b b --export-bmf",
    ] {
        for file in ["base.json", "rows", "notes"] {
            let before = sandbox.read(file);
            sandbox
                .run(&format!("{command} {file}"))
                .exits(2)
                .says("would be overwritten");
            assert_eq!(sandbox.read(file), before, "{command} {file}");
        }
    }
    sandbox.run("report b --export-json new.json").exits(0);
}

#[test]
fn a_file_that_any_command_names_is_not_lost_to_an_output() {
    let sandbox = Sandbox::new();
    sandbox.write("2.txt", "mine");
    let suite = |name: &str, run: &str| {
        let stage = "[[stage]]\nid = 's'\nrounds = 2\n[[stage.case]]\nid = 'c'";
        let text = format!("format = 1\n[vars]\nf = '2.txt'\n{stage}\nrun.a = {{ {run} }}");
        sandbox.write(name, &text);
    };
    suite(
        "var.toml",
        r#"shell = 'wc "$BG_VAR_F"', sink_file = '{{var.f}}'"#,
    );
    suite(
        "round.toml",
        "command = 'cat', input = '2.txt', sink_file = '{{round}}.txt'",
    );
    for arguments in [
        "time --output ./2.txt -s 'test -s 2.txt' true",
        r#"time --output ./2.txt -S 'cat "$PWD/2.txt"'"#,
        "time --export-csv 2.txt -c 'wc 2.txt' true",
        "time --export-csv 2.txt --conclude 'wc 2.txt' true",
        "run var.toml --auto",
        "run round.toml --auto",
    ] {
        sandbox.run(arguments).exits(2).says("would be overwritten");
        assert_eq!(sandbox.read("2.txt"), "mine", "{arguments}");
    }
}

#[test]
fn an_export_spares_a_file_that_the_build_names() {
    let Some(project) = Project::with("echo mine > notes; commit notes") else {
        return;
    };
    project
        .run("diff --base HEAD~ -r 1 --build 'cat notes' --export-markdown notes true")
        .exits(2)
        .says("a file that a command names");
    assert_eq!(project.0.read("notes"), "mine\n");
}

#[test]
fn a_line_that_names_its_own_output_works_every_time() {
    let sandbox = Sandbox::new();
    for arguments in [
        "time -r 1 --export-json r.json -p 'rm -f r.json' true",
        "time -r 1 --export-csv results 'echo results'",
        "time -r 1 --output ./a --conclude 'test -s a' 'echo 1'",
        "time -r 1 --output ./b -p 'rm -f b' 'echo 1'",
        "time -r 1 --output ./c -s 'rm -f c' 'echo 1'",
        "time -r 1 --output ./d 'echo d'",
    ] {
        for _ in 0..2 {
            let ran = sandbox.run(arguments).exits(0);
            assert!(!ran.stdout.contains("is kept as"), "{}", ran.stdout);
        }
    }
    sandbox.run("report latest --export-csv d.csv").exits(0);
    sandbox
        .run("time -r 1 --export-csv d.csv 'echo d.csv'")
        .exits(0);
    sandbox
        .run("time -r 1 --input results --export-csv results cat")
        .exits(2);
    sandbox.write("results", "edited");
    sandbox
        .run("time -r 1 --export-csv results 'echo results'")
        .exits(2);
}

#[test]
fn what_a_hook_may_have_wanted_of_an_output_file_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write("out", "mine");
    sandbox
        .run("time -r 1 --output ./out --conclude 'test -s out' 'echo 1'")
        .exits(0)
        .says("is kept as");
    let kept = tree(&sandbox.root().join("state/displaced"));
    assert!(kept.values().any(|file| file.contains("mine")), "{kept:?}");
}

#[test]
fn an_export_into_a_resource_is_refused() {
    let sandbox = Sandbox::with_suite(
        "[[resource]]\nid = 'r'\npath = 'kept'\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = 'true'",
    );
    sandbox.write("kept/notes", "mine");
    sandbox
        .run("run --auto --export-json kept/new.json")
        .exits(2)
        .says("part of a resource");
}

#[test]
fn a_folder_without_a_ledger_is_a_report_only_if_it_has_all_of_one() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 --bundle b true").exits(0);
    sandbox.write("mine/benchmarks.json", &sandbox.read("b/benchmarks.json"));
    sandbox.write("mine/env.md", "mine");
    sandbox.run("report b --out mine").exits(2);
    assert_eq!(sandbox.read("mine/env.md"), "mine");

    sandbox.run("report b --out old").exits(0);
    fs::remove_file(sandbox.path("old/.benchgate-files.json")).unwrap();
    sandbox.run("report b --out old").exits(0);
}

#[test]
fn a_small_edit_makes_a_chart_or_a_schema_the_users() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 --bundle b true").exits(0);
    for (arguments, file, word) in [
        ("compare b b --out out", "out/trend.svg", "Trend"),
        (
            "render-charts --csv b/time.csv --out out",
            "out/time-wall.svg",
            "Medians",
        ),
        ("init", "benchgate.schema.json", "required"),
    ] {
        sandbox.run(arguments).exits(0);
        let _ = fs::remove_file(sandbox.path("benchgate.toml"));
        let edited = sandbox.read(file).replacen(word, "mine", 1);
        sandbox.write(file, &edited);
        sandbox.run(arguments).exits(2).says("Move it away");
        assert_eq!(sandbox.read(file), edited);
    }
}

#[test]
fn prune_keeps_a_bundle_that_holds_a_copy_of_a_chart_or_an_edited_one() {
    let sandbox = Sandbox::new();
    sandbox.run("time -r 2 true").exits(0);
    let mut shelf = fs::read_dir(sandbox.root().join("state/time")).unwrap();
    let charts = shelf.next().unwrap().unwrap().path().join("charts");
    let chart = fs::read_to_string(charts.join("time-tools.svg")).unwrap();
    let edited = chart.replace("</svg>", "<text>mine</text></svg>");
    let (unsealed, _) = edited.rsplit_once("</svg>").unwrap();
    for (name, text) in [
        ("for-talk.svg", edited.as_str()),
        ("for-talk.svg", unsealed),
        ("time-tools.svg", edited.as_str()),
    ] {
        fs::write(charts.join(name), text).unwrap();
        sandbox
            .run("prune --keep 0")
            .says(&format!("it holds charts/{name}"));
        fs::remove_file(charts.join(name)).unwrap();
    }
}
