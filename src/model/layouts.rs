//! The layouts in which a group's programs are linked, or why they stay as they came.
//!
//! Where the linker puts a function moves its speed by some percent, and any edit moves all that
//! follows it. So two builds differ by more than their code, unless each is tried in many layouts.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::link::LinkObstacle;
use super::unrecognized::Unrecognized;

/// No more layouts than this can be asked for.
const MOST_LAYOUTS: u32 = 100_000;

/// What `--layouts` or the key `layouts` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LayoutWish {
    /// The programs run as they were built.
    Off,
    /// This many, however long their links take.
    Count(NonZeroU32),
    /// As many as fit the time for linking.
    #[default]
    #[serde(other)]
    Auto,
}

/// A text that is no [`LayoutWish`].
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("give `auto`, `off`, or a number of layouts up to {MOST_LAYOUTS}")]
pub struct NotLayouts;

/// How layouts are spread over rounds: so many of the one in so many of the other, as evenly as can be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spacing {
    layouts: NonZeroU32,
    rounds: NonZeroU32,
}

/// What has become of the layouts of a group that runs native programs which differ.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layouts {
    /// Each side is linked anew, so the verdicts are about the code.
    Varied {
        spacing: Spacing,
        /// The rounds that hold enough layouts for an interval.
        fewest_rounds: u32,
    },
    /// The programs run as they came, so the verdicts are about those files.
    Fixed(FixedLayout),
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// Why a group goes without layouts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedLayout {
    pub cause: FixedCause,
    /// The program that it is about, from the top of its copy. It is empty if it is about none.
    pub file: String,
}

/// What stands in the way of layouts. The name of each variant, in snake case, is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FixedCause {
    /// The operator or the suite has said so.
    Off,
    /// No side is a revision, so benchgate has seen no build.
    NoRevision,
    /// Without a trace, nobody knows which programs and libraries the command uses.
    NotTraced,
    /// The program is a service that stays up from round to round.
    StandingService,
    /// The command or one of its hooks makes the program anew.
    MadeByRun,
    /// The fewest layouts that can decide would take this many seconds to link.
    SlowLinks {
        seconds: f64,
    },
    /// In another layout, the program ends otherwise.
    OtherEnd,
    /// In another layout, the program writes other output.
    OtherOutput,
    Unlinkable(LinkObstacle),
    #[serde(untagged)]
    Unknown(Unrecognized),
}

/// The time of one cell in several layouts and as it was built, each read several times.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LayoutReadings {
    /// One list for each pass, in which the build as it came is first, and the layouts keep their
    /// places. The figures are in proportion to the time, and have no unit.
    pub passes: Vec<Vec<f64>>,
}

impl LayoutWish {
    pub fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}

impl FromStr for LayoutWish {
    type Err = NotLayouts;

    fn from_str(text: &str) -> Result<Self, NotLayouts> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "off" => Ok(Self::Off),
            number => match number.parse::<NonZeroU32>() {
                Ok(count) if count.get() <= MOST_LAYOUTS => Ok(Self::Count(count)),
                _ => Err(NotLayouts),
            },
        }
    }
}

impl fmt::Display for LayoutWish {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Off => formatter.write_str("off"),
            Self::Count(count) => count.fmt(formatter),
        }
    }
}

impl Spacing {
    /// Every round is independent of the others, as it also is where there are no layouts.
    pub const EVERY_ROUND: Self = Self {
        layouts: NonZeroU32::MIN,
        rounds: NonZeroU32::MIN,
    };

    /// A round never has more than one layout.
    pub fn of(layouts: u32, rounds: u32) -> Self {
        match (NonZeroU32::new(layouts), NonZeroU32::new(rounds)) {
            (Some(layouts), Some(rounds)) if layouts < rounds => Self { layouts, rounds },
            _ => Self::EVERY_ROUND,
        }
    }

    pub fn is_every_round(self) -> bool {
        self.layouts >= self.rounds
    }

    /// Which layout the round has that follows so many earlier ones. The first is 0.
    pub fn layout_after(self, earlier_rounds: usize) -> usize {
        let [layouts, rounds] = self.terms();
        earlier_rounds.saturating_mul(layouts) / rounds
    }

    /// How many layouts so many rounds have begun.
    pub fn layouts_in(self, rounds: usize) -> usize {
        match rounds.checked_sub(1) {
            Some(earlier_rounds) => self.layout_after(earlier_rounds) + 1,
            None => 0,
        }
    }

    /// How many rounds it takes to finish so many layouts.
    pub fn rounds_of(self, count: usize) -> usize {
        let [layouts, rounds] = self.terms();
        count.saturating_mul(rounds).div_ceil(layouts)
    }

    /// Whether the last of so many rounds is the last of its layout.
    pub fn ends_a_layout(self, rounds: usize) -> bool {
        self.rounds_of(self.layouts_in(rounds)) == rounds
    }

    /// The values of the rounds, layout by layout.
    pub fn split<T>(self, values: &[T]) -> impl Iterator<Item = &[T]> {
        (0..self.layouts_in(values.len())).map(move |layout| {
            let end = self.rounds_of(layout + 1).min(values.len());
            &values[self.rounds_of(layout)..end]
        })
    }

    /// A damaged journal may have more layouts than rounds.
    fn terms(self) -> [usize; 2] {
        [self.layouts.min(self.rounds), self.rounds].map(|count| count.get() as usize)
    }
}

impl FixedLayout {
    /// For a cause that is about no single file.
    pub fn because(cause: FixedCause) -> Self {
        Self {
            cause,
            file: String::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn a_wish_is_read_as_people_type_it() {
        assert_eq!(" OFF ".parse(), Ok(LayoutWish::Off));
        assert_eq!("Auto".parse(), Ok(LayoutWish::Auto));
        assert_eq!("12".parse::<LayoutWish>().unwrap().to_string(), "12");
        for text in ["", "0", "-3", "1.5", "on", "100001"] {
            assert_eq!(text.parse::<LayoutWish>(), Err(NotLayouts), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_round_is_in_the_layout_that_its_number_gives(
            layouts in 1..40_u32,
            rounds in 1..200_u32,
            played in 0..300_usize,
        ) {
            let spacing = Spacing::of(layouts, rounds);
            prop_assert_eq!(spacing.layouts_in(rounds as usize), layouts.min(rounds) as usize);
            prop_assert!(spacing.ends_a_layout(rounds as usize));

            let numbers = Vec::from_iter(0..played);
            prop_assert_eq!(&Vec::from_iter(spacing.split(&numbers)).concat(), &numbers);
            for (layout, part) in spacing.split(&numbers).enumerate() {
                prop_assert!(!part.is_empty());
                prop_assert!(part.iter().all(|round| spacing.layout_after(*round) == layout));
            }
        }
    }
}
