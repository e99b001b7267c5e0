//! The median and the interval of a series that grows, at a cost for each value that hardly grows with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::statistics::bounding_rank;
use crate::model::Estimate;

/// Maps the bits of a float to an integer of the same order, and back.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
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
        self.others.extend(self.smallest.pop().map(Reverse));
    }

    fn at(&mut self, rank: usize) -> Option<f64> {
        while self.smallest.len() < rank {
            self.smallest.push(self.others.pop()?.0);
        }
        self.smallest
            .peek()
            .map(|key| f64::from_bits(ordered(*key) as u64))
    }
}

/// In each pair, the second holds the values negated, and so counts from the top.
#[derive(Default)]
pub struct RunningMedian {
    count: usize,
    middles: [Ranked; 2],
    ends: [Ranked; 2],
}

impl RunningMedian {
    pub fn push(&mut self, value: f64) {
        self.count += 1;
        for [rising, falling] in [&mut self.middles, &mut self.ends] {
            rising.push(value);
            falling.push(-value);
        }
    }

    /// `alpha` must be the same every time.
    pub fn estimate(&mut self, alpha: f64) -> Option<Estimate> {
        let from_each_end = |[rising, falling]: &mut [Ranked; 2], rank| {
            Some((rising.at(rank)?, -falling.at(rank)?))
        };
        let (lower, upper) = from_each_end(&mut self.middles, self.count.div_ceil(2))?;
        let interval =
            bounding_rank(self.count, alpha).and_then(|rank| from_each_end(&mut self.ends, rank));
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

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_agrees_with_sorting_after_every_value(values in prop::collection::vec(-20..20, 1..80)) {
            let values = Vec::from_iter(values.into_iter().map(f64::from));
            let mut running = RunningMedian::default();
            for (index, value) in values.iter().enumerate() {
                running.push(*value);
                prop_assert_eq!(running.estimate(0.05), estimate_median(&mut values[..=index].to_vec(), 0.05));
            }
        }
    }
}
