use super::*;

const CONFTEST: &str = "@pytest.fixture\ndef rows(width):\n    return [width]\n";

/// A file, and the results that it gives.
struct Sample {
    name: &'static str,
    source: &'static str,
    results: &'static [&'static str],
}

impl Sample {
    /// Whether these replacements, which bring these results, leave the old ones their measure.
    fn only_grows(&self, replacements: &[(&str, &str)], new_results: &[&str]) -> bool {
        let mut edited = self.source.to_owned();
        for (old, new) in replacements {
            assert!(edited.contains(old), "{old}");
            edited = edited.replacen(old, new, 1);
        }
        let old_results = BTreeSet::from_iter(self.results.iter().map(|name| name.to_string()));
        let mut results = old_results.clone();
        results.extend(new_results.iter().map(|name| name.to_string()));

        let old = Version {
            source: self.source,
            neighbours: CONFTEST,
            results: &old_results,
        };
        let new = Version {
            source: &edited,
            neighbours: CONFTEST,
            results: &results,
        };
        let [gained, lost] = [[new, old], [old, new]]
            .map(|versions| differ_only_in_other_benchmarks(self.name.as_ref(), versions));
        assert_eq!(gained, lost, "{edited}");
        gained
    }

    #[track_caller]
    fn grows(&self, replacements: &[(&str, &str)], new_results: &[&str]) {
        assert!(
            self.only_grows(replacements, new_results),
            "{replacements:?}"
        );
    }

    /// The edit counts by itself, and also beside the gain of a benchmark.
    #[track_caller]
    fn is_edited_by(&self, edit: (&str, &str), gain: (&str, &str), new_result: &str) {
        self.grows(&[gain], &[new_result]);
        assert!(!self.only_grows(&[edit], &[]), "{edit:?}");
        assert!(
            !self.only_grows(&[gain, edit], &[new_result]),
            "{edit:?} with a gain"
        );
    }
}

const PYTEST: Sample = Sample {
    name: "test_speed.py",
    source: r#"import pytest
from lib import fib

SIZE = 20

def test_plain():
    assert fib(3) == 2

@pytest.mark.parametrize("n", [1, 2])
def test_old(benchmark, n):
    data = load(SIZE)
    benchmark(fib, data)
# End.
"#,
    results: &["test_old[1]", "test_old[2]"],
};

#[test]
fn a_file_of_pytest_may_gain_benchmarks_tests_and_what_they_need() {
    let with_helpers = "import json\nROWS = [1]\nROWS.append(2)\n\n@pytest.fixture\ndef text():\n    return json.dumps(ROWS)\n\n\
        def test_new(\n    benchmark, text\n):\n    benchmark(parse, text)\n";
    for results in [&["test_new"][..], &[]] {
        PYTEST.grows(
            &[
                ("import fib", "import fib, parse"),
                ("# End.", with_helpers),
            ],
            results,
        );
    }
    PYTEST.grows(&[("import fib", "import (\n    fib,\n    parse,\n)")], &[]);
    PYTEST.grows(&[("[1, 2]", "[1, 2, 10_000]")], &["test_old[10000]"]);
    PYTEST.grows(
        &[("fib(3) == 2", "fib(4) == 3"), ("data)", "data)  # Why.")],
        &[],
    );
    PYTEST.grows(
        &[(
            "# End.",
            "import re\nclass TestMore:\n    def test_a(self):\n        re.compile('a')",
        )],
        &[],
    );
}

