//! A policy as arguments for `bwrap`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::policy::{Access, Policy, resolve};

/// What root keeps: enough to own files, change user and listen, and nothing that mounts.
pub(super) const ROOT_KEEPS: [(&str, u32); 7] = [
    ("CAP_CHOWN", 0),
    ("CAP_DAC_OVERRIDE", 1),
    ("CAP_FOWNER", 3),
    ("CAP_KILL", 5),
    ("CAP_SETGID", 6),
    ("CAP_SETUID", 7),
    ("CAP_NET_BIND_SERVICE", 10),
];

/// Each mount slows the start, so older entries of the real `/tmp` are links to one view of it.
const MOST_TMP_MOUNTS: usize = 16;
/// `bwrap` takes at most 9,000 arguments.
const MOST_TMP_ENTRIES: usize = 2500;

struct Arguments(Vec<OsString>);

impl Arguments {
    fn add<const N: usize>(&mut self, option: &str, values: [&dyn AsRef<OsStr>; N]) {
        self.0.push(option.into());
        self.0.extend(values.map(|value| value.as_ref().to_owned()));
    }

    /// Hides `real`, which the command would see at `path`.
    fn hide(&mut self, real: &Path, path: &Path) {
        if real.is_file() {
            return self.add("--ro-bind", [&"/dev/null", &path]);
        }
        self.add("--tmpfs", [&path]);
        self.add("--remount-ro", [&path]);
    }

    fn mount(&mut self, path: &Path, access: Access) {
        match access {
            Access::Write if path.starts_with("/dev") => self.add("--dev-bind", [&path, &path]),
            Access::Write => self.add("--bind", [&path, &path]),
            Access::Read => self.add("--ro-bind", [&path, &path]),
            Access::Hidden => self.hide(path, path),
        }
    }

    fn empty_tmp(&mut self, tmp: &Path) {
        self.add("--tmpfs", [&tmp]);
        self.add("--chmod", [&"1777", &tmp]);
    }

    /// Gives the command a `/tmp` of its own, in which what the real one holds can be read.
    fn private_tmp(&mut self, policy: &Policy, most_mounts: usize) {
        let tmp = resolve(Path::new("/tmp"));
        if policy.access(&tmp) == Access::Write {
            return;
        }
        let view = tmp.join(".omac-host");
        self.empty_tmp(&tmp);
        let ruled =
            policy.rules().filter_map(|(path, _)| path.strip_prefix(&tmp).ok()?.iter().next());
        let ruled: BTreeSet<&OsStr> = ruled.collect();
        let entries = fs::read_dir(&tmp).into_iter().flatten().flatten();
        // An omac inside the sandbox makes its own view and its own lock file for ports.
        let entries = entries.filter(|it| !it.file_name().as_bytes().starts_with(b".omac-"));
        let mut entries: Vec<_> =
            entries.map(|it| (ruled.contains(&*it.file_name()), it)).collect();
        if most_mounts > 0 || entries.len() > MOST_TMP_ENTRIES {
            entries.sort_by_cached_key(|(has_rule, entry)| {
                Reverse((*has_rule, entry.metadata().and_then(|it| it.modified()).ok()))
            });
        }
        let mut needs_view = false;
        for (index, (has_rule, entry)) in entries.iter().take(MOST_TMP_ENTRIES).enumerate() {
            let (is_link, entry) =
                (entry.file_type().is_ok_and(|it| it.is_symlink()), &entry.path());
            if is_link && let Ok(target) = entry.read_link() {
                self.add("--symlink", [&target, entry]);
            } else if index < most_mounts || *has_rule {
                self.add("--ro-bind-try", [entry, entry]);
            } else {
                self.add("--symlink", [&view.join(entry.file_name().unwrap_or_default()), entry]);
                needs_view = true;
            }
        }
        if needs_view {
            self.add("--ro-bind", [&tmp, &view]);
            let hidden = policy.paths(Access::Hidden).filter_map(|it| it.strip_prefix(&tmp).ok());
            hidden.for_each(|path| self.hide(&tmp.join(path), &view.join(path)));
        }
    }

    fn isolate(&mut self, network: bool) {
        self.add("--dev", [&"/dev"]);
        self.add("--proc", [&"/proc"]);
        self.add("--unshare-pid", []);
        self.add("--as-pid-1", []);
        self.add("--unshare-ipc", []);
        if !network {
            self.add("--unshare-net", []);
        }
        if rustix::process::getuid().is_root() {
            self.add("--cap-drop", [&"ALL"]);
            ROOT_KEEPS.iter().for_each(|(name, _)| self.add("--cap-add", [name]));
            // Root needs no capability to write the kernel's settings.
            self.add("--ro-bind", [&"/proc/sys", &"/proc/sys"]);
        }
    }
}

/// A trial of the options that [`wrapper`] needs, which an old `bwrap` lacks.
pub(super) fn base(bwrap: &OsString, network: bool) -> Vec<OsString> {
    let mut arguments = Arguments(vec![bwrap.clone()]);
    arguments.mount(Path::new("/"), Access::Read);
    arguments.isolate(network);
    arguments.empty_tmp(&resolve(Path::new("/tmp")));
    arguments.0
}

/// `bwrap` fails if an entry of `/tmp` is removed while it starts. Without `mounts_tmp` it mounts
/// none but those that the policy names.
pub(super) fn wrapper(
    bwrap: &OsString,
    policy: &Policy,
    network: bool,
    mounts_tmp: bool,
) -> Vec<OsString> {
    let (policy, root) = (policy.mountable(), Path::new("/"));
    let mut arguments = Arguments(vec![bwrap.clone()]);
    arguments.mount(root, policy.access(root));
    arguments.isolate(network);
    arguments.private_tmp(&policy, if mounts_tmp { MOST_TMP_MOUNTS } else { 0 });
    for (path, access) in policy.rules() {
        let Some(above) = path.parent().map(|parent| policy.access(parent)) else { continue };
        let so_already = above == Access::Read && access == above && !path.starts_with("/dev");
        if above != Access::Hidden && !so_already {
            arguments.mount(path, access);
        }
    }
    arguments.add("--", []);
    arguments.0
}
