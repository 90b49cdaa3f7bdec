//! A proxy that records every request, and loses those that it is told to.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::http::{Port, Request, Response};

/// Who made a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// Whoever uses [`Lab::url`](super::Lab::url): the omac that drives a delivery.
    Controller,
    /// A run, with its own token.
    Agent,
    /// A real daemon.
    Daemon,
}

/// A request that reached the proxy. Opening a WebSocket is one.
#[derive(Clone, Debug)]
pub struct Seen {
    /// Who made it.
    pub caller: Caller,
    /// Its method.
    pub method: String,
    /// Its path and query.
    pub path: String,
    /// Its body, as text.
    pub body: String,
    /// When it came.
    pub at: Instant,
}

/// What happens to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is passed on and answered.
    None,
    /// The connection ends, and the server never sees it.
    DropRequest,
    /// The server acts on it, and the connection ends without the answer.
    DropResponse,
    /// An update of an issue is stored, the run that it would start is not, and the connection ends:
    /// the server does these one after the other, and may die or lose its caller in between.
    HalfDone,
    /// The connection ends at once, and the server gets it this much later.
    Late(Duration),
    /// The proxy itself answers with this status, as a gateway does.
    Status(u16),
}

type Rule = Box<dyn FnMut(&Seen) -> Fault + Send>;

#[derive(Default)]
struct Shared {
    seen: Mutex<Vec<Seen>>,
    rule: Mutex<Option<Rule>>,
    sockets: Mutex<Vec<TcpStream>>,
}

/// Stands in front of the server, with one port for omac and one for daemons and their agents.
pub struct Proxy {
    controller: Port,
    workers: Port,
    shared: Arc<Shared>,
}

impl Seen {
    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The method and the path, less its query and with `*` for each id.
    pub fn route(&self) -> String {
        let parts = self.path.split('?').next().unwrap_or_default().split('/');
        let is_id = |part: &str| part.contains('-') && part.contains(|it: char| it.is_numeric());
        let parts: Vec<_> = parts.map(|part| if is_id(part) { "*" } else { part }).collect();
        format!("{} {}", self.method, parts.join("/"))
    }
}

impl Proxy {
    pub(super) fn new(server: u16) -> Self {
        let shared = Arc::<Shared>::default();
        let [controller, workers] = [Caller::Controller, Caller::Daemon].map(|caller| {
            let shared = Arc::clone(&shared);
            Port::new(move |client| shared.pass(client, caller, server))
        });
        Self { controller, workers, shared }
    }

    pub(super) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.controller.number)
    }

    pub(super) fn workers_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.workers.number)
    }

    pub(super) fn serve(&self, open: bool) {
        self.controller.set_open(open);
        self.workers.set_open(open);
    }

    /// The requests so far, in order.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.seen.lock().unwrap().clone()
    }

    /// How many of those a caller made.
    pub fn count(&self, caller: Caller) -> usize {
        self.shared.seen.lock().unwrap().iter().filter(|seen| seen.caller == caller).count()
    }

    /// Asks `rule` what to do with each request from now on, in place of any earlier rule.
    pub fn rule(&self, rule: impl FnMut(&Seen) -> Fault + Send + 'static) {
        *self.shared.rule.lock().unwrap() = Some(Box::new(rule));
    }

    /// Cuts the controller's WebSockets.
    pub fn cut_sockets(&self) {
        for socket in self.shared.sockets.lock().unwrap().drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// Cuts and refuses the controller's connections, or takes them again. Runs go on meanwhile.
    pub fn refuse(&self, refuse: bool) {
        self.controller.set_open(!refuse);
    }
}

impl Shared {
    fn pass(&self, mut client: &TcpStream, caller: Caller, port: u16) -> io::Result<()> {
        let mut request = Request::read(client)?;
        let is_run = request.token().is_some_and(|token| token.starts_with("mat_"));
        let seen = Seen {
            caller: if is_run { Caller::Agent } else { caller },
            method: request.method.clone(),
            path: request.target.clone(),
            body: String::from_utf8_lossy(&request.body).into(),
            at: Instant::now(),
        };
        self.seen.lock().unwrap().push(seen.clone());
        let fault = self.rule.lock().unwrap().as_mut().map_or(Fault::None, |rule| rule(&seen));
        if fault == Fault::HalfDone {
            let mut fields = seen.json();
            fields["suppress_run"] = true.into();
            request.body = fields.to_string().into();
        }
        match fault {
            Fault::None => {}
            Fault::DropRequest => return Ok(()),
            Fault::Status(status) => {
                return Response::plain(status, "The gateway failed.").write(client);
            }
            Fault::DropResponse | Fault::Late(_) if request.is_upgrade() => return Ok(()),
            Fault::DropResponse | Fault::HalfDone => {
                return Response::read(request.send(port, "HTTP/1.0")?).map(drop);
            }
            Fault::Late(delay) => {
                client.shutdown(Shutdown::Both)?;
                thread::sleep(delay);
                return Response::read(request.send(port, "HTTP/1.0")?).map(drop);
            }
        }
        let mut server = request.send(port, "HTTP/1.1")?;
        if request.is_upgrade() {
            if caller == Caller::Controller {
                self.sockets.lock().unwrap().push(client.try_clone()?);
            }
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            thread::spawn(move || {
                let _ = io::copy(&mut from, &mut to);
                to.shutdown(Shutdown::Both)
            });
        }
        io::copy(&mut server, &mut client).map(drop)
    }
}
