//! Starting a child in a session of its own, without a fork.
//!
//! The standard library can do that only between fork and exec, and a fork costs time in proportion
//! to omac's memory: more than a short git command takes.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr, c_char, c_int, c_short};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use rustix::process::Pid;

/// `POSIX_SPAWN_SETSID`, which the libc crate lacks for macOS.
const NEW_SESSION: c_int = if cfg!(target_os = "macos") { 0x400 } else { 0x80 };

/// Starts `program` with the arguments, variables and folder of `command`, and with `files` as its
/// descriptors from 0 on. None of `files` may have one of those numbers here.
pub(super) fn in_new_session(
    program: &Path,
    command: &Command,
    files: &[BorrowedFd<'_>],
) -> io::Result<Pid> {
    let text = |text: &OsStr| CString::new(text.as_bytes());
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words = words.map(text).collect::<Result<Vec<_>, _>>()?;
    let set =
        command.get_envs().filter_map(|(name, value)| Some([name, value?].join("=".as_ref())));
    let variables = set.map(|it| text(&it)).collect::<Result<Vec<_>, _>>()?;
    let folder = command.get_current_dir().map(|it| text(it.as_os_str())).transpose()?;
    let program = text(program.as_os_str())?;

    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (mut signals, mut pid) = (MaybeUninit::uninit(), 0);
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    // SAFETY: each structure is set up before its use, stays in place and is destroyed once. The
    // strings, and the lists of them that end in null, outlive the call that reads them.
    unsafe {
        checked(libc::posix_spawn_file_actions_init(actions))?;
        let spawned = checked(libc::posix_spawnattr_init(attributes)).and_then(|()| {
            let mut spawn = || {
                for (number, file) in (0..).zip(files) {
                    checked(libc::posix_spawn_file_actions_adddup2(
                        actions,
                        file.as_raw_fd(),
                        number,
                    ))?;
                }
                if let Some(folder) = &folder {
                    checked(libc::posix_spawn_file_actions_addchdir_np(actions, folder.as_ptr()))?;
                }
                // Rust ignores SIGPIPE, which other programs do not expect.
                libc::sigemptyset(signals.as_mut_ptr());
                libc::sigaddset(signals.as_mut_ptr(), libc::SIGPIPE);
                checked(libc::posix_spawnattr_setsigdefault(attributes, signals.as_ptr()))?;
                let flags = (NEW_SESSION | libc::POSIX_SPAWN_SETSIGDEF as c_int) as c_short;
                checked(libc::posix_spawnattr_setflags(attributes, flags))?;
                let (words, variables) = (pointers(&words), pointers(&variables));
                let (program, words, variables) =
                    (program.as_ptr(), words.as_ptr(), variables.as_ptr());
                checked(libc::posix_spawn(
                    &raw mut pid,
                    program,
                    actions,
                    attributes,
                    words,
                    variables,
                ))
            };
            let spawned = spawn();
            libc::posix_spawnattr_destroy(attributes);
            spawned
        });
        libc::posix_spawn_file_actions_destroy(actions);
        spawned?;
    }
    Pid::from_raw(pid).ok_or_else(|| io::Error::other("the new process has no id"))
}

fn pointers(texts: &[CString]) -> Vec<*mut c_char> {
    texts.iter().map(|it| it.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect()
}

fn checked(code: c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
