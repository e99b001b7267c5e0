//! Publishes a finished bundle into a docs tree.

mod baseline;
mod capture;
mod charts;
mod links;
mod pages;
mod raw;
mod tree;

use std::path::Path;

use anyhow::Result;

use self::capture::Capture;
use self::pages::Report;
use self::tree::Tree;
use super::bundle_files::protect_bundle;
use super::sections;
use crate::bundle::Bundle;
use crate::disk::Outputs;

/// A promotion that has been checked and planned. Nothing is written before [`Promotion::apply`].
pub struct Promotion {
    tree: Tree,
    /// What is left for a person.
    pub chores: Vec<String>,
    /// What the report says against itself, at its top.
    pub marks: Vec<String>,
}

impl Promotion {
    pub fn plan(
        bundle: &Bundle,
        docs: &Path,
        name: Option<&str>,
        scope: Option<&str>,
    ) -> Result<Self> {
        let run = bundle.load()?;
        let capture = Capture::of(bundle, &run, name, scope)?;
        let marks = sections::caveats(&run, &capture.analysis);

        let mut outputs = Outputs::default();
        protect_bundle(&mut outputs, bundle, Some(&run));
        let mut tree = Tree::at(docs, outputs);
        let mut chores = Vec::new();

        let earlier_baseline = baseline::take_earlier(&mut tree, &capture)?;
        let index = pages::read_index(&tree)?;
        let current = Report::current(&tree, &earlier_baseline, &index)?;
        let current_file = current.as_ref().map(|report| report.file.as_str());

        // What adds comes before what replaces, so that even a kill half way loses nothing.
        let raw_files = raw::copy(&mut tree, &capture)?;
        charts::copy(&mut tree, &capture, current_file, &mut chores)?;
        if let Some(report) = &current {
            report.archive(&mut tree)?;
        }
        pages::publish_draft(&mut tree, &capture, &raw_files)?;

        raw::add_to_index(&mut tree, &capture, &raw_files)?;
        pages::point_index(&mut tree, index, current_file, &capture.report, &mut chores)?;
        baseline::rewrite(&mut tree, &capture, &earlier_baseline, &mut chores)?;
        if let Some(file) = current_file {
            tree.set(file, None)?;
        }

        for page in &run.plan.suite.quoted_in {
            chores.push(format!("Update the figures that {page} quotes."));
        }
        Ok(Self {
            tree,
            chores,
            marks,
        })
    }

    /// A line for each change that it will make.
    pub fn steps(&self) -> Vec<String> {
        self.tree.plan()
    }

    pub fn apply(&self) -> Result<()> {
        self.tree.apply()
    }
}
