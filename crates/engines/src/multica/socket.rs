//! The workspace's WebSocket. Nothing is decided by what it says, and it replays nothing.

use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use reqwest::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_VERSION, UPGRADE};
use reqwest::{StatusCode, Upgraded};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::Role;

use super::Client;

/// After this long without a frame the server is asked for one, and then has as long to answer.
const QUIET: Duration = Duration::from_secs(15);

/// One event.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Frame {
    #[serde(rename = "type")]
    pub kind: String,
    pub payload: Value,
}

/// Why there is no socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Closed {
    /// The connection or the server failed.
    Down,
    /// The server, or a proxy before it, gives this client none.
    Refused,
}

impl Closed {
    /// What it means, when the runs are polled every `interval` meanwhile.
    pub fn explain(self, interval: Duration) -> String {
        match self {
            Self::Down => "the connection to Multica is down; omac keeps trying".into(),
            Self::Refused => format!(
                "Multica refuses a WebSocket, so omac looks at its runs every {} s \
                 (`defaults.poll_interval`)",
                interval.as_secs_f64()
            ),
        }
    }
}

pub(super) struct Socket(WebSocketStream<Upgraded>);

impl Socket {
    /// Connects and logs in. From its return on, no event is missed while the socket lasts.
    pub async fn open(client: &Client) -> Result<Self, Closed> {
        timeout(QUIET, Self::log_in(client)).await.map_err(|_| Closed::Down)?
    }

    async fn log_in(client: &Client) -> Result<Self, Closed> {
        let request = client
            .anonymous("/ws")
            .query(&[("workspace_id", client.workspace())])
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_KEY, generate_key());
        let response = request.send().await.map_err(|_| Closed::Down)?;
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => {}
            status if status.is_server_error() => return Err(Closed::Down),
            _ => return Err(Closed::Refused),
        }
        let stream = response.upgrade().await.map_err(|_| Closed::Down)?;
        let mut socket = Self(WebSocketStream::from_raw_socket(stream, Role::Client, None).await);
        let token = client.login().token.reveal();
        socket.send(json!({"type": "auth", "payload": {"token": token}})).await?;
        if socket.next().await?.kind != "auth_ack" {
            let is_down = client.database_is_down().await;
            return Err(if is_down { Closed::Down } else { Closed::Refused });
        }
        // The server subscribes a client after that answer, and before it reads another frame.
        socket.ping().await?;
        socket.next().await?;
        Ok(socket)
    }

    /// The next event.
    pub async fn next(&mut self) -> Result<Frame, Closed> {
        let mut asked = false;
        loop {
            match timeout(QUIET, self.0.next()).await {
                Ok(Some(Ok(Message::Text(text)))) => {
                    return Ok(serde_json::from_str(&text).unwrap_or_default());
                }
                Ok(Some(Ok(_))) => asked = false,
                Err(_) if !asked => {
                    self.ping().await?;
                    asked = true;
                }
                _ => return Err(Closed::Down),
            }
        }
    }

    async fn ping(&mut self) -> Result<(), Closed> {
        self.send(json!({"type": "ping"})).await
    }

    async fn send(&mut self, frame: Value) -> Result<(), Closed> {
        self.0.send(Message::text(frame.to_string())).await.map_err(|_| Closed::Down)
    }
}
