//! The files that `--export-*` flags name.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::value_parsers::parse_path;
use crate::analysis::Analysis;
use crate::disk::{Output, Outputs, is_stream};
use crate::host::user_state;
use crate::model::{Export, Request, RunState, path_of, text_of};
use crate::report::{admit_export, render_export};

/// The `--export-*` flags of every command that has results.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Exports (`-` is stdout)")]
pub struct ExportFlags {
    /// Also write the results here, with the keys of hyperfine 2 and most of those of hyperfine 1
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_json: Option<PathBuf>,
    /// The same just as hyperfine 1 wrote it
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_json_v1: Option<PathBuf>,
    /// With the columns of hyperfine 2
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_csv: Option<PathBuf>,
    /// For `time` a table, and else a summary that is short enough for a pull request
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_markdown: Option<PathBuf>,
    /// A table in AsciiDoc
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_asciidoc: Option<PathBuf>,
    /// A table for Emacs
    #[arg(long, value_name = "FILE", value_parser = parse_path)]
    export_orgmode: Option<PathBuf>,
}

impl ExportFlags {
    /// The exports, if each may be written. `markdown` is what that flag stands for in this command.
    pub fn checked(&self, markdown: Export, is_dry_run: bool) -> Result<Exports> {
        let flags = [
            (Export::Json, &self.export_json),
            (Export::JsonV1, &self.export_json_v1),
            (Export::Csv, &self.export_csv),
            (markdown, &self.export_markdown),
            (Export::Asciidoc, &self.export_asciidoc),
            (Export::Orgmode, &self.export_orgmode),
        ];
        let mut outputs = Outputs::default();
        let mut exports = Vec::new();
        for (export, path) in flags {
            let Some(path) = path else {
                continue;
            };
            let destination = Destination::admit(path, &mut outputs)?;
            if !is_dry_run {
                destination.check_writable()?;
            }
            exports.push((export, destination));
        }
        Ok(Exports(exports))
    }
}

/// Where one export goes.
pub enum Destination {
    Stdout,
    /// A file that has been admitted, with its path as it was typed.
    File(Output, PathBuf),
}

impl Destination {
    /// It fails for a file that is among the `outputs` already, or that they protect.
    pub fn admit(path: &Path, outputs: &mut Outputs) -> Result<Self> {
        if path == "-" || path == "/dev/stdout" {
            return Ok(Self::Stdout);
        }
        user_state::protect(outputs);
        outputs.trust(user_state::written_files());
        Ok(Self::File(admit_export(outputs, path)?, path.to_owned()))
    }

    pub fn check_writable(&self) -> Result<()> {
        match self {
            Self::Stdout => Ok(()),
            Self::File(output, _) => output.check_writable(),
        }
    }

    /// Its file, by a path that holds from any folder.
    fn file(&self) -> Option<String> {
        match self {
            Self::Stdout => None,
            Self::File(_, path) => std::path::absolute(path).ok().map(text_of),
        }
    }

    /// The path by which a later session finds the file. A stream, such as a pipe, is written only once.
    fn kept_file(&self) -> Option<String> {
        match self {
            Self::File(_, path) if !is_stream(path) => self.file(),
            _ => None,
        }
    }

    /// Writes the file, or for stdout gives what is to be printed.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<String> {
        let mut printed = Vec::new();
        match self {
            Self::Stdout => fill(&mut printed)?,
            Self::File(output, _) => output.write(fill)?,
        }
        if let Some(file) = self.kept_file() {
            user_state::note_written_files(&[path_of(&file)]);
        }
        Ok(String::from_utf8(printed)?)
    }
}

/// The exports of one command line.
pub struct Exports(Vec<(Export, Destination)>);

impl Exports {
    /// Fails if one of the exports is among these outputs, or they protect it.
    pub fn apart_from(self, mut outputs: Outputs) -> Result<Self> {
        for (_, destination) in &self.0 {
            if let Destination::File(_, path) = destination {
                Destination::admit(path, &mut outputs)?;
            }
        }
        Ok(self)
    }

    /// Their files, by paths that hold from any folder.
    pub fn files(&self) -> Vec<String> {
        self.0
            .iter()
            .filter_map(|(_, destination)| destination.file())
            .collect()
    }

    /// Has the request keep them, so that later sessions know the files.
    pub fn add_to(&self, request: &mut Request) {
        request.exports.extend(self.files());
        for (export, destination) in &self.0 {
            if let Some(path) = destination.kept_file() {
                request.kept_exports.insert(path, *export);
            }
        }
    }

    pub fn use_stdout(&self) -> bool {
        self.0
            .iter()
            .any(|(_, destination)| matches!(destination, Destination::Stdout))
    }

    /// The exports that the session has not written itself.
    pub fn left_by(mut self, state: &RunState) -> Self {
        if state.has_begun() {
            self.0
                .retain(|(_, destination)| destination.kept_file().is_none());
        }
        self
    }

    /// Writes the files, and gives what is to be printed.
    pub fn write(&self, state: &RunState) -> Result<String> {
        let analysis = &Analysis::of(state);
        let mut printed = String::new();
        for (export, destination) in &self.0 {
            printed += &destination.write(|file| render_export(state, analysis, *export, file))?;
        }
        Ok(printed)
    }
}
