//! The hook that runs when an agent wants to finish.

use omac_engines::{Stop, git};

use super::check::Seen;
use super::look::Look;
use super::store::Store;
use super::turn::{Session, Turn};
use super::{Answer, Call, Told, words};
use crate::{Error, Result};

/// One stop of one session.
struct Sitting<'a> {
    call: &'a Call<'a>,
    store: &'a Store,
    session: Session,
    turn: Turn,
    look: Look,
}

/// An answer, with its word and its line for the log.
type Ruled = (&'static str, String, Answer);

impl Call<'_> {
    pub(super) async fn stop(&self, stop: &Stop) -> Result<Answer> {
        let store = Store::open(self.project.repository()?)?;
        let mut session: Session = store.get(&self.session_key())?.unwrap_or_default();
        let (ruled, tree) = match self.look(&store) {
            Ok(look) => {
                let turn = session.take_turn(&look, self.input.is_continued());
                let mut sitting = Sitting { call: self, store: &store, session, turn, look };
                let ruled = sitting.rule(stop).await;
                let Sitting { mut turn, look, .. } = sitting;
                // Whoever ends a hook is no longer listening, so the next prompt is told.
                turn.checking = stop.is_cancelled();
                let is_cut_off = turn.checking || self.input.is_broken_off();
                turn.ended = ruled.2.agent == Told::Nothing && !is_cut_off;
                session = sitting.session;
                session.turn = Some(turn);
                (ruled, look.commit.map(|_| look.content))
            }
            Err(error) => {
                let is_news = session.first_time(&error.to_string());
                let is_empty = matches!(error, Error::Repository(git::Error::NoCommits));
                let person = (is_news || !is_empty).then(|| words::unverified(&error));
                let answer = Answer { person, is_news, ..Answer::default() };
                (("unverified", words::cause(&error), answer), None)
            }
        };
        let (word, detail, answer) = ruled;
        store.put(&self.session_key(), &session)?;
        store.record(&super::Decision { tree, ..self.decision(word, &detail) })?;
        Ok(answer)
    }
}

impl Sitting<'_> {
    async fn rule(&mut self, stop: &Stop) -> Ruled {
        if self.call.input.is_broken_off() {
            return ("skipped", "the turn was broken off".into(), Answer::default());
        }
        let judged = match self.turn.is_idle(&self.look) {
            false => self.judge(stop).await,
            true if self.turn.inherits => Err(Error::Engine(words::CUT_OFF.into())),
            true if self.session.is_owed_a_verdict(&self.turn, &self.look) => {
                self.judge(stop).await
            }
            true => return ("unchanged", "the turn changed no file".into(), Answer::default()),
        };
        judged.unwrap_or_else(|error| {
            ("unverified", words::cause(&error), self.warn(words::unverified(&error)))
        })
    }

    async fn judge(&mut self, stop: &Stop) -> Result<Ruled> {
        let is_idle = self.turn.is_idle(&self.look);
        self.session.judged = Some(self.look.content.clone());
        let mut seen = self.check(stop).await?;
        // With no prompt to say otherwise, checks that have gone were taken away by the agent.
        if seen.summary.is_none()
            && let Some(earlier) = self.session.checked_from.take()
        {
            self.turn.start = earlier;
            seen = self.check(stop).await?;
        }
        let Some(summary) = seen.summary else {
            let person = self.session.first_time(words::NO_CHECKS).then(|| words::NO_CHECKS.into());
            let answer = Answer { person, ..Answer::default() };
            return Ok(("no-checks", "there is nothing to run".into(), answer));
        };
        self.session.checked_from = Some(self.turn.start.clone());

        // Unless a prompt or a hold marks the agent's time, the person may have been at work.
        let is_marked = self.turn.prompted || self.call.input.is_continued();
        let since = if is_marked { &self.turn.start } else { &self.look };
        let findings = self.call.of_the_agent(seen.findings, (since, &self.look))?;
        let findings = if is_idle { Vec::new() } else { self.session.news(findings) };
        let detail = words::detail(&summary, &findings, seen.reused);
        let person = words::findings_for_person(&findings);
        let rounds = self.call.options.rounds.min(self.call.dialect.most_rounds());
        let answer = |agent| Answer { agent, person: person.clone(), is_news: true };
        if seen.failures.is_empty() {
            let tells = self.session.pass(&mut self.turn, !findings.is_empty(), rounds);
            let agent = tells.then(|| Told::Context(words::findings_for_agent(&findings)));
            return Ok(("passed", detail, answer(agent.unwrap_or_default())));
        }
        // It may have been asked only a question, which one round is enough to say.
        let rounds = if is_idle { rounds.min(1) } else { rounds };
        Ok(match self.session.hold(&mut self.turn, &self.look, rounds) {
            Ok(round) if is_idle => {
                let reason = words::hold_idle(&seen.failures);
                ("held", format!("round {round}: {detail}"), answer(Told::Hold(reason)))
            }
            Ok(round) => {
                let reason = words::hold(&seen.failures, &findings, seen.reused, (round, rounds));
                ("held", format!("round {round}: {detail}"), answer(Told::Hold(reason)))
            }
            Err(bound) => {
                let said = [words::given_up(bound, &seen.failures)].into_iter().chain(person);
                ("gave-up", detail, self.warn(said.collect::<Vec<_>>().join("\n")))
            }
        })
    }

    /// The session is saved first, so that a hook that is killed leaves a trace.
    async fn check(&mut self, stop: &Stop) -> Result<Seen> {
        let Self { call, store, session, turn, look } = self;
        let start = turn.start.clone();
        let begins = || {
            session.turn.insert(turn.clone()).checking = true;
            store.put(&call.session_key(), session)?;
            store.record(&call.decision("checking", ""))
        };
        call.check(store, (&start, look), stop, begins).await
    }

    fn warn(&mut self, text: String) -> Answer {
        let is_news = !std::mem::replace(&mut self.turn.warned, true);
        Answer { person: Some(text), is_news, ..Answer::default() }
    }
}
