//! Takes a source of any language apart into statements, by its indentation.
//!
//! Text that is taken for a string by mistake is still compared, so such a mistake hides no edit.

use std::iter::Peekable;
use std::path::Path;

use lazy_regex::{Regex, regex, regex_is_match};

use crate::model::text_of;

/// A longer file has no outline.
const MOST_BYTES: usize = 512 << 10;
/// Lines that begin further right count as beginning here, which bounds the depth of an outline.
const DEEPEST_COLUMN: usize = 200;

/// A line, with all that is indented under it or closes it. It has no comments and no spacing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Statement<'a> {
    /// The decorators and attributes above it.
    pub marks: Vec<&'a str>,
    pub head: Vec<&'a str>,
    pub inner: Vec<Statement<'a>>,
}

/// How a language writes its comments and strings.
#[derive(Clone, Copy)]
enum Spelling {
    LikePython,
    LikeC,
    /// A single quote may stand alone, in a lifetime.
    Rust,
}

struct Line<'a> {
    column: usize,
    tokens: Vec<&'a str>,
}

impl Spelling {
    fn of(path: &Path) -> Self {
        let ending = text_of(path.extension().unwrap_or_default());
        if ending == "rs" {
            Self::Rust
        } else if regex_is_match!(
            "^([ch](pp|xx)?|cc|hh|go|zig|d|swift|java|kt|scala|cs|[cm]?[jt]sx?|dart|php)$",
            &ending
        ) {
            Self::LikeC
        } else {
            Self::LikePython
        }
    }

    /// The first group is a comment.
    fn token(self) -> &'static Regex {
        match self {
            Self::LikePython => regex!(
                r#"(?m)((?:^|[ \t])#(?:[^!\n].*)?$)|"""(?s:.*?)"""|'''(?s:.*?)'''|"(?:\\(?s:.)|[^"\\])*"|'(?:\\(?s:.)|[^'\\])*'|\w+|[=!<>+*/|&:-]=|\n|\S"#
            ),
            Self::LikeC => regex!(
                r#"(//.*|/\*(?s:.*?)\*/)|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|::|=>|[=!<>+*/|&:-]=|\\.|\n|\S"#
            ),
            Self::Rust => regex!(
                r##"(//.*|/\*(?s:.*?)\*/)|r#"(?s:.*?)"#|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.|[^'\\])'|\w+|::|=>|[=!<>+*/|&-]=|\n|\S"##
            ),
        }
    }
}

fn lines_of(source: &str, spelling: Spelling) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut start_of_line = Some(0);
    for found in spelling.token().captures_iter(source) {
        let token = found.get_match();
        if token.as_str() == "\n" {
            start_of_line = Some(token.end());
        } else if found.get(1).is_some() {
            continue;
        } else if let Some(start) = start_of_line.take() {
            lines.push(Line {
                column: DEEPEST_COLUMN.min(token.start() - start),
                tokens: vec![token.as_str()],
            });
        } else if let Some(line) = lines.last_mut() {
            line.tokens.push(token.as_str());
        }
    }
    // The last member of a list gains a comma when another follows it.
    for line in &mut lines {
        if let [_, .., ","] = line.tokens[..] {
            line.tokens.pop();
        }
    }
    lines
}

impl Line<'_> {
    fn goes_on_with_statement(&self) -> bool {
        let first = self.tokens[0];
        [
            ")", "]", "}", "end", "fi", "done", "esac", "else", "elif", "where",
        ]
        .contains(&first)
            || self.tokens == ["{"]
    }
}

fn statements_from<'a>(
    lines: &mut Peekable<impl Iterator<Item = Line<'a>>>,
    least_column: usize,
) -> Vec<Statement<'a>> {
    let mut statements = Vec::new();
    let mut marks = Vec::new();
    while let Some(Line { column, tokens }) = lines.next_if(|line| line.column >= least_column) {
        let mut inner = statements_from(lines, column + 1);
        while let Some(closing) =
            lines.next_if(|line| line.column == column && line.goes_on_with_statement())
        {
            inner.push(Statement {
                head: closing.tokens,
                ..Statement::default()
            });
            inner.extend(statements_from(lines, column + 1));
        }

        let statement = Statement {
            marks: std::mem::take(&mut marks),
            head: tokens,
            inner,
        };
        let statement = statement.with_marks_apart();
        match statement.head.is_empty() {
            true => marks = statement.marks,
            false => statements.push(statement),
        }
    }
    if !marks.is_empty() {
        statements.push(Statement {
            head: marks,
            ..Statement::default()
        });
    }
    statements
}

