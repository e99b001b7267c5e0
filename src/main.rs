//! benchgate: a terminal dashboard for benchmarks that people publish.

mod analysis;
mod bundle;
mod cli;
mod disk;
mod display;
mod harnesses;
mod helpers;
mod host;
mod meters;
mod model;
mod report;
mod runners;
mod screens;
mod stages;
mod suite;

fn main() -> std::process::ExitCode {
    (cli::main() as u8).into()
}
