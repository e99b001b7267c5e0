//! Brings the bytes of a download into a file, and can be stopped at any time.

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::size_limit::check_size;

/// A server that sends nothing for so long is given up on.
const STALL: Duration = Duration::from_secs(60);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const LARGEST_CHUNK: usize = 64 << 10;
const MOST_WAITING_CHUNKS: usize = 4;

/// A function that gets the bytes so far and the total, and answers whether to go on.
pub type Progress<'a> = &'a mut dyn FnMut(u64, Option<u64>) -> bool;

/// Where the bytes of a download come from.
#[derive(Clone)]
pub enum Origin {
    Url(String),
    File(PathBuf),
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Url(url) => url.fmt(formatter),
            Self::File(path) => path.display().fmt(formatter),
        }
    }
}

impl Origin {
    /// Its bytes, and how many they are, if that is told.
    fn open(&self) -> Result<(Box<dyn Read>, Option<u64>)> {
        match self {
            Self::File(path) => {
                let file = File::open(path)?;
                let size = file.metadata()?.len();
                Ok((Box::new(file), Some(size)))
            }
            Self::Url(url) => {
                let body = agent().get(url).call()?.into_body();
                let size = body.content_length();
                Ok((Box::new(body.into_reader()), size))
            }
        }
    }
}

fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder();
    #[cfg(feature = "tls")]
    let config = {
        // `ring` lacks post-quantum key exchange, which does not matter for public files with a
        // pinned hash.
        #[allow(deprecated)]
        let provider = std::sync::Arc::new(rustls::crypto::ring::default_provider());
        // The system's roots include those of a company's proxy.
        let tls =
            ureq::tls::TlsConfig::builder().root_certs(ureq::tls::RootCerts::PlatformVerifier);
        config.tls_config(tls.unversioned_rustls_crypto_provider(provider).build())
    };
    config.build().new_agent()
}

/// The next bytes of a download.
struct Chunk {
    bytes: Vec<u8>,
    /// The size of the whole, if that is told.
    total: Option<u64>,
}

/// Reads to the end, or until nobody takes the chunks.
fn send_chunks(origin: &Origin, sender: &SyncSender<Result<Chunk>>) -> Result<()> {
    let (mut body, total) = origin.open()?;
    let mut buffer = vec![0; LARGEST_CHUNK];
    loop {
        let count = body.read(&mut buffer)?;
        if count == 0 {
            return Ok(());
        }
        let bytes = buffer[..count].to_vec();
        sender.send(Ok(Chunk { bytes, total }))?;
    }
}

/// Writes a download to this path, and gives its size.
pub fn fetch(origin: &Origin, size_limit: u64, path: &Path, progress: Progress) -> Result<u64> {
    // The network is read on a thread of its own, so that a stalled server cannot delay an abort.
    let (sender, chunks) = mpsc::sync_channel(MOST_WAITING_CHUNKS);
    let origin = origin.clone();
    std::thread::spawn(move || {
        if let Err(error) = send_chunks(&origin, &sender) {
            let _ = sender.send(Err(error));
        }
    });

    let mut file = File::create(path)?;
    let mut received = 0;
    let mut total = None;
    let mut last_heard = Instant::now();
    while progress(received, total) {
        let chunk = match chunks.recv_timeout(REPORT_INTERVAL) {
            Ok(chunk) => chunk?,
            Err(RecvTimeoutError::Disconnected) => return Ok(received),
            Err(RecvTimeoutError::Timeout) if last_heard.elapsed() > STALL => {
                bail!("the server sent nothing for a minute")
            }
            Err(RecvTimeoutError::Timeout) => continue,
        };
        last_heard = Instant::now();
        received += chunk.bytes.len() as u64;
        total = chunk.total;

        check_size(received.max(total.unwrap_or(0)), size_limit)?;
        file.write_all(&chunk.bytes)?;
    }
    bail!("it was cancelled")
}
