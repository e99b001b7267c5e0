//! Where the CPU time of one run went: its stacks, as a tree of calls.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

/// The name under which the time in the kernel stands among the functions.
pub const KERNEL: &str = "(the kernel)";
/// The name under which the time in code without symbols stands among the functions.
pub const NAMELESS_CODE: &str = "(code without symbols)";
/// The name under which the time in code that is in no file stands among the functions.
pub const GENERATED_CODE: &str = "(code generated at run time)";

/// A call with less than this share of a run counts for its caller, which keeps the journal small.
const SMALLEST_SHARE: f64 = 0.0005;
/// Of a deeper stack, the innermost frames are kept.
const DEEPEST_STACK: usize = 96;

/// The seconds of one run in each function's own code.
pub type FunctionTimes = IndexMap<String, f64>;

/// A function on a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Frame {
    pub name: String,
    /// Its source, from the top of the project or of its library. Native code has none.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// It is the project's own, and no library's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_own: bool,
    /// The change between the two sides has edited it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_edited: bool,
    /// The file name of the program whose nameless code it stands for, if the project did not build that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed_program: Option<String>,
}

/// A stack from its outermost frame on, and the seconds that were spent in its innermost.
#[derive(Clone, Debug, PartialEq)]
pub struct StackSample {
    pub frames: Vec<Frame>,
    pub seconds: f64,
}

/// One function, as it is reached by one way.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredCall", into = "StoredCall")]
pub struct Call {
    /// The position of the call that it is made from.
    pub caller: Option<usize>,
    pub frame: usize,
    /// Without those of the calls that it makes.
    pub seconds: f64,
}

/// A run has a thousand calls, so each is stored without the names of its fields.
type StoredCall = (Option<usize>, usize, f64);

/// All stacks of one run. Each call comes after its caller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stacks {
    pub frames: Vec<Frame>,
    pub calls: Vec<Call>,
}

impl From<StoredCall> for Call {
    fn from((caller, frame, seconds): StoredCall) -> Self {
        Self {
            caller,
            frame,
            seconds,
        }
    }
}

impl From<Call> for StoredCall {
    fn from(call: Call) -> Self {
        (call.caller, call.frame, call.seconds)
    }
}

impl Frame {
    /// One that is known by its name alone, and is not the project's.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// Its file with its line, as far as it has them.
    pub fn place(&self) -> Option<String> {
        match self.line {
            _ if self.file.is_empty() => None,
            Some(line) => Some(format!("{}:{line}", self.file)),
            None => Some(self.file.clone()),
        }
    }
}

/// The stack without the turns of any recursion, whose depth says nothing of where the time is.
fn without_recursion(frames: &[Frame]) -> Vec<&Frame> {
    let mut kept: Vec<&Frame> = Vec::new();
    for frame in frames {
        // A library's function may call back into other code of the project each time that it comes.
        let since_own = kept.iter().rposition(|earlier| earlier.is_own).unwrap_or(0);
        let first_searched = if frame.is_own { 0 } else { since_own };
        match kept[first_searched..]
            .iter()
            .position(|earlier| *earlier == frame)
        {
            Some(position) => kept.truncate(first_searched + position + 1),
            None => kept.push(frame),
        }
    }
    kept.split_off(kept.len().saturating_sub(DEEPEST_STACK))
}

impl Stacks {
    pub fn of(samples: &[StackSample]) -> Self {
        let stacks = Vec::from_iter(
            samples
                .iter()
                .map(|sample| without_recursion(&sample.frames)),
        );
        let mut wholes: IndexMap<(Option<usize>, &Frame), f64> = IndexMap::new();
        let mut innermost = Vec::new();
        for (stack, sample) in stacks.iter().zip(samples) {
            let mut caller = None;
            for frame in stack {
                let entry = wholes.entry((caller, frame));
                caller = Some(entry.index());
                *entry.or_default() += sample.seconds;
            }
            innermost.extend(caller.map(|call| (call, sample.seconds)));
        }

        let least = SMALLEST_SHARE * samples.iter().map(|sample| sample.seconds).sum::<f64>();
        let mut frames = IndexSet::new();
        let mut calls: Vec<Call> = Vec::new();
        // For each call that was seen, the kept one that gets its time.
        let mut heirs: Vec<Option<usize>> = Vec::new();
        for ((caller, frame), whole) in &wholes {
            let caller = caller.and_then(|position| heirs[position]);
            if *whole < least {
                heirs.push(caller);
                continue;
            }
            heirs.push(Some(calls.len()));
            let (frame, _) = frames.insert_full(*frame);
            calls.push(Call {
                caller,
                frame,
                seconds: 0.0,
            });
        }

        for (call, seconds) in innermost {
            if let Some(heir) = heirs[call] {
                calls[heir].seconds += seconds;
            }
        }
        let frames = frames.into_iter().cloned().collect();
        Self { frames, calls }
    }

    /// The time in each function's own code, with the greatest first.
    pub fn function_times(&self) -> FunctionTimes {
        let mut times = FunctionTimes::new();
        for call in self.calls.iter().filter(|call| call.seconds > 0.0) {
            *times
                .entry(self.frames[call.frame].name.clone())
                .or_default() += call.seconds;
        }
        times.sort_by(|_, left, _, right| right.total_cmp(left));
        times
    }

    /// A damaged journal may have a call that leads nowhere.
    pub fn is_sound(&self) -> bool {
        self.calls.iter().enumerate().all(|(position, call)| {
            call.frame < self.frames.len() && call.caller.is_none_or(|caller| caller < position)
        })
    }
}

#[cfg(test)]
impl StackSample {
    /// The frames are apart by spaces. One that starts with `_` is a library's, and `@` leads to a file and a line.
    pub fn written(stack: &str, seconds: f64) -> Self {
        let frame = |word: &str| {
            let mut parts = word.split('@');
            Frame {
                name: parts.next().unwrap().to_owned(),
                file: parts.next().unwrap_or_default().to_owned(),
                line: parts.next().map(|line| line.parse().unwrap()),
                is_own: !word.starts_with('_'),
                ..Frame::default()
            }
        };
        let frames = stack.split(' ').map(frame).collect();
        Self { frames, seconds }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded;

    #[test]
    fn recursion_is_cut_and_the_innermost_own_function_stays() {
        for (stack, expected) in [
            ("main a b a b _copy", "main a b _copy"),
            ("main _each a _each", "main _each a _each"),
            ("main _sort _split _sort", "main _sort"),
        ] {
            let sample = StackSample::written(stack, 1.0);
            let kept = without_recursion(&sample.frames);
            let names = Vec::from_iter(kept.iter().map(|frame| frame.name.as_str()));
            assert_eq!(names.join(" "), expected);
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_time_is_lost_however_small_a_call_is(
            stacks in prop::collection::vec(("main( _?[a-e]){0,8}", 0..20_i32), 1..40),
        ) {
            let sample = |(stack, size): &(String, i32)| StackSample::written(stack, 0.5_f64.powi(*size));
            let samples = Vec::from_iter(stacks.iter().map(sample));
            let whole: f64 = samples.iter().map(|sample| sample.seconds).sum();

            let stacks = Stacks::of(&samples);
            prop_assert!(stacks.is_sound());
            prop_assert!((stacks.function_times().values().sum::<f64>() - whole).abs() < 1e-9);
            let stored = serde_json::to_string(&stacks).unwrap();
            prop_assert_eq!(serde_json::from_str::<Stacks>(&stored).unwrap(), stacks);
        }
    }
}
