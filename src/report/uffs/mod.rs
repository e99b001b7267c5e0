//! The files of the UFFS benchmarks, in the shapes that their readers already know.

pub mod baseline;
pub mod charts;
pub mod stage_csv;
pub mod summaries;
#[cfg(test)]
mod tests;
