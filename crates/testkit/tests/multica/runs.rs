//! Runs, and the daemons that execute them.

use std::fs;

use rustix::process::{Pid, test_kill_process};

use super::*;

fn is_alive(pid: &str) -> bool {
    test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
}

#[test]
fn a_run_has_its_note_a_checkout_and_usage_and_its_output_becomes_a_comment() {
    let Some(lab) = Lab::start() else { return };
    let seed = format!(
        "git init -q -b main seed && cd seed && git commit -q --allow-empty -m Start && \
         git push -q {} main",
        lab.remote
    );
    Issue::new(&lab, assignee(&lab.agent("seed", 1, &seed))).reaches(&["completed"]);
    let script = format!(
        r#"set -e
        cat "$PROMPT" .agent_context/issue_context.md > "$NOTES/told"
        echo "$ISSUE $MULTICA_AGENT_NAME $MULTICA_TASK_ID $MULTICA_WORKSPACE_ID" > "$NOTES/variables"
        if multica repo checkout {0}x; then exit 1; fi
        cd "$(multica repo checkout {0})"
        touch uncommitted
        cd .. && cd "$(multica repo checkout {0} --ref main)"
        [ ! -e uncommitted ]
        git commit -q --allow-empty -m Work
        git push -q origin HEAD
        git ls-remote --heads origin > "$NOTES/branches""#,
        lab.remote
    );
    let issue = Issue::new(&lab, json!({}));
    issue.put(with(assignee(&lab.agent("ada", 0, &script)), "handoff_note", "First\nSecond"));
    issue.reaches(&["completed"]);
    let (run, note) = (&issue.runs()[0], |name| fs::read_to_string(lab.notes.join(name)).unwrap());
    let id = text(&run["id"]);
    assert_eq!(note("variables"), format!("{} ada {id} {}\n", issue.id, lab.workspace));
    assert!(note("told").contains("First\\nSecond") && note("told").contains("> First\nSecond"));
    assert!(note("branches").contains(&format!("refs/heads/agent/ada/{}", &id[24..])));
    assert_eq!(run["handoff_note"], "First\nSecond");
    let usage = json!([{
        "provider": "claude", "model": "scripted", "input_tokens": 1000, "output_tokens": 100,
        "cache_read_tokens": 0, "cache_write_tokens": 0,
    }]);
    assert_eq!(run["usage"], usage);
    assert_eq!(lab.api.get(&issue.path("/usage"))["uncosted_input_tokens"], 1000);
    assert!(lab.api.list("/api/agent-task-snapshot").iter().all(|it| it.get("usage").is_none()));
    assert_eq!(lab.api.get(&issue.path(""))["status"], "todo");
    wait_until("its comment", || !lab.comments(&issue.id).is_empty());
    let comment = &lab.comments(&issue.id)[0];
    assert_eq!([&comment["content"], &comment["source_task_id"]], ["Done.", id]);
}

#[test]
fn the_snapshot_keeps_one_finished_run_of_each_agent_and_none_that_was_cancelled() {
    let Some(lab) = Lab::start() else { return };
    let ada = assignee(&lab.agent("ada", 0, "true"));
    (0..2).for_each(|_| Issue::new(&lab, ada.clone()).reaches(&["completed"]));
    let waiting = Issue::new(&lab, assignee(&absent_agent(&lab, "bob")));
    assert_eq!(lab.api.list("/api/agent-task-snapshot").len(), 2);
    waiting.cancel(&waiting.runs()[0]);
    assert_eq!(lab.api.list("/api/agent-task-snapshot").len(), 1);
}

#[test]
fn an_assignment_reuses_the_work_folder_and_a_rerun_does_not() {
    let Some(lab) = Lab::start() else { return };
    let ada = assignee(&lab.agent("ada", 0, "true"));
    let issue = Issue::new(&lab, ada.clone());
    issue.reaches(&["completed"]);
    issue.put(json!({"status": "backlog"}));
    issue.put(json!({"status": "todo", "handoff_note": "Again"}));
    issue.reaches(&["completed"; 2]);
    lab.api.post(&issue.path("/rerun"), json!({}));
    issue.reaches(&["completed"; 3]);
    let folders = issue.each("work_dir");
    assert!(folders[0] == folders[1] && folders[1] != folders[2], "{folders:?}");
    assert_eq!(issue.each("handoff_note"), [json!(null), json!("Again"), json!(null)]);
}

#[test]
fn a_rerun_adds_a_run_each_time() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, json!({}));
    let rerun = || lab.api.call("POST", &issue.path("/rerun"), None).status;
    assert_eq!(rerun(), 400);
    issue.put(assignee(&lab.agent("ada", 0, HOLD)));
    issue.held("pid");
    assert_eq!([rerun(), rerun()], [202, 202]);
    assert_eq!(issue.each("status"), ["running", "cancelled", "queued"]);
    lab.release("run");
    issue.reaches(&["completed", "cancelled", "completed"]);
}

