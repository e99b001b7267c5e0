//! Whether a side was stripped of its symbols. Beside such a side, every function of the other would seem to be new.

use indexmap::IndexMap;

use super::FEWEST_ROUNDS_TO_TELL;
use super::times::{Side, Times};
use crate::analysis::reason::Reason;
use crate::model::{CellId, Frame, FunctionRound, KERNEL, NAMELESS_CODE};

/// Past this share of its own code's time without a name, a side is taken to be stripped.
const STRIPPED_SHARE: f64 = 0.9;
/// Less than this share of a side's time shows nothing of its symbols.
const TELLING_SHARE: f64 = 0.05;

/// The seconds in each function's own code.
type Functions<'a> = IndexMap<&'a str, Times>;

/// The rounds, as they bear on the symbols of one side.
struct Symbols<'a> {
    rounds: &'a [&'a FunctionRound],
    functions: &'a Functions<'a>,
    side: Side,
}

/// There is a reason if either side is stripped.
pub fn lack_of_symbols(
    rounds: &[&FunctionRound],
    functions: &Functions,
    cells: [CellId; 2],
) -> Option<Reason> {
    let symbols = Side::BOTH.map(|side| Symbols {
        rounds,
        functions,
        side,
    });
    let sides = || symbols.iter().zip(cells);

    let stripped = sides().filter(|(symbols, _)| symbols.is_own_code_stripped());
    let stripped = Vec::from_iter(stripped.map(|(_, cell)| cell));
    if !stripped.is_empty() {
        return Some(Reason::NoSymbols {
            cells: stripped,
            installed_program: None,
        });
    }
    sides().find_map(|(symbols, cell)| {
        Some(Reason::NoSymbols {
            cells: vec![cell],
            installed_program: Some(symbols.stripped_counterpart()?.to_owned()),
        })
    })
}

/// The seconds of both sides in programs without symbols, whoever has built them.
pub fn time_without_symbols(rounds: &[&FunctionRound], functions: &Functions) -> f64 {
    let names = installed_programs(rounds).into_keys();
    names
        .chain([NAMELESS_CODE])
        .filter_map(|name| functions.get(name))
        .map(Times::total)
        .sum()
}

/// The installed program with the most time in nameless code, unless the project's own code has more.
pub fn chief_installed_program(rounds: &[&FunctionRound], functions: &Functions) -> Option<String> {
    let seconds_in = |name: &str| functions.get(name).map_or(0.0, Times::total);
    let programs = installed_programs(rounds).into_iter();
    let (name, program) =
        programs.max_by(|(left, _), (right, _)| seconds_in(left).total_cmp(&seconds_in(right)))?;
    (seconds_in(name) > seconds_in(NAMELESS_CODE)).then(|| program.to_owned())
}

