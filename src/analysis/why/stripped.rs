//! Whether a side was stripped of its symbols. Beside such a side, every function of the other would seem to be new.

use indexmap::IndexMap;

use super::times::Times;
use crate::model::{CellId, KERNEL, NAMELESS_CODE};

/// Past this share of its own code's time without a name, a side is taken to be stripped.
const STRIPPED_SHARE: f64 = 0.9;

pub fn stripped_sides(
    functions: &IndexMap<&str, Times>,
    cell: CellId,
    reference: CellId,
) -> Vec<CellId> {
    let of_cell = |times: &Times| times.own.iter().sum();
    let of_reference = |times: &Times| times.theirs.iter().sum();

    let mut stripped = Vec::new();
    if is_stripped(functions, of_cell, of_reference) {
        stripped.push(cell);
    }
    if is_stripped(functions, of_reference, of_cell) {
        stripped.push(reference);
    }
    stripped
}

/// Whether nearly all of a side's code has no name, or it has nameless code in place of the other side's functions.
fn is_stripped(
    functions: &IndexMap<&str, Times>,
    on_side: fn(&Times) -> f64,
    on_other_side: fn(&Times) -> f64,
) -> bool {
    let Some(nameless) = functions.get(NAMELESS_CODE) else {
        return false;
    };

    let mut whole = 0.0;
    let mut only_on_other_side = 0.0;
    for (name, times) in functions {
        if *name == KERNEL {
            continue;
        }
        whole += on_side(times);
        if on_side(times) == 0.0 {
            only_on_other_side += on_other_side(times);
        }
    }

    let more_nameless = on_side(nameless) - on_other_side(nameless);
    let is_replaced = only_on_other_side > whole / 20.0 && more_nameless > only_on_other_side / 2.0;
    on_side(nameless) > STRIPPED_SHARE * whole || is_replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stripped(nameless: [f64; 2], parse: [f64; 2]) -> Vec<CellId> {
        let seconds = [
            (NAMELESS_CODE, nameless),
            ("parse", parse),
            ("memcpy", [7.0, 7.0]),
        ];
        let functions = seconds.map(|(name, [own, theirs])| {
            (
                name,
                Times {
                    own: vec![own],
                    theirs: vec![theirs],
                },
            )
        });
        stripped_sides(&IndexMap::from(functions), CellId(0), CellId(1))
    }

    #[test]
    fn a_stripped_side_is_known_even_when_most_of_its_time_is_in_a_library() {
        assert_eq!(stripped([3.0, 0.1], [0.0, 3.0]), [CellId(0)]);
        assert_eq!(stripped([0.1, 3.0], [3.0, 0.0]), [CellId(1)]);
        assert_eq!(stripped([3.0, 0.1], [3.0, 3.0]), []);
    }
}
