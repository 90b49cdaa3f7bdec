//! A run's output, for people.

use omac_manifest::{AgentConfig, Runtime};
use serde_json::Value;

use super::{Seen, driver};

/// What an agent said and which tools it called, in order, from any run of whole lines of its log.
pub fn transcript(runtime: Runtime, log: &str) -> Vec<String> {
    let mut reader = driver(runtime).reader(&AgentConfig::default(), None);
    let (mut seen, mut steps) = (Seen::default(), Vec::<String>::new());
    for line in log.lines() {
        match serde_json::from_str(line) {
            Ok(event @ Value::Object(_)) => reader.event(&event, &mut seen),
            _ => reader.remark(line, &mut seen),
        }
        // Some programs send a message in pieces, each of which gives all of it so far.
        if let Some(step) = seen.activity.take().filter(|step| !step.trim().is_empty()) {
            steps.pop_if(|last| step == seen.message && step.starts_with(last.as_str()));
            steps.push(step);
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_becomes_its_messages_and_calls() {
        let log = r#"half of a line"}
{"type":"assistant","message":{"content":[{"type":"text","text":"I will look."}]}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"ls"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1"}]}}"#;
        assert_eq!(transcript(Runtime::Claude, log), ["I will look.", "Bash: ls"]);
    }
}
