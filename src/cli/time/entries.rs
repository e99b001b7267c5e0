//! Each command of the line, with the name, hooks, variables and output that are its own.
//!
//! A flag is given once, once for each command, or as hyperfine counts: once for each command and value.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::arguments::Arguments;
use super::settings;
use super::translator::Translator;
use super::words::{Variables, read_variables};
use crate::model::{MOST_CELLS, Values, counted, placeholder_for, quote};

/// One command of the line.
pub struct Entry<'a> {
    /// Its name, or else its text. No other has it.
    pub id: String,
    pub name: Option<&'a String>,
    /// One, or one for each set of values.
    pub runs: Vec<Value>,
    pub program: Option<String>,
}

/// A command with one set of values.
#[derive(Clone, Copy)]
struct Place {
    command: usize,
    set: usize,
}

/// How many there are of each.
#[derive(Clone, Copy)]
struct Counts {
    /// `--reference`, which hyperfine counts once however many values there are.
    references: usize,
    commands: usize,
    sets: usize,
}

impl Counts {
    fn is_for_each_set(self, given: &[String]) -> bool {
        given.len() > self.references + self.commands
    }

    fn pick<'a>(self, flag: &str, given: &'a [String], place: Place) -> Result<Option<&'a String>> {
        let (each, all) = (
            self.references + self.commands,
            self.references + self.commands * self.sets,
        );
        match given.len() {
            0 | 1 => Ok(given.first()),
            count if count == each || (count == all && place.command < self.references) => {
                Ok(given.get(place.command))
            }
            count if count == all => Ok(given.get(place.set * self.commands + place.command)),
            count => {
                let or_more = if all > each {
                    format!(", or {all} times with their values")
                } else {
                    String::new()
                };
                let commands = counted(each, "command");
                bail!(
                    "{flag} is given {count} times for {commands}. Give it once, or once for each{or_more}."
                )
            }
        }
    }
}

pub struct Line<'a> {
    arguments: &'a Arguments,
    translator: &'a Translator,
    counts: Counts,
    /// Those that every command has.
    pub shared_variables: Variables,
}

impl<'a> Line<'a> {
    pub fn of(arguments: &'a Arguments, translator: &'a Translator) -> Result<Self> {
        let sets = translator
            .parameters
            .values()
            .fold(1_usize, |count, values| count.saturating_mul(values.len()));
        if sets > MOST_CELLS {
            bail!("these parameters pass the limit of {MOST_CELLS} cells. Use fewer values.");
        }
        let counts = Counts {
            references: arguments.reference.iter().len(),
            commands: arguments.commands.texts.len(),
            sets,
        };
        let names = arguments.command_name.len();
        if names > counts.commands && (translator.has_root || names != counts.commands * sets) {
            let commands = counted(counts.commands, "command");
            let or_more = if sets > 1 && !translator.has_root {
                ", or one for each of its values"
            } else {
                ""
            };
            bail!(
                "there are {names} names for {commands}. Give each command one -n at most{or_more}."
            );
        }
        let all = arguments
            .env
            .iter()
            .map(|text| read_variables(text))
            .collect::<Result<Vec<_>>>()?;
        let mut shared_variables = all.first().cloned().unwrap_or_default();
        shared_variables
            .retain(|name, value| all.iter().all(|other| other.get(name) == Some(value)));
        if arguments.setup.is_some() && all.iter().any(|own| *own != shared_variables) {
            bail!(
                "the commands take turns, so --setup runs once for all and cannot have the --env of each. Write it \
                 as --prepare, or set the variables in the commands: 'A=1 ./app'."
            );
        }
        Ok(Self {
            arguments,
            translator,
            counts,
            shared_variables,
        })
    }

    /// The first parameter changes fastest, as in hyperfine.
    fn values_of(&self, mut set: usize) -> Values {
        let value = |(name, values): (&String, &Vec<String>)| {
            let value = &values[set % values.len()];
            set /= values.len();
            (name.clone(), json!(self.translator.parameter_value(value)))
        };
        self.translator.parameters.iter().map(value).collect()
    }

    fn variables(&self, place: Place) -> Result<Variables> {
        read_variables(
            self.counts
                .pick("--env", &self.arguments.env, place)?
                .map_or("", String::as_str),
        )
    }

