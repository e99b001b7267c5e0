//! Measures benchgate against its speed targets, in alternation with hyperfine. Linux only.
//!
//! `cargo bench --bench targets -- [NAME...] [--quick]`. `HYPERFINE` names a hyperfine 2 that is not on the PATH.
//! `BENCHGATE` names another build to measure. `--quick` only shows that the benchmark works: its figures mean nothing.

#[cfg(target_os = "linux")]
mod bench;
#[cfg(target_os = "linux")]
mod bisecting;
#[cfg(target_os = "linux")]
mod builds;
#[cfg(target_os = "linux")]
mod dashboard;
#[cfg(target_os = "linux")]
mod findings;
#[cfg(target_os = "linux")]
mod gate;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod opening;
#[cfg(target_os = "linux")]
mod overhead;
#[cfg(target_os = "linux")]
mod passes;
#[cfg(target_os = "linux")]
mod projects;
#[cfg(target_os = "linux")]
mod resources;
#[cfg(target_os = "linux")]
mod scaling;
#[cfg(target_os = "linux")]
mod sensitivity;
#[cfg(target_os = "linux")]
mod winners;
#[cfg(target_os = "linux")]
mod workloads;

#[cfg(not(target_os = "linux"))]
fn main() -> anyhow::Result<()> {
    anyhow::bail!("this benchmark reads /proc, so it runs on Linux only")
}

#[cfg(target_os = "linux")]
fn main() -> anyhow::Result<std::process::ExitCode> {
    use std::process::{Command, ExitCode};

    use bench::Bench;

    type Part = fn(&Bench) -> anyhow::Result<()>;
    const PARTS: [(&str, Part); 15] = [
        ("sensitivity", sensitivity::sensitivity),
        ("gate", gate::gate),
        ("passes", passes::passes),
        ("findings", findings::findings),
        ("bisecting", bisecting::bisecting),
        ("builds", builds::builds),
        ("winners", winners::false_winners),
        ("overhead", overhead::overhead),
        ("traffic", dashboard::traffic),
        ("dashboard", dashboard::disturbance),
        ("growth", dashboard::growth),
        ("default", dashboard::default_run),
        ("opening", opening::opening),
        ("scaling", scaling::scaling),
        ("resources", resources::resources),
    ];

    let (flags, mut names): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with('-'));
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    // `cargo test --all-targets` runs this program too, without `--bench`.
    if !has("--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let known = PARTS.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        anyhow::bail!(
            "there is no part `{name}`. Choose from {}.",
            known.join(", ")
        );
    }
    if names.is_empty() {
        names = known.map(str::to_owned).into();
    }
    let mut all_met = true;
    for (name, part) in PARTS
        .iter()
        .filter(|(name, _)| names.iter().any(|chosen| chosen == name))
    {
        all_met &= if has("--here") {
            println!("\n{name}");
            let bench = Bench::new(has("--quick"))?;
            part(&bench)?;
            bench.all_met()
        } else {
            // A child's peak memory starts from its parent's, so each part gets a fresh process. Cargo's library
            // path would make every command search it.
            let mut fresh = Command::new(std::env::current_exe()?);
            fresh
                .args(&flags)
                .args(["--here", name])
                .env_remove("LD_LIBRARY_PATH")
                .status()?
                .success()
        };
    }
    Ok(if all_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
