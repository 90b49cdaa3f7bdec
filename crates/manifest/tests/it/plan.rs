use omac_manifest::{Node, Plan, PlanError, build};

use crate::{FULL, context, parse};

fn plan(nodes: &[(&str, &[&str])]) -> Result<Plan, PlanError> {
    Plan::new(nodes.iter().map(|(id, blocked_by)| {
        build!(Node {
            id: id.to_string(),
            blocked_by: blocked_by.iter().map(|id| id.to_string()).collect()
        })
    }))
}

#[test]
fn a_cycle_is_given_whole_and_without_its_dependants() {
    let error = plan(&[("tail", &["a"]), ("a", &["b"]), ("b", &["c"]), ("c", &["a"])]).unwrap_err();
    assert_eq!(error.to_string(), "these nodes wait for each other: a -> b -> c -> a");
    assert_eq!(plan(&[("a", &["a"])]), Err(PlanError::Cycle(vec!["a".into(), "a".into()])));
}

#[test]
fn ids_are_distinct_and_known() {
    assert_eq!(plan(&[("a", &[]), ("a", &[])]), Err(PlanError::Duplicate("a".into())));
    let unknown = PlanError::Unknown { node: "a".into(), prerequisite: "b".into() };
    assert_eq!(plan(&[("a", &["b"])]), Err(unknown));
}

#[test]
fn the_json_of_a_node_is_compact_and_round_trips() {
    let bare = build!(Node { id: "a".into() });
    assert_eq!(serde_json::to_string(&bare).unwrap(), r#"{"id":"a"}"#);
    for node in parse(FULL, &context()).unwrap().plan.nodes() {
        let json = serde_json::to_string(node).unwrap();
        assert_eq!(serde_json::from_str::<Node>(&json).unwrap(), **node);
    }
}
