//! Native stacks from Linux's `perf`: the commands to run, and the reading of what they print.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use indexmap::IndexMap;
use lazy_regex::regex_captures;

use super::native_names::Symbol;
use super::project::Project;
use crate::model::{Command, Frame, Invocation, Runtime, StackSample, Surroundings, clip, text_of};
use crate::runners::{HAS_TRACER, temporary_folder};

const PROGRAM: &str = "perf";
/// Without these options perf would copy every binary into the user's home, and take a second to end.
const LIGHT_OPTIONS: [&str; 3] = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event"];
const WANTED_SAMPLES: f64 = 2_000.0;
/// A buffer of so many pages holds the samples of a tenth of a second at least.
const MOST_PAGES: u64 = 1024;

/// How perf finds the callers of a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unwinding {
    /// From a copy of the stack and the binary's tables, which needs no frame pointers.
    ByTables,
    /// Go has these, and no such tables.
    ByFramePointers,
}

/// The samples of one process.
#[derive(Default)]
pub struct ProcessSamples {
    pub samples: Vec<StackSample>,
    /// The runtime in whose machinery it was seen.
    pub runtime: Option<Runtime>,
    pub is_of_go: bool,
}

/// Why perf cannot run here, with what to do.
pub fn obstacle() -> Option<String> {
    if !HAS_TRACER {
        return Some("that takes perf, which only Linux on x86-64 or Arm64 has.".to_owned());
    }
    if which::which(PROGRAM).is_err() {
        return Some("perf was not found. On Debian: apt install linux-perf.".to_owned());
    }
    None
}

/// What a user is told when perf has ended with these words, and not begun to record.
pub fn refusal(said: &str) -> String {
    let mut lines = said.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && *line != "Error:");
    let said = clip(first.unwrap_or("it gave no reason"), 200);
    format!(
        "perf cannot record here ({said}). It takes perf 5.10 or later. Set the sysctl kernel.perf_event_paranoid \
         to 2, and in a container allow perf_event_open."
    )
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

/// The command as a card shows it, in its veiled form too.
pub fn shown(command: Command) -> Command {
    let Some(own_words) = command.invocation.clone().into_unix_words() else {
        return command;
    };
    let mut words = owned(&[&program(), "record", "-e", "cpu-clock", "--"]);
    words.extend(own_words);
    Command {
        invocation: Invocation::Words(words),
        surroundings: command.surroundings,
        veiled: command.veiled.map(|veiled| Box::new(shown(*veiled))),
    }
}

/// The command may have a PATH of its own.
fn program() -> String {
    which::which(PROGRAM).map_or(PROGRAM.to_owned(), text_of)
}

/// The pages of each CPU's buffer, such that the two recordings of a duet fit into what a user may lock.
fn buffer_pages() -> u64 {
    let read = |path: &str| std::fs::read_to_string(path).unwrap_or_default();
    let kilobytes_for_each_cpu: u64 = read("/proc/sys/kernel/perf_event_mlock_kb")
        .trim()
        .parse()
        .unwrap_or(0);
    let limits = read("/proc/self/limits");
    let limit = regex_captures!(r"Max locked memory +([0-9]+)", &limits);
    let lockable_bytes = limit
        .and_then(|(_, bytes)| bytes.parse().ok())
        .unwrap_or(u64::from(u32::MAX));
    let cpus = read("/proc/stat").matches("\ncpu").count().max(1) as u64;
    let smaps = read("/proc/self/smaps");
    let page = regex_captures!(r"KernelPageSize: +([0-9]+) kB", &smaps);
    let page_kilobytes = page.and_then(|(_, size)| size.parse().ok()).unwrap_or(4);

    let kilobytes = (kilobytes_for_each_cpu + lockable_bytes / 1024 / cpus) / 2;
    // Each buffer has one more page as its head.
    let pages = (kilobytes / page_kilobytes).saturating_sub(1);
    1 << pages.clamp(1, MOST_PAGES).ilog2()
}

/// The words of a recording that is told when to begin, and lacks only the ids of its processes. `seconds` is about how long
/// they run.
pub fn recording(seconds: f64, unwinding: Unwinding, data: &Path) -> Vec<String> {
    let nanoseconds_per_sample = (seconds * 1e9 / WANTED_SAMPLES) as u64;
    let period = nanoseconds_per_sample.clamp(250_000, 10_000_000);
    let callers = match unwinding {
        Unwinding::ByTables => "dwarf,8192",
        Unwinding::ByFramePointers => "fp",
    };

    let mut words = owned(&[
        &program(),
        "record",
        "-e",
        "cpu-clock",
        "--call-graph",
        callers,
    ]);
    words.extend(owned(&LIGHT_OPTIONS));
    words.extend(owned(&[
        "--count",
        &period.to_string(),
        "--mmap-pages",
        &buffer_pages().to_string(),
    ]));
    words.extend(owned(&[
        "--delay=-1",
        "--control=fd:0,1",
        "--output",
        &text_of(data),
        "--pid",
    ]));
    words
}