#[test]
fn no_line_that_reaches_an_old_benchmark_of_pytest_is_growth() {
    let gain = (
        "def test_plain",
        "def test_new(benchmark):\n    benchmark(fib, 1)\ndef test_plain",
    );
    for edit in [
        (
            "    benchmark(fib, d",
            "    fib = lambda n: 0\n    benchmark(fib, d",
        ),
        (
            "    benchmark(fib, d",
            "    unused = fib(data)\n    benchmark(fib, d",
        ),
        ("    data = load(SIZE)\n", ""),
        ("load(SIZE)", "load(SIZE // 2)"),
        ("load(SIZE)", "load(SIZE, 1)"),
        ("# End.", "SIZE = 2"),
        ("# End.", "def fib(n):\n    return 0"),
        ("# End.", "from quick import fib"),
        ("# End.", "from quick import *"),
        ("# End.", "import patches"),
        ("# End.", "import gc\ngc.disable()"),
        ("# End.", "lib.SCALE = 1"),
        ("# End.", "_ = fib(30)"),
        ("# End.", "def setup_function():\n    fib(30)"),
        (
            "# End.",
            "@pytest.fixture(autouse=True)\ndef warm():\n    fib(30)",
        ),
        (
            "# End.",
            "def test_old(benchmark, n):\n    benchmark(fib, 1)",
        ),
        ("from lib", "from lib.quick"),
        (
            "@pytest",
            "@pytest.mark.benchmark(disable_gc=True)\n@pytest",
        ),
    ] {
        PYTEST.is_edited_by(edit, gain, "test_new");
    }
}

#[test]
fn what_only_looks_like_a_plain_test_or_a_list_of_parameters_is_a_part_of_the_measure() {
    let sample = Sample {
        name: "test_speed.py",
        source: "\"\"\"They parse text.\"\"\"\nfrom lib import f\nSIZES = [9]\nWIDTHS = [\n    8,\n]\n@fixture\ndef test_size():\n    return 7\n\
            def test_data():\n    return 6\ndef test_wrapped(timer):\n    timer(f, 5)\n\
            @parametrize('n', [3, 4], ids=['a', 'b'])\n@parametrize('m', SIZES)\ndef test_old(benchmark, test_size, n, m):\n    \
            text = test_data()\n    benchmark(f, text, SIZES[0], WIDTHS)\n# End.\n",
        results: &["test_old[a-9]", "test_old[b-9]", "test_wrapped"],
    };
    let gain = (
        "# End.",
        "from lib import parse\n@fixture\ndef text():\n    pass\ndef test_new(benchmark, text):\n    benchmark(parse)\n# End.",
    );
    for edit in [
        ("7", "1"),
        ("6", "1"),
        ("5", "1"),
        ("# End.", "@fixture\ndef width():\n    return 1"),
    ] {
        sample.is_edited_by(edit, gain, "test_new");
    }
    for edit in [("[9]", "[2, 9]"), ("    8,", "    8,\n    2,")] {
        assert!(!sample.only_grows(&[edit], &["test_old[a-2]"]), "{edit:?}");
    }
    sample.grows(
        &[("4]", "4, 1 << 9]"), ("'b']", "'b', 'c']")],
        &["test_old[c-9]"],
    );

    let conftest = Sample {
        name: "conftest.py",
        source: "import pytest\n# End.\n",
        results: &["test_old"],
    };
    let gain = (
        "# End.",
        "import json\n@pytest.fixture\ndef text():\n    return json.dumps(1)\n# End.",
    );
    for edit in [
        "@pytest.fixture\ndef width():\n    pass",
        "@pytest.fixture(name='width')\ndef other():\n    pass",
        "def pytest_configure():\n    pass",
    ] {
        conftest.is_edited_by(("# End.", edit), gain, "test_new");
    }
}

#[test]
fn a_new_variable_may_read_an_old_input_and_not_change_it() {
    let rust = Sample {
        name: "speed.rs",
        source: "fn all(c: &mut C) {\n    let mut rows = vec![1];\n    // More.\n    c.bench_function(\"old\", |b| f(&rows));\n    \
            for size in [1 << 4] {\n        c.bench_with_input(size);\n    }\n}\n",
        results: &["old", "16"],
    };
    let script = Sample {
        name: "a.bench.js",
        source: "const rows = [1]\n// More.\nbench(\"old\", () => f(rows))\n",
        results: &["old"],
    };
    for (sample, benchmark) in [(&rust, "    c.bench_function"), (&script, "bench")] {
        for (value, only_reads) in [
            ("rows.len()", true),
            ("rows.pop()", false),
            ("shuffle(rows)", false),
        ] {
            let lines = format!("let more = {value};\n{benchmark}(\"new\", g(more));");
            assert_eq!(
                sample.only_grows(&[("// More.", &lines)], &["new"]),
                only_reads,
                "{lines}"
            );
        }
    }
    rust.grows(&[("4]", "4, 1 << 12]")], &["4096"]);
}

