//! Where the parts of a chart of bars go. From left to right they are captions, labels, panels and notes.

use super::content::{Axis, Bar, Cluster, Row};
use crate::model::Better;
use crate::report::charts::canvas::{BODY, Frame, MARGIN, SMALL, STRONG};
use crate::report::charts::scale::Scale;

/// The space between two columns.
pub const GAP: i32 = 14;
/// The height of a caption that stands above its rows.
pub const CAPTION_HEIGHT: i32 = 20;

const ROW_HEIGHT: i32 = 24;
/// A chart with more rows than this has them closer together.
const MOST_SPACIOUS_ROWS: usize = 16;
const CLOSE_ROW_HEIGHT: i32 = 17;
const STACKED_ROW_HEIGHT: i32 = 36;

/// A caption wider than this goes above its rows.
const WIDEST_CAPTION: i32 = 190;
const WIDEST_LABEL: i32 = 280;
const WIDEST_CAPTION_AND_LABEL: i32 = 300;
/// Two panels leave only this much to the caption and the label together.
const WIDEST_BESIDE_TWO_PANELS: i32 = 170;
const WIDEST_NOTE: i32 = 230;

/// The part of a chart that has the bars of one axis.
pub struct Panel {
    pub scale: Scale,
    pub title: String,
    pub better: Option<Better>,
    /// Where bars start. A logarithmic axis has no zero, so its values are dots.
    pub origin: Option<f64>,
    /// The pixels at which its axis starts and ends.
    pub span: (i32, i32),
}

impl Panel {
    /// The panel of these bars, which has `room` pixels from `left` on.
    fn new(axis: &Axis, bars: &[&Bar], left: i32, room: i32) -> Self {
        let values = values_of(bars);
        // The text of the longest bar needs room past the end of the axis.
        let text_width = BODY.widest(bars.iter().map(|bar| &bar.text)).clamp(20, 120);
        let span = (left, left + room - text_width - GAP);

        match axis {
            Axis::Amount {
                title,
                unit,
                better,
            } => {
                let scale = Scale::from_zero(&values, unit);
                let origin = if scale.logarithmic { None } else { Some(0.0) };
                Self {
                    title: scale.title(title),
                    scale,
                    better: Some(*better),
                    origin,
                    span,
                }
            }
            Axis::Change { title } => {
                let scale = Scale::of_change(&values);
                Self {
                    title: scale.title(title),
                    scale,
                    better: None,
                    origin: Some(1.0),
                    span,
                }
            }
        }
    }

    /// How far from the left of the chart a value lies.
    pub fn place(&self, value: f64) -> i32 {
        self.scale.place(value, self.span)
    }
}

/// All that an axis must hold: the figures, and the ends of their intervals.
fn values_of(bars: &[&Bar]) -> Vec<f64> {
    let mut values: Vec<f64> = bars.iter().map(|bar| bar.estimate.value).collect();
    for (low, high) in bars.iter().filter_map(|bar| bar.estimate.interval) {
        values.extend([low, high]);
    }
    values
}

/// The widths of the columns of text. Each is 0 if its text stands above the bars instead.
#[derive(Default)]
pub struct TextWidths {
    pub caption: i32,
    pub label: i32,
    pub note: i32,
}

impl TextWidths {
    fn beside_bars(clusters: &[Cluster], rows: &[&Row], panels: usize) -> Self {
        let [widest_label, widest_together] = if panels > 1 {
            [WIDEST_BESIDE_TWO_PANELS; 2]
        } else {
            [WIDEST_LABEL, WIDEST_CAPTION_AND_LABEL]
        };
        let label = BODY.widest(rows.iter().map(|row| &row.label));
        let label = label.min(widest_label);

        let mut caption = STRONG.widest(clusters.iter().map(|cluster| &cluster.caption));
        if caption > WIDEST_CAPTION || caption + label > widest_together {
            caption = 0;
        }

        let with_bars = rows.iter().filter(|row| row.has_first_bar());
        let note = SMALL.widest(with_bars.map(|row| &row.note));
        Self {
            caption,
            label,
            note: note.min(WIDEST_NOTE),
        }
    }
}

/// The measures of one chart of bars, in pixels.
pub struct Layout {
    pub width: i32,
    /// On a phone, the label and the note stand above the bar.
    pub is_stacked: bool,
    pub text_widths: TextWidths,
    pub row_height: i32,
    pub panels: Vec<Panel>,
}

impl Layout {
    pub fn new(frame: &Frame, axes: &[Axis], clusters: &[Cluster]) -> Self {
        let rows: Vec<&Row> = clusters.iter().flat_map(|cluster| &cluster.rows).collect();
        let is_stacked = frame.is_narrow;
        let text_widths = if is_stacked {
            TextWidths::default()
        } else {
            TextWidths::beside_bars(clusters, &rows, axes.len())
        };

        let left = MARGIN + with_gap(text_widths.caption) + with_gap(text_widths.label);
        let right = frame.width() - MARGIN - with_gap(text_widths.note);
        let room = (right - left) / axes.len() as i32;
        let mut panels = Vec::new();
        for (index, axis) in axes.iter().enumerate() {
            let bars: Vec<&Bar> = rows
                .iter()
                .filter_map(|row| row.bars[index].as_ref())
                .collect();
            panels.push(Panel::new(axis, &bars, left + room * index as i32, room));
        }

        let row_height = if is_stacked {
            STACKED_ROW_HEIGHT
        } else if rows.len() > MOST_SPACIOUS_ROWS {
            CLOSE_ROW_HEIGHT
        } else {
            ROW_HEIGHT
        };
        Self {
            width: frame.width(),
            is_stacked,
            text_widths,
            row_height,
            panels,
        }
    }

    pub fn has_captions_above(&self) -> bool {
        self.text_widths.caption == 0
    }

    /// The height that the caption of a cluster takes above its rows.
    pub fn caption_height(&self, cluster: &Cluster) -> i32 {
        if self.has_captions_above() && !cluster.caption.is_empty() {
            CAPTION_HEIGHT
        } else {
            0
        }
    }

    /// The height of a cluster, with half a row of space.
    pub fn height(&self, cluster: &Cluster) -> i32 {
        let rows = self.row_height * cluster.rows.len() as i32;
        self.caption_height(cluster) + rows + self.row_height / 2
    }
}

fn with_gap(width: i32) -> i32 {
    if width > 0 { width + GAP } else { 0 }
}
