//! Why something has no verdict, cannot be judged against the limit, or does not compare with a baseline.
//!
//! `display` puts each into words. The name of each variant, in snake case, is its code in result
//! files, and must not change.

use crate::model::{
    CellId, Design, Estimate, MetricInfo, Settings, SideDoubt, Status, StoppingRule, Test, Values,
};

/// Why no claim is made, with the facts that it takes to say so.
#[derive(Clone, Debug, PartialEq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    /// The cell has failed, or has ended without all its rounds.
    NotCompleted {
        cell: CellId,
        status: Status,
    },
    FailedCheck {
        cell: CellId,
        check: String,
    },
    /// The cell may not have done the work that was meant.
    InDoubt {
        cell: CellId,
        doubt: Box<SideDoubt>,
    },
    /// The two sides used the same bytes of their own copies. Unlike all the others, this reason goes with a verdict.
    NotReached,
    /// The cell's harness reported this error for a named result.
    ResultError {
        cell: CellId,
        error: String,
    },
    /// The cell's harness exited with an error, and did not print a named result.
    ResultNotReached {
        cell: CellId,
    },
    /// The cell has a named result in only `count` of its rounds.
    ComesAndGoes {
        cell: CellId,
        count: usize,
        rounds: usize,
    },
    /// The two sides have unlike counts of the results that only a number tells apart.
    UnequalNamesakes {
        own: usize,
        theirs: usize,
    },
    /// The gap in a named result is no more than its last printed digit is worth.
    OneLastDigit,
    /// Nothing says whether more or less of the metric is better.
    NoDirection {
        metric: String,
    },
    /// A later version has written this test into the journal.
    UnknownTest {
        name: serde_json::Value,
    },
    /// A later version has written this stopping rule into the journal.
    UnknownStoppingRule {
        name: serde_json::Value,
    },
    /// A later version has given the group a purpose or a kind of round of its own.
    UnknownDesign,
    /// A later version has given the metric a better direction of its own.
    UnknownDirection {
        metric: String,
    },
    /// The reference has changed since some of the cell's duets.
    OtherDuetReference,
    /// The duets are equivalent, but the ordinary runs use several CPUs, and are not shown to be.
    DuetsSeeOneCpu,
    /// The duets are equivalent, but the CPU times of the ordinary runs have this other ratio.
    DuetsDisagree {
        ordinary: Estimate,
    },
    /// Neither side's peak memory can be told from the launcher's.
    BothAtMemoryFloor {
        metric: String,
    },
    /// In some round the metric has no value that can be divided by.
    UnusableValue {
        metric: String,
    },
    IntervalIncludesOne,
    /// It takes `fewest` rounds to bound an interval.
    TooFewRounds {
        fewest: u32,
    },
    /// `--max-time` ended the rounds before the `fewest` that bound an interval.
    OutOfTime {
        fewest: u32,
    },

    NoResultYet,
    /// The baseline knows its cells by name, and none has this cell's.
    NotInBaseline {
        cell: CellId,
    },
    CaseNotInBaseline {
        stage: String,
        case: String,
    },
    ToolNotInBaseline {
        tool: String,
        target: String,
    },
    MetricNotInBaseline {
        metric: MetricInfo,
    },
    ParametersDiffer {
        before: Box<Values>,
        now: Box<Values>,
    },
    CommandDiffers(Difference),
    MethodDiffers(Difference),
    /// The tool is an instrument, whose figures do not compare between versions.
    VersionDiffers(Difference),
    /// This data file, which the command names, is not that of the baseline, and the code may not be either.
    InputChanged {
        file: String,
    },
    /// Runs of the baseline failed with these exit codes, so its figures are not those of the work.
    FailedInBaseline {
        codes: Vec<i32>,
    },
    /// Runs of the cell failed with these exit codes, and none of the baseline's did.
    FailsSinceBaseline {
        codes: Vec<i32>,
    },
    MedianNotPositive,

    /// The cell was skipped or is unsupported, and nobody asked for that.
    DidNotRun {
        status: Status,
        explanation: String,
    },
    RanAlone,
    NothingInCommon,
    /// Both sides have a result of this name, but not in the same unit or package.
    OtherUnit,
    /// The other side has a result whose name differs only by options of the harness, or by stray output.
    OtherName,
    /// One side prints a line with the result's name, which the regex does not match.
    LineUnmatched,
    /// The cell's harness has skipped a result that the other side has.
    ResultSkipped,
    /// The cell lacks a result, and its harness has skipped so many more tests, without naming them.
    MoreSkips {
        more: usize,
    },
    /// The harness exited with an error, and did not print a result that the baseline has.
    ResultLost,

    /// A candidate of a search exited with a code that neither end has.
    UnlikeExitCode {
        code: i32,
    },
    /// A candidate of a search failed with this error.
    CandidateFailed {
        error: String,
    },
    /// A candidate of a search lacks the figure that is searched for, in some round.
    LacksFigure,
    /// The commit at which a candidate parted from the good end cannot be built.
    ForkNotBuilt,

    ProfilerFailed {
        error: String,
    },
    /// The code of these cells was stripped, so its functions have no names.
    NoSymbols {
        cells: Vec<CellId>,
        /// The stripped one, if it is not the project's own.
        installed_program: Option<String>,
    },
}

/// What the baseline has, and what this run has in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub before: String,
    pub now: String,
}

impl Difference {
    /// There is none where either run does not say.
    pub(super) fn between(before: Option<&str>, now: Option<&str>) -> Option<Self> {
        let (before, now) = before.zip(now)?;
        if before == now {
            return None;
        }
        Some(Self {
            before: before.to_owned(),
            now: now.to_owned(),
        })
    }
}

/// Fails if a later version has chosen a way to judge the rounds that this one does not have.
pub fn check_method(settings: &Settings) -> Result<(), Reason> {
    if let Test::Unknown(name) = &settings.test {
        return Err(Reason::UnknownTest { name: name.clone() });
    }
    if let StoppingRule::Unknown(name) = &settings.stopping_rule {
        return Err(Reason::UnknownStoppingRule { name: name.clone() });
    }
    Ok(())
}

/// Fails if a later version has designed the group in a way that this one cannot judge.
pub fn check_design(design: &Design) -> Result<(), Reason> {
    if design.is_unknown() {
        return Err(Reason::UnknownDesign);
    }
    Ok(())
}
