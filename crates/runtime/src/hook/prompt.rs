//! The hook that runs when a person sends a prompt.

use super::store::Store;
use super::turn::Session;
use super::{Answer, Call, Told, words};
use crate::Result;

const MOST_RECORDS: usize = 5;

impl Call<'_> {
    pub(super) fn prompt(&self) -> Result<Answer> {
        let store = Store::open(self.project.repository()?)?;
        let mut session: Session = store.get(&self.session_key())?.unwrap_or_default();
        let is_echo = self.input.prompt().trim_start().starts_with(words::MARK);
        if let Some(turn) = session.turn.as_mut().filter(|_| is_echo) {
            turn.ended = false;
            return store.put(&self.session_key(), &session).map(|()| Answer::default());
        }
        let was_killed = session.turn.as_ref().is_some_and(|turn| turn.checking);
        session.begin(self.look(&store).ok());
        store.put(&self.session_key(), &session)?;
        if was_killed {
            store.record(&self.decision("unverified", "the last turn's checks were cut off"))?;
        }
        let person = was_killed.then(|| words::KILLED.into());

        let hits = self.project.memory()?.for_prompt(self.input.prompt(), MOST_RECORDS)?;
        let records: Vec<_> = hits.into_iter().map(|hit| hit.record).collect();
        let ids: Vec<_> = records.iter().map(|it| &*it.id).collect();
        let (word, agent) = match records.is_empty() {
            true => ("noted", Told::Nothing),
            false => ("recalled", Told::Context(words::recalled(&records))),
        };
        store.record(&self.decision(word, &ids.join(", ")))?;
        Ok(Answer { agent, person, ..Answer::default() })
    }
}
