//! The summaries and the baseline of the UFFS benchmarks, against files as people save them, and against noise.

use proptest::prelude::*;

use super::summaries::{self, Setting};
use crate::model::{Baseline, seeded};
use crate::report::load_baseline;
use crate::report::sheet::{Sheet, Summaries};

const PUBLISHED: &str =
    "tool,phase,sink,drive,pattern,p50_ms,p95_ms,rows,bad,verdict,rounds_ok,rounds_total
UFFS,HOT,file,C,exact,12.5,30,1200,0,PASS,10,10
Everything,HOT,file,C,exact,1500,1600,1200,0,PASS,10,10
UFFS,HOT,file,C,D,exact,14,31,2400,0,PASS,10,10
UFFS-C++,HOT,file,C,D,exact,,,,0,DNF,0,10
";

fn parse(text: &str) -> anyhow::Result<Summaries<Setting>> {
    summaries::read(Sheet::find(text, &[summaries::LAYOUT])?)
}

fn medians(text: &str) -> Vec<(String, Option<f64>)> {
    parse(text)
        .unwrap()
        .into_iter()
        .map(|(key, figures)| (key.target, figures.map(|found| found.median)))
        .collect()
}

fn refusal(text: &str) -> String {
    format!("{:#}", parse(text).unwrap_err())
}

#[test]
fn an_unquoted_combined_drive_is_one_drive_and_only_a_pass_has_figures() {
    let expected = [
        ("C", Some(0.0125)),
        ("C", Some(1.5)),
        ("C,D", Some(0.014)),
        ("C,D", None),
    ];
    assert_eq!(
        medians(PUBLISHED),
        expected.map(|(drive, median)| (drive.to_owned(), median))
    );
}

#[test]
fn a_spreadsheets_way_of_saving_changes_nothing() {
    let european = PUBLISHED.replace(',', ";").replace("12.5", "12,5");
    let variants = [
        PUBLISHED.replace('\n', "\r\n"),
        PUBLISHED.replace('\n', ",,\n,,,\n"),
        PUBLISHED.replace("C,D", "\"C,D\""),
        PUBLISHED.replace("C,D", "C+D").replace(',', " \t "),
        PUBLISHED
            .replace("1500", "\"1,500\"")
            .replace("1200", "\"1,200\""),
        PUBLISHED.to_uppercase(),
        PUBLISHED.to_lowercase(),
        format!("Results of June\n\n{PUBLISHED}\n{PUBLISHED}Exported on Friday\n"),
        format!("sep=;\n{european}"),
        european.replace("1500", "1.500").replace("1200", "1.200"),
    ];
    for variant in variants {
        assert_eq!(
            parse(&variant).unwrap(),
            parse(PUBLISHED).unwrap(),
            "{variant}"
        );
    }
}

