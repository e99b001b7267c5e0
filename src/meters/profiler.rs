//! The time in each function, from Linux's `perf`: the commands to run, and the reading of their
//! report.

use std::path::Path;

use lazy_regex::regex;

use crate::model::{
    Command, FunctionTimes, Invocation, KERNEL, NAMELESS_CODE, Surroundings, clip, text_of,
};
use crate::runners::temporary_folder;

const PROGRAM: &str = "perf";
/// Functions past this many in a run have under a fifth of a percent of its time each.
const MOST_FUNCTIONS: usize = 500;
/// Without these options perf would copy every binary into the user's home, and take a second to
/// end.
const LIGHT_OPTIONS: [&str; 3] = ["--no-buildid", "--no-buildid-cache", "--no-bpf-event"];
const WANTED_SAMPLES: f64 = 20_000.0;

/// Why the profiler cannot run here, with what to do.
pub fn obstacle() -> Option<String> {
    if !cfg!(target_os = "linux") {
        return Some("that takes perf, which only Linux has.".to_owned());
    }
    if which::which(PROGRAM).is_err() {
        return Some("perf was not found. On Debian: apt install linux-perf.".to_owned());
    }
    None
}

/// What a user is told when perf fails its [`trial`] with these words.
pub fn refusal(said: &str) -> String {
    format!(
        "perf cannot record here ({said}). Set the sysctl kernel.perf_event_paranoid \
         to 2, and in a container allow perf_event_open."
    )
}

/// The command under `perf record` with these options, in its veiled form too.
fn under_perf(options: &[&str], command: Command) -> Command {
    let own_words = match command.invocation {
        Invocation::Refused { .. } => return command,
        Invocation::Words(words) => words,
        Invocation::Shell(script) => vec!["/bin/sh".to_owned(), "-c".to_owned(), script],
    };
    // The command may have a PATH of its own.
    let program = which::which(PROGRAM).map_or(PROGRAM.to_owned(), text_of);
    let mut words = owned(&[&program, "record", "-e", "cpu-clock"]);
    words.extend(owned(options));
    words.push("--".to_owned());
    words.extend(own_words);

    let veiled = command.veiled.map(|veiled| under_perf(options, *veiled));
    Command {
        invocation: Invocation::Words(words),
        surroundings: command.surroundings,
        veiled: veiled.map(Box::new),
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

/// The command under `perf record` as a card shows it, without the options that vary.
pub fn shown(command: Command) -> Command {
    under_perf(&[], command)
}

/// The command under `perf record`. `seconds` is about how long it takes.
pub fn recording(command: Command, seconds: f64, data: &Path) -> Command {
    let nanoseconds_per_sample = (seconds * 1e9 / WANTED_SAMPLES) as u64;
    let period = nanoseconds_per_sample
        .clamp(250_000, 10_000_000)
        .to_string();
    let data = text_of(data);
    let mut options = LIGHT_OPTIONS.to_vec();
    options.extend(["--quiet", "--count", &period, "--output", &data]);
    under_perf(&options, command)
}

fn own_surroundings() -> Surroundings {
    Surroundings {
        cwd: text_of(temporary_folder()),
        // A user's settings may hide rows, and a server of symbols is on the network.
        env: vec![("PERF_CONFIG".to_owned(), "/dev/null".to_owned())],
        unset_env: vec!["DEBUGINFOD_URLS".to_owned()],
    }
}

/// A command that fails, with perf's own words, where perf may not record.
pub fn trial(data: &Path) -> Command {
    let nothing = Command::new(Invocation::Shell(String::new()), own_surroundings());
    let data = text_of(data);
    let mut options = LIGHT_OPTIONS.to_vec();
    options.extend(["--output", &data]);
    under_perf(&options, nothing)
}

/// The command that prints the report of a recording, for [`read`].
pub fn report(data: &Path) -> Command {
    let mut words = owned(&[PROGRAM, "report", "--stdio", "--quiet"]);
    words.extend(owned(&["--sort", "sym", "--fields", "period,sym"]));
    words.extend(["--input".to_owned(), text_of(data)]);
    Command::new(Invocation::Words(words), own_surroundings())
}

/// A symbol without what a compiler makes up anew in each build: hashes, and the numbers of copies
/// and parts.
fn stable_name(symbol: &str) -> String {
    let symbol = match rustc_demangle::try_demangle(symbol) {
        Ok(name) => format!("{name:#}"),
        Err(_) => symbol.to_owned(),
    };
    let made_up = regex!(
        r"(?:::h[0-9a-f]{16}|\.(?:constprop|isra|part|cold|llvm|lto_priv)(?:\.[0-9]+)?| \[clone [^\]]*\])+$"
    );
    clip(&made_up.replace(&symbol, ""), 300)
}

/// The function times in perf's report. The kernel counts as one function, and so does all code
/// that has no name.
pub fn read(report: &str) -> FunctionTimes {
    let mut times = FunctionTimes::new();
    for row in regex!(r"(?m)^ *([0-9]+) +\[(.)\] (.*?) *$").captures_iter(report) {
        let (_, [nanoseconds, place, symbol]) = row.extract();
        let name = if place == "k" {
            KERNEL.to_owned()
        } else if regex!(r"^(?:0x)?[0-9a-f]{16}$").is_match(symbol) {
            NAMELESS_CODE.to_owned()
        } else {
            stable_name(symbol)
        };
        *times.entry(name).or_default() += nanoseconds.parse::<f64>().unwrap_or_default();
    }
    for time in times.values_mut() {
        *time /= 1e9;
    }
    times.sort_by(|_, left, _, right| right.total_cmp(left));
    times.truncate(MOST_FUNCTIONS);
    times
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_function_are_one_and_its_name_is_the_same_in_every_build() {
        let report = " 250000  [k] clear_page\n 1000000  [.] parse.constprop.0.isra.0\n 500000  [.] parse.cold   \n\
                      750000  [.] 0x000000000000113e\n 250000  [.] _ZN3app4sort17h0123456789abcdefE\n\
                      250000  [.] app::sort::hfedcba9876543210\n 100000  [k] 0xffffffff816d5755\n";
        let expected = [
            ("parse", 0.0015),
            (NAMELESS_CODE, 0.00075),
            ("app::sort", 0.0005),
            (KERNEL, 0.00035),
        ];
        let times: Vec<(String, f64)> = read(report).into_iter().collect();
        assert_eq!(times, expected.map(|(name, time)| (name.to_owned(), time)));
    }
}
