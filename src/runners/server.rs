//! The launcher's own loop. It stays small, because a child's peak memory starts from its
//! spawner's.

use std::fs::File;
use std::io::{self, Read};
use std::sync::Arc;

use super::limits::TAIL_BYTES;
use super::os::Runner;
use super::protocol::Guard;
use super::requests::{Reply, Request, RequestError};

/// The first argument that makes this binary a launcher.
pub const ARGUMENT: &str = "--internal-launcher";

/// Why the launcher gets no more requests.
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

/// Serves requests until the engine says goodbye or dies. `finish` runs while services are still
/// up.
pub fn serve(
    mut guard: impl FnMut(Guard) -> io::Result<()>,
    finish: impl FnOnce(Disconnect),
) -> io::Result<()> {
    let mut runner = Runner::open()?;
    let done = |result: io::Result<()>| Reply::Done(result.map_err(RequestError::from));
    let mut held: Option<Arc<File>> = None;
    let disconnect = loop {
        let Ok(request) = runner.receive() else {
            break Disconnect::EngineDied;
        };
        let reply = match request {
            Request::Goodbye => break Disconnect::Goodbye,
            // The job that the request was meant for has ended by itself.
            Request::Cancel | Request::Hurry => continue,
            Request::Guard(wanted) => done(guard(wanted)),
            Request::RecordIn(path) => done(runner.record_in(&path)),
            Request::Run { job, thread } => {
                drop(held.take());
                let mut outcome = runner.run(&job, thread);
                held = outcome.held.take();
                Reply::Ran(outcome.into())
            }
            Request::Play(series) => {
                let last = series.play(|job| runner.run(job, None));
                Reply::Played(last.map(Box::new))
            }
            Request::ReadHeld => {
                let piece = next_piece(held.as_deref());
                Reply::Piece(piece.map_err(RequestError::from))
            }
            Request::StartService { slot, command, log } => {
                Reply::Started(runner.start_service(slot, &command, &log))
            }
            Request::InspectService { slot } => Reply::Service(runner.service_end(slot)),
            Request::Identify => Reply::Processes(vec![std::process::id() as i32]),
            Request::ListService { slot } => Reply::Processes(runner.service_processes(slot)),
        };
        if runner.reply(&reply).is_err() {
            break Disconnect::EngineDied;
        }
    };
    finish(disconnect);
    Ok(())
}
