//! The suite that the arguments of `time`, `diff`, `log` or `bisect` stand for. The bundle keeps it as `suite.toml`.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value, json};

use super::Arguments;
use super::parameters::{self, Parameters};
use crate::model::{Placeholder, Values, counted, split_words};

/// Turns text from the command line into commands of the suite.
struct Translator {
    parameters: Parameters,
    /// Whether `{root}` is the work tree.
    has_root: bool,
}

fn words_of(text: &str) -> Result<Vec<String>> {
    split_words(text, !cfg!(windows)).map_err(|why| anyhow!("in `{text}`, {why}"))
}

/// Quoted so that the suite's reader splits it into the same words on every system.
fn joined(words: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(words.into_iter().map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#)))).join(" ")
}

impl Translator {
    fn uses(name: &str, text: &str) -> bool {
        text.contains(&format!("{{{name}}}"))
    }

    /// Only `{name}` is special. Everything else is made literal.
    fn fill(&self, text: &str, stand_in: fn(&Placeholder) -> String) -> String {
        let parameters = self.parameters.keys().map(|name| (name.as_str(), Placeholder::Param(name.clone())));
        let names = parameters.chain(self.has_root.then_some(("root", Placeholder::Root)));
        let found = names.filter_map(|(name, value)| Some((text.find(&format!("{{{name}}}"))?, name, value)));
        match found.min_by_key(|(at, ..)| *at) {
            Some((at, name, value)) => {
                self.fill(&text[..at], stand_in)
                    + &stand_in(&value)
                    + &self.fill(&text[at + name.len() + 2..], stand_in)
            }
            None => text.replace("{{", "{{{{"),
        }
    }

    fn word(&self, text: &str) -> String {
        self.fill(text, |value| format!("{{{{{}}}}}", value.name()))
    }

    /// A script for this shell, or else for the system's.
    fn script(&self, shell: Option<&str>, text: &str) -> Result<Value> {
        let is_cmd = |shell: &str| ["cmd", "cmd.exe"].iter().any(|name| shell.eq_ignore_ascii_case(name));
        if cfg!(windows) && shell.is_none_or(is_cmd) {
            // cmd reads its line by rules of its own, which only the shell form follows.
            let variable = |value: &Placeholder| format!("!{}!", value.variable());
            return Ok(json!({ "shell": self.fill(text, variable) }));
        }
        let words = words_of(shell.unwrap_or("sh"))?.into_iter().chain(["-c".to_owned(), text.to_owned()]);
        Ok(json!({ "command": joined(words.map(|word| self.word(&word))) }))
    }

    /// The command's table in `run`, and the program to look for first, if that is the same for every cell.
    fn timed(&self, shell: Option<&str>, text: &str) -> Result<(Value, Option<String>)> {
        let mut words = match shell {
            Some("none") | None => words_of(text)?,
            Some(_) if text.trim().is_empty() => bail!("a command is empty. Name a program to run."),
            Some(shell) => return Ok((self.script(Some(shell).filter(|shell| *shell != "default"), text)?, None)),
        };
        let varies = self.parameters.keys().any(|name| Self::uses(name, &words[0]));
        words.iter_mut().for_each(|word| *word = self.word(word));
        // Each revision has a program of its own.
        let program = (!varies && !self.has_root).then(|| std::mem::replace(&mut words[0], "{{bin}}".to_owned()));
        Ok((json!({ "command": joined(words) }), program))
    }
}

/// The hook of the command at this position, where there is one for all or one for each.
fn hook_for<'a>(hooks: &'a [String], flag: &str, position: usize, commands: usize) -> Result<Option<&'a String>> {
    if hooks.len() > 1 && hooks.len() != commands {
        let commands = counted(commands, "command");
        bail!("{flag} is given {} times for {commands}. Give it once, or once for each.", hooks.len());
    }
    Ok(hooks.get(position).or(hooks.first()))
}

/// One command of the line.
struct Entry<'a> {
    /// Its name, or else its text. No other has it.
    id: String,
    name: Option<&'a String>,
    run: Value,
    program: Option<String>,
}

