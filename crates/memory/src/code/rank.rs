//! Ranking files for a task, and deciding whether any is relevant.
//!
//! The weights in [`Signals::score`] were fitted to real commits, as `docs/briefs.md` describes.

use super::Indexed;
use super::content::Term;
use super::history::Change;
use super::task::Task;

/// BM25's constants.
const SATURATION: f32 = 1.2;
const LENGTH: f32 = 0.6;

/// The share of a task that one of the first five files must have for any to be relevant, and the
/// share if the task has that file's name.
const ENOUGH: f32 = 0.45;
const ENOUGH_IF_NAMED: f32 = 0.2;

/// A file with less of the best score is left out.
const CLOSE: f32 = 0.5;

pub(super) struct Ranking<'a> {
    /// The places of the relevant files, best first.
    pub files: Vec<usize>,
    /// The task's telling terms that the files have, with their weights.
    pub words: Vec<(&'a str, f32)>,
}

/// What speaks for a file. The first five are sums of the weights of the task's terms.
#[derive(Clone, Copy, Default)]
struct Signals {
    /// BM25.
    content: f32,
    /// In its text or its path.
    has: f32,
    defines: f32,
    in_path: f32,
    /// In the subjects of its commits.
    in_subjects: f32,
    /// The shares of its name and of its folder's name that the task has.
    name: f32,
    folder: f32,
    /// How many parts of its path the task spells out.
    spelled: usize,
    /// How like the task its commits are, how lately it has changed, and how often.
    alike: f32,
    recent: f32,
    changes: f32,
    length: f32,
    /// The weight of the telling terms that it has anywhere, and their number.
    evidence: f32,
    told: u32,
    /// It defines something that the task names.
    defines_named: bool,
}

/// Sums over the task's terms that some file has, and the best content.
#[derive(Default)]
struct Totals {
    content: f32,
    has: f32,
    in_path: f32,
    in_subjects: f32,
}

impl Signals {
    fn score(&self, totals: &Totals) -> f32 {
        let share = |part: f32, whole: f32| if whole > 0.0 { part / whole } else { 0.0 };
        // A long task favours long files, so the plain sum counts only up to a point.
        1.1 * share(self.content, totals.content)
            + 0.43 * self.content * share(25.0, totals.content).min(1.0)
            + share(1.1 * self.has + 0.8 * self.defines, totals.has)
            + 2.0 * share(self.in_path, totals.in_path)
            + 1.5 * self.name
            + 1.4 * self.folder
            + 3.0 * self.spelled.min(2) as f32
            + 2.0 * share(self.in_subjects, totals.in_subjects)
            + 1.5 * (30.0 * self.alike).ln_1p()
            + 0.3 * (3.0 * self.recent).ln_1p()
            + 0.14 * self.length.ln_1p()
    }
}

/// How much a term says that `some` of `all` texts have.
fn rarity(some: usize, all: usize) -> f32 {
    ((all.saturating_sub(some) as f32 + 0.5) / (some as f32 + 0.5)).ln_1p()
}

fn has(sorted: &[Term], term: Term) -> bool {
    sorted.binary_search(&term).is_ok()
}

