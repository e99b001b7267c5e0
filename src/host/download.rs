//! Pinned downloads. Nothing is unpacked or run until its SHA-256 has been checked.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{digest, tree};
use crate::model::{BYTES, Download, file_stem, format_value};

const STALL: Duration = Duration::from_secs(60);
const MOST_MEMBERS: usize = 100_000;

/// Gets the bytes so far and the total. It returns whether to go on.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>) -> bool;

/// The folder that a download is installed in, within a cache or a bundle's `tools`.
pub fn folder_in(shelf: &Path, tool: &str, download: &Download) -> PathBuf {
    shelf.join(format!("{}-{}", file_stem(tool), &download.sha256[..16]))
}

/// The binary in an installed download.
pub fn binary_in(folder: &Path, tool: &str, download: &Download) -> Option<PathBuf> {
    let wanted = download
        .extract
        .clone()
        .unwrap_or_else(|| binary_name(tool));
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let found =
        entries.filter(|entry| entry.file_type().is_file() && entry.path().ends_with(&wanted));
    // Archives often wrap everything in a folder named after the version.
    found
        .min_by_key(walkdir::DirEntry::depth)
        .map(walkdir::DirEntry::into_path)
}

fn binary_name(tool: &str) -> String {
    format!("{}{}", file_stem(tool), std::env::consts::EXE_SUFFIX)
}

/// Fetches, checks and unpacks a download into `folder`, whole or not at all. `local` takes the place of its URL.
pub fn install(
    tool: &str,
    download: &Download,
    local: Option<&Path>,
    folder: &Path,
    progress: Progress,
) -> Result<PathBuf> {
    let staging = folder.with_added_extension("partial");
    tree::remove(&staging)?;
    fs::create_dir_all(&staging).with_context(|| format!("cannot create {}", staging.display()))?;
    let installed = stage(tool, download, local, &staging, progress).and_then(|unpacked| {
        tree::remove(folder)?;
        Ok(fs::rename(unpacked, folder)?)
    });
    tree::remove(&staging)?;
    installed?;
    binary_in(folder, tool, download).context("the binary has gone")
}

fn stage(
    tool: &str,
    download: &Download,
    local: Option<&Path>,
    staging: &Path,
    progress: Progress,
) -> Result<PathBuf> {
    let (archive, unpacked) = (staging.join("download"), staging.join("unpacked"));
    let source = local.map_or(download.url.clone(), |path| path.display().to_string());
    let way_out = format!(
        "Get the file another way, then run `benchgate fetch-competitors --from {tool}=FILE`"
    );
    let size = fetch(download, local, &archive, progress)
        .map_err(|error| anyhow::anyhow!("cannot fetch {source}: {error:#}. {way_out}"))?;
    let found = digest::of_file(&archive)?;
    if found != download.sha256 {
        bail!(
            "{source} is not the pinned file, so nothing was installed. Expected SHA-256 {}, got {found} ({size} bytes). {way_out}",
            download.sha256
        );
    }
    fs::create_dir(&unpacked)?;
    unpack(tool, download, &archive, &unpacked)
        .with_context(|| format!("cannot unpack {source}"))?;
    let binary = binary_in(&unpacked, tool, download);
    let wanted = download.extract.as_deref().unwrap_or(tool);
    let missing =
        || format!("{source} holds no `{wanted}`. Set `extract` to the binary's path in it");
    make_executable(&binary.with_context(missing)?)?;
    Ok(unpacked)
}

fn make_executable(path: &Path) -> io::Result<()> {
    let metadata = fs::metadata(path)?;
    let mut attributes = super::os::attributes(&metadata);
    attributes.mode |= if cfg!(unix) { 0o111 } else { 0 };
    super::os::set_attributes(path, &metadata, &attributes)
}

fn past_limit(limit: u64) -> anyhow::Error {
    let limit = format_value(limit as f64, BYTES);
    anyhow::anyhow!("it is larger than the size limit of {limit}; `size_limit` raises that")
}

fn open(url: &str, local: Option<PathBuf>) -> Result<(Box<dyn Read>, Option<u64>)> {
    if let Some(path) = local {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        return Ok((Box::new(file), Some(size)));
    }
    let config = ureq::Agent::config_builder();
    #[cfg(feature = "tls")]
    let config = {
        // `ring` lacks post-quantum key exchange, which does not matter for public files with a pinned hash.
        #[allow(deprecated)]
        let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
        // The system's roots, which include those of a company's proxy.
        let tls =
            ureq::tls::TlsConfig::builder().root_certs(ureq::tls::RootCerts::PlatformVerifier);
        config.tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
    };
    let body = config.build().new_agent().get(url).call()?.into_body();
    let size = body.content_length();
    Ok((Box::new(body.into_reader()), size))
}

