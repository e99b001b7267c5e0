//! The fixture: an independent repository that holds exactly one tree, and each tool's copy of it.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::git::{NO_FILE, RunCommand, git, has_attributes, sparse_checkout_arguments};
use super::layout::{Checkout, Driver, Facts, PAYLOAD, WorkFolder, cannot, remove_folder};
use super::source::{GENERATED_FOLDERS, Resolved, Source, SourceTree};
use super::{manifest, riftri};

/// The kinds of tree that a fixture can hold.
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

/// How many hexadecimal digits an object id has in a SHA-256 repository.
const SHA256_ID_LENGTH: usize = 64;

/// Makes the work folder, with the fixture, its manifests and its facts.
pub fn create(work: &WorkFolder, tree: Tree, source: &Source) -> Result<()> {
    let resolved = match tree {
        Tree::Payload => Resolved::default(),
        Tree::Full | Tree::Sparse => source.resolve()?,
    };
    let root = work.root();
    fs::create_dir(&root).with_context(cannot("make", &root))?;
    let tree_id = make_repository(work, tree, resolved.tree.as_ref())?;
    let fixture = work.fixture();
    configure(&fixture)?;
    turn_off_attributes(&fixture)?;
    manifest::record(&fixture, &work.manifest(Checkout::Full))?;
    if tree == Tree::Sparse
        && let Some(folder) = &resolved.sparse_dir
    {
        record_sparse_checkout(work, folder)?;
    }
    let facts = Facts {
        tree: tree_id,
        sparse_dir: resolved.sparse_dir,
        platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
    };
    let path = work.facts_file();
    fs::write(&path, serde_json::to_vec(&facts)?).with_context(cannot("write", &path))
}

/// Makes the fixture's repository from the source's tree or a generated one, and returns the tree's
/// id.
fn make_repository(work: &WorkFolder, tree: Tree, source: Option<&SourceTree>) -> Result<String> {
    let is_sha256 = source.is_some_and(|source| source.id.len() == SHA256_ID_LENGTH);
    let object_format = if is_sha256 { "sha256" } else { "sha1" };
    let mut init = git(
        &work.root(),
        &["init", "--template=", "--initial-branch=main"],
    );
    init.args(["--object-format", object_format, "fixture"])
        .run_to_end()?;
    let fixture = work.fixture();
    match source {
        Some(source) => copy_tree(source, &fixture)?,
        None => generate(tree, &fixture)?,
    }
    let id = git(&fixture, &["rev-parse", "HEAD^{tree}"]).run_to_end()?;
    if let Some(source) = source {
        ensure!(
            id == source.id,
            "the fixture's tree is {id}, and the source's is {}",
            source.id
        );
    }
    Ok(id)
}

/// Copies the objects themselves. An archive or a checkout would apply the tree's attributes and
/// ignore rules.
fn copy_tree(source: &SourceTree, fixture: &Path) -> Result<()> {
    let mut pack = git(&source.repository, &["pack-objects", "--quiet"])
        .args(["--revs", "--window=0", "--stdout"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .start()?;
    let mut requests = pack.stdin.take().context("no pipe")?;
    writeln!(requests, "{}", source.id)?;
    // Git starts to pack at the end of its input.
    drop(requests);
    let objects = pack.stdout.take().context("no pipe")?;
    let indexed = git(fixture, &["index-pack", "--stdin"])
        .stdin(objects)
        .run_to_end();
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
        .run_to_end()?;
    git(fixture, &["update-ref", "HEAD", &commit]).run_to_end()?;
    Ok(())
}

fn generate(tree: Tree, fixture: &Path) -> Result<()> {
    let arguments = ["-c", "core.compression=0", "fast-import", "--quiet"];
    let mut import = git(fixture, &arguments)
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .start()?;
    let stream = import.stdin.take().context("no pipe")?;
    let written = write_commit(tree, BufWriter::new(stream));
    // If Git has failed, its reason says more than the broken pipe does.
    let output = import.wait_with_output()?;
    ensure!(
        output.status.success(),
        "`git fast-import` failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(written?)
}

/// Writes a generated tree as a commit for `git fast-import`. The seed is fixed, so that every run
/// measures the same tree.
fn write_commit(tree: Tree, mut stream: impl Write) -> io::Result<()> {
    writeln!(
        stream,
        "commit refs/heads/main\ncommitter {AUTHOR}\ndata 7\nFixture"
    )?;
    let mut random = fastrand::Rng::with_seed(1);
    if tree == Tree::Payload {
        write_random_file(&mut stream, &mut random, PAYLOAD, 32 << 10)?;
        return stream.flush();
    }
    for number in 0..400 {
        let folder = GENERATED_FOLDERS[number % GENERATED_FOLDERS.len()];
        let path = format!("{folder}/part-{}/file-{number}.bin", number % 5);
        let kibibytes = 1 + number * 7 % 31;
        write_random_file(&mut stream, &mut random, &path, kibibytes)?;
    }
    write_text_file(&mut stream, "100755", "run.sh", "#!/bin/sh\n")?;
    write_text_file(&mut stream, "120000", "latest", "run.sh")?;
    write_text_file(&mut stream, "100644", "docs/größe.txt", "1\n")?;
    stream.flush()
}

fn write_random_file(
    stream: &mut impl Write,
    random: &mut fastrand::Rng,
    path: &str,
    kibibytes: usize,
) -> io::Result<()> {
    writeln!(stream, "M 100644 inline {path}\ndata {}", kibibytes << 10)?;
    let mut piece = [0; 1024];
    for _ in 0..kibibytes {
        random.fill(&mut piece);
        stream.write_all(&piece)?;
    }
    Ok(())
}

fn write_text_file(stream: &mut impl Write, mode: &str, path: &str, text: &str) -> io::Result<()> {
    let length = text.len();
    writeln!(stream, "M {mode} inline {path}\ndata {length}\n{text}")
}

fn configure(repository: &Path) -> Result<()> {
    git(repository, &["config", "core.excludesFile", NO_FILE]).run_to_end()?;
    git(repository, &["config", "core.longPaths", "true"]).run_to_end()?;
    Ok(())
}

/// Makes a checkout hold each blob's own bytes, whatever the user's files and the tree's attributes
/// say.
fn turn_off_attributes(repository: &Path) -> Result<()> {
    git(repository, &["config", "core.attributesFile", NO_FILE]).run_to_end()?;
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
fn record_sparse_checkout(work: &WorkFolder, folder: &str) -> Result<()> {
    let view = work.root().join("ordinary");
    git(&work.fixture(), &["worktree", "add", "--detach"])
        .arg(&view)
        .arg("HEAD")
        .run_to_end()?;
    git(&view, &sparse_checkout_arguments(folder)).run_to_end()?;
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

/// Gives a tool its own clone of the fixture, and a folder for its views.
pub fn prepare(driver: &Driver) -> Result<()> {
    let tool_folder = &driver.tool_folder;
    let repository = tool_folder.repository();
    fs::create_dir_all(tool_folder.views()).with_context(cannot("make", &tool_folder.views()))?;
    let mut clone = git(
        &tool_folder.root(),
        &["clone", "--template=", "--no-checkout"],
    );
    clone
        .arg(tool_folder.work.fixture())
        .arg("repo")
        .run_to_end()?;
    configure(&repository)?;
    // Riftri refuses a repository whose attributes are overridden.
    if !tool_folder.tool.is_riftri() {
        return turn_off_attributes(&repository);
    }
    // Riftri is made for the repositories that people work in, and those have their files.
    git(&repository, &["reset", "--hard"]).run_to_end()?;
    riftri::enable(driver)
}
