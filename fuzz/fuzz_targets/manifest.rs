//! A manifest, an acceptance document or an amendment. The other two are those of the tests' shop.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use omac_core::build;
use omac_fuzz::{accepted, from_windows};
use omac_manifest::*;

const SHOP: &str = include_str!("../../crates/manifest/tests/it/files/shop.yaml");
const FLOWS: &str = include_str!("../../crates/manifest/tests/it/files/shop.acceptance.yaml");

static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
    build!(Context {
        variables: Arc::new(|name| (name == "SET").then(|| "value".into())),
        agents: Some(["ada", "bob", "cy"].map(String::from).into()),
        workers: vec!["ada".into()],
        project_checks: true,
        ..Context::new(&Config::default())
    })
});
static KNOWN: LazyLock<Manifest> = LazyLock::new(|| {
    Manifest::parse(SHOP, file(), Acceptance::parse(FLOWS, file()).ok(), &CONTEXT).unwrap()
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    omac_fuzz::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.contains("operations") {
        amendment(text);
    } else if text.contains("flows") {
        acceptance(text);
    } else {
        manifest(text);
    }
});

fn file() -> &'static Path {
    Path::new("plan.yaml")
}

fn load(text: &str) -> Result<Manifest, Diagnostics> {
    Manifest::parse(text, file(), None, &build!(Context { level: Level::Shape, ..CONTEXT.clone() }))
}

#[track_caller]
fn assert_is_a_plan<'a>(nodes: impl IntoIterator<Item = &'a Node>) {
    Plan::new(nodes.into_iter().cloned()).unwrap();
}

fn nodes(manifest: &Manifest) -> impl Iterator<Item = &Node> {
    manifest.plan.nodes().iter().map(|node| &**node)
}

fn manifest(text: &str) -> Option<()> {
    let loaded = accepted(load(text))?;
    assert_is_a_plan(nodes(&loaded));
    let (known, flows) = (&*KNOWN, KNOWN.acceptance.as_ref());
    let gated = accepted(gate_manifest(text, file(), flows, &Default::default(), &CONTEXT));
    assert!(gated.is_none_or(|it| it.manifest.plan == loaded.plan), "what runs was not vetted");
    // Each of these reads the text again, so an input gets one.
    match text.len() % 3 {
        0 => assert_eq!(load(&from_windows(text)?).unwrap().plan, loaded.plan),
        1 => {
            let more =
                gate_increment(text, file(), &known.meta, known.plan.nodes(), flows, &CONTEXT);
            assert_is_a_plan(nodes(known).chain(&accepted(more)?.nodes));
        }
        _ => {
            let (name, plan_id, scale) = ("a: #b".into(), "010".into(), PlanScale::Light);
            let stamp = Stamp::new(name, plan_id, scale);
            let stamped = accepted(stamp.apply(text, file()))?;
            assert_eq!(stamp.apply(&stamped, file()).as_ref(), Ok(&stamped));
            // The stamp names the newest schema, which has more rules.
            assert_eq!(accepted(load(&stamped))?.plan, loaded.plan);
        }
    }
    Some(())
}

fn acceptance(text: &str) -> Option<()> {
    let gated = accepted(gate_acceptance(text, file(), &PlanConfig::default()));
    let read = accepted(Acceptance::parse(text, file()));
    assert!(gated.is_none_or(|gated| Some(gated.acceptance) == read));
    let read = read?;
    assert_eq!(responsibility_matrix(&KNOWN.plan, &read).len(), read.flows.len());
    assert_eq!(Acceptance::parse(&from_windows(text)?, file()).unwrap(), read);
    Some(())
}

fn amendment(text: &str) -> Option<()> {
    let amendment = accepted(Amendment::parse(text, file()))?;
    let keys = [("amendment_id".to_owned(), "a-1".into())].into_iter().collect();
    if let Some(annotated) = accepted(amendment.annotated(&keys)) {
        assert_eq!(Amendment::parse(&annotated, file()).unwrap().digest(), amendment.digest());
    }
    let before = build!(Documents {
        acceptance: Some(FLOWS),
        ..Documents::new(SHOP, file(), Path::new("flows.yaml"))
    });
    let after = accepted(amendment.apply(before, &CONTEXT))?.manifest;
    assert_is_a_plan(nodes(&after));
    let is_named = |id| amendment.operations.iter().any(|it| it.target() == Some(id));
    for old in nodes(&KNOWN).filter(|node| !is_named(&node.id)) {
        assert!(nodes(&after).any(|new| new == old), "{} changed unasked", old.id);
    }
    Some(())
}
