//! A server that has lost its database, and so refuses good logins.

use super::*;

#[test]
fn a_restart_of_the_database_is_an_outage_and_no_refused_login() {
    let Some(scene) = Scene::delivering("a", "retry: {worker: 0}") else { return };
    // The server keeps its answer for three seconds, which only a run that has begun waits out.
    let readiness = || scene.lab.api.call("GET", "/readyz", None).status;
    scene.lab.run_database(false);
    wait_until("the server to notice", || readiness() == 503);
    assert_eq!(scene.lab.api.call("GET", "/api/me", None).status, 401);
    scene.dag_run().run().exits(2).says("its database is down");
    scene.lab.run_database(true);
    wait_until("the server", || readiness() == 200);

    let omac = scene.run_up_to("a.worker");
    let probes = || scene.lab.proxy.requests().iter().filter(|it| it.path == "/readyz").count();
    let before = probes();
    scene.lab.run_database(false);
    scene.lab.proxy.cut_sockets();
    wait_until("omac to try again", || probes() > before + 2);
    scene.lab.run_database(true);
    scene.lab.release("a.worker");
    omac.wait().exits(0);
    scene.has_dispatched(&[("a", 2)]);
}
