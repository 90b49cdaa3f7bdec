//! A model provider on loopback that says what it is told to.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

use crate::dialect::Dialect;

/// What the scripted model does with one request.
///
/// A reply that is no failure reports 1,000 tokens read, 200 of them from the cache, and 100 written.
#[derive(Clone, Debug)]
pub enum Reply {
    /// Ends the turn with this message.
    Text(String),
    /// Runs this command with the program's shell tool.
    Shell(String),
    /// Calls the tool of this name with these arguments.
    Tool(&'static str, Value),
    /// Status 401.
    Unauthorized,
    /// Status 429, which may ask for a wait of so many seconds.
    RateLimited(Option<u32>),
    /// Status 529.
    Overloaded,
    /// The provider's way of saying that the credit or quota is spent.
    QuotaSpent,
    /// Starts a stream and sends no more, until the program hangs up.
    Stall,
    /// Closes the connection without a word.
    HangUp,
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    requests: Vec<String>,
}

/// Speaks the streaming APIs of Anthropic, OpenAI and Gemini until the process ends.
///
/// At `/oauth/token` it renews any login, with the access token `renewed`.
pub struct ModelServer {
    url: String,
    state: Arc<Mutex<State>>,
}

impl ModelServer {
    /// Listens on a free port of loopback.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback is up");
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, state: Arc::default() };
        let state = Arc::clone(&server.state);
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                thread::spawn(move || serve(&stream, &state));
            }
        });
        server
    }

    /// Its address, as `http://127.0.0.1:PORT`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Gives these replies in order and then repeats the last. Earlier requests are forgotten.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        let script = replies.into_iter().collect();
        *self.state.lock().unwrap() = State { script, requests: Vec::new() };
    }

    /// The requests for a reply so far, each with its headers and body.
    pub fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().requests.clone()
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let request = read_request(stream)?;
    if request.starts_with("POST /oauth/token ") {
        return respond(stream, 200, "", r#"{"access_token": "renewed", "refresh_token": "next"}"#);
    }
    let Some(dialect) = request.lines().next().and_then(Dialect::of) else {
        return respond(stream, 404, "", "{}");
    };
    let (reply, number) = {
        let State { script, requests } = &mut *state.lock().unwrap();
        requests.push(request);
        let reply = if script.len() > 1 { script.pop_front() } else { script.front().cloned() };
        (reply.expect("the server has a script"), requests.len())
    };
    let events = "content-type: text/event-stream\r\n";
    match reply {
        Reply::Text(text) => respond(stream, 200, events, &dialect.text(number, &text)),
        Reply::Shell(line) => respond(stream, 200, events, &dialect.shell(number, &line)),
        Reply::Tool(name, input) => {
            respond(stream, 200, events, &dialect.tool(number, name, &input))
        }
        Reply::Stall => {
            write!(stream, "HTTP/1.1 200 OK\r\n{events}\r\n{}", dialect.opening(number))?;
            io::copy(&mut stream, &mut io::sink()).map(drop)
        }
        Reply::HangUp => Ok(()),
        failure => {
            let mut headers = String::from("content-type: application/json\r\n");
            if let Reply::RateLimited(Some(seconds)) = failure {
                headers += &format!("retry-after: {seconds}\r\n");
            }
            let (status, body) = dialect.failure(&failure);
            respond(stream, status, &headers, &body.to_string())
        }
    }
}

fn read_request(stream: &TcpStream) -> io::Result<String> {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request)? > 2 {}
    let head = request.to_ascii_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length:"));
    let length = length.and_then(|length| length.trim().parse().ok()).unwrap_or(0);
    reader.take(length).read_to_string(&mut request)?;
    Ok(request)
}

fn respond(mut stream: &TcpStream, status: u16, headers: &str, body: &str) -> io::Result<()> {
    let length = body.len();
    let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}content-length: {length}\r\n");
    stream.write_all(format!("{head}connection: close\r\n\r\n{body}").as_bytes())
}
