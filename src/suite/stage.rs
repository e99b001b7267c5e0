//! A `[[stage]]` or the one that the cases at the top of a suite make, and the names of its files in the bundle.

use super::case::{CaseDefaults, read_case};
use super::error::{Mistake, Parsed};
use super::keys::CASE;
use super::node::{Node, Table, unique_ids};
use super::reader::{Place, Reader};
use super::settings::read_settings;
use crate::model::{
    Columns, MOST_ROUNDS, RunSettings, Stage, StageFiles, StageId, Suggestion, Tool, file_stem,
};

/// Files of the bundle that a stage's own may not replace.
const RESERVED_FILES: [&str; 1] = ["benchmarks.txt"];
const LAYOUTS: [(&str, Columns); 3] = [
    ("standard", Columns::Standard),
    ("uffs-summary", Columns::UffsSummary),
    ("uffs-full", Columns::UffsFull),
];

/// The id of the stage that has the cases at the top of a suite.
pub const SHARED_STAGE: &str = "cases";

/// What the top of a suite says for every stage.
pub struct StageDefaults<'a> {
    rounds: Option<u32>,
    warmup: u32,
    duet: bool,
    settings: &'a RunSettings,
    tools: &'a [Tool],
}

impl<'a> StageDefaults<'a> {
    pub fn read(
        reader: &Reader,
        root: &Table,
        settings: &'a RunSettings,
        tools: &'a [Tool],
    ) -> Parsed<Self> {
        Ok(Self {
            rounds: reader.count(root, "rounds", 1..=MOST_ROUNDS)?,
            warmup: reader.count(root, "warmup", 0..=MOST_ROUNDS)?.unwrap_or(0),
            duet: root.flag("duet")?,
            settings,
            tools,
        })
    }

    fn for_cases(&self) -> CaseDefaults<'a> {
        CaseDefaults {
            rounds: self.rounds,
            warmup: self.warmup,
            duet: self.duet,
            max_rounds: None,
            patience: None,
            settings: self.settings,
            tools: self.tools,
            is_at_top: false,
        }
    }
}

/// The stage of the cases that stand at the top of a suite.
pub fn read_shared_stage(
    reader: &Reader,
    cases: &[Table],
    of_suite: &StageDefaults,
) -> Parsed<Stage> {
    unique_ids(cases, "id")?;
    let defaults = CaseDefaults {
        is_at_top: true,
        ..of_suite.for_cases()
    };
    Ok(Stage {
        id: SHARED_STAGE.to_owned(),
        title: SHARED_STAGE.to_owned(),
        files: StageFiles {
            csv: usual_file_name(SHARED_STAGE, ".csv", &[]),
            text: usual_file_name(SHARED_STAGE, ".txt", &[]),
            ..StageFiles::default()
        },
        settings: of_suite.settings.clone(),
        cases: cases
            .iter()
            .map(|case| read_case(reader, case, &defaults))
            .collect::<Parsed<_>>()?,
        ..Stage::default()
    })
}

/// Reads the stage after the `earlier` ones.
pub fn read_stage(
    reader: &Reader,
    table: &Table,
    earlier: &[Stage],
    of_suite: &StageDefaults,
) -> Parsed<Stage> {
    let id = table.require("id")?.owned_text()?;
    let settings = of_suite
        .settings
        .clone()
        .under(&read_settings(reader, table)?);

    let case_tables = table.tables("case", &CASE)?;
    if unique_ids(&case_tables, "id")?.is_empty() {
        return table.fail(Mistake::NoCase { stage: id });
    }
    let defaults = CaseDefaults {
        rounds: reader
            .count(table, "rounds", 1..=MOST_ROUNDS)?
            .or(of_suite.rounds),
        warmup: reader
            .count(table, "warmup", 0..=MOST_ROUNDS)?
            .unwrap_or(of_suite.warmup),
        max_rounds: reader.count(table, "max_rounds", 1..=MOST_ROUNDS)?,
        patience: reader.duration(table, "patience")?,
        settings: &settings,
        ..of_suite.for_cases()
    };

    Ok(Stage {
        title: table.text("title")?.unwrap_or_else(|| id.clone()),
        description: table.text("description")?.unwrap_or_default(),
        needs: table.list("needs", |node| read_need(node, earlier))?,
        touches: reader.touches(table)?,
        cannot_restore: table.texts("cannot_restore")?,
        isolated: table.flag("isolated")?,
        requires: reader.steps(table, "requires", Place::Stage)?,
        setup: reader.steps(table, "setup", Place::Stage)?,
        cleanup: reader.steps(table, "cleanup", Place::Stage)?,
        reference: table.optional("reference", |node| reader.tool(node))?,
        reference_only: table.flag("reference_only")?,
        combine: table.flag("combine")?,
        bisect: table.flag("bisect")?,
        estimate: reader.duration(table, "estimate")?,
        files: read_files(table, &id, earlier)?,
        cases: case_tables
            .iter()
            .map(|table| read_case(reader, table, &defaults))
            .collect::<Parsed<_>>()?,
        settings,
        id,
    })
}

fn read_need(node: Node, earlier: &[Stage]) -> Parsed<StageId> {
    let name = node.text()?;
    if let Some(position) = earlier.iter().position(|stage| stage.id == name) {
        return Ok(position.into());
    }
    node.fail(Mistake::NotAnEarlierStage {
        name: name.to_owned(),
        advice: Suggestion::of(name, earlier.iter().map(|stage| stage.id.as_str())),
    })
}

fn read_files(table: &Table, id: &str, earlier: &[Stage]) -> Parsed<StageFiles> {
    let file_name = |key, ending| match table.get(key) {
        Some(node) => read_file_name(node, ending, earlier),
        None => Ok(usual_file_name(id, ending, earlier)),
    };
    Ok(StageFiles {
        csv: file_name("csv", ".csv")?,
        text: file_name("text", ".txt")?,
        json_per_target: table.text("json_per_target")?.map(|name| file_stem(&name)),
        columns: table.choice("columns", &LAYOUTS)?.unwrap_or_default(),
    })
}

/// Whether the bundle has a file of this name already, on a filesystem that ignores letter case.
fn is_taken(name: &str, earlier: &[Stage]) -> bool {
    let of_stages = earlier
        .iter()
        .flat_map(|stage| [stage.files.csv.as_str(), stage.files.text.as_str()]);
    let mut taken = of_stages.chain(RESERVED_FILES);
    taken.any(|taken| taken.eq_ignore_ascii_case(name))
}

/// A file is named after its stage, with the stage's number if that name is taken.
fn usual_file_name(id: &str, ending: &str, earlier: &[Stage]) -> String {
    let stem = file_stem(id);
    let name = format!("{stem}{ending}");
    if is_taken(&name, earlier) {
        return format!("{stem}-{}{ending}", earlier.len() + 1);
    }
    name
}

fn read_file_name(node: Node, ending: &'static str, earlier: &[Stage]) -> Parsed<String> {
    let name = node.owned_text()?;
    if file_stem(&name) != name || !name.ends_with(ending) {
        return node.fail(Mistake::NotAFileName { ending });
    }
    if is_taken(&name, earlier) {
        return node.fail(Mistake::FileIsTaken { name });
    }
    Ok(name)
}
