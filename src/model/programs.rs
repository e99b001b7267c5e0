//! Which programs a command names: its first word, what a wrapper starts, and the commands of a script.
//!
//! It reads a script only as far as that can be done without running it.

use std::path::Path;

use lazy_regex::{Captures, regex};

use super::command::{Command, Invocation, split_words};

/// Each starts the program that one of its arguments names.
pub const WRAPPERS: [&str; 14] = [
    "env", "exec", "command", "time", "nice", "ionice", "chrt", "taskset", "numactl", "nohup",
    "setsid", "stdbuf", "timeout", "sudo",
];
const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];
/// What these do is in the files that they are given. The names are without a version.
const INTERPRETERS: [&str; 30] = [
    "python",
    "pypy",
    "py",
    "uv",
    "perl",
    "ruby",
    "node",
    "nodejs",
    "deno",
    "bun",
    "npm",
    "npx",
    "java",
    "dotnet",
    "mono",
    "php",
    "lua",
    "luajit",
    "rscript",
    "julia",
    "tclsh",
    "awk",
    "gawk",
    "wasmtime",
    "pwsh",
    "powershell",
    "cmd",
    "make",
    "cargo",
    "go",
];
/// After one of these, a script's next word is a command again.
const KEYWORDS: [&str; 9] = [
    "if", "then", "elif", "else", "while", "until", "do", "{", "!",
];

/// Whether the program's hash says nothing of the work that it does.
pub fn is_interpreter(program: &str) -> bool {
    let file = program
        .trim_matches(['\'', '"'])
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default()
        .to_lowercase();
    let name = file
        .trim_end_matches(".exe")
        .trim_end_matches(|letter: char| !letter.is_alphabetic());
    INTERPRETERS.contains(&name) || SHELLS.contains(&name)
}

/// A word in the place of a program.
#[derive(Debug, PartialEq)]
pub struct Named {
    pub word: String,
    /// Where a relative path starts, from the command's own folder.
    pub folder: String,
}

struct Search<'a> {
    command: &'a Command,
    is_program: &'a dyn Fn(&Named) -> bool,
    found: Vec<Named>,
}

/// A script's simple commands: the text between its unquoted operators.
fn simple_commands(script: &str) -> Vec<&str> {
    let (mut quote, mut is_escaped) = (None, false);
    let is_break = |character: char| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some('"'), '\\') => is_escaped = cfg!(unix),
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            (None, _) => return ";|&()<>`\n".contains(character),
            _ => {}
        }
        false
    };
    let mut is_redirected = false;
    let mut commands = Vec::new();
    for piece in script.split_inclusive(is_break) {
        // What follows `>` is a file, even if it can be run.
        if !std::mem::replace(&mut is_redirected, piece.ends_with(['<', '>'])) {
            commands.push(piece.trim_end_matches([';', '|', '&', '(', ')', '<', '>', '`', '\n']));
        }
    }
    commands
}

impl Search<'_> {
    fn expand(&self, word: &str) -> String {
        let variable = || regex!(r"\$\{(\w+)\}|\$(\w+)|!(\w+)!");
        let value_of = |found: &Captures| {
            let name = found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .map_or("", |name| name.as_str());
            let own = self
                .command
                .surroundings
                .env
                .iter()
                .rfind(|(set, _)| set == name)
                .map(|(_, value)| value.clone());
            own.or_else(|| std::env::var(name).ok())
                .unwrap_or_else(|| found[0].to_owned())
        };
        if word.contains(['$', '!']) {
            variable().replace_all(word, value_of).into_owned()
        } else {
            word.to_owned()
        }
    }

    fn in_script(&mut self, script: &str, mut folder: String) {
        let is_assignment = |word: &str| {
            word.split_once('=')
                .is_some_and(|(name, _)| !name.contains('/'))
        };
        for words in simple_commands(script)
            .into_iter()
            .flat_map(|text| split_words(text, cfg!(unix)))
        {
            let words = words
                .iter()
                .skip_while(|word| KEYWORDS.contains(&word.as_str()) || is_assignment(word));
            match Vec::from_iter(words.map(|word| self.expand(word))).as_slice() {
                [verb, place] if verb == "cd" => {
                    folder = Path::new(&folder).join(place).display().to_string()
                }
                words => self.in_words(words, &folder),
            }
        }
    }

    fn in_words(&mut self, words: &[String], folder: &str) {
        let Some((first, rest)) = words.split_first() else {
            return;
        };
        let named = |word: &String| Named {
            word: word.clone(),
            folder: folder.to_owned(),
        };
        if (self.is_program)(&named(first)) {
            self.found.push(named(first));
        }
        let name = first.rsplit('/').next().unwrap_or(first);
        if WRAPPERS.contains(&name) {
            let wrapped = rest.iter().position(|word| (self.is_program)(&named(word)));
            self.in_words(&rest[wrapped.unwrap_or(rest.len())..], folder);
        } else if SHELLS.contains(&name) {
            let takes_script = |flag: &String| {
                flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c')
            };
            if let Some(script) = rest.iter().skip_while(|word| !takes_script(word)).nth(1) {
                self.in_script(script, folder.to_owned());
            }
        }
    }
}

impl Command {
    pub fn programs(&self, is_program: &dyn Fn(&Named) -> bool) -> Vec<Named> {
        let mut search = Search {
            command: self,
            is_program,
            found: Vec::new(),
        };
        match &self.invocation {
            Invocation::Words(words) => search.in_words(words, ""),
            Invocation::Shell(script) => search.in_script(script, String::new()),
            Invocation::Refused { .. } => {}
        }
        search.found
    }
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::command::Surroundings;
    use crate::model::seeded::seeded;

    /// Here, every word that starts with `./` is a program.
    fn programs_of(script: &str) -> String {
        let surroundings = Surroundings {
            env: vec![("BG_BIN".into(), "./tool".into())],
            ..Surroundings::default()
        };
        let command = Command::new(Invocation::Shell(script.to_owned()), surroundings);
        let found = command.programs(&|named| named.word.starts_with("./") || named.word == "sh");
        Vec::from_iter(
            found
                .iter()
                .map(|named| format!("{}{}", named.folder, named.word)),
        )
        .join(" ")
    }

    #[test]
    fn commands_are_found_and_arguments_are_not() {
        for (script, programs) in [
            (
                "./a ./input | ./b 2>&1 && X=1 ./c > ./output; ./d",
                "./a ./b ./c ./d",
            ),
            ("if ./a; then echo 'x; ./no' $(./b); fi", "./a ./b"),
            ("\"$BG_BIN\" x\n${BG_BIN}2", "./tool ./tool2"),
            ("cd sub/ && exec taskset -c 0 ./a ./input", "sub/./a"),
            ("env X=1 sh -ec './a; ./b'", "sh ./a ./b"),
            ("cc -o ./made x.c # ./no", ""),
        ] {
            assert_eq!(programs_of(script), programs, "{script}");
        }
    }

    #[test]
    fn an_interpreter_is_known_under_any_version_and_path() {
        assert!(
            [
                "sh",
                "/usr/bin/python3.11",
                r"C:\bin\Node.exe",
                "'./lua5.4'"
            ]
            .into_iter()
            .all(is_interpreter)
        );
        assert!(
            !["gzip", "./shuf", "python/app", ""]
                .into_iter()
                .any(is_interpreter)
        );
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_first_command_is_found_whatever_follows(rest in r#"[a-c $(){}'"\\;|&<>`é\n]{0,24}"#) {
            let script = format!("./a; {rest}");
            prop_assert!(programs_of(&script).starts_with("./a"));
        }
    }
}
