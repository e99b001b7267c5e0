//! Each figure of many runs over time: as text, as a page, as charts, and in the forms that Otava and Bencher read.

mod chart;
mod exports;
mod moves;
mod page;
mod series;
mod text;

pub use self::series::Trend;
