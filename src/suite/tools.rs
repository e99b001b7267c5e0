//! The tools of a suite, with their downloads, services and budgets.

use std::time::Duration;

use indexmap::IndexSet;

use super::error::{Mistake, NameKind, Parsed};
use super::keys::{BUDGET, CASE, DOWNLOAD, SERVICE, SYSTEMS};
use super::node::{Node, Table, unique_ids};
use super::reader::{Place, Reader};
use super::settings::read_settings;
use super::typed::read_build;
use crate::model::{Budget, Download, Service, Template, Tool};

/// The id of the one tool that runs the cases at the top of a suite, where nothing names its sides.
pub const WORK_TREE_TOOL: &str = "head";

const USUAL_SIZE_LIMIT: u64 = 512 << 20;
const USUAL_SERVICE_TIMEOUT: Duration = Duration::from_secs(60);

/// The ids of the declared tools, then of those that only a `run` table names.
pub fn tool_ids(declared: &[Table], stages: &[Table]) -> Parsed<Vec<String>> {
    let mut ids: IndexSet<String> = unique_ids(declared, "id")?.into_iter().collect();
    for stage in stages {
        for case in stage.tables("case", &CASE)? {
            if case.get("run").is_some_and(Node::is_text) {
                continue;
            }
            for entry in case.entries("run")? {
                ids.insert(entry.name.to_owned());
            }
        }
    }
    Ok(ids.into_iter().collect())
}

/// A tool for each id that the reader knows. One that is not declared has nothing but its id.
pub fn read_tools(reader: &Reader, declared: &[Table], stage_ids: &[String]) -> Parsed<Vec<Tool>> {
    let mut tools = Vec::new();
    for table in declared {
        tools.push(read_tool(reader, table, stage_ids)?);
    }
    for id in &reader.tool_ids[declared.len()..] {
        tools.push(Tool {
            id: id.clone(),
            ..Tool::default()
        });
    }
    Ok(tools)
}

/// Gives the `build` at the top of the suite to each side that has none of its own.
pub fn give_shared_build(reader: &Reader, root: &Table, tools: &mut [Tool]) -> Parsed<()> {
    let Some(node) = root.get("build") else {
        return Ok(());
    };
    let is_side = |tool: &Tool| tool.revision.is_some() || root.has("case");
    if !tools.iter().any(is_side) {
        return node.fail(Mistake::BuildWithoutRevision);
    }

    let build = root.list("build", |node| read_build(reader, node))?;
    for tool in tools {
        if is_side(tool) && tool.build.is_empty() {
            tool.build.clone_from(&build);
        }
    }
    Ok(())
}

/// The systems under the key `platforms`, of a tool or of the host.
pub fn read_platforms(table: &Table) -> Parsed<Vec<String>> {
    let systems = SYSTEMS.map(|system| (system, system));
    table.list("platforms", |node| Ok(node.choice(&systems)?.to_owned()))
}

fn read_tool(reader: &Reader, table: &Table, stage_ids: &[String]) -> Parsed<Tool> {
    let default_stages = read_default_stages(table, stage_ids)?;
    let read_revision = |node| Ok(reader.filled_text(node)?.trim().to_owned());
    Ok(Tool {
        id: table.require("id")?.owned_text()?,
        label: table.text("label")?,
        aliases: table.texts("aliases")?,
        bin: table.list("bin", |node| reader.template(node, Place::Suite))?,
        version: table.optional("version", |node| reader.step(node, Place::Tool))?,
        supports: reader.steps(table, "supports", Place::Stage)?,
        install: table.text("install")?,
        platforms: read_platforms(table)?,
        required: table.flag("required")?,
        made_by_setup: table.flag("made_by_setup")?,
        instrument: table.flag("instrument")?,
        default_stages,
        download: table.optional_table("download", &DOWNLOAD, |download| {
            read_download(reader, download)
        })?,
        build: reader.steps(table, "build", Place::Tool)?,
        revision: table.optional("revision", read_revision)?,
        repository: read_repository(reader, table)?,
        service: table
            .optional_table("service", &SERVICE, |service| read_service(reader, service))?,
        budget: table.optional_table("budget", &BUDGET, |budget| read_budget(reader, budget))?,
        settings: read_settings(reader, table)?,
    })
}

/// The key `default` is true for all stages, false for none, or a list of them.
fn read_default_stages(tool: &Table, stage_ids: &[String]) -> Parsed<Option<Vec<String>>> {
    match tool.get("default").map(Node::boolean) {
        None | Some(Ok(true)) => Ok(None),
        Some(Ok(false)) => Ok(Some(Vec::new())),
        Some(Err(_)) => {
            tool.optional_list("default", |node| node.reference(NameKind::Stage, stage_ids))
        }
    }
}

fn read_repository(reader: &Reader, tool: &Table) -> Parsed<Option<Template>> {
    let Some(node) = tool.get("repository") else {
        return Ok(None);
    };
    if !tool.has("revision") {
        return node.fail(Mistake::RepositoryWithoutRevision);
    }
    Ok(Some(reader.template(node, Place::Suite)?))
}

fn read_budget(reader: &Reader, table: &Table) -> Parsed<Budget> {
    Ok(Budget {
        memory: reader.size(table.require("memory")?)?,
        per_record: reader.size(table.require("per_record")?)?,
    })
}

fn read_digest(node: Node) -> Parsed<String> {
    let digest = node.text()?.trim().to_lowercase();
    if digest.len() != 64 || hex::decode(&digest).is_err() {
        return node.fail(Mistake::NotADigest);
    }
    Ok(digest)
}

fn read_path_in_archive(node: Node) -> Parsed<String> {
    let path = node.owned_text()?;
    let leads_outside = |part: &str| part.is_empty() || part == ".." || part.contains(':');
    if path.split(['/', '\\']).any(leads_outside) {
        return node.fail(Mistake::OutsideArchive);
    }
    Ok(path)
}

fn read_download(reader: &Reader, table: &Table) -> Parsed<Download> {
    Ok(Download {
        sha256: read_digest(table.require("sha256")?)?,
        url: reader.filled_text(table.require("url")?)?,
        extract: table.optional("extract", read_path_in_archive)?,
        size_limit: table
            .optional("size_limit", |node| reader.size(node))?
            .unwrap_or(USUAL_SIZE_LIMIT),
    })
}

fn read_service(reader: &Reader, table: &Table) -> Parsed<Service> {
    Ok(Service {
        setup: reader.steps(table, "setup", Place::Stage)?,
        start: reader.step(table.require("start")?, Place::Stage)?,
        ready: table.optional("ready", |node| reader.step(node, Place::Stage))?,
        stop: table.optional("stop", |node| reader.step(node, Place::Stage))?,
        timeout: reader
            .duration(table, "timeout")?
            .unwrap_or(USUAL_SERVICE_TIMEOUT),
        exclusive: table.flag("exclusive")?,
    })
}
