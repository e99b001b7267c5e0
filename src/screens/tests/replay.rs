//! Moving through a journal.

use insta::assert_snapshot;

use super::*;
use crate::screens::player::Player;
use crate::screens::{Look, Recording};

/// A replay of the story, and a hand to press its keys.
struct Reader {
    recording: Recording,
    player: Player,
    hand: Hand,
}

impl Reader {
    fn new() -> Self {
        let SampleRun { state, mut records } = story(rich_opening());
        records.retain(|record| record.event.is_journaled());
        Self {
            recording: Recording {
                records,
                state,
                live: false,
            },
            player: Player::new(),
            hand: Hand::new(),
        }
    }

    fn frame(&mut self, columns: u16, rows: u16) -> Buffer {
        frame(columns, rows, |room| {
            self.player.page(&self.recording, room)
        })
    }

    fn after(&mut self, keys: &str) -> String {
        for key in keys.chars() {
            let press = self.hand.press(10, key);
            self.player.press(&press, &self.recording);
        }
        text_of(&self.frame(80, 24))
    }
}

#[test]
fn it_opens_on_the_results_and_every_gate_shows_what_was_chosen() {
    let mut reader = Reader::new();
    let picture = |reader: &mut Reader, name: &str, keys: &str| {
        assert_snapshot!(name, reader.after(keys));
        assert_snapshot!(format!("{name}_large"), text_of(&reader.frame(140, 40)));
    };
    picture(&mut reader, "results", "");
    picture(&mut reader, "gate", "bb");
    assert!(reader.after("bb").contains("The operator chose: back."));
    assert!(reader.after("⇱").contains("MATRIX"));
    picture(&mut reader, "live", "yyylll");
    assert!(reader.after("⇲").contains("RESULTS"));
}

#[test]
fn arrows_step_by_a_whole_round_and_back_undoes_on() {
    let mut reader = Reader::new();
    let first = reader.after("⇱yyyl");
    assert!(first.contains(" 3 / 60") && reader.after("l").contains(" 6 / 60"));
    assert_eq!(reader.after("h"), first);
    assert!(reader.after("s").contains("50 / 50"));
    assert!(reader.after("y").contains("GATE 2 of 3"));
}

#[test]
fn playing_rests_at_each_gate_and_is_quicker_at_a_higher_speed() {
    let play = |keys: &str| {
        let mut reader = Reader::new();
        let mut titles = Vec::new();
        let mut screen = reader.after(keys);
        while !screen.contains("RESULTS") {
            assert!(
                screen.contains("playing") && titles.len() < 1000,
                "{screen}"
            );
            titles.extend(screen.lines().next().map(str::to_owned));
            reader
                .player
                .advance(Duration::from_millis(200), &reader.recording);
            screen = reader.after("");
        }
        titles
    };
    let usual = play(" ");
    let quick = play("++++- ");
    assert!(quick.len() * 3 < usual.len());
    assert!(
        ["MATRIX", "GATE 1", "LIVE", "GATE 2", "GATE 3"]
            .iter()
            .all(|name| quick.concat().contains(name))
    );
}

#[test]
fn a_replay_survives_every_size_and_draws_in_ascii() {
    let mut reader = Reader::new();
    for keys in ["", "b", "⇱yyyy"] {
        reader.after(keys);
        for (columns, rows) in pictures::sizes() {
            let mut frame = reader.frame(columns, rows);
            Look {
                ascii: true,
                ..Look::default()
            }
            .finish(&mut frame);
            assert!(text_of(&frame).is_ascii());
        }
    }
}
