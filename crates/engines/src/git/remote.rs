//! Listing, fetching and pushing the refs of a named remote.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gix::bstr::ByteSlice;
use omac_evidence::Oid;

use super::program::{Git, Ran};
use super::remote_error::{self, RemoteError, without_credentials};
use super::repository::{object_id, oid};
use super::{Error, Lock, Repository, Result};
use crate::Stop;

const LISTING_LIMIT: Duration = Duration::from_secs(60);
const TRANSFER_LIMIT: Duration = Duration::from_secs(600);
/// The pauses between tries, while a remote cannot be reached.
const PAUSES_MS: [u64; 4] = [250, 1000, 3000, 6000];

/// One of a repository's remotes. Nothing that is done with it prompts, and a failure that may pass
/// is tried again for about ten seconds.
#[derive(Clone, Debug)]
pub struct Remote {
    pub(super) repository: Repository,
    name: Arc<str>,
    stop: Stop,
    lock: Option<Arc<Lock>>,
}

/// A change to one ref of a remote, by compare-and-swap.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The ref's full name.
    pub name: &'a str,
    /// What it must hold now. `None` means that it must not exist.
    pub from: Option<&'a Oid>,
    /// What it is to hold, which need not descend from that. `None` deletes it.
    pub to: Option<&'a Oid>,
}

impl<'a> Update<'a> {
    /// Changes the ref `name` if it holds `from`.
    pub fn new(name: &'a str, from: Option<&'a Oid>, to: Option<&'a Oid>) -> Self {
        Self { name, from, to }
    }
}

/// What became of a push.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Pushed {
    /// The refs hold what was asked, whether or not this push put it there.
    Done,
    /// A ref holds something else, or nothing. If an answer was lost on the way, that may be a later
    /// commit on top of ours.
    Moved(Option<Oid>),
    /// The refs are as expected, and a hook or a rule of protection said this.
    Refused(String),
}

impl Repository {
    /// The remote with this name.
    pub fn remote(&self, name: &str) -> Result<Remote> {
        if name.starts_with('-') || !self.remotes().iter().any(|known| known == name) {
            return Err(RemoteError::Unknown(name.into()).into());
        }
        Ok(Remote { repository: self.clone(), name: name.into(), stop: Stop::new(), lock: None })
    }
}

