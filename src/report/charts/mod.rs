//! Charts as SVG. `bars` and `lines` draw them; `of_run` and `of_summaries` say what is in them.

mod bars;
mod canvas;
mod lines;
mod of_run;
mod of_summaries;
mod scale;

use anyhow::Result;

use self::canvas::Frame;
pub use self::of_run::of_run;
pub use self::of_summaries::of_summaries;
use super::document::Chart;
use super::files::Stems;
use crate::model::plan::{MetricInfo, WALL};
use crate::model::units::{COUNT, SECONDS};

/// Charts, each under a file name of its own.
#[derive(Default)]
pub struct Gallery {
    pub charts: Vec<Chart>,
    /// What a reader should know about them, such as what is not in them.
    pub remarks: Vec<String>,
    stems: Stems,
}

impl Gallery {
    /// Adds a chart that may take several pages. A limit on those keeps the report small, however large the run.
    fn add<T>(
        &mut self,
        name: &str,
        frame: &Frame,
        pages: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        render: impl Fn(&Frame, T) -> Result<String>,
    ) -> Result<()> {
        const MOST_PAGES: usize = 8;
        let pages = pages.into_iter();
        let count = pages.len();
        for (index, page) in pages.enumerate().take(MOST_PAGES) {
            let part = if count > 1 { format!(" ({} of {count})", index + 1) } else { String::new() };
            let frame = Frame { title: format!("{}{part}", frame.title), ..frame.clone() };
            let (file, svg) = (format!("{}.svg", self.stems.take(name)), render(&frame, page)?);
            self.charts.push(Chart { file, title: frame.title, svg });
        }
        if count > MOST_PAGES {
            self.remarks.push(format!("{}: only the first {MOST_PAGES} of {count} charts are drawn.", frame.title));
        }
        Ok(())
    }
}

/// A metric's name as words.
pub fn metric_words(name: &str) -> String {
    if name == WALL { "wall time".to_owned() } else { name.replace('_', " ") }
}

/// The title of an axis. Times and sizes carry their unit on every mark.
fn axis_title(metric: &MetricInfo) -> String {
    match metric.unit.as_str() {
        SECONDS | COUNT | crate::model::units::BYTES | "" => metric_words(&metric.name),
        unit => format!("{} ({unit})", metric_words(&metric.name)),
    }
}
