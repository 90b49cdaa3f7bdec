//! The suite that every engine passes.

use std::sync::Arc;

use omac_engines::Engine;
use omac_engines::agent::Progress;
use omac_engines::conformance::{self, Harness};
use omac_engines::git::Repository;
use omac_engines::local::{LocalEngine, LocalOptions};
use omac_engines::multica::{
    Client, Host, Login, MulticaEngine, MulticaError, MulticaOptions, Team,
};
use omac_engines::process::{Environment, Supervisor};
use omac_manifest::{Config, build};

use super::*;
use crate::planning::design;

struct Subject(MulticaEngine);

impl Harness for Subject {
    fn engine(&self) -> &dyn Engine {
        &self.0
    }

    fn branch(&self) -> &str {
        "main"
    }

    fn worker(&self) -> &str {
        "ada"
    }

    fn reviewer(&self) -> &str {
        "bob"
    }

    fn planner(&self) -> Option<&str> {
        Some("cleo")
    }
}

struct Driver;

impl Host for Driver {
    fn delivery(&self) -> String {
        "conformance".into()
    }

    fn progress(&self, _: Progress) {}

    fn warn(&self, _: String) {}

    fn halt(&self, error: MulticaError) {
        panic!("{error}")
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_multica_engine_conforms() {
    let Some(scene) = Scene::new("") else { return };
    scene.answers("@plan.planner", design("A design."));
    let mut config = build!(Config { project: Some(scene.lab.project.clone()) });
    config.sandbox.enabled = false;
    let config = Arc::new(config);
    let variables = [("HOME", &scene.home), ("PATH", &scene.bin)];
    let variables = variables.map(|(name, path)| (name.to_owned(), path.display().to_string()));
    let supervisor = Supervisor::program(scene.bin.join("omac"));
    let local = LocalEngine::open(build!(LocalOptions {
        checkouts: Some(scene.root.join("checkouts")),
        ..LocalOptions::new(
            Repository::discover(&scene.repo).unwrap().landing_on("origin"),
            Arc::clone(&config),
            scene.root.join("state"),
            "conformance".into(),
            supervisor.with_environment(Environment::new(variables, &[]))
        )
    }));
    let client = Client::new(Login::new(&scene.lab.url(), &scene.lab.token).unwrap()).unwrap();
    let engine = MulticaEngine::open(MulticaOptions::new(
        Team::find(&client, &config).await.unwrap(),
        local.await.unwrap(),
        config,
        Default::default(),
        Arc::new(Driver),
    ));
    conformance::run(&Subject(engine.await.unwrap())).await.unwrap();

    // A job that is asked for twice has one run, and one that is stopped first has none.
    let dispatched = scene.dispatched();
    assert_eq!(dispatched["node-2"], 1);
    assert_eq!(dispatched.values().sum::<usize>(), scene.runs().len());
}
