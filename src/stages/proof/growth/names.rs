//! What a version of the file does with its names, and whether a statement of the other would disturb that.

use std::collections::HashSet;

use lazy_regex::{regex, regex_is_match};

use super::differences::Surplus;
use super::roles::{
    assigned_variables, bound_names, is_definition, is_fixture, is_import_without_effect,
    is_literal, is_local_variable,
};
use crate::stages::proof::outline::{Statement, is_string, words_in};

/// The names of one version.
pub struct Names<'a> {
    outline: &'a [Statement<'a>],
    /// Its tokens, and the names that its strings may stand for.
    used: HashSet<&'a str>,
    /// Those of them that are not only a function's own variables.
    used_from_top: HashSet<&'a str>,
    /// The variables whose value a call may change.
    mutable: HashSet<String>,
    /// Those of them that lie in no block.
    mutable_at_top: HashSet<String>,
    of_neighbours: HashSet<&'a str>,
}

/// A token, and each name that it holds alone or fills in if it is a string.
fn names_in(token: &str) -> Vec<&str> {
    let mut names = vec![token];
    if is_string(token) {
        let found = regex!(r#"^["'](\w+)["']$|[${]\s*(\w+)"#).captures_iter(token);
        names.extend(found.map(|found| found.extract::<1>().1[0]));
    }
    names
}

fn used_in<'a>(statement: &Statement<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    statement.tokens().into_iter().flat_map(names_in)
}

fn used_from_top<'a>(statement: &Statement<'a>) -> Vec<&'a str> {
    let mut used = Vec::from_iter(used_in(statement));
    if statement.head[0] == "def" && !used.contains(&"global") {
        let own = Vec::from_iter(statement.inner.iter().flat_map(bound_names));
        let signature = statement.text();
        let signature = signature.split(") :").next().unwrap_or_default();
        used.retain(|name| {
            !own.iter().any(|own| own == name) || words_in(signature).any(|word| word == *name)
        });
    }
    used
}

fn is_mutable(assignment: &Statement, is_rust: bool) -> bool {
    let value = assignment
        .head
        .iter()
        .skip_while(|token| **token != "=")
        .skip(1);
    let mut words =
        value.filter(|token| words_in(token).next().is_some() || ["[", "{"].contains(token));
    match is_rust {
        true => assignment.head.contains(&"mut"),
        false => !assignment.inner.is_empty() || !words.all(|token| is_literal(token)),
    }
}

impl<'a> Names<'a> {
    pub fn of(outline: &'a [Statement<'a>], neighbours: &'a str) -> Self {
        let used: HashSet<&str> = outline.iter().flat_map(used_in).collect();
        let is_rust = used.contains("fn");
        let if_mutable = |statement| match is_mutable(statement, is_rust) {
            true => assigned_variables(statement),
            false => Vec::new(),
        };
        let statements = outline.iter().flat_map(Statement::with_descendants);
        Self {
            outline,
            used,
            used_from_top: outline.iter().flat_map(used_from_top).collect(),
            mutable: statements.flat_map(if_mutable).collect(),
            mutable_at_top: outline.iter().flat_map(if_mutable).collect(),
            of_neighbours: words_in(neighbours).collect(),
        }
    }

    pub fn has(&self, token: &str) -> bool {
        self.used.contains(token)
    }

    /// Whether the statement gives another meaning to a name of this version, or may change one of its values.
    pub fn are_disturbed_by(&self, surplus: &Surplus) -> bool {
        let mut names = bound_names(surplus.statement).into_iter();
        names.any(|name| self.is_hidden_by(&name, surplus)) || self.may_be_changed_by(surplus)
    }

    fn is_hidden_by(&self, name: &str, surplus: &Surplus) -> bool {
        let statement = surplus.statement;
        if name == "*" {
            return !is_import_without_effect(statement);
        }
        if is_fixture(statement) && self.of_neighbours.contains(name) {
            return true;
        }
        if surplus.parent.is_none() {
            return self.used_from_top.contains(name);
        }
        if !is_local_variable(statement) {
            return self.has(name);
        }

        let mentions = |user: &Statement| used_in(user).filter(|word| *word == name).count();
        let first_user = surplus.later.iter().find(|later| mentions(later) > 0);
        first_user.is_some_and(|user| {
            let begins_anew =
                is_local_variable(user) && bound_names(user).iter().any(|own| own == name);
            !begins_anew || mentions(user) > 1
        })
    }

    /// Whether it makes a variable by a call that gets one of this version's, and is not known only to read it.
    fn may_be_changed_by(&self, surplus: &Surplus) -> bool {
        let statement = surplus.statement;
        let within_reach = match surplus.parent {
            Some(_) => &self.mutable,
            None => &self.mutable_at_top,
        };
        let own = assigned_variables(statement);
        if own.is_empty() || is_definition(statement) {
            return false;
        }
        let tokens = statement.tokens();
        let only_reads = |function: &str| {
            regex_is_match!(
                r"^(len|size|clone|copy|deepcopy|iter|collect|map|filter|slice|concat|repeat|join|encode|list|tuple|sorted|sum|min|max|dumps|stringify|(to|as)[_A-Z]\w+|\W+)$",
                function
            )
        };
        let value = tokens.iter().skip_while(|token| **token != "=");
        value
            .flat_map(|token| names_in(token))
            .any(|name| within_reach.contains(name))
            && tokens
                .windows(2)
                .any(|pair| pair[1] == "(" && !only_reads(pair[0]))
    }

    /// Whether the variable is only ever gone through member by member, so that one more changes nothing for the others.
    pub fn only_go_through(&self, variable: &str) -> bool {
        let statements = self.outline.iter().flat_map(Statement::with_descendants);
        let mut users = statements.filter(|statement| {
            !assigned_variables(statement)
                .iter()
                .any(|own| own == variable)
        });
        users.all(|user| {
            let mut places = user
                .head
                .iter()
                .enumerate()
                .filter(|(_, token)| names_in(token).contains(&variable));
            places.all(|(position, _)| {
                let before = user.head[..position].join(" ");
                let after = user.head[position + 1..].join(" ");
                let is_in_loop = regex_is_match!(
                    r"^for .*\b(in|of)( [&$])?$|^for \( .* :$|\. each \($",
                    &before
                );
                (is_in_loop && !after.starts_with('[')) || after.starts_with(". forEach")
            })
        })
    }
}
