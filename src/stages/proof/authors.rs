//! Who changed a file, told by when it was changed.
//!
//! Sides build, set up and run one after another. So this needs no trace of the writer, and holds as
//! well for what a daemon or `sudo` wrote on a side's behalf.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indexmap::IndexMap;

use crate::host::digest::CLOCK_STEP;
use crate::host::user_state;
use crate::model::{ChangeTime, ToolId, text_of};

/// Whose commands were running.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    Build(ToolId),
    Setup(ToolId),
    Run(ToolId),
    /// Several sides took turns.
    Rounds,
    /// A side of an earlier run, where another side was then seen to use the file.
    EarlierRun,
}

struct Period {
    author: Author,
    start: ChangeTime,
    /// The latest period may still be going on.
    end: Option<ChangeTime>,
}

/// The periods of this session in which sides were at work.
#[derive(Default)]
pub struct Authors {
    periods: Vec<Period>,
    /// The sides whose traced runs wrote each file outside their copies.
    writers: HashMap<PathBuf, HashSet<ToolId>>,
    /// What earlier runs found shared. It is read when the first period begins.
    remembered: IndexMap<String, ChangeTime>,
}

fn now() -> ChangeTime {
    SystemTime::now().into()
}

impl Author {
    pub fn side(self) -> Option<ToolId> {
        match self {
            Self::Build(tool) | Self::Setup(tool) | Self::Run(tool) => Some(tool),
            Self::Rounds | Self::EarlierRun => None,
        }
    }
}

impl Authors {
    /// Whatever changes from now on is this author's work.
    pub fn begin(&mut self, author: Author) {
        if self.periods.is_empty() {
            self.remembered = user_state::files_shared_by_sides();
        }
        self.end();
        self.periods.push(Period {
            author,
            start: now(),
            end: None,
        });
        // A file's clock lags, and would date the first changes into the period before.
        std::thread::sleep(CLOCK_STEP);
    }

    pub fn end(&mut self) {
        if let Some(latest) = self.periods.last_mut() {
            latest.end.get_or_insert_with(now);
        }
    }

    pub fn note_writer(&mut self, path: &Path, tool: ToolId) {
        let writers = self.writers.entry(path.to_owned()).or_default();
        writers.insert(tool);
    }

    /// Who made the change that a file had at this time, if a side did.
    pub fn of(&self, path: &Path, changed: ChangeTime) -> Option<Author> {
        let holds_it = |period: &&Period| {
            period.start < changed && period.end.is_none_or(|end| changed <= end)
        };
        let Some(period) = self.periods.iter().rfind(holds_it) else {
            let is_remembered = self.remembered.get(&text_of(path)) == Some(&changed);
            return is_remembered.then_some(Author::EarlierRun);
        };

        if period.author == Author::Rounds
            && let Some(writers) = self.writers.get(path)
            && writers.len() == 1
        {
            return writers.iter().next().copied().map(Author::Run);
        }
        Some(period.author)
    }
}
