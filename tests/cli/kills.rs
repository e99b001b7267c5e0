//! Kills a changing run at seeded random moments. `BENCHGATE_TEST_KILLS` sets the number of tries.
#![cfg(unix)]

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::Sandbox;
use crate::watch::{
    Background, RUN, Results, events, kill_everything, processes, samples_of, signal, tree,
    undo_entries, wait_until_nothing_runs, write_program,
};

const SUITE: &str = r#"
    [[tool]]
    id = "served"
    service = { start = "sleep 999" }
    [[resource]]
    id = "data"
    path = "host/data"
    [[resource]]
    id = "absent"
    path = "cache"
    [[resource]]
    id = "mode"
    state = "cat mode"
    restore.shell = 'printf "%s\n" "$BG_STATE" > mode'

    [[stage]]
    id = "files"
    rounds = 4
    touches = ["data", "absent"]
    isolated = true
    setup.shell = "rm -r host/data/folder; mkdir -p cache; chmod 600 host/data/file; touch mounted"
    cleanup = "rm -f mounted"
    [[stage.case]]
    id = "c"
    metric = [{ name = "round", regex = '\d+' }]
    run = { plain = "./change {{round}}", served = "./change {{round}}" }

    [[stage]]
    id = "setting"
    rounds = 4
    touches = ["mode", "data"]
    setup.shell = "echo fast > mode"
    [[stage.case]]
    id = "c"
    metric = [{ name = "round", regex = '\d+' }]
    run = { plain = "./change {{round}}", other = "./change {{round}}" }
"#;

fn host() -> Sandbox {
    let sandbox = Sandbox::with_suite(SUITE);
    sandbox.write("host/data/file", "precious");
    sandbox.write("host/data/folder/inner", "also precious");
    std::os::unix::fs::symlink("file", sandbox.path("host/data/link")).unwrap();
    sandbox.write("mode", "unusual\n");
    write_program(
        &sandbox,
        "change",
        "echo $1 >> host/data/file; echo $1 > host/data/new.$1; sleep 0.005; echo $1",
    );
    sandbox
}

/// The times of the rounds that both tools of a stage had finished, by cell.
fn finished_rounds(sandbox: &Sandbox) -> Vec<Vec<f64>> {
    let mut cells = vec![Vec::new(); 4];
    for sample in events(sandbox, "sample") {
        cells[sample["cell"].as_u64().unwrap() as usize]
            .push(sample["wall"].as_f64().unwrap() / 1e9);
    }
    (0..4)
        .map(|cell| {
            cells[cell]
                .iter()
                .copied()
                .take(cells[cell ^ 1].len())
                .collect()
        })
        .collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Blow {
    KillParent,
    KillEverything,
    /// TERM to every process, in a random order.
    Shutdown,
}

fn kill_once(delay: Duration, blow: Blow, random: &mut fastrand::Rng) {
    let sandbox = host();
    let before = tree(&sandbox.path("host/data"));
    let assert_back = |when: &str| {
        assert_eq!(tree(&sandbox.path("host/data")), before, "{when}");
        assert_eq!(sandbox.read("mode"), "unusual\n", "{when}");
        assert!(
            !sandbox.path("cache").exists() && !sandbox.path("mounted").exists(),
            "{when}"
        );
        assert_eq!(
            fs::read_dir(sandbox.path("host")).unwrap().count(),
            1,
            "{when}"
        );
        assert_eq!(
            fs::read_dir(sandbox.root().join("temp")).unwrap().count(),
            0,
            "{when}"
        );
    };
    let run = Background::start(&sandbox, RUN);
    std::thread::sleep(delay);
    match blow {
        Blow::KillParent => run.signal(Signal::KILL),
        Blow::KillEverything => kill_everything(&sandbox),
        Blow::Shutdown => {
            let mut pids = Vec::from_iter(processes(&sandbox).into_keys());
            random.shuffle(&mut pids);
            pids.into_iter().for_each(|pid| signal(pid, Signal::TERM));
        }
    }
    wait_until_nothing_runs(&sandbox);
    let has_begun = !events(&sandbox, "started").is_empty();
    assert!(
        events(&sandbox, "cell_failed").is_empty(),
        "a tool was blamed"
    );
    if blow == Blow::KillEverything && has_begun {
        sandbox.run("restore b").exits(0);
    }
    assert_back("after the kill");

    let kept = finished_rounds(&sandbox);
    sandbox
        .run(if has_begun { "resume b" } else { RUN })
        .exits(0);
    assert_back("after the resume");
    wait_until_nothing_runs(&sandbox);
    assert_eq!(undo_entries(&sandbox), 0);
    let results = Results::of(&sandbox);
    assert_eq!(results.statuses(), ["COMPLETED"; 4]);
    let planned = &events(&sandbox, "started")[0]["plan"];
    for (cell, kept) in planned["cells"].as_array().unwrap().iter().zip(kept) {
        let (stage, tool) = (
            cell["group"].as_u64().unwrap() as usize,
            cell["tool"].as_u64().unwrap() as usize,
        );
        let is_it = |found: &&serde_json::Value| {
            found["stage"] == planned["stages"][stage]["id"]
                && found["tool"] == planned["tools"][tool]["id"]
        };
        let result = results.cells().iter().find(is_it).unwrap();
        assert_eq!(samples_of(result, "round"), [1.0, 2.0, 3.0, 4.0]);
        assert!(
            samples_of(result, "wall").starts_with(&kept),
            "a finished round was lost"
        );
    }
}

#[test]
fn the_host_comes_back_and_every_round_counts_once_wherever_the_kill_falls() {
    let tries = std::env::var("BENCHGATE_TEST_KILLS").map_or(30, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    let mut whole_run = Duration::ZERO;
    for attempt in 0..tries {
        // The moments are shares of a whole run, whose length moves with the load of the machine.
        if attempt % 10 == 0 {
            let (sandbox, start) = (host(), Instant::now());
            sandbox.run(RUN).exits(0);
            whole_run = start.elapsed();
        }
        let delay = whole_run.mul_f64(random.f64());
        let blow = [Blow::KillParent, Blow::KillEverything, Blow::Shutdown][attempt % 3];
        println!("try {attempt}: {blow:?} after {delay:?}");
        kill_once(delay, blow, &mut random);
    }
}
