//! Pinned downloads, from a server that each test starts on the loopback address.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use crate::support::{BENCHGATE, Ran, Sandbox, finish, has_programs, wait_until};
use crate::watch::{Background, RUN, Results, log, tree, undo_entries};

const PROGRAM: &[u8] = b"#!/bin/sh\necho fetched >> log\n";

fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A suite whose tool `rival` is pinned to some bytes, and a server that gives one reply to every request.
struct Site {
    sandbox: Sandbox,
    requests: Arc<AtomicUsize>,
}

impl Site {
    fn serving(body: &[u8], keys: &str) -> Self {
        Self::replying(reply("200 OK", body), body, keys)
    }

    fn replying(reply: Vec<u8>, pinned: &[u8], keys: &str) -> Self {
        let (listener, requests) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::new(AtomicUsize::new(0)),
        );
        let sandbox = Sandbox::with_suite(&format!(
            r#"[[tool]]
            id = "rival"
            [tool.download]
            url = "http://{}/rival"
            sha256 = "{}"
            {keys}
            [[stage]]
            id = "s"
            rounds = 1
            case = [{{ id = "c", run = {{ ours = "true", rival = "{{{{bin}}}}" }} }}]"#,
            listener.local_addr().unwrap(),
            sha256(pinned)
        ));
        let counter = requests.clone();
        std::thread::spawn(move || {
            // Connections stay open, so a reply that is shorter than it says is one that stalls.
            let mut open = Vec::new();
            for mut stream in listener.incoming().flatten() {
                BufReader::new(&stream)
                    .lines()
                    .map_while(Result::ok)
                    .take_while(|line| !line.is_empty())
                    .count();
                counter.fetch_add(1, Ordering::SeqCst);
                let _ = stream.write_all(&reply);
                open.push(stream);
            }
        });
        Self { sandbox, requests }
    }

    fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = self.sandbox.command(arguments);
        command
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.command(arguments))
    }

    fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }

    /// Whether the program lies anywhere in the sandbox, unpacked.
    fn has_program(&self) -> bool {
        let program = format!(" {}", PROGRAM.escape_ascii());
        tree(self.sandbox.root())
            .values()
            .any(|file| file.ends_with(&program))
    }
}

