//! The one place where a view sleeps: until a message, the engine's signal, or a deadline.

use std::future::pending;
use std::io;
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::model::{Feed, Record};

/// The messages that other threads send to a view, such as its keys.
pub struct Inbox<T> {
    runtime: Runtime,
    messages: UnboundedReceiver<T>,
    sender: UnboundedSender<T>,
}

impl<T> Inbox<T> {
    pub fn new() -> io::Result<Self> {
        let (sender, messages) = unbounded_channel();
        let runtime = Builder::new_current_thread().enable_time().build()?;
        Ok(Self {
            runtime,
            messages,
            sender,
        })
    }

    pub fn sender(&self) -> UnboundedSender<T> {
        self.sender.clone()
    }

    /// Sleeps until a message comes, and returns it. The signal and the deadline end the sleep without one.
    pub fn wait(&mut self, signal: Option<&Notify>, deadline: Option<Instant>) -> Option<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                message = self.messages.recv() => message,
                () = until_signal(signal) => None,
                () = until_deadline(deadline) => None,
            }
        })
    }

    /// A message that is already there.
    pub fn take(&mut self) -> Option<T> {
        self.messages.try_recv().ok()
    }
}

async fn until_signal(signal: Option<&Notify>) {
    match signal {
        Some(signal) => signal.notified().await,
        None => pending().await,
    }
}

async fn until_deadline(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => pending().await,
    }
}

/// The earlier of two deadlines, either of which may be missing.
pub fn earlier(one: Option<Instant>, other: Option<Instant>) -> Option<Instant> {
    [one, other].into_iter().flatten().min()
}

/// Hands over the events that have come, and says whether more can follow.
pub fn drain(feed: &mut Feed, mut handle: impl FnMut(Record)) -> bool {
    let _batch = feed.batch.lock();
    loop {
        match feed.events.try_recv() {
            Ok(record) => handle(record),
            Err(TryRecvError::Empty) => return true,
            Err(TryRecvError::Disconnected) => return false,
        }
    }
}
