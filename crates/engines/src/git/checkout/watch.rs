//! Hearing from Linux which paths of a checkout have been touched, so that a scan can leave out
//! the rest.
//!
//! A write through a hard link is reported only where that link is. So a command's supervisor
//! touches the top of the checkout before any link is made, or at the start if it cannot tell.
#![cfg_attr(not(target_os = "linux"), allow(unused))]

use std::collections::{BTreeSet, HashMap};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use gix::bstr::BString;

/// How many more watchers, and watched folders, omac may have: a quarter of the user's limits.
static ALLOWANCE: LazyLock<Mutex<[usize; 2]>> = LazyLock::new(|| {
    let limit = |name| {
        let text = std::fs::read_to_string(format!("/proc/sys/fs/inotify/max_user_{name}"));
        text.ok().and_then(|it| it.trim().parse::<usize>().ok()).unwrap_or(0) / 4
    };
    Mutex::new(["instances", "watches"].map(limit))
});

/// A part of the [`ALLOWANCE`], which goes back when it is dropped.
struct Share(usize);

impl Share {
    fn take(of: usize) -> Option<Self> {
        let left = &mut ALLOWANCE.lock().unwrap_or_else(PoisonError::into_inner)[of];
        *left = left.checked_sub(1)?;
        Some(Self(of))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        ALLOWANCE.lock().unwrap_or_else(PoisonError::into_inner)[self.0] += 1;
    }
}

/// Watches the tracked folders of one checkout.
pub(super) struct Watch {
    queue: OwnedFd,
    /// Each folder, as a prefix of paths, unless it is no longer tracked.
    folders: HashMap<i32, (Option<BString>, Share)>,
    _share: Share,
}

#[cfg(target_os = "linux")]
impl Watch {
    pub(super) fn new() -> Option<Self> {
        use rustix::fs::inotify::{CreateFlags, init};
        let _share = Share::take(0)?;
        let queue = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        Some(Self { queue, folders: HashMap::new(), _share })
    }

    /// Watches `folder`, whose paths start with `prefix`. `None` means that it could not.
    pub(super) fn add(&mut self, folder: &Path, prefix: &[u8]) -> Option<()> {
        use rustix::fs::inotify::{WatchFlags as On, add_watch};
        // Only its closing shows a write through a memory map.
        let content = On::MODIFY | On::CLOSE_WRITE | On::ATTRIB;
        let names = On::CREATE | On::DELETE | On::MOVE | On::DELETE_SELF | On::MOVE_SELF;
        let share = Share::take(1)?;
        let id = add_watch(&self.queue, folder, content | names | On::DONT_FOLLOW).ok()?;
        self.folders.insert(id, (Some(prefix.into()), share));
        Some(())
    }

    /// The paths that were touched since the last call. `None` means that any may have been.
    pub(super) fn touched(&mut self) -> Option<BTreeSet<BString>> {
        use rustix::fs::inotify::{ReadFlags, Reader};
        let (mut buffer, mut paths) =
            ([std::mem::MaybeUninit::uninit(); 8192], Some(BTreeSet::new()));
        let mut reader = Reader::new(&self.queue, &mut buffer);
        loop {
            let event = match reader.next() {
                Ok(event) => event,
                Err(error) => return paths.filter(|_| error == rustix::io::Errno::AGAIN),
            };
            match (self.folders.get(&event.wd()), event.file_name(), &mut paths) {
                (Some((None, _)), ..) => {}
                (Some((Some(prefix), _)), Some(name), Some(paths)) => {
                    paths.insert([prefix, name.to_bytes()].concat().into());
                }
                // It is about a folder itself, or the queue has overflowed.
                _ => paths = None,
            }
            if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Watch {
    pub(super) fn new() -> Option<Self> {
        None
    }

    pub(super) fn add(&mut self, _folder: &Path, _prefix: &[u8]) -> Option<()> {
        None
    }

    pub(super) fn touched(&mut self) -> Option<BTreeSet<BString>> {
        None
    }
}

impl Watch {
    /// Takes every folder for untracked, until it is added again.
    pub(super) fn forget_folders(&mut self) {
        self.folders.values_mut().for_each(|folder| folder.0 = None);
    }
}
