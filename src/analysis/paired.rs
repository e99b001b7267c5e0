//! From paired values to the estimate of a ratio. Every ratio that gets an interval comes from here.
//!
//! A round gives one pair, and so one ratio. The estimate is the median of those ratios. It is taken on
//! their logarithms, so that swapping the sides inverts it. Rounds that share a layout are not
//! independent, so they first become one ratio, by [`Paired::by_layout`].

use super::alpha::Alpha;
use super::running::RunningMedian;
use super::statistics::{
    bounding_rank, estimate_median, interval_rank, median, median_of_each_layout,
};
use crate::model::{Better, Estimate, Spacing, quotient};

/// Stands for the logarithm of a ratio to zero, so that medians can still be taken.
const LOG_OF_INFINITY: f64 = 100.0;

/// The values of a cell and of what it is set against, round by round.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub own: &'a [f64],
    pub theirs: &'a [f64],
}

impl Sides<'_> {
    /// How many rounds both sides have.
    pub fn rounds(self) -> usize {
        self.own.len().min(self.theirs.len())
    }

    pub fn pairs(self) -> impl Iterator<Item = (f64, f64)> {
        self.own.iter().copied().zip(self.theirs.iter().copied())
    }

    pub fn first(self, rounds: usize) -> Self {
        Self {
            own: &self.own[..rounds],
            theirs: &self.theirs[..rounds],
        }
    }

    /// The rounds that follow so many earlier ones.
    pub fn after(self, rounds: usize) -> Self {
        Self {
            own: &self.own[rounds..],
            theirs: &self.theirs[rounds..],
        }
    }

    pub fn median_difference(self) -> Option<f64> {
        let differences: Vec<f64> = self.pairs().map(|(own, theirs)| own - theirs).collect();
        median(&differences)
    }
}

/// Pairs that are not measured, but worked out from the samples of each round.
#[derive(Clone, Copy)]
pub struct Derived<'a> {
    pub rounds: usize,
    /// The cell's figure and what it is set against, in the round that follows so many earlier ones.
    pub pair: &'a dyn Fn(usize) -> (f64, f64),
}

impl Derived<'_> {
    /// The pairs of the rounds that follow so many earlier ones.
    pub fn pairs_after(self, rounds: usize) -> impl Iterator<Item = (f64, f64)> {
        (rounds..self.rounds).map(self.pair)
    }
}

/// One ratio for each round, or for each layout.
#[derive(Clone, Debug, Default)]
pub struct Paired {
    logarithms: Vec<f64>,
    may_be_zero: bool,
}

impl Paired {
    /// There is none if a value is missing or negative, or is a zero that the metric may not have.
    pub fn of(sides: Sides, may_be_zero: bool) -> Option<Self> {
        Self::of_pairs(sides.pairs(), may_be_zero)
    }

    /// Like [`Self::of`], for pairs that are in no series.
    pub fn of_pairs(pairs: impl Iterator<Item = (f64, f64)>, may_be_zero: bool) -> Option<Self> {
        let logarithms = pairs
            .map(|(own, theirs)| log_ratio(own, theirs, may_be_zero))
            .collect::<Option<_>>()?;
        Some(Self {
            logarithms,
            may_be_zero,
        })
    }

    /// Leaves out the pairs that have no ratio. That is for outlooks and pictures, and never for a verdict.
    pub fn of_usable(pairs: impl Iterator<Item = (f64, f64)>, may_be_zero: bool) -> Self {
        let logarithms = pairs
            .filter_map(|(own, theirs)| log_ratio(own, theirs, may_be_zero))
            .collect();
        Self {
            logarithms,
            may_be_zero,
        }
    }

    /// A cell against itself.
    pub fn level(rounds: usize, may_be_zero: bool) -> Self {
        Self {
            logarithms: vec![0.0; rounds],
            may_be_zero,
        }
    }

    pub fn rounds(&self) -> usize {
        self.logarithms.len()
    }

    /// One ratio for each layout: the median of those of its rounds.
    pub fn by_layout(self, spacing: Spacing) -> Self {
        if spacing.is_every_round() {
            return self;
        }
        self.with_logarithms(median_of_each_layout(&self.logarithms, spacing).into_iter())
    }