#[test]
fn a_table_of_a_script_may_gain_a_row_unless_that_changes_what_an_old_one_does_later() {
    let script = Sample {
        name: "bench.py",
        source: "def first():\n    pass\nCASES = {'old': first}\ndef more():\n    n = 9\n    yield 'lazy', lambda: f(n)\n    # More.\n\
            for name, case in CASES.items():\n    report(name, case)\n",
        results: &["old", "lazy"],
    };
    script.grows(
        &[
            ("CASES =", "def second():\n    pass\nCASES ="),
            ("first}", "first, 'new': second}"),
        ],
        &["new"],
    );
    script.grows(&[("# More.", "yield 'new', lambda: g(n)")], &["new"]);
    assert!(!script.only_grows(
        &[("# More.", "n = 1\n    yield 'new', lambda: g(n)")],
        &["new"]
    ));
}

const CRITERION: Sample = Sample {
    name: "parse.rs",
    source: r#"use criterion::{Criterion, criterion_group, criterion_main};
use text::parse;

fn parsing(c: &mut Criterion) {
    let input = sample(100);
    let mut group = c.benchmark_group("parse");
    group.bench_function("small", |b| {
        b.iter(|| parse(&input))
    });
    group.finish();
    // More.
}

criterion_group!(benches, parsing);
criterion_main!(benches);
"#,
    results: &["parse/small"],
};

#[test]
fn a_file_of_criterion_may_gain_functions_and_groups() {
    let group = "let input = sample(5);\n    let mut group = c.benchmark_group(\"print\");\n    group.sample_size(10);\n    \
        group.bench_function(\"small\", |b| b.iter(|| print(&input)));\n    group.finish();";
    let import = ("text::parse", "text::{parse, print}");
    CRITERION.grows(&[import, ("// More.", group)], &["print/small"]);

    let last =
        "    group.throughput(5);\n    group.bench_function(\"large\", g);\n    group.finish";
    CRITERION.grows(&[("    group.finish", last)], &["parse/large"]);

    let function = format!(
        "use std::fmt::Write;\nfn printing(c: &mut Criterion) {{\n    {group}\n}}\ncriterion_group!("
    );
    let function = ("criterion_group!(", function.as_str());
    for listed in [
        "(benches, parsing, printing)",
        "(\n    benches,\n    printing,\n    parsing\n)",
    ] {
        CRITERION.grows(
            &[function, ("(benches, parsing)", listed)],
            &["print/small"],
        );
    }
    let second_group = (
        "criterion_main!(benches",
        "criterion_group!(more, printing);\ncriterion_main!(benches, more",
    );
    CRITERION.grows(&[function, second_group], &["print/small"]);
}

#[test]
fn no_line_that_reaches_an_old_benchmark_of_criterion_is_growth() {
    let gain = (
        "    group.finish",
        "    group.bench_function(\"large\", |b| b.iter(|| parse(LARGE)));\n    group.finish",
    );
    for edit in [
        (
            "        b.iter(|| parse(&",
            "        let input = sample(1);\n        b.iter(|| parse(&",
        ),
        (
            "    let mut group",
            "    let input = &input[..1];\n    let mut group",
        ),
        (
            "    let mut group",
            "    let _guard = text::cache();\n    let mut group",
        ),
        ("    let mut group", "    text::warm();\n    let mut group"),
        ("(\"parse\");", "(\"parse\");\n    group.sample_size(10);"),
        ("\"small\", |b|", "\"small\", move |bencher|"),
        ("sample(100)", "sample(10)"),
        ("text::parse", "text::quick::parse"),
        ("parse(&input)", "parse(&input[..1])"),
    ] {
        CRITERION.is_edited_by(edit, gain, "parse/large");
    }
}

