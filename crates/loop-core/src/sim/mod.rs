//! A simulator: the real core, a scripted world and a made-up clock.
//!
//! The same seed gives the same run. Results may fail, come late, twice or never, and omac may
//! crash after any event. An observer that does not look at the core's state checks the promises
//! as the run goes, and the first broken one ends it with a [`Violation`].

mod dice;
mod forge;
mod papers;
mod watch;
mod world;

use std::collections::BTreeMap;

use omac_manifest::Plan;
pub use papers::BROKEN;
pub use world::World;

use crate::{
    Admit, AdoptError, AgentEnd, AmendError, Amendment, Assignment, Command, CommandError,
    Delivery, Effect, Event, Flows, Focus, Goal, Impact, Job, JobId, Millis, Outcome, Policy,
    Record, Retry, State, Target,
};
pub(crate) use dice::Dice;
use watch::Watch;

/// How often things go wrong, each in percent. By default nothing does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Odds {
    /// An agent's run ends without a result.
    pub agent_fails: u8,
    /// An agent's provider is out.
    pub outage: u8,
    /// A change fails its own commands.
    pub bug: u8,
    /// A change breaks a command of a node that has landed.
    pub regression: u8,
    /// A change tampers with the tests.
    pub cheat: u8,
    /// An agent reports a defect in a prerequisite.
    pub defect: u8,
    /// A reviewer rejects, an acceptor fails a flow or a planner asks.
    pub reject: u8,
    /// A merge conflicts.
    pub conflict: u8,
    /// Somebody else commits to the target just before a landing.
    pub race: u8,
    /// Hosted CI fails, or a pull request goes stale or is closed, moved or merged by someone else.
    pub forge: u8,
    /// The engine cannot do a job.
    pub fault: u8,
    /// A result is reported twice.
    pub duplicate: u8,
    /// A result is reported only after its deadline.
    pub late: u8,
    /// A person gives a command after an event.
    pub steer: u8,
    /// omac is killed after an event.
    pub crash: u8,
}

/// A promise that a simulated run broke.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Violation {
    /// The plan was refused.
    #[error(transparent)]
    Refused(#[from] AdoptError),
    /// This node started before that prerequisite had landed.
    #[error("{0} started before {1} had landed")]
    Early(String, String),
    /// More agents ran at once than the policy allows.
    #[error("{0} agents ran at once")]
    Crowded(usize),
    /// This node's worker ran more often than its budgets allow.
    #[error("{0} was reworked beyond its budgets")]
    Overspent(String),
    /// This node landed although that command had not passed on the commit.
    #[error("{0} landed without `{1}` having passed")]
    Unchecked(String, String),
    /// This node landed without the approval of another agent.
    #[error("{0} landed unreviewed")]
    Unreviewed(String),
    /// This node landed with a finding that nobody had answered for.
    #[error("{0} landed although it tampers with the tests")]
    Tampered(String),
    /// This node landed again although it had broken nothing.
    #[error("{0} landed twice")]
    Twice(String),
    /// The run called itself done while this command failed on the final commit.
    #[error("the run converged while `{0}` was failing")]
    FalseDone(String),
    /// The run called itself done although this flow had not passed on the final commit.
    #[error("the run converged although flow {0} had not passed")]
    Unaccepted(String),
    /// This document was published without its gate, its review or a person's approval.
    #[error("{0} was published too soon")]
    Premature(String),
    /// The run stopped with work left and nothing for a person to decide.
    #[error("the run stopped without a reason")]
    Stuck,
    /// The run did not end.
    #[error("the run did not end")]
    Endless,
    /// Replaying the journal did not give the live state.
    #[error("the replayed state differs from the live one")]
    Replay,
}

/// A delivery in a scripted world, which can be run, steered and run again.
#[derive(Debug)]
pub struct Simulation {
    /// The plan, which may be replaced between runs.
    pub plan: Plan,
    /// The policy, likewise.
    pub policy: Policy,
    /// The goal, which is planned before the plan is taken up.
    pub goal: Option<Goal>,
    /// What the final commit must pass.
    pub flows: Option<Flows>,
    /// The world, with its odds.
    pub world: World,
    dice: Dice,
    watch: Watch,
    journal: Vec<Record>,
    delivery: Delivery,
    /// Reports on their way, by the time at which they arrive.
    post: BTreeMap<(Millis, JobId), Outcome>,
    now: Millis,
}

