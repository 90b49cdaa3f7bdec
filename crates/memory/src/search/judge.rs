//! The rule of relevance: whether a record shares more with a query than chance would give.
//!
//! The constants were fitted to `tests/recall/development.yaml` and to public commit messages.

use super::ask::{Ask, Unit};

/// How far apart, in terms, words of a record's body may stand and still be about one thing.
const PASSAGE: usize = 16;
/// What a word in the title or the tags counts for, in mentions in the body.
const HEAD: f64 = 2.0;
/// What it adds that two words stand together in both.
const PHRASE: f64 = 0.2;
/// The evidence that a query of weight 1 needs in an empty store.
const BAR: f64 = 1.74;
/// By which power the bar rises with the query's weight, the store's size and the lines to choose from.
const RISES: [f64; 3] = [0.2, 0.075, 0.3];
/// A line of a longer text is judged as if it had this much weight more, which no record shares.
const CONTEXT: f64 = 10.0;
/// From this weight up, a word can name a subject.
const SUBJECT: f64 = 2.0;
/// The most words of a query that is taken for keywords.
const KEYWORDS: usize = 3;

/// How a record stands to a query.
#[derive(Clone, Copy, Debug)]
pub(super) struct Verdict {
    /// The logarithm of its evidence over the bar. From 0 up, the record is relevant by itself.
    pub score: f64,
    /// It has every word of the query, and in one passage unless those are a few keywords.
    pub has_all: bool,
    /// Its title or tags have a word of the query that is not a common one.
    pub is_on_subject: bool,
}

/// Where a record has the query's terms.
pub(super) struct Judge<'a> {
    ask: &'a Ask,
    /// How many records it was picked from.
    rivals: u64,
    /// For each term of the query, its places in the head, and in the body.
    places: Vec<[Vec<usize>; 2]>,
    length: usize,
}

/// What the mentions of a word count for, from 0 to 1. A long record has many words by chance.
pub(super) fn credit(mentions: f64, length: usize) -> f64 {
    mentions / (mentions + ((length.min(80) + 10) as f64 / 40.0).powf(1.2))
}

/// Whether records with these scores, best first, show that the store knows of the query's subject.
/// Their odds add up, so several that nearly reach the bar count as one that does. That fades as
/// the store grows, since a large one has near misses for any query.
pub(super) fn corroborate(scores: impl Iterator<Item = f64>, rivals: u64) -> bool {
    let mut odds = scores.take(5).map(|score| (5.0 * score).exp());
    odds.next().unwrap_or(0.0) + odds.sum::<f64>() / (1.0 + rivals as f64 / 300.0) >= 1.0
}

impl<'a> Judge<'a> {
    pub fn new(ask: &'a Ask, rivals: u64) -> Self {
        Self { ask, rivals, places: vec![Default::default(); ask.terms.len()], length: 0 }
    }

    /// Judges the record that has these terms.
    pub fn judge(&mut self, head: &str, body: &str) -> Verdict {
        self.places.iter_mut().flatten().for_each(Vec::clear);
        self.length = 0;
        for (field, text) in [head, body].into_iter().enumerate() {
            for (at, term) in text.split_ascii_whitespace().enumerate() {
                self.length += 1;
                if let Some(&term) = self.ask.places.get(term) {
                    self.places[term][field].push(at);
                }
            }
        }
        let Ask { whole, lines, .. } = self.ask;
        let mut score = self.score(whole, 0.0, 1, f64::MIN);
        // One line of a long log may be all that matters.
        for line in lines.iter().filter(|_| lines.len() > 1) {
            score = self.score(line, CONTEXT, lines.len(), score);
        }
        let telling: Vec<_> = whole.iter().filter(|unit| unit.weight > 0.5).copied().collect();
        let keywords = if telling.is_empty() { whole } else { &telling };
        let has_all = keywords.iter().all(|unit| self.has(unit))
            && (keywords.len() <= KEYWORDS || self.together(keywords).iter().all(Option::is_some));
        let is_on_subject = (self.ask.terms.iter().zip(&self.places))
            .any(|(term, [head, _])| term.weight >= SUBJECT && !head.is_empty());
        Verdict { score, has_all, is_on_subject }
    }

