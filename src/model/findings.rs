//! What a run adds up to: whether it is complete, what failed, what to be wary of, and its exit code.

use super::event::{EndCause, HostCheck, LeftProcess};
use super::plan::{CellId, WALL};
use super::state::RunState;
use super::statistics::{measured, median, percentile};
use super::status::Status;
use super::text::counted;
use super::units::format_change;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    CellFailed = 1,
    Refused = 2,
    HostChanged = 3,
    TooSlow = 4,
    OwnFailure = 5,
    Aborted = 130,
}

/// How a piece of text should strike the reader. Its words always say the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Quiet,
    Good,
    Caution,
    Bad,
}

/// Below this, starting a process is a large part of the time.
const NEAR_FLOOR_SECONDS: f64 = 0.005;

impl HostCheck {
    /// What a host without problems may still differ in.
    pub fn exceptions(&self) -> Vec<String> {
        const MOST_NAMED: usize = 10;
        let name = |process: &LeftProcess| format!("{} (process {})", process.name, process.pid);
        let mut names = Vec::from_iter(self.left_running.iter().take(MOST_NAMED).map(name));
        names.extend(
            self.left_running.get(MOST_NAMED).map(|_| format!("{} more", self.left_running.len() - MOST_NAMED)),
        );
        let running = (!names.is_empty())
            .then(|| format!("Still running, from the suite's steps: {}. A `cleanup` can end them.", names.join(", ")));
        running.into_iter().chain(self.unseen.iter().map(|part| format!("Not checked: {part}"))).collect()
    }
}

impl RunState {
    fn count(&self, status: Status) -> usize {
        self.included_cells().filter(|cell| self.status(*cell) == status).count()
    }

    fn failed_checks(&self) -> usize {
        self.included_cells()
            .filter(|cell| self.is_planned(*cell) && self.cells[*cell].failed_check().is_some())
            .count()
    }

    pub fn is_complete(&self) -> bool {
        let settled = |cell| matches!(self.status(cell), Status::Completed | Status::Skipped | Status::Unsupported);
        self.included_cells().all(settled) && self.failed_checks() == 0
    }

    pub fn is_host_restored(&self) -> bool {
        self.host_check.as_ref().is_some_and(|check| check.problems.is_empty())
    }

    /// The exit code of a run that ends now for this cause.
    pub fn exit_for(&self, cause: EndCause) -> Exit {
        let slowdowns = self.slowdowns().unwrap_or_default();
        match cause {
            _ if !self.is_host_restored() => Exit::HostChanged,
            EndCause::Failed | EndCause::CutShort => Exit::OwnFailure,
            EndCause::Aborted => Exit::Aborted,
            EndCause::PreflightOnly => Exit::Done,
            _ if self.count(Status::Error) + self.failed_checks() + slowdowns.unjudged.len() > 0 => Exit::CellFailed,
            _ if !slowdowns.too_slow.is_empty() => Exit::TooSlow,
            EndCause::Finished => Exit::Done,
        }
    }

    pub fn completeness(&self) -> (Tone, String) {
        let others = [Status::Error, Status::Cancelled, Status::Skipped, Status::Unsupported];
        let mut counts = vec![format!("{} measured", counted(self.count(Status::Completed), "cell"))];
        counts.extend(
            others
                .iter()
                .map(|status| (self.count(*status), status.word()))
                .filter(|(count, _)| *count > 0)
                .map(|(count, word)| format!("{count} {word}")),
        );
        if self.failed_checks() > 0 {
            counts.push(format!("{} with a failed check", self.failed_checks()));
        }
        let counts = counts.join(", ");
        match self.ending.as_ref().map(|ending| ending.cause) {
            None => (Tone::Caution, format!("The run is still going: {counts}.")),
            Some(EndCause::Aborted) if self.is_complete() => {
                (Tone::Caution, format!("The run was aborted after its last round: {counts}."))
            }
            Some(_) if self.is_complete() => (Tone::Good, format!("The run is complete: {counts}.")),
            Some(EndCause::PreflightOnly) => {
                (Tone::Caution, "The run is incomplete: only the preflight was done.".to_owned())
            }
            Some(EndCause::Aborted) => (Tone::Caution, format!("The run was aborted and is incomplete: {counts}.")),
            Some(EndCause::CutShort) => (Tone::Bad, format!("The run was cut short and is incomplete: {counts}.")),
            Some(_) => (Tone::Bad, format!("The run is incomplete: {counts}.")),
        }
    }

    pub fn host_statement(&self) -> (Tone, String) {
        match &self.host_check {
            Some(check) if !check.problems.is_empty() => (Tone::Bad, "The host is NOT as it was found.".to_owned()),
            Some(check) if check.exceptions().is_empty() => {
                (Tone::Good, "The host was put back as it was found.".to_owned())
            }
            Some(_) => (Tone::Caution, "The host was put back, except as follows.".to_owned()),
            None if self.ending.is_none() => (Tone::Caution, "The host is put back when the run ends.".to_owned()),
            None => (Tone::Bad, "The host was NOT put back when this run stopped.".to_owned()),
        }
    }

    /// Everything that went wrong, each with its reason.
    pub fn failures(&self) -> Vec<String> {
        let own = self.ending.iter().filter_map(|ending| ending.message.clone());
        let of_host = self.host_check.iter().flat_map(|check| check.problems.iter().cloned());
        let mut failures: Vec<String> = own.chain(of_host).collect();
        for cell in self.included_cells().filter(|cell| self.is_planned(*cell)) {
            let name = || self.plan.cell_name(cell);
            if let Some(failure) = self.cells[cell].failure.as_ref().filter(|_| self.status(cell) == Status::Error) {
                failures.push(format!("{}: {}", name(), failure.reason));
            }
            for check in self.cells[cell].checks.iter().filter(|check| !check.passed) {
                failures.push(format!("{} failed the check \"{}\": {}", name(), check.name, check.detail));
            }
        }
        if let Some(slowdowns) =
            self.slowdowns().filter(|_| self.ending.as_ref().is_some_and(|end| end.cause == EndCause::Finished))
        {
            failures.extend(slowdowns.too_slow.into_iter().chain(slowdowns.unjudged));
        }
        failures
    }

