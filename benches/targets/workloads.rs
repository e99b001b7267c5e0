//! Real programs whose work grows with a number, and a loop that keeps a core busy.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::bench::{Bench, number};

pub struct Workload {
    pub name: &'static str,
    /// Writes the input of a size, and gives the command.
    pub command: fn(&Bench, usize) -> Result<String>,
    /// One at which it takes some tens of milliseconds.
    size: usize,
}

pub const COMPRESSOR: Workload = Workload {
    name: "gzip",
    command: gzip,
    size: 80_000,
};
pub const WORKLOADS: [Workload; 4] = [
    COMPRESSOR,
    Workload {
        name: "Python",
        command: python,
        size: 1_000_000,
    },
    Workload {
        name: "gcc",
        command: gcc,
        size: 300,
    },
    Workload {
        name: "dd through memory",
        command: dd,
        size: 600,
    },
];

pub fn gzip(bench: &Bench, lines: usize) -> Result<String> {
    let mut random = fastrand::Rng::with_seed(7);
    let name = format!("lines-{lines:08}");
    fs::write(
        bench.path(&name),
        String::from_iter((0..lines).map(|_| format!("{}\n", random.u32(..100_000)))),
    )?;
    Ok(format!("gzip -c {name}"))
}

fn python(bench: &Bench, turns: usize) -> Result<String> {
    let script = "def work(turns):\n    table = {}\n    for turn in range(turns):\n        table[turn % 1000] = turn * turn\n";
    let name = format!("turns-{turns:08}.py");
    fs::write(bench.path(&name), format!("{script}work({turns})\n"))?;
    // Not the first on the PATH, which may be a version manager's script.
    Ok(format!("/usr/bin/python3 -S {name}"))
}

fn gcc(bench: &Bench, functions: usize) -> Result<String> {
    let function = |number| format!("int f{number}(int a) {{ return a * {number}; }}\n");
    let name = format!("functions-{functions:08}.c");
    fs::write(
        bench.path(&name),
        String::from_iter((1000..1000 + functions).map(function)),
    )?;
    Ok(format!("gcc -S -o - {name}"))
}

/// It fills a buffer that is larger than the caches, again and again.
fn dd(_: &Bench, mebibytes: usize) -> Result<String> {
    Ok(format!(
        "dd if=/dev/zero of=/dev/null bs=64M iflag=count_bytes count={mebibytes}M status=none"
    ))
}

/// Two commands, of which the second has more to do.
pub struct Planted {
    pub commands: [String; 2],
    /// What that adds to the time, as a share.
    pub gap: f64,
    /// For one run of the first.
    pub seconds: f64,
}

impl Workload {
    /// Ordinary rounds of one size and its double tell what a unit of input costs, apart from the program's start.
    pub fn plant(&self, bench: &Bench, seconds: f64, gap: f64) -> Result<Planted> {
        let doubling = |size: usize, rounds: usize| -> Result<(f64, f64)> {
            let [single, double] = [
                (self.command)(bench, size)?,
                (self.command)(bench, 2 * size)?,
            ];
            let (_, results) = bench.timed(&format!("-w 1 -r {rounds} '{single}' '{double}'"))?;
            Ok((
                number(&bench.measurement("wall")?["value"])?,
                number(&results["comparisons"][0]["ratio"])? - 1.0,
            ))
        };
        let mut size = self.size;
        for _ in 0..2 {
            let (so_far, growing_share) = doubling(size, 7)?;
            size = (size as f64 * (1.0 + (seconds / so_far - 1.0) / growing_share).clamp(0.25, 4.0))
                as usize;
        }
        let (seconds, growing_share) = doubling(size, bench.size(50, 3))?;
        let added = (size as f64 * gap / growing_share).round();
        let commands = [
            (self.command)(bench, size)?,
            (self.command)(bench, size + added as usize)?,
        ];
        Ok(Planted {
            commands,
            gap: added / size as f64 * growing_share,
            seconds,
        })
    }
}

/// Does the work, if asked to with a thread spinning beside it.
pub fn beside_a_loop<T>(is_busy: bool, work: impl FnOnce() -> T) -> T {
    let spins = AtomicBool::new(is_busy);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while spins.load(Ordering::Relaxed) {
                std::hint::black_box(());
            }
        });
        let result = work();
        spins.store(false, Ordering::Relaxed);
        result
    })
}
