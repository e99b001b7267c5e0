//! Drains a command's output on threads, which are started before the clock is.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use windows_sys::Win32::Foundation::{ERROR_OPERATION_ABORTED, HANDLE, WAIT_FAILED, WAIT_OBJECT_0};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Pipes::CreatePipe;
use windows_sys::Win32::System::Threading::{
    CreateEventW, INFINITE, SetEvent, WaitForMultipleObjects,
};

use super::calls::checked;
use crate::runners::capture::Capture;
use crate::runners::limits::TAIL_BYTES;
use crate::runners::protocol::End;

/// No pipe holds more than this many reads. A daemon may go on writing for ever.
const LAST_READS: u32 = 32;

/// An event that wakes the thread that waits for a process.
#[derive(Clone)]
pub struct Bell(Arc<OwnedHandle>);

impl Bell {
    pub fn new() -> io::Result<Self> {
        // SAFETY: every pointer may be null, and nothing else owns the new handle.
        let event = unsafe { HandleOrNull::from_raw_handle(CreateEventW(null(), 0, 0, null())) };
        let event = OwnedHandle::try_from(event).map_err(|_| io::Error::last_os_error())?;
        Ok(Self(Arc::new(event)))
    }

    pub fn ring(&self) {
        // SAFETY: the handle is an open event.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }

    /// Whether the process exited before the bell rang or the time ran out.
    pub fn wait_for(&self, process: HANDLE, limit: Duration) -> io::Result<bool> {
        let milliseconds = (limit.as_millis() + 1).min(u128::from(INFINITE - 1)) as u32;
        let handles = [process, self.0.as_raw_handle()];
        // SAFETY: the list has the length that is passed. A bad handle only makes the call fail.
        match unsafe { WaitForMultipleObjects(2, handles.as_ptr(), 0, milliseconds) } {
            WAIT_FAILED => Err(io::Error::last_os_error()),
            woken_by => Ok(woken_by == WAIT_OBJECT_0),
        }
    }
}

/// What a drain shares with its thread.
struct Shared {
    reader: PipeReader,
    command_ended: AtomicBool,
    failure: OnceLock<End>,
}

/// A pipe from a command, which a thread of its own empties.
pub struct Drain {
    shared: Arc<Shared>,
    captured: Receiver<Capture>,
}

impl Shared {
    /// Reads until the pipe closes, or until the command has ended and its output must have been
    /// read.
    fn fill(&self, capture: &mut Capture, buffer: &mut [u8], bell: &Bell) {
        let mut reads_left = LAST_READS;
        while reads_left > 0
            && let Ok(count @ 1..) = (&self.reader).read(buffer)
        {
            if let Err(failure) = capture.take(&buffer[..count]) {
                self.failure.get_or_init(|| failure);
                bell.ring();
                return;
            }
            if self.command_ended.load(Ordering::Relaxed) {
                reads_left -= 1;
            }
        }
    }

    /// Throws away all further output, as a daemon that still holds the pipe must not block on it.
    fn discard_rest(&self) {
        while let Err(error) = io::copy(&mut &self.reader, &mut io::sink()) {
            // `Drain::finish` may cancel a read here too.
            if error.raw_os_error() != Some(ERROR_OPERATION_ABORTED as i32) {
                return;
            }
        }
    }
}

/// A pipe with a larger buffer. The default of 4 KiB would make a fast writer wait for this
/// process.
fn roomy_pipe() -> io::Result<(PipeReader, PipeWriter)> {
    let mut reader = null_mut();
    let mut writer = null_mut();
    // SAFETY: the outputs are valid, and on success they are two handles that nothing else owns.
    unsafe {
        checked(CreatePipe(
            &mut reader,
            &mut writer,
            null(),
            TAIL_BYTES as u32,
        ))?;
        Ok((
            PipeReader::from_raw_handle(reader),
            PipeWriter::from_raw_handle(writer),
        ))
    }
}

impl Drain {
    /// A pipe that is being drained, and its write end.
    pub fn open(mut capture: Capture, bell: &Bell) -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = roomy_pipe()?;
        let shared = Arc::new(Shared {
            reader,
            command_ended: AtomicBool::new(false),
            failure: OnceLock::new(),
        });
        let threads_share = Arc::clone(&shared);
        let bell = bell.clone();
        let (sender, captured) = mpsc::channel();
        let (announce, running) = mpsc::channel::<()>();
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; TAIL_BYTES];
            drop(announce);
            threads_share.fill(&mut capture, &mut buffer, &bell);
            capture.finish();
            // Nobody waits for the capture if the command could not be prepared.
            let _ = sender.send(capture);
            threads_share.discard_rest();
        })?;
        // This wait ends when the thread is up, so that the thread's start is not on the clock.
        let _ = running.recv();
        Ok((Self { shared, captured }, writer))
    }

    /// Why the output could not be kept.
    pub fn failure(&self) -> Option<End> {
        self.shared.failure.get().cloned()
    }

    /// Takes what an ended command wrote, without waiting for others that hold the pipe.
    pub fn finish(self) -> (Capture, Option<End>) {
        self.shared.command_ended.store(true, Ordering::Relaxed);
        loop {
            let received = self.captured.recv_timeout(Duration::from_millis(2));
            if !matches!(received, Err(RecvTimeoutError::Timeout)) {
                return (received.unwrap_or_default(), self.failure());
            }
            // SAFETY: the handle is open. Only a read that waits on an empty pipe is cancelled, so
            // nothing is lost.
            unsafe { CancelIoEx(self.shared.reader.as_raw_handle(), null()) };
        }
    }
}
