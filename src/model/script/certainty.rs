//! Decides whether it is certain how many times the values in a command are read as shell text.
//!
//! Variables, pipes and files carry a value anywhere, so one doubtful command is a doubt about
//! every value of its script.

use lazy_regex::{regex, regex_is_match};

use super::outline::SimpleCommand;
use super::reader::{AWKWARD, EXPANSION, Reader};
use crate::model::shells::{
    Dialect, dialect_after, dialect_of, first_operand, plain_name, script_position,
};

/// Why a value may be read more often than it has been quoted for.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Uncertainty {
    #[error("the script has syntax that benchgate does not follow")]
    Syntax,
    #[error("`{0}` may read it again")]
    Program(String),
    #[error("a program or a script that is known only at run time may read it again")]
    Expansion,
    #[error("it is written out, and may be in a file that a shell runs")]
    WrittenScript,
}

/// Checks a script in which the values are masked.
pub fn check_script(dialect: Dialect, script: &str) -> Result<(), Uncertainty> {
    let mut survey = Survey::default();
    survey.script(dialect, script)?;
    survey.conclude()
}

/// Checks a command that runs without a shell, in whose words the values are masked.
pub fn check_words(words: Vec<String>) -> Result<(), Uncertainty> {
    let command = SimpleCommand {
        words,
        ..SimpleCommand::default()
    };
    let mut survey = Survey::default();
    survey.command(&command)?;
    survey.conclude()
}

/// Whether a program starts none of its arguments, so that a shell's name among them is only text.
fn takes_only_data(name: &str) -> bool {
    regex_is_match!(
        r"^(echo|printf|test|cat|cd|cp|mv|rm|ln|ls|mkdir|touch|chmod|grep|rg|which|type)$",
        name
    )
}

/// Whether any later word of a command that starts with this name may be a program.
fn starts_programs(name: &str) -> bool {
    regex_is_match!(
        r"(?x)^(env|exec|time|nice|ionice|chrt|taskset|numactl|nohup|setsid|stdbuf|timeout|sudo|doas
        |busybox|xargs|flock|chroot|unshare|nsenter|strace|function|for|coproc|repeat|noglob)$",
        name
    )
}

/// Whether the program of this name may start this argument as a program.
fn may_start(name: &str, argument: &str) -> bool {
    if starts_programs(name) {
        let is_setting = regex_is_match!(r"^(-|\w+=)", argument);
        return !is_setting && !argument.contains(AWKWARD);
    }
    // Any other program may be a wrapper too, so names that are no ordinary words still count.
    !takes_only_data(name)
        && regex_is_match!(r"^(/(usr/)?bin/)?((ba|da|[azks])?sh|fish|env)$", argument)
}

/// Whether a program may take its arguments or its input for shell text, by rules of its own.
fn reads_shell_text(name: &str) -> bool {
    regex_is_match!(
        r"(?x)^(eval|trap|alias|ssh|autossh|rsh|mosh|su|sg|runuser|script|watch|parallel|at|batch
        |tmux|screen|hyperfine|nix-shell|iex|invoke-expression)$",
        name
    )
}

/// The options before a wrapper's program, without their values.
fn own_options(arguments: &[String]) -> Vec<&str> {
    let mut options = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            break;
        }
        options.push(word.as_str());
        if regex_is_match!(
            r"^(-[a-z]*[uga]|-[CDPILn]|--(user|group|unset|chdir))$",
            word
        ) {
            words.next();
        }
    }
    options
}

/// Whether the options of a wrapper make it split a word, or start a shell.
fn is_told_to_read_again(name: &str, arguments: &[String]) -> bool {
    let pattern = match name {
        "env" => regex!(r"^(-[iv0]*S|--s)"),
        "sudo" | "doas" => regex!(r"^(-[A-Za-z]*[si]|--shell|--login)$"),
        _ => return false,
    };
    own_options(arguments)
        .iter()
        .any(|option| pattern.is_match(option))
}

/// Whether the last part of a path comes from a variable or a substitution.
fn has_unknown_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.contains(EXPANSION) || regex_is_match!(r"\{[^}]*/[^/]*\}$", path)
}

/// Whether a script's path names a file on the disk, and no stream.
fn is_ordinary_file(path: &str) -> bool {
    !has_unknown_name(path) && !regex_is_match!(r"^(-$|/dev/(std|fd/)|/proc/)", path)
}

/// What the commands of a script, and of the scripts within it, do that is harmless by itself.
#[derive(Default)]
struct Survey {
    /// A value is printed to a file or a pipe, or stands in a here-document.
    writes_value: bool,
    /// A value shares a word with a blank, as it would in a command line.
    has_value_in_phrase: bool,
    /// A value stands in a command other than `xargs`, whose output may have it.
    has_value_outside_xargs: bool,
    runs_file: bool,
    runs_unknown_program: bool,
    /// An `xargs` splits its input at blanks and quotes.
    splits_input: bool,
}

impl Survey {
    fn conclude(&self) -> Result<(), Uncertainty> {
        if self.runs_unknown_program && (self.writes_value || self.has_value_in_phrase) {
            return Err(Uncertainty::Expansion);
        }
        if self.runs_file && self.writes_value {
            return Err(Uncertainty::WrittenScript);
        }
        if self.splits_input && (self.has_value_outside_xargs || self.writes_value) {
            return Err(Uncertainty::Program("xargs".to_owned()));
        }
        Ok(())
    }

