//! Sums a trace up, process by process: what each was to its command, and how it ended.

mod hidden_output;
mod unstarted;

use std::collections::{BTreeMap, HashSet};

use indexmap::IndexSet;
use lazy_regex::regex_is_match;

use self::hidden_output::Traffic;
use self::unstarted::Searches;
use crate::languages::Knowledge;
use crate::model::{
    Deed, Fate, PipeEnd, ProcessEnd, ProcessNumber, ProcessRole, Secrets, Signal, TraceEvent,
    TraceObstacle, clip, dialect_after, dialect_of, is_interpreter, sha256_of,
};

const COMMAND: ProcessNumber = ProcessNumber(0);

/// The journal gets so many ends that are failures, and so many that are not.
const MOST_OF_A_KIND: usize = 100;
const LONGEST_NAME: usize = 60;

/// One start of a shell. Its subshells are the same shell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Shell {
    process: ProcessNumber,
    /// It runs the timed command's own text, and not a script that it was led to.
    is_of_command: bool,
}

/// A process, as far as the trace has told of it.
#[derive(Default)]
struct Process {
    parent: Option<ProcessNumber>,
    /// Its program and the mark of its arguments. Until it becomes a program, they are its parent's.
    call: (String, u16),
    /// The shell that it is, or of which it is a subshell.
    shell: Option<Shell>,
    /// The shell that has had it become a program.
    run_by: Option<Shell>,
    has_become: bool,
    /// The pipes that it held when it first became a program.
    pipes: Vec<PipeEnd>,
    /// It wrote to a pipe whose reader had gone, so its end is that reader's doing.
    is_cut_off: bool,
    fate: Option<Fate>,
    traffic: Traffic,
    last_child: Option<ProcessNumber>,
    /// The pipe that it has made since it last started a process.
    new_pipe: Option<u64>,
    /// The pipe that its parent made just before starting it. A shell does that for each stage but the last.
    fed_pipe: Option<u64>,
}

/// The processes of one traced command.
pub struct Processes<'a> {
    secrets: &'a Secrets,
    knowledge: &'a Knowledge,
    all: BTreeMap<ProcessNumber, Process>,
    /// Every pipe that was made, and those among them that a shell made.
    pipes: HashSet<u64>,
    pipes_of_shells: HashSet<(Shell, u64)>,
    /// The pipes that some program was given to read. A shell reads that of `$(...)` by itself.
    read_pipes: HashSet<u64>,
    searches: Searches,
    pub obstacle: Option<TraceObstacle>,
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Each side has its files in a folder of its own, so only their names count.
fn call_of(words: &[String], secrets: &Secrets) -> (String, u16) {
    let names: Vec<String> = words
        .iter()
        .map(|word| file_name(&secrets.scrub(word)).to_owned())
        .collect();

    let program = match &names[..] {
        [first, script, ..] if is_interpreter(first) && regex_is_match!(r"^\w[\w.-]*$", script) => {
            format!("{first} {script}")
        }
        [first, ..] => first.clone(),
        [] => String::new(),
    };
    (clip(&program, LONGEST_NAME), mark_of(names.join("\0")))
}

fn mark_of(text: String) -> u16 {
    let hash = sha256_of(text);
    u16::from_str_radix(&hash[..4], 16).unwrap_or_default()
}

/// The shell that a process with these words is, if it is one. `find` and `xargs` count, as they too run what they
/// are told to, and go on when that fails.
fn shell_of(process: ProcessNumber, words: &[String]) -> Option<Shell> {
    if ["find", "xargs"].contains(&file_name(words.first()?)) {
        return Some(Shell {
            process,
            is_of_command: false,
        });
    }
    dialect_of(words.first()?)?;
    let is_given_text = (1..words.len()).any(|end| dialect_after(&words[..end]).is_some());
    Some(Shell {
        process,
        is_of_command: process == COMMAND && is_given_text,
    })
}

