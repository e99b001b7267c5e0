//! The lines by which a commit accepts a slowdown or a doubt.

use anyhow::{Context, Result, bail};
use lazy_regex::regex;

use crate::host::git::Message;
use crate::model::{
    ACCEPT_DOUBT, ACCEPT_SLOWDOWN, AcceptedDoubt, AcceptedSlowdown, ChangeTerms, Limit, Suite,
    clip, parse_percent, short_hash, suggestion,
};

/// Adds what the message accepts. A line counts wherever it stands, as a squash moves trailers into the middle.
pub fn read(message: &Message, suite: &Suite, terms: &mut ChangeTerms) -> Result<()> {
    let trailer = regex!(r"(?miR)^Accept-(?:(Slowdown)|Doubt)[ \t]*:(.*)$");
    for found in trailer.captures_iter(&message.text) {
        let value = found[2].trim();
        let commit = message.commit.clone();
        let added = if found.get(1).is_some() {
            slowdown(value, commit, suite).map(|slowdown| terms.slowdowns.push(slowdown))
        } else {
            doubts(value, &commit).map(|doubts| terms.doubts.extend(doubts))
        };
        added.with_context(|| {
            let line = clip(found[0].trim(), 120);
            format!(
                "reword the commit {}, whose line `{line}` cannot be used",
                short_hash(&message.commit)
            )
        })?;
    }
    Ok(())
}

fn slowdown(value: &str, commit: String, suite: &Suite) -> Result<AcceptedSlowdown> {
    let value = value.replace(" %", "%");
    let Some((name, percentage)) = value.rsplit_once(char::is_whitespace) else {
        bail!("it takes a name and a percentage, as in `{ACCEPT_SLOWDOWN}: parse 12%`");
    };
    let name = name.trim();
    let limit = if percentage.eq_ignore_ascii_case("off") {
        Limit::Off
    } else {
        Limit::AtMost(parse_percent(percentage)?)
    };

    // Only a run tells the names of a harness's results.
    let cases = || suite.stages.iter().flat_map(|stage| &stage.cases);
    if cases().all(|case| case.id != name && case.harness.is_none()) {
        let advice = suggestion(name, cases().map(|case| case.id.as_str()));
        bail!("the suite has no case `{name}`. {advice}");
    }
    Ok(AcceptedSlowdown {
        name: name.to_owned(),
        limit,
        commit,
    })
}

fn doubts(value: &str, commit: &str) -> Result<Vec<AcceptedDoubt>> {
    if value.is_empty() {
        bail!("it takes the code of a doubt, as in `{ACCEPT_DOUBT}: output_size`");
    }
    let mut doubts = Vec::new();
    for code in value.split(',') {
        doubts.push(AcceptedDoubt {
            kind: code.trim().parse()?,
            commit: commit.to_owned(),
        });
    }
    Ok(doubts)
}
