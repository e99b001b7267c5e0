//! The commit that a plain run says it is of.

use super::Project;
use crate::watch::events;

#[test]
fn a_run_has_the_commit_that_git_names_however_that_is_stored() {
    let Some(project) = Project::with("commit second") else {
        return;
    };
    for step in [
        "true",
        "git checkout -qb topic/one; commit third",
        "git pack-refs --all",
        "commit fourth",
        "git checkout -q --detach first",
        "git symbolic-ref refs/heads/alias refs/heads/main; git symbolic-ref HEAD refs/heads/alias",
        "mv .git ../apart; echo 'gitdir: ../apart' > .git",
        "git checkout -q --orphan unborn",
    ] {
        let wanted = project.shell(&format!("{step}; git rev-parse -q --verify HEAD || true"));
        project.0.run("time --force --bundle b -r 1 true").exits(0);
        let plan = &events(&project.0, "started")[0]["plan"];
        assert_eq!(plan["commit"].as_str().unwrap_or(""), wanted, "{step}");
    }
}