fn main() -> Target {
    Target { branch: "main".into(), cut_from: None }
}

impl Simulation {
    /// Sets up a delivery that has not begun.
    pub fn new(plan: Plan, policy: Policy, odds: Odds, seed: u64) -> Self {
        Self {
            plan,
            policy,
            goal: None,
            flows: None,
            world: World::new(odds, seed),
            dice: Dice::new(!seed),
            watch: Watch::default(),
            journal: Vec::new(),
            delivery: Delivery::default(),
            post: BTreeMap::new(),
            now: 0,
        }
    }

    /// What the core knows.
    pub fn state(&self) -> &State {
        self.delivery.state()
    }

    /// Everything that has been recorded.
    pub fn journal(&self) -> &[Record] {
        &self.journal
    }

    /// The made-up time.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Gives a person's command between runs, on the plan as it is now if that can be taken up.
    pub fn command(&mut self, key: &str, command: Command) -> Result<(), CommandError> {
        self.delivery.handle(self.now, Event::Stop);
        self.delivery.configure(self.now, self.policy.clone());
        // A refusal is the next run's to report.
        let _ = self.adopt();
        let task = self.state().find(key).ok_or(CommandError::Unknown);
        let given = task.and_then(|task| self.delivery.command(self.now, task, command.clone()));
        self.journal.extend(self.delivery.poll(self.now).records);
        given.map(|()| self.watch.commanded(key, &command))
    }

    fn adopt(&mut self) -> Result<(), AdoptError> {
        if self.goal.is_none()
            || (self.state().goal().is_some() && self.state().planning().is_none())
        {
            self.delivery.adopt(self.now, &self.plan, &main())?;
            self.delivery.expect(self.now, self.flows.clone());
        }
        Ok(())
    }

    /// Has `amendment` proposed and reviewed, and approves it if it gets that far. The plan and the
    /// flows are then the amended ones.
    pub fn amend(&mut self, amendment: Amendment) -> Result<Result<Impact, AmendError>, Violation> {
        self.world.proposal = amendment.clone();
        self.delivery.handle(self.now, Event::Stop);
        self.delivery.propose(self.now, Assignment::default(), &main());
        self.journal.extend(self.delivery.poll(self.now).records);
        self.run_for(Focus::Amendment)?;
        self.delivery.handle(self.now, Event::Stop);
        let applied = self.delivery.amend(self.now, "scripted".into());
        self.journal.extend(self.delivery.poll(self.now).records);
        if let (Ok(_), Ok(plan)) = (&applied, Plan::new(amendment.nodes)) {
            (self.plan, self.flows) = (plan, amendment.flows.or(self.flows.take()));
        }
        Ok(applied)
    }

    /// Runs until the delivery is done or needs a person, starting again after each crash.
    pub fn run(&mut self) -> Result<(), Violation> {
        if self.goal.is_some() {
            self.run_for(Focus::Planning)?;
        }
        if self.state().planning().is_none() {
            self.run_for(Focus::Nodes)?;
        }
        self.watch.ended(self.delivery.state(), &self.plan, &self.world)
    }

    fn run_for(&mut self, focus: Focus) -> Result<(), Violation> {
        let mut steps = 100_000 + 2_000 * self.plan.nodes().len();
        // Crashes and commands come to an end, so that even a high rate leaves room to finish.
        let mut crashes = 4 * self.plan.nodes().len();
        loop {
            self.restart()?;
            self.delivery.focus(focus);
            self.delivery.begin_with(self.now, self.policy.clone(), Admit::Settling);
            if !self.drive(&mut steps, &mut crashes)? {
                continue;
            }
            match (focus, &self.goal) {
                (Focus::Planning, Some(goal)) => self.delivery.aim(self.now, goal.clone(), &main()),
                _ => self.adopt()?,
            }
            self.delivery.admit(Admit::Everything);
            if self.drive(&mut steps, &mut crashes)? {
                break;
            }
        }
        if self.replay()? != *self.state() {
            return Err(Violation::Replay);
        }
        Ok(())
    }

