//! Holds a revision to its reference as well as to the baseline. Else a gain since the baseline would pay for a loss
//! in the change.

use super::judge::Judge;
use super::standing::Standing;
use super::with_reference;
use crate::model::CellId;

/// Adds how the cell stands against its reference, if the two are revisions.
pub fn add_reference(judge: &Judge, cell: CellId, against_baseline: Standing) -> Standing {
    let reference = judge.samples.reference_of(cell);
    if !reference.is_some_and(|reference| judge.samples.run.is_held_to_both(cell, reference)) {
        return against_baseline;
    }
    combine(
        against_baseline,
        with_reference::standing(judge, cell).into(),
    )
}

fn combine(first: Standing, second: Standing) -> Standing {
    use Standing::{Exempt, Judged, TooEarly, Unjudged, WithoutLimit};

    match (first, second) {
        (Exempt, only) | (only, Exempt | WithoutLimit) | (WithoutLimit, only) => only,
        (Unjudged(obstacle), Unjudged(_) | TooEarly(_)) | (TooEarly(_), Unjudged(obstacle)) => {
            Unjudged(obstacle)
        }
        (TooEarly(fewest), _) | (_, TooEarly(fewest)) => TooEarly(fewest),
        (Unjudged(obstacle), Judged(mut judgements))
        | (Judged(mut judgements), Unjudged(obstacle)) => {
            judgements.obstacles.push(obstacle);
            Judged(judgements)
        }
        (Judged(mut judgements), Judged(mut more)) => {
            more.obstacles
                .retain(|obstacle| !judgements.obstacles.contains(obstacle));
            judgements.obstacles.extend(more.obstacles);
            judgements.made.extend(more.made);
            judgements.one_sided = judgements.one_sided.max(more.one_sided);
            Judged(judgements)
        }
    }
}
