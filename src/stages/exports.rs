//! Which files outside the bundle get a session's results.

use anyhow::Result;

use crate::model::{Request, RunState, Suite, path_of, text_of};
use crate::report::check_place;
use crate::suite::{self, paths};

/// The request, with the exports of the suite and of the earlier sessions after its own.
pub fn gather(
    request: &Request,
    suite: &Suite,
    earlier: Option<&RunState>,
    warnings: &mut Vec<String>,
) -> Result<Request> {
    let mut request = request.clone();
    for (export, path) in &suite.exports {
        let path = paths::resolve(path, &suite::folder(&request));
        check_place(&path)?;
        request.kept_exports.entry(text_of(path)).or_insert(*export);
    }
    for (path, export) in earlier.iter().flat_map(|earlier| &earlier.request.kept_exports) {
        request.kept_exports.entry(path.clone()).or_insert(*export);
    }
    // The rounds matter more than a file that was asked for long ago.
    request.kept_exports.retain(|path, _| {
        let found = check_place(&path_of(path));
        found
            .map_err(|_| warnings.push(format!("The export {path} is not brought up to date: its folder is gone.")))
            .is_ok()
    });
    request.exports.extend(request.kept_exports.keys().cloned());
    Ok(request)
}
