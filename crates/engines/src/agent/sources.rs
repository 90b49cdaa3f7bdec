//! The texts that an agent works from. Each is a file for it, and a short one is in its prompt too.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use omac_core::{AgentJob, Brief, Focus, Kind};
use omac_manifest::sha256;
use serde_json::{Value, json};

use super::Place;

/// A longer text stays out of the prompt, which names its file.
pub(super) const INLINE_BYTES: usize = 64 << 10;

/// Something that an agent may read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Handout {
    /// What it is, such as `design`.
    pub label: String,
    /// Where it is in the checkout, if it is there.
    pub path: Option<String>,
    /// Its content, unless it is a folder.
    pub text: Option<Arc<str>>,
}

/// A run's handouts, each with a label of its own and the file that holds its text.
pub(super) struct Sources(Vec<(Handout, PathBuf)>);

impl Sources {
    pub fn of(job: &AgentJob, place: &Place) -> Self {
        let brief = job.brief.as_deref();
        let mut all: Vec<_> = brief.into_iter().flat_map(of_brief).collect();
        let (given, plans) =
            (all.len(), brief.is_some_and(|it| it.kind.focus() == Focus::Planning));
        for document in &place.documents {
            match all[..given].iter_mut().find(|it| it.label == document.label) {
                Some(same) => same.path.clone_from(&document.path),
                // An earlier plan left it.
                None if plans
                    && ["design", "acceptance", "manifest"].contains(&&*document.label) => {}
                None => all.push(document.clone()),
            }
        }
        let mut seen = HashMap::new();
        let filed = (1..).zip(all).map(|(number, mut handout)| {
            let count = *seen.entry(handout.label.clone()).and_modify(|it| *it += 1).or_insert(1);
            if count > 1 {
                handout.label = format!("{}-{count}", handout.label);
            }
            let name = handout.label.chars().filter(char::is_ascii_alphanumeric).take(40);
            let name = format!("source-{number}-{}.txt", String::from_iter(name));
            (handout, place.scratch.join(name))
        });
        Self(filed.collect())
    }

    /// The files to write.
    pub fn files(self) -> impl Iterator<Item = (PathBuf, Arc<str>)> {
        self.0.into_iter().filter_map(|(it, file)| Some((file, it.text?)))
    }

    /// `context.source_issues`. Whoever writes or reviews a change is only pointed to them.
    pub fn describe(&self, job: &AgentJob) -> Value {
        let is_central = |label| match job.brief.as_ref().map(|brief| brief.kind) {
            Some(Kind::FinalAcceptance) => label == "acceptance",
            kind => kind.is_some(),
        };
        Value::from_iter(self.0.iter().map(|(Handout { label, path, text }, file)| {
            let text = text.as_deref();
            let content = text.filter(|it| it.len() <= INLINE_BYTES && is_central(label));
            json!({
                "issue_id": format!("@{label}"),
                "label": label,
                "path": path,
                "file": text.map(|_| file.display().to_string()),
                "content": content,
                "content_externalized": content.is_none(),
                "content_bytes": text.map(str::len),
                "content_sha256": text.map(sha256),
            })
        }))
    }
}

fn of_brief(brief: &Brief) -> impl Iterator<Item = Handout> {
    let nodes = brief.plan.iter().map(|(node, landed)| {
        let mut node = json!(node);
        node["landed"] = json!(landed);
        format!("{node}\n")
    });
    let nodes = Some(String::from_iter(nodes)).filter(|it| !it.is_empty());
    let sources = brief.sources.iter().map(|it| (it.label.clone(), it.text.clone()));
    let all = sources.chain(nodes.map(|text| ("nodes".into(), text.into())));
    all.map(|(label, text)| Handout { label, path: None, text: Some(text) })
}
