//! The seconds of one function or one kind of wait, round by round on both sides.

use crate::analysis::alpha::Alpha;
use crate::analysis::paired::{Paired, Sides};
use crate::analysis::statistics::{estimate_median, median_of_each_layout};
use crate::model::{Estimate, Spacing};

/// One of the two sides of a round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Own,
    Theirs,
}

/// A figure in each round, on the cell's side and on the reference's.
#[derive(Clone, Debug)]
pub struct Times {
    pub own: Vec<f64>,
    pub theirs: Vec<f64>,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Own, Self::Theirs];

    pub fn other(self) -> Self {
        match self {
            Self::Own => Self::Theirs,
            Self::Theirs => Self::Own,
        }
    }
}

impl Times {
    pub fn none_in(rounds: usize) -> Self {
        Self {
            own: vec![0.0; rounds],
            theirs: vec![0.0; rounds],
        }
    }

    pub fn on(&mut self, side: Side) -> &mut [f64] {
        match side {
            Side::Own => &mut self.own,
            Side::Theirs => &mut self.theirs,
        }
    }

    pub fn of(&self, side: Side) -> &[f64] {
        match side {
            Side::Own => &self.own,
            Side::Theirs => &self.theirs,
        }
    }

    pub fn total_of(&self, side: Side) -> f64 {
        self.of(side).iter().sum()
    }

    pub fn add(&mut self, other: &Self) {
        let sums = self.own.iter_mut().chain(&mut self.theirs);
        for (sum, more) in sums.zip(other.own.iter().chain(&other.theirs)) {
            *sum += more;
        }
    }

    pub fn sides(&self) -> Sides<'_> {
        Sides {
            own: &self.own,
            theirs: &self.theirs,
        }
    }

    pub fn total(&self) -> f64 {
        self.own.iter().chain(&self.theirs).sum()
    }

    /// The reference's mean, and then the cell's. Unlike medians, these add up along a stack.
    pub fn means(&self) -> [f64; 2] {
        [&self.theirs, &self.own]
            .map(|values| values.iter().sum::<f64>() / values.len().max(1) as f64)
    }

    pub fn mean_difference(&self) -> f64 {
        let [before, after] = self.means();
        after - before
    }

    /// A function may take no time at all in a round.
    pub fn ratio(&self, spacing: Spacing, alpha: Alpha) -> Option<Estimate> {
        Paired::of(self.sides(), true)?
            .by_layout(spacing)
            .ratio(alpha)
    }
}

/// The median difference of a round, with an interval that counts layouts. There is none if a round lacks its figure.
pub fn difference(sides: Sides, spacing: Spacing, alpha: Alpha) -> Option<Estimate> {
    let differences = Vec::from_iter(sides.pairs().map(|(own, theirs)| own - theirs));
    if differences.iter().any(|difference| !difference.is_finite()) {
        return None;
    }
    let of_layouts = estimate_median(&mut median_of_each_layout(&differences, spacing), alpha)?;
    Some(Estimate {
        value: sides.median_difference()?,
        ..of_layouts
    })
}
