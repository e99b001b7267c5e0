//! The Go benchmark format, as `go test -bench` and other tools print it.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use indexmap::IndexSet;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::filters;
use super::go_namesakes::{ResultLine, of_test_package, repetitions_of};
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{Better, Quantity, RESULT_TIME};

pub const FORMAT: Format = Format {
    name: "go",
    advice: "Run it as `go test -run ^$ -bench .`, without -json.",
    read,
    filter: filters::of_go,
};

/// What a test binary goes by when it fails and names neither a benchmark nor its package.
const PROGRAM: &str = "(a package)";
/// The most keys of configuration, and the most units with a direction, that are remembered.
const MOST_KEYS: usize = 1000;

fn metric_of(unit: &str) -> &str {
    if unit == "ns/op" { RESULT_TIME } else { unit }
}

/// The reading of one pair of a value and a unit.
fn figure(name: &str, value: &str, unit: &str) -> Reading {
    let quantity = Quantity::of("", unit);
    let shown_unit = if unit == "allocs/op" { "" } else { unit };
    let number = Number::parse(value);
    Reading::of_quantity(name, metric_of(unit), number, shown_unit, quantity)
}

/// Go ends each name with GOMAXPROCS, unless that is 1. An ending that only some have is part of
/// their names.
fn drop_processor_count(readings: &mut [Reading]) {
    let mut names = readings
        .iter()
        .filter(|reading| reading.value.is_ok())
        .map(|reading| reading.name.as_str());
    let Some(ending) = names.next().and_then(|name| regex!(r"-[0-9]+$").find(name)) else {
        return;
    };
    let ending = ending.as_str().to_owned();
    if !names.all(|name| name.ends_with(&ending)) {
        return;
    }
    for reading in readings {
        if reading.name.starts_with("Benchmark")
            && let Some(stem) = reading.name.strip_suffix(&ending)
        {
            reading.name.truncate(stem.len());
            reading.ending.clone_from(&ending);
        }
    }
}

/// The lines `key: value`, which describe all results after them. A name that comes again is a
/// repetition only under the same ones.
#[derive(Default)]
struct Configurations<'a> {
    current: BTreeMap<&'a str, &'a str>,
    /// The position of the current one among those that had results, once it has had one.
    position: Option<usize>,
    hashes: IndexSet<u64>,
}

impl<'a> Configurations<'a> {
    fn set(&mut self, key: &'a str, value: &'a str) {
        if self.current.len() < MOST_KEYS || self.current.contains_key(key) {
            self.current.insert(key, value);
            self.position = None;
        }
    }

    fn position(&mut self) -> usize {
        *self.position.get_or_insert_with(|| {
            let mut hasher = DefaultHasher::new();
            self.current.hash(&mut hasher);
            self.hashes.insert_full(hasher.finish()).0
        })
    }
}

