//! Each doubt in words: what the side did, the way out, and the code that accepts it.

use indexmap::IndexMap;

use crate::analysis::{Analysis, SharedDoubt};
use crate::display::tone::Tone;
use crate::model::{
    BYTES, CellId, Counterpart, DoubtCause, DoubtKind, Fate, Finding, Outlet, Plan, ProcessEnd,
    SideDoubt, Writer, counted, format_change, format_value, quote, short_hash,
};

pub(super) const ALLOWED: &str = "allowed";

/// `base and head`, with their group where the plan has several.
fn sides_words(plan: &Plan, cells: &[CellId]) -> String {
    let sides = match cells {
        [one] => plan.cell_label(*one),
        [one, other] => format!("{} and {}", plan.cell_label(*one), plan.cell_label(*other)),
        _ => counted(cells.len(), "side"),
    };
    match cells.first() {
        Some(first) if plan.groups.len() > 1 && plan.bisection.is_none() => {
            format!("in {}, {sides}", plan.group_label(plan.cells[*first].group))
        }
        _ => sides,
    }
}

/// The doubts that stand, and then those that are accepted.
pub fn doubt_statements(analysis: &Analysis) -> Vec<(Tone, String)> {
    let standing = standing_doubts(analysis).into_iter();
    let allowed = allowed_doubts(analysis).into_iter();
    standing
        .map(|doubt| (Tone::Bad, doubt.text))
        .chain(allowed.map(|doubt| (Tone::Caution, doubt.text)))
        .collect()
}

/// A line for each doubt that the operator has accepted. A search repeats those on its ends.
pub fn allowed_doubts(analysis: &Analysis) -> Vec<Finding> {
    let plan = analysis.plan();
    let mut findings = IndexMap::new();
    for SharedDoubt { cells, doubt } in analysis.doubts() {
        if doubt.is_allowed {
            let sides = sides_words(plan, &cells);
            let finding = match commit_that_accepts(analysis, doubt.kind()) {
                Some(commit) => Finding::new(
                    ALLOWED,
                    format!(
                        "Accepted by the commit {commit}: {sides} {}.",
                        doubt_words(plan, &doubt)
                    ),
                ),
                None => doubt_finding(plan, &sides, &doubt),
            };
            findings.entry(doubt_words(plan, &doubt)).or_insert(finding);
        }
    }
    findings.into_values().collect()
}

/// The short hash of the commit whose trailer accepts this kind of doubt.
fn commit_that_accepts<'a>(analysis: &Analysis<'a>, kind: DoubtKind) -> Option<&'a str> {
    let mut trailers = analysis.limits()?.change.as_ref()?.doubts.iter();
    Some(short_hash(
        &trailers.find(|trailer| trailer.kind == kind)?.commit,
    ))
}

/// The doubts that withhold a verdict, as failures of the run.
pub fn standing_doubts(analysis: &Analysis) -> Vec<Finding> {
    let plan = analysis.plan();
    let doubts = analysis.doubts();
    let standing = doubts.iter().filter(|shared| !shared.doubt.is_allowed);
    standing
        .map(|shared| doubt_finding(plan, &sides_words(plan, &shared.cells), &shared.doubt))
        .collect()
}

/// A doubt as the screen and the record of its own cell have it.
pub fn doubt_on_cell(plan: &Plan, cell: CellId, doubt: &SideDoubt) -> Finding {
    doubt_finding(plan, &plan.cell_label(cell), doubt)
}

fn doubt_finding(plan: &Plan, sides: &str, doubt: &SideDoubt) -> Finding {
    let kind = doubt.kind();
    let words = doubt_words(plan, doubt);
    if doubt.is_allowed {
        return Finding::new(
            ALLOWED,
            format!("Accepted by --allow {kind}: {sides} {words}."),
        );
    }
    let way_out = way_out(doubt);
    let text =
        format!("No verdict: {sides} {words}. {way_out} To accept this, pass --allow {kind}.");
    Finding::new(kind, text)
}

