//! The stacks of all rounds and both sides, as one tree of calls.

use indexmap::IndexMap;

use super::identity::Identities;
use super::times::{Side, Times};
use crate::analysis::verdict::Verdict;
use crate::model::{Frame, OfBoth, Stacks};

/// One function, as it is reached by one way. It comes after its caller.
pub(super) struct Node {
    pub caller: Option<usize>,
    pub function: usize,
    /// Without those of the calls that it makes.
    pub times: Times,
}

/// Every call that any run has made.
pub(super) struct Tree {
    pub functions: Vec<Frame>,
    pub nodes: Vec<Node>,
    pub rounds: usize,
}

/// The calls of both sides, for a picture.
#[derive(Default)]
pub struct CallTree {
    /// Each comes after its caller.
    pub calls: Vec<TreeCall>,
    /// The calls that have no caller, with the longest first.
    pub roots: Vec<usize>,
}

/// One call of a [`CallTree`]. Its seconds are means of a run, and include the calls that it makes.
pub struct TreeCall {
    pub function: Frame,
    pub caller: Option<usize>,
    /// With the longest first.
    pub callees: Vec<usize>,
    pub before: f64,
    pub after: f64,
    /// Its room in a picture: for itself and for each call that it makes, the time of the side that takes longer.
    pub size: f64,
    /// There is one only if its function has moved, and this call has a part in that.
    pub verdict: Option<Verdict>,
}

impl Tree {
    pub fn of(rounds: &[&OfBoth<Stacks>]) -> Self {
        let identities = Identities::of(rounds);
        let mut nodes: IndexMap<(Option<usize>, usize), Times> = IndexMap::new();
        for (round, both) in rounds.iter().enumerate() {
            for (side, stacks) in Side::BOTH.into_iter().zip(both.each()) {
                let functions = Vec::from_iter(
                    stacks
                        .frames
                        .iter()
                        .map(|frame| identities.number_of(side, frame)),
                );
                let mut places: Vec<usize> = Vec::new();
                for call in &stacks.calls {
                    let caller = call.caller.map(|position| places[position]);
                    let entry = nodes.entry((caller, functions[call.frame]));
                    places.push(entry.index());
                    entry
                        .or_insert_with(|| Times::none_in(rounds.len()))
                        .on(side)[round] += call.seconds;
                }
            }
        }

        let node = |((caller, function), times)| Node {
            caller,
            function,
            times,
        };
        Self {
            functions: identities.functions,
            nodes: nodes.into_iter().map(node).collect(),
            rounds: rounds.len(),
        }
    }

    /// The node and its callers, from the innermost on.
    pub fn stack_of(&self, node: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(node), |inner| self.nodes[*inner].caller)
    }

    pub fn function_of(&self, node: usize) -> &Frame {
        &self.functions[self.nodes[node].function]
    }

    /// The tree without any verdict. Its calls have the positions of the nodes.
    pub fn for_picture(&self) -> CallTree {
        let call = |node: &Node| {
            let [before, after] = node.times.means();
            TreeCall {
                function: self.functions[node.function].clone(),
                caller: node.caller,
                callees: Vec::new(),
                before,
                after,
                size: before.max(after),
                verdict: None,
            }
        };
        let mut calls = Vec::from_iter(self.nodes.iter().map(call));
        for position in (0..calls.len()).rev() {
            let TreeCall {
                caller,
                before,
                after,
                size,
                ..
            } = calls[position];
            if let Some(caller) = caller {
                calls[caller].before += before;
                calls[caller].after += after;
                calls[caller].size += size;
            }
        }

        let mut by_size = Vec::from_iter(0..calls.len());
        by_size.sort_by(|left, right| calls[*right].size.total_cmp(&calls[*left].size));
        let mut roots = Vec::new();
        for position in by_size {
            match calls[position].caller {
                Some(caller) => calls[caller].callees.push(position),
                None => roots.push(position),
            }
        }
        CallTree { calls, roots }
    }
}
