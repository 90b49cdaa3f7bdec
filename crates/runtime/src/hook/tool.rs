//! The hook that runs before an agent calls a tool.

use omac_manifest::McpPolicy;

use super::store::Store;
use super::turn::Session;
use super::{Answer, Call, Decision, Told, is_in_a_job, words};
use crate::audit::{Ruling, ToolCall, judge};
use crate::{Error, Result};

impl Call<'_> {
    /// `fault` is why the input could not be read.
    pub(super) fn pre_tool(&self, fault: Option<Error>) -> Result<Answer> {
        let call = ToolCall::from_hook(self.input.json());
        if call.is_none() && self.input.names_a_tool() {
            return Ok(Answer::default());
        }
        // The policy holds whether or not there is a place to journal that.
        let repository = self.project.repository().ok().filter(|_| !is_in_a_job());
        let store = repository.and_then(|it| Store::open(it).ok());
        let rule = |policy: McpPolicy| match &call {
            Some(call) => judge(&policy, call),
            None if policy == McpPolicy::default() => Ruling::Allow,
            None => Ruling::Deny(fault.as_ref().map_or(words::NO_TOOL.into(), words::cause)),
        };
        let now = match self.parse(None) {
            Ok(config) => rule(config.mcp),
            Err(error) => Ruling::Deny(words::no_policy(&error)),
        };
        let before = store.as_ref().and_then(|store| self.policy_at_the_prompt(store));
        let (word, reason, told): (_, _, fn(String) -> Told) = match (now, before.map(rule)) {
            (Ruling::Deny(reason), _) => ("denied", reason, Told::Deny),
            (_, Some(Ruling::Deny(reason))) => ("denied", reason + words::AS_IT_WAS, Told::Deny),
            (Ruling::Ask(reason), _) | (_, Some(Ruling::Ask(reason))) => {
                ("asked", reason, Told::Ask)
            }
            _ => ("allowed", String::new(), |_| Told::Nothing),
        };
        let tool = call.map(|it| words::line(&format!("mcp__{it}").replacen('/', "__", 1)));
        let _ = store.map(|store| store.record(&Decision { tool, ..self.decision(word, &reason) }));
        Ok(Answer { agent: told(format!("omac: {reason}")), ..Answer::default() })
    }

    /// It holds for the whole turn, so that an agent cannot edit its way past it.
    fn policy_at_the_prompt(&self, store: &Store) -> Option<McpPolicy> {
        let session: Session = store.get(&self.session_key()).ok()??;
        let config = session.turn.filter(|turn| turn.prompted && !turn.ended)?.start.config?;
        Some(self.parse(Some(&config)).ok()?.mcp)
    }
}