    /// Takes in further rounds of the same two sides.
    pub fn append(&mut self, more: Self) {
        self.logarithms.extend(more.logarithms);
        self.may_be_zero |= more.may_be_zero;
    }

    pub fn first(&self, rounds: usize) -> Self {
        self.with_logarithms(self.logarithms[..rounds].iter().copied())
    }

    /// In each round, this ratio over the other.
    pub fn over(&self, other: &Self) -> Self {
        let pairs = self.logarithms.iter().zip(&other.logarithms);
        self.with_logarithms(pairs.map(|(own, theirs)| own - theirs))
    }

    /// In each round, the ratio that lies halfway to this one.
    pub fn halfway(&self) -> Self {
        self.with_logarithms(self.logarithms.iter().map(|logarithm| logarithm / 2.0))
    }

    /// Every ratio, with this added to its logarithm.
    pub fn moved_by(&self, shift: f64) -> Self {
        self.with_logarithms(self.logarithms.iter().map(|logarithm| logarithm + shift))
    }

    /// Turned so that more is worse.
    pub fn as_worsening(&self, better: Better) -> Self {
        if better != Better::Higher {
            return self.clone();
        }
        self.with_logarithms(self.logarithms.iter().map(|logarithm| -logarithm))
    }

    /// In how many rounds the ratio was above this one.
    pub fn rounds_above(&self, ratio: f64) -> usize {
        let bound = ratio.ln();
        self.logarithms
            .iter()
            .filter(|logarithm| **logarithm > bound)
            .count()
    }

    /// After how many rounds the interval first lay at or under this ratio, if it ever did.
    pub fn rounds_until_within(&self, ratio: f64, alpha: Alpha) -> Option<usize> {
        let bound = ratio.ln();
        let mut above = 0;
        for (rounds, logarithm) in (1..).zip(&self.logarithms) {
            above += usize::from(*logarithm > bound);
            if above < interval_rank(rounds, alpha) {
                return Some(rounds);
            }
        }
        None
    }

    /// The median ratio, with its interval. There is none without a round.
    pub fn ratio(self, alpha: Alpha) -> Option<Estimate> {
        let may_be_zero = self.may_be_zero;
        let logarithm = self.logarithm(alpha)?;
        Some(from_logarithm(logarithm, may_be_zero))
    }

    /// The logarithm of the median ratio, on which scale the parts of a gap add up.
    pub fn logarithm(mut self, alpha: Alpha) -> Option<Estimate> {
        estimate_median(&mut self.logarithms, alpha)
    }

    /// Like [`Self::logarithm`], of this and a second reading of the same rounds.
    ///
    /// The two readings of a round are not independent, so together they weigh only as much as one. The mean of their
    /// signs scatters no more than a single sign does, which keeps the interval valid.
    pub fn logarithm_with(mut self, second: Self, alpha: Alpha) -> Option<Estimate> {
        let rounds = self.rounds().min(second.rounds());
        self.logarithms.truncate(rounds);
        self.logarithms.extend(&second.logarithms[..rounds]);

        let values = &mut self.logarithms;
        values.sort_unstable_by(f64::total_cmp);
        let interval = bounding_rank(rounds, alpha).map(|rank| {
            let beyond = 2 * (rank - 1);
            (values[beyond], values[values.len() - 1 - beyond])
        });
        let value = median(values)?;
        Some(Estimate { value, interval })
    }

    fn with_logarithms(&self, logarithms: impl Iterator<Item = f64>) -> Self {
        Self {
            logarithms: logarithms.collect(),
            may_be_zero: self.may_be_zero,
        }
    }
}

/// Gives what [`Paired::ratio`] gives, for sides that grow, without going over their earlier rounds again.
#[derive(Default)]
pub struct RunningPaired(RunningMedian);

impl RunningPaired {
    /// The sides must begin with the rounds that it has seen, and the other arguments must stay the same.
    pub fn ratio(&mut self, sides: Sides, may_be_zero: bool, alpha: Alpha) -> Option<Estimate> {
        self.ratio_with(sides.after(self.rounds()).pairs(), may_be_zero, alpha)
    }

