//! Sweeps and trade-offs, on metrics that are known exactly.
#![cfg(unix)]

use crate::support::Sandbox;
use crate::watch::{RUN, Results};

fn run(case: &str) -> (Sandbox, String) {
    let sandbox = Sandbox::with_suite(&format!(
        r#"[[stage]]
        id = "s"
        rounds = 8
        [[stage.case]]
        id = "c"
        metric = [{{ name = "cost", unit = "ns", regex = '^(\d+)' }}, {{ name = "size", unit = "bytes", regex = '(\d+)$' }}]
        {case}"#
    ));
    let said = sandbox.run(RUN).exits(0).stdout;
    (sandbox, said)
}

#[test]
fn a_sweep_over_items_gives_the_cost_of_one_and_the_exponent() {
    let (sandbox, said) = run(r#"primary = "cost"
        params.width = [10, 100, 1000]
        counts.width = "items"
        compare_by = "width"
        run.square.shell = 'echo $((BG_PARAM_WIDTH * BG_PARAM_WIDTH * 3))'"#);
    assert!(
        said.contains("cost grows as width to the power 2.00 [2.00, 2.00], and is 3.00 µs an item"),
        "{said}"
    );
    let chart = sandbox.read("b/charts/s-sweep.svg");
    assert!(
        chart.contains("exponent 2.00")
            && chart.contains("cost an item")
            && !chart.contains("speed-up")
    );
    // A large input is no regression of a small one.
    assert!(
        sandbox
            .read("b/REPORT-DRAFT.md")
            .contains("Under test: square. No regression was found.")
    );
}

#[test]
fn a_sweep_over_threads_gives_the_speed_up_and_each_panel_its_direction() {
    let (sandbox, said) = run(r#"primary = "cost"
        params.threads = [1, 2, 4]
        run.tool.shell = 'echo $((400 / BG_PARAM_THREADS + 200))'"#);
    assert!(
        said.contains("the speed-up from 1 to 4 threads is 2.00× [2.00, 2.00], unpaired"),
        "{said}"
    );
    let chart = sandbox.read("b/charts/s-sweep.svg");
    assert!(
        chart.contains("lower is better")
            && chart.contains("higher is better")
            && !chart.contains("log scale")
    );
}

#[test]
fn a_trade_off_has_a_line_for_each_tool_over_its_own_levels() {
    let (sandbox, said) = run(r#"judge = ["cost", "size"]
        run.a = { shell = 'echo $((BG_PARAM_LEVEL * 100)) $((900 - BG_PARAM_LEVEL))', params.level = [1, 9] }
        run.b = { shell = 'echo $((BG_PARAM_LEVEL * 200)) $((500 - BG_PARAM_LEVEL))', params.level = [3, 9, 19] }"#);
    assert_eq!(Results::of(&sandbox).cells().len(), 5);
    assert!(
        said.contains("a level=1 has the best median in cost, at 100 ns (size 899 B)."),
        "{said}"
    );
    assert!(
        said.contains("b level=19 has the best median in size, at 481 B (cost 3.80 µs)."),
        "{said}"
    );
    assert!(
        said.contains("2.00× slower [2.00, 2.00] vs level=9"),
        "{said}"
    );
    let draft = sandbox.read("b/REPORT-DRAFT.md");
    assert!(
        draft
            .lines()
            .find(|line| line.starts_with("!["))
            .unwrap()
            .ends_with("(charts/s-trade-off-size.svg)")
    );
    let chart = sandbox.read("b/charts/s-trade-off-size.svg");
    assert!(chart.contains("bottom left is better") && chart.contains("\n19\n"));
}

#[test]
fn a_parameter_that_the_case_lacks_cannot_count_anything() {
    let sandbox = Sandbox::with_suite(
        "[[stage]]\nid = 's'\n[[stage.case]]\nid = 'c'\nparams.width = [1]\ncounts.widht = 'items'\nrun.a = 'true'",
    );
    sandbox.run(RUN).exits(2).says("Did you mean `width`?");
}
