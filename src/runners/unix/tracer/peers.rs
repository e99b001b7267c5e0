//! Finds where the server is that a traced thread connects to.

use std::io;
use std::net::{IpAddr, Ipv6Addr};

use super::ptrace::Thread;
use crate::model::{LocalAddress, Peer, text_of_bytes};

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
    /// The peer that these arguments of `connect` name, and its address if it is on this machine.
    pub fn peer_of(self, arguments: &[u64]) -> io::Result<(Peer, Option<LocalAddress>)> {
        let mut address = [0; size_of::<libc::sockaddr_storage>()];
        let length = address.len().min(arguments[2] as u32 as usize);
        self.read(arguments[1], &mut address[..length])?;
        match peer_at(&address) {
            Peer::Local => Ok((Peer::Local, local_address(&address))),
            peer => Ok((peer, None)),
        }
    }
}

/// A relative path has none, as it leads into the side's own copy.
fn local_address(address: &[u8]) -> Option<LocalAddress> {
    let family = u16::from_ne_bytes([address[0], address[1]]);
    if i32::from(family) != libc::AF_UNIX {
        return Some(LocalAddress::Port(u16::from_be_bytes([
            address[2], address[3],
        ])));
    }
    let name = text_of_bytes(address[3..].split(|byte| *byte == 0).next()?);
    match address[2] {
        0 => Some(LocalAddress::Name(format!("@{name}"))),
        b'/' => Some(LocalAddress::Name(format!("/{name}"))),
        _ => None,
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
