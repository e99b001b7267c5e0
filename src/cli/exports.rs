//! The files that `--export-*` flags name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::analysis::Analysis;
use crate::model::{RunState, text_of};
use crate::report::{Export, write_export};
use crate::runners::temporary_folder;

#[derive(Default, clap::Args)]
pub struct CommentFlag {
    /// Also write the results here, short enough for a pull request. `-` is stdout
    #[arg(long, value_name = "FILE", value_parser = super::flags::parse_path)]
    export_markdown: Option<PathBuf>,
}

impl CommentFlag {
    pub fn exports(&self, is_dry_run: bool) -> Result<Exports<'_>> {
        Exports::checked([(Export::Comment, &self.export_markdown)], is_dry_run)
    }
}

pub struct Exports<'a>(Vec<(Export, &'a Path)>);

impl<'a> Exports<'a> {
    pub fn checked(flags: impl IntoIterator<Item = (Export, &'a Option<PathBuf>)>, is_dry_run: bool) -> Result<Self> {
        let given = Vec::from_iter(flags.into_iter().filter_map(|(export, path)| Some((export, path.as_deref()?))));
        given.iter().try_for_each(|(_, path)| check_writable(path, is_dry_run))?;
        Ok(Self(given))
    }

    /// By paths that hold from any folder.
    pub fn files(&self) -> Vec<String> {
        let files = self.0.iter().map(|(_, path)| *path).filter(|path| !is_stdout(path));
        files.filter_map(|path| std::path::absolute(path).ok()).map(text_of).collect()
    }

    /// Gives what is to be printed.
    pub fn write(&self, state: &RunState) -> Result<String> {
        let analysis = &Analysis::of(state);
        self.0.iter().map(|(export, path)| export_to(path, |path| write_export(analysis, *export, path))).collect()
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

/// Found out now, an export that cannot be written costs no measuring.
pub fn check_writable(path: &Path, is_dry_run: bool) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if is_stdout(path) {
        return Ok(());
    }
    if path.is_dir() || !folder.is_dir() {
        bail!("cannot export to {}. Name a file in a folder that exists.", path.display());
    }
    if !is_dry_run && !path.exists() {
        tempfile::tempfile_in(folder).with_context(|| format!("cannot export to {}", path.display()))?;
    }
    Ok(())
}
