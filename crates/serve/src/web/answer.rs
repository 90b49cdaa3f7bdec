//! Answers in JSON.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use omac_runtime::text::inert_json;
use serde::Serialize;

pub(super) type Answer<T = Response> = Result<T, Refusal>;

/// Why a request gets no answer.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<&'static str>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl ToString, hint: &'static str) -> Self {
        Self { status, error: error.to_string(), hint: Some(hint) }
    }

    pub fn internal(error: impl ToString) -> Self {
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, error: error.to_string(), hint: None }
    }
}

impl From<omac_runtime::Error> for Refusal {
    fn from(error: omac_runtime::Error) -> Self {
        let refusal = Self::internal(&error);
        Self {
            status: if error.is_validation() { StatusCode::BAD_REQUEST } else { refusal.status },
            ..refusal
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, json(&self).unwrap_or_default()).into_response()
    }
}

pub(super) fn json(data: &impl Serialize) -> Answer {
    let text = inert_json(serde_json::to_string(data).map_err(Refusal::internal)?);
    Ok(([(header::CONTENT_TYPE, "application/json; charset=utf-8")], text).into_response())
}

/// Runs `work`, which reads files, without holding up other requests.
pub(super) async fn aside<T: Send + 'static>(
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.map_err(Refusal::internal)?
}
