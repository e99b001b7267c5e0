//! Results outside the bundle, in the shapes that hyperfine writes, so that its scripts go on working.

mod csv;
mod json;
mod kept;
mod markup;
mod metrics;
mod output;
mod table;

pub use self::kept::{
    Exporting, claim_kept_exports, exports_still_own, replace_stale_exports, write_kept_exports,
};
pub use self::metrics::HYPERFINE_METRICS;
pub use self::output::{admit_export, render_export};
