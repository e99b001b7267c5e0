//! The suite that the arguments of `time`, `diff`, `log` or `bisect` stand for. The bundle keeps it
//! as `suite.toml`.

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::arguments::{Arguments, CopyFlags};
use super::commands::Shell;
use super::entries::{Entry, Line};
use super::parameters::Parameters;
use super::settings::{self, ShownMetric};
use super::subcommand::Subcommand;
use super::suite_file::{
    BinaryKeys, CaseTable, CopiedPaths, Runs, SuiteFile, TextTable, ToolTable,
};
use super::translator::{Translator, literal, unexpanded, uses};

use crate::cli::shared_suite::SharedSuite;
use crate::model::{ChangeTerms, Order, Secrets, Sink, Traces, placeholder_for, quote};
use crate::suite::SUITE_FORMAT;

const INSTALL_ADVICE: &str = "Check its name, or pass --shell=default if it is a shell's own word.";

/// A command line as the text of a suite, with what that text cannot hold.
pub struct Translation {
    pub text: String,
    /// How the line was taken, where that is not plain to see.
    pub notes: Vec<String>,
    /// The values of the `{{env.NAME}}` that stand in the text for what was typed.
    pub secrets: Secrets,
    pub traces: Traces,
    /// No kept build is to be used.
    pub fresh: bool,
    /// For `log`: the commands and flags with which `bisect` would measure the same.
    pub search_arguments: Option<Vec<String>>,
    /// There is none where the commands were typed.
    pub from_file: Option<FromFile>,
}

/// The suite file that has given the cases.
pub struct FromFile {
    pub shared: SharedSuite,
    /// Only `diff` judges a change.
    pub change: Option<ChangeTerms>,
}

/// A revision that takes part in a suite as one of its tools.
pub struct RevisionTool {
    pub id: String,
    pub revision: String,
}

/// The suite of `time`. Each command is a tool, and all are in one case.
pub fn of_commands(arguments: &Arguments) -> Result<Translation> {
    let builder = Builder::new(arguments, false, None)?;
    let line = Line::of(arguments, &builder.translator)?;

    let mut tools = Vec::new();
    let mut runs = IndexMap::new();
    for entry in line.entries()? {
        tools.push(builder.tool_of(&entry));
        runs.insert(entry.id, entry.runs);
    }
    let mut case = builder.case("commands", &line, runs)?;

    // A lone command has no other to be compared with, so the values of a parameter are compared.
    let mut note = None;
    if tools.len() == 1 {
        let names = builder.translator.parameters.keys();
        let (apart, free): (Vec<_>, Vec<_>) = names.partition(|name| builder.needs_own_setup(name));
        case.compare_by = free.last().copied().cloned();
        note = apart.first().map(|name| note_on_own_setup(name));
    }

    let mut translation =
        builder.finish(Subcommand::Time, tools, vec![case], CopiedPaths::default())?;
    translation.notes.extend(note);
    Ok(translation)
}

fn note_on_own_setup(parameter: &str) -> String {
    format!(
        "There is no ratio between the values of {parameter}: each has its own setup or cleanup, so they cannot \
         take turns. For revisions, `benchgate diff` builds both and pairs them. Or write it as --prepare."
    )
}

/// The suite of a Git command. Each revision is a tool, of which the first is the reference, and
/// each command is a case.
pub fn of_revisions(
    subcommand: Subcommand,
    arguments: &Arguments,
    revisions: &[RevisionTool],
    copies: &CopyFlags,
) -> Result<Translation> {
    if arguments.reference.is_some() {
        bail!(
            "the reference of `{}` is its first revision. Leave out --reference.",
            subcommand.name()
        );
    }
    let build = copies.build.as_deref();
    let builder = Builder::new(arguments, true, build)?;
    let line = Line::of(arguments, &builder.translator)?;

    // A revision is built once, whatever the parameters.
    let for_build = Translator {
        parameters: Parameters::new(),
        ..builder.translator.clone()
    };
    let build = for_build.step(build)?;
    let tools = revisions.iter().map(|tool| ToolTable {
        id: tool.id.clone(),
        revision: Some(literal(&tool.revision)),
        build: build.clone(),
        ..ToolTable::default()
    });

    let ids: Vec<String> = revisions.iter().map(|tool| tool.id.clone()).collect();
    let mut cases = Vec::new();
    for entry in line.entries()? {
        let runs = ids.iter().map(|id| (id.clone(), entry.runs.clone()));
        let mut case = builder.case(&entry.id, &line, runs.collect())?;
        // A step that is for certain tools runs in the copy of each.
        for step in case.setup.iter_mut().chain(&mut case.cleanup) {
            step.tools.clone_from(&ids);
        }
        cases.push(case);
    }
    let copied_paths = CopiedPaths {
        same: builder.translator.paths(&copies.same),
        own: builder.translator.paths(&copies.own),
    };
    Ok(Translation {
        fresh: copies.fresh,
        ..builder.finish(subcommand, tools.collect(), cases, copied_paths)?
    })
}

/// Makes the tables that both kinds of suite have.
struct Builder<'a> {
    arguments: &'a Arguments,
    translator: Translator,
    shown: Vec<ShownMetric>,
    note_on_shell: Option<String>,
}

