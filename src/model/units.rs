//! Quantities as people type them, and as people read them.

mod base;
mod formatting;
mod parsing;

pub use self::base::*;
pub use self::formatting::*;
pub use self::parsing::*;
