//! How near the real core comes to the shortest possible time, on a made-up clock, beside the
//! policies of oh-my-multica.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::sync::Arc;

use omac_core::evidence::Oid;
use omac_core::forecast::History;
use omac_core::sim::World;
use omac_core::{CheckJob, Delivery, Effect, Event, Job, Merged, Millis, Outcome, Record, Role};

use crate::core_alone::begin;
use crate::graphs::{Shape, plan};
use crate::measure::head;
use crate::targets::{self, Target};

const MINUTE: f64 = 60_000.0;
/// How long each run of a node's checks takes.
const CHECKS: Millis = 15_000;
const SIZES: [usize; 3] = [30, 100, 300];
const SLOTS: [u32; 4] = [2, 4, 8, 16];
const SEEDS: u64 = 5;

/// One delivery, in which nothing fails.
struct Case {
    before: Vec<Vec<usize>>,
    /// How long each node's worker and reviewer take.
    agents: Vec<[Millis; 2]>,
    slots: u32,
}

impl Case {
    fn new(shape: Shape, nodes: usize, slots: u32, seed: u64) -> Self {
        let mut dice = fastrand::Rng::with_seed(seed ^ (nodes as u64) << 8);
        // Each doubling of the time is as likely as the next.
        let mut minutes =
            |least: f64, most: f64| (least * (most / least).powf(dice.f64()) * MINUTE) as Millis;
        let agents = (0..nodes).map(|_| [minutes(2.0, 40.0), minutes(1.0, 6.0)]).collect();
        Self { before: (0..nodes).map(|node| shape.prerequisites(node)).collect(), agents, slots }
    }

    fn alone(&self, node: usize) -> Millis {
        self.agents[node][0] + CHECKS + self.agents[node][1]
    }

    /// The critical path or the agents' work over the slots, whichever is longer.
    fn lower_bound(&self) -> Millis {
        let mut ends = Vec::<Millis>::new();
        for (node, before) in self.before.iter().enumerate() {
            ends.push(before.iter().map(|&it| ends[it]).max().unwrap_or(0) + self.alone(node));
        }
        let work: Millis = self.agents.iter().flatten().sum();
        ends.into_iter().max().unwrap().max(work / u64::from(self.slots))
    }

    /// Runs `delivery` to its end, closing run included, and returns the time with its records.
    fn deliver(&self, mut delivery: Delivery) -> (Millis, Vec<Record>) {
        let (mut world, mut now, mut due) = (World::default(), 0, BTreeMap::new());
        let (mut records, mut passes) = (Vec::new(), Passes::default());
        loop {
            let output = delivery.poll(now);
            records.extend(output.records);
            for effect in output.effects {
                let Effect::Start(job) = effect else { panic!("nothing is cancelled") };
                let took = match &job {
                    Job::Agent(job) => {
                        let node: usize = job.node.id["part-".len()..].parse().unwrap();
                        self.agents[node][usize::from(job.role == Role::Reviewer)]
                    }
                    Job::Check(job) if passes.must_run(job) => CHECKS,
                    _ => 0,
                };
                let outcome = world.perform(&job);
                passes.note(&job, &outcome);
                due.insert((now + took, job.id()), outcome);
            }
            if delivery.is_idle() {
                assert!(delivery.state().overview().converged);
                return (now, records);
            }
            let deadline = output.deadline.unwrap_or(Millis::MAX);
            match due.first_entry().filter(|next| next.key().0 <= deadline) {
                Some(next) => {
                    let ((at, job), outcome) = next.remove_entry();
                    now = at;
                    delivery.handle(now, Event::Finished(job, outcome));
                }
                None => now = deadline,
            }
        }
    }

    /// The time if each node holds a slot until it is merged, and ready nodes start in the order of
    /// `rank`. Merging and the closing run cost nothing.
    fn with_slots_held(&self, rank: impl Fn(usize) -> usize) -> Millis {
        let mut waiting = BTreeSet::from_iter((0..self.before.len()).map(|it| (rank(it), it)));
        let (mut done, mut running, mut now) = (BTreeSet::new(), BinaryHeap::new(), 0);
        loop {
            let free = self.slots as usize - running.len();
            let is_ready = |it: &(_, usize)| self.before[it.1].iter().all(|it| done.contains(it));
            for (_, node) in waiting.extract_if(.., is_ready).take(free) {
                running.push(Reverse((now + self.alone(node), node)));
            }
            let Some(Reverse((end, node))) = running.pop() else { return now };
            now = end;
            done.insert(node);
        }
    }

