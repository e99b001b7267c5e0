//! Each command of the line, with the name, hooks, variables and output that are its own.

use anyhow::{Result, bail};

use super::arguments::Arguments;
use super::counts::{Counts, Place};
use super::settings;
use super::suite_file::{CommandKey, RunTable, Runs, TextTable};
use super::translator::Translator;
use super::words::{Variables, read_variables};
use crate::model::{MOST_CELLS, counted, placeholder_for, quote};

/// One command of the line.
pub struct Entry<'a> {
    /// Its name, or else its text. No other has it.
    pub id: String,
    pub name: Option<&'a str>,
    /// One, or one for each set of values.
    pub runs: Runs,
    /// The program to look for first, if that is the same for every cell.
    pub program: Option<String>,
}

/// A command line whose names and variables fit the number of its commands.
pub struct Line<'a> {
    arguments: &'a Arguments,
    translator: &'a Translator,
    counts: Counts,
    /// The variables that every command has.
    pub shared_variables: Variables,
}

impl<'a> Line<'a> {
    pub fn of(arguments: &'a Arguments, translator: &'a Translator) -> Result<Self> {
        let lengths = translator.parameters.values().map(Vec::len);
        let sets = lengths.fold(1, usize::saturating_mul);
        if sets > MOST_CELLS {
            bail!("these parameters pass the limit of {MOST_CELLS} cells. Use fewer values.");
        }

        let counts = Counts {
            references: usize::from(arguments.reference.is_some()),
            commands: arguments.commands.texts.len(),
            sets,
        };
        check_names(arguments.command_name.len(), counts, translator.has_root)?;

        Ok(Self {
            arguments,
            translator,
            counts,
            shared_variables: shared_variables(arguments)?,
        })
    }

