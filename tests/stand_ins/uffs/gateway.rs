//! The MCP gateway, which `uffs --mcp` manages through uffsmcp.exe.

use anyhow::{Result, bail, ensure};

use super::daemon;
use crate::world::{self, Server};

fn server() -> Server {
    Server("gateway".to_owned())
}

pub fn serve(transport: &str) -> Result<()> {
    server().serve(transport)
}

fn print_status() {
    // The real one believes its PID file, whatever process has that id now.
    let recycled =
        world::has_fault("recycled-gateway-id").then(|| "http:127.0.0.1:8080".to_owned());
    match server().state().or(recycled) {
        Some(transport) => {
            let health = if server().state().is_some() {
                "✓ (a link)"
            } else {
                "✗ unreachable (refused)"
            };
            println!(
                "MCP server:    running (PID {})\n  Transport:   {transport}",
                std::process::id()
            );
            println!(
                "  Uptime:      {}s\n  Health:      {health}",
                fastrand::u16(..)
            );
        }
        None => println!("MCP server:    not running (no PID file)"),
    }
    println!(
        "\nDaemon:        {}",
        if daemon::drives().is_some() {
            "reachable (PID 1)"
        } else {
            "not running"
        }
    );
}

pub fn manage(request: &[&str]) -> Result<()> {
    ensure!(
        !world::has_fault("no-uffsmcp"),
        "Cannot find `uffsmcp.exe`: cannot find binary path"
    );
    match request {
        ["status"] => print_status(),
        ["stop"] => server().stop(),
        ["start", "--bind", address, "--port", port] => {
            daemon::ensure_running(&[])?;
            if server().state().is_none() {
                server().start(&["--stand-in-gateway", &format!("http:{address}:{port}")])?;
            }
        }
        _ => bail!("unknown request {request:?}"),
    }
    Ok(())
}
