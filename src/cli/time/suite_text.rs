//! The suite that the arguments of `time` stand for. The bundle keeps it as `suite.toml`.

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value, json};

use super::Arguments;
use super::parameters::{self, Parameters};
use crate::model::{counted, split_words};

/// Turns text from the command line into commands of the suite.
struct Translator {
    parameters: Parameters,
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
    fn fill(&self, text: &str, stand_in: fn(&str) -> String) -> String {
        let next = self.parameters.keys().filter_map(|name| Some((text.find(&format!("{{{name}}}"))?, name))).min();
        match next {
            Some((at, name)) => {
                self.fill(&text[..at], stand_in) + &stand_in(name) + &self.fill(&text[at + name.len() + 2..], stand_in)
            }
            None => text.replace("{{", "{{{{"),
        }
    }

    fn word(&self, text: &str) -> String {
        self.fill(text, |name| format!("{{{{param.{name}}}}}"))
    }

    /// A script for this shell, or else for the system's.
    fn script(&self, shell: Option<&str>, text: &str) -> Result<Value> {
        let is_cmd = |shell: &str| ["cmd", "cmd.exe"].iter().any(|name| shell.eq_ignore_ascii_case(name));
        if cfg!(windows) && shell.is_none_or(is_cmd) {
            // cmd reads its line by rules of its own, which only the shell form follows.
            let variable = |name: &str| format!("!BG_PARAM_{}!", name.to_uppercase().replace('-', "_"));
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
        let program = (!varies).then(|| std::mem::replace(&mut words[0], "{{bin}}".to_owned()));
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

pub fn write(arguments: &Arguments) -> Result<String> {
    let Arguments { commands, command_name: names, parameter_list, parameter_scan, .. } = arguments;
    if names.len() > commands.len() {
        let commands = counted(commands.len(), "command");
        bail!("there are {} for {commands}. Give each command one -n at most.", counted(names.len(), "name"));
    }
    let translator = Translator {
        parameters: parameters::read(parameter_list, parameter_scan, arguments.parameter_step_size.as_deref())?,
    };
    let shell = arguments.shell.as_deref().map(str::trim).filter(|_| !arguments.no_shell);
    let hook = |text: &String| translator.script(shell.filter(|shell| !["none", "default"].contains(shell)), text);
    let (mut tools, mut runs) = (Vec::new(), Map::new());
    for (position, text) in commands.iter().enumerate() {
        let (mut run, program) = translator.timed(shell, text)?;
        let hooks = [("before", "--prepare", &arguments.prepare), ("after", "--conclude", &arguments.conclude)];
        for (key, flag, hooks) in hooks {
            if let Some(text) = hook_for(hooks, flag, position, commands.len())? {
                run[key] = hook(text)?;
            }
        }
        let name = names.get(position).unwrap_or(text).trim();
        let ids = std::iter::once(name.to_owned()).chain((2..=commands.len()).map(|count| format!("{name} ({count})")));
        let id =
            ids.into_iter().find(|id| runs.keys().all(|taken| !taken.eq_ignore_ascii_case(id))).unwrap_or_default();
        let mut tool = json!({ "id": id });
        names.get(position).iter().for_each(|name| tool["label"] = json!(name));
        if let Some(program) = program {
            tool["bin"] = json!(program);
            tool["install"] = json!("Check its name, or pass --shell if it is a shell's own word.");
        }
        tools.push(tool);
        runs.insert(id, run);
    }
    let mut case = json!({ "id": "commands", "params": translator.parameters, "run": runs });
    let measuring = &arguments.measuring;
    for (key, _) in [("duet", measuring.duet), ("why", measuring.why)].into_iter().filter(|(_, is_on)| *is_on) {
        case[key] = json!(true);
    }
    measuring.harness.iter().for_each(|format| case["harness"] = json!(format));
    if !measuring.metrics().is_empty() {
        case["judge"] = json!(measuring.metrics());
    }
    let around = [("setup", &arguments.setup), ("cleanup", &arguments.cleanup)]
        .map(|(key, text)| text.as_ref().map(|text| (key, text)));
    for (key, text) in around.iter().flatten() {
        case[key] = hook(text)?;
    }
    // Values that need a setup of their own cannot take turns within a round.
    let is_free = |name: &&String| around.iter().flatten().all(|(_, text)| !Translator::uses(name, text));
    if let Some(name) = translator.parameters.keys().rfind(is_free).filter(|_| commands.len() == 1) {
        case["compare_by"] = json!(name);
    }
    let mut stage = json!({ "id": "time", "warmup": arguments.warmup });
    arguments.timeout.iter().for_each(|timeout| stage["timeout"] = json!(timeout.as_secs_f64()));
    arguments.agree.iter().for_each(|how| stage["agree"] = json!(how.to_lowercase()));
    if arguments.ignore_failure {
        stage["ok_codes"] = json!("any");
    }
    stage["case"] = json!([case]);
    Ok(toml::to_string(&json!({ "format": 1, "name": "time", "tool": tools, "stage": [stage] }))?)
}
