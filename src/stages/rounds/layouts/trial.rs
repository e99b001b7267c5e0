//! Whether a program does the same in another layout as it does as it was built.
//!
//! A layout is blamed only for what it does every time, and the build never does. Anything else is
//! the program's own, and stands: a flaky change must not be excused.

use anyhow::Context;

use super::entering::of_linking;
use super::failure::layouts_failed;
use crate::host::digest;
use crate::model::{CellState, FixedCause, FixedLayout, OUTPUT_BYTES};
use crate::stages::engine::{During, Engine};
use crate::stages::error::{CellError, StageResult, caught};
use crate::stages::rounds::runner::{CellRunner, UNTIMED};
use crate::stages::rounds::runs;
use crate::stages::rounds::side_layouts::UsualEnd;
use crate::stages::services::Services;

/// The runs after a first one of the build. Output that is a toss of a coin follows them once in 256 times, and
/// output that alternates never does.
const RUNS_TO_BLAME: [Files; 8] = [
    Files::InLayout,
    Files::AsBuilt,
    Files::AsBuilt,
    Files::InLayout,
    Files::InLayout,
    Files::AsBuilt,
    Files::InLayout,
    Files::AsBuilt,
];

/// A larger output is compared only by its size.
const MOST_BYTES_HASHED: u64 = 64 << 20;

/// How one run has gone.
struct Behaviour {
    /// Its exit code, unless it has failed.
    end: Result<i32, CellError>,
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

/// What the runs have shown of a program, once its layout is cleared.
struct Clearing {
    /// There is none if the build does not always end alike.
    usual: Option<UsualEnd>,
    /// The first failure of a run, which is then the program's own.
    failure: Option<CellError>,
    /// Those of one run.
    seconds: f64,
}

/// Tries the layout that stands against the build as it came, and gives the seconds of a run.
pub fn try_first_layout(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<f64> {
    let clearing = look_into(engine, services, runner)?;
    if let Some(side) = &mut runner.layouts {
        side.usual = clearing.usual;
    }

    // As in a warm-up, a failure counts unless the group has had all its rounds before.
    let cell = runner.source.cell;
    let state = engine.state();
    if let Some(error) = clearing.failure
        && !state.groups[state.plan.cells[cell].group].has_finished
    {
        engine.fail(cell, During::Runs, error)?;
        runner.layouts = None;
    }
    Ok(clearing.seconds)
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
    let cell = runner.source.cell;
    let measured = &engine.state().cells[cell];
    let has_failed_check = measured.failed_check().is_some();
    let is_unusual = side
        .usual
        .is_some_and(|usual| !has_ended_as(measured, usual));
    let has_newly_failed_check = has_failed_check && !side.has_own_failed_check;
    if measured.failure.is_none() && !has_newly_failed_check && !is_unusual {
        return Ok(());
    }

    if let Some(error) = look_into(engine, services, runner)?.failure {
        engine.fail(cell, During::Runs, error)?;
    }
    if engine.state().cells[cell].failure.is_some() {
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

/// Runs the build and the layout until the layout is cleared or to blame. A cleared one stands afterwards.
fn look_into(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
) -> StageResult<Clearing> {
    let built = run(engine, services, runner, Files::AsBuilt)?;
    let clearing = weigh_against(engine, services, runner, built)?;
    put_in_place(engine, runner, Files::InLayout)?;
    Ok(clearing)
}

fn weigh_against(
    engine: &mut Engine,
    services: &mut Services,
    runner: &mut CellRunner,
    built: Behaviour,
) -> StageResult<Clearing> {
    let mut clearing = Clearing {
        usual: None,
        failure: built.end.clone().err(),
        seconds: built.seconds,
    };
    let Ok(exit_code) = built.end else {
        return Ok(clearing);
    };

    let mut cause = FixedCause::OtherOutput;
    let mut is_output_steady = true;
    for files in RUNS_TO_BLAME {
        let next = run(engine, services, runner, files)?;
        let ends_alike = next.end.as_ref().is_ok_and(|code| *code == exit_code);
        let writes_alike = next.output == built.output;
        clearing.failure = clearing.failure.or(next.end.err());

        let is_cleared = match files {
            Files::AsBuilt if !ends_alike => return Ok(clearing),
            Files::AsBuilt => {
                is_output_steady &= writes_alike;
                !is_output_steady && cause == FixedCause::OtherOutput
            }
            Files::InLayout if ends_alike => writes_alike || !is_output_steady,
            Files::InLayout => {
                cause = FixedCause::OtherEnd;
                false
            }
        };
        if is_cleared {
            clearing.usual = Some(UsualEnd {
                exit_code,
                output_bytes: built.output.bytes.filter(|_| is_output_steady),
            });
            return Ok(clearing);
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
    let usual_bytes = traced.and_then(|run| run.output_bytes).unwrap_or(0);
    let is_hashed = is_compared && (1..=MOST_BYTES_HASHED).contains(&usual_bytes);
    let listing = is_hashed.then(|| folder.path().join("output"));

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

    let mut output = Written::default();
    if let Ok(ran) = &ran {
        output.bytes = ran.output_bytes.filter(|_| is_compared);
        output.sha256 = listing.and_then(|path| digest::of_file(&path).ok());
    }
    Ok(Behaviour {
        end: ran.map(|ran| ran.exit_code),
        output,
        seconds,
    })
}
