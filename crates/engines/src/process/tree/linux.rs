//! What Linux tells about processes.

use std::path::Path;
use std::{fs, io};

use rustix::process::{getpid, set_child_subreaper};

use super::{Identity, Process};

pub const ADOPTS_ORPHANS: bool = true;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(set_child_subreaper(Some(getpid()))?)
}

pub fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

pub fn pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// `None` for a process that has ended.
pub fn process(pid: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The second field is the program's name, in brackets, and may hold anything.
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let field = |number: usize| fields.get(number - 3).copied();
    if matches!(field(3)?, "Z" | "X") && field(20)? == "1" {
        return None;
    }
    let identity = Identity { pid, started: field(22)?.parse().ok()? };
    Some(Process { identity, parent: field(4)?.parse().ok()?, session: field(6)?.parse().ok()? })
}

/// The variables that a process started with, separated by NUL.
pub fn variables(pid: i32) -> Vec<u8> {
    fs::read(format!("/proc/{pid}/environ")).unwrap_or_default()
}

/// Our descendants, parents first, if the kernel lists children.
pub fn descendants() -> Option<Vec<i32>> {
    if !Path::new("/proc/thread-self/children").exists() {
        return None;
    }
    let mut found = children(getpid().as_raw_pid());
    let mut next = 0;
    while let Some(&pid) = found.get(next) {
        found.extend(children(pid));
        next += 1;
    }
    Some(found)
}

fn children(pid: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    lists.collect::<String>().split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}
