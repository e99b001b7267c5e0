//! Follows what the processes of a build know, as it passes from one to another.
//!
//! A child starts with what its parent knew at that moment. A parent learns from its child's exit
//! code, and a reader from the writers of its pipes. A build tool's [`BuildRole`] says which of these
//! ways carry nothing that shapes a product.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::graph::{Graph, Input, Step, StepId};
use crate::model::{BuildHabits, BuildRole, PipeEnd, ProcessNumber, sha256_of};

/// A child that stays a copy of its parent shows no list of its pipes. It is taken to use this many
/// of the parent's latest, which covers both ends of its place in a pipeline.
const LATEST_PIPES: usize = 3;

/// A hash of a program's arguments, by which it is known again in a later build.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CommandKey(String);

/// One process of a trace.
#[derive(Default)]
pub struct Process {
    pub habits: BuildHabits,
    pub command: CommandKey,
    /// The build manager that it is, or that it works for.
    pub manager: Option<CommandKey>,
    /// All that a manager's child and its descendants do is this one step.
    pub job: Option<StepId>,
    /// It is the manager's own child, and the file of its program is yet to be named.
    pub awaits_program: bool,
    /// The position among the build's lines of the one that it works for.
    pub line: Option<usize>,
    /// It is the child of a program that runs the lines of a makefile, and has not begun its own.
    pub awaits_line: bool,
    /// What a manager has read, none of which its children start with.
    own_reading: Option<StepId>,
    parent: Option<ProcessNumber>,
    step: StepId,
    /// Another has learned from `step`, so what this one learns next needs a new step.
    is_shared: bool,
    /// All that it will have known by its end.
    outcome: Option<StepId>,
    latest_pipes: Vec<u64>,
    reads: Vec<u64>,
    writes: Vec<u64>,
    has_ended: bool,
}

impl Process {
    pub fn is_manager(&self) -> bool {
        self.own_reading.is_some()
    }
}

/// The processes of one trace, and the graph to which they add their steps.
pub struct Flow<'a> {
    pub graph: &'a mut Graph,
    processes: HashMap<ProcessNumber, Process>,
    pipe_writers: HashMap<u64, HashSet<ProcessNumber>>,
}

impl<'a> Flow<'a> {
    pub fn new(graph: &'a mut Graph) -> Self {
        Self {
            graph,
            processes: HashMap::new(),
            pipe_writers: HashMap::new(),
        }
    }

    pub fn process(&mut self, number: ProcessNumber) -> &mut Process {
        self.processes.entry(number).or_insert_with(|| Process {
            step: self.graph.add(Step::default()),
            ..Process::default()
        })
    }

    /// The step that takes what the process learns now, and passes it on to its later children.
    fn open_step(&mut self, number: ProcessNumber) -> StepId {
        let process = self.process(number);
        if let Some(job) = process.job {
            return job;
        }
        if !process.is_shared {
            return process.step;
        }

        let step = Step {
            follows: [process.step].into(),
            is_scheduling: process.habits.role.schedules(),
            ..Step::default()
        };
        let id = self.graph.add(step);
        let process = self.process(number);
        process.step = id;
        process.is_shared = false;
        id
    }

    /// Notes an input of a process, with the steps that have made it.
    pub fn take_in(&mut self, number: ProcessNumber, input: Input, makers: &[StepId]) {
        match self.process(number).own_reading {
            Some(step) => self.add_input(step, input, makers),
            None => self.take_in_for_children(number, input, makers),
        }
    }

    /// Notes an input that shapes the process's children, even if the process is a manager.
    pub fn take_in_for_children(&mut self, number: ProcessNumber, input: Input, makers: &[StepId]) {
        let step = self.open_step(number);
        self.add_input(step, input, makers);
    }

    fn add_input(&mut self, step: StepId, input: Input, makers: &[StepId]) {
        let step = self.graph.step_mut(step);
        step.inputs.insert(input);
        step.follows.extend(makers);
    }

    /// The step that stands for what the process knows now.
    fn share(&mut self, number: ProcessNumber) -> StepId {
        let process = self.process(number);
        process.is_shared = true;
        process.job.unwrap_or(process.step)
    }

    fn learn(&mut self, learner: ProcessNumber, teacher: ProcessNumber) {
        let taught = self.share(teacher);
        let own_reading = self.process(teacher).own_reading;
        let step = self.open_step(learner);
        let follows = &mut self.graph.step_mut(step).follows;
        follows.insert(taught);
        follows.extend(own_reading);
    }

    /// The step that stands for all that the process will have known by its end. No trace shows
    /// when a file is closed, so this is what its files are made from.
    pub fn outcome(&mut self, number: ProcessNumber) -> StepId {
        let process = self.process(number);
        if let Some(step) = process.job.or(process.outcome) {
            return step;
        }
        let step = self.graph.add(Step::default());
        self.process(number).outcome = Some(step);
        step
    }

