//! How a figure grows over the values of a parameter.

use indexmap::IndexMap;

use super::paired::{Paired, Sides};
use super::results::Analysis;
use super::statistics::{estimate_median, measured};
use super::trade_off::number_of;
use crate::model::{
    Better, CellId, Counts, Estimate, MetricInfo, Plan, StageId, TargetId, is_rate, is_time,
    params_text,
};

/// One tool over the values of a parameter.
pub struct Series {
    pub label: String,
    /// Each cell with its value of the parameter, from the least value up.
    pub cells: Vec<(f64, CellId)>,
}

impl Series {
    /// Whether all its cells were timed in the same rounds.
    pub fn is_paired(&self, plan: &Plan) -> bool {
        let mut groups = self.cells.iter().map(|(_, cell)| plan.cells[*cell].group);
        let first = groups.next();
        groups.all(|group| Some(group) == first)
    }

    /// There is none unless the parameter takes more than one value.
    fn of(label: String, mut cells: Vec<(f64, CellId)>) -> Option<Self> {
        cells.sort_by(|(left, _), (right, _)| left.total_cmp(right));
        let (least, _) = *cells.first()?;
        let (greatest, _) = *cells.last()?;
        (least < greatest).then_some(Self { label, cells })
    }
}

/// A case on one target, over a parameter that takes several numbers.
pub struct Sweep {
    pub caption: String,
    /// The run has no other case or target to tell it from.
    pub is_alone: bool,
    pub parameter: String,
    pub metric: MetricInfo,
    /// What the parameter counts, if all its values are above zero.
    pub counts: Option<Counts>,
    pub series: Vec<Series>,
}

/// What the cells of one sweep have in common.
#[derive(PartialEq, Eq, Hash)]
struct Axis<'a> {
    case: &'a str,
    target: TargetId,
    parameter: &'a str,
}

impl Sweep {
    pub fn all_in(analysis: &Analysis, stage: StageId) -> Vec<Self> {
        let plan = analysis.plan();
        let mut by_axis: IndexMap<Axis, IndexMap<String, Vec<(f64, CellId)>>> = IndexMap::new();

        for cell in analysis.cells_in(stage).filter(|cell| cell.backs_claim()) {
            let group = plan.group_of(cell.id);
            for (parameter, value) in &plan.cells[cell.id].params {
                let Some(number) = number_of(value) else {
                    continue;
                };
                let axis = Axis {
                    case: &group.case,
                    target: group.target,
                    parameter,
                };
                let label = series_label(plan, cell.id, parameter);
                by_axis
                    .entry(axis)
                    .or_default()
                    .entry(label)
                    .or_default()
                    .push((number, cell.id));
            }
        }

        let mut sweeps = Vec::new();
        for (axis, by_label) in by_axis {
            let series = by_label
                .into_iter()
                .filter_map(|(label, cells)| Series::of(label, cells));
            sweeps.extend(Self::along(analysis, &axis, series.collect()));
        }
        sweeps
    }

    fn along(analysis: &Analysis, axis: &Axis, series: Vec<Series>) -> Option<Self> {
        let plan = analysis.plan();
        let (_, first_cell) = *series.first()?.cells.first()?;
        let group = plan.group_of(first_cell);

        let caption = if plan.has_several_targets() {
            format!("{} on {}", axis.case, plan.targets[axis.target].id)
        } else {
            axis.case.to_owned()
        };
        let is_alone = plan
            .groups
            .iter()
            .all(|other| other.case == axis.case && other.target == axis.target);
        let are_positive = series
            .iter()
            .flat_map(|series| &series.cells)
            .all(|(value, _)| *value > 0.0);

        Some(Self {
            caption,
            is_alone,
            parameter: axis.parameter.to_owned(),
            metric: analysis.metric(first_cell, group.baseline_metric()).clone(),
            counts: if are_positive {
                group.counts(axis.parameter)
            } else {
                None
            },
            series,
        })
    }

    /// The median at each value of the parameter.
    pub fn medians(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        let mut medians = Vec::new();
        for (value, cell) in series.cells.iter().copied() {
            if let Some(measurement) = analysis.cell(cell).measurement(&self.metric.name) {
                medians.push((value, measurement.estimate()));
            }
        }
        medians
    }

