//! The waits of all rounds, sorted into kinds that mean the same on both sides.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::times::{Side, Times};
use crate::model::{OfBoth, Wait, WaitObject};

/// A file with less than this share of its call's time is not named.
const SMALLEST_SHARE: f64 = 0.1;

/// A system call, and what it is made on.
pub(super) type Kind<'a> = (&'a str, &'a WaitObject);

/// One kind of wait, round by round.
pub(super) struct Tally {
    pub seconds: Times,
    pub counts: Times,
}

fn tally<'a>(
    rounds: &[&'a OfBoth<Vec<Wait>>],
    kind_of: impl Fn(Kind<'a>) -> Kind<'a>,
) -> IndexMap<Kind<'a>, Tally> {
    let none = || Tally {
        seconds: Times::none_in(rounds.len()),
        counts: Times::none_in(rounds.len()),
    };
    let mut kinds = IndexMap::new();
    for (round, both) in rounds.iter().enumerate() {
        for (side, waits) in Side::BOTH.into_iter().zip(both.each()) {
            for wait in waits {
                let tally = kinds
                    .entry(kind_of((&wait.call, &wait.object)))
                    .or_insert_with(none);
                tally.seconds.on(side)[round] += wait.seconds;
                tally.counts.on(side)[round] += wait.count as f64;
            }
        }
    }
    kinds
}

/// Whether most rounds of the cell have it, and whether most of the reference's do.
fn presence(tally: &Tally) -> [bool; 2] {
    [&tally.counts.own, &tally.counts.theirs]
        .map(|counts| 2 * counts.iter().filter(|count| **count > 0.0).count() > counts.len())
}

/// A file is named only if it matters, keeps its name from run to run, and does not merely take the place of another.
pub(super) fn by_kind<'a>(rounds: &[&'a OfBoth<Vec<Wait>>]) -> IndexMap<Kind<'a>, Tally> {
    let exact = tally(rounds, |kind| kind);
    let mut named = HashSet::new();
    for (kind @ (call, _), own) in &exact {
        let of_call = || {
            exact
                .iter()
                .filter(|((other, _), _)| other == call)
                .map(|(_, tally)| tally)
        };
        let least = SMALLEST_SHARE * of_call().map(|tally| tally.seconds.total()).sum::<f64>();
        let [is_on_cell, is_on_reference] = presence(own);
        let has_counterpart = is_on_cell != is_on_reference
            && of_call().any(|other| {
                presence(other) == [is_on_reference, is_on_cell] && other.seconds.total() >= least
            });

        if own.seconds.total() >= least && (is_on_cell || is_on_reference) && !has_counterpart {
            named.insert(*kind);
        }
    }

    tally(rounds, |kind @ (call, object)| match object {
        WaitObject::File(_) if !named.contains(&kind) => (call, &WaitObject::Files),
        _ => kind,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(files_in_round: impl Fn(usize) -> [String; 2]) -> Vec<WaitObject> {
        let synced = |file| {
            vec![Wait {
                call: "fsync".into(),
                object: WaitObject::File(file),
                count: 1,
                seconds: 1.0,
            }]
        };
        let rounds =
            Vec::from_iter((0..4).map(|round| OfBoth::from(files_in_round(round).map(synced))));
        by_kind(&Vec::from_iter(&rounds))
            .keys()
            .map(|(_, object)| (*object).clone())
            .collect()
    }

    #[test]
    fn a_file_is_named_only_if_its_name_is_steady() {
        assert_eq!(
            kinds(|_| ["a.db", "a.db"].map(String::from)),
            [WaitObject::File("a.db".into())]
        );
        assert_eq!(
            kinds(|_| ["new.db", "old.db"].map(String::from)),
            [WaitObject::Files]
        );
        assert_eq!(
            kinds(|round| [format!("a{round}"), format!("b{round}")]),
            [WaitObject::Files]
        );
    }
}
