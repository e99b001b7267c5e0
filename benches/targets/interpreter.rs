//! A repository with the interpreter of `tests/programs`, whose speed depends on its layout, and
//! seeded edits of its source.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::bench::{Bench, number, seconds};

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/interpreter");
/// In the order of the link. The last has the interpreter's loop.
const SOURCES: [&str; 5] = ["main.c", "loader.c", "table.c", "digest.c", "machine.c"];
/// The line that stands wherever an unused function may go. Hot code follows each.
const ROOM: &str = "/* Room for unused code. */\n";
const USUAL_WORK: &str = "#define WORK_PERCENT 100\n";
/// What one edit adds at most. A statement has over 16 bytes, so alignment cannot hide even one.
const MOST_STATEMENTS: usize = 16;

/// The repository. All tries of a part share it, and so its kept builds.
pub struct Repository<'a> {
    bench: &'a Bench,
    /// The texts of `SOURCES` before any edit.
    originals: Vec<String>,
}

/// One state of the interpreter's source, and the chance that decides its next edit.
pub struct Source {
    random: fastrand::Rng,
    rooms: usize,
    unused: Vec<UnusedFunction>,
    functions_so_far: usize,
    added_percent: usize,
}

/// A function that is linked, and that nothing calls.
struct UnusedFunction {
    number: usize,
    /// Counted through all files.
    room: usize,
    statements: usize,
}

/// A finished run of benchgate.
pub struct Run {
    /// Its `benchmarks.json`.
    pub results: Value,
    /// Of the whole process, with its builds.
    pub seconds: f64,
}

impl<'a> Repository<'a> {
    pub fn new(bench: &'a Bench) -> Result<Self> {
        let read = |name| fs::read_to_string(format!("{PROGRAM}/{name}"));
        let originals = SOURCES.map(read).into_iter().collect::<Result<_, _>>()?;
        let repository = Self { bench, originals };
        ensure!(
            repository.originals[0].contains(USUAL_WORK),
            "main.c lacks the line {USUAL_WORK}"
        );

        fs::create_dir(bench.path("project"))?;
        repository.shell(&format!(
            "git init -q -b main; cp -R {}/. .",
            shell_words::quote(PROGRAM)
        ))?;
        repository.commit("first")?;
        Ok(repository)
    }

    /// A command line that takes about so long, in quotes.
    pub fn command_of(&self, seconds: f64) -> Result<String> {
        const TRIAL_HUNDREDS: f64 = 20.0;
        self.shell("git checkout -q . && make -B")?;
        let trial = format!("-w 1 -r 15 'project/interpreter {TRIAL_HUNDREDS}00'");
        self.bench.timed(&trial)?;
        self.shell("git clean -qdfx")?;

        // In whole hundreds, so that each percent of the work is a whole number.
        let of_trial = number(&self.bench.measurement("wall")?["value"])?;
        let hundreds = (TRIAL_HUNDREDS * seconds / of_trial).round().max(1.0);
        Ok(format!("'./interpreter {hundreds}00'"))
    }

    /// It has some unused functions already, so that each try starts from another layout.
    pub fn source(&self, seed: u64) -> Source {
        let rooms_in = |text: &String| text.matches(ROOM).count();
        let mut source = Source {
            random: fastrand::Rng::with_seed(seed),
            rooms: self.originals.iter().map(rooms_in).sum(),
            unused: Vec::new(),
            functions_so_far: 0,
            added_percent: 0,
        };
        for _ in 0..source.rooms {
            source.add_function();
        }
        source
    }

    /// Files that stay the same are left alone, as an editor would leave them.
    pub fn write(&self, source: &Source) -> Result<()> {
        let work = format!("#define WORK_PERCENT {}\n", 100 + source.added_percent);
        let mut room = 0;
        for (name, original) in SOURCES.iter().zip(&self.originals) {
            let mut text = String::new();
            for line in original.split_inclusive('\n') {
                text += if line == USUAL_WORK { &work } else { line };
                if line == ROOM {
                    text += &source.functions_in(room);
                    room += 1;
                }
            }

            let path = self.bench.path("project").join(name);
            if fs::read_to_string(&path)? != text {
                fs::write(path, text)?;
            }
        }
        Ok(())
    }

