//! How one command is run and metered.

use std::time::Duration;

use indexmap::IndexMap;

use super::{Step, Symptom};
use crate::model::template::Template;
use crate::model::units::{BYTES, COUNT};

/// What the meters measure, with the units.
pub const VOLUME_METRICS: [(&str, &str); 2] = [("volume_growth", BYTES), ("volume_drift", BYTES)];
pub const TREE_METRICS: [(&str, &str); 3] = [("files", COUNT), ("logical_bytes", BYTES), ("accounted_bytes", BYTES)];
pub const TRACE2_METRIC: (&str, &str) = ("git_processes", COUNT);
/// The start of the name of a phase's time, which is taken when its line arrives.
pub const PHASE_PREFIX: &str = "phase_arrival.";

/// Settings that cascade from the suite through stage, tool and case to one `run` table.
#[derive(Clone, Debug, Default)]
pub struct RunSettings {
    pub before: Option<Vec<Step>>,
    pub after: Option<Vec<Step>>,
    pub purge: Option<Vec<Step>>,
    pub reset: Option<Vec<Step>>,
    pub timeout: Option<Duration>,
    pub ok_codes: Option<OkCodes>,
    pub sink: Option<Sink>,
    pub env: IndexMap<String, Template>,
    pub unset_env: Option<Vec<String>>,
    pub cwd: Option<Template>,
    pub agree: Option<Agree>,
    pub tolerance: Option<Tolerance>,
    pub leaves_processes: Option<bool>,
    pub output_file: Option<Template>,
    pub output_optional: Option<bool>,
    pub header_lines: Option<u32>,
    pub count_rows: Option<bool>,
    pub max_rows: Option<u64>,
    pub fail_when: Option<Symptom>,
    pub unsupported_when: Option<Symptom>,
    pub volume_meter: Option<Template>,
    pub tree_meter: Option<Template>,
    pub trace2_meter: Option<bool>,
    pub phase_meter: Option<String>,
}

impl RunSettings {
    /// These settings, overridden by those of a narrower scope. Variables add up.
    pub fn under(mut self, narrower: &Self) -> Self {
        macro_rules! override_each {
            ($($field:ident)*) => { $(if narrower.$field.is_some() { self.$field.clone_from(&narrower.$field); })* };
        }
        override_each!(before after purge reset timeout ok_codes sink unset_env cwd agree tolerance leaves_processes
            output_file output_optional header_lines count_rows max_rows fail_when unsupported_when
            volume_meter tree_meter trace2_meter phase_meter);
        self.env.extend(narrower.env.clone());
        self
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        [&self.cwd, &self.output_file, &self.volume_meter, &self.tree_meter]
            .into_iter()
            .flatten()
            .chain(self.env.values())
    }

    /// The metrics that its meters give, with their units.
    pub fn metered(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let volume = self.volume_meter.iter().flat_map(|_| VOLUME_METRICS);
        let tree = self.tree_meter.iter().flat_map(|_| TREE_METRICS);
        volume.chain(tree).chain((self.trace2_meter == Some(true)).then_some(TRACE2_METRIC))
    }

    pub fn counts_rows(&self) -> bool {
        self.count_rows == Some(true) || self.agree.is_some_and(|agree| agree != Agree::None)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum OkCodes {
    Any,
    Only(Vec<i32>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sink {
    Pipe,
    File,
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agree {
    None,
    Count,
    Lines,
    Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Rows(u64),
    Share(f64),
}
