//! C and C++, with make, CMake and the caches of compilers.

use std::path::PathBuf;

use super::language::Language;
use super::lookup::{cache_folders, in_home, paths_in};
use super::place::Place;
use super::variables::Variables;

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
    set_variables,
    stores,
    interpreters: &["make", "gmake", "cmake"],
    extensions: &["mk", "cmake"],
    ..Language::PLAIN
};

/// In its direct mode, ccache checks only the headers that it found the last time, and so misses a
/// new one that comes earlier on the include path. Without that, it goes by the preprocessor's output.
fn set_variables(_: &Place, variables: &mut Variables) {
    variables.set("CCACHE_NODIRECT", "1");
}

fn stores() -> Vec<PathBuf> {
    let mut stores = paths_in(&["CCACHE_DIR", "CCACHE_TEMPDIR", "SCCACHE_DIR"]);
    stores.extend(in_home(".ccache"));
    for name in ["ccache", "sccache", "Mozilla.sccache", "Mozilla/sccache"] {
        stores.extend(cache_folders(name));
    }
    stores
}
