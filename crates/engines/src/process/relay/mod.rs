//! Stands between a check and its `cargo test` or `go test`, inside the check's sandbox.
//!
//! These runners name their tests only when told to print more. The relay asks for that, notes the
//! tests for omac, and passes on what the runner would have printed, and its exit status.

mod dialect;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use omac_evidence::report::Part;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::dialect::Dialect;

/// The argument that makes a program a relay. The probes' folder and the command follow it.
pub(super) const RELAY: &str = "--omac-relay";

const CHUNK: usize = 64 << 10;
/// A line is dealt with when it has grown to this, whether it has ended or not.
const LONGEST_LINE: usize = 1 << 20;
/// A process that a test left behind may hold the pipes open, so the runner is asked this often.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// How often the pipes are read once the runner is gone, which is enough to empty the largest.
const LAST_READS: usize = 32;

/// Runs the command, and returns the status to exit with.
pub(super) fn serve(mut arguments: impl Iterator<Item = OsString>) -> i32 {
    let [folder, program] = [(); 2].map(|()| PathBuf::from(arguments.next().unwrap_or_default()));
    relay(&folder, &program, arguments.collect()).unwrap_or_else(|error| {
        eprintln!("{}: {error}", program.display());
        126
    })
}

fn relay(folder: &Path, program: &Path, arguments: Vec<OsString>) -> io::Result<i32> {
    let mut command = Command::new(program);
    let told = tempfile::tempfile_in(folder.join("out")).is_ok();
    let dialect = told.then(|| Dialect::of(program, &arguments, &mut command)).flatten();
    let Some(mut dialect) = dialect else { return Err(command.args(arguments).exec()) };
    let (mut notes, _) = tempfile::NamedTempFile::new_in(folder.join("out"))?.keep()?;
    tell(&mut notes, &[Part::new(dialect.runner())]);
    withhold_probes(folder, &mut command);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    pump(&mut child, &mut dialect)?;
    let status = child.wait()?;
    if let Dialect::Go(reader) = &dialect {
        print(0, reader.last_words().as_bytes());
    }
    tell(&mut notes, &dialect.finish());
    Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()))
}

/// A full disk costs the notes, not the command.
fn tell(notes: &mut File, parts: &[Part]) {
    let _ = writeln!(notes, "{}", serde_json::to_string(parts).unwrap_or_default());
}

/// What the tests start is no part of the command's own tests.
fn withhold_probes(folder: &Path, command: &mut Command) {
    let mut set = |name, value: OsString| {
        if value.is_empty() {
            command.env_remove(name)
        } else {
            command.env(name, value)
        };
    };
    for name in ["PATH", "PYTHONPATH"] {
        let value = std::env::var_os(name).unwrap_or_default();
        let rest = std::env::split_paths(&value).filter(|entry| !entry.starts_with(folder));
        set(name, std::env::join_paths(rest).unwrap_or(value));
    }
    if let Ok(options) = std::env::var("NODE_OPTIONS") {
        let ours = format!("--require \"{}/probe.cjs\"", folder.display());
        set("NODE_OPTIONS", options.replace(&ours, "").trim().into());
    }
}

/// Carries the child's standard output (0) and standard error (1) through the dialect.
fn pump(child: &mut Child, dialect: &mut Dialect) -> io::Result<()> {
    let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
    let (mut pipes, mut pending) = (pipes.map(|it| it.map(File::from)), [Vec::new(), Vec::new()]);
    let (mut chunk, mut reads_left) = (vec![0; CHUNK], LAST_READS);
    while pipes.iter().any(Option::is_some) && reads_left > 0 {
        let is_gone = child.try_wait()?.is_some();
        reads_left -= usize::from(is_gone);
        // Cargo names a binary on standard error before that prints anything.
        let open: Vec<usize> = [1, 0].into_iter().filter(|at| pipes[*at].is_some()).collect();
        let waiting = pipes.iter().rev().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut waiting: Vec<_> = waiting.collect();
        if poll(&mut waiting, Some(&PATIENCE)) == Ok(0) && is_gone {
            break;
        }
        let ready = open.into_iter().zip(waiting).filter(|it| !it.1.revents().is_empty());
        for at in ready.map(|it| it.0).collect::<Vec<_>>() {
            let read = pipes[at].as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))?;
            pipes[at].take_if(|_| read == 0);
            if dialect.passes_on(at) {
                print(at, &chunk[..read]);
            }
            pending[at].extend(&chunk[..read]);
            let all = pending[at].len();
            let whole = memchr::memrchr(b'\n', &pending[at]).map_or(0, |end| end + 1);
            let end = if all > LONGEST_LINE { all } else { whole };
            take_lines(dialect, at, pending[at].drain(..end).as_slice());
        }
    }
    (0..).zip(pending).for_each(|(at, rest)| take_lines(dialect, at, &rest));
    Ok(())
}

fn take_lines(dialect: &mut Dialect, stream: usize, bytes: &[u8]) {
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        let shown = dialect.read(stream, &String::from_utf8_lossy(line));
        (0..)
            .zip(shown)
            .filter(|it| !it.1.is_empty())
            .for_each(|(at, it)| print(at, it.as_bytes()));
    }
}

/// A reader that has gone, as `head` does, does not end the tests.
fn print(stream: usize, bytes: &[u8]) {
    let _ = match stream {
        0 => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
        _ => io::stderr().write_all(bytes),
    };
}
