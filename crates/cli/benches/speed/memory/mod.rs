//! `omac memory search`, as a whole process, by the size of the store and the sort of query.

mod corpus;

pub use self::corpus::Corpus;
use crate::measure::{OMAC, Scratch, head, median};
use crate::targets::within;

pub fn search() {
    head(&["Records", "Query", "Median of 20 queries", "Slowest"]);
    let mut worst = 0.0_f64;
    for records in [1_000, 100_000] {
        let (scratch, mut corpus) = (Scratch::new([]), Corpus::new());
        corpus.fill(&scratch.repository().join(".git/omac/memory/records.db"), records);
        for (name, queries) in corpus.queries(20) {
            let time = |[text, kind, path]: &[String; 3]| {
                let flags =
                    [["--kind", kind], ["--path", path]].into_iter().filter(|it| !it[1].is_empty());
                let args: Vec<_> = ["memory", "search", text, "--output", "json"]
                    .into_iter()
                    .chain(flags.flatten())
                    .collect();
                median(3, || scratch.time(OMAC, &args)).seconds * 1e3
            };
            let mut times: Vec<_> = queries.iter().map(time).collect();
            times.sort_by(f64::total_cmp);
            println!("| {records} | {name} | {:.1} ms | {:.1} ms |", times[10], times[19]);
            if records == 100_000 {
                worst = worst.max(times[10]);
            }
        }
    }
    within("`memory search`, 100,000 records, the slowest sort of query", worst / 1e3, 0.020);
}
