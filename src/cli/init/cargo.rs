//! The benchmarks of a Cargo project, which Cargo itself lists.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::project::{Folder, FoundCase, Project};
use crate::model::{join_words, last_lines};

/// A round of ten samples of 1 ms is enough, as there are many rounds.
const SHORT_CRITERION: &str =
    "--warm-up-time 0.004 --measurement-time 0.01 --sample-size 10 --nresamples 1001 --noplot";
const SHORT_DIVAN: &str = "--max-time 0.05";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    dependencies: Vec<Dependency>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    #[serde(rename = "req")]
    requirement: String,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
    #[serde(rename = "src_path")]
    source: PathBuf,
    #[serde(default, rename = "required-features")]
    required_features: Vec<String>,
}

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    if !folder.has("Cargo.toml") {
        return Ok(None);
    }
    let mut packages = metadata(folder)?.packages;
    let is_alone = packages.len() == 1;
    let root = folder.root.canonicalize()?;
    packages.retain(|package| {
        package
            .manifest_path
            .canonicalize()
            .is_ok_and(|path| path.starts_with(&root))
    });

    let mut project = Project {
        kind: "Cargo",
        ..Project::default()
    };
    for package in &packages {
        for target in package.targets_of_kind("bench") {
            let Some((harness, flags)) = harness_of(package, &folder.read(&target.source)) else {
                continue;
            };
            let command = command_for(package, target, is_alone);
            let id = if is_alone {
                target.name.clone()
            } else {
                format!("{}/{}", package.name, target.name)
            };

            project.cases.push(FoundCase {
                id,
                run: format!("{command}{flags}"),
                harness: Some(harness),
            });
        }
    }

    // It names no target, as an older side may lack one.
    if !project.cases.is_empty() {
        let members = if is_alone { "" } else { " --workspace" };
        project.build.push(format!("cargo bench{members} --no-run"));
    } else {
        let program = packages
            .iter()
            .flat_map(|package| package.targets_of_kind("bin"))
            .next();
        project.build.push("cargo build --release".to_owned());
        project.example = format!(
            "target/release/{} input.txt",
            program.map_or("app", |target| &target.name)
        );
    }
    Ok(Some(project))
}

fn metadata(folder: &Folder) -> Result<Metadata> {
    let mut cargo = Command::new("cargo");
    cargo.args([
        "metadata",
        "--no-deps",
        "--offline",
        "--format-version",
        "1",
    ]);
    let output = cargo.current_dir(&folder.root).output();
    let output = output.context(
        "cannot run `cargo` to list the benchmarks. Install it, or write `benchgate init starter`",
    )?;
    if !output.status.success() {
        bail!(
            "Cargo cannot read this project: {}",
            last_lines(&String::from_utf8_lossy(&output.stderr), 8)
        );
    }
    serde_json::from_slice(&output.stdout).context("cannot read what `cargo metadata` printed")
}

impl Package {
    fn targets_of_kind(&self, kind: &'static str) -> impl Iterator<Item = &Target> {
        self.targets
            .iter()
            .filter(move |target| target.kind.iter().any(|own| own == kind))
    }
}

/// The harness of a target with this source, and the words that keep its runs short.
fn harness_of(package: &Package, source: &str) -> Option<(&'static str, String)> {
    if source.contains("divan") {
        return Some(("divan", format!(" -- {SHORT_DIVAN}")));
    }
    if source.contains("criterion") {
        let mut dependencies = package.dependencies.iter();
        let is_old = dependencies.any(|it| {
            it.name == "criterion"
                && it
                    .requirement
                    .trim_start_matches(['^', '=', '~'])
                    .starts_with("0.3")
        });
        let discarding = if is_old { "" } else { " --discard-baseline" };
        return Some(("criterion", format!(" -- {SHORT_CRITERION}{discarding}")));
    }
    let is_of_libtest = source.contains("#[bench]") || source.contains("benchmark_main!");
    is_of_libtest.then(|| ("libtest", String::new()))
}

fn command_for(package: &Package, target: &Target, is_alone: bool) -> String {
    let mut words = vec!["cargo".to_owned(), "bench".to_owned()];
    if !is_alone {
        words.extend(["-p".to_owned(), package.name.clone()]);
    }
    words.extend(["--bench".to_owned(), target.name.clone()]);
    if !target.required_features.is_empty() {
        words.extend(["--features".to_owned(), target.required_features.join(",")]);
    }
    join_words(words)
}
