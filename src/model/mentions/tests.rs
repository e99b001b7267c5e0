//! Which paths are found in commands, and that a shell reads a moved one as it was meant.

use std::path::Path;

use proptest::prelude::*;

use super::*;
use crate::model::seeded::seeded;
use crate::model::{Invocation, Surroundings, quote, text_of};

fn command_of(script: &str) -> Command {
    let variables = [
        ("BG_ROOT", "/root"),
        ("HOME", "/home"),
        ("RUN", "python /root/x.py"),
    ];
    let surroundings = Surroundings {
        cwd: "/copy".to_owned(),
        env: variables
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
        ..Surroundings::default()
    };
    let words = ["sh", "-c", script].map(str::to_owned);
    Command::new(Invocation::Words(words.into()), surroundings)
}

/// The paths of a script that are not plain words, each after the first letter of its usage.
fn paths_of(script: &str) -> String {
    let mut found = Vec::new();
    for mention in command_of(script).mentions(&[]) {
        let is_word = mention.spelling == Spelling::Word && !mention.usage.is_code();
        if mention.spelling != Spelling::Searched && !is_word {
            let usage = format!("{:?}", mention.usage);
            let path = text_of(&mention.path);
            found.push(format!(
                "{}:{}",
                &usage[..1],
                path.trim_start_matches("/copy/")
            ));
        }
    }
    found.join(" ")
}

fn moved(script: &str, top: &str) -> Command {
    command_of(script).with_paths_moved(&[], |mention| {
        let within = mention.path.strip_prefix("/root").ok()?;
        mention
            .usage
            .is_code()
            .then(|| Path::new(top).join(within).components().collect())
    })
}

fn script_of(command: &Command) -> &str {
    match &command.invocation {
        Invocation::Words(words) => &words[2],
        other => panic!("{other:?}"),
    }
}

