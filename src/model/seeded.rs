//! The one configuration of all property tests.

use proptest::test_runner::{Config, RngSeed};

/// Makes a property test draw the same cases every time.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
