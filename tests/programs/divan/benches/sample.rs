//! Benchmarks with each kind of row that divan prints. `STEPS` sets the work of `sum`.

use divan::counter::BytesCount;
use divan::{black_box, AllocProfiler, Bencher};

#[global_allocator]
static ALLOCATOR: AllocProfiler = AllocProfiler::system();

fn main() {
    divan::main();
}

fn add_up(steps: u64) -> u64 {
    (0..steps).map(black_box).sum()
}

#[divan::bench]
fn sum(bencher: Bencher) {
    let steps = std::env::var("STEPS").map_or(1000, |steps| steps.parse().unwrap());
    bencher.bench(|| add_up(steps));
}

#[divan::bench]
#[ignore]
fn left_out() {}

mod text {
    use super::*;

    #[divan::bench(args = ["a b", "5 ns"])]
    fn copy(bencher: Bencher, text: &str) {
        bencher
            .counter(BytesCount::of_str(text))
            .bench(|| black_box(text).repeat(100));
    }

    #[divan::bench(threads = [1, 2])]
    fn shared() -> u64 {
        add_up(500)
    }
}
