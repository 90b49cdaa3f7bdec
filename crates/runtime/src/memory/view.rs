//! Records as front ends show them.

use omac_memory::{Freshness, Hit, Kind, Origin, Record, Source};
use serde::Serialize;

/// What a search found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Results {
    /// The best first.
    pub results: Vec<RecordView>,
}

/// A record.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RecordView {
    /// What `approve` and `forget` take.
    pub id: String,
    /// What sort of thing it says.
    pub kind: Kind,
    /// One line.
    pub title: String,
    /// A few sentences.
    pub summary: String,
    /// The rest.
    pub details: String,
    /// More words to find it by.
    pub tags: Vec<String>,
    /// The files that it is about.
    pub files: Vec<String>,
    /// Where to read more.
    pub source: Source,
    /// Whose words these are.
    pub origin: Origin,
    /// Whether it needs no further approval to enter prompts.
    pub approved: bool,
    /// Whether code that it cites has changed or gone, which keeps it out of prompts.
    pub stale: bool,
    /// The same in more detail.
    pub staleness: Freshness,
    /// When it last changed, in RFC 3339.
    pub updated_at: String,
    /// How well it matched a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl RecordView {
    pub(super) fn new(record: Record, staleness: Freshness, score: Option<f64>) -> Self {
        let (approved, files) = (record.is_trusted(), record.paths().map(Into::into).collect());
        let Record { id, kind, title, summary, details, tags, source, origin, updated_at, .. } =
            record;
        let (stale, updated_at) = (staleness.is_stale(), omac_memory::timestamp(updated_at));
        Self {
            id,
            kind,
            title,
            summary,
            details,
            tags,
            files,
            source,
            origin,
            approved,
            stale,
            staleness,
            updated_at,
            score,
        }
    }
}

impl From<Vec<Hit>> for Results {
    fn from(hits: Vec<Hit>) -> Self {
        let view = |hit: Hit| {
            RecordView::new(hit.record, hit.freshness, Some((hit.score * 100.0).round() / 100.0))
        };
        Self { results: hits.into_iter().map(view).collect() }
    }
}
