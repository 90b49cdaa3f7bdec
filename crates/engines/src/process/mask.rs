//! Keeps secrets out of what is written down.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

const MASK: &[u8] = b"[masked]";

/// Shorter values, such as `true`, would mask ordinary text.
const SHORTEST: usize = 8;

/// How much of a token is enough to recognise it, and to spare.
const TOKEN_REACH: usize = 4096;

/// The first group is the token. Before it is a word's edge, a JSON escape or a colour code.
const SHAPES: &str = r"(?x-u) (?: \b | \\[nrt] | [\[;][0-9]{1,3}m ) (
      sk-[\w-]{20,}
    | [sr]k_(?:live|test)_\w{16,}
    | (?:gh[pousr]|github_pat|npm|hf)_[A-Za-z0-9]{20}\w*
    | (?:glpat-|pypi-AgE|AIza|xox[abeprs]-)[\w-]{20,}
    | A[KS]IA[A-Z0-9]{16}
    | m(?:ul|at|dt)_[0-9a-f]{32,}
    | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*
)";

static TOKENS: LazyLock<Regex> = LazyLock::new(|| Regex::new(SHAPES).expect("a valid pattern"));

/// Known secret values. None spans lines, so text can be masked a line at a time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Secrets(BTreeSet<String>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        for line in value.split(['\n', '\r']).map(str::trim).filter(|it| it.len() >= SHORTEST) {
            // Agents print JSON, where a quote or a backslash looks different.
            let json = serde_json::Value::from(line).to_string();
            self.0.extend([json[1..json.len() - 1].to_owned(), line.to_owned()]);
        }
    }

    /// How far from a cut a secret that the cut hides can reach.
    pub fn reach(&self) -> usize {
        self.0.iter().map(String::len).fold(TOKEN_REACH, usize::max)
    }

    pub fn mask(&self, text: &[u8]) -> Vec<u8> {
        self.mask_part(text, 0..text.len())
    }

    /// Masks `text[part]`, including secrets that lie only partly in it.
    pub fn mask_part(&self, text: &[u8], part: Range<usize>) -> Vec<u8> {
        let mut masked = Vec::with_capacity(part.len());
        let mut at = part.start;
        for secret in self.find(text).into_iter().take_while(|secret| secret.start < part.end) {
            if secret.start >= at {
                masked.extend_from_slice(&text[at..secret.start]);
                masked.extend_from_slice(MASK);
            }
            at = at.max(secret.end);
        }
        masked.extend_from_slice(text.get(at..part.end).unwrap_or_default());
        masked
    }

    fn find(&self, text: &[u8]) -> Vec<Range<usize>> {
        if text.len() < SHORTEST {
            return Vec::new();
        }
        let known = self.0.iter().flat_map(|secret| {
            memmem::find_iter(text, secret).map(|start| start..start + secret.len())
        });
        let shaped = TOKENS.captures_iter(text).filter_map(|found| Some(found.get(1)?.range()));
        let mut found: Vec<_> = known.chain(shaped).collect();
        found.sort_by_key(|range| range.start);
        found
    }
}
