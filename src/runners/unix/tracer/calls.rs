//! The system calls that are watched, and what their arguments mean.

use std::ffi::c_long;

/// Which arguments of a call name a path.
#[derive(Clone, Copy)]
pub struct PathArguments {
    /// The descriptor of the folder from which it leads. Without one, that is the current folder.
    pub folder: Option<usize>,
    pub path: usize,
}

/// Where an opening call has its flags.
#[derive(Clone, Copy)]
pub enum OpenFlags {
    In(usize),
    /// This argument points to a structure that begins with them.
    Behind(usize),
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    Always(libc::c_int),
}

/// What a watched call does.
#[derive(Clone, Copy)]
pub enum Call {
    Open(PathArguments, OpenFlags),
    Execute(PathArguments),
    /// It asks about a path. `flags` may say that a link is not to be followed, or that the question
    /// is about an open file.
    Look {
        at: PathArguments,
        flags: Option<usize>,
    },
    /// It asks about a path, and does not follow a link there.
    LookAtLink(PathArguments),
    /// It reads the folder whose descriptor is its first argument.
    List,
    /// It makes a folder, a link or a node.
    Make(PathArguments),
    Truncate(PathArguments),
    Remove(PathArguments),
    Move(PathArguments, PathArguments),
    Link(PathArguments, PathArguments),
    /// This argument points to the two descriptors that it makes.
    MakePipe(usize),
    /// It is watched only if it maps a file as code. This argument is the file's descriptor.
    Map(usize),
    Connect,
    Debug,
    /// It is watched only if it makes a thread that no tracer may follow, as a sanitizer does.
    Clone,
}

const fn plain(path: usize) -> PathArguments {
    PathArguments { folder: None, path }
}

const fn at(folder: usize) -> PathArguments {
    PathArguments {
        folder: Some(folder),
        path: folder + 1,
    }
}

const fn look(at: PathArguments, flags: Option<usize>) -> Call {
    Call::Look { at, flags }
}

/// The C library names this call only for some processors.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") {
    264
} else {
    38
};

const OF_EVERY_PROCESSOR: &[(c_long, Call)] = &[
    (libc::SYS_openat, Call::Open(at(0), OpenFlags::In(2))),
    (libc::SYS_openat2, Call::Open(at(0), OpenFlags::Behind(2))),
    (libc::SYS_execve, Call::Execute(plain(0))),
    (libc::SYS_execveat, Call::Execute(at(0))),
    (libc::SYS_newfstatat, look(at(0), Some(3))),
    (libc::SYS_statx, look(at(0), Some(2))),
    (libc::SYS_faccessat, look(at(0), None)),
    (libc::SYS_faccessat2, look(at(0), Some(3))),
    (libc::SYS_chdir, look(plain(0), None)),
    (libc::SYS_readlinkat, Call::LookAtLink(at(0))),
    (libc::SYS_getdents64, Call::List),
    (libc::SYS_mkdirat, Call::Make(at(0))),
    (libc::SYS_mknodat, Call::Make(at(0))),
    (libc::SYS_symlinkat, Call::Make(at(1))),
    (libc::SYS_truncate, Call::Truncate(plain(0))),
    (libc::SYS_unlinkat, Call::Remove(at(0))),
    (RENAMEAT, Call::Move(at(0), at(2))),
    (libc::SYS_renameat2, Call::Move(at(0), at(2))),
    (libc::SYS_linkat, Call::Link(at(0), at(2))),
    (libc::SYS_pipe2, Call::MakePipe(0)),
    (libc::SYS_socketpair, Call::MakePipe(3)),
    (libc::SYS_mmap, Call::Map(4)),
    (libc::SYS_connect, Call::Connect),
    (libc::SYS_ptrace, Call::Debug),
    (libc::SYS_clone, Call::Clone),
];

/// The older forms of those calls, which newer processors never had.
#[cfg(target_arch = "x86_64")]
const OLDER_FORMS: &[(c_long, Call)] = &[
    (libc::SYS_open, Call::Open(plain(0), OpenFlags::In(1))),
    (
        libc::SYS_creat,
        Call::Open(
            plain(0),
            OpenFlags::Always(libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC),
        ),
    ),
    (libc::SYS_stat, look(plain(0), None)),
    (libc::SYS_access, look(plain(0), None)),
    (libc::SYS_lstat, Call::LookAtLink(plain(0))),
    (libc::SYS_readlink, Call::LookAtLink(plain(0))),
    (libc::SYS_getdents, Call::List),
    (libc::SYS_mkdir, Call::Make(plain(0))),
    (libc::SYS_mknod, Call::Make(plain(0))),
    (libc::SYS_symlink, Call::Make(plain(1))),
    (libc::SYS_unlink, Call::Remove(plain(0))),
    (libc::SYS_rmdir, Call::Remove(plain(0))),
    (libc::SYS_rename, Call::Move(plain(0), plain(1))),
    (libc::SYS_link, Call::Link(plain(0), plain(1))),
    (libc::SYS_pipe, Call::MakePipe(0)),
];

#[cfg(not(target_arch = "x86_64"))]
const OLDER_FORMS: &[(c_long, Call)] = &[];

/// Every watched call, with its number.
pub fn watched() -> impl Iterator<Item = (c_long, Call)> {
    OF_EVERY_PROCESSOR.iter().chain(OLDER_FORMS).copied()
}

pub fn with_number(wanted: i64) -> Option<Call> {
    let (_, call) = watched().find(|(number, _)| *number == wanted)?;
    Some(call)
}
