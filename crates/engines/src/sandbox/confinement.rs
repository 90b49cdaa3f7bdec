//! How a supervisor confines its one command.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::backend::Walls;
use super::policy::Policy;
use super::ports::PortPlan;
use super::{Ports, bubblewrap, kernel, seatbelt};

/// The default confines nothing.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub(super) walls: Option<Walls>,
    pub(super) policy: Policy,
    pub(super) network: bool,
    pub(super) watching: bool,
    /// Whether the newest entries of the real `/tmp` are worth a mount each.
    pub(super) mounts_tmp: bool,
    pub(super) ports: Option<PortPlan>,
}

impl Confinement {
    /// Whether the command gets a process namespace, and so needs a first process in it.
    pub fn needs_init(&self) -> bool {
        matches!(self.walls, Some(Walls::Bubblewrap(_)))
    }

    /// The words to put before the command. `cautious` ones are for a second try.
    pub fn wrapper(&self, cautious: bool) -> Vec<OsString> {
        match &self.walls {
            Some(Walls::Bubblewrap(bwrap)) => {
                bubblewrap::wrapper(bwrap, &self.policy, self.network, self.mounts_tmp && !cautious)
            }
            Some(Walls::Seatbelt) => seatbelt::wrapper(&self.policy, self.network),
            Some(Walls::Landlock) | None => Vec::new(),
        }
    }

    /// The command's hold on ports.
    pub fn ports(&self) -> io::Result<Option<Arc<Ports>>> {
        self.ports.as_ref().map(|plan| plan.open().map(Arc::new)).transpose()
    }

    /// Calls `spawn` so that the process it starts is under the kernel's part of the confinement.
    /// It is to run in `folder`.
    pub fn around<T: Send>(
        &self,
        folder: &Path,
        ports: Option<&Arc<Ports>>,
        spawn: impl FnOnce() -> T + Send,
    ) -> io::Result<T> {
        kernel::around(self, folder, ports.filter(|_| self.watching), spawn)
    }
}
