//! Carrying a plan out.

use omac_core::Attention;
use omac_core::evidence::Oid;
use omac_engines::Stop;
use omac_manifest::Via;

use super::saved::Start;
use super::{Edits, GoalPlan, GoalRun, Saved, Standing, name};
use crate::baseline::{self, Baseline};
use crate::driver::Clock;
use crate::folder::Folder;
use crate::{Conclusion, Error, Progress, Result, Run, RunOptions, Watcher};

/// How many uncommitted paths a message names.
const PATHS_NAMED: usize = 5;

impl GoalPlan {
    /// Delivers the goal, from wherever earlier runs left it.
    pub async fn run(mut self, stop: &Stop, watcher: &mut dyn Watcher) -> Result<GoalRun> {
        if let Some(paths) = self.undecided() {
            let named: Vec<_> = paths
                .iter()
                .take(PATHS_NAMED)
                .map(|it| it.escape_debug())
                .map(|it| it.to_string())
                .collect();
            let more = if paths.len() > PATHS_NAMED { ", ..." } else { "" };
            let with_them = match self.project.via() {
                Via::Local => "Pass --include-dirty to start from them, or",
                _ => "Commit and push them, or pass",
            };
            return Err(Error::Request(format!(
                "you have uncommitted changes ({}{more}).\n{with_them} --from-head to leave them out.",
                named.join(", ")
            )));
        }
        let bounded = stop.child_token();
        let timer = self.max_time.map(|time| {
            let bounded = bounded.clone();
            tokio::spawn(async move {
                tokio::time::sleep(time).await;
                bounded.cancel();
            })
        });
        let ended = self.deliver(&bounded, watcher).await;
        timer.inspect(|timer| timer.abort());
        let (saved, mut run, already) = ended?;
        if let (Conclusion::Interrupted, Some(time)) = (run.conclusion, self.max_time)
            && !stop.is_cancelled()
        {
            let seconds = time.as_secs_f64();
            let reason = format!("the run reached --max-wall-seconds {seconds}; its work is kept");
            run.snapshot.overview.attention.push(Attention::new("wall-time-reached", &reason));
            run.conclusion = Conclusion::NeedsDecision;
        }
        GoalRun::new(&self.project, saved, run, already)
    }

    /// Gives the delivery, how it ended, and whether it was finished before.
    async fn deliver(
        &mut self,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<(Saved, Run, bool)> {
        if self.standing == Standing::Finished {
            let run = self.read(&self.saved)?;
            self.confirm(&run, stop, watcher).await?;
            return Ok((self.saved.clone(), run, true));
        }
        let manifest = self.project.goal_manifest(&self.saved.name)?;
        let mut baseline = true;
        if let Some(merged) = self.merged.clone() {
            let start = self.take_edits(&merged.name)?;
            match self.probe(&merged.name, start, stop, watcher).await? {
                Baseline::Red(failure) => {
                    let (now, branch) = (Clock::after(0).now(), name::branch(&self.saved.name));
                    let said = format!("so this is a new delivery, on {branch}");
                    watcher.progress(&[
                        baseline::red(&failure, now),
                        Progress::info("notice", now, said),
                    ]);
                }
                _ => return Ok((merged.clone(), self.read(&merged)?, true)),
            }
            baseline = false;
        }
        let lock = Folder::of(&self.project, &manifest)?.lock()?;
        self.take_edits(&self.saved.name.clone())?;
        self.saved.write(&manifest)?;
        drop(lock);
        let options = RunOptions { baseline, ..RunOptions::default() };
        let project = self.project.with_goal(self.saved.clone());
        Ok((self.saved.clone(), project.run(&manifest, &options, stop, watcher).await?, false))
    }

    /// Makes the commit of the user's edits if they asked for one, kept with the delivery `name`.
    /// Gives that commit, or else the one that is checked out.
    fn take_edits(&mut self, name: &str) -> Result<Oid> {
        if self.edits != Some(Edits::Include) || self.uncommitted.is_empty() {
            return Ok(self.head.clone());
        }
        let (repository, head) = (self.project.repository()?, self.head.clone());
        let key = Folder::of(&self.project, &self.project.goal_manifest(name)?)?.key;
        let earlier = match &self.saved.start {
            Start::Edits { commit, head: parent } if *parent == head => Some(commit),
            _ => None,
        };
        let commit = repository.commit_uncommitted(&head, earlier, &key)?;
        self.saved.start = match commit == head {
            true => Start::current(repository)?,
            false => Start::Edits { commit: commit.clone(), head },
        };
        Ok(commit)
    }

    fn read(&self, finished: &Saved) -> Result<Run> {
        let manifest = self.project.goal_manifest(&finished.name)?;
        let snapshot = self.project.with_goal(finished.clone()).read(&manifest)?;
        Ok(Run { conclusion: Conclusion::Converged, snapshot, dispatched: Vec::new(), records: 0 })
    }

    /// Makes sure that a finished delivery's branch passes, if it or the commands have changed.
    async fn confirm(&self, run: &Run, stop: &Stop, watcher: &mut dyn Watcher) -> Result<()> {
        let branch = name::branch(&self.saved.name);
        let repository = self.project.targets()?;
        repository.until(stop).refresh_branches(&[&branch])?;
        let Some(tip) = repository.target_head(&branch)? else {
            let gone = repository.target_name(&branch);
            return Err(Error::Request(format!(
                "this goal was finished on {gone}, which has been deleted; pull it if it was merged, \
                 or run again for a new delivery"
            )));
        };
        let is_verified = run.snapshot.targets().iter().any(|it| it.verified_commit == Some(&tip));
        if is_verified && self.verify == self.saved.verify {
            return Ok(());
        }
        match self.probe(&self.saved.name, tip, stop, watcher).await? {
            Baseline::Red(failure) => Err(Error::Request(format!(
                "this goal was finished on {branch}, but `{}` fails there; for a new delivery, \
                 pass another --name or delete that branch",
                failure.command.trim()
            ))),
            _ => Ok(()),
        }
    }

    /// Runs the commands on `commit`, with their logs in the folder of the delivery `name`.
    async fn probe(
        &self,
        name: &str,
        commit: Oid,
        stop: &Stop,
        watcher: &mut dyn Watcher,
    ) -> Result<Baseline> {
        let project = self.project.with_goal(self.saved.clone());
        let folder = Folder::of(&project, &project.goal_manifest(name)?)?;
        let _lock = folder.lock()?;
        let said =
            format!("this goal was delivered before; running its checks on {}", commit.short());
        watcher.progress(&[Progress::info("check", Clock::after(0).now(), said)]);
        let started = project.engine(&folder.key, folder.path.clone(), &Default::default()).await?;
        let limit_ms = project.config.limits.check_seconds.saturating_mul(1000);
        match baseline::probe(&*started.engine, commit, self.verify.iter(), limit_ms, stop).await? {
            Baseline::Unknown => {
                Err(Error::Engine("stopped before the checks ended; run it again".into()))
            }
            found => Ok(found),
        }
    }
}
