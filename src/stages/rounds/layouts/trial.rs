//! Whether a program does the same in another layout as it does as it was built.
//!
//! A layout is blamed only for what it does every time, and the build never does. Anything else is
//! the program's own, and stands: a flaky change must not be excused.

use anyhow::Context;

use super::entering::of_linking;
use super::failure::layouts_failed;
use crate::host::digest;
use crate::model::{CellState, FixedCause, FixedLayout, OUTPUT_BYTES};
use crate::stages::engine::Engine;
use crate::stages::error::{StageResult, caught};
use crate::stages::rounds::runner::{CellRunner, UNTIMED};
use crate::stages::rounds::runs;
use crate::stages::rounds::side_layouts::UsualEnd;
use crate::stages::services::Services;

/// Output that is a toss of a coin differs so often in a row once in 256 times.
const RUNS_TO_BLAME: usize = 4;

/// A larger output is compared only by its size.
const MOST_BYTES_HASHED: u64 = 64 << 20;

/// How one run has gone.
struct Behaviour {
    /// There is none if it has failed.
    exit_code: Option<i32>,
    output: Written,
    seconds: f64,
}

/// As much as is known of a run's output.
#[derive(Default, PartialEq)]
struct Written {
    bytes: Option<u64>,
    sha256: Option<String>,
}

/// Which files a run has.
#[derive(Clone, Copy)]
enum Files {
    AsBuilt,
    InLayout,
}

/// Tries the layout that stands against the build as it came, and gives the seconds of a run.
pub fn try_first_layout(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<f64> {
    let (usual, seconds) = look_into(engine, services, runner)?;
    if let Some(side) = &mut runner.layouts {
        side.usual = usual;
    }
    Ok(seconds)
}

/// Ends the layouts if the present one is to blame for how the cell's latest round has gone.
pub fn review(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult {
    let Some(side) = &runner.layouts else {
        return Ok(());
    };
    let measured = &engine.state().cells[runner.source.cell];
    let has_failed = measured.failure.is_some();
    let has_failed_check = measured.failed_check().is_some();
    let is_unusual = side
        .usual
        .is_some_and(|usual| !has_ended_as(measured, usual));
    let has_newly_failed_check = has_failed_check && !side.has_own_failed_check;
    if !has_failed && !has_newly_failed_check && !is_unusual {
        return Ok(());
    }

    look_into(engine, services, runner)?;
    if has_failed {
        runner.layouts = None;
    } else if let Some(side) = &mut runner.layouts {
        side.has_own_failed_check = has_failed_check;
        side.usual.take_if(|_| is_unusual);
    }
    Ok(())
}

fn has_ended_as(measured: &CellState, usual: UsualEnd) -> bool {
    let latest = measured.exit_codes.last();
    let of_this_round = latest.filter(|(round, _)| *round as usize == measured.rounds());
    let exit_code = of_this_round.map_or(0, |(_, code)| *code);

    let bytes = measured
        .series(OUTPUT_BYTES)
        .last()
        .filter(|bytes| bytes.is_finite());
    let mut sizes = bytes.zip(usual.output_bytes).into_iter();
    exit_code == usual.exit_code && sizes.all(|(bytes, usual)| *bytes == usual as f64)
}

/// Runs the build and the layout in turns, until the layout is cleared or to blame. Gives how the build usually
/// ends, and the seconds of a run. The layout stands afterwards.
fn look_into(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<(Option<UsualEnd>, f64)> {
    let built = run(engine, services, runner, Files::AsBuilt)?;
    let usual = weigh_against(engine, services, runner, &built)?;
    put_in_place(engine, runner, Files::InLayout)?;
    Ok((usual, built.seconds))
}

fn weigh_against(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    built: &Behaviour,
) -> StageResult<Option<UsualEnd>> {
    let Some(exit_code) = built.exit_code else {
        return Ok(None);
    };
    let mut usual = UsualEnd {
        exit_code,
        output_bytes: built.output.bytes,
    };

    let mut cause = FixedCause::OtherOutput;
    let mut is_output_steady = true;
    for _ in 0..RUNS_TO_BLAME {
        let relinked = run(engine, services, runner, Files::InLayout)?;
        let ends_alike = relinked.exit_code == built.exit_code;
        if ends_alike && (!is_output_steady || relinked.output == built.output) {
            return Ok(Some(usual));
        }

        let again = run(engine, services, runner, Files::AsBuilt)?;
        if again.exit_code != built.exit_code {
            return Ok(None);
        }
        if again.output != built.output {
            is_output_steady = false;
            usual.output_bytes = None;
        }

        if !ends_alike {
            cause = FixedCause::OtherEnd;
        } else if !is_output_steady {
            return Ok(Some(usual));
        }
    }
    layouts_failed(FixedLayout::because(cause))
}

fn put_in_place(engine: &mut Engine, runner: &mut CellRunner, files: Files) -> StageResult {
    let Some(side) = &mut runner.layouts else {
        return Ok(());
    };
    let placed = match files {
        Files::AsBuilt => side.relinker.put_back(),
        Files::InLayout => side.stand_in(),
    };
    of_linking(engine, placed)
}

fn run(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    files: Files,
) -> StageResult<Behaviour> {
    put_in_place(engine, runner, files)?;
    let workspace = engine.resolver().workspace_folder();
    let folder = workspace
        .temporary_subfolder()
        .context("cannot make a folder for outputs")?;

    // What a harness prints is its figures, which no two runs share.
    let is_compared = runner.source.case.harness.is_none();
    let traced = engine.state().cells[runner.source.cell].traced_run.as_ref();
    let is_small = traced
        .and_then(|run| run.output_bytes)
        .is_some_and(|bytes| bytes <= MOST_BYTES_HASHED);
    let listing = (is_compared && is_small).then(|| folder.path().join("output"));

    let mut seconds = 0.0;
    let ran = caught(
        runner.around(engine, services, UNTIMED, |runner, engine, services| {
            let began = engine.controls.clock.now();
            let ran = runs::between_hooks(engine, services, runner, listing.as_deref(), |_| {});
            seconds = engine.controls.clock.since(began).as_secs_f64();
            ran
        }),
    )?;
    if runner
        .layouts
        .as_ref()
        .is_some_and(|side| side.relinker.is_overwritten())
    {
        return layouts_failed(FixedLayout::because(FixedCause::MadeByRun));
    }

    let mut behaviour = Behaviour {
        exit_code: None,
        output: Written::default(),
        seconds,
    };
    if let Ok(ran) = ran {
        behaviour.exit_code = Some(ran.exit_code);
        behaviour.output.bytes = ran.output_bytes.filter(|_| is_compared);
        behaviour.output.sha256 = listing.and_then(|path| digest::of_file(&path).ok());
    }
    Ok(behaviour)
}
