//! C by GCC and Clang, with each linker and each build tool.

use super::{C_SOURCES, Home};

fn moves_when_built_by(programs: &[&str], builds: &[&str]) {
    for build in builds {
        let Some(home) = Home::with(programs, C_SOURCES) else {
            return;
        };
        println!("{build}");
        home.build(build);
        home.moves("work", "app", "./app");
    }
}

/// Each of these is added to a compiler's line, whose objects vanish.
const OPTIONS: [&str; 6] = [
    "-g",
    "-no-pie -Wl,-z,execstack",
    "-static",
    "-ffunction-sections -fdata-sections -Wl,--gc-sections",
    "-fcf-protection -Wl,-z,now -rdynamic",
    "-Wl,-Map=app.map,-rpath,$PWD/lib",
];

fn moves_with_linker(compiler: &str, linker: &str) {
    let builds = OPTIONS
        .map(|options| format!("{compiler} -O2 -fuse-ld={linker} {options} main.c work.c -o app"));
    let programs = [compiler, &format!("ld.{linker}")];
    moves_when_built_by(&programs, &builds.each_ref().map(String::as_str));
}

#[test]
fn gnu_ld_moves_only_addresses() {
    moves_with_linker("gcc", "bfd");
}

#[test]
fn gold_moves_only_addresses() {
    moves_with_linker("gcc", "gold");
}

#[test]
fn lld_moves_only_addresses() {
    moves_with_linker("clang", "lld");
}

#[test]
fn mold_moves_only_addresses() {
    moves_with_linker("gcc", "mold");
}

#[test]
fn a_link_that_compiles_is_repeated() {
    let builds = [
        "gcc -O2 -g -flto -fstack-usage -rdynamic main.c work.c -o app",
        "clang -O2 -flto -rdynamic main.c work.c -o app",
        "clang -O2 -flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=$PWD/thin -rdynamic main.c work.c -o app",
    ];
    moves_when_built_by(&["gcc", "clang", "ld.lld"], &builds);
}

#[test]
fn inputs_are_found_however_they_are_named_and_whatever_becomes_of_them() {
    let builds = [
        "gcc -c *.c && ar rc libwork.a work.o && gcc main.o -L. -lwork -o app && rm *.o *.a",
        "gcc -c *.c && ar rcT libwork.a work.o && gcc main.o libwork.a -o app",
        r#"gcc -c main.c && gcc -c work.c -o 'a "b.o' && echo "main.o 'a \"b.o'" > list && gcc @list -o app && rm list *.o"#,
        "gcc -c *.c && gcc main.o work.o -o app && echo broken > work.o && mv main.o other.o",
        "mkdir in && cd in && gcc -c ../*.c && gcc *.o && cd .. && cp in/a.out app && mv in out && rm -r out",
        "gcc -c *.c && ld -r main.o work.o -o all.o && gcc all.o -o $TMPDIR/x && mv $TMPDIR/x app",
        "echo '{ global: main; local: *; };' > map && gcc *.c -Wl,--version-script=map -o app && rm map",
        r#"gcc -c *.c && gcc *.o $(seq -f '-Wl,--defsym=a_rather_long_name_for_a_number_%g=1' 2500) -o app"#,
    ];
    moves_when_built_by(&["gcc"], &builds);
}

#[test]
fn a_later_command_does_not_take_the_inputs_away() {
    let Some(home) = Home::with(&["gcc"], C_SOURCES) else {
        return;
    };
    home.build("gcc -c *.c && gcc *.o -o app");
    home.build("rm main.o");
    home.moves("work", "app", "./app");

    home.shell("echo >> work.o");
    home.each_layout("app", "true").exits(1).says("InputsGone");
}

