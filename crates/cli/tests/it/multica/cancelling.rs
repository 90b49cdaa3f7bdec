//! A run that omac no longer wants is cancelled on the server, and its agent ends.

use super::*;

impl Scene {
    /// The first run of `a` is cancelled by now, and its process goes.
    #[track_caller]
    fn has_cancelled(&self, agent: &str) {
        assert_eq!(self.each_run("a", "status")[0], "cancelled");
        let agent = pid(agent.trim().parse().unwrap());
        wait_until("the agent to end", || test_kill_process(agent).is_err());
    }
}

#[test]
fn an_interrupt_cancels_the_run_although_the_answer_is_lost_and_costs_no_attempt() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    let omac = scene.run_up_to("a.worker");
    scene.lab.proxy.rule(losses::every_other_write(Fault::DropResponse));
    omac.signal(Signal::INT);
    omac.wait().exits(1);
    scene.has_cancelled(&scene.note("a.worker.pid"));

    scene.lab.proxy.rule(|_| Fault::None);
    scene.lab.release("a.worker");
    scene.dag_run().run().exits(0);
    assert_eq!(scene.each_run("a", "status"), ["cancelled", "completed", "completed"]);
}

#[test]
fn abandoning_a_node_cancels_the_run_that_a_dead_omac_left() {
    let Some(scene) = Scene::delivering("a", "") else { return };
    kill(scene.run_up_to("a.worker"));
    scene.node("abandon", "a").exits(0);
    scene.dag_run().run().exits(0);
    scene.has_cancelled(&scene.note("a.worker.pid"));
    scene.has_dispatched(&[("a", 1)]);
}

#[test]
fn a_run_past_its_time_is_cancelled() {
    let more = "limits: {agent_seconds: 1}\nretry: {worker: 0}";
    let Some(scene) = Scene::delivering("a", more) else { return };
    scene.hold("a.worker");
    scene.dag_run().run().exits(20).says("ran out of time after 1 s");
    assert_eq!(scene.each_run("a", "status"), ["cancelled"]);
}

#[test]
fn an_interrupt_cancels_the_servers_retry_too() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.plays("a.worker", &(failing_once("Connection refused") + "; pause retry"));
    let omac = scene.dag_run().spawn();
    scene.await_held("retry");
    omac.signal(Signal::INT);
    omac.wait().exits(1);
    assert_eq!(scene.each_run("a", "status"), ["failed", "cancelled"]);
}

#[test]
fn an_interrupt_voids_an_assignment_that_is_still_on_its_way() {
    let Some(scene) = Scene::delivering("a", ALONE) else { return };
    scene.lab.proxy.rule(|seen| if assigns(seen) { Fault::DropRequest } else { Fault::None });
    let omac = scene.dag_run().spawn();
    wait_until("the assignment", || scene.lab.proxy.requests().iter().any(assigns));
    omac.signal(Signal::INT);
    omac.wait().exits(1);
    scene.refuses_late_assignments();
    scene.has_dispatched(&[("a", 0)]);
}
