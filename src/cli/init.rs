//! `init`: a suite to start from, with its schema beside it.

use std::path::Path;

use anyhow::{Result, bail};

use super::printing::print;
use crate::disk::{Outputs, Right};
use crate::model::{Exit, suggestion};
use crate::suite::{self, BUILT_IN, DEFAULT_FILE, STARTER};

const SCHEMA_FILE: &str = "benchgate.schema.json";

/// The arguments of `init`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A built-in suite to copy, in place of the short starter
    suite: Option<String>,
}

/// The text of the built-in suite of this name, or without a name that of the starter.
fn text_to_copy(name: Option<&str>) -> Result<String> {
    let Some(name) = name else {
        return Ok(STARTER.to_owned());
    };
    let Some(source) = suite::built_in(name) else {
        let advice = suggestion(name, BUILT_IN.map(|(name, _)| name));
        bail!("`{name}` is not a built-in suite. {advice}");
    };
    Ok(source.text)
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let text = text_to_copy(arguments.suite.as_deref())?;
    if Path::new(DEFAULT_FILE).symlink_metadata().is_ok() {
        bail!(
            "{DEFAULT_FILE} is already there, and was left as it is. Move it away, or use another folder."
        );
    }

    let schema = format!("{:#}\n", suite::schema::schema());
    let is_own_schema =
        |file: &Path| std::fs::read_to_string(file).is_ok_and(|found| found == schema);
    let mut outputs = Outputs::default();
    let schema_file = outputs.admit(Path::new(SCHEMA_FILE), Right::Own(&is_own_schema))?;
    let suite_file = outputs.admit(Path::new(DEFAULT_FILE), Right::New)?;

    // Neither is written until both may be.
    schema_file.write(|file| file.write_all(schema.as_bytes()))?;
    suite_file.write(|file| write!(file, "#:schema ./{SCHEMA_FILE}\n{text}"))?;
    print(&format!(
        "Wrote {DEFAULT_FILE}, and {SCHEMA_FILE} for your editor. Run it with `benchgate run`.\n"
    ));
    Ok(Exit::Done)
}
