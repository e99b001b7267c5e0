//! Whether a verdict is about the code or about two files, and what the layouts have shown.

use indexmap::IndexMap;

use crate::analysis::{Analysis, LayoutSummary, Spread, VariedLayouts};
use crate::display::tone::Tone;
use crate::model::{
    Finding, FixedCause, FixedLayout, GroupId, LinkObstacle, Plan, SECONDS, at_most, counted,
    format_value, quote,
};

/// The code of the finding that a verdict is about files.
pub(super) const FIXED_LAYOUT: &str = "fixed_layout";

/// The layouts of more groups than this are left to the result files.
const MOST_GROUPS: usize = 4;

/// For each group with a verdict on native programs, what that is about. Groups of which the same is said share it.
pub fn layout_statements(analysis: &Analysis) -> Vec<(Tone, String)> {
    let plan = analysis.plan();
    let mut concerned: IndexMap<(bool, String), Vec<GroupId>> = IndexMap::new();
    for group in analysis.groups() {
        let is_of_search = plan.groups[group].design.purpose.is_added_by_search();
        let statement = match analysis
            .layouts(group)
            .filter(|_| has_interval(analysis, group))
        {
            Some(LayoutSummary::Varied(varied)) if !is_of_search => {
                (false, varied_words(plan, group, &varied))
            }
            Some(LayoutSummary::Fixed(fixed)) => {
                (is_unasked(&fixed), fixed_finding(plan, group, &fixed).text)
            }
            Some(LayoutSummary::Varied(_)) | None => continue,
        };
        concerned.entry(statement).or_default().push(group);
    }

    let mut statements = Vec::new();
    let mut remarks = Vec::new();
    for ((is_caution, mut text), groups) in concerned {
        if let [group] = groups[..]
            && plan.groups.len() > 1
            && plan.bisection.is_none()
        {
            text = format!("{}: {text}", plan.group_label(group));
        }
        if is_caution {
            statements.push((Tone::Caution, text));
        } else {
            remarks.push(text);
        }
    }
    let remarks = at_most(MOST_GROUPS, remarks.into_iter(), |more| {
        format!("benchmarks.json has the layouts of {more} more.")
    });
    statements.extend(remarks.into_iter().map(|text| (Tone::Plain, text)));
    statements
}

fn has_interval(analysis: &Analysis, group: GroupId) -> bool {
    analysis.planned_cells(group).any(|cell| {
        let mut comparisons = cell.timed_comparisons();
        comparisons.any(|comparison| comparison.interval().is_some() && !comparison.is_unreached())
            || cell.change().is_some()
    })
}

/// Whether the operator expects layouts, and has not got them.
fn is_unasked(fixed: &FixedLayout) -> bool {
    !matches!(fixed.cause, FixedCause::Off | FixedCause::NoRevision)
}

fn varied_words(plan: &Plan, group: GroupId, varied: &VariedLayouts) -> String {
    let layouts = counted(varied.count, "layout");
    let mut cells = plan.groups[group].cells.iter();
    let claim = if plan.bisection.is_some() {
        format!("The two ends ran in {layouts} each.")
    } else if cells.all(|cell| plan.tool_of(*cell).revision.is_some()) {
        format!("Each side's native code ran in {layouts}, so the verdict is about the code.")
    } else {
        format!("Each revision ran in {layouts}, and every other tool as it is.")
    };
    match (&varied.spread, varied.deviation_with_noise) {
        (Some((cell, spread)), _) => {
            format!("{claim} {}", spread_words(&plan.cell_label(*cell), spread))
        }
        (None, Some(deviation)) => {
            format!(
                "{claim} Layout and noise together move a side by ±{}.",
                share(deviation)
            )
        }
        (None, None) => claim,
    }
}

fn spread_words(side: &str, spread: &Spread) -> String {
    let as_built = change(spread.as_built);
    let Some(deviation) = spread.deviation else {
        return format!(
            "No effect of layout on {side} shows beside a run's noise of ±{}. Its build as it came read {as_built} \
             against the mean of {} layouts.",
            share(spread.noise),
            spread.layouts
        );
    };
    format!(
        "Layout alone moves {side} by ±{}: {} more lay from {} to {}, and its build as it came at {as_built}, slower \
         than {} of them.",
        share(deviation),
        spread.layouts,
        change(spread.fastest),
        change(spread.slowest),
        spread.faster_layouts
    )
}

