//! `serve`: a read-only web view of a bundle.

use std::net::TcpListener;

use anyhow::{Context, Result, bail};

use super::places::bundle_or_path;
use super::printing::print;
use crate::model::Exit;
use crate::report;

/// The arguments of `serve`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A bundle, `latest`, or a folder whose newest bundle is shown
    #[arg(default_value = ".")]
    path: String,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS")]
    bind: String,
    /// 0 takes any free port
    #[arg(long, default_value_t = 8080)]
    port: u16,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let Arguments { path, bind, port } = arguments;
    let path = bundle_or_path(&path);
    if !path.is_dir() {
        bail!(
            "{} is not a folder. Give a bundle, or a folder that holds bundles.",
            path.display()
        );
    }

    let listener = TcpListener::bind((bind.as_str(), port)).with_context(|| {
        format!("cannot listen on {bind} port {port}; choose another with --bind or --port")
    })?;
    print(&format!(
        "Serving {} at http://{}/benchmarks\n",
        path.display(),
        listener.local_addr()?
    ));
    report::serve(listener, path)?;
    Ok(Exit::Done)
}
