//! The bundle and the suite of each released format, which every later version must open.

use std::path::Path;

use serde_json::Value;

use crate::support::Sandbox;

/// A sandbox that holds a copy of `suite.toml` and `bundle`.
pub fn format_1() -> Sandbox {
    copy_of("format-1")
}

fn copy_of(fixture: &str) -> Sandbox {
    let (sandbox, folder) = (
        Sandbox::new(),
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures")
            .join(fixture),
    );
    let entries = walkdir::WalkDir::new(&folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    for file in entries.filter(|path| path.is_file()) {
        sandbox.write(
            file.strip_prefix(&folder).unwrap().to_str().unwrap(),
            &std::fs::read_to_string(&file).unwrap(),
        );
    }
    sandbox
}

/// A later version may add keys. It may not drop or change one.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(old) => old
            .iter()
            .for_each(|(key, old)| assert_keeps(&new[key], old, &format!("{place}/{key}"))),
        Value::Array(old) => {
            assert_eq!(new.as_array().map(Vec::len), Some(old.len()), "{place}");
            old.iter().enumerate().for_each(|(index, old)| {
                assert_keeps(&new[index], old, &format!("{place}/{index}"))
            });
        }
        // Logarithms differ between systems in the last digit.
        Value::Number(old) => {
            let (new, old) = (new.as_f64().unwrap_or(f64::NAN), old.as_f64().unwrap());
            assert!(
                (new - old).abs() <= old.abs() * 1e-12,
                "{place}: {new}, and it was {old}"
            );
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn a_bundle_of_format_1_opens_whole() {
    let sandbox = format_1();
    sandbox
        .run("replay bundle")
        .says("33× slower [6.9, 45]")
        .says("exit 3 in round 1: it broke");
    sandbox
        .run("compare bundle bundle")
        .exits(0)
        .says("copy.v1");
    sandbox.run("report bundle --out again").exits(0);
    assert_keeps(
        &sandbox.json("again/benchmarks.json"),
        &sandbox.json("bundle/benchmarks.json"),
        "",
    );
    let header = |file: &str| sandbox.read(file).lines().next().unwrap().to_owned();
    assert!(header("again/speed.csv").starts_with(&header("bundle/speed.csv")));
}

#[test]
fn the_bundles_with_every_later_feature_open_whole() {
    let sandbox = copy_of("every-feature");
    for (bundle, words) in [
        ("bundle", "grows as width to the power 2.00"),
        ("search", "than its parent"),
    ] {
        sandbox
            .run(&format!("replay {bundle}"))
            .exits(0)
            .says(words);
        sandbox
            .run(&format!("report {bundle} --out again-{bundle}"))
            .exits(0);
        let [new, old] =
            ["again-", ""].map(|start| sandbox.json(&format!("{start}{bundle}/benchmarks.json")));
        assert_keeps(&new, &old, bundle);
    }
    let page = sandbox.read("again-bundle/benchmarks.html");
    assert!(
        [
            "Words of the operator.",
            "bottom left is better",
            "speed-up",
            "Under test: a."
        ]
        .iter()
        .all(|it| page.contains(it))
    );
}

#[cfg(unix)]
#[test]
fn a_suite_of_format_1_gives_the_same_cells() {
    let sandbox = format_1();
    sandbox.run("run suite.toml --auto --bundle again").exits(1);
    let cells = |bundle: &str| {
        let keys = [
            "stage",
            "benchmark_id",
            "tool",
            "target",
            "parameters",
            "status",
            "rounds",
            "rows",
        ];
        let results = sandbox.json(&format!("{bundle}/benchmarks.json"));
        Vec::from_iter(
            results["results"]
                .as_array()
                .unwrap()
                .iter()
                .map(|cell| keys.map(|key| cell[key].clone())),
        )
    };
    assert_eq!(cells("again"), cells("bundle"));
    assert!(!sandbox.path("cache").exists() && !sandbox.path("mode.txt").exists());
}

/// The fixture's host, as its run left it when everything was killed in the third round.
#[cfg(unix)]
pub fn left_unrestored() -> Sandbox {
    use sha2::{Digest, Sha256};

    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1-unrestored");
    let (user, group) = (
        rustix::process::geteuid().as_raw(),
        rustix::process::getegid().as_raw(),
    );
    let recorded = |name: &Path| std::fs::read_to_string(folder.join(name)).unwrap();
    let for_this_host = |text: String| {
        text.replace(
            "/tmp/sandbox",
            sandbox.root().canonicalize().unwrap().to_str().unwrap(),
        )
        .replace(
            "\"bench\"",
            &format!("{:?}", sysinfo::System::host_name().unwrap()),
        )
        .replace("\"owner\":[0,0]", &format!("\"owner\":[{user},{group}]"))
        .replace("owner 0:0", &format!("owner {user}:{group}"))
    };
    let index = recorded(Path::new("bundle/backup/2/index.json"));
    let [old_hash, new_hash] =
        [index.clone(), for_this_host(index)].map(|index| hex::encode(Sha256::digest(index)));
    for entry in walkdir::WalkDir::new(&folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        let name = entry.path().strip_prefix(&folder).unwrap();
        let place = name
            .to_str()
            .unwrap()
            .replace("bundle/", "b/")
            .replace("unrestored", "../state/unrestored");
        sandbox.write(
            &place,
            &for_this_host(recorded(name)).replace(&old_hash, &new_hash),
        );
    }
    let changes = "mkdir data cache; echo changed > data/file; ln data/file data/twin; mkfifo data/pipe; echo fast > mode";
    crate::support::finish(
        std::process::Command::new("sh")
            .args(["-ec", changes])
            .current_dir(sandbox.path("")),
    )
    .exits(0);
    sandbox
}

#[cfg(unix)]
#[test]
fn an_undo_list_of_format_1_restores_and_its_run_resumes() {
    use std::os::unix::fs::MetadataExt;

    for first in ["restore b", "resume b"] {
        let sandbox = left_unrestored();
        sandbox.run("time true").exits(2).says("benchgate restore");
        sandbox.run(first).exits(0);
        let contents =
            ["data/twin", "data/link", "data/folder/inner", "mode"].map(|name| sandbox.read(name));
        assert_eq!(
            contents,
            ["precious\n", "precious\n", "inner\n", "unusual\n"]
        );
        let [file, inner] =
            ["data/file", "data/folder/inner"].map(|name| sandbox.path(name).metadata().unwrap());
        assert_eq!(
            (file.nlink(), file.mtime(), inner.mode() & 0o777),
            (2, 1_000_000_000, 0o600)
        );
        assert!(sandbox.path("data/pipe").exists() && !sandbox.path("cache").exists());
        sandbox.run("verify b").exits(0);
        sandbox.run("resume b").exits(0);
        assert_eq!(crate::watch::events(&sandbox, "sample").len(), 4);
        sandbox.run("time -r 1 true").exits(0);
    }
}
