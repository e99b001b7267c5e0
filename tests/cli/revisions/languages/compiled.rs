//! Cargo, Go and C, where the user's settings name places outside the copy.

use super::Trial;

/// A crate with a dependency beside its repository, and an ignored lock file.
const CRATE: &str = r#"
mkdir -p src ../user/src; printf 'Cargo.lock\ntarget\nout\n' >> .gitignore
printf '[package]\nname = "user"\nedition = "2021"\n' > ../user/Cargo.toml
echo 'pub fn show(size: usize) { print!("{:size$}", 0) }' > ../user/src/lib.rs
printf '[package]\nname = "one"\nedition = "2021"\n[dependencies]\nuser.path = "../user"\n' > Cargo.toml
echo 'fn main() { user::show(10) }' > src/main.rs
cargo generate-lockfile -q --offline
"#;

fn crate_with(settings: &str) -> Option<Trial> {
    let script = format!("{CRATE}\n{settings}");
    Trial::with(&["cargo"], &script, "sed -i s/10/20/ src/main.rs")
}

#[test]
fn cargo_builds_each_side_apart_with_the_users_lock_file_and_neighbours() {
    let Some(mut trial) = crate_with("") else {
        return;
    };
    trial.set("CARGO_TARGET_DIR", trial.path("out"));
    trial.set("CARGO_BUILD_BUILD_DIR", trial.path("../user/build"));
    let build = "--build 'cargo build --offline --locked'";
    trial.runs_own_code(&format!("{build} out/debug/one"));
    trial.runs_own_code(&format!("{build} --shell sh '$CARGO_TARGET_DIR/debug/one'"));
}

#[test]
fn neither_cargos_settings_nor_its_install_lead_the_sides_to_one_folder() {
    let settings = r#"mkdir .cargo; echo .cargo >> .gitignore
        echo "build.target-dir = '$PWD/../user/target'" > .cargo/config.toml"#;
    let Some(mut trial) = crate_with(settings) else {
        return;
    };
    trial.set("CARGO_INSTALL_ROOT", trial.path("../user"));
    trial.runs_own_code("'cargo run -q --offline'");
    trial.runs_own_code("--build 'cargo install --offline --debug --path .' one");
}

#[test]
fn go_finds_its_neighbours_and_its_workspace_and_installs_each_side_apart() {
    let script = r#"
        mkdir ../user; printf 'module user\ngo 1.18\n' > ../user/go.mod
        echo 'package user; import "os"; func Show(size int) { os.Stdout.Write(make([]byte, size)) }' > ../user/show.go
        printf 'module one\ngo 1.18\nrequire user v0.0.0\nreplace user => ../user\n' > go.mod
        echo 'package main; import "user"; func main() { user.Show(10) }' > main.go"#;
    let Some(mut trial) = Trial::with(&["go"], script, "sed -i s/10/20/ main.go") else {
        return;
    };
    trial.set("GOCACHE", trial.path("../go-cache"));
    trial.set("GOPROXY", "off");
    trial.set("GOBIN", trial.path("../user/bin"));
    trial.put_first_on_path("../user/bin");
    trial.runs_own_code("--build 'go install' one");

    trial.project.shell(
        r"printf 'module one\ngo 1.18\n' > go.mod; git commit -qm alone go.mod
        printf 'go 1.18\n// The modules.\nuse ./work\nuse (\n\t./user\n)\n' > ../go.work",
    );
    trial.runs_own_code("'go run .'");
    trial.set("GOWORK", trial.path("../go.work").canonicalize().unwrap());
    trial.runs_own_code("--build 'go build' ./one");
}

#[test]
fn the_flags_of_a_compiler_name_each_sides_headers() {
    let script = r#"
        mkdir include; echo '#define SIZE 10' > include/size.h; echo one >> .gitignore
        printf '#include <stdio.h>\n#include <size.h>\nint main() { printf("%%*d", SIZE, 0); }\n' > one.c"#;
    let Some(mut trial) = Trial::with(&["make", "cc"], script, "sed -i s/10/20/ include/size.h")
    else {
        return;
    };
    trial.set(
        "CFLAGS",
        format!("-O1 -I{} -Wall", trial.path("include").display()),
    );
    trial.runs_own_code("--build 'make one' ./one");
}

