//! The suite that the arguments of `time`, `diff`, `log` or `bisect` stand for. The bundle keeps it as `suite.toml`.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::arguments::Arguments;
use super::commands::Shell;
use super::entries::{Entry, Line};
use super::parameters::{self, Parameters};
use super::settings;
use super::translator::{Translator, unexpanded, uses};
use super::typed_secrets::TypedSecrets;
use crate::model::{Secrets, Traces, Values, placeholder_for, quote};

/// For each command, as hyperfine's users expect a quick one to get more runs.
const PATIENCE_SECONDS: u32 = 3;

pub struct Translation {
    pub text: String,
    /// How the line was taken, where that is not plain to see.
    pub notes: Vec<String>,
    /// The values of the `{{env.NAME}}` that stand in the text for what was typed.
    pub secrets: Secrets,
    pub traces: Traces,
}

/// What every such suite is made of.
struct Parts<'a> {
    arguments: &'a Arguments,
    translator: Translator,
    shown: Vec<String>,
    notes: Vec<String>,
}

/// Where one command needs a shell all get it, so that its start weighs on each alike.
fn settle_shell(arguments: &Arguments, translator: &mut Translator) -> Option<String> {
    let texts = || arguments.reference.iter().chain(&arguments.commands.texts);
    if translator.shell != Shell::Unsaid {
        let word = arguments.commands.doubtful.as_ref()?;
        let shell = quote(word);
        return Some(format!(
            "`{word}` after -S is timed as a command. If it is the shell, write --shell={shell}."
        ));
    }
    if let Some((text, need)) =
        texts().find_map(|text| Some((text, translator.need_of_shell(text)?)))
    {
        translator.shell = Shell::Default;
        let shell = if cfg!(windows) { "cmd" } else { "sh" };
        return Some(format!(
            "`{text}` {need}, so every command runs under the shell, {shell}. Its start is timed too."
        ));
    }
    let sign = texts()
        .find_map(|text| unexpanded(text))
        .filter(|_| cfg!(unix))?;
    Some(format!(
        "There is no shell to expand `{sign}`. Pass -S for one, or -N if it is meant as it stands."
    ))
}

fn one_or_all(mut runs: Vec<Value>) -> Value {
    if runs.len() == 1 {
        runs.remove(0)
    } else {
        runs.into()
    }
}

impl<'a> Parts<'a> {
    fn of(arguments: &'a Arguments, has_root: bool, build: Option<&str>) -> Result<Self> {
        let Arguments {
            parameter_list,
            parameter_scan,
            parameter_step_size,
            ..
        } = arguments;
        let parameters = parameters::read(
            parameter_list,
            parameter_scan,
            parameter_step_size.as_deref(),
        )?;
        let secrets = TypedSecrets::find(arguments, &parameters, build)?;
        let mut translator = Translator {
            parameters,
            has_root,
            shell: arguments.commands.shell.clone(),
            secrets,
        };
        let notes = settle_shell(arguments, &mut translator)
            .iter()
            .map(|note| translator.shown(note))
            .collect();
        Ok(Self {
            arguments,
            translator,
            shown: settings::shown_metrics(arguments)?,
            notes,
        })
    }

    /// The setup and the cleanup that are given, by their keys.
    fn around(&self) -> impl Iterator<Item = (&'static str, &'a String)> {
        let given = [
            ("setup", &self.arguments.setup),
            ("cleanup", &self.arguments.cleanup),
        ];
        given
            .into_iter()
            .filter_map(|(key, text)| Some((key, text.as_ref()?)))
    }

    fn case(&self, id: &str, line: &Line, runs: Map<String, Value>) -> Result<Value> {
        let mut case =
            json!({ "id": id, "params": self.translator.suite_parameters(), "run": runs });
        let measuring = &self.arguments.measuring;
        for (key, _) in [("duet", measuring.duet), ("why", measuring.why)]
            .into_iter()
            .filter(|(_, is_on)| *is_on)
        {
            case[key] = json!(true);
        }
        measuring
            .harness
            .iter()
            .for_each(|format| case["harness"] = json!(format));
        let shown = self
            .shown
            .iter()
            .filter_map(|shown| shown.split(':').next())
            .map(str::to_owned);
        let judged = Vec::from_iter(measuring.metrics().into_iter().chain(shown));
        if !judged.is_empty() {
            case["judge"] = json!(judged);
        }
        for (key, text) in self.around() {
            case[key] = self.translator.script(text)?;
        }
        for (name, value) in &line.shared_variables {
            case["env"][name] = self.translator.variable(name, value).into();
        }
        settings::input(self.arguments, &self.translator)?
            .into_iter()
            .for_each(|file| case["input"] = file);
        if self.arguments.output == ["inherit"] {
            case["sink"] = json!("inherit");
        }
        Ok(case)
    }

