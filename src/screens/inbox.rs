//! The one place where a view sleeps: until a message, the engine's signal, or a deadline.

use std::future::pending;
use std::io;
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::model::{Feed, Record};

pub type Post<T> = UnboundedSender<T>;

pub struct Inbox<T> {
    runtime: Runtime,
    messages: UnboundedReceiver<T>,
    pub post: Post<T>,
}

/// Without a future, it waits for ever.
async fn optional(future: Option<impl Future<Output = ()>>) {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

impl<T> Inbox<T> {
    pub fn new() -> io::Result<Self> {
        let (post, messages) = unbounded_channel();
        Ok(Self {
            runtime: Builder::new_current_thread().enable_time().build()?,
            messages,
            post,
        })
    }

    pub fn wait(&mut self, signal: Option<&Notify>, deadline: Option<Instant>) -> Option<T> {
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                message = self.messages.recv() => message,
                () = optional(signal.map(Notify::notified)) => None,
                () = optional(deadline.map(|deadline| tokio::time::sleep_until(deadline.into()))) => None,
            }
        })
    }

    /// A message that is already there.
    pub fn take(&mut self) -> Option<T> {
        self.messages.try_recv().ok()
    }
}

/// Hands over the events that have come, and says whether more can follow.
pub fn drain(feed: &mut Feed, mut handle: impl FnMut(Record)) -> bool {
    let _batch = feed.batch.lock();
    loop {
        match feed.events.try_recv() {
            Ok(record) => handle(record),
            Err(error) => return error == TryRecvError::Empty,
        }
    }
}
