//! What a view must hold: each path with its kind, size and SHA-256. It is read and written as a
//! stream.

use std::fs::{self, File, Metadata};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::git::{RunCommand, git};
use super::layout::cannot;
use crate::model::sha256_of_stream;

/// The kinds of path that a Git tree can hold.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
    /// A checkout leaves an empty folder for a submodule.
    Submodule,
}

/// An entry is one path of the tree, with what a view must hold there.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The path is kept as bytes, because a name need not be UTF-8.
    name: Vec<u8>,
    pub kind: Kind,
    pub size: u64,
    sha256: String,
}

impl Entry {
    /// Returns the entry's path, relative to the top of a view.
    pub fn path(&self) -> PathBuf {
        #[cfg(unix)]
        return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.name).into();
        #[cfg(not(unix))]
        return String::from_utf8_lossy(&self.name).split('/').collect();
    }

    fn write_to(&self, output: &mut impl Write) -> Result<()> {
        serde_json::to_writer(&mut *output, self)?;
        writeln!(output)?;
        Ok(())
    }

    fn check(&self, path: &Path) -> Result<()> {
        let metadata = fs::symlink_metadata(path).context("it is missing")?;
        let sha256 = match self.kind {
            Kind::Submodule if metadata.is_dir() => return Ok(()),
            Kind::Submodule => bail!("it is not a folder"),
            Kind::Link if metadata.is_symlink() => {
                let target = fs::read_link(path)?;
                sha256_of_stream(target.as_os_str().as_encoded_bytes())
                    .context("its link cannot be read")?
            }
            // Git for Windows writes a link as a file that holds its target.
            Kind::Link if cfg!(unix) => bail!("it is not a link"),
            Kind::Link | Kind::File | Kind::Executable => {
                self.check_file_metadata(&metadata)?;
                File::open(path)
                    .and_then(sha256_of_stream)
                    .context("it cannot be read")?
            }
        };
        ensure!(sha256 == self.sha256, "its content differs");
        Ok(())
    }

    fn check_file_metadata(&self, metadata: &Metadata) -> Result<()> {
        ensure!(metadata.is_file(), "it is not a regular file");
        if let Some(is_executable) = is_executable(metadata) {
            let should_be_executable = self.kind == Kind::Executable;
            ensure!(
                is_executable == should_be_executable,
                "its executable bit differs"
            );
        }
        ensure!(
            metadata.len() == self.size,
            "it has {} bytes, not {}",
            metadata.len(),
            self.size
        );
        Ok(())
    }
}

#[cfg(unix)]
fn is_executable(metadata: &Metadata) -> Option<bool> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Metadata) -> Option<bool> {
    None
}

/// Reads the entries of a manifest, one at a time.
pub fn entries(manifest: &Path) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
    let file = File::open(manifest).with_context(cannot("read", manifest))?;
    let lines = BufReader::new(file).lines();
    Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
}

fn create(manifest: &Path) -> Result<BufWriter<File>> {
    let file = File::create(manifest).with_context(cannot("write", manifest))?;
    Ok(BufWriter::new(file))
}

/// A running `git cat-file`, which gives the size and the content of each object that is asked for.
struct ObjectReader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl ObjectReader {
    fn start(repository: &Path) -> Result<Self> {
        let mut child = git(repository, &["cat-file", "--batch=%(objectsize)"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .start()?;
        let requests = child.stdin.take().context("no pipe")?;
        let replies = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self {
            child,
            requests,
            replies,
        })
    }

    /// Makes the entry for one record of `git ls-tree`.
    fn entry(&mut self, record: &[u8]) -> Result<Entry> {
        let fields: Vec<&[u8]> = record
            .splitn(4, |byte| matches!(byte, b' ' | b'\t'))
            .collect();
        let [mode, _type, id, name] = fields[..] else {
            bail!("git listed the tree in an unknown form")
        };
        let kind = match mode {
            b"100755" => Kind::Executable,
            b"120000" => Kind::Link,
            b"160000" => Kind::Submodule,
            _ => Kind::File,
        };
        let mut entry = Entry {
            name: name.to_vec(),
            kind,
            size: 0,
            sha256: String::new(),
        };
        if kind == Kind::Submodule {
            return Ok(entry);
        }
        self.requests.write_all(&[id, b"\n"].concat())?;
        let mut header = String::new();
        self.replies.read_line(&mut header)?;
        entry.size = header
            .trim()
            .parse()
            .with_context(cannot("read the object of", &entry.path()))?;
        let content = self.replies.by_ref().take(entry.size);
        entry.sha256 = sha256_of_stream(content)?;
        let mut line_break = [0];
        self.replies.read_exact(&mut line_break)?;
        Ok(entry)
    }

    fn close(mut self) -> Result<()> {
        drop(self.requests);
        self.child.wait()?;
        Ok(())
    }
}

/// Makes the manifest from the objects, so that it owes nothing to any tool's checkout.
pub fn record(repository: &Path, manifest: &Path) -> Result<()> {
    let mut output = create(manifest)?;
    let mut objects = ObjectReader::start(repository)?;
    git(repository, &["ls-tree", "-r", "-z", "HEAD"])
        .each_record(|record| objects.entry(record)?.write_to(&mut output))?;
    objects.close()?;
    output.flush().with_context(cannot("write", manifest))
}

/// Writes the part of a manifest that is present in a folder.
pub fn narrow(manifest: &Path, folder: &Path, narrowed: &Path) -> Result<()> {
    let mut output = create(narrowed)?;
    for entry in entries(manifest)? {
        let entry = entry?;
        if fs::symlink_metadata(folder.join(entry.path())).is_ok() {
            entry.write_to(&mut output)?;
        }
    }
    output.flush().with_context(cannot("write", narrowed))
}

/// Fails unless a folder holds what the manifest lists, and nothing else but `.git`.
pub fn check(manifest: &Path, folder: &Path) -> Result<()> {
    let mut listed = 0;
    for entry in entries(manifest)? {
        let entry = entry?;
        let path = entry.path();
        entry
            .check(&folder.join(&path))
            .with_context(|| format!("{} does not match the manifest", path.display()))?;
        if entry.kind != Kind::Submodule {
            listed += 1;
        }
    }
    let present = count_files(folder)?;
    ensure!(
        present == listed,
        "it holds {present} files, and the manifest lists {listed}"
    );
    Ok(())
}

/// Counts all that is not a folder under the top of a view, apart from its own `.git`.
fn count_files(folder: &Path) -> Result<u64> {
    let is_dot_git = |entry: &walkdir::DirEntry| entry.depth() == 1 && entry.file_name() == ".git";
    let walk = walkdir::WalkDir::new(folder).into_iter();
    let mut count = 0;
    for entry in walk.filter_entry(|entry| !is_dot_git(entry)) {
        if !entry?.file_type().is_dir() {
            count += 1;
        }
    }
    Ok(count)
}
