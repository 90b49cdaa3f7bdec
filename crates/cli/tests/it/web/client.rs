//! Asking a dashboard in raw HTTP, so that a request has exactly the headers that it is given.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

pub struct Client {
    pub link: String,
    /// The host and the port.
    pub place: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

/// A stream of server-sent events.
pub struct Events(BufReader<TcpStream>);

impl Client {
    pub fn of(link: &str) -> Self {
        let (place, rest) = link.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        let token = rest.split('#').next().unwrap();
        Self { link: link.into(), place: place.into(), token: token.into() }
    }

    /// The headers that let a request in.
    pub fn headers(&self) -> [String; 2] {
        [format!("Host: {}", self.place), format!("Authorization: Bearer {}", self.token)]
    }

    /// In HTTP/1.0 a body has no chunks, and ends with the connection.
    fn open(&self, line: &str, headers: &[String]) -> (Reply, BufReader<TcpStream>) {
        let mut stream = TcpStream::connect(&self.place).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let headers = String::from_iter(headers.iter().map(|it| it.clone() + "\r\n"));
        stream.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        let (mut reader, mut head) = (BufReader::new(stream), String::new());
        while reader.read_line(&mut head).unwrap() > 2 {}
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        (Reply { status, head, body: String::new() }, reader)
    }

    /// `line` is the method and the target.
    pub fn send(&self, line: &str, headers: &[String]) -> Reply {
        let (mut reply, mut reader) = self.open(line, headers);
        reader.read_to_string(&mut reply.body).unwrap();
        reply
    }

    pub fn get(&self, target: &str) -> Reply {
        self.send(&format!("GET {target}"), &self.headers())
    }

    #[track_caller]
    pub fn json(&self, target: &str) -> Value {
        self.get(target).is(200).json()
    }

    #[track_caller]
    pub fn events(&self, manifest: &str) -> Events {
        let line = format!("GET /api/events?manifest={manifest}");
        let (reply, reader) = self.open(&line, &self.headers());
        assert_eq!(reply.is(200).header("content-type"), "text/event-stream");
        Events(reader)
    }
}

impl Reply {
    /// Asserts the status.
    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    /// Asserts that it is a refusal with this status, whose cause holds `words`.
    #[track_caller]
    pub fn refuses(self, status: u16, words: &str) -> Self {
        assert!(self.json()["error"].as_str().is_some_and(|it| it.contains(words)), "{self:#?}");
        self.is(status)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(": ")).unwrap_or("")
    }
}

impl Events {
    /// The data of the next event with this name of which `holds` is true.
    pub fn until(&mut self, name: &str, mut holds: impl FnMut(&Value) -> bool) -> Value {
        let mut is_named = false;
        // The server sends a comment after each 15 seconds of silence.
        let lines = self.0.by_ref().lines().map(Result::unwrap);
        let mut silences = 0;
        for line in lines {
            silences += usize::from(line.starts_with(':'));
            assert!(silences < 8, "gave up waiting for a {name}");
            if let Some(said) = line.strip_prefix("event: ") {
                is_named = said == name;
            } else if let Some(data) = line.strip_prefix("data: ").filter(|_| is_named) {
                let data = serde_json::from_str(data).unwrap();
                if holds(&data) {
                    return data;
                }
            }
        }
        panic!("the stream ended before a {name}");
    }
}
