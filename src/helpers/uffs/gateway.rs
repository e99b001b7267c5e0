//! UFFS's MCP gateway. A request to it starts the daemon on every drive, so it is kept stopped
//! during a run.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::client::Client;
use super::daemon::Daemon;
use super::program::{STOPPING, poll};
use super::status::Status;

/// The gateway is UFFS's MCP server, which passes requests on to the daemon.
pub struct Gateway<'a> {
    client: &'a Client,
}

/// The gateway's state is what a restore puts back.
#[derive(Debug, PartialEq, derive_more::Display)]
pub enum State {
    #[display("stopped")]
    Stopped,
    #[display("running {address}:{port}")]
    Listening { address: String, port: u16 },
}

impl State {
    /// Reads the place at which a gateway listens from `ADDRESS:PORT`.
    fn listening(place: &str) -> Option<Self> {
        let (address, port) = place.rsplit_once(':')?;
        Some(Self::Listening {
            address: address.to_owned(),
            port: port.parse().ok()?,
        })
    }

    /// Reads what `uffs --mcp status` printed.
    ///
    /// UFFS takes any process with the id in its PID file for the gateway, and `--mcp stop` would
    /// kill that process. So only one that answers counts.
    fn from_status(text: &str) -> Result<Self> {
        let field = |name| {
            text.lines()
                .find_map(|line| line.trim().strip_prefix(name))
                .map(str::trim)
        };
        const UNKNOWN: &str =
            "`uffs --mcp status` has an unknown form. Pass --bin with UFFS 0.6.4 to 0.6.47.";
        let server = field("MCP server:").context(UNKNOWN)?;
        let is_healthy = field("Health:").is_some_and(|health| health.starts_with('✓'));
        if !server.starts_with("running") || !is_healthy {
            return Ok(Self::Stopped);
        }
        let transport = field("Transport:").context(UNKNOWN)?;
        let place = transport.strip_prefix("http:").context(UNKNOWN)?;
        Self::listening(place).context(UNKNOWN)
    }
}

impl FromStr for State {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        if text == "stopped" {
            return Ok(Self::Stopped);
        }
        let state = text.strip_prefix("running ").and_then(Self::listening);
        state.with_context(|| {
            format!("`{text}` is not a state of the MCP gateway. Start it with `uffs --mcp start`.")
        })
    }
}

impl<'a> Gateway<'a> {
    pub fn of(client: &'a Client) -> Self {
        Self { client }
    }
    pub fn state(&self) -> Result<State> {
        let answer = self.client.ask(&["--mcp", "status"])?;
        // The gateway is a program of its own, which need not be installed.
        if answer.stderr.contains("Cannot find `uffsmcp") {
            return Ok(State::Stopped);
        }
        State::from_status(&answer.success()?)
    }

    pub fn stop(&self) -> Result<()> {
        if self.state()? == State::Stopped {
            return Ok(());
        }
        self.client.ask(&["--mcp", "stop"])?.success()?;
        let last_state = poll(STOPPING, || self.state(), |state| *state == State::Stopped)?;
        ensure!(
            last_state == State::Stopped,
            "UFFS's MCP gateway will not stop. Run `uffs --mcp stop` from an elevated shell."
        );
        Ok(())
    }

    /// Brings the gateway to a state that it was in before, and leaves the daemon as it is.
    pub fn restore(&self, state: &State, limit: Duration) -> Result<()> {
        self.stop()?;
        let State::Listening { address, port } = state else {
            return Ok(());
        };
        let daemon = Daemon::of(self.client);
        if daemon.status()? != Status::Stopped {
            return self.start(address, *port);
        }
        // The gateway does not start without a daemon, and would wait only two minutes for its own.
        let started = daemon
            .start(&BTreeSet::new(), &[], limit)
            .and_then(|()| self.start(address, *port));
        let stopped = daemon.stop();
        started.and(stopped)
    }

    fn start(&self, address: &str, port: u16) -> Result<()> {
        let port = port.to_string();
        let arguments = ["--mcp", "start", "--bind", address, "--port", &port];
        self.client.ask(&arguments)?.success()?;
        if self.state()? == State::Stopped {
            bail!(
                "UFFS's MCP gateway does not answer. Run `uffs --mcp start --bind {address} --port {port}`."
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_state_is_where_a_healthy_gateway_listens() {
        let status = |health| {
            format!(
                "MCP server:    running (PID 7)\n  Transport:   http:[::1]:81\n  Health: {health}"
            )
        };
        let state = State::from_status(&status("✓ (a link)")).unwrap();
        assert_eq!(
            state,
            State::Listening {
                address: "[::1]".to_owned(),
                port: 81
            }
        );
        assert_eq!(state.to_string().parse::<State>().unwrap(), state);
        assert_eq!(
            State::from_status(&status("✗ unreachable")).unwrap(),
            State::Stopped
        );
        assert!(State::from_status("").is_err());
    }
}
