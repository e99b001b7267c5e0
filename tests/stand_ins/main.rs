//! Stand-ins for UFFS and Everything, for tests alone. The name of the file decides which program this is.
//!
//! They do what the real programs' sources do, and refuse what the suite has no use for. Their drives are imaginary.

mod chores;
mod everything;
mod uffs;
mod uffs_cpp;
mod world;

use std::process::ExitCode;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let program = std::env::current_exe()
        .unwrap()
        .file_name()
        .unwrap()
        .to_string_lossy()
        .to_lowercase();
    let play = match program.as_str() {
        "uffs.exe" => uffs::run,
        "uffs.com" => uffs_cpp::run,
        "es.exe" => everything::client,
        "everything.exe" => everything::engine,
        _ => return chores::run(&arguments),
    };
    world::log(&format!("{program} {}", arguments.join(" ")));
    play(&arguments).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::from(2)
    })
}
