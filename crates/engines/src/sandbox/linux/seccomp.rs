//! Filters on the system calls of the calling thread and whatever it starts.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use libc::{c_long, c_ulong, seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// The kernel's `AUDIT_ARCH` number. Another architecture's calls have other numbers.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xC000_003E)
} else if cfg!(target_arch = "aarch64") {
    Some(0xC000_00B7)
} else {
    None
};
const FIRST_X32_CALL: u32 = 0x4000_0000;

pub fn checked(result: c_long) -> io::Result<c_long> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn step(code: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: usize) -> sock_filter {
    step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0)
}

fn answer(action: u32) -> sock_filter {
    step(libc::BPF_RET | libc::BPF_K, action, 0, 0)
}

fn answer_if(value: u32, action: u32) -> [sock_filter; 2] {
    [step(libc::BPF_JMP | libc::BPF_JEQ, value, 0, 1), answer(action)]
}

fn answer_unless(value: u32, action: u32) -> [sock_filter; 2] {
    [step(libc::BPF_JMP | libc::BPF_JEQ, value, 1, 0), answer(action)]
}

fn fail(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno.cast_unsigned()
}

/// Runs `foreign` on the number of another architecture's call, and `body` on that of any other.
fn install(foreign: &[sock_filter], body: &[sock_filter], flags: c_ulong) -> io::Result<c_long> {
    let ours = ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?;
    let number = load(offset_of!(seccomp_data, nr));
    let mut steps = vec![
        load(offset_of!(seccomp_data, arch)),
        step(libc::BPF_JMP | libc::BPF_JEQ, ours, 0, 2),
        number,
        step(libc::BPF_JMP | libc::BPF_JGE, FIRST_X32_CALL, 0, 2 + foreign.len() as u8),
        number,
        step(libc::BPF_ALU | libc::BPF_AND, FIRST_X32_CALL - 1, 0, 0),
    ];
    steps.extend(foreign);
    steps.extend(body);
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // Some kernels would otherwise slow every filtered process to guard it against itself.
    let flags = flags | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: the call takes only integers.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) }.into())?;
    // SAFETY: `program` points to `len` steps, which the kernel copies before it returns.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

/// Allows only sockets that cannot leave the machine. Landlock's own rules would miss UDP.
pub fn deny_network() -> io::Result<()> {
    let allow = libc::SECCOMP_RET_ALLOW;
    // io_uring can open a socket without the `socket` call.
    let mut body = answer_if(libc::SYS_io_uring_setup as u32, fail(libc::ENOSYS)).to_vec();
    body.extend(answer_unless(libc::SYS_socket as u32, allow));
    body.push(load(offset_of!(seccomp_data, args)));
    body.extend(answer_if(libc::AF_UNIX as u32, allow));
    body.extend(answer_if(libc::AF_NETLINK as u32, allow));
    body.push(answer(fail(libc::EACCES)));
    install(&[answer(fail(libc::ENOSYS))], &body, 0).map(drop)
}

/// Makes each of `calls`, and of another architecture's `foreign` ones, wait for an answer from the
/// listener.
pub fn watch(calls: &[c_long], foreign: &[c_long]) -> io::Result<Listener> {
    let ask = |call: &c_long| answer_if(*call as u32, libc::SECCOMP_RET_USER_NOTIF);
    let [body, foreign] = [calls, foreign].map(|calls| {
        Vec::from_iter(calls.iter().flat_map(ask).chain([answer(libc::SECCOMP_RET_ALLOW)]))
    });
    let listen = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // Since Linux 5.19 a signal need not interrupt a call that is being answered.
    let fd = install(&foreign, &body, listen | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| install(&foreign, &body, listen))?;
    // SAFETY: the kernel has just opened this descriptor for us.
    Ok(Listener(unsafe { OwnedFd::from_raw_fd(fd as i32) }))
}

/// Succeeds if a listener can be had and can let a call go on, as since Linux 5.5.
pub fn try_watching() -> io::Result<()> {
    match watch(&[], &[])?.reply(0, Ok(())) {
        // The reply was understood, and only its call is unknown.
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// A system call that waits for its answer.
pub struct Call {
    pub id: u64,
    pub thread: u32,
    pub number: c_long,
    /// Its number is another architecture's.
    pub is_foreign: bool,
    pub arguments: [u64; 6],
}

impl Call {
    /// Up to `length` bytes of the caller's memory.
    pub fn read(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let memory = File::open(format!("/proc/{}/mem", self.thread)).ok()?;
        let mut bytes = vec![0; length];
        let read = memory.read_at(&mut bytes, address).ok()?;
        bytes.truncate(read);
        Some(bytes)
    }
}

pub struct Listener(OwnedFd);

impl Listener {
    /// The next call, if one comes within `patience`. Fails once no process is left to make one.
    pub fn next(&self, patience: Duration) -> io::Result<Option<Call>> {
        let mut ready = [PollFd::new(&self.0, PollFlags::IN)];
        let _ = poll(&mut ready, Timespec::try_from(patience).ok().as_ref());
        if ready[0].revents().contains(PollFlags::HUP) {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if !ready[0].revents().contains(PollFlags::IN) {
            return Ok(None);
        }
        // SAFETY: `seccomp_notif` holds only integers, and the kernel wants it zeroed.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request writes one `seccomp_notif`.
        let status =
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) };
        // It fails when the caller was interrupted in the meantime.
        Ok((status == 0).then(|| Call {
            id: call.id,
            thread: call.pid,
            number: call.data.nr.into(),
            is_foreign: Some(call.data.arch) != ARCHITECTURE
                || call.data.nr.cast_unsigned() >= FIRST_X32_CALL,
            arguments: call.data.args,
        }))
    }

    /// Lets a call go on, or fails it with an error number.
    pub fn reply(&self, id: u64, verdict: Result<(), i32>) -> io::Result<()> {
        let (error, flags) = match verdict {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno, 0),
        };
        let reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        let status =
            unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &reply) };
        checked(status.into()).map(drop)
    }
}
