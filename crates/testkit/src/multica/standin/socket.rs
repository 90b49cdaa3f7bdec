//! `/ws`: a feed with no replay.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::world::{World, text};
use super::{TICK, lock, routes};
use crate::multica::Response;
use crate::multica::http::Request;

pub fn serve(mut stream: &TcpStream, request: &Request, world: &Mutex<World>) -> io::Result<()> {
    let query = routes::query(&request.target);
    let named = [("workspace_id", "id"), ("workspace_slug", "slug")];
    let named = named.into_iter().find(|it| query.get(it.0).is_some());
    let plain = request.target.starts_with("/ws?")
        && query.as_object().unwrap().len() == 1
        && request.header("origin").is_none();
    let Some((parameter, field)) = named.filter(|_| plain) else {
        let complaint = format!("GET {}: not just /ws and a workspace", request.target);
        lock(world).violations.push(complaint);
        return Response::error(400, "workspace_id or workspace_slug required").write(stream);
    };
    let key = derive_accept_key(request.header("sec-websocket-key").unwrap_or_default().as_bytes());
    let head = format!(
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Accept: {key}\r\n\r\n"
    );
    stream.write_all(head.as_bytes())?;
    let is_member = lock(world).workspaces.first().is_some_and(|it| it[field] == query[parameter]);
    let socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    talk(socket, is_member, world).map_err(io::Error::other)
}

fn json_of(message: Message) -> Value {
    serde_json::from_slice(&message.into_data()).unwrap_or_default()
}

fn talk(
    mut socket: WebSocket<&TcpStream>,
    is_member: bool,
    world: &Mutex<World>,
) -> tungstenite::Result<()> {
    socket.get_ref().set_read_timeout(Some(Duration::from_secs(10)))?;
    let login = json_of(socket.read()?);
    let valid = lock(world).tokens.get(text(&login["payload"]["token"])) == Some(&None);
    let answer = match () {
        () if login["type"] != "auth" => json!({"error": "expected auth message as first frame"}),
        () if !valid => json!({"error": "invalid token"}),
        () if !is_member => json!({"error": "not a member of this workspace"}),
        () => json!({"type": "auth_ack"}),
    };
    socket.send(answer.to_string().into())?;
    if answer.get("error").is_some() {
        return Ok(());
    }
    // The subscription begins after the acknowledgment, and before any other frame is read.
    thread::sleep(TICK / 2);
    let (sender, frames) = mpsc::sync_channel(256);
    lock(world).listeners.push(sender);
    socket.get_ref().set_read_timeout(Some(TICK / 2))?;
    let (mut pinged, mut ponged) = (Instant::now(), Instant::now());
    while ponged.elapsed().as_secs() < 60 {
        match frames.try_recv() {
            Ok(frame) => socket.send(frame.into())?,
            Err(TryRecvError::Disconnected) => break,
            Err(TryRecvError::Empty) if pinged.elapsed().as_secs() >= 54 => {
                pinged = Instant::now();
                socket.send(Message::Ping(Default::default()))?;
            }
            Err(TryRecvError::Empty) => match socket.read() {
                Ok(Message::Pong(_)) => ponged = Instant::now(),
                Ok(message @ Message::Text(_)) => match json_of(message) {
                    it if it["type"] == "ping" => socket.send(r#"{"type":"pong"}"#.into())?,
                    it => lock(world).violations.push(format!("/ws: unknown frame {it}")),
                },
                Ok(_) => {}
                Err(tungstenite::Error::Io(it)) if it.kind() == io::ErrorKind::WouldBlock => {}
                Err(error) => return Err(error),
            },
        }
    }
    Ok(())
}