    /// The score for `units`, which are one of `lines`, or `best` if that is higher.
    fn score(&self, units: &[Unit], context: f64, lines: usize, best: f64) -> f64 {
        let at_most: f64 = units.iter().filter(|it| self.has(it)).map(|it| it.weight).sum();
        if at_most == 0.0 {
            return best;
        }
        let asked = units.iter().map(|unit| unit.weight).sum::<f64>();
        let sizes = [asked + context, 1.0 + self.rivals as f64 / 30.0, lines as f64];
        let bar = BAR.ln() + sizes.iter().zip(RISES).map(|(it, by)| it.ln() * by).sum::<f64>();
        if (at_most * (1.0 + PHRASE)).ln() - bar <= best {
            return best;
        }
        best.max(self.evidence(units, asked).max(1e-3).ln() - bar)
    }

    /// For each of `units`, the term by which the head or the best passage has it.
    fn together(&self, units: &[Unit]) -> Vec<Option<usize>> {
        let start = self.best_passage(units);
        let counts = |term: &usize| {
            let [head, body] = &self.places[*term];
            let next = body.get(body.partition_point(|at| *at < start));
            !head.is_empty() || next.is_some_and(|at| *at < start + PASSAGE)
        };
        units.iter().map(|unit| unit.terms.into_iter().find(counts)).collect()
    }

    fn evidence(&self, units: &[Unit], asked: f64) -> f64 {
        let found = self.together(units);
        let follows = |at: usize| {
            let pair = found.get(at.wrapping_sub(1)).zip(found.get(at));
            matches!(pair, Some((Some(first), Some(second))) if self.stand_together(*first, *second))
        };
        let mut words: Vec<(usize, f64)> = Vec::new();
        let (mut shared, mut phrases) = (0.0, 0.0);
        for (at, (unit, term)) in units.iter().zip(&found).enumerate() {
            let Some(term) = *term else { continue };
            let mentions = self.places[term].iter().map(Vec::len).sum::<usize>() as f64;
            // A title says what a record is about, and three words in a row are a quotation,
            // however long the rest is.
            let is_quoted = (at..at + 3).any(|last| follows(last) && follows(last.wrapping_sub(1)));
            let worth = unit.weight
                * match (self.in_head(unit), is_quoted) {
                    (true, _) => credit(mentions + HEAD, self.length.min(50)),
                    (_, true) => credit(mentions + 1.0, self.length.min(40)),
                    _ => credit(mentions, self.length),
                };
            let word = unit.name.unwrap_or(term);
            match words.last_mut() {
                Some((last, sum)) if *last == word => *sum += worth,
                _ => words.push((word, worth)),
            }
            shared += unit.weight;
            phrases += if follows(at) { unit.weight.min(units[at - 1].weight) } else { 0.0 };
        }
        // One shared word is what chance gives, so the best counts as far as the query is covered.
        let worths = || words.iter().map(|(_, worth)| *worth);
        let by_chance = 0.93 * worths().fold(0.0, f64::max) * (1.0 - shared / asked);
        worths().sum::<f64>() - by_chance + PHRASE * phrases
    }

    /// Where the passage of the body begins that adds most to what the head has.
    fn best_passage(&self, units: &[Unit]) -> usize {
        let wanted = units.iter().enumerate().filter(|(_, unit)| !self.in_head(unit));
        let mut mentions: Vec<(usize, usize)> = wanted
            .flat_map(|(number, unit)| {
                let places = unit.terms.iter().flat_map(|term| &self.places[*term][1]);
                places.map(move |at| (*at, number))
            })
            .collect();
        mentions.sort_unstable();
        let (mut open, mut first, mut sum, mut best) = (vec![0; units.len()], 0, 0.0, (0.0, 0));
        for &(at, number) in &mentions {
            sum += if open[number] == 0 { units[number].weight } else { 0.0 };
            open[number] += 1;
            while mentions[first].0 + PASSAGE <= at {
                let left = mentions[first].1;
                open[left] -= 1;
                sum -= if open[left] == 0 { units[left].weight } else { 0.0 };
                first += 1;
            }
            if sum > best.0 + 1e-9 {
                best = (sum, mentions[first].0);
            }
        }
        best.1
    }

    fn stand_together(&self, first: usize, second: usize) -> bool {
        self.places[first].iter().zip(&self.places[second]).any(|(firsts, seconds)| {
            firsts.iter().any(|at| (1..=2).any(|gap| seconds.binary_search(&(at + gap)).is_ok()))
        })
    }

    fn has(&self, unit: &Unit) -> bool {
        unit.terms.iter().flat_map(|term| &self.places[*term]).any(|places| !places.is_empty())
    }

    fn in_head(&self, unit: &Unit) -> bool {
        unit.terms.iter().any(|term| !self.places[*term][0].is_empty())
    }
}
