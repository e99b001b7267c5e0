//! `events.jsonl`: one event a line, only ever appended to.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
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
/// A finished round is synced between two rounds, off the clock, if it would otherwise wait longer than this.
const PLANNED_WAIT: Duration = Duration::from_millis(750);
/// Past this the watchdog syncs it, whatever is running: a slow setup, or a run that takes far longer than the last.
const LONGEST_WAIT: Duration = Duration::from_millis(1250);

pub struct Writer {
    file: File,
    path: PathBuf,
    home: OwnFolder,
    spare: Option<Spare>,
    length: u64,
    line: Vec<u8>,
    /// When the oldest round ended that is not on the disk yet.
    unsynced_since: Option<Instant>,
    watchdog: Watchdog,
}

/// A second place for the journal.
struct Spare {
    home: OwnFolder,
    /// The file there and its path, unless that is only another name for the first.
    copy: Option<(File, PathBuf)>,
}

fn open_at(path: &Path, length: u64) -> Result<File> {
    let open = || {
        let mut file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)?;
        cut(&mut file, length).map(|()| file)
    };
    open().with_context(|| unwritten(path))
}

fn unwritten(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn cut(file: &mut File, length: u64) -> std::io::Result<()> {
    file.set_len(length)?;
    file.seek(SeekFrom::Start(length)).map(drop)
}

impl Writer {
    /// Opens the journal to add to its first `length` bytes. What follows them is a torn line, and is dropped.
    pub fn open(bundle: &Bundle, length: u64) -> Result<Self> {
        let path = bundle.path(JOURNAL);
        Ok(Self {
            file: open_at(&path, length)?,
            path,
            home: bundle.folder(),
            spare: None,
            length,
            line: Vec::new(),
            unsynced_since: None,
            watchdog: Watchdog::default(),
        })
    }

    /// From now on the journal is in this folder too.
    pub fn keep_spare(&mut self, home: OwnFolder) -> Result<()> {
        let path = home.path(JOURNAL);
        let is_copy = home.duplicate(JOURNAL, &self.path)?;
        let copy = if is_copy {
            Some((open_at(&path, self.length)?, path))
        } else {
            None
        };
        self.spare = Some(Spare { home, copy });
        Ok(())
    }

    fn files(&mut self) -> impl Iterator<Item = (&mut File, &PathBuf)> {
        let copy = self
            .spare
            .as_mut()
            .and_then(|spare| spare.copy.as_mut())
            .map(|(file, path)| (file, &*path));
        std::iter::once((&mut self.file, &self.path)).chain(copy)
    }

    /// Whether the bundle still holds the file that is being written.
    pub fn is_in_place(&self) -> bool {
        let written = self.file.try_clone().and_then(Handle::from_file);
        written
            .is_ok_and(|written| Handle::from_path(&self.path).is_ok_and(|found| found == written))
    }

    /// Writes the journal into the bundle again, after it was moved or removed. The open file outlives both.
    pub fn put_back(&mut self) -> Result<()> {
        let written = self.home.write(JOURNAL, |copy| {
            self.file.rewind()?;
            std::io::copy(&mut (&self.file).take(self.length), copy).map(drop)
        });
        self.file.seek(SeekFrom::Start(self.length))?;
        self.file = written.and_then(|()| open_at(&self.path, self.length))?;
        self.spare
            .take()
            .map_or(Ok(()), |spare| self.keep_spare(spare.home))
    }

    /// Takes back all that follows the first `length` bytes.
    pub fn cut_back(&mut self, length: u64) -> Result<()> {
        self.length = length;
        Ok(self.files().try_for_each(|(file, _)| cut(file, length))?)
    }

    pub fn append(&mut self, record: &Record) -> Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, record)?;
        self.line.push(b'\n');
        if self.line.len() as u64 > LONGEST_LINE {
            bail!(
                "the plan passes the journal's limit of 64 MiB for a line. Use fewer cells or shorter commands."
            );
        }
        let line = std::mem::take(&mut self.line);
        let written = self
            .files()
            .try_for_each(|(file, path)| file.write_all(&line).with_context(|| unwritten(path)));
        self.line = line;
        if written.is_err() {
            // Half a line must not stay: once there is room again, it would be damage in the middle.
            return self.cut_back(self.length).and(written);
        }
        self.length += self.line.len() as u64;
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        self.files()
            .try_for_each(|(file, path)| file.sync_data().with_context(|| unwritten(path)))?;
        self.unsynced_since = None;
        self.watchdog.stand_down();
        Ok(())
    }

    /// A round is whole, and must be on the disk within about a second, whatever comes next.
    pub fn note_finished_round(&mut self) -> Result<()> {
        if self.unsynced_since.is_some() {
            return Ok(());
        }
        let now = Instant::now();
        self.unsynced_since = Some(now);
        let files = self
            .files()
            .map(|(file, _)| file.try_clone())
            .collect::<std::io::Result<_>>()?;
        Ok(self.watchdog.sync_at(now + LONGEST_WAIT, files)?)
    }

    /// Whether a finished round would wait too long, were it synced only after work that takes this time.
    pub fn is_sync_due_before(&self, work: Duration) -> bool {
        self.unsynced_since
            .is_some_and(|since| since.elapsed().saturating_add(work) >= PLANNED_WAIT)
    }
}