    /// The commands in their order, with the reference first.
    pub fn entries(&self) -> Result<Vec<Entry<'a>>> {
        let mut entries = Vec::new();
        for (command, text) in self.arguments.timed_texts().enumerate() {
            entries.push(self.entry(command, text, &entries)?);
        }
        Ok(entries)
    }

    fn entry(&self, command: usize, text: &str, earlier: &[Entry]) -> Result<Entry<'a>> {
        let translator = self.translator;
        let first = Place { command, set: 0 };
        let (title, name) = if self.has_one_title() {
            (self.title(text, first)?, self.name(first))
        } else {
            (translator.shown(text.trim()), None)
        };
        let id = free_id(&title, earlier);

        let sets = if self.differs_by_set() {
            self.counts.sets
        } else {
            1
        };
        let mut runs = Vec::new();
        let mut program = None;
        for set in 0..sets {
            let place = Place { command, set };
            let variables = self.variables(place)?;
            let timed = translator.timed(text, variables.contains_key("PATH"))?;
            let mut run = self.run(timed.command, &variables, place)?;

            // A revision's cells go by its name.
            if !translator.has_root {
                let label = if self.has_one_title() {
                    id.clone()
                } else {
                    self.title(text, place)?
                };
                run.label = Some(translator.word(&label));
                run.typed = Some(translator.word(text));
            }
            runs.push(run);
            program = program.or(timed.program);
        }

        Ok(Entry {
            id,
            name,
            runs: Runs(runs),
            program,
        })
    }

    fn run(&self, command: CommandKey, variables: &Variables, place: Place) -> Result<RunTable> {
        let arguments = self.arguments;
        let translator = self.translator;
        let pick = |flag, given| self.counts.pick(flag, given, place);

        let before = translator.step(pick("--prepare", &arguments.prepare)?)?;
        let after = translator.step(pick("--conclude", &arguments.conclude)?)?;
        let output = match pick("--output", &arguments.output)? {
            Some(output) => Some(settings::output(translator, output)?),
            None => None,
        };

        let mut env = TextTable::new();
        for (name, value) in variables {
            if !self.shared_variables.contains_key(name) {
                env.insert(name.clone(), translator.variable(name, value));
            }
        }

        let only_where = if self.differs_by_set() {
            Some(self.values_of(place.set))
        } else {
            None
        };
        Ok(RunTable {
            command,
            before,
            after,
            env,
            output,
            only_where,
            label: None,
            typed: None,
        })
    }

    /// The values of one set. The first parameter changes fastest, as in hyperfine.
    fn values_of(&self, set: usize) -> TextTable {
        let mut chosen = TextTable::new();
        let mut rest = set;
        for (name, values) in &self.translator.parameters {
            let value = &values[rest % values.len()];
            chosen.insert(name.clone(), self.translator.parameter_value(value));
            rest /= values.len();
        }
        chosen
    }

    fn variables(&self, place: Place) -> Result<Variables> {
        let text = self.counts.pick("--env", &self.arguments.env, place)?;
        read_variables(text.unwrap_or_default())
    }

    fn has_name_for_each_set(&self) -> bool {
        self.arguments.command_name.len() > self.counts.commands
    }

    /// Whether a command has the same title with every set of values.
    fn has_one_title(&self) -> bool {
        !self.has_name_for_each_set() && !self.counts.is_for_each_set(&self.arguments.env)
    }

    /// Whether a command needs a table of its own for each set of values.
    fn differs_by_set(&self) -> bool {
        let arguments = self.arguments;
        let repeatable = [
            &arguments.prepare,
            &arguments.conclude,
            &arguments.env,
            &arguments.output,
        ];
        let is_for_each_set = |given: &Vec<String>| self.counts.is_for_each_set(given);
        self.has_name_for_each_set() || repeatable.into_iter().any(is_for_each_set)
    }

    fn name(&self, place: Place) -> Option<&'a str> {
        if place.command < self.counts.references {
            return self.arguments.reference_name.as_deref();
        }
        let mut index = place.command - self.counts.references;
        if self.has_name_for_each_set() {
            index += place.set * self.counts.commands;
        }
        self.arguments.command_name.get(index).map(String::as_str)
    }

    /// A command's name, or else the command as it would be typed in a shell.
    fn title(&self, text: &str, place: Place) -> Result<String> {
        let mut typed = String::new();
        for (name, value) in self.variables(place)? {
            typed += &format!("{name}={} ", self.shown_value(&name, &value));
        }
        typed += text.trim();

        let title = self.name(place).unwrap_or(&typed);
        Ok(self.translator.shown(title.trim()))
    }

    /// The value of a variable, as a title has it.
    fn shown_value(&self, name: &str, value: &str) -> String {
        if let Some(secret) = self.translator.secrets.name_of_variable(name, value) {
            return placeholder_for(&secret);
        }
        let shown = self.translator.shown(value);
        if shown.contains(' ') {
            return quote(&shown);
        }
        shown
    }
}

/// There may be a name for each command, and for `time` also one for each of its sets of values.
fn check_names(names: usize, counts: Counts, is_of_revisions: bool) -> Result<()> {
    let may_name_sets = !is_of_revisions && counts.sets > 1;
    if names <= counts.commands || (may_name_sets && names == counts.commands * counts.sets) {
        return Ok(());
    }
    let commands = counted(counts.commands, "command");
    let or_more = if may_name_sets {
        ", or one for each of its values"
    } else {
        ""
    };
    bail!("there are {names} names for {commands}. Give each command one -n at most{or_more}.");
}

/// The variables to which every `--env` gives the same value.
fn shared_variables(arguments: &Arguments) -> Result<Variables> {
    let mut all = Vec::new();
    for text in &arguments.env {
        all.push(read_variables(text)?);
    }

    let mut shared = all.first().cloned().unwrap_or_default();
    shared.retain(|name, value| all.iter().all(|other| other.get(name) == Some(value)));

    if arguments.setup.is_some() && all.iter().any(|own| *own != shared) {
        bail!(
            "the commands take turns, so --setup runs once for all and cannot have the --env of each. Write it \
             as --prepare, or set the variables in the commands: 'A=1 ./app'."
        );
    }
    Ok(shared)
}

/// The title, with a number after it if an earlier command has it already.
fn free_id(title: &str, earlier: &[Entry]) -> String {
    let mut id = title.to_owned();
    let mut number = 1;
    while earlier
        .iter()
        .any(|entry| entry.id.eq_ignore_ascii_case(&id))
    {
        number += 1;
        id = format!("{title} ({number})");
    }
    id
}
