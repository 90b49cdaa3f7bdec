//! The proxy's faults do what they say.

use std::time::Duration;

use omac_testkit::multica::{Caller, Fault};

use super::*;

#[test]
fn the_proxy_loses_what_it_is_told_to_and_counts_everything() {
    let lab = Lab::stand_in();
    let (issue, api) = (Issue::new(&lab, json!({})), lab.api.through(&lab.url()));
    let post = || api.send("POST", &issue.path("/comments"), "", br#"{"content": "Hello"}"#);
    for (fault, status, comments) in [
        (Fault::DropRequest, None, 0),
        (Fault::Status(502), Some(502), 0),
        (Fault::DropResponse, None, 1),
        (Fault::None, Some(201), 2),
    ] {
        lab.proxy.rule(move |_| fault);
        assert_eq!(post().ok().map(|it| it.status), status);
        assert_eq!(lab.comments(&issue.id).len(), comments);
    }
    lab.proxy.refuse(true);
    assert_eq!(post().unwrap_err().kind(), std::io::ErrorKind::ConnectionRefused);
    lab.proxy.refuse(false);
    lab.proxy.rule(|_| Fault::Late(Duration::from_millis(50)));
    assert!(post().is_err());
    wait_until("the late request", || lab.comments(&issue.id).len() == 3);
    assert_eq!(lab.proxy.count(Caller::Controller), 5);
    assert_eq!(lab.proxy.requests()[0].route(), "POST /api/issues/*/comments");
}

#[test]
#[should_panic = "unknown route"]
fn a_violation_fails_the_test() {
    Lab::stand_in().api.call("GET", "/api/nothing", None);
}
