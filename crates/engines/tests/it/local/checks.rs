//! Checks run on a clean checkout of their commit.

use omac_core::{AgentJob, CheckJob, Checked, build};
use omac_engines::process::Ending;
use omac_engines::{Agents, Checks, Stop};
use omac_evidence::CheckStatus;

use super::project::Project;

const COUNT: &str = "echo >>\"$T/runs\"";

#[tokio::test]
async fn only_kept_paths_survive_and_agents_keep_their_own() {
    let mut project = Project::new();
    project.config.checkout.keep = vec!["out/cache".into(), "**/deps".into()];
    let omac = project.open().await;
    let litter = "mkdir -p out/cache src/deps; touch out/cache/a out/b src/deps/c d.log e";
    let work = omac.work(&format!("{litter}; rm out/b e; echo 1 >new")).await;
    omac.passes(&work.commit, &["test -f new -a ! -e out -a ! -e d.log", litter]).await;
    let left = "test \"$(git ls-files -o | xargs)\" = 'out/cache/a src/deps/c' -a ! -e new";
    omac.passes(&project.head(), &[left]).await;
}

#[tokio::test]
async fn files_that_did_not_change_keep_their_time() {
    let project = Project::new();
    let omac = project.open().await;
    omac.passes(&project.head(), &["touch -r README \"$T/then\""]).await;
    let later = project.commit("echo 1 >>src/lib.txt");
    omac.passes(&later, &["test ! README -nt \"$T/then\" -a src/lib.txt -nt \"$T/then\""]).await;
}

#[tokio::test]
async fn a_command_cannot_change_tracked_files_for_the_next_but_can_build_for_it() {
    let mut project = Project::new();
    project.setup("mkdir made; echo 21 >>src/lib.txt");
    let first = "echo tampered >README; rm src/lib.txt; mkdir dist; touch dist/app";
    let second = "grep hello README && grep 21 src/lib.txt && test -f dist/app -a -d made";
    project.open().await.passes(&project.head(), &[first, second]).await;
}

#[tokio::test]
async fn a_failure_is_run_once_more_without_its_own_leftovers() {
    let project = Project::new();
    let commands = [
        "test -e \"$T/once\" || { touch \"$T/once\"; exit 1; }",
        "test -e marker || { touch marker; exit 1; }",
        &format!("{COUNT}; cat; echo '1 failed, 2 passed in 0.1s'; exit 7"),
    ];
    let results = project.open().await.check(&project.head(), &commands).await;
    assert!(results[0].passed() && results[0].flaky);
    assert_eq!((results[1].status, results[1].flaky), (CheckStatus::Failed, false));
    assert_eq!((results[2].exit_code, project.count("runs")), (Some(7), 2));
    assert_eq!(results[2].tests.map(|tests| (tests.failed, tests.passed)), Some((1, 2)));
    let log = std::fs::read_to_string(project.state().join(results[2].log.as_ref().unwrap()));
    assert_eq!(log.unwrap().trim(), results[2].tail.trim());
}

#[tokio::test]
async fn a_timeout_is_final_and_a_stop_gives_no_verdict() {
    let project = Project::new();
    let omac = project.open().await;
    let job = project.check_job(&project.head(), &["sleep 600"]);
    let results = omac.results(&build!(CheckJob { limit_ms: 100, ..job })).await;
    assert_eq!(results[0].status, CheckStatus::TimedOut);
    assert_eq!(results[0].log.as_deref(), Some("jobs/1/check-1/output.log"));

    let (stop, job) =
        (Stop::new(), project.check_job(&project.head(), &["touch \"$T/go\"; sleep 600"]));
    let cancel = async {
        project.signal("go").await;
        stop.cancel();
    };
    let checked = tokio::join!(omac.engine.run_checks(&job, &stop), cancel).0.unwrap();
    assert_eq!(checked, Checked::Interrupted);
}

#[tokio::test]
async fn passes_are_reused_on_the_same_tree_without_a_checkout() {
    let mut project = Project::new();
    project.setup("echo >>\"$T/setups\"");
    let omac = project.open().await;
    omac.passes(&project.head(), &[COUNT]).await;
    project.sh("git commit -q --allow-empty -m same");
    assert!(omac.check(&project.head(), &[COUNT]).await[0].reused);
    assert_eq!((project.count("runs"), project.count("setups")), (1, 1));

    for _ in 0..2 {
        let results = omac.check(&project.head(), &[COUNT, "false"]).await;
        assert!(results[0].reused && !results[1].reused);
    }
    let for_blame =
        build!(CheckJob { fresh: true, ..project.check_job(&project.head(), &[COUNT]) });
    assert!(!omac.results(&for_blame).await[0].reused);
    assert!(!omac.check(&project.commit("touch new"), &[COUNT]).await[0].reused);
}

#[tokio::test]
async fn a_build_is_not_reused_ahead_of_a_command_that_must_run() {
    let project = Project::new();
    let omac = project.open().await;
    omac.passes(&project.head(), &["touch app"]).await;
    omac.passes(&project.head(), &["touch app", "test -f app"]).await;
}

#[tokio::test]
async fn checks_get_copies_and_setup_and_fail_with_its_output() {
    let mut project = Project::with("echo tracked >settings");
    project.sh("mkdir certs; echo 1 >certs/a; echo edited >settings");
    project.config.checkout.copy = vec!["certs".into(), "settings".into()];
    project.setup("cat README && cp certs/a ready");
    let omac = project.open().await;
    omac.passes(&project.head(), &["test -f ready && grep tracked settings"]).await;
    let results = omac.check(&project.commit("rm README"), &["true", ":"]).await;
    assert_eq!(results.len(), 2);
    for result in results.iter() {
        assert!(!result.passed() && result.tail.contains("No such file"), "{result:?}");
    }
}

