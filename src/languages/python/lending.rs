//! Gives a side its copy of a virtual environment, in which every path leads to the side's own.

use std::collections::HashSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

use anyhow::Result;
use lazy_regex::regex_captures;

use super::distribution::{
    LIST_OF_FILES, ORIGIN, is_pointer, own_code_in, path_in_url, paths_in_list, spellings_of_root,
    url_of,
};
use super::environment::Environment;
use super::layout::{MARKER, PROGRAMS, is_environment, is_package_folder};
use super::uv;
use crate::disk::with_real_parents;
use crate::languages::lender::Lender;
use crate::languages::lookup::{json_in, text_in};
use crate::languages::mirror::{Treatment, mirror};
use crate::languages::place::Place;
use crate::languages::relocation::Relocation;
use crate::model::text_of;

/// A larger file of a package is a library or data, which installers replace and nobody edits.
const LARGEST_COPIED: u64 = 1 << 20;

/// Older kernels cut the first line of a script here.
const LONGEST_FIRST_LINE: usize = 127;

/// How the files of one environment are changed for one side.
struct Adaptation<'a> {
    place: &'a Place,
    /// The real path of the user's environment.
    original: &'a Path,
    own: &'a Path,
    /// From the user's environment to the side's.
    of_environment: Relocation<'a>,
    /// That, and from the work tree to the copy.
    of_everything: Relocation<'a>,
    own_code: HashSet<PathBuf>,
}

pub fn lend(lender: &mut Lender, environment: &Environment) -> Result<()> {
    let place = lender.place;
    if !is_environment(&environment.path) {
        return Ok(());
    }
    let original = environment.path.canonicalize()?;

    let of_environment = Relocation::new(place)
        .with(&environment.path, &environment.own)
        .with(&original, &environment.own);
    let mut of_everything = of_environment.clone().with_sources_at(place.root());
    for root in spellings_of_root(&original, place) {
        of_everything = of_everything.with_sources_at(&root);
    }

    let own_code = own_code_in(&original, std::slice::from_ref(place));
    let adaptation = Adaptation {
        place,
        original: &original,
        own: &environment.own,
        of_environment,
        of_everything,
        own_code: own_code.into_iter().collect(),
    };
    let treatment_of = |file: &Path, found: &Metadata| adaptation.treatment(file, found);
    mirror(lender, &original, &environment.own, &treatment_of)
}

/// The start of a script that this interpreter is to run, as pip would write it.
pub fn script_header(interpreter: &Path, flags: &str) -> String {
    let interpreter = text_of(interpreter);
    let line = format!("#!{interpreter}{flags}\n");
    if line.len() <= LONGEST_FIRST_LINE && !interpreter.contains(char::is_whitespace) {
        return line;
    }
    let quoted = shell_words::quote(&interpreter);
    format!("#!/bin/sh\n'''exec' {quoted}{flags} \"$0\" \"$@\"\n' '''\n")
}

impl Adaptation<'_> {
    fn treatment(&self, file: &Path, found: &Metadata) -> Treatment {
        if self.own_code.contains(file) {
            return Treatment::CopyAsBuilt;
        }
        if file.ends_with(LIST_OF_FILES) {
            return self
                .own_list(file)
                .map_or(Treatment::Copy, Treatment::Write);
        }
        if found.len() > LARGEST_COPIED {
            let can_be_linked = cfg!(unix) && file.ancestors().any(is_package_folder);
            return if can_be_linked {
                Treatment::Link
            } else {
                Treatment::Copy
            };
        }
        match self.own_text(file) {
            Some(text) => Treatment::Write(text),
            None => Treatment::Copy,
        }
    }

    /// The side's text for a file that may hold a path.
    fn own_text(&self, file: &Path) -> Option<String> {
        if file.ends_with(ORIGIN) {
            return self.own_origin(file);
        }
        if file.ends_with(uv::RECORD_OF_SOURCES) {
            return uv::own_record(file, self.place);
        }
        if file.ends_with(MARKER) {
            return Some(self.of_environment.apply(&text_in(file)?));
        }
        if is_pointer(file) {
            let text = text_in(file)?;
            if file.extension()? == "py" {
                return Some(self.of_everything.clone().for_literals().apply(&text));
            }
            return Some(self.of_everything.apply(&text));
        }
        if file.parent()? != self.original.join(PROGRAMS) {
            return None;
        }

        let text = text_in(file).filter(|text| !text.contains('\0'))?;
        let own_text = self
            .own_script(&text)
            .unwrap_or_else(|| self.of_everything.apply(&text));
        (own_text != text).then_some(own_text)
    }

    /// A script of the environment's interpreter, by whatever path it has named that.
    fn own_script(&self, text: &str) -> Option<String> {
        let (header, name, flags) = regex_captures!(
            r#"^#!(?:/bin/sh\n'''exec' )?["']?/[^\n]*/bin/((?:python|pypy)[\w.]*)["']?((?: -\w+)*)(?: "\$0" "\$@"\n' ''')?\n"#,
            text
        )?;
        let interpreter = self.own.join(PROGRAMS).join(name);
        let is_of_environment = self.original.join(PROGRAMS).join(name).exists();
        let rest = self
            .of_everything
            .clone()
            .for_literals()
            .apply(&text[header.len()..]);
        is_of_environment.then(|| script_header(&interpreter, flags) + &rest)
    }

    /// A list of files with absolute paths, by which an installer would remove the user's own.
    fn own_list(&self, file: &Path) -> Option<String> {
        let paths = paths_in_list(&text_in(file)?);
        if !paths.iter().any(|path| path.is_absolute()) {
            return None;
        }

        let own_path = |path: PathBuf| {
            if path.is_relative() {
                return Some(path);
            }
            Some(
                self.own
                    .join(with_real_parents(&path).strip_prefix(self.original).ok()?),
            )
        };
        let mut list = csv::Writer::from_writer(Vec::new());
        for path in paths.into_iter().filter_map(own_path) {
            list.write_record([&text_of(path), "", ""]).ok()?;
        }
        String::from_utf8(list.into_inner().ok()?).ok()
    }

    /// The record of where a distribution came from, by which uv and Poetry know it as the copy's.
    fn own_origin(&self, file: &Path) -> Option<String> {
        let mut origin = json_in(file)?;
        let source = self.place.in_copy(&path_in_url(origin["url"].as_str()?)?)?;
        origin["url"] = url_of(&source).into();
        Some(origin.to_string())
    }
}
