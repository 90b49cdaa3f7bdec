//! Sessions, their turns, and when an agent is held. There is no I/O here.

use omac_core::Millis;
use omac_core::evidence::Finding;
use serde::{Deserialize, Serialize};

use super::look::Look;
use super::store::Note;
use crate::folder::digest;

/// How long after its first hold a turn may be held again.
pub(super) const TURN_MINUTES: u64 = 30;
const TURN_TIME: Millis = TURN_MINUTES * 60_000;
/// A session is held for this many turns' worth of rounds, counted from its last pass.
const SESSION_TURNS: u32 = 3;
const KEPT_TOLD: usize = 500;

/// What is known of one session of an agent, in one project.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Session {
    pub turn: Option<Turn>,
    /// Since the last prompt: the latest start that gave checks to run.
    pub checked_from: Option<Look>,
    /// The content that was last judged, or could not be.
    pub judged: Option<String>,
    /// How often it has been held since the checks last passed.
    holds: u32,
    /// Digests of what is said only once.
    told: Vec<String>,
    last_at: Millis,
}

impl Note for Session {
    const KIND: &str = "session";
}

/// What an agent does about one prompt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Turn {
    /// The working tree at the prompt, or else at the first stop. What it holds is the person's.
    pub start: Look,
    /// Whether `start` is from the prompt.
    pub prompted: bool,
    /// Whether it has been let go.
    pub ended: bool,
    /// The turn before it changed files, and was cut off before any verdict.
    pub inherits: bool,
    /// The checks are running, or omac was killed while they were.
    pub checking: bool,
    /// The person has been told that its work is unverified.
    pub warned: bool,
    rounds: u32,
    first_hold: Option<Millis>,
    given_up_on: Option<String>,
}

impl Turn {
    /// Whether it is known to have changed no file.
    pub fn is_idle(&self, look: &Look) -> bool {
        self.prompted && self.start.is_like(look)
    }
}

/// The bound that lets an agent go with failing checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bound {
    Rounds(u32),
    Time,
    Session(u32),
}

impl Session {
    /// The person has sent a prompt. There is no `look` in a repository that cannot be read.
    pub fn begin(&mut self, look: Option<Look>) {
        let (last, is_cut_off) = (self.turn.take(), |it: &&Turn| !it.ended);
        self.checked_from = None;
        self.turn = look.map(|start| {
            let last = last.as_ref().filter(is_cut_off);
            let inherits = last.is_some_and(|it| it.inherits || !it.start.is_like(&start));
            Turn { start, prompted: true, inherits, ..Turn::default() }
        });
    }

    /// The turn that a stop belongs to. `continued` is the agent's word that a hook made it go on.
    pub fn take_turn(&mut self, look: &Look, continued: bool) -> Turn {
        let is_idle = !continued && look.at > self.last_at + TURN_TIME;
        self.last_at = look.at;
        if is_idle {
            (self.checked_from, self.holds) = (None, 0);
        }
        let goes_on = |turn: &mut Turn| match turn.ended {
            false => turn.prompted || !is_idle,
            true => continued || (!is_idle && turn.given_up_on.as_ref() == Some(&look.content)),
        };
        let turn = self.turn.take_if(goes_on);
        turn.unwrap_or_else(|| Turn { start: look.clone(), ..Turn::default() })
    }

    /// Whether a turn that changed nothing still needs a verdict. "Done" with no work is a claim
    /// too, but a question about a tree that the session has heard of is only a question.
    pub fn is_owed_a_verdict(&self, turn: &Turn, look: &Look) -> bool {
        let is_unjudged = self.judged.as_ref() != Some(&look.content);
        look.commit.is_some() && (is_unjudged || turn.first_hold.is_some())
    }

    /// The checks fail on `look`. Holds the agent and gives the round's number, within the bounds.
    pub fn hold(&mut self, turn: &mut Turn, look: &Look, rounds: u32) -> Result<u32, Bound> {
        let bound = if turn.rounds >= rounds {
            Bound::Rounds(turn.rounds)
        } else if turn.first_hold.is_some_and(|first| look.at > first + TURN_TIME) {
            Bound::Time
        } else if self.holds >= rounds.saturating_mul(SESSION_TURNS) {
            Bound::Session(self.holds)
        } else {
            self.holds += 1;
            turn.first_hold.get_or_insert(look.at);
            turn.rounds += 1;
            return Ok(turn.rounds);
        };
        turn.given_up_on = Some(look.content.clone());
        Err(bound)
    }

    /// The checks pass, and there may be findings to tell. Says whether the agent is to hear them,
    /// which makes it go on.
    pub fn pass(&mut self, turn: &mut Turn, has_findings: bool, rounds: u32) -> bool {
        let tells = has_findings && turn.rounds < rounds;
        turn.rounds = if tells { turn.rounds + 1 } else { 0 };
        (self.holds, turn.first_hold, turn.given_up_on) = (0, None, None);
        tells
    }

    /// Those of `findings` that have not been told, which now count as told.
    pub fn news(&mut self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|it| self.first_time(&format!("{:?}", (it.kind, &it.paths, &it.tests))));
        findings
    }

    /// Whether `what` is said for the first time.
    pub fn first_time(&mut self, what: &str) -> bool {
        let what = digest(what.as_bytes(), 8);
        let is_new = !self.told.contains(&what);
        self.told.extend(is_new.then_some(what));
        self.told.drain(..self.told.len().saturating_sub(KEPT_TOLD));
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(minutes: u64, content: &str) -> Look {
        Look { at: minutes * 60_000, content: content.into(), ..Look::default() }
    }

    /// A stop with failing checks, from an agent that has no prompt hook.
    fn fail(session: &mut Session, look: &Look, continued: bool) -> Result<u32, Bound> {
        let mut turn = session.take_turn(look, continued);
        let held = session.hold(&mut turn, look, 2);
        turn.ended = held.is_err();
        session.turn = Some(turn);
        held
    }

    #[test]
    fn a_turn_is_held_for_a_limited_time_and_a_later_one_afresh() {
        let session = &mut Session::default();
        assert_eq!(fail(session, &look(0, "a"), false), Ok(1));
        assert_eq!(fail(session, &look(TURN_MINUTES + 1, "b"), true), Err(Bound::Time));
        assert_eq!(fail(session, &look(TURN_MINUTES + 2, "b"), false), Err(Bound::Time));
        assert_eq!(fail(session, &look(TURN_MINUTES + 3, "c"), false), Ok(1));
        // The person interrupted that one, and came back the next day.
        assert_eq!(fail(session, &look(24 * 60, "d"), false), Ok(1));
    }

    #[test]
    fn a_session_is_held_again_only_after_a_pass() {
        let session = &mut Session::default();
        let all: Vec<_> = (0..12).map(|n| fail(session, &look(n, &n.to_string()), false)).collect();
        assert_eq!(all.iter().filter(|it| it.is_ok()).count(), 6);
        assert_eq!(all[11], Err(Bound::Session(6)));
        session.pass(&mut Turn::default(), false, 2);
        assert_eq!(fail(session, &look(13, "red"), false), Ok(1));
    }

    #[test]
    fn a_long_turn_keeps_the_start_that_its_prompt_saw() {
        let session = &mut Session::default();
        session.begin(Some(look(0, "before")));
        assert_eq!(session.take_turn(&look(600, "after"), false).start.content, "before");
    }
}