#[test]
fn paths_are_found_through_the_syntax_of_a_shell() {
    for (script, paths) in [
        (
            "./app a.txt | ./b 2>&1 >out.log <in.txt",
            "P:app D:a.txt P:b D:out.log D:in.txt",
        ),
        (
            "./app --input=a.txt -I/usr/x @b.txt",
            "P:app D:a.txt D:/usr/x D:@b.txt D:b.txt",
        ),
        ("dd if=a.bin", "D:if=a.bin D:a.bin"),
        ("(cd sub && ./a ../x.txt); ./b", "P:sub/a D:x.txt P:b"),
        ("cd $(mktemp -d); ./a /x.txt", "D:/x.txt"),
        (
            "env A=a.txt timeout -s KILL 5 taskset -c 0 ./a",
            "D:a.txt P:a",
        ),
        (r#"sh -ec "sh -c './a \"b c.txt\"'""#, "P:a D:b c.txt"),
        (
            r#""$BG_ROOT/a" $PWD/b.txt ~/c.txt "$(pwd)/d.txt" '~/e'"#,
            "P:/root/a D:b.txt D:/home/c.txt D:d.txt D:~/e",
        ),
        (
            "D=/x; $D/a ${NOT_SET_ANYWHERE:-b.txt} $NOT_SET_ANYWHERE/c",
            "D:/x P:/x/a D:b.txt",
        ),
        ("if [ -x a.sh ]; then ./a.sh; fi # ./b", "T:a.sh P:a.sh"),
        (
            "PYTHONPATH=src:/root/lib $RUN",
            "C:src C:/root/lib S:/root/x.py",
        ),
        (
            "sqlite3 db '.read /root/q.sql'",
            "D:.read /root/q.sql D:/root/q.sql",
        ),
    ] {
        assert_eq!(paths_of(script), paths, "{script}");
    }
}

#[test]
fn the_script_of_an_interpreter_is_told_from_its_data() {
    for (script, paths) in [
        ("python3.12 -X dev -u x.py -c y.py", "S:x.py D:y.py"),
        ("python -c 'import x' y.py", "D:y.py"),
        (
            r#"python -c 'open("/root/a.txt"); load("/root/lib")'"#,
            "D:/root/a.txt",
        ),
        ("python -m pkg.bench a.txt", "S:pkg/bench.py D:a.txt"),
        (
            "python -m pytest -k fast tests/x.py::test",
            "S:pytest.py S:tests/x.py",
        ),
        (".venv/bin/python < x.py", "P:.venv/bin/python S:x.py"),
        ("python x.py < in.txt", "S:x.py D:in.txt"),
        (
            "node --expose-gc -r ./hook.js x.js a.js",
            "C:hook.js S:x.js D:a.js",
        ),
        ("sh x a.txt; . ./y", "S:x D:a.txt S:y"),
        ("bash -e < x", "S:x"),
        ("java -Xmx1g -jar x.jar a.txt", "S:x.jar D:a.txt"),
        ("java -cp a.jar:lib org.Main a.txt", "C:a.jar C:lib D:a.txt"),
        ("uv run --with rich x.py a.txt", "S:x.py D:a.txt"),
        ("poetry run python x.py", "S:x.py"),
        (
            "awk -f x a.txt; awk '{ print }' b.txt",
            "S:x D:a.txt D:b.txt",
        ),
        ("make -C sub -f x all.o", "C:sub S:sub/x"),
        ("go run -tags x a.go b.go c.txt", "S:a.go S:b.go D:c.txt"),
        ("perl -Ilib -ne print a.txt", "C:lib D:a.txt"),
        ("grep python x.py", "D:x.py"),
    ] {
        assert_eq!(paths_of(script), paths, "{script}");
    }
}

#[test]
fn only_a_wildcard_outside_quotes_makes_a_pattern() {
    let mentions = command_of("cat 'a*'/*.txt 'b*'").mentions(&[]);
    let spellings: Vec<_> = mentions[2..]
        .iter()
        .map(|mention| mention.spelling.clone())
        .collect();
    assert_eq!(
        spellings,
        [Spelling::Pattern("/copy/a[*]/*.txt".into()), Spelling::Word]
    );
}

#[test]
fn code_is_moved_and_data_stays() {
    for (script, expected) in [
        (
            "/root/app /root/app > /root/log",
            "/new/app /root/app > /root/log",
        ),
        (
            r#"sh "$BG_ROOT"/x "$BG_ROOT/y""#,
            r#"sh "/new/x" "$BG_ROOT/y""#,
        ),
        ("cd /root && ./app in.txt", "cd /root && /new/app in.txt"),
        ("make --directory=/root -f x", "make --directory=/new -f x"),
        ("sh -c 'env A=1 /root/app'", "sh -c 'env A=1 /new/app'"),
        ("$RUN", "$RUN"),
    ] {
        assert_eq!(script_of(&moved(script, "/new")), expected);
    }
}

#[test]
fn a_new_path_that_a_shell_might_read_twice_is_refused() {
    let command = moved("/root/app | sh", "/a b");
    assert!(matches!(command.invocation, Invocation::Refused { .. }));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

    #[test]
    fn a_real_shell_runs_the_moved_script(
        name in r#"x[a $'"\\*;é]{0,6}"#,
        call in prop::sample::select(vec!["sh /root/s", "sh '/ro'ot/s", r#"sh "$BG_ROOT/s""#, "sh < /root/s", r"sh \/root/s"]),
        shells in 0..3,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().join(name);
        std::fs::create_dir(&top).unwrap();
        std::fs::write(top.join("s"), "echo moved").unwrap();

        let script = (0..shells).fold(call.to_owned(), |script, _| format!("sh -c {}", quote(&script)));
        let command = moved(&script, &text_of(&top));
        let output = std::process::Command::new("sh").args(["-c", script_of(&command)]).output().unwrap();
        prop_assert_eq!(output.stdout, b"moved\n", "{}", script_of(&command));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_script_can_be_scanned_and_keeps_its_data(
        rest in r#"(/root/a|sh -c |eval |cd |\$RUN|\$\{|[ $(){}'"\\;|&<>`é~*=\n-]){0,16}"#,
    ) {
        let script = format!("cat /root/data; {rest}");
        if let Invocation::Words(words) = moved(&script, "/new").invocation {
            prop_assert!(words[2].starts_with("cat /root/data; "));
        }
    }
}
