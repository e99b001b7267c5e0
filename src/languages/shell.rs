//! The shell and the system's loader, which find programs and libraries through variables.

use super::language::Language;

pub const LANGUAGE: Language = Language {
    search_paths: &[
        "PATH",
        "LD_LIBRARY_PATH",
        "LD_PRELOAD",
        "DYLD_LIBRARY_PATH",
        "DYLD_FALLBACK_LIBRARY_PATH",
        "DYLD_FRAMEWORK_PATH",
        "DYLD_INSERT_LIBRARIES",
        "BASH_ENV",
    ],
    interpreters: &["sh", "bash", "dash", "ash", "ksh", "zsh"],
    extensions: &["sh", "bash", "ksh", "zsh"],
    ..Language::PLAIN
};
