//! The parts of a report that say what was measured, where and how.

use indexmap::IndexMap;

use super::document::{Block, Field, Grid};
use crate::display::{DUET_METHOD, Tone};
use crate::model::{
    BYTES, CellId, MOST_ROUNDS, Measure, Origin, RunState, Settings, Status, TargetId, ToolId,
    counted, format_percent, format_value, grouped, join_words, params_text, sha256_of, trimmed,
    value_text,
};

pub fn plan_hash(state: &RunState) -> String {
    sha256_of(serde_json::json!(state.plan.identity).to_string())
}

fn size(bytes: Option<u64>) -> Option<String> {
    bytes.map(|bytes| format_value(bytes as f64, BYTES))
}

pub fn environment(state: &RunState) -> Vec<Block> {
    let host = &state.environment;
    let choose = |condition: bool, yes: &str, no: &str| if condition { yes } else { no }.to_owned();
    let facts = [
        ("Host", Some(host.host_name.clone())),
        (
            "System",
            Some(format!(
                "{} {}",
                host.os.as_ref().unwrap_or(&host.platform),
                host.architecture
            )),
        ),
        ("Kernel", host.kernel.clone()),
        ("CPU", host.cpu_model.clone()),
        ("Logical CPUs", Some(host.logical_cpu_count.to_string())),
        ("Memory", size(host.memory_total_bytes)),
        ("Governor", host.cpu_power.governor.clone()),
        (
            "Reported frequency",
            host.cpu_power
                .reported_frequency_khz
                .map(|khz| format!("{} MHz", khz / 1000)),
        ),
        (
            "Power",
            host.cpu_power
                .ac_online
                .map(|online| choose(online, "mains", "battery")),
        ),
        (
            "Load average at the start",
            host.load_average.map(|load| format!("{load:.2}")),
        ),
        (
            "Privileges",
            Some(choose(host.elevated, "elevated", "an ordinary user's")),
        ),
    ];
    let mut machine = Grid::new(&["Property", "Value"]);
    for (name, value) in facts {
        value
            .into_iter()
            .filter(|value| !value.is_empty())
            .for_each(|value| machine.push([name.to_owned(), value]));
    }
    let mut blocks = vec![
        Block::section("Environment"),
        machine.into_block(),
        Block::list(host.noise.clone()),
    ];
    for (title, table) in [
        ("Tool versions", tools(state)),
        ("Drives", drives(state)),
        ("Targets", targets(state)),
    ] {
        if !table.rows.is_empty() {
            blocks.extend([Block::Subsection(title.to_owned()), table.into_block()]);
        }
    }
    blocks
}

fn tools(state: &RunState) -> Grid {
    let mut table = Grid::new(&["Tool", "Version", "Binary", "SHA-256", "Note"]);
    for tool in &state.plan.tools {
        let note = tool.availability.reason().unwrap_or_default().to_owned();
        let hash: String = tool
            .sha256
            .iter()
            .flat_map(|hash| hash.chars().take(12))
            .collect();
        let (version, path) = (
            tool.version.clone().unwrap_or_default(),
            tool.path.as_deref().unwrap_or_default(),
        );
        table.push([
            tool.id.clone().into(),
            version.into(),
            Field::code(path),
            Field::code(&hash),
            note.into(),
        ]);
    }
    table
}

fn drives(state: &RunState) -> Grid {
    let mut table =
        Grid::new(&["Mount point", "File system", "Kind"]).then_figures(&["Size", "Free"]);
    for drive in &state.environment.drives {
        let facts = [
            Some(drive.filesystem.clone()),
            drive.kind.clone(),
            size(drive.total_bytes),
            size(drive.free_bytes),
        ];
        let facts = facts.map(|fact| fact.unwrap_or_default().into());
        table.push([Field::code(&drive.mount_point)].into_iter().chain(facts));
    }
    table
}

fn targets(state: &RunState) -> Grid {
    let mut table = Grid::new(&["Target", "Path"]).then_figures(&["Records"]);
    for target in &state.plan.targets {
        let records = target
            .records
            .map(|records| grouped(records as f64))
            .unwrap_or_default();
        table.push([
            target.id.clone().into(),
            Field::code(&target.paths.join(", ")),
            records.into(),
        ]);
    }
    table
}

