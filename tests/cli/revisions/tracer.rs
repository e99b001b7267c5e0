//! The calls that only ask about a file, which reach the tracer in a way of their own.
#![cfg(target_os = "linux")]

use super::Project;
use crate::support::has_programs;
use crate::watch::Results;

const DIFF: &str = "diff --base HEAD --metric output_bytes --bundle b -r 8 --max-slowdown 50%";

#[test]
fn no_signal_makes_a_question_about_a_file_fail() {
    let script = r#"cat > ask.c <<'END'
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>
static void tick(int signal) {}
int main(void) {
    struct sigaction without_restart = {.sa_handler = tick};
    struct itimerval often = {{0, 500}, {0, 500}};
    char target[64];
    sigaction(SIGALRM, &without_restart, 0);
    setitimer(ITIMER_REAL, &often, 0);
    for (int call = 0; call < 10000; call++)
        if (readlink("link", target, sizeof target) < 0 || access("cost", R_OK) < 0) return 1;
}
END
        ln -s cost link; commit second; echo words > README"#;
    let Some(project) = has_programs(&["cc"])
        .then(|| Project::with(script))
        .flatten()
    else {
        return;
    };
    project
        .run(&format!("{DIFF} --build 'cc ask.c -o app' ./app"))
        .exits(0);
    for side in ["base", "head"] {
        let results = Results::of(&project.0);
        assert!(results.cell(side)["proof"]["obstacle"].is_null(), "{side}");
    }
}

/// GCC opens a system header by its real path, if that is shorter. Only `readlink` then shows the link.
#[test]
fn a_kept_build_notices_a_moved_link_that_the_compiler_only_resolves() {
    let script = r#"mkdir a b; echo '#define SIZE 10' > a/size.h; echo '#define SIZE 30' > b/size.h; ln -s a current
        printf '#include <stdio.h>\n#include <size.h>\nint main(void) { printf("%%*d", SIZE, 0); }\n' > app.c
        printf 'app:\n\tcc -isystem $(CURDIR)/current app.c -o app\n' > Makefile; commit second; ln -sfn b current"#;
    let Some(project) = has_programs(&["cc", "make"])
        .then(|| Project::with(script))
        .flatten()
    else {
        return;
    };
    project.run(&format!("{DIFF} --build make ./app")).exits(4);
}
