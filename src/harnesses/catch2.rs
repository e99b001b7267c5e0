//! The XML report of Catch2, in its versions 2 and 3. Its text for a console breaks long names, and is not read.

use quick_xml::events::{BytesStart, Event};

use super::filters;
use super::namesakes::tell_apart_by_order;
use super::number::Number;
use super::reading::{Format, Printed, Reading, Readings, ResultFailure, Unreadable};
use crate::model::{RESULT_TIME, clip};

pub const FORMAT: Format = Format {
    name: "catch2",
    advice: "Pass it --reporter xml.",
    read,
    filter: filters::none,
};

/// What is known of the report so far.
#[derive(Default)]
struct Reader {
    readings: Readings,
    /// The name of the current test case, and then those of its open sections.
    path: Vec<String>,
    /// The readings of the current test case, whose outcome comes after them.
    of_test: Vec<Reading>,
}

fn malformed(error: impl ToString) -> Unreadable {
    Unreadable::Malformed(format!("{} in its XML", error.to_string()))
}

fn attribute(element: &BytesStart, name: &str) -> Result<String, Unreadable> {
    let Some(attribute) = element.try_get_attribute(name).map_err(malformed)? else {
        return Ok(String::new());
    };
    Ok(quick_xml::escape::unescape(&attribute.value)
        .map_err(malformed)?
        .into_owned())
}

impl Reader {
    fn take_element(&mut self, element: &BytesStart) -> Result<(), Unreadable> {
        match element.name().as_ref() {
            "TestCase" => self.path = vec![attribute(element, "name")?],
            "Section" => self.path.push(attribute(element, "name")?),
            "BenchmarkResults" => {
                let mut reading =
                    Reading::failed(&attribute(element, "name")?, ResultFailure::NoFigures);
                reading.scope = self.path.iter().map(|name| format!("{name}/")).collect();
                self.of_test.push(reading);
            }
            "mean" => {
                if let Some(reading) = self.of_test.last_mut() {
                    let mean = Number::parse(&attribute(element, "value")?);
                    let scope = std::mem::take(&mut reading.scope);
                    *reading = Reading {
                        scope,
                        ..Reading::new(&reading.name, RESULT_TIME, mean, "ns")
                    };
                }
            }
            "failed" => {
                if let Some(reading) = self.of_test.last_mut() {
                    reading.value = Err(ResultFailure::Reported(clip(
                        &attribute(element, "message")?,
                        200,
                    )));
                }
            }
            "OverallResult" => self.end_test(attribute(element, "success")? == "true")?,

            _ => {}
        }
        Ok(())
    }

    /// A test that fails before its first benchmark would otherwise read as removed.
    fn end_test(&mut self, has_succeeded: bool) -> Result<(), Unreadable> {
        if !has_succeeded && self.of_test.is_empty() {
            let name = self.path.first().map_or("", String::as_str);
            return self
                .readings
                .add(Reading::failed(name, ResultFailure::WholeFailed));
        }
        for mut reading in std::mem::take(&mut self.of_test) {
            if !has_succeeded && reading.value.is_ok() {
                reading.value = Err(ResultFailure::TestFailed);
            }
            self.readings.add(reading)?;
        }
        Ok(())
    }

    /// Reads the report that the text begins with, and gives its length.
    fn take_report(&mut self, text: &str) -> Result<usize, Unreadable> {
        let mut xml = quick_xml::Reader::from_str(text);
        loop {
            match xml.read_event() {
                Ok(Event::Start(element) | Event::Empty(element)) => self.take_element(&element)?,
                Ok(Event::End(element)) => match element.name().as_ref() {
                    "Section" => drop(self.path.pop()),
                    "Catch" | "Catch2TestRun" => return Ok(xml.buffer_position() as usize),
                    _ => {}
                },
                Ok(Event::Eof) | Err(quick_xml::Error::Syntax(_)) => {
                    return Err(Unreadable::CutShort);
                }
                Ok(_) => {}
                Err(error) => return Err(malformed(error)),
            }
        }
    }
}

/// How many test cases have skipped themselves.
pub fn count_skips(text: &str) -> usize {
    text.matches("<Skip ").count()
}

fn read(printed: Printed) -> Result<Vec<Reading>, Unreadable> {
    let mut reader = Reader::default();
    let mut rest = printed.text;
    while let Some(start) = lazy_regex::regex!(r"<Catch(?:2TestRun)?[ >]").find(rest) {
        rest = &rest[start.start()..];
        rest = rest.get(reader.take_report(rest)?..).unwrap_or_default();
    }
    Ok(tell_apart_by_order(reader.readings))
}
