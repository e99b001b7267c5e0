//! A bundle is passed around, so no file of it holds a secret, and nor does an export.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::revisions::Project;
use crate::support::{Ran, Sandbox, finish};
use crate::watch::{
    Background, RUN, Results, kill_everything, vaults, wait_for_file, wait_until_nothing_runs,
    write_program,
};

const TOKEN: &str = "hunter2hunter2";
const PIN: &str = "zq7";
const EXPORTS: &str =
    "--export-json out/a --export-csv out/b --export-markdown out/c --export-orgmode out/d";

fn sandbox_with(suite: &str) -> Sandbox {
    let sandbox = Sandbox::with_suite(suite);
    fs::create_dir(sandbox.path("out")).unwrap();
    sandbox
}

fn with_variables(sandbox: &Sandbox, arguments: &str) -> Command {
    let mut command = sandbox.command(arguments);
    command.env("LOGIN", TOKEN).env("PIN", PIN);
    command
}

fn run(sandbox: &Sandbox, arguments: &str) -> Ran {
    finish(&mut with_variables(sandbox, arguments))
}

/// In the names and the bytes of the bundle's files and the exports. The start of a secret counts too.
#[track_caller]
fn assert_nowhere(sandbox: &Sandbox, secrets: &[&str]) {
    let entries = ["b", "out"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(sandbox.path(folder)))
        .flatten();
    let mut files = 0;
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let name = entry.path().strip_prefix(sandbox.root()).unwrap().display();
        let text = format!(
            "{name}\n{}",
            String::from_utf8_lossy(&fs::read(entry.path()).unwrap())
        );
        for secret in secrets {
            assert!(
                !text.contains(&secret[..secret.len().min(7)]),
                "`{secret}` is in {text}"
            );
        }
        files += 1;
    }
    assert!(files > 5);
}

/// A variable in every place that a suite has for one, with commands that print it wherever they can.
const EVERYWHERE: &str = r#"
env.GIVEN = "{{env.LOGIN}}"
env.SHORT = "{{env.PIN}}"
[[target]]
id = "t"
path = "in-{{env.LOGIN}}"
[[tool]]
id = "a"
bin = "in-{{env.LOGIN}}/app"
version = "echo {{env.LOGIN}}"
service.start.shell = 'echo "serving $GIVEN"; sleep 999'
service.ready.shell = "grep -q serving b/logs/service-a.log"
service.timeout = "1s"
[[resource]]
id = "files"
path = "in-{{env.LOGIN}}/data"
[[resource]]
id = "mode"
state = "sh -c 'cat mode' {{env.PIN}}"
restore = "sh -c 'echo \"$1\" > mode' {{env.PIN}} {{state}}"
[[stage]]
id = "s"
rounds = 2
touches = ["files", "mode"]
setup = "sh -c 'echo $GIVEN > in-$GIVEN/data/config; echo plain > in-$GIVEN/data/other; echo $GIVEN > mode' {{env.PIN}}"
cleanup = "sh -c 'echo $0 $1 > cleaned' {{env.LOGIN}} {{env.PIN}}"
[[stage.case]]
id = "c"
metric = { name = "said", text = true, regex = '(.+)' }
run.a = "{{bin}} {{env.LOGIN}} {{env.PIN}} {{target}}"
[[stage.case]]
id = "differs"
agree = "lines"
run.b = "printf '%0110d%s' 0 {{env.LOGIN}}"
run.c = "sh -c 'printf %0390d%s 0 $GIVEN >&2; exit 1'"
run.d = "echo other"
[[stage.case]]
id = "results"
harness = '(?<name>\w+) (?<value>1)'
run.b = "echo {{env.LOGIN}} 1"
"#;

fn everywhere(app: &str) -> Sandbox {
    let sandbox = sandbox_with(EVERYWHERE);
    sandbox.write(&format!("in-{TOKEN}/data/config"), "as found");
    sandbox.write("mode", "db://me:state-password@host\n");
    write_program(
        &sandbox,
        &format!("in-{TOKEN}/app"),
        &format!("echo \"$1 $2\" > got; echo $1; {app}"),
    );
    sandbox
}

