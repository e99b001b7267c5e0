//! What Riftri refuses: the fixture avoids it where it can, and the rest is unsupported and no failure.

use super::*;

const BOTH: &str = "--tools git,riftri --bin riftri=./riftri";

/// The source, with one more commit of what this script changes.
fn with_change(script: &str) -> Option<Sandbox> {
    let sandbox = with_source().filter(|_| is_root())?;
    shell(
        &sandbox,
        &format!("cd source; {script}; git commit -qm more"),
    );
    Some(sandbox)
}

#[test]
fn plain_attributes_are_accepted_and_the_users_settings_are_kept_out() {
    let Some(sandbox) = with_change("echo '* text=auto' > .gitattributes; git add .") else {
        return;
    };
    let _volume = quiet_volume(&sandbox);
    sandbox.write("config/git/attributes", "* text eol=crlf\n");
    let mut command = sandbox.command(&format!("{RUN} {SMALL} {BOTH} --only-stage paired"));
    finish(
        command
            .env("XDG_CONFIG_HOME", sandbox.path("config"))
            .env("RIFTRI_BYPASS", "1"),
    )
    .exits(0);
    assert_all(&sandbox, &["stage paired"], "COMPLETED", "");
}

#[test]
fn a_tree_that_riftri_declines_is_unsupported_and_git_is_still_measured() {
    let trees = [
        (
            r#"git update-index --add --cacheinfo "160000,$(git rev-parse HEAD),module""#,
            "submodules",
        ),
        (
            "echo '*.txt ident' > .gitattributes; git add .",
            "allowlist",
        ),
        (
            "echo line > a.bat; echo '*.bat text eol=crlf' > .gitattributes; git add .",
            "attributes change its files",
        ),
        ("mkdir '[id]'; echo a > '[id]/a'; git add .", "is a pattern"),
    ];
    for (script, reason) in trees {
        let Some(sandbox) = with_change(script) else {
            return;
        };
        let _volume = quiet_volume(&sandbox);
        sandbox
            .run(&format!("{RUN} {SMALL} {BOTH} --only-stage sparse"))
            .exits(0);
        assert_all(&sandbox, &["checkout.v1", "riftri"], "UNSUPPORTED", reason);
        assert_all(&sandbox, &["checkout.v1", "git"], "COMPLETED", "");
    }
}

#[test]
fn each_stage_tries_riftri_on_its_own_tree() {
    let Some(sandbox) = with_change("touch .gitmodules; git add .") else {
        return;
    };
    let _volume = quiet_volume(&sandbox);
    sandbox
        .run(&format!("{RUN} {SMALL} {BOTH} --skip-stages sparse"))
        .exits(0);
    assert_all(&sandbox, &["stage native", "riftri"], "COMPLETED", "");
    assert_all(
        &sandbox,
        &["stage paired", "riftri"],
        "UNSUPPORTED",
        "submodules",
    );
}

#[test]
fn a_volume_that_riftri_cannot_use_is_unsupported() {
    let Some(sandbox) = with_source().filter(|_| is_root()) else {
        return;
    };
    let Some(_volume) = quiet_volume(&sandbox) else {
        return;
    };
    finish(
        sandbox
            .command(&format!("{RUN} {SMALL} {BOTH} --only-stage native"))
            .env("NO_OVERLAY", "1"),
    )
    .exits(0);
    assert_all(
        &sandbox,
        &["stage native", "riftri"],
        "UNSUPPORTED",
        "no native Linux worktree backend",
    );
    assert_all(&sandbox, &["stage native", "git"], "COMPLETED", "");
}

#[test]
fn a_half_made_view_does_not_keep_its_base_from_being_collected() {
    let Some(sandbox) = with_source() else { return };
    let riftri = "volume riftri --bin ./riftri";
    sandbox
        .run("helper cow fixture volume full --source source")
        .exits(0);
    sandbox
        .run(&format!("helper cow prepare {riftri}"))
        .exits(0);
    finish(
        sandbox
            .command(&format!("helper cow add {riftri} 1"))
            .env("FAULT", "copy"),
    )
    .exits(0);
    shell(&sandbox, "rm volume/benchgate-cow/riftri/views/1/top.txt");
    sandbox
        .run(&format!("helper cow collect {riftri}"))
        .exits(0);
}
