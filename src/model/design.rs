//! What a group is for, what is measured in it, and when its rounds end.
//!
//! The planner writes a [`Design`] into each group. All other code matches on that, and none guesses
//! it from the shape of the plan or from the name of a metric.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ids::ToolId;
use super::layouts::LayoutWish;
use super::settings::Settings;
use super::unrecognized::Unrecognized;

/// The experiment that one group of cells carries out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Design {
    pub purpose: Purpose,
    pub measures: BTreeSet<Measure>,
    pub rounds: RoundRule,
    /// How many layouts its revisions are to be linked in.
    #[serde(skip_serializing_if = "LayoutWish::is_auto")]
    pub layouts: LayoutWish,
}

/// The question that a group is to answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "is")]
pub enum Purpose {
    /// How each cell stands against its reference.
    #[default]
    Compare,
    /// Where a change came in, among three or more commits of which each follows the one before.
    History,
    /// What is worse at the bad end of a search than at its good end.
    Ends,
    /// On which side of the gap a commit lies. It runs beside both ends of the search.
    Candidate {
        tool: ToolId,
        /// For a commit that lacks some of the good end's history: the commit at which the two
        /// parted. The candidate's change is taken from there.
        fork: Option<ToolId>,
    },
    /// Whether the last suspect of a search is worse than its parent, in fresh rounds.
    Confirmation { tool: ToolId },
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// A kind of round. Each has a file in `stages/rounds` that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Each command by itself, on the clock. Every group has these.
    Runs,
    /// Each command and its reference at once, on one CPU, at the end of every round.
    Duets,
    /// Each command and its reference under the profiler, once the timed rounds are over.
    Functions,
    /// An untimed run before each timed one, during which memory is sampled.
    Memory,
    /// One traced run before the rounds. It shows whose files a revision uses, and what fails within a shell.
    Proof,
    /// The plain runs also read for how long they were queued and blocked, which duets cannot see.
    Waiting,
    /// The programs of revisions are linked anew between the rounds, each time in another layout.
    Layouts,
    #[serde(other)]
    Unknown,
}

/// How many rounds the suite asks for. The operator's [`Settings`] may overrule it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RoundRule {
    /// The rounds that are run whatever they show.
    pub wanted: u32,
    /// No round is added past this many.
    pub most: Option<u32>,
    /// The seconds for each cell for which rounds are added while a verdict is open.
    pub patience: Option<f64>,
    /// The suite names no count, so the named results of a harness get as many rounds as they need.
    pub grows_for_results: bool,
}

/// What the timed rounds of a group have taken so far.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spent {
    /// The rounds that every healthy cell has.
    pub rounds: u32,
    /// Their time, with that of their hooks.
    pub milliseconds: u64,
    pub healthy_cells: usize,
}

/// Plain runs that compare the cells.
impl Default for Design {
    fn default() -> Self {
        Self {
            purpose: Purpose::Compare,
            measures: BTreeSet::from([Measure::Runs]),
            rounds: RoundRule::default(),
            layouts: LayoutWish::Auto,
        }
    }
}

impl Design {
    pub fn has(&self, measure: Measure) -> bool {
        self.measures.contains(&measure)
    }

    /// Adds the measure or takes it away.
    pub fn set(&mut self, measure: Measure, is_wanted: bool) {
        if is_wanted {
            self.measures.insert(measure);
        } else {
            self.measures.remove(&measure);
        }
    }

    /// Whether a later version wrote something into it that this one cannot judge.
    pub fn is_unknown(&self) -> bool {
        matches!(self.purpose, Purpose::Unknown(_)) || self.has(Measure::Unknown)
    }

    /// About how many times each command runs in one round.
    pub fn runs_in_a_round(&self) -> usize {
        self.measures
            .iter()
            .filter(|measure| measure.is_in_every_round())
            .count()
    }
}

impl Purpose {
    /// The commit that a search added the group for. The groups that the suite declares have none.
    pub fn tried_tool(self) -> Option<ToolId> {
        match self {
            Self::Candidate { tool, .. } | Self::Confirmation { tool } => Some(tool),
            Self::Compare | Self::History | Self::Ends | Self::Unknown(_) => None,
        }
    }

    /// Whether a search added the group while the run went on.
    pub fn is_added_by_search(self) -> bool {
        self.tried_tool().is_some()
    }

    /// The commit from which a candidate's change is taken, if that is not the good end.
    pub fn fork(self) -> Option<ToolId> {
        match self {
            Self::Candidate { fork, .. } => fork,
            _ => None,
        }
    }
}

impl Measure {
    fn is_in_every_round(self) -> bool {
        match self {
            Self::Runs | Self::Duets | Self::Memory => true,
            Self::Functions | Self::Proof | Self::Waiting | Self::Layouts | Self::Unknown => false,
        }
    }

    /// What it adds to the key by which the pace of a cell is remembered between runs.
    pub fn word_in_pace_key(self) -> &'static str {
        match self {
            Self::Runs | Self::Proof | Self::Waiting | Self::Layouts | Self::Unknown => "",
            Self::Duets => "duet",
            Self::Functions => "why",
            Self::Memory => "memory",
        }
    }
}

impl RoundRule {
    /// Whether the suite still has time for rounds beyond the wanted ones.
    pub fn has_patience(&self, settings: &Settings, spent: Spent) -> bool {
        // The operator's own rule for rounds takes the place of the suite's.
        if settings.rounds.is_some() || settings.is_open_ended() {
            return false;
        }
        let Some(seconds_for_each) = self.patience else {
            return false;
        };
        let milliseconds = seconds_for_each * spent.healthy_cells as f64 * 1e3;
        (spent.milliseconds as f64) < milliseconds
    }

    /// Whether the named results of a harness may bring more rounds than the wanted ones.
    pub fn lets_results_add_rounds(&self, settings: &Settings) -> bool {
        self.grows_for_results && settings.rounds.is_none()
    }
}