/// Which tool ran on which target, and the reason for every cell that did not.
pub fn matrix(state: &RunState) -> Vec<Block> {
    let plan = &state.plan;
    let mut places: IndexMap<_, Vec<CellId>> = IndexMap::new();
    for cell in state.included_cells() {
        places
            .entry((plan.group_of(cell).target, plan.cells[cell].tool))
            .or_default()
            .push(cell);
    }
    places.sort_keys();
    let mut table = Grid::new(&["Target", "Tool"])
        .then_figures(&["Cells measured"])
        .then_text(&["Not measured"]);
    for ((target, tool), cells) in places {
        let mut reasons: IndexMap<_, indexmap::IndexSet<&str>> = IndexMap::new();
        let mut measured = 0;
        for cell in &cells {
            match state.status_with_reason(*cell) {
                (Status::Completed, _) => measured += 1,
                (status, reason) => {
                    reasons
                        .entry((status.word(), reason))
                        .or_default()
                        .insert(&plan.group_of(*cell).case);
                }
            }
        }
        let everywhere = measured == 0 && reasons.len() == 1;
        let reasons = reasons.into_iter().map(|((status, reason), cases)| {
            let cases = if everywhere {
                String::new()
            } else {
                format!(" ({})", Vec::from_iter(cases).join(", "))
            };
            format!(
                "{status}{cases}{}",
                reason
                    .map(|reason| format!(": {reason}"))
                    .unwrap_or_default()
            )
        });
        let names = [
            plan.targets[target].id.clone(),
            plan.tools[tool].id.clone(),
            format!("{measured} of {}", cells.len()),
        ];
        table.push(
            names.map(Field::from).into_iter().chain([(
                Tone::Quiet,
                Vec::from_iter(reasons).join("; "),
            )
                .into()]),
        );
    }
    vec![
        Block::section("Matrix"),
        table.into_block(),
        Block::list(plan.warnings.iter().map(|warning| warning.text.clone())),
    ]
}

/// Each command once, as the suite writes it.
pub fn cases(state: &RunState) -> Vec<Block> {
    let plan = &state.plan;
    let mut table = Grid::new(&["Stage", "Case", "Tool", "Command"]);
    let (mut seen, mut previous) = (std::collections::HashSet::new(), None);
    for cell in state.included_cells() {
        let (group, planned) = (plan.group_of(cell), &plan.cells[cell]);
        let command = if plan.groups.len() == 1 || planned.template.is_empty() {
            &planned.command
        } else {
            &planned.template
        };
        if !seen.insert((group.stage, &group.case, planned.tool, command)) {
            continue;
        }
        let is_first =
            previous.replace((group.stage, &group.case)) != Some((group.stage, &group.case));
        let case = match is_first {
            true if group.title.is_empty() || group.title == group.case => group.case.clone(),
            true => format!("{}: {}", group.case, group.title),
            false => String::new(),
        };
        // The results name only the parameters that vary, and the command may hold the others.
        let fixed = params_text(
            group
                .params
                .iter()
                .filter(|(name, _)| !group.varying.contains(name)),
        );
        let case = if is_first && !fixed.is_empty() {
            format!("{case} ({fixed})")
        } else {
            case
        };
        let stage = if is_first && plan.stages.len() > 1 {
            plan.stage_of(cell).id.clone()
        } else {
            String::new()
        };
        table.push([
            stage.into(),
            case.into(),
            plan.tool_of(cell).id.clone().into(),
            Field::code(command),
        ]);
    }
    let vars = params_text(plan.vars.iter().filter(|(_, value)| !value.is_null()));
    let vars = if vars.is_empty() {
        vars
    } else {
        format!("Vars: {vars}.")
    };
    vec![
        Block::section("Cases"),
        table.into_block(),
        Block::Text(vars),
    ]
}

