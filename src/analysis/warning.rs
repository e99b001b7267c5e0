//! Reasons to read a verdict or a cell's figures with care. None of them changes a verdict.
//!
//! `display` puts each into words. The name of each variant, in snake case, is its code in result
//! files, and must not change.

use super::tail::Tail;
use crate::model::{CellId, Estimate, TraceObstacle};

/// One reason for care, with its facts.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Warning {
    /// The two sides differ in the untimed steps or settings with these keys.
    UnlikeSides {
        keys: Vec<String>,
    },
    /// One side wrote no output, where the other wrote some.
    NoOutput {
        silent: CellId,
        other: CellId,
    },
    /// Both sides are the same bytes, with the same arguments.
    SameProgram,
    /// The traced runs of the two sides used the same bytes, and yet their figures are surely apart.
    SameBytesDiffer,
    /// The sides used the same bytes of their copies, and this file from outside, which may have been
    /// made from the sources in which they differ.
    UnexplainedFile {
        file: String,
    },
    /// Both sides read the real work tree's version of these files, in which their revisions differ.
    EditedInput {
        files: Vec<String>,
    },
    /// The cell's command could not be traced, so only some of its files were checked.
    NotTraced(TraceObstacle),
    /// The cell's shell could not be traced, so it may hide a failure.
    ShellNotTraced(TraceObstacle),
    /// This file has changed since the cell's rounds.
    StaleRounds {
        file: String,
    },
    /// The cell's peak memory may be only the launcher's.
    AtMemoryFloor {
        cell: CellId,
    },
    /// The metric has too few digits to show a difference of the margin's size.
    Rounded,
    /// The far rounds lean to one side, which the median does not show.
    Lopsided {
        larger: CellId,
        smaller: CellId,
        metric: String,
        result: Option<String>,
        tail: Tail,
    },
    /// The peak of a command's memory may fall between two samples.
    TooShortToSample,
    /// The ratio of wall times lies wholly above that of the duets.
    NotCpuWork {
        wall: Estimate,
    },
    /// The sides of a duet are hardly alike, and may disturb each other unequally.
    FarFromOne,
    /// The command is over within about one turn on the CPU.
    TooShortForDuet,

    /// The harness reported an error for so many results.
    ResultErrors {
        count: usize,
    },
    /// The cell has a purge step, which was not run.
    NotPurged,
    /// The median of the second half of the rounds is this many times that of the first.
    Drift {
        change: f64,
    },
    /// The ratio to the reference changed sides between the two halves of the rounds.
    RatioDrift {
        reference: CellId,
        early: f64,
        late: f64,
    },
    SlowFirstRun,
    /// Starting a process is much of the time.
    NearTimeFloor,
    /// The measuring was taken up again after each of these rounds.
    Resumed {
        breaks: Vec<u32>,
    },
    MeasuredAgain {
        attempts_set_aside: u32,
    },
}
