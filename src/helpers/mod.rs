//! What only one built-in suite needs, as subcommands that its file calls through `{{benchgate}}`.

mod cow;
mod uffs;
mod walk;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;

/// A helper is a step of a built-in suite that no common program does.
#[derive(clap::Subcommand)]
pub enum Helper {
    /// List the regular files under a folder, with one thread and no index
    Walk {
        folder: PathBuf,
        /// Names to list, in any letter case; `*` stands for any text. Without one, every file is
        /// listed
        patterns: Vec<String>,
    },
    /// Fail unless a path is a folder that can be listed
    CanList { folder: PathBuf },
    /// Fail unless Windows' where.exe really searches
    CanWhere { program: PathBuf },
    /// The steps of the `cow` suite
    #[command(subcommand)]
    Cow(cow::Cow),
    /// The steps of the `uffs` suite
    #[command(subcommand)]
    Uffs(uffs::Uffs),
}

pub fn run(helper: Helper) -> Result<()> {
    match helper {
        Helper::Walk { folder, patterns } => walk::walk(&folder, &patterns),
        Helper::CanList { folder } => walk::can_list(&folder),
        Helper::CanWhere { program } => walk::can_where(&program),
        Helper::Cow(command) => cow::run(command),
        Helper::Uffs(command) => uffs::run(command),
    }
}

fn print(value: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{value}")?;
    Ok(())
}
