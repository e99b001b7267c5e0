//! How one command is run and metered.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Serialize;

use super::measures::Symptom;
use super::step::Step;
use crate::model::template::Template;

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
    /// With it, the sink is a file.
    pub sink_file: Option<Template>,
    pub input: Option<Template>,
    /// The variable that numbers the runs.
    pub run_variable: Option<String>,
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
    /// By each meter's key.
    pub meters: IndexMap<&'static str, MeterSetting>,
}

impl RunSettings {
    /// These settings, overridden by those of a narrower scope. Variables add up.
    pub fn under(mut self, narrower: &Self) -> Self {
        macro_rules! override_each {
            ($($field:ident)*) => { $(if narrower.$field.is_some() { self.$field.clone_from(&narrower.$field); })* };
        }
        override_each!(before after purge reset timeout ok_codes sink unset_env cwd agree tolerance leaves_processes
            output_file output_optional header_lines count_rows max_rows fail_when unsupported_when input run_variable);
        if narrower.sink.is_some() {
            self.sink_file.clone_from(&narrower.sink_file);
        }
        self.meters.extend(narrower.meters.clone());
        self.env.extend(narrower.env.clone());
        self
    }

    /// The untimed commands around a run, for all tools.
    pub fn hooks(&self) -> impl Iterator<Item = &Step> {
        let lists = [&self.before, &self.after, &self.purge, &self.reset];
        lists.into_iter().flatten().flatten()
    }

    /// The paths and the variables, which may hold placeholders.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let of_meters = self.meters.values().filter_map(MeterSetting::path);
        let files = self
            .output_file
            .iter()
            .chain(&self.sink_file)
            .chain(&self.input);
        self.cwd
            .iter()
            .chain(files)
            .chain(of_meters)
            .chain(self.env.values())
    }

    pub fn shows_output(&self) -> bool {
        self.sink == Some(Sink::Inherit)
    }

    /// Whether the rows of its output must be counted.
    pub fn needs_rows(&self) -> bool {
        self.counts_rows() || self.max_rows.is_some()
    }

    pub fn counts_rows(&self) -> bool {
        self.count_rows == Some(true) || self.agree.is_some_and(|agree| agree != Agree::None)
    }
}

/// What a suite gives as the value of a meter's key.
#[derive(Clone, Debug, PartialEq)]
pub enum MeterSetting {
    Switch(bool),
    Text(String),
    Path(Template),
}

impl MeterSetting {
    pub fn path(&self) -> Option<&Template> {
        match self {
            Self::Path(path) => Some(path),
            Self::Switch(_) | Self::Text(_) => None,
        }
    }
}

/// The exit codes with which a run counts as a success.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OkCodes {
    Any,
    #[serde(untagged)]
    Only(Vec<i32>),
}

/// Where the stdout of a timed command goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Sink {
    Pipe,
    File,
    Null,
    /// benchgate's own stdout, and with it its stderr.
    Inherit,
}

/// How the output of a cell must match that of its reference.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Agree {
    None,
    Count,
    Lines,
    Bytes,
}

/// How many rows may differ between outputs that still count as agreeing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tolerance {
    Rows(u64),
    Share(f64),
}