/// The command line that asks for this run again.
fn command_line(state: &RunState) -> String {
    let (request, settings, usual) = (&state.request, &state.settings, Settings::default());
    let suite = match &request.suite.origin {
        Origin::BuiltIn(name) => name,
        Origin::File(path) => path
            .strip_prefix(&request.directory)
            .and_then(|rest| rest.strip_prefix(['/', '\\']))
            .unwrap_or(path),
        Origin::CommandLine | Origin::Unknown(_) => super::files::SUITE,
    };
    let mut words = Vec::from(["benchgate", "run", suite].map(str::to_owned));
    let mut flag = |name: &str, value: Option<String>| {
        let given = value.filter(|value| !value.is_empty());
        words.extend(
            given
                .into_iter()
                .flat_map(|value| [format!("--{name}"), value]),
        );
    };
    flag("targets", Some(request.targets.join(",")));
    flag("tools", Some(request.tools.join(",")));
    for (tool, path) in &request.bins {
        flag(
            "bin",
            Some(if tool.is_empty() {
                path.clone()
            } else {
                format!("{tool}={path}")
            }),
        );
    }
    for name in request.sets.keys() {
        flag(
            "set",
            state
                .plan
                .vars
                .get(name)
                .map(|value| format!("{name}={}", value_text(value))),
        );
    }
    flag("profile", state.selection.profile.clone());
    flag("metric", Some(request.judge.join(",")));
    flag("harness", request.harness.clone());
    flag("rounds", settings.rounds.map(|rounds| rounds.to_string()));
    let usual_most = if settings.max_time.is_some() {
        MOST_ROUNDS
    } else {
        usual.max_rounds
    };
    let has_gate = settings.max_slowdown.is_some() && state.baseline.is_none();
    if settings.until_decided || (has_gate && settings.runs_to_the_limit()) {
        flag(
            "max-rounds",
            (settings.max_rounds != usual_most).then(|| settings.max_rounds.to_string()),
        );
        flag(
            "max-time",
            settings
                .max_time
                .map(|seconds| format!("{}s", trimmed(seconds))),
        );
    }
    flag(
        "confidence",
        (settings.confidence != usual.confidence).then(|| trimmed(settings.confidence)),
    );
    flag(
        "margin",
        (settings.margin != usual.margin).then(|| format_percent(settings.margin)),
    );
    flag(
        "max-slowdown",
        settings
            .max_slowdown
            .filter(|_| has_gate)
            .map(format_percent),
    );
    flag(
        "undecided",
        (has_gate && settings.undecided != usual.undecided).then(|| settings.undecided.to_string()),
    );
    flag("seed", Some(settings.seed.to_string()));
    words.extend(settings.until_decided.then(|| "--until-decided".to_owned()));
    words.extend(request.duet.then(|| "--duet".to_owned()));
    words.extend(request.why.then(|| "--why".to_owned()));
    words.extend(settings.drop_os_cache.then(|| "--drop-os-cache".to_owned()));
    join_words(words)
}

pub fn reproduction(state: &RunState) -> Vec<Block> {
    let (confidence, margin) = (
        format_percent(state.settings.confidence),
        format_percent(state.settings.margin),
    );
    let resumed = match state.resumptions {
        0 => String::new(),
        count => format!(" The run was resumed {}.", counted(count as usize, "time")),
    };
    let pair = |(tool, target): &(ToolId, TargetId)| {
        Some(format!(
            "{} on {}",
            state.plan.tools.get(*tool)?.id,
            state.plan.targets.get(*target)?.id
        ))
    };
    let left_out = Vec::from_iter(state.selection.left_out.iter().filter_map(pair)).join(", ");
    let leave_out =
        (!left_out.is_empty()).then(|| format!("On the matrix screen, leave out {left_out}."));
    vec![
        Block::section("How to reproduce"),
        Block::Code(command_line(state)),
        Block::Text(leave_out.unwrap_or_default()),
        Block::Text(format!(
            "Measured by benchgate {}. The bundle holds the suite as it was run (suite.toml) and every sample \
             (benchmarks.json). The plan hash starts with {}.{resumed}",
            state.engine_version,
            &plan_hash(state)[..12],
        )),
        Block::Text(format!(
            "Each round runs every tool of a case once, in a new random order. No sample is dropped. The ratio is the \
             median of the rounds' ratios to the reference. Its {confidence} interval holds at whichever round the \
             run stops, for each comparison on its own. Tools are equivalent when the whole interval lies within \
             {margin}. The figures describe this host at that time."
        )),
        Block::text(
            if state
                .plan
                .groups
                .iter()
                .any(|group| group.design.has(Measure::Duets))
            {
                DUET_METHOD
            } else {
                ""
            },
        ),
    ]
}
