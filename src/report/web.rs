//! The read-only web view. It shows the files of a bundle as they are at each request, and starts nothing.

use std::collections::HashMap;
use std::io::Read;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use axum::Router;
use axum::extract::State;
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use walkdir::WalkDir;

use super::files::PAGE;
use crate::analysis::Measurement;
use crate::bundle::{Bundle, RESULTS};
use crate::model::{Status, Values, timestamp};

const JSON: &str = "application/json";
const HTML: &str = "text/html; charset=utf-8";
/// Bundles are looked for so many folders deep, which is enough to reach `LOG/bench/<time>` from a project's folder.
const DEPTH: usize = 3;
/// `benchmarks.json` says within so many bytes when its run began.
const HEAD_OF_RESULTS: u64 = 1024;
const CATEGORIES: [&str; 4] = ["cpu", "memory", "storage", "network"];
/// A bundle may come from anyone, so its page is allowed no script and no request.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// What a request asks to see of a bundle.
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

/// A bundle with results. Of two, the newer is the greater.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DatedBundle {
    started_at: String,
    written_at: Option<SystemTime>,
    root: PathBuf,
}

/// Answers requests about the bundle at `path`, or the newest one under it, until the process ends.
pub fn serve(listener: TcpListener, path: PathBuf) -> Result<()> {
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(2)
        .build()?;

    runtime.block_on(async {
        let router = Router::new().fallback(answer).with_state(path);
        let listener = tokio::net::TcpListener::from_std(listener)?;
        axum::serve(listener, router).await?;
        Ok(())
    })
}

async fn answer(State(path): State<PathBuf>, method: Method, uri: Uri) -> Response {
    if method != Method::GET && method != Method::HEAD {
        return json_reply(
            StatusCode::METHOD_NOT_ALLOWED,
            json!({"error": "method_not_allowed"}),
        );
    }
    if uri.path() == "/api/v1/health" {
        return json_reply(StatusCode::OK, json!({"status": "ok"}));
    }
    let Some(view) = View::at(uri.path()) else {
        return json_reply(StatusCode::NOT_FOUND, json!({"error": "not_found"}));
    };

    let reading = tokio::task::spawn_blocking(move || body_of(&path, view));
    let Ok(Some(body)) = reading.await else {
        return json_reply(
            StatusCode::SERVICE_UNAVAILABLE,
            json!({"error": "benchmarks_unavailable"}),
        );
    };
    reply(StatusCode::OK, view.content_type(), body)
}

impl View {
    fn at(route: &str) -> Option<Self> {
        match route {
            "/" | "/benchmarks" => Some(Self::Page),
            "/api/v1/benchmarks" => Some(Self::Everything),
            "/api/v1/benchmarks/summary" => Some(Self::Summary),
            _ => {
                let name = route.strip_prefix("/api/v1/benchmarks/")?;
                let category = CATEGORIES.into_iter().find(|category| *category == name)?;
                Some(Self::Category(category))
            }
        }
    }

    fn content_type(self) -> &'static str {
        match self {
            Self::Page => HTML,
            Self::Everything | Self::Summary | Self::Category(_) => JSON,
        }
    }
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

fn json_reply(status: StatusCode, body: Value) -> Response {
    reply(status, JSON, body.to_string().into_bytes())
}

/// There is none, not even of the page, unless the newest bundle has results that can be read.
fn body_of(path: &Path, view: View) -> Option<Vec<u8>> {
    let bundle = newest_bundle(path)?;
    let results = read(&bundle, RESULTS, u64::MAX)?;
    let summary: Summary = serde_json::from_slice(&results).ok()?;
    if summary.schema_version.is_empty() {
        return None;
    }

    match view {
        View::Page => read(&bundle, PAGE, u64::MAX),
        View::Everything => Some(results),
        View::Summary => serde_json::to_vec(&summary).ok(),
        View::Category(category) => cells_of_category(&results, &summary, category),
    }
}

/// The cells are given just as they were written, which may have been by another version.
fn cells_of_category(results: &[u8], summary: &Summary, category: &str) -> Option<Vec<u8>> {
    let parts: HashMap<&str, &RawValue> = serde_json::from_slice(results).ok()?;
    let written_cells: Vec<&RawValue> = serde_json::from_str(parts.get("results")?.get()).ok()?;

    let mut chosen = Vec::new();
    for (written, cell) in written_cells.into_iter().zip(&summary.results) {
        if cell.category.as_deref() == Some(category) {
            chosen.push(written);
        }
    }
    serde_json::to_vec(&chosen).ok()
}

/// Reads at most so many bytes from the start of one of the bundle's files.
fn read(bundle: &Bundle, name: &str, most: u64) -> Option<Vec<u8>> {
    let file = bundle.open_file(name).ok()?;
    let mut bytes = Vec::new();
    file.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

fn newest_bundle(path: &Path) -> Option<Bundle> {
    let mut walk = WalkDir::new(path).max_depth(DEPTH).into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Ok(entry) = entry else {
            continue;
        };
        // Only the path that the user has given may be a link.
        if entry.depth() > 0 && !entry.file_type().is_dir() {
            continue;
        }

        let bundle = Bundle::at(entry.path());
        if bundle.exists() || bundle.path(RESULTS).exists() {
            walk.skip_current_dir();
            found.extend(DatedBundle::of(&bundle));
        }
    }

    let newest = found.into_iter().max()?;
    Some(Bundle::at(newest.root))
}

impl DatedBundle {
    fn of(bundle: &Bundle) -> Option<Self> {
        let written_at = bundle
            .path(RESULTS)
            .metadata()
            .and_then(|file| file.modified())
            .ok();
        let head = read(bundle, RESULTS, HEAD_OF_RESULTS)?;

        // Copying a bundle changes the dates of its files, so they serve only where it does not say.
        let started_at = match stated_start(&head) {
            Some(stated) => stated,
            None => timestamp(written_at?)?,
        };
        Some(Self {
            started_at,
            written_at,
            root: bundle.root().to_owned(),
        })
    }
}

/// The value of `started_at` in the first part of a JSON file, which no parser would take.
fn stated_start(head: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(head);
    let mut from_key = head.split('"').skip_while(|piece| *piece != "started_at");
    // The key and the colon come before the value.
    let value = from_key.nth(2)?;
    Some(value.to_owned())
}
