//! How often `--why` names a planted cause that costs 20%, in each kind of program, and how much of the gap it leaves open.

use std::fs;

use anyhow::Result;
use serde_json::Value;

use crate::bench::{Bench, median, number, seconds};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/stages");
const STAGES: [&str; 10] = [
    "scan", "parse", "resolve", "check", "lower", "copy", "clear", "search", "format", "convert",
];
/// Each way in which the C program can wait, with the system call that it comes to.
const WAITS: [(&str, &str); 4] = [
    ("fsync", "fsync"),
    ("sleep", "clock_nanosleep"),
    ("futex", "futex"),
    ("poll", "poll"),
];
/// It makes the planted calls, and so has what they cost in CPU time.
const WAITING_FUNCTION: &str = "wait_once";
const COMMAND_SECONDS: f64 = 0.2;
const PLANTED_SECONDS: f64 = 0.2 * COMMAND_SECONDS;
const LONGEST_SECONDS: f64 = 30.0;

/// Where a cause is planted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    C,
    Python,
    Node,
    Wait,
    Server,
}

/// A program, with the amounts for which it takes its usual time.
struct Workload {
    kind: Kind,
    program: String,
    amounts: [f64; 10],
    /// The seconds that each stage takes with its amount.
    stage_seconds: f64,
}

/// What one run of `--why` has said.
struct Try {
    planted: Option<&'static str>,
    /// The functions and the calls that it names, with the largest first.
    named: Vec<String>,
    /// As a share of the gap. There is none without a gap.
    unexplained: Option<f64>,
    seconds: f64,
}

pub fn planted(bench: &Bench, kind: Kind) -> Result<()> {
    let workload = Workload::calibrated(bench, kind)?;
    let tries = bench
        .seeds(20, 1)
        .map(|seed| workload.planted_try(bench, seed as usize));
    describe(bench, kind, &tries.collect::<Result<Vec<Try>>>()?);
    Ok(())
}

pub fn unplanted(bench: &Bench) -> Result<()> {
    let kinds = [Kind::C, Kind::Python, Kind::Node, Kind::Wait, Kind::Server];
    let workloads = kinds
        .into_iter()
        .map(|kind| Workload::calibrated(bench, kind));
    let workloads = workloads.collect::<Result<Vec<Workload>>>()?;

    let in_turn = |seed: u64| workloads[seed as usize % workloads.len()].unplanted_try(bench);
    let tries: Vec<Try> = bench.seeds(20, 1).map(in_turn).collect::<Result<_>>()?;
    let naming = tries.iter().filter(|tried| !tried.named.is_empty()).count();
    bench.target_of_tries(
        "nothing planted, in each kind in turn: anything named",
        format!("{naming} of {}", tries.len()),
        "at most 1",
        naming <= 1,
    );
    Ok(())
}

fn describe(bench: &Bench, kind: Kind, tries: &[Try]) {
    let count = |counts: fn(&Try) -> bool| tries.iter().filter(|tried| counts(tried)).count();
    let of_all = |count: usize| format!("{count} of {}", tries.len());

    let first = count(|tried| tried.named.first().map(String::as_str) == tried.planted);
    bench.target_of_tries(
        &format!("{kind:?}: named first"),
        of_all(first),
        "at least 18",
        first >= 18,
    );
    let others = count(|tried| {
        tried
            .named
            .iter()
            .any(|name| Some(name.as_str()) != tried.planted && name != WAITING_FUNCTION)
    });
    bench.target_of_tries(
        "  something else named",
        of_all(others),
        "at most 1",
        others <= 1,
    );
    let accounted = count(|tried| tried.unexplained.is_some_and(|share| share < 0.2));
    bench.target_of_tries(
        "  under a fifth unexplained",
        of_all(accounted),
        "at least 18",
        accounted >= 18,
    );

    let times = Vec::from_iter(tries.iter().map(|tried| tried.seconds));
    let (usual, most) = (median(&times), times.iter().copied().fold(0.0, f64::max));
    bench.target(
        "  seconds: median, most",
        format!("{usual:.1}, {most:.1}"),
        "a median under 30",
        usual < LONGEST_SECONDS,
    );
}

fn words_of(amounts: [f64; 10]) -> String {
    amounts.map(|amount| format!("{amount:.0}")).join(" ")
}

fn cpu_seconds(bench: &Bench, command: &str) -> Result<f64> {
    bench.timed(&format!("-w 1 -r 5 \"{command}\""))?;
    Ok(number(&bench.measurement("user")?["value"])?
        + number(&bench.measurement("system")?["value"])?)
}

/// A manager of versions may put a slow script in the place of the interpreter.
fn real_python(bench: &Bench) -> Result<String> {
    let printed = bench
        .command("python3", "-c 'import sys; print(sys.executable)'")?
        .output()?;
    Ok(String::from_utf8(printed.stdout)?.trim().to_owned())
}

