//! Charts as SVG. `bars`, `lines` and `flame` draw them, and `of_run` says what is in those of a run.

pub mod bars;
pub mod canvas;
mod flame;
pub mod gallery;
pub mod lines;
mod of_run;
pub mod scale;
pub mod seal;

pub use self::of_run::of_run;
