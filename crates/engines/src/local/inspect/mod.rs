//! The integrity gates: the runs that `omac_evidence::integrity` asks for.

mod old_tests;
mod proof;

use std::collections::BTreeSet;
use std::sync::Arc;

use omac_core::{InspectJob, Inspected};
use omac_evidence::integrity::{self, Change, ChangedFile, Edit, Runs, Setting, is_inert};
use omac_evidence::report::Observation;
use omac_evidence::{Finding, FindingKind, Inspection, Oid, Proof};
use omac_manifest::{HeldOut, build};

use super::observe::How;
use super::{LocalEngine, LocalError, Result, Shared};
use crate::Stop;
use crate::git::Sides;

/// How many credentials one inspection reports.
const CREDENTIALS: usize = 20;

/// The least time that a command gets on a tree where it may fail.
const PATIENCE_MS: u64 = 300_000;

/// Why an inspection ends early.
enum Halt {
    Stopped,
    Fault(LocalError),
}

impl From<LocalError> for Halt {
    fn from(error: LocalError) -> Self {
        Self::Fault(error)
    }
}

/// One inspection.
struct Gates<'a> {
    engine: &'a LocalEngine,
    job: &'a InspectJob,
    stop: &'a Stop,
    change: Change,
    sides: Arc<Sides>,
    /// The commands that have passed on the commit, in order.
    passed: Vec<Arc<str>>,
}

/// What one command did on each tree.
struct Seen {
    commit: Observation,
    base: Option<Observation>,
    mixed: Option<Observation>,
    is_own: bool,
}

impl Seen {
    fn command(&self) -> &Arc<str> {
        &self.commit.result.command
    }

    fn runs(&self) -> Runs<'_> {
        let (base, mixed) = (self.base.as_ref(), self.mixed.as_ref());
        build!(Runs { base, mixed, is_own: self.is_own, ..Runs::new(&self.commit) })
    }
}

impl LocalEngine {
    pub(super) async fn run_gates(&self, job: &InspectJob, stop: &Stop) -> Result<Inspected> {
        let read = self.work({
            let job = job.clone();
            move |shared| shared.read_change(&job)
        });
        let Some(read) = stop.run_until_cancelled(read).await else {
            return Ok(Inspected::Interrupted);
        };
        let (change, sides, refused) = read?;
        let passed = job.checked.iter().filter(|it| it.passed()).map(|it| it.command.clone());
        let (sides, passed) = (Arc::new(sides), passed.collect());
        match (Gates { engine: self, job, stop, change, sides, passed }).inspect(refused).await {
            Ok(inspection) => Ok(Inspected::Seen(Arc::new(inspection))),
            Err(Halt::Stopped) => Ok(Inspected::Interrupted),
            Err(Halt::Fault(error)) => Err(error),
        }
    }
}

impl Shared {
    /// The change, and what is refused in it without running anything.
    fn read_change(&self, job: &InspectJob) -> Result<(Change, Sides, Vec<Finding>)> {
        let (files, sides) = self.repository.changed_files(&job.base, &job.commit)?;
        let refused = if job.merged { Vec::new() } else { self.refused(&job.base, &files)? };
        let base = |path: &str| self.repository.text_at(&job.base, path);
        let checked = job.checked.iter().map(|it| it.command.clone());
        let others = job.others.to_vec().into_iter().filter(|it| !is_inert(it));
        let commands = Vec::from_iter(checked.chain(others).collect::<BTreeSet<_>>());
        let mentions = |text: &str| self.repository.files_with(&job.base, text).unwrap_or_default();
        let scope = job.node.as_ref().map_or(&[][..], |node| &node.contract.scope_paths);
        let setting =
            build!(Setting { commands: &commands, scope, ..Setting::new(&base, &mentions) });
        Ok((Change::new(files, setting), sides, refused))
    }

    fn refused(&self, base: &Oid, files: &[ChangedFile]) -> Result<Vec<Finding>> {
        let mut added = integrity::added_credentials(files);
        if !added.is_empty() {
            let secrets: Vec<_> = added.iter().map(|it| it.secret).collect();
            let known = self.repository.find_texts(base, &secrets)?;
            added.retain(|it| !known.iter().any(|known| known == it.secret));
        }
        let credentials = added.into_iter().take(CREDENTIALS).map(|it| it.finding);
        Ok(integrity::protected(files, &self.protected).into_iter().chain(credentials).collect())
    }
}

