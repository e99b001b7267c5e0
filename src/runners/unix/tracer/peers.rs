//! Finds where the server is that a traced thread connects to.

use std::io;
use std::net::{IpAddr, Ipv6Addr};

use super::ptrace::Thread;
use crate::model::Peer;

const NAME_SERVER_PORT: u16 = 53;
/// The sockets through which the C library looks up users and hosts, or logs.
const SYSTEM_SOCKETS: [&str; 6] = [
    "/var/run/nscd/",
    "/run/nscd/",
    "/run/systemd/",
    "/var/lib/sss/",
    "/run/avahi-daemon/",
    "/dev/log",
];

impl Thread {
    /// The peer that these arguments of `connect` name.
    pub fn peer_of(self, arguments: &[u64]) -> io::Result<Peer> {
        let mut address = [0; size_of::<libc::sockaddr_storage>()];
        let length = address.len().min(arguments[2] as u32 as usize);
        self.read(arguments[1], &mut address[..length])?;
        Ok(peer_at(&address))
    }
}

fn peer_at(address: &[u8; size_of::<libc::sockaddr_storage>()]) -> Peer {
    let family = u16::from_ne_bytes([address[0], address[1]]);
    let port = u16::from_be_bytes([address[2], address[3]]);
    let host = match i32::from(family) {
        libc::AF_UNIX => {
            let is_at = |folder: &&str| address[2..].starts_with(folder.as_bytes());
            return if SYSTEM_SOCKETS.iter().any(is_at) {
                Peer::System
            } else {
                Peer::Local
            };
        }
        libc::AF_INET => IpAddr::from(std::array::from_fn::<u8, 4, _>(|byte| address[4 + byte])),
        libc::AF_INET6 => {
            Ipv6Addr::from(std::array::from_fn::<u8, 16, _>(|byte| address[8 + byte]))
                .to_canonical()
        }
        _ => return Peer::System,
    };

    // Port 0 reaches nobody: the C library only asks for the route to an address that it has found.
    if port == NAME_SERVER_PORT || port == 0 {
        return Peer::System;
    }
    if host.is_loopback() || host.is_unspecified() {
        Peer::Local
    } else {
        Peer::Remote
    }
}
