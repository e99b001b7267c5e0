//! Which files outside the bundle get a session's results, and the refusal of any that the run needs.

use std::path::Path;

use anyhow::Result;

use super::planning::{Resolver, file_uses};
use crate::bundle::Bundle;
use crate::disk::{Need, Output, Outputs};
use crate::host::user_state;
use crate::model::{Origin, Request, RunState, Suite, path_of, text_of};
use crate::report;
use crate::suite::{self, paths};

/// The request, with the exports of the suite and of the earlier sessions after its own.
pub fn gather(
    request: &Request,
    suite: &Suite,
    bundle: &Bundle,
    earlier: Option<&RunState>,
    warnings: &mut Vec<String>,
) -> Request {
    let mut request = request.clone();
    let still_own = earlier
        .map(|earlier| report::exports_still_own(earlier, bundle))
        .unwrap_or_default();
    // The rounds matter more than a file that was asked for long ago.
    for (path, export) in earlier
        .iter()
        .flat_map(|earlier| &earlier.request.kept_exports)
    {
        let why = if request.kept_exports.contains_key(path) {
            continue;
        } else if !path_of(path).parent().is_some_and(Path::is_dir) {
            "its folder is gone"
        } else if !still_own.contains(path) {
            "something else has written it since. To replace it, name it with its --export flag"
        } else {
            request.kept_exports.insert(path.clone(), *export);
            continue;
        };
        warnings.push(format!(
            "The export {path} is not brought up to date: {why}."
        ));
    }
    // What the suite names was asked for by the first session, and not again by each later one.
    for (export, path) in &suite.exports {
        let path = text_of(paths::resolve(path, &suite::folder(&request)));
        if earlier.is_none_or(|earlier| !earlier.request.exports.contains(&path)) {
            request.kept_exports.entry(path).or_insert(*export);
        }
    }
    request.exports.extend(request.kept_exports.keys().cloned());
    request
}

/// The session's exports. It fails if one of them, or the output of a command, would land on a file that is needed.
pub fn admit(
    state: &RunState,
    resolver: &Resolver,
    bundle: &Bundle,
    baseline: Option<&Path>,
) -> Result<Vec<Output>> {
    let request = &state.request;
    if request.kept_exports.is_empty() && !file_uses::writes_named_files(resolver) {
        return Ok(Vec::new());
    }
    let mut outputs = Outputs::default();
    user_state::protect(&mut outputs);
    report::protect_bundle(&mut outputs, bundle, Some(state));
    if let Origin::File(suite) = &request.suite.origin {
        outputs.protect(&path_of(suite), Need::Suite);
    }
    match baseline {
        Some(folder) if folder.is_dir() => {
            report::protect_bundle(&mut outputs, &Bundle::at(folder), None)
        }
        Some(file) => outputs.protect(file, Need::Baseline),
        None => {}
    }
    file_uses::declare(resolver, &mut outputs)?;
    request
        .kept_exports
        .keys()
        .map(|path| report::admit_export(&mut outputs, &path_of(path)))
        .collect()
}
