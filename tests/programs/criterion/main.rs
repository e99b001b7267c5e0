//! Benchmarks that report fixed times, so that what is read can be checked to the digit.

use std::time::Duration;

use criterion::{Bencher, Criterion, Throughput};

fn taking(nanoseconds: u64) -> impl FnMut(&mut Bencher) {
    // The warm-up goes by the real clock.
    let nap = move |count: u64| {
        let time = Duration::from_nanos(count * nanoseconds + count % 3);
        std::thread::sleep(time);
        time
    };
    move |bencher| bencher.iter_custom(nap)
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).nresamples(1001).configure_from_args();
    let slow = std::env::var_os("SLOW").is_some();
    criterion.bench_function("short one", taking(if slow { 1_090_000 } else { 944_000 }));
    criterion.bench_function("a name so long that it gets a line of its own", taking(5000));
    criterion.benchmark_group("group").throughput(Throughput::Bytes(64)).bench_function("copy", taking(70_000));
}