fn reply(status: &str, body: &[u8]) -> Vec<u8> {
    [
        format!(
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        )
        .as_bytes(),
        body,
    ]
    .concat()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn tar_gz(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (name, bytes) in files {
        // The name is written raw, as the crate would refuse one that leaves the folder.
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, *bytes).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_binary_a_zip_and_a_tar_gz_are_fetched_run_and_removed() {
    let files = [("README", &b"words"[..]), ("v1/rival", PROGRAM)];
    let extract = "extract = 'v1/rival'";
    for (body, keys) in [
        (PROGRAM.to_vec(), ""),
        (zip(&files), extract),
        (tar_gz(&files), extract),
    ] {
        let site = Site::serving(&body, keys);
        site.run(RUN).exits(0);
        assert_eq!(
            (log(&site.sandbox), site.requests(), site.has_program()),
            ("fetched".into(), 1, false)
        );
        assert_eq!(undo_entries(&site.sandbox), 0);
    }
}

#[test]
fn nothing_is_fetched_before_the_plan_is_approved() {
    let site = Site::serving(PROGRAM, "");
    site.run("run --dry-run").exits(0).says("http://127.0.0.1");
    site.run("preflight --bundle p").exits(0);
    site.run("run --bundle b").exits(130);
    assert_eq!(site.requests(), 0);
}

#[test]
fn the_tools_are_kept_by_a_flag_or_by_an_answer() {
    for (flags, answers, kept) in [
        ("--auto --keep-tools", "", true),
        ("", "y\ny\ny\ny\n", true),
        ("", "y\ns\ny\ny\n", false),
    ] {
        let site = Site::serving(PROGRAM, "");
        site.sandbox.write("answers", answers);
        let answers = std::fs::File::open(site.sandbox.path("answers")).unwrap();
        finish(
            site.command(&format!("run --bundle b {flags}"))
                .stdin(answers),
        )
        .exits(0);
        assert_eq!(
            (log(&site.sandbox), site.has_program()),
            ("fetched".into(), kept)
        );
    }
}

#[test]
fn a_resumed_run_fetches_again_what_teardown_removed() {
    let site = Site::serving(PROGRAM, "");
    site.run(RUN).exits(0);
    site.run("resume b --rounds 2").exits(0);
    assert_eq!(
        (log(&site.sandbox), site.has_program()),
        ("fetched, fetched".into(), false)
    );
}

#[test]
fn later_runs_find_what_fetch_competitors_cached() {
    let site = Site::serving(PROGRAM, "");
    site.run("fetch-competitors").exits(0);
    site.run("fetch-competitors --keep-tools").exits(0);
    assert_eq!(log(&site.sandbox), "");
    site.run(RUN).exits(0);
    assert_eq!(
        (log(&site.sandbox), site.requests(), site.has_program()),
        ("fetched".into(), 1, true)
    );
}

#[test]
fn an_error_page_shows_both_hashes_and_a_local_file_is_taken_in_its_place() {
    let page = b"<html>Please sign in</html>";
    let site = Site::replying(reply("200 OK", page), PROGRAM, "");
    for command in ["fetch-competitors", RUN] {
        let ran = site
            .run(command)
            .says(&sha256(PROGRAM))
            .says(&sha256(page))
            .says("27 ")
            .says("--from");
        assert_ne!(ran.code, Some(0));
    }
    assert_eq!(
        Results::of(&site.sandbox).statuses(),
        ["ERROR", "COMPLETED"]
    );
    assert!(
        tree(site.sandbox.root())
            .values()
            .all(|file| !file.ends_with("sign in</html>"))
    );

    site.sandbox.write("wrong", "another file");
    assert_ne!(
        site.run("fetch-competitors --from wrong")
            .says(&sha256(b"another file"))
            .code,
        Some(0)
    );
    std::fs::write(site.sandbox.path("right"), PROGRAM).unwrap();
    site.run("fetch-competitors --from rival=right").exits(0);
    site.run("resume b").exits(0);
    assert_eq!((log(&site.sandbox), site.requests()), ("fetched".into(), 2));
}

#[test]
fn a_download_that_cannot_be_used_says_why_and_installs_nothing() {
    let large = [&[b'#'; 100_000][..], PROGRAM].concat();
    let small_limit = "extract = 'rival'\nsize_limit = '10KiB'";
    for (site, words) in [
        (
            Site::replying(reply("404 Not Found", b""), PROGRAM, ""),
            "404",
        ),
        (Site::serving(&large, "size_limit = '10KiB'"), "limit"),
        (
            Site::serving(&zip(&[("rival", &large)]), small_limit),
            "limit",
        ),
        (
            Site::serving(&tar_gz(&[("rival", &large)]), small_limit),
            "limit",
        ),
        (
            Site::serving(&zip(&[("other", PROGRAM)]), "extract = 'bin/rival'"),
            "bin/rival",
        ),
        (Site::serving(PROGRAM, "extract = 'rival'"), "zip"),
    ] {
        assert_ne!(site.run("fetch-competitors").says(words).code, Some(0));
        let cached = walkdir::WalkDir::new(site.sandbox.root().join("cache"))
            .into_iter()
            .flatten();
        assert_eq!(
            cached.filter(|entry| entry.file_type().is_file()).count(),
            0,
            "{words}"
        );
    }
}

#[test]
fn no_name_in_an_archive_leads_out_of_its_folder() {
    let files = [
        ("../escaped", &b"outside"[..]),
        ("../../escaped", b"outside"),
        ("rival", PROGRAM),
    ];
    for body in [zip(&files), tar_gz(&files)] {
        let site = Site::serving(&body, "extract = 'rival'");
        site.run(&format!("{RUN} --keep-tools"));
        assert_eq!(site.requests(), 1);
        assert!(
            tree(site.sandbox.root())
                .keys()
                .all(|path| !path.ends_with("escaped"))
        );
    }
}

#[test]
fn a_stalled_download_can_be_aborted() {
    let mut half = reply("200 OK", PROGRAM);
    half.truncate(half.len() - 10);
    let site = Site::replying(half, PROGRAM, "");
    let mut run = Background::of(&site.sandbox, &mut site.command(RUN));
    wait_until("the request", || site.requests() == 1);
    run.signal(rustix::process::Signal::INT);
    run.finish().exits(130);
    assert_eq!(
        (log(&site.sandbox), undo_entries(&site.sandbox)),
        (String::new(), 0)
    );
}

#[test]
fn the_justfile_takes_the_commands_of_the_uffs_runbook() {
    if !has_programs(&["just"]) {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("justfile", include_str!("../../justfile"));
    sandbox.write("es.zip", "not the pinned file");
    // Each gets past its flags, to the first thing that is missing here.
    let (hash, windows_only) = (sha256(b"not the pinned file"), "works only on windows");
    let recipes = [
        (
            "bench-fetch-competitors --keep-tools --from es.zip",
            hash.as_str(),
        ),
        (
            "bench-suite --drives C,D --keep-tools --from-stage 2",
            windows_only,
        ),
        (
            "bench-suite-auto --drives C,D --keep-tools --drop-os-cache",
            windows_only,
        ),
        ("bench-suite-dry --drives C,D --bin uffs.exe", windows_only),
        ("bench-preflight --drives C,D", windows_only),
        ("bench-resume nowhere --only-stage 4", "nowhere"),
        ("bench-restore nowhere", "nowhere"),
        ("bench-suite-verify nowhere", "nowhere"),
        ("bench-help", "--keep-tools"),
    ];
    for (recipe, words) in recipes {
        let mut just = Command::new("just");
        just.args(recipe.split(' '))
            .current_dir(sandbox.path(""))
            .envs(sandbox.variables());
        let ran = finish(just.env("BENCHGATE", BENCHGATE)).says(words);
        assert!(!ran.stderr.contains("Usage:"), "{recipe}: {}", ran.stderr);
    }
}
