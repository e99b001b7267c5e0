//! The fixture: an independent repository that holds exactly one tree, and each tool's copy of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::git::{Finish, NO_FILE, git};
use super::layout::{Checkout, Facts, PAYLOAD, Tool, Work, cannot, remove_folder};
use super::source::{GENERATED_FOLDERS, Resolved, Source, SourceTree};
use super::{Driven, manifest, riftri};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Tree {
    /// One incompressible file of 32 MiB
    Payload,
    /// The source's tree
    Full,
    /// The source's tree, and what Git's own sparse checkout of it holds
    Sparse,
}

const AUTHOR: &str = "benchgate <benchgate@localhost> 0 +0000";

pub fn create(work: &Work, tree: Tree, source: &Source) -> Result<()> {
    let Resolved {
        tree: source_tree,
        sparse_dir,
    } = if tree == Tree::Payload {
        Resolved {
            tree: None,
            sparse_dir: None,
        }
    } else {
        source.resolve()?
    };
    let (root, fixture) = (work.root(), work.fixture());
    fs::create_dir(&root).with_context(cannot("make", &root))?;
    let format = if source_tree.as_ref().is_some_and(|tree| tree.id.len() == 64) {
        "sha256"
    } else {
        "sha1"
    };
    git(
        &root,
        &[
            "init",
            "--template=",
            "--initial-branch=main",
            "--object-format",
            format,
            "fixture",
        ],
    )
    .finish()?;
    match &source_tree {
        Some(source_tree) => copy_tree(source_tree, &fixture)?,
        None => generate(tree, &fixture)?,
    }
    let id = git(&fixture, &["rev-parse", "HEAD^{tree}"]).finish()?;
    if let Some(source_tree) = source_tree {
        ensure!(
            id == source_tree.id,
            "the fixture's tree is {id}, and the source's is {}",
            source_tree.id
        );
    }
    configure(&fixture)?;
    turn_off_attributes(&fixture)?;
    manifest::record(&fixture, &work.manifest(Checkout::Full))?;
    if let Some(folder) = sparse_dir.as_ref().filter(|_| tree == Tree::Sparse) {
        record_sparse_checkout(work, folder)?;
    }
    let platform = format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let facts = serde_json::to_vec(&Facts {
        tree: id,
        sparse_dir,
        platform,
    })?;
    fs::write(work.facts_file(), facts).with_context(cannot("write", &work.facts_file()))
}

/// Copies the objects themselves. An archive or a checkout would apply the tree's attributes and ignore rules.
fn copy_tree(source: &SourceTree, fixture: &Path) -> Result<()> {
    let mut pack = git(
        &source.repository,
        &[
            "pack-objects",
            "--quiet",
            "--revs",
            "--window=0",
            "--stdout",
        ],
    );
    let mut pack = pack.stdin(Stdio::piped()).stdout(Stdio::piped()).start()?;
    writeln!(pack.stdin.take().context("no pipe")?, "{}", source.id)?;
    let indexed = git(fixture, &["index-pack", "--stdin"])
        .stdin(pack.stdout.take().context("no pipe")?)
        .finish();
    let packed = pack.wait()?.success();
    indexed.context("cannot copy the source's objects")?;
    ensure!(
        packed,
        "cannot read the source's objects. Use a complete clone."
    );
    let identity = [
        "-c",
        "user.name=benchgate",
        "-c",
        "user.email=benchgate@localhost",
    ];
    let commit = git(fixture, &identity)
        .args(["commit-tree", "-m", "Fixture", &source.id])
        .finish()?;
    git(fixture, &["update-ref", "HEAD", &commit])
        .finish()
        .map(drop)
}

