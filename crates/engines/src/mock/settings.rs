//! How the mock engine's agents behave.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::Value;

use crate::process::Environment;

/// How the mock engine's agents behave. By default they succeed at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MockSettings {
    /// `OMAC_MOCK_FAIL_KEYS`: the nodes whose workers fail.
    pub fail: BTreeSet<String>,
    /// `MOCK_AUTO_COMPLETE` is false: agents run until they are stopped or reach their limit.
    pub hang: bool,
    /// `MOCK_AUTO_COMPLETE_DELAY`: how long each run of an agent takes.
    pub delay: Duration,
    /// `OMAC_MOCK_ACCEPTED`: the acceptor's results, under `final-acceptance-r1` and so on. A flow
    /// that has none passes.
    pub accepted: BTreeMap<String, Value>,
    /// `OMAC_MOCK_INCREMENTS`: the `nodes` of each repair, under `decompose-r1` and so on.
    pub increments: BTreeMap<String, Value>,
}

/// A setting of the mock engine has a value that it cannot have.
#[derive(Debug, thiserror::Error)]
#[error("{name} is {value:?}. Set it to {expected}, in the environment or under `engine_extra`")]
pub struct MockSettingError {
    name: &'static str,
    value: String,
    expected: &'static str,
}

impl MockSettings {
    /// Reads the settings from the config's `engine_extra` and from `environment`, which wins.
    pub fn read(
        extra: &BTreeMap<String, Value>,
        environment: &Environment,
    ) -> Result<Self, MockSettingError> {
        let get = |name| {
            let value =
                environment.get(name).map(|value| value.to_string_lossy().trim().to_owned());
            let given = |value: &String| !value.is_empty();
            value.filter(given).or_else(|| extra.get(name).map(text).filter(given))
        };
        let mut settings = Self::default();
        if let Some(keys) = get("OMAC_MOCK_FAIL_KEYS") {
            settings.fail.extend(keys.split(',').map(|key| key.trim().to_owned()));
        }
        let name = "MOCK_AUTO_COMPLETE";
        if let Some(value) = get(name) {
            settings.hang = match value.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "1" => false,
                "false" | "no" | "off" | "0" => true,
                _ => return Err(MockSettingError { name, value, expected: "true or false" }),
            };
        }
        let name = "MOCK_AUTO_COMPLETE_DELAY";
        if let Some(value) = get(name) {
            let delay = value.parse().ok().and_then(|secs| Duration::try_from_secs_f64(secs).ok());
            let expected = "a number of seconds";
            settings.delay = delay.ok_or(MockSettingError { name, value, expected })?;
        }
        let maps = [
            ("OMAC_MOCK_ACCEPTED", &mut settings.accepted),
            ("OMAC_MOCK_INCREMENTS", &mut settings.increments),
        ];
        for (name, map) in maps {
            if let Some(value) = get(name) {
                let (read, expected) = (serde_json::from_str(&value).ok(), "a JSON object");
                *map = read.ok_or(MockSettingError { name, value, expected })?;
            }
        }
        Ok(settings)
    }
}

/// A value as it would be written in a variable.
fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
