//! The suite for `diff`, `log` or `bisect` without a command: the cases of the file, under the flags, for each revision.

use anyhow::{Result, bail};
use toml::{Table, Value};

use super::arguments::{Arguments, CopyFlags};
use super::commands::Shell;
use super::settings;
use super::subcommand::Subcommand;
use super::suites::{FromFile, RevisionTool, Translation, of_revisions};
use super::translator::Translator;
use super::words::read_variables;
use crate::cli::places::current_folder;
use crate::model::{Limit, SuiteLimits, format_percent, text_of};
use crate::suite::{known_metrics, take_cases};

/// The keys of the top whose lists a flag adds to.
const LISTS: [&str; 3] = ["same", "own", "allow"];

/// The keys that have a say only in `diff`.
const LIMITS: [&str; 2] = ["max_slowdown", "limits"];

pub fn of_shared_suite(
    subcommand: Subcommand,
    arguments: &Arguments,
    revisions: &[RevisionTool],
    copies: &CopyFlags,
    file: FromFile,
) -> Result<Translation> {
    refuse_flags_for_commands(arguments)?;
    let mut translation = of_revisions(
        subcommand,
        arguments,
        revisions,
        &from_suites_folder(copies, &file)?,
    )?;
    let mut of_flags: Table = translation.text.parse()?;
    let mut stage = take_stage(&mut of_flags, arguments);

    let mut suite: Table = file.shared.text.parse()?;
    let mut cases = Vec::new();
    let for_each_case = keys_for_each_case(arguments, copies)?;
    for (id, mut case) in take_cases(&mut suite) {
        // What the stage has here comes from a flag, which wins.
        case.retain(|key, _| key == "id" || !stage.contains_key(key));
        lay_over(&mut case, for_each_case.clone());
        give_to_each_side(&mut case, revisions);
        if let Some(of_base) = file
            .change
            .as_ref()
            .and_then(|change| change.of_base.as_ref())
        {
            keep_judging(&mut case, &id, of_base, &file);
        }
        if file.change.is_none() {
            case.retain(|key, _| !LIMITS.contains(&key));
        }
        cases.push(Value::Table(case));
    }

    // The baseline is for `run`, whose cells are not these.
    suite.remove("baseline");
    if file.change.is_none() {
        suite.retain(|key, _| !LIMITS.contains(&key));
    }
    stage.insert("case".to_owned(), cases.into());
    of_flags.insert("stage".to_owned(), vec![stage].into());
    lay_over(&mut suite, of_flags);

    translation.text = toml::to_string(&suite)?;
    translation.from_file = Some(file);
    Ok(translation)
}

fn refuse_flags_for_commands(arguments: &Arguments) -> Result<()> {
    let flags = [
        ("-L", !arguments.parameter_list.is_empty()),
        ("-P", !arguments.parameter_scan.is_empty()),
        ("--command-name", !arguments.command_name.is_empty()),
        ("--shell", arguments.commands.shell != Shell::Unsaid),
        ("A second --prepare", arguments.prepare.len() > 1),
        ("A second --conclude", arguments.conclude.len() > 1),
        ("A second --env", arguments.env.len() > 1),
        ("A second --output", arguments.output.len() > 1),
    ];
    if let Some((flag, _)) = flags.iter().find(|(_, is_given)| *is_given) {
        bail!(
            "{flag} is for commands that are typed, and there is none. Name one, or say this in the suite's case."
        );
    }
    Ok(())
}

/// The paths of `--same` and `--own` are typed where the operator is, and read where the commands run.
fn from_suites_folder(copies: &CopyFlags, file: &FromFile) -> Result<CopyFlags> {
    let current = current_folder()?;
    let below = current.strip_prefix(&file.shared.folder)?;
    let moved = |paths: &[String]| {
        let from_folder = |path: &String| {
            if path.starts_with("{root}") {
                path.clone()
            } else {
                text_of(below.join(path))
            }
        };
        paths.iter().map(from_folder).collect()
    };
    Ok(CopyFlags {
        build: copies.build.clone(),
        fresh: copies.fresh,
        same: moved(&copies.same),
        own: moved(&copies.own),
    })
}