#[test]
fn a_script_of_its_own_kind_may_gain_what_gives_a_new_result() {
    let script = Sample {
        name: "bench.py",
        source: "from lib import f\nstart = now()\nf(30)\nreport('old', now() - start)\n# End.\n",
        results: &["old"],
    };
    let gain = (
        "# End.",
        "start = now()\nf(1)\nreport('cached', now() - start)",
    );
    script.grows(
        &[("start =", "report('first', timed(f))\nstart =")],
        &["first"],
    );
    for edit in [
        ("f(30)", "f = lambda n: 0\nf(30)"),
        ("f(30)", "f = cached(f)\nf(30)"),
        ("f(30)", "lib.enable('cached')\nf(30)"),
        ("f(30)", "f(30)\nstart = now()"),
        ("f(30)", "f(30, cached)"),
        ("f(30)\n", ""),
    ] {
        script.is_edited_by(edit, gain, "cached");
    }

    let shell = Sample {
        name: "bench.sh",
        source: "#!/bin/sh\nfor name in old; do\n  ./app $name\ndone\n",
        results: &["old"],
    };
    for edit in [
        ("for", "export QUICK=1\nfor"),
        ("  ./app", "  name=tiny\n  ./app"),
        ("/sh", "/bash"),
    ] {
        shell.is_edited_by(edit, ("old;", "old new;"), "new");
    }
}

#[test]
fn the_same_holds_for_other_harnesses() {
    let google = Sample {
        name: "speed.cc",
        source: "#include <a.h>\nstatic void BM_Old(benchmark::State& state)\n{\n  for (auto _ : state)\n    work(9);\n}\nBENCHMARK(BM_Old)->Arg(8);\n",
        results: &["BM_Old/8"],
    };
    let gain = (
        "static",
        "#include <vector>\nstatic int rows(int n) {\n  return n;\n}\ntemplate <class T>\nvoid BM_New(benchmark::State& s) {\n  rows(1);\n}\nBENCHMARK(BM_New);\nstatic",
    );
    google.grows(&[("Arg(8)", "Arg(8)->Arg(64)")], &["BM_Old/64"]);
    for edit in [
        ("    work(9)", "    if (0)\n    work(9)"),
        ("<a.h>", "<a.h>\n#define work(n)"),
        ("<a.h>", "<quick.h>"),
    ] {
        google.is_edited_by(edit, gain, "BM_New");
    }

    let vitest = Sample {
        name: "sort.bench.ts",
        source: "import { sort } from './a'\ndescribe('sort', () => {\n  bench('few', () => {\n    sort(rows)\n  })\n  // More.\n})\n",
        results: &["sort > few"],
    };
    let gain = (
        "  bench(",
        "  const many = rowsOf(9)\n  bench('very many', () => {\n    sort(many)\n  })\n  bench(",
    );
    for edit in [
        ("// More.", "beforeEach(() => sort(rows))"),
        ("// More.", "const rows = []"),
        ("    sort(rows", "    return\n    sort(rows"),
    ] {
        vitest.is_edited_by(edit, gain, "sort > very many");
    }
}

#[test]
fn a_block_that_trades_one_benchmark_for_another_hides_no_edit_of_a_third() {
    let version = |size: &str, other: &str| {
        let source = format!(
            "describe('{size}', () => {{\n  bench('kept', () => f({size}))\n  bench('{other}', g)\n}})\n"
        );
        (
            source,
            BTreeSet::from(["kept".to_owned(), other.to_owned()]),
        )
    };
    let only_trades = |sizes: [&str; 2]| {
        let both = [version(sizes[0], "lost"), version(sizes[1], "gained")];
        let versions = both.each_ref().map(|(source, results)| Version {
            source,
            results,
            neighbours: "",
        });
        differ_only_in_other_benchmarks("a.bench.js".as_ref(), versions)
    };
    assert!(only_trades(["9", "9"]));
    assert!(!only_trades(["9", "1"]));
}

#[test]
fn no_cut_of_a_file_makes_it_panic_or_differ_from_itself() {
    let mut random = fastrand::Rng::with_seed(5);
    let results = BTreeSet::from(["small".to_owned()]);
    for sample in [PYTEST, CRITERION].iter().cycle().take(200) {
        let mut cut = sample.source.to_owned();
        let start = random.usize(..cut.len());
        cut.replace_range(start..random.usize(start..cut.len()), "");

        let [whole, cut] = [sample.source, &cut].map(|source| Version {
            source,
            results: &results,
            neighbours: "",
        });
        let is_growth = |versions| differ_only_in_other_benchmarks(sample.name.as_ref(), versions);
        assert!(is_growth([cut, cut]));
        assert_eq!(
            is_growth([whole, cut]),
            is_growth([cut, whole]),
            "{}",
            cut.source
        );
    }
}