#[tokio::test]
async fn inherited_paths_lead_to_the_checkout_and_not_to_the_users_files() {
    let mut project = Project::new();
    project.sh("site=.venv/lib/python3.12/site-packages; mkdir -p $site
        echo \"$REPO/src\" >$site/_app.pth
        echo \"MAPPING = {'app': '$REPO/flat/app'}\" >$site/__editable___app_finder.py");
    let lib = format!("/elsewhere:{}/lib", project.repo.display());
    project
        .vars
        .extend([("CARGO_TARGET_DIR".into(), "/shared".into()), ("PYTHONPATH".into(), lib)]);
    let commands = [
        "test \"$CARGO_TARGET_DIR\" = \"$PWD/target\" -a \"$PWD\" != \"$REPO\"",
        "test \"${PYTHONPATH#*/probe/python/.:}\" = \"/elsewhere:$PWD/lib:$PWD/flat:$PWD/src\"",
    ];
    let omac = project.open().await;
    omac.passes(&project.head(), &commands).await;
    omac.work(&commands.join("\n")).await;
}

#[tokio::test]
async fn setup_before_an_agent_has_the_time_limit_of_a_check() {
    let mut project = Project::new();
    project.setup("sleep 600");
    project.config.limits.check_seconds = 1;
    let job = build!(AgentJob { limit_ms: 900_000, ..project.job("node", "") });
    let error = project.open().await.engine.run_agent(&job, &Stop::new()).await.unwrap_err();
    assert!(error.to_string().contains(&Ending::TimedOut.to_string()), "{error}");
}

#[tokio::test]
async fn a_stop_ends_a_checkout_half_way_and_the_next_one_is_whole() {
    let project = Project::with("echo 'slow filter=slow' >.gitattributes; echo data >slow");
    let waits =
        format!("cd '{}'; test -e go || {{ touch go; sleep 600; }}; cat", project.dir.display());
    project.sh(&format!("git config filter.slow.smudge \"{waits}\""));
    let (omac, stop) = (project.open().await, Stop::new());
    let whole = ["grep data slow && test -z \"$(git status --porcelain)\""];
    let job = project.check_job(&project.head(), &whole);
    let (checked, ()) = tokio::join!(omac.engine.run_checks(&job, &stop), async {
        project.signal("go").await;
        stop.cancel();
    });
    assert!(matches!(checked, Ok(Checked::Interrupted)), "{checked:?}");
    omac.passes(&project.head(), &whole).await;
}

#[tokio::test]
async fn an_earlier_command_is_below_its_threshold_only_if_it_passes_without_it() {
    let project = Project::with(
        r#"cat >pytest <<'END'
echo '3 passed in 0.1s'
case "$*" in *under=90*) echo 'FAIL Required test coverage of 90% not reached.'; exit 1 ;; esac
END"#,
    );
    let omac = project.open().await;
    let command = "sh pytest --cov --cov-fail-under=90";
    let mut job = project.check_job(&project.head(), &[command, &format!("{command} && false")]);
    let statuses = async |job: &CheckJob| -> Vec<_> {
        omac.results(job).await.iter().map(|result| result.status).collect()
    };
    assert_eq!(statuses(&job).await, [CheckStatus::Failed; 2]);
    job.checks.iter_mut().for_each(|check| check.earlier = true);
    assert_eq!(statuses(&job).await, [CheckStatus::BelowThreshold, CheckStatus::Failed]);
}

#[tokio::test]
async fn two_green_changes_are_checked_as_the_tree_they_make_together() {
    let project = Project::new();
    let omac = project.open().await;
    let alone = "test ! -e a -o ! -e b";
    let second = omac.work("touch b").await;
    omac.passes(&omac.land("touch a").await, &[alone]).await;
    omac.passes(&second.commit, &[alone]).await;
    let together = omac.merged(omac.merge_job(&second)).await.commit;
    assert!(!omac.check(&together, &[alone]).await[0].passed());
}

/// Such a checkout is watched, and no longer read whole.
#[tokio::test]
async fn no_way_of_writing_to_a_large_checkout_goes_unseen() {
    let mapped = "python3 -c \"import mmap; f = open('README', 'r+b'); mmap.mmap(f.fileno(), 0)[:1] = b'j'\"";
    let ways = [
        "echo tampered >README",
        "ln README .git/link && echo tampered >.git/link && rm .git/link",
        "mkdir new && ln README new/link && echo tampered >new/link && rm -r new",
        "mv src other && echo tampered >other/lib.txt && mv other src",
        "chmod +x README",
        "for n in $(seq 9000); do : >many/new$n; done; rm many/new*; echo tampered >README",
        if super::project::has("python3") { mapped } else { "rm README" },
    ];
    for is_sandboxed in [true, false] {
        let mut project = Project::new();
        project.config.sandbox.enabled = is_sandboxed;
        let head = project.commit("mkdir many && cd many && touch $(seq 1000)");
        let clean = |n| format!("test -z \"$(git status --porcelain)\" && grep hello README # {n}");
        let mut commands = Vec::from_iter((0..4).map(clean));
        for (n, way) in (4..).zip(ways) {
            commands.extend([way.to_owned(), clean(n), clean(n + 100)]);
        }
        let commands = Vec::from_iter(commands.iter().map(String::as_str));
        project.open().await.passes(&head, &commands).await;
    }
}
