//! `omac hook`, called as coding agents call it.

mod dialects;
pub mod faults;
mod policy;
mod real;
mod stop;

use serde_json::{Value, json};

use crate::harness::{Call, Output, Scratch};

/// A project whose check passes while `state.txt` starts with `ok`, and notes each of its runs.
pub fn project(more: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("state.txt", "ok\n");
    scratch.script(
        "check",
        "echo >> $NOTES/runs; echo \"the state is $(cat state.txt)\"; grep -q ^ok state.txt",
    );
    scratch.config(&config(&scratch, "./check", more));
    scratch.commit("Add a check");
    scratch
}

pub fn config(scratch: &Scratch, check: &str, more: &str) -> String {
    format!("checks: [{check}]\nsandbox: {{writable: [{:?}]}}\n{more}\n", scratch.notes)
}

impl Scratch {
    /// `omac hook <line>`, with this input.
    fn hook_call(&self, line: &str, input: &Value) -> Call {
        self.call(&format!("hook {line}")).input(input.to_string())
    }

    /// What that hook answers. Null is nothing.
    #[track_caller]
    fn hook(&self, line: &str, input: &Value) -> Value {
        answer(self.hook_call(line, input).run())
    }

    #[track_caller]
    fn stop(&self) -> Value {
        self.hook("stop", &json!({"session_id": "s"}))
    }

    #[track_caller]
    fn prompt(&self, text: &str) -> Value {
        self.hook("prompt", &json!({"session_id": "s", "prompt": text}))
    }

    /// How often the check has run.
    fn check_runs(&self) -> usize {
        std::fs::read(self.notes.join("runs")).map_or(0, |runs| runs.len())
    }

    /// The word for each decision of the hook for `event`.
    fn decided(&self, event: &str) -> String {
        let log = self.omac("hook log --output json").exits(0).json();
        let all = log["decisions"].as_array().unwrap().iter().filter(|it| it["event"] == event);
        all.map(|it| it["decision"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}

#[track_caller]
fn answer(output: Output) -> Value {
    let output = output.exits(0);
    if output.stdout.is_empty() { Value::Null } else { output.json() }
}

/// The reason of an answer that must hold the agent.
#[track_caller]
fn held(answer: &Value) -> &str {
    assert_eq!(answer["decision"], "block", "{answer:#}");
    answer["reason"].as_str().unwrap()
}

/// Asserts that an answer holds nobody, and tells the person each of `words`.
#[track_caller]
fn tells(answer: &Value, words: &[&str]) {
    assert!(answer["decision"].is_null(), "{answer:#}");
    let said = answer["systemMessage"].as_str().unwrap_or_default();
    assert!(words.iter().all(|word| said.contains(word)), "no {words:?} in {answer:#}");
}
