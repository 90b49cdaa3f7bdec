//! `omac dag log` as OpenTelemetry spans.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::Scratch;
use crate::harness::agents::{APPROVE, WRITE};

const LOG: &str = "dag log .omac/feature.yaml";

/// Node `b` fails its check once.
fn delivered() -> Scratch {
    let worker = format!(
        r#"if [ $OMAC_NODE$OMAC_ATTEMPT = b1 ]; then echo confidential > x; else {WRITE}; fi
        echo '{{"usage": {{"cost_usd": 1.0, "input_tokens": 7, "output_tokens": 3}}}}' > "$OMAC_RESULT""#
    );
    let scratch = Scratch::delivering("a b:a", &worker, Some(APPROVE), "");
    scratch.dag("run").exits(0);
    scratch
}

fn attribute<'a>(span: &'a Value, key: &str) -> &'a Value {
    let found = span["attributes"].as_array().unwrap().iter().find(|it| it["key"] == key);
    found.map_or(&Value::Null, |it| &it["value"])
}

#[test]
fn a_delivery_is_one_tree_of_spans_with_the_genai_attributes() {
    let scratch = delivered();
    scratch.omac(&format!("{LOG} --otlp-file trace.json")).exits(0).says("spans");
    let text = scratch.read("trace.json");
    assert_eq!(scratch.omac(&format!("{LOG} --output otlp")).exits(0).stdout, text);
    assert!(!text.contains("confidential"));
    let request: Value = serde_json::from_str(&text).unwrap();
    let spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    assert_eq!(
        (&spans[0]["name"], &spans[0]["parentSpanId"]),
        (&json!("invoke_workflow feature"), &json!(""))
    );
    let time = |span: &Value, key: &str| span[key].as_str().unwrap().parse::<u64>().unwrap();
    for span in &spans[1..] {
        let parent = spans.iter().find(|it| it["spanId"] == span["parentSpanId"]).unwrap();
        assert!(time(parent, "startTimeUnixNano") <= time(span, "startTimeUnixNano"));
        assert!(time(span, "endTimeUnixNano") <= time(parent, "endTimeUnixNano"));
        assert_eq!(spans.iter().filter(|it| it["spanId"] == span["spanId"]).count(), 1);
    }
    let works = |it: &&Value| attribute(it, "omac.role")["stringValue"] == "worker";
    let workers: Vec<_> = spans.iter().filter(works).collect();
    assert_eq!(workers.len(), 3);
    assert_eq!(
        attribute(workers[0], "gen_ai.operation.name"),
        &json!({"stringValue": "invoke_agent"})
    );
    assert_eq!(attribute(workers[0], "gen_ai.usage.input_tokens"), &json!({"intValue": "7"}));
    assert_eq!(attribute(&spans[0], "omac.total.cost_usd"), &json!({"doubleValue": 3.0}));
    let failed: Vec<_> = spans.iter().filter(|it| it["status"]["code"] == 2).collect();
    assert_eq!((failed.len(), &failed[0]["name"]), (1, &json!("check gate")));
    assert_eq!(attribute(&failed[0]["events"][0], "omac.command")["stringValue"], "cat b.txt");
}

/// Answers one request with `status`, and gives its head and its body.
fn collect(listener: &TcpListener, status: u16) -> (String, String) {
    let (mut reader, mut head) = (BufReader::new(listener.accept().unwrap().0), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    reader.read_exact(&mut body).unwrap();
    write!(reader.get_mut(), "HTTP/1.1 {status} X\r\ncontent-length: 2\r\n\r\n{{}}").unwrap();
    (head, String::from_utf8(body).unwrap())
}

#[test]
fn the_trace_is_sent_only_when_asked_and_to_the_configured_endpoint() {
    let scratch = delivered();
    let send = format!("{LOG} --otlp-send");
    scratch.omac(&send).exits(5).says("traces.endpoint");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    scratch.omac(&format!("config set traces.endpoint http://{address}/")).exits(0);
    let text = scratch.omac(&format!("{LOG} --output otlp")).stdout;
    for (status, exit) in [(200, 0), (401, 3), (503, 2)] {
        let key = "authorization=Bearer%20k3y";
        let omac = scratch.call(&send).env("OTEL_EXPORTER_OTLP_HEADERS", key).spawn();
        let (head, body) = collect(&listener, status);
        assert!(head.starts_with("POST /v1/traces ") && head.contains("Bearer k3y"), "{head}");
        assert_eq!(body, text.trim_end());
        assert!(!omac.wait().exits(exit).stderr.contains("k3y"));
    }
    drop(listener);
    scratch.omac(&send).exits(2).says("cannot be reached");
    scratch.omac(&format!("{LOG} --otlp-endpoint nonsense")).exits(5);
}