pub fn outline_of<'a>(path: &Path, source: &'a str) -> Option<Vec<Statement<'a>>> {
    if source.len() > MOST_BYTES {
        return None;
    }
    let lines = lines_of(source, Spelling::of(path));
    Some(statements_from(&mut lines.into_iter().peekable(), 0))
}

pub fn is_string(token: &str) -> bool {
    token.len() > 1 && token.ends_with(['"', '\'', '`', '#'])
}

/// The names and numbers in a text, which may be that of a string.
pub fn words_in(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(|sign: char| !sign.is_alphanumeric() && sign != '_');
    pieces.filter(|piece| !piece.is_empty())
}

impl<'a> Statement<'a> {
    /// Moves the attributes at the start of the head to the marks. Nothing is left of a line that is only a mark.
    fn with_marks_apart(mut self) -> Self {
        while let ["#", "[", ..] = self.head[..]
            && let Some(end) = end_of_attribute(&self.head)
        {
            self.marks.extend(self.head.drain(..=end));
        }
        let is_only_mark = match self.head[..] {
            ["#", "[", ..] | ["template", .., ">"] | [] => true,
            ["@", ..] => self.head.last() != Some(&"{") && !self.head.contains(&"="),
            _ => false,
        };
        if is_only_mark || self.is_decorator_with_call() {
            return Self {
                marks: self.tokens(),
                ..Self::default()
            };
        }
        self
    }

    /// Its arguments may have a `=`, which otherwise tells of an assignment in Ruby or Perl.
    fn is_decorator_with_call(&self) -> bool {
        let mut signs = self.head.iter().filter(|token| ["(", "="].contains(token));
        self.head[0] == "@" && signs.next() == Some(&"(") && self.head.last() != Some(&"{")
    }

    /// Itself and all statements within it, in the order of the file.
    pub fn with_descendants(&self) -> Vec<&Self> {
        let within = self.inner.iter().flat_map(Self::with_descendants);
        std::iter::once(self).chain(within).collect()
    }

    pub fn tokens(&self) -> Vec<&'a str> {
        let parts = self.with_descendants().into_iter();
        parts
            .flat_map(|part| part.marks.iter().chain(&part.head))
            .copied()
            .collect()
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.tokens().into_iter().flat_map(words_in)
    }

    /// Its tokens without its own marks, with one space between them.
    pub fn text(&self) -> String {
        self.tokens()[self.marks.len()..].join(" ")
    }
}

fn end_of_attribute(tokens: &[&str]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().position(|token| {
        depth += i32::from(*token == "[") - i32::from(*token == "]");
        *token == "]" && depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_has_its_marks_its_body_and_its_end() {
        let source = "// A note.\n#[cfg(test)]\n#[bench] fn one<'a>(b: &'a B) {\n    run(\"// }\"); // Why.\n}\nfn two() {}\n";
        let outline = outline_of("a.rs".as_ref(), source).unwrap();
        assert_eq!(outline.len(), 2);
        assert_eq!(outline[0].marks.concat(), "#[cfg(test)]#[bench]");
        assert_eq!(
            outline[0].text(),
            "fn one < ' a > ( b : & ' a B ) { run ( \"// }\" ) ; }"
        );
    }

    #[test]
    fn no_sign_of_code_is_lost_from_any_text() {
        let pieces = [
            "\n", "\n", "  ", " ", "@", "#[", "]", "(", ")", "{", "}", "=", "a", "else", "\"",
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let source: String = (0..40).map(|_| random.choice(pieces).unwrap()).collect();
            let outline = outline_of("a.rs".as_ref(), &source).unwrap();
            let kept: String = outline.iter().flat_map(Statement::tokens).collect();
            let signs = |text: &str| text.replace([' ', '\n'], "");
            assert_eq!(signs(&kept), signs(&source), "{source:?}");
        }
    }

    #[test]
    fn a_deep_file_has_a_bounded_outline() {
        let source: String = (0..900).map(|depth| " ".repeat(depth) + "a\n").collect();
        let outline = outline_of("a.py".as_ref(), &source).unwrap();
        let deepest = std::iter::successors(outline.first(), |outer| outer.inner.first());
        assert_eq!(deepest.count(), DEEPEST_COLUMN + 1);
    }
}
