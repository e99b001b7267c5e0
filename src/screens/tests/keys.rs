//! What keys tell the engine.

use crossterm::event::{KeyEventKind, KeyModifiers};
use proptest::prelude::*;

use super::*;
use crate::model::{Selection, seeded};

fn decisions(instructions: Vec<Instruction>) -> Vec<Decision> {
    let decision = |instruction| match instruction {
        Instruction::Answer { decision, .. } => decision,
        other => panic!("{other:?} is no answer"),
    };
    instructions.into_iter().map(decision).collect()
}

fn open_next_gate(desk: &mut Desk) {
    desk.event(Event::Decided {
        gate: Gate::Stage(StageId(0)),
        decision: Decision::Proceed,
        by: Decider::Operator,
    });
    desk.event(Event::GateOpened {
        gate: Gate::Stage(StageId(1)),
    });
}

#[test]
fn each_key_does_its_job_in_either_case() {
    use Decision::{Abort, Back, Proceed, ProceedWithAll, Skip};
    let keys = [
        ("Y", Proceed),
        ("\n", Proceed),
        ("a", ProceedWithAll),
        ("S", Skip),
        ("b", Back),
        ("q", Abort),
    ];
    for (key, decision) in keys {
        assert_eq!(
            decisions(Desk::at_gate(Gate::Stage(StageId(0))).keys(key)),
            [decision]
        );
    }
    use Instruction::{Pause, SkipStage, StopStage};
    let expected = [
        SkipStage(StageId(0)),
        StopStage(StageId(0)),
        Pause(true),
        Instruction::Abort,
        Instruction::Abort,
    ];
    assert_eq!(Desk::measuring().keys("ysbpqQ"), expected);
    let mut desk = Desk::ended();
    assert!(desk.keys("ysbq").is_empty() && desk.dashboard.is_left);
}

#[test]
fn the_matrix_sends_what_was_chosen_and_refuses_an_empty_plan() {
    let selection = Some(Selection {
        profile: Some("quick".into()),
        left_out: vec![(ToolId(1), TargetId(0))],
    });
    let answer = Instruction::Answer {
        opening: 1,
        decision: Decision::Proceed,
        selection,
    };
    assert_eq!(Desk::at_gate(Gate::Plan).keys("s  l ll \ty"), [answer]);
    let mut desk = Desk::at_gate(Gate::Plan);
    assert!(desk.keys(" l l y").is_empty() && desk.screen().contains("Nothing is left to run"));
}

#[test]
fn a_held_key_approves_one_gate_even_at_its_first_repeat() {
    for key in ['y', '\n', 's'] {
        let mut desk = Desk::at_gate(Gate::Stage(StageId(0)));
        assert_eq!(desk.press(5000, key).len(), 1);
        open_next_gate(&mut desk);
        desk.screen();
        assert!(
            [500, 30, 30, 30]
                .into_iter()
                .all(|gap| desk.press(gap, key).is_empty())
        );
        assert_eq!(desk.dashboard.deadline(), None);
        assert!(desk.screen().contains("too soon"));
        // A true second press is told from a repeat by the silence after it.
        assert!(desk.press(400, key).is_empty());
        assert!(
            desk.dashboard
                .due(desk.hand.now + Duration::from_millis(150))
                .is_some()
        );
    }
}

#[test]
fn a_card_that_cannot_be_seen_takes_no_answer() {
    let mut desk = Desk::at_gate(Gate::Stage(StageId(0)));
    assert!(desk.keys("?y\n").is_empty());
    open_next_gate(&mut desk);
    let early = desk.hand.press(2000, 'y');
    desk.hand.now += Duration::from_millis(1);
    desk.screen();
    assert!(desk.dashboard.press(&early).is_empty());
    assert_eq!(decisions(desk.keys("y")), [Decision::Proceed]);
}

#[test]
fn letters_for_the_filter_never_answer_a_gate_that_opens_meanwhile() {
    let mut desk = Desk::measuring().after_keys("/s");
    open_next_gate(&mut desk);
    assert!(desk.drawn().keys("yaq\n").is_empty());
}

#[test]
fn releases_are_no_presses_and_only_ctrl_c_works_with_ctrl() {
    let mut keyboard = Keyboard::default();
    let now = Instant::now();
    let release = KeyEvent::new_with_kind(
        KeyCode::Char('y'),
        KeyModifiers::NONE,
        KeyEventKind::Release,
    );
    assert!(keyboard.press(release, now).is_none());
    let mut with_ctrl = |letter| {
        keyboard
            .press(
                KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL),
                now,
            )
            .unwrap()
    };
    assert_eq!(with_ctrl('s').action(), None);
    assert_eq!(
        Desk::measuring()
            .after_keys("/")
            .dashboard
            .press(&with_ctrl('c')),
        [Instruction::Abort]
    );
}

#[test]
fn the_manual_names_every_letter_key() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md")).unwrap();
    let letters = crate::screens::keys::KEYS
        .iter()
        .filter_map(|(code, _)| code.as_char());
    for letter in letters.filter(|letter| *letter != ' ') {
        assert!(manual.contains(&format!("`{letter}`")), "{letter}");
    }
}

#[derive(Clone, Debug)]
enum Happening {
    Key(u64, char),
    Draw,
    Wait,
    Open(Gate),
    StartStage,
}

fn happening() -> impl Strategy<Value = Happening> {
    let keys = prop::sample::select("yyyyY\n\naasbe?/d \t\x1bjl".chars().collect::<Vec<_>>());
    let gates = vec![
        Gate::Plan,
        Gate::KeepTools,
        Gate::Stage(StageId(0)),
        Gate::Settled(StageId(1)),
        Gate::Assembly,
    ];
    prop_oneof![
        8 => (prop::sample::select(vec![1, 30, 199, 250, 600, 3000]), keys).prop_map(|(gap, key)| Happening::Key(gap, key)),
        3 => Just(Happening::Draw),
        1 => Just(Happening::Wait),
        2 => prop::sample::select(gates).prop_map(Happening::Open),
        1 => Just(Happening::StartStage),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn keys_approve_only_an_open_and_drawn_gate_and_only_once(happenings in prop::collection::vec(happening(), 0..60)) {
        let mut desk = Desk::after(&SampleRun::from(rich_opening()).records);
        desk.press(0, 'x');
        // What the test itself knows about the gate that is open, if one is.
        let mut openings = 0;
        let mut open = false;
        let mut drawn = false;
        let mut asked_for = false;
        for happening in happenings {
            let mut instructions = Vec::new();
            match happening {
                Happening::Key(gap, key) => {
                    asked_for |= drawn && "yY\na".contains(key) && gap >= 200;
                    instructions = desk.press(gap, key);
                }
                Happening::Wait => instructions.extend(desk.dashboard.due(desk.hand.now + Duration::from_secs(1))),
                Happening::Draw => drawn |= ["GATE", "MATRIX"].iter().any(|name| text_of(&desk.frame(40, 3)).contains(name)),
                Happening::Open(gate) => {
                    desk.event(Event::GateOpened { gate });
                    openings += 1;
                    open = true;
                    drawn = false;
                    asked_for = false;
                }
                Happening::StartStage => {
                    desk.event(Event::StageStarted { stage: StageId(0) });
                    open = false;
                }
            }
            for instruction in instructions {
                if let Instruction::Answer { opening, decision, .. } = instruction {
                    prop_assert!(open && drawn && opening == openings);
                    prop_assert!(asked_for || matches!(decision, Decision::Skip | Decision::Back));
                    open = false;
                }
            }
        }
    }
}
