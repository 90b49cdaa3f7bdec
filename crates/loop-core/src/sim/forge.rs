//! A scripted forge, on which CI fails and people close, move and merge pull requests.

use std::sync::Arc;

use omac_evidence::{CheckResult, Oid};
use omac_manifest::build;

use super::World;
use crate::{AdvanceJob, Advanced, Request, RequestJob, RequestStep, Standing};

/// A pull request as the forge has it.
#[derive(Debug)]
pub(super) struct Hosted {
    target: String,
    head: Oid,
    /// How it ended, if it has.
    end: Option<Standing>,
}

impl World {
    /// How many pull requests have been opened, and how many of those are still open.
    pub fn requests(&self) -> (usize, usize) {
        (self.hosted.len(), self.hosted.values().filter(|it| it.end.is_none()).count())
    }

    pub(super) fn request(&mut self, job: &RequestJob) -> Standing {
        match (&job.step, &job.request) {
            (RequestStep::Open(commit), _) => self.open(job, commit),
            (RequestStep::Watch, Some(request)) => self.watch(request),
            (_, request) => {
                let hosted = request.as_ref().and_then(|it| self.hosted.get_mut(&it.url));
                hosted.map_or(Standing::Closed, |it| it.end.get_or_insert(Standing::Closed).clone())
            }
        }
    }

    fn open(&mut self, job: &RequestJob, commit: &Oid) -> Standing {
        // An earlier try may have opened one that omac never heard of.
        let mut known = self.hosted.iter().rev().filter(|it| it.1.head == *commit);
        let unheard = known.next().filter(|_| job.request.is_none()).map(|it| it.0.clone());
        let url = job.request.as_ref().map(|it| it.url.clone()).or(unheard);
        let fits = |hosted: &Hosted| {
            let recorded = job.request.as_ref().is_some_and(|it| it.head == hosted.head);
            hosted.end.is_none() && (recorded || hosted.head == *commit)
        };
        let url = match url.and_then(|url| self.hosted.get_key_value(&url)) {
            Some((_, Hosted { end: Some(merged @ Standing::Merged { .. }), .. })) => {
                return merged.clone();
            }
            Some((url, hosted)) if fits(hosted) => url.clone(),
            _ => format!("forge:{:06}", self.hosted.len()),
        };
        let (target, head) = (job.target.branch.clone(), commit.clone());
        self.hosted.insert(url.clone(), Hosted { target, head: head.clone(), end: None });
        let change = job.evidence.candidate.as_ref().map(|it| it.commit.clone());
        let (branch, change) = (job.node.id.clone(), change.unwrap_or_default());
        Standing::Open(Arc::new(Request { url, branch, head, change }))
    }

    fn watch(&mut self, request: &Request) -> Standing {
        if self.dice.chance(self.odds.forge) && self.upset(request).is_none() {
            let hosted = self.hosted.get_mut(&request.url);
            match (self.dice.below(5), hosted) {
                (0, Some(hosted)) => hosted.end = Some(Standing::Closed),
                (1, Some(hosted)) => hosted.head = format!("{}+", hosted.head).into(),
                (2, _) => return self.squash(request),
                (3, _) => return Standing::Stale,
                _ => {
                    let failure = build!(CheckResult { command: "hosted".into() });
                    return Standing::Failed(vec![failure]);
                }
            }
        }
        self.upset(request).unwrap_or(Standing::Passed)
    }

    /// How the request stands, unless it is open at its recorded head.
    fn upset(&self, request: &Request) -> Option<Standing> {
        let Some(hosted) = self.hosted.get(&request.url) else { return Some(Standing::Closed) };
        let moved = (hosted.head != request.head).then(|| Standing::Moved(hosted.head.clone()));
        hosted.end.clone().or(moved)
    }

    pub(super) fn merge_request(&mut self, job: &AdvanceJob, request: &Request) -> Advanced {
        if let Some(standing) = self.upset(request) {
            return Advanced::Request(standing);
        }
        if self.head(&job.target.branch) != job.onto {
            return Advanced::Moved;
        }
        // A forge has no compare-and-swap on the target.
        if self.dice.chance(self.odds.race) {
            self.commit(&job.target.branch, &[]);
        }
        Advanced::Request(self.squash(request))
    }

    /// Merges the request, as a person on the forge would.
    pub fn squash(&mut self, request: &Request) -> Standing {
        let Some(mut hosted) = self.hosted.remove(&request.url) else { return Standing::Closed };
        let onto = self.head(&hosted.target);
        let commit = self.copy_onto(&hosted.target, &hosted.head);
        let head = hosted.head.clone();
        let merged =
            Standing::Merged { tree: commit.clone(), commit, onto, head, later: Vec::new() };
        hosted.end = Some(merged.clone());
        self.hosted.insert(request.url.clone(), hosted);
        merged
    }
}
