//! The test's own requests and WebSocket.

use std::io;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Instant;

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite;

use super::http::{self, Request, Response};

/// A caller of the server.
#[derive(Clone)]
pub struct Api {
    port: u16,
    /// Its token, unless empty.
    pub token: String,
    /// The workspace that it names, unless empty.
    pub workspace: String,
}

/// The frames of a WebSocket since its login.
pub struct Events(Arc<Mutex<Vec<(Instant, Value)>>>);

impl Api {
    pub(super) fn new(port: u16) -> Self {
        Self { port, token: String::new(), workspace: String::new() }
    }

    /// The same caller with another token.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    /// The same caller, by way of a proxy at `http://127.0.0.1:PORT`.
    pub fn through(&self, url: &str) -> Self {
        Self { port: url.rsplit(':').next().unwrap().parse().unwrap(), ..self.clone() }
    }

    /// Sends any body, and gives the answer if there is one.
    pub fn send(&self, method: &str, path: &str, kind: &str, body: &[u8]) -> io::Result<Response> {
        let bearer = if self.token.is_empty() { "" } else { "Bearer " };
        let headers = [
            ("host", format!("127.0.0.1:{}", self.port)),
            ("content-type", kind.into()),
            ("authorization", format!("{bearer}{}", self.token)),
            ("x-workspace-id", self.workspace.clone()),
        ];
        let headers = headers.into_iter().filter(|it| !it.1.is_empty());
        let headers = headers.map(|(name, value)| (name.into(), value)).collect();
        let request =
            Request { method: method.into(), target: path.into(), headers, body: body.into() };
        Response::read(request.send(self.port, "HTTP/1.0")?)
    }

    /// Sends JSON or nothing, and gives the answer whatever its status.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Option<Value>) -> Response {
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        self.send(method, path, "application/json", body.as_bytes()).expect("the server answers")
    }

    #[track_caller]
    fn succeed(&self, method: &str, path: &str, body: Option<Value>) -> Value {
        let response = self.call(method, path, body);
        assert!(response.status < 300, "{method} {path}: {} {}", response.status, response.text());
        response.json()
    }

    /// A `GET` that must succeed.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.succeed("GET", path, None)
    }

    /// The same, of an array.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path)).expect("an array")
    }

    /// A `POST` that must succeed.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.succeed("POST", path, Some(body))
    }

    /// A `PUT` that must succeed.
    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        self.succeed("PUT", path, Some(body))
    }

    /// Attaches a file to an issue, and gives its record.
    #[track_caller]
    pub fn upload(&self, issue: &str, name: &str, content: &[u8]) -> Value {
        let part = "--lab-part\r\nContent-Disposition: form-data; name=";
        let head = format!(
            "{part}\"issue_id\"\r\n\r\n{issue}\r\n{part}\"file\"; filename=\"{name}\"\r\n\r\n"
        );
        let body = [head.as_bytes(), content, b"\r\n--lab-part--\r\n"].concat();
        let kind = "multipart/form-data; boundary=lab-part";
        let response = self.send("POST", "/api/upload-file", kind, &body).unwrap();
        assert_eq!(response.status, 200, "{}", response.text());
        response.json()
    }

    /// Logs in on `/ws`, or gives the frame that refuses it.
    pub fn events(&self) -> Result<Events, Value> {
        let url = format!("ws://127.0.0.1:{}/ws?workspace_id={}", self.port, self.workspace);
        let (mut socket, _) = tungstenite::client(url, http::connect(self.port).unwrap()).unwrap();
        let mut ask = |frame: Value| {
            socket.send(frame.to_string().into()).unwrap();
            serde_json::from_slice::<Value>(&socket.read().unwrap().into_data()).unwrap()
        };
        let answer = ask(json!({"type": "auth", "payload": {"token": self.token}}));
        if answer["type"] != "auth_ack" {
            return Err(answer);
        }
        // Whatever comes next shows that the subscription has begun.
        let first = ask(json!({"type": "ping"}));
        let frames = Arc::new(Mutex::new(vec![(Instant::now(), first)]));
        let kept = Arc::clone(&frames);
        thread::spawn(move || {
            while let Ok(message) = socket.read() {
                if let Ok(frame) = serde_json::from_slice(&message.into_data()) {
                    kept.lock().unwrap().push((Instant::now(), frame));
                }
            }
        });
        Ok(Events(frames))
    }
}

impl Events {
    /// The payloads so far of the frames of one type, each with when it came.
    pub fn of(&self, kind: &str) -> Vec<(Instant, Value)> {
        let frames = self.0.lock().unwrap();
        let frames = frames.iter().filter(|(_, frame)| frame["type"] == kind);
        frames.map(|(at, frame)| (*at, frame["payload"].clone())).collect()
    }

    /// Waits for a frame of one type, and gives the first one's payload.
    #[track_caller]
    pub fn first(&self, kind: &str) -> Value {
        super::wait_until(kind, || !self.of(kind).is_empty());
        self.of(kind).remove(0).1
    }

    /// Whether the connection has ended.
    pub fn is_closed(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}
