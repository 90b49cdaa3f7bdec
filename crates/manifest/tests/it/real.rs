//! Files that oh-my-multica wrote for a real delivery.

use std::fs;
use std::path::PathBuf;

use omac_manifest::{
    Amendment, Config, Context, Documents, ImportedStatus, Manifest, build, schema,
};
use serde_json::json;

use crate::schema::assert_valid;

fn folder() -> Option<PathBuf> {
    let Some(data) = std::env::var_os("OMAC_SHARED_DATA") else {
        eprintln!("skipped: OMAC_SHARED_DATA is not set");
        return None;
    };
    Some(PathBuf::from(data).join("webhook-inbox"))
}

#[test]
fn the_webhook_inbox_files_load_and_validate() {
    let Some(folder) = folder() else { return };
    let path = |name| folder.join(name);
    let (config, notices) = Config::load(&path("config.yaml")).unwrap();
    assert_eq!(notices.len(), 1);
    let agents = [&config.roles.workers[..], &config.roles.reviewers].concat();
    let context = build!(Context { agents: Some(agents), ..Context::new(&config) });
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

#[test]
fn amending_the_webhook_inbox_files_keeps_their_folded_text() {
    let Some(folder) = folder() else { return };
    let files = ["yaml", "acceptance.yaml"].map(|it| folder.join(format!("webhook-inbox.{it}")));
    let [manifest, acceptance] = files.each_ref().map(|it| fs::read_to_string(it).unwrap());
    let context = Context::new(&Config::default());
    let old = Manifest::load(&files[0], &context).unwrap();
    let (mut wanted, mut operations) = (old.acceptance.unwrap(), Vec::new());
    for node in old.plan.nodes() {
        let mut contract = node.contract.clone();
        contract.verification_commands.push("make more".into());
        operations.push(json!({"op": "update", "node": node.id, "set": {"contract": contract}}));
    }
    for action in wanted.flows.iter_mut().flat_map(|flow| &mut flow.actions) {
        action.run = Some(action.how.clone());
    }
    operations.push(json!({"op": "update-acceptance", "flows": wanted.flows}));
    let proposal =
        json!({"schema": "omac.dag-amendment/v1", "reason": "r", "operations": operations});
    let before = build!(Documents {
        acceptance: Some(&acceptance),
        ..Documents::new(&manifest, &files[0], &files[1])
    });
    let amendment = Amendment::parse(&proposal.to_string(), "a.json".as_ref()).unwrap();
    let amended = amendment.apply(before, &context).unwrap_or_else(|found| panic!("{found}"));

    assert_eq!(amended.manifest.acceptance, Some(wanted));
    assert_eq!(amended.manifest_text.matches("\n    - make more\n").count(), 5);
    for (old, new) in
        [(manifest, amended.manifest_text), (acceptance, amended.acceptance_text.unwrap())]
    {
        // A contract is serialised without its empty lists and maps, and with `0.0` for `0`.
        let is_respelled =
            |line: &str| [": []", ": {}", "gate: 0"].iter().any(|it| line.ends_with(it));
        let mut kept = old.lines().filter(|line| !is_respelled(line));
        let mut new = new.lines();
        assert_eq!(kept.find(|line| !new.any(|it| it == *line)), None);
    }
}
