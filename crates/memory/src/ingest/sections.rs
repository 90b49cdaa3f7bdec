//! Cutting a document into passages, each small enough for a prompt.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::prose::start;

/// Blocks are put together up to so many bytes, and a single one is cut at twice as many.
const PASSAGE: usize = 900;

/// Some blocks under one heading.
#[derive(Debug)]
pub(super) struct Passage {
    /// The headings above it, outermost first.
    pub headings: Vec<String>,
    pub text: String,
}

/// The passages of Markdown, which reStructuredText and plain text are enough like. With `apart`,
/// each paragraph and each item of a list is one, with the code that follows it.
pub(super) fn passages(text: &str, apart: bool) -> Vec<Passage> {
    let (mut passages, mut headings) = (Vec::<Passage>::new(), Vec::<(usize, String)>::new());
    let (mut depth, mut in_heading, mut is_open) = (0, false, false);
    for (event, range) in
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        match event {
            // The items of a list count as blocks of the document.
            Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)) => {}
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                headings.retain(|(above, _)| *above < level as usize);
                headings.push((level as usize, String::new()));
                (depth, in_heading, is_open) = (1, true, false);
            }
            Event::Start(tag) => {
                depth += 1;
                if depth > 1 || matches!(tag, Tag::MetadataBlock(_)) {
                    continue;
                }
                // A comment is hidden from those who read the page, so it is not passed on.
                let block = without_comments(&text[range]);
                if block.is_empty() {
                    continue;
                }
                let goes_on = |last: &&mut Passage| {
                    let belongs =
                        matches!(tag, Tag::CodeBlock(_)) || last.text.ends_with([':', '：']);
                    is_open && (!apart || belongs) && last.text.len() + block.len() <= PASSAGE
                };
                if let Some(last) = passages.last_mut().filter(goes_on) {
                    last.text.extend(["\n", &block]);
                } else if !matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock) || !is_open {
                    let headings: Vec<_> =
                        headings.iter().map(|(_, heading)| heading.clone()).collect();
                    let passage =
                        |text: &str| Passage { headings: headings.clone(), text: text.into() };
                    passages.extend(pieces(&block).map(passage));
                    is_open = true;
                }
            }
            Event::End(_) => {
                depth -= 1;
                in_heading &= depth > 0;
            }
            Event::Text(words) | Event::Code(words) if in_heading => {
                headings.last_mut().into_iter().for_each(|(_, heading)| heading.push_str(&words));
            }
            _ => {}
        }
    }
    passages
}

/// A passage on one line, less the code at its end, for a title.
pub(super) fn opening(text: &str) -> String {
    Vec::from_iter(text.split("\n```").next().unwrap_or(text).split_whitespace()).join(" ")
}

fn pieces(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece = Some(start(rest, 2 * PASSAGE)).filter(|piece| !piece.is_empty())?;
        rest = rest[piece.len()..].trim_start();
        Some(piece)
    })
}

fn without_comments(block: &str) -> String {
    let mut parts = block.split("<!--");
    let first = parts.next().unwrap_or_default();
    let shown = parts.map(|part| part.split_once("-->").map_or("", |it| it.1));
    std::iter::once(first).chain(shown).collect::<String>().trim().into()
}
