//! Which value of a repeated flag belongs to which command.
//!
//! A flag is given once, once for each command, or as hyperfine counts: once for each command and
//! set of values.

use anyhow::{Result, bail};

use crate::model::counted;

/// A command with one set of values for the parameters. Both count from 0.
#[derive(Clone, Copy)]
pub struct Place {
    pub command: usize,
    pub set: usize,
}

/// How many commands a line has, and how many sets of values.
#[derive(Clone, Copy)]
pub struct Counts {
    /// `--reference`, which hyperfine counts once however many values there are.
    pub references: usize,
    pub commands: usize,
    pub sets: usize,
}

impl Counts {
    /// The number of commands, with the reference.
    pub fn timed(self) -> usize {
        self.references + self.commands
    }

    /// Whether a flag is given more often than there are commands.
    pub fn is_for_each_set(self, given: &[String]) -> bool {
        given.len() > self.timed()
    }

    /// The value of a flag at one place. It fails if the number of values fits no way of counting.
    pub fn pick<'a>(
        self,
        flag: &str,
        given: &'a [String],
        place: Place,
    ) -> Result<Option<&'a str>> {
        let count = given.len();
        let for_commands = self.timed();
        let for_sets = self.references + self.commands * self.sets;
        let is_reference = place.command < self.references;

        let index = if count <= 1 {
            0
        } else if count == for_commands || (count == for_sets && is_reference) {
            place.command
        } else if count == for_sets {
            place.set * self.commands + place.command
        } else {
            let commands = counted(for_commands, "command");
            let or_more = if for_sets > for_commands {
                format!(", or {for_sets} times with their values")
            } else {
                String::new()
            };
            bail!(
                "{flag} is given {count} times for {commands}. Give it once, or once for each{or_more}."
            );
        };
        Ok(given.get(index).map(String::as_str))
    }
}
