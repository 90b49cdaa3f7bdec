//! A policy as Landlock rules.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};

use super::seccomp;
use crate::sandbox::Gap;
use crate::sandbox::bubblewrap::ROOT_KEEPS;
use crate::sandbox::policy::{Access, Policy, entries};

const DEVICES: [&str; 8] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
];

/// Restricts the calling thread.
pub fn restrict(policy: &Policy, network: bool) -> io::Result<()> {
    // The first version forbids every move between folders, which builds cannot do without.
    if strict().handle_access(AccessFs::Refer).is_err() {
        return Err(io::Error::other("the kernel lacks it, has it off, or is older than 5.19"));
    }
    restrict_files(policy).map_err(io::Error::other)?;
    drop_capabilities()?;
    if network { Ok(()) } else { seccomp::deny_network() }
}

pub fn gaps() -> Vec<Gap> {
    let truncation = strict().handle_access(AccessFs::Truncate).err().map(|_| Gap::Truncation);
    let signals = strict().scope(Scope::Signal).err().map(|_| Gap::Signals);
    truncation.into_iter().chain(signals).collect()
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn restrict_files(policy: &Policy) -> Result<(), RulesetError> {
    let changes = AccessFs::from_write(ABI::V3);
    let write: BitFlags<_> = changes & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut writable = DEVICES.map(PathBuf::from).to_vec();
    policy.paths(Access::Write).for_each(|path| cover(policy, path, Access::Write, &mut writable));
    let mut readable = Vec::new();
    cover(policy, Path::new("/"), Access::Read, &mut readable);
    Ruleset::default()
        .handle_access(changes | AccessFs::ReadFile)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(writable, write))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile))?
        .restrict_self()
        .map(drop)
}

/// Landlock can only grant whole trees, so a folder with an exception is granted entry by entry.
fn cover(policy: &Policy, path: &Path, access: Access, granted: &mut Vec<PathBuf>) {
    if !policy.restricts(path, access) {
        granted.push(path.to_owned());
    } else if policy.access(path) <= access {
        entries(path).for_each(|entry| cover(policy, &entry, access, granted));
    }
}

/// With `no_new_privs` set, as Landlock leaves it, running a program does not bring them back.
#[allow(unsafe_code)]
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    // The effective, permitted and inheritable sets: their low halves, then their high halves.
    let mut sets = [0_u32; 6];
    // SAFETY: both arrays have the layout and size that this version of the call takes.
    seccomp::checked(unsafe { libc::syscall(libc::SYS_capget, &mut header, &mut sets) })?;
    let kept = ROOT_KEEPS.iter().fold(0, |kept, (_, bit)| kept | 1 << bit);
    let sets = [sets[0] & kept, sets[1] & kept, 0, 0, 0, 0];
    // SAFETY: as above.
    seccomp::checked(unsafe { libc::syscall(libc::SYS_capset, &mut header, &sets) }).map(drop)
}
