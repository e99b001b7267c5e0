//! The figures of one cell that a baseline keeps: one for each judged metric, and for each named result.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use crate::analysis::reason::Reason;
use crate::analysis::samples::Samples;
use crate::analysis::subject::Subject;
use crate::model::{BaselineCell, BaselineFigure, CellId};

/// The name of a result, if the figure is of one, and the name of the metric.
type FigureKey<'a> = (Option<&'a str>, &'a str);

/// The figures that a baseline has for one cell of the run.
pub struct Figures<'a> {
    samples: &'a Samples<'a>,
    cell: CellId,
    by_key: HashMap<FigureKey<'a>, Cow<'a, BaselineFigure>>,
}

impl<'a> Figures<'a> {
    /// `old` is the cell as the baseline has it.
    pub fn of(samples: &'a Samples, cell: CellId, old: &'a BaselineCell) -> Self {
        let mut by_key = HashMap::new();
        for figure in &old.others {
            let key = (figure.result.as_deref(), figure.metric.as_str());
            by_key.insert(key, Cow::Borrowed(figure));
        }
        follow_full_names(samples, cell, old, &mut by_key);

        let first = first_subject(samples, cell).metric;
        let metric = match &old.metric {
            Some(metric) => metric.as_str(),
            // An older file does not name its metric. It is taken to be the first, unless the units differ.
            None if old.unit.is_empty() || old.unit == first.unit => first.name.as_str(),
            None => "",
        };
        let main = BaselineFigure {
            unit: old.unit.clone(),
            median: old.median,
            interval: old.interval,
            slow_end: old.slow_end,
            slow_share: old.slow_share,
            ratio: old.reference.as_ref().and_then(|reference| reference.ratio),
            ..BaselineFigure::default()
        };
        by_key.insert((None, metric), Cow::Owned(main));

        Self {
            samples,
            cell,
            by_key,
        }
    }

    /// A figure in another unit is of something else, and is not given.
    pub fn get(&self, subject: Subject<'a>) -> Option<&BaselineFigure> {
        let result = self.samples.result_name(self.cell, subject);
        let figure = self.by_key.get(&(result, subject.metric.name.as_str()))?;
        let has_same_unit = figure.unit.is_empty() || figure.unit == subject.metric.unit;
        let has_same_unread_unit = figure.unread_unit.is_none()
            || figure.unread_unit.as_ref() == unread_unit(self.samples, self.cell, subject);
        (has_same_unit && has_same_unread_unit).then_some(figure.as_ref())
    }

    pub fn require(&self, subject: Subject<'a>) -> Result<&BaselineFigure, Reason> {
        self.get(subject)
            .ok_or_else(|| Reason::MetricNotInBaseline {
                metric: subject.metric.clone(),
            })
    }

    /// The name and the metric of each named result.
    pub fn results(&self) -> BTreeSet<(&'a str, &'a str)> {
        self.by_key
            .keys()
            .filter_map(|(result, metric)| Some(((*result)?, *metric)))
            .collect()
    }
}

/// Puts each figure under the name that its benchmark has in the run. A namesake that has come or gone changes that.
fn follow_full_names<'a>(
    samples: &'a Samples,
    cell: CellId,
    old: &'a BaselineCell,
    by_key: &mut HashMap<FigureKey<'a>, Cow<'a, BaselineFigure>>,
) {
    let run = samples.run;
    let names = run.groups[run.plan.cells[cell].group].names_by_full_name();

    let mut moved = Vec::new();
    for figure in &old.others {
        if let Some(old_name) = figure.result.as_deref()
            && let Some(&name) = names.get(figure.full_name.as_deref().unwrap_or(old_name))
            && name != old_name
            && run.settings.must_earn_pass
        {
            let metric = figure.metric.as_str();
            by_key.remove(&(Some(old_name), metric));
            moved.push(((Some(name), metric), Cow::Borrowed(figure)));
        }
    }
    by_key.extend(moved);
}

/// The unit that is printed after a named result, if its regex leaves that out.
pub fn unread_unit<'a>(
    samples: &Samples<'a>,
    cell: CellId,
    subject: Subject,
) -> Option<&'a String> {
    let run = samples.run;
    run.groups[run.plan.cells[cell].group]
        .unread_units
        .get(&subject.result?)
}

/// The subject whose figure a baseline keeps first.
pub fn first_subject<'a>(samples: &Samples<'a>, cell: CellId) -> Subject<'a> {
    samples.whole_run(cell, samples.run.plan.group_of(cell).baseline_metric())
}

/// What is set against a baseline: the judged metrics of the ordinary runs, and the results that the cell has.
pub fn unpaired_subjects<'a>(samples: &Samples<'a>, cell: CellId) -> Vec<Subject<'a>> {
    let metrics = samples
        .run
        .plan
        .group_of(cell)
        .unpaired_metrics()
        .map(|metric| samples.whole_run(cell, metric));
    let results = samples
        .results(cell)
        .filter(|result| samples.has(cell, *result) || samples.has_error(cell, *result));
    metrics.chain(results).collect()
}
