//! One metric of one cell: its samples, and all that is worked out from them alone.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::statistics::{estimate_median, extent, measured, median, percentile};
use crate::model::{Estimate, MetricInfo, Series};

pub const FEWEST_FOR_P95: usize = 20;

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
    /// The sample's. One value has none.
    pub stddev: Option<f64>,
    /// JSON has no NaN: a round in which it was not measured is written as null.
    #[serde(serialize_with = "on_one_line", deserialize_with = "with_gaps")]
    pub samples: Series,
    /// The named result that it is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
    /// Of the rounds in which it was measured.
    #[serde(skip)]
    pub count: usize,
    /// Of the median.
    #[serde(skip)]
    pub interval: Option<(f64, f64)>,
}

fn on_one_line<S: Serializer>(samples: &Series, serializer: S) -> Result<S::Ok, S::Error> {
    serde_json::value::to_raw_value(samples)
        .map_err(serde::ser::Error::custom)?
        .serialize(serializer)
}

fn with_gaps<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Series, D::Error> {
    let samples = Vec::<Option<f64>>::deserialize(deserializer)?;
    Ok(Series::new(
        samples
            .into_iter()
            .map(|sample| sample.unwrap_or(f64::NAN))
            .collect(),
    ))
}

/// Rounds that follow each other, as one point of a chart.
pub struct Stretch {
    pub rounds: Range<usize>,
    /// NaN if none of them was measured.
    pub median: f64,
    pub extent: (f64, f64),
}

impl Measurement {
    pub fn of(
        MetricInfo { name, unit, .. }: MetricInfo,
        samples: Series,
        alpha: f64,
    ) -> Option<Self> {
        let mut values = measured(&samples);
        let count = values.len();
        let (min, max) = extent(&values);
        // Rounding would give equal samples another mean, and so a spread.
        let mean = values
            .iter()
            .map(|value| value / count as f64)
            .sum::<f64>()
            .max(min)
            .min(max);
        let squares = values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>();
        let stddev = (count > 1)
            .then(|| (squares / (count - 1) as f64).sqrt())
            .filter(|value| value.is_finite());
        let Estimate {
            value: median,
            interval,
        } = estimate_median(&mut values, alpha)?;
        let p95 = percentile(&mut values, 95)?;
        Some(Self {
            name,
            unit,
            median,
            p95,
            min,
            max,
            mean,
            stddev,
            samples,
            result: None,
            count,
            interval,
        })
    }

    pub fn estimate(&self) -> Estimate {
        Estimate {
            value: self.median,
            interval: self.interval,
        }
    }

    /// With fewer than 20 samples, it would only be the greatest under another name.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_uses_the_stated_definitions() {
        let of =
            |samples: &[f64]| Measurement::of(MetricInfo::default(), samples.to_vec().into(), 0.05);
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