#[test]
fn a_cancelled_run_loses_its_token_at_once_and_its_process_later() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, assignee(&lab.agent("ada", 0, HOLD)));
    let (api, pid, run) = (issue.run_api(), issue.held("pid"), &issue.runs()[0]);
    assert_eq!(api.get("/api/me")["email"], "member@example.com");
    assert!(is_alive(&pid));
    assert_eq!([&issue.cancel(run)["status"], &issue.cancel(run)["status"]], ["cancelled"; 2]);
    assert_eq!(api.call("GET", "/api/me", None).status, 401);
    wait_until("the agent to end", || !is_alive(&pid));
    assert_eq!(issue.each("status"), ["cancelled"]);
}

#[test]
fn words_choose_the_failure_reason_and_only_some_reasons_are_retried() {
    let Some(lab) = Lab::start() else { return };
    let (events, mut issues) = (lab.events(), Vec::new());
    for (words, reason, runs) in [
        ("It broke", "unknown", 1),
        ("Rate limit reached", "provider_capacity_or_rate_limit", 1),
        ("The quota is spent", "provider_quota_limit", 1),
        ("Unauthorized", "provider_auth_or_access", 1),
        ("Service unavailable", "provider_server_error", 1),
        ("The prompt is too long", "context_overflow", 1),
        ("Connection refused", "provider_network", 3),
    ] {
        let issue = Issue::new(&lab, json!({}));
        let agent = lab.agent(reason, 0, &format!("echo {words}; exit 1"));
        issue.put(with(assignee(&agent), "handoff_note", "Mine"));
        issue.reaches(&vec!["failed"; runs]);
        assert_eq!(issue.each("failure_reason"), vec![format!("agent_error.{reason}"); runs]);
        assert!(text(&issue.runs()[0]["error"]).contains(words));
        wait_until("its comment", || lab.comments(&issue.id).len() == 1);
        issues.push(issue);
    }
    let retried = &issues[6];
    assert_eq!(retried.each("attempt"), [1, 2, 3]);
    assert_eq!(retried.each("parent_task_id")[1..], retried.each("id")[..2]);
    assert_eq!(retried.each("handoff_note"), [json!("Mine"), json!(null), json!(null)]);
    wait_until("the events", || events.of("task:failed").len() == 9);
    let pending = events.of("task:failed").split_off(6).into_iter();
    assert_eq!(
        Vec::from_iter(pending.map(|mut it| it.1["retry_pending"].take())),
        [true, true, false]
    );
}

#[test]
fn a_killed_daemons_agent_lives_on_and_its_run_is_retried_once() {
    let Some(lab) = Lab::start() else { return };
    let issue = Issue::new(&lab, json!({}));
    issue.put(with(assignee(&lab.agent("ada", 0, HOLD)), "status", "in_progress"));
    let (orphan, pid, events) = (issue.run_api(), issue.held("pid"), lab.events());
    lab.kill_daemon(0);
    assert_eq!([&lab.runtime(0)["status"], &issue.runs()[0]["status"]], ["online", "running"]);
    lab.start_daemon(0);
    issue.reaches(&["failed", "running"]);
    assert_eq!(issue.runs()[0]["failure_reason"], "runtime_recovery");
    assert_eq!(issue.runs()[1]["parent_task_id"], issue.runs()[0]["id"]);
    assert_eq!(events.first("task:failed")["retry_pending"], true);
    assert!(is_alive(&pid));
    let late = orphan.post(&issue.path("/comments"), json!({"content": "Late"}));
    assert_eq!(late["source_task_id"], issue.runs()[0]["id"]);
    issue.held("pid");
    lab.kill_daemon(0);
    lab.start_daemon(0);
    issue.reaches(&["failed", "failed"]);
    wait_until("the issue to be put back", || lab.api.get(&issue.path(""))["status"] == "todo");
}

#[test]
fn a_stopped_daemon_fails_its_runs_for_good_and_its_queue_waits() {
    let Some(lab) = Lab::start() else { return };
    let ada = assignee(&lab.agent("ada", 0, HOLD));
    let busy = Issue::new(&lab, ada.clone());
    let pid = busy.held("pid");
    let events = lab.events();
    lab.stop_daemon(0);
    wait_until("the agent to end", || !is_alive(&pid));
    let waiting = Issue::new(&lab, ada);
    assert_eq!(waiting.each("status"), ["queued"]);
    events.first("daemon:register");
    busy.reaches(&["failed"]);
    lab.release("run");
    lab.start_daemon(0);
    waiting.reaches(&["completed"]);
    assert_eq!(busy.each("failure_reason"), ["cancelled"]);
}

#[test]
fn a_run_that_ends_while_the_server_is_away_is_reported_later_without_its_usage() {
    let Some(lab) = Lab::start() else { return };
    let issue =
        Issue::new(&lab, assignee(&lab.agent("ada", 0, &format!("{HOLD}touch $NOTES/end"))));
    issue.held("pid");
    lab.kill_server();
    lab.release("run");
    lab.await_note("end");
    assert!(lab.api.through(&lab.url()).send("GET", "/health", "", b"").is_err());
    std::thread::sleep(std::time::Duration::from_secs(1));
    lab.start_server();
    issue.reaches(&["completed"]);
    assert_eq!(issue.each("usage"), [Value::Null]);
}
