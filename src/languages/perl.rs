//! Perl.

use super::language::Language;

pub const LANGUAGE: Language = Language {
    search_paths: &["PERL5LIB", "PERLLIB"],
    flag_variables: &["PERL5OPT"],
    interpreters: &["perl"],
    extensions: &["pl", "pm", "t"],
    ..Language::PLAIN
};
