//! What each screen looks like.

use insta::assert_snapshot;

use super::*;
use crate::screens::home::Menu;
use crate::screens::keys::Action;
use crate::screens::{Home, HomeBundle, HomeChoice, HomeSuite, Look, plain};

fn screens() -> Vec<(&'static str, Desk)> {
    vec![
        ("matrix", Desk::at_gate(Gate::Plan)),
        (
            "matrix_edited",
            Desk::at_gate(Gate::Plan).after_keys("l \t"),
        ),
        (
            "matrix_explained",
            Desk::at_gate(Gate::Plan).after_keys("e"),
        ),
        ("matrix_settled", Desk::at_gate(Gate::Settled(StageId(0)))),
        ("gate", Desk::at_gate(Gate::Stage(StageId(0)))),
        (
            "gate_explained",
            Desk::at_gate(Gate::Stage(StageId(0))).after_keys("e"),
        ),
        (
            "gate_revisited",
            Desk::at(&Event::GateOpened {
                gate: Gate::Stage(StageId(0)),
            }),
        ),
        ("gate_downloads", Desk::at_gate(Gate::KeepTools)),
        ("gate_assembly", Desk::at_gate(Gate::Assembly)),
        ("live", Desk::measuring()),
        ("live_filtered", Desk::measuring().after_keys("/FD\n")),
        ("live_with_a_limit", Desk::with_a_limit(40)),
        ("live_before_its_interval", Desk::with_a_limit(3)),
        ("bisect", commits::search(false)),
        ("bisect_ended", commits::search(true)),
        ("history", commits::history()),
        ("teardown", Desk::at(&Event::TeardownStarted)),
        ("results", Desk::ended()),
        ("results_explained", Desk::ended().after_keys("e")),
        ("details", Desk::ended().after_keys("\n")),
        ("details_of_a_failure", Desk::ended().after_keys("jjjjj\n")),
        ("help", Desk::measuring().after_keys("?")),
    ]
}

fn home() -> Home {
    let suite = |name: &str, title: &str| HomeSuite {
        name: name.into(),
        title: title.into(),
    };
    let bundle = |path: &str, summary: &str, resumable| HomeBundle {
        path: path.into(),
        summary: summary.into(),
        resumable,
    };
    Home {
        suites: vec![
            suite("search", "File search tools"),
            suite("host", "This machine"),
        ],
        bundles: vec![
            bundle("LOG/bench/b", "search, aborted", true),
            bundle("LOG/bench/a", "host, complete", false),
        ],
        message: Some("Another run is going.".into()),
    }
}

#[test]
fn every_screen_at_80_by_24_and_large() {
    for (ending, columns, rows) in [("", 80, 24), ("_large", 140, 40)] {
        for (name, mut desk) in screens() {
            assert_snapshot!(
                format!("{name}{ending}"),
                text_of(&desk.frame(columns, rows))
            );
        }
        let menu = frame(columns, rows, |room| Menu::default().page(&home(), room));
        assert_snapshot!(format!("home{ending}"), text_of(&menu));
    }
}

#[test]
fn plain_text_has_the_same_matrix_and_cards() {
    let state = SampleRun::from(rich_opening()).state;
    let look = Look::default();
    assert_snapshot!(
        "plain",
        plain::matrix(&state, look) + &plain::cards(&state, look)
    );
}

/// Every size at which a layout could run out of room, and each side of every threshold above.
pub fn sizes() -> impl Iterator<Item = (u16, u16)> {
    let small = (0..=16).flat_map(|columns| (0..=14).map(move |rows| (columns, rows)));
    let wide = (17..=130).map(|columns| (columns, [2, 13, 24][usize::from(columns % 3)]));
    small
        .chain(wide)
        .chain((0..=30).flat_map(|rows| [(80, rows), (120, rows)]))
        .chain([(500, 200)])
}

#[test]
fn every_screen_survives_every_size_and_keeps_its_title() {
    let mut screens = screens();
    for (columns, rows) in sizes() {
        let mut frames: Vec<Buffer> = screens
            .iter_mut()
            .map(|(_, desk)| desk.frame(columns, rows))
            .collect();
        frames.push(frame(columns, rows, |room| {
            Menu::default().page(&home(), room)
        }));
        let has_room_for_title = columns >= 24 && rows > 0;
        if !has_room_for_title {
            continue;
        }
        for text in frames.iter().map(text_of) {
            assert!(text.starts_with(" benchgate"), "{columns}x{rows}\n{text}");
        }
    }
}

#[test]
fn ascii_leaves_no_other_character() {
    for (name, mut desk) in screens() {
        let mut frame = desk.frame(140, 40);
        Look {
            ascii: true,
            ..Look::default()
        }
        .finish(&mut frame);
        assert!(text_of(&frame).is_ascii(), "{name}\n{}", text_of(&frame));
    }
}

