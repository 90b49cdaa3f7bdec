//! Just enough HTTP/1.1, with one request to a connection.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

pub(crate) struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// With names in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

/// A server's answer.
#[derive(Clone, Debug)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The `Content-Type`.
    pub kind: String,
    /// The body.
    pub body: Vec<u8>,
}

fn head(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while reader.read_until(b'\n', &mut head)? > 2 {}
    Ok(head)
}

fn named(headers: &[httparse::Header]) -> Vec<(String, String)> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    headers.iter().map(|it| (it.name.to_ascii_lowercase(), text(it.value))).collect()
}

impl Request {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let (head, mut headers) = (head(&mut reader)?, [httparse::EMPTY_HEADER; 64]);
        let mut parsed = httparse::Request::new(&mut headers);
        if !parsed.parse(&head).is_ok_and(|it| it.is_complete()) {
            return Err(io::ErrorKind::InvalidData.into());
        }
        let [method, target] = [parsed.method, parsed.path].map(|it| it.unwrap().to_owned());
        let mut request = Self { method, target, headers: named(parsed.headers), body: Vec::new() };
        if request.header("transfer-encoding").is_some() {
            request.body = chunks(&mut reader)?;
        } else if let Some(length) = request.header("content-length") {
            request.body = vec![0; length.parse().map_err(io::Error::other)?];
            reader.read_exact(&mut request.body)?;
        }
        Ok(request)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|it| it.0 == name).map(|it| &*it.1)
    }

    pub fn token(&self) -> Option<&str> {
        self.header("authorization")?.strip_prefix("Bearer ")
    }

    pub fn is_upgrade(&self) -> bool {
        self.header("upgrade").is_some()
    }

    /// Sends it to a port of loopback, asking for the connection to end with the answer.
    pub fn send(&self, port: u16, version: &str) -> io::Result<TcpStream> {
        let mut head = format!("{} {} {version}\r\n", self.method, self.target);
        let own = ["connection", "content-length", "transfer-encoding"];
        for (name, value) in self.headers.iter().filter(|it| !own.contains(&&*it.0)) {
            head += &format!("{name}: {value}\r\n");
        }
        let connection = if self.is_upgrade() { "Upgrade" } else { "close" };
        head += &format!("connection: {connection}\r\ncontent-length: {}\r\n\r\n", self.body.len());
        let mut stream = connect(port)?;
        stream.write_all(&[head.as_bytes(), &self.body].concat())?;
        Ok(stream)
    }
}

fn chunks(reader: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let mut line = String::new();
        reader.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
        reader.take(size).read_to_end(&mut body)?;
        reader.read_line(&mut line)?;
        if size == 0 {
            return Ok(body);
        }
    }
}

impl Response {
    pub(super) fn of(status: u16, body: Value) -> Self {
        Self { status, kind: "application/json".into(), body: format!("{body}\n").into() }
    }

    pub(super) fn plain(status: u16, text: &str) -> Self {
        Self { status, kind: "text/plain; charset=utf-8".into(), body: text.into() }
    }

    pub(super) fn error(status: u16, text: &str) -> Self {
        Self::of(status, json!({"error": text}))
    }

    /// Reads the answer to a request of HTTP/1.0, which ends with the connection.
    pub(super) fn read(stream: TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let (head, mut headers) = (head(&mut reader)?, [httparse::EMPTY_HEADER; 64]);
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let status = parsed.code.ok_or(io::ErrorKind::UnexpectedEof)?;
        let kind = named(parsed.headers).into_iter().find(|it| it.0 == "content-type");
        let mut body = Vec::new();
        reader.read_to_end(&mut body)?;
        Ok(Self { status, kind: kind.unwrap_or_default().1, body })
    }

    pub(super) fn write(&self, mut stream: &TcpStream) -> io::Result<()> {
        let Self { status, kind, body } = self;
        let head = format!(
            "HTTP/1.1 {status} Scripted\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\
             connection: close\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), body].concat())
    }

    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub(super) fn connect(port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// A port of loopback that nothing listens on.
pub(super) fn free_port() -> u16 {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
    listener.local_addr().unwrap().port()
}

type Handler = dyn Fn(&TcpStream) -> io::Result<()> + Send + Sync;

/// A port that gives each connection a thread, and can be closed and opened again.
pub(crate) struct Port {
    pub number: u16,
    handler: Arc<Handler>,
    listening: Mutex<Option<(Arc<AtomicBool>, JoinHandle<()>)>>,
    live: Arc<Mutex<HashMap<u64, TcpStream>>>,
}

impl Port {
    pub fn new(handler: impl Fn(&TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("loopback is up");
        let number = listener.local_addr().unwrap().port();
        let (listening, live) = Default::default();
        let port = Self { number, handler: Arc::new(handler), listening, live };
        port.accept(listener);
        port
    }

    fn accept(&self, listener: TcpListener) {
        let closed = Arc::new(AtomicBool::new(false));
        let (stop, handler, live) = (closed.clone(), self.handler.clone(), self.live.clone());
        let thread = thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if stop.load(Ordering::SeqCst) {
                    return;
                }
                let (handler, live, key) = (handler.clone(), live.clone(), fastrand::u64(..));
                live.lock().unwrap().insert(key, stream.try_clone().unwrap());
                thread::spawn(move || {
                    // A peer that hangs up is no fault of the test's.
                    let _ = stream.set_nodelay(true).and_then(|()| handler(&stream));
                    let _ = stream.shutdown(Shutdown::Both);
                    live.lock().unwrap().remove(&key);
                });
            }
        });
        *self.listening.lock().unwrap() = Some((closed, thread));
    }

    /// Listens, or else cuts every connection and refuses new ones.
    pub fn set_open(&self, open: bool) {
        if open && self.listening.lock().unwrap().is_none() {
            super::wait_until("the port to be free", || {
                let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.number));
                listener.map(|listener| self.accept(listener)).is_ok()
            });
        } else if !open && let Some((closed, thread)) = self.listening.lock().unwrap().take() {
            closed.store(true, Ordering::SeqCst);
            let _ = connect(self.number);
            thread.join().unwrap();
            for stream in self.live.lock().unwrap().values() {
                let _ = stream.shutdown(Shutdown::Both);
            }
        }
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.set_open(false);
    }
}
