//! The stacks of a run: native ones from Linux's perf, and those of Python, Node and Java from each runtime's own means.

mod flight_recorder;
mod native_names;
pub mod perf;
mod perf_data;
mod project;
mod samplers;

pub use self::flight_recorder::{java_report, read_java_report};
pub use self::perf_data::with_fresh_mappings;
pub use self::project::Project;
pub use self::samplers::{SampledProcesses, Samplers};
