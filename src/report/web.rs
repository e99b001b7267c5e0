//! The read-only web view. It shows the files of a bundle as they are at each request, and starts nothing.

use std::collections::HashMap;
use std::io::Read;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::files::PAGE;
use crate::analysis::Measurement;
use crate::bundle::{Bundle, RESULTS};
use crate::model::{Status, Values, timestamp};

const JSON: &str = "application/json";
const CATEGORIES: [&str; 4] = ["cpu", "memory", "storage", "network"];
/// A bundle may come from anyone, so its page is allowed no script and no request.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

#[derive(Clone, Copy)]
enum View {
    Page,
    Everything,
    Summary,
    Category(&'static str),
}

/// As much of `benchmarks.json` as the views need. What is written of it is the summary.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Summary {
    #[serde(skip_serializing)]
    schema_version: String,
    profile: Option<String>,
    duration_ms: u64,
    results: Vec<CellSummary>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct CellSummary {
    stage: String,
    benchmark_id: String,
    tool: String,
    target: String,
    parameters: Values,
    status: Status,
    measurements: Vec<Measurement>,
    #[serde(skip_serializing)]
    category: Option<String>,
}

/// Answers requests about the bundle at `path`, or the newest one under it, until the process ends.
pub fn serve(listener: TcpListener, path: PathBuf) -> Result<()> {
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2)
        .build()?
        .block_on(async {
            let router = Router::new().fallback(answer).with_state(path);
            Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await?)
        })
}

fn reply(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::ALLOW, "GET, HEAD"),
    ];
    (status, headers, body).into_response()
}

fn say(status: StatusCode, body: Value) -> Response {
    reply(status, JSON, body.to_string().into_bytes())
}

async fn answer(State(path): State<PathBuf>, method: Method, uri: Uri) -> Response {
    if method != Method::GET && method != Method::HEAD {
        return say(
            StatusCode::METHOD_NOT_ALLOWED,
            json!({"error": "method_not_allowed"}),
        );
    }
    let view = match uri.path() {
        "/api/v1/health" => return say(StatusCode::OK, json!({"status": "ok"})),
        "/" | "/benchmarks" => View::Page,
        "/api/v1/benchmarks" => View::Everything,
        "/api/v1/benchmarks/summary" => View::Summary,
        other => match CATEGORIES
            .into_iter()
            .find(|name| other.strip_prefix("/api/v1/benchmarks/") == Some(name))
        {
            Some(category) => View::Category(category),
            None => return say(StatusCode::NOT_FOUND, json!({"error": "not_found"})),
        },
    };
    match (
        tokio::task::spawn_blocking(move || body(&path, view)).await,
        view,
    ) {
        (Ok(Some(body)), View::Page) => reply(StatusCode::OK, "text/html; charset=utf-8", body),
        (Ok(Some(body)), _) => reply(StatusCode::OK, JSON, body),
        _ => say(
            StatusCode::SERVICE_UNAVAILABLE,
            json!({"error": "benchmarks_unavailable"}),
        ),
    }
}

fn read(bundle: &Bundle, name: &str, limit: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    bundle
        .open_file(name)
        .ok()?
        .take(limit)
        .read_to_end(&mut bytes)
        .ok()
        .map(|_| bytes)
}

fn body(path: &Path, view: View) -> Option<Vec<u8>> {
    let bundle = newest_bundle(path)?;
    let bytes = read(&bundle, RESULTS, u64::MAX)?;
    let document = serde_json::from_slice(&bytes)
        .ok()
        .filter(|found: &Summary| !found.schema_version.is_empty())?;
    match view {
        View::Page => read(&bundle, PAGE, u64::MAX),
        View::Everything => Some(bytes),
        View::Summary => serde_json::to_vec(&document).ok(),
        View::Category(category) => {
            // As they were written, which may have been by another version.
            let parts: HashMap<&str, &RawValue> = serde_json::from_slice(&bytes).ok()?;
            let written: Vec<&RawValue> = serde_json::from_str(parts.get("results")?.get()).ok()?;
            let chosen = written
                .iter()
                .zip(&document.results)
                .filter(|(_, cell)| cell.category.as_deref() == Some(category));
            serde_json::to_vec(&Vec::from_iter(chosen.map(|(written, _)| written))).ok()
        }
    }
}

/// When the run began. Copying a bundle changes the dates of its files, so they serve only where it does not say.
fn start_time(bundle: &Bundle) -> Option<String> {
    let head = read(bundle, RESULTS, 1024)?;
    let stated = String::from_utf8_lossy(&head)
        .split('"')
        .skip_while(|word| *word != "started_at")
        .nth(2)
        .map(str::to_owned);
    stated.or_else(|| timestamp(bundle.path(RESULTS).metadata().ok()?.modified().ok()?))
}

fn newest_bundle(path: &Path) -> Option<Bundle> {
    /// Enough to reach `LOG/bench/<time>` from a project's folder.
    const DEPTH: usize = 3;
    let mut walk = walkdir::WalkDir::new(path).max_depth(DEPTH).into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry
            .ok()
            .filter(|entry| entry.depth() == 0 || entry.file_type().is_dir())
        else {
            continue;
        };
        let bundle = Bundle::at(entry.path());
        if bundle.exists() || bundle.path(RESULTS).exists() {
            walk.skip_current_dir();
            let written = bundle
                .path(RESULTS)
                .metadata()
                .and_then(|file| file.modified())
                .ok();
            found.extend(start_time(&bundle).map(|time| (time, written, entry.into_path())));
        }
    }
    found.into_iter().max().map(|(.., path)| Bundle::at(path))
}
