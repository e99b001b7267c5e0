//! What can be wrong with a suite, and how its author is told.

use std::ops::{Range, RangeInclusive};
use std::{fmt, io};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde_json::Value;

use super::keys::SUITE_FORMAT;
use super::metric_names::UnknownMetric;
use crate::harnesses::{FORMATS, MissingGroup};
use crate::model::{
    CommandTemplateError, FormulaError, MOST_CELLS, MultipleError, NotLayouts, Placeholder,
    QuantityError, Suggestion, TemplateError, UnknownDoubt, clip, value_text,
};

/// A part of a suite, unless a mistake was found in it.
pub type Parsed<T> = Result<T, SuiteError>;

/// What is wrong with a suite, and where.
#[derive(Debug)]
pub struct SuiteError {
    /// `None` when the cause is a flag, and not the file.
    span: Option<Range<usize>>,
    pub mistake: Box<Mistake>,
}

impl SuiteError {
    /// A mistake in these bytes of the suite's text.
    pub fn at(span: Range<usize>, mistake: impl Into<Mistake>) -> Self {
        Self {
            span: Some(span),
            mistake: Box::new(mistake.into()),
        }
    }

    /// A mistake in what `--set` gives, or does not give.
    pub fn of_flags(mistake: Mistake) -> Self {
        Self {
            span: None,
            mistake: Box::new(mistake),
        }
    }

    /// The message, followed by the lines of the file that it is about.
    pub fn with_excerpt(&self, text: &str, file: &str) -> String {
        let message = self.mistake.to_string();
        let Some(span) = self.span.clone() else {
            return message;
        };
        let excerpt = Snippet::source(text)
            .path(file)
            .annotation(AnnotationKind::Primary.span(span));
        let report = Level::ERROR
            .no_name()
            .primary_title(&message)
            .element(excerpt);
        Renderer::plain().render(&[report])
    }
}

