//! Where a session's words go: to the dashboard, to lines of text, or nowhere.

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};

use super::detach;
use super::flags::RunFlags;
use crate::bundle::Bundle;
use crate::model::{Style, Suite};
use crate::runners::Access;
use crate::screens::{Look, can_have_dashboard};
use crate::stages::SessionOptions;

/// How a session shares the terminal and the standard streams with its commands and its exports.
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
        options: &SessionOptions,
        exports_to_stdout: bool,
    ) -> Result<Self> {
        // The preflight says what is wrong with a suite.
        let suite = options.read_suite().ok();
        let suite = suite.as_ref();

        let access = Access {
            terminal: cfg!(unix) && suite.is_some_and(|suite| suite.uses_terminal),
            output: suite.is_some_and(Suite::shows_output),
            spares_stdout: exports_to_stdout && !io::stdout().is_terminal(),
        };
        if access.output && running.detach {
            bail!(
                "a detached run has nowhere to show its commands' output. Write it to a file, or leave out --detach."
            );
        }

        let suites_style = suite.and_then(|suite| suite.style);
        let style = running.style.or(suites_style).unwrap_or_default();
        let wants_text = running.plain || matches!(style, Style::Basic | Style::None);
        Ok(Self {
            look: Look {
                colourless: style == Style::Nocolor,
                ..running.look()
            },
            access,
            is_dashboard: can_have_dashboard() && !wants_text && !access.terminal && !access.output,
            is_silent: style == Style::None && options.settings.auto,
        })
    }

    /// Where the session's lines of text go.
    pub fn writer(&self, bundle: &Bundle) -> Box<dyn Write + Send> {
        if detach::is_detached() {
            Box::new(detach::Log::of(bundle))
        } else if self.is_silent {
            Box::new(io::sink())
        } else if self.access.spares_stdout {
            Box::new(io::stderr())
        } else {
            Box::new(io::stdout())
        }
    }
}
