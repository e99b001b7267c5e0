//! Several rounds of quick commands for one request, which spares waking the engine after each run.
//!
//! The launcher itself adds each run to the journal, so that no kill costs a finished one. It does so
//! only while there is nothing to judge: the first run that is out of the ordinary goes back to the engine.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::protocol::{Job, Outcome, Output};
use crate::model::{CellId, ChangeTime, Event, Record, StoredPath};

/// The runs to make, and where they are to be recorded.
#[derive(Debug, Serialize, Deserialize)]
pub struct Series {
    pub cells: Vec<SeriesCell>,
    pub rounds: Vec<SeriesRound>,
    /// No round begins after this time, and a run that takes as long is out of the ordinary.
    pub span: Duration,
    pub journal: StoredPath,
    /// A file of another length is not the engine's journal.
    pub journal_length: u64,
    /// The running time of the bundle's sessions, at the start of the series.
    pub began_at: Duration,
}

/// One cell, with what the engine knows of its runs.
#[derive(Debug, Serialize, Deserialize)]
pub struct SeriesCell {
    pub id: CellId,
    pub job: Job,
    /// A run during which one of these is touched is out of the ordinary.
    pub programs: Vec<StoredPath>,
    pub has_run_with_output: bool,
    pub has_run_without_output: bool,
    pub memory_floor: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SeriesRound {
    pub number: u32,
    pub runs: Vec<SeriesRun>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SeriesRun {
    /// Its position among the cells of the series.
    pub cell: usize,
    /// The variables that number the run.
    pub variables: Vec<(String, String)>,
}

fn change_time(path: &Path) -> Option<ChangeTime> {
    let found = fs::metadata(path).ok()?;
    #[cfg(unix)]
    return {
        use std::os::unix::fs::MetadataExt;
        Some(ChangeTime::of(found.ctime(), found.ctime_nsec()))
    };
    #[cfg(windows)]
    return found.modified().ok().map(ChangeTime::from);
}

impl SeriesCell {
    fn change_times(&self) -> Vec<Option<ChangeTime>> {
        self.programs.iter().map(|path| change_time(path)).collect()
    }

    fn is_piped(&self) -> bool {
        self.job.stdout == Output::Drain
    }

    /// Whether the engine would record the run, and do nothing else about it.
    fn is_ordinary(&self, outcome: &Outcome) -> bool {
        let is_output_known = match outcome.piped_bytes {
            0 => self.has_run_without_output,
            _ => self.has_run_with_output,
        };
        let known_floor = self.memory_floor;
        let is_floor_known =
            outcome.memory_floor.is_none() || outcome.usage.peak_rss <= known_floor;
        outcome.failed_end().is_none()
            && !outcome.left_processes
            && !outcome.shutdown
            && is_floor_known
            && (is_output_known || !self.is_piped())
    }
}

impl Series {
    fn open_journal(&self) -> io::Result<File> {
        let mut journal = File::options().write(true).open(&*self.journal)?;
        if journal.seek(SeekFrom::End(0))? != self.journal_length {
            return Err(io::ErrorKind::InvalidData.into());
        }
        Ok(journal)
    }

    /// Makes the runs, and gives the outcome of the last one if that is not in the journal.
    pub(super) fn play(mut self, mut run: impl FnMut(&Job) -> Outcome) -> Option<Outcome> {
        let began = Instant::now();
        let mut journal = self.open_journal().ok()?;
        let change_times = Vec::from_iter(self.cells.iter().map(SeriesCell::change_times));
        let mut line = Vec::new();

        for round in self.rounds {
            for SeriesRun {
                cell: position,
                variables,
            } in round.runs
            {
                let cell = &mut self.cells[position];
                for command in &mut cell.job.commands {
                    command.surroundings.set_all(&variables);
                }
                let outcome = run(&cell.job);
                let is_ordinary = cell.is_ordinary(&outcome)
                    && outcome.wall < self.span
                    && cell.change_times() == change_times[position];
                if !is_ordinary {
                    return Some(outcome);
                }

                let output_bytes = cell.is_piped().then_some(outcome.piped_bytes);
                // The engine's clock stands still during a stop, and this one does not.
                let running_time = self.began_at + began.elapsed().min(2 * self.span);
                let record = Record {
                    event: Event::Sample(outcome.sample(cell.id, round.number, output_bytes)),
                    at: running_time.as_millis() as u64,
                };
                // The engine will meet the same error, and can tell of it.
                if record
                    .write_line(&mut line)
                    .and_then(|()| journal.write_all(&line))
                    .is_err()
                {
                    return Some(outcome);
                }
            }
            if began.elapsed() >= self.span {
                break;
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Command, Invocation, Surroundings};
    use crate::runners::End;

    const OPENING: &str = "earlier\n";

    fn series_in(journal: &Path) -> Series {
        let command = Command::new(Invocation::Shell(String::new()), Surroundings::default());
        let cell = SeriesCell {
            id: CellId(4),
            job: Job {
                stdout: Output::Drain,
                ..Job::step(&command, Duration::MAX)
            },
            programs: Vec::new(),
            has_run_with_output: false,
            has_run_without_output: true,
            memory_floor: Some(100),
        };
        let round_of = |number: u32| SeriesRound {
            number,
            runs: vec![SeriesRun {
                cell: 0,
                variables: vec![("ROUND".to_owned(), number.to_string())],
            }],
        };
        Series {
            cells: vec![cell],
            rounds: (2..=5).map(round_of).collect(),
            span: Duration::from_secs(3600),
            journal: StoredPath::of(journal),
            journal_length: OPENING.len() as u64,
            began_at: Duration::ZERO,
        }
    }

    #[test]
    fn the_first_run_out_of_the_ordinary_ends_a_series_and_is_not_recorded() {
        type Change = fn(&mut Outcome);
        fn at_floor(outcome: &mut Outcome, peak: u64) {
            outcome.memory_floor = Some(120);
            outcome.usage.peak_rss = Some(peak);
        }
        let changes: [(Change, bool); 7] = [
            (|outcome| at_floor(outcome, 100), true),
            (|outcome| at_floor(outcome, 101), false),
            (|outcome| outcome.ends = vec![End::Exited(1)], false),
            (|outcome| outcome.piped_bytes = 1, false),
            (|outcome| outcome.left_processes = true, false),
            (|outcome| outcome.shutdown = true, false),
            (|outcome| outcome.wall = Duration::from_secs(3600), false),
        ];
        for (change, is_ordinary) in changes {
            let journal = tempfile::NamedTempFile::new().unwrap();
            fs::write(&journal, OPENING).unwrap();
            let last = series_in(journal.path()).play(|job| {
                let mut outcome = Outcome::without_running(End::Exited(0));
                if job.commands[0].surroundings.env == [("ROUND".to_owned(), "4".to_owned())] {
                    change(&mut outcome);
                }
                outcome
            });

            assert_eq!(last.is_none(), is_ordinary);
            let text = fs::read_to_string(&journal).unwrap();
            let added = text.strip_prefix(OPENING).unwrap();
            assert_eq!(added.lines().count(), if is_ordinary { 4 } else { 2 });
            assert!(added.starts_with(r#"{"event":"sample","cell":4,"round":2,"#));
        }
    }

    #[test]
    fn nothing_runs_if_another_file_has_the_place_of_the_journal() {
        let stranger = tempfile::NamedTempFile::new().unwrap();
        let last = series_in(stranger.path()).play(|_| panic!("it has run"));
        assert!(last.is_none());
        assert_eq!(fs::read(&stranger).unwrap(), b"");
    }
}
