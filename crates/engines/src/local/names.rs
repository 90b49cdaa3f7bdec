//! Ref names and commit messages, made from text that may be anything.

use std::sync::LazyLock;

use omac_core::JobId;
use omac_evidence::report::reorders;
use omac_manifest::Node;
use regex::Regex;

/// Where all deliveries keep their work.
pub(super) const REFS: &str = "refs/omac/";

const MAX_REF_PART: usize = 120;
const MAX_SUBJECT: usize = 72;
const MAX_PARAGRAPH: usize = 4000;

/// The ref for what a job's worker left. The job id makes it unique, so a long node id is cut.
pub(crate) fn work_ref(key: &str, node: &str, job: JobId) -> String {
    let mut part = String::new();
    for (at, byte) in node.bytes().enumerate() {
        if part.len() >= MAX_REF_PART {
            break;
        }
        // Between a character and a digit, a dot breaks none of git's rules.
        let safe_dot = at > 0 && node.as_bytes().get(at + 1).is_some_and(u8::is_ascii_digit);
        match byte {
            b'.' if safe_dot && part.len() + 1 < MAX_REF_PART => part.push('.'),
            b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => part.push(byte.into()),
            _ => part.push_str(&format!("%{byte:02X}")),
        }
    }
    format!("{REFS}{key}/{}/{job}", if part.is_empty() { "%" } else { &part })
}

/// The delivery that a ref from [`work_ref`] belongs to.
pub(super) fn key_of(work_ref: &str) -> Option<&str> {
    work_ref.strip_prefix(REFS)?.rsplitn(3, '/').nth(2)
}

/// The message of a node's commit. The only line that can be read as a trailer is omac's own.
pub(super) fn message(node: &Node, summary: Option<&str>) -> String {
    let (name, subject) = (name(node), subject(node));
    let mut paragraphs = vec![subject.clone()];
    if subject != name {
        paragraphs.push(quoted(&name));
    }
    if let Some(summary) = summary.filter(|summary| !summary.trim().is_empty()) {
        paragraphs.push(format!("The worker's account follows.\n{}", quoted(summary)));
    }
    paragraphs.push(format!("Omac-Node: {}\n", one_line(&node.id)));
    paragraphs.join("\n\n")
}

/// The first line of a node's commit.
pub(crate) fn subject(node: &Node) -> String {
    cut(&name(node), MAX_SUBJECT)
}

fn name(node: &Node) -> String {
    let objective = node.contract.objective.as_str();
    let candidates = [node.title.as_deref().unwrap_or_default(), objective, &node.id];
    let name = candidates.into_iter().map(one_line).find(|text| !text.is_empty());
    name.unwrap_or_else(|| "Change".into())
}

/// `text` with a zero-width space in each thing that a forge would act on: a mention, a reference
/// to an issue, which `fixes` would close, and a request to skip CI.
pub(crate) fn defused(text: &str) -> String {
    static LIVE: LazyLock<Regex> = LazyLock::new(|| {
        let live = r"(?ix-u)
            (\B@)(\w) | (\#|\bGH-|/issues/|/pull/)(\d)
          | (\[|\*\*\*)(skip|no|ci|actions) | (skip-)(checks)";
        Regex::new(live).expect("a valid pattern")
    });
    LIVE.replace_all(text, "$1$3$5$7\u{200b}$2$4$6$8").into_owned()
}

pub(crate) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control() || reorders(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Some tools take `Name: value` at the start of any line for a trailer, and `---` ends a message.
fn quoted(text: &str) -> String {
    let text = cut(text.trim(), MAX_PARAGRAPH);
    let lines = text.lines().map(|line| format!("> {}", one_line(line)).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn cut(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_chars - 3).chain("...".chars()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_forge_would_act_on_is_defused_and_the_rest_is_left() {
        let live = "@ada fixes #1, GH-2, a/b#3 and https://example.com/a/b/issues/4 [Skip CI]";
        let expected =
            "@|ada fixes #|1, GH-|2, a/b#|3 and https://example.com/a/b/issues/|4 [|Skip CI]";
        assert_eq!(defused(live).replace('\u{200b}', "|"), expected);
        let harmless = "ada@example.com wrote # Title, #[test] and [a link]";
        assert_eq!(defused(harmless), harmless);
    }

    #[test]
    fn any_node_id_gives_a_valid_ref_of_its_delivery() {
        let long =
            ["é".repeat(500), "1.".repeat(500), "x1.".repeat(500), format!("x{}", "1.".repeat(99))];
        let odd =
            ["", ".", "..", "a..1", "a.lock", ".1", "1.", "a/b", "@{", "a b\n~^:?*[\\", "日本"];
        for node in odd.into_iter().chain(long.iter().map(String::as_str)) {
            let name = work_ref("team/app", node, JobId(7));
            assert!(gix::validate::reference::name(name.as_str().into()).is_ok(), "{name}");
            assert!(name.len() < 200);
            assert_eq!(key_of(&name), Some("team/app"));
        }
        assert_eq!(work_ref("app", "1.10", JobId(3)), "refs/omac/app/1.10/3");
    }
}
