//! Keeping what a tool says within what a model can take.

use serde_json::Value;

/// About 15,000 tokens. Claude Code refuses more than 25,000.
const MOST_BYTES: usize = 48_000;
const MESSAGE_BYTES: usize = 4000;

/// `json`, or as much of each text and list as fits, marked `truncated`.
pub(super) fn json(mut json: Value) -> Value {
    let mut room = MOST_BYTES;
    while json.to_string().len() > MOST_BYTES && room > 0 {
        room /= 2;
        cut(&mut json, room);
        json["truncated"] = true.into();
    }
    json
}

/// An error, whose next step is at its end.
pub(super) fn message(text: &str) -> String {
    ends(text, MESSAGE_BYTES)
}

fn cut(json: &mut Value, room: usize) {
    // Ids and names stay whole.
    let (bytes, items) = (room.max(200), room.div_ceil(16));
    match json {
        Value::String(text) => *text = ends(text, bytes),
        Value::Array(list) => {
            list.truncate(items);
            list.iter_mut().for_each(|item| cut(item, room));
        }
        Value::Object(members) => {
            let mut kept = 0..items.max(50);
            members.retain(|_, _| kept.next().is_some());
            members.values_mut().for_each(|member| cut(member, room));
        }
        _ => {}
    }
}

/// The two ends of `text`, in about so many bytes.
fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    format!("{start}[...]{}", &text[text.ceil_char_boundary(text.len() - bytes / 2)..])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_large_answer_keeps_its_shape_and_says_that_it_was_cut() {
        let small = json!({"passed": false, "paths": ["a", "b"]});
        assert_eq!(super::json(small.clone()), small);

        let tail = format!("{}the cause", "字".repeat(100_000));
        let check = json!({"command": "make test", "tail": tail});
        let cut = super::json(
            json!({"checks": vec![check; 9], "paths": vec!["a/b.rs"; 50_000], "passed": false}),
        );
        assert!(cut.to_string().len() <= super::MOST_BYTES);
        assert_eq!((&cut["truncated"], &cut["passed"]), (&json!(true), &json!(false)));
        assert_eq!(cut["checks"][8]["command"], "make test");
        assert!(cut["checks"][8]["tail"].as_str().unwrap().ends_with("字the cause"));
    }
}
