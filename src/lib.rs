//! benchgate: a terminal dashboard for benchmarks that people publish or gate their changes on.
//!
//! This library is the inside of the program, and promises no API. A module is public only because the fuzzer, the
//! benchmark or a doc test uses it. `docs/architecture.md` says what each module is for.

pub mod analysis;
mod bundle;
mod cli;
mod disk;
mod display;
pub mod harnesses;
mod helpers;
mod host;
mod languages;
mod meters;
pub mod model;
mod report;
mod runners;
mod screens;
mod stages;
mod suite;

// For `tests/relinker`.
#[doc(hidden)]
pub use self::{
    host::links,
    runners::{Launcher, OnInterrupt, Tracing},
};

/// Does what this process's arguments ask for, and gives its exit code.
pub fn run_command_line() -> std::process::ExitCode {
    // The heap that glibc gives each further thread grows by a system call for every page.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: the call takes no pointer, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
    let exit = cli::main();
    std::process::ExitCode::from(exit as u8)
}
