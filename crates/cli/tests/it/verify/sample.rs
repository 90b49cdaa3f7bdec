//! The sample project `examples/ci-gate`.

use crate::harness::Scratch;

#[test]
fn the_sample_gate_passes_a_sound_change_and_stops_a_bug_with_or_without_its_test() {
    let scratch = Scratch::new();
    scratch.copy_example("ci-gate");
    scratch.commit("Add prices");
    scratch.git("switch -q -c change");
    let change = |file: &str, from: &str, to: &str| {
        scratch.write(file, scratch.read(file).replace(from, to));
        scratch.commit("Change prices");
        scratch.omac("verify --base main")
    };
    change("price.sh", "-lt 10", "-le 9").exits(0);
    change("price.sh", "each=4", "each=3").exits(5).says("sh tests/price.sh");
    change("tests/price.sh", "= 40", "= 30").exits(5).says("--allow tests/price.sh");
}
