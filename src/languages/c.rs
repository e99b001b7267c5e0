//! C and C++, with make, CMake and the caches of compilers.

use std::path::PathBuf;

use super::language::Language;
use super::lookup::{cache_folders, in_home, paths_in};

pub const LANGUAGE: Language = Language {
    search_paths: &[
        "CPATH",
        "C_INCLUDE_PATH",
        "CPLUS_INCLUDE_PATH",
        "LIBRARY_PATH",
        "LD_RUN_PATH",
        "PKG_CONFIG_PATH",
        "CMAKE_PREFIX_PATH",
        "CMAKE_INCLUDE_PATH",
        "CMAKE_LIBRARY_PATH",
        "CMAKE_TOOLCHAIN_FILE",
        "VPATH",
    ],
    flag_variables: &["CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "LDLIBS"],
    local_settings: &["CMakeUserPresets.json"],
    stores,
    interpreters: &["make", "gmake", "cmake"],
    extensions: &["mk", "cmake"],
    ..Language::PLAIN
};

fn stores() -> Vec<PathBuf> {
    let mut stores = paths_in(&["CCACHE_DIR", "CCACHE_TEMPDIR", "SCCACHE_DIR"]);
    stores.extend(in_home(".ccache"));
    for name in ["ccache", "sccache", "Mozilla.sccache", "Mozilla/sccache"] {
        stores.extend(cache_folders(name));
    }
    stores
}
