//! The sample project `examples/multica`.

use super::Scene;

#[test]
fn the_sample_project_is_delivered_to_the_remote() {
    let Some(scene) = Scene::new("") else { return };
    scene.copy_example("multica");
    scene.plays("upper.worker", "echo 'tr a-z A-Z' > upper.sh");
    scene.plays("count.worker", "echo 'wc -w' > count.sh");
    scene.call("dag run").env("OMAC_PROJECT_ID", &scene.lab.project).run().exits(0);

    scene.has_dispatched(&[("count", 2), ("upper", 2)]);
    scene.git("merge -q origin/omac/words");
    assert_eq!(scene.sh("echo a b c | sh upper.sh").exits(0).stdout, "A B C\n");
    assert_eq!(scene.sh("echo a b c | sh count.sh").exits(0).stdout.trim(), "3");
}
