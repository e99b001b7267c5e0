//! Runs of revisions, for the pictures of a search and of a history.

use super::Desk;
use crate::model::{
    Cell, Design, EndCause, Ending, Event, Gap, Group, GroupId, Opening, PlannedBisection, Purpose,
    Revision, SampleRun, SearchEnd, Side, Suspects, ToolId, opening,
};

const SUBJECTS: [&str; 5] = [
    "Release 1.2",
    "Tidy the manual",
    "Read the header twice",
    "Rename a field",
    "Check every row's width",
];

fn of_revisions(stage: &str, ids: [&str; 5]) -> Opening {
    let mut opening = opening(&[stage], &["./app"], &ids, 12);
    for ((digit, tool), subject) in (1..).zip(&mut opening.plan_mut().tools).zip(SUBJECTS) {
        let commit = digit.to_string().repeat(40);
        tool.revision = Some(Revision {
            name: commit.clone(),
            commit,
            subject: subject.into(),
            ..Revision::default()
        });
    }
    opening
}

/// `seconds` has a cell's usual time.
fn measure(run: &mut SampleRun, group: GroupId, rounds: usize, seconds: &[f64]) {
    run.event(Event::GroupStarted {
        group,
        kept_rounds: 0,
        new_attempt: false,
    });
    let cells = run.state.plan.groups[group].cells.clone();
    for round in 0..rounds {
        for (cell, seconds) in cells.iter().copied().map(usize::from).zip(seconds) {
            run.sample(cell, seconds + ((round * (cell + 2)) % 13) as f64 / 2e3);
        }
    }
}

fn end(run: &mut SampleRun) -> Desk {
    run.event(Event::HostChecked(Box::default()));
    run.event(Event::Ended(Box::new(Ending {
        cause: EndCause::Finished,
        ..Ending::default()
    })));
    Desk::after(&run.records).drawn()
}

pub fn history() -> Desk {
    let mut opening = of_revisions(
        "log",
        ["1111111", "2222222", "3333333", "4444444", "5555555"],
    );
    opening.plan_mut().groups[GroupId(0)].design.purpose = Purpose::History;
    let mut run = SampleRun::from(opening);
    measure(run.begin(), GroupId(0), 12, &[1.0, 1.0, 1.1, 1.1, 1.04]);
    end(run.event(Event::GroupFinished { group: GroupId(0) }))
}

/// A search at its third candidate, or at its end.
pub fn search(has_ended: bool) -> Desk {
    let mut opening = of_revisions("bisect", ["good", "bad", "3333333", "4444444", "5555555"]);
    let plan = opening.plan_mut();
    let pattern = plan.groups.pop().unwrap();
    plan.cells.clear();
    let candidate = |tool| Purpose::Candidate {
        tool: ToolId(tool),
        fork: None,
    };
    let groups = [
        (Purpose::Ends, &[0, 1][..]),
        (candidate(2), &[2, 0, 1]),
        (candidate(4), &[4, 0, 1]),
        (Purpose::Confirmation { tool: ToolId(2) }, &[4, 2]),
    ];
    for (purpose, tools) in groups.into_iter().take(3 + usize::from(has_ended)) {
        let group = plan.groups.next_key();
        let cell = |tool: &u32| {
            plan.cells.push_and_get_key(Cell {
                group,
                tool: ToolId(*tool),
                ..Cell::default()
            })
        };
        let cells = tools.iter().map(cell).collect();
        plan.groups.push(Group {
            cells,
            design: Design {
                purpose,
                ..pattern.design.clone()
            },
            ..pattern.clone()
        });
    }
    let gap = Some(Gap {
        group: GroupId(0),
        metric: pattern.primary,
        result: None,
    });
    plan.bisection = Some(PlannedBisection {
        good: ToolId(0),
        bad: ToolId(1),
        commits: 12,
        gap,
    });
    let mut run = SampleRun::from(opening);
    let place = |tool, side| Event::Placed {
        tool: ToolId(tool),
        side: Box::new(side),
    };
    let left = |count, cleared| {
        Event::Narrowed(Box::new(Suspects {
            count,
            cleared,
            ..Suspects::default()
        }))
    };
    measure(run.begin(), GroupId(0), 12, &[1.0, 1.04]);
    measure(
        run.event(Event::GroupFinished { group: GroupId(0) }),
        GroupId(1),
        12,
        &[1.04, 1.0, 1.04],
    );
    run.event(Event::GroupFinished { group: GroupId(1) })
        .event(place(2, Side::Bad { is_sure: true }));
    run.event(place(
        3,
        Side::Untestable {
            reason: "build failed, exit 2: rows.c:7:1: error: no field".into(),
        },
    ));
    measure(run.event(left(6, 0)), GroupId(2), 12, &[1.0, 1.0, 1.04]);
    if !has_ended {
        return Desk::after(&run.records).drawn();
    }
    run.event(Event::GroupFinished { group: GroupId(2) })
        .event(place(4, Side::Good { is_sure: true }));
    measure(run.event(left(1, 5)), GroupId(3), 20, &[1.0, 1.04]);
    run.event(Event::GroupFinished { group: GroupId(3) });
    end(run.event(Event::SearchEnded {
        end: SearchEnd::Culprit { group: GroupId(3) },
    }))
}
