//! Cargo, whose objects vanish after the link, and whose programs have two names.

use super::Home;

const SOURCES: &str = r#"
mkdir src
printf '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2024"\n' > Cargo.toml
echo '#[unsafe(no_mangle)] #[inline(never)] pub fn work(n: usize) -> usize { (0..n).map(|i| i * i % 7).sum() }' > src/lib.rs
echo 'fn main() { println!("{}", app::work(std::env::args().count() + 40)); }' > src/main.rs
"#;

#[test]
fn cargo_runs_the_layout_and_builds_nothing() {
    for (flags, folder) in [("", "debug"), ("--release", "release")] {
        let Some(mut home) = Home::with(&["cargo"], SOURCES) else {
            return;
        };
        home.variables
            .push(("CARGO_TARGET_DIR", "target".to_owned()));
        let run = format!("cargo run --offline --quiet {flags}");
        let app = format!("target/{folder}/app");

        home.build(&run);
        home.moves("work", &app, &app);
        home.each_layout(&app, &run).exits(0);
        let after = home.shell(&format!("cargo build --offline {flags} 2>&1"));
        assert!(!after.contains("Compiling"), "{after}");
    }
}
