//! "Environment": the host, the tools, the drives and the targets of a run.

use crate::model::{BYTES, Drive, Environment, Plan, format_value, grouped};
use crate::report::document::{Block, Field, Grid};

/// How many digits of a binary's hash are shown.
const HASH_DIGITS: usize = 12;

pub fn environment(host: &Environment, plan: &Plan) -> Vec<Block> {
    let mut blocks = vec![
        Block::section("Environment"),
        machine(host).into_block(),
        Block::list(host.noise.clone()),
    ];

    let tables = [
        ("Tool versions", tools(plan)),
        ("Drives", drives(&host.drives)),
        ("Targets", targets(plan)),
    ];
    for (title, table) in tables {
        if !table.rows.is_empty() {
            blocks.push(Block::Subsection(title.to_owned()));
            blocks.push(table.into_block());
        }
    }
    blocks
}

/// A row for each fact that is known of the host.
fn machine(host: &Environment) -> Grid {
    let system = format!(
        "{} {}",
        host.os.as_ref().unwrap_or(&host.platform),
        host.architecture
    );
    let frequency = host
        .cpu_power
        .reported_frequency_khz
        .map(|kilohertz| format!("{} MHz", kilohertz / 1000));
    let power = host
        .cpu_power
        .ac_online
        .map(|is_online| if is_online { "mains" } else { "battery" });
    let load = host.load_average.map(|load| format!("{load:.2}"));
    let privileges = if host.elevated {
        "elevated"
    } else {
        "an ordinary user's"
    };
    let facts = [
        ("Host", Some(host.host_name.clone())),
        ("System", Some(system)),
        ("Kernel", host.kernel.clone()),
        ("CPU", host.cpu_model.clone()),
        ("Logical CPUs", Some(host.logical_cpu_count.to_string())),
        ("Memory", host.memory_total_bytes.map(size)),
        ("Governor", host.cpu_power.governor.clone()),
        ("Reported frequency", frequency),
        ("Power", power.map(str::to_owned)),
        ("Load average at the start", load),
        ("Privileges", Some(privileges.to_owned())),
    ];

    let mut table = Grid::new(&["Property", "Value"]);
    for (name, value) in facts {
        if let Some(value) = value
            && !value.is_empty()
        {
            table.push([name.to_owned(), value]);
        }
    }
    table
}

fn tools(plan: &Plan) -> Grid {
    let mut table = Grid::new(&["Tool", "Version", "Binary", "SHA-256", "Note"]);
    for tool in &plan.tools {
        let hash = tool.sha256.as_deref().unwrap_or_default();
        let short_hash: String = hash.chars().take(HASH_DIGITS).collect();
        let note = tool.availability.reason().map(str::to_owned);
        table.push([
            tool.id.clone().into(),
            tool.version.clone().into(),
            Field::code(tool.path.as_deref().unwrap_or_default()),
            Field::code(&short_hash),
            note.into(),
        ]);
    }
    table
}

fn drives(drives: &[Drive]) -> Grid {
    let mut table =
        Grid::new(&["Mount point", "File system", "Kind"]).then_figures(&["Size", "Free"]);
    for drive in drives {
        table.push([
            Field::code(&drive.mount_point),
            drive.filesystem.clone().into(),
            drive.kind.clone().into(),
            drive.total_bytes.map(size).into(),
            drive.free_bytes.map(size).into(),
        ]);
    }
    table
}

fn targets(plan: &Plan) -> Grid {
    let mut table = Grid::new(&["Target", "Path"]).then_figures(&["Records"]);
    for target in &plan.targets {
        let records = target.records.map(|records| grouped(records as f64));
        table.push([
            target.id.clone().into(),
            Field::code(&target.paths.join(", ")),
            records.into(),
        ]);
    }
    table
}

fn size(bytes: u64) -> String {
    format_value(bytes as f64, BYTES)
}
