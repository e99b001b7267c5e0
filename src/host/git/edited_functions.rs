//! Which functions a change has edited. A function is known by its header: a line above the edit with less indentation.

use std::collections::HashSet;

use anyhow::Result;
use lazy_regex::{regex, regex_captures, regex_is_match};

use super::program::Git;
use super::repository::Repository;
use crate::model::{Frame, Revision};

/// Enough context to reach the header of any function.
const PATCH: [&str; 5] = [
    "--patch",
    "--unified=2000",
    "--no-renames",
    "--no-color",
    "--no-prefix",
];

/// Python may have a function begin so many lines before its name, at its first decorator.
const MOST_DECORATORS: u32 = 8;

/// A function with an edited line.
#[derive(Debug, PartialEq)]
struct Edit {
    file: String,
    name: String,
    /// That of its header, in the newer version.
    line: u32,
    /// It is in no type or namespace, as far as its header and the indentation tell.
    is_at_top: bool,
    /// The words of its path, of its header and of the headers around that. One of them names its type or module.
    surroundings: HashSet<String>,
}

/// The functions that a change has edited or added.
#[derive(Debug, Default)]
pub struct EditedFunctions(Vec<Edit>);

impl Git<'_> {
    /// A profile can do without them, so there are none if Git cannot tell.
    pub fn edited_functions(
        &mut self,
        repository: &Repository,
        [older, newer]: [&Revision; 2],
    ) -> Result<EditedFunctions> {
        let sides: &[&str] = match (&older.edits, &newer.edits) {
            (None, None) => &["diff-tree", "-r", &older.commit, &newer.commit],
            (None, Some(_)) => &["diff-index", &older.commit],
            (Some(_), _) => &["diff-index", "-R", &newer.commit],
        };
        let patch = self.attempt(repository, &[sides, &PATCH, &["--"]].concat())?;
        Ok(EditedFunctions::in_patch(&patch.unwrap_or_default()))
    }
}

fn words_of(text: &str) -> impl Iterator<Item = &str> {
    regex!("[A-Za-z_][A-Za-z0-9_]*")
        .find_iter(text)
        .map(|word| word.as_str())
}

/// The name of the function that this line begins, if it begins one.
fn name_in_header(line: &str) -> Option<&str> {
    let declared = regex_captures!(
        r"(?:^|[ (])(?:def|fn|function\*?|func(?: \([^)]*\))?) +([A-Za-z_][A-Za-z0-9_]*)",
        line
    );
    let assigned = || {
        regex_captures!(
            r"([A-Za-z_][A-Za-z0-9_]*) *[=:] *(?:async *)?(?:function|\([^)]*\) *=>|[A-Za-z_]+ *=>)",
            line
        )
    };
    if let Some((_, name)) = declared.or_else(assigned) {
        return Some(name);
    }

    // In C, Java and the classes of JavaScript, only types and modifiers stand before the name.
    let (_, name) = regex_captures!(
        r"^(?:[A-Za-z_][A-Za-z0-9_:<>,\[\]*& ]*[ *&:])?~?([A-Za-z_][A-Za-z0-9_]*) *\(",
        line
    )?;
    let is_statement = regex_is_match!(
        r"^(if|else|elif|for|while|switch|match|catch|return|with|assert|await|yield|raise|throw|new|case|defer|go)[ (]",
        line
    );
    let opens_body = line.contains('{') && !line.contains("({") && !line.contains("=>");
    let has_type = !line.starts_with(name) && !line.ends_with(';');
    (!is_statement && (opens_body || has_type)).then_some(name)
}

/// A line that encloses others.
struct Header<'a> {
    indentation: usize,
    text: &'a str,
    number: u32,
}

/// The lines that enclose the present one in one version of a file.
#[derive(Default)]
struct Headers<'a>(Vec<Header<'a>>);

impl<'a> Headers<'a> {
    /// Gives whether the line holds code.
    fn pass(&mut self, line: &'a str, number: u32) -> bool {
        let text = line.trim();
        if text.is_empty() || regex_is_match!(r"^(//|/\*|\* |\*/|\*$|#)", text) {
            return false;
        }
        // A brace by itself, the end of a long header and a label stand level with the header that they belong to.
        if !regex_is_match!(r"^([{)]|where$|[a-z_]+:$)", text) {
            let indentation = line.len() - line.trim_start().len();
            self.0.retain(|outer| outer.indentation < indentation);
            self.0.push(Header {
                indentation,
                text,
                number,
            });
        }
        true
    }

    fn edit_in(&self, file: &str) -> Option<Edit> {
        let mut headers = self.0.iter().enumerate().rev();
        let (depth, name) =
            headers.find_map(|(depth, header)| Some((depth, name_in_header(header.text)?)))?;
        let texts = self.0[..=depth]
            .iter()
            .map(|header| header.text)
            .chain([file]);
        Some(Edit {
            line: self.0[depth].number,
            is_at_top: depth == 0 && !self.0[0].text.contains(&format!("::{name}")),
            file: file.to_owned(),
            name: name.to_owned(),
            surroundings: texts.flat_map(words_of).map(str::to_owned).collect(),
        })
    }
}