    /// The three statements that head every view of the results.
    pub fn statements(&self) -> Vec<(Tone, String)> {
        let mut statements = vec![self.completeness(), self.host_statement()];
        statements.extend(self.host_check.iter().flat_map(HostCheck::exceptions).map(|text| (Tone::Caution, text)));
        let failures = self.failures();
        statements.extend(failures.iter().map(|failure| (Tone::Bad, failure.clone())));
        if failures.is_empty() {
            let gate = self.slowdowns().filter(|gate| gate.passed > 0);
            let passed = gate.map(|gate| format!(" {} within --max-slowdown.", counted(gate.passed, "cell")));
            statements.push((Tone::Good, format!("Nothing failed.{}", passed.unwrap_or_default())));
        }
        statements
    }

    /// Reasons to read one cell's figures with care.
    pub fn cell_warnings(&self, cell: CellId) -> Vec<String> {
        let (group, group_state) = (self.plan.group_of(cell), &self.groups[self.plan.cells[cell].group]);
        let wall = self.cells[cell].series(WALL);
        let mut warnings = self.cells[cell].flags.clone();
        if wall.is_empty() {
            return warnings;
        }
        warnings.extend(self.caveats(cell).iter().map(|caveat| caveat.words(&self.plan)));
        if self.plan.cells[cell].purged == Some(false) {
            warnings.push("not purged: its purge step runs only with --drop-os-cache".to_owned());
        }
        if let Some(change) = drift(self.cells[cell].series(&group.primary.name)) {
            warnings.push(format!(
                "drift: the median moved by {} from the first half to the second",
                format_change(change)
            ));
        }
        if let Some((first, rest)) = wall.split_first().filter(|(_, rest)| rest.len() >= 2)
            && rest.iter().all(|later| later < first)
            && median(rest).is_some_and(|usual| *first > 2.0 * usual)
        {
            let advice = if group.warmup == 0 { "add a warm-up" } else { "it may need a longer warm-up" };
            warnings.push(format!("slow first run: it took over twice the median; {advice}"));
        }
        if group.primary.name == WALL && median(wall).is_some_and(|usual| usual < NEAR_FLOOR_SECONDS) {
            warnings.push("near the launcher's floor: under 5 ms, starting a process is much of the time".to_owned());
        }
        if !group_state.breaks.is_empty() {
            let rounds: Vec<String> = group_state.breaks.iter().map(u32::to_string).collect();
            warnings.push(format!("resumed after a break that followed round {}", rounds.join(", ")));
        }
        if group_state.attempts_set_aside > 0 {
            warnings.push(format!(
                "measured again: {} set aside",
                counted(group_state.attempts_set_aside as usize, "attempt")
            ));
        }
        warnings
    }

    /// The warnings of all cells, each once, with the cells that it concerns.
    pub fn warnings(&self) -> Vec<String> {
        let mut concerned: indexmap::IndexMap<String, Vec<CellId>> = indexmap::IndexMap::new();
        for cell in self.included_cells() {
            for warning in self.cell_warnings(cell) {
                concerned.entry(warning).or_default().push(cell);
            }
        }
        let line = |(warning, cells): (String, Vec<CellId>)| match cells.as_slice() {
            [cell] if self.plan.groups.len() == 1 => format!("{}: {warning}", self.plan.cell_label(*cell)),
            [cell] => format!("{}: {warning}", self.plan.cell_name(*cell)),
            _ => format!("{}: {warning}", counted(cells.len(), "cell")),
        };
        concerned.into_iter().map(line).collect()
    }
}

/// The second half's median over the first's, if they differ by a tenth and their middle halves do not overlap.
fn drift(series: &[f64]) -> Option<f64> {
    if series.len() < 10 {
        return None;
    }
    let quartiles = |half: &[f64]| {
        let mut values = measured(half);
        Some((percentile(&mut values, 25)?, median(half)?, percentile(&mut values, 75)?))
    };
    let (early, late) = series.split_at(series.len() / 2);
    let (early, late) = (quartiles(early)?, quartiles(late)?);
    let apart = early.2 < late.0 || late.2 < early.0;
    Some(late.1 / early.1).filter(|change| apart && change.is_normal() && !(1.0 / 1.1..=1.1).contains(change))
}

#[cfg(test)]
mod tests {
    use crate::model::sample_run::SampleRun;

    fn warnings_of(seconds: impl Iterator<Item = f64>) -> String {
        let mut run = SampleRun::new(&["a"], 12);
        run.begin();
        for value in seconds {
            run.round(&[value]);
        }
        run.state.cell_warnings(0).join("\n")
    }

    #[test]
    fn each_warning_comes_only_when_it_is_due() {
        assert_eq!(warnings_of((0..12).map(|round| 1.0 + f64::from(round % 3) / 10.0)), "");
        assert!(warnings_of((0..12).map(|round| 1.0 + f64::from(round) / 10.0)).starts_with("drift"));
        assert!(warnings_of([5.0, 1.0, 1.1, 1.0].into_iter()).starts_with("slow first run"));
        assert!(warnings_of([0.001].into_iter()).starts_with("near the launcher's floor"));
    }
}
