//! Credentials, known by shapes that nothing else has.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::report::pattern;

/// A credential in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Credential {
    /// What it is, with an article.
    pub kind: &'static str,
    /// Where its secret part is. Of a private key, that is a line in the middle.
    pub secret: Range<usize>,
    /// Where all of it is.
    pub whole: Range<usize>,
}

const KINDS: &[(&str, &str)] = &[
    ("sk-ant-", "an Anthropic key"),
    ("sk-", "an API key"),
    ("gh", "a GitHub token"),
    ("github_pat_", "a GitHub token"),
    ("glpat-", "a GitLab token"),
    ("AKIA", "an AWS access key"),
    ("ASIA", "an AWS access key"),
    ("AIza", "a Google API key"),
    ("xox", "a Slack token"),
    ("sk_live_", "a Stripe key"),
    ("rk_live_", "a Stripe key"),
];

/// The credentials in `text`. Placeholders, such as those in vendors' manuals, are none.
pub fn credentials(text: &str) -> Vec<Credential> {
    let marks =
        ["sk-", "k_live_", "gh", "glpat-", "IA", "AIza", "xox", "npm_", "hf_", "pypi-", "SG."];
    let mut found = Vec::new();
    if text.len() >= 20 && marks.iter().any(|mark| text.contains(mark)) {
        let tokens = pattern!(
            r"(?x-u) \b (?: sk-(?:ant|proj|svcacct|or-v1)-[\w-]{24,} | sk-[A-Za-z0-9]{32,}
            | [sr]k_live_[A-Za-z0-9]{20,} | gh[pousr]_[A-Za-z0-9]{30,} | github_pat_\w{40,}
            | glpat-[\w-]{20,} | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{35} | xox[abeprs]-\d[\w-]{20,}
            | (?:npm|hf)_[A-Za-z0-9]{34,} | pypi-AgE[\w-]{50,} | SG\.[\w-]{22}\.[\w-]{43} )"
        );
        for token in tokens.find_iter(text).filter(|token| !is_placeholder(token.as_str())) {
            let kind = KINDS.iter().find(|(start, _)| token.as_str().starts_with(start));
            let kind = kind.map_or("an access token", |(_, kind)| kind);
            found.push(Credential { kind, secret: token.range(), whole: token.range() });
        }
    }
    if text.contains("PRIVATE KEY") {
        let keys = pattern!(
            r#"(?x) -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
            (?:[\ \t\r\n"',+\\]|\\[nr]|[A-Za-z-]+:\ .*)* ([A-Za-z0-9+/]{32}(?:[A-Za-z0-9+/=\ \t\r\n"',\\]|\n-[^-])*)"#
        );
        for body in keys.captures_iter(text).filter_map(|key| key.get(1)) {
            // Keys of one kind begin alike.
            let lines = pattern!("[A-Za-z0-9+/]{32,}").find_iter(body.as_str());
            let lines: Vec<_> = lines.map(|line| line.range()).collect();
            let Some(line) = lines.get(lines.len() * 2 / 3) else { continue };
            let secret = body.start() + line.start..body.start() + line.end;
            if lines.iter().any(|line| !is_placeholder(&body.as_str()[line.clone()])) {
                found.push(Credential { kind: "a private key", secret, whole: body.range() });
            }
        }
    }
    if text.contains("_ACCESS_KEY") || text.contains("_access_key") {
        let secrets = pattern!(
            r#"(?i-u)aws_secret_access_key["']?[ \t]*[:=][ \t]*["']?([a-z0-9+/]{40})(?:[\s"']|$)"#
        );
        let secrets = secrets.captures_iter(text).filter_map(|secret| secret.get(1));
        found.extend(secrets.filter(|it| !is_placeholder(it.as_str())).map(|it| Credential {
            kind: "an AWS secret key",
            secret: it.range(),
            whole: it.range(),
        }));
    }
    found.sort_by_key(|credential| credential.whole.start);
    found
}

fn is_placeholder(token: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    let end: BTreeSet<_> = lower.bytes().rev().take(16).collect();
    end.len() < 5
        || ["example", "xxxxxx", "placeholder", "your"].iter().any(|it| lower.contains(it))
}

/// `text` without its credentials. The lines stay where they were.
pub fn redact(text: &str) -> String {
    let (mut redacted, mut at) = (String::new(), 0);
    for Credential { whole, .. } in credentials(text) {
        if whole.start >= at {
            redacted.extend([&text[at..whole.start], "[masked]"]);
            redacted.extend(text[whole.clone()].matches('\n'));
        }
        at = at.max(whole.end);
    }
    redacted + &text[at..]
}
