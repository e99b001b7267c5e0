//! The counts of all cuts, which show whether they fell where there was something to lose.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use crate::cut::{Cut, Moment};
use crate::disks::FileSystem;
use crate::inspection::Findings;
use crate::outage::Outage;

#[derive(Default)]
pub struct Summary {
    cuts: BTreeMap<FileSystem, usize>,
    moments: BTreeSet<Moment>,
    left_host_changed: usize,
    after_host_was_back: usize,
    after_exit: usize,
    due_rounds: usize,
    /// The cuts that broke a promise.
    pub broken: usize,
}

impl Summary {
    pub fn add(&mut self, cut: &Cut, outage: &Outage, findings: &Findings) {
        *self.cuts.entry(cut.file_system).or_default() += 1;
        self.moments.insert(cut.moment);
        self.left_host_changed += usize::from(findings.host_was_changed);
        self.after_host_was_back += usize::from(outage.transcript.says_host_is_back());
        self.after_exit += usize::from(outage.transcript.says_run_exited());
        self.due_rounds += outage.transcript.due_rounds().len();
        self.broken += usize::from(!findings.breaches.is_empty());
    }

    pub fn print(&self) {
        let Self {
            cuts,
            moments,
            left_host_changed,
            after_host_was_back,
            after_exit,
            due_rounds,
            broken,
        } = self;
        let total: usize = cuts.values().sum();
        let shares = Vec::from_iter(
            cuts.iter()
                .map(|(file_system, count)| format!("{count} on {file_system}")),
        );
        let line = format!(
            "{total} power cuts ({}) at {} moments: {left_host_changed} left the host changed, \
             {after_host_was_back} fell after it was said to be back, {after_exit} after the exit; \
             {due_rounds} rounds were due; {broken} broke a promise\n",
            shares.join(", "),
            moments.len(),
        );
        // The harness hides what a passing test prints with `println!`.
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
}
