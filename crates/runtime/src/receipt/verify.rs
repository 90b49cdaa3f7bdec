//! Checking a receipt against a repository. No journal is needed.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use omac_core::{Check, CheckJob, Checked, JobId, State};
use omac_engines::Stop;
use omac_evidence::CheckResult;
use omac_evidence::receipt::{self, Claim, MOST_BYTES, Opened, Receipt, Refusal};
use omac_manifest::{EngineKind, build};
use serde::Serialize;

use crate::text::label;
use crate::{Error, Project, Result};

/// What to do beyond checking a receipt against the user's and the project's keys.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct VerifyOptions {
    /// Further public keys to trust, each as text or as the path of a file.
    pub keys: Vec<String>,
    /// Whether to run the commands of the closing run and of final acceptance again.
    pub rerun: bool,
}

/// A receipt that has verified.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// The trusted key that signed it.
    pub key: String,
    /// What was seen, if the commands were run again.
    pub rerun: Option<Vec<CheckResult>>,
    /// What it says.
    pub receipt: Receipt,
}

impl Project {
    /// Succeeds only if `file` is the receipt of a complete delivery, signed by a trusted key, whose
    /// commits are in this project's repository. Otherwise the error is [`Error::Unverified`],
    /// unless a key or the repository cannot be read.
    pub async fn verify_receipt(
        &self,
        file: &Path,
        options: &VerifyOptions,
        stop: &Stop,
    ) -> Result<Verified> {
        let trusted = self.trusted_keys(&options.keys)?;
        let Opened { statement, key, .. } = receipt::open(&read(file)?, &trusted)?;
        let receipt = statement.predicate;
        self.find_commits(&receipt.claims()?)?;
        let rerun = match options.rerun {
            true => Some(self.rerun(&receipt, stop).await?),
            false => None,
        };
        Ok(Verified { key: key.to_string(), rerun, receipt })
    }

    fn find_commits(&self, claims: &[Claim<'_>]) -> Result<()> {
        let repository = self.repository()?;
        let missing = |it: &Claim<'_>| Refusal::Missing {
            commit: it.commit.clone(),
            branch: it.branch.into(),
        };
        for claim in claims {
            let tree = repository.find_tree_of(claim.commit).ok_or_else(|| missing(claim))?;
            if claim.tree.is_some_and(|stated| *stated != tree) {
                return Err(Refusal::OtherTree(claim.commit.clone()).into());
            }
        }
        let lost = repository.unreachable(claims.iter().map(|it| it.commit))?;
        claims
            .iter()
            .find(|it| lost.contains(it.commit))
            .map_or(Ok(()), |it| Err(missing(it).into()))
    }

    /// The sandbox and the limits are this project's, whatever the receipt says.
    async fn rerun(&self, receipt: &Receipt, stop: &Stop) -> Result<Vec<CheckResult>> {
        let mut project = self.clone();
        project.config.engine = EngineKind::Local;
        project.config.checkout.setup.get_or_insert_with(|| receipt.setup.clone());
        // The receipt says which held-out checks are needed, whatever the config lists now.
        project.config.held_out.clear();
        let ran = receipt.last_checks().flat_map(|checks| &checks.results);
        (project.require_held_out(ran.map(|it| &it.result.command)))
            .map_err(|error| Refusal::NotRun(error.to_string()))?;
        let home = self.repository()?.common_dir();
        let records = tempfile::tempdir_in(home).map_err(Error::at(home))?;
        let started = project.engine("receipt", records.path().into(), &State::default()).await?;
        let mut all = Vec::new();
        for (id, closing) in (1..).zip(receipt.last_checks()) {
            let checks = closing.results.iter().map(|ran| {
                build!(Check {
                    earlier: ran.may_miss_threshold(),
                    ..Check::new(ran.result.command.clone())
                })
            });
            let job = build!(CheckJob {
                fresh: true,
                ..CheckJob::new(
                    JobId(id),
                    closing.commit.clone(),
                    checks.collect(),
                    self.config.limits.check_seconds.saturating_mul(1000)
                )
            });
            let results = match started.engine.run_checks(&job, stop).await {
                Ok(Checked::Results(results)) if results.len() == job.checks.len() => results,
                Ok(_) => return Err(Refusal::NotRun("they were stopped".into()).into()),
                Err(error) => return Err(Refusal::NotRun(error.to_string()).into()),
            };
            for (ran, again) in closing.results.iter().zip(results.iter()) {
                if !ran.is_borne_out_by(again) {
                    let (command, tail) = (label(&again.command).into(), again.tail.clone());
                    return Err(Refusal::Fails { command, commit: job.commit, tail }.into());
                }
                all.push(super::without_output(again));
            }
        }
        Ok(all)
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let unreadable = |error: io::Error| {
        Error::Request(format!("cannot read {}: {error}; check the path", file.display()))
    };
    let source = File::open(file).map_err(unreadable)?;
    if source.metadata().map_err(unreadable)?.len() > MOST_BYTES as u64 {
        return Err(Refusal::TooLarge(MOST_BYTES).into());
    }
    let mut bytes = Vec::new();
    source.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}
