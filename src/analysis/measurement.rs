//! One metric of one cell: its samples, and all that is worked out from them alone.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::alpha::Alpha;
use super::statistics::{
    estimate_median, extent, measured, median, median_of_each_layout, percentile,
};
use crate::model::{Estimate, MetricInfo, Series, Spacing};

/// With fewer samples, the 95th percentile would only be the greatest under another name.
pub const FEWEST_FOR_P95: usize = 20;

/// The samples of one metric of one cell, with their summary figures.

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    #[serde(rename = "value")]
    pub median: f64,
    pub p95: f64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    /// The standard deviation of the sample. One value has none.
    pub stddev: Option<f64>,
    /// JSON has no NaN: a round in which it was not measured is written as null.
    #[serde(serialize_with = "on_one_line", deserialize_with = "with_gaps")]
    pub samples: Series,
    /// The named result that it is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// How many rounds it was measured in.
    #[serde(skip)]
    pub count: usize,
    /// The interval of the median.
    #[serde(skip)]
    pub interval: Option<(f64, f64)>,
}

/// Writes the samples without a line for each, however the rest of the file is laid out.
fn on_one_line<S: Serializer>(samples: &Series, serializer: S) -> Result<S::Ok, S::Error> {
    let line = serde_json::value::to_raw_value(samples).map_err(serde::ser::Error::custom)?;
    line.serialize(serializer)
}

fn with_gaps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Series, D::Error> {
    let samples = Vec::<Option<f64>>::deserialize(deserializer)?;
    let values = samples.into_iter().map(|sample| sample.unwrap_or(f64::NAN));
    Ok(Series::new(values.collect()))
}

/// Rounds that follow each other, as one point of a chart.
pub struct Stretch {
    pub rounds: Range<usize>,
    /// NaN if none of them was measured.
    pub median: f64,
    pub extent: (f64, f64),
}

impl Measurement {
    /// There is none if no round has a value.
    pub fn of(metric: MetricInfo, samples: Series, alpha: Alpha) -> Option<Self> {
        let mut values = measured(&samples);
        let count = values.len();
        let (min, max) = extent(&values);

        let sum_of_shares: f64 = values.iter().map(|value| value / count as f64).sum();
        // Rounding would give equal samples another mean, and so a spread.
        let mean = sum_of_shares.max(min).min(max);
        let stddev = standard_deviation(&values, mean);

        let median = estimate_median(&mut values, alpha)?;
        let p95 = percentile(&mut values, 95)?;
        Some(Self {
            name: metric.name,
            unit: metric.unit,
            median: median.value,
            p95,
            min,
            max,
            mean,
            stddev,
            samples,
            result: None,
            count,
            interval: median.interval,
        })
    }

    /// With an interval that counts layouts, where rounds share those. It still holds the median of the rounds.
    pub(super) fn counting_layouts(mut self, spacing: Spacing, alpha: Alpha) -> Self {
        if spacing.is_every_round() {
            return self;
        }
        let of_layouts = estimate_median(&mut median_of_each_layout(&self.samples, spacing), alpha);
        let interval = of_layouts.and_then(|estimate| estimate.interval);
        self.interval = interval.map(|(low, high)| (low.min(self.median), high.max(self.median)));
        self
    }

    /// The median with its interval.
    pub fn estimate(&self) -> Estimate {
        Estimate {
            value: self.median,
            interval: self.interval,
        }
    }

    /// The 95th percentile, if there are enough samples for it to tell anything.
    pub fn telling_p95(&self) -> Option<f64> {
        (self.count >= FEWEST_FOR_P95).then_some(self.p95)
    }

    /// The rounds in at most this many stretches, as even as can be.
    pub fn condensed(&self, most: usize) -> Vec<Stretch> {
        let length = self.samples.len();
        let count = most.min(length);
        let stretch = |index: usize| {
            let rounds = index * length / count..(index + 1) * length / count;
            let values = &self.samples[rounds.clone()];
            Stretch {
                rounds,
                median: median(values).unwrap_or(f64::NAN),
                extent: extent(values),
            }
        };
        (0..count).map(stretch).collect()
    }

    /// How many samples fall in each of so many equal parts of their range.
    pub fn histogram(&self, bins: usize) -> Vec<u32> {
        let mut counts = vec![0; bins];
        for value in measured(&self.samples) {
            let bin = (value - self.min) / (self.max - self.min) * bins as f64;
            counts[(bin as usize).min(bins - 1)] += 1;
        }
        counts
    }
}

fn standard_deviation(values: &[f64], mean: f64) -> Option<f64> {
    if values.len() < 2 {
        return None;
    }
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    let deviation = (squares / (values.len() - 1) as f64).sqrt();
    deviation.is_finite().then_some(deviation)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_uses_the_stated_definitions() {
        let of = |samples: &[f64]| {
            Measurement::of(
                MetricInfo::default(),
                samples.to_vec().into(),
                Alpha::exactly(0.05),
            )
        };
        let found = of(&[4.0, 1.0, f64::NAN, 3.0, 2.0]).unwrap();
        assert_eq!(
            (found.count, found.median, found.p95, found.mean),
            (4, 2.5, 4.0, 2.5)
        );
        assert!((found.stddev.unwrap() - (5.0_f64 / 3.0).sqrt()).abs() < 1e-12);
        assert_eq!(
            of(&Vec::from_iter((1..=20).map(f64::from))).unwrap().p95,
            19.0
        );
        assert_eq!(of(&[1.0]).unwrap().stddev, None);
        assert_eq!(
            of(&[100.0; 12]).map(|equal| (equal.mean, equal.stddev)),
            Some((100.0, Some(0.0)))
        );
        assert!(of(&[]).is_none());
    }
}
