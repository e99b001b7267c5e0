//! Finds the file that a traced thread means by a path.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::calls::PathArguments;
use super::ptrace::Thread;

/// No path is followed through more links than the kernel follows.
const MOST_LINKS: usize = 40;

/// Whether a link at the end of a path stands for its target.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Followed,
    Meant,
}

/// Where a path leads.
pub struct Destination {
    /// It has no link on its way. What is not there of it stays as it was written.
    pub path: PathBuf,
    /// What is there, if anything.
    pub found: Option<Metadata>,
    /// The links that were followed.
    pub links: Vec<PathBuf>,
}

impl Thread {
    /// The path of one of its open files.
    pub fn open_file(self, descriptor: i32) -> io::Result<PathBuf> {
        fs::read_link(self.entry(&format!("fd/{descriptor}")))
    }

    /// The path that these arguments of its call name, from the root.
    pub fn named_path(self, place: PathArguments, arguments: &[u64]) -> io::Result<PathBuf> {
        let path = self.read_path(arguments[place.path])?;
        // To the tracer, these names mean its own process.
        for (own_name, entry) in [("/proc/self", ""), ("/dev/fd", "fd")] {
            if let Ok(rest) = path.strip_prefix(own_name) {
                return Ok(self.entry(entry).join(rest));
            }
        }
        if path.is_absolute() {
            return Ok(path);
        }

        let folder = match place.folder.map(|argument| arguments[argument] as i32) {
            None | Some(libc::AT_FDCWD) => fs::read_link(self.entry("cwd"))?,
            Some(descriptor) => self.open_file(descriptor)?,
        };
        if path.as_os_str().is_empty() {
            return Ok(folder);
        }
        Ok(folder.join(path))
    }
}

/// Follows an absolute path as the kernel would now.
pub fn follow(path: &Path, last_link: LastLink) -> Destination {
    if let Some(destination) = without_links(path, last_link) {
        return destination;
    }
    step_by_step(path, last_link)
}

/// The quick way, for the usual path that has no link on it.
fn without_links(path: &Path, last_link: LastLink) -> Option<Destination> {
    if path.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    let mut flags = OFlags::PATH | OFlags::CLOEXEC;
    flags.set(OFlags::NOFOLLOW, last_link == LastLink::Meant);
    let no_links = rustix::fs::ResolveFlags::NO_SYMLINKS;

    let found = match rustix::fs::openat2(rustix::fs::CWD, path, flags, Mode::empty(), no_links) {
        Ok(file) => Some(File::from(file).metadata().ok()?),
        Err(rustix::io::Errno::NOENT) => None,
        Err(_) => return None,
    };
    Some(Destination {
        path: path.components().collect(),
        found,
        links: Vec::new(),
    })
}

fn step_by_step(path: &Path, last_link: LastLink) -> Destination {
    let mut destination = Destination {
        path: PathBuf::from("/"),
        found: None,
        links: Vec::new(),
    };
    let mut rest = path.to_owned();

    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else {
            destination.found = destination.path.symlink_metadata().ok();
            return destination;
        };
        let after = parts.as_path().to_owned();

        match part {
            Component::ParentDir => drop(destination.path.pop()),
            Component::CurDir => {}
            _ => destination.path.push(part),
        }
        let is_meant = last_link == LastLink::Meant && after.as_os_str().is_empty();
        match fs::read_link(&destination.path) {
            Ok(target) if !is_meant && destination.links.len() < MOST_LINKS => {
                destination.links.push(destination.path.clone());
                destination.path.pop();
                rest = target.join(after);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                // What lies beyond a missing folder is missing, even if `..` would lead back out.
                let beyond = after.components();
                let names = beyond.take_while(|part| *part != Component::ParentDir);
                destination.path.extend(names);
                return destination;
            }
            _ => rest = after,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_leads_where_the_kernel_takes_it() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("a/b")).unwrap();
        fs::write(root.join("a/b/file"), "").unwrap();
        symlink("a/b", root.join("relative")).unwrap();
        symlink(root.join("a"), root.join("a/b/absolute")).unwrap();
        symlink("nowhere", root.join("a/broken")).unwrap();
        symlink("circle", root.join("circle")).unwrap();

        let names = [
            "a", "b", "file", "relative", "absolute", "broken", "circle", "..", ".",
        ];
        let mut chance = fastrand::Rng::with_seed(1);
        let mut through_links = 0;
        for _ in 0..5000 {
            let mut path = root.clone();
            for _ in 0..chance.usize(1..5) {
                path.push(chance.choice(names).unwrap());
            }
            let Ok(real) = path.canonicalize() else {
                continue;
            };
            let destination = follow(&path, LastLink::Followed);
            assert_eq!(destination.path, real, "{}", path.display());
            assert!(destination.found.is_some(), "{}", path.display());
            through_links += destination.links.len();
        }
        assert!(through_links > 100);

        let missing = follow(&root.join("relative/absolute/broken"), LastLink::Followed);
        assert_eq!(missing.path, root.join("a/nowhere"));
        assert!(missing.found.is_none());
        assert_eq!(missing.links.len(), 3);

        let link = follow(&root.join("relative/absolute"), LastLink::Meant);
        assert_eq!(link.path, root.join("a/b/absolute"));
        assert!(link.found.unwrap().is_symlink());
    }
}
