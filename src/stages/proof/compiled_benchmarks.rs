//! Finds the source of a benchmark that a side has run as a compiled program. Only names tie the two.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lazy_regex::{regex_is_match, regex_replace};
use walkdir::{DirEntry, WalkDir};

use super::declarations::first_benchmark_of_macro;
use super::descent::is_compiled_source;
use super::observation::Observation;
use super::origins::Origin;
use crate::languages::holds_dependencies;
use crate::model::text_of;

/// Cargo adds a hash to the name of a benchmark, and writes its hyphens as underscores.
fn plain_name(path: &Path) -> String {
    let stem = text_of(path.file_stem().unwrap_or_default());
    regex_replace!("-[0-9a-f]{16}$", &stem, "").replace('-', "_")
}

/// The name of the program that would be made from this source.
fn program_of(source: &Path) -> String {
    match source.parent() {
        Some(folder) if plain_name(source) == "main" => plain_name(folder),
        _ => plain_name(source),
    }
}

/// A program such as `workbench` is a product, and no benchmark of one.
fn is_of_benchmark(source: &Path) -> bool {
    regex_is_match!(
        "(^|[^a-z])bench(es|marks?)?([^a-z]|$)",
        &text_of(source).to_lowercase()
    )
}

/// All in a side's copy that a compiler may take, by its path from the top.
pub fn compiled_sources(side: &Observation) -> impl Iterator<Item = PathBuf> {
    let top = &side.places.top;
    let is_passed_over = |entry: &DirEntry| {
        let path = entry.path();
        entry.file_type().is_dir()
            && (text_of(entry.file_name()).starts_with('.')
                || holds_dependencies(path)
                || path.join("CACHEDIR.TAG").exists())
    };
    let entries = WalkDir::new(top).min_depth(1).into_iter();
    entries
        .filter_entry(move |entry| !is_passed_over(entry))
        .flatten()
        .filter_map(move |entry| Some(entry.path().strip_prefix(top).ok()?.to_owned()))
        .filter(|path| is_compiled_source(path))
}

fn holds_text(program: &Path, text: &str) -> bool {
    std::fs::read(program)
        .is_ok_and(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
}

/// Those of the side's own programs that it has run.
pub fn programs_of(side: &Observation) -> Vec<&PathBuf> {
    let executed = side.files_of(Origin::Own).filter(|file| file.is_executed);
    executed
        .map(|file| &file.path)
        .chain(&side.made_code)
        .collect()
}

/// Whether a program that the side has run holds this benchmark, and the harness of libtest or Divan.
pub fn has_run_in_rust(side: &Observation, benchmark: &str) -> bool {
    const VARIABLES_OF_HARNESSES: [&str; 2] = ["RUST_TEST_THREADS", "DIVAN_"];
    programs_of(side).into_iter().any(|program| {
        let mut variables = VARIABLES_OF_HARNESSES.into_iter();
        holds_text(program, benchmark) && variables.any(|variable| holds_text(program, variable))
    })
}

/// The sources of the benchmarks in those of the side's own programs which it has run.
pub fn sources_of_benchmarks(side: &Observation) -> Vec<PathBuf> {
    let programs = programs_of(side);
    if programs.is_empty() {
        return Vec::new();
    }
    let names: HashSet<String> = programs.iter().map(|path| plain_name(path)).collect();

    let has_run = |source: &PathBuf| {
        let has_name_of_program = names.contains(&program_of(source));
        if has_name_of_program && is_of_benchmark(source) {
            return true;
        }
        first_benchmark_of_macro(&side.places.top.join(source)).is_some_and(|benchmark| {
            has_name_of_program
                || programs
                    .iter()
                    .any(|program| holds_text(program, &benchmark))
        })
    };
    compiled_sources(side).filter(has_run).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_and_its_program_have_one_name() {
        for (source, program) in [
            ("bench.c", "build/bench"),
            ("benches/big-file.rs", "deps/big_file-0123456789abcdef"),
            ("benches/parse/main.rs", "deps/parse-0123456789abcdef"),
        ] {
            assert!(is_of_benchmark(source.as_ref()));
            assert_eq!(program_of(source.as_ref()), plain_name(program.as_ref()));
        }
        assert!(!is_of_benchmark("cmd/workbench/main.go".as_ref()));
    }
}
