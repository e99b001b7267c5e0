//! The top of a suite file: its targets, tools, resources and profiles.

use std::time::Duration;

use toml::de::DeTable;

use super::binaries::settle_binaries;
use super::keys::{
    BUDGET, CASE, DOWNLOAD, HOST, PROFILE, RECORDS, RESOURCE, SERVICE, STAGE, SUITE, SYSTEMS,
    TARGET, TOOL,
};
use super::node::{Node, Parsed, SuiteError, Table, problem, reference, unique_ids};
use super::presentation::{read_exports, read_presentation, read_style};
use super::reader::{Place, Reader, line_regex};
use super::stage::read_stage;
use super::vars::{Overrides, read_vars};
use crate::model::{
    About, Bindings, Budget, Download, HostNeeds, MOST_ROUNDS, Probe, Profile, Resource,
    ResourceKind, Service, Stage, Step, Suite, Target, Tool, value_text,
};

pub const SUITE_FORMAT: i64 = 1;

pub fn read_suite(text: &str, default_name: &str, overrides: &Overrides) -> Parsed<Suite> {
    let document = DeTable::parse(text).map_err(|error| {
        let at = error.span().map_or("", |span| {
            text.get(span.start.saturating_sub(3)..span.end)
                .unwrap_or_default()
        });
        let has_backslash = at.contains('\\') || error.message().contains("escape");
        let hint = if has_backslash {
            " For a backslash, use 'single quotes'."
        } else {
            ""
        };
        let message = format!("this is not valid TOML: {}.{hint}", error.message());
        SuiteError {
            span: error.span().or(Some(0..0)),
            message,
        }
    })?;
    check_format(document.get_ref())?;
    let root = Table::new(document.get_ref(), 0..0, &SUITE)?;
    let (tool_tables, stage_tables) = (root.tables("tool", &TOOL)?, root.tables("stage", &STAGE)?);
    let resource_tables = root.tables("resource", &RESOURCE)?;
    let stage_ids = unique_ids(&stage_tables, "id")?;
    if stage_ids.is_empty() {
        return root.fail(
            "the suite has no stage. Add a [[stage]] with a [[stage.case]]; `benchgate init` writes an example.",
        );
    }
    let reader = Reader {
        vars: read_vars(&root, overrides)?,
        tool_ids: tool_ids(&tool_tables, &stage_tables)?,
        resource_ids: unique_ids(&resource_tables, "id")?,
        ..Reader::default()
    };
    let settings = reader.settings(&root)?;
    let mut tools: Vec<Tool> = tool_tables
        .iter()
        .map(|table| read_tool(&reader, table, &stage_ids))
        .collect::<Parsed<_>>()?;
    tools.extend(reader.tool_ids[tools.len()..].iter().map(|id| Tool {
        id: id.clone(),
        ..Tool::default()
    }));
    let mut stages = Vec::new();
    for table in &stage_tables {
        stages.push(read_stage(&reader, table, &stages, &settings, &tools)?);
    }
    let profiles = read_profiles(&root, &stages)?;
    let profile_ids: Vec<String> = profiles.iter().map(|profile| profile.id.clone()).collect();
    let mut suite = Suite {
        about: read_about(&reader, &root, default_name, &stages)?,
        style: root.optional("style", read_style)?,
        exports: read_exports(&reader, &root)?,
        uses_terminal: root.flag("terminal")?,
        baseline: root.text("baseline")?,
        default_profile: root.optional("default_profile", |node| {
            reference(node, "profile", &profile_ids)
        })?,
        host: root
            .optional("host", |node| read_host(&reader, &node.table(&HOST)?))?
            .unwrap_or_default(),
        requires: reader.steps(&root, "requires", Place::Suite)?,
        records: root.optional("records", |node| {
            read_records(&reader, &node.table(&RECORDS)?)
        })?,
        targets: read_targets(&reader, &root)?,
        resources: resource_tables
            .iter()
            .map(|table| read_resource(&reader, table))
            .collect::<Parsed<_>>()?,
        vars: reader.vars.clone(),
        env_names: Vec::new(),
        borrowed_binaries: Default::default(),
        settings,
        profiles,
        tools: tools.into(),
        stages: stages.into(),
    };
    if let Some(node) = tool_tables
        .iter()
        .find_map(|table| table.get("budget"))
        .filter(|_| suite.records.is_none())
    {
        return node.fail(
            "a budget needs to know how large a target is. Add `records` at the top of the suite.",
        );
    }
    let seen = reader.seen.into_inner();
    suite.env_names = seen.env_names.into_iter().collect();
    suite.borrowed_binaries = seen.borrowed_binaries;
    settle_binaries(&mut suite);
    Ok(suite)
}

