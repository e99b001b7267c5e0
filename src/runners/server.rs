//! The launcher's own loop. It stays small, because a child's peak memory starts from its spawner's.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::limits::TAIL_BYTES;
use super::os::Runner;
use super::protocol::{Guard, Reply, Request};

/// The first argument that makes this binary a launcher.
pub const ARGUMENT: &str = "--internal-launcher";

#[derive(PartialEq)]
pub enum Disconnect {
    Goodbye,
    EngineDied,
}

fn next_piece(held: Option<&File>) -> io::Result<Vec<u8>> {
    let mut piece = Vec::new();
    if let Some(file) = held {
        file.take(TAIL_BYTES as u64).read_to_end(&mut piece)?;
    }
    Ok(piece)
}

/// Serves requests until the engine says goodbye or dies. `finish` runs while services are still up.
pub fn serve(
    mut guard: impl FnMut(Guard) -> io::Result<()>,
    finish: impl FnOnce(Disconnect),
) -> io::Result<()> {
    let mut runner = Runner::open()?;
    let done = |result: io::Result<()>| Reply::Done(result.map_err(|error| error.to_string()));
    let mut held: Option<Arc<File>> = None;
    let disconnect = loop {
        let reply = match runner.receive() {
            Err(_) => break Disconnect::EngineDied,
            Ok(Request::Goodbye) => break Disconnect::Goodbye,
            // The job that it was meant for has ended by itself.
            Ok(Request::Cancel | Request::Hurry) => continue,
            Ok(Request::Guard(request)) => done(guard(request)),
            Ok(Request::RecordIn(path)) => done(runner.record_in(&path)),
            Ok(Request::Run { job, thread }) => {
                drop(held.take());
                let mut outcome = runner.run(&job, thread);
                held = outcome.held.take();
                Reply::Ran(outcome.into())
            }
            Ok(Request::ReadHeld) => {
                Reply::Piece(next_piece(held.as_deref()).map_err(|error| error.to_string()))
            }
            Ok(Request::StartService { slot, command, log }) => {
                Reply::Started(runner.start_service(slot, &command, &log))
            }
            Ok(Request::InspectService { slot }) => Reply::Service(runner.service_end(slot)),
        };
        if runner.reply(&reply).is_err() {
            break Disconnect::EngineDied;
        }
    };
    finish(disconnect);
    Ok(())
}
