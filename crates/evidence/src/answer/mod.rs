//! Agents' answers: the schemas that they are shown, and reading what they write.
//!
//! Errors are lists of sentences, since they go back to the agent. Keys that a schema does not
//! name are accepted and ignored.

mod defects;
mod paper;
mod planner;
mod schema;
mod worker;

use std::sync::LazyLock;

pub use defects::defect_faults;
pub use paper::*;
pub use planner::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
pub use worker::*;

use self::schema::Schema;
use crate::{Obligation, Review, TrackedBlocker, Usage};

/// The size of the largest answer that holds no document.
pub const MAX_BYTES: usize = 1 << 20;
/// How deeply an answer's lists and objects may nest.
const MAX_DEPTH: usize = 32;
/// How many errors an agent is told about.
const MAX_ERRORS: usize = 40;

/// A reviewer's answer.
#[derive(Deserialize, JsonSchema)]
struct ReviewerAnswer {
    #[serde(flatten)]
    review: Review,
    #[serde(flatten)]
    _spent: Spent,
}

/// What any answer may say about its cost.
#[derive(Deserialize, JsonSchema)]
struct Spent {
    /// What this run cost.
    usage: Option<Usage>,
}

static REVIEWER: LazyLock<Schema<ReviewerAnswer>> = LazyLock::new(Schema::new);
static SPENT: LazyLock<Schema<Spent>> = LazyLock::new(Schema::new);

/// Reads an answer's JSON, within the limits on size and depth.
pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    parse_up_to(bytes, MAX_BYTES)
}

/// Like [`parse`], with another limit on size.
pub fn parse_up_to(bytes: &[u8], most: usize) -> Result<Value, String> {
    if bytes.len() > most {
        return Err(format!("the answer is larger than {most} bytes: shorten it"));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let answer = serde_json::from_slice(bytes).map_err(|error| {
        format!("the answer is not JSON ({error}): write one object in UTF-8 and nothing else")
    })?;
    if depth(&answer) > MAX_DEPTH {
        return Err(format!("the answer nests more than {MAX_DEPTH} levels deep: flatten it"));
    }
    Ok(answer)
}

/// The parser's own limit on nesting bounds this recursion.
fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// The answer's `usage`, if that much of it is valid.
pub fn usage(answer: &Value) -> Option<Usage> {
    answer.get("usage")?;
    SPENT.read(answer).ok()?.usage
}

/// The JSON Schema of a reviewer's answer.
pub fn reviewer_schema() -> &'static Value {
    REVIEWER.json()
}

/// Reads a reviewer's answer, which must fit its schema and have no [faults](Review::faults).
pub fn review(
    answer: &Value,
    obligations: &[Obligation],
    open: &[TrackedBlocker],
) -> Result<Review, Vec<String>> {
    let review = REVIEWER.read(answer)?.review;
    let mut faults = review.faults(obligations, open);
    faults.extend(defect_faults(&review.defects));
    faults.extend(review.blockers.iter().enumerate().filter_map(|(at, blocker)| {
        Some(format!("blockers/{at}/repro: {}", defects::repro_fault(blocker.repro.as_ref()?)?))
    }));
    if faults.is_empty() { Ok(review) } else { Err(first_errors(faults)) }
}

/// Bounds a list of errors, which may quote an answer of any size.
fn first_errors(mut errors: Vec<String>) -> Vec<String> {
    if errors.len() > MAX_ERRORS {
        let more = errors.len() - MAX_ERRORS;
        errors.truncate(MAX_ERRORS);
        errors.push(format!("and {more} more"));
    }
    errors.iter_mut().for_each(|error| error.truncate(error.floor_char_boundary(600)));
    errors
}
