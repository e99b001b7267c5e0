//! Tells from a statement's words what it is: a benchmark, a test, an import or a definition.

use lazy_regex::{regex_captures, regex_is_match};

use crate::stages::proof::outline::{Statement, is_string, words_in};

/// The words that may stand before a name which is being defined or imported.
const KEYWORDS: &[&str] = &[
    "as", "const", "export", "from", "import", "let", "local", "mut", "pub", "self", "static",
    "type", "use", "var",
];

/// One benchmark of a harness, whose whole body is a part of what it measures.
pub struct Benchmark {
    /// Its function's name or its title, unless a variable holds that.
    pub label: Option<String>,
}

pub fn as_benchmark(statement: &Statement) -> Option<Benchmark> {
    let text = statement.text();
    let labelled = |label: &str| Benchmark {
        label: Some(label.to_owned()).filter(|label| !label.is_empty()),
    };

    if regex_is_match!(
        r"(\[|::) bench [\](]|@ Benchmark\b",
        &statement.marks.join(" ")
    ) {
        let (_, name) = regex_captures!(r"(\w+) [(<]", &text)?;
        return Some(labelled(name));
    }
    let (_, of_pytest, of_google, of_macro, of_call) = regex_captures!(
        r#"(?x)^(?:
            (?:async\ )? def\ (test\w*)\ \(\ [^)]* \bbenchmark\b
            | [^(]*? (\w+)\ \(\ (?:::\ )? benchmark\ ::\ State\b
            | BENCHMARK\w*\ \(\ ("[^"]*"|\w+)
            | (?:\w+\ \.\ )* bench(?:_function|_with_input)?\ \(\ (?:BenchmarkId\ ::\ new\ \(\ |(?:&\ )? format\ !\ \(\ )?
                ("[^"]*"|'[^']*'|)
        )"#,
        &text
    )?;
    Some(labelled(
        &[of_pytest, of_google, of_macro, of_call].concat(),
    ))
}

pub fn holds_benchmark(statement: &Statement) -> bool {
    let mut parts = statement.with_descendants().into_iter();
    parts.any(|part| as_benchmark(part).is_some())
}

/// A test of pytest that shows no sign of a benchmark.
pub fn is_plain_test(statement: &Statement) -> bool {
    regex_is_match!(r"^(async )?def test", &statement.head.join(" "))
        && !is_fixture(statement)
        && !statement.words().any(|word| word.contains("bench"))
}

pub fn is_fixture(statement: &Statement) -> bool {
    statement.marks.contains(&"fixture")
}

pub fn is_literal(token: &str) -> bool {
    is_string(token) || token.starts_with(|first: char| first.is_ascii_digit())
}

/// A group of Criterion does nothing but name its members.
pub fn is_group(statement: &Statement) -> bool {
    statement.head[0] == "criterion_group"
}

pub fn is_import(statement: &Statement) -> bool {
    regex_is_match!(
        r"^(pub )?(import|from|use|# include) |^(const|let|var) .* = require \(",
        &statement.head.join(" ")
    )
}

/// An import of a compiled language runs nothing, and may serve without being named again.
pub fn is_import_without_effect(statement: &Statement) -> bool {
    regex_is_match!(
        r"^(pub )?use .*::|^# include |^import [\w .*]+ ;$",
        &statement.text()
    )
}

/// A header or a star may bring any name.
pub fn imports_unnamed(statement: &Statement) -> bool {
    is_import(statement) && (statement.head[0] == "#" || statement.tokens().contains(&"*"))
}

/// A function or a type, which does nothing until it is used.
pub fn is_definition(statement: &Statement) -> bool {
    defined_name(&statement.text()).is_some() && !statement.inner.is_empty()
        || statement.head[0] == "def"
}

/// A variable that only the statements after it can see.
pub fn is_local_variable(statement: &Statement) -> bool {
    ["let", "local", "const"].contains(&statement.head[0])
}

fn defined_name(text: &str) -> Option<&str> {
    let (_, after_keyword, of_shell, of_group, after_type) = regex_captures!(
        r"(?x)^(?:
            (?:\w+\ )*? (?:def|fn|function|sub|class|struct|enum|trait|mod)\ (\w+)
            | (\w+)\ \(\ \)\ \{
            | criterion_group\ !\ [({]\ (?:name\ =\ )? (\w+)
            | (?:[\w:<>&*,]+\ )+ (\w+)\ \( [^;]* \)\ \{
        )",
        text
    )?;
    let names = [after_keyword, of_shell, of_group, after_type];
    names.into_iter().find(|name| !name.is_empty())
}

fn assigned_names(text: &str) -> Option<&str> {
    let (_, in_pattern, plain) = regex_captures!(
        r"(?x)^(?:
            (?:(?:let|const|var)\ )? [({\[]\ ([\w\ ,]+)\ [)}\]]\ =\ 
            | (?:[\w:<>&*]+\ )*? (\w+(?:\ ,\ \w+)*)\ (?::\ [^=]*\ )? =\ 
        )",
        text
    )?;
    Some(if plain.is_empty() { in_pattern } else { plain })
}

/// The last part of each path. A star stands for names that cannot be told.
fn imported_names<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let before_value = tokens
        .split(|token| *token == "=")
        .next()
        .unwrap_or_default();
    let mut names = Vec::new();
    for (position, token) in before_value.iter().enumerate() {
        let next = before_value.get(position + 1).unwrap_or(&"");
        let is_name = *token == "*" || (words_in(token).next().is_some() && !is_string(token));
        if is_name && ![".", "::", "as", "import"].contains(next) {
            names.push(*token);
        }
    }
    names
}

pub fn assigned_variables(statement: &Statement) -> Vec<String> {
    if !statement.head.contains(&"=")
        || is_import(statement)
        || is_group(statement)
        || is_definition(statement)
    {
        return Vec::new();
    }
    bound_names(statement)
}

/// The names to which the statement gives a meaning.
pub fn bound_names(statement: &Statement) -> Vec<String> {
    let text = statement.text();
    let names = if statement.head.starts_with(&["#", "include"]) {
        Vec::new()
    } else if is_import(statement) {
        imported_names(&statement.tokens()[statement.marks.len()..])
    } else {
        let listed = defined_name(&text).or_else(|| assigned_names(&text));
        words_in(listed.unwrap_or_default()).collect()
    };
    let names = names.into_iter().filter(|name| !KEYWORDS.contains(name));
    names.map(str::to_owned).collect()
}
