//! The page: one document, with its script and styles in it.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

macro_rules! joined {
    ($ending:literal: $($name:literal)*) => {
        concat!($(include_str!(concat!("page/", $name, $ending))),*)
    };
}

/// The modules, each after those that it imports. They share one scope, so an `import` takes one
/// line and no two have a name in common.
pub(super) static SCRIPT: LazyLock<String> = LazyLock::new(|| {
    let modules = joined!(".js":
        "dom" "words" "source" "store" "parts" "prose" "diff" "layout" "camera" "rail" "graph" "scale" "timeline" "checks"
        "decisions" "plan" "receipt" "costs" "memory" "reviews" "transcript" "node" "dialogs" "header" "main"
    );
    let kept = modules.lines().filter(|line| !line.starts_with("import "));
    kept.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"]).collect()
});

/// A browser hashes a style with its line ends made plain.
pub(super) static STYLE: LazyLock<String> =
    LazyLock::new(|| joined!(".css": "theme" "frame" "parts" "views").replace('\r', ""));

pub(super) static SERVED: LazyLock<String> = LazyLock::new(|| document("'self'", "null"));

pub(super) static SERVED_POLICY: LazyLock<String> =
    LazyLock::new(|| format!("{}; frame-ancestors 'none'", policy("'self'")));

/// Only this script and this style apply, and no text can be made into markup.
fn policy(connect: &str) -> String {
    let hash = |text: &str| STANDARD.encode(Sha256::digest(text));
    format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; \
         connect-src {connect}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
        hash(&SCRIPT),
        hash(&STYLE),
    )
}

/// The page, with what it may `connect` to, and the JSON that it has in place of a server.
pub(super) fn document(connect: &str, json: &str) -> String {
    format!(
        include_str!("page/index.html"),
        policy = policy(connect),
        style = *STYLE,
        script = *SCRIPT,
        // JSON has this character only in strings, and without it nothing can end the element.
        data = json.replace('<', "\\u003c"),
    )
}
