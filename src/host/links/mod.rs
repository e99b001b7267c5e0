//! Links a side's programs again, each time in another layout.
//!
//! The tracer notes every link of a build in that build's home; see `runners::link_note`.
//!
//! | File | Job |
//! |---|---|
//! | `store` | Which link made a file, and when a link goes |
//! | `program` | One program, from its link to its layouts |
//! | `line`, `system_line`, `go_line` | The command that repeats a link |
//! | `padding` | The objects that move its code |
//! | `likeness` | Whether a layout is the same code, and has moved |
//! | `standing` | A layout in the place of the program, and the way back |
//! | `go_command` | `go run` and `go test`, which link for themselves |

mod go_command;
mod go_line;
mod likeness;
mod line;
mod padding;
mod program;
mod standing;
mod store;
mod system_line;

pub use self::go_command::GoLinking;
pub use self::program::{Linked, Program};
pub use self::store::{is_native, tidy};