impl Gates<'_> {
    async fn inspect(&self, mut findings: Vec<Finding>) -> Result<Inspection, Halt> {
        let mut inspection = Inspection::default();
        let mut seen = self.on_both_sides().await?;
        if !self.job.merged {
            findings.extend(self.old_tests(&mut seen).await?);
        }
        let runs: Vec<_> = seen.iter().map(Seen::runs).collect();
        findings.extend(self.change.tests_ran(&runs, &|path| self.on_base(path)));
        if !self.job.merged {
            seen.retain(|it| self.passed.contains(it.command()));
            let is_clean = !findings.iter().any(|it| it.kind.may_be_justified());
            inspection.proof = self.proof(&seen, is_clean).await?;
            findings.extend(self.demands(&mut inspection).await?);
        }
        findings.iter_mut().for_each(|finding| self.change.illustrate(finding));
        Ok(build!(Inspection { findings, ..inspection }))
    }

    /// What each command that may run tests did on the commit and, if that can tell, on the base.
    async fn on_both_sides(&self) -> Result<Vec<Seen>, Halt> {
        if self.passed.iter().all(|command| is_inert(command)) && !self.change.alters_tests() {
            return Ok(Vec::new());
        }
        let own = |command: &Arc<str>| {
            self.job.node.as_ref().is_some_and(|it| it.contract.commands().any(|it| it == command))
        };
        let on_commit = self.observe("change", &self.job.commit, &self.passed, false).await?;
        let on_commit = on_commit.into_iter().filter(|it| it.result.passed());
        let mut seen: Vec<_> = on_commit
            .map(|commit| Seen {
                is_own: own(&commit.result.command),
                commit,
                base: None,
                mixed: None,
            })
            .collect();
        // A silent command may be a runner that the change has silenced.
        let wanted =
            |it: &Seen| it.commit.tests.is_some() || it.is_own || self.may_run_tests(it.command());
        let wanted =
            |it: &&mut Seen| wanted(it) && !is_inert(it.command()) && !is_held_out(it.command());
        let mut compared: Vec<_> = seen.iter_mut().filter(wanted).collect();
        let commands: Vec<_> = compared.iter().map(|it| it.command().clone()).collect();
        let on_base = self.observe_some("base", &self.job.base, &self.passed, &commands).await?;
        compared.iter_mut().zip(on_base).for_each(|(seen, base)| seen.base = Some(base));
        Ok(seen)
    }

    /// The other commands, each once, that have not been run on the commit.
    fn others(&self) -> Vec<Arc<str>> {
        let mut known: BTreeSet<_> = self.job.checked.iter().map(|it| it.command.clone()).collect();
        self.job.others.to_vec().into_iter().filter(|it| known.insert(it.clone())).collect()
    }

    fn may_run_tests(&self, command: &str) -> bool {
        integrity::may_run_tests(command, &|path| self.on_base(path))
    }

    /// What the contract asks for beyond passing commands.
    async fn demands(&self, inspection: &mut Inspection) -> Result<Vec<Finding>, Halt> {
        let Some(node) = &self.job.node else { return Ok(Vec::new()) };
        let mut findings = Vec::new();
        let contract = &node.contract;
        if contract.coverage_gate.is_some() || !contract.integration_gates.is_empty() {
            let seen = self.observe("change", &self.job.commit, &self.passed, false).await?;
            (inspection.measured, findings) =
                self.engine.measure(contract, &self.job.commit, &seen).await?;
        }
        if node.contract.require_proof && inspection.proof == Proof::Unproven {
            let message = "the contract demands a proof, and no test or command that passes now \
                           fails without the change";
            findings.push(Finding::new(FindingKind::Unproven, message, Vec::new()));
        }
        Ok(findings)
    }

    fn on_base(&self, path: &str) -> Option<String> {
        self.engine.0.repository.text_at(&self.job.base, path)
    }

    async fn mix(&self, onto: &Oid, edits: &[Edit]) -> Result<Oid> {
        let (onto, sides, edits) = (onto.clone(), Arc::clone(&self.sides), edits.to_vec());
        self.engine.work(move |shared| Ok(shared.repository.mix(&onto, &sides, &edits)?)).await
    }

    async fn observe(
        &self,
        label: &'static str,
        commit: &Oid,
        commands: &[Arc<str>],
        may_fail: bool,
    ) -> Result<Vec<Observation>, Halt> {
        if commands.is_empty() {
            return Ok(Vec::new());
        }
        // What the change mends may be a hang.
        let slowest = self.job.checked.iter().map(|it| it.millis).max().unwrap_or_default();
        let is_red = may_fail && commands.iter().all(|it| self.passed.contains(it));
        let patience = if is_red { slowest.saturating_mul(10).max(PATIENCE_MS) } else { u64::MAX };
        let how = How { label, limit_ms: self.job.limit_ms.min(patience), may_fail };
        let seen = self.engine.observe_commands(self.job.id, commit, commands, how, self.stop);
        seen.await?.ok_or(Halt::Stopped)
    }

    /// What the `wanted` commands of a list do on a tree where they may fail. Those before them
    /// that build something are run too.
    async fn observe_some(
        &self,
        label: &'static str,
        commit: &Oid,
        all: &[Arc<str>],
        wanted: &[Arc<str>],
    ) -> Result<Vec<Observation>, Halt> {
        self.observe_among(label, commit, all, wanted, true).await
    }

    async fn observe_among(
        &self,
        label: &'static str,
        commit: &Oid,
        all: &[Arc<str>],
        wanted: &[Arc<str>],
        may_fail: bool,
    ) -> Result<Vec<Observation>, Halt> {
        let end = all.iter().rposition(|it| wanted.contains(it)).map_or(0, |last| last + 1);
        let needed = |it: &&Arc<str>| wanted.contains(it) || integrity::may_build(it);
        let commands: Vec<_> = all[..end].iter().filter(needed).cloned().collect();
        let mut seen = self.observe(label, commit, &commands, may_fail).await?;
        seen.retain(|it| wanted.contains(&it.result.command));
        Ok(seen)
    }
}

fn is_held_out(command: &str) -> bool {
    HeldOut::named_by(command).is_some()
}
