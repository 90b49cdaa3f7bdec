//! Made-up records and queries whose words are as common as those of real text about software.

use std::path::Path;

use fastrand::Rng;
use omac_memory::{Cite, Kind, Origin, Record, Store};

const COMMON: &str = include_str!("../../../../memory/src/search/common-words.txt");

pub struct Corpus {
    random: Rng,
    /// English terms, the commonest first, each with the sum of the frequencies up to it.
    words: Vec<(&'static str, u64)>,
}

impl Corpus {
    pub fn new() -> Self {
        let lines =
            COMMON.lines().filter(|line| line.is_ascii()).filter_map(|it| it.split_once(' '));
        let mut words: Vec<(_, u64)> =
            lines.map(|(word, count)| (word, count.parse().unwrap())).collect();
        words.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        (1..words.len()).for_each(|at| words[at].1 += words[at - 1].1);
        Self { random: Rng::with_seed(7), words }
    }

    /// One word in five is a name of the project's own, by Zipf's law over 200,000 of them.
    fn word(&mut self) -> String {
        if self.random.u8(..5) == 0 {
            let rank = (100.0 * 2000_f64.powf(self.random.f64())) as u32;
            return (0..4)
                .map(|at| char::from(b'a' + (rank / 26_u32.pow(at) % 26) as u8))
                .chain(['x'])
                .collect();
        }
        let pick = self.random.u64(..self.words[self.words.len() - 1].1);
        self.words[self.words.partition_point(|(_, sum)| *sum <= pick)].0.into()
    }

    pub fn text(&mut self, words: usize) -> String {
        (0..words).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    fn path(&mut self) -> String {
        format!("src/part{}/file{}.rs", self.random.u32(..30), self.random.u32(..100))
    }

    /// Stores `records` records of 20 to 120 words, a thousand at a time.
    pub fn fill(&mut self, store: &Path, records: usize) {
        let mut store = Store::open(store).unwrap();
        for first in (0..records).step_by(1000) {
            let made = (first..records.min(first + 1000)).map(|number| {
                let (kind, length) = (Kind::ALL[number % 12], 12 + self.random.usize(..=10).pow(2));
                let mut record =
                    Record::new(kind, Origin::Repository, &[&number.to_string()], &self.text(8));
                (record.summary, record.files) = (self.text(length), vec![Cite::any(self.path())]);
                record
            });
            store
                .write(|batch| made.into_iter().try_for_each(|it| batch.put(it).map(drop)))
                .unwrap();
        }
    }

    /// Each sort of query, and `each` examples of it: a text, a kind and a path.
    pub fn queries(&mut self, each: usize) -> Vec<(&'static str, Vec<[String; 3]>)> {
        type Make = fn(&mut Corpus) -> [String; 3];
        fn plain(text: String) -> [String; 3] {
            [text, String::new(), String::new()]
        }
        let sorts: [(_, Make); 9] = [
            ("A task of 8 words", |it| plain(it.text(8))),
            ("One of the 20 commonest words", |it| plain(it.common(1))),
            ("3 of those", |it| plain(it.common(3))),
            ("8 of those", |it| plain(it.common(8))),
            ("A task of 100 words", |it| plain(it.text(100))),
            ("A log of 200 lines", |it| {
                plain((0..200).map(|n| format!("{}:{n}: {}\n", it.path(), it.text(8))).collect())
            }),
            ("A task, with `--kind`", |it| [it.text(8), "failed_approach".into(), String::new()]),
            ("Why a file is so", |it| ["why is this file so".into(), String::new(), it.path()]),
            ("A task, with `--path` of all records", |it| {
                [it.text(8), String::new(), "src".into()]
            }),
        ];
        sorts.map(|(name, make)| (name, (0..each).map(|_| make(self)).collect())).into()
    }

    fn common(&mut self, words: usize) -> String {
        let picked = self.random.choose_multiple(&self.words[..20], words);
        picked.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(" ")
    }
}