    fn suite(
        &self,
        name: &str,
        tools: Vec<Value>,
        usual: Values,
        cases: Vec<Value>,
    ) -> Result<Translation> {
        let mut stage = Values::from_iter([("id".to_owned(), json!(name))]);
        stage.extend(settings::of_stage(self.arguments, usual)?);
        stage.insert("case".to_owned(), json!(cases));
        let mut suite = json!({ "format": 1, "name": name, "tool": tools, "stage": [stage] });
        settings::of_suite(self.arguments, &self.shown)
            .into_iter()
            .for_each(|(key, value)| suite[key] = value);
        let secrets = self.translator.secrets.values.clone();
        // A script for cmd reads a secret as a variable, which this process may not have.
        let scripts = suite.to_string();
        for (name, _) in secrets
            .iter()
            .filter(|(name, _)| cfg!(windows) && scripts.contains(&format!("!{name}!")))
        {
            suite["env"][name] = placeholder_for(name).into();
        }
        let text = toml::to_string(&suite)?;
        Ok(Translation {
            traces: self.translator.secrets.traces_in(&text),
            text,
            notes: self.notes.clone(),
            secrets,
        })
    }

    /// Values that need a setup of their own cannot take turns within a round.
    fn needs_own_setup(&self, parameter: &str) -> bool {
        let variables = self
            .arguments
            .env
            .iter()
            .filter(|_| self.arguments.setup.is_some());
        self.around()
            .map(|(_, text)| text)
            .chain(variables)
            .any(|text| uses(parameter, text))
    }
}

/// Each command is a tool, and all are in one case.
pub fn of_commands(arguments: &Arguments) -> Result<Translation> {
    let parts = Parts::of(arguments, false, None)?;
    let line = Line::of(arguments, &parts.translator)?;
    let (mut tools, mut all_runs) = (Vec::new(), Map::new());
    for Entry {
        id,
        name,
        runs,
        program,
    } in line.entries()?
    {
        let mut tool = json!({ "id": id });
        name.iter()
            .for_each(|name| tool["label"] = json!(parts.translator.shown(name)));
        if let Some(program) = program {
            tool["bin"] = json!(program);
            tool["install"] =
                json!("Check its name, or pass --shell=default if it is a shell's own word.");
            tool["made_by_setup"] = json!(arguments.prepares());
        }
        tools.push(tool);
        all_runs.insert(id, one_or_all(runs));
    }
    let mut case = parts.case("commands", &line, all_runs)?;
    let mut note = None;
    if tools.len() == 1 {
        let (apart, free): (Vec<_>, Vec<_>) = parts
            .translator
            .parameters
            .keys()
            .partition(|it| parts.needs_own_setup(it));
        free.last()
            .iter()
            .for_each(|name| case["compare_by"] = json!(name));
        note = apart.first().map(|name| {
            format!(
                "There is no ratio between the values of {name}: each has its own setup or cleanup, so they cannot \
                 take turns. For revisions, `benchgate diff` builds both and pairs them. Or write it as --prepare."
            )
        });
    }
    let usual = Values::from_iter([("patience".to_owned(), json!(PATIENCE_SECONDS))]);
    let mut translation = parts.suite("time", tools, usual, vec![case])?;
    translation.notes.extend(note);
    Ok(translation)
}

/// A suite whose tools are revisions.
pub struct OfRevisions<'a> {
    pub name: &'a str,
    /// Each tool's id and its revision. The first is the reference.
    pub revisions: Vec<(String, String)>,
    pub build: Option<&'a str>,
    pub stage_keys: Values,
}

/// Each command is a case.
pub fn of_revisions(arguments: &Arguments, suite: OfRevisions) -> Result<Translation> {
    if arguments.reference.is_some() {
        bail!(
            "the reference of `{}` is its first revision. Leave out --reference.",
            suite.name
        );
    }
    let parts = Parts::of(arguments, true, suite.build)?;
    let line = Line::of(arguments, &parts.translator)?;
    // A revision is built once, whatever the parameters.
    let for_build = Translator {
        parameters: Parameters::new(),
        ..parts.translator.clone()
    };
    let build = suite.build.map(|text| for_build.script(text)).transpose()?;
    let tool = |(id, revision): &(String, String)| {
        let mut tool = json!({ "id": id, "revision": revision.replace("{{", "{{{{") });
        build.iter().for_each(|build| tool["build"] = build.clone());
        tool
    };
    let ids = Vec::from_iter(suite.revisions.iter().map(|(id, _)| id.clone()));
    let mut cases = Vec::new();
    for Entry { id, runs, .. } in line.entries()? {
        let mut case = parts.case(
            &id,
            &line,
            ids.iter()
                .map(|tool| (tool.clone(), one_or_all(runs.clone())))
                .collect(),
        )?;
        // A step that is for certain tools runs in the copy of each.
        parts
            .around()
            .for_each(|(key, _)| case[key]["tools"] = json!(ids));
        cases.push(case);
    }
    parts.suite(
        suite.name,
        suite.revisions.iter().map(tool).collect(),
        suite.stage_keys,
        cases,
    )
}