fn generate(tree: Tree, fixture: &Path) -> Result<()> {
    let mut import = git(
        fixture,
        &["-c", "core.compression=0", "fast-import", "--quiet"],
    );
    let mut import = import
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .start()?;
    let written = write_commit(
        tree,
        BufWriter::new(import.stdin.take().context("no pipe")?),
    );
    // If Git has failed, its reason says more than the broken pipe does.
    let output = import.wait_with_output()?;
    ensure!(
        output.status.success(),
        "`git fast-import` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(written?)
}

/// The seed is fixed, so that every run measures the same tree.
fn write_commit(tree: Tree, mut stream: impl Write) -> io::Result<()> {
    writeln!(
        stream,
        "commit refs/heads/main\ncommitter {AUTHOR}\ndata 7\nFixture"
    )?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut add_noise = |path: &str, kibibytes: usize| {
        writeln!(stream, "M 100644 inline {path}\ndata {}", kibibytes << 10)?;
        let mut piece = [0; 1024];
        (0..kibibytes).try_for_each(|_| {
            random.fill(&mut piece);
            stream.write_all(&piece)
        })
    };
    if tree == Tree::Payload {
        add_noise(PAYLOAD, 32 << 10)?;
        return stream.flush();
    }
    for number in 0..400 {
        let folder = GENERATED_FOLDERS[number % GENERATED_FOLDERS.len()];
        add_noise(
            &format!("{folder}/part-{}/file-{number}.bin", number % 5),
            1 + number * 7 % 31,
        )?;
    }
    let others = [
        ("100755", "run.sh", "#!/bin/sh\n"),
        ("120000", "latest", "run.sh"),
        ("100644", "docs/größe.txt", "1\n"),
    ];
    for (mode, path, text) in others {
        writeln!(
            stream,
            "M {mode} inline {path}\ndata {}\n{text}",
            text.len()
        )?;
    }
    stream.flush()
}

pub fn has_attributes(repository: &Path) -> Result<bool> {
    let mut found = false;
    git(repository, &["ls-tree", "-r", "-z", "--name-only", "HEAD"]).each_record(|path| {
        found |= path.ends_with(b".gitattributes");
        Ok(())
    })?;
    Ok(found)
}

fn configure(repository: &Path) -> Result<()> {
    git(repository, &["config", "core.excludesFile", NO_FILE]).finish()?;
    git(repository, &["config", "core.longPaths", "true"])
        .finish()
        .map(drop)
}

/// Makes a checkout hold each blob's own bytes, whatever the user's files and the tree's attributes say.
fn turn_off_attributes(repository: &Path) -> Result<()> {
    git(repository, &["config", "core.attributesFile", NO_FILE]).finish()?;
    if has_attributes(repository)? {
        fs::create_dir_all(repository.join(".git/info"))?;
        fs::write(
            repository.join(".git/info/attributes"),
            "* -text -ident !eol !filter !working-tree-encoding\n",
        )?;
    }
    Ok(())
}

/// Asks ordinary Git what a sparse view must hold.
fn record_sparse_checkout(work: &Work, folder: &str) -> Result<()> {
    let view = work.root().join("ordinary");
    git(&work.fixture(), &["worktree", "add", "--detach"])
        .arg(&view)
        .arg("HEAD")
        .finish()?;
    git(
        &view,
        &[
            "sparse-checkout",
            "set",
            "--cone",
            "--skip-checks",
            "--",
            folder,
        ],
    )
    .finish()?;
    manifest::narrow(
        &work.manifest(Checkout::Full),
        &view,
        &work.manifest(Checkout::Sparse),
    )?;
    let listing = File::create(work.sparse_listing())?;
    let listed = git(&view, &["ls-files", "-t", "-z"])
        .stdout(listing)
        .start()?
        .wait()?;
    ensure!(
        listed.success(),
        "git could not list its own sparse checkout"
    );
    remove_folder(&view)
}

pub fn prepare(driven: &Driven) -> Result<()> {
    let workshop = &driven.workshop;
    let repository = workshop.repository();
    fs::create_dir_all(workshop.views()).with_context(cannot("make", &workshop.views()))?;
    let mut clone = git(&workshop.root(), &["clone", "--template=", "--no-checkout"]);
    clone.arg(workshop.work.fixture()).arg("repo").finish()?;
    configure(&repository)?;
    match workshop.tool {
        // It refuses a repository whose attributes are overridden.
        Tool::Riftri | Tool::RiftriCandidate => {
            // It is made for the repositories that people work in, and those have their files.
            git(&repository, &["reset", "--hard"]).finish()?;
            riftri::enable(driven)
        }
        Tool::Git | Tool::Reflink | Tool::Overlay => turn_off_attributes(&repository),
    }
}