impl<'a> Builder<'a> {
    fn new(arguments: &'a Arguments, has_root: bool, build: Option<&str>) -> Result<Self> {
        let mut translator = Translator::of(arguments, has_root, build)?;
        let note = settle_shell(arguments, &mut translator);
        Ok(Self {
            arguments,
            shown: settings::shown_metrics(arguments)?,
            note_on_shell: note.map(|note| translator.shown(&note)),
            translator,
        })
    }

    /// Values that need a setup of their own cannot take turns within a round.
    fn needs_own_setup(&self, parameter: &str) -> bool {
        let arguments = self.arguments;
        let names_it = |text: &String| uses(parameter, text);
        let is_in_hook = arguments
            .setup
            .iter()
            .chain(&arguments.cleanup)
            .any(names_it);
        let is_in_variable = arguments.env.iter().any(names_it);
        is_in_hook || (arguments.setup.is_some() && is_in_variable)
    }

    fn tool_of(&self, entry: &Entry) -> ToolTable {
        let binary = entry.program.clone().map(|bin| BinaryKeys {
            bin,
            install: INSTALL_ADVICE,
            made_by_setup: self.arguments.prepares(),
        });
        ToolTable {
            id: entry.id.clone(),
            label: entry.name.map(|name| self.translator.shown(name)),
            binary,
            ..ToolTable::default()
        }
    }

    fn case(&self, id: &str, line: &Line, runs: IndexMap<String, Runs>) -> Result<CaseTable> {
        let arguments = self.arguments;
        let translator = &self.translator;

        let mut judge = arguments.measuring.metrics();
        judge.extend(self.shown.iter().map(|shown| shown.name.to_owned()));

        let mut env = TextTable::new();
        for (name, value) in &line.shared_variables {
            env.insert(name.clone(), translator.variable(name, value));
        }

        let all_inherit = arguments.output == ["inherit"];
        Ok(CaseTable {
            id: id.to_owned(),
            params: translator.suite_parameters(),
            runs,
            duet: arguments.measuring.duet,
            why: arguments.measuring.why,
            harness: arguments.measuring.harness.clone(),
            better: arguments.measuring.better,
            judge,
            setup: translator.step(arguments.setup.as_deref())?,
            cleanup: translator.step(arguments.cleanup.as_deref())?,
            env,
            input: settings::input(arguments, translator)?,
            sink: all_inherit.then_some(Sink::Inherit),
            compare_by: None,
        })
    }

    /// Puts the tools and the cases into a suite of one stage, and writes that.
    fn finish(
        &self,
        subcommand: Subcommand,
        tools: Vec<ToolTable>,
        cases: Vec<CaseTable>,
        copied_paths: CopiedPaths,
    ) -> Result<Translation> {
        let arguments = self.arguments;
        let secrets = &self.translator.secrets;
        let mut file = SuiteFile {
            format: SUITE_FORMAT,
            name: subcommand.name(),
            tools,
            stages: vec![settings::stage(subcommand, arguments, cases)?],
            terminal: settings::uses_terminal(arguments),
            sort: arguments.sort.filter(|order| *order != Order::default()),
            time_unit: arguments.time_unit.map(|unit| unit.symbol),
            show: self.shown.iter().map(ShownMetric::to_string).collect(),
            copied_paths,
            allow: arguments.measuring.allow.clone(),
            env: TextTable::new(),
        };
        if cfg!(windows) {
            file.env = secrets_read_by_cmd(&toml::to_string(&file)?, &secrets.values);
        }

        let text = toml::to_string(&file)?;
        Ok(Translation {
            notes: self.note_on_shell.iter().cloned().collect(),
            secrets: secrets.values.clone(),
            traces: secrets.traces_in(&text),
            fresh: false,
            search_arguments: None,
            from_file: None,
            text,
        })
    }
}

/// A script for cmd reads a secret as a variable, which this process may not have. So the suite
/// sets each that its text names.
fn secrets_read_by_cmd(suite: &str, secrets: &Secrets) -> TextTable {
    let mut variables = TextTable::new();
    for (name, _) in secrets.iter() {
        if suite.contains(&format!("!{name}!")) {
            variables.insert(name.clone(), placeholder_for(name));
        }
    }
    variables
}

/// Where one command needs a shell all get it, so that its start weighs on each alike. It returns
/// what the operator should know of the choice.
fn settle_shell(arguments: &Arguments, translator: &mut Translator) -> Option<String> {
    if translator.shell != Shell::Unsaid {
        let word = arguments.commands.doubtful.as_ref()?;
        let shell = quote(word);
        return Some(format!(
            "`{word}` after -S is timed as a command. If it is the shell, write --shell={shell}."
        ));
    }

    for text in arguments.timed_texts() {
        if let Some(need) = translator.need_of_shell(text) {
            translator.shell = Shell::Default;
            let shell = if cfg!(windows) { "cmd" } else { "sh" };
            return Some(format!(
                "`{text}` {need}, so every command runs under the shell, {shell}. Its start is timed too."
            ));
        }
    }

    if !cfg!(unix) {
        return None;
    }
    // The remark quotes a piece of the text, in which a piece of a secret would not be recognised.
    let sign = arguments
        .timed_texts()
        .find_map(|text| unexpanded(&translator.shown(text)))?;
    Some(format!(
        "There is no shell to expand `{sign}`. Pass -S for one, or -N if it is meant as it stands."
    ))
}