    /// How many nodes wait for each, directly or not.
    fn dependants(&self) -> Vec<usize> {
        let mut after = vec![BTreeSet::new(); self.before.len()];
        for (node, before) in self.before.iter().enumerate().rev() {
            let all = after[node].clone();
            before.iter().for_each(|&it| after[it].extend(all.iter().copied().chain([node])));
        }
        after.iter().map(BTreeSet::len).collect()
    }
}

/// What has passed on each tree, which an engine does not run again.
#[derive(Default)]
struct Passes {
    /// A commit's tree, as the nodes that are in it.
    trees: BTreeMap<Oid, BTreeSet<String>>,
    passed: BTreeMap<BTreeSet<String>, BTreeSet<Arc<str>>>,
}

impl Passes {
    fn note(&mut self, job: &Job, outcome: &Outcome) {
        let (node, commit, parent) = match (job, outcome) {
            (Job::Agent(job), Outcome::Ran(run)) if let Some(work) = &run.work => {
                (&job.node, &work.commit, &work.base)
            }
            (Job::Merge(job), Outcome::Merged(Merged::Clean { commit, onto, .. })) => {
                (&job.node, commit, onto)
            }
            _ => return,
        };
        let mut tree = self.trees.get(parent).cloned().unwrap_or_default();
        tree.insert(node.id.clone());
        self.trees.insert(commit.clone(), tree);
    }

    fn must_run(&mut self, job: &CheckJob) -> bool {
        let passed = self.passed.entry(self.trees[&job.commit].clone()).or_default();
        job.checks.iter().filter(|check| passed.insert(check.command.clone())).count() > 0
    }
}

/// Each way's time over the lower bound, for every case of one shape.
fn ratios(shape: Shape) -> Vec<[f64; 4]> {
    let mut all = Vec::new();
    for nodes in SIZES {
        let plan = plan(shape, nodes);
        for (slots, seed) in SLOTS.into_iter().flat_map(|it| (0..SEEDS).map(move |n| (it, n))) {
            let case = Case::new(shape, nodes, slots, seed);
            let (blind, records) = case.deliver(begin(&plan, slots));
            let mut informed = begin(&plan, slots);
            informed.weigh(0, &History::of(&records).unwrap());
            let dependants = case.dependants();
            let times = [
                blind,
                case.deliver(informed).0,
                case.with_slots_held(|_| 0),
                case.with_slots_held(|node| nodes - dependants[node]),
            ];
            all.push(times.map(|time| time as f64 / case.lower_bound() as f64));
        }
    }
    all
}

fn mean(cases: &[[f64; 4]], figure: impl Fn(&[f64; 4]) -> f64) -> f64 {
    cases.iter().map(figure).sum::<f64>() / cases.len() as f64
}

pub fn all() {
    head(&[
        "Time over the lower bound: mean (worst)",
        "omac",
        "omac, durations known",
        "Manifest order (2.x)",
        "Most dependants first (3.x)",
    ]);
    let print = |name: &str, cases: &[[f64; 4]]| {
        let cells = [0, 1, 2, 3].map(|way| {
            let worst = cases.iter().map(|it| it[way]).fold(0.0, f64::max);
            format!("{:.3} ({worst:.2})", mean(cases, |it| it[way]))
        });
        println!("| {name} | {} |", cells.join(" | "));
    };
    let mut cases = Vec::new();
    for shape in [Shape::Chain, Shape::Layers, Shape::Fans, Shape::Random] {
        let of_shape = ratios(shape);
        print(&format!("{shape:?}"), &of_shape);
        cases.extend(of_shape);
    }
    print("All", &cases);
    for (way, work) in [(0, "Simulated time to finish"), (1, "The same, with durations known")] {
        let ratio = mean(&cases, |it| it[way]);
        let ours = format!("Mean of {} deliveries", cases.len());
        targets::row(work, &ours, "The lower bound", ratio, Target::AtMost(1.05));
        for (peer, name) in [(2, "Manifest order (2.x)"), (3, "Most dependants first (3.x)")] {
            targets::row("", "", name, mean(&cases, |it| it[way] / it[peer]), Target::None);
        }
    }
}