    fn script(&mut self, dialect: Dialect, script: &str) -> Result<(), Uncertainty> {
        if script.contains(EXPANSION) {
            return Err(Uncertainty::Expansion);
        }
        if dialect == Dialect::Other {
            return check_foreign_script(script);
        }
        let outline = Reader::after(script)
            .into_outline()
            .ok_or(Uncertainty::Syntax)?;
        self.writes_value |= outline.has_value_in_document;
        for command in &outline.commands {
            self.command(command)?;
        }
        Ok(())
    }

    fn command(&mut self, command: &SimpleCommand) -> Result<(), Uncertainty> {
        let call = command.call();
        for assignment in &command.words[..command.words.len() - call.len()] {
            self.note_word(assignment);
        }
        let Some((program, arguments)) = call.split_first() else {
            return Ok(());
        };
        match program.as_str() {
            "eval" => self.script(Dialect::Posix, &arguments.join(" ")),
            "trap" => match arguments.iter().find(|word| *word != "--") {
                Some(action) => self.script(Dialect::Posix, action),
                None => Ok(()),
            },
            "." | "source" => self.script_file(program, arguments.first()),
            "xargs" => {
                // Its own arguments are no part of its input.
                let had_value = self.has_value_outside_xargs;
                self.program(command)?;
                self.has_value_outside_xargs = had_value;
                Ok(())
            }
            _ => self.program(command),
        }
    }

    fn note_word(&mut self, word: &str) {
        self.has_value_in_phrase |= is_phrase_with_value(word);
        self.has_value_outside_xargs |= word.contains(AWKWARD);
    }

    /// Surveys a command that starts a program, which may be a wrapper of others.
    fn program(&mut self, command: &SimpleCommand) -> Result<(), Uncertainty> {
        let call = command.call();
        let first_name = plain_name(&call[0]);
        let prints = matches!(first_name.as_str(), "echo" | "printf");
        self.writes_value |= prints && command.passes_output_on && has_value(call);
        for (position, word) in call.iter().enumerate() {
            if let Some(dialect) = dialect_after(&call[..position]) {
                self.script(dialect, word)?;
                continue;
            }
            self.note_word(word);
            let later_words = &call[position + 1..];
            if position == 0 || may_start(&first_name, word) {
                self.start(&call[position..], command)?;
            } else if has_unknown_name(word)
                && script_among(later_words).is_some_and(is_phrase_with_value)
            {
                return Err(Uncertainty::Expansion);
            }
        }
        Ok(())
    }

    /// Surveys the start of the program that is the first of these words.
    fn start(&mut self, words: &[String], command: &SimpleCommand) -> Result<(), Uncertainty> {
        let (program, arguments) = (&words[0], &words[1..]);
        if has_unknown_name(program) {
            self.runs_unknown_program = true;
            let looks_like_shell = regex_is_match!(r"(?i)sh(ell)?\b", program);
            let script = script_among(arguments).unwrap_or_default();
            if looks_like_shell || script.contains(AWKWARD) {
                return Err(Uncertainty::Expansion);
            }
            return Ok(());
        }
        let name = plain_name(program);
        if let Some(position) = script_position(words) {
            // PowerShell joins all that follows to its script.
            let joins_arguments = matches!(name.as_str(), "pwsh" | "powershell");
            if joins_arguments && has_value(&words[position + 1..]) {
                return Err(Uncertainty::Program(name));
            }
            return Ok(());
        }
        if reads_shell_text(&name) || is_told_to_read_again(&name, arguments) {
            return Err(Uncertainty::Program(name));
        }
        if dialect_of(program).is_some() {
            let file = first_operand(arguments).or(command.input_file.as_ref());
            return self.script_file(&name, file);
        }
        if name == "xargs" {
            let takes_whole_items = own_options(arguments)
                .iter()
                .any(|option| regex_is_match!(r"^(-[rt]*[0d]|--null|--delimiter)", option));
            self.splits_input |= !takes_whole_items;
        }
        Ok(())
    }

    /// Surveys a shell that runs this file, or its input if there is none.
    fn script_file(&mut self, shell: &str, file: Option<&String>) -> Result<(), Uncertainty> {
        if !file.is_some_and(|file| is_ordinary_file(file)) {
            return Err(Uncertainty::Program(shell.to_owned()));
        }
        self.runs_file = true;
        Ok(())
    }
}

fn has_value(words: &[String]) -> bool {
    words.iter().any(|word| word.contains(AWKWARD))
}

fn is_phrase_with_value(word: &str) -> bool {
    word.contains(AWKWARD) && word.contains(char::is_whitespace)
}

/// The word that would be the script, if these were the arguments of a shell.
fn script_among(arguments: &[String]) -> Option<&str> {
    let mut words = vec!["sh".to_owned()];
    words.extend_from_slice(arguments);
    let position = script_position(&words)?;
    Some(&arguments[position - 1])
}

/// The syntax of such a shell is not known, so any word of its script may be a program.
fn check_foreign_script(script: &str) -> Result<(), Uncertainty> {
    for word in regex!(r#"[\s'";|&()]+"#).split(script) {
        if word.contains(AWKWARD) || word.starts_with('-') {
            continue;
        }
        let name = plain_name(word);
        let reads_input = matches!(name.as_str(), "source" | "xargs");
        if reads_input || reads_shell_text(&name) || dialect_of(word).is_some() {
            return Err(Uncertainty::Program(name));
        }
    }
    Ok(())
}
