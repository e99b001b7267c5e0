//! `serve`, over a real socket, and the page in a real browser.

#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::reports::{finished_run, measure};
use crate::support::{Sandbox, finish, has_programs};

struct Server {
    child: Child,
    address: String,
}

impl Server {
    fn start(sandbox: &Sandbox, path: &str) -> Self {
        let mut child = sandbox
            .command(&format!("serve {path} --port 0"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        let address = line
            .split('/')
            .find(|part| part.starts_with("127.0.0.1:"))
            .unwrap_or_default()
            .to_owned();
        Self { child, address }
    }

    /// The status and the body of the reply to a request such as `GET /`.
    fn ask(&self, request: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream
            .write_all(
                format!("{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
                    .as_bytes(),
            )
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        (
            reply[9..12].parse().unwrap(),
            reply.split_once("\r\n\r\n").unwrap().1.to_owned(),
        )
    }

    fn json(&self, path: &str) -> (u16, Value) {
        let (status, body) = self.ask(&format!("GET {path}"));
        (status, serde_json::from_str(&body).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn every_route_shows_the_bundles_files_and_nothing_else() {
    let sandbox = finished_run();
    let (server, results) = (
        Server::start(&sandbox, "first"),
        sandbox.json("first/benchmarks.json"),
    );
    for path in ["/", "/benchmarks"] {
        assert_eq!(
            server.ask(&format!("GET {path}")),
            (200, sandbox.read("first/benchmarks.html"))
        );
    }
    assert_eq!(server.ask("HEAD /benchmarks"), (200, String::new()));
    assert_eq!(server.json("/api/v1/benchmarks"), (200, results.clone()));
    assert_eq!(
        server.json("/api/v1/benchmarks/cpu"),
        (200, results["results"].clone())
    );
    assert_eq!(server.json("/api/v1/benchmarks/network"), (200, json!([])));
    let summary = server.json("/api/v1/benchmarks/summary").1;
    assert_eq!(summary["duration_ms"], results["duration_ms"]);
    for field in ["benchmark_id", "status", "measurements"] {
        assert_eq!(summary["results"][1][field], results["results"][1][field]);
    }
    for path in ["/events.jsonl", "/../old.txt", "/api/v1/benchmarks/other"] {
        assert_eq!(server.json(path), (404, json!({"error": "not_found"})));
    }
    for request in ["POST /api/v1/benchmarks", "DELETE /", "PUT /nowhere"] {
        assert_eq!(server.ask(request).0, 405);
    }
    let port = server.address.rsplit(':').next().unwrap();
    sandbox
        .run(&format!("serve first --port {port}"))
        .exits(2)
        .says("--port");
}

#[test]
fn a_folder_is_shown_by_its_newest_bundle_as_that_comes_and_breaks() {
    let sandbox = finished_run();
    sandbox.run("serve runs").exits(2).says("not a folder");
    std::fs::create_dir(sandbox.path("runs")).unwrap();
    let (server, unavailable) = (
        Server::start(&sandbox, "runs"),
        (503, json!({"error": "benchmarks_unavailable"})),
    );
    assert_eq!(server.json("/"), unavailable);
    assert_eq!(server.ask("GET /api/v1/health").0, 200);
    for (bundle, seed) in [("runs/z", 1), ("runs/a", 2)] {
        measure(&sandbox, bundle, (4, 2), &format!("--seed {seed}"));
        assert_eq!(server.json("/api/v1/benchmarks").1["seed"], seed);
    }
    let results = sandbox.read("runs/a/benchmarks.json");
    sandbox.write("runs/a/benchmarks.json", &results[..results.len() / 2]);
    assert_eq!(server.json("/api/v1/benchmarks"), unavailable);
}

#[test]
fn a_browser_shows_the_charts_takes_markup_as_text_and_prints_the_page() {
    if !has_programs(&["chromium"]) {
        return;
    }
    let sandbox = finished_run();
    let title =
        "title = \"</title><script>document.write('ran' + 'it')</script><img src=x>\"\nname =";
    sandbox.write(
        "benchgate.toml",
        &sandbox.read("benchgate.toml").replacen("name =", title, 1),
    );
    measure(&sandbox, "marked", (4, 2), "");
    let browse = |action: &str| {
        let mut browser = Command::new("chromium");
        browser.args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            action,
        ]);
        browser
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(sandbox.path("marked/benchmarks.html"));
        browser.arg(format!(
            "--user-data-dir={}",
            sandbox.path("browser").display()
        ));
        finish(
            browser
                .current_dir(sandbox.path(""))
                .env("HOME", sandbox.root()),
        )
        .exits(0)
        .stdout
    };
    let page = browse("--dump-dom");
    assert!(
        page.contains("<h1>&lt;/title&gt;&lt;script&gt;")
            && page.contains("new is 2.00× faster than old"),
        "{page}"
    );
    assert!(
        ["<script", "<img", "ranit"]
            .iter()
            .all(|sign| !page.contains(sign)),
        "{page}"
    );
    // Each chart is there for a desk and for a phone.
    assert_eq!(page.matches("<svg").count(), 4);
    assert_eq!(
        page.matches("://").count(),
        page.matches("xmlns=\"http://www.w3.org/2000/svg\"").count()
    );
    browse("--print-to-pdf=page.pdf");
    assert!(
        std::fs::read(sandbox.path("page.pdf"))
            .unwrap()
            .starts_with(b"%PDF")
    );
}
