//! Listing and removing what the engine keeps.

use omac_engines::local::LocalError;
use omac_engines::local::clean::{Cleaner, Item, Kind};

use super::crashes::cut_off;
use super::project::Project;

fn cleaner(project: &Project) -> Cleaner {
    Cleaner::new(&project.repository(), project.options().checkouts).unwrap()
}

fn checkout(cleaner: &Cleaner) -> Item {
    let mut items = cleaner.list().unwrap().into_iter();
    items.find(|item| matches!(item.kind(), Kind::Checkout(_))).unwrap()
}

#[tokio::test]
async fn cleaning_removes_checkouts_and_refs_and_follows_no_link() {
    let project = Project::new();
    let cleaner = cleaner(&project);
    assert!(cleaner.list().unwrap().is_empty());
    project.sh("mkdir \"$T/outside\"; head -c 5000000 /dev/zero >\"$T/outside/big\"");
    let omac = project.open().await;
    let script = "ln -s \"$T/outside\" link; mkdir locked; touch locked/a; chmod 500 locked";
    omac.passes(&omac.land(script).await, &["true"]).await;
    drop(omac);
    project.sh("cd \"$T/check outs\"/*; ln -s \"$T/outside\" agents/7; ln -s \"$T/outside\" tmp/x");

    let items = cleaner.list().unwrap();
    let [agents, checks, refs] = &items[..] else { panic!("{items:#?}") };
    assert!([agents, checks].iter().all(|it| (1..5_000_000).contains(&it.bytes) && !it.holds_work));
    let names = vec!["refs/omac/demo/node/1".into()];
    assert_eq!((refs.kind(), refs.holds_work), (&Kind::Refs { key: "demo".into(), names }, true));
    items.iter().for_each(|item| cleaner.remove(item).unwrap());
    assert!(cleaner.list().unwrap().is_empty());
    assert_eq!(project.sh("ls \"$T/outside\"; git for-each-ref refs/omac"), "big");
    project.open().await.land("touch more").await;
}

#[tokio::test]
async fn what_is_in_use_is_not_removed() {
    let project = Project::new();
    let (cleaner, omac) = (cleaner(&project), project.open().await);
    omac.work("touch new").await;
    let refuse = async {
        project.signal("go").await;
        let items = cleaner.list().unwrap();
        let refused = |item| matches!(cleaner.remove(item), Err(LocalError::InUse(_)));
        let all_refused = items.iter().all(|item| item.in_use && refused(item));
        project.sh("touch \"$T/resume\"");
        (items.len(), all_refused)
    };
    let script = "touch new \"$T/go\"; until [ -e \"$T/resume\" ]; do sleep 0.02; done";
    let (work, refusals) = tokio::join!(omac.work(script), refuse);
    assert_eq!((work.paths.len(), refusals), (1, (3, true)));
}

#[tokio::test]
async fn a_checkout_with_unsaved_work_goes_only_if_it_was_listed_as_such() {
    let project = Project::new();
    let (cleaner, omac) = (cleaner(&project), project.open().await);
    omac.work("true").await;
    let idle = checkout(&cleaner);
    let job = cut_off(&project, omac).await;
    assert!(matches!(cleaner.remove(&idle), Err(LocalError::InUse(_))));
    let claimed = checkout(&cleaner);
    assert!(claimed.holds_work && !claimed.in_use);
    cleaner.remove(&claimed).unwrap();
    assert_eq!(project.open().await.run(&job).await.work, None);
}
