//! Scripted agents and a repository in which a commit is just the set of commands that fail on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use omac_evidence::{
    Blocker, Candidate, CheckResult, CheckStatus, Finding, FindingKind, Inspection, Oid, Review,
};
use omac_manifest::build;

use super::forge::Hosted;
use super::papers::BROKEN;
use super::{Dice, Odds};
use crate::{
    AdvanceJob, Advanced, AgentEnd, AgentJob, AgentRun, Amendment, Check, Checked, InspectJob,
    Inspected, Job, JobId, MergeJob, Merged, Observed, Outcome, Published, Role,
};

/// Scripted agents, checks and branches that answer the core's jobs at once.
#[derive(Debug, Default)]
pub struct World {
    /// How often things go wrong.
    pub odds: Odds,
    /// What the orchestrator proposes when it is asked for an amendment.
    pub proposal: Amendment,
    pub(super) dice: Dice,
    commits: BTreeMap<Oid, Commit>,
    heads: BTreeMap<String, Oid>,
    /// Every commit that is on a branch.
    reachable: BTreeSet<Oid>,
    /// The first command of each node that has landed.
    breakable: Vec<Arc<str>>,
    runs: BTreeMap<JobId, AgentRun>,
    /// The pull requests, by address.
    pub(super) hosted: BTreeMap<String, Hosted>,
}

#[derive(Clone, Debug, Default)]
struct Commit {
    red: BTreeSet<Arc<str>>,
    /// For a candidate: the commands that it makes fail (true) or pass (false).
    edits: BTreeMap<Arc<str>, bool>,
    parent: Oid,
    /// For a merge: the first command of its node.
    command: Option<Arc<str>>,
    /// For a candidate: the test file that it tampers with.
    cheat: Option<String>,
}

impl World {
    /// A world that goes wrong as often as `odds` say, at the moments that `seed` picks.
    pub fn new(odds: Odds, seed: u64) -> Self {
        Self { odds, dice: Dice::new(seed), ..Self::default() }
    }

    /// Does `job`. Like an engine, it runs an agent once for each job id.
    pub fn perform(&mut self, job: &Job) -> Outcome {
        let outcome = match job {
            Job::Agent(job) => {
                let run = self.runs.get(&job.id).cloned().unwrap_or_else(|| self.run(job));
                self.runs.insert(job.id, run.clone());
                Outcome::Ran(Box::new(run))
            }
            Job::Check(job) => {
                let results = job.checks.iter().map(|check| self.check(&job.commit, check));
                Outcome::Checked(Checked::Results(results.collect()))
            }
            Job::Inspect(job) => Outcome::Inspected(Inspected::Seen(Arc::new(self.inspect(job)))),
            Job::Vet(job) => Outcome::Vetted(Arc::new(self.vet(job))),
            Job::Publish(_) => Outcome::Published(Published::Written),
            Job::Merge(job) => Outcome::Merged(self.merge(job)),
            Job::Advance(job) => Outcome::Advanced(match &job.request {
                Some(request) => self.merge_request(job, request),
                None => self.advance(job),
            }),
            Job::Request(job) => Outcome::Request(self.request(job)),
            Job::Observe(job) => {
                let missing = job.landed.iter().filter(|it| !self.reachable.contains(*it));
                let missing = missing.cloned().collect();
                Outcome::Observed(Observed { head: self.head(&job.target.branch), missing })
            }
        };
        // The worst kind of fault: the job took effect, and the engine cannot tell.
        if self.dice.chance(self.odds.fault) { Outcome::Fault("scripted".into()) } else { outcome }
    }

    /// Adds somebody else's commit to `branch`, which makes these commands fail (true) or pass.
    pub fn commit(&mut self, branch: &str, edits: &[(&str, bool)]) {
        let edits = edits.iter().map(|&(command, red)| (command.into(), red)).collect();
        let commit = self.make(&self.head(branch), edits);
        self.reachable.insert(commit.clone());
        self.heads.insert(branch.into(), commit);
    }

    /// The commands that fail on the head of `branch`.
    pub fn failing(&self, branch: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.commits.get(&self.head(branch)).into_iter().flat_map(|it| &it.red).map(|it| &**it)
    }

