//! What a view must hold: each path with its kind, size and SHA-256. It is read and written as a stream.

use std::fs::{self, File, Metadata};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::git::{Finish, git};
use super::layout::cannot;
use crate::model::sha256_of_stream;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Executable,
    Link,
    /// A checkout leaves an empty folder for it.
    Submodule,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// Bytes, because a name need not be UTF-8.
    name: Vec<u8>,
    pub kind: Kind,
    pub size: u64,
    sha256: String,
}

impl Entry {
    pub fn path(&self) -> PathBuf {
        #[cfg(unix)]
        return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(&self.name).into();
        #[cfg(not(unix))]
        return String::from_utf8_lossy(&self.name).split('/').collect();
    }

    fn write_to(&self, output: &mut impl Write) -> Result<()> {
        serde_json::to_writer(&mut *output, self)?;
        Ok(writeln!(output)?)
    }

    fn check(&self, path: &Path) -> Result<()> {
        let metadata = fs::symlink_metadata(path).context("it is missing")?;
        let sha256 = match self.kind {
            Kind::Submodule if metadata.is_dir() => return Ok(()),
            Kind::Submodule => bail!("it is not a folder"),
            Kind::Link if metadata.is_symlink() => {
                sha256_of_stream(fs::read_link(path)?.as_os_str().as_encoded_bytes())
                    .context("its link cannot be read")?
            }
            // Git for Windows writes a link as a file that holds its target.
            Kind::Link if cfg!(unix) => bail!("it is not a link"),
            kind => {
                ensure!(metadata.is_file(), "it is not a regular file");
                let as_recorded =
                    is_executable(&metadata).is_none_or(|set| set == (kind == Kind::Executable));
                ensure!(as_recorded, "its executable bit differs");
                ensure!(
                    metadata.len() == self.size,
                    "it has {} bytes, not {}",
                    metadata.len(),
                    self.size
                );
                File::open(path)
                    .and_then(sha256_of_stream)
                    .context("it cannot be read")?
            }
        };
        ensure!(sha256 == self.sha256, "its content differs");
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

pub fn entries(manifest: &Path) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
    let lines =
        BufReader::new(File::open(manifest).with_context(cannot("read", manifest))?).lines();
    Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
}

/// Makes the manifest from the objects, so that it owes nothing to any tool's checkout.
pub fn record(repository: &Path, manifest: &Path) -> Result<()> {
    let mut output =
        BufWriter::new(File::create(manifest).with_context(cannot("write", manifest))?);
    let mut objects = git(repository, &["cat-file", "--batch=%(objectsize)"]);
    let mut objects = objects
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .start()?;
    let mut requests = objects.stdin.take().context("no pipe")?;
    let mut replies = BufReader::new(objects.stdout.take().context("no pipe")?);
    git(repository, &["ls-tree", "-r", "-z", "HEAD"]).each_record(|record| {
        let fields: Vec<&[u8]> = record
            .splitn(4, |byte| matches!(byte, b' ' | b'\t'))
            .collect();
        let [mode, _, id, name] = fields[..] else {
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
        if kind != Kind::Submodule {
            requests.write_all(&[id, b"\n"].concat())?;
            let mut header = String::new();
            replies.read_line(&mut header)?;
            entry.size = header
                .trim()
                .parse()
                .with_context(cannot("read the object of", &entry.path()))?;
            entry.sha256 = sha256_of_stream(replies.by_ref().take(entry.size))?;
            replies.read_exact(&mut [0])?;
        }
        entry.write_to(&mut output)
    })?;
    drop(requests);
    objects.wait()?;
    output.flush().with_context(cannot("write", manifest))
}

/// Writes the part of a manifest that is present in a folder.
pub fn narrow(manifest: &Path, folder: &Path, narrowed: &Path) -> Result<()> {
    let mut output =
        BufWriter::new(File::create(narrowed).with_context(cannot("write", narrowed))?);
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
        listed += u64::from(entry.kind != Kind::Submodule);
    }
    let walk = walkdir::WalkDir::new(folder).into_iter();
    let present = walk.filter_entry(|entry| entry.depth() != 1 || entry.file_name() != ".git");
    let present: u64 = present
        .map(|entry| Ok(u64::from(!entry?.file_type().is_dir())))
        .sum::<Result<_>>()?;
    ensure!(
        present == listed,
        "it holds {present} files, and the manifest lists {listed}"
    );
    Ok(())
}
