//! Writes and reads the journal, `events.jsonl`: one event a line, only ever appended to.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use nonmax::{NonMaxU32, NonMaxU64};
use same_file::Handle;
use serde::Deserialize;

use super::watchdog::Watchdog;
use super::{Bundle, JOURNAL};
use crate::disk::OwnFolder;
use crate::model::{CellId, Event, Extra, FORMAT, Record, RunState, Sample, major_version};

const LONGEST_LINE: u64 = 64 << 20;
/// A finished round is synced between two rounds, off the clock, if it would otherwise wait longer
/// than this.
const PLANNED_WAIT: Duration = Duration::from_millis(750);
/// The watchdog syncs a round that has waited this long, whatever is running: a slow setup, or a
/// run that takes far longer than the last.
const LONGEST_WAIT: Duration = Duration::from_millis(1250);

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A writer appends events to a bundle's journal and to its spare, and gets them onto the disk.
pub struct Writer {
    main: OpenFile,
    folder: OwnFolder,
    spare: Option<Spare>,
    length: u64,
    line: Vec<u8>,
    /// When the oldest round ended that is not on the disk yet.
    unsynced_since: Option<Instant>,
    watchdog: Watchdog,
}

/// A spare is a second place for the journal.
struct Spare {
    folder: OwnFolder,
    /// The spare's own file. There is none if the spare is only another name for the main file.
    copy: Option<OpenFile>,
}

/// A journal file that is open for writing, with the path that its errors name.
struct OpenFile {
    file: File,
    path: PathBuf,
}