/// The format comes first, because a newer one will have keys that this version does not know.
fn check_format(document: &DeTable) -> Parsed<()> {
    let Some(value) = document.get("format") else {
        let message = format!(
            "the suite does not say its format. Add `format = {SUITE_FORMAT}` as its first line."
        );
        return problem(0..0, message);
    };
    match value
        .get_ref()
        .as_integer()
        .and_then(|integer| integer.as_str().parse::<i64>().ok())
    {
        Some(SUITE_FORMAT) => Ok(()),
        Some(format) if format > SUITE_FORMAT => problem(
            value.span(),
            format!(
                "format {format} is newer than this benchgate, which reads {SUITE_FORMAT}. Upgrade it."
            ),
        ),
        _ => problem(
            value.span(),
            format!("unknown format. Write `format = {SUITE_FORMAT}`."),
        ),
    }
}

/// The declared tools, then those that only a `run` table names.
fn tool_ids(tools: &[Table], stages: &[Table]) -> Parsed<Vec<String>> {
    let mut ids: indexmap::IndexSet<String> = unique_ids(tools, "id")?.into_iter().collect();
    for stage in stages {
        for case in stage.tables("case", &CASE)? {
            ids.extend(
                case.optional("run", Node::entries)?
                    .iter()
                    .flatten()
                    .map(|entry| entry.name.to_owned()),
            );
        }
    }
    Ok(ids.into_iter().collect())
}

fn read_about(
    reader: &Reader,
    root: &Table,
    default_name: &str,
    stages: &[Stage],
) -> Parsed<About> {
    let name = root
        .text("name")?
        .unwrap_or_else(|| default_name.to_owned());
    let is_hexadecimal = |digits: &&str| digits.len() == 6 && hex::decode(digits).is_ok();
    let colour = |node: Node| match node.text()?.strip_prefix('#').filter(is_hexadecimal) {
        Some(digits) => Ok(format!("#{digits}")),
        None => node.fail("a colour is written like \"#0072b2\""),
    };
    let tool = |node| reference(node, "tool", &reader.tool_ids);
    Ok(About {
        title: root.text("title")?.unwrap_or_else(|| name.clone()),
        name,
        description: root.text("description")?.unwrap_or_default(),
        palette: root.list("palette", colour)?,
        quoted_in: root.texts("quoted_in")?,
        presentation: read_presentation(root, stages)?,
        under_test: root
            .get("under_test")
            .map(|_| root.list("under_test", tool))
            .transpose()?,
        rounds_to_publish: reader.count(root, "rounds_to_publish", 1..=MOST_ROUNDS)?,
    })
}

fn platforms(table: &Table) -> Parsed<Vec<String>> {
    table.list("platforms", |node| {
        node.choice(&SYSTEMS.map(|system| (system, system)))
            .map(str::to_owned)
    })
}

fn read_host(reader: &Reader, table: &Table) -> Parsed<HostNeeds> {
    Ok(HostNeeds {
        platforms: platforms(table)?,
        filesystem: table.text("filesystem")?,
        elevated: table.flag("elevated")?,
        memory: table.optional("memory", |node| reader.size(node))?,
        free_disk: table.optional("free_disk", |node| reader.size(node))?,
    })
}

fn read_records(reader: &Reader, table: &Table) -> Parsed<Probe> {
    let node = table.require("regex")?;
    let regex = reader.template(node, Place::Target)?;
    node.accept(line_regex(&regex.fill(&Bindings::default())))?;
    let step = Step {
        command: reader.command_in(table, Place::Target)?,
        timeout: None,
        tools: Vec::new(),
    };
    Ok(Probe { step, regex })
}

fn read_targets(reader: &Reader, root: &Table) -> Parsed<Vec<Target>> {
    let mut targets: Vec<Target> = Vec::new();
    for table in root.tables("target", &TARGET)? {
        let paths = table.list("path", |node| reader.template(node, Place::Suite))?;
        let Some(first) = paths.first() else {
            return table.fail("this target needs the key `path`");
        };
        let id = table.text("id")?.unwrap_or_else(|| first.source());
        if targets.iter().any(|target| target.id == id) {
            let span = table.get("id").map_or(table.span, Node::span);
            return problem(
                span,
                format!("duplicate target id `{id}`. Give each its own."),
            );
        }
        targets.push(Target {
            id,
            paths,
            requires: reader.steps(&table, "requires", Place::Target)?,
            touches: reader.touches(&table)?,
            setup: reader.steps(&table, "setup", Place::Target)?,
            fallback: table.flag("fallback")?,
        });
    }
    Ok(targets)
}