#[test]
fn a_shared_library_moves_under_all_its_names() {
    let loader = r#"cat > loader.c <<'END'
#include <dlfcn.h>
#include <stdio.h>
int main(void) { int (*work)(int) = dlsym(dlopen("./libwork.so", RTLD_NOW), "work"); printf("%d\n", work(9)); }
END"#;
    for linker in ["bfd", "gold", "lld", "mold"] {
        let programs = ["gcc", &format!("ld.{linker}")];
        let Some(home) = Home::with(&programs, &format!("{C_SOURCES}{loader}")) else {
            return;
        };
        home.build(&format!(
            "gcc -fuse-ld={linker} -shared -fPIC work.c -Wl,--gc-sections,-soname,libwork.so.1 -o libwork.so.1.0 &&
            ln -s libwork.so.1.0 libwork.so.1 && ln libwork.so.1.0 libwork.so &&
            gcc main.c -L. -lwork '-Wl,-rpath,$ORIGIN' -o app && gcc loader.c -ldl -o loader"
        ));
        home.moves(
            "work",
            "libwork.so.1",
            "./app && ./loader && cmp libwork.so libwork.so.1",
        );
        home.moves("main", "app", "./app");
    }
}

#[test]
fn no_build_tool_finds_work_while_a_layout_stands_in() {
    let projects = r#"
        printf 'build/app: main.o work.o\n\tmkdir -p build && $(CC) $^ -o $@\n' > Makefile
        printf 'cmake_minimum_required(VERSION 3.10)\nproject(app C)\nadd_library(work work.c)\nadd_executable(app main.c)\ntarget_link_libraries(app work)\n' > CMakeLists.txt
        echo "project('app', 'c')
executable('app', 'main.c', link_with: static_library('work', 'work.c'))" > meson.build"#;
    for (setup, build) in [
        ("true", "make CC=clang"),
        ("cmake -B build", "make -C build"),
        ("CC=clang cmake -B build -G Ninja", "ninja -C build"),
        ("meson setup build", "ninja -C build"),
    ] {
        let programs = ["gcc", "clang", "make", "cmake", "ninja", "meson"];
        let Some(home) = Home::with(&programs, &format!("{C_SOURCES}{projects}")) else {
            return;
        };
        home.build(&format!("{setup} && {build}"));
        home.moves("work", "build/app", "build/app");
        home.each_layout("build/app", build).exits(0);
    }
}

#[test]
fn a_program_is_paired_only_with_the_link_that_made_it() {
    let Some(home) = Home::with(&["gcc", "strip"], C_SOURCES) else {
        return;
    };
    home.build(
        "gcc *.c -o app && cp app first && gcc -O2 *.c -o app && gcc -s *.c -o bare &&
        gcc *.c -g -o stripped && strip stripped && gcc -O1 *.c -o check && rm check",
    );
    assert_eq!(home.links(), 3);
    home.moves("work", "first", "./first");
    home.moves("work", "app", "./app");
    home.each_layout("bare", "./bare && ! nm bare | grep work")
        .exits(0);

    home.each_layout("stripped", "true")
        .exits(1)
        .says("ChangedAfterLink");
    home.shell("gcc -Os *.c -o unseen");
    home.each_layout("unseen", "true")
        .exits(1)
        .says("NoLinkSeen");
}

#[test]
fn what_the_command_has_built_anew_is_noticed_and_stays() {
    for rebuild in ["gcc -O2 *.c -o app && cp app spare", "cp -p spare app"] {
        let Some(home) = Home::with(&["gcc"], C_SOURCES) else {
            return;
        };
        home.build("gcc *.c -o app && cp -p app spare");
        home.each_layout("app", rebuild)
            .exits(1)
            .says("no longer stands");
        home.shell("cmp app spare");
    }
}

#[test]
fn no_secret_is_kept() {
    let Some(mut home) = Home::with(&["gcc"], C_SOURCES) else {
        return;
    };
    home.variables
        .push(("API_TOKEN", "k3y-0f-th3-h0use".to_owned()));
    home.variables
        .push(("UNRELATED", "n0t-f0r-a-linker".to_owned()));
    home.build("gcc -DKEY=$API_TOKEN -Wl,-rpath,/$API_TOKEN *.c -o app");
    home.shell("! grep -r -e $API_TOKEN -e $UNRELATED .benchgate-links");
    home.moves("work", "app", "./app");

    home.variables.clear();
    home.each_layout("app", "true").exits(1).says("InputsGone");
}