    pub fn commit(&self, subject: &str) -> Result<()> {
        let author = "-c user.name=test -c user.email=test@example.com";
        self.shell(&format!(
            "git add -A; git {author} commit -q --allow-empty -m {subject}"
        ))
    }

    /// Runs a subcommand that builds with make, and that may end with any outcome of a gate.
    pub fn run(&self, arguments: &str) -> Result<Run> {
        let flags = "--build make --force --bundle ../bundle";
        let mut command = self.bench.benchgate(&format!("{arguments} {flags}"))?;
        command.current_dir(self.bench.path("project"));

        let start = Instant::now();
        let output = command.output()?;
        let seconds = start.elapsed().as_secs_f64();
        ensure!(
            matches!(output.status.code(), Some(0 | 1 | 4)),
            "{command:?} failed: {output:?}"
        );

        let results = self.bench.json("bundle/benchmarks.json");
        let results = results.with_context(|| format!("{command:?} failed: {output:?}"))?;
        ensure!(
            results["complete"] == true,
            "{command:?} is incomplete: {}",
            results["failures"]
        );
        Ok(Run { results, seconds })
    }

    fn shell(&self, script: &str) -> Result<()> {
        let mut shell = self.bench.command("sh", "-ec")?;
        shell.arg(script).env("GIT_CONFIG_GLOBAL", "/dev/null");
        shell.current_dir(self.bench.path("project"));
        seconds(shell).map(drop)
    }
}

impl Source {
    /// Adds, removes or grows one function that is never called.
    pub fn edit_dead_code(&mut self) {
        if self.unused.is_empty() {
            return self.add_function();
        }

        let chosen = self.random.usize(..self.unused.len());
        match self.random.u8(..3) {
            0 => self.add_function(),
            1 => {
                self.unused.remove(chosen);
            }
            _ => self.unused[chosen].statements += self.random.usize(1..=MOST_STATEMENTS),
        }
    }

    /// Makes it repeat the same work so much more often.
    pub fn add_work(&mut self, percent: usize) {
        self.added_percent += percent;
    }

    fn add_function(&mut self) {
        self.functions_so_far += 1;
        self.unused.push(UnusedFunction {
            number: self.functions_so_far,
            room: self.random.usize(..self.rooms),
            statements: self.random.usize(1..=MOST_STATEMENTS),
        });
    }

    fn functions_in(&self, room: usize) -> String {
        let in_room = self.unused.iter().filter(|function| function.room == room);
        in_room.map(UnusedFunction::text).collect()
    }
}

impl UnusedFunction {
    /// Its number is among its constants, since the compiler would fold equal functions into one.
    fn text(&self) -> String {
        let number = self.number;
        let statement = |at| {
            let next = at + 1;
            format!("    values[{at}] = values[{next}] * 1234567 + 1000{number};\n")
        };
        let body: String = (1..=self.statements).map(statement).collect();
        format!("void unused{number}(volatile unsigned *values) {{\n{body}}}\n")
    }
}

impl Run {
    pub fn has_varied_layouts(&self) -> bool {
        self.references().any(|cell| cell["layouts"].is_object())
    }

    pub fn link_seconds(&self) -> f64 {
        let of_group = |cell: &Value| cell["layouts"]["link_seconds"].as_f64();
        self.references().filter_map(of_group).sum()
    }

    /// Of the rounds, without the builds and the links.
    pub fn measuring_seconds(&self) -> f64 {
        let of_group = |cell: &Value| cell["duration_ms"].as_f64();
        let milliseconds: f64 = self.references().filter_map(of_group).sum();
        milliseconds / 1e3 - self.link_seconds()
    }

    /// Each cell has the times of its whole group. With duets, a group has one reference.
    fn references(&self) -> impl Iterator<Item = &Value> {
        let is_reference =
            |cell: &&Value| !cell["measurements"].to_string().contains("duet_reference");
        let cells = self.results["results"].as_array().into_iter().flatten();
        cells.filter(is_reference)
    }
}