#[test]
fn ccache_compiles_a_file_that_both_sides_have_only_once() {
    let script = r#"
        echo 'int size = 10;' > size.c; printf 'one\n*.o\n' >> .gitignore
        printf '#include <stdio.h>\nextern int size;\nint main() { printf("%%*d", size, 0); }\n' > one.c
        printf 'one: one.o size.o\n%%.o: %%.c\n\tccache cc -g -c $(abspath $<)\n' > Makefile"#;
    let Some(mut trial) = Trial::with(&["make", "cc", "ccache"], script, "sed -i s/10/20/ size.c")
    else {
        return;
    };
    trial.set("CCACHE_DIR", trial.path("../ccache"));
    trial.runs_own_code("--build make ./one");
    trial.project.shell("rm -r ../cache");
    trial.runs_own_code("--build make ./one");
    let counts = trial
        .project
        .shell("CCACHE_DIR=../ccache ccache --print-stats");
    assert!(
        counts.lines().any(|line| line == "cache_miss\t3"),
        "{counts}"
    );
}

#[test]
fn ccache_sees_a_new_header_that_hides_another() {
    let script = r#"
        mkdir first second; touch first/other.h; echo '#define SIZE 10' > second/size.h
        printf '#include <stdio.h>\n#include "size.h"\nint main() { printf("%%*d", SIZE, 0); }\n' > one.c"#;
    let edit = "echo '#define SIZE 20' > first/size.h";
    let Some(mut trial) = Trial::with(&["cc", "ccache"], script, edit) else {
        return;
    };
    trial.set("CCACHE_DIR", trial.path("../ccache"));
    trial.set("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime");
    trial.runs_own_code("--build 'ccache cc -Ifirst -Isecond -c one.c && cc one.o -o one' ./one");
}

/// A module whose program prints as many bytes as the package `one/size` says, which the script makes.
fn module_with(script: &str) -> Option<Trial> {
    let frame = r#"
        mkdir size include; echo '#define SIZE 10' > include/size.h; printf 'module one\ngo 1.18\n' > go.mod
        with_c() { printf 'package size\n// #include "%s"\nimport "C"\nfunc Get() int { return C.SIZE }\n' "$1"; }
        echo 'package main; import ("os"; "one/size"); func main() { os.Stdout.Write(make([]byte, size.Get())) }' > main.go"#;
    let edit = "sed -i s/10/20/ include/size.h";
    let mut trial = Trial::with(&["go", "cc"], &format!("{frame}\n{script}"), edit)?;
    trial.set("GOCACHE", trial.path("../go-cache"));
    trial.set("GOPROXY", "off");
    Some(trial)
}

#[test]
fn cgo_sees_a_changed_header_in_another_folder() {
    if let Some(trial) = module_with("with_c ../include/size.h > size/size.go") {
        trial.runs_own_code("--build 'go build' ./one");
    }
}

#[test]
fn cgo_sees_a_changed_header_though_the_command_replaces_its_flags() {
    if let Some(trial) = module_with("with_c size.h > size/size.go") {
        trial.runs_own_code("--build 'CGO_CPPFLAGS=-I$PWD/include go build' ./one");
    }
}

#[test]
fn cgo_sees_a_changed_header_though_a_script_from_outside_replaces_its_flags() {
    let script =
        "with_c size.h > size/size.go; echo 'CGO_CPPFLAGS=-I$PWD/include go build' > ../make.sh";
    if let Some(trial) = module_with(script) {
        trial.runs_own_code("--build 'sh {root}/../make.sh' ./one");
    }
}

#[test]
fn cgo_sees_a_changed_header_that_only_a_dependency_includes() {
    let script = r"
        mkdir ../user; with_c size.h > ../user/size.go; printf 'module one/size\ngo 1.18\n' > ../user/go.mod
        printf 'require one/size v0.0.0\nreplace one/size => ../user\n' >> go.mod";
    if let Some(mut trial) = module_with(script) {
        trial.set(
            "CGO_CFLAGS",
            format!("-I{}", trial.path("include").display()),
        );
        trial.runs_own_code("--build 'go build' ./one");
    }
}

#[test]
fn go_sees_a_changed_header_that_assembly_includes() {
    let script = r#"
        echo 'package size; var value int32; func Get() int { return int(value) }' > size/size.go
        printf '#include "textflag.h"\n#include "../include/size.h"\nDATA ·value(SB)/4, $SIZE\nGLOBL ·value(SB), NOPTR, $4\n' > size/size.s"#;
    if let Some(trial) = module_with(script) {
        trial.runs_own_code("--build 'go build' ./one");
    }
}
