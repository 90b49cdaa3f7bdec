//! The flags, the link, and who is let in.

use rustix::process::Signal;

use super::{OF_IT, listening, serve};
use crate::harness::agents::WRITE;
use crate::harness::{MANIFEST, Scratch, wait_until};

#[test]
fn the_first_line_is_a_link_with_a_free_port_and_a_fresh_token() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    let [(first, server), (second, _other)] = ["", MANIFEST].map(|it| serve(&scratch, it));
    let shape = regex::Regex::new(r"^http://127\.0\.0\.1:[1-9]\d*/\?token=[0-9a-f]{48}$").unwrap();
    assert!(shape.is_match(&first.link), "{}", first.link);
    assert!(second.link.ends_with("#m=.omac%2Ffeature.yaml"), "{}", second.link);
    assert!(first.place != second.place && first.token != second.token);

    let port = first.place.rsplit(':').next().unwrap();
    scratch.omac(&format!("web --port {port}")).exits(1).says("is in use");
    // A page that is listening does not keep it from ending.
    let _events = first.events(MANIFEST);
    server.signal(Signal::INT);
    let ended = server.wait().exits(0);
    assert_eq!(ended.stdout, format!("{}\n", first.link));
    assert!(!ended.stderr.contains(&first.token));
}

#[test]
fn every_path_needs_the_token_in_a_header_or_in_the_link() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    let (web, _server) = serve(&scratch, "--token 's3&cr+et'");
    assert_eq!(web.token, "s3%26cr%2Bet");
    let ask = |target: &str, authorization: &str| {
        let headers = [format!("Host: {}", web.place), format!("Authorization: {authorization}")];
        web.send(&format!("GET {target}"), &headers[..if authorization.is_empty() { 1 } else { 2 }])
    };
    for path in ["/", "/static/app.js", "/api/meta", "/api/config", "/api/dag/status"] {
        let target = format!("{path}{OF_IT}");
        ask(&target, "Bearer s3&cr+et").is(200);
        ask(&format!("{target}&token={}", web.token), "").is(200);
    }
    for path in ["/", "/static/app.js", "/api/config", "/api/events", "/api/node/a", "/absent"] {
        for wrong in ["", "Bearer", "Bearer s3", "Bearer s3&cr+et2", "Basic s3&cr+et", "s3&cr+et"] {
            let refused = ask(&format!("{path}{OF_IT}"), wrong).refuses(401, "token");
            assert_eq!(refused.header("www-authenticate"), "Bearer");
        }
        for wrong in ["token=", "token=s3", "token=%FF", "atoken=s3%26cr%2Bet"] {
            ask(&format!("{path}?{wrong}"), "").refuses(401, "token");
        }
    }
}

#[test]
fn another_sites_name_or_page_is_refused_even_with_the_token() {
    let scratch = Scratch::new();
    let (web, _server) = serve(&scratch, "");
    let [ours, token] = web.headers();
    let with_host = |host| web.send("GET /api/meta", &[format!("Host: {host}"), token.clone()]);
    for host in ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8321"] {
        with_host(host).is(200);
    }
    for host in ["a.example", "localhost.a.example", "a.example@localhost", "192.0.2.1", ""] {
        with_host(host).refuses(403, "Host");
    }
    web.send("GET /api/meta", std::slice::from_ref(&token)).refuses(403, "Host");

    let with_origin = |origin: &str| {
        web.send("GET /api/meta", &[ours.clone(), token.clone(), format!("Origin: {origin}")])
    };
    with_origin(&format!("http://{}", web.place)).is(200);
    let longer = format!("http://{}.a.example", web.place);
    for origin in ["http://a.example", "null", "http://127.0.0.1:1", &longer] {
        assert!(!with_origin(origin).refuses(403, "origin").head.contains("access-control"));
    }
}

#[test]
fn only_reading_is_allowed_and_a_browser_is_told_to_trust_nothing_else() {
    let scratch = Scratch::delivering("a", WRITE, None, "");
    let (web, _server) = serve(&scratch, "");
    for method in ["POST", "PUT", "PATCH", "DELETE", "OPTIONS"] {
        let reply = web.send(&format!("{method} /api/node/a{OF_IT}"), &web.headers());
        assert_eq!(reply.refuses(405, "read-only").header("allow"), "GET, HEAD");
    }
    assert_eq!(web.send("HEAD /", &web.headers()).is(200).body, "");
    let page = web.get("/").is(200);
    for rule in ["default-src 'none'", "connect-src 'self'", "frame-ancestors 'none'"] {
        assert!(page.header("content-security-policy").contains(rule), "{}", page.head);
    }
    assert_eq!(page.header("referrer-policy"), "no-referrer");
    assert_eq!(page.header("cache-control"), "no-store");
    assert!(!page.body.contains(&web.token));
}

#[test]
fn flags_that_cannot_work_are_refused_before_anything_listens() {
    let scratch = Scratch::new();
    for (flags, why) in [
        ("--host 0.0.0.0", "needs --token"),
        ("--refresh 0", "at least 1"),
        ("--refresh -3", "at least 1"),
        ("--token ''", "printable ASCII"),
        ("--token 'two words'", "printable ASCII"),
        ("README.md", "is not a manifest"),
    ] {
        assert_eq!(scratch.omac(&format!("web --port 0 {flags}")).exits(5).says(why).stdout, "");
    }
}

#[test]
fn open_gives_the_link_to_the_browser_and_serves_on_without_one() {
    let scratch = Scratch::new();
    let opening = || scratch.call("web --port 0 --open");
    scratch
        .script(scratch.bin.join("browser"), r#"echo "$1" > "$NOTES/a"; mv "$NOTES/a" "$NOTES/b""#);
    let (web, _server) = listening(opening().env("BROWSER", "browser").spawn());
    scratch.await_note("b");
    assert_eq!(scratch.note("b").trim(), web.link);

    let (web, server) = listening(opening().spawn());
    wait_until("the warning", || server.stderr().contains("open the link yourself"));
    web.get("/").is(200);
}

#[cfg(target_os = "linux")]
#[test]
fn the_usual_port_is_8321_and_on_every_interface_any_address_is_a_host() {
    let Some(_isolated) = omac_testkit::isolate(&[]) else { return };
    let scratch = Scratch::new();
    let (web, _server) = listening(scratch.call("web --host 0.0.0.0 --token t").spawn());
    assert_eq!(web.link, "http://localhost:8321/?token=t");
    let with_host = |host| web.send("GET /api/meta?token=t", &[format!("Host: {host}")]);
    assert_eq!(with_host("192.0.2.1:8321").is(200).json()["refresh"], 10);
    with_host("a.example:8321").refuses(403, "Host");
}
