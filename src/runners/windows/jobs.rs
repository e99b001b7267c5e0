//! Job Objects, which hold a command and all that it starts. Closing one ends them, so a dead
//! launcher leaves nothing.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::process::Child;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectBasicAndIoAccountingInformation, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, OpenJobObjectW, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};

use super::calls::{checked, wide};
use crate::runners::protocol::Usage;

/// `JOB_OBJECT_QUERY | JOB_OBJECT_TERMINATE`.
const QUERY_AND_TERMINATE: u32 = 0x4 | 0x8;
/// A process is still counted for a moment after its exit can be seen.
const SETTLING: Duration = Duration::from_millis(100);
/// How long the processes of a job that was ended get to disappear.
const ENDING: Duration = Duration::from_secs(12);

/// Whether a process may ask to leave the job, as some daemons do.
#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    Allowed,
    Forbidden,
}

/// An open handle to a Job Object.
pub struct JobObject(OwnedHandle);

/// Asks Windows for one class of facts about a job.
///
/// # Safety
/// `T` must be the structure that belongs to `class`.
unsafe fn information<T: Default>(job: HANDLE, class: JOBOBJECTINFOCLASS) -> io::Result<T> {
    let mut answer = T::default();
    let buffer = (&raw mut answer).cast();
    let size = size_of::<T>() as u32;
    // SAFETY: the buffer has the size that is passed, and the caller vouches for its layout.
    checked(unsafe { QueryInformationJobObject(job, class, buffer, size, null_mut()) })?;
    Ok(answer)
}

fn limits(job: HANDLE) -> io::Result<JOBOBJECT_EXTENDED_LIMIT_INFORMATION> {
    // SAFETY: the structure belongs to the class.
    unsafe { information(job, JobObjectExtendedLimitInformation) }
}

/// Whether this process is in a job that lets its children out.
pub fn may_leave_own_job() -> bool {
    let Ok(own) = limits(null_mut()) else {
        return false;
    };
    own.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0
}

/// A time in Windows' ticks of 100 nanoseconds.
fn duration_of(ticks: i64) -> Option<Duration> {
    let ticks = u64::try_from(ticks).ok()?;
    Some(Duration::from_nanos(ticks * 100))
}

impl JobObject {
    /// Makes a job whose processes end when its last handle closes. A name lets another process
    /// find it.
    pub fn create(name: Option<String>, escape: Escape) -> io::Result<Self> {
        let name = name.map(wide);
        let name_pointer = name.as_ref().map_or(null(), Vec::as_ptr);
        // SAFETY: the name is null or ends in a null, and nothing else owns the new handle.
        let handle =
            unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), name_pointer)) };
        let job_object = Self(handle.try_into().map_err(|_| io::Error::last_os_error())?);
        let breakaway = match escape {
            Escape::Allowed => JOB_OBJECT_LIMIT_BREAKAWAY_OK,
            Escape::Forbidden => 0,
        };
        job_object.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | breakaway)?;
        Ok(job_object)
    }

    /// Opens the job of this name, if it still exists.
    pub fn open(name: &str) -> Option<Self> {
        let name = wide(name);
        // SAFETY: the name ends in a null, and nothing else owns the new handle.
        let handle = unsafe {
            HandleOrNull::from_raw_handle(OpenJobObjectW(QUERY_AND_TERMINATE, 0, name.as_ptr()))
        };
        handle.try_into().ok().map(Self)
    }

    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let class = JobObjectExtendedLimitInformation;
        let buffer = (&raw const limits).cast();
        let size = size_of_val(&limits) as u32;
        // SAFETY: the structure belongs to the class, and has the size that is passed.
        checked(unsafe { SetInformationJobObject(self.0.as_raw_handle(), class, buffer, size) })
    }

    fn accounts(&self) -> io::Result<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        // SAFETY: the structure belongs to the class.
        unsafe { information(self.0.as_raw_handle(), JobObjectBasicAccountingInformation) }
    }

    /// Puts a process in the job, and with it all that it starts later.
    pub fn adopt(&self, process: &Child) -> io::Result<()> {
        // SAFETY: both handles are open for as long as their owners are borrowed.
        checked(unsafe {
            AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle())
        })
    }

    /// Lets what is still running outlive this handle.
    pub fn release(&self) -> io::Result<()> {
        self.limit(JOB_OBJECT_LIMIT_BREAKAWAY_OK)
    }

    fn empties_within(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while !self.is_empty() {
            if start.elapsed() > patience {
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        true
    }

    /// Whether no process is left. A job that cannot be asked counts as empty.
    pub fn is_empty(&self) -> bool {
        match self.accounts() {
            Ok(accounts) => accounts.ActiveProcesses == 0,
            Err(_) => true,
        }
    }

    /// The ids of the job's processes, or of the first of them if there are very many.
    pub fn process_ids(&self) -> Vec<u32> {
        #[repr(C)]
        #[derive(Default)]
        struct List {
            assigned: u32,
            listed: u32,
            ids: [usize; 32],
        }
        let mut list = List::default();
        let class = JobObjectBasicProcessIdList;
        let buffer = (&raw mut list).cast();
        let size = size_of::<List>() as u32;
        // SAFETY: this is the layout of the class, with the size that is passed. A list that is too
        // short makes the call fail, but is still filled.
        unsafe {
            QueryInformationJobObject(self.0.as_raw_handle(), class, buffer, size, null_mut())
        };
        list.ids
            .iter()
            .take(list.listed as usize)
            .map(|id| *id as u32)
            .collect()
    }

    /// Whether anything is left, now that the command itself has exited.
    pub fn lingers(&self) -> bool {
        !self.empties_within(SETTLING)
    }

    /// Ends every process at once. Windows has no signal that would ask them first.
    pub fn end(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        checked(unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) })?;
        if self.empties_within(ENDING) {
            Ok(())
        } else {
            Err(io::Error::other("a process cannot be ended"))
        }
    }

    /// The most memory that the job's processes have had committed together.
    pub fn peak_memory(&self) -> Option<u64> {
        let limits = limits(self.0.as_raw_handle()).ok()?;
        let peak = limits.PeakJobMemoryUsed as u64;
        (peak > 0).then_some(peak)
    }

    /// What the job's processes have used together.
    pub fn usage(&self) -> Usage {
        let peak =
            limits(self.0.as_raw_handle()).map_or(0, |limits| limits.PeakProcessMemoryUsed as u64);
        let Ok(accounts) = self.accounts() else {
            return Usage::default();
        };
        // Every process uses memory, so a job that shows none keeps no accounts, as under Wine.
        if peak == 0 {
            return Usage::default();
        }
        // SAFETY: the structure belongs to the class.
        let transfers: io::Result<JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION> = unsafe {
            information(
                self.0.as_raw_handle(),
                JobObjectBasicAndIoAccountingInformation,
            )
        };
        let transfers = transfers.ok().map(|accounts| accounts.IoInfo);
        Usage {
            user: duration_of(accounts.TotalUserTime),
            system: duration_of(accounts.TotalKernelTime),
            peak_rss: Some(peak),
            page_faults: Some(accounts.TotalPageFaultCount.into()),
            context_switches: None,
            read_bytes: transfers.map(|transfers| transfers.ReadTransferCount),
            written_bytes: transfers.map(|transfers| transfers.WriteTransferCount),
        }
    }
}
