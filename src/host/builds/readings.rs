//! Sees to it that an update reads again what the earlier build read, if that has changed.
//!
//! A trace shows what a step wrote, and not what it would write with other inputs. A script that did
//! nothing may now alter a product that is kept, and that has the build skip the script.

use super::graph::{Aspect, Step};
use super::inventory::Kind;
use super::record::{Reading, Record};
use super::review::Pass;
use super::setback::Setback;
use crate::model::StoredPath;

/// The `.git` of a copy is not one. It differs with every revision, and tools look into it at times.
fn is_source_file(record: &Record, name: &StoredPath) -> bool {
    let source = record.sources.get(name);
    source.is_some_and(|entry| entry.kind == Kind::File)
}

impl Pass<'_> {
    /// Notes the sources that this run has read, and all inputs of its fruitless steps.
    pub(super) fn enter_readings(&self, record: &mut Record) {
        let fruitful = record.graph.origins_of(record.makers());
        let is_fruitless = |id, step: &Step| !step.is_scheduling && !fruitful.contains(&id);
        let fruitless = record.graph.count_readers(self.first_step, is_fruitless);

        let inputs = record.graph.inputs_since(self.first_step);
        let keys = Vec::from_iter(inputs.map(|(name, aspect)| (name.clone(), aspect)));
        for key @ (name, aspect) in &keys {
            let readers = fruitless.get(key).copied().unwrap_or_default();
            let is_source = *aspect == Aspect::Content && is_source_file(record, name);
            if !is_source && (readers == 0 || !self.is_lasting(name, *aspect)) {
                continue;
            }

            let inputs = [record.graph.input(name, *aspect)].into();
            let step = record.graph.add(Step {
                inputs,
                ..Step::default()
            });
            // This run may have skipped some of the earlier readers.
            let earlier = record.readings.get(key);
            let earlier_readers = earlier.map_or(0, |earlier| earlier.fruitless_readers);
            let reading = Reading {
                step,
                fruitless_readers: readers.max(earlier_readers),
            };
            record.readings.insert(key.clone(), reading);
        }
    }

    /// Whether an input is more than a file that came and went with this run.
    fn is_lasting(&self, name: &StoredPath, aspect: Aspect) -> bool {
        if name.is_absolute() {
            return aspect == Aspect::Content && self.seen.foreign_reads.contains_key(&**name);
        }
        self.found.contains_key(name) || !self.seen.ever_written.contains(&**name)
    }

    pub(super) fn check_readings(&self, record: &Record) -> Result<(), Setback> {
        let readers = record.graph.count_readers(self.first_step, |_, _| true);
        for (key @ (name, _), reading) in &self.owed.readings {
            let is_source = is_source_file(record, name);
            let least = reading.fruitless_readers.max(is_source.into());
            if readers.get(key).copied().unwrap_or_default() < least {
                return Err(Setback::NotReread(name.to_path_buf()));
            }
        }
        Ok(())
    }
}
