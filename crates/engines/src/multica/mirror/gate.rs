//! A person's decision on a document, made on its issue.
//!
//! It counts only if the server says that a member made it, after the description was last changed,
//! and that description still shows the document.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::multica::{Client, Result};

/// A document that waits for a person.
#[derive(Clone, Debug)]
pub struct Gate {
    /// The name of this version.
    code: String,
    /// The part of the description that shows it, and says how to decide.
    pub shown: String,
}

/// What a person did.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Act {
    /// Confirmed it, with these answers to its questions.
    Confirm(BTreeMap<String, String>),
    /// Rejected it, for this reason.
    Reject(String),
}

/// What was found on the issue.
#[derive(Clone, Debug, PartialEq)]
#[allow(clippy::exhaustive_enums, reason = "a caller must handle each")]
pub enum Seen {
    /// Nobody has decided.
    Nothing,
    /// A member has.
    Decided(Act),
    /// Something looks like a decision, and is none for this reason.
    Void(&'static str),
}

/// A comment or an activity. The server lists them oldest first.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Entry {
    actor_type: String,
    action: Option<String>,
    details: Value,
    content: Option<String>,
    revision: u64,
}

impl Gate {
    /// The gate for the version `code` of `document`, which is Markdown and may ask questions.
    pub fn new(code: &str, document: &str, asks: bool) -> Self {
        let answers = if asks {
            " To answer a question, add a line `<id>=<answer>` to the comment."
        } else {
            ""
        };
        let shown = format!(
            "## Waiting for your decision\n\n\
             - To confirm the version below, set this issue to done or comment `/note confirm {code}`.{answers}\n\
             - To reject it, comment `/note reject {code} <what must change>`.\n\n\
             `/note` keeps a comment from starting an agent. The next `omac plan resume` acts on it.\n\n{document}"
        );
        Self { code: code.into(), shown }
    }

    /// Reads the issue with this id.
    pub async fn look(&self, client: &Client, issue: &str) -> Result<Seen> {
        let read = async {
            let found = client.issue(issue).await?;
            let path = format!("/api/issues/{issue}/timeline");
            let entries: Option<Vec<Entry>> = client.get(&path, &[]).await?;
            Ok(self.judge(&found.description, &entries.unwrap_or_default()))
        };
        read.await.or_else(|error: crate::multica::MulticaError| match error.status() {
            Some(404) => Ok(Seen::Nothing),
            _ => Err(error),
        })
    }

    fn judge(&self, description: &str, entries: &[Entry]) -> Seen {
        if !description.contains(self.shown.trim_end()) {
            return Seen::Void("its description did not show this version");
        }
        let is = |entry: &Entry, action: &str| entry.action.as_deref() == Some(action);
        let shown = entries.iter().rposition(|it| is(it, "description_updated"));
        let (before, since) = entries.split_at(shown.map_or(0, |at| at + 1));
        let moved = since.iter().rposition(|it| is(it, "status_changed"));
        let mut seen = Seen::Nothing;
        if before.iter().filter_map(words).any(|(_, code, _)| code == self.code) {
            seen = Seen::Void("its description changed after the comment");
        }
        for (at, entry) in since.iter().enumerate() {
            let act = match words(entry) {
                _ if moved == Some(at) && entry.details["to"] == "done" => {
                    Ok(Act::Confirm(BTreeMap::new()))
                }
                None => continue,
                // An admin's agent can edit a member's comment, which stays the member's.
                Some(_) if entry.revision > 1 => Err("the comment has been edited"),
                Some((_, code, _)) if code != self.code => Err("the comment names another version"),
                Some((confirms, _, rest)) => act(confirms, rest),
            };
            seen = match (act.and_then(|act| by_member(entry, act)), seen) {
                (Ok(act), _) => Seen::Decided(act),
                // What a member said last is unclear, so nothing that came before it stands.
                (Err(why), _) if entry.actor_type == "member" => Seen::Void(why),
                (Err(_), decided @ Seen::Decided(_)) => decided,
                (Err(why), _) => Seen::Void(why),
            };
        }
        seen
    }
}

