//! The interface of a format, and the readings that its reader gives.

use super::filters::Filter;
use super::number::Number;
use crate::model::{Better, MetricInfo, Quantity, RESULT_TIME, SECONDS, in_base_unit, is_rate};

/// The most figures of one run. A figure takes about 200 bytes in memory, however few it took to
/// print.
pub const MOST_FIGURES: usize = 250_000;
/// The most bytes in the scopes, names, metrics and units of one run together.
pub const MOST_NAME_BYTES: usize = 250_000_000;

/// The way in which one harness prints its results.
pub struct Format {
    pub name: &'static str,
    /// How to make the harness print this format.
    pub advice: &'static str,
    /// The format's reader. Text of another kind gives no readings.
    pub read: fn(Printed) -> Result<Vec<Reading>, Unreadable>,
    /// How to make the harness run only some of its benchmarks.
    pub filter: Filter,
}

/// What one run of a harness printed.
#[derive(Clone, Copy)]
pub struct Printed<'a> {
    /// The text with the results: the run's stdout, or the file that it wrote.
    pub text: &'a str,
    /// The run's stdout.
    pub console: &'a str,
    /// The command that printed it.
    pub command: &'a str,
    /// The locale of the run may have the comma as its decimal mark.
    pub may_have_decimal_comma: bool,
    /// The run exited with 0.
    pub has_succeeded: bool,
    /// The run goes on with a bundle of release 2, so its results must be what they were then.
    pub is_for_release_2: bool,
}

/// Why a reader gave up on a text.
#[derive(Debug)]
pub enum Unreadable {
    CutShort,
    /// It is laid out as `go test` does it, and lacks that program's last line.
    WithoutPass,
    Malformed(String),
    TooManyFigures,
    NamesTooLong,
}

/// The figures of one run. Each is held to the limits as it is added, so that no output can fill
/// the memory.
#[derive(Default, derive_more::Deref)]
pub struct Readings {
    #[deref]
    list: Vec<Reading>,
    name_bytes: usize,
}

impl Readings {
    pub fn add(&mut self, reading: Reading) -> Result<(), Unreadable> {
        self.name_bytes += reading.scope.len() + reading.name.len();
        self.name_bytes += reading.metric.name.len() + reading.metric.unit.len();
        if self.name_bytes > MOST_NAME_BYTES {
            return Err(Unreadable::NamesTooLong);
        }
        if self.list.len() == MOST_FIGURES {
            return Err(Unreadable::TooManyFigures);
        }
        self.list.push(reading);
        Ok(())
    }

    pub fn into_list(self) -> Vec<Reading> {
        self.list
    }
}

/// Why a named result has no figure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ResultFailure {
    #[error("its {metric} is not a number")]
    NotANumber { metric: String },
    /// The harness reported an error in these words.
    #[error("{0}")]
    Reported(String),
    #[error("it printed no figures")]
    NoFigures,
    #[error("the benchmark failed")]
    BenchmarkFailed,
    #[error("the test failed")]
    TestFailed,
    #[error("a test failed, and pytest did not say which. Pass it -rfE")]
    UnnamedTestFailed,
    #[error("two benchmarks have this name. Rename one, or run one target at a time")]
    SharedName,
    #[error(
        "the output or its locale has decimal commas, so its number may be misread. Run it with LC_ALL=C"
    )]
    DecimalComma,
    #[error("the group `value` takes only a part of its number. Widen that group")]
    PartOfNumber,
    #[error("it is a rate, and the group `unit` takes only a part of its unit. Widen that group")]
    PartOfUnit,
    #[error(
        "it is printed in more than one unit, which the regex does not read. Give that a group `unit`"
    )]
    UnreadUnitChanged,
    #[error("its figures are missing, or mixed with other output")]
    Garbled,
    /// It is about a package, a file or a program, and not about one benchmark.
    #[error("it failed, so some of its benchmarks may not have run")]
    WholeFailed,
    #[error("the harness gave it no name, so it cannot be paired")]
    Nameless,
}

impl ResultFailure {
    /// Whether release 2 passed over what fails in this way.
    pub fn was_passed_over(&self) -> bool {
        matches!(self, Self::Garbled | Self::WholeFailed | Self::Nameless)
    }
}