/// What a side did, in words that follow its name.
pub fn doubt_words(plan: &Plan, doubt: &SideDoubt) -> String {
    let name_of = |other: &Counterpart| match other {
        Counterpart::Cell(cell) => plan.cell_label(*cell),
        Counterpart::Baseline => "the baseline".to_owned(),
    };
    let size_of = |bytes: &u64| format_value(*bytes as f64, BYTES);

    let mut file = quote(&doubt.file);
    if doubt.more_files > 0 {
        file += &format!(" (and {} more)", doubt.more_files);
    }

    match &doubt.cause {
        DoubtCause::RunUsedWorkTree => format!("used {file} of the real work tree"),
        DoubtCause::BuildUsedWorkTree => format!("got built from {file} of the real work tree"),
        DoubtCause::BuiltFromWorkTree => {
            format!("used {file}, which was built or installed from the real work tree")
        }
        DoubtCause::StandsInFor { own_file } => format!(
            "used {file} in place of the copy's {}, in which the sides differ",
            quote(own_file)
        ),
        DoubtCause::MadeEarlierFrom { source } => format!(
            "used {file}, which seems to have been made before this run from {}, in which the sides differ",
            quote(source)
        ),
        DoubtCause::InOtherCopy { side } => format!("used {file} of the copy of {side}"),
        DoubtCause::AtBuildingPlace => format!("looked for {file}, where only the build ran"),
        DoubtCause::WrittenBy { writer } => {
            format!("used {file}, which {} wrote", writer_words(writer))
        }
        DoubtCause::UsesNothingOwn => format!("ran {file}, and used no file of the revision"),
        DoubtCause::OnlyLaidIn => {
            format!("used no file of the revision, but only {file}, which was laid in from head")
        }
        DoubtCause::OnlyNamedData => {
            format!(
                "ran {file}, and used no code of the revision, but only data that the command names"
            )
        }
        DoubtCause::ChangeIsLaidIn => {
            format!(
                "read {file}, which was laid into the side that lacks it, and nothing else that ran differs"
            )
        }
        DoubtCause::PreparedInputDiffers { bytes, other_bytes } => format!(
            "read {file}, which its setup or a hook made with {}, against {} for the reference",
            size_of(bytes),
            size_of(other_bytes)
        ),
        DoubtCause::InputDiffers { other_file, .. } if *other_file == doubt.file => {
            format!(
                "had another benchmark in {file} than the reference, and the code beside it differs too"
            )
        }
        DoubtCause::InputDiffers { other_file, .. } => format!(
            "had another {file} than the reference, and {} differs too",
            quote(other_file)
        ),
        DoubtCause::PinsOtherVersion { package, installed } => format!(
            "used the installed {package} {installed}, though the sides pin different versions in {file}"
        ),
        DoubtCause::FileChanged => format!("got measured before {file} changed"),
        DoubtCause::ExitCodeDiffers {
            code,
            other,
            other_code,
        } => {
            format!(
                "exited with {code}, and {} with {other_code}",
                name_of(other)
            )
        }
        DoubtCause::NeverSucceeded { code } => {
            format!("failed in every round, with exit code {code}")
        }
        DoubtCause::ProcessDied { process } => format!("ran {}", process_words(process)),
        DoubtCause::ProcessFailed { process, other } => {
            format!(
                "ran {}, as nothing did for {}",
                process_words(process),
                name_of(other)
            )
        }
        DoubtCause::OtherProcessFailed { process, other } => {
            format!(
                "did other work than {}. That ran {}",
                name_of(other),
                process_words(process)
            )
        }
        DoubtCause::OutputDiffers {
            bytes,
            other,
            other_bytes,
        } => {
            format!(
                "wrote {} of output, and {} {}",
                size_of(bytes),
                name_of(other),
                size_of(other_bytes)
            )
        }
        DoubtCause::RowsDiffer {
            rows,
            other,
            other_rows,
        } => {
            format!(
                "gave {}, and {} {other_rows}",
                counted(*rows as usize, "row"),
                name_of(other)
            )
        }
        DoubtCause::LeftProcesses => {
            "left processes running, which were ended before they had done their work".to_owned()
        }
        DoubtCause::AnsweredEarly => {
            "had a server that was `ready` before it was started, so another may have answered"
                .to_owned()
        }
        DoubtCause::DependsOnOrder {
            other,
            in_turns,
            alone,
        } => format!(
            "came to {} against {} in turns, but to {} where each followed itself",
            format_change(*in_turns),
            plan.cell_label(*other),
            format_change(*alone)
        ),
        DoubtCause::InputUnread {
            input,
            other,
            is_own: true,
        } => {
            format!(
                "never opened {}, which {} read",
                quote(input),
                name_of(other)
            )
        }
        DoubtCause::InputUnread {
            input,
            other,
            is_own: false,
        } => {
            format!(
                "read {}, which {} never opened",
                quote(input),
                name_of(other)
            )
        }
        DoubtCause::HiddenOutputDiffers {
            outlet,
            bytes,
            other,
            other_bytes,
        } => format!(
            "wrote about {} {}, and {} {}",
            size_of(bytes),
            outlet_words(outlet),
            name_of(other),
            size_of(other_bytes)
        ),
        DoubtCause::Unknown(_) => format!("raised a doubt on {file}"),
    }
}

/// `app in a pipe, which died of SIGSEGV`.
pub fn process_words(process: &ProcessEnd) -> String {
    let place = if process.role.is_piped() {
        " in a pipe"
    } else {
        ""
    };
    let fate = match process.fate {
        Fate::Exited(code) => format!("exited with {code}"),
        Fate::Signalled(signal) => format!("died of {signal}"),
        Fate::NotStarted => "was not found or could not be executed".to_owned(),
        Fate::Excused | Fate::Unknown(_) => "failed".to_owned(),
    };
    if process.program.is_empty() {
        return format!("a program{place}, which {fate}");
    }
    format!("`{}`{place}, which {fate}", process.program)
}

