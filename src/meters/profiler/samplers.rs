//! Has Node and Java sample themselves, and Python tell how it can be sampled, through the variables that each reads as it starts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indexmap::IndexMap;

use super::project::Project;
use crate::disk::OwnFolder;
use crate::model::{Command, Frame, StackSample, Surroundings, ToolId, text_of};

/// Python's has a folder to itself, as that goes on its path.
const FOR_PYTHON: &str = "python/sitecustomize.py";
const FOR_NODE: &str = "sampler.cjs";
const FOR_JAVA: &str = "flight.jfc";
const SOURCES: [(&str, &str); 3] = [
    (
        FOR_PYTHON,
        include_str!("../../../assets/samplers/sitecustomize.py"),
    ),
    (
        FOR_NODE,
        include_str!("../../../assets/samplers/sampler.cjs"),
    ),
    (
        FOR_JAVA,
        include_str!("../../../assets/samplers/flight.jfc"),
    ),
];

/// Where the samplers write.
const FOLDER_VARIABLE: &str = "BENCHGATE_SAMPLES";
/// The process whose descendants may read a Python's memory.
const READER_VARIABLE: &str = "BENCHGATE_SAMPLES_READER";
/// With this, they sleep until they are asked.
const ON_REQUEST_VARIABLE: &str = "BENCHGATE_SAMPLES_ON_REQUEST";

/// The samples of each process that has sampled itself, by its id.
pub type SampledProcesses = IndexMap<u32, Vec<StackSample>>;

/// The folder of the samplers, and of what they write.
pub struct Samplers(OwnFolder);

/// The value that a command gets for a variable.
fn value_in(surroundings: &Surroundings, name: &str) -> Option<String> {
    if let Some((_, value)) = surroundings.env.iter().rfind(|(set, _)| set == name) {
        return Some(value.clone());
    }
    std::env::var(name)
        .ok()
        .filter(|_| !surroundings.hides(name))
}

/// Puts this before whatever the variable holds.
fn prepend(surroundings: &mut Surroundings, name: &str, start: String, separator: char) {
    let value = match value_in(surroundings, name).filter(|value| !value.is_empty()) {
        Some(rest) => format!("{start}{separator}{rest}"),
        None => start,
    };
    surroundings.env.retain(|(set, _)| set != name);
    surroundings.env.push((name.to_owned(), value));
}

fn files_ending(folder: &OwnFolder, ending: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder.root())
        .into_iter()
        .flatten()
        .flatten();
    let paths = entries.map(|entry| entry.path());
    paths
        .filter(|path| path.extension().is_some_and(|own| own == ending))
        .collect()
}

impl Samplers {
    pub fn in_workspace(workspace: &OwnFolder) -> Result<Self> {
        let folder = workspace.subfolder("samplers")?;
        for (name, source) in SOURCES {
            if !folder.path(name).exists() {
                folder.put(name, source.as_bytes())?;
            }
        }
        Ok(Self(folder))
    }

    /// Where the samplers within the tool's service write, and are woken.
    pub fn folder_of_service(&self, tool: ToolId) -> Result<OwnFolder> {
        self.0.subfolder(format!("service-{}", tool.0))
    }

    /// The command that starts a service, such that its samplers sleep until they are asked.
    pub fn asleep_in(&self, command: &Command, tool: ToolId) -> Result<Command> {
        let mut command = self.with_scripts(command, &self.folder_of_service(tool)?);
        command
            .surroundings
            .env
            .push((ON_REQUEST_VARIABLE.to_owned(), "1".to_owned()));
        Ok(command)
    }

    /// The command such that every runtime in it samples itself from its start, and writes into the folder.
    pub fn awake_in(&self, command: &Command, folder: &OwnFolder) -> Command {
        let mut command = self.with_scripts(command, folder);
        let settings = text_of(self.0.path(FOR_JAVA));
        let folder = text_of(folder.root());
        // Java has no way to quote these within an option.
        if ![&settings, &folder]
            .iter()
            .any(|path| path.contains([',', '"']))
        {
            let options = format!(
                "\"-XX:StartFlightRecording=settings={settings},filename={folder},dumponexit=true\" \
                 \"-XX:FlightRecorderOptions=repository={folder}\" -Xlog:jfr+startup=off \
                 -XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"
            );
            prepend(&mut command.surroundings, "JAVA_TOOL_OPTIONS", options, ' ');
        }
        command
    }

