//! A strict stand-in for GitHub on loopback, for the real `gh`, over a real bare repository.
//!
//! It has GitHub's traps: a request's head lags behind a push, its merge state is unknown for a
//! moment after any change, a rate limit can come with status 200, and an administrator's merge
//! goes round the branch's rules. A field or route that it does not know fails the test.

mod api;
mod graphql;
mod rest;
mod world;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{env, thread};

pub use self::world::{Check, Pull, Remark, State, World};
use crate::isolation::{again, pass_this_test, tools_inside};
use crate::multica::http::Port;

/// The one host that gh speaks plain HTTP to.
pub const HOST: &str = "github.localhost";
/// The repository's address. git must be told to use [`GitHub::bare`] instead.
pub const REMOTE: &str = "http://github.localhost/team/app.git";
/// The one token that is accepted.
pub const TOKEN: &str = "ghp_standInTokenOfTheTestKit0123456789ab";

/// Names the `gh` to test with, in place of the one on `PATH`.
const GH: &str = "OMAC_TEST_GH";

/// Whether an operation has been performed yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// It has not.
    Before,
    /// It has, and is about to be answered.
    After,
}

/// What happens in place of an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The connection is closed.
    HangUp,
    /// This status, with no JSON.
    Status(u16),
    /// The hourly limit, which ends in so many seconds.
    Limit(u64),
    /// The limit on bursts, which asks for a wait of so many seconds.
    Burst(u64),
}

type Rule = dyn FnMut(&mut World, &str, Moment) -> Option<Fault> + Send;

struct Shared {
    world: Mutex<World>,
    rule: Mutex<Box<Rule>>,
}

/// The repository `team/app`, whose default branch is `main`.
pub struct GitHub {
    /// The `gh` to run.
    pub gh: PathBuf,
    /// The repository, which is empty at first.
    pub bare: PathBuf,
    shared: Arc<Shared>,
    port: Port,
    _folder: tempfile::TempDir,
}

impl GitHub {
    /// Runs the calling test again in isolation, where this gives `Some`. The caller returns on
    /// `None`: the test has passed there, or is skipped because there is no `gh`.
    pub fn start() -> Option<Self> {
        let Some(tools) = tools_inside() else {
            let Some(gh) = find_gh() else {
                eprintln!("skipped: gh is not installed, and {GH} names none");
                return None;
            };
            let mut child = again(true);
            child.env(GH, gh);
            pass_this_test(child);
            return None;
        };
        let folder = tempfile::tempdir().unwrap();
        let bare = folder.path().join("app.git");
        let git = tools.iter().map(|it| it.join("git")).find(|it| it.is_file()).unwrap();
        let world = Mutex::new(World::new(git, &bare));
        let shared = Arc::new(Shared { world, rule: Mutex::new(Box::new(|_, _, _| None)) });
        let serving = Arc::clone(&shared);
        let port = Port::new(move |stream| api::serve(&serving, stream));
        Some(Self { gh: env::var_os(GH).unwrap().into(), bare, shared, port, _folder: folder })
    }

    /// The variables that send gh here, logged in.
    pub fn variables(&self) -> [(&'static str, String); 4] {
        [
            ("http_proxy", format!("http://127.0.0.1:{}", self.port.number)),
            ("GH_HOST", HOST.into()),
            ("GH_TOKEN", TOKEN.into()),
            ("GH_TELEMETRY", "false".into()),
        ]
    }

    /// Its settings, requests and calls so far. Nothing is answered while this is held.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.shared.world.lock().unwrap()
    }

    /// Has `rule` called before and after each operation, with that operation's name.
    pub fn rule(
        &self,
        rule: impl FnMut(&mut World, &str, Moment) -> Option<Fault> + Send + 'static,
    ) {
        *self.shared.rule.lock().unwrap() = Box::new(rule);
    }

    /// Listens, or else refuses connections.
    pub fn set_open(&self, open: bool) {
        self.port.set_open(open);
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(self.world().misuses, [""; 0], "GitHub was misused");
        }
    }
}

fn find_gh() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).map(|folder| folder.join("gh"));
    let found =
        env::var_os(GH).map(PathBuf::from).into_iter().chain(on_path).find(|it| it.is_file());
    found.as_deref().map(Path::canonicalize).map(Result::unwrap)
}
