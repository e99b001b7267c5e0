//! Writes a command anew with other paths in place of some, each of which stays one word.

use std::path::{Path, PathBuf};

use super::letters::{Part, Spot};
use super::scan::SYSTEM_DIALECT;
use super::{Mention, Spelling};
use crate::model::command::{Command, Invocation};
use crate::model::os_text::text_of;
use crate::model::script::{ScriptPart, Unquotable, build_script};
use crate::model::shells::{Dialect, dialect_after};

impl Command {
    /// This command with each path at the place that `destination` gives for it. `variables` are
    /// as for [`Self::mentions`].
    ///
    /// A path stays where it cannot be moved by itself, as when one variable holds it together with
    /// other words. The command is refused if a shell would misread a new path.
    pub fn with_paths_moved(
        self,
        variables: &[&str],
        destination: impl Fn(&Mention) -> Option<PathBuf>,
    ) -> Self {
        let mut command = self;
        let mut mentions = command.mentions(variables);
        let wanted: Vec<Option<PathBuf>> = mentions.iter().map(destination).collect();

        for (position, path) in wanted.iter().enumerate() {
            let mention = &mentions[position];
            let Some(path) = path.as_ref().filter(|path| **path != mention.path) else {
                continue;
            };
            if matches!(mention.spelling, Spelling::Pattern(_)) {
                continue;
            }

            let moved = match command.with_path_at(&mention.spots, path) {
                Ok(moved) => moved,
                Err(why) => return command.refused(&why),
            };
            let moved_mentions = moved.mentions(variables);
            if has_only_wanted_changes(&mentions, &moved_mentions, &wanted) {
                command = moved;
                mentions = moved_mentions;
            }
        }
        command
    }

    fn refused(self, why: &Unquotable) -> Self {
        let invocation = Invocation::Refused {
            source: self.display(),
            why: why.to_string(),
        };
        Self::new(invocation, self.surroundings)
    }

    fn with_path_at(&self, spots: &[Spot], path: &Path) -> Result<Self, Unquotable> {
        let mut command = self.clone();
        let Some(Spot { part, .. }) = spots.first() else {
            return Ok(command);
        };
        if spots.iter().any(|spot| spot.part != *part) {
            return Ok(command);
        }

        let (text, dialect) = match (*part, &mut command.invocation) {
            (Part::Variable(position), _) => (&mut command.surroundings.env[position].1, None),
            (Part::Word(position), Invocation::Words(words)) => {
                let dialect = dialect_after(&words[..position]);
                (&mut words[position], dialect)
            }
            (Part::Script, Invocation::Shell(script)) => (script, Some(SYSTEM_DIALECT)),
            _ => return Ok(command),
        };
        *text = with_value_at(text, spots, text_of(path), dialect)?;
        Ok(command)
    }
}

/// A text with a value at the first of the spots, and nothing at the others. The quotes between
/// them stay, so they still pair up.
fn with_value_at(
    text: &str,
    spots: &[Spot],
    value: String,
    dialect: Option<Dialect>,
) -> Result<String, Unquotable> {
    let before = &text[..spots[0].start];
    let mut after = String::new();
    let mut position = spots[0].end;
    for spot in &spots[1..] {
        after.push_str(&text[position..spot.start.max(position)]);
        position = spot.end.max(position);
    }
    after.push_str(&text[position..]);

    // `cmd /c PATH` takes a program and no script.
    let is_whole_word = before.is_empty() && after.is_empty();
    match dialect {
        Some(dialect) if dialect == Dialect::Posix || !is_whole_word => {
            let parts = [
                ScriptPart::Text(before.to_owned()),
                ScriptPart::Value(value),
                ScriptPart::Text(after),
            ];
            build_script(dialect, &parts)
        }
        _ => Ok(format!("{before}{value}{after}")),
    }
}

/// Whether each path is still the one that it was, or else the one that is wanted in its place.
fn has_only_wanted_changes(
    before: &[Mention],
    after: &[Mention],
    wanted: &[Option<PathBuf>],
) -> bool {
    let is_right = |((old, new), wanted): ((&Mention, &Mention), &Option<PathBuf>)| {
        old.usage == new.usage && (old.path == new.path || wanted.as_ref() == Some(&new.path))
    };
    before.len() == after.len() && before.iter().zip(after).zip(wanted).all(is_right)
}
