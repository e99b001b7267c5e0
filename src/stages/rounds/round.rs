//! One round of a group: its number, and the order that chance gives its cells.

use crate::model::GroupId;

/// The timed round that is being played.
pub struct Round {
    pub group: GroupId,
    /// The first is 1.
    pub number: u32,
    /// The positions of the group's runners, in the order in which they run.
    pub order: Vec<usize>,
    /// For whatever else is left to chance in the round.
    pub chance: fastrand::Rng,
}

impl Round {
    pub fn new(seed: u64, group: GroupId, number: u32, runners: usize) -> Self {
        let mut chance = chance_in(seed, group, number);
        let mut order: Vec<usize> = (0..runners).collect();
        chance.shuffle(&mut order);
        Self {
            group,
            number,
            order,
            chance,
        }
    }
}

/// The chance in a round depends on nothing but these, so a resumed run has the order of an unbroken one.
pub fn chance_in(seed: u64, group: GroupId, round: u32) -> fastrand::Rng {
    let mut stirred = seed;
    for value in [u64::from(group.0), u64::from(round), 0] {
        stirred = fastrand::Rng::with_seed(stirred).u64(..) ^ value;
    }
    fastrand::Rng::with_seed(stirred)
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn order_of(seed: u64, group: GroupId, round: u32, cells: usize) -> Vec<usize> {
        Round::new(seed, group, round, cells).order
    }

    #[test]
    fn each_order_is_about_as_likely_as_any_other() {
        for seed in 0..4 {
            let mut counts: HashMap<Vec<usize>, u32> = HashMap::new();
            for round in 1..=6000 {
                *counts
                    .entry(order_of(seed, GroupId(0), round, 3))
                    .or_default() += 1;
            }
            assert_eq!(counts.len(), 6);
            assert!(
                counts.values().all(|count| (880..1120).contains(count)),
                "{counts:?}"
            );
        }
    }

    #[test]
    fn the_seed_and_the_group_both_change_the_order() {
        let orders = |seed, group| {
            Vec::from_iter((1..=20).map(|round| order_of(seed, GroupId(group), round, 4)))
        };
        assert_ne!(orders(1, 0), orders(2, 0));
        assert_ne!(orders(1, 0), orders(1, 1));
    }
}
