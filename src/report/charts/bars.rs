//! A chart of labelled rows: a bar for each, in one panel or in two side by side.

mod content;
mod drawing;
mod layout;
mod pages;

use anyhow::Result;

pub use self::content::{Axis, Bar, Cluster, Row};
pub use self::drawing::render;
use self::pages::pages;
use super::canvas::Frame;
use super::gallery::Gallery;

/// Adds the clusters to the gallery, as one chart for each printed page that they fill.
pub fn add_in_pages(
    gallery: &mut Gallery,
    name: &str,
    frame: &Frame,
    axes: &[Axis],
    clusters: &[Cluster],
) -> Result<()> {
    gallery.add(name, frame, pages(clusters), |frame, page| {
        render(frame, axes, &page)
    })
}