/// The network is read on a thread of its own, so that a stalled server cannot delay an abort.
fn fetch(
    download: &Download,
    local: Option<&Path>,
    file: &Path,
    progress: Progress,
) -> Result<u64> {
    let (sender, chunks) = mpsc::sync_channel(4);
    let (url, local) = (download.url.clone(), local.map(Path::to_owned));
    std::thread::spawn(move || {
        let read = || -> Result<()> {
            let (mut body, total) = open(&url, local)?;
            let mut buffer = vec![0; 1 << 16];
            while let count @ 1.. = body.read(&mut buffer)? {
                sender.send(Ok((buffer[..count].to_vec(), total)))?;
            }
            Ok(())
        };
        let _ = read().map_err(|error| sender.send(Err(error)));
    });
    let (mut file, mut received, mut total, mut heard) =
        (File::create(file)?, 0, None, std::time::Instant::now());
    while progress(received, total) {
        match chunks.recv_timeout(Duration::from_millis(100)) {
            Ok(chunk) => {
                let (bytes, size) = chunk?;
                (received, total, heard) = (
                    received + bytes.len() as u64,
                    size,
                    std::time::Instant::now(),
                );
                if received.max(total.unwrap_or(0)) > download.size_limit {
                    return Err(past_limit(download.size_limit));
                }
                file.write_all(&bytes)?;
            }
            Err(RecvTimeoutError::Timeout) if heard.elapsed() > STALL => {
                bail!("the server sent nothing for a minute")
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(received),
        }
    }
    bail!("it was cancelled")
}

/// Writes an archive's plain files. Links are left out, as one could lead a later member out of the folder.
struct Unpacker<'a> {
    folder: &'a Path,
    limit: u64,
    written: u64,
    members: usize,
}

impl Unpacker<'_> {
    fn add(&mut self, name: &Path, is_file: bool, mode: u32, content: impl Read) -> Result<()> {
        self.members += 1;
        if !name
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            bail!(
                "its member `{}` would land outside the folder, so nothing was installed",
                name.display()
            );
        } else if self.members > MOST_MEMBERS {
            bail!("it has more than {MOST_MEMBERS} members");
        } else if !is_file {
            return Ok(());
        }
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
        self.written += io::copy(
            &mut content.take((self.limit - self.written).saturating_add(1)),
            &mut File::create(&path)?,
        )?;
        if self.written > self.limit {
            return Err(past_limit(self.limit));
        }
        Ok(if mode & 0o100 == 0 {
            Ok(())
        } else {
            make_executable(&path)
        }?)
    }
}

fn unpack(tool: &str, download: &Download, archive: &Path, folder: &Path) -> Result<()> {
    let mut unpacker = Unpacker {
        folder,
        limit: download.size_limit,
        written: 0,
        members: 0,
    };
    let (mut file, mut magic) = (File::open(archive)?, Vec::new());
    (&mut file).take(2).read_to_end(&mut magic)?;
    file.rewind()?;
    match magic.as_slice() {
        b"PK" => {
            let mut zip = zip::ZipArchive::new(file)?;
            for index in 0..zip.len() {
                let member = zip.by_index(index)?;
                let name = PathBuf::from(member.name()?.replace('\\', "/"));
                unpacker.add(
                    &name,
                    member.is_file(),
                    member.unix_mode().unwrap_or(0),
                    member,
                )?;
            }
        }
        b"\x1f\x8b" => {
            for member in tar::Archive::new(flate2::read::GzDecoder::new(file)).entries()? {
                let member = member?;
                let (name, header) = (member.path()?.into_owned(), member.header());
                unpacker.add(&name, header.entry_type().is_file(), header.mode()?, member)?;
            }
        }
        _ if download.extract.is_some() => {
            bail!(
                "it is neither a zip nor a tar.gz. Pin one of those, or leave out `extract` if it is the binary itself"
            )
        }
        _ => unpacker.add(Path::new(&binary_name(tool)), true, 0, file)?,
    }
    Ok(())
}