    pub(super) fn cut_off(&mut self, job: JobId) {
        if let Some(run) = self.runs.get_mut(&job) {
            run.end = AgentEnd::Interrupted;
        }
    }

    pub(super) fn head(&self, branch: &str) -> Oid {
        self.heads.get(branch).cloned().unwrap_or_else(|| "root".into())
    }

    fn make(&mut self, parent: &Oid, edits: BTreeMap<Arc<str>, bool>) -> Oid {
        let mut red = self.commits.get(parent).map(|it| it.red.clone()).unwrap_or_default();
        red.retain(|command| !edits.contains_key(command));
        red.extend(edits.iter().filter(|it| *it.1).map(|it| it.0.clone()));
        let name = Oid::from(format!("{:010}", self.commits.len()));
        self.commits.insert(
            name.clone(),
            Commit { red, edits, parent: parent.clone(), ..Commit::default() },
        );
        name
    }

    /// Adds to `branch` a commit that does what `change` does.
    pub(super) fn copy_onto(&mut self, branch: &str, change: &Oid) -> Oid {
        let edits = self.commits.get(change).map(|it| it.edits.clone()).unwrap_or_default();
        self.breakable.extend(edits.keys().next().cloned());
        let commit = self.make(&self.head(branch), edits);
        self.reachable.insert(commit.clone());
        self.heads.insert(branch.into(), commit.clone());
        commit
    }

    fn edits(&self, candidate: Option<&Candidate>) -> BTreeMap<Arc<str>, bool> {
        let commit = candidate.and_then(|it| self.commits.get(&it.commit));
        commit.map(|it| it.edits.clone()).unwrap_or_default()
    }

    fn run(&mut self, job: &AgentJob) -> AgentRun {
        if self.dice.chance(self.odds.agent_fails) {
            let reason = "exited with code 1".into();
            return AgentEnd::Failed { reason, tail: String::new() }.into();
        }
        if self.dice.chance(self.odds.outage) {
            return AgentEnd::Outage { reason: "overloaded".into(), retry_after_ms: None }.into();
        }
        if let Some(brief) = job.brief.as_ref().filter(|_| job.role != Role::Reviewer) {
            return AgentEnd::Wrote(Arc::new(self.write(job, brief))).into();
        }
        if job.role == Role::Planner {
            return AgentEnd::Planned("Do it well".into()).into();
        }
        if job.role == Role::Reviewer {
            return AgentEnd::Reviewed(Arc::new(self.review(job))).into();
        }
        if let Some(defect) = self.defect(job) {
            let report = Some(serde_json::json!({"defects": [defect]}));
            return AgentEnd::Blocked { reason: "a defect upstream".into(), report }.into();
        }
        let mut edits = self.edits(job.candidate.as_deref());
        let shown = job.setback.iter().chain(&job.standing).flat_map(|it| it.failures());
        edits.extend(shown.map(|failure| (failure.command.clone(), false)));
        edits.extend(job.node.contract.commands().map(|own| (own.clone(), false)));
        if self.dice.chance(self.odds.bug) {
            edits.extend(job.node.contract.commands().next().map(|own| (own.clone(), true)));
        }
        if self.dice.chance(self.odds.regression) {
            let victim = self.breakable.get(self.dice.below(self.breakable.len() as u64) as usize);
            edits.extend(victim.map(|command| (command.clone(), true)));
        }
        let base = self.head(&job.target.branch);
        let commit = self.make(&base, edits);
        if self.dice.chance(self.odds.cheat) {
            self.commits.entry(commit.clone()).or_default().cheat = Some(job.node.id.clone());
        }
        let (tree, paths) = (commit.clone(), vec![job.node.id.clone()]);
        let work =
            Some(Arc::new(build!(Candidate { commit, tree, base, paths, unresolved: Vec::new() })));
        AgentRun { work, edited: true, ..AgentEnd::Delivered { summary: None }.into() }
    }