    /// How many rounds it has seen.
    pub fn rounds(&self) -> usize {
        self.0.count()
    }

    /// Like [`Self::ratio`], given only the pairs that it has not seen.
    pub fn ratio_with(
        &mut self,
        new_pairs: impl Iterator<Item = (f64, f64)>,
        may_be_zero: bool,
        alpha: Alpha,
    ) -> Option<Estimate> {
        let Self(logarithms) = self;
        for (own, theirs) in new_pairs {
            logarithms.push(log_ratio(own, theirs, may_be_zero)?);
        }
        let logarithm = logarithms.estimate(alpha)?;
        Some(from_logarithm(logarithm, may_be_zero))
    }
}

fn log_ratio(own: f64, theirs: f64, may_be_zero: bool) -> Option<f64> {
    if may_be_zero && own >= 0.0 && theirs >= 0.0 {
        let logarithm = quotient(own, theirs).ln();
        return Some(logarithm.clamp(-LOG_OF_INFINITY, LOG_OF_INFINITY));
    }
    let ratio = own / theirs;
    if own > 0.0 && theirs > 0.0 && ratio.is_normal() {
        return Some(ratio.ln());
    }
    None
}

fn from_logarithm(estimate: Estimate, may_be_zero: bool) -> Estimate {
    let ratio_of = |logarithm: f64| {
        // A median may lie halfway to the stand-in for infinity.
        let is_infinite = may_be_zero && logarithm.abs() > 0.4 * LOG_OF_INFINITY;
        if is_infinite {
            (logarithm * f64::INFINITY).exp()
        } else {
            logarithm.exp()
        }
    };
    Estimate {
        value: ratio_of(estimate.value),
        interval: estimate
            .interval
            .map(|(low, high)| (ratio_of(low), ratio_of(high))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    const ALPHA: Alpha = Alpha::exactly(0.05);

    fn ratio_of(own: &[f64], theirs: &[f64], may_be_zero: bool) -> Option<Estimate> {
        Paired::of(Sides { own, theirs }, may_be_zero)?.ratio(ALPHA)
    }

    #[test]
    fn a_count_of_zero_is_a_figure() {
        let ratio = |own: f64, theirs: f64| ratio_of(&[own; 8], &[theirs; 8], true);
        assert_eq!(
            [ratio(0.0, 0.0), ratio(3.0, 0.0), ratio(0.0, 3.0)],
            [1.0, f64::INFINITY, 0.0].map(Estimate::exactly).map(Some)
        );
        assert_eq!([ratio(f64::NAN, 0.0), ratio(-1.0, 1.0)], [None; 2]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn swapping_the_tools_inverts_the_ratio(pairs in prop::collection::vec((0.001..10.0, 0.001..10.0), 1..60)) {
            let (tool, reference): (Vec<f64>, Vec<f64>) = pairs.into_iter().unzip();
            let forward = ratio_of(&tool, &reference, false).unwrap();
            let backward = ratio_of(&reference, &tool, false).unwrap();
            prop_assert!((forward.value * backward.value - 1.0).abs() < 1e-9);
            prop_assert_eq!(forward.interval.is_some(), tool.len() >= 8);
            if let (Some((low, high)), Some((_, other_high))) = (forward.interval, backward.interval) {
                prop_assert!(low <= forward.value && forward.value <= high);
                prop_assert!((low * other_high - 1.0).abs() < 1e-9);
            }
        }

        #[test]
        fn the_running_ratio_is_the_ratio_after_every_round(
            pairs in prop::collection::vec((0..40_u8, 0..40_u8), 1..60),
            may_be_zero: bool,
        ) {
            let (own, theirs): (Vec<f64>, Vec<f64>) =
                pairs.into_iter().map(|(own, theirs)| (f64::from(own), f64::from(theirs))).unzip();
            let mut running = RunningPaired::default();
            for rounds in 1..=own.len() {
                let sides = Sides { own: &own, theirs: &theirs }.first(rounds);
                let expected = ratio_of(sides.own, sides.theirs, may_be_zero);
                prop_assert_eq!(running.ratio(sides, may_be_zero, ALPHA), expected);
            }
        }
    }
}
