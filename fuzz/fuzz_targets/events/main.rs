//! Events into the core: from an unruly host, or from the simulator, which checks the promises.

#![no_main]

mod choices;
mod host;
mod outcomes;

use choices::Choices;
use omac_core::sim::Simulation;
use omac_core::{Delivery, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut choices = Choices(bytes);
    if choices.one_in(3) { simulate(&mut choices) } else { host::run(&mut choices) }
});

fn main_branch() -> Target {
    Target::new("main")
}

fn simulate(choose: &mut Choices<'_>) {
    let mut sim = Simulation::new(choose.plan(), choose.policy(), choose.odds(), choose.seed());
    (sim.goal, sim.flows) = (choose.goal(), choose.flows());
    for _ in 0..12 {
        assert_eq!(sim.run(), Ok(()));
        if choose.0.is_empty() {
            break;
        }
        match choose.below(6) {
            0 if !sim.state().is_empty() => drop(sim.amend(choose.amendment(&sim.plan)).unwrap()),
            1 => {
                let plan = choose.edit(&sim.plan);
                let mut trial = Delivery::from(sim.state().clone());
                if trial.adopt(sim.now(), &plan, &main_branch()).is_ok() {
                    sim.plan = plan;
                }
            }
            2 => choose.commit(&mut sim.world),
            _ => {
                let key = choose.task(sim.state()).map(|id| sim.state()[id].key().to_owned());
                drop(sim.command(&key.unwrap_or_default(), choose.command()));
            }
        }
    }
}