/// One figure of one named result.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// What goes before the name to tell it from its namesakes, such as a package and a dot. It is
    /// empty once the name has it.
    pub scope: String,
    pub name: String,
    /// What the name has lost at its end, as every name had it.
    pub ending: String,
    /// Readings of one name are repetitions of one benchmark only if they agree in this.
    pub benchmark: usize,
    pub metric: MetricInfo,
    pub quantity: Quantity,
    /// The better direction, if the format or the suite's regex states it.
    pub stated: Option<Better>,
    /// The figure, or why the result has none.
    pub value: Result<f64, ResultFailure>,
    /// What the last printed digit is worth, if the figure may have been rounded to that.
    pub last_digit: Option<f64>,
    /// The figure is judged only if it is asked for by name.
    pub is_optional: bool,
    /// What is printed of its unit, and is not read by its regex.
    pub unread_unit: String,
}

impl Reading {
    /// A figure in any unit, converted to its base.
    pub fn new(name: &str, metric: &str, number: Number, unit: &str) -> Self {
        let quantity = Quantity::of(metric, unit);
        Self::of_quantity(name, metric, number, unit, quantity)
    }

    /// A figure whose metric is `time` if its unit is one of time, and else has the name of its
    /// unit.
    pub fn in_unit(name: &str, number: Number, unit: &str) -> Self {
        let (_scale, base_unit) = in_base_unit(unit);
        let metric = match base_unit.as_str() {
            SECONDS => RESULT_TIME,
            "" => "value",
            other => other,
        };
        Self::of_quantity(name, metric, number, unit, Quantity::of(name, unit))
    }

    pub fn of_quantity(
        name: &str,
        metric: &str,
        number: Number,
        unit: &str,
        quantity: Quantity,
    ) -> Self {
        let (scale, unit) = in_base_unit(unit);
        let scaled = number.value * scale;
        let value = if scaled.is_finite() {
            Ok(scaled)
        } else {
            Err(ResultFailure::NotANumber {
                metric: metric.to_owned(),
            })
        };

        // A count has no digits that could be missing.
        let may_be_count = !matches!(quantity, Quantity::Time | Quantity::Rate);
        let last_digit = number
            .last_digit
            .map(|digit| digit * scale)
            .filter(|digit| digit.is_normal() && !(may_be_count && *digit == 1.0));

        let mut reading = Self {
            scope: String::new(),
            name: name.trim().to_owned(),
            ending: String::new(),
            benchmark: 0,
            metric: MetricInfo::cost(metric, &unit),
            quantity,
            stated: None,
            value,
            last_digit,
            is_optional: false,
            unread_unit: String::new(),
        };
        reading.direct(quantity.better(None));
        reading
    }

    /// The reading of a result that failed as a whole.
    pub fn failed(name: &str, failure: ResultFailure) -> Self {
        Self {
            value: Err(failure),
            ..Self::of_quantity(name, RESULT_TIME, Number::NONE, SECONDS, Quantity::Time)
        }
    }

    /// The name that it has whatever else the run has printed.
    pub fn full_name(&self) -> String {
        format!("{}{}{}", self.scope, self.name, self.ending)
    }

    /// Gives it the direction that is stated for it, which nothing overrules.
    pub fn state(&mut self, better: Better) {
        self.stated = Some(better);
        self.direct(better);
    }

    pub(super) fn take_as_rate(&mut self) {
        self.quantity = Quantity::Rate;
        self.direct(Better::Higher);
    }

    /// Forgets what its unit says of the direction.
    pub fn leave_to_user(&mut self) {
        self.quantity = Quantity::Unclear;
        self.direct(Better::Unstated);
    }

    /// Takes the user's word for the direction. That is for figures that have none of their own,
    /// and for any but a time if the user has also singled out the metric.
    pub fn heed(&mut self, said: Better, is_singled_out: bool) {
        if self.stated.is_some() {
            return;
        }
        if is_singled_out && self.quantity != Quantity::Time {
            return self.direct(said);
        }
        self.direct(self.quantity.better(Some(said)));
    }

    /// Release 2 went by the symbol of the unit alone, unless a suite's regex had a direction.
    pub(super) fn direct_as_in_release_2(&mut self, of_regex: Option<Better>) {
        let is_rate = is_rate(&self.metric.unit);
        let of_unit = if is_rate {
            Better::Higher
        } else {
            Better::Lower
        };
        self.direct(of_regex.unwrap_or(of_unit));
        self.metric.may_be_zero &= !is_rate;
        self.last_digit = None;
    }

    fn direct(&mut self, better: Better) {
        self.metric.better = better;
        self.metric.may_be_zero = self.metric.unit != SECONDS && better == Better::Lower;
    }
}
