//! Made-up programs whose speed depends on their layout, to show that the intervals hold and the links keep to their time.

use proptest::prelude::*;

use super::planning::{LayoutCosts, affordable_layouts};
use super::spread::Spread;
use crate::analysis::alpha::Alpha;
use crate::analysis::paired::Paired;
use crate::model::{LayoutReadings, Spacing, seeded};

const ALPHA: Alpha = Alpha::exactly(0.05);
const TRIES: usize = 200;
const ROUNDS: u32 = 120;

/// What each place within a cache line adds to the time. The steps are uneven, as those of real programs are.
const COSTS_OF_PLACES: [f64; 4] = [0.0, 0.005, 0.03, 0.07];

fn noise(chance: &mut fastrand::Rng, deviation: f64) -> f64 {
    let sum: f64 = (0..12).map(|_| chance.f64()).sum();
    (sum - 6.0) * deviation
}

/// The rounds of two sides, of which the first does `work` times as much, and lies one place further on.
fn rounds_of(chance: &mut fastrand::Rng, spacing: Spacing, work: f64) -> Paired {
    let mut pairs = Vec::new();
    let mut pads = [0; 2];
    for round in 0..ROUNDS as usize {
        if spacing.ends_a_layout(round) {
            pads = [chance.usize(..256) + 1, chance.usize(..256)];
        }
        let [own, theirs] = pads.map(|pad| 1.0 + COSTS_OF_PLACES[pad % 4] + noise(chance, 0.005));
        pairs.push((own * work, theirs));
    }
    Paired::of_pairs(pairs.into_iter(), false).unwrap()
}

/// In how many tries the interval misses the true ratio at the end of some layout. It counts units by `counted`.
fn misses(spacing: Spacing, counted: Spacing, work: f64) -> usize {
    let mut chance = fastrand::Rng::with_seed(29);
    let mut has_missed = || {
        let paired = rounds_of(&mut chance, spacing, work);
        let mut looks = (1..=ROUNDS as usize).filter(|rounds| spacing.ends_a_layout(*rounds));
        looks.any(|rounds| {
            let ratio = paired
                .first(rounds)
                .by_layout(counted)
                .ratio(ALPHA)
                .unwrap();
            ratio
                .interval
                .is_some_and(|(low, high)| work < low || high < work)
        })
    };
    (0..TRIES).filter(|_| has_missed()).count()
}

#[test]
fn the_interval_holds_with_a_layout_for_each_round_and_with_fewer() {
    for layouts in [ROUNDS, 50, 12] {
        let spacing = Spacing::of(layouts, ROUNDS);
        for work in [1.0, 1.02] {
            let misses = misses(spacing, spacing, work);
            assert!(
                misses <= TRIES / 20,
                "{layouts} layouts, {work}: {misses} misses"
            );
        }
    }
}

#[test]
fn an_interval_that_counted_the_rounds_of_few_layouts_would_not_hold() {
    let misses = misses(Spacing::of(12, ROUNDS), Spacing::EVERY_ROUND, 1.0);
    assert!(misses > TRIES / 2, "{misses}");
}

/// Readings in which each layout has a cost of its own, each pass a speed of its own, and the build as it came is 5% slow.
fn readings(chance: &mut fastrand::Rng, passes: usize, deviation: f64) -> LayoutReadings {
    let mut costs = vec![0.05];
    costs.extend((0..Spread::LAYOUTS).map(|_| noise(chance, deviation)));
    let mut pass = || {
        let speed = 1.0 + chance.f64();
        Vec::from_iter(
            costs
                .iter()
                .map(|cost| speed * (cost + noise(chance, 0.005)).exp()),
        )
    };
    LayoutReadings {
        passes: (0..passes).map(|_| pass()).collect(),
    }
}

#[test]
fn noise_is_seldom_taken_for_an_effect_of_layout() {
    let mut chance = fastrand::Rng::with_seed(29);
    for passes in Spread::PASSES {
        let spreads = (0..1000).map(|_| Spread::of(&readings(&mut chance, passes, 0.0)).unwrap());
        let shown = spreads.filter(|spread| spread.deviation.is_some()).count();
        assert!((30..=70).contains(&shown), "{passes} passes: {shown}");
    }
}

#[test]
fn an_effect_of_layout_gets_its_size_and_the_build_its_place() {
    let mut chance = fastrand::Rng::with_seed(29);
    let spreads =
        Vec::from_iter((0..TRIES).map(|_| Spread::of(&readings(&mut chance, 3, 0.02)).unwrap()));
    let mean = |figure: fn(&Spread) -> f64| spreads.iter().map(figure).sum::<f64>() / TRIES as f64;

    assert!((mean(|spread| spread.deviation.unwrap_or(0.0)) - 0.02).abs() < 0.002);
    assert!((mean(|spread| spread.noise) - 0.005).abs() < 0.0005);
    assert!((mean(|spread| spread.as_built) - 0.051).abs() < 0.003);
    assert!(mean(|spread| spread.faster_layouts as f64) > 7.8);
}

#[test]
fn damaged_readings_give_no_spread() {
    for passes in [
        vec![],
        vec![vec![1.0; 9]],
        vec![vec![1.0; 3]; 2],
        vec![vec![0.0; 9]; 2],
    ] {
        assert_eq!(Spread::of(&LayoutReadings { passes }), None);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_links_keep_to_their_time_wherever_the_rounds_stop(
        linking in 0.001..8.0,
        round in 0.001..2.0,
        rounds in 8..400_u32,
    ) {
        let layouts = affordable_layouts(LayoutCosts { linking, round }, rounds, 30.0);
        prop_assume!(layouts > 0);
        let spacing = Spacing::of(layouts, rounds);

        for played in (1..=rounds as usize).filter(|played| spacing.ends_a_layout(*played)) {
            let allowed = f64::max(30.0, played as f64 * round);
            prop_assert!(spacing.layouts_in(played) as f64 * linking <= allowed);
        }
    }
}
