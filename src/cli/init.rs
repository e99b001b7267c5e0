//! `init`: a suite to start from, with its schema beside it.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::disk::{Outputs, Right};
use crate::model::{Exit, suggestion};
use crate::suite::{self, BUILT_IN, DEFAULT_FILE, STARTER};

const SCHEMA_FILE: &str = "benchgate.schema.json";

#[derive(clap::Args)]
pub struct Arguments {
    /// A built-in suite to copy, in place of the short starter
    suite: Option<String>,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let copy = |name: &str| {
        let unknown = || {
            format!(
                "`{name}` is not a built-in suite. {}",
                suggestion(name, BUILT_IN.map(|(name, _)| name))
            )
        };
        suite::built_in(name)
            .map(|source| source.text)
            .with_context(unknown)
    };
    let text = arguments
        .suite
        .as_deref()
        .map_or_else(|| Ok(STARTER.to_owned()), copy)?;
    if Path::new(DEFAULT_FILE).symlink_metadata().is_ok() {
        bail!(
            "{DEFAULT_FILE} is already there, and was left as it is. Move it away, or use another folder."
        );
    }
    let schema = format!("{:#}\n", suite::schema::schema());
    let is_own_schema = |file: &Path| std::fs::read_to_string(file).is_ok_and(|it| it == schema);
    let mut outputs = Outputs::default();
    let schema_file = outputs.admit(Path::new(SCHEMA_FILE), Right::Own(&is_own_schema))?;
    let suite_file = outputs.admit(Path::new(DEFAULT_FILE), Right::New)?;
    schema_file.write(|file| file.write_all(schema.as_bytes()))?;
    suite_file.write(|file| write!(file, "#:schema ./{SCHEMA_FILE}\n{text}"))?;
    Ok(super::done(&format!(
        "Wrote {DEFAULT_FILE}, and {SCHEMA_FILE} for your editor. Run it with `benchgate run`.\n"
    )))
}
