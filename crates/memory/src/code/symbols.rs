//! The definitions in a file, by tree-sitter. Only files that a brief names are parsed.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser};

use super::cache::{Cache, Shelf};
use super::{File, Repository, in_parallel, skip};
use crate::words::terms;

/// The most that are named in one file.
const MOST: usize = 4;
const LONGEST_NAME: usize = 120;

/// How long a file may take, which only a malformed one does.
const PATIENCE: Duration = Duration::from_secs(3);

/// A definition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Symbol {
    /// Its name, after that of the type that it is in: `Client.retry`.
    pub name: String,
    /// `function`, `type` or `value`.
    pub kind: String,
    /// Its line, from 1.
    pub line: usize,
}

/// A symbol, and its bytes with the comments above it.
type Definition = (Symbol, Range<usize>);

/// For each of `files`, the definitions that have most of the weighted `words`.
pub(super) fn about(
    words: &[(&str, f32)],
    files: &[&File],
    repository: &impl Repository,
    cache: &mut Cache,
) -> Vec<Vec<Symbol>> {
    let cached = files.iter().map(|file| {
        let key = format!("{} {}", file.key, extension(&file.path));
        let known = cache.get(Shelf::Symbols, &key).and_then(|it| serde_json::from_slice(&it).ok());
        (*file, key, known)
    });
    let cached: Vec<(&File, String, Option<Vec<Definition>>)> = cached.collect();
    let found = in_parallel(repository, &cached, 1, |repository, (): &mut (), (file, _, known)| {
        let language = language(&file.path)?;
        let text = repository.read(file)?;
        let parsed = known.is_none().then(|| parse(&language, &text)).flatten();
        let best = best(parsed.as_ref().or(known.as_ref())?, &text, words);
        Some((best, parsed.and_then(|it| serde_json::to_vec(&it).ok())))
    });
    let new = cached.iter().zip(&found);
    cache.put(
        Shelf::Symbols,
        new.filter_map(|(file, it)| Some((&*file.1, it.as_ref()?.1.as_ref()?))),
    );
    found.into_iter().map(|it| it.map(|it| it.0).unwrap_or_default()).collect()
}

fn best(definitions: &[Definition], text: &[u8], words: &[(&str, f32)]) -> Vec<Symbol> {
    let text = text.to_ascii_lowercase();
    let score = |(symbol, bytes): &Definition| {
        let body = String::from_utf8_lossy(text.get(bytes.clone()).unwrap_or_default());
        // The stem of "retry" is `retri`.
        let held: Vec<_> =
            words.iter().filter(|it| body.contains(it.0.trim_end_matches('i'))).collect();
        let own = symbol
            .name
            .rsplit('.')
            .next()
            .filter(|_| !held.is_empty())
            .map(terms)
            .unwrap_or_default();
        // A long body has many words by chance.
        let in_body = (1.0 + body.len() as f32 / 2000.0).sqrt().recip();
        let each = held.iter().map(|(word, weight)| match own.iter().any(|it| it == word) {
            true => weight * (2.0 + 1.0 / own.len() as f32),
            false => weight * in_body,
        });
        each.sum::<f32>()
    };
    let mut scored: Vec<_> = definitions.iter().map(|it| (score(it), &it.0)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let least = scored.first().map_or(0.0, |best| best.0 / 3.0);
    scored.iter().take(MOST).filter(|it| it.0 > least).map(|it| it.1.clone()).collect()
}

fn extension(path: &str) -> &str {
    path.rsplit_once('.').map_or("", |it| it.1)
}

fn language(path: &str) -> Option<Language> {
    Some(Language::new(match extension(path) {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        _ => return None,
    }))
}

/// Walks the tree by the kinds of its nodes, since compiling a query takes longer than a brief may.
fn parse(language: &Language, text: &[u8]) -> Option<Vec<Definition>> {
    let (mut parser, started) = (Parser::new(), Instant::now());
    parser.set_language(language).ok()?;
    let mut in_time = |_: &ParseState| match started.elapsed() < PATIENCE {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut read = |at: usize, _| text.get(at..).unwrap_or_default();
    let Some(tree) = parser.parse_with_options(&mut read, None, Some(options)) else {
        return Some(Vec::new());
    };

    let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), None, 0, 0)]);
    while let Some((node, mut owner, start, depth)) = pending.pop() {
        let field = |name| node.child_by_field_name(name);
        let name = field("name").and_then(|name| name_in(name, text));
        if let Some((kind, name)) = kind_of(node, depth).zip(name) {
            let receiver =
                field("receiver").and_then(|it| it.named_child(0)?.child_by_field_name("type"));
            let within = receiver.and_then(|it| name_in(it, text)).or(owner);
            let full = within.map_or_else(|| name.into(), |owner| format!("{owner}.{name}"));
            let line = field("name").unwrap_or(node).start_position().row + 1;
            found.push((Symbol { name: full, kind: kind.into(), line }, start..node.end_byte()));
            if kind == "function" {
                continue;
            }
            owner = Some(name);
        } else if node.kind() == "impl_item" {
            owner = field("type").and_then(|it| name_in(it, text));
        }
        // The first child of a wrapper, such as `export`, has the wrapper's comments.
        let mut above = Some(start).filter(|_| node.named_child_count() == 1);
        for child in node.named_children(&mut node.walk()) {
            if child.kind().ends_with("comment") || child.kind() == "attribute_item" {
                above.get_or_insert(child.start_byte());
            } else {
                pending.push((child, owner, above.take().unwrap_or(child.start_byte()), depth + 1));
            }
        }
    }
    found.sort_by_key(|(_, bytes)| bytes.start);
    // A type's members speak for themselves.
    for next in 1..found.len() {
        found[next - 1].1.end = found[next - 1].1.end.min(found[next].1.start);
    }
    Some(found)
}

fn kind_of(node: Node<'_>, depth: usize) -> Option<&'static str> {
    let value = || node.child_by_field_name("value").map_or("", |it| it.kind());
    Some(match node.kind() {
        "function_item"
        | "function_signature_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "method_definition"
        | "method_declaration"
        | "constructor_declaration" => "function",
        "struct_item"
        | "enum_item"
        | "union_item"
        | "trait_item"
        | "type_item"
        | "class_definition"
        | "class_declaration"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "type_alias_declaration"
        | "type_spec" => "type",
        "variable_declarator" | "public_field_definition"
            if matches!(value(), "arrow_function" | "function_expression") =>
        {
            "function"
        }
        "variable_declarator" if depth <= 3 && value() != "call_expression" => "value",
        "const_item" | "static_item" | "const_spec" => "value",
        _ => return None,
    })
}

/// The name in a node such as `*Server[T]`.
fn name_in<'a>(node: Node<'_>, text: &'a [u8]) -> Option<&'a str> {
    let all = node.utf8_text(text).ok()?.trim_start_matches(['*', '&']);
    let name = all.split(['<', '[']).next()?;
    let is_odd = |c: char| c.is_whitespace() || "{\"'`".contains(c) || skip::is_unprintable(c);
    Some(name).filter(|it| (1..=LONGEST_NAME).contains(&it.len()) && !it.contains(is_odd))
}
