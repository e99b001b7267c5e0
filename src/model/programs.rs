//! Which programs a command names: its first word, what a wrapper starts, and the commands of a script.
//!
//! It reads a script only as far as that can be done without running it.

use std::path::Path;

use lazy_regex::{Captures, regex};

use super::command::{Command, Invocation, split_words};
use super::shells::plain_name;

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
    let name = plain_name(program.trim_matches(['\'', '"']));
    INTERPRETERS.contains(&name.as_str()) || SHELLS.contains(&name.as_str())
}

impl Command {
    /// Whether its own text may join programs by a pipe. A quoted bar counts too.
    pub fn may_have_pipe(&self) -> bool {
        let has_bar = |text: &String| text.replace("||", "").contains('|');
        match &self.invocation {
            Invocation::Shell(script) => has_bar(script),
            Invocation::Words(words) => words.iter().any(has_bar),
            Invocation::Refused { .. } => false,
        }
    }
}

/// A word in the place of a program.
#[derive(Debug, PartialEq)]
pub struct Named {
    pub word: String,
    /// Where a relative path starts, from the command's own folder.
    pub folder: String,
}

/// Collects the programs of one command.
struct Scan<'a> {
    command: &'a Command,
    is_program: &'a dyn Fn(&Named) -> bool,
    found: Vec<Named>,
}

/// Where one of these is not quoted, a simple command ends.
const OPERATORS: [char; 9] = [';', '|', '&', '(', ')', '<', '>', '`', '\n'];

/// Follows the quotes and the backslashes of a script, one character after another.
#[derive(Default)]
struct Quoting {
    open_quote: Option<char>,
    is_escaped: bool,
}

impl Quoting {
    /// Takes in the next character, and tells whether it is an operator.
    fn meets_operator(&mut self, character: char) -> bool {
        if self.is_escaped {
            self.is_escaped = false;
            return false;
        }
        match (self.open_quote, character) {
            (None | Some('"'), '\\') => self.is_escaped = cfg!(unix),
            (None, '\'' | '"') => self.open_quote = Some(character),
            (Some(open), _) if open == character => self.open_quote = None,
            (None, _) => return OPERATORS.contains(&character),
            (Some(_), _) => {}
        }
        false
    }
}

/// A script's simple commands: the text between its unquoted operators.
fn simple_commands(script: &str) -> Vec<&str> {
    let mut quoting = Quoting::default();
    let mut follows_redirect = false;
    let mut commands = Vec::new();
    for piece in script.split_inclusive(|character| quoting.meets_operator(character)) {
        // What follows `>` is a file, even if it can be run.
        if !follows_redirect {
            commands.push(piece.trim_end_matches(OPERATORS));
        }
        follows_redirect = piece.ends_with(['<', '>']);
    }
    commands
}

/// Whether a word of a simple command comes before its program, as a keyword or an assignment does.
fn precedes_program(word: &str) -> bool {
    let is_assignment = word
        .split_once('=')
        .is_some_and(|(name, _)| !name.contains('/'));
    is_assignment || KEYWORDS.contains(&word)
}

/// The script among the arguments of a shell, which follows a flag such as `-c` or `-ec`.
fn script_among(arguments: &[String]) -> Option<&String> {
    let takes_script =
        |flag: &String| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('c');
    let flag = arguments.iter().position(takes_script)?;
    arguments.get(flag + 1)
}

impl Scan<'_> {
    /// The value of a variable that the command sets, or else inherits.
    fn value_of(&self, name: &str) -> Option<String> {
        let own = &self.command.surroundings.env;
        match own.iter().rfind(|(set, _)| set == name) {
            Some((_, value)) => Some(value.clone()),
            None => std::env::var(name).ok(),
        }
    }

    /// A word with the values of the variables that it names. An unknown one stays as it is.
    fn expand(&self, word: &str) -> String {
        if !word.contains(['$', '!']) {
            return word.to_owned();
        }
        let variable = regex!(r"\$\{(\w+)\}|\$(\w+)|!(\w+)!");
        let expanded = variable.replace_all(word, |found: &Captures| {
            let (written, [name]) = found.extract();
            self.value_of(name).unwrap_or_else(|| written.to_owned())
        });
        expanded.into_owned()
    }

    fn in_script(&mut self, script: &str, mut folder: String) {
        for command in simple_commands(script) {
            let Ok(words) = split_words(command, cfg!(unix)) else {
                continue;
            };
            let words: Vec<String> = words
                .iter()
                .skip_while(|word| precedes_program(word))
                .map(|word| self.expand(word))
                .collect();
            match words.as_slice() {
                [verb, place] if verb == "cd" => {
                    folder = Path::new(&folder).join(place).display().to_string();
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
        if WRAPPERS.contains(&name)
            && let Some(wrapped) = rest.iter().position(|word| (self.is_program)(&named(word)))
        {
            self.in_words(&rest[wrapped..], folder);
        }
        if SHELLS.contains(&name)
            && let Some(script) = script_among(rest)
        {
            self.in_script(script, folder.to_owned());
        }
    }
}

impl Command {
    /// The words in the place of a program that `is_program` accepts, in their order.
    pub fn programs(&self, is_program: &dyn Fn(&Named) -> bool) -> Vec<Named> {
        let mut scan = Scan {
            command: self,
            is_program,
            found: Vec::new(),
        };
        match &self.invocation {
            Invocation::Words(words) => scan.in_words(words, ""),
            Invocation::Shell(script) => scan.in_script(script, String::new()),
            Invocation::Refused { .. } => {}
        }
        scan.found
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
        let places: Vec<String> = found
            .iter()
            .map(|named| format!("{}{}", named.folder, named.word))
            .collect();
        places.join(" ")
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