impl<'a> Processes<'a> {
    pub fn new(secrets: &'a Secrets, knowledge: &'a Knowledge) -> Self {
        Self {
            secrets,
            knowledge,
            all: BTreeMap::new(),
            pipes: HashSet::new(),
            pipes_of_shells: HashSet::new(),
            read_pipes: HashSet::new(),
            searches: Searches::default(),
            obstacle: None,
        }
    }

    pub fn note(&mut self, TraceEvent { process, deed }: &TraceEvent) {
        let knowledge = self.knowledge;
        self.process(*process).traffic.note(deed, knowledge);
        match deed {
            Deed::Started(child) => self.note_start(*process, *child),
            Deed::Became { words, pipes } => self.note_program(*process, words, pipes),
            Deed::MadePipe(pipe) => {
                self.pipes.insert(*pipe);
                self.process(*process).new_pipe = Some(*pipe);
                if let Some(shell) = self.process(*process).shell {
                    self.pipes_of_shells.insert((shell, *pipe));
                }
            }
            Deed::Used { path, usage } => {
                let is_shell = self.process(*process).shell.is_some();
                self.searches.note(*process, is_shell, path, *usage);
            }
            Deed::LostReader => self.note_lost_reader(*process),
            Deed::Exited(code) => self.process(*process).fate = Some(Fate::Exited(*code)),
            Deed::Signalled(signal) => {
                self.process(*process).fate = Some(Fate::Signalled(Signal(*signal)));
            }
            Deed::Obstructed(obstacle) => {
                self.obstacle.get_or_insert(*obstacle);
            }
            _ => {}
        }
    }

    fn process(&mut self, number: ProcessNumber) -> &mut Process {
        self.all.entry(number).or_default()
    }

    fn note_start(&mut self, parent: ProcessNumber, child: ProcessNumber) {
        let Process {
            call,
            shell,
            traffic,
            last_child,
            new_pipe,
            ..
        } = self.process(parent);
        *last_child = Some(child);
        let started = Process {
            parent: Some(parent),
            call: call.clone(),
            shell: *shell,
            traffic: traffic.of_child(),
            fed_pipe: new_pipe.take(),
            ..Process::default()
        };
        self.all.insert(child, started);
    }

    fn note_program(&mut self, number: ProcessNumber, words: &[String], pipes: &[PipeEnd]) {
        let read = pipes.iter().filter(|end| end.can_read);
        self.read_pipes.extend(read.map(|end| end.pipe));

        let call = call_of(words, self.secrets);
        let process = self.process(number);
        // A wrapper such as `env` hands its place on to the program that it becomes.
        if !process.has_become {
            process.has_become = true;
            process.run_by = process.shell;
            process.pipes = pipes.to_vec();
        }
        process.call = call;
        process.shell = shell_of(number, words);
    }

    /// A program that runs the writer and shares its output, as `npm run` does, will pass its failure on.
    fn note_lost_reader(&mut self, writer: ProcessNumber) {
        let mut written = self.process(writer).pipes.clone();
        written.retain(|end| end.can_write && self.pipes.contains(&end.pipe));

        let mut next = Some(writer);
        while let Some(number) = next {
            let process = self.process(number);
            let shares_output = process.pipes.iter().any(|end| written.contains(end));
            process.is_cut_off |= number == writer || shares_output;
            next = process.parent;
        }
    }

    /// Whether it is a stage of a pipe, and not the last. A here-document is a pipe too, but one that it reads.
    fn feeds_program(&self, process: &Process) -> bool {
        process.fed_pipe.is_some_and(|pipe| {
            let reads_it = |end: &PipeEnd| end.pipe == pipe && end.can_read;
            self.read_pipes.contains(&pipe) && !process.pipes.iter().any(reads_it)
        })
    }

    /// Whether its end is that of such a stage of the command: it is the stage, or the last that a subshell there ran.
    fn ends_stage(&self, number: ProcessNumber) -> bool {
        let process = &self.all[&number];
        let Some((parent_number, parent)) = process
            .parent
            .and_then(|parent| self.all.get_key_value(&parent))
        else {
            return false;
        };
        if !parent.shell.is_some_and(|shell| shell.is_of_command) {
            return false;
        }
        if *parent_number == COMMAND {
            return self.feeds_program(process);
        }
        let is_passed_on = parent.last_child == Some(number) && parent.fate == process.fate;
        is_passed_on && self.ends_stage(*parent_number)
    }

