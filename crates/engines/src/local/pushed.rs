//! Taking in work that an agent on another machine has pushed.

use omac_core::AgentJob;
use omac_evidence::{Candidate, Oid};

use super::{LocalEngine, Result, Shared, names};
use crate::git::{Error, RemoteError, Unusable};

impl LocalEngine {
    /// Fetches `commit` and the job's target, and makes the job's candidate from them. It is kept
    /// under a ref, like a local worker's. Done again, it gives the same one.
    ///
    /// `branch` is where the commit was pushed, if that is known. Only a server that hands out no
    /// commits by their ids needs it. `given` is the target's head that the job was handed.
    pub async fn take_pushed(
        &self,
        job: &AgentJob,
        commit: &str,
        branch: Option<&str>,
        given: &Oid,
    ) -> Result<Result<Candidate, Unusable>> {
        let (job, commit) = (job.clone(), Oid::from(commit.to_ascii_lowercase()));
        let branch = branch.filter(|it| crate::git::is_valid_branch_name(it)).map(String::from);
        let given = given.clone();
        self.work(move |shared| shared.take_pushed(&job, &commit, branch, &given)).await
    }
}

impl Shared {
    fn take_pushed(
        &self,
        job: &AgentJob,
        commit: &Oid,
        branch: Option<String>,
        given: &Oid,
    ) -> Result<Result<Candidate, Unusable>> {
        // The work is paid for, so it is taken in even if the run is being stopped.
        let repository = &self.repository.until(&crate::Stop::new());
        let absent = Ok(Err(Unusable::Absent(commit.to_string())));
        if gix::ObjectId::from_hex(commit.as_bytes()).is_err() {
            return absent;
        }
        if let Some(name) = repository.landing_remote() {
            let remote = repository.remote(name)?;
            let fetched = match (remote.fetch_commit(commit), branch) {
                (Err(Error::Remote(RemoteError::Lacks { .. })), Some(branch)) => {
                    remote.fetch(&[(&format!("refs/heads/{branch}"), "")])
                }
                (fetched, _) => fetched,
            };
            match fetched {
                Err(Error::Remote(RemoteError::Lacks { .. })) => return absent,
                fetched => fetched?,
            }
        }
        repository.refresh(&job.target)?;
        let (head, message) = (repository.head_of(&job.target)?, self.message(&job.node, None));
        let made = repository.candidate_of(commit, (&job.target.branch, &head), given, &message)?;
        if let Some(candidate) = made.as_ref().ok().filter(|it| !it.paths.is_empty()) {
            repository.pin(&names::work_ref(&self.key, &job.node.id, job.id), &candidate.commit)?;
        }
        Ok(made)
    }
}
