//! The plan of one cut, all of which follows from its number.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::disks::{FileSystem, Layout};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    Start,
    Saving,
    Setup,
    Rounds,
    /// While the setup of the second case waits, some seconds after the last round of the first.
    SlowSetup,
    Restoring,
    /// As soon as the run says that the host was put back.
    SaidBack,
    Exit,
    /// By then a file system may have committed a new file's name, but not yet its bytes.
    SecondsAfterExit,
}

impl Moment {
    /// Those that show a missing sync most surely come first, because only the first few are taken by default.
    const IN_TURN: [Self; 9] = [
        Self::SaidBack,
        Self::Exit,
        Self::SlowSetup,
        Self::Restoring,
        Self::Rounds,
        Self::SecondsAfterExit,
        Self::Setup,
        Self::Saving,
        Self::Start,
    ];

    /// How long after its cue the cut may fall. On a busy machine it falls earlier in the run, which no check minds.
    fn delay_in_milliseconds(self) -> RangeInclusive<u64> {
        match self {
            Self::Start => 0..=2500,
            Self::Saving | Self::Setup => 0..=300,
            Self::Restoring => 0..=800,
            Self::Rounds => 0..=2500,
            Self::SlowSetup | Self::SaidBack | Self::Exit => 0..=0,
            Self::SecondsAfterExit => 6000..=8000,
        }
    }

    /// Short delays are likelier, so that a cut also falls within the shorter phases of a release build.
    fn draw_delay(self, random: &mut fastrand::Rng) -> Duration {
        let range = self.delay_in_milliseconds();
        let one = random.u64(range.clone());
        let another = random.u64(range);
        Duration::from_millis(one.min(another))
    }
}

/// Which kind of resource is put back last. No later step's sync can make up for one that it leaves out.
#[derive(Clone, Copy, Debug)]
pub enum RestoredLast {
    Paths,
    State,
}

impl RestoredLast {
    /// The items of the stage's `touches`, which are put back last first.
    pub fn touches(self) -> &'static str {
        match self {
            Self::Paths => r#""built", "tree", "absent", "setting""#,
            Self::State => r#""setting", "built", "absent", "tree""#,
        }
    }
}

/// What the user does on the next boot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recovery {
    RestoreThenResume,
    ResumeAlone,
}

pub struct Cut {
    number: usize,
    pub moment: Moment,
    pub delay: Duration,
    pub file_system: FileSystem,
    pub layout: Layout,
    pub restored_last: RestoredLast,
    pub recovery: Recovery,
    /// How many plain files the tree holds. A restore may sync a few in another way than many.
    pub files: usize,
}

impl Cut {
    /// The first 27 cuts put every moment on every file system.
    pub fn numbered(number: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(number as u64);
        let pass = number / Moment::IN_TURN.len();
        let moment = Moment::IN_TURN[number % Moment::IN_TURN.len()];
        let mut cut = Self {
            number,
            moment,
            delay: moment.draw_delay(&mut random),
            file_system: FileSystem::ALL[(number + pass) % FileSystem::ALL.len()],
            layout: random.choice([Layout::Apart, Layout::Together]).unwrap(),
            restored_last: random
                .choice([RestoredLast::Paths, RestoredLast::State])
                .unwrap(),
            recovery: random
                .choice([Recovery::RestoreThenResume, Recovery::ResumeAlone])
                .unwrap(),
            files: random.choice([8, 50]).unwrap(),
        };
        // The default cuts are too few to leave it to chance whether one sync hides the lack of another.
        if pass == 0 {
            cut.layout = Layout::Apart;
            cut.restored_last = RestoredLast::Paths;
            cut.files = 8;
        }
        cut
    }
}

impl fmt::Display for Cut {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            number,
            moment,
            delay,
            file_system,
            layout,
            restored_last,
            recovery,
            files,
        } = self;
        write!(
            formatter,
            "cut {number}: {moment:?} + {delay:?} on {file_system}, "
        )?;
        write!(
            formatter,
            "{layout:?}, {files} files, {restored_last:?} last, {recovery:?}"
        )
    }
}
