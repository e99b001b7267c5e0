//! Each figure of many runs over time: as text, as a chart, and in the forms that Otava and Bencher read.

mod chart;
mod exports;
mod series;
mod text;

pub use self::series::Trend;
