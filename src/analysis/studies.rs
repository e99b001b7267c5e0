//! What several cells show together: a sweep over a parameter, and a trade-off between metrics.

use indexmap::IndexMap;

use super::Analysis;
use super::statistics::{estimate_median, estimate_ratio, measured};
use crate::model::{
    Better, CellId, Counts, Estimate, GroupId, MetricInfo, PEAK_RSS, Plan, StageId, ToolId,
    is_rate, is_time, params_text, value_text,
};

/// One tool over the values of a parameter.
pub struct Series {
    pub label: String,
    /// In the order of their values.
    pub cells: Vec<(f64, CellId)>,
}

impl Series {
    pub fn is_paired(&self, plan: &Plan) -> bool {
        self.cells
            .iter()
            .all(|(_, cell)| plan.cells[*cell].group == plan.cells[self.cells[0].1].group)
    }
}

/// A case on one target, over a parameter that takes several numbers.
pub struct Sweep {
    pub caption: String,
    /// The run has no other case or target to tell it from.
    pub is_alone: bool,
    pub parameter: String,
    pub metric: MetricInfo,
    pub counts: Option<Counts>,
    pub series: Vec<Series>,
}

fn number_of(value: &serde_json::Value) -> Option<f64> {
    value_text(value)
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// The exponent of the power law that fits the points best, by least squares on their logarithms.
fn fitted_exponent(points: impl Iterator<Item = (f64, f64)>) -> f64 {
    let logs = Vec::from_iter(points.map(|(x, y)| (x.ln(), y.ln())));
    let mean = logs.iter().map(|(x, _)| x).sum::<f64>() / logs.len() as f64;
    logs.iter().map(|(x, y)| (x - mean) * y).sum::<f64>()
        / logs.iter().map(|(x, _)| (x - mean).powi(2)).sum::<f64>()
}

impl Sweep {
    pub fn all_in(analysis: &Analysis, stage: StageId) -> Vec<Self> {
        let (run, plan) = (analysis.run, &analysis.run.plan);
        let mut swept: IndexMap<_, IndexMap<String, Vec<(f64, CellId)>>> = IndexMap::new();
        for cell in run
            .cells_in(stage)
            .filter(|cell| analysis.cell(*cell).backs_claim())
        {
            let (group, planned) = (plan.group_of(cell), &plan.cells[cell]);
            let differs =
                |key: &String| group.varying.contains(key) || planned.variant.contains_key(key);
            for (name, x) in planned
                .params
                .iter()
                .filter_map(|(name, value)| Some((name, number_of(value)?)))
            {
                let others = params_text(
                    planned
                        .params
                        .iter()
                        .filter(|(key, _)| *key != name && differs(key)),
                );
                let label = format!("{} {others}", plan.tool_of(cell).id)
                    .trim_end()
                    .to_owned();
                swept
                    .entry((&group.case, group.target, name))
                    .or_default()
                    .entry(label)
                    .or_default()
                    .push((x, cell));
            }
        }
        let mut sweeps = Vec::new();
        for ((case, target, parameter), mut series) in swept {
            series
                .values_mut()
                .for_each(|cells| cells.sort_by(|left, right| left.0.total_cmp(&right.0)));
            series.retain(|_, cells| cells[0].0 < cells[cells.len() - 1].0);
            let Some((_, first)) = series.first().map(|(_, cells)| cells[0]) else {
                continue;
            };
            let group = plan.group_of(first);
            let on_target = plan
                .has_several_targets()
                .then(|| format!(" on {}", plan.targets[target].id));
            sweeps.push(Self {
                caption: format!("{case}{}", on_target.unwrap_or_default()),
                is_alone: plan
                    .groups
                    .iter()
                    .all(|other| other.case == *case && other.target == target),
                parameter: parameter.clone(),
                metric: run.settled(first, group.baseline_metric()).clone(),
                counts: group
                    .counts(parameter)
                    .filter(|_| series.values().flatten().all(|(x, _)| *x > 0.0)),
                series: series
                    .into_iter()
                    .map(|(label, cells)| Series { label, cells })
                    .collect(),
            });
        }
        sweeps
    }

    pub fn medians(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        let median = |(x, cell): &(f64, CellId)| {
            Some((
                *x,
                analysis
                    .cell(*cell)
                    .measurement(&self.metric.name)?
                    .estimate(),
            ))
        };
        series.cells.iter().filter_map(median).collect()
    }

    /// A rate is for an item already.
    fn is_cost_of_items(&self) -> bool {
        self.counts == Some(Counts::Items)
            && self.metric.better == Better::Lower
            && !is_rate(&self.metric.unit)
    }

    pub fn per_item(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        let each = |(x, Estimate { value, interval }): (f64, Estimate)| {
            (
                x,
                Estimate {
                    value: value / x,
                    interval: interval.map(|(low, high)| (low / x, high / x)),
                },
            )
        };
        self.medians(analysis, series)
            .into_iter()
            .filter(|_| self.is_cost_of_items())
            .map(each)
            .collect()
    }

    /// The median of the fits to each round, which takes three values or more.
    pub fn exponent(&self, analysis: &Analysis, series: &Series) -> Option<Estimate> {
        let samples = Vec::from_iter(
            series
                .cells
                .iter()
                .map(|(x, cell)| (*x, analysis.run.cells[*cell].series(&self.metric.name))),
        );
        let rounds = samples
            .iter()
            .map(|(_, own)| own.len())
            .min()
            .filter(|_| samples.len() > 2 && self.is_cost_of_items())?;
        let fit = |round: usize| fitted_exponent(samples.iter().map(|(x, own)| (*x, own[round])));
        estimate_median(
            &mut measured(&Vec::from_iter((0..rounds).map(fit))),
            analysis.run.settings.alpha(),
        )
    }

    /// Against the fewest threads.
    pub fn speed_ups(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        let MetricInfo {
            name, unit, better, ..
        } = &self.metric;
        let is_speed = if *better == Better::Higher {
            is_rate(unit)
        } else {
            is_time(unit)
        };
        let samples = |cell: CellId| analysis.run.cells[cell].series(name);
        let gain = |(x, cell): &(f64, CellId)| {
            let ratio = estimate_ratio(
                [*cell, series.cells[0].1].map(samples),
                false,
                analysis.run.settings.alpha(),
            )?;
            Some((
                *x,
                if *better == Better::Higher {
                    ratio
                } else {
                    ratio.inverse()
                },
            ))
        };
        series
            .cells
            .iter()
            .filter(|_| is_speed && self.counts == Some(Counts::Threads))
            .filter_map(gain)
            .collect()
    }
}

/// A group with several judged metrics, in which a tool runs at several settings.
pub struct TradeOff {
    pub group: GroupId,
    pub metrics: Vec<MetricInfo>,
    /// Each tool's cells that back a claim, in the order of the suite.
    pub tools: IndexMap<ToolId, Vec<CellId>>,
}

impl TradeOff {
    pub fn of(analysis: &Analysis, group: GroupId) -> Option<Self> {
        let (run, planned) = (analysis.run, &analysis.run.plan.groups[group]);
        let is_swept = |cell: &CellId| {
            run.plan.cells[*cell]
                .variant
                .values()
                .any(|value| number_of(value).is_some())
        };
        planned
            .further_metrics()
            .next()
            .filter(|_| planned.cells.len() > 2 && planned.cells.iter().any(is_swept))?;
        let metrics = Vec::from_iter(
            planned
                .unpaired_metrics()
                .map(|it| run.groups[group].metrics.settled(it).clone()),
        );
        let mut tools: IndexMap<_, Vec<CellId>> = IndexMap::new();
        for cell in run
            .planned_cells(group)
            .filter(|cell| analysis.cell(*cell).backs_claim())
        {
            tools
                .entry(run.plan.cells[cell].tool)
                .or_default()
                .push(cell);
        }
        (metrics.len() > 1 && tools.values().any(|cells| cells.len() > 1)).then_some(Self {
            group,
            metrics,
            tools,
        })
    }

    /// The cell with the best median in the metric at this position. A mere upper bound is not known to be that.
    pub fn best_in(&self, analysis: &Analysis, position: usize) -> Option<CellId> {
        let MetricInfo { name, better, .. } = &self.metrics[position];
        let sign = if *better == Better::Higher { -1.0 } else { 1.0 };
        let cost = |cell: &CellId| Some((sign * analysis.cell(*cell).median(name)?, *cell));
        let (_, best) = self
            .tools
            .values()
            .flatten()
            .filter_map(cost)
            .min_by(|left, right| left.0.total_cmp(&right.0))?;
        (name != PEAK_RSS || !analysis.cell(best).is_at_memory_floor).then_some(best)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn the_exponent_of_a_power_law_is_found_whatever_its_factor(power in -1.0..4.0, factor in 1e-9..1e3) {
            let points = [3.0_f64, 10.0, 250.0, 4000.0].map(|x| (x, factor * x.powf(power)));
            prop_assert!((fitted_exponent(points.into_iter()) - power).abs() < 1e-9);
        }
    }
}
