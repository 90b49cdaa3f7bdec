//! Learning which tests a command runs, and what it leaves, with no help from the project.
//!
//! A folder beside the checkout holds a probe for Python and one for node, which variables switch
//! on, and shims that come first on `PATH`. Each runner that starts leaves a file in its `out`.

mod left;
mod locate;

use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use omac_evidence::report::{self, Part, REPORT_BYTES, Reports, Runner, TestRun};

use self::locate::Locator;
use super::Result;
use super::pool::Slot;
use super::variables::Variables;
use crate::git::{AtPath, files};
use crate::process::{Environment, Supervisor};

const SOURCES: [(&str, &str); 4] = [
    ("python/sitecustomize.py", include_str!("sitecustomize.py")),
    ("python/probe.py", include_str!("probe.py")),
    ("probe.cjs", include_str!("probe.cjs")),
    (SHIM, include_str!("shim.sh")),
];
const SHIM: &str = "shim";

/// The programs that get a shim. Those of Python and node put back a variable that was replaced,
/// as by `PYTHONPATH=src pytest`.
const SHIMMED: [&str; 6] = ["cargo", "go", "node", "pytest", "python", "python3"];

/// The probes for one run of one command.
#[derive(Clone, Debug)]
pub(super) struct Probe {
    folder: PathBuf,
    checkout: PathBuf,
    /// By the file system's clock.
    laid: SystemTime,
}

impl Probe {
    /// Lays the probes afresh and adds what switches them on to `variables`.
    pub(super) fn lay(
        slot: &Slot,
        supervisor: &Supervisor,
        variables: &mut Variables,
    ) -> Result<Self> {
        let folder = slot.folder.join("probe");
        files::remove(&folder)?;
        for inner in ["bin", "python", "out"].map(|name| folder.join(name)) {
            fs::create_dir_all(&inner).at(&inner)?;
        }
        for (name, text) in SOURCES {
            fs::write(folder.join(name), text).at(&folder)?;
        }
        fs::set_permissions(folder.join(SHIM), Permissions::from_mode(0o755)).at(&folder)?;
        // Without the relay, as after an upgrade has replaced omac's file, the output is read.
        let _ = supervisor.file().and_then(|relay| symlink(relay, folder.join("relay")));
        let laid = folder.metadata().and_then(|it| it.modified()).at(&folder)?;
        let probe = Self { folder, checkout: slot.tree(), laid };
        probe.switch_on(supervisor.environment(), variables)?;
        Ok(probe)
    }

    fn switch_on(&self, inherited: &Environment, variables: &mut Variables) -> Result<()> {
        // These cannot be put in a list of paths, or between quotes.
        let Some(folder) = self.folder.to_str().filter(|it| !it.contains([':', '"', '\\'])) else {
            return Ok(());
        };
        let value = |name: &str| {
            let value = variables.get(OsStr::new(name)).map(OsString::as_os_str);
            value.or(inherited.get(name)).filter(|it| !it.is_empty()).map(OsStr::to_owned)
        };
        let (path, python, node) = (value("PATH"), value("PYTHONPATH"), value("NODE_OPTIONS"));
        if let Some(path) = path {
            let (bin, path) = (self.folder.join("bin"), Vec::from_iter(split_paths(&path)));
            for name in SHIMMED.iter().filter(|name| path.iter().any(|at| at.join(name).is_file()))
            {
                symlink(Path::new("..").join(SHIM), bin.join(name)).at(&bin)?;
            }
            variables.extend(join_paths([bin].iter().chain(&path)).map(|it| ("PATH".into(), it)));
        }
        let before = |ours: String, gap: &str, theirs: Option<OsString>| {
            Vec::from_iter([ours.into()].into_iter().chain(theirs)).join(OsStr::new(gap))
        };
        // The dot tells the probe that the variable had a value of its own.
        variables.insert("PYTHONPATH".into(), before(format!("{folder}/python"), "/.:", python));
        let require = format!("--require \"{folder}/probe.cjs\"");
        variables.insert("NODE_OPTIONS".into(), before(require, " ", node));
        Ok(())
    }

    /// The folder in which the command must be able to write.
    pub(super) fn out(&self) -> PathBuf {
        self.folder.join("out")
    }

    /// The tests and reports of the command that has ended, given its log and the paths in the
    /// checkout that are `untracked`. What the command has made unreadable is passed over.
    pub(super) fn collect(&self, log: &Path, untracked: &[PathBuf]) -> (Option<TestRun>, Reports) {
        let told = files::list(&self.out()).unwrap_or_default();
        let mut parts: Vec<_> =
            told.iter().filter_map(|it| read(it)).flat_map(|it| Part::from_probe(&it)).collect();
        let (reports, junit) = left::survey(&self.checkout, untracked, self.laid);
        let log = read(log).unwrap_or_default();
        let mut printed = Vec::new();
        if parts.is_empty() {
            printed = report::read_output(&log);
        } else if parts.iter().all(|part| part.runner != Runner::Node) {
            // Beside another runner, TAP that breaks off is more likely something a test printed.
            printed.extend(report::read_tap(&log).filter(|it| it.ended && !repeats(it, &parts)));
        }
        let is_cut = !printed.is_empty() && memchr::memmem::find(&log, b"\n[omac cut ").is_some();
        if !junit.is_empty() {
            printed.retain(|part| part.totals.is_none());
        }
        printed.iter_mut().for_each(|part| part.ended |= is_cut);
        parts.extend(printed);
        let fresh: Vec<_> = junit.into_iter().filter(|report| !repeats(report, &parts)).collect();
        parts.extend(fresh);
        let mut locator = Locator::new(&self.checkout);
        let mut run = TestRun::of(&parts, |part| locator.identify(part));
        if let Some(run) = &mut run {
            run.complete &= !is_cut;
        }
        (run, reports)
    }
}

/// Whether a JUnit or TAP report is by a runner whose tests are known already.
fn repeats(report: &Part, known: &[Part]) -> bool {
    let names = known.iter().flat_map(|part| &part.cases);
    let own_names = names.filter_map(|case| case.name.rsplit(['>', ':', '.']).next());
    let sample: Vec<_> = report.cases.iter().take(20).collect();
    (sample.is_empty() && !known.is_empty())
        || own_names
            .map(str::trim)
            .filter(|name| !name.is_empty())
            .any(|name| sample.iter().any(|it| it.name.ends_with(name)))
}

/// A regular file that is not too large to be a report. A link or a pipe is not followed.
fn read(path: &Path) -> Option<Vec<u8>> {
    let found = path.symlink_metadata().ok()?;
    (found.is_file() && found.len() <= REPORT_BYTES as u64).then_some(())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(REPORT_BYTES as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