    fn replay(&self) -> Result<State, Violation> {
        let mut state = State::default();
        let replayed = self.journal.iter().try_for_each(|record| state.replay(record));
        replayed.map(|()| state).map_err(|_| Violation::Replay)
    }

    fn restart(&mut self) -> Result<(), Violation> {
        for ((_, job), _) in std::mem::take(&mut self.post) {
            if self.dice.chance(50) {
                self.world.cut_off(job);
            }
        }
        self.watch.restarted();
        self.delivery = self.replay()?.into();
        Ok(())
    }

    /// Returns whether the core came to rest, and did not crash.
    fn drive(&mut self, steps: &mut usize, crashes: &mut usize) -> Result<bool, Violation> {
        loop {
            *steps = steps.checked_sub(1).ok_or(Violation::Endless)?;
            let output = self.delivery.poll(self.now);
            let crash = *crashes > 0 && self.dice.chance(self.world.odds.crash);
            // A crash falls before the append, or after it and any number of its effects.
            if !crash || self.dice.chance(75) {
                self.journal.extend(output.records);
                let all = output.effects.len();
                let count = if crash { self.dice.below(all as u64 + 1) as usize } else { all };
                for effect in output.effects.into_iter().take(count) {
                    self.perform(effect)?;
                }
                if crash && self.replay()? != *self.state() {
                    return Err(Violation::Replay);
                }
            }
            if crash {
                *crashes -= 1;
                return Ok(false);
            }
            if self.delivery.is_idle() {
                return Ok(true);
            }
            let deadline = output.deadline.ok_or(Violation::Stuck)?;
            match self.post.first_entry().filter(|next| next.key().0 <= deadline) {
                Some(next) => {
                    let ((at, job), outcome) = next.remove_entry();
                    self.now = self.now.max(at);
                    self.watch.left(job);
                    self.delivery.handle(self.now, Event::Finished(job, outcome));
                }
                None => self.now = self.now.max(deadline),
            }
            if *crashes > 0 && self.dice.chance(self.world.odds.steer) {
                *crashes -= 1;
                self.steer();
            }
        }
    }

    /// Gives any command for any node, in the middle of a run.
    fn steer(&mut self) {
        let tasks = self.state().tasks().len() as u64;
        let pick = self.dice.below(tasks) as usize;
        let Some((task, key)) =
            self.state().tasks().nth(pick).map(|it| (it.0, it.1.key().to_owned()))
        else {
            return;
        };
        let command = match self.dice.below(7) {
            0 => Command::Retry(Retry::default()),
            1 => Command::RetryReview,
            2 => Command::Accept,
            3 => Command::Abandon,
            4 => Command::Hold(None),
            _ => Command::Release,
        };
        if self.delivery.command(self.now, task, command.clone()).is_ok() {
            self.watch.commanded(&key, &command);
        }
    }

    fn perform(&mut self, effect: Effect) -> Result<(), Violation> {
        let job = match effect {
            Effect::Start(job) => job,
            Effect::Cancel(job) => {
                self.watch.left(job);
                return Ok(());
            }
        };
        let outcome = self.world.perform(&job);
        self.watch.performed(&job, &outcome, &self.policy, &self.world)?;
        let took = match (&job, &outcome) {
            (_, Outcome::Ran(run)) if run.end == AgentEnd::Interrupted => 1,
            (Job::Agent(_), _) => 60_000 + self.dice.below(540_000),
            (Job::Check(_) | Job::Inspect(_), _) => 1_000 + self.dice.below(29_000),
            _ => 10,
        };
        let late = self.dice.chance(self.world.odds.late);
        let at = self.now + took + if late { 1 << 40 } else { 0 };
        if self.dice.chance(self.world.odds.duplicate) {
            self.post.insert((at + 1 + self.dice.below(2 * took), job.id()), outcome.clone());
        }
        self.post.insert((at, job.id()), outcome);
        Ok(())
    }
}
