//! Edits by words and lines, which leave a document well formed far more often than edits by bytes.

const ODD: [&str; 18] = [
    "null",
    "true",
    "[]",
    "{}",
    "\"\"",
    "010",
    "-1",
    "1e308",
    "18446744073709551615",
    "é中",
    "*a",
    "&a b",
    "a # b",
    "|\n      a",
    "[a, a]",
    "{a: b}",
    "\\u001b[2J",
    "${SET}",
];

/// Changes the first `size` bytes of `data`, and gives their new number, which is at most `most`.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut dice = fastrand::Rng::with_seed(seed.into());
    let is_gap = |byte: &u8| !(byte.is_ascii_alphanumeric() || b"_-./".contains(byte));
    let by_lines = dice.bool();
    let mut pieces: Vec<_> = match by_lines {
        true => data[..size].split_inclusive(|byte| *byte == b'\n').collect(),
        false => data[..size].chunk_by(|a, b| is_gap(a) == is_gap(b)).collect(),
    };
    let places = (0..pieces.len()).filter(|&at| by_lines || !is_gap(&pieces[at][0]));
    let places: Vec<_> = places.collect();
    let (Some(&at), Some(&other), true) = (dice.choice(&places), dice.choice(&places), dice.bool())
    else {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    };
    match (by_lines, dice.bool()) {
        (true, true) => drop(pieces.remove(at)),
        (true, false) => pieces.insert(at, pieces[other]),
        (false, true) => pieces[at] = pieces[other],
        (false, false) => pieces[at] = ODD[dice.usize(..ODD.len())].as_bytes(),
    }
    let edited = pieces.concat();
    let size = edited.len().min(most);
    data[..size].copy_from_slice(&edited[..size]);
    size
}