/// The command that prints the samples of a recording, for [`read`].
pub fn report(data: &Path) -> Command {
    let mut words = owned(&[
        PROGRAM,
        "script",
        "--no-inline",
        "--fields",
        "pid,period,ip,sym,dso",
    ]);
    words.extend(["--input".to_owned(), text_of(data)]);
    let surroundings = Surroundings {
        cwd: text_of(temporary_folder()),
        // A user's settings may hide rows, and a server of symbols is on the network.
        env: vec![("PERF_CONFIG".to_owned(), "/dev/null".to_owned())],
        unset_env: vec!["DEBUGINFOD_URLS".to_owned()],
    };
    Command::new(Invocation::Words(words), surroundings)
}

fn symbol_in(line: &str) -> Option<Symbol<'_>> {
    let (address, rest) = line.trim().split_once(' ')?;
    let rest = rest.strip_suffix(')')?.trim_end_matches(" (deleted)");
    // Both the symbol and the path may hold brackets.
    let bracket = rest.find(" (/").or_else(|| rest.rfind(" ("))?;
    Some(Symbol {
        name: &rest[..bracket],
        binary: &rest[bracket + 2..],
        is_in_kernel: address.len() == 16
            && address.starts_with("ffff")
            && address != "ffffffffffffffff",
    })
}

/// The seconds of each stack of each process. A stack starts at its innermost frame.
fn stacks_in(report: &str) -> IndexMap<u32, IndexMap<Vec<Symbol<'_>>, f64>> {
    let mut processes: IndexMap<u32, IndexMap<Vec<Symbol>, f64>> = IndexMap::new();
    for sample in report.split("\n\n") {
        let mut lines = sample.lines().filter(|line| !line.is_empty());
        let mut numbers = lines
            .next()
            .unwrap_or_default()
            .split_whitespace()
            .map(str::parse::<u32>);
        let (Some(Ok(pid)), Some(Ok(nanoseconds))) = (numbers.next(), numbers.next()) else {
            continue;
        };

        let symbols = Vec::from_iter(lines.filter_map(symbol_in));
        // The kernel counts as one function. A caller without a name tells nothing.
        let kernel = symbols.first().filter(|symbol| symbol.is_in_kernel);
        let kernel = kernel.map(|symbol| Symbol {
            name: "",
            ..*symbol
        });
        let mut stack = Vec::from_iter(kernel);
        for symbol in symbols.into_iter().filter(|symbol| !symbol.is_in_kernel) {
            if stack.is_empty() || !symbol.is_nameless() {
                stack.push(symbol);
            }
        }
        *processes.entry(pid).or_default().entry(stack).or_default() +=
            f64::from(nanoseconds) / 1e9;
    }
    processes
}

/// The samples in perf's report, by the id of their process.
pub fn read(report: &str, project: &Project) -> IndexMap<u32, ProcessSamples> {
    let mut processes = IndexMap::new();
    for (pid, stacks) in stacks_in(report) {
        let symbols: HashSet<Symbol> = stacks.keys().flatten().copied().collect();
        let is_of_go = symbols.iter().any(|symbol| symbol.is_of_go_runtime());
        let frames: HashMap<Symbol, Frame> = symbols
            .iter()
            .map(|symbol| (*symbol, symbol.frame(project, is_of_go)))
            .collect();

        let sample = |(stack, seconds): (Vec<Symbol>, f64)| StackSample {
            frames: stack
                .iter()
                .rev()
                .map(|symbol| frames[symbol].clone())
                .collect(),
            seconds,
        };
        let process = ProcessSamples {
            runtime: symbols.iter().find_map(|symbol| symbol.runtime()),
            is_of_go,
            samples: stacks.into_iter().map(sample).collect(),
        };
        processes.insert(pid, process);
    }
    processes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn a_stack_is_read_from_its_outermost_frame_on_with_the_kernel_as_one() {
        let report = "7     250000 \n\tffffffff823e3ead irqentry_exit ([kernel.kallsyms])\n\
                      \tffffffff81000e86 asm_sysvec ([kernel.kallsyms])\n\
                      \t  152cb3 __memmove_avx_unaligned_erms (/usr/lib/libc.so.6)\n\
                      \t    119d (anonymous namespace)::copy (/home/a (b)/app)\n\
                      \t   27249 [unknown] (/usr/lib/libc.so.6)\n\n\
                      8     500000 \n\t  152cb3 [unknown] (/usr/lib/libc.so.6)\n\t 105d main (/home/app (deleted))\n\n";
        let described = |process: &ProcessSamples| {
            let StackSample { frames, seconds } = &process.samples[0];
            let names = frames
                .iter()
                .map(|frame| format!("{}{}", frame.name, if frame.is_own { "*" } else { "" }));
            format!("{} {seconds}", Vec::from_iter(names).join(" > "))
        };
        assert_eq!(
            Vec::from_iter(read(report, &Project::default()).values().map(described)),
            [
                "(anonymous namespace)::copy* > memmove > (the kernel) 0.00025",
                "main* > (libc.so.6) 0.0005"
            ]
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn whatever_its_frames_hold_a_sample_keeps_its_time(frames in prop::collection::vec("\t[a-f0-9 ()/é\\[\\]]{1,30}", 0..6)) {
            let report = format!("7 1000\n{}\n\n", frames.join("\n"));
            prop_assert_eq!(read(&report, &Project::default())[&7].samples[0].seconds, 1e-6);
        }
    }
}
