//! uffs.com, the C++ tool, as its source of April 2026 has it.

use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use crate::world;

#[cfg(windows)]
fn stdout_is_a_file() -> bool {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_DISK, GetFileType};
    // SAFETY: the call only reads, and fails on a bad handle.
    unsafe { GetFileType(std::io::stdout().as_raw_handle()) == FILE_TYPE_DISK }
}

#[cfg(not(windows))]
fn stdout_is_a_file() -> bool {
    std::fs::metadata("/dev/stdout").is_ok_and(|stdout| stdout.is_file())
}

fn value<'a>(flag: &'a str, name: &str) -> Result<&'a str> {
    flag.strip_prefix(name)
        .with_context(|| format!("unknown flag {flag}"))
}

pub fn run(arguments: &[&str]) -> Result<ExitCode> {
    let (pattern, extensions, drives, out) = match *arguments {
        ["--version"] => {
            println!("Ultra Fast File Search\n\n\tUFFS version:\t1.0.0");
            return Ok(ExitCode::SUCCESS);
        }
        [pattern, drives, "--columns=path", out] => (pattern, None, drives, out),
        [pattern, extensions, drives, "--columns=path", out] => {
            (pattern, Some(extensions), drives, out)
        }
        _ => bail!("unknown flags {arguments:?}"),
    };
    let extensions = extensions.map(|flag| value(flag, "--ext=")).transpose()?;
    let has_extension = |name: &str| {
        extensions
            .iter()
            .all(|list| list.split(',').any(|end| name.ends_with(end)))
    };
    let names = world::regex(&world::wildcards(pattern))?;
    // Like the real one, it misses some files.
    let matches = |name: &str| names.is_match(name) && has_extension(name) && name != "b.dll";
    let rows = world::search(
        &Vec::from_iter(value(drives, "--drives=")?.split(',')),
        matches,
    )?;
    // Its source drops every row when stdout is NUL, and UFFS's own benchmark says the same of a pipe.
    let writes = stdout_is_a_file() && !world::has_fault("unreadable-volume") && !rows.is_empty();
    std::fs::write(
        value(out, "--out=")?,
        if writes {
            world::uffs_table(&rows)
        } else {
            String::new()
        },
    )?;
    println!("\nDrives? \t1\t{drives}\n");
    Ok(ExitCode::SUCCESS)
}