#[test]
fn a_variable_stands_as_its_placeholder_and_the_commands_get_its_value() {
    let sandbox = everywhere("");
    run(&sandbox, &format!("{RUN} {EXPORTS}"))
        .exits(1)
        .says("was put back")
        .says("Kept outside the bundle");
    assert_nowhere(&sandbox, &[TOKEN, PIN, "state-password"]);
    assert_eq!(
        [sandbox.read("got"), sandbox.read("cleaned")],
        [0, 1].map(|_| format!("{TOKEN} {PIN}\n"))
    );
    let results = Results::of(&sandbox);
    assert!(
        results.cell("a")["command"]
            .as_str()
            .unwrap()
            .contains("app {{env.LOGIN}} {{env.PIN}}")
    );

    assert_eq!(
        sandbox.read("b/logs/service-a.log"),
        "serving {{env.LOGIN}}\n"
    );
    let apart = crate::watch::tree(&sandbox.root().join("state/displaced"));
    assert!(
        apart.values().any(|file| file.contains(TOKEN))
            && !apart.values().any(|file| file.contains("plain"))
    );

    run(&sandbox, "verify b").exits(0);
    sandbox.run("verify b").exits(2).says("LOGIN");
    sandbox
        .run("resume b -r 3")
        .exits(2)
        .says("the variable LOGIN is not set");
    finish(with_variables(&sandbox, "resume b -r 3").env("PIN", "1"))
        .exits(2)
        .says("PIN has another value");
    run(&sandbox, "resume b -r 3").exits(1);
    assert_eq!(Results::of(&sandbox).cell("a")["rounds"], 3);
    assert_nowhere(&sandbox, &[TOKEN, PIN, "state-password"]);
}

#[test]
fn after_a_power_loss_the_vault_has_what_the_undo_needs_and_the_bundle_has_not() {
    for is_vault_damaged in [false, true] {
        let sandbox = everywhere("touch held; sleep 999");
        if is_vault_damaged {
            // No variable could give it back.
            sandbox.write("mode", "plain\n");
        }
        let mode = sandbox.read("mode");
        let running = Background::of(&sandbox, &mut with_variables(&sandbox, RUN));
        wait_for_file(&sandbox, "held");
        kill_everything(&sandbox);
        drop(running);
        assert_nowhere(&sandbox, &[TOKEN, PIN, "state-password"]);
        if is_vault_damaged {
            fs::write(vaults(&sandbox)[0].join("restore-manifest.json"), "damage").unwrap();
            run(&sandbox, "restore b").exits(0);
        } else {
            sandbox.run("restore b").exits(0);
        }
        assert_eq!(sandbox.read("cleaned"), format!("{TOKEN} {PIN}\n"));
        assert_eq!(
            [
                sandbox.read("mode"),
                sandbox.read(&format!("in-{TOKEN}/data/config"))
            ],
            [mode, "as found".into()]
        );
        assert_nowhere(&sandbox, &[TOKEN, PIN, "state-password"]);
        assert!(vaults(&sandbox).is_empty());
    }
}

#[test]
fn a_host_that_the_launcher_has_put_back_is_not_called_changed_for_want_of_a_variable() {
    let sandbox = everywhere("touch held; sleep 999");
    let mut running = Background::of(&sandbox, &mut with_variables(&sandbox, RUN));
    wait_for_file(&sandbox, "held");
    running.signal(rustix::process::Signal::KILL);
    running.finish();
    wait_until_nothing_runs(&sandbox);

    sandbox.run("restore b").exits(0);
    assert_eq!(sandbox.json("b/benchmarks.json")["host_restored"], true);
}

#[test]
fn a_known_secret_is_recognised_through_escapes_and_quotes() {
    let secret = "hunter2 x$yz!9";
    let commands = [
        r"./app hunter2\ x\$yz\!9",
        r#"./app "hunter2 x\$yz!9""#,
        r"./app 'hunter2 x'\$yz'!9'",
        r#"sh -c "./app hunter2\\ x\\\$yz!9""#,
    ];
    for command in commands {
        for shell in ["-N", "--shell=sh"] {
            let sandbox = sandbox_with("");
            write_program(&sandbox, "app", "echo \"$1\" > got");
            let mut time = sandbox.command(&format!("time -r 1 --bundle b {EXPORTS} {shell}"));
            let ran = finish(time.arg(command).env("DB_TOKEN", secret)).exits(0);

            assert_eq!(sandbox.read("got"), format!("{secret}\n"), "{command}");
            assert!(
                !(ran.stdout + &ran.stderr).contains("hunter2"),
                "{shell} {command}"
            );
            assert_nowhere(&sandbox, &["hunter2"]);
        }
    }
}