/// What every such suite is made of.
struct Parts<'a> {
    arguments: &'a Arguments,
    translator: Translator,
    shell: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(arguments: &'a Arguments, has_root: bool) -> Result<Self> {
        let Arguments { commands, command_name: names, parameter_list, parameter_scan, .. } = arguments;
        if names.len() > commands.len() {
            let commands = counted(commands.len(), "command");
            bail!("there are {} for {commands}. Give each command one -n at most.", counted(names.len(), "name"));
        }
        let parameters = parameters::read(parameter_list, parameter_scan, arguments.parameter_step_size.as_deref())?;
        let shell = arguments.shell.as_deref().map(str::trim).filter(|_| !arguments.no_shell);
        Ok(Self { arguments, translator: Translator { parameters, has_root }, shell })
    }

    fn shell_of_hooks(&self) -> Option<&str> {
        self.shell.filter(|shell| !["none", "default"].contains(shell))
    }

    fn hook(&self, text: &str) -> Result<Value> {
        self.translator.script(self.shell_of_hooks(), text)
    }

    fn entries(&self) -> Result<Vec<Entry<'a>>> {
        let Arguments { commands, command_name: names, prepare, conclude, .. } = self.arguments;
        let mut entries: Vec<Entry> = Vec::new();
        for (position, text) in commands.iter().enumerate() {
            let (mut run, program) = self.translator.timed(self.shell, text)?;
            for (key, flag, hooks) in [("before", "--prepare", prepare), ("after", "--conclude", conclude)] {
                if let Some(text) = hook_for(hooks, flag, position, commands.len())? {
                    run[key] = self.hook(text)?;
                }
            }
            let name = names.get(position).unwrap_or(text).trim();
            let numbered = (2..=commands.len()).map(|count| format!("{name} ({count})"));
            let is_free = |id: &String| entries.iter().all(|entry| !entry.id.eq_ignore_ascii_case(id));
            let id = std::iter::once(name.to_owned()).chain(numbered).find(is_free).unwrap_or_default();
            entries.push(Entry { id, name: names.get(position), run, program });
        }
        Ok(entries)
    }

    /// The setup and the cleanup that are given, by their keys.
    fn around(&self) -> impl Iterator<Item = (&'static str, &'a String)> {
        let given = [("setup", &self.arguments.setup), ("cleanup", &self.arguments.cleanup)];
        given.into_iter().filter_map(|(key, text)| Some((key, text.as_ref()?)))
    }

    fn case(&self, id: &str, runs: Map<String, Value>) -> Result<Value> {
        let mut case = json!({ "id": id, "params": self.translator.parameters, "run": runs });
        let measuring = &self.arguments.measuring;
        for (key, _) in [("duet", measuring.duet), ("why", measuring.why)].into_iter().filter(|(_, is_on)| *is_on) {
            case[key] = json!(true);
        }
        measuring.harness.iter().for_each(|format| case["harness"] = json!(format));
        if !measuring.metrics().is_empty() {
            case["judge"] = json!(measuring.metrics());
        }
        for (key, text) in self.around() {
            case[key] = self.hook(text)?;
        }
        Ok(case)
    }

    fn suite(&self, name: &str, tools: Vec<Value>, keys: Values, cases: Vec<Value>) -> Result<String> {
        let Arguments { warmup, timeout, agree, ignore_failure, .. } = self.arguments;
        let mut stage = json!({ "id": name, "warmup": warmup });
        timeout.iter().for_each(|timeout| stage["timeout"] = json!(timeout.as_secs_f64()));
        agree.iter().for_each(|how| stage["agree"] = json!(how.to_lowercase()));
        if *ignore_failure {
            stage["ok_codes"] = json!("any");
        }
        keys.into_iter().for_each(|(key, value)| stage[key] = value);
        stage["case"] = json!(cases);
        Ok(toml::to_string(&json!({ "format": 1, "name": name, "tool": tools, "stage": [stage] }))?)
    }
}

/// Each command is a tool, and all are in one case.
pub fn of_commands(arguments: &Arguments) -> Result<String> {
    let parts = Parts::of(arguments, false)?;
    let (mut tools, mut runs) = (Vec::new(), Map::new());
    for Entry { id, name, run, program } in parts.entries()? {
        let mut tool = json!({ "id": id });
        name.iter().for_each(|name| tool["label"] = json!(name));
        if let Some(program) = program {
            tool["bin"] = json!(program);
            tool["install"] = json!("Check its name, or pass --shell if it is a shell's own word.");
        }
        tools.push(tool);
        runs.insert(id, run);
    }
    let mut case = parts.case("commands", runs)?;
    // Values that need a setup of their own cannot take turns within a round.
    let is_free = |name: &&String| parts.around().all(|(_, text)| !Translator::uses(name, text));
    if let Some(name) = parts.translator.parameters.keys().rfind(is_free).filter(|_| tools.len() == 1) {
        case["compare_by"] = json!(name);
    }
    parts.suite("time", tools, Values::new(), vec![case])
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
pub fn of_revisions(arguments: &Arguments, suite: OfRevisions) -> Result<String> {
    let parts = Parts::of(arguments, true)?;
    // A revision is built once, whatever the parameters.
    let for_build = Translator { parameters: Parameters::new(), has_root: true };
    let build = suite.build.map(|text| for_build.script(parts.shell_of_hooks(), text)).transpose()?;
    let tool = |(id, revision): &(String, String)| {
        let mut tool = json!({ "id": id, "revision": revision.replace("{{", "{{{{") });
        build.iter().for_each(|build| tool["build"] = build.clone());
        tool
    };
    let ids = Vec::from_iter(suite.revisions.iter().map(|(id, _)| id.clone()));
    let mut cases = Vec::new();
    for Entry { id, run, .. } in parts.entries()? {
        let mut case = parts.case(&id, ids.iter().map(|tool| (tool.clone(), run.clone())).collect())?;
        // A step that is for certain tools runs in the copy of each.
        parts.around().for_each(|(key, _)| case[key]["tools"] = json!(ids));
        cases.push(case);
    }
    parts.suite(suite.name, suite.revisions.iter().map(tool).collect(), suite.stage_keys, cases)
}
