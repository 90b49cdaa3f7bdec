//! A stand-in for Multica's server and daemons, as they behave at commit `1cc46b2697`.
//!
//! It has the habits that a client must allow for, and is stricter: what the real server would
//! ignore in silence, or what is not modelled here, is a violation. There is one member, and one
//! workspace can hold things. Nothing sweeps up runs that have hung for minutes.

mod attachments;
mod comments;
mod daemon;
mod issues;
mod routes;
mod runs;
mod socket;
mod team;
mod world;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::Backend;
use super::http::{Port, Request};
use super::workers::Machine;
use daemon::Daemons;
use world::World;

/// How often daemons and sockets look for something to do.
const TICK: Duration = Duration::from_millis(10);

pub(super) struct StandIn {
    port: Port,
    world: Arc<Mutex<World>>,
    daemons: Arc<Mutex<Daemons>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl StandIn {
    pub fn new(machine: Machine) -> Self {
        let world = Arc::new(Mutex::new(World::default()));
        let served = Arc::clone(&world);
        let port = Port::new(move |stream| {
            let request = Request::read(stream)?;
            if request.is_upgrade() {
                return socket::serve(stream, &request, &served);
            }
            let response = routes::answer(&mut lock(&served), &request);
            response.write(stream)
        });
        let daemons = Arc::new(Mutex::new(Daemons::new(machine)));
        let (ticked, seen) = (Arc::downgrade(&daemons), Arc::clone(&world));
        thread::spawn(move || {
            while let Some(daemons) = ticked.upgrade() {
                lock(&daemons).tick(&seen);
                drop(daemons);
                thread::sleep(TICK);
            }
        });
        Self { port, world, daemons }
    }
}

impl Backend for StandIn {
    fn port(&self) -> u16 {
        self.port.number
    }

    fn start_server(&self) {
        self.port.set_open(true);
        lock(&self.world).down = false;
    }

    fn kill_server(&self) {
        lock(&self.world).down = true;
        self.port.set_open(false);
    }

    fn run_database(&self, up: bool) {
        lock(&self.world).lacks_database = !up;
    }

    fn start_daemon(&self, daemon: usize, url: &str, _token: &str) {
        lock(&self.daemons).start(daemon, url, &mut lock(&self.world));
    }

    fn end_daemon(&self, daemon: usize, gently: bool) {
        lock(&self.daemons).end(daemon, gently, &mut lock(&self.world));
    }

    fn violations(&self) -> Vec<String> {
        let mut violations = std::mem::take(&mut lock(&self.world).violations);
        if self.world.is_poisoned() || self.daemons.is_poisoned() {
            violations.push("the stand-in panicked".into());
        }
        violations
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        lock(&self.daemons).shut_down();
    }
}