fn read_tool(reader: &Reader, table: &Table, stage_ids: &[String]) -> Parsed<Tool> {
    let default_stages = match table.get("default").map(Node::boolean) {
        None | Some(Ok(true)) => None,
        Some(Ok(false)) => Some(Vec::new()),
        Some(Err(_)) => Some(table.list("default", |node| reference(node, "stage", stage_ids))?),
    };
    let budget = |table: Table| {
        let size = |key| reader.size(table.require(key)?);
        Ok(Budget {
            memory: size("memory")?,
            per_record: size("per_record")?,
        })
    };
    Ok(Tool {
        id: table.require("id")?.text()?.to_owned(),
        label: table.text("label")?,
        aliases: table.texts("aliases")?,
        bin: table.list("bin", |node| reader.template(node, Place::Suite))?,
        version: table.optional("version", |node| reader.step(node, Place::Tool))?,
        supports: reader.steps(table, "supports", Place::Stage)?,
        install: table.text("install")?,
        platforms: platforms(table)?,
        required: table.flag("required")?,
        made_by_setup: table.flag("made_by_setup")?,
        instrument: table.flag("instrument")?,
        default_stages,
        download: table.optional("download", |node| read_download(reader, &node.table(&DOWNLOAD)?))?,
        build: reader.steps(table, "build", Place::Tool)?,
        revision: table.optional("revision", |node| Ok(value_text(&reader.value(node)?).trim().to_owned()))?,
        repository: table.optional("repository", |node| match table.get("revision") {
            Some(_) => reader.template(node, Place::Suite),
            None => node.fail("a `repository` is where the tool's `revision` is found, and it has none. Give it one."),
        })?,
        service: table.optional("service", |node| read_service(reader, &node.table(&SERVICE)?))?,
        budget: table.optional("budget", |node| budget(node.table(&BUDGET)?))?,
        settings: reader.settings(table)?,
    })
}

fn read_download(reader: &Reader, table: &Table) -> Parsed<Download> {
    let digest = table.require("sha256")?;
    let sha256 = digest.text()?.trim().to_lowercase();
    if sha256.len() != 64 || hex::decode(&sha256).is_err() {
        return digest.fail("a SHA-256 has 64 hexadecimal digits. `sha256sum FILE` prints it.");
    }
    let inside = |node: Node| match node.text()? {
        path if path
            .split(['/', '\\'])
            .any(|part| part.is_empty() || part == ".." || part.contains(':')) =>
        {
            node.fail("this must be a path inside the archive, without `..` or a leading slash")
        }
        path => Ok(path.to_owned()),
    };
    Ok(Download {
        url: value_text(&reader.value(table.require("url")?)?),
        sha256,
        extract: table.optional("extract", inside)?,
        size_limit: table
            .optional("size_limit", |node| reader.size(node))?
            .unwrap_or(512 << 20),
    })
}

fn read_service(reader: &Reader, table: &Table) -> Parsed<Service> {
    Ok(Service {
        setup: reader.steps(table, "setup", Place::Stage)?,
        start: reader.step(table.require("start")?, Place::Stage)?,
        ready: table.optional("ready", |node| reader.step(node, Place::Stage))?,
        stop: table.optional("stop", |node| reader.step(node, Place::Stage))?,
        timeout: table
            .optional("timeout", |node| reader.duration(node))?
            .unwrap_or(Duration::from_secs(60)),
        exclusive: table.flag("exclusive")?,
    })
}

fn read_resource(reader: &Reader, table: &Table) -> Parsed<Resource> {
    let kind = match (table.get("path"), table.get("state"), table.get("restore")) {
        (Some(path), None, None) => ResourceKind::Path(reader.template(path, Place::Target)?),
        (None, Some(state), Some(restore)) => ResourceKind::State {
            state: reader.step(state, Place::Target)?,
            restore: reader.step(restore, Place::Restore)?,
        },
        _ => return table.fail("a resource has either a `path`, or both `state` and `restore`"),
    };
    let keep = table.optional("keep", Node::boolean)?.unwrap_or(true);
    Ok(Resource {
        id: table.require("id")?.text()?.to_owned(),
        description: table.text("description")?,
        kind,
        keep,
    })
}

fn read_profiles(root: &Table, stages: &[Stage]) -> Parsed<Vec<Profile>> {
    let tables = root.tables("profile", &PROFILE)?;
    let case_ids: Vec<String> = stages
        .iter()
        .flat_map(|stage| &stage.cases)
        .map(|case| case.id.clone())
        .collect();
    let read = |(id, table): (String, &Table)| {
        let cases = |name| table.list(name, |node| reference(node, "case", &case_ids));
        let title = table.text("title")?.unwrap_or_default();
        Ok(Profile {
            id,
            title,
            cases: cases("cases")?,
            cases_if_set: cases("cases_if_set")?,
        })
    };
    unique_ids(&tables, "id")?
        .into_iter()
        .zip(&tables)
        .map(read)
        .collect()
}
