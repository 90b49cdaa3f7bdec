//! Answers the system calls that take a port, those that change a file behind Landlock's back, and
//! those that make a hard link.
//!
//! A caller could swap an argument between the answer and the call. This stops mistakes, and is
//! no barrier to a program that is written to get past it.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr};
use std::fs;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use libc::c_long;

use super::seccomp::{self, Call, Listener};
use crate::sandbox::Ports;
use crate::sandbox::policy::{Access, Policy};

/// The time that a server has between binding a port and listening on it.
const QUIET: Duration = Duration::from_secs(1);

/// How a call names its file.
#[derive(Clone, Copy)]
enum Naming {
    Descriptor,
    /// A path, with the flags that the call implies.
    #[cfg(target_arch = "x86_64")]
    Path(i32),
    /// A folder and a path, and which argument holds the flags.
    At(Option<usize>),
}

const FCHMODAT2: c_long = 452;

const FILE_CALLS: &[(c_long, Naming)] = &[
    (libc::SYS_fchmod, Naming::Descriptor),
    (libc::SYS_fchown, Naming::Descriptor),
    (libc::SYS_fchmodat, Naming::At(None)),
    (FCHMODAT2, Naming::At(Some(3))),
    (libc::SYS_fchownat, Naming::At(Some(4))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chmod, Naming::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_chown, Naming::Path(0)),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_lchown, Naming::Path(libc::AT_SYMLINK_NOFOLLOW)),
];

/// The calls that make a hard link, or allow that without a further call.
const LINKING: &[c_long] = &[
    libc::SYS_linkat,
    libc::SYS_io_uring_setup,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_link,
];
/// The same for 32-bit programs: x86 and Arm, and x32.
const FOREIGN_LINKING: &[c_long] = &[9, 303, 330, 425, 86, 265];

pub struct Watcher {
    pub ports: Option<Arc<Ports>>,
    /// Set if changes of mode and owner must be held to it.
    pub policy: Option<Policy>,
    /// Where the command runs.
    pub folder: PathBuf,
}

impl Watcher {
    /// Has the calls of this thread, and of whatever it starts, wait for an answer.
    pub fn listen(&self) -> io::Result<Listener> {
        let mut calls = LINKING.to_vec();
        if let Some(ports) = &self.ports {
            calls.push(libc::SYS_bind);
            calls.extend(ports.until_the_end().then_some(libc::SYS_connect));
        }
        if self.policy.is_some() {
            calls.extend(FILE_CALLS.iter().map(|(number, _)| number));
        }
        seccomp::watch(&calls, FOREIGN_LINKING)
    }

    /// Touches the folder. Whoever watches it for changes would miss a write through a hard link,
    /// and now looks at every file.
    pub fn warn_of_link(&self) {
        let mode = self.folder.metadata().map(|it| it.permissions());
        let _ = mode.and_then(|mode| fs::set_permissions(&self.folder, mode));
    }

    pub fn serve(&self, listener: &Listener) {
        while let Ok(call) = listener.next(QUIET) {
            match (call, &self.ports) {
                // The reply fails only if the caller has gone.
                (Some(call), _) => drop(listener.reply(call.id, self.judge(&call))),
                (None, Some(ports)) if !ports.until_the_end() => ports.release_idle(listening),
                (None, _) => {}
            }
        }
    }

    fn judge(&self, call: &Call) -> Result<(), i32> {
        if call.is_foreign || LINKING.contains(&call.number) {
            self.warn_of_link();
            return Ok(());
        }
        if let Some((_, naming)) = FILE_CALLS.iter().find(|(number, _)| *number == call.number) {
            let access = self.policy.as_ref().zip(file(call, *naming));
            return match access {
                Some((policy, file)) if !may_change(policy, &file) => Err(libc::EPERM),
                _ => Ok(()),
            };
        }
        let address = address(call).filter(|address| address.port() != 0);
        let Some((ports, address)) = self.ports.as_ref().zip(address) else { return Ok(()) };
        match call.number {
            libc::SYS_bind if !ports.bind(address.port()) => Err(libc::EADDRINUSE),
            libc::SYS_connect if is_local(address.ip()) && !ports.connect(address.port()) => {
                Err(libc::ECONNREFUSED)
            }
            _ => Ok(()),
        }
    }
}

fn may_change(policy: &Policy, file: &Path) -> bool {
    policy.access(file) == Access::Write || file.starts_with("/dev/pts")
}

/// The existing file that a call names. A pipe or the like has no path and gives `None`.
fn file(call: &Call, naming: Naming) -> Option<PathBuf> {
    let [first, second, ..] = call.arguments;
    let (folder, path, flags) = match naming {
        Naming::Descriptor => (first as i32, None, 0),
        #[cfg(target_arch = "x86_64")]
        Naming::Path(flags) => (libc::AT_FDCWD, Some(first), flags),
        Naming::At(flags) => {
            (first as i32, Some(second), flags.map_or(0, |at| call.arguments[at] as i32))
        }
    };
    let caller = PathBuf::from(format!("/proc/{}", call.thread));
    let mut file =
        caller.join(if folder == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{folder}") });
    if let Some(address) = path {
        let bytes = call.read(address, libc::PATH_MAX as usize)?;
        let path =
            Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes).ok()?.to_bytes()));
        match path.strip_prefix("/proc/self") {
            Ok(rest) => file = caller.join(rest),
            Err(_) if path.as_os_str().is_empty() => {}
            Err(_) => file.push(path),
        }
        if flags & libc::AT_SYMLINK_NOFOLLOW != 0 && file.is_symlink() && bytes[0] != 0 {
            return Some(fs::canonicalize(file.parent()?).ok()?.join(file.file_name()?));
        }
    }
    fs::canonicalize(file).ok()
}

/// The internet address given to `bind` or `connect`.
fn address(call: &Call) -> Option<SocketAddr> {
    let bytes = call.read(call.arguments[1], size_of::<libc::sockaddr_in6>())?;
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let ip = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(ip.to_canonical(), u16::from_be_bytes(*port)))
}

/// Only an address of this machine can be bound.
fn is_local(ip: IpAddr) -> bool {
    ip.is_loopback() || UdpSocket::bind((ip, 0)).is_ok()
}

/// The TCP ports that anything listens on.
fn listening() -> BTreeSet<u16> {
    let port = |row: &str| match row.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        [_, local, _, "0A"] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(fs::read_to_string);
    tables.iter().flatten().flat_map(|table| table.lines().filter_map(port)).collect()
}
