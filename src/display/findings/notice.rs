//! What the engine records in words as it goes: notices on the whole run, and flags on a cell.

use crate::model::{BYTES, Finding, Flag, Notice, at_most, format_value};

const MOST_LISTED_PATHS: usize = 8;

pub(super) const NOISY_HOST: &str = "noisy_host";

pub fn notice_finding(notice: &Notice) -> Finding {
    Finding::new(notice, notice_text(notice))
}

fn notice_text(notice: &Notice) -> String {
    match notice {
        Notice::NotElevated => "This shell is not elevated, and the suite needs that. Run it as administrator or root.".to_owned(),
        Notice::LittleMemory { found, wanted } => shortage("memory", *found, *wanted),
        Notice::LittleDisk { found, wanted } => shortage("free disk", *found, *wanted),
        Notice::BackupsInMemory => "The backups would sit on a tmpfs, which a power loss empties. Put --bundle on a disk.".to_owned(),
        Notice::NoVault { error } => format!("The undo list and the backups stay in the bundle, which no command may remove: {error}"),
        Notice::NotRemembered { error } => format!("`latest` will not find this bundle: {error}"),
        Notice::UnseenResource { part } => format!("Can be neither saved nor checked: {part}"),
        Notice::RestoredFirst { line } => line.clone(),
        Notice::ExportFolderGone { path } => format!("The export {path} is not brought up to date: its folder is gone."),
        Notice::ExportRewritten { path } => format!(
            "The export {path} is not brought up to date: something else has written it since. \
             To replace it, name it with its --export flag."
        ),
        Notice::OutputFileKept { path, copy } => format!(
            "{} takes the output, and a command names it. What it held is kept as {}.",
            path.display(),
            copy.display()
        ),
        Notice::VersionUnknown { tool, error } => format!("The version of {tool} is unknown: {error}"),
        Notice::LaidIn { paths, giver, is_asked } => laid_in(paths, giver, *is_asked),
        Notice::NoProfiler { obstacle } => format!("No native function will be named: {obstacle}"),
        Notice::ExportAsBaseline => "The baseline is an export, which does not say how it was measured. \
             hyperfine discards output and takes a shell's start off the time, so a quick command may \
             differ by that alone."
            .to_owned(),
        Notice::RoundsRaised { fewest } => format!("--max-slowdown cannot be decided on fewer than {fewest} rounds, so {fewest} are run."),
        Notice::LoneTool => "--max-slowdown cannot judge a tool that runs alone, and will exit with 1. \
             Give --baseline or a second tool."
            .to_owned(),
        Notice::DuetsNotJudged => "Against a baseline, --max-slowdown judges the ordinary runs, and not the duets.".to_owned(),
        Notice::CommandLine { remark } => remark.clone(),
    }
}

fn laid_in(paths: &[String], giver: &str, is_asked: bool) -> String {
    let listed = at_most(MOST_LISTED_PATHS, paths.iter().cloned(), |more| {
        format!("and {more} more")
    })
    .join(", ");
    if is_asked {
        return format!("Every side has {giver}'s version of {listed}.");
    }
    let path = if paths.len() == 1 { &listed } else { "PATH" };
    format!(
        "Not every revision has {listed}, so every side has {giver}'s version. For what is itself being measured, \
         pass --own {path}."
    )
}

fn shortage(what: &str, found: u64, wanted: u64) -> String {
    let found = format_value(found as f64, BYTES);
    let wanted = format_value(wanted as f64, BYTES);
    format!("This machine has {found} of {what}, and the suite asks for {wanted}.")
}

pub fn flag_finding(flag: Flag) -> Finding {
    let text = match flag {
        Flag::LeftProcesses => {
            "it left processes running, which were ended. Set leaves_processes if they should stay"
        }
        Flag::BinaryReplaced => {
            "its binary was replaced after the preflight, which has the hash and version of the old one"
        }
        Flag::AnsweredEarly => {
            "its service's `ready` passed before the service was started, so another server may have answered"
        }
    };
    Finding::new(flag, text)
}

/// A cause of noise, as the survey of the host has recorded it.
pub fn noise_finding(cause: &str) -> Finding {
    Finding::new(NOISY_HOST, cause)
}