fn outlet_words(outlet: &Outlet) -> String {
    match outlet {
        Outlet::Pipe { reader } => format!("into `{reader}`"),
        Outlet::NullDevice => "to /dev/null".to_owned(),
        Outlet::File { name } => format!("to {}", quote(name)),
    }
}

fn writer_words(writer: &Writer) -> String {
    match writer {
        Writer::Build(side) => format!("the build of {side}"),
        Writer::Setup(side) => format!("the setup of {side}"),
        Writer::Run(side) => format!("the run of {side}"),
        Writer::Rounds => {
            "a side of an earlier case, or some other process at that time,".to_owned()
        }
        Writer::EarlierRun => "a side of an earlier run".to_owned(),
    }
}

fn way_out(doubt: &SideDoubt) -> String {
    let file = quote(&doubt.file);
    let advice = match &doubt.cause {
        DoubtCause::RunUsedWorkTree => {
            "Have each side use its own, by a relative path, and make it with --build if Git ignores it. \
             If it is data for both, name it in the command."
        }
        DoubtCause::BuildUsedWorkTree => {
            "Have the build use its own, by a relative path. To give every side head's, pass --same PATH."
        }
        DoubtCause::BuiltFromWorkTree => {
            "Have --build make each side's own, as `pip install .` or `make` would."
        }
        DoubtCause::StandsInFor { .. } => "Have the command use the copy's, by a relative path.",
        DoubtCause::MadeEarlierFrom { .. } => {
            "Have each side make its own, in its copy or in $TMPDIR, and use that."
        }
        DoubtCause::InOtherCopy { .. } => {
            "Look for a link, a cache or a server that leads there. Give each side's server an address of its own."
        }
        DoubtCause::AtBuildingPlace => {
            "Run the command again: from now on, each side of this project is built where it runs."
        }
        DoubtCause::WrittenBy {
            writer: Writer::EarlierRun,
        } => "Remove it, and have each side write to its own copy or to $TMPDIR.",
        DoubtCause::WrittenBy { .. } => "Have each side write to its own copy, or to $TMPDIR.",
        DoubtCause::UsesNothingOwn | DoubtCause::OnlyLaidIn | DoubtCause::OnlyNamedData => {
            "Run the project's own program by a relative path, and make it with --build."
        }
        DoubtCause::ChangeIsLaidIn => {
            return format!(
                "So the change may be just that file. Pass --own {file} if it is, or --same {file} if it is an input for both."
            );
        }
        DoubtCause::PreparedInputDiffers { .. } => {
            return format!(
                "Run that step by itself, as a pipe may hide its failure. Pass --own {file} if the size is part of the change."
            );
        }
        DoubtCause::InputDiffers { is_made: true, .. } => {
            return format!(
                "So the measure has changed with the code. Pass --same with the file that it is made from, or \
                 --own {file} if it is part of the change."
            );
        }
        DoubtCause::InputDiffers { other_file, .. } if *other_file == doubt.file => {
            return format!(
                "So the measure has changed with the code. Commit the benchmark's edit first and compare with that, or \
                 pass --own {file} if it is part of the change."
            );
        }
        DoubtCause::InputDiffers { .. } => {
            return format!(
                "So the measure has changed with the code. Pass --same {file} to give every side head's, or \
                 --own {file} if it is part of the change."
            );
        }
        DoubtCause::PinsOtherVersion { .. } => "Have --build install each side's own dependencies.",
        DoubtCause::FileChanged => "Start over with --force, or choose a new --bundle.",
        DoubtCause::ExitCodeDiffers { .. } | DoubtCause::NeverSucceeded { .. } => {
            "Mend the failure, or list the codes that are none, as in --ignore-failure=1 or ok_codes."
        }
        DoubtCause::ProcessDied {
            process:
                ProcessEnd {
                    fate: Fate::Exited(code),
                    ..
                },
        } => {
            return format!(
                "The command's exit code hides that. Run the program by itself to see why, or pass --ignore-failure={code} if that is no failure."
            );
        }
        DoubtCause::ProcessDied { .. }
        | DoubtCause::ProcessFailed { .. }
        | DoubtCause::OtherProcessFailed { .. } => {
            "The command's exit code hides that. Run the program by itself to see why."
        }
        DoubtCause::OutputDiffers { .. } | DoubtCause::RowsDiffer { .. } => {
            "One of them may have done no work. Look at what they print."
        }
        DoubtCause::InputUnread { .. } | DoubtCause::HiddenOutputDiffers { .. } => {
            "One of them may have done no work. Run each program by itself, and look at what it prints."
        }
        DoubtCause::LeftProcesses => {
            "Have the command wait for them, or make them a suite's service."
        }
        DoubtCause::AnsweredEarly => {
            "Stop that server, give each service a port of its own, or set exclusive. Then start over with --force."
        }
        DoubtCause::DependsOnOrder { .. } => {
            "So one run pays for the one before. Clear what they share with --prepare, or a suite's before."
        }
        DoubtCause::Unknown(_) => "It takes a newer benchgate to tell what that is.",
    };
    advice.to_owned()
}