#[test]
fn escape_codes_in_any_text_are_shown_and_never_sent() {
    let json = serde_json::to_string(&rich_opening()).unwrap();
    let words = [
        "demo", "parity", "find", "exact", "/data", "index", "1.0", "Load", "query", "quick",
        "setup", "PATH",
    ];
    let hostile = words.iter().fold(json, |json, word| {
        json.replace(word, &format!("\\u001b[2J\\u009b日{word}"))
    });
    let records = story(serde_json::from_str(&hostile).unwrap()).records;
    for end in (2..=records.len()).filter(|end| !records[end - 1].event.is_frequent()) {
        for keys in ["", "e", "d"] {
            let mut desk = Desk::after(&records[..end]).after_keys(keys);
            let text = text_of(&desk.frame(130, 30))
                + &plain::cards(&desk.dashboard.state, Look::default());
            assert!(
                text.contains("\\x1b[2J") && !text.contains(['\x1b', '\u{9b}']),
                "{text}"
            );
        }
    }
}

#[test]
fn every_command_of_a_card_can_be_scrolled_to_while_what_it_touches_stays() {
    let cases: Vec<String> = (0..40).map(|case| format!("case{case}")).collect();
    let mut run = SampleRun::from(opening(
        &["speed"],
        &cases.iter().map(String::as_str).collect::<Vec<_>>(),
        &["a"],
        3,
    ));
    let mut desk = Desk::after(
        &run.event(Event::GateOpened {
            gate: Gate::Stage(StageId(0)),
        })
        .records,
    );
    let brief = desk.screen();
    assert!(
        brief.contains("Times a on 40 cases")
            && brief.contains("40 commands; e shows")
            && !brief.contains("--case")
    );
    desk.keys("e");
    let mut pages = Vec::new();
    for _ in 0..8 {
        pages.push(desk.screen());
        desk.keys("⇟");
    }
    assert!(pages[0].contains("more ↓") && pages.iter().all(|page| page.contains("Touches")));
    assert!(
        cases
            .iter()
            .all(|case| pages.concat().contains(&format!("a --{case} /data")))
    );
}

#[test]
fn the_cursor_stays_in_sight_in_a_long_table() {
    let mut desk = Desk::ended();
    for key in "j".repeat(16).chars().chain("k".repeat(16).chars()) {
        desk.press(2000, key);
        let screen = text_of(&desk.frame(80, 17));
        assert!(
            screen.contains('▸') && screen.contains("median"),
            "{screen}"
        );
    }
}

#[test]
fn a_long_command_and_a_download_show_how_far_they_are() {
    let mut desk = Desk::measuring();
    let cells = &mut std::sync::Arc::make_mut(&mut desk.dashboard.state.plan).cells;
    cells.raw[5].estimate = Some(10.0);
    for cell in cells {
        cell.command = "a long command ".repeat(9);
    }
    let later = desk.dashboard.state.now + 5000;
    assert!(
        text_of(&frame(80, 24, |room| desk.dashboard.page(later, room)))
            .contains("█████░░░░░  0:05 of about 0:10")
    );
    desk.event(Event::Downloading {
        received: 1024,
        total: Some(4096),
    });
    assert!(desk.screen().contains("██░░░░░░░░  1.00 KiB of 4.00 KiB"));
}

#[test]
fn home_resumes_only_what_can_be_resumed() {
    let choose = |actions: &[Action]| {
        let mut menu = Menu::default();
        actions
            .iter()
            .find_map(|action| menu.press(*action, &home()))
    };
    assert_eq!(
        choose(&[Action::Down, Action::Enter]),
        Some(HomeChoice::Run(1))
    );
    assert_eq!(
        choose(&[Action::Last, Action::Resume, Action::Yes]),
        Some(HomeChoice::Replay(1))
    );
    assert_eq!(
        choose(&[Action::Last, Action::Up, Action::Resume]),
        Some(HomeChoice::Resume(0))
    );
}

#[test]
fn the_filter_finds_verdicts() {
    let rows = |keys: &str| -> Vec<String> {
        let screen = text_of(&Desk::ended().after_keys(keys).frame(100, 40));
        let rows = screen.lines().filter(|line| line.contains(" ms "));
        rows.map(str::to_owned).collect()
    };
    let found = rows("/faster\n");
    assert!(
        found.len() == 3 && found.iter().all(|row| row.contains("× faster")),
        "{found:?}"
    );
    assert_eq!(rows("/reference exact\n").len(), 1);
}

#[test]
fn bars_share_a_scale_and_each_tool_has_its_colour() {
    let mut run = SampleRun::from(opening(&["s"], &["c"], &["aa", "bb"], 10));
    run.begin();
    for round in 0..10 {
        run.round(&[1.0 + f64::from(round % 2) / 100.0, 0.4]);
    }
    let frame = Desk::after(&run.records).frame(80, 24);
    assert!(
        text_of(&frame).contains("aa    ▅▅▅▅▅▅▅▅▅▅")
            && text_of(&frame).contains("bb    ▂▂▂▂▂▂▂▂▂▂")
    );
    let colour_of = |symbol: &str| {
        frame
            .content
            .iter()
            .find(|cell| cell.symbol() == symbol)
            .unwrap()
            .fg
    };
    assert_ne!(colour_of("▅"), colour_of("▂"));
}

#[test]
fn at_any_width_every_verdict_has_its_interval_or_none_has() {
    for columns in 30..=117 {
        let screen = text_of(&Desk::ended().after_keys("/faster\n").frame(columns, 60));
        let rows = screen.lines().filter(|line| line.contains(" ms "));
        let intervals: Vec<bool> = rows.map(|row| row.ends_with(']')).collect();
        assert!(
            intervals == [true; 3] || (columns < 60 && intervals == [false; 3]),
            "{columns}\n{screen}"
        );
    }
}
