//! Makes `src/search/common-words.txt`: how common each term is in text about software.
//!
//! Each argument is a text file from one source, in English or in Chinese, such as a project's
//! commit messages. The table is printed.

use std::collections::{BTreeMap, BTreeSet};

use omac_memory::words::terms;

/// The terms in a passage, which is about as long as a record.
const PASSAGE: usize = 30;

fn main() -> std::io::Result<()> {
    // By whether it is Chinese: how many sources there are, and each term's share in each.
    let mut sources = [0.0; 2];
    let mut shares = BTreeMap::<String, Vec<f64>>::new();
    for path in std::env::args_os().skip(1) {
        let terms = terms(&std::fs::read_to_string(path)?);
        let chinese = terms.iter().filter(|term| !term.is_ascii()).count() * 2 > terms.len();
        let letter = |c: char| if chinese { c >= '\u{4e00}' } else { c.is_ascii_alphanumeric() };
        sources[usize::from(chinese)] += 1.0;
        let mut counts = BTreeMap::<&String, f64>::new();
        for term in terms.chunks(PASSAGE).flat_map(BTreeSet::from_iter) {
            *counts.entry(term).or_default() += 1.0;
        }
        let passages = terms.len().div_ceil(PASSAGE) as f64;
        for (term, count) in
            counts.into_iter().filter(|(term, count)| *count > 1.0 && term.chars().all(letter))
        {
            shares.entry(term.clone()).or_default().push(count / passages);
        }
    }
    // A word of one or two projects is no common word, and a mean of roots discounts it further.
    for (term, shares) in shares.iter().filter(|(term, it)| it.len() > 2 || !term.is_ascii()) {
        let roots: f64 = shares.iter().map(|share| share.sqrt()).sum();
        let per_100_000 = (roots / sources[usize::from(!term.is_ascii())]).powi(2) * 1e5;
        if per_100_000 >= 20.0 {
            println!("{term} {per_100_000:.0}");
        }
    }
    Ok(())
}
