//! The one place where a view sleeps: until a message, the engine's signal, or a deadline.

use std::pin::pin;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::task::{Context, Wake, Waker};
use std::time::Instant;

use tokio::sync::Notify;
use tokio::sync::mpsc::error::TryRecvError;

use crate::model::{Feed, Record};

pub struct Inbox<T> {
    messages: Receiver<Option<T>>,
    pub post: Arc<Post<T>>,
}

pub struct Post<T>(Sender<Option<T>>);

impl<T> Post<T> {
    /// Whether anyone is still there to read it.
    pub fn send(&self, message: T) -> bool {
        self.0.send(Some(message)).is_ok()
    }

    /// Ends a wait without a message.
    pub fn nudge(&self) {
        let _ = self.0.send(None);
    }
}

impl<T> Wake for Post<T> {
    fn wake(self: Arc<Self>) {
        self.nudge();
    }
}

impl<T: Send + 'static> Inbox<T> {
    pub fn new() -> Self {
        let (sender, messages) = channel();
        Self { messages, post: Arc::new(Post(sender)) }
    }

    pub fn wait(&self, signal: Option<&Notify>, deadline: Option<Instant>) -> Option<T> {
        let mut notified = pin!(signal.map(Notify::notified));
        let waker = Waker::from(self.post.clone());
        if notified.as_mut().as_pin_mut().is_some_and(|it| it.poll(&mut Context::from_waker(&waker)).is_ready()) {
            return self.take();
        }
        match deadline {
            Some(deadline) => self.messages.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?,
            None => self.messages.recv().ok()?,
        }
    }

    /// A message that is already there.
    pub fn take(&self) -> Option<T> {
        self.messages.try_iter().flatten().next()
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
