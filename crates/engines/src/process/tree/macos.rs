//! What macOS tells about processes. It has no subreaper, so a tree is found by its mark.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use rustix::process::{Pid, getsid};

use super::{Identity, Process};

pub const ADOPTS_ORPHANS: bool = false;

/// Process ids end at 99999.
const MOST_PROCESSES: usize = 100_000;
/// `kern.argmax`, and room for the program's path.
const MOST_ARGUMENT_BYTES: usize = (1 << 20) + 4096;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// Start times are dates here, so the boot does not matter.
pub fn boot() -> String {
    String::new()
}

pub fn pids() -> Vec<i32> {
    let mut pids = vec![0; MOST_PROCESSES];
    let bytes = size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is writable for `bytes` bytes.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids
}

/// `None` for a process that has ended or is another user's.
pub fn process(pid: i32) -> Option<Process> {
    let mut info = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let size = size_of::<libc::proc_bsdinfo>() as c_int;
    // SAFETY: the buffer is writable for `size` bytes, and all zeroes are a valid `proc_bsdinfo`.
    let (written, info) = unsafe {
        let buffer = info.as_mut_ptr().cast();
        (libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, buffer, size), info.assume_init())
    };
    if written != size || info.pbi_status == libc::SZOMB {
        return None;
    }
    let started = info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec;
    let session = getsid(Some(Pid::from_raw(pid)?)).ok()?.as_raw_pid();
    let parent = info.pbi_ppid.cast_signed();
    Some(Process { identity: Identity { pid, started }, parent, session })
}

/// The arguments and variables that a process started with, separated by NUL.
pub fn variables(pid: i32) -> Vec<u8> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut length = 0;
    // SAFETY: `name` has three items, and a null buffer only asks for the length.
    unsafe { libc::sysctl(name.as_mut_ptr(), 3, null_mut(), &mut length, null_mut(), 0) };
    let mut buffer = vec![0; length.min(MOST_ARGUMENT_BYTES)];
    length = buffer.len();
    // SAFETY: `name` has three items, and the buffer is writable for `length` bytes.
    let status = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, buffer.as_mut_ptr().cast(), &mut length, null_mut(), 0)
    };
    buffer.truncate(if status == 0 { length } else { 0 });
    buffer
}

/// Orphans go to launchd, so descent alone would miss them.
pub fn descendants() -> Option<Vec<i32>> {
    None
}
