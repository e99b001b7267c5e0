//! Syncs the journal while the engine is held up by a command, so that no finished round waits for
//! that command.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

enum Order {
    SyncAt(Instant, Vec<File>),
    /// The engine has synced the files itself.
    StandDown,
}

/// A watchdog syncs files at a given time, on a thread of its own.
///
/// The thread starts with the first order, and ends when the watchdog is dropped. It sleeps unless
/// a time has come, and so disturbs no run.
#[derive(Default)]
pub struct Watchdog {
    orders: Option<Sender<Order>>,
}

fn serve(orders: &Receiver<Order>) {
    let mut current = Order::StandDown;
    while let Some(next) = obey(current, orders) {
        current = next;
    }
}

/// Follows one order until it is done or replaced, and returns the next. There is none once the
/// watchdog is dropped.
fn obey(order: Order, orders: &Receiver<Order>) -> Option<Order> {
    let Order::SyncAt(time, files) = order else {
        return orders.recv().ok();
    };
    let time_left = time.saturating_duration_since(Instant::now());
    match orders.recv_timeout(time_left) {
        Ok(next) => Some(next),
        Err(RecvTimeoutError::Disconnected) => None,
        Err(RecvTimeoutError::Timeout) => {
            for file in files {
                // A disk that fails here fails the engine's own next write or sync too, which tells
                // of it.
                let _ = file.sync_data();
            }
            Some(Order::StandDown)
        }
    }
}

impl Watchdog {
    /// Orders these files to be synced at this time, in place of any earlier order.
    pub fn sync_at(&mut self, time: Instant, files: Vec<File>) -> io::Result<()> {
        if self.orders.is_none() {
            let (sender, receiver) = mpsc::channel();
            std::thread::Builder::new()
                .name("journal".to_owned())
                .spawn(move || serve(&receiver))?;
            self.orders = Some(sender);
        }
        self.send(Order::SyncAt(time, files));
        Ok(())
    }

    /// Cancels the sync that was ordered.
    pub fn stand_down(&self) {
        self.send(Order::StandDown);
    }

    fn send(&self, order: Order) {
        if let Some(orders) = &self.orders {
            // The thread ends only when the sender is dropped.
            let _ = orders.send(order);
        }
    }
}