pub(super) fn rank<'a>(
    task: &'a Task,
    files: &[Indexed<'_>],
    changes: &[Change<'_>],
) -> Ranking<'a> {
    let mut signals: Vec<Signals> = files.iter().map(|file| by_name(task, file)).collect();
    let size: f32 = signals.iter().map(|it| it.length).sum();
    let usual_length = (size / files.len() as f32).max(1.0);
    by_history(task, changes, &mut signals);

    let (mut totals, mut words) = (Totals::default(), Vec::new());
    let (rarest, mut known, mut unknown) = (rarity(1, files.len()), 0.0, 0.0);
    for sought in &task.terms {
        let term = sought.term;
        let found = files.iter().map(|it| (it.content.find(term), has(&it.named.all, term)));
        let found: Vec<_> = found.collect();
        let holders = found.iter().filter(|(used, in_path)| used.is_some() || *in_path).count();
        let in_paths = found.iter().filter(|(_, in_path)| *in_path).count();
        let (mut subjects, mut commits) = (vec![0.0; files.len()], 0);
        for change in changes.iter().filter(|change| has(change.subject, term)) {
            change.files.iter().for_each(|at| subjects[*at] += change.share);
            commits += 1;
        }

        // A word that many subjects have, such as "fix", says little even if few files have it.
        let in_history = rarity(commits, changes.len());
        let unusual = (in_history / rarity(0, changes.len())).sqrt();
        let [weight, path_weight] = [holders, in_paths].map(|it| rarity(it, files.len()) * unusual);
        let told = rarity(holders.max(1), files.len());
        totals.has += if holders > 0 { weight } else { 0.0 };
        totals.in_path += if in_paths > 0 { path_weight } else { 0.0 };
        totals.in_subjects += if commits > 0 { in_history } else { 0.0 };
        match (sought.tells, holders + commits) {
            (false, _) => {}
            // Half of the pairs in Chinese are parts of two words.
            (true, 0) => unknown += if sought.text.is_ascii() { rarest } else { rarest / 3.0 },
            (true, _) => {
                known += told;
                words.push((sought.text.as_str(), weight));
            }
        }

        for ((file, (used, in_path)), subjects) in signals.iter_mut().zip(found).zip(subjects) {
            if let Some(used) = used {
                let (times, length) = (f32::from(used.times), file.length / usual_length);
                file.content +=
                    weight * times / (times + SATURATION * (1.0 - LENGTH + LENGTH * length));
                file.defines += if used.defined { weight } else { 0.0 };
                file.defines_named |= used.defined && sought.tells && holders <= 3;
            }
            file.has += if used.is_some() || in_path { weight } else { 0.0 };
            file.in_path += if in_path { path_weight } else { 0.0 };
            file.in_subjects += in_history * subjects / (subjects + 0.5 + 0.1 * file.changes);
            if sought.tells && (used.is_some() || in_path || subjects > 0.0) {
                file.evidence += told;
                file.told += 1;
            }
        }
    }
    totals.content = signals.iter().map(|it| it.content).fold(0.0, f32::max);

    let matching = signals.iter().enumerate().filter(|(_, it)| it.told > 0 || it.spelled > 0);
    let mut ranked: Vec<(usize, f32)> = matching.map(|(at, it)| (at, it.score(&totals))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));

    // That a small repository lacks a word says little. Of a long task, no file has most.
    let lacking = (size / 100_000.0).sqrt().clamp(0.2, 1.0);
    let [whole, lenient] = [1.0, lacking].map(|it| (known + unknown * it).min(6.0 * rarest));
    let convinces = |file: &Signals| {
        let is_named =
            file.name >= 1.0 || file.folder >= 1.0 || (file.defines_named && lacking < 1.0);
        file.spelled > 0
            || file.evidence >= ENOUGH * if file.told > 1 { lenient } else { whole }
            || (is_named && file.evidence >= ENOUGH_IF_NAMED * lenient)
    };
    if !ranked.iter().take(5).any(|(at, _)| convinces(&signals[*at])) {
        ranked.clear();
    }
    let least = ranked
        .first()
        .map_or(0.0, |(at, best)| (best - 3.0 * signals[*at].spelled.min(2) as f32) * CLOSE);
    Ranking { files: ranked.iter().take_while(|it| it.1 >= least).map(|it| it.0).collect(), words }
}

fn by_name(task: &Task, file: &Indexed<'_>) -> Signals {
    let share = |terms: &[Term]| {
        let shared = task.terms.iter().filter(|it| has(terms, it.term)).count();
        shared as f32 / terms.len().max(1) as f32
    };
    Signals {
        name: share(&file.named.name),
        folder: share(&file.named.folder),
        spelled: task.spells(&file.file.path),
        length: file.content.length(),
        ..Signals::default()
    }
}

/// Credits the files of each commit with the cosine of its subject and the task.
fn by_history(task: &Task, changes: &[Change<'_>], signals: &mut [Signals]) {
    let squares = task.terms.iter().filter_map(|sought| {
        let commits = changes.iter().filter(|it| has(it.subject, sought.term)).count();
        (sought.tells || commits > 0).then(|| (sought.term, rarity(commits, changes.len()).powi(2)))
    });
    let squares: Vec<(Term, f32)> = squares.collect();
    let whole: f32 = squares.iter().map(|it| it.1).sum();
    // What a subject's other words are taken to weigh.
    let usual = (0.53 * rarity(0, changes.len())).powi(2);
    for (age, change) in changes.iter().enumerate() {
        let shared = squares.iter().filter(|(term, _)| has(change.subject, *term));
        let (count, shared) = shared.fold((0, 0.0), |sum, it| (sum.0 + 1, sum.1 + it.1));
        let own = shared + usual * change.subject.len().saturating_sub(count) as f32;
        let cosine_squared = if count > 0 { shared * shared / whole / own } else { 0.0 };
        for file in &change.files {
            let (file, age) = (&mut signals[*file], age as f32);
            file.alike += change.share * cosine_squared / (1.0 + age / 200.0);
            file.recent += change.share * (-age / 20.0).exp2();
            file.changes += change.share;
        }
    }
}
