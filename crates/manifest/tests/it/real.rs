//! Files that oh-my-multica wrote for a real delivery.

use std::fs;
use std::path::PathBuf;

use omac_manifest::{Config, Context, ImportedStatus, Manifest, schema};

use crate::schema::assert_valid;

#[test]
fn the_webhook_inbox_files_load_and_validate() {
    let Some(data) = std::env::var_os("OMAC_SHARED_DATA") else {
        eprintln!("skipped: OMAC_SHARED_DATA is not set");
        return;
    };
    let path = |name| PathBuf::from(&data).join("webhook-inbox").join(name);
    let (config, notices) = Config::load(&path("config.yaml")).unwrap();
    assert_eq!(notices.len(), 1);
    let agents = [&config.roles.workers[..], &config.roles.reviewers].concat();
    let context = Context { agents: Some(agents), ..Context::new(&config) };
    let manifest = Manifest::load(&path("webhook-inbox.yaml"), &context)
        .unwrap_or_else(|found| panic!("{found}"));
    assert!(manifest.notices.is_empty() && manifest.acceptance.is_some());
    let states = manifest.import_state().unwrap();
    assert_eq!((manifest.plan.nodes().len(), states.len()), (5, 5));
    assert!(states.values().all(|state| state.status == ImportedStatus::Done));

    for (name, schema) in [
        ("config.yaml", schema::config()),
        ("webhook-inbox.yaml", schema::manifest()),
        ("webhook-inbox.acceptance.yaml", schema::acceptance()),
    ] {
        assert_valid(&schema, &fs::read_to_string(path(name)).unwrap());
    }
}
