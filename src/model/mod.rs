//! The vocabulary of a run: suites, plans, events and the state that they fold into. Nothing here does I/O.

mod baseline;
mod command;
mod control;
mod environment;
mod event;
mod exit;
mod formula;
mod ids;
mod key;
mod metrics;
mod os_text;
mod plan;
mod programs;
#[cfg(test)]
mod sample_run;
mod settings;
mod sha256;
mod state;
mod status;
mod suite;
mod template;
mod text;
mod units;

#[cfg(test)]
pub use self::sample_run::*;
pub use self::{
    baseline::*, command::*, control::*, environment::*, event::*, exit::*, formula::*, ids::*, key::*, metrics::*,
    os_text::*, plan::*, programs::*, settings::*, sha256::*, state::*, status::*, suite::*, template::*, text::*,
    units::*,
};
