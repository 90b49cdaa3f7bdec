//! The part of a confinement that Linux applies to a thread and whatever it starts.

mod landlock;
mod seccomp;
mod watcher;

use std::io;
use std::path::Path;
use std::sync::Arc;

pub use self::landlock::gaps as landlock_gaps;
use self::watcher::Watcher;
use super::backend::Walls;
use super::policy::Policy;
use super::{Confinement, Ports};

/// Restrictions are for good, so they go on a thread that is used once.
fn on_spare_thread<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, work)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// False on old kernels, and under another program that watches, such as an outer omac.
pub fn can_watch() -> bool {
    on_spare_thread(seccomp::try_watching).is_ok()
}

pub fn try_landlock(network: bool) -> Result<(), String> {
    on_spare_thread(|| landlock::restrict(&Policy::default(), network)).map_err(|it| it.to_string())
}

pub fn around<T: Send>(
    confinement: &Confinement,
    folder: &Path,
    ports: Option<&Arc<Ports>>,
    spawn: impl FnOnce() -> T + Send,
) -> io::Result<T> {
    let Confinement { walls, policy, network, watching, .. } = confinement;
    let landlock = matches!(walls, Some(Walls::Landlock));
    let policy_to_hold = (landlock && *watching).then(|| policy.clone());
    let watcher = Watcher { ports: ports.cloned(), policy: policy_to_hold, folder: folder.into() };
    if !watching {
        watcher.warn_of_link();
    }
    let (listener, spawned) = on_spare_thread(|| {
        if landlock {
            landlock::restrict(policy, *network)?;
        }
        let listener = watching.then(|| watcher.listen()).transpose()?;
        Ok((listener, spawn()))
    })?;
    if let Some(listener) = listener {
        // If this fails the listener closes, and every watched call fails with it.
        let _ = std::thread::Builder::new().spawn(move || watcher.serve(&listener));
    }
    Ok(spawned)
}
