//! `omac web`: over HTTP, and in a real browser.

mod access;
mod api;
#[cfg(target_os = "linux")]
mod browser;
#[cfg(target_os = "linux")]
mod chromium;
mod client;
mod events;
mod export;

use self::client::Client;
use crate::harness::agents::{APPROVE, WRITE};
use crate::harness::{Running, Scratch, wait_until};

/// The query that names [`MANIFEST`](crate::harness::MANIFEST).
const OF_IT: &str = "?manifest=.omac/feature.yaml";
/// Has the shape of a GitHub token.
const CREDENTIAL: &str = concat!("ghp", "_0123456789abcdefghijABCDEFGHIJ456789");

/// Starts `omac web` on a free port.
fn serve(scratch: &Scratch, flags: &str) -> (Client, Running) {
    listening(scratch.call(&format!("web --port 0 {flags}")).spawn())
}

fn listening(server: Running) -> (Client, Running) {
    wait_until("the link", || {
        assert!(!server.stderr().contains("Error"), "{}", server.stderr());
        server.stdout().ends_with('\n')
    });
    (Client::of(server.stdout().lines().next().unwrap()), server)
}

/// A delivery that has stopped. `a` has landed, `b` has failed its check twice, and `c` needs `b`.
fn stopped() -> Scratch {
    let worker = format!(
        r#"echo "Working on $OMAC_NODE with {CREDENTIAL}"
        if [ $OMAC_NODE = b ]; then echo "draft $OMAC_ATTEMPT" > draft.txt; else {WRITE}; fi
        echo '{{"summary": "It is written.", "usage": {{"cost_usd": 0.25}}}}' > "$OMAC_RESULT""#
    );
    let scratch = Scratch::delivering("a b:a c:b", &worker, Some(APPROVE), "retry: {ci: 1}");
    scratch.dag("run").exits(20);
    scratch
}