impl EditedFunctions {
    fn in_patch(patch: &str) -> Self {
        let mut edits = Vec::new();
        for of_file in format!("\n{patch}").split("\ndiff --git ") {
            let Some((head, hunks)) = of_file.find("\n@@").map(|start| of_file.split_at(start))
            else {
                continue;
            };
            let file =
                regex_captures!(r#"(?m)^\+\+\+ "?([^"\t]*)"#, head).map_or("", |(_, file)| file);

            let (mut older, mut newer) = (Headers::default(), Headers::default());
            let mut number = 0;
            for line in hunks.lines() {
                let edited = match line.split_at_checked(1) {
                    Some(("-", text)) => older.pass(text, number).then_some(&older),
                    Some(("+", text)) => newer.pass(text, number).then_some(&newer),
                    Some((" ", text)) => {
                        older.pass(text, number);
                        newer.pass(text, number);
                        None
                    }
                    _ => None,
                };
                match regex_captures!(r"^@@ [^+]*\+([0-9]+)", line) {
                    Some((_, start)) => number = start.parse().unwrap_or(0),
                    None => number += u32::from(line.starts_with(['+', ' '])),
                }
                let edit = edited.and_then(|headers| headers.edit_in(file));
                edits.extend(edit.filter(|edit| edits.last() != Some(edit)));
            }
        }
        Self(edits)
    }

    pub fn has(&self, frame: &Frame) -> bool {
        // A closure or a comprehension counts for the function that it stands in.
        let unnamed_parts = regex!(
            r"\{\{[a-z]+\}\}|\{[a-z]+#[0-9]+\}|\.<[a-z]+>|\.func[0-9.]+$|\[[^\]]*\]|<[A-Za-z, ]*>| as [^>]*"
        );
        let name = unnamed_parts.replace_all(&frame.name, "");
        let words = Vec::from_iter(words_of(&name));
        let Some((last, before)) = words.split_last() else {
            return false;
        };
        let mut namesakes = self
            .0
            .iter()
            .filter(|edit| edit.name == *last && edit.file.ends_with(&frame.file));
        namesakes.any(|edit| {
            let is_in_type = before
                .last()
                .is_none_or(|word| edit.surroundings.contains(*word));
            // A crate, a package or a namespace need not be spelt around a function. A type is.
            let is_free = frame.file.is_empty()
                && !name.contains('(')
                && (before.len() == 1 || edit.file.ends_with(".go"));
            // Java tells only of lines that have run.
            let first_line = frame.line.filter(|_| !frame.file.ends_with(".java"));
            let decorators = if frame.file.ends_with(".py") {
                MOST_DECORATORS
            } else {
                0
            };
            let is_at_line =
                first_line.is_none_or(|line| (line..=line + decorators).contains(&edit.line));
            (is_in_type || (is_free && edit.is_at_top)) && is_at_line
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Those of the functions that the lines of a patch have edited. A function may have its file and its line, each after an `@`.
    fn edited<'a>(file: &str, lines: &str, functions: &[&'a str]) -> Vec<&'a str> {
        let patch =
            format!("diff --git {file} {file}\n--- {file}\n+++ {file}\n@@ -1 +1 @@\n{lines}");
        let edits = EditedFunctions::in_patch(&patch);
        let is_edited = |function: &&str| {
            edits.has(&crate::model::StackSample::written(function, 0.0).frames[0])
        };
        functions.iter().copied().filter(is_edited).collect()
    }

    #[test]
    fn a_function_that_an_edited_line_only_calls_is_not_edited() {
        let lines = " static int\n parse(char *text) {\n     if (check(text)) {\n+        copy(text);\n     }\n }\n \
                     int render(void)\n {\n+    // Slow.\n     return 1;\n }\n void close_all(void)\n {\n-    flush();\n }";
        let functions = ["parse", "check", "copy", "render", "close_all", "flush"];
        assert_eq!(edited("a.c", lines, &functions), ["parse", "close_all"]);
    }

    #[test]
    fn a_method_is_told_from_its_namesakes() {
        let lines = " impl Row {\n     fn new(\n         a: u8,\n     ) -> Self {\n+        work();\n     }\n }";
        let functions = [
            "app::Row::new",
            "app::Table::new",
            "app::Row::new::{{closure}}",
        ];
        assert_eq!(
            edited("src/main.rs", lines, &functions),
            [functions[0], functions[2]]
        );

        let lines = " struct Reader {\n   int run() {\n   }\n };\n struct Writer {\n   int run() {\n+    work();\n   }\n };";
        assert_eq!(
            edited("a.cc", lines, &["Reader::run", "Writer::run"]),
            ["Writer::run"]
        );
        assert_eq!(
            edited("a.js", lines, &["run@a.js@2", "run@a.js@6"]),
            ["run@a.js@6"]
        );

        let lines = " class Row:\n     def load(self):\n+        print(1)\n     def save(self):\n         pass";
        let functions = [
            "Row.load@app/a.py",
            "Row.save@app/a.py",
            "Table.load@app/a.py",
            "Row.load@b.py",
        ];
        assert_eq!(edited("app/a.py", lines, &functions), [functions[0]]);
    }

    #[test]
    fn the_functions_of_go_and_javascript_are_found() {
        let lines = " func (l *Lexer) Next() {\n+\tl.skip()\n }";
        let functions = [
            "example.com/app.(*Lexer).Next",
            "example.com/app.(*Parser).Next",
        ];
        assert_eq!(edited("lexer.go", lines, &functions), [functions[0]]);

        let lines = " const load = (a) => {\n+  x();\n };\n class A {\n   save(b) {\n     each(b, (c) => {\n-      y();\n     });\n   }\n }";
        assert_eq!(
            edited("a.js", lines, &["load@a.js", "save@a.js", "each@a.js"]),
            ["load@a.js", "save@a.js"]
        );
    }
}