/// What is known of the text so far.
#[derive(Default)]
struct Reader<'a> {
    readings: Readings,
    /// The current package and a dot.
    scope: String,
    configurations: Configurations<'a>,
    /// What the lines `Unit NAME better=...` say, by metric. They hold for the whole text.
    directions: HashMap<&'a str, Better>,
    /// The benchmark whose figures are still to come. Go prints a name before it runs the
    /// benchmark, whose own output may then come before the figures.
    waiting: Option<&'a str>,
    is_in_package: bool,
    /// A benchmark of the current package has failed by name.
    has_named_failure: bool,
    /// A line was only `FAIL`.
    has_bare_failure: bool,
    /// A name was followed by a tab, as in the output of `go test`.
    has_tabs: bool,
    /// How often the command has each benchmark repeated, if that is known.
    repetitions: Option<usize>,
    lines_of_package: Vec<ResultLine<'a>>,
    /// The positions of the readings whose names another benchmark of their package had first.
    namesakes: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn add(&mut self, mut reading: Reading) -> Result<(), Unreadable> {
        reading.scope = self.scope.clone();
        // The number after it is left for a namesake.
        reading.benchmark = 2 * self.configurations.position();
        self.readings.add(reading)
    }

    fn add_failure(&mut self, name: &str, failure: ResultFailure) -> Result<(), Unreadable> {
        self.has_named_failure = true;
        self.add(Reading::failed(name, failure))
    }

    /// Adds the pairs of a value and a unit that follow the count of iterations.
    fn add_figures(&mut self, name: &'a str, pairs: &str) -> Result<(), Unreadable> {
        let first = self.readings.len();
        for pair in regex!(r"(\S+)\s+(\S+)").captures_iter(pairs) {
            let (_, [value, unit]) = pair.extract();
            self.add(figure(name, value, unit))?;
        }
        self.lines_of_package.push(ResultLine {
            name,
            configuration: self.configurations.position(),
            readings: first..self.readings.len(),
        });
        Ok(())
    }

    /// Fails the benchmark that is waiting, unless it is the one that the text goes on with.
    fn go_on_with(&mut self, next: &str) -> Result<(), Unreadable> {
        match self.waiting.take() {
            Some(name) if name != next => self.add_failure(name, ResultFailure::Garbled),
            _ => Ok(()),
        }
    }

    fn take_line(&mut self, line: &'a str) -> Result<(), Unreadable> {
        if let Some((_, key, value)) = regex_captures!(r"^(goos|pkg): (\S+)$", line) {
            return self.begin_package(key, value);
        }
        if regex_is_match!(r"^(PASS|FAIL)$|^(ok|FAIL)\s+\S+\s", line) {
            return self.end_package(line);
        }
        if let Some((_, unit, pairs)) = regex_captures!(r"^Unit\s+(\S+)\s+(\S+=.*)$", line) {
            self.take_direction(unit, pairs);
            return Ok(());
        }
        if self.waiting.is_none()
            && let Some((_, key, value)) = regex_captures!(r"^([a-z][^\sA-Z:]*):(\s.*|)$", line)
            && !value.contains("Benchmark")
        {
            self.configurations.set(key, value.trim());
            return Ok(());
        }

        if let Some((_, outcome, name)) = regex_captures!(r"--- (FAIL|SKIP): (Benchmark\S*)", line)
        {
            self.waiting = None;
            if outcome == "FAIL" {
                self.add_failure(name, ResultFailure::BenchmarkFailed)?;
            }
            return Ok(());
        }
        self.take_result(line)
    }

    fn begin_package(&mut self, key: &'a str, value: &'a str) -> Result<(), Unreadable> {
        self.go_on_with("")?;
        self.is_in_package = true;
        self.configurations.set(key, value);
        self.scope = if key == "pkg" {
            format!("{value}.")
        } else {
            String::new()
        };
        Ok(())
    }

    /// A package also fails if it does not build, or if a test fails before any benchmark has run.
    fn end_package(&mut self, line: &str) -> Result<(), Unreadable> {
        self.is_in_package = false;
        if let Some(name) = self.waiting.take() {
            self.add_failure(name, ResultFailure::NoFigures)?;
        }
        self.has_bare_failure |= line == "FAIL";

        let lines = std::mem::take(&mut self.lines_of_package);
        if self.has_tabs {
            self.namesakes
                .extend(of_test_package(&lines, self.repetitions));
        }

        let Some((_, outcome, package)) = regex_captures!(r"^(ok|FAIL)\s+(\S+)\s", line) else {
            return Ok(());
        };
        let is_explained = std::mem::take(&mut self.has_named_failure);
        if outcome == "ok" || is_explained {
            return Ok(());
        }
        self.readings
            .add(Reading::failed(package, ResultFailure::WholeFailed))
    }

    fn take_direction(&mut self, unit: &'a str, pairs: &str) {
        for pair in pairs.split_whitespace() {
            let better = match pair {
                "better=lower" => Better::Lower,
                "better=higher" => Better::Higher,
                _ => continue,
            };
            if self.directions.len() == MOST_KEYS {
                return;
            }
            let known = self.directions.entry(metric_of(unit)).or_insert(better);
            if *known != better {
                *known = Better::Unstated;
            }
        }
    }

    fn take_result(&mut self, line: &'a str) -> Result<(), Unreadable> {
        let name_before_tab = regex_captures!(r"(Benchmark\S*) *\t", line).map(|(_, name)| name);
        self.has_tabs |= name_before_tab.is_some();

        // A unit may begin with a digit, as `99th-ns` does, but is no number.
        let whole_result = regex_captures!(
            r"(Benchmark\S*)\s+[0-9]+((?:\s+[-+0-9.NI]\S*\s+[0-9.]*[^\s0-9.]\S*)+)\s*$",
            line
        );
        if let Some((_, name, pairs)) = whole_result {
            self.go_on_with(name)?;
            return self.add_figures(name, pairs);
        }

        // What is left may be a name or its figures, with a benchmark's own output between them.
        let is_logged = line.starts_with("    ");
        if let Some(name) = name_before_tab.filter(|_| !is_logged) {
            self.go_on_with(name)?;
            self.waiting = Some(name);
        } else if let Some((_, name)) = regex_captures!(r"^(Benchmark\S*) +[0-9]+ +[0-9.]+ ", line)
        {
            return self.add_failure(name, ResultFailure::Garbled);
        }
        if let Some((_, pairs)) = regex_captures!(r"[0-9]\t( *\S+ ns/op.*)$", line)
            && let Some(name) = self.waiting.take()
        {
            self.add_figures(name, pairs)?;
        }
        Ok(())
    }
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut reader = Reader {
        repetitions: repetitions_of(printed.command),
        ..Reader::default()
    };
    for line in printed.text.lines() {
        reader.take_line(line.trim_end_matches(' '))?;
    }

    let last_line = printed.text.rsplit('\n').next().unwrap_or_default();
    if reader.waiting.is_some() || last_line.starts_with("Benchmark") {
        return Err(Unreadable::CutShort);
    }
    // The format itself has no last line. Only `go test` is sure to print one.
    if reader.is_in_package && reader.has_tabs {
        return Err(Unreadable::WithoutPass);
    }
    if reader.has_bare_failure && reader.readings.iter().all(|it| it.value.is_ok()) {
        let failure = Reading::failed(PROGRAM, ResultFailure::WholeFailed);
        reader.readings.add(failure)?;
    }

    let mut readings = reader.readings.into_list();
    for position in reader.namesakes {
        readings[position].benchmark += 1;
    }
    drop_processor_count(&mut readings);
    for reading in &mut readings {
        match reader.directions.get(reading.metric.name.as_str()) {
            // Lines that contradict each other leave it to the user.
            Some(Better::Unstated) => reading.leave_to_user(),
            Some(better) => reading.state(*better),
            None => {}
        }
        reading.is_optional = printed.is_for_release_2 && was_optional(&reading.metric.name);
    }
    Ok(readings)
}

/// Whether release 2 judged the metric only on request.
fn was_optional(metric: &str) -> bool {
    metric != RESULT_TIME && !metric.ends_with("/op") && !metric.ends_with("/s")
}
