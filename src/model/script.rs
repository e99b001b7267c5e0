//! Builds a shell's script from its text and from values, each of which stays one word.
//!
//! A value within the script of an inner shell, as in `sh -c 'rm {root}/x'`, is quoted for each
//! shell in turn. Where it is not certain how many shells read a value that needs quotes, the
//! script is refused.

mod certainty;
pub(super) mod outline;
pub(super) mod reader;

use self::certainty::{Uncertainty, check_script, check_words};
use self::reader::{AWKWARD, Quoting, Reader};
use super::shells::{Dialect, dialect_after};

/// Text of a script, or a value to put there.
#[derive(Clone, Debug, PartialEq)]
pub enum ScriptPart {
    Text(String),
    Value(String),
}

/// A value for which no quoting is known that holds in its place.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unquotable {
    #[error(
        "`{0}` would not stay one word in that shell's script. Put it between single quotes, pass it to the script as an \
         argument, or use a folder whose name has only letters, digits and `-_.`"
    )]
    NoQuoting(String),
    #[error(
        "`{value}` would not stay one word for certain: {doubt}. Use a folder whose name has only letters, digits and \
         `-_.`, or pass it in a variable that the last shell expands between double quotes: \"$DIR\" with \
         --env 'DIR={{root}}', or \"$BG_TARGET\" and the like in a suite's `shell` form"
    )]
    Uncertain { value: String, doubt: Uncertainty },
}

/// Whether no shell gives this letter a meaning within a word.
fn is_plain(letter: char) -> bool {
    letter.is_alphanumeric()
        || "-_./:+@,".contains(letter)
        || (cfg!(windows) && "\\~".contains(letter))
}

/// Whether some shell would read the bare value as anything but that one word.
pub fn needs_quotes(value: &str) -> bool {
    value.is_empty() || !value.chars().all(is_plain)
}

