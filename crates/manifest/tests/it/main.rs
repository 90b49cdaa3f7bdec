//! Tests of the public API.

mod acceptance;
mod amendment;
mod config;
mod edit;
mod gates;
mod hostile;
mod import;
mod lint;
mod loading;
mod plan;
mod project_rules;
mod real;
mod rendering;
mod rewriting;
mod schema;

use std::path::Path;
use std::sync::Arc;

use omac_manifest::{Acceptance, Config, Context, Diagnostics, Level, Manifest, build};

/// Three agents, of which `ada` works by default, and project checks. `SET` and `EMPTY` are set.
fn context() -> Context {
    let lookup = |name: &str| match name {
        "SET" => Some("value".to_owned()),
        "EMPTY" => Some(String::new()),
        _ => None,
    };
    build!(Context {
        variables: Arc::new(lookup),
        agents: Some(["ada", "bob", "cy"].map(String::from).into()),
        workers: vec!["ada".into()],
        project_checks: true,
        ..Context::new(&Config::default())
    })
}

/// Asks only that what is written is well formed.
fn shape() -> Context {
    build!(Context { level: Level::Shape, ..context() })
}

fn parse(text: &str, context: &Context) -> Result<Manifest, Diagnostics> {
    Manifest::parse(text, Path::new("plan.yaml"), None, context)
}

fn parse_acceptance(text: &str) -> Result<Acceptance, Diagnostics> {
    Acceptance::parse(text, Path::new("plan.acceptance.yaml"))
}

fn parse_config(text: &str) -> Result<(Config, Diagnostics), Diagnostics> {
    Config::parse(text, Path::new("config.yaml"))
}

/// Asserts that there are exactly as many errors as `parts`, each holding its part.
#[track_caller]
fn assert_errors<T>(result: Result<T, Diagnostics>, parts: &[&str]) {
    let lines = result.err().map(|found| found.error_lines()).unwrap_or_default();
    let is_match = lines.len() == parts.len()
        && lines.iter().zip(parts).all(|(line, part)| line.contains(part));
    assert!(is_match, "wanted {parts:#?}\ngot {lines:#?}");
}

/// A manifest that meets the full lint against [`ACCEPTANCE`].
const FULL: &str = include_str!("files/shop.yaml");
const ACCEPTANCE: &str = include_str!("files/shop.acceptance.yaml");
const CONFIG: &str = include_str!("files/config.yaml");
