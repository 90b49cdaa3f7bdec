//! Coverage, and the reports that are not XML.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::REPORT_BYTES;

/// The most bytes of a JSON of metrics.
const METRICS_BYTES: usize = 1 << 20;
/// The most metrics that are taken from one report.
const MOST_METRICS: usize = 1000;
/// The most bytes of a metric's name.
const NAME_BYTES: usize = 200;

/// How many lines the tests ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// The lines that ran.
    pub covered: u64,
    /// The lines that could have.
    pub lines: u64,
}

impl Coverage {
    pub(super) fn new(covered: u64, lines: u64) -> Option<Self> {
        (lines > 0 && covered <= lines).then_some(Self { covered, lines })
    }
}

/// The line coverage of an LCOV report. A file's records are merged.
pub fn read_lcov(bytes: &[u8]) -> Option<Coverage> {
    let text = String::from_utf8_lossy(within(bytes, REPORT_BYTES)?);
    let (mut files, mut file) = (HashMap::new(), None);
    let mut ran = HashMap::<(usize, u32), bool>::new();
    for line in text.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix("SF:") {
            let next = files.len();
            file = Some(*files.entry(name).or_insert(next));
        } else if let Some((file, fields)) = file.zip(line.strip_prefix("DA:")) {
            let mut fields = fields.split(',');
            let number = fields.next()?.parse().ok()?;
            *ran.entry((file, number)).or_default() |= fields.next()?.parse::<f64>().ok()? > 0.0;
        }
    }
    Coverage::new(ran.values().filter(|ran| **ran).count() as u64, ran.len() as u64)
}

/// The values of a JSON object by name. The names of nested ones are joined with dots.
pub fn read_metrics(bytes: &[u8]) -> Option<BTreeMap<String, Value>> {
    let top: serde_json::Map<_, _> = serde_json::from_slice(within(bytes, METRICS_BYTES)?).ok()?;
    let (mut metrics, mut pending) = (BTreeMap::new(), std::collections::VecDeque::from_iter(top));
    while let Some((name, value)) = pending.pop_front() {
        match value {
            _ if name.len() > NAME_BYTES || metrics.len() == MOST_METRICS => {}
            Value::Object(inner) => {
                pending.extend(inner.into_iter().map(|(key, it)| (format!("{name}.{key}"), it)));
            }
            value => drop(metrics.insert(name, value)),
        }
    }
    Some(metrics)
}

/// `bytes` without a byte order mark, unless there are more than `most`.
fn within(bytes: &[u8], most: usize) -> Option<&[u8]> {
    (bytes.len() <= most).then(|| bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
}