/// The file name of each installed program without symbols, by the name that it has among the functions.
fn installed_programs<'a>(rounds: &[&'a FunctionRound]) -> IndexMap<&'a str, &'a str> {
    let frames = Side::BOTH.map(|side| frames_of(rounds, side));
    let frames = frames.into_iter().flatten();
    frames
        .filter_map(|frame| Some((frame.name.as_str(), frame.installed_program.as_deref()?)))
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

/// A short command has so few samples that a stray one can make up any share. That does not happen round after round.
fn is_steady(rounds: impl ExactSizeIterator<Item = bool>) -> bool {
    let all = rounds.len();
    let showing = rounds.filter(|shows| *shows).count();
    showing >= FEWEST_ROUNDS_TO_TELL && 2 * showing > all
}

impl<'a> Symbols<'a> {
    fn is_own_code_stripped(&self) -> bool {
        let Some(nameless) = self.functions.get(NAMELESS_CODE) else {
            return false;
        };
        // The loader may take most of a short program's time, and has names that the program lacks.
        let lacks_own_functions =
            !self.has_own_functions(self.side) && self.has_own_functions(self.side.other());
        let least_share = if lacks_own_functions {
            TELLING_SHARE
        } else {
            STRIPPED_SHARE
        };
        let is_nameless = nameless.total_of(self.side) > least_share * self.time_outside_kernel()
            && is_steady(nameless.of(self.side).iter().map(|seconds| *seconds > 0.0));
        is_nameless || self.replaces_named_functions(nameless)
    }

    /// The installed program that may be a stripped build of what the other side runs.
    fn stripped_counterpart(&self) -> Option<&'a str> {
        if self.has_own_functions(self.side) {
            return None;
        }
        let is_counterpart = |times: &Times| {
            times.total_of(self.side.other()) == 0.0 && self.replaces_named_functions(times)
        };
        let mut programs = installed_programs(self.rounds).into_iter();
        let (_, program) =
            programs.find(|(name, _)| self.functions.get(name).is_some_and(is_counterpart))?;
        Some(program)
    }

    fn has_own_functions(&self, side: Side) -> bool {
        let frames = frames_of(self.rounds, side);
        frames.iter().any(|frame| frame.is_own)
    }

    fn time_outside_kernel(&self) -> f64 {
        let functions = self.functions.iter().filter(|(name, _)| **name != KERNEL);
        functions.map(|(_, times)| times.total_of(self.side)).sum()
    }

    /// Whether this side has the nameless code in place of functions that only the other has.
    fn replaces_named_functions(&self, nameless: &Times) -> bool {
        let (side, other) = (self.side, self.side.other());
        let programs = installed_programs(self.rounds);
        let is_named =
            |name: &str| ![KERNEL, NAMELESS_CODE].contains(&name) && !programs.contains_key(name);
        let only_on_other_side: f64 = (self.functions.iter())
            .filter(|(name, times)| is_named(name) && times.total_of(side) == 0.0)
            .map(|(_, times)| times.total_of(other))
            .sum();

        let more_nameless = nameless.total_of(side) - nameless.total_of(other);
        let pairs = nameless.of(side).iter().zip(nameless.of(other));
        only_on_other_side > TELLING_SHARE * self.time_outside_kernel()
            && more_nameless > only_on_other_side / 2.0
            && is_steady(pairs.map(|(here, there)| here > there))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::why::by_function;
    use crate::model::{OfBoth, StackSample, Stacks};

    const CELL: CellId = CellId(0);
    const REFERENCE: CellId = CellId(1);

    /// Each word is one sample: `?` in the project's nameless code, `/name` in an installed program, and `_name` in a library.
    fn run(words: &str) -> Stacks {
        let sample = |word: &str| {
            let mut sample = StackSample::written(word, 1.0);
            if word == "?" {
                sample.frames = vec![Frame::named(NAMELESS_CODE)];
            } else if let Some(program) = word.strip_prefix('/') {
                sample.frames[0].is_own = false;
                sample.frames[0].installed_program = Some(program.to_owned());
            }
            sample
        };
        Stacks::of(&Vec::from_iter(words.split(' ').map(sample)))
    }

    fn lack_in(runs: &[[&str; 2]]) -> Option<Reason> {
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
        lack_of_symbols(&rounds, &by_function(&rounds), [CELL, REFERENCE])
    }

    fn stripped(runs: &[[&str; 2]]) -> Vec<CellId> {
        match lack_in(runs) {
            None => Vec::new(),
            Some(Reason::NoSymbols {
                cells,
                installed_program: None,
            }) => cells,
            Some(other) => panic!("{other:?}"),
        }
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
    fn a_short_stripped_program_is_known_beside_a_long_one() {
        let runs = [["? _load", "work work work work work _load"]; 3];
        assert_eq!(stripped(&runs), [CELL]);
    }

    #[test]
    fn an_installed_program_counts_only_in_place_of_named_functions_and_is_named() {
        let reason = Reason::NoSymbols {
            cells: vec![CELL],
            installed_program: Some("app".to_owned()),
        };
        assert_eq!(lack_in(&[["/app", "parse"]; 3]), Some(reason));
        for sides in [
            ["/grep", "/rg"],
            ["/sum /gzip", "/sum"],
            ["main /gzip", "main pack"],
            ["/dash /dash", "/dash hot"],
        ] {
            assert_eq!(lack_in(&[sides; 3]), None, "{sides:?}");
        }
        assert_eq!(stripped(&[["?", "/gzip"]; 3]), [CELL]);
    }
}