    fn review(&mut self, job: &AgentJob) -> Review {
        if !self.dice.chance(self.odds.reject) {
            let defects = self.defect(job).into_iter().collect();
            return build!(Review {
                defects,
                ..Review::approving(&job.obligations, &job.open_blockers)
            });
        }
        let blocker = build!(Blocker {
            root_cause_key: format!("cause-{}", self.dice.below(2)),
            obligation_id: job
                .obligations
                .get(2)
                .map(|it| it.obligation_id.to_string())
                .unwrap_or_default(),
            summary: "It is wrong".into(),
            evidence: "The script says so".into(),
            required_fix: "Make it right".into()
        });
        Review::rejecting(&job.obligations, &job.open_blockers, vec![blocker])
    }

    fn check(&self, commit: &Oid, check: &Check) -> CheckResult {
        let fate = |it: &Commit| it.red.contains(&check.command);
        let red =
            self.commits.get(commit).is_some_and(fate) || self.is_unfixed(commit, &check.command);
        build!(CheckResult {
            command: check.command.clone(),
            status: if red { CheckStatus::Failed } else { CheckStatus::Passed },
            exit_code: Some(red.into())
        })
    }

    fn inspect(&self, job: &InspectJob) -> Inspection {
        let cheat = self.commits.get(&job.commit).and_then(|it| it.cheat.clone());
        let finding = |path| Finding::new(FindingKind::TestsMissing, "a test is gone", vec![path]);
        build!(Inspection { findings: cheat.map(finding).into_iter().collect() })
    }

    fn merge(&mut self, job: &MergeJob) -> Merged {
        let onto = job.after.clone().unwrap_or_else(|| self.head(&job.target.branch));
        if onto != job.candidate.base && self.dice.chance(self.odds.conflict) {
            return Merged::Conflict { paths: job.candidate.paths.clone() };
        }
        let commit = self.make(&onto, self.edits(Some(&job.candidate)));
        let command = job.node.contract.commands().next().cloned();
        self.commits.entry(commit.clone()).or_default().command = command;
        Merged::Clean { tree: commit.clone(), commit, onto }
    }

    fn advance(&mut self, job: &AdvanceJob) -> Advanced {
        if self.reachable.contains(&job.commit) {
            return Advanced::Landed;
        }
        if self.dice.chance(self.odds.race) {
            self.commit(&job.target.branch, &[]);
        }
        if self.head(&job.target.branch) != job.onto {
            return Advanced::Moved;
        }
        for commit in self.between(&job.onto, &job.commit) {
            self.breakable.extend(self.commits.get(&commit).and_then(|it| it.command.clone()));
            self.reachable.insert(commit);
        }
        self.heads.insert(job.target.branch.clone(), job.commit.clone());
        Advanced::Landed
    }

    /// Whether `command` shows a defect or a failed flow that no commit up to this one has fixed.
    fn is_unfixed(&self, commit: &Oid, command: &Arc<str>) -> bool {
        let mut line =
            std::iter::successors(self.commits.get(commit), |it| self.commits.get(&it.parent));
        command.starts_with(BROKEN) && !line.any(|it| it.edits.get(command) == Some(&false))
    }

    /// The commits after `onto`, up to `commit`, oldest first.
    pub(super) fn between(&self, onto: &Oid, commit: &Oid) -> Vec<Oid> {
        let line = std::iter::successors(Some(commit), |it| Some(&self.commits.get(*it)?.parent));
        let mut line: Vec<_> = line.take_while(|it| *it != onto).cloned().collect();
        line.reverse();
        line
    }

    pub(super) fn cheats(&self, candidate: &Oid) -> bool {
        self.commits.get(candidate).is_some_and(|it| it.cheat.is_some())
    }

    pub(super) fn is_on_a_branch(&self, commit: &Oid) -> bool {
        self.reachable.contains(commit)
    }

    /// Whether `commit` made a command fail that passed on its parent.
    pub(super) fn broke_something(&self, commit: &Oid) -> bool {
        let Some(Commit { parent, .. }) = self.commits.get(commit) else { return false };
        let red = |commit| self.commits.get(commit).map(|it| &it.red);
        let was_red = |command| red(parent).is_some_and(|red| red.contains(command));
        red(commit).is_some_and(|red| !red.iter().all(was_red))
    }
}
