//! Whether a side was stripped of its symbols. Beside such a side, every function of the other would seem to be new.

use indexmap::{IndexMap, IndexSet};

use super::FEWEST_ROUNDS_TO_TELL;
use super::times::{Side, Times};
use crate::model::{CellId, Frame, FunctionRound, KERNEL, NAMELESS_CODE};

/// Past this share of its own code's time without a name, a side is taken to be stripped.
const STRIPPED_SHARE: f64 = 0.9;

/// The seconds in each function's own code.
type Functions<'a> = IndexMap<&'a str, Times>;

pub fn stripped_sides(
    rounds: &[&FunctionRound],
    functions: &Functions,
    cells: [CellId; 2],
) -> Vec<CellId> {
    let sides = Side::BOTH.into_iter().zip(cells);
    sides
        .filter(|(side, _)| is_stripped(rounds, functions, *side))
        .map(|(_, cell)| cell)
        .collect()
}

/// The names that stand for programs without symbols which the project did not build.
pub fn foreign_programs<'a>(rounds: &[&'a FunctionRound]) -> IndexSet<&'a str> {
    let frames = Side::BOTH.map(|side| frames_of(rounds, side));
    let programs = frames.into_iter().flatten();
    programs
        .filter(|frame| frame.is_foreign_program)
        .map(|frame| frame.name.as_str())
        .collect()
}

fn frames_of<'a>(rounds: &[&'a FunctionRound], side: Side) -> Vec<&'a Frame> {
    let stacks = rounds.iter().filter_map(|round| round.stacks.as_ref());
    stacks
        .flat_map(|both| match side {
            Side::Own => &both.own.frames,
            Side::Theirs => &both.theirs.frames,
        })
        .collect()
}

/// The time in such code as may be the side's own, without its names. An installed program may be that, unless the other
/// side runs it too, or this one has shown functions of its own.
fn nameless_times(rounds: &[&FunctionRound], functions: &Functions, side: Side) -> Times {
    let has_own_functions = frames_of(rounds, side).iter().any(|frame| frame.is_own);
    let programs = foreign_programs(rounds).into_iter();
    let installed = programs
        .filter_map(|name| functions.get(name))
        .filter(|times| !has_own_functions && times.total_of(side.other()) == 0.0);

    let mut nameless = Times::none_in(rounds.len());
    for times in installed.chain(functions.get(NAMELESS_CODE)) {
        nameless.add(times);
    }
    nameless
}

/// A short command has so few samples that a stray one can make up any share. That does not happen round after round.
fn is_steady(rounds: impl ExactSizeIterator<Item = bool>) -> bool {
    let all = rounds.len();
    let showing = rounds.filter(|shows| *shows).count();
    showing >= FEWEST_ROUNDS_TO_TELL && 2 * showing > all
}

/// Whether nearly all of a side's code has no name, or it has nameless code in place of the other side's functions.
fn is_stripped(rounds: &[&FunctionRound], functions: &Functions, side: Side) -> bool {
    let other = side.other();
    let mut whole = 0.0;
    let mut only_on_other_side = 0.0;
    for (name, times) in functions {
        if *name == KERNEL {
            continue;
        }
        whole += times.total_of(side);
        if times.total_of(side) == 0.0 {
            only_on_other_side += times.total_of(other);
        }
    }

    let nameless = nameless_times(rounds, functions, side);
    let is_nearly_all = nameless.total_of(side) > STRIPPED_SHARE * whole
        && is_steady(nameless.of(side).iter().map(|seconds| *seconds > 0.0));

    let more_nameless = nameless.total_of(side) - nameless.total_of(other);
    let pairs = nameless.of(side).iter().zip(nameless.of(other));
    let is_replaced = only_on_other_side > whole / 20.0
        && more_nameless > only_on_other_side / 2.0
        && is_steady(pairs.map(|(here, there)| here > there));
    is_nearly_all || is_replaced
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::why::by_function;
    use crate::model::{OfBoth, StackSample, Stacks};

    const CELL: CellId = CellId(0);
    const REFERENCE: CellId = CellId(1);

    /// Each word is one sample: `?` in the project's nameless code, `(name)` in a foreign program, and `_name` in a library.
    fn run(words: &str) -> Stacks {
        let sample = |word: &str| {
            let mut sample = StackSample::written(word, 1.0);
            if word == "?" {
                sample.frames = vec![Frame::named(NAMELESS_CODE)];
            } else if word.starts_with('(') {
                sample.frames[0].is_own = false;
                sample.frames[0].is_foreign_program = true;
            }
            sample
        };
        Stacks::of(&Vec::from_iter(words.split(' ').map(sample)))
    }

    fn stripped(runs: &[[&str; 2]]) -> Vec<CellId> {
        let round = |sides: &[&str; 2]| {
            let stacks = OfBoth::from(sides.map(run));
            FunctionRound {
                own: stacks.own.function_times(),
                theirs: stacks.theirs.function_times(),
                stacks: Some(stacks),
                ..FunctionRound::default()
            }
        };
        let rounds = Vec::from_iter(runs.iter().map(round));
        let rounds = Vec::from_iter(&rounds);
        stripped_sides(&rounds, &by_function(&rounds), [CELL, REFERENCE])
    }

    #[test]
    fn a_stripped_side_is_known_even_when_most_of_its_time_is_in_a_library() {
        let [without, with] = ["? _copy _copy", "parse _copy _copy"];
        assert_eq!(stripped(&[[without, with]; 3]), [CELL]);
        assert_eq!(stripped(&[[with, without]; 3]), [REFERENCE]);
        assert_eq!(stripped(&[["? parse _copy", with]; 3]), []);
        assert_eq!(stripped(&[["?", "?"]; 3]), [CELL, REFERENCE]);
    }

    #[test]
    fn stray_samples_of_a_short_command_do_not_make_it_stripped() {
        let [stray, plain] = [["? hot", "hot _load"], ["hot", "hot"]];
        assert_eq!(stripped(&[stray, plain, plain]), []);
        assert_eq!(stripped(&[stray, stray]), []);
        assert_eq!(
            stripped(&[stray, plain, stray, plain, stray, plain, plain]),
            []
        );
        assert_eq!(stripped(&[stray, stray, plain, stray]), [CELL]);
    }

    #[test]
    fn an_installed_program_is_a_stripped_side_only_if_it_stands_for_that_side() {
        assert_eq!(stripped(&[["(app)", "parse"]; 3]), [CELL]);
        assert_eq!(stripped(&[["(grep)", "(rg)"]; 3]), [CELL, REFERENCE]);
        assert_eq!(stripped(&[["main (gzip)", "main pack"]; 3]), []);
        assert_eq!(stripped(&[["(dash) (dash)", "(dash) hot"]; 3]), []);
    }
}
