//! Charts, each under a file name of its own.

use std::path::Path;

use anyhow::{Context, Result};

use super::canvas::Frame;
use super::seal::{is_chart, sealed};
use crate::disk::{Outputs, OwnFolder, Right};
use crate::model::{BYTES, COUNT, MetricInfo, SECONDS, metric_words, part_of_second};
use crate::report::document::Chart;
use crate::report::files::Stems;

/// A limit on the pages of one chart keeps the report small, however large the run.
const MOST_PAGES: usize = 8;

/// The charts of one report, in the order in which they were added.
#[derive(Default)]
pub struct Gallery {
    pub charts: Vec<Chart>,
    /// What a reader should know about them, such as what is not in them.
    pub remarks: Vec<String>,
    /// The name and the text of each page that is written with them, and is sealed as they are.
    pub pages: Vec<(&'static str, String)>,
    stems: Stems,
    is_narrow: bool,
}

impl Gallery {
    /// A gallery whose charts are drawn for a phone.
    pub fn narrow() -> Self {
        Self {
            is_narrow: true,
            ..Self::default()
        }
    }

    /// The name and the text of each of its files.
    fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        let charts = self
            .charts
            .iter()
            .map(|chart| (chart.file.as_str(), chart.svg.as_str()));
        charts.chain(self.pages.iter().map(|(name, text)| (*name, text.as_str())))
    }

    /// Adds a chart for each page. Without pages, nothing is added.
    pub fn add<T>(
        &mut self,
        name: &str,
        frame: &Frame,
        pages: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        render: impl Fn(&Frame, T) -> Result<String>,
    ) -> Result<()> {
        let pages = pages.into_iter();
        let count = pages.len();

        for (index, page) in pages.enumerate().take(MOST_PAGES) {
            let mut page_frame = frame.clone();
            page_frame.is_narrow = self.is_narrow;
            if count > 1 {
                page_frame.title += &format!(" ({} of {count})", index + 1);
            }

            let file = format!("{}.svg", self.stems.take(name));
            let svg = render(&page_frame, page)?;
            self.charts.push(Chart {
                file,
                title: page_frame.title,
                svg,
                narrow_svg: None,
            });
        }

        if count > MOST_PAGES {
            self.remarks.push(format!(
                "{}: only the first {MOST_PAGES} of {count} charts are drawn.",
                frame.title
            ));
        }
        Ok(())
    }
}

/// Charts with a place in a folder of the user's, where they replace nothing but charts.
pub struct PlacedGallery {
    gallery: Gallery,
    folder: OwnFolder,
}

impl PlacedGallery {
    /// Fails if a chart would replace a file that is needed, or one that is not a chart. It writes nothing.
    pub fn admit(gallery: Gallery, folder: &Path, outputs: &mut Outputs) -> Result<Self> {
        let names: Vec<String> = gallery.files().map(|(name, _)| name.to_owned()).collect();
        let folder = outputs.admit_in(folder, &names, Right::Own(&is_chart))?;
        Ok(Self { gallery, folder })
    }

    /// Writes the charts. Gives the gallery's remarks, and a line for each file.
    pub fn write(self) -> Result<Vec<String>> {
        let Self { gallery, folder } = self;
        folder
            .create()
            .with_context(|| format!("cannot create {}", folder.root().display()))?;
        folder.write_together(|batch| {
            for (name, text) in gallery.files() {
                batch.write_text(name, &sealed(name, text))?;
            }
            Ok(())
        })?;

        let mut lines = gallery.remarks.clone();
        for (name, _) in gallery.files() {
            lines.push(format!("Wrote {}", folder.path(name).display()));
        }
        Ok(lines)
    }
}

/// The title of an axis. Times and sizes carry their unit on every mark.
pub fn axis_title(metric: &MetricInfo) -> String {
    let words = metric_words(&metric.name);
    let unit = metric.unit.as_str();
    if matches!(unit, SECONDS | COUNT | BYTES | "") || part_of_second(unit).is_some() {
        return words;
    }
    format!("{words} ({unit})")
}
