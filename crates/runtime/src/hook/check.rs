//! Verifying what a turn has left, once for each tree.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use omac_core::build;
use omac_core::evidence::{CheckResult, Finding, FindingKind, Oid};
use omac_engines::Stop;
use serde::{Deserialize, Serialize};

use super::look::Look;
use super::store::{Note, Store};
use super::{Call, words};
use crate::folder::digest;
use crate::project::CONFIG;
use crate::verify::{Base, Terms, Verdict};
use crate::{Error, Progress, Project, Result};

/// How many failures and findings of a verdict are kept.
const KEPT: usize = 20;
/// How many starts a verdict is known to hold for.
const KEPT_STARTS: usize = 20;

/// The last verdict on one tree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seen {
    /// The verdict in a line. `None` if there was nothing to run.
    pub summary: Option<String>,
    pub failures: Vec<CheckResult>,
    pub findings: Vec<Finding>,
    /// Whether an earlier call ran the checks.
    #[serde(skip)]
    pub reused: bool,
    base: Oid,
    /// A digest of the rules.
    rules: String,
    /// Digests of the starts that are known to give this base and these rules.
    starts: Vec<String>,
}

impl Note for Seen {
    const KIND: &str = "verdict";
}

impl Project {
    /// Has the stop hook check a tree again that it saw fail and that has now passed, as after a
    /// missing tool was installed.
    pub(crate) fn doubt_known_failures(&self, verdict: &Verdict) {
        let doubt = || -> Result<()> {
            let repository = self.repository()?;
            let Some(store) = Store::existing(repository)? else { return Ok(()) };
            let key = self.verdict_key(&repository.tree_of(&verdict.commit)?);
            let has_failed = store.get::<Seen>(&key)?.is_some_and(|it| !it.failures.is_empty());
            if has_failed { store.forget::<Seen>(&key) } else { Ok(()) }
        };
        if verdict.failures().next().is_none() {
            // The hook's own file is no reason to withhold a verdict.
            let _ = doubt();
        }
    }

    fn verdict_key(&self, content: &str) -> String {
        format!("{content} {}", self.root().display())
    }
}

impl Call<'_> {
    /// The verdict on `look` under the rules as they were at `start`. `begins` is called before any
    /// check is run.
    pub(super) async fn check(
        &self,
        store: &Store,
        (start, look): (&Look, &Look),
        stop: &Stop,
        begins: impl FnOnce() -> Result<()>,
    ) -> Result<Seen> {
        let repository = self.project.repository()?;
        let key = self.project.verdict_key(&look.content);
        let from = format!("{:?}", (&start.head, &start.branch, &look.branch, &start.config));
        let from = digest(from.as_bytes(), 8);
        let known = store.get::<Seen>(&key)?.map(|seen| Seen { reused: true, ..seen });
        if let Some(seen) = known.as_ref().filter(|seen| seen.starts.contains(&from)) {
            return Ok(seen.clone());
        }

        let terms = self.terms(start, look)?;
        let rules = format!("{:?}", (&terms.project.config, &terms.rules.commands));
        let (base, rules) = (terms.base.commit.clone(), digest(rules.as_bytes(), 8));
        let is_no_change = *repository.tree_of(&base)? == *look.content;
        // Commits move the base on. Only an older one would show the gates more.
        let stands = |seen: &Seen| {
            let is_older = || repository.is_ancestor(&base, &seen.base).unwrap_or(true);
            seen.rules == rules && (seen.base == base || !is_older())
        };
        let mut seen = match known.filter(stands) {
            Some(seen) if is_no_change && seen.base != base => {
                Seen { base, findings: Vec::new(), starts: Vec::new(), ..seen }
            }
            Some(seen) => seen,
            _ if terms.rules.commands.is_empty() => Seen { base, rules, ..Seen::default() },
            _ => {
                begins()?;
                let verdict = self.verify(terms, stop).await?;
                let brief = |it: &Finding| build!(Finding { diff: String::new(), ..it.clone() });
                Seen {
                    failures: verdict.failures().take(KEPT).cloned().collect(),
                    findings: verdict.findings.iter().take(KEPT).map(brief).collect(),
                    summary: Some(words::checks(&verdict)),
                    base,
                    rules,
                    ..Seen::default()
                }
            }
        };
        seen.starts.insert(0, from);
        seen.starts.truncate(KEPT_STARTS);
        // Files that were edited meanwhile may or may not be what was checked.
        if seen.reused || self.look(store)?.content == look.content {
            store.put(&key, &seen)?;
        }
        Ok(seen)
    }

    fn terms(&self, start: &Look, look: &Look) -> Result<Terms> {
        let repository = self.project.repository()?;
        // Going over to another line of history is no change to the one that was left.
        let is_onward =
            start.branch == look.branch || repository.is_ancestor(&start.head, &look.head)?;
        let since = if is_onward { &start.head } else { &look.head };
        let base = Base::since(repository, &look.head, since)?;
        self.project.terms(base, look.head.clone(), &[], start.config.as_deref())
    }

    async fn verify(&self, terms: Terms, stop: &Stop) -> Result<Verdict> {
        let (limit, own, quiet) =
            (self.options.limit, stop.child_token(), &mut |_: &[Progress]| {});
        let mut verify = std::pin::pin!(terms.verify(Vec::new(), &own, quiet));
        if let Ok(verdict) = tokio::time::timeout(limit, &mut verify).await {
            return verdict;
        }
        own.cancel();
        verify.await.map_err(|_| Error::Engine(words::too_slow(limit)))
    }

    /// `findings` less the person's own edits to `.omac/`, and with any edit that the turn has made
    /// to a config that git does not track.
    pub(super) fn of_the_agent(
        &self,
        mut findings: Vec<Finding>,
        (start, look): (&Look, &Look),
    ) -> Result<Vec<Finding>> {
        let repository = self.project.repository()?;
        let config = self.project.root().join(CONFIG);
        let config = config.strip_prefix(repository.work_tree()).unwrap_or(&config);
        let is_new = |path: &String| match repository.work_tree().join(path).symlink_metadata() {
            Ok(file) => {
                file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 > start.at.cast_signed()
            }
            Err(_) => (start.commit.as_ref())
                .is_some_and(|commit| matches!(repository.file_at(commit, path), Ok(Some(_)))),
        };
        let is_agents = |path: &String| {
            path != config && (!Path::new(path).iter().any(|it| it == ".omac") || is_new(path))
        };
        let protected = findings.extract_if(.., |it| it.kind == FindingKind::ProtectedPath);
        let mut paths: Vec<_> = protected.flat_map(|it| it.paths).filter(is_agents).collect();
        paths.extend((start.config != look.config).then(|| config.to_string_lossy().into_owned()));
        if !paths.is_empty() {
            findings.push(Finding::new(FindingKind::ProtectedPath, words::PROTECTED, paths));
        }
        Ok(findings)
    }
}
