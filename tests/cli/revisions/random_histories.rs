//! Walks random histories of a C project, and holds each kept build to a fresh one.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;

use fastrand::Rng;

use super::Project;
use crate::support::has_programs;

const STEPS: usize = 10;
const UNITS: [&str; 4] = ["a", "b", "c", "d"];
const HEADERS: [&str; 3] = ["near/x.h", "far/x.h", "far/y.h"];

/// It names no headers, misses new flags and removed sources, and adds to its archive.
const CARELESS: &str = "\
include flags.mk
OBJECTS = $(patsubst %.c,%.o,$(wildcard unit_*.c))
app: main.o units.a
\tcc main.o -Wl,--whole-archive units.a -Wl,--no-whole-archive -o app
units.a: $(OBJECTS)
\tar rcD units.a $?
%.o: %.c | table.h
\tcc $(FLAGS) -Inear -Ifar -c $<
table.h:
\tsed 's/^/#define TABLE /' table.txt | tr -d _ > table.h
";

/// It has the compiler list the headers.
const CAREFUL: &str = "\
include flags.mk
OBJECTS = $(patsubst %.c,out/%.o,$(wildcard *.c))
app: $(OBJECTS)
\tcc $^ -o app
out/%.o: %.c out/table.h flags.mk
\tcc $(FLAGS) -MMD -Iout -Inear -Ifar -c $< -o $@
out/table.h: table.txt
\tmkdir -p out
\tsed 's/^/#define TABLE /' $< > $@
-include $(wildcard out/*.d)
";

const CMAKE: &str = "\
cmake_minimum_required(VERSION 3.13)
project(app C)
file(GLOB sources *.c)
file(STRINGS flags.mk line)
string(REPLACE \"FLAGS = \" \"\" flags ${line})
file(STRINGS table.txt table)
file(WRITE ${CMAKE_BINARY_DIR}/new.h \"#define TABLE ${table}\\n\")
configure_file(${CMAKE_BINARY_DIR}/new.h table.h COPYONLY)
add_executable(app ${sources})
target_compile_options(app PRIVATE ${flags})
target_include_directories(app PRIVATE ${CMAKE_BINARY_DIR} near far)
";

/// The files of one state of the project.
type Files = BTreeMap<String, String>;

fn unit(name: &str, random: &mut Rng) -> String {
    let (header, value) = random
        .choice([("x.h", "X"), ("y.h", "Y"), ("table.h", "TABLE")])
        .unwrap();
    let number = random.u16(..);
    format!("#include \"{header}\"\nint {name}(void) {{ return {value} * FLAG + {number}; }}\n")
}

fn header(name: &str, random: &mut Rng) -> String {
    let constant = if name.ends_with("x.h") { "X" } else { "Y" };
    format!("#define {constant} {}\n", random.u16(..))
}

fn first_files(rules: (&str, &str), random: &mut Rng) -> Files {
    let mut files = Files::new();
    for (name, text) in [
        rules,
        ("main.c", "int main(void) { return 0; }\n"),
        ("flags.mk", "FLAGS = -DFLAG=1\n"),
        ("table.txt", "1\n"),
        ("near/README", ""),
    ] {
        files.insert(name.to_owned(), text.to_owned());
    }
    for name in &UNITS[..3] {
        files.insert(format!("unit_{name}.c"), unit(name, random));
    }
    for name in &HEADERS[1..] {
        files.insert((*name).to_owned(), header(name, random));
    }
    files
}

/// The next state: one of the earlier ones again, or the latest with one change.
fn changed(history: &[Files], random: &mut Rng) -> Files {
    let mut files = history[history.len() - 1].clone();
    let name = random.choice(UNITS).unwrap();
    let number = random.u16(..);
    match random.u8(..10) {
        0 | 1 => return random.choice(history).unwrap().clone(),
        2 | 3 => drop(files.insert(format!("unit_{name}.c"), unit(name, random))),
        4 => drop(files.remove(&format!("unit_{}.c", random.choice(&UNITS[1..]).unwrap()))),
        5 | 6 => {
            let name = random.choice(HEADERS).unwrap();
            files.insert(name.to_owned(), header(name, random));
        }
        7 => drop(files.remove(HEADERS[0])),
        8 => drop(files.insert("flags.mk".to_owned(), format!("FLAGS = -DFLAG={number}\n"))),
        _ => drop(files.insert("table.txt".to_owned(), format!("{number}\n"))),
    }
    files
}

/// `BENCHGATE_TEST_SEED` walks other histories.
fn walk(seed: u64, steps: usize, rules: (&str, &str), build: &str, app: &str) {
    let other_seed = std::env::var("BENCHGATE_TEST_SEED").ok();
    let mut random = Rng::with_seed(other_seed.map_or(seed, |text| text.parse().unwrap()));
    let Some(project) = Project::with("") else {
        return;
    };

    let mut history = vec![first_files(rules, &mut random)];
    while history.len() < steps {
        history.push(changed(&history, &mut random));
    }

    // For each state: the hashes of what a build in a new folder makes.
    let hashes = format!("cksum {app} $(find . -name \"*.[oa]\" | sort)");
    let mut fresh = Vec::new();
    for (number, files) in history.iter().enumerate() {
        project.shell("git rm -rq .");
        for (name, text) in files {
            project.0.write(name, text);
        }
        project.shell(&format!(
            "mkdir notes; echo {number} > notes/state; git add -A; git commit -qm state; git tag s{number}"
        ));
        fresh.push(project.shell(&format!(
            "rm -rf ../fresh; git clone -q . ../fresh; cd ../fresh; ({build}) > /dev/null; {hashes}"
        )));
    }

    let mut updates = 0;
    for head in 1..steps {
        let base = random.usize(..head);
        let setup = format!("{hashes} > {{root}}/../built-$(cat notes/state)");
        project.shell("rm -f ../built-*");
        let flags = format!("--build '{build}' --setup '{setup}' --rounds 2 --bundle b");
        project
            .run(&format!("diff --base s{base} --head s{head} {flags} {app}"))
            .exits(0);

        for (side, state) in [("base", base), ("head", head)] {
            let log = project.0.read(&format!("b/logs/build-{side}.log"));
            let built = project.shell(&format!("cat ../built-{state}"));
            assert_eq!(
                built, fresh[state],
                "state {state} as {side} of run {head}\n{log}"
            );
            updates += usize::from(!log.contains("from nothing"));
        }
    }
    assert!(updates >= steps / 2, "only {updates} builds were updates");
}

#[test]
fn under_a_makefile_with_incomplete_rules() {
    if has_programs(&["make", "cc", "ar"]) {
        walk(1, STEPS, ("Makefile", CARELESS), "make", "./app");
    }
}

#[test]
fn under_a_makefile_that_lists_headers() {
    if has_programs(&["make", "cc"]) {
        walk(2, STEPS, ("Makefile", CAREFUL), "make -j2", "./app");
    }
}

#[test]
fn under_cmake_with_make() {
    if has_programs(&["cmake", "make", "cc"]) {
        let build = "cmake -B build && cmake --build build";
        walk(3, STEPS / 2, ("CMakeLists.txt", CMAKE), build, "build/app");
    }
}

#[test]
fn under_cmake_with_ninja() {
    if has_programs(&["cmake", "ninja", "cc"]) {
        let build = "cmake -B build -G Ninja && ninja -C build";
        walk(4, STEPS / 2, ("CMakeLists.txt", CMAKE), build, "build/app");
    }
}
