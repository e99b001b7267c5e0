//! How much layout alone moves a program, told apart from the noise of its runs.
//!
//! A round cannot part the two, as it has each layout once. These readings have a few layouts several
//! times each, so it is an analysis of variance by layout and by pass, on logarithms.

use serde::Serialize;

use crate::model::LayoutReadings;

/// The readings have this many layouts, beside the build as it came.
const LAYOUTS: usize = 8;

/// For 2, 3, 4 and 5 passes over that many: the ratio of variances that noise alone passes one time in twenty.
const CRITICAL_RATIOS: [f64; 4] = [3.79, 2.76, 2.49, 2.36];

/// What the readings of one cell say. The figures are shares of its time: 0.02 is 2%.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// How many layouts were read.
    pub layouts: usize,
    /// The standard deviation from layout to layout, less the noise. There is none unless it shows beside that.
    pub deviation: Option<f64>,
    /// The standard deviation of one run in one layout.
    pub noise: f64,
    /// How far the fastest layout was from the mean of all.
    pub fastest: f64,
    pub slowest: f64,
    /// How far the build as it came was from that mean.
    pub as_built: f64,
    /// How many of the layouts were faster than the build as it came.
    pub faster_layouts: usize,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The logarithms of one pass, less the mean of its layouts. That takes out what the machine did to the whole pass.
fn centred(pass: &[f64]) -> Option<Vec<f64>> {
    if pass.len() != LAYOUTS + 1 || !pass.iter().all(|value| value.is_normal() && *value > 0.0) {
        return None;
    }
    let centre = mean(pass[1..].iter().map(|value| value.ln()));
    Some(pass.iter().map(|value| value.ln() - centre).collect())
}

impl Spread {
    /// How many layouts are to be read.
    pub const LAYOUTS: usize = LAYOUTS;
    /// In how many passes they may be read.
    pub const PASSES: std::ops::RangeInclusive<usize> = 2..=CRITICAL_RATIOS.len() + 1;

    /// There is none for readings of another shape.
    pub(super) fn of(readings: &LayoutReadings) -> Option<Self> {
        let passes = readings.passes.iter().map(|pass| centred(pass));
        let passes: Vec<Vec<f64>> = passes.collect::<Option<_>>()?;
        let critical_ratio = CRITICAL_RATIOS.get(passes.len().checked_sub(2)?)?;
        let repeats = passes.len() as f64;

        let mean_at = |place: usize| mean(passes.iter().map(|pass| pass[place]));
        let as_built = mean_at(0);
        let means: Vec<f64> = (1..=LAYOUTS).map(mean_at).collect();

        let mut squares_of_noise = 0.0;
        for pass in &passes {
            for (value, mean) in pass[1..].iter().zip(&means) {
                squares_of_noise += (value - mean).powi(2);
            }
        }
        let freedom = (LAYOUTS - 1) as f64;
        let of_noise = squares_of_noise / (freedom * (repeats - 1.0));
        let of_means = means.iter().map(|mean| mean * mean).sum::<f64>() / freedom;
        let shows = repeats * of_means > critical_ratio * of_noise;

        Some(Self {
            layouts: LAYOUTS,
            deviation: shows.then(|| (of_means - of_noise / repeats).sqrt()),
            noise: of_noise.sqrt(),
            fastest: means.iter().copied().fold(0.0, f64::min).exp_m1(),
            slowest: means.iter().copied().fold(0.0, f64::max).exp_m1(),
            as_built: as_built.exp_m1(),
            faster_layouts: means.iter().filter(|mean| **mean < as_built).count(),
        })
    }
}