impl OpenFile {
    /// Opens or creates the file, and keeps only its first `length` bytes.
    fn open(path: &Path, length: u64) -> Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
            .with_context(|| cannot_write(path))?;
        let mut opened = Self {
            file,
            path: path.to_owned(),
        };
        opened.cut(length).with_context(|| cannot_write(path))?;
        Ok(opened)
    }

    fn cut(&mut self, length: u64) -> io::Result<()> {
        self.file.set_len(length)?;
        self.file.seek(SeekFrom::Start(length))?;
        Ok(())
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file
            .write_all(bytes)
            .with_context(|| cannot_write(&self.path))
    }

    fn sync(&self) -> Result<()> {
        self.file
            .sync_data()
            .with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

impl Writer {
    /// Opens the journal to add to its first `length` bytes. What follows them is a torn line, and
    /// is dropped.
    pub fn open(bundle: &Bundle, length: u64) -> Result<Self> {
        Ok(Self {
            main: OpenFile::open(&bundle.path(JOURNAL), length)?,
            folder: bundle.folder(),
            spare: None,
            length,
            line: Vec::new(),
            unsynced_since: None,
            watchdog: Watchdog::default(),
        })
    }

    /// Puts the journal in this folder too, and keeps it up to date there.
    pub fn keep_spare(&mut self, folder: OwnFolder) -> Result<()> {
        let is_copy = folder.duplicate(JOURNAL, &self.main.path)?;
        let copy = if is_copy {
            Some(OpenFile::open(&folder.path(JOURNAL), self.length)?)
        } else {
            None
        };
        self.spare = Some(Spare { folder, copy });
        Ok(())
    }

    fn files(&mut self) -> impl Iterator<Item = &mut OpenFile> {
        let copy = self.spare.as_mut().and_then(|spare| spare.copy.as_mut());
        std::iter::once(&mut self.main).chain(copy)
    }

    /// Tells whether the bundle still holds the file that is being written.
    pub fn is_in_place(&self) -> bool {
        let Ok(written) = self.main.file.try_clone().and_then(Handle::from_file) else {
            return false;
        };
        Handle::from_path(&self.main.path).is_ok_and(|found| found == written)
    }

    /// The path and the length of the journal, if the launcher may add to it there.
    pub fn open_end(&self) -> Option<(&Path, u64)> {
        let has_copy = self
            .spare
            .as_ref()
            .is_some_and(|spare| spare.copy.is_some());
        (!has_copy && self.is_in_place()).then_some((&self.main.path, self.length))
    }

    /// Gives the records that the launcher has added, and goes on after them. A torn line is dropped.
    pub fn take_over(&mut self) -> Result<Vec<Record>> {
        let mut added = Vec::new();
        let read = self.main.file.read_to_end(&mut added);
        read.with_context(|| format!("cannot read {}", self.main.path.display()))?;

        let mut records = Vec::new();
        let mut taken = 0;
        for line in added.split_inclusive(|byte| *byte == b'\n') {
            match parse(line) {
                Ok(record) if line.ends_with(b"\n") => records.push(record),
                _ => break,
            }
            taken += line.len();
        }
        self.length += taken as u64;
        if taken < added.len() {
            self.cut_back(self.length)?;
        }
        Ok(records)
    }

    /// Writes the journal into the bundle again, after it was moved or removed. The open file
    /// outlives both.
    pub fn put_back(&mut self) -> Result<()> {
        let mut old_file = &self.main.file;
        let written = self.folder.write(JOURNAL, |new_file| {
            old_file.rewind()?;
            io::copy(&mut old_file.take(self.length), new_file)?;
            Ok(())
        });
        // If the copy has failed, the old file stays in use, and must go on at its end.
        old_file.seek(SeekFrom::Start(self.length))?;
        written?;
        self.main = OpenFile::open(&self.main.path, self.length)?;
        if let Some(spare) = self.spare.take() {
            self.keep_spare(spare.folder)?;
        }
        Ok(())
    }

    /// Takes back all that follows the first `length` bytes.
    pub fn cut_back(&mut self, length: u64) -> Result<()> {
        self.length = length;
        for file in self.files() {
            file.cut(length)?;
        }
        Ok(())
    }

    /// Adds a record as one line. If that fails, no part of the line stays.
    pub fn append(&mut self, record: &Record) -> Result<()> {
        record.write_line(&mut self.line)?;
        if self.line.len() as u64 > LONGEST_LINE {
            bail!(
                "the plan passes the journal's limit of 64 MiB for a line. Use fewer cells or shorter commands."
            );
        }
        let line = std::mem::take(&mut self.line);
        let written = self.write_to_every_file(&line);
        self.line = line;
        if let Err(error) = written {
            // Half a line must not stay: once there is room again, it would be damage in the
            // middle.
            self.cut_back(self.length)?;
            return Err(error);
        }
        self.length += self.line.len() as u64;
        Ok(())
    }

    fn write_to_every_file(&mut self, line: &[u8]) -> Result<()> {
        for file in self.files() {
            file.write(line)?;
        }
        Ok(())
    }

    /// Waits until all that was appended is on the disk.
    pub fn sync(&mut self) -> Result<()> {
        for file in self.files() {
            file.sync()?;
        }
        self.unsynced_since = None;
        self.watchdog.stand_down();
        Ok(())
    }

    /// Notes that a round is whole, and must be on the disk within about a second, whatever comes
    /// next.
    pub fn note_finished_round(&mut self) -> Result<()> {
        if self.unsynced_since.is_some() {
            return Ok(());
        }
        let now = Instant::now();
        self.unsynced_since = Some(now);
        let files = self
            .files()
            .map(|open| open.file.try_clone())
            .collect::<io::Result<Vec<File>>>()?;
        self.watchdog.sync_at(now + LONGEST_WAIT, files)?;
        Ok(())
    }

    /// Tells whether a finished round would wait too long, were it synced only after work that
    /// takes this time.
    pub fn is_sync_due_before(&self, work: Duration) -> bool {
        self.unsynced_since
            .is_some_and(|since| since.elapsed().saturating_add(work) >= PLANNED_WAIT)
    }
}

/// A reader takes whole lines from a journal. It can be asked again later, to follow a journal that
/// is still growing.
pub struct Reader {
    reader: BufReader<File>,
    path: PathBuf,
    /// How many bytes the lines that were read so far take.
    pub length: u64,
    /// How many lines were read so far.
    lines: u64,
}

/// Nearly every line is a sample. Read as one directly, it needs no buffering for its tag.
#[derive(Deserialize)]
struct SampleLine {
    cell: CellId,
    round: u32,
    wall: u64,
    user: Option<NonMaxU64>,
    system: Option<NonMaxU64>,
    peak_rss: Option<NonZeroU64>,
    extra: Option<Box<Extra>>,
    page_faults: Option<NonMaxU32>,
    context_switches: Option<NonMaxU32>,
    read_bytes: Option<NonMaxU64>,
    written_bytes: Option<NonMaxU64>,
    output_bytes: Option<NonMaxU64>,
    #[serde(default)]
    at: u64,
}

impl From<SampleLine> for Record {
    fn from(line: SampleLine) -> Self {
        let sample = Sample {
            cell: line.cell,
            round: line.round,
            wall: line.wall,
            user: line.user,
            system: line.system,
            peak_rss: line.peak_rss,
            extra: line.extra,
            page_faults: line.page_faults,
            context_switches: line.context_switches,
            read_bytes: line.read_bytes,
            written_bytes: line.written_bytes,
            output_bytes: line.output_bytes,
        };
        Self {
            event: Event::Sample(sample),
            at: line.at,
        }
    }
}

fn parse(line: &[u8]) -> serde_json::Result<Record> {
    if !line.starts_with(br#"{"event":"sample","#) {
        return serde_json::from_slice(line);
    }
    let sample: SampleLine = serde_json::from_slice(line)?;
    Ok(sample.into())
}

/// Words a JSON error without its position, which counts from the line and not from the file.
fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    match text.split_once(" at line ") {
        Some((reason, _position)) => reason.to_owned(),
        None => text,
    }
}

impl Reader {
    pub fn open(bundle: &Bundle) -> Result<Self> {
        let reader = BufReader::with_capacity(1 << 16, bundle.open_file(JOURNAL)?);
        Ok(Self {
            reader,
            path: bundle.path(JOURNAL),
            length: 0,
            lines: 0,
        })
    }

