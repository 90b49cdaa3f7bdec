//! The paths, and the call to the runtime behind each.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Path as Segment, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::Html;
use axum::routing::get;
use omac_core::JobId;
use omac_runtime::Project;
use omac_runtime::receipt::caveats;
use serde::Deserialize;
use serde_json::{Value, json};

use super::answer::{Answer, Refusal, aside, json};
use super::{Site, feed, guard, page};

/// How much of the end of a log is sent.
const LOG_BYTES: u64 = 512 << 10;

type Shared = State<Arc<Site>>;

pub(super) fn router(site: Arc<Site>) -> Router {
    let page = || get(async || Html(page::SERVED.as_str()));
    let asset = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], text))
    };
    let of_project = |call: fn(&Project) -> Answer| {
        get(async move |State(site): Shared| aside(move || call(&site.project.reopen(None)?)).await)
    };
    let of_delivery = |call: fn(&Asked) -> Answer| {
        get(async move |asked: Asked| aside(move || call(&asked)).await)
    };
    Router::new()
        .route("/", page())
        .route("/index.html", page())
        .route("/static/app.js", asset("text/javascript; charset=utf-8", &page::SCRIPT))
        .route("/static/app.css", asset("text/css; charset=utf-8", &page::STYLE))
        .route("/api/meta", get(meta))
        .route("/api/manifests", of_project(manifests))
        .route(
            "/api/config",
            get(async |State(site): Shared| {
                aside(move || json(&site.project.masked_config()?)).await
            }),
        )
        .route("/api/dag/status", of_delivery(|it| json(&it.project.read(&it.manifest)?.status())))
        .route("/api/node/{*key}", get(node))
        .route(
            "/api/plan/acceptance",
            of_delivery(|it| json(&it.project.acceptance_document(&it.manifest)?)),
        )
        .route(
            "/api/deliveries",
            get(async |State(site): Shared| aside(move || json(&site.project.deliveries())).await),
        )
        .route("/api/costs", of_project(|it| json(&it.compare())))
        .route("/api/memory", get(memory))
        .route("/api/plan", of_delivery(|it| json(&it.project.documents(&it.manifest)?)))
        .route("/api/receipt", of_delivery(|it| json(&receipt(&it.project, &it.manifest)?)))
        .route("/api/log", of_delivery(log))
        .route("/api/summary", get(feed::summary))
        .route("/api/events", get(feed::events))
        .fallback(async || {
            Refusal::new(StatusCode::NOT_FOUND, "there is no such path", "the page is at /")
        })
        .layer(axum::middleware::from_fn_with_state(site.clone(), guard::stand))
        .with_state(site)
}

/// Every parameter that a path takes.
#[derive(Deserialize)]
struct Parameters {
    manifest: Option<String>,
    path: Option<PathBuf>,
    job: Option<u64>,
    runtime: Option<String>,
    q: Option<String>,
}

impl<S: Sync> FromRequestParts<S> for Parameters {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let read = Query::try_from_uri(&parts.uri);
        Ok(read.map_err(|error| bad(error.body_text(), "give each parameter once"))?.0)
    }
}

/// A request about one delivery.
pub(super) struct Asked {
    pub project: Project,
    pub manifest: PathBuf,
    parameters: Parameters,
}

impl FromRequestParts<Arc<Site>> for Asked {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Answer<Self> {
        let (parameters, site) = (Parameters::from_request_parts(parts, &()).await?, site.clone());
        aside(move || {
            let named = parameters.manifest.as_deref().filter(|it| !it.is_empty());
            let hint = "add ?manifest= with a path from /api/manifests";
            let manifest =
                site.project.delivery_at(named.ok_or(bad("no manifest is named", hint))?)?;
            Ok(Self { project: site.project.reopen(Some(&manifest))?, manifest, parameters })
        })
        .await
    }
}

fn bad(error: impl ToString, hint: &'static str) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, error, hint)
}

async fn meta(State(site): Shared) -> Answer {
    json(&json!({"refresh": site.refresh.as_secs(), "version": env!("CARGO_PKG_VERSION")}))
}

fn manifests(project: &Project) -> Answer {
    let written = project.deliveries().into_iter().filter(|it| it.kind == "manifest");
    let rows = written.filter_map(|it| {
        let counts = project.read(&it.path).ok()?.counts();
        let (total, done, abandoned) = (counts.total, counts.done, counts.abandoned);
        (total > 0).then(|| {
            json!({
                "path": it.path.to_string_lossy(), "name": it.name, "total": total, "done": done,
                "abandoned": abandoned, "done_ratio": done as f64 / total as f64,
                "undone": total - done - abandoned,
            })
        })
    });
    json(&Vec::from_iter(rows))
}

async fn node(
    key: Result<Segment<String>, axum::extract::rejection::PathRejection>,
    asked: Asked,
) -> Answer {
    let key = key.map_err(|error| bad(error.body_text(), "encode the node's id as UTF-8"))?;
    aside(move || json(&asked.project.node(&asked.manifest, &key)?.view())).await
}

fn log(Asked { project, manifest, parameters }: &Asked) -> Answer {
    json(&match (parameters.job, &parameters.path) {
        (Some(job), _) => {
            project.transcript(manifest, JobId(job), parameters.runtime.as_deref(), LOG_BYTES)?
        }
        (_, Some(path)) => project.job_log(manifest, path, LOG_BYTES)?,
        _ => return Err(bad("no log is named", "add &job= or &path=")),
    })
}

async fn memory(State(site): Shared, parameters: Parameters) -> Answer {
    let text = parameters.q.filter(|it| !it.trim().is_empty());
    let text = text.ok_or(bad("there is nothing to search for", "add ?q= with a few words"))?;
    aside(move || {
        let mut query = omac_memory::Query::new(&text);
        query.limit = 30;
        let hits = site.project.memory()?.search(&query)?;
        json(&omac_runtime::memory::Results::from(hits))
    })
    .await
}

/// What the page shows of a receipt. Each node's own view has its commands and reports, and the
/// sandboxes' paths are not for a page that may be shared.
pub(super) fn receipt(project: &Project, manifest: &Path) -> omac_runtime::Result<Value> {
    let mut receipt = project.receipt(manifest)?;
    let caveats = if receipt.simulated { Vec::new() } else { caveats(&receipt) };
    let nodes = std::mem::take(&mut receipt.nodes).into_iter().map(|node| {
        let (landed, review) = (node.landings.last(), node.reviews.last());
        json!({
            "id": node.id, "status": node.status, "proof": node.proof, "usage": node.usage,
            "commit": landed.map(|it| &it.commit), "pr_url": landed.and_then(|it| it.pr_url.as_ref()),
            "checks": landed.and_then(|it| it.checks.as_ref()).map(|it| it.results.len()),
            "reviewer": review.map(|it| &it.reviewer), "verdict": review.map(|it| it.report.verdict),
            "waived": !node.waivers.is_empty(),
        })
    });
    receipt.sandboxes.clear();
    let command =
        project.read(manifest)?.command_line("receipt export", &["--output-file", "receipt.json"]);
    Ok(
        json!({"nodes": Vec::from_iter(nodes), "receipt": receipt, "caveats": caveats, "command": command}),
    )
}