    /// A rate is for an item already.
    fn is_cost_of_items(&self) -> bool {
        self.counts == Some(Counts::Items)
            && self.metric.better == Better::Lower
            && !is_rate(&self.metric.unit)
    }

    /// The cost of one item at each size.
    pub fn per_item(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        if !self.is_cost_of_items() {
            return Vec::new();
        }
        let for_one_item = |(items, median): (f64, Estimate)| {
            let interval = median
                .interval
                .map(|(low, high)| (low / items, high / items));
            (
                items,
                Estimate {
                    value: median.value / items,
                    interval,
                },
            )
        };
        self.medians(analysis, series)
            .into_iter()
            .map(for_one_item)
            .collect()
    }

    /// The power of the size by which the cost grows: the median of the fits to each round. It takes three sizes.
    pub fn exponent(&self, analysis: &Analysis, series: &Series) -> Option<Estimate> {
        if series.cells.len() < 3 || !self.is_cost_of_items() {
            return None;
        }
        let by_size: Vec<(f64, &[f64])> = series
            .cells
            .iter()
            .map(|(size, cell)| (*size, self.values_of(analysis, *cell)))
            .collect();
        let rounds = by_size.iter().map(|(_, values)| values.len()).min()?;

        let fit_of = |round: usize| {
            fitted_exponent(by_size.iter().map(|(size, values)| (*size, values[round])))
        };
        let fits: Vec<f64> = (0..rounds).map(fit_of).collect();
        estimate_median(&mut measured(&fits), analysis.terms().alpha())
    }

    /// How many times as fast each count of threads is as the fewest.
    pub fn speed_ups(&self, analysis: &Analysis, series: &Series) -> Vec<(f64, Estimate)> {
        let is_higher_better = self.metric.better == Better::Higher;
        let is_speed = if is_higher_better {
            is_rate(&self.metric.unit)
        } else {
            is_time(&self.metric.unit)
        };
        if !is_speed || self.counts != Some(Counts::Threads) {
            return Vec::new();
        }

        let (_, with_fewest) = series.cells[0];
        let speed_up = |(threads, cell): &(f64, CellId)| {
            let sides = Sides {
                own: self.values_of(analysis, *cell),
                theirs: self.values_of(analysis, with_fewest),
            };
            let paired = Paired::of(sides, false)?.by_layout(analysis.spacing_of(*cell));
            let ratio = paired.ratio(analysis.terms().alpha())?;
            Some((
                *threads,
                if is_higher_better {
                    ratio
                } else {
                    ratio.inverse()
                },
            ))
        };
        series.cells.iter().filter_map(speed_up).collect()
    }

    fn values_of<'a>(&self, analysis: &Analysis<'a>, cell: CellId) -> &'a [f64] {
        analysis.samples().series(cell, self.metric.name.as_str())
    }
}

/// The cell's tool, with the other parameters that tell its series from the rest.
fn series_label(plan: &Plan, cell: CellId, swept: &str) -> String {
    let planned = &plan.cells[cell];
    let tells_apart = |name: &String| {
        plan.group_of(cell).varying.contains(name) || planned.variant.contains_key(name)
    };
    let others = planned
        .params
        .iter()
        .filter(|(name, _)| *name != swept && tells_apart(name));
    let label = format!("{} {}", plan.tool_of(cell).id, params_text(others));
    label.trim_end().to_owned()
}

/// The exponent of the power law that fits the points best, by least squares on their logarithms.
fn fitted_exponent(points: impl Iterator<Item = (f64, f64)>) -> f64 {
    let logarithms: Vec<(f64, f64)> = points.map(|(x, y)| (x.ln(), y.ln())).collect();
    let mean = logarithms.iter().map(|(x, _)| x).sum::<f64>() / logarithms.len() as f64;
    let covariation: f64 = logarithms.iter().map(|(x, y)| (x - mean) * y).sum();
    let variation: f64 = logarithms.iter().map(|(x, _)| (x - mean).powi(2)).sum();
    covariation / variation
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
