//! Scoring search on cases whose answers are known.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Error, Files, Kind, Query, Record, Result, Store};

/// A query, and what it should find.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Case {
    /// What is searched for.
    pub query: String,
    /// The records that it should find, each by its id, a file that it cites or words of its title.
    /// An empty list means that it should find nothing.
    #[serde(alias = "relevant_ids")]
    pub expect: Option<Vec<String>>,
    /// As for a search.
    pub kind: Option<String>,
    /// As for a search.
    pub path: Option<String>,
    /// In oh-no-my-claudecode's sets, `guard` asks for dead ends.
    surface: Option<String>,
    query_id: Option<String>,
    graded: Option<IgnoredAny>,
}

/// How search did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The percentage of cases that passed.
    pub score: f64,
    /// Over the cases that expect records: the mean of 1 over the rank of the first of them.
    pub mrr_at_10: Option<f64>,
    /// Over the same cases: the mean share of the expected records among the first five.
    pub recall_at_5: Option<f64>,
    /// The share of the other cases that found nothing.
    pub silent: Option<f64>,
    /// Each case, in order.
    pub cases: Vec<Scored>,
}

/// How search did on one case.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Scored {
    /// The case's query.
    pub query: String,
    /// What it expects.
    pub expect: Vec<String>,
    /// An expected record was among the first ten, or none was expected and none was found.
    pub passed: bool,
    /// The place of the first expected record, from 1.
    pub rank: Option<usize>,
    /// The ids that were found.
    pub found: Vec<String>,
    #[serde(skip)]
    recall: f64,
}

impl Store {
    /// Searches for each of `cases`. There must be some.
    pub fn evaluate(&self, cases: &[Case], files: Option<&dyn Files>) -> Result<Report> {
        let each = cases.iter().enumerate().map(|(at, case)| {
            self.score(case, files).map_err(|error| match error {
                Error::Invalid(why) => {
                    let name = case.query_id.clone().unwrap_or((at + 1).to_string());
                    Error::Invalid(format!("case {name}: {why}"))
                }
                other => other,
            })
        });
        let cases = each.collect::<Result<Vec<_>>>()?;
        let mean = |picks: fn(&Scored) -> bool, value: fn(&Scored) -> f64| {
            let values: Vec<_> = cases.iter().filter(|it| picks(it)).map(value).collect();
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        };
        let expects = |case: &Scored| !case.expect.is_empty();
        let none = || Error::Invalid("there are no cases; list some under `cases:`".into());
        Ok(Report {
            score: mean(|_| true, |it| if it.passed { 100.0 } else { 0.0 }).ok_or_else(none)?,
            mrr_at_10: mean(expects, |it| it.rank.map_or(0.0, |rank| 1.0 / rank as f64)),
            recall_at_5: mean(expects, |it| it.recall),
            silent: mean(|it| it.expect.is_empty(), |it| it.passed.into()),
            cases,
        })
    }

    fn score(&self, case: &Case, files: Option<&dyn Files>) -> Result<Scored> {
        let blank = |text: &String| text.trim().is_empty();
        let expect = case.expect.clone().filter(|it| !it.iter().any(blank));
        let Some(expect) = expect.filter(|_| !blank(&case.query) || case.path.is_some()) else {
            return Err(Error::Invalid(
                "it needs a `query`, and under `expect` the records to find, or `[]` for none"
                    .into(),
            ));
        };
        let guard = (case.surface.as_deref() == Some("guard")).then_some(Kind::FailedApproach);
        let kind = case.kind.as_deref().map(str::parse).transpose()?.or(guard);
        let (kinds, path) = (kind.as_slice(), case.path.as_deref());
        let hits = self.search(&Query { kinds, path, files, ..Query::new(&case.query) })?;
        let ranks =
            expect.iter().filter_map(|name| hits.iter().position(|it| is_named(&it.record, name)));
        let ranks: Vec<_> = ranks.map(|at| at + 1).collect();
        Ok(Scored {
            query: case.query.clone(),
            passed: if expect.is_empty() { hits.is_empty() } else { !ranks.is_empty() },
            rank: ranks.iter().copied().min(),
            found: hits.into_iter().map(|hit| hit.record.id).collect(),
            recall: ranks.iter().filter(|rank| **rank <= 5).count() as f64
                / expect.len().max(1) as f64,
            expect,
        })
    }
}

fn is_named(record: &Record, name: &str) -> bool {
    let name = name.trim();
    record.id == name
        || record.paths().any(|path| path == name)
        || record.title.to_lowercase().contains(&name.to_lowercase())
}
