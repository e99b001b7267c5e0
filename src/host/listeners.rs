//! Finds the servers that a command may depend on, by their addresses or their folders, from what Linux shows under `/proc`.
//!
//! Another system, or another user's server, shows nothing.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::model::{LocalAddress, is_interpreter, path_of, text_of_bytes};

/// The state of a TCP socket that listens, and the flags of a Unix socket that does.
const LISTENING_STATE: &str = "0A";
const LISTENING_FLAGS: &str = "00010000";

fn text_in(file: impl AsRef<Path>) -> String {
    text_of_bytes(&fs::read(file).unwrap_or_default())
}

/// The number of the socket in a line of `/proc/net/tcp`, if that listens on the port.
fn socket_on_port(line: &str, port: u16) -> Option<&str> {
    let fields: Vec<&str> = line.split_whitespace().collect();
    let [_, address, _, LISTENING_STATE, _, _, _, _, _, number, ..] = fields[..] else {
        return None;
    };
    address.ends_with(&format!(":{port:04X}")).then_some(number)
}

/// The number of the socket in a line of `/proc/net/unix`, if that listens under the name.
fn socket_with_name<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let fields = line.strip_suffix(name)?.strip_suffix(' ')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    let [_, _, _, LISTENING_FLAGS, _, _, number] = fields[..] else {
        return None;
    };
    Some(number)
}

/// The sockets that listen at the address, as the descriptors of a process name them.
fn sockets_at(address: &LocalAddress) -> HashSet<PathBuf> {
    let table = match address {
        LocalAddress::Port(_) => text_in("/proc/net/tcp") + &text_in("/proc/net/tcp6"),
        LocalAddress::Name(_) => text_in("/proc/net/unix"),
    };
    let numbers = table.lines().filter_map(|line| match address {
        LocalAddress::Port(port) => socket_on_port(line, *port),
        LocalAddress::Name(name) => socket_with_name(line, name),
    });
    numbers
        .map(|number| format!("socket:[{number}]").into())
        .collect()
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The program of a process, and the script that it was given if that is an interpreter.
fn code_of(process: &Path) -> Vec<PathBuf> {
    let mut files = vec![process.join("exe")];
    let line = text_in(process.join("cmdline"));
    let mut words = line.split('\0');
    if words.next().is_some_and(is_interpreter)
        && let Some(script) = words.find(|word| !word.starts_with('-'))
    {
        files.push(process.join("cwd").join(path_of(script)));
    }
    files
        .iter()
        .filter_map(|file| file.canonicalize().ok())
        .collect()
}

/// The programs and the scripts of the processes that listen at the address.
pub fn code_of_servers_at(address: &LocalAddress) -> Vec<PathBuf> {
    let sockets = sockets_at(address);
    if sockets.is_empty() {
        return Vec::new();
    }
    let listens = |process: &PathBuf| {
        let mut open_files = entries_of(&process.join("fd")).flat_map(fs::read_link);
        open_files.any(|file| sockets.contains(&file))
    };
    let servers = entries_of(Path::new("/proc")).filter(listens);
    servers.flat_map(|process| code_of(&process)).collect()
}

/// The programs and the scripts within this folder that some process is running.
pub fn code_running_in(folder: &Path) -> Vec<PathBuf> {
    let leads_there =
        |link: PathBuf| fs::read_link(link).is_ok_and(|path| path.starts_with(folder));
    let works_there =
        |process: &PathBuf| leads_there(process.join("exe")) || leads_there(process.join("cwd"));
    let processes = entries_of(Path::new("/proc")).filter(works_there);
    let code = processes.flat_map(|process| code_of(&process));
    code.filter(|file| file.starts_with(folder)).collect()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::net::TcpListener;
    use std::os::unix::net::UnixListener;

    use super::*;
    use crate::model::text_of;

    #[test]
    fn a_server_is_found_by_its_port_or_its_name() {
        let own = std::env::current_exe().unwrap();
        let by_port = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = LocalAddress::Port(by_port.local_addr().unwrap().port());
        assert!(code_of_servers_at(&port).contains(&own));

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a socket");
        let name = LocalAddress::Name(text_of(&path));
        assert!(code_of_servers_at(&name).is_empty());
        let _by_name = UnixListener::bind(&path).unwrap();
        assert!(code_of_servers_at(&name).contains(&own));
    }
}