/// One thing that keeps a suite from being read. A field named `table` is the name of a shape.
#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    // The file as a whole.
    #[error("this is not valid TOML: {detail}.")]
    NotToml { detail: String },
    #[error("this is not valid TOML: {detail}. For a backslash, use 'single quotes'.")]
    BadEscape { detail: String },
    #[error("the suite does not say its format. Add `format = {SUITE_FORMAT}` as its first line.")]
    NoFormat,
    #[error(
        "format {format} is newer than this benchgate, which reads {SUITE_FORMAT}. Upgrade it."
    )]
    NewerFormat { format: i64 },
    #[error("unknown format. Write `format = {SUITE_FORMAT}`.")]
    UnknownFormat,
    #[error(
        "the suite has no stage and no case. Add a [[case]] with an `id` and a `run`, or a [[stage]] with a [[stage.case]]."
    )]
    NoStage,

    #[error(
        "a [[case]] at the top is for every side of a change, and goes with no [[stage]] or [[tool]]. Move it into a stage."
    )]
    CaseBesideStages,
    #[error(
        "`build` at the top is for tools with a `revision`, and there is none. Move it into a [[tool]]."
    )]
    BuildWithoutRevision,

    // Keys and ids.
    #[error("unknown key `{}` in a {table}. {advice}", clip(key, 60))]
    UnknownKey {
        key: String,
        table: &'static str,
        advice: KeyAdvice,
    },
    #[error("this {table} needs the key `{key}`")]
    MissingKey {
        table: &'static str,
        key: &'static str,
    },
    #[error("the {key} is empty. Give it a name.")]
    EmptyId { key: &'static str },
    #[error("duplicate {table} {key} `{id}`. Give each its own.")]
    DuplicateId {
        table: &'static str,
        key: &'static str,
        id: String,
    },
    #[error("unknown {kind} `{name}`. {advice}")]
    UnknownName {
        kind: NameKind,
        name: String,
        advice: Suggestion,
    },

    // Single values.
    #[error("expected {expected}, found {found}")]
    WrongType {
        expected: Expected,
        found: &'static str,
    },
    #[error("a NUL character cannot be part of a command or a name")]
    NulCharacter,
    #[error(
        "as a number, {written} loses its last zero. Write \"{written}\" or {}.",
        written.trim_end_matches('0').trim_end_matches('.')
    )]
    LostZero { written: String },
    #[error("this number is out of range")]
    NumberOutOfRange,
    #[error("`{key}` must be a whole number from {} to {}, and it is {text}", range.start(), range.end())]
    NotACount {
        key: &'static str,
        range: RangeInclusive<u32>,
        text: String,
    },
    #[error("a colour is written like \"#0072b2\"")]
    NotAColour,
    #[error(transparent)]
    Quantity(#[from] QuantityError),
    #[error(transparent)]
    Multiple(#[from] MultipleError),
    #[error(transparent)]
    Doubt(#[from] UnknownDoubt),
    #[error(transparent)]
    Layouts(#[from] NotLayouts),

    // Commands and placeholders.
    #[error(transparent)]
    Command(#[from] CommandTemplateError),
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error("this needs either `command` or `shell`, and not both")]
    CommandOrShell,
    #[error("unknown placeholder `{{{{{}}}}}`. {advice}", placeholder.name())]
    UnknownPlaceholder {
        placeholder: Placeholder,
        advice: Suggestion,
    },
    #[error("unknown placeholder `{{{{param.{name}}}}}` in the case `{case}`. {advice}")]
    ParameterNotOfCase {
        name: String,
        case: String,
        advice: Suggestion,
    },
    #[error("`{{{{{}}}}}` has no value here. Move the command to where it has one.", placeholder.name())]
    MisplacedPlaceholder { placeholder: Placeholder },
    #[error("only `{{{{var.NAME}}}}` has a value here")]
    OnlyVars,
    #[error("only `{{{{var.NAME}}}}` and `{{{{env.NAME}}}}` have a value here")]
    OnlyVarsAndVariables,

    // Vars.
    #[error("--set {name}: the suite has no such var. {advice}")]
    UnknownVar { name: String, advice: Suggestion },
    #[error("--set {name}: it is derived from other values ({formula}). Set those.")]
    DerivedVarIsSet { name: String, formula: String },
    #[error("the suite needs a value for `{name}`. Pass --set {name}=VALUE. {help}")]
    VarIsNotSet { name: String, help: String },
    #[error("--set {name}={text}: {fault}")]
    WrongVar {
        name: String,
        text: String,
        fault: VarFault,
    },
    #[error("the default of `{name}` is wrong: {fault}")]
    WrongDefault { name: String, fault: VarFault },
    #[error("{0}. A formula may use `cpus`, and `var.NAME` of earlier vars.")]
    VarFormula(FormulaError),

    // Tools and resources.
    #[error("a budget needs to know how large a target is. Add `records` at the top of the suite.")]
    BudgetWithoutRecords,
    #[error(
        "a `repository` is where the tool's `revision` is found, and it has none. Give it one."
    )]
    RepositoryWithoutRevision,
    #[error("a SHA-256 has 64 hexadecimal digits. `sha256sum FILE` prints it.")]
    NotADigest,
    #[error("this must be a path inside the archive, without `..` or a leading slash")]
    OutsideArchive,
    #[error("a resource has either a `path`, or both `state` and `restore`")]
    PathOrState,

    // Stages and cases.
    #[error("the stage `{stage}` has no case. Add a [[stage.case]] with an `id` and a `run.TOOL`.")]
    NoCase { stage: String },
    #[error("`needs` names `{name}`, which is not an earlier stage. {advice}")]
    NotAnEarlierStage { name: String, advice: Suggestion },
    #[error("this must be a plain file name of letters, digits and dashes that ends in `{ending}`")]
    NotAFileName { ending: &'static str },
    #[error("`{name}` is already a file of the bundle. Choose another name.")]
    FileIsTaken { name: String },
    #[error("the case `{case}` asks for {least} rounds, and for {most} at most. Lower the first.")]
    RoundsAboveMost { case: String, least: u32, most: u32 },
    #[error("the parameter `{parameter}` has no values. List at least one.")]
    NoValues { parameter: String },
    #[error("the parameter `{parameter}` lists a value twice. List each once.")]
    RepeatedValue { parameter: String },
    #[error("these parameters pass the limit of {MOST_CELLS} cells. Use fewer values.")]
    TooManyCells,
    #[error("`where` names {parameter} = {value}, which the case's `params` lack.")]
    ValueNotOfCase { parameter: String, value: Value },
    #[error("`run` names a tool for each command. Write run.NAME = \"...\".")]
    RunWithoutTool,
    #[error(
        "a command is one string. To give a tool several commands, give each its own `params` or `where`."
    )]
    OverlappingRuns,

    #[error("{0}, or \"off\"")]
    NotALimit(QuantityError),
    #[error("a name that holds a dot needs quotes, as in limits = {{ \"parse.small\" = \"3%\" }}.")]
    UnquotedPattern,
    #[error(
        "{0} Only a case with a `harness` has results, whose names a key of `limits` may match."
    )]
    LimitOnNothing(UnknownMetric),

    // Run settings.
    #[error("stdout goes to one place. Leave out `sink` or `sink_file`.")]
    TwoSinks,
    #[error("a tolerance is a number of rows, or a share such as \"0.1%\"")]
    NotATolerance,
    #[error("an exit code is a whole number")]
    NotAnExitCode,
    #[error("no exit code would be accepted. List at least one, such as 0.")]
    NoExitCode,

    // What is read from a run.
    #[error(transparent)]
    Regex(#[from] InvalidRegex),
    #[error("a JSON pointer starts with a slash: `/{}`", text.replace('.', "/"))]
    NotAPointer { text: String },
    #[error("give `regex` or `json`, and not both")]
    TwoPatterns,
    #[error("this needs `regex` or `json`")]
    NoPattern,
    #[error(transparent)]
    Harness(#[from] HarnessError),
    #[error(transparent)]
    UnknownMetric(#[from] UnknownMetric),
    #[error(transparent)]
    Formula(#[from] FormulaError),
    #[error("the formula names `{name}`, which has no value here. {advice}")]
    UnknownInFormula { name: String, advice: Suggestion },
    #[error("a metric needs one of `regex`, `json` and `formula`")]
    MetricWithoutSource,
    #[error("a check needs one of `run`, `assert`, `regex` and `json`")]
    CheckWithoutTest,
}

/// What to do about a key that its table does not have.
#[derive(Debug, derive_more::Display)]
pub enum KeyAdvice {
    /// A key that starts with a digit is most likely the rest of a name that TOML split at a dot.
    #[display("Put a name that holds a dot in quotes, as in run.\"python3.11\".")]
    QuoteTheName,
    #[display("{_0}")]
    Spelling(Suggestion),
}

/// What a name must be the name of.
#[derive(Clone, Copy, Debug, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum NameKind {
    Case,
    Parameter,
    Profile,
    Resource,
    Stage,
    Tool,
    /// One of the fixed words that a key takes.
    Value,
}

/// The type that a value should have had.
#[derive(Clone, Copy, Debug, derive_more::Display)]
pub enum Expected {
    #[display("text in quotes")]
    Text,
    #[display("a whole number")]
    WholeNumber,
    #[display("a number")]
    Number,
    #[display("true or false")]
    Boolean,
    #[display("text, a number, true or false")]
    Plain,
    #[display("a table")]
    Table,
}

/// Why a value does not suit its var, whether it is the default or comes from `--set`.
#[derive(Debug, thiserror::Error)]
pub enum VarFault {
    #[error("the value must be {0}")]
    WrongType(Expected),
    #[error("the value is out of range. Choose from {0}.")]
    OutOfRange(Box<Bounds>),
    #[error("a program would take a leading dash for a flag. Leave it out.")]
    LeadingDash,
    #[error("{0}. Name a device that exists.")]
    NoDevice(io::Error),
}

/// The `min` and the `max` of a var.
#[derive(Debug)]
pub struct Bounds {
    pub minimum: Option<Value>,
    pub maximum: Option<Value>,
}

impl fmt::Display for Bounds {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let text = |bound: &Option<Value>| match bound {
            Some(value) => value_text(value),
            None => "any".to_owned(),
        };
        write!(
            formatter,
            "{} to {}",
            text(&self.minimum),
            text(&self.maximum)
        )
    }
}

/// A regex that does not compile. Only the last line of the cause is shown, as the others repeat
/// the regex.
#[derive(Debug, thiserror::Error)]
#[error("this regex is not valid: {}", .0.to_string().lines().last().unwrap_or_default())]
pub struct InvalidRegex(pub regex::Error);

/// Why a text names no harness.
#[derive(Debug, thiserror::Error)]
pub enum HarnessError {
    #[error(
        "unknown harness `{name}`. Choose from {}, or give a regex with the groups `name` and `value`.",
        FORMATS.map(|format| format.name).join(", ")
    )]
    Unknown { name: String },
    #[error(transparent)]
    Regex(#[from] InvalidRegex),
    #[error(transparent)]
    MissingGroup(#[from] MissingGroup),
}
