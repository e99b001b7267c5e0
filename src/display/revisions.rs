//! Which revisions a run compares, in words.

use crate::model::{Plan, PlannedTool, Revision, WORK_TREE, clip, counted};

/// Its short hash and its subject.
pub fn commit_words(revision: &Revision) -> String {
    format!("{} \"{}\"", revision.short(), clip(&revision.subject, 60))
}

fn described(tool: &PlannedTool, revision: &Revision) -> String {
    let commit = commit_words(revision);
    let what = match (revision.name.as_str(), revision.name.split_once("...")) {
        (WORK_TREE, _) if revision.edits.is_some() => {
            format!("the work tree: {commit}, with uncommitted changes")
        }
        (WORK_TREE, _) => format!("the work tree, at {commit}"),
        (_, Some((branch, _))) => format!("the merge base with {branch}: {commit}"),
        (name, None) if revision.commit.starts_with(name) => commit,
        (name, None) => format!("{name}: {commit}"),
    };
    if revision.commit.starts_with(&tool.id) {
        what
    } else {
        format!("{} ({what})", tool.id)
    }
}

/// What is compared with what, if any tool is a revision.
pub fn headline(plan: &Plan) -> Option<String> {
    let describe = |tool: &PlannedTool| Some(described(tool, tool.revision.as_ref()?));
    if let Some(search) = &plan.bisection {
        let [good, bad] = [search.good, search.bad].map(|tool| describe(&plan.tools[tool]));
        return Some(format!(
            "Bisecting {} from {} to {}.",
            counted(search.commits, "commit"),
            good?,
            bad?
        ));
    }
    match Vec::from_iter(plan.tools.iter().filter_map(describe)).as_slice() {
        [] => None,
        [only] => Some(format!("Measuring {only}.")),
        [first, second] => Some(format!("Comparing {second} with {first}.")),
        all @ [first, .., last] => Some(format!(
            "Comparing {} revisions, from {first} to {last}.",
            all.len()
        )),
    }
}
