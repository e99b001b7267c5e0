//! A bundle is passed around, so no file of it holds a secret, and nor does an export.
#![cfg(unix)]

use std::fs;
use std::process::Command;

use crate::revisions::Project;
use crate::support::{Ran, Sandbox, finish};
use crate::watch::{
    Background, RUN, Results, kill_everything, vaults, wait_for_file, write_program,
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
    assert_eq!(
        project.0.read("b/logs/build-head.log"),
        "error: {{env.CI_TOKEN}} at https://ci:<hidden>@127.0.0.1/x\n"
    );
    assert_nowhere(&project.0, &[TOKEN, "opensesame"]);
}
