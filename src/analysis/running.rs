//! The median and the interval of a series that grows, at a cost for each value that hardly grows with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::alpha::Alpha;
use super::statistics::bounding_rank;
use crate::model::Estimate;

/// Maps the bits of a float to an integer of the same order, and back.
fn ordered(bits: i64) -> i64 {
    let all_but_the_sign_if_negative = ((bits >> 63) as u64 >> 1) as i64;
    bits ^ all_but_the_sign_if_negative
}

/// Finds the k-th smallest value, for a k that never falls.
#[derive(Default)]
struct Ranked {
    smallest: BinaryHeap<i64>,
    others: BinaryHeap<Reverse<i64>>,
}

impl Ranked {
    fn push(&mut self, value: f64) {
        self.smallest.push(ordered(value.to_bits() as i64));
        if let Some(greatest) = self.smallest.pop() {
            self.others.push(Reverse(greatest));
        }
    }

    fn at(&mut self, rank: usize) -> Option<f64> {
        while self.smallest.len() < rank {
            let Reverse(next) = self.others.pop()?;
            self.smallest.push(next);
        }
        let key = *self.smallest.peek()?;
        Some(f64::from_bits(ordered(key) as u64))
    }
}

/// Finds the values at one rank from the bottom and from the top.
#[derive(Default)]
struct BothEnds {
    rising: Ranked,
    /// It holds the values negated, and so counts from the top.
    falling: Ranked,
}

impl BothEnds {
    fn push(&mut self, value: f64) {
        self.rising.push(value);
        self.falling.push(-value);
    }

    fn at(&mut self, rank: usize) -> Option<(f64, f64)> {
        let lower = self.rising.at(rank)?;
        let upper = -self.falling.at(rank)?;
        Some((lower, upper))
    }
}

/// The median of all the values that it was given, with its interval.
#[derive(Default)]
pub struct RunningMedian {
    count: usize,
    middle: BothEnds,
    interval: BothEnds,
}

impl RunningMedian {
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn push(&mut self, value: f64) {
        self.count += 1;
        self.middle.push(value);
        self.interval.push(value);
    }

    /// `alpha` must be the same every time.
    pub fn estimate(&mut self, alpha: Alpha) -> Option<Estimate> {
        let (lower, upper) = self.middle.at(self.count.div_ceil(2))?;
        let interval = bounding_rank(self.count, alpha).and_then(|rank| self.interval.at(rank));
        Some(Estimate {
            value: lower.midpoint(upper),
            interval,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::statistics::estimate_median;
    use crate::model::seeded;

    const ALPHA: Alpha = Alpha::exactly(0.05);

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_agrees_with_sorting_after_every_value(values in prop::collection::vec(-20..20, 1..80)) {
            let values = Vec::from_iter(values.into_iter().map(f64::from));
            let mut running = RunningMedian::default();
            for (index, value) in values.iter().enumerate() {
                running.push(*value);
                prop_assert_eq!(running.estimate(ALPHA), estimate_median(&mut values[..=index].to_vec(), ALPHA));
            }
        }
    }
}
