//! The files that `--export-*` flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::flags::parse_path;
use crate::analysis::Analysis;
use crate::model::{Export, Request, RunState, text_of};
use crate::report::{check_place, check_writable, render_export, write_export};
use crate::runners::temporary_folder;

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
    /// `markdown` is what that flag stands for in this command.
    pub fn checked(&self, markdown: Export, is_dry_run: bool) -> Result<Exports<'_>> {
        let flags = [
            (Export::Json, &self.export_json),
            (Export::JsonV1, &self.export_json_v1),
            (Export::Csv, &self.export_csv),
            (markdown, &self.export_markdown),
            (Export::Asciidoc, &self.export_asciidoc),
            (Export::Orgmode, &self.export_orgmode),
        ];
        let exports =
            Exports(flags.into_iter().filter_map(|(export, path)| Some((export, path.as_deref()?))).collect());
        exports.0.iter().try_for_each(|(_, path)| check(path, is_dry_run))?;
        let kept = Vec::from_iter(exports.0.iter().filter_map(|(_, path)| kept_name(path)));
        if let Some(twice) = kept.iter().find(|name| kept.iter().filter(|other| other == name).count() > 1) {
            bail!("two exports go to {twice}, and one would replace the other. Give each its own file.");
        }
        Ok(exports)
    }
}

pub struct Exports<'a>(Vec<(Export, &'a Path)>);

/// The path by which a later session finds a file. A stream, such as a pipe, is written only once.
fn kept_name(path: &Path) -> Option<String> {
    let is_of_this_process = ["/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start));
    let is_stream = is_stdout(path) || is_of_this_process || path.metadata().is_ok_and(|found| !found.is_file());
    std::path::absolute(path).ok().filter(|_| !is_stream).map(text_of)
}

impl Exports<'_> {
    /// By paths that hold from any folder.
    pub fn files(&self) -> Vec<String> {
        self.0.iter().filter_map(|(_, path)| kept_name(path)).collect()
    }

    pub fn add_to(&self, request: &mut Request) {
        request.kept_exports.extend(self.0.iter().filter_map(|(export, path)| Some((kept_name(path)?, *export))));
    }

    pub fn use_stdout(&self) -> bool {
        self.0.iter().any(|(_, path)| is_stdout(path))
    }

    /// Those that the session has not written itself.
    pub fn left_by(mut self, state: &RunState) -> Self {
        self.0.retain(|(_, path)| !state.has_begun() || kept_name(path).is_none());
        self
    }

    /// Gives what is to be printed.
    pub fn write(&self, state: &RunState) -> Result<String> {
        let (analysis, mut printed) = (&Analysis::of(state), Vec::new());
        for (export, path) in &self.0 {
            match is_stdout(path) {
                true => render_export(analysis, *export, &mut printed)?,
                false => write_export(analysis, *export, path)?,
            }
        }
        Ok(String::from_utf8(printed)?)
    }
}

fn is_stdout(path: &Path) -> bool {
    path == "-" || path == "/dev/stdout"
}

/// Gives what is to be printed. A link or a device is written through, and never replaced.
pub fn export_to(path: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<String> {
    if !is_stdout(path) && path.symlink_metadata().map_or(true, |found| found.is_file()) {
        return write(path).map(|()| String::new());
    }
    let draft = tempfile::NamedTempFile::new_in(temporary_folder())?.into_temp_path();
    write(&draft)?;
    let text = std::fs::read_to_string(&draft)?;
    if is_stdout(path) {
        return Ok(text);
    }
    std::fs::write(path, text).map(|()| String::new()).with_context(|| format!("cannot export to {}", path.display()))
}

pub fn check(path: &Path, is_dry_run: bool) -> Result<()> {
    match is_dry_run {
        _ if is_stdout(path) => Ok(()),
        true => check_place(path),
        false => check_writable(path),
    }
}