impl Remote {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same remote, whose operations `stop` ends.
    #[must_use]
    pub fn until(&self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), ..self.clone() }
    }

    /// The same remote, whose git commands hold `lock` until they exit, whatever becomes of omac.
    pub(super) fn holding(&self, lock: Lock) -> Self {
        Self { lock: Some(Arc::new(lock)), ..self.clone() }
    }

    /// Its URL, after `insteadOf` and without credentials.
    pub fn url(&self) -> String {
        let gix = self.repository.gix();
        let remote = gix.find_remote(&*self.name).ok();
        let url = remote.as_ref().and_then(|it| it.url(gix::remote::Direction::Fetch));
        url.map_or_else(
            || self.written_url(),
            |it| without_credentials(&it.to_bstring().to_string()),
        )
    }

    /// Its host and its path there, such as `github.com` and `owner/name`, unless it is a folder.
    pub fn location(&self) -> Option<(String, String)> {
        [self.url(), self.written_url()].iter().find_map(|url| super::location_of(url))
    }

    fn written_url(&self) -> String {
        let key = format!("remote.{}.url", self.name);
        let url = self.repository.gix().config_snapshot().string(&key).map(|it| it.to_string());
        without_credentials(&url.unwrap_or_default())
    }

    /// Those of its refs that have one of these full names. A name that ends in `*` is a prefix.
    pub fn list(&self, names: &[&str]) -> Result<BTreeMap<String, Oid>> {
        // Only with this option does a server leave out its other refs, which may be very many.
        let heads = names.iter().all(|name| name.starts_with("refs/heads/")).then_some("--heads");
        let list = || self.git("ls-remote").args(heads).args(["--", &self.name]).args(names);
        let said = self.persist(|| list().limit(LISTING_LIMIT), |ran| ran.succeeded)?.data;
        let is_wanted = |found: &str| {
            let is = |name: &&str| {
                name.strip_suffix('*').map_or(found == *name, |it| found.starts_with(it))
            };
            names.iter().any(is) && !found.ends_with("^{}")
        };
        let said = said.to_str_lossy();
        let found = said.lines().filter_map(|line| line.split_once('\t'));
        let found = found.filter(|(_, name)| is_wanted(name));
        found.map(|(id, name)| Ok((name.to_owned(), oid(object_id(id)?)))).collect()
    }

    /// What its ref with this full name holds.
    pub fn head(&self, name: &str) -> Result<Option<Oid>> {
        Ok(self.list(&[name])?.remove(name))
    }

    /// Fetches each source, a full ref name or a commit, into the ref beside it. No other ref
    /// changes. A source that the remote lacks is [`RemoteError::Lacks`].
    pub fn fetch(&self, refs: &[(&str, &str)]) -> Result<()> {
        self.fetch_specs(&Vec::from_iter(refs.iter().map(|(from, to)| format!("+{from}:{to}"))))
    }

    /// Fetches a commit and its history into no ref, unless it is here already.
    pub fn fetch_commit(&self, commit: &Oid) -> Result<()> {
        self.fetch_specs(&[object_id(commit)?.to_string()])
    }

    fn fetch_specs(&self, specs: &[String]) -> Result<()> {
        // With none, git would fetch what the user's configuration names.
        if specs.is_empty() {
            return Ok(());
        }
        let fetch = || {
            self.git("fetch")
                .args(["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap="])
                .args(["--no-recurse-submodules", "--", &self.name])
                .args(specs)
        };
        self.persist(fetch, |ran| ran.succeeded).map(drop)
    }

    /// Makes all of these changes, or none. Doing it again does no harm.
    pub fn push(&self, updates: &[Update<'_>]) -> Result<Pushed> {
        let text = |id: Option<&Oid>| id.map(ToString::to_string).unwrap_or_default();
        let mut options = Vec::from_iter((updates.len() > 1).then(|| "--atomic".to_owned()));
        options.extend(
            updates.iter().map(|it| format!("--force-with-lease={}:{}", it.name, text(it.from))),
        );
        let specs = Vec::from_iter(updates.iter().map(|it| format!("{}:{}", text(it.to), it.name)));
        updates.iter().filter_map(|it| it.to).try_for_each(|it| self.push_large_files(it))?;
        let Some(said) = self.push_specs(&options, &specs)? else { return Ok(Pushed::Done) };

        // Servers word a lost race in many ways, so the refs themselves are asked.
        let now = self.list(&Vec::from_iter(updates.iter().map(|it| it.name)))?;
        let mut open = updates.iter().filter(|it| now.get(it.name) != it.to).peekable();
        if open.peek().is_none() {
            return Ok(Pushed::Done);
        }
        let moved = open.find(|it| now.get(it.name) != it.from);
        Ok(moved.map_or(Pushed::Refused(said), |it| Pushed::Moved(now.get(it.name).cloned())))
    }

    /// Deletes the refs with these full names, whatever they hold. Gives what the remote said, if it
    /// kept one.
    pub fn delete(&self, names: &[&str]) -> Result<Option<String>> {
        self.push_specs(&[], &Vec::from_iter(names.iter().map(|name| format!(":{name}"))))
    }

    /// Fails unless the remote would take a push from this user. It changes nothing.
    pub fn check_access(&self) -> Result<()> {
        self.push_specs(&["--dry-run".into()], &[":refs/heads/omac-pr/none".into()]).map(drop)
    }

    /// Gives what was said, if a ref was rejected.
    fn push_specs(&self, options: &[String], specs: &[String]) -> Result<Option<String>> {
        // With none, git would push the user's current branch.
        if specs.is_empty() {
            return Ok(None);
        }
        let push = || {
            self.git("push")
                .args(["--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"])
                .args(options)
                .args(["--", &self.name])
                .args(specs)
        };
        let is_answer = |ran: &Ran| {
            ran.succeeded || (rejection(ran).is_some() && !remote_error::is_contention(&ran.said))
        };
        let ran = self.persist(push, is_answer)?;
        Ok(rejection(&ran).map(|reason| {
            let theirs = ran.said.lines().filter_map(|line| line.strip_prefix("remote:"));
            let lines = theirs.map(str::trim).filter(|line| !line.is_empty());
            remote_error::shown(&lines.chain([&*reason]).collect::<Vec<_>>().join("\n"))
        }))
    }

    /// Does what the hook of Git LFS would, since omac runs no hooks.
    fn push_large_files(&self, commit: &Oid) -> Result<()> {
        if !self.repository.common_dir().join("lfs/objects").is_dir() {
            return Ok(());
        }
        let push = || self.git("lfs").args(["push", &self.name, commit]);
        self.persist(push, |ran| ran.succeeded).map(drop)
    }

    fn git(&self, command: &'static str) -> Git {
        let mirror = format!("remote.{}.mirror=false", self.name);
        let settings = [&*mirror, "http.lowSpeedLimit=1", "http.lowSpeedTime=120"];
        let git = self.repository.with_identity(self.repository.git(&settings, command));
        git.env("LC_ALL", "C").limit(TRANSFER_LIMIT).until(&self.stop)
    }

    /// Runs a command until the remote answers, or it is plain that it will not.
    fn persist(&self, command: impl Fn() -> Git, is_answer: impl Fn(&Ran) -> bool) -> Result<Ran> {
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let git = self.lock.iter().try_fold(command(), |git, lock| git.holding(lock))?;
            let ran = git.finish()?;
            if is_answer(&ran) {
                return Ok(ran);
            }
            let error = RemoteError::of(&self.name, &ran.said);
            let may_pass = matches!(error, RemoteError::Unreachable { .. }) && !ran.timed_out;
            let Some(pause) = pauses.next().filter(|_| may_pass) else {
                return Err(Error::Remote(error));
            };
            for _ in (0..pause / 50).take_while(|_| !self.stop.is_cancelled()) {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }
}

/// Why a push did not change a ref, if git knows that it did not.
fn rejection(ran: &Ran) -> Option<String> {
    let lines = ran.data.lines().filter_map(|line| line.strip_prefix(b"!\t"));
    let mut reasons = lines.filter_map(|line| line.split_once_str("rejected] "));
    reasons.next().map(|(_, reason)| reason.to_str_lossy().trim_matches(['(', ')']).to_owned())
}