fn by_member(entry: &Entry, act: Act) -> Result<Act, &'static str> {
    Some(act).filter(|_| entry.actor_type == "member").ok_or("only a member can decide")
}

/// Whether a comment confirms or rejects, the version that it names, and the rest of it.
fn words(entry: &Entry) -> Option<(bool, String, &str)> {
    fn word(text: &str) -> (String, &str) {
        let text = text.trim_start();
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        (word.trim_matches(['`', ':', ',', '.']).to_lowercase(), rest)
    }
    let (note, rest) = word(entry.content.as_deref()?);
    let (verb, rest) = word(rest);
    let (code, rest) = word(rest);
    let is_act = note == "/note" && ["confirm", "reject"].contains(&&*verb);
    is_act.then(|| (verb == "confirm", code, rest.trim()))
}

fn act(confirms: bool, rest: &str) -> Result<Act, &'static str> {
    if !confirms {
        return Some(Act::Reject(rest.into()))
            .filter(|_| !rest.is_empty())
            .ok_or("a rejection needs a reason");
    }
    let lines = rest.lines().filter(|line| !line.trim().is_empty());
    let answers =
        lines.map(|line| line.split_once('=').map(|(id, it)| (id.trim().into(), it.trim().into())));
    let answers = answers.collect::<Option<_>>();
    answers.map(Act::Confirm).ok_or("only lines of `<id>=<answer>` may follow a confirmation")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn seen(description: &str, entries: &[(&str, &str)]) -> Seen {
        let entry = |&(actor, what): &(&str, &str)| {
            let mut entry = match what {
                "shown" => json!({"action": "description_updated"}),
                "done" | "todo" => json!({"action": "status_changed", "details": {"to": what}}),
                _ => json!({"content": what, "revision": 1 + u64::from(actor == "edited")}),
            };
            entry["actor_type"] = json!(actor.replace("edited", "member"));
            Entry::deserialize(entry).unwrap()
        };
        let gate = Gate { code: "c0de".into(), shown: "the design".into() };
        gate.judge(description, &Vec::from_iter(entries.iter().map(entry)))
    }

    #[test]
    fn only_a_members_act_on_the_version_shown_counts() {
        let (shown, yes) = (("member", "shown"), Seen::Decided(Act::Confirm(BTreeMap::new())));
        let after = |entries: &[_]| seen("Here is the design", &[&[shown], entries].concat());
        assert_eq!(after(&[("member", "done")]), yes);
        assert_eq!(after(&[("member", "/NOTE Confirm `c0de`\r\n")]), yes);
        assert_eq!(
            after(&[("member", "/note confirm c0de"), ("agent", "/note reject c0de no")]),
            yes
        );
        assert_eq!(
            after(&[("member", "done"), ("member", "/note reject c0de: too slow")]),
            Seen::Decided(Act::Reject("too slow".into()))
        );
        assert_eq!(
            after(&[("member", "/note confirm c0de\n\nq1 = a=b")]),
            Seen::Decided(Act::Confirm([("q1".into(), "a=b".into())].into()))
        );
        assert_eq!(after(&[("member", "done"), ("member", "todo")]), Seen::Nothing);
        assert_eq!(after(&[("member", "done"), shown]), Seen::Nothing);
        for void in [
            &[("agent", "done")][..],
            &[("system", "done")],
            &[("agent", "/note confirm c0de")],
            &[("edited", "/note confirm c0de")],
            &[("member", "/note confirm 01d0")],
            &[("member", "/note confirm c0de but not the cache")],
            &[("member", "done"), ("member", "/note reject c0de")],
            &[("agent", "shown"), ("member", "/note confirm c0de"), ("agent", "shown")],
        ] {
            assert!(matches!(after(void), Seen::Void(_)), "{void:?}");
        }
        assert!(matches!(seen("Another design", &[shown, ("member", "done")]), Seen::Void(_)));
    }
}