/// The stage that the flags stand for, without what it has when no flag is given.
fn take_stage(of_flags: &mut Table, arguments: &Arguments) -> Table {
    let stages = of_flags.remove("stage");
    let stage = stages.as_ref().and_then(|stages| stages.get(0)?.as_table());
    let mut stage = stage.cloned().unwrap_or_default();
    stage.remove("case");
    stage.remove("run_variable");
    if arguments.warmup.is_none() {
        stage.remove("warmup");
    }
    stage
}

/// The keys of a case that flags stand for.
fn keys_for_each_case(arguments: &Arguments, copies: &CopyFlags) -> Result<Table> {
    let translator = Translator::of(arguments, true, copies.build.as_deref())?;
    let mut keys = Table::new();

    let hooks = [
        ("setup", arguments.setup.as_ref()),
        ("cleanup", arguments.cleanup.as_ref()),
        ("before", arguments.prepare.first()),
        ("after", arguments.conclude.first()),
    ];
    for (key, text) in hooks {
        if let Some(step) = translator.step(text.map(String::as_str))? {
            keys.insert(key.to_owned(), Value::try_from(step)?);
        }
    }

    if let Some(text) = arguments.env.first() {
        let mut variables = Table::new();
        for (name, value) in read_variables(text)? {
            variables.insert(name.clone(), translator.variable(&name, &value).into());
        }
        keys.insert("env".to_owned(), variables.into());
    }
    if let Some(file) = settings::input(arguments, &translator)? {
        keys.insert("input".to_owned(), file.into());
    }
    if let Some(place) = arguments.output.first() {
        keys.extend(Table::try_from(settings::output(&translator, place)?)?);
    }
    let shown = settings::shown_metrics(arguments)?;
    if !shown.is_empty() {
        keys.insert(
            "judge".to_owned(),
            Vec::from_iter(shown.iter().map(|metric| metric.name)).into(),
        );
    }
    Ok(keys)
}

fn lay_over(table: &mut Table, of_flags: Table) {
    for (key, value) in of_flags {
        let merged = match (table.remove(&key), value) {
            (Some(Value::Table(mut own)), Value::Table(more)) if key == "env" => {
                own.extend(more);
                own.into()
            }
            (Some(own), Value::Array(mut more)) if LISTS.contains(&key.as_str()) => {
                more.extend(own.as_array().cloned().unwrap_or_else(|| vec![own]));
                more.into()
            }
            (_, value) => value,
        };
        table.insert(key, merged);
    }
}

/// Within a stage, a `run` that is a table names tools. Text is for every revision as it is.
fn give_to_each_side(case: &mut Table, revisions: &[RevisionTool]) {
    let Some(run) = case.get_mut("run") else {
        return;
    };
    let is_one_command =
        run.is_array() || run.get("command").is_some() || run.get("shell").is_some();
    if is_one_command {
        let by_tool: Table = revisions
            .iter()
            .map(|tool| (tool.id.clone(), run.clone()))
            .collect();
        *run = by_tool.into();
    }
}

/// A metric that base's file has a limit for is judged, though the change has taken it out of the case.
fn keep_judging(case: &mut Table, id: &str, of_base: &SuiteLimits, file: &FromFile) {
    let mut cases = file
        .shared
        .suite
        .stages
        .iter()
        .flat_map(|stage| &stage.cases);
    let (Some(own), Some(old)) = (
        cases.find(|case| case.id == id),
        of_base.cases.iter().find(|case| case.id == id),
    ) else {
        return;
    };

    let known = known_metrics(&own.runs, &own.metrics);
    for rule in old.rules.iter().filter(|rule| known.contains(&rule.key)) {
        let limits = case.entry("limits").or_insert_with(|| Table::new().into());
        if let (Limit::AtMost(share), Some(limits)) = (rule.limit, limits.as_table_mut()) {
            let is_judged = limits
                .get(&rule.key)
                .is_some_and(|limit| limit.as_str().is_none_or(|text| text.contains('%')));
            if !is_judged {
                limits.insert(rule.key.clone(), format_percent(share).into());
            }
        }
    }
}