fn with_backslashes(value: &str, signs: &str) -> String {
    let mut escaped = String::new();
    for letter in value.chars() {
        if signs.contains(letter) {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// The text that a further shell has been given so far, if the word that is being read is for one.
fn inner_script(reader: &Reader) -> Option<(Dialect, String)> {
    let (command, word) = reader.open_argument()?;
    match command.call() {
        [eval, earlier @ ..] if eval == "eval" => {
            Some((Dialect::Posix, format!("{} {word}", earlier.join(" "))))
        }
        [trap, earlier @ ..] if trap == "trap" && earlier.iter().all(|word| word == "--") => {
            Some((Dialect::Posix, word.to_owned()))
        }
        words => dialect_after(words).map(|dialect| (dialect, word.to_owned())),
    }
}

/// The text that makes a POSIX shell, and any that it starts, read the value after this script.
fn spelled_for_posix(script: &str, value: &str) -> Result<String, Unquotable> {
    let reader = Reader::after(script);
    let value = match inner_script(&reader) {
        Some((dialect, inner)) => spelled_after(dialect, &inner, value)?,
        None => value.to_owned(),
    };
    let in_single_quotes = value.replace('\'', r"'\''");
    let mut text = match reader.quoting() {
        Quoting::Bare => format!("'{in_single_quotes}'"),
        Quoting::Single => in_single_quotes,
        Quoting::Double => with_backslashes(&value, "\\\"$`"),
        // A shell that does not know this form reads it as single quotes, so the value goes
        // outside.
        Quoting::Dollar => format!("''{in_single_quotes}'$'"),
        Quoting::Comment => value.replace('\n', " "),
        Quoting::Document { .. } if value.contains('\n') => {
            return Err(Unquotable::NoQuoting(value));
        }
        Quoting::Document { expands: true } => with_backslashes(&value, "\\$`"),
        Quoting::Document { expands: false } => value,
    };
    if reader.is_escaping() {
        // A backslash and a line break are nothing together.
        text.insert(0, '\n');
    }
    for _ in 0..reader.open_backticks() {
        text = with_backslashes(&text, "\\`");
    }
    Ok(text)
}

/// Spells a value by the one rule that all shells share: between quotes, a space is part of the
/// word.
fn spelled_for_any_shell(script: &str, value: &str) -> Result<String, Unquotable> {
    let mut open_quote = None;
    for letter in script.chars().filter(|letter| "'\"".contains(*letter)) {
        open_quote = if open_quote == Some(letter) {
            None
        } else {
            open_quote.or(Some(letter))
        };
    }
    let is_safe = |letter: char| is_plain(letter) || " ()".contains(letter);
    if open_quote.is_some() && value.chars().all(is_safe) {
        Ok(value.to_owned())
    } else {
        Err(Unquotable::NoQuoting(value.to_owned()))
    }
}

/// How a value is written after this start of a script.
fn spelled_after(dialect: Dialect, script: &str, value: &str) -> Result<String, Unquotable> {
    if !needs_quotes(value) {
        return Ok(value.to_owned());
    }
    match dialect {
        Dialect::Posix => spelled_for_posix(script, value),
        Dialect::Other => spelled_for_any_shell(script, value),
    }
}

impl ScriptPart {
    /// The part as it is analysed: a value has a mark in place of each sign, so it opens no quotes.
    fn masked(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Value(value) if value.is_empty() => AWKWARD.to_string(),
            Self::Value(value) => value.replace(|letter| !is_plain(letter), &AWKWARD.to_string()),
        }
    }

    fn awkward_value(&self) -> Option<&str> {
        match self {
            Self::Value(value) if needs_quotes(value) => Some(value),
            _ => None,
        }
    }
}

fn masked(parts: &[ScriptPart]) -> String {
    parts.iter().map(ScriptPart::masked).collect()
}

/// Refuses a command, given word by word, that may read a value more often than it is quoted for.
pub fn refuse_uncertain_words(words: &[Vec<ScriptPart>]) -> Result<(), Unquotable> {
    // The program's own path is handed to the system, and to no shell.
    let mut arguments = words.iter().skip(1).flatten();
    let Some(value) = arguments.find_map(ScriptPart::awkward_value) else {
        return Ok(());
    };
    let masked_words = words.iter().map(|word| masked(word)).collect();
    check_words(masked_words).map_err(|doubt| Unquotable::Uncertain {
        value: value.to_owned(),
        doubt,
    })
}

/// Joins the parts into a script in which each value is one word, or refuses where that is in
/// doubt.
pub fn build_script(dialect: Dialect, parts: &[ScriptPart]) -> Result<String, Unquotable> {
    if let Some(value) = parts.iter().find_map(ScriptPart::awkward_value) {
        check_script(dialect, &masked(parts)).map_err(|doubt| Unquotable::Uncertain {
            value: value.to_owned(),
            doubt,
        })?;
    }
    let mut script = String::new();
    let mut masked_script = String::new();
    for part in parts {
        match part {
            ScriptPart::Text(text) => script.push_str(text),
            ScriptPart::Value(value) => {
                script.push_str(&spelled_after(dialect, &masked_script, value)?);
            }
        }
        masked_script.push_str(&part.masked());
    }
    Ok(script)
}

/// A variable as one word, after this start of a script for `cmd /v:on`.
pub fn cmd_variable(script: &str, name: &str) -> String {
    let is_in_quotes = script.matches('"').count() % 2 == 1;
    if is_in_quotes {
        format!("!{name}!")
    } else {
        format!("\"!{name}!\"")
    }
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::seeded::seeded;

    /// Each prints `[VALUE/x]` if the value, which stands at `@`, is one word.
    const SCRIPTS: &[&str] = &[
        "printf '[%s]' @/x",
        "printf '[%s]' '@/x'",
        "printf '[%s]' \"@/x\"",
        ": \"it's\" \\' '\"' # it's @\nprintf '[%s]' @/x",
        "printf %s \"$(printf '[%s]' @/x)\"",
        "printf %s \"$( (printf '[%s]' \"@/x\") )\"",
        "a=`printf '[%s]' @/x`; printf %s \"$a\"",
        "a=$((1 << 2))\nprintf '[%s]' @/x",
        "sh -c 'printf [%s] @/x'",
        "env A=1 sh -ec \"printf '[%s]' '@/x'\"",
        "sh -c 'sh -c \"printf [%s] @/x\"'",
        "sh -c 'printf [%s] \"$0\"' @/x",
        "eval printf [%s] @/x",
        ": <<END\nit's\nEND\ntrap 'printf [%s] @/x' EXIT",
        "if ! eval \"printf [%s] @/x\"; then :; fi",
        "A=1 command eval \"printf [%s] @/x\"",
        "trap -- \"printf [%s] @/x\" EXIT",
        "sh 2>/dev/null -c </dev/null \"printf [%s] @/x\" 2>&1",
        "echo a | xargs -IQ sh -c 'P=printf; $P [%s] \"$0\"' @/x",
        "case a in a) printf [%s] @/x;; esac",
        "(: <<END\nit's\nEND\n); printf [%s] @/x | cat",
        ": ${A:-a #b}; printf [%s] @/x",
        "a=`: @; printf [%s] @/x`; printf %s \"$a\"",
        "echo 'printf [%s] \"$2\"' > run; sh \"$PWD/run\" -c @/x",
        "echo 'printf [%s] \"$2\"' > run; sh /$(pwd)/run -c @/x",
    ];

    /// In each, something may read the value again, or the quotes around it are not known.
    const UNCERTAIN: &[&str] = &[
        "sh <<END\nrm @\nEND",
        "bash <<'END'\nrm @\nEND",
        "bash <<< \"rm @\"",
        "echo rm @ | sh",
        "echo rm @ | nice -n 5 bash -s a",
        "echo rm @ | docker exec -i box sh",
        "echo rm @ | sh -c 'cat | sh'",
        "echo rm @ | . /dev/stdin",
        "echo rm @ | $SHELL",
        "echo rm @ | sudo -u me -i",
        "echo rm @ > s; sh s",
        "cat > s <<END\nrm @\nEND\n. ./s",
        "source <(echo rm @)",
        "bash < <(echo rm @)",
        "find @ | xargs rm",
        "\"${BASH:-bash}\" -c \"rm @\"",
        "\"${A:-/bin/sh}\" -c @",
        "wrap $A -c \"rm @\"",
        "a=\"rm @\"; $a",
        "a=@; eval \"rm $a\"",
        "a=@; sh -c \"rm $a\"",
        "sh -c 'eval \"rm $0\"' @",
        "sh $FLAGS \"rm @\"",
        "sh -c $'rm \\x27@\\x27'",
        "eval \"$(echo rm @)\"",
        "function f { eval \"rm @\"; }; f",
        "a=\"$(case a in a) rm @;; esac)\"",
        "a=`echo \\`rm @\\``",
        "rm \"${A:-\"@\"}\"",
        "rm ${A:-@}",
        "env -u A -S \"rm @\"",
        "ssh host rm @",
        "sshpass -f a ssh host \"rm @\"",
        "su --command=\"rm @\"",
        "timeout 5 watch rm @",
        "fish -c 'eval rm \"@\"'",
        "pwsh -Command rm @",
    ];

    /// In each, one shell reads the value.
    const ORDINARY: &[&str] = &[
        "sh @/script.sh",
        "sh < @/script.sh",
        "bash -eu -o pipefail ./build.sh @ > @/log 2>&1",
        ". @/env.sh && cp -r @/source .",
        "echo \"in @\"; sh build.sh",
        "cat > list <<END\n@\nEND",
        "grep -c sh @/a | sort",
        "./app --mode parallel @ --format shell",
        "\"$BG_BIN\" --out @",
        "$HOME/bin/tool -c @",
        "sudo sed -i s/a/b/ @",
        "env A=1 gcc -S @",
        "flock lock gcc -c @",
        "sh -c /bin/true @",
        "find @ -print0 | xargs -0 rm",
        "ls | xargs cp -t @",
        "diff <(sort @) b",
        "gcc $CFLAGS -c @",
    ];

    #[test]
    fn a_value_that_may_be_read_again_is_refused_unless_it_is_plain() {
        for script in UNCERTAIN {
            let built = build(Dialect::Posix, script, "/a b");
            assert!(
                matches!(built, Err(Unquotable::Uncertain { .. })),
                "{script}: {built:?}"
            );
            assert_eq!(
                build(Dialect::Posix, script, "/a"),
                Ok(script.replace('@', "/a"))
            );
        }
    }

    #[test]
    fn an_ordinary_command_has_its_value_quoted_once() {
        for script in ORDINARY {
            let built = build(Dialect::Posix, script, "/a b");
            let unquoted = built.map(|built| built.replace("'/a b'", "@").replace("/a b", "@"));
            assert_eq!(unquoted.as_deref(), Ok(*script));
        }
    }

    fn build(dialect: Dialect, script: &str, value: &str) -> Result<String, Unquotable> {
        let mut parts = Vec::new();
        for text in script.split('@') {
            parts.extend([
                ScriptPart::Text(text.to_owned()),
                ScriptPart::Value(value.to_owned()),
            ]);
        }
        parts.pop();
        build_script(dialect, &parts)
    }

    /// What a real shell prints. The values hold no command that could do harm if one were run
    /// after all.
    fn printed(shell: &str, script: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let output = std::process::Command::new(shell)
            .args(["-c", script])
            .current_dir(&folder)
            .output()
            .unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[test]
    fn a_plain_value_goes_in_as_it_is() {
        assert_eq!(
            build(Dialect::Posix, "rm @/x '@'", "/a-b/c.d").unwrap(),
            "rm /a-b/c.d/x '/a-b/c.d'"
        );
    }

    #[test]
    fn a_value_is_text_in_a_here_document() {
        let value = "/a 'b' $c `d` \\";
        for script in ["cat <<END\n@\nEND", "cat <<-'END'\n@\n\tEND"] {
            assert_eq!(
                printed("sh", &build(Dialect::Posix, script, value).unwrap()),
                format!("{value}\n")
            );
        }
    }

    #[test]
    fn a_shell_of_another_kind_gets_a_space_only_between_quotes() {
        assert_eq!(
            build(Dialect::Other, "rm '@/x'", "/a b").unwrap(),
            "rm '/a b/x'"
        );
        assert!(build(Dialect::Other, "rm @/x", "/a b").is_err());
        assert!(build(Dialect::Other, "rm '@/x'", "/it's").is_err());
        assert!(build(Dialect::Posix, "fish -c 'rm @/x'", "/a b").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, ..seeded() })]

        #[test]
        fn an_awkward_folder_is_one_word_wherever_it_stands(name in r#"[q '"$`\\*?;&|()<>#!~{},=%é\t\n\[\]-]{1,10}"#) {
            let value = format!("/{name}");
            for shell in ["sh", "bash"].into_iter().filter(|shell| which::which(shell).is_ok()) {
                for script in SCRIPTS {
                    let built = build(Dialect::Posix, script, &value).unwrap();
                    prop_assert_eq!(printed(shell, &built), format!("[{value}/x]"), "{}: {}", shell, built);
                }
            }
        }
    }
}
