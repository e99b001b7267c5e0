//! Syncs the journal while the engine is held up by a command, so that no finished round waits for that command.

use std::fs::File;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

enum Order {
    SyncAt(Instant, Vec<File>),
    /// The engine has synced them itself.
    StandDown,
}

/// Its thread starts with the first order and ends with it. It sleeps unless a time has come, and so disturbs no run.
#[derive(Default)]
pub struct Watchdog {
    orders: Option<Sender<Order>>,
}

fn serve(orders: &Receiver<Order>) {
    let mut current = Order::StandDown;
    loop {
        let next = match &current {
            Order::StandDown => orders.recv().map_err(RecvTimeoutError::from),
            Order::SyncAt(time, _) => {
                orders.recv_timeout(time.saturating_duration_since(Instant::now()))
            }
        };
        current = match (next, current) {
            (Ok(order), _) => order,
            (Err(RecvTimeoutError::Timeout), Order::SyncAt(_, files)) => {
                for file in files {
                    // A disk that fails here fails the engine's own next write or sync too, which tells of it.
                    let _ = file.sync_data();
                }
                Order::StandDown
            }
            (Err(_), _) => return,
        };
    }
}

impl Watchdog {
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
