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
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_BASIC_ACCOUNTING_INFORMATION,
    JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION,
    JOBOBJECTINFOCLASS, JobObjectBasicAccountingInformation,
    JobObjectBasicAndIoAccountingInformation, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, OpenJobObjectW, QueryInformationJobObject,
    SetInformationJobObject, TerminateJobObject,
};

use super::{checked, wide};
use crate::model::LeftProcess;
use crate::runners::protocol::{SERVICE_SLOTS, Usage};

/// The jobs of steps are named after these, for as long as a process is left in them.
pub const STEP_SLOTS: Range<usize> = SERVICE_SLOTS.end..2 * SERVICE_SLOTS.end;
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
        QueryInformationJobObject(
            job,
            class,
            (&raw mut answer).cast(),
            size_of::<T>() as u32,
            null_mut(),
        )
    })?;
    Ok(answer)
}

fn limits(job: HANDLE) -> io::Result<JOBOBJECT_EXTENDED_LIMIT_INFORMATION> {
    // SAFETY: the structure belongs to the class.
    unsafe { query(job, JobObjectExtendedLimitInformation) }
}

/// Whether this process is in a job that lets its children out.
pub fn may_leave_own_job() -> bool {
    limits(null_mut())
        .is_ok_and(|own| own.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_BREAKAWAY_OK != 0)
}

impl JobObject {
    pub fn create(name: Option<String>, escape: Escape) -> io::Result<Self> {
        let name = name.map(wide);
        // SAFETY: the name is null or ends in a null, and nothing else owns the new handle.
        let handle = unsafe {
            HandleOrNull::from_raw_handle(CreateJobObjectW(
                null(),
                name.as_ref().map_or(null(), Vec::as_ptr),
            ))
        };
        let job_object = Self(handle.try_into().map_err(|_| io::Error::last_os_error())?);
        let breakaway = if escape == Escape::Allowed {
            JOB_OBJECT_LIMIT_BREAKAWAY_OK
        } else {
            0
        };
        job_object.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | breakaway)?;
        Ok(job_object)
    }

    fn open(name: &str) -> Option<Self> {
        // SAFETY: the name ends in a null, and nothing else owns the new handle.
        let handle = unsafe {
            HandleOrNull::from_raw_handle(OpenJobObjectW(
                QUERY_AND_TERMINATE,
                0,
                wide(name).as_ptr(),
            ))
        };
        handle.try_into().ok().map(Self)
    }

    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (class, size) = (
            JobObjectExtendedLimitInformation,
            size_of_val(&limits) as u32,
        );
        // SAFETY: the structure belongs to the class, and has the size that is passed.
        checked(unsafe {
            SetInformationJobObject(
                self.0.as_raw_handle(),
                class,
                (&raw const limits).cast(),
                size,
            )
        })
    }

    fn accounts(&self) -> io::Result<JOBOBJECT_BASIC_ACCOUNTING_INFORMATION> {
        // SAFETY: the structure belongs to the class.
        unsafe { query(self.0.as_raw_handle(), JobObjectBasicAccountingInformation) }
    }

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

    pub fn is_empty(&self) -> bool {
        !self
            .accounts()
            .is_ok_and(|accounts| accounts.ActiveProcesses > 0)
    }

    /// The first of its processes, if there are very many.
    fn process_ids(&self) -> Vec<u32> {
        #[repr(C)]
        #[derive(Default)]
        struct List {
            assigned: u32,
            listed: u32,
            ids: [usize; 32],
        }
        let mut list = List::default();
        let (class, size) = (JobObjectBasicProcessIdList, size_of::<List>() as u32);
        // SAFETY: this is the layout of the class, with the size that is passed. A list that is too short makes the
        // call fail, but is still filled.
        unsafe {
            QueryInformationJobObject(
                self.0.as_raw_handle(),
                class,
                (&raw mut list).cast(),
                size,
                null_mut(),
            )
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

    /// The most memory that its processes have had committed together.
    pub fn peak_memory(&self) -> Option<u64> {
        limits(self.0.as_raw_handle())
            .ok()
            .map(|limits| limits.PeakJobMemoryUsed as u64)
            .filter(|peak| *peak > 0)
    }

    pub fn usage(&self) -> Usage {
        let peak =
            limits(self.0.as_raw_handle()).map_or(0, |limits| limits.PeakProcessMemoryUsed as u64);
        // Every process uses memory, so a job that shows none keeps no accounts, as under Wine.
        let Some(accounts) = self.accounts().ok().filter(|_| peak > 0) else {
            return Usage::default();
        };
        let time = |ticks: i64| {
            u64::try_from(ticks)
                .ok()
                .map(|ticks| Duration::from_nanos(ticks * 100))
        };
        // SAFETY: the structure belongs to the class.
        let transfers: io::Result<JOBOBJECT_BASIC_AND_IO_ACCOUNTING_INFORMATION> = unsafe {
            query(
                self.0.as_raw_handle(),
                JobObjectBasicAndIoAccountingInformation,
            )
        };
        let transfers = transfers.ok().map(|accounts| accounts.IoInfo);
        Usage {
            user: time(accounts.TotalUserTime),
            system: time(accounts.TotalKernelTime),
            peak_rss: Some(peak),
            page_faults: Some(accounts.TotalPageFaultCount.into()),
            context_switches: None,
            read_bytes: transfers.map(|transfers| transfers.ReadTransferCount),
            written_bytes: transfers.map(|transfers| transfers.WriteTransferCount),
        }
    }
}

/// The number in the names of a launcher's jobs. It is kept in a file, so that another process can find them.
#[derive(Clone, Copy)]
pub struct Record(u128);

impl Record {
    pub fn new() -> Self {
        Self(fastrand::u128(..))
    }

    pub fn add_to(self, path: &Path) -> io::Result<()> {
        File::options()
            .create(true)
            .append(true)
            .open(path)?
            .write_all(&self.0.to_le_bytes())
    }

    pub fn job_name(self, slot: usize) -> String {
        format!("benchgate-{:032x}-{slot}", self.0)
    }
}

/// The jobs of these slots that still exist, of every launcher that the file names.
fn recorded_jobs(path: &Path, slots: Range<usize>) -> io::Result<Vec<JobObject>> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let records = bytes
        .as_chunks()
        .0
        .iter()
        .map(|number| Record(u128::from_le_bytes(*number)));
    let names = records.flat_map(|record| slots.clone().map(move |slot| record.job_name(slot)));
    Ok(names.filter_map(|name| JobObject::open(&name)).collect())
}

