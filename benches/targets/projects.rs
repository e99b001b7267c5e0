//! The generated projects whose builds are timed. Each has numbered units, and a program that prints
//! as many bytes as their costs add up to.

use std::fs;
use std::path::Path;

use anyhow::Result;

/// It has the 52 crates that Criterion needs.
const WITH_CRITERION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/criterion");
const FUNCTIONS_IN_A_UNIT: usize = 40;

/// A kind of project, and the way to write one.
pub struct Project {
    pub name: &'static str,
    pub build: &'static str,
    /// What a developer types after an edit.
    pub rebuild: &'static str,
    /// What has to be downloaded first.
    pub fetch: &'static str,
    pub program: &'static str,
    pub units: usize,
    /// Writes all but the units.
    pub write_frame: fn(&Path, usize) -> Result<()>,
    /// The name and the text of a unit with this number, cost and seed.
    pub unit: fn(usize, usize, usize) -> (String, String),
}

pub const CARGO: Project = Project {
    name: "Cargo",
    build: "cargo build --release --offline",
    rebuild: "cargo build --release --offline",
    fetch: "cargo fetch --locked",
    program: "target/release/criterion-sample",
    units: 8,
    write_frame: write_cargo_frame,
    unit: rust_unit,
};

pub const CMAKE: Project = Project {
    name: "CMake",
    build: "cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j 2",
    rebuild: "cmake --build build -j 2",
    fetch: "true",
    program: "build/app",
    units: 100,
    write_frame: write_cmake_frame,
    unit: c_unit,
};

fn write_cargo_frame(folder: &Path, units: usize) -> Result<()> {
    for name in ["Cargo.toml", "Cargo.lock"] {
        fs::copy(Path::new(WITH_CRITERION).join(name), folder.join(name))?;
    }

    let modules: String = (0..units)
        .map(|unit| format!("mod unit{unit};\n"))
        .collect();
    let costs: String = (0..units)
        .map(|unit| format!(" + unit{unit}::cost()"))
        .collect();
    let main = format!(
        r#"{modules}
fn main() {{
    if std::env::args().len() > 1 {{
        criterion::Criterion::default().bench_function("cost", |timer| timer.iter(unit0::cost));
    }}
    print!("{{}}", "x".repeat(0{costs}));
}}
"#
    );
    fs::write(folder.join("main.rs"), main)?;
    Ok(fs::write(folder.join(".gitignore"), "target\n")?)
}

fn rust_unit(number: usize, cost: usize, seed: usize) -> (String, String) {
    let text =
        format!("pub fn cost() -> usize {{\n    std::hint::black_box({seed});\n    {cost}\n}}\n");
    (format!("unit{number}.rs"), text)
}

fn write_cmake_frame(folder: &Path, units: usize) -> Result<()> {
    let sources: String = (0..units).map(|unit| format!(" unit{unit}.c")).collect();
    let lists = format!(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_library(units{sources})\n\
         add_executable(app main.c)\ntarget_link_libraries(app units)\n"
    );
    fs::write(folder.join("CMakeLists.txt"), lists)?;

    let costs: String = (0..units)
        .map(|unit| format!("int cost{unit}(void);\n"))
        .collect();
    let includes = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
    fs::write(folder.join("units.h"), format!("{includes}{costs}"))?;

    let sum: String = (0..units).map(|unit| format!(" + cost{unit}()")).collect();
    let main =
        format!("#include \"units.h\"\nint main(void) {{ printf(\"%*s\", 0{sum}, \"\"); }}\n");
    fs::write(folder.join("main.c"), main)?;
    Ok(fs::write(folder.join(".gitignore"), "build\n")?)
}

fn c_unit(number: usize, cost: usize, seed: usize) -> (String, String) {
    let mut text = format!(
        "#include \"units.h\"\nint seed_of_{number} = {seed};\nint cost{number}(void) {{ return {cost}; }}\n"
    );
    for function in 0..FUNCTIONS_IN_A_UNIT {
        text += &format!(
            "void stir{number}_{function}(unsigned *values, int count) {{\n\
             for (int at = 1; at < count; at++) values[at] += values[at - 1] % {} ^ at;\n}}\n",
            function + 3
        );
    }
    (format!("unit{number}.c"), text)
}
