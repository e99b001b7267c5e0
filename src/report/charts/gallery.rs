//! Charts, each under a file name of its own.

use std::path::Path;

use anyhow::{Context, Result};

use super::canvas::Frame;
use super::seal::{is_chart, sealed};
use crate::disk::{Outputs, OwnFolder, Right};
use crate::model::{BYTES, COUNT, MetricInfo, SECONDS, metric_words, part_of_second};
use crate::report::document::Chart;
use crate::report::files::Stems;

#[derive(Default)]
pub struct Gallery {
    pub charts: Vec<Chart>,
    /// What a reader should know about them, such as what is not in them.
    pub remarks: Vec<String>,
    stems: Stems,
    is_narrow: bool,
}

impl Gallery {
    /// One for a phone.
    pub fn narrow() -> Self {
        Self {
            is_narrow: true,
            ..Self::default()
        }
    }

    /// Adds a chart that may take several pages. A limit on those keeps the report small, however large the run.
    pub fn add<T>(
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
            let part = if count > 1 {
                format!(" ({} of {count})", index + 1)
            } else {
                String::new()
            };
            let frame = Frame {
                title: format!("{}{part}", frame.title),
                is_narrow: self.is_narrow,
                ..frame.clone()
            };
            let (file, svg) = (
                format!("{}.svg", self.stems.take(name)),
                render(&frame, page)?,
            );
            self.charts.push(Chart {
                file,
                title: frame.title,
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
    pub fn admit(gallery: Gallery, folder: &Path, outputs: &mut Outputs) -> Result<Self> {
        let names = Vec::from_iter(gallery.charts.iter().map(|chart| chart.file.clone()));
        Ok(Self {
            folder: outputs.admit_in(folder, &names, Right::Own(&is_chart))?,
            gallery,
        })
    }

    /// Gives the gallery's remarks, and a line for each file.
    pub fn write(self) -> Result<Vec<String>> {
        let Self { gallery, folder } = self;
        folder
            .create()
            .with_context(|| format!("cannot create {}", folder.root().display()))?;
        folder.write_together(|batch| {
            for chart in &gallery.charts {
                batch.write_text(&chart.file, &sealed(&chart.file, &chart.svg))?;
            }
            Ok(())
        })?;
        let written = gallery
            .charts
            .iter()
            .map(|chart| format!("Wrote {}", folder.path(&chart.file).display()));
        Ok(gallery.remarks.iter().cloned().chain(written).collect())
    }
}

/// The title of an axis. Times and sizes carry their unit on every mark.
pub fn axis_title(metric: &MetricInfo) -> String {
    match metric.unit.as_str() {
        SECONDS | COUNT | BYTES | "" => metric_words(&metric.name),
        unit if part_of_second(unit).is_some() => metric_words(&metric.name),
        unit => format!("{} ({unit})", metric_words(&metric.name)),
    }
}