#[test]
fn no_remark_or_refusal_quotes_a_part_of_a_secret() {
    let secret = "Xk9$hunter2xyz";
    for command in [
        format!("echo --password={secret}"),
        format!("echo x://u:{secret}@h/db"),
    ] {
        let sandbox = sandbox_with("");
        let ran = finish(sandbox.command("time -r 1 --bundle b").arg(command)).exits(0);
        assert!(!(ran.stdout + &ran.stderr).contains("hunter2"));
        assert_nowhere(&sandbox, &["hunter2"]);
    }

    let ran = Sandbox::new()
        .run(&format!("time -N 'API_TOKEN={TOKEN} true'"))
        .exits(2)
        .says("was not found");
    assert!(!ran.stderr.contains(TOKEN), "{}", ran.stderr);
}

#[test]
fn a_secret_on_the_command_line_is_read_again_from_the_environment() {
    let sandbox = sandbox_with("");
    write_program(&sandbox, "app", "echo \"$API_KEY $LEVEL $*\" >> got");
    let commands = format!("'./app {TOKEN}' './app db://me:pw9@host'");
    let flags = format!("time -r 1 --bundle b {EXPORTS} --env 'API_KEY={PIN} LEVEL=3' {commands}");
    finish(sandbox.command(&flags).env("CI_TOKEN", TOKEN))
        .exits(0)
        .says("API_KEY={{env.API_KEY}} LEVEL=3");
    assert_nowhere(&sandbox, &[TOKEN, PIN, "pw9"]);

    sandbox
        .run("resume b -r 2")
        .exits(2)
        .says("API_KEY is not set")
        .says("BENCHGATE_PASSWORD is not set");
    let variables = [
        ("API_KEY", "renewed"),
        ("CI_TOKEN", TOKEN),
        ("BENCHGATE_PASSWORD", "pw9"),
    ];
    finish(sandbox.command("resume b -r 2").envs(variables)).exits(0);
    let mut got = Vec::from_iter(sandbox.read("got").lines().map(str::to_owned));
    got.sort();
    let arguments = ["db://me:pw9@host", TOKEN];
    assert_eq!(
        got,
        ["renewed", PIN]
            .map(|key| arguments.map(|argument| format!("{key} 3 {argument}")))
            .concat()
    );
    assert_nowhere(&sandbox, &[TOKEN, PIN, "pw9"]);
}

#[test]
fn a_secret_in_a_var_is_read_again_too() {
    let sandbox = sandbox_with(
        "vars.login = ''\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = 'touch {{var.login}}'",
    );
    finish(
        sandbox
            .command(&format!("{RUN} -r 1 --set login=as-{TOKEN}"))
            .env("CI_TOKEN", TOKEN),
    )
    .exits(0);
    fs::remove_file(sandbox.path(&format!("as-{TOKEN}"))).unwrap();
    sandbox.run("resume b -r 2").exits(2).says("Set CI_TOKEN");
    finish(sandbox.command("resume b -r 2").env("CI_TOKEN", TOKEN)).exits(0);
    assert!(sandbox.path(&format!("as-{TOKEN}")).exists());
    assert_nowhere(&sandbox, &[TOKEN]);
}

#[test]
fn what_a_build_prints_is_scrubbed_in_its_log_and_in_every_report() {
    let script = r#"echo 'echo "error: $CI_TOKEN at https://ci:$(echo open)sesame@127.0.0.1/x" >&2; exit 1' > fail.sh"#;
    let Some(project) = Project::with(&format!("{script}; commit failing; cost 2; mkdir out"))
    else {
        return;
    };
    let mut command = project.0.command(&format!(
        "diff --base HEAD -r 1 --bundle b {EXPORTS} --build 'sh fail.sh' true"
    ));
    finish(command.env("CI_TOKEN", TOKEN)).exits(1);
    let log = project.0.read("b/logs/build-head.log");
    assert!(
        log.ends_with("\nerror: {{env.CI_TOKEN}} at https://ci:<hidden>@127.0.0.1/x\n"),
        "{log}"
    );
    assert_nowhere(&project.0, &[TOKEN, "opensesame"]);
}

