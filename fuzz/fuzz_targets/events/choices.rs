//! Plans, policies and people's acts, chosen by the input's bytes. Zero is the plainest choice.

use std::sync::Arc;

use omac_core::build;
use omac_core::evidence::{Defect, DefectClass, Reproduction, Usage};
use omac_core::manifest::{Node, Plan};
use omac_core::sim::{BROKEN, Odds, World};
use omac_core::*;

const AGENTS: [&str; 3] = ["ada", "bob", "cy"];
const MOST_NODES: usize = 6;

/// The bytes that are left.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) % bound.max(1))
    }

    pub fn one_in(&mut self, all: usize) -> bool {
        self.below(all) == all - 1
    }

    pub fn of<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.below(all.len())].clone()
    }

    pub fn seed(&mut self) -> u64 {
        self.below(256) as u64
    }

    pub fn key(&mut self) -> String {
        format!("n{}", self.below(MOST_NODES))
    }

    pub fn task(&mut self, state: &State) -> Option<TaskId> {
        state.all_tasks().nth(self.below(state.all_tasks().count())).map(|it| it.0)
    }

    fn agent(&mut self) -> Option<Arc<str>> {
        self.one_in(4).then(|| self.of(&AGENTS).into())
    }

    pub fn plan(&mut self) -> Plan {
        let nodes = (0..=self.below(MOST_NODES)).map(|number| {
            let before = self.below(256);
            let before = (0..number).filter(|it| before >> it & 1 == 1).map(|it| format!("n{it}"));
            node(format!("n{number}"), before.collect())
        });
        let plan = Plan::new(nodes).unwrap();
        (0..self.below(4)).fold(plan, |plan, _| self.edit(&plan))
    }

    /// `plan` with one change, if that leaves a plan.
    pub fn edit(&mut self, plan: &Plan) -> Plan {
        let mut nodes = nodes_of(plan);
        let (at, other) = (self.below(nodes.len()), self.key());
        let Node { id, blocked_by, worker, reviewer, contract, .. } = &mut nodes[at];
        match self.below(12) {
            0 => contract.objective.push('!'),
            1 => contract.verification_commands.push(format!("test {other}").into()),
            2 => contract.pr_base = Some("next".into()),
            3 => contract.scope_paths = vec![self.of(&[id.as_str(), "src"]).into()],
            4 => contract.supersedes = blocked_by.iter().take(1).cloned().collect(),
            5 => blocked_by.clear(),
            6 if !blocked_by.contains(&other) => blocked_by.push(other),
            7 => *worker = Some("dee".into()),
            8 => *reviewer = Some("eve".into()),
            9 => nodes.reverse(),
            10 if plan.nodes().len() > 1 => drop(nodes.remove(at)),
            _ => nodes.push(node(other, vec![plan.nodes()[at].id.clone()])),
        }
        Plan::new(nodes).unwrap_or_else(|_| plan.clone())
    }

    pub fn policy(&mut self) -> Policy {
        let [worker, ci, review, merge] = [(); 4].map(|()| self.of(&[3, 0, 1, 2]));
        let agents = |count| AGENTS.into_iter().take(count).map(Into::into).collect();
        let mut policy = build!(Policy {
            max_parallel: self.of(&[4, 1, 2]),
            retries: build!(Retries { worker, ci, review, merge }),
            workers: agents(self.of(&[1, 2, 3])),
            reviewers: agents(self.of(&[0, 3, 2])),
            checks: self.one_in(2).then(|| "make lint".into()).into_iter().collect(),
            requests: self.one_in(4).then_some(build!(Requests { ci_ms: 1, merge_ms: 1 }))
        });
        for _ in 0..self.below(4) {
            match self.below(8) {
                0 => policy.decide_nits = true,
                1 => policy.planner = self.agent(),
                2 => policy.caps.cost_usd = Some(2.0),
                3 => policy.caps.tokens = Some(2000),
                4 => policy.max_iterations = Some(2),
                5 => policy.fixes.automatic = false,
                6 => policy.acceptance_rounds = 1,
                _ => {
                    let [provider, escalate_to, fallback] = [(); 3].map(|()| self.agent());
                    let profile = build!(Profile { provider, escalate_to, fallback });
                    policy.agents.insert(self.of(&AGENTS).into(), profile);
                }
            }
        }
        policy
    }

    pub fn odds(&mut self) -> Odds {
        let mut odds = Odds::default();
        for _ in 0..self.below(6) {
            let mut all = vec![&mut odds.agent_fails, &mut odds.outage, &mut odds.bug];
            all.extend([&mut odds.regression, &mut odds.cheat, &mut odds.defect, &mut odds.reject]);
            all.extend([&mut odds.conflict, &mut odds.race, &mut odds.fault]);
            all.extend([&mut odds.duplicate, &mut odds.late, &mut odds.crash]);
            *all.swap_remove(self.below(all.len())) = self.below(60) as u8;
        }
        odds
    }

    pub fn goal(&mut self) -> Option<Goal> {
        self.one_in(4).then(|| {
            build!(Goal {
                name: "shop".into(),
                text: self.of(&["Sell things", "Sell more"]).into(),
                design: self.one_in(4).then(|| "A cart".into()),
                acceptance: self.one_in(2),
                review: self.one_in(2),
                confirm: self.one_in(2)
            })
        })
    }

    pub fn flows(&mut self) -> Option<Flows> {
        let flow = |number| {
            build!(Flow {
                id: format!("f{number}"),
                command: self.of(&[
                    Some("run".into()),
                    Some(format!("{BROKEN} f{number}").into()),
                    None,
                ]),
                judged: self.one_in(2),
            })
        };
        let flows = (0..2).map(flow).map(|mut it| {
            it.judged |= it.command.is_none();
            it
        });
        let flows: Vec<_> = flows.collect();
        self.one_in(3).then(|| build!(Flows { digest: format!("{flows:?}"), flows }))
    }

    pub fn amendment(&mut self, plan: &Plan) -> Amendment {
        let stages = [Resume::Authoring, Resume::Review, Resume::Merging];
        build!(Amendment {
            nodes: nodes_of(&self.edit(plan)),
            resume: self.one_in(2).then(|| (self.key(), self.of(&stages))).into_iter().collect(),
            migrated: vec![self.key()],
            flows: self.flows()
        })
    }

    pub fn command(&mut self) -> Command {
        match self.below(8) {
            0 => Command::Retry(build!(Retry {
                worker: self.agent(),
                note: None,
                answer: self.one_in(4).then(|| "Yes".into()),
            })),
            1 => Command::RetryReview,
            2 => Command::Accept,
            3 => Command::AcceptNits,
            4 => Command::Abandon,
            5 => Command::Confirm(Default::default()),
            6 => Command::Reject("Think again".into()),
            _ => Command::OneMoreRound(None),
        }
    }

    pub fn defect(&mut self) -> Defect {
        let command = self.of(&[Some(BROKEN), Some("sound"), None]);
        build!(Defect {
            class: self.of(&[DefectClass::DesignGap, DefectClass::Tradeoff]),
            suspected_node: self.key(),
            repro: command.map(|it| build!(Reproduction { command: it.into(), exit_code: None }))
        })
    }

    pub fn usage(&mut self) -> Usage {
        let cost_usd = self.of(&[Some(0.5), Some(1e6), None]);
        build!(Usage { cost_usd, input_tokens: self.of(&[500, u64::MAX]), output_tokens: 1 })
    }

    /// Somebody else commits, and breaks or mends a command.
    pub fn commit(&mut self, world: &mut World) {
        let command =
            if self.one_in(3) { "make lint".into() } else { format!("test {}", self.key()) };
        world.commit(self.of(&["main", "next"]), &[(&command, self.one_in(2))]);
    }
}

fn node(id: String, blocked_by: Vec<String>) -> Node {
    let mut node = build!(Node { id, blocked_by });
    node.contract.verification_commands.push(format!("test {}", node.id).into());
    node
}

fn nodes_of(plan: &Plan) -> Vec<Node> {
    plan.nodes().iter().map(|node| Node::clone(node)).collect()
}
