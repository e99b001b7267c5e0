//! Which revisions a run compares, in words.

use crate::analysis::commits_left_out;
use crate::model::{Plan, PlannedTool, Revision, WORK_TREE, clip, counted};

const WIDEST_SUBJECT: usize = 60;

/// The short hash of a commit, and its subject.
pub fn commit_words(revision: &Revision) -> String {
    let subject = clip(&revision.subject, WIDEST_SUBJECT);
    format!("{} \"{subject}\"", revision.short())
}

/// The commit, after the name by which the user asked for it.
fn revision_words(revision: &Revision) -> String {
    let commit = commit_words(revision);
    let name = revision.name.as_str();

    if name == WORK_TREE {
        return match revision.edits {
            Some(_) => format!("the work tree: {commit}, with uncommitted changes"),
            None => format!("the work tree, at {commit}"),
        };
    }
    if let Some((branch, _)) = name.split_once("...") {
        return format!("the merge base with {branch}: {commit}");
    }
    if revision.commit.starts_with(name) {
        return commit;
    }
    format!("{name}: {commit}")
}

/// There are none for a tool that is not a revision.
fn tool_words(tool: &PlannedTool) -> Option<String> {
    let revision = tool.revision.as_ref()?;
    let words = revision_words(revision);
    if revision.commit.starts_with(&tool.id) {
        return Some(words);
    }
    Some(format!("{} ({words})", tool.id))
}

/// What is compared with what, if any tool is a revision.
pub fn headline(plan: &Plan) -> Option<String> {
    if let Some(search) = &plan.bisection {
        let commits = counted(search.commits, "commit");
        let good = tool_words(&plan.tools[search.good])?;
        let bad = tool_words(&plan.tools[search.bad])?;
        return Some(format!("Bisecting {commits} from {good} to {bad}."));
    }

    let revisions: Vec<String> = plan.tools.iter().filter_map(tool_words).collect();
    match revisions.as_slice() {
        [] => None,
        [only] => Some(format!("Measuring {only}.")),
        [first, second] => Some(format!("Comparing {second} with {first}.")),
        [first, .., last] => {
            let count = revisions_words(revisions.len(), commits_left_out(plan));
            Some(format!("Comparing {count}, from {first} to {last}."))
        }
    }
}

fn revisions_words(taken: usize, left_out: usize) -> String {
    if left_out == 0 {
        return format!("{taken} revisions");
    }
    format!("{taken} of {} commits", taken.saturating_add(left_out))
}
