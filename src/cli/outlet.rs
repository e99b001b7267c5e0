//! Where a session's words go: to the dashboard, to lines of text, or nowhere.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use super::detach;
use super::flags::RunFlags;
use crate::bundle::Bundle;
use crate::model::{Request, Style};
use crate::runners::Access;
use crate::screens::{Look, can_have_dashboard};
use crate::suite;

pub struct Outlet {
    pub look: Look,
    pub access: Access,
    pub is_dashboard: bool,
    /// Only failures are told.
    pub is_silent: bool,
}

impl Outlet {
    pub fn choose(
        running: &RunFlags,
        request: &Request,
        asks: bool,
        exports_to_stdout: bool,
    ) -> Result<Self> {
        // The preflight says what is wrong with a suite.
        let suite = suite::parse(request).ok();
        let style = running
            .style
            .or(suite.as_ref().and_then(|suite| suite.style))
            .unwrap_or_default();
        let access = Access {
            terminal: cfg!(unix) && suite.as_ref().is_some_and(|suite| suite.uses_terminal),
            output: suite.is_some_and(|suite| suite.shows_output()),
            spares_stdout: exports_to_stdout && !io::stdout().is_terminal(),
        };
        if access.output && running.detach {
            bail!(
                "a detached run has nowhere to show its commands' output. Write it to a file, or leave out --detach."
            );
        }
        let wants_text = running.plain || matches!(style, Style::Basic | Style::None);
        Ok(Self {
            look: Look {
                colourless: style == Style::Nocolor,
                ..running.look()
            },
            access,
            is_dashboard: can_have_dashboard() && !wants_text && !access.terminal && !access.output,
            is_silent: style == Style::None && !asks,
        })
    }

    /// For lines of text.
    pub fn writer(&self, bundle: &Bundle) -> Box<dyn Write + Send> {
        match () {
            () if detach::is_detached() => Box::new(detach::Log::of(bundle)),
            () if self.is_silent => Box::new(io::sink()),
            () if self.access.spares_stdout => Box::new(io::stderr()),
            () => Box::new(io::stdout()),
        }
    }
}