/// Reads whole lines. It can be asked again later, to follow a journal that is still growing.
pub struct Reader {
    reader: BufReader<File>,
    path: PathBuf,
    /// The bytes and the lines read so far.
    pub length: u64,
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

fn parse(line: &[u8]) -> serde_json::Result<Record> {
    if !line.starts_with(br#"{"event":"sample","#) {
        return serde_json::from_slice(line);
    }
    let line: SampleLine = serde_json::from_slice(line)?;
    let SampleLine {
        cell,
        round,
        wall,
        user,
        system,
        peak_rss,
        extra,
        ..
    } = line;
    let SampleLine {
        page_faults,
        context_switches,
        read_bytes,
        written_bytes,
        output_bytes,
        at,
        ..
    } = line;
    let sample = Sample {
        cell,
        round,
        wall,
        user,
        system,
        peak_rss,
        extra,
        page_faults,
        context_switches,
        read_bytes,
        written_bytes,
        output_bytes,
    };
    Ok(Record {
        event: Event::Sample(sample),
        at,
    })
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
        loop {
            line.clear();
            let read = self
                .reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line);
            if read.with_context(|| format!("cannot read {}", self.path.display()))? as u64
                == LONGEST_LINE
            {
                return Err(self.damage("it is longer than the limit of 64 MiB"));
            }
            if !line.ends_with(b"\n") {
                return if self.lines == 0 {
                    Err(self.damage("the journal has no whole first line"))
                } else {
                    Ok(())
                };
            }
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if self.lines == 0 {
                self.check_format(text)?;
            }
            if !text.trim_ascii().is_empty() {
                let record = parse(text).map_err(|error| {
                    self.damage(
                        error
                            .to_string()
                            .split(" at line ")
                            .next()
                            .unwrap_or_default(),
                    )
                })?;
                state
                    .apply(&record)
                    .map_err(|error| self.damage(&error.to_string()))?;
                keep(record);
            }
            (self.length, self.lines) = (self.length + line.len() as u64, self.lines + 1);
        }
    }

    fn check_format(&self, line: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Head {
            event: String,
            format: String,
        }
        match serde_json::from_slice::<Head>(line) {
            Ok(head) if major_version(&head.format) > major_version(FORMAT) => bail!(
                "{} has format {}, which is newer than this benchgate's {FORMAT}. Upgrade benchgate to open it.",
                self.path.display(),
                head.format
            ),
            Ok(head) if head.event == "started" && major_version(&head.format).is_some() => Ok(()),
            _ => Err(self.damage("it is not the event that starts a run")),
        }
    }

    fn damage(&self, why: &str) -> anyhow::Error {
        let (path, line) = (self.path.display(), self.lines + 1);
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
                Ok(state) => prop_assert!(crate::display::results_text(&crate::analysis::Analysis::of(&state), 80).contains("RESULTS")),
                Err(error) => prop_assert!(error.to_string().contains(JOURNAL)),
            }
        }
    }
}
