//! Go: programs that `go build` has made, and commands that link for themselves.

use std::collections::HashSet;
use std::path::Path;

use super::Home;
use crate::support::provided;

/// Where `.ci/install-packages` puts a Go that can shuffle functions.
const CURRENT_GO: &str = "/opt/go-current/bin";

/// The program and its test print where `work` is, on stderr.
const SOURCES: &str = r#"
printf 'module app\ngo 1.19\n' > go.mod
cat > main.go <<'END'
package main
import "reflect"
var word = "unset"
//go:noinline
func work(n int) int { return n * n % 7 }
func main() { println(word, reflect.ValueOf(work).Pointer()); println(work(40)) }
END
printf 'package main\nimport "testing"\nfunc TestMain(*testing.M) { main() }\n' > main_test.go
"#;
const RESULT: &str = "./app 2>&1 | tail -n 1";

/// The tests share a cache, or each would compile the standard library.
fn home_with_go(sources: &str) -> Option<Home> {
    if !provided("a current Go", Path::new(CURRENT_GO).exists()) {
        return None;
    }
    let mut home = Home::with(&["gcc"], sources)?;
    let path = format!("{CURRENT_GO}:{}", std::env::var("PATH").unwrap());
    let own = |name: &str| home.sandbox.root().join(name).display().to_string();
    home.variables = vec![
        ("PATH", path),
        (
            "GOCACHE",
            format!("{}/go-cache", env!("CARGO_TARGET_TMPDIR")),
        ),
        ("GOPATH", own("go")),
        ("XDG_CONFIG_HOME", own("settings")),
        ("GOFLAGS", String::new()),
        ("CC", "gcc".to_owned()),
    ];
    Some(home)
}

#[test]
fn a_built_program_moves_and_go_takes_it_for_up_to_date() {
    let Some(home) = home_with_go(SOURCES) else {
        return;
    };
    home.build("go build -o app");
    home.moves("main.work", "app", RESULT);
    home.each_layout("app", "go build -o app").exits(0);

    home.build("go test -c -o app");
    home.moves("app.work", "app", RESULT);
    assert_eq!(home.links(), 1);
}

#[test]
fn the_c_of_a_program_moves_too() {
    let cgo = r#"printf 'package main\n// int twice(int n) { return 2 * n; }\nimport "C"\nfunc init() { println(C.twice(2)) }\n' > c.go"#;
    let Some(mut home) = home_with_go(&format!("{SOURCES}{cgo}")) else {
        return;
    };
    home.variables.push(("CGO_ENABLED", "1".to_owned()));
    home.build("go build -ldflags '-extldflags -Wl,-rpath,/own' -o app");
    home.moves("main.work", "app", RESULT);
    home.moves("twice", "app", RESULT);
}

#[test]
fn a_command_that_links_for_itself_takes_its_layout_from_a_variable() {
    let Some(home) = home_with_go(SOURCES) else {
        return;
    };
    home.shell("go env -w GOFLAGS=-ldflags=-X=main.word=kept");
    // The second `go run` finds its program in the cache.
    for (command, warms_up) in [
        ("go run .", true),
        ("go run .", true),
        ("go test -count=1 -v", false),
    ] {
        let script = format!("{command} 2>&1 | head -n 1 > ../place-$SEED");
        let ran = home.relinker(&["go", ".", &script, "1", "2", "01"]);
        ran.exits(0).says(&format!("needs a warm-up: {warms_up}"));

        let places = home.shell("cat ../place- ../place-1 ../place-2 ../place-01");
        assert_eq!(places.lines().collect::<HashSet<_>>().len(), 3, "{places}");
        assert!(!warms_up || places.matches("kept").count() == 4, "{places}");
    }

    for command in ["go run -ldflags=-s .", "GOFLAGS=-mod=mod go run ."] {
        home.relinker(&["go", ".", command])
            .exits(1)
            .says("OwnGoFlags");
    }
    home.relinker(&["go", ".", "go build"])
        .exits(1)
        .says("does not link for itself");
}

#[test]
fn an_old_go_is_an_obstacle() {
    let Some(mut home) = home_with_go(SOURCES) else {
        return;
    };
    home.variables.retain(|(name, _)| *name != "PATH");
    let help = home.shell("/usr/bin/go tool link -help 2>&1 || true");
    if !provided("Debian's Go", help.contains("-importcfg")) || help.contains("randlayout") {
        return;
    }
    home.build("/usr/bin/go build -o app");
    home.each_layout("app", "true").exits(1).says("OldGo");
    home.relinker(&["go", ".", "/usr/bin/go run ."])
        .exits(1)
        .says("OldGo");
}
