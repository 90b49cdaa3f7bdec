//! The WebSocket.

use super::*;

#[test]
fn it_admits_members_only() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, assignee(&lab.agent("ada", 0, HOLD)));
    for api in [issue.run_api(), lab.api.with_token("mul_wrong")] {
        assert_eq!(api.events().err(), Some(json!({"error": "invalid token"})));
    }
}

#[test]
fn it_tells_of_a_run_and_of_ones_own_writes_and_replays_nothing() {
    let Some(lab) = Lab::start() else { return };
    let ada = assignee(&lab.agent("ada", 0, "true"));
    let events = lab.api.through(&lab.url()).events().unwrap();
    let issue = Issue::new(&lab, ada);
    let run = &issue.runs()[0];
    for status in ["queued", "running", "completed"] {
        let expected = json!({
            "task_id": run["id"], "agent_id": run["agent_id"], "issue_id": issue.id, "status": status,
        });
        assert_eq!(events.first(&format!("task:{status}")), expected);
    }
    assert_eq!(events.first("issue:created")["issue"]["id"], issue.id);
    assert_eq!(events.first("comment:created")["comment"]["source_task_id"], run["id"]);

    lab.proxy.cut_sockets();
    wait_until("the socket to close", || events.is_closed());
    issue.say("/note Missed");
    let events = lab.events();
    issue.say("/note Heard");
    assert_eq!(events.first("comment:created")["comment"]["content"], "/note Heard");
}
