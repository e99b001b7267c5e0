//! What the traced run of a side has shown, in words. Each doubt names its file and the way out.

use indexmap::IndexMap;

use crate::analysis::{Analysis, SharedDoubt};
use crate::model::{
    CellId, DoubtCause, Finding, Plan, Proof, SideDoubt, TraceObstacle, Writer, counted, quote,
};

pub const NOT_REACHED: &str = "this change does not reach this command";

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

/// A line for each doubt that the operator has accepted. A search repeats those on its ends.
pub fn allowed_doubts(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = IndexMap::new();
    for SharedDoubt { cells, doubt } in analysis.doubts() {
        if doubt.is_allowed {
            let sides = sides_words(analysis.plan(), &cells);
            let words = doubt_words(&doubt);
            let text = format!("Accepted by --allow {}: {sides} {words}.", doubt.kind());
            findings.entry(words).or_insert(Finding::new(ALLOWED, text));
        }
    }
    findings.into_values().collect()
}

/// The doubts that withhold a verdict, as failures of the run.
pub fn standing_doubts(analysis: &Analysis) -> Vec<Finding> {
    let doubts = analysis.doubts();
    let standing = doubts.iter().filter(|shared| !shared.doubt.is_allowed);
    standing
        .map(|shared| doubt_finding(analysis.plan(), shared))
        .collect()
}

fn doubt_finding(plan: &Plan, SharedDoubt { cells, doubt }: &SharedDoubt) -> Finding {
    let sides = sides_words(plan, cells);
    let kind = doubt.kind();
    let text = format!(
        "No verdict: {sides} {}. {} To accept this, pass --allow {kind}.",
        doubt_words(doubt),
        way_out(doubt)
    );
    Finding::new(kind, text)
}

/// What a side did, in words that follow its name.
pub fn doubt_words(doubt: &SideDoubt) -> String {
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
        DoubtCause::InOtherCopy { side } => format!("used {file} of the copy of {side}"),
        DoubtCause::AtBuildingPlace => format!("looked for {file}, where only the build ran"),
        DoubtCause::WrittenBy { writer } => {
            format!("used {file}, which {} wrote", writer_words(writer))
        }
        DoubtCause::UsesNothingOwn => format!("ran {file}, and used no file of the revision"),
        DoubtCause::OnlyLaidIn => {
            format!("used no file of the revision, but only {file}, which was laid in from head")
        }
        DoubtCause::InputDiffers { other_file, .. } => format!(
            "read another {file} than the reference, and {} differs too",
            quote(other_file)
        ),
        DoubtCause::PinsOtherVersion { package, installed } => format!(
            "used the installed {package} {installed}, though the sides pin different versions in {file}"
        ),
        DoubtCause::Unknown(_) => format!("raised a doubt on {file}"),
    }
}

fn writer_words(writer: &Writer) -> String {
    match writer {
        Writer::Build(side) => format!("the build of {side}"),
        Writer::Setup(side) => format!("the setup of {side}"),
        Writer::Run(side) => format!("the run of {side}"),
        Writer::Rounds => "one of the sides of an earlier case".to_owned(),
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
        DoubtCause::UsesNothingOwn | DoubtCause::OnlyLaidIn => {
            "Run the project's own program by a relative path, and make it with --build."
        }
        DoubtCause::InputDiffers { is_made: true, .. } => {
            return format!(
                "So the measure has changed with the code. Pass --same with the file that it is made from, or \
                 --own {file} if it is part of the change."
            );
        }
        DoubtCause::InputDiffers { .. } => {
            return format!(
                "So the measure has changed with the code. Pass --same {file} to give every side head's, or \
                 --own {file} if it is part of the change."
            );
        }
        DoubtCause::PinsOtherVersion { .. } => "Have --build install each side's own dependencies.",
        DoubtCause::Unknown(_) => "It takes a newer benchgate to tell what that is.",
    };
    advice.to_owned()
}

/// Why a command was not traced, and what was checked all the same.
pub fn untraced_words(obstacle: TraceObstacle) -> String {
    let why = match obstacle {
        TraceObstacle::Debugger => "it runs a debugger or a sanitizer",
        TraceObstacle::Setuid => "it runs a setuid program",
        TraceObstacle::HiddenCalls => "a process of it hides its calls",
        TraceObstacle::Refused => "this kernel or container refuses ptrace",
        TraceObstacle::TooLong => "it does too much with files",
        TraceObstacle::FailsTraced => "it fails under the tracer",
        TraceObstacle::OtherSystem => "only Linux on x86-64 and Arm64 has a tracer",
        TraceObstacle::Unknown => "it takes a newer benchgate to say why",
    };
    format!(
        "not traced: {why}. The files that it names were checked against the work tree and the other sides, \
         but not all that those load"
    )
}

/// What a side used, such as `3 files of its own, 41 of dependencies, 12 from elsewhere`.
pub fn usage_words(proof: &Proof) -> String {
    let counts = proof.counts;
    let mut parts = vec![format!("{} of its own", counted(counts.own, "file"))];
    let rest = [
        (counts.laid_in, "laid in from head"),
        (counts.inputs, "shared on purpose"),
        (counts.dependencies, "of dependencies"),
        (counts.others, "from elsewhere"),
    ];
    for (count, words) in rest {
        if count > 0 {
            parts.push(format!("{count} {words}"));
        }
    }
    parts.join(", ")
}
