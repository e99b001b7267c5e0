//! The log of a build or of a service. It is scrubbed of secrets, and held to a size, while the
//! output flows.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{Secrets, StoredPath, os_string, text_of_bytes};

const LARGEST_LOG: u64 = 16 << 20;
/// A log that is full keeps its start, where a build's first error is, and its last words.
const KEPT_START: u64 = 8 << 20;
const KEPT_END: u64 = 64 << 10;
const GAP: &[u8] = b"\n[benchgate: output is left out here, as a log has a limit of 16 MiB]\n";
/// A line is held back until it ends, as a secret may come in two pieces. A longer one is written
/// in parts.
const LONGEST_LINE: usize = 64 << 10;
/// Of a line that is written in parts, this much waits for what follows.
const LINE_OVERLAP: usize = 8 << 10;

/// Where a log goes, and what it must not hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogFile {
    pub path: StoredPath,
    pub secrets: Secrets,
}

/// An open log, which scrubs what it is given.
pub struct Log {
    file: File,
    length: u64,
    secrets: Secrets,
    unfinished_line: Vec<u8>,
}

/// A thread that fills a log from a pipe, for as long as any process can write to that.
pub struct Pump {
    /// This channel carries nothing, and closes when the log is whole.
    running: Receiver<()>,
}

impl Log {
    /// Opens a log to add to what its file holds.
    pub fn go_on(log: &LogFile) -> io::Result<Self> {
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&log.path)?;
        let length = file.seek(SeekFrom::End(0))?;
        Ok(Self {
            file,
            length,
            secrets: log.secrets.clone(),
            unfinished_line: Vec::new(),
        })
    }

    /// Opens a log with an empty file.
    pub fn begin(log: &LogFile) -> io::Result<Self> {
        File::create(&log.path)?;
        Self::go_on(log)
    }

    #[cfg(unix)]
    pub fn descriptor(&self) -> std::os::fd::RawFd {
        std::os::fd::AsRawFd::as_raw_fd(&self.file)
    }

    fn scrubbed(&self, bytes: &[u8]) -> Vec<u8> {
        match std::str::from_utf8(bytes) {
            Ok(text) => self.secrets.scrub(text).into_owned().into_bytes(),
            Err(_) => {
                let text = text_of_bytes(bytes);
                os_string(&self.secrets.scrub(&text)).into_encoded_bytes()
            }
        }
    }

    /// Writes the lines that these bytes complete, and holds the rest back.
    pub fn take(&mut self, bytes: &[u8]) {
        let mut rest = bytes;
        if let Some(last_break) = bytes.iter().rposition(|byte| b"\n\r".contains(byte)) {
            self.unfinished_line
                .extend_from_slice(&bytes[..=last_break]);
            self.finish_line();
            rest = &bytes[last_break + 1..];
        }
        self.unfinished_line.extend_from_slice(rest);
        if self.unfinished_line.len() > LONGEST_LINE {
            let mut line = self.scrubbed(&self.unfinished_line);
            self.unfinished_line = line.split_off(line.len().saturating_sub(LINE_OVERLAP));
            self.write(&line);
        }
    }

    /// Writes what was held back.
    pub fn finish_line(&mut self) {
        let line = self.scrubbed(&self.unfinished_line);
        self.unfinished_line.clear();
        self.write(&line);
    }

    /// Writes as much as it can. A full disk costs the log its next lines, and must not stop the
    /// command.
    fn write(&mut self, bytes: &[u8]) {
        let is_full = self.length + bytes.len() as u64 > LARGEST_LOG;
        if is_full && self.leave_out_middle().is_err() {
            return;
        }
        let _ = self.file.write_all(bytes);
        self.length += bytes.len() as u64;
    }

    fn leave_out_middle(&mut self) -> io::Result<()> {
        let mut end = Vec::new();
        self.file.seek(SeekFrom::End(-(KEPT_END as i64)))?;
        self.file.read_to_end(&mut end)?;
        self.file.set_len(KEPT_START)?;
        self.file.seek(SeekFrom::End(0))?;
        self.length = KEPT_START + (GAP.len() + end.len()) as u64;
        self.file.write_all(GAP)?;
        self.file.write_all(&end)
    }

    /// Fills the log from a pipe, on a thread of its own.
    pub fn pump(mut self, mut output: io::PipeReader) -> io::Result<Pump> {
        let (ends_with_the_thread, running) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; LONGEST_LINE];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                self.take(&buffer[..count]);
            }
            self.finish_line();
            drop(ends_with_the_thread);
        })?;
        Ok(Pump { running })
    }
}

impl Pump {
    /// Lets the last words of a process that has ended reach the log. A daemon of its may hold the
    /// pipe for good.
    pub fn catch_up(&self) {
        let _ = self.running.recv_timeout(Duration::from_millis(200));
    }

    /// Waits until no process can write to the log any more.
    #[cfg(unix)]
    pub fn finish(self) {
        let _ = self.running.recv();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    const SECRET: &str = "hunter2-hunter2";

    fn logged<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> String {
        let folder = tempfile::tempdir().unwrap();
        let secrets = Secrets::from_iter([("TOKEN".to_owned(), SECRET.to_owned())]);
        let file = LogFile {
            path: StoredPath::of(folder.path().join("log")),
            secrets,
        };
        let mut log = Log::begin(&file).unwrap();
        for piece in pieces {
            log.take(piece);
        }
        log.finish_line();
        String::from_utf8_lossy(&std::fs::read(&file.path).unwrap()).into_owned()
    }

    #[test]
    fn a_full_log_keeps_its_start_and_its_end() {
        let filler = "x".repeat(1023) + "\n";
        let middle = std::iter::repeat_n(filler.as_bytes(), 40 << 10);
        let mut pieces: Vec<&[u8]> = vec![b"first\n"];
        pieces.extend(middle);
        pieces.push(b"last");
        let log = logged(pieces);
        assert!(log.len() as u64 <= LARGEST_LOG);
        assert!(log.starts_with("first\n"));
        assert!(log.ends_with("x\nlast"));
        assert_eq!(log.matches("output is left out").count(), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 40, ..seeded() })]

        #[test]
        fn a_secret_is_hidden_however_it_is_split(before in LONGEST_LINE - 40..LONGEST_LINE + 9, piece in 1..30_usize) {
            let start = "x".repeat(before);
            let rest = format!("{SECRET} a://u:pw@h\n{SECRET}");
            let log = logged([start.as_bytes()].into_iter().chain(rest.as_bytes().chunks(piece)));
            prop_assert_eq!(log.strip_prefix(&start), Some("{{env.TOKEN}} a://u:<hidden>@h\n{{env.TOKEN}}"));
        }
    }
}
