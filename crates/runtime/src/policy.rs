//! From a project's config to what the core goes by: its policy and its default target.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use omac_core::{Caps, Fixes, Policy, Profile, Retries, Stage, State, Target};
use omac_engines::Stop;
use omac_engines::git::{Current, is_valid_branch_name};
use omac_engines::{forge, mock, multica};
use omac_manifest::{
    AutoFix, Config, Diagnostic, Diagnostics, EngineKind, Manifest, NodeNits, Via, build,
};

use crate::folder::slug;
use crate::{Error, Project, Result};

/// The time for git's work on one job, beyond the commands that it runs.
const GIT_MS: u64 = 3_600_000;

fn names(names: &[String]) -> Vec<Arc<str>> {
    names.iter().map(|name| name.as_str().into()).collect()
}

impl Project {
    pub(crate) fn policy(&self, manifest: &Manifest) -> Policy {
        let Config { defects, retry, limits, checkout, .. } = &self.config;
        let simulated = self.config.engine == EngineKind::Mock;
        let check_ms = limits.check_seconds.saturating_mul(1000);
        let setups = checkout.setup.as_ref().map_or(0, Vec::len) as u64;
        let is_remote = self.config.engine == EngineKind::Multica;
        // A run on Multica also waits in a queue there, and may be retried.
        let limit = Duration::from_secs(limits.agent_seconds);
        let further = if is_remote { multica::longest_job(limit) - limit } else { Duration::ZERO };
        let further_ms = GIT_MS.saturating_add(further.as_millis() as u64);
        let profiles = self.config.agents.iter().map(|(name, agent)| {
            let profile = build!(Profile {
                provider: omac_engines::agent::provider(agent).map(Into::into),
                runtime: agent.runtime.map(|it| format!("{it:?}").to_lowercase().into()),
                model: agent.model.as_deref().map(Into::into),
                escalate_to: agent.escalate_to.as_deref().map(Into::into),
                fallback: agent.fallback.as_deref().map(Into::into),
            });
            // The workspace, not the config, says what an agent of its runs on.
            let remote = || {
                build!(Profile { provider: None, runtime: None, model: None, ..profile.clone() })
            };
            (name.as_str().into(), if is_remote { remote() } else { profile })
        });
        let caps = build!(Caps { cost_usd: limits.cost_usd, tokens: limits.tokens });
        build!(Policy {
            max_parallel: self.config.defaults.max_parallel.try_into().unwrap_or(u32::MAX),
            retries: build!(Retries {
                worker: retry.worker,
                ci: retry.ci,
                review: retry.review,
                merge: retry.merge,
            }),
            silent_reviews: retry.no_submit_runs,
            hold_live: self.config.dispatch.hold_live,
            decide_nits: self.config.review.node_nits == NodeNits::Decide,
            workers: names(&self.workers()),
            reviewers: self.reviewers(manifest),
            planner: None,
            designer: self.config.roles.planner.as_deref().map(Into::into),
            orchestrator: self.config.roles.orchestrator.as_deref().map(Into::into),
            acceptor: self.config.roles.acceptor.as_deref().map(Into::into),
            acceptance_rounds: self.config.acceptance.max_rounds,
            fixes: build!(Fixes {
                automatic: defects.auto_fix == AutoFix::DesignGap,
                per_reporter: defects.per_reporter,
                per_suspected: defects.per_suspected,
                total: defects.max_auto_fixes.as_u64().map(|it| it.try_into().unwrap_or(u32::MAX)),
            }),
            agents: profiles.collect(),
            caps: if simulated { Caps::default() } else { caps },
            max_iterations: None,
            outage_ms: (retry.capacity_wait_hours * 3_600_000.0) as u64,
            checks: self.config.all_checks(),
            agent_ms: limits.agent_seconds.saturating_mul(1000),
            check_ms,
            overhead_ms: check_ms.saturating_mul(setups).saturating_add(further_ms),
            requests: (self.via() == Via::PullRequest).then(|| forge::limits(&self.config)),
            sandbox: None,
            simulated,
        })
    }