fn share(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

fn change(share: f64) -> String {
    format!("{:+.1}%", share * 100.0)
}

/// That the verdicts of a group are about its files, why, and the way to one about the code.
pub fn fixed_finding(plan: &Plan, group: GroupId, fixed: &FixedLayout) -> Finding {
    let files = match plan.groups[group].cells.len() {
        2 if plan.bisection.is_none() => "these two files",
        _ => "these files",
    };
    let text = format!(
        "The verdict is about {files}, whose layout alone can be worth a few percent. {}",
        way_to_the_code(fixed)
    );
    Finding::new(FIXED_LAYOUT, text)
}

fn way_to_the_code(fixed: &FixedLayout) -> String {
    let (cause, way) = match fixed.cause {
        FixedCause::Off => return "For one about the code, use --layouts auto.".to_owned(),
        FixedCause::NoRevision => {
            return "For one about the code, use `benchgate diff --build` on Linux.".to_owned();
        }
        FixedCause::NotTraced => (
            "the command was not traced".to_owned(),
            "run it on Linux, where it can be traced",
        ),
        FixedCause::StandingService => (
            "its server stays up from round to round".to_owned(),
            "make that an `exclusive` service",
        ),
        FixedCause::MadeByRun => (
            "the command or a hook makes its program anew for every run".to_owned(),
            "move that into --build",
        ),
        FixedCause::SlowLinks { seconds } => (
            format!(
                "the fewest that can decide would take {} to link",
                format_value(seconds, SECONDS)
            ),
            "pass a number to --layouts",
        ),
        FixedCause::OtherEnd => (
            "the program ended otherwise in another one".to_owned(),
            "have it not depend on its own addresses or bytes",
        ),
        FixedCause::OtherOutput => (
            "the program wrote other output in another one".to_owned(),
            "have its output not depend on its own addresses or bytes",
        ),
        FixedCause::Unlinkable(obstacle) => link_words(obstacle, &fixed.file),
        FixedCause::Unknown(_) => return "It takes a newer benchgate to say why.".to_owned(),
    };
    format!("There were no layouts, as {cause}. For a verdict about the code, {way}.")
}

/// Why a file cannot be linked again, and what to do about that.
fn link_words(obstacle: LinkObstacle, file: &str) -> (String, &'static str) {
    let file = match file {
        "" => "the program".to_owned(),
        name => quote(name).to_string(),
    };
    match obstacle {
        LinkObstacle::ChangedAfterLink => (
            format!("{file} was stripped, packed or changed after its link"),
            "time the program as the linker made it",
        ),
        LinkObstacle::NoLinkSeen => (
            format!("no build was seen to link {file}"),
            "have --build link it, and leave it as the linker made it",
        ),
        LinkObstacle::InputsGone => (
            format!("what {file} was linked from has gone or changed"),
            "have the build leave its objects and libraries",
        ),
        LinkObstacle::OldGo => (
            "this Go cannot vary a layout".to_owned(),
            "use Go 1.23 or later",
        ),
        LinkObstacle::OwnGoFlags => (
            "the command has -ldflags or GOFLAGS of its own".to_owned(),
            "make the program with --build, and time that",
        ),
        LinkObstacle::LinkFails => (
            "the linker failed when it ran again".to_owned(),
            "try another linker",
        ),
        LinkObstacle::OtherCode => (
            "the same link now gives other code".to_owned(),
            "have the build name its libraries by their paths",
        ),
        LinkObstacle::CodeStays => (
            "the linker is told to put some functions first".to_owned(),
            "build without that order",
        ),
        LinkObstacle::OtherSystem | LinkObstacle::Unknown => (
            format!("{file} cannot be linked again here"),
            "run it on Linux, on x86-64 or Arm64",
        ),
    }
}