#[test]
fn what_cannot_be_read_one_way_is_named_with_its_line() {
    let cases = [
        (
            PUBLISHED.replace(',', ";").replace("12.5", "12,500"),
            "line 2: p50_ms `12,500` could mean 12500 or 12.5",
        ),
        (
            PUBLISHED.replace("12.5", "12,5"),
            "line 2: it has 13 fields",
        ),
        (
            PUBLISHED.replace('\n', "\r\n\r\n").replace("1500", "NaN"),
            "line 5: p50_ms `NaN` is not a number",
        ),
        (
            PUBLISHED.replace("1500", "-1"),
            "line 3: p50_ms is negative",
        ),
        (
            PUBLISHED.replace("HOT", "HOTT"),
            "line 2: `hott` is not a phase",
        ),
        (
            PUBLISHED.replace("DNF", "FINE"),
            "line 5: `FINE` is not a verdict",
        ),
        (
            PUBLISHED.replace("Everything", "UFFS"),
            "line 3: an earlier row has other figures",
        ),
        (
            PUBLISHED.replace("p50_ms", "median_ms"),
            "line 1: the header has no column `p50_ms`",
        ),
        (PUBLISHED.replace("p95_ms", "p50_ms"), "`p50_ms` twice"),
        (
            format!("{PUBLISHED}UFFS,HOT,file,D,exact,1"),
            "line 6: it has 6 fields",
        ),
        (String::new(), "no header"),
    ];
    for (text, cause) in cases {
        assert!(refusal(&text).contains(cause), "{}", refusal(&text));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_file_is_charted_or_its_fault_is_named(
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..4usize, "[,;\"\n\r.0-9eC<é -]{0,3}"), 1..4),
    ) {
        let mut characters: Vec<char> = PUBLISHED.chars().collect();
        for (place, removed, inserted) in edits {
            let start = place.index(characters.len());
            characters.splice(start..(start + removed).min(characters.len()), inserted.chars());
        }
        let damaged: String = characters.into_iter().collect();
        match parse(&damaged) {
            Ok(summaries) => {
                prop_assert!(summaries.values().flatten().all(|found| found.median.is_finite() && found.median >= 0.0));
                let gallery = super::charts::draw(&summaries, &[]).unwrap();
                prop_assert!(gallery.charts.iter().all(|chart| !chart.svg.contains("NaN")));
            }
            Err(error) => {
                let message = format!("{error:#}");
                prop_assert!(message.starts_with("line ") || message.contains("header"), "{}", message);
            }
        }
    }

    #[test]
    fn a_number_is_read_right_or_refused_in_every_notation(
        whole in 0..5_000_000_u32,
        fraction in "[0-9]{0,4}",
        (mark, separator) in prop::sample::select(&[(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")][..]),
    ) {
        let digits = crate::model::grouped(whole.into()).replace(',', separator);
        let written = if fraction.is_empty() { digits } else { format!("{digits}{mark}{fraction}") };
        let expected: f64 = format!("{whole}.{fraction}").parse().unwrap();
        match parse(&format!("tool;phase;sink;drive;pattern;p50_ms;verdict\nUFFS;HOT;file;C;exact;{written};PASS")) {
            Ok(summaries) => prop_assert_eq!(summaries[0].as_ref().unwrap().median, expected / 1e3),
            Err(error) => prop_assert!(error.root_cause().to_string().contains("could mean")),
        }
    }
}

const BASELINE: &str = r#"{"report": "old.md", "cells": [
        {"drive": "C+D", "pattern": "exact", "uffs_p50_ms": 20, "es_p50_ms": 70, "rows": 3},
        {"drive": "c:", "pattern": "full_scan", "uffs_p50_ms": 1500, "es_p50_ms": null}]}"#;

fn load(bytes: &[u8]) -> anyhow::Result<Baseline> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    load_baseline(file.path())
}

#[test]
fn the_published_form_gives_a_cell_for_each_tool_that_ran() {
    let wide: Vec<u8> = format!("\u{feff}{BASELINE}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let cells = load(&wide).unwrap().cells;
    let found: Vec<_> = cells
        .iter()
        .map(|cell| (cell.tool.as_str(), cell.target.as_str(), cell.median))
        .collect();
    assert_eq!(
        found,
        [
            ("uffs", "C,D", 0.02),
            ("everything", "C,D", 0.07),
            ("uffs", "C", 1.5)
        ]
    );
}

#[test]
fn what_is_no_baseline_is_named() {
    let twice = BASELINE.replace("c:", "C+D").replace("full_scan", "exact");
    let cases = [
        (
            r#"{"results": [{"benchmark_id": "a"}]}"#,
            "no list of `cells`",
        ),
        (r#"{"results": [{"command": "a"}]}"#, "its times"),
        (r#"{"cells": []}"#, "no completed result"),
        (
            r#"{"cells": [{"stage": "a", "benchmark_id": "b", "tool": "c", "target": "d"}]}"#,
            "no `median`",
        ),
        (r#"{"schema_version": "2.0", "cells": []}"#, "Upgrade"),
        ("{\n\"cells\": [,]}", "line 2"),
        (&BASELINE.replace("\"uffs_p50_ms\": 20,", ""), "uffs_p50_ms"),
        (&twice, "two results for exact"),
    ];
    for (text, cause) in cases {
        let error = format!("{:#}", load(text.as_bytes()).unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}