    /// `roles.reviewers`. oh-my-multica's mock ran a node whose worker is the only reviewer, so
    /// there a second mock agent joins in for it.
    fn reviewers(&self, manifest: &Manifest) -> Vec<Arc<str>> {
        let mut reviewers = names(&self.config.roles.reviewers);
        if let ([only], EngineKind::Mock) = (&self.config.roles.reviewers[..], self.config.engine) {
            let mut nodes = manifest.plan.nodes().iter();
            if nodes.any(|node| node.reviewer.is_none() && node.worker.as_ref() == Some(only)) {
                reviewers.extend(mock::AGENTS.into_iter().find(|it| it != only).map(Into::into));
            }
        }
        reviewers
    }

    /// Where the nodes without a `pr_base` land: `meta.pr_base`, or else the delivery branch.
    pub(crate) fn default_target(&self, manifest: &Manifest, state: &State) -> Result<Target> {
        if let Some(branch) = manifest.meta.pr_base.clone() {
            return Ok(Target::new(branch));
        }
        let stem = manifest.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = manifest.meta.name.as_deref().unwrap_or(&stem);
        let branch = Some(format!("omac/{name}")).filter(|branch| is_valid_branch_name(branch));
        let branch = branch.unwrap_or_else(|| format!("omac/{}", slug(name)));
        if self.config.engine == EngineKind::Mock {
            return Ok(Target::new(branch));
        }
        let Ok(repository) = &self.targets() else {
            return Ok(Target::new(branch));
        };

        if let Some(source) = self.goal.as_ref().and_then(|it| it.start.source(repository)) {
            return Ok(build!(Target { cut_from: Some(source), ..Target::new(branch) }));
        }
        // Once work has begun the source stays, whichever branch the user has moved on to.
        let begun =
            state.tasks().any(|(_, task)| task.stage != Stage::Todo || task.candidate.is_some());
        let stored = state.branches().map(|(_, it)| &it.target).find(|it| it.branch == branch);
        if let Some(stored) = stored.filter(|_| begun) {
            let source = stored.cut_from.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
            let exists = |branch| repository.target_head(branch).map(|head| head.is_some());
            // Another machine's branch may be known here only by what has landed from it.
            let has_landed = repository.landing_remote().is_some() && exists(&branch)?;
            if has_landed || source.map_or(Ok(true), exists)? {
                return Ok(Target::clone(stored));
            }
        }
        let cut_from = match repository.current()? {
            Current::Branch(current) => repository.source_for(&current)?,
            Current::Detached(commit) => commit.to_string(),
        };
        Ok(build!(Target { cut_from: Some(cut_from), ..Target::new(branch) }))
    }

    /// Refuses a manifest with a target that nothing could land on, before anything is paid for.
    pub(crate) fn check_targets(
        &self,
        manifest: &Manifest,
        default: &Target,
        stop: &Stop,
    ) -> Result<()> {
        let repository = self.targets()?.until(stop);
        let exists = |branch: &str| repository.target_head(branch).map(|head| head.is_some());
        let named = manifest.plan.nodes().iter().filter_map(|it| it.contract.pr_base.as_deref());
        let source = default.cut_from.as_deref().and_then(|it| it.strip_prefix("refs/heads/"));
        let all = BTreeSet::from_iter(named.chain([&*default.branch, "omac"]).chain(source));
        repository.refresh_branches(&Vec::from_iter(all))?;
        let mut seen = std::collections::HashSet::new();
        for node in manifest.plan.nodes() {
            let branch = node.contract.pr_base.as_ref().unwrap_or(&default.branch);
            if !seen.insert(branch) || exists(branch)? {
                continue;
            }
            let found: Diagnostic = if *branch != default.branch || default.cut_from.is_none() {
                let (place, verb) = match repository.landing_remote() {
                    Some(remote) => (format!("the remote `{remote}`"), "push"),
                    None => ("this repository".into(), "create"),
                };
                let help = format!(
                    "{verb} the branch, or leave `pr_base` out to land on a delivery branch"
                );
                let message = format!("pr_base `{branch}` is not a branch of {place}");
                manifest.error_at(&node.id, &message).with_help(help)
            } else if exists("omac")? {
                let message = format!("git cannot have {branch} beside your branch `omac`");
                manifest
                    .error_at(&node.id, &message)
                    .with_help("rename that, or set `meta.pr_base`")
            } else {
                crate::landing::check_source(&repository, default)?;
                continue;
            };
            return Err(Error::Invalid(Diagnostics::from(found)));
        }
        Ok(())
    }
}