/// Runs `time` for one round. Its `./app` notes the variable `API_TOKEN` and its arguments in `got`.
fn time_app(arguments: &[&str], variables: &[(&str, &str)]) -> Sandbox {
    let sandbox = sandbox_with("");
    write_program(&sandbox, "app", r#"printf '%s\n' "$API_TOKEN|$*" >> got"#);
    let mut command = sandbox.command(&format!("time -r 1 --bundle b {EXPORTS}"));
    command.env_remove("API_TOKEN");
    finish(command.args(arguments).envs(variables.iter().copied())).exits(0);
    sandbox
}

fn distinct_lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let mut lines: Vec<String> = sandbox.read(file).lines().map(str::to_owned).collect();
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn a_typed_secret_is_hidden_however_it_is_quoted_and_arrives_as_typed() {
    for (command, got) in [
        ("API_TOKEN='qqq1$zzzzz' ./app", "qqq1$zzzzz|"),
        ("API_TOKEN='$qqq1zzzzz' ./app", "$qqq1zzzzz|"),
        ("API_TOKEN='qqq1abcdef zzzzz' ./app", "qqq1abcdef zzzzz|"),
        (r#"API_TOKEN="qqq1\" zzzzz" ./app"#, "qqq1\" zzzzz|"),
        (r"env API_TOKEN=qqq1\ zzzzz ./app", "qqq1 zzzzz|"),
        ("env 'API_TOKEN=qqq1 zzzzz' ./app", "qqq1 zzzzz|"),
        (r#"sh -c "API_TOKEN='qqq1\$ zzzzz' ./app""#, "qqq1$ zzzzz|"),
        ("./app api_token=qqq1zzzzz", "|api_token=qqq1zzzzz"),
        ("./app 'db://u:qqq1$zzzzz@h/d'", "|db://u:qqq1$zzzzz@h/d"),
        ("./app db://u:'qqq1'@h/d", "|db://u:qqq1@h/d"),
    ] {
        let sandbox = time_app(&[command], &[]);
        assert_eq!(distinct_lines(&sandbox, "got"), [got], "{command}");
        assert_nowhere(&sandbox, &["qqq1", "zzzzz"]);
    }
}

#[test]
fn a_secret_beside_a_parameter_is_hidden_and_the_parameter_is_filled_in() {
    let variables = format!("API_TOKEN={TOKEN}{{n}} DB=db://u:pw9@h/{{n}}");
    let arguments = ["-L", "n", "1,2", "--env", &variables, "-S", "./app $DB"];
    let sandbox = time_app(&arguments, &[]);
    assert_eq!(
        distinct_lines(&sandbox, "got"),
        [1, 2].map(|n| format!("{TOKEN}{n}|db://u:pw9@h/{n}"))
    );
    assert_nowhere(&sandbox, &[TOKEN, "pw9"]);
}

#[test]
fn a_secret_in_a_parameter_is_hidden_and_its_cells_stay_apart() {
    let values = format!("db://u:{TOKEN}@h,db://u:pw8@h,db://u:pw9@h");
    let arguments = ["-L", "db", &values, "--prepare", ": {db}", "./app {db}"];
    let sandbox = time_app(&arguments, &[("CI_TOKEN", TOKEN)]);
    assert_nowhere(&sandbox, &[TOKEN, "pw8", "pw9"]);

    sandbox
        .run("resume b -r 2")
        .exits(2)
        .says("BENCHGATE_PASSWORD_2 is not set");
    let variables = [
        ("CI_TOKEN", TOKEN),
        ("BENCHGATE_PASSWORD", "pw8"),
        ("BENCHGATE_PASSWORD_2", "pw9"),
    ];
    let mut resume = sandbox.command("resume b -r 2");
    finish(resume.env_remove("API_TOKEN").envs(variables)).exits(0);
    assert_eq!(sandbox.read("got").lines().count(), 6);
    assert_eq!(
        distinct_lines(&sandbox, "got"),
        [TOKEN, "pw8", "pw9"].map(|password| format!("|db://u:{password}@h"))
    );
    assert_nowhere(&sandbox, &[TOKEN, "pw8", "pw9"]);
}

#[test]
fn a_parameter_that_stands_for_a_secret_has_its_values_hidden() {
    let arguments = ["-L", "t", TOKEN, "--env", "API_TOKEN={t}", "./app"];
    let sandbox = time_app(&arguments, &[]);
    assert_eq!(sandbox.read("got"), format!("{TOKEN}|\n"));
    assert_nowhere(&sandbox, &[TOKEN]);
}

#[test]
fn a_password_in_a_var_is_read_again_from_the_variable_that_resume_names() {
    for password in [TOKEN, "pw9"] {
        let sandbox = sandbox_with(
            "vars.url = ''\n[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nrun.a = \"sh -c 'echo {{var.url}} >> got'\"",
        );
        let address = format!("db://u:{password}@h/d");
        sandbox
            .run(&format!("{RUN} {EXPORTS} -r 1 --set url={address}"))
            .exits(0);
        sandbox
            .run("resume b -r 2")
            .exits(2)
            .says("Set BENCHGATE_PASSWORD");
        let mut resume = sandbox.command("resume b -r 2");
        finish(resume.env("BENCHGATE_PASSWORD", password)).exits(0);
        assert_eq!(distinct_lines(&sandbox, "got"), [address]);
        assert_nowhere(&sandbox, &[password]);
    }
}

#[test]
fn an_inherited_plain_word_is_no_secret() {
    let variables = [
        ("DB_PASSWORD", "postgres"),
        ("DB_URL", "db://u:postgres@h/d"),
    ];
    let sandbox = time_app(&["./app postgres"], &variables);
    assert!(sandbox.read("out/c").contains("./app postgres"));
    let mut resume = sandbox.command("resume b -r 2");
    finish(resume.env_remove("API_TOKEN").env("DB_PASSWORD", "other")).exits(0);
    assert_eq!(sandbox.read("got"), "|postgres\n|postgres\n");
}

#[test]
fn an_inherited_value_that_was_found_in_a_command_may_not_change() {
    let sandbox = time_app(&["./app postgres16"], &[("DB_PASSWORD", "postgres16")]);
    let with =
        |arguments: &str, value: &str| finish(sandbox.command(arguments).env("DB_PASSWORD", value));
    for arguments in ["resume b -r 2", "time -r 2 --bundle b './app postgres17'"] {
        with(arguments, "postgres17")
            .exits(2)
            .says("DB_PASSWORD has another value");
    }
    with("resume b -r 2", "postgres16").exits(0);
    assert!(!sandbox.read("got").contains("postgres17"));

    with("resume b --force", "postgres17").exits(0);
    with("resume b -r 3", "postgres16").exits(2);
    with("resume b -r 3", "postgres17").exits(0);
}

fn with_resource(script: &str) -> Sandbox {
    let sandbox = sandbox_with(
        "[[resource]]\nid = 'r'\npath = 'data'\n[[stage]]\nid = 's'\nrounds = 1\ntouches = ['r']\n\
         [[stage.case]]\nid = 'c'\nrun.a = 'sh script'",
    );
    sandbox.write("script", script);
    sandbox.write("data/file", "as found");
    sandbox
}

#[track_caller]
fn assert_kept_apart(sandbox: &Sandbox, secret: &str) {
    assert_eq!(sandbox.read("data/file"), "as found");
    assert_nowhere(sandbox, &[secret]);
    let apart = crate::watch::tree(&sandbox.root().join("state/displaced"));
    assert!(apart.values().any(|file| file.contains(secret)));
}

#[test]
fn a_restore_without_the_variable_keeps_its_value_out_of_the_bundle() {
    let sandbox = with_resource("echo $CI_TOKEN > data/file; touch data/$CI_TOKEN held; sleep 999");
    let running = Background::of(&sandbox, sandbox.command(RUN).env("CI_TOKEN", TOKEN));
    wait_for_file(&sandbox, "held");
    kill_everything(&sandbox);
    drop(running);
    sandbox.run("restore b").exits(0);
    assert_kept_apart(&sandbox, TOKEN);
}

#[test]
fn a_displaced_file_with_a_password_in_an_address_stays_out_of_the_bundle() {
    let sandbox = with_resource("echo url=db://u:pw9@h/d > data/file");
    sandbox.run(RUN).exits(0);
    assert_kept_apart(&sandbox, "pw9");
}

#[test]
fn the_subject_of_a_commit_is_scrubbed() {
    let script = format!(
        "cost 2; git commit -qam 'use x://u:pw9@h'; cost 3; git commit -qam {TOKEN}; mkdir out"
    );
    let Some(project) = Project::with(&script) else {
        return;
    };
    let arguments = format!("log HEAD~2..HEAD -r 1 --bundle b {EXPORTS} 'cat cost'");
    finish(project.0.command(&arguments).env("CI_TOKEN", TOKEN)).exits(0);
    assert_nowhere(&project.0, &[TOKEN, "pw9"]);
}

#[test]
fn the_password_of_an_inherited_address_is_scrubbed_on_its_own() {
    let script = format!("echo 'echo refused {TOKEN}; exit 1' > fail.sh; commit failing; cost 2");
    let Some(project) = Project::with(&script) else {
        return;
    };
    let arguments = "diff --base HEAD -r 1 --bundle b --build 'sh fail.sh' true";
    let address = format!("db://u:{TOKEN}@h/d");
    finish(project.0.command(arguments).env("DATABASE_URL", address)).exits(1);
    let log = project.0.read("b/logs/build-head.log");
    assert!(
        log.ends_with("\nrefused {{env.DATABASE_URL_PASSWORD}}\n"),
        "{log}"
    );
    assert_nowhere(&project.0, &[TOKEN]);
}
