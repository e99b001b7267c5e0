//! A ratio with its interval, drawn in one line of text.

use super::text_table::Entry;
use super::tone::{Segments, Tone};
use crate::model::Estimate;

/// No ruler reaches less far than this to either side of 1, in logarithms.
const SHORTEST_REACH: f64 = 0.002;

/// A logarithmic scale for ratios, on which 1 and any limit are marked.
#[derive(Clone, Copy)]
pub struct Ruler {
    /// The ratios in its first and its last column.
    pub ends: (f64, f64),
    pub limit: Option<f64>,
    pub columns: usize,
}

/// The columns of a ratio and of the two ends of its interval.
#[derive(Clone, Copy)]
struct Places {
    low: usize,
    middle: usize,
    high: usize,
}

/// How far a ratio is from 1 on a logarithmic scale.
fn reach_of(ratio: f64) -> f64 {
    ratio.ln().abs()
}

impl Ruler {
    /// A ruler with 1 in its middle. It widens only in large steps, so that a whisker at rest is not drawn anew in each round.
    pub fn around_one(
        ratios: impl Iterator<Item = Estimate>,
        least: f64,
        limit: Option<f64>,
        columns: usize,
    ) -> Self {
        let least = match limit {
            Some(limit) => 2.0 * reach_of(limit),
            None => least,
        };
        let least = least.max(SHORTEST_REACH);

        let mut widest = least;
        for ratio in ratios {
            let (low, high) = ratio.interval.unwrap_or((ratio.value, ratio.value));
            for end in [low, high] {
                if end.is_normal() {
                    widest = widest.max(reach_of(end));
                }
            }
        }

        // Two steps double the reach.
        let steps = (2.0 * (widest / least).log2()).ceil();
        let reach = least * (steps / 2.0).exp2();
        Self {
            ends: ((-reach).exp(), reach.exp()),
            limit,
            columns,
        }
    }

    /// The ratio on this ruler, in the tone of `ink`. Without a ratio, there are only the ruler's own marks.
    pub fn whisker(&self, ratio: Option<&Estimate>, ink: Tone) -> Entry {
        let places = ratio.map(|ratio| self.places_of(ratio));
        let one = self.nearest(1.0);
        let limit = self.limit.map(|limit| self.beside_one(limit));

        let mut glyphs = Segments::with_capacity(self.columns);
        for column in 0..self.columns {
            let is_limit = limit == Some(column);
            let (tone, glyph) = match places {
                Some(places) if column == places.middle && is_limit => (Tone::Caution, "●"),
                Some(places) if column == places.middle => (ink, "●"),
                _ if is_limit => (Tone::Caution, "┃"),
                _ if column == one => (Tone::Quiet, "│"),
                Some(places) if column == places.low => (ink, "├"),
                Some(places) if column == places.high => (ink, "┤"),
                Some(places) if (places.low..places.high).contains(&column) => (ink, "─"),
                _ => (Tone::Plain, " "),
            };
            glyphs.push((tone, glyph.to_owned()));
        }
        Entry::Words(glyphs)
    }

    /// However coarse the ruler, a whisker touches 1 only if its interval holds it.
    fn places_of(&self, ratio: &Estimate) -> Places {
        let nearest = self.nearest(ratio.value);
        let Some((low, high)) = ratio.interval else {
            return Places {
                low: nearest,
                middle: nearest,
                high: nearest,
            };
        };

        let leaves_out_one = low > 1.0 || high < 1.0;
        let middle = if leaves_out_one {
            self.beside_one(ratio.value)
        } else {
            nearest
        };
        Places {
            low: self.beside_one(low),
            middle,
            high: self.beside_one(high),
        }
    }

    fn last_column(&self) -> usize {
        self.columns.saturating_sub(1)
    }

    fn nearest(&self, value: f64) -> usize {
        let (lowest, highest) = self.ends;
        let share = (value / lowest).ln() / (highest / lowest).ln();
        let column = (share * self.last_column() as f64).round() as usize;
        column.min(self.last_column())
    }

    /// The column nearest to a value that is on the same side of 1.
    fn beside_one(&self, value: f64) -> usize {
        let nearest = self.nearest(value);
        let one = self.nearest(1.0);
        if value > 1.0 {
            nearest.max(one + 1).min(self.last_column())
        } else if value < 1.0 {
            nearest.min(one.saturating_sub(1))
        } else {
            nearest
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whisker_touches_one_only_if_its_interval_holds_it() {
        let ruler = Ruler {
            ends: (0.1, 10.0),
            limit: None,
            columns: 9,
        };
        let drawn = |value: f64, low: f64, high: f64| {
            let ratio = Estimate {
                value,
                interval: Some((low, high)),
            };
            let glyphs = ruler.whisker(Some(&ratio), Tone::Plain).clipped(9);
            glyphs
                .into_iter()
                .map(|(_, glyph)| glyph)
                .collect::<String>()
        };
        assert_eq!(drawn(1.002, 1.001, 1.003), "    │●   ");
        assert_eq!(drawn(1.002, 0.999, 1.003), "   ├●┤   ");
        assert_eq!(drawn(0.2, 0.1, 0.5), "├●─┤│    ");
    }
}
