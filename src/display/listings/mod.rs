//! What there is to say of a cell beyond its row: its named results, the functions that moved, and all its metrics.

mod account;
mod fields;
mod functions;
mod metrics;
mod results;

pub use self::account::{account, limits_of_account};
pub use self::fields::shown_median;
pub use self::functions::of_functions;
pub use self::metrics::of_metrics;
pub use self::results::of_results;
