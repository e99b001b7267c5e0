//! Builds that are kept from one run to the next, so that only what has changed is built again.
//!
//! A build always starts from a pristine copy of its revision. Of an earlier build, only those
//! products are carried into it that nothing has changed for, and the project's own build tool does
//! the rest. What each product was made from is known from the trace of the build that made it.
//!
//! | File | Job |
//! |---|---|
//! | `cache`, `shelf`, `removal` | Where builds lie, who may use them, and when they go |
//! | `site` | One build, from its pristine copy to its record |
//! | `inventory`, `recipe` | What a build starts from |
//! | `observation`, `flow`, `graph` | What its trace says each product was made from |
//! | `record`, `review`, `readings` | What is remembered of it, and whether it can be trusted |
//! | `staleness`, `carrying` | Which products still hold, and their way into the next build |
//! | `relocation` | The path of a build within its files |
//! | `kept_links` | What it takes to link its programs again |

mod cache;
mod carrying;
mod flow;
mod graph;
mod inventory;
mod kept_links;
mod observation;
mod readings;
mod recipe;
mod record;
mod relocation;
mod removal;
mod review;
mod setback;
mod shelf;
mod site;
mod staleness;

pub use self::cache::Cache;
pub use self::observation::{Toolchains, foreign_reads};
pub use self::recipe::Recipe;
pub use self::setback::Setback;
pub use self::shelf::Shelf;
pub use self::site::{Ground, Review, Site};