    fn has_name_for_each_set(&self) -> bool {
        self.arguments.command_name.len() > self.counts.commands
    }

    fn name(&self, place: Place) -> Option<&'a String> {
        let Some(command) = place.command.checked_sub(self.counts.references) else {
            return self.arguments.reference_name.as_ref();
        };
        let earlier = if self.has_name_for_each_set() {
            place.set * self.counts.commands
        } else {
            0
        };
        self.arguments.command_name.get(earlier + command)
    }

    /// Its name, or else the command as it would be typed in a shell.
    fn title(&self, text: &str, place: Place) -> Result<String> {
        let quoted = |value: &str| {
            if value.contains(' ') {
                quote(value)
            } else {
                value.to_owned()
            }
        };
        let assignment = |(name, value): (String, String)| {
            let secret = self.translator.secrets.name_of_variable(&name, &value);
            format!(
                "{name}={} ",
                secret.map_or_else(
                    || quoted(&self.translator.shown(&value)),
                    |secret| placeholder_for(&secret)
                )
            )
        };
        let typed =
            String::from_iter(self.variables(place)?.into_iter().map(assignment)) + text.trim();
        Ok(self
            .translator
            .shown(self.name(place).unwrap_or(&typed).trim()))
    }

    fn run(&self, text: &str, place: Place) -> Result<(Value, Option<String>)> {
        let Self {
            arguments,
            translator,
            counts,
            ..
        } = self;
        let variables = self.variables(place)?;
        let (mut run, program) = translator.timed(text, variables.contains_key("PATH"))?;
        for (key, flag, hooks) in [
            ("before", "--prepare", &arguments.prepare),
            ("after", "--conclude", &arguments.conclude),
        ] {
            if let Some(text) = counts.pick(flag, hooks, place)? {
                run[key] = translator.script(text)?;
            }
        }
        for (name, value) in variables
            .iter()
            .filter(|(name, _)| !self.shared_variables.contains_key(*name))
        {
            run["env"][name] = translator.variable(name, value).into();
        }
        if let Some(output) = counts.pick("--output", &arguments.output, place)? {
            let (key, value) = settings::output(translator, output)?;
            run[key] = value;
        }
        Ok((run, program))
    }

    pub fn entries(&self) -> Result<Vec<Entry<'a>>> {
        let Self {
            arguments,
            translator,
            counts,
            ..
        } = self;
        let lists = [
            &arguments.prepare,
            &arguments.conclude,
            &arguments.env,
            &arguments.output,
        ];
        let differs_by_set =
            self.has_name_for_each_set() || lists.into_iter().any(|it| counts.is_for_each_set(it));
        let mut entries: Vec<Entry> = Vec::new();
        for (command, text) in arguments
            .reference
            .iter()
            .chain(&arguments.commands.texts)
            .enumerate()
        {
            let first = Place { command, set: 0 };
            let has_one_title =
                !self.has_name_for_each_set() && !counts.is_for_each_set(&arguments.env);
            let title = if has_one_title {
                self.title(text, first)?
            } else {
                translator.shown(text.trim())
            };
            let numbered =
                (2..=counts.references + counts.commands).map(|count| format!("{title} ({count})"));
            let is_free = |id: &String| {
                entries
                    .iter()
                    .all(|entry| !entry.id.eq_ignore_ascii_case(id))
            };
            let id = std::iter::once(title.clone())
                .chain(numbered)
                .find(is_free)
                .unwrap_or_default();
            let mut entry = Entry {
                id,
                name: self.name(first).filter(|_| has_one_title),
                runs: Vec::new(),
                program: None,
            };
            for set in 0..if differs_by_set { counts.sets } else { 1 } {
                let place = Place { command, set };
                let (mut run, program) = self.run(text, place)?;
                if differs_by_set {
                    run["where"] = self.values_of(set).into();
                }
                // A revision's cells go by its name.
                if !translator.has_root {
                    let label = if has_one_title {
                        entry.id.clone()
                    } else {
                        self.title(text, place)?
                    };
                    (run["label"], run["typed"]) =
                        (translator.word(&label).into(), translator.word(text).into());
                }
                entry.program = entry.program.or(program);
                entry.runs.push(run);
            }
            entries.push(entry);
        }
        Ok(entries)
    }
}
