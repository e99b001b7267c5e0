//! Job Objects, which hold a command and all that it starts. Closing one ends them, so a dead launcher leaves nothing.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::path::Path;
use std::process::Child;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation, OpenJobObjectW, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};

use super::{checked, wide};
use crate::runners::protocol::{SERVICE_SLOTS, Usage};

/// `JOB_OBJECT_QUERY | JOB_OBJECT_TERMINATE`.
const QUERY_AND_TERMINATE: u32 = 0x4 | 0x8;
/// A process is still counted for a moment after its exit can be seen.
const SETTLING: Duration = Duration::from_millis(100);
const ENDING: Duration = Duration::from_secs(12);

/// Whether a process may ask to leave the job, as some daemons do.
#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    Allowed,
    Forbidden,
}

pub struct JobObject(OwnedHandle);

/// # Safety
/// `T` must be the structure that belongs to `class`.
unsafe fn query<T: Default>(job: HANDLE, class: JOBOBJECTINFOCLASS) -> io::Result<T> {
    let mut answer = T::default();
    // SAFETY: the buffer has the size that is passed, and the caller vouches for its layout.
    checked(unsafe {
        QueryInformationJobObject(job, class, (&raw mut answer).cast(), size_of::<T>() as u32, null_mut())
    })?;
    Ok(answer)
}

fn limits(job: HANDLE) -> io::Result<JOBOBJECT_EXTENDED_LIMIT_INFORMATION> {
    // SAFETY: the structure belongs to the class.
    unsafe { query(job, JobObjectExtendedLimitInformation) }
}

/// Whether this process is in a job that lets its children out.
pub fn may_leave_own_job() -> bool {
    limits(null_mut()).is_ok_and(|own| own.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0)
}

impl JobObject {
    pub fn create(name: Option<String>, escape: Escape) -> io::Result<Self> {
        let name = name.map(wide);
        // SAFETY: the name is null or ends in a null, and nothing else owns the new handle.
        let handle = unsafe {
            HandleOrNull::from_raw_handle(CreateJobObjectW(null(), name.as_ref().map_or(null(), Vec::as_ptr)))
        };
        let job_object = Self(handle.try_into().map_err(|_| io::Error::last_os_error())?);
        let breakaway = if escape == Escape::Allowed { JOB_OBJECT_LIMIT_BREAKAWAY_OK } else { 0 };
        job_object.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | breakaway)?;
        Ok(job_object)
    }

    fn open(name: &str) -> Option<Self> {
        // SAFETY: the name ends in a null, and nothing else owns the new handle.
        let handle =
            unsafe { HandleOrNull::from_raw_handle(OpenJobObjectW(QUERY_AND_TERMINATE, 0, wide(name).as_ptr())) };
        handle.try_into().ok().map(Self)
    }

    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the structure belongs to the class, and has the size that is passed.
        checked(unsafe { SetInformationJobObject(self.0.as_raw_handle(), class, (&raw const limits).cast(), size) })
    }

    fn accounts(&self) -> io::Result<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        // SAFETY: the structure belongs to the class.
        unsafe { query(self.0.as_raw_handle(), JobObjectBasicAccountingInformation) }
    }

    pub fn adopt(&self, process: &Child) -> io::Result<()> {
        // SAFETY: both handles are open for as long as their owners are borrowed.
        checked(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle()) })
    }

    /// Lets what is still running outlive this handle.
    pub fn release(&self) -> io::Result<()> {
        self.limit(JOB_OBJECT_LIMIT_BREAKAWAY_OK)
    }

    fn empties_within(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.accounts().is_ok_and(|accounts| accounts.ActiveProcesses > 0) {
            if start.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }

    /// Whether anything is left, now that the command itself has exited.
    pub fn lingers(&self) -> bool {
        !self.empties_within(SETTLING)
    }

    /// Ends every process at once. Windows has no signal that would ask them first.
    pub fn end(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        checked(unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) })?;
        if self.empties_within(ENDING) { Ok(()) } else { Err(io::Error::other("a process cannot be ended")) }
    }

    pub fn usage(&self) -> Usage {
        let peak = limits(self.0.as_raw_handle()).map_or(0, |limits| limits.PeakProcessMemoryUsed as u64);
        // Every process uses memory, so a job that shows none keeps no accounts, as under Wine.
        let Some(accounts) = self.accounts().ok().filter(|_| peak > 0) else { return Usage::default() };
        let time = |ticks: i64| u64::try_from(ticks).ok().map(|ticks| Duration::from_nanos(ticks * 100));
        Usage { user: time(accounts.TotalUserTime), system: time(accounts.TotalKernelTime), peak_rss: Some(peak) }
    }
}

/// The number in the names of a run's service jobs. It is kept in a file, so that another process can find them.
#[derive(Clone, Copy)]
pub struct Record(u128);

impl Record {
    pub fn create(path: &Path) -> io::Result<Self> {
        let number = fastrand::u128(..);
        File::create_new(path)?.write_all(&number.to_le_bytes())?;
        Ok(Self(number))
    }

    pub fn job_name(self, slot: usize) -> String {
        format!("benchgate-{:032x}-{slot}", self.0)
    }
}

/// Ends the services of these slots. Other commands need no help: their jobs ended with the launcher.
pub fn end_recorded(path: &Path, slots: Range<usize>) -> io::Result<()> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes?,
    };
    // A short file is from a launcher that died before it started anything.
    let Some(record) = bytes.first_chunk().map(|number| Record(u128::from_le_bytes(*number))) else { return Ok(()) };
    let services = slots.filter(|slot| SERVICE_SLOTS.contains(slot));
    services.filter_map(|slot| JobObject::open(&record.job_name(slot))).try_for_each(|job_object| job_object.end())
}
