//! A delivery as an OpenTelemetry trace, in OTLP's JSON encoding.
//!
//! Its ids come from the journal, so a delivery is the same trace however often it is exported. No
//! prompt, diff or output is in it.

use std::collections::BTreeMap;
use std::path::Path;

use omac_core::evidence::Usage;
use omac_core::{Millis, Profile, Status, TaskId, Work};
use omac_engines::http::post_json;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::folder::digest;
use crate::text::{label, tag};
use crate::view::{Span, Spans};
use crate::{Error, Project, Result};

/// How many spans go in one request.
const BATCH: usize = 1000;
const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

/// The spans of one delivery.
#[derive(Debug)]
pub struct Trace {
    /// Its id, in hexadecimal.
    pub id: String,
    spans: Vec<Value>,
}

impl Trace {
    /// How many spans it has.
    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// One line of JSON for each thousand spans, as a collector takes them from a file or a request.
    pub fn batches(&self) -> impl Iterator<Item = String> {
        self.spans.chunks(BATCH).map(|spans| {
            let version = env!("CARGO_PKG_VERSION");
            let resource = attributes(json!({"service.name": "omac", "service.version": version}));
            let scope = json!({"scope": {"name": "omac", "version": version}, "spans": spans});
            json!({"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [scope]}]}).to_string()
        })
    }

    fn span_id(&self, name: &str) -> String {
        digest(format!("{} {name}", self.id).as_bytes(), 8)
    }

    /// Adds the span `id` under `parent`. One with an `error.type` has failed.
    fn add(
        &mut self,
        [id, parent]: [&str; 2],
        name: String,
        times: [Millis; 2],
        about: Value,
    ) -> &mut Value {
        let [start, end] = times.map(nanoseconds);
        let mut span = json!({
            "traceId": self.id,
            "spanId": self.span_id(id),
            "parentSpanId": if parent.is_empty() { String::new() } else { self.span_id(parent) },
            "name": name,
            "kind": INTERNAL,
            "startTimeUnixNano": start,
            "endTimeUnixNano": end,
            "status": about["error.type"].as_str().map_or(json!({}), |why| json!({"code": STATUS_ERROR, "message": why})),
        });
        span["attributes"] = attributes(about);
        self.spans.push_mut(span)
    }

    fn add_job(&mut self, job: &Span, spans: &Spans) {
        let Some(end) = job.end else { return };
        let nodes = Vec::from_iter(job.tasks.iter().map(|&id| spans.state[id].key()));
        let mut about = json!({
            "omac.stage": job.stage,
            "omac.outcome": job.outcome,
            "omac.nodes": nodes,
            "error.type": job.failed.then_some(&job.outcome),
        });
        let name = match &job.work {
            Work::Agent { role, agent, attempt } => {
                let profile = job.profile.clone().unwrap_or_default();
                let usage = job.usage.as_ref();
                extend(
                    &mut about,
                    json!({
                        "gen_ai.operation.name": "invoke_agent",
                        "gen_ai.provider.name": provider(&profile),
                        "gen_ai.agent.name": agent,
                        "gen_ai.request.model": profile.model,
                        "gen_ai.usage.input_tokens": usage.map(|it| it.input_tokens),
                        "gen_ai.usage.output_tokens": usage.map(|it| it.output_tokens),
                        "omac.cost_usd": usage.and_then(|it| it.cost_usd),
                        "omac.role": role,
                        "omac.attempt": attempt,
                    }),
                );
                format!("invoke_agent {agent}")
            }
            Work::Check { purpose, commit, .. } => {
                about["vcs.ref.head.revision"] = json!(commit);
                format!("check {}", tag(purpose))
            }
            other => tag(other),
        };
        let parent = if let [only] = job.tasks[..] { task_name(only) } else { ROOT.into() };
        let span = self.add([&format!("job {}", job.job), &parent], name, [job.start, end], about);
        if matches!(job.work, Work::Agent { .. }) {
            span["kind"] = CLIENT.into();
        }
        let commands = job.results.iter().map(|result| {
            let about = json!({
                "omac.command": label(&result.command),
                "omac.outcome": result.status,
                "omac.duration_ms": result.millis,
                "omac.reused": result.reused,
                "process.exit.code": result.exit_code,
            });
            json!({"timeUnixNano": nanoseconds(end), "name": "command", "attributes": attributes(about)})
        });
        span["events"] = commands.collect();
    }
}

const ROOT: &str = "delivery";

fn task_name(id: TaskId) -> String {
    format!("task {}", id.0)
}

fn nanoseconds(at: Millis) -> String {
    at.saturating_mul(1_000_000).to_string()
}

/// The conventions' name for the service behind an agent, where they have one.
fn provider(profile: &Profile) -> &str {
    match profile.runtime.as_deref() {
        Some("claude") => "anthropic",
        Some("codex") => "openai",
        Some("gemini") => "gcp.gemini",
        other => other.unwrap_or("omac"),
    }
}

/// Totals have names of their own, so that a back end that adds up the conventions' counts each once.
fn totals(usage: Usage) -> Value {
    json!({"omac.total.cost_usd": usage.cost_usd, "omac.total.tokens": usage.tokens()})
}

fn extend(about: &mut Value, more: Value) {
    if let (Some(about), Value::Object(more)) = (about.as_object_mut(), more) {
        about.extend(more);
    }
}

/// A JSON object as OTLP's list of attributes, without its nulls.
fn attributes(about: Value) -> Value {
    fn typed(value: &Value) -> Value {
        match value {
            Value::Bool(_) => json!({"boolValue": value}),
            Value::Number(number) if number.is_f64() => json!({"doubleValue": value}),
            Value::Number(number) => json!({"intValue": number.to_string()}),
            Value::Array(all) => {
                json!({"arrayValue": {"values": Vec::from_iter(all.iter().map(typed))}})
            }
            _ => json!({"stringValue": value}),
        }
    }
    let known = about.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    known.map(|(key, value)| json!({"key": key, "value": typed(value)})).collect()
}

impl Project {
    /// The delivery's trace: a span for it, one for each task that has begun, and one for each job
    /// that has ended.
    pub fn trace(&self, manifest: &Path) -> Result<Trace> {
        let spans = self.spans(manifest)?;
        let (state, (first, began)) = (&spans.state, spans.origin);
        if first.records == 0 {
            let manifest = manifest.display();
            return Err(Error::Request(format!("{manifest} has not been run with this engine")));
        }
        let mut trace = Trace { id: first.hash()[..32].into(), spans: Vec::new() };
        let (overview, name) =
            (state.overview(), manifest.file_stem().unwrap_or_default().to_string_lossy());
        let mut about = json!({
            "gen_ai.operation.name": "invoke_workflow",
            "gen_ai.workflow.name": name,
            "omac.converged": overview.converged,
            "omac.simulated": state.policy().simulated,
            "error.type": overview.attention.first().map(|it| &it.reason_code),
        });
        extend(&mut about, totals(state.spent()));
        let ended = spans.jobs.iter().filter_map(|job| job.end).max().unwrap_or(began);
        trace.add([ROOT, ""], format!("invoke_workflow {name}"), [began, ended], about);

        let mut times = BTreeMap::<TaskId, [Millis; 2]>::new();
        for job in &spans.jobs {
            for &task in &job.tasks {
                let times = times.entry(task).or_insert([job.start; 2]);
                times[1] = times[1].max(job.end.unwrap_or(job.start));
            }
        }
        for (id, times) in times {
            let (task, status) = (&state[id], overview.status(id));
            let mut about = json!({
                "omac.node": task.key(),
                "omac.status": status,
                "omac.reworks": task.reworks.total(),
                "error.type": (status == Status::Blocked).then_some(status),
            });
            extend(&mut about, totals(task.spent));
            trace.add([&task_name(id), ROOT], format!("node {}", task.key()), times, about);
        }
        spans.jobs.iter().for_each(|job| trace.add_job(job, &spans));
        Ok(trace)
    }

    /// Sends `trace` over OTLP/HTTP to `endpoint`, or else to the one that OpenTelemetry's variables
    /// or the config name.
    pub async fn send_trace(&self, trace: &Trace, endpoint: Option<&str>) -> Result<()> {
        let environment = self.environment();
        let variable = |name: &str| {
            let value = environment.get(&format!("OTEL_EXPORTER_OTLP_{name}"))?.to_str()?.trim();
            Some(value).filter(|it| !it.is_empty())
        };
        let whole = |base: &str| {
            format!("{}/v1/traces", base.trim_end_matches('/').trim_end_matches("/v1/traces"))
        };
        let address = (endpoint.map(whole).or(variable("TRACES_ENDPOINT").map(Into::into)))
            .or(variable("ENDPOINT").or(self.config.traces.endpoint.as_deref()).map(whole));
        let Some(address) = address else {
            let said = "no endpoint is configured; pass --otlp-endpoint, or set `traces.endpoint`";
            return Err(Error::Request(said.into()));
        };
        let headers = variable("TRACES_HEADERS").or(variable("HEADERS")).unwrap_or_default();
        let headers = headers.split(',').filter_map(|pair| pair.split_once('='));
        let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
        let headers = Vec::from_iter(headers.map(|(name, value)| (decoded(name), decoded(value))));
        post_json(&address, &headers, trace.batches()).await.map_err(Error::Collector)
    }
}
