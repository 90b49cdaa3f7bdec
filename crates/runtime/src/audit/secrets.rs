//! Credentials: those known by their shape, and values that their names give away.

use std::collections::BTreeSet;

use omac_evidence::integrity::credentials;

use super::finding::Hit;
use super::{Level, Rule, remote_host};

/// In settings a value is in use. Elsewhere it may be an example, and must look random to count.
pub(super) fn find(text: &str, is_settings: bool) -> Vec<Hit> {
    let known = credentials(text);
    let shaped = known.iter().map(|it| {
        Rule::Secret.at(it.whole.start, Level::Critical, format!("{} is written here", it.kind))
    });
    let mut hits: Vec<_> = shaped.collect();
    let starts: BTreeSet<_> = known.iter().map(|it| it.whole.start).collect();
    let mut note = |value: regex::Match<'_>, what: &str| {
        if starts.range(value.range()).next().is_none() {
            hits.push(Rule::Secret.at(
                value.start(),
                Level::High,
                format!("{what} is written here"),
            ));
        }
    };

    let named = pattern!(
        r#"(?x) (?: (?P<password> (?i-u: passw(?:or)?d | [_-]pass | [_-]pwd ) )
          | (?i-u: (?:api|access|private|secret|service|role|license|auth)[_-]?key | secret | token ) | _KEY | _PAT )
          (?: \\?["']? [\ \t]* [:=] [\ \t]* | (?P<flag> "\s*,\s* | \ ) ) (?P<quote> \\?["'] )?
          (?P<value> [^\s"'`\\,;&)]+ )
        | \b(?:Bearer|Basic)\ (?P<header> [\w.+/=~-]{16,} )"#
    );
    // A name's value may be a header's, so the search goes on from within it.
    let mut from = 0;
    while let Some(found) = named.captures_at(text, from) {
        let Some(value) = found.name("value").or(found.name("header")) else { break };
        from = if value.len() < 7 { value.start() } else { value.end() };
        let before = text[..found.get_match().start()].bytes().rev().take(40);
        let lead = before.take_while(|it| it.is_ascii_alphanumeric() || b"_-".contains(it));
        let start = found.get_match().start() - lead.count();
        let is_option = text[start..].starts_with("--");
        let is_public = pattern!("(?i-u)public|publishable|anon|cache|project_key|ssh_key")
            .is_match(&text[start..value.start()]);
        let is_password = found.name("password").is_some();
        let is_real = match is_settings {
            true if is_password => value.len() >= 6 && !is_placeholder(value.as_str()),
            true => value.len() >= 12 && !is_placeholder(value.as_str()),
            false => is_random(value.as_str()) && !found[0].starts_with("Basic"),
        };
        if is_real && !is_public && (found.name("flag").is_none() || is_option) {
            note(value, if is_password { "a password" } else { "a key or token" });
        }
    }

    for url in pattern!(r#"://[^\s/:@"']*:([^\s/@"']+)@[\w.-]+"#).captures_iter(text) {
        let Some(password) = url.get(1).filter(|it| !is_placeholder(it.as_str())) else { continue };
        let is_remote =
            remote_host(&url[0]).is_some_and(|it| it.contains('.') && !it.contains("example"));
        if password.len() >= 6 && (is_settings || (is_remote && is_random(password.as_str()))) {
            note(password, "an address with a password");
        }
    }
    let webhooks = pattern!(
        r"(?:hooks\.slack\.com/services/T\w+/B\w+|discord(?:app)?\.com/api/webhooks/\d+)/([\w-]{20,})"
    );
    let keys = webhooks.captures_iter(text).filter_map(|it| it.get(1));
    keys.filter(|it| is_random(it.as_str()))
        .for_each(|key| note(key, "a webhook's secret address"));
    hits
}

/// Whether a value stands for a secret, or says where one is.
fn is_placeholder(value: &str) -> bool {
    pattern!(
        r"(?x) ^[$%<{\[(*/~.=:?-] | ^(op|https?|file|env|vault|keyring|arn): | \$[{(] | \.\.\. | \*\*\* | [<>]
        | ^[A-Z]+(_[A-Z0-9]+)+(=|$) | [^\x00-\x7f]
        | (?i-u: your | example | xxx | placeholder | change[_-]?(me|this|it) | dummy | fake | sample | redacted | replace | insert
          | [_-]here | (^|[_-])test | ^(true|false|null|none|string|secret|pass|password|postgres|admin|root|required|optional):?\*?$ )"
    )
    .is_match(value)
}

fn is_random(value: &str) -> bool {
    let is_code = pattern!(
        r"(?x) [(\[{] | ^[a-zA-Z_]{1,20}(\.\w{1,40})+!?$ | ^[a-z0-9]{1,12}([_-][a-z]+[0-9]*)+$
        | (?i-u: abc123 | 123456 | abcdef | a1b2c3 | password | secret )"
    );
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    value.len() >= 14
        && has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && BTreeSet::from_iter(value.bytes()).len() >= 10
        && !is_code.is_match(value)
        && !is_placeholder(value)
}