    fn role_of(&self, process: &Process) -> ProcessRole {
        let is_unstarted = process.is_unstarted();
        let Some(shell) = process.run_by.or(process.shell.filter(|_| is_unstarted)) else {
            return ProcessRole::Helper;
        };
        let holds_pipe = process.pipes.iter().any(|end| {
            self.pipes_of_shells.contains(&(shell, end.pipe)) && self.read_pipes.contains(&end.pipe)
        });
        let is_piped = holds_pipe || (is_unstarted && self.feeds_program(process));
        match (shell.is_of_command, is_piped) {
            (true, true) => ProcessRole::PipedInCommand,
            (true, false) => ProcessRole::InCommand,
            (false, true) => ProcessRole::PipedInScript,
            (false, false) => ProcessRole::InScript,
        }
    }

    /// The ends that may tell of a failure. `listed_codes` are the exit codes that the suite accepts by their numbers.
    pub fn ends(&self, listed_codes: &[i32]) -> Vec<ProcessEnd> {
        // Such a program fails because it is traced.
        if let Some(TraceObstacle::Debugger | TraceObstacle::Setuid) = self.obstacle {
            return Vec::new();
        }
        let of_command = self.all.get(&COMMAND).and_then(|command| command.fate);
        let broken_pipe = [
            Fate::Signalled(Signal::BROKEN_PIPE),
            Fate::Exited(Signal::BROKEN_PIPE.as_exit_code()),
        ];

        let mut ends = Vec::new();
        for (number, process) in &self.all {
            let fate = match process.fate {
                Some(Fate::Exited(0)) => Fate::Exited(0),
                Some(Fate::Exited(code)) if listed_codes.contains(&code) => Fate::Excused,
                Some(fate) if Some(fate) != of_command => fate,
                _ => Fate::Excused,
            };
            let role = self.role_of(process);
            let is_cut_off = process.is_cut_off || broken_pipe.contains(&fate);
            // A subshell only passes on the end of what it ran.
            let is_subshell = process.shell.is_some() && !process.has_become;
            let is_helper = role == ProcessRole::Helper;
            let says_nothing = is_cut_off || (is_helper && (is_subshell || tells_of_signal(fate)));
            if *number == COMMAND || (says_nothing && !fate.is_crash()) {
                continue;
            }

            let (program, arguments) = process.call.clone();
            let mut end = ProcessEnd {
                program,
                arguments,
                role,
                fate,
                ends_stage: fate.is_failure() && self.ends_stage(*number),
            };
            if process.is_unstarted() && fate.is_failure() {
                end.program = self.shown(self.searches.missed_by(*number));
                end.fate = Fate::NotStarted;
            }
            ends.push(end);
        }
        ends.extend(self.unfound_programs());
        ends
    }
}

/// Whether the process died of a signal, or caught one and exited with the code that a shell would give for it.
fn tells_of_signal(fate: Fate) -> bool {
    matches!(fate, Fate::Signalled(_) | Fate::Exited(129..=159))
}

/// Each end once, and no more of them than a journal should hold. Signals come first, so that none is left out for a
/// script's many failed tests, and what a shell ran comes before a program's many helpers.
pub fn distinct(ends: impl IntoIterator<Item = ProcessEnd>) -> Vec<ProcessEnd> {
    let ends: IndexSet<ProcessEnd> = ends.into_iter().collect();
    let (mut failures, mut others): (Vec<_>, Vec<_>) =
        ends.into_iter().partition(|end| end.fate.is_failure());

    let is_helper = |end: &ProcessEnd| end.role == ProcessRole::Helper;
    failures.sort_by_key(|end| (matches!(end.fate, Fate::Exited(_)), is_helper(end)));
    others.sort_by_key(is_helper);
    failures.truncate(MOST_OF_A_KIND);
    others.truncate(MOST_OF_A_KIND);
    [failures, others].concat()
}