    /// Applies every new event to the state, and hands it on. Only a torn last line is forgiven.
    pub fn fold_into(&mut self, state: &mut RunState, mut keep: impl FnMut(Record)) -> Result<()> {
        let mut line = Vec::new();
        self.reader.seek(SeekFrom::Start(self.length))?;
        while self.read_whole_line(&mut line)? {
            let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line);
            if self.lines == 0 {
                self.check_format(text)?;
            }
            if !text.trim_ascii().is_empty() {
                let record = parse(text).map_err(|error| self.damage(&without_position(&error)))?;
                state
                    .apply(&record)
                    .map_err(|error| self.damage(&error.to_string()))?;
                keep(record);
            }
            self.length += line.len() as u64;
            self.lines += 1;
        }
        if self.lines == 0 {
            return Err(self.damage("the journal has no whole first line"));
        }
        Ok(())
    }

    /// Reads the next line into the buffer, and tells whether there was a whole one.
    fn read_whole_line(&mut self, line: &mut Vec<u8>) -> Result<bool> {
        line.clear();
        let mut limited = self.reader.by_ref().take(LONGEST_LINE);
        let length = limited
            .read_until(b'\n', line)
            .with_context(|| format!("cannot read {}", self.path.display()))?;
        if length as u64 == LONGEST_LINE {
            return Err(self.damage("it is longer than the limit of 64 MiB"));
        }
        Ok(line.ends_with(b"\n"))
    }

    fn check_format(&self, line: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Head {
            event: String,
            format: String,
        }
        let not_a_start = || self.damage("it is not the event that starts a run");
        let Ok(head) = serde_json::from_slice::<Head>(line) else {
            return Err(not_a_start());
        };
        let major = major_version(&head.format);
        if major > major_version(FORMAT) {
            bail!(
                "{} has format {}, which is newer than this benchgate's {FORMAT}. Upgrade benchgate to open it.",
                self.path.display(),
                head.format
            );
        }
        if head.event != "started" || major.is_none() {
            return Err(not_a_start());
        }
        Ok(())
    }

    fn damage(&self, why: &str) -> anyhow::Error {
        let path = self.path.display();
        let line = self.lines + 1;
        let way_out = match self.lines {
            0 => "Restore the file from a copy, or start over with `run --force`.".to_owned(),
            sound => format!(
                "Restore the file from a copy, or keep only its first {sound} lines, which are sound."
            ),
        };
        anyhow!("{path}:{line}: the journal is damaged at line {line}: {why}. {way_out}")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{SampleRun, seeded};

    fn journal_bytes() -> Vec<u8> {
        let mut run = SampleRun::new(&["a", "b"], 2);
        run.begin().round(&[1.0, 2.0]).round(&[3.0, 4.0]).finish();
        run.records
            .iter()
            .flat_map(|record| (serde_json::to_string(record).unwrap() + "\n").into_bytes())
            .collect()
    }

    fn load(bytes: &[u8]) -> Result<RunState> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(JOURNAL), bytes).unwrap();
        Bundle::at(folder.path()).load()
    }

    #[test]
    fn unknown_events_and_fields_are_skipped_and_a_newer_major_version_is_refused() {
        let text = String::from_utf8(journal_bytes()).unwrap();
        let later = text.replace(r#""round":1,"#, r#""round":1,"energy":[1],"#)
            + "{\"event\":\"new\",\"x\":1}\n";
        let state = load(later.replace("\"1.0\"", "\"1.7\"").as_bytes()).unwrap();
        assert_eq!(state.cells.raw[1].series("wall"), [2.0, 4.0]);
        assert!(
            load(text.replace("\"1.0\"", "\"2.0\"").as_bytes())
                .unwrap_err()
                .to_string()
                .contains("Upgrade")
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_journal_cut_anywhere_keeps_its_whole_lines(cut in any::<prop::sample::Index>()) {
            let bytes = journal_bytes();
            let first_line = bytes.iter().position(|byte| *byte == b'\n').unwrap() + 1;
            let kept = &bytes[..first_line + cut.index(bytes.len() - first_line)];
            let whole = kept.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"));
            let samples = whole.filter(|line| line.starts_with(br#"{"event":"sample""#)).count();
            prop_assert_eq!(load(kept).unwrap().cells.iter().map(|cell| cell.rounds()).sum::<usize>(), samples);
        }

        #[test]
        fn a_changed_byte_is_named_or_harmless(place in any::<prop::sample::Index>(), byte in prop::sample::select(&b"09-\"{},\n\0\xff"[..])) {
            let mut bytes = journal_bytes();
            *place.get_mut(&mut bytes) = byte;
            match load(&bytes) {
                Ok(state) => prop_assert!(crate::display::results_text(&state, 80).contains("RESULTS")),
                Err(error) => prop_assert!(error.to_string().contains(JOURNAL)),
            }
        }
    }
}