impl Workload {
    fn calibrated(bench: &Bench, kind: Kind) -> Result<Self> {
        let flags = "-O2 -fomit-frame-pointer";
        seconds(bench.command("gcc", &format!("{flags} '{PROGRAMS}/stages.c' -o stages"))?)?;

        let program = match kind {
            Kind::Python => format!("'{}' '{PROGRAMS}/stages.py'", real_python(bench)?),
            Kind::Node => format!("node '{PROGRAMS}/stages.js'"),
            Kind::C | Kind::Wait | Kind::Server => "./stages".to_owned(),
        };
        let time_of = |amounts| cpu_seconds(bench, &format!("{program} {}", words_of(amounts)));
        let start = time_of([0.0; 10])?;
        let stage_seconds = (COMMAND_SECONDS - start) / 10.0;

        const TRIAL_AMOUNT: f64 = 20_000.0;
        let mut amounts = [0.0; 10];
        for stage in 0..STAGES.len() {
            let mut alone = [0.0; 10];
            alone[stage] = TRIAL_AMOUNT;
            amounts[stage] = TRIAL_AMOUNT * stage_seconds / (time_of(alone)? - start);
        }
        Ok(Self {
            kind,
            program,
            amounts,
            stage_seconds,
        })
    }

    /// Each stage or way to wait has its turn.
    fn planted_try(&self, bench: &Bench, turn: usize) -> Result<Try> {
        let usual = words_of(self.amounts);
        if self.kind != Kind::Wait {
            let stage = turn % STAGES.len();
            let mut amounts = self.amounts;
            amounts[stage] *= 1.0 + PLANTED_SECONDS / self.stage_seconds;
            return self.ask_why(bench, [usual, words_of(amounts)], Some(STAGES[stage]));
        }

        const TRIAL_COUNT: f64 = 50.0;
        let (way, call) = WAITS[turn % WAITS.len()];
        bench.timed(&format!(
            "-w 1 -r 5 './stages wait {way} {TRIAL_COUNT} {}'",
            words_of([0.0; 10])
        ))?;
        let count = TRIAL_COUNT * PLANTED_SECONDS / number(&bench.measurement("wall")?["value"])?;
        let sides = [1.0, 1.0 + count].map(|count| format!("wait {way} {count:.0} {usual}"));
        self.ask_why(bench, sides, Some(call))
    }

    fn unplanted_try(&self, bench: &Bench) -> Result<Try> {
        let wait = if self.kind == Kind::Wait {
            "wait sleep 20"
        } else {
            ""
        };
        // The leading zero keeps the two command lines apart.
        let sides = ["", "0"].map(|zero| format!("{wait} {zero}{}", words_of(self.amounts)));
        self.ask_why(bench, sides, None)
    }

    fn ask_why(
        &self,
        bench: &Bench,
        [old, new]: [String; 2],
        planted: Option<&'static str>,
    ) -> Result<Try> {
        let program = &self.program;
        let (seconds, results) = if self.kind == Kind::Server {
            fs::write(bench.path("servers.toml"), suite_of_servers(&old, &new))?;
            let seconds = seconds(bench.fresh_run("run servers.toml --auto --why")?)?;
            (seconds, bench.json("bundle/benchmarks.json")?)
        } else {
            bench.timed(&format!("--why \"{program} {old}\" \"{program} {new}\""))?
        };

        let why = &results["results"][1]["why"];
        let listed = |key: &str| why[key].as_array().cloned().unwrap_or_default();
        let mut causes = [listed("functions"), listed("waits")].concat();
        let size = |cause: &Value| cause["difference"].as_f64().unwrap_or_default().abs();
        causes.sort_by(|left, right| size(right).total_cmp(&size(left)));
        let name = |cause: &Value| {
            Some(
                cause["name"]
                    .as_str()
                    .or(cause["call"].as_str())?
                    .to_owned(),
            )
        };

        Ok(Try {
            planted,
            named: causes.iter().filter_map(name).collect(),
            unexplained: why["unexplained"]
                .as_f64()
                .zip(why["gap"].as_f64())
                .map(|(rest, gap)| rest / gap),
            seconds,
        })
    }
}

fn suite_of_servers(old: &str, new: &str) -> String {
    let tool = |id: &str, amounts: &str| {
        format!(
            "[[tool]]\nid = '{id}'\nbin = './stages'\n\
             service = {{ start = '{{{{bin}}}} serve {id}.socket {amounts}', ready = '{{{{bin}}}} ask {id}.socket' }}\n"
        )
    };
    format!(
        "format = 1\nrounds = 15\n{}{}[[stage]]\nid = 'serve'\n[[stage.case]]\nid = 'ask'\n\
         run.old = '{{{{bin}}}} ask old.socket'\nrun.new = '{{{{bin}}}} ask new.socket'\n",
        tool("old", old),
        tool("new", new)
    )
}
