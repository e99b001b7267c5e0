//! A search, which is whatever uffs.exe does not know as a command.

use anyhow::{Context, Result, bail, ensure};

use super::daemon;
use crate::world;

fn write_rows(pattern: &str, rows: &[String], flag: &str) -> Result<()> {
    let file = flag
        .strip_prefix("--out=")
        .with_context(|| format!("unknown flag {flag}"))?;
    // Everything has no full scan, so its instance is not up yet for that one.
    while world::has_fault("slow-search") && pattern != "*" {
        std::fs::write(world::file("searching"), "")?;
        std::thread::sleep(world::PAUSE);
    }
    if !rows.is_empty() {
        std::fs::write(file, world::uffs_table(rows))?;
    }
    Ok(())
}

pub fn run(pattern: &str, flags: &[&str]) -> Result<()> {
    let (wanted, flags): (Vec<&str>, _) = match flags {
        ["--drive", drive, rest @ ..] => (vec![drive], rest),
        [list, rest @ ..] if list.starts_with("--drives=") => {
            (list["--drives=".len()..].split(',').collect(), rest)
        }
        _ => (Vec::new(), flags),
    };
    // The daemon reads the arguments, so it starts even for bad ones.
    daemon::ensure_running(&wanted)?;
    ensure!(!pattern.starts_with("--"), "unknown flag {pattern}");
    // A drive that the daemon does not hold has no rows, and that is no error.
    let loaded = daemon::drives()
        .filter(|_| !world::has_fault("lost-drives"))
        .unwrap_or_default();
    let drives = loaded
        .iter()
        .map(String::as_str)
        .filter(|drive| wanted.is_empty() || wanted.contains(drive));
    let names = world::regex(
        &pattern
            .strip_prefix('>')
            .map_or_else(|| world::wildcards(pattern), str::to_owned),
    )?;
    let is_shown = |name: &str| !(flags.contains(&"--hide-system") && name.starts_with('$'));
    let rows = world::search(&Vec::from_iter(drives), |name| {
        names.is_match(name) && is_shown(name)
    })?;
    match flags {
        [] => print!("{}", world::uffs_table(&rows)),
        ["--no-output"] => {}
        ["--count"] => println!("# count\ncount\n{}\n", rows.len()),
        ["--columns", "Path", out] | ["--columns", "Path", "--hide-system", "--hide-ads", out] => {
            write_rows(pattern, &rows, out)?
        }
        _ => bail!("unknown flags {flags:?}"),
    }
    Ok(())
}
