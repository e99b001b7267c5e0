//! Programs that real toolchains have built, linked again by way of `tests/relinker`.
#![cfg(target_os = "linux")]

mod c;
mod go;
mod kept;
mod rust;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{BENCHGATE, Ran, Sandbox, finish, has_programs};

/// `app` prints what `work` gives, which has a large `switch`, a table and a counter.
const C_SOURCES: &str = r#"
cat > main.c <<'END'
#include <stdio.h>
int work(int);
int main(int count, char **words) { printf("%d\n", work(count + 40)); return 0; }
END
cat > work.c <<'END'
static const int table[] = {3, 1, 4, 1, 5, 9, 2, 6};
int total = 1, calls;
__attribute__((noinline)) int work(int n) {
  for (int i = 0; i < n; i++) switch (i % 6) {
    case 0: total += table[i & 7]; break;
    case 1: total ^= i; break;
    case 2: total *= 3; break;
    case 3: total -= ++calls; break;
    case 4: total %= 1009; break;
    default: total += 7;
  }
  return total;
}
END
"#;

/// All of a program that no layout may change.
const FACTS: &str = r#"
nm -S --defined-only "$1" | awk 'NF == 4 && $3 ~ /[tT]/ && $4 !~ /^benchgate_pad|^_(init|fini)$|^go:|^runtime\.e?text/ { print $2, $4 }' | sort
nm -D "$1" | awk '{ print $(NF - 1), $NF }' | sort
readelf -dW "$1" | awk '/NEEDED|SONAME|PATH|FLAGS/ { print; next } /^ 0x/ { print $2 }'
readelf -lW "$1" | awk '/GNU_STACK|GNU_RELRO/ { print $1, $7 } /interpreter/'
readelf -nW "$1" | grep -o 'Properties.*' || true
readelf -h "$1" | grep -E 'OS/ABI|Type|Flags'
"#;

/// The listing of a home, with each file's mode, time, number and bytes.
const STATE: &str =
    "find . -name .benchgate-links -prune -o -printf '%p %m %T@ %i %n\n' | tail -n +2 | sort
find . -name .benchgate-links -prune -o -type f -exec cksum {} + | sort";

fn relinker() -> PathBuf {
    let path = Path::new(BENCHGATE).with_file_name("examples/relinker");
    assert!(
        path.exists(),
        "{} is missing. Plain `cargo test` builds it, as does `cargo build --examples`.",
        path.display()
    );
    path
}

/// A side's home, which is the sandbox's work folder.
struct Home {
    sandbox: Sandbox,
    variables: Vec<(&'static str, String)>,
}

impl Home {
    fn with(programs: &[&str], sources: &str) -> Option<Self> {
        if !has_programs(programs) || !has_programs(&["nm", "readelf"]) {
            return None;
        }
        let home = Self {
            sandbox: Sandbox::new(),
            variables: Vec::new(),
        };
        home.shell(sources);
        Some(home)
    }

    fn run(&self, command: &mut Command) -> Ran {
        command.current_dir(self.sandbox.path(""));
        command.envs(self.sandbox.variables());
        finish(command.envs(self.variables.clone()))
    }

    #[track_caller]
    fn shell(&self, script: &str) -> String {
        let ran = self.run(Command::new("sh").args(["-ec", script]));
        ran.exits(0).stdout.trim().to_owned()
    }

    fn relinker(&self, arguments: &[&str]) -> Ran {
        self.run(Command::new(relinker()).args(arguments))
    }

    #[track_caller]
    fn build(&self, script: &str) {
        self.relinker(&["build", ".", script]).exits(0);
    }

    fn each_layout(&self, file: &str, script: &str) -> Ran {
        self.relinker(&["each", ".", file, script, "1", "2", "3", "01"])
    }

    fn links(&self) -> usize {
        let notes = self.shell("find .benchgate-links -name note");
        notes.lines().count()
    }

    fn facts_of(&self, file: &str) -> String {
        self.shell(&format!("set -- {file}\n{FACTS}"))
    }

    fn address_of(&self, function: &str, file: &str) -> String {
        self.shell(&format!(
            "nm {file} | grep -E ' [tT] {function}$' | cut -d' ' -f1"
        ))
    }

    /// Checks that a file's layouts differ from it in their addresses alone, and leave no trace.
    #[track_caller]
    fn moves(&self, function: &str, file: &str, command: &str) {
        let output = self.shell(command);
        let state = self.shell(STATE);
        let script = format!("cp {file} ../layout-$SEED && ({command}) > ../output-$SEED");
        self.each_layout(file, &script).exits(0);
        assert_eq!(self.shell(STATE), state);

        let facts = self.facts_of(file);
        let mut addresses = BTreeSet::from([self.address_of(function, file)]);
        for seed in 1..=3 {
            let layout = format!("../layout-{seed}");
            assert_eq!(self.shell(&format!("cat ../output-{seed}")), output);
            assert_eq!(self.facts_of(&layout), facts);
            addresses.insert(self.address_of(function, &layout));
        }
        assert_eq!(addresses.len(), 4, "{addresses:?}");
        assert_eq!(
            self.shell("nm -n ../layout-1"),
            self.shell("nm -n ../layout-01")
        );
    }
}