    fn with_scripts(&self, original: &Command, folder: &OwnFolder) -> Command {
        let mut command = original.clone();
        command
            .veiled
            .get_or_insert_with(|| Box::new(original.clone()));

        let surroundings = &mut command.surroundings;
        surroundings
            .env
            .push((FOLDER_VARIABLE.to_owned(), text_of(folder.root())));
        surroundings
            .env
            .push((READER_VARIABLE.to_owned(), std::process::id().to_string()));
        prepend(
            surroundings,
            "PYTHONPATH",
            text_of(self.0.path("python")),
            ':',
        );
        let script = text_of(self.0.path(FOR_NODE))
            .replace('\\', "\\\\")
            .replace('"', "\\\"");
        prepend(
            surroundings,
            "NODE_OPTIONS",
            format!("--require \"{script}\""),
            ' ',
        );
        command
    }

    /// Reads what Python and Node have written into the folder, and removes it.
    pub fn collect(folder: &OwnFolder, project: &Project) -> Result<SampledProcesses> {
        let mut processes = SampledProcesses::new();
        for path in files_ending(folder, "samples") {
            let text = std::fs::read(&path)?;
            folder.remove(path.strip_prefix(folder.root())?)?;

            let samples = samples_in(&String::from_utf8_lossy(&text), project);
            if let Some(pid) = pid_in(&path) {
                processes.insert(pid, samples);
            }
        }
        Ok(processes)
    }

    /// What Java has recorded into the folder, each with the id of its process.
    pub fn java_recordings(folder: &OwnFolder) -> Vec<(u32, PathBuf)> {
        let recordings = files_ending(folder, "jfr").into_iter();
        recordings
            .filter_map(|path| Some((pid_in(&path)?, path)))
            .collect()
    }
}

/// The first number in a file's name.
fn pid_in(path: &Path) -> Option<u32> {
    let name = path.file_name()?.to_str()?;
    lazy_regex::regex_find!("[0-9]+", name)?.parse().ok()
}

/// Each line has seconds, and then a name, a line and a file for each frame. A process that was killed may leave half of one.
fn samples_in(text: &str, project: &Project) -> Vec<StackSample> {
    let mut stacks: IndexMap<&str, f64> = IndexMap::new();
    for line in text
        .split_inclusive('\n')
        .filter_map(|line| line.strip_suffix('\n'))
    {
        if let Some((seconds, stack)) = line.split_once('\t')
            && let Ok(seconds @ 0.0..1e9) = seconds.parse::<f64>()
        {
            *stacks.entry(stack).or_default() += seconds;
        }
    }

    let mut known: HashMap<[&str; 3], Frame> = HashMap::new();
    let mut samples = Vec::new();
    for (stack, seconds) in stacks {
        let fields = Vec::from_iter(stack.split('\t'));
        let frame = |fields: &[_; 3]| {
            let [name, line, file] = *fields;
            let read = || {
                project.frame_in_source(name, str::parse(line).ok().filter(|line| *line > 0), file)
            };
            known.entry(*fields).or_insert_with(read).clone()
        };
        let frames = fields.as_chunks().0.iter().map(frame).collect();
        samples.push(StackSample { frames, seconds });
    }
    samples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_stacks_add_up_and_half_a_line_is_left_out() {
        let text = "0.25\tmain\t1\ta.py\tload\t7\ta.py\n0.5\tmain\t1\ta.py\tload\t7\ta.py\nNaN\tmain\t1\ta.py\n4\tmai";
        let expected = StackSample::written("main@a.py@1 load@a.py@7", 0.75);
        assert_eq!(samples_in(text, &Project::default()), [expected]);
    }
}
