//! Writes several files of an own folder, so that they wait for the disk together.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::thread::JoinHandle;

use anyhow::Result;
use serde::Serialize;

use super::OwnFolder;
use crate::disk::replacement::{Replacement, fill_with_json, put_in_place};

/// Each file that waits is open, and gets a thread to sync it.
const MOST_WAITING: usize = 32;

/// Files of one folder that are written one after another, and go to the disk together.
pub struct Batch<'a> {
    folder: &'a OwnFolder,
    waiting: Vec<Replacement>,
    /// The thread that puts the earlier files in place.
    placing: Option<JoinHandle<Result<()>>>,
}

impl OwnFolder {
    /// Writes what `write_all` adds to the batch. The files that it had added before a failure are
    /// kept.
    pub fn write_together<T>(&self, write_all: impl FnOnce(&mut Batch) -> Result<T>) -> Result<T> {
        let mut batch = Batch {
            folder: self,
            waiting: Vec::new(),
            placing: None,
        };
        let written = write_all(&mut batch);
        let placed = batch.place_all();
        let value = written?;
        placed?;
        Ok(value)
    }
}

impl Batch<'_> {
    /// The batch's folder, whose files are as they were until they are put in place.
    pub fn folder(&self) -> &OwnFolder {
        self.folder
    }

    /// Has the files so far put in place beside the work that follows.
    pub fn place_meanwhile(&mut self) -> Result<()> {
        self.finish_placing()?;
        let (sender, receiver) = mpsc::channel();
        let place = move || put_in_place(receiver.recv()?);
        // Without a thread, they only wait for the end of the batch.
        if let Ok(thread) = std::thread::Builder::new().spawn(place) {
            let _ = sender.send(std::mem::take(&mut self.waiting));
            self.placing = Some(thread);
        }
        Ok(())
    }

    fn finish_placing(&mut self) -> Result<()> {
        match self.placing.take().map(JoinHandle::join) {
            Some(Err(panic)) => std::panic::resume_unwind(panic),
            Some(Ok(placed)) => placed,
            None => Ok(()),
        }
    }

    fn place_all(&mut self) -> Result<()> {
        let placed = put_in_place(std::mem::take(&mut self.waiting));
        self.finish_placing().and(placed)
    }

    pub fn write(
        &mut self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if self.waiting.len() == MOST_WAITING {
            self.place_all()?;
        }
        let path = self.folder.place_for(name.as_ref())?;
        self.waiting.push(Replacement::prepare(&path, fill)?);
        Ok(())
    }

    pub fn write_text(&mut self, name: impl AsRef<Path>, text: &str) -> Result<()> {
        self.write(name, |file| file.write_all(text.as_bytes()))
    }

    pub fn write_json(&mut self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
        self.write(name, |file| fill_with_json(file, value))
    }

    /// Writes a small file, unless it has just these bytes already. That spares a sync.
    pub fn refresh(&mut self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.folder.place_for(name.as_ref())?;
        let may_be_same = |old: fs::Metadata| old.is_file() && old.len() == bytes.len() as u64;
        if path.symlink_metadata().is_ok_and(may_be_same)
            && fs::read(&path).is_ok_and(|old| old == bytes)
        {
            return Ok(());
        }
        self.write(name, |file| file.write_all(bytes))
    }

    pub fn refresh_json(&mut self, name: impl AsRef<Path>, value: &impl Serialize) -> Result<()> {
        let mut bytes = Vec::new();
        fill_with_json(&mut bytes, value)?;
        self.refresh(name, &bytes)
    }
}
