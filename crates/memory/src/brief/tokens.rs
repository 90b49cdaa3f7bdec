//! Counting tokens with no model's vocabulary at hand.

/// How many tokens `text` takes, erring high: at least one for every word, mark, digit and four letters,
/// and two for a Chinese character.
pub fn tokens(text: &str) -> usize {
    let is_same_piece = |a: &u8, b: &u8| {
        (a.is_ascii_alphabetic() && b.is_ascii_lowercase())
            || (a.is_ascii_uppercase() && b.is_ascii_uppercase())
            // A space belongs to the word after it.
            || (*a == b' ' && b.is_ascii_alphabetic())
            // The bytes of one character.
            || (0x80..0xc0).contains(b)
    };
    let cost = |piece: &[u8]| match piece.last() {
        Some(0x80..) => piece.len().max(2) - 1,
        Some(b'A'..=b'Z') => piece.len().div_ceil(2),
        _ => piece.len().div_ceil(4),
    };
    text.as_bytes().chunk_by(is_same_piece).map(cost).sum()
}