    pub fn start(&mut self, parent_number: ProcessNumber, number: ProcessNumber) {
        self.read_pipes(parent_number, &mut HashSet::new());
        let inherited = self.share(parent_number);
        let step = self.graph.add(Step {
            follows: [inherited].into(),
            ..Step::default()
        });

        let parent = self.process(parent_number);
        let pipes = parent.latest_pipes.clone();
        let child = Process {
            habits: parent.habits,
            command: parent.command.clone(),
            manager: parent.manager.clone(),
            job: parent.job.or(parent.is_manager().then_some(step)),
            awaits_program: parent.is_manager(),
            line: parent.line,
            awaits_line: parent.job.is_none() && parent.habits.role == BuildRole::Interpreter,
            parent: Some(parent_number),
            step,
            ..Process::default()
        };
        self.processes.insert(number, child);
        self.hold_pipes(number, pipes.clone(), pipes);
    }

    /// Has a process become another program. For a manager, it gives the step of its own reading.
    pub fn replace(
        &mut self,
        number: ProcessNumber,
        words: &[String],
        habits: BuildHabits,
        pipes: &[PipeEnd],
    ) -> Option<(CommandKey, StepId)> {
        // A process that holds both ends of a pipe shares out jobs with it, as `make -j` does.
        let is_only_end = |end: &&PipeEnd| {
            pipes
                .iter()
                .all(|other| other.pipe != end.pipe || other == *end)
        };
        let ends = || pipes.iter().filter(is_only_end);
        let reads = ends().filter(|end| end.can_read).map(|end| end.pipe);
        let writes = ends().filter(|end| end.can_write).map(|end| end.pipe);
        self.hold_pipes(number, reads.collect(), writes.collect());

        // A launcher that becomes the real program changes the first word.
        let arguments = words.get(1..).unwrap_or_default();
        let command = CommandKey(sha256_of(arguments.join("\0")));
        let process = self.process(number);
        process.habits = habits;
        process.command = command.clone();
        process.latest_pipes.clear();
        process.is_shared = true;
        if process.job.is_some() {
            return None;
        }

        process.manager = None;
        let former_reading = process.own_reading.take();
        if habits.role != BuildRole::Manager {
            let step = self.open_step(number);
            self.graph.step_mut(step).follows.extend(former_reading);
            return None;
        }

        let reading = self.graph.add(Step {
            follows: former_reading.into_iter().collect(),
            is_scheduling: true,
            ..Step::default()
        });
        let process = self.process(number);
        process.own_reading = Some(reading);
        process.manager = Some(command.clone());
        Some((command, reading))
    }

    fn hold_pipes(&mut self, number: ProcessNumber, reads: Vec<u64>, writes: Vec<u64>) {
        for pipe in std::mem::take(&mut self.process(number).writes) {
            self.pipe_writers.entry(pipe).or_default().remove(&number);
        }
        for pipe in &writes {
            self.pipe_writers.entry(*pipe).or_default().insert(number);
        }
        let process = self.process(number);
        process.reads = reads;
        process.writes = writes;
    }

    pub fn make_pipe(&mut self, number: ProcessNumber, pipe: u64) {
        self.pipe_writers.insert(pipe, [number].into());
        let process = self.process(number);
        process.reads.push(pipe);
        if process.latest_pipes.len() == LATEST_PIPES {
            process.latest_pipes.remove(0);
        }
        process.latest_pipes.push(pipe);
    }

    /// Has a process learn what the writers of its pipes know by now.
    fn read_pipes(&mut self, number: ProcessNumber, visited: &mut HashSet<ProcessNumber>) {
        let process = self.process(number);
        if process.job.is_some() || !process.habits.role.heeds_output() || !visited.insert(number) {
            return;
        }

        let mut open_pipes = Vec::new();
        for pipe in std::mem::take(&mut self.process(number).reads) {
            let mut writers = self.pipe_writers.get(&pipe).cloned().unwrap_or_default();
            writers.remove(&number);
            let mut may_bring_more = writers.is_empty();
            for writer in writers {
                self.read_pipes(writer, visited);
                self.learn(number, writer);
                may_bring_more |= !self.process(writer).has_ended;
            }
            if may_bring_more || self.process(number).latest_pipes.contains(&pipe) {
                open_pipes.push(pipe);
            }
        }
        self.process(number).reads = open_pipes;
    }

    pub fn end(&mut self, number: ProcessNumber) {
        self.read_pipes(number, &mut HashSet::new());
        let known = self.share(number);
        let process = self.process(number);
        process.has_ended = true;
        process.reads.clear();

        let Process {
            outcome,
            own_reading,
            parent,
            ..
        } = *process;
        if let Some(outcome) = outcome {
            let follows = &mut self.graph.step_mut(outcome).follows;
            follows.insert(known);
            follows.extend(own_reading);
        }

        // To a build tool, an exit code only says whether the build can go on.
        if let Some(parent) = parent
            && !self.process(parent).habits.role.schedules()
        {
            self.learn(parent, number);
        }
    }

    /// Ends the processes that the build has left running, children first.
    pub fn end_all(&mut self) {
        let running = self.processes.iter().filter(|(_, one)| !one.has_ended);
        let mut numbers: Vec<ProcessNumber> = running.map(|(number, _)| *number).collect();
        numbers.sort();
        for number in numbers.into_iter().rev() {
            self.end(number);
        }
    }
}
