//! How far a candidate lies past the midpoint of the ends, as a logarithm.
//!
//! The mean of the two ends is the steadiest thing to set a candidate against, as long as only noise moves them. But
//! layouts give many a program just two or three speeds. The mean of two such draws then seldom meets a third, while
//! any one draw often does. So across layouts a candidate is also set against each end by itself.

use crate::analysis::alpha::Alpha;
use crate::analysis::paired::Paired;
use crate::model::Estimate;

/// The ratios of a candidate's group, turned so that more is worse.
pub struct CandidateRounds<'a> {
    /// The candidate over the good end, or over where it parted from that.
    pub over_start: &'a Paired,
    /// One that lacks some of the good end's history cannot be set against the bad end.
    pub over_bad: Option<&'a Paired>,
    /// The bad end over the good one.
    pub gap: &'a Paired,
}

/// Each round has a midpoint of its own.
pub fn past_mean_of_ends(over_start: &Paired, gap: &Paired, alpha: Alpha) -> Option<Estimate> {
    over_start.over(&gap.halfway()).logarithm(alpha)
}

impl CandidateRounds<'_> {
    /// The narrower of the two estimates. `whole_gap` is the logarithm of the gap, from all groups of the search.
    pub fn past_midpoint_in_layouts(&self, whole_gap: f64, alpha: Alpha) -> Option<Estimate> {
        let alpha = alpha.for_each_weighing();
        let by_each_end = self.past_each_end(whole_gap, alpha)?;
        let by_their_mean = past_mean_of_ends(self.over_start, self.gap, alpha)?;
        if width(by_their_mean) < width(by_each_end) {
            return Some(by_their_mean);
        }
        Some(by_each_end)
    }

    /// An error in the gap moves the two readings apart, and leaves their middle where it is.
    fn past_each_end(&self, whole_gap: f64, alpha: Alpha) -> Option<Estimate> {
        let from_start = self.over_start.moved_by(-whole_gap / 2.0);
        match self.over_bad {
            Some(over_bad) => from_start.logarithm_with(over_bad.moved_by(whole_gap / 2.0), alpha),
            None => from_start.logarithm(alpha),
        }
    }
}

fn width(estimate: Estimate) -> f64 {
    estimate
        .interval
        .map_or(f64::INFINITY, |(low, high)| high - low)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALPHA: Alpha = Alpha::exactly(0.05);
    const GAP: f64 = 0.03;
    const TRIES: usize = 100;
    const LAYOUTS: usize = 80;

    /// Half of all layouts cost 7%, as they do in a bytecode interpreter.
    const TWO_SPEEDS: [f64; 4] = [0.0, 0.0, 0.07, 0.07];
    const ONE_SLOW_PLACE: [f64; 4] = [0.0, 0.0, 0.0, 0.07];
    const NO_EFFECT: [f64; 4] = [0.0; 4];

    /// The logarithms of the candidate, the good end and the bad end, in each layout.
    fn draws(chance: &mut fastrand::Rng, costs: [f64; 4], level: f64) -> Vec<[f64; 3]> {
        let mut draw = |level: f64| {
            let noise = (chance.f64() + chance.f64() - 1.0) * 0.015;
            level + costs[chance.usize(..4)] + noise
        };
        Vec::from_iter((0..LAYOUTS).map(|_| [level, 0.0, GAP].map(&mut draw)))
    }

    fn ratios(draws: &[[f64; 3]], own: usize, other: usize) -> Paired {
        let pairs = draws
            .iter()
            .map(|draw| (draw[own].exp(), draw[other].exp()));
        Paired::of_pairs(pairs, false).unwrap()
    }

    fn in_layouts(draws: &[[f64; 3]], believed_gap: f64) -> Option<Estimate> {
        let rounds = CandidateRounds {
            over_start: &ratios(draws, 0, 1),
            over_bad: Some(&ratios(draws, 0, 2)),
            gap: &ratios(draws, 2, 1),
        };
        rounds.past_midpoint_in_layouts(believed_gap, ALPHA)
    }

    /// How many tries end as surely good, and how many as surely bad, if each stops as soon as it is sure.
    fn sides(
        costs: [f64; 4],
        level: f64,
        weigh: impl Fn(&[[f64; 3]]) -> Option<Estimate>,
    ) -> [usize; 2] {
        let mut chance = fastrand::Rng::with_seed(29);
        let mut counts = [0; 2];
        for _ in 0..TRIES {
            let draws = draws(&mut chance, costs, level);
            let mut intervals = (1..=LAYOUTS).filter_map(|count| weigh(&draws[..count])?.interval);
            if let Some((low, _)) = intervals.find(|(low, high)| *low > 0.0 || *high < 0.0) {
                counts[usize::from(low > 0.0)] += 1;
            }
        }
        counts
    }

    #[test]
    fn a_program_with_two_speeds_is_placed_where_the_mean_of_the_ends_seldom_does_it() {
        let by_mean = |draws: &[[f64; 3]]| {
            past_mean_of_ends(&ratios(draws, 0, 1), &ratios(draws, 2, 1), ALPHA)
        };
        let [good, _] = sides(TWO_SPEEDS, 0.0, by_mean);
        assert!(good < 50, "{good}");

        let [good, bad] = sides(TWO_SPEEDS, 0.0, |draws| in_layouts(draws, GAP));
        assert!(good > 75 && bad == 0, "{good}, {bad}");
    }

    #[test]
    fn a_gap_that_is_misjudged_seldom_puts_a_commit_on_the_wrong_side() {
        for costs in [TWO_SPEEDS, ONE_SLOW_PLACE, NO_EFFECT] {
            for believed_gap in [GAP / 3.0, 3.0 * GAP] {
                let weigh = |draws: &[[f64; 3]]| in_layouts(draws, believed_gap);
                let wrong = sides(costs, 0.0, weigh)[1] + sides(costs, GAP, weigh)[0];
                assert!(wrong <= TRIES / 20, "{costs:?}: {wrong}");
            }
        }
    }

    #[test]
    fn a_commit_at_the_midpoint_is_seldom_sure_of_a_side() {
        for costs in [TWO_SPEEDS, ONE_SLOW_PLACE, NO_EFFECT] {
            let [good, bad] = sides(costs, GAP / 2.0, |draws| in_layouts(draws, GAP));
            assert!(good + bad <= TRIES / 20, "{costs:?}: {good}, {bad}");
        }
    }
}
