//! What all the charts of a run share: their frames, their captions, their colours and their gallery.

use std::collections::HashSet;

use anyhow::Result;
use plotters::style::RGBColor;

use crate::analysis::{Analysis, CallTree};
use crate::model::{Better, CellId, GroupId, Plan, StageId};
use crate::report::charts::bars::{self, Axis, Cluster};
use crate::report::charts::canvas::{Frame, Palette};
use crate::report::charts::flame;
use crate::report::charts::gallery::Gallery;
use crate::report::charts::lines::{self, MOST_LINES, MOST_PLOTS, Plot};

/// The charts of one run, while they are drawn.
pub struct Drawing<'a> {
    pub analysis: &'a Analysis<'a>,
    pub plan: &'a Plan,
    pub palette: Palette,
    footnote: String,
    gallery: Gallery,
}

impl<'a> Drawing<'a> {
    pub fn new(analysis: &'a Analysis<'a>, footnote: String, gallery: Gallery) -> Self {
        let plan = analysis.plan();
        Self {
            analysis,
            plan,
            palette: Palette::new(&plan.suite.palette),
            footnote,
            gallery,
        }
    }

    pub fn into_gallery(self) -> Gallery {
        self.gallery
    }

    pub fn frame(&self, title: String, subtitle: String) -> Frame {
        Frame::new(title, subtitle, &self.footnote)
    }

    /// The frame of a chart whose title is its stage and its topic.
    pub fn frame_in_stage(&self, stage: StageId, topic: &str, subtitle: String) -> Frame {
        let stage = &self.plan.stages[stage];
        let name = if stage.title.is_empty() {
            &stage.id
        } else {
            &stage.title
        };
        self.frame(format!("{name}: {topic}"), subtitle)
    }

    /// The only group of a plan needs no caption.
    pub fn caption(&self, group: GroupId) -> String {
        if self.plan.groups.len() == 1 {
            return String::new();
        }
        self.plan.group_label(group)
    }

    /// The colour of the cell's tool.
    pub fn colour_of(&self, cell: CellId) -> RGBColor {
        self.palette.colour(self.plan.cells[cell].tool.into())
    }

    /// The colours of the lines of one plot. A tool keeps its colour, unless two lines would then share one.
    pub fn line_colours(&self, cells: impl Iterator<Item = CellId>) -> Vec<RGBColor> {
        let mut indices: Vec<usize> = cells
            .map(|cell| usize::from(self.plan.cells[cell].tool) % MOST_LINES)
            .collect();

        let distinct: HashSet<usize> = indices.iter().copied().collect();
        if distinct.len() < indices.len() {
            indices = (0..indices.len()).collect();
        }
        indices
            .into_iter()
            .map(|index| self.palette.colour(index))
            .collect()
    }

    pub fn add_bars(
        &mut self,
        name: &str,
        frame: &Frame,
        axes: &[Axis],
        clusters: &[Cluster],
    ) -> Result<()> {
        bars::add_in_pages(&mut self.gallery, name, frame, axes, clusters)
    }

    pub fn add_flame(&mut self, frame: &Frame, tree: &CallTree) -> Result<()> {
        self.gallery.add("flame", frame, [tree], flame::render)
    }

    pub fn add_plots(&mut self, name: &str, frame: &Frame, plots: &[Plot]) -> Result<()> {
        let pages = plots.chunks(MOST_PLOTS);
        self.gallery.add(name, frame, pages, lines::render)
    }
}

/// Which way is better on an upright axis, in words.
pub fn direction(better: Better) -> String {
    format!("{better} is better")
}
