//! Downloads over https trust the system's roots, as those behind a company's proxy must.
#![cfg(all(target_os = "linux", feature = "tls"))]

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use sha2::{Digest, Sha256};

use crate::support::{Sandbox, finish, has_programs};
use crate::watch::Sweeper;

#[test]
fn a_root_of_the_systems_store_is_trusted_and_no_other() {
    if !has_programs(&["openssl"]) {
        return;
    }
    let sandbox = Sandbox::new();
    let _sweeper = Sweeper(&sandbox);
    let openssl = |arguments: &str| {
        let mut command = Command::new("openssl");
        command
            .args(arguments.split(' '))
            .current_dir(sandbox.path(""))
            .stdin(Stdio::null());
        command
    };
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    for root in ["company", "stranger"] {
        finish(&mut openssl(&format!(
            "{new} -subj /CN={root} -keyout {root}.key -out {root}.pem"
        )))
        .exits(0);
    }
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -CA company.pem -CAkey company.key";
    finish(&mut openssl(&format!(
        "{new} -subj /CN=site -keyout site.key -out site.pem {leaf}"
    )))
    .exits(0);
    let mut server = openssl("s_server -accept 127.0.0.1:0 -cert site.pem -key site.key -HTTP")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(server.stdout.take().unwrap()).lines();
    let address = said
        .find_map(|line| Some(line.ok()?.strip_prefix("ACCEPT ")?.to_owned()))
        .unwrap();
    sandbox.write(
        "reply",
        "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n#!/bin/sh\n",
    );
    sandbox.write(
        "benchgate.toml",
        &format!(
            "format = 1\n[[tool]]\nid = 'rival'\ndownload = {{ url = 'https://{address}/reply', sha256 = '{}' }}\n\
             [[stage]]\nid = 's'\ncase = [{{ id = 'c', run.rival = '{{{{bin}}}}' }}]",
            hex::encode(Sha256::digest("#!/bin/sh\n"))
        ),
    );
    let fetch = |root: &str| {
        let mut command = sandbox.command("fetch-competitors");
        command
            .env("SSL_CERT_FILE", sandbox.path(root))
            .env("NO_PROXY", "127.0.0.1")
            .env("no_proxy", "127.0.0.1");
        finish(&mut command)
    };
    fetch("stranger.pem").exits(2).says("certificate");
    fetch("company.pem").exits(0);
    server.kill().and_then(|()| server.wait()).unwrap();
}
