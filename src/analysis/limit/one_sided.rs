//! Tells results that are really added or removed, which fail no limit, from those that only look so.

use std::collections::{BTreeSet, HashSet};

use lazy_regex::regex;

use super::judge::Judge;
use super::standing::{Judgements, Obstacle};
use crate::analysis::reason::Reason;
use crate::model::{CellId, Omissions, bare_name};

const CRITERION: &str = "criterion";
/// From this many bytes on, Criterion gives a name a line of its own, where stray output cannot be told from it.
const LONG_NAME: usize = 24;

/// The names of the results that a cell and its counterpart do not share.
pub struct OneSided<'a> {
    pub added: &'a [&'a str],
    pub removed: &'a [&'a str],
    /// What the counterpart's harness has left out, if that is known.
    pub their_omissions: Option<&'a Omissions>,
}

impl OneSided<'_> {
    /// Counts them, and adds an obstacle for each one that the other side may have after all.
    pub fn review(&self, judge: &Judge, cell: CellId, judgements: &mut Judgements) {
        judgements.one_sided = self.added.len() + self.removed.len();
        let mut withhold = |name: &str, reason: Reason| {
            let result = Some(name.to_owned());
            judgements.obstacles.push(Obstacle { result, reason });
        };

        // A name on both lists may be one result that has got another unit or scope.
        let added: HashSet<&str> = self.added.iter().map(|name| bare_name(name)).collect();
        let (in_other_unit, removed): (Vec<&str>, Vec<&str>) = self
            .removed
            .iter()
            .partition(|name| added.contains(bare_name(name)));
        for name in in_other_unit {
            withhold(name, Reason::OtherUnit);
        }

        let run = judge.samples.run;
        if !run.settings.must_earn_pass {
            return;
        }
        let harness = run.plan.group_of(cell).harness.as_ref();
        let is_of_criterion = harness.is_some_and(|harness| harness.format == CRITERION);
        let lookalikes = Lookalikes::among(self.added, is_of_criterion);
        for name in BTreeSet::from_iter(removed) {
            if lookalikes.has_one_of(name) {
                withhold(name, Reason::OtherName);
            } else if let Some(reason) = self.omission_of(name, &run.cells[cell].omissions) {
                withhold(name, reason);
            }
        }

        // A benchmark that the counterpart skips is as good as new.
        let unmatched = self
            .their_omissions
            .into_iter()
            .flat_map(|theirs| &theirs.unmatched);
        for name in unmatched.filter(|name| added.contains(bare_name(name))) {
            withhold(name, Reason::LineUnmatched);
        }
    }

    /// Why the cell lacks a result, unless that is gone.
    fn omission_of(&self, name: &str, own: &Omissions) -> Option<Reason> {
        if own.unmatched.contains(name) {
            return Some(Reason::LineUnmatched);
        }
        if own.has_skipped(name) {
            return Some(Reason::ResultSkipped);
        }
        let more = own
            .unnamed_skips
            .saturating_sub(self.their_omissions?.unnamed_skips);
        (more > 0).then_some(Reason::MoreSkips { more })
    }
}

/// Names, by what would be left of them if they had changed only by accident.
struct Lookalikes {
    cores: HashSet<String>,
    /// Where stray output may begin a long name: the whole names, and all their long endings.
    names: HashSet<String>,
    endings: HashSet<String>,
}

impl Lookalikes {
    fn among(names: &[&str], may_begin_with_stray_output: bool) -> Self {
        let at_risk = if may_begin_with_stray_output {
            names
        } else {
            &[]
        };
        Self {
            cores: names.iter().map(|name| core_of(name)).collect(),
            names: at_risk.iter().map(|name| (*name).to_owned()).collect(),
            endings: at_risk
                .iter()
                .flat_map(|name| long_endings(name))
                .map(str::to_owned)
                .collect(),
        }
    }

    fn has_one_of(&self, name: &str) -> bool {
        self.cores.contains(&core_of(name))
            || self.endings.contains(name)
            || long_endings(name).any(|ending| self.names.contains(ending))
    }
}

fn long_endings(name: &str) -> impl Iterator<Item = &str> {
    let endings = name.char_indices().map(|(start, _)| &name[start..]);
    endings.take_while(|ending| ending.len() >= LONG_NAME)
}

/// The name without marks of progress before it, and without the options that Google Benchmark appends.
fn core_of(name: &str) -> String {
    let options = regex!(
        r"/(?:(?:iterations|repeats|min_time|min_warmup_time):[0-9.]+|(?:real|process|manual)_time(?-u:\b))"
    );
    let name = name.trim_start_matches(['.', '*', '#', '=', '+', '-', ' ']);
    options.replace_all(name, "").into_owned()
}