/// Ends the services of these slots. Other commands need no help: their jobs ended with the launcher.
pub fn end_recorded(path: &Path, slots: Range<usize>) -> io::Result<()> {
    let services = slots.start.max(SERVICE_SLOTS.start)..slots.end.min(SERVICE_SLOTS.end);
    recorded_jobs(path, services)?
        .iter()
        .try_for_each(JobObject::end)
}

/// The processes that steps have left, and that are still running.
pub fn left_running(path: &Path) -> Vec<LeftProcess> {
    let jobs = recorded_jobs(path, STEP_SLOTS).unwrap_or_default();
    let ids = jobs
        .iter()
        .filter(|job_object| job_object.lingers())
        .flat_map(JobObject::process_ids);
    let ids = Vec::from_iter(ids.map(sysinfo::Pid::from_u32));
    let Some(mut system) = (!ids.is_empty())
        .then(|| sysinfo::System::new().ok())
        .flatten()
    else {
        return Vec::new();
    };
    let facts = sysinfo::ProcessRefreshKind::nothing();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&ids), true, facts);
    let name = |id| {
        system
            .process(id)
            .map(|process| process.name().to_string_lossy().into_owned())
    };
    ids.iter()
        .map(|id| LeftProcess {
            pid: id.as_u32(),
            name: name(*id).unwrap_or_default(),
        })
        .collect()
}
