//! A ratio with its interval, drawn in one line of text.

use super::text_table::{Column, Entry, GAP, TextTable};
use super::tone::Tone;
use crate::model::{Estimate, width};

const WIDEST_SUBJECT: usize = 50;
const WIDEST_WHISKER: usize = 30;

/// A logarithmic scale, on which 1 and any limit are marked.
#[derive(Clone, Copy)]
pub struct Ruler {
    pub ends: (f64, f64),
    pub limit: Option<f64>,
    pub columns: usize,
}

impl Ruler {
    /// With 1 in its middle. It widens only in large steps, so that a whisker at rest is not drawn anew in each round.
    pub fn around_one(
        ratios: impl Iterator<Item = Estimate>,
        least: f64,
        limit: Option<f64>,
        columns: usize,
    ) -> Self {
        let figures =
            ratios.flat_map(|ratio| ratio.interval.map_or([ratio.value; 2], <[f64; 2]>::from));
        let reach_of = |figure: f64| figure.ln().abs();
        let least = limit
            .map_or(least, |limit| 2.0 * reach_of(limit))
            .max(0.002);
        let widest = figures
            .filter(|figure| figure.is_normal())
            .map(reach_of)
            .fold(least, f64::max);
        let reach = least * ((2.0 * (widest / least).log2()).ceil() / 2.0).exp2();
        Self {
            ends: ((-reach).exp(), reach.exp()),
            limit,
            columns,
        }
    }

    fn nearest(&self, value: f64) -> usize {
        let (last, (lowest, highest)) = (self.columns.saturating_sub(1), self.ends);
        (((value / lowest).ln() / (highest / lowest).ln() * last as f64).round() as usize).min(last)
    }

    /// The column nearest to a value that is on the same side of 1.
    fn beside_one(&self, value: f64) -> usize {
        match (self.nearest(value), self.nearest(1.0)) {
            (own, one) if value > 1.0 => own.max(one + 1).min(self.columns.saturating_sub(1)),
            (own, one) if value < 1.0 => own.min(one.saturating_sub(1)),
            (own, _) => own,
        }
    }

    pub fn whisker(&self, ratio: Option<&Estimate>, ink: Tone) -> Entry {
        let places = ratio.map(|ratio| match ratio.interval {
            Some((low, high)) if low > 1.0 || high < 1.0 => {
                [low, ratio.value, high].map(|it| self.beside_one(it))
            }
            Some((low, high)) => [
                self.beside_one(low),
                self.nearest(ratio.value),
                self.beside_one(high),
            ],
            None => [self.nearest(ratio.value); 3],
        });
        let [low, middle, high] = places.unwrap_or([usize::MAX; 3]);
        let (one, limit) = (
            self.nearest(1.0),
            self.limit.map(|limit| self.beside_one(limit)),
        );
        let glyph = |column: usize| match column {
            _ if Some(column) == limit => (Tone::Caution, if column == middle { "●" } else { "┃" }),
            _ if column == middle => (ink, "●"),
            _ if column == one => (Tone::Quiet, "│"),
            _ if column == low => (ink, "├"),
            _ if column == high => (ink, "┤"),
            _ if (low..high).contains(&column) => (ink, "─"),
            _ => (Tone::Plain, " "),
        };
        Entry::Words(
            (0..self.columns)
                .map(glyph)
                .map(|(tone, glyph)| (tone, glyph.to_owned()))
                .collect(),
        )
    }
}

/// A commit, with its ratio or why it has none.
pub struct CommitRow {
    pub name: String,
    pub subject: String,
    pub ratio: Option<Estimate>,
    pub words: (Tone, String),
}

/// The change of a commit. The one that the others are set against has none.
pub fn change_of_commit(ratio: Estimate) -> String {
    if ratio == Estimate::exactly(1.0) {
        "0%".to_owned()
    } else {
        ratio.as_change().to_string()
    }
}

/// All on one scale. As the terminal narrows, the subjects and the whiskers shrink, and then go.
pub fn commit_table(rows: &[CommitRow], mark: Option<f64>, room: usize) -> TextTable {
    let widest =
        |measure: &dyn Fn(&CommitRow) -> usize| rows.iter().map(measure).max().unwrap_or(0);
    let name = widest(&|row| width(&row.name)).min(12);
    let figures = widest(&|row| row.ratio.map_or(0, |ratio| width(&change_of_commit(ratio))));
    let words = widest(&|row| row.ratio.map_or(0, |_| width(&row.words.1)));
    let spare = room.saturating_sub(name + figures + words + 4 * GAP);
    let drawn = Some((spare * 2 / 5).min(WIDEST_WHISKER))
        .filter(|drawn| *drawn >= 7)
        .unwrap_or(0);
    let subject = widest(&|row| width(&row.subject))
        .min(WIDEST_SUBJECT)
        .min(spare - drawn);
    let drawn = if drawn == 0 {
        0
    } else {
        (spare - subject).min(WIDEST_WHISKER)
    };
    // The scale is that of the ratios, so that one wide interval does not flatten them all.
    let values = rows
        .iter()
        .filter_map(|row| row.ratio)
        .map(|ratio| ratio.value)
        .filter(|value| value.is_normal());
    let (lowest, highest) = values.fold((1.0_f64, 1.0_f64), |(low, high), value| {
        (low.min(value), high.max(value))
    });
    let border = (highest / lowest).powf(0.25).max(1.005);
    let ruler = Ruler {
        ends: (lowest / border, highest * border),
        limit: mark,
        columns: drawn,
    };
    let entries = |row: &CommitRow| {
        let mut entries = vec![Entry::new(Tone::Plain, &row.name)];
        entries.extend((subject > 0).then(|| Entry::new(Tone::Quiet, &row.subject)));
        if let Some(ratio) = row.ratio {
            entries.extend((drawn > 0).then(|| ruler.whisker(Some(&ratio), Tone::Series(0))));
            entries.push(Entry::new(Tone::Plain, change_of_commit(ratio)));
        }
        entries.push(row.words.clone().into());
        entries
    };
    let optional = [subject, drawn].into_iter().filter(|width| *width > 0);
    let widths = [name].into_iter().chain(optional).chain([figures, words]);
    TextTable {
        columns: widths.map(Column::of_words).collect(),
        rows: rows.iter().map(entries).collect(),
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
            let entry = ruler.whisker(
                Some(&Estimate {
                    value,
                    interval: Some((low, high)),
                }),
                Tone::Plain,
            );
            String::from_iter(entry.clipped(9).into_iter().map(|(_, glyph)| glyph))
        };
        assert_eq!(drawn(1.002, 1.001, 1.003), "    │●   ");
        assert_eq!(drawn(1.002, 0.999, 1.003), "   ├●┤   ");
        assert_eq!(drawn(0.2, 0.1, 0.5), "├●─┤│    ");
    }
}
