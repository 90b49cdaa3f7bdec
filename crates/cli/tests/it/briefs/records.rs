//! Which records a brief holds, and its budget.

use omac_memory::brief::tokens;

use super::{add, brief, each, shop, stored};

#[test]
fn only_approved_and_fresh_records_enter() {
    let scratch = shop();
    let ids = || each(&brief(&scratch, "Cap the exponential backoff")["records"], "id");
    let dead_end =
        add(&scratch, "'Sleeping blocked every thread' --kind dead-end --path shop/client.py");
    add(&scratch, "'Prices are kept in cents' --kind decision --path shop/basket.py");
    let lesson = "memory add 'Exponential backoff needs jitter, and a cap'";
    scratch.call(lesson).env("OMAC_ROLE", "worker").env("OMAC_TASK", "task.json").run().exits(0);
    assert_eq!(ids(), [dead_end.as_str()]);

    let store = omac_memory::Store::read(&scratch.repo.join(".git/omac/memory/records.db"));
    let jitter = store.unwrap().all().unwrap().into_iter().find(|it| !it.is_trusted()).unwrap().id;
    scratch.omac(&format!("memory approve {jitter}")).exits(0);
    assert_eq!(ids(), [dead_end.as_str(), &jitter]);
    let text = scratch.omac("memory brief 'Cap the exponential backoff'").stdout;
    assert!(
        text.contains(&format!("Dead ends:\n- Sleeping blocked every thread [{dead_end}]\n")),
        "{text}"
    );

    scratch.write("shop/client.py", "# Exponential backoff, anew.\n");
    assert_eq!(ids(), [jitter]);
    assert!(stored(&scratch, "manual").iter().any(|it| it.id == dead_end));
}

#[test]
fn the_text_is_within_any_budget_in_english_and_chinese() {
    let scratch = shop();
    add(
        &scratch,
        &format!(
            "'{}' --kind decision --path shop/login.py",
            "校验用户密码时不要记录明文。".repeat(60)
        ),
    );
    add(
        &scratch,
        &format!(
            "'{}' --kind dead-end --path shop/client.py",
            "Exponential backoff failed.\n".repeat(60)
        ),
    );
    for task in ["校验用户密码", "exponential backoff"] {
        let mut lengths = Vec::new();
        for budget in [0, 5, 15, 30, 100, 300, 5000] {
            let line = format!("memory brief '{task}' --max-tokens {budget}");
            let text = scratch.omac(&line).exits(0).stdout;
            let chinese = text.chars().filter(|c| !c.is_ascii()).count();
            assert!(
                tokens(&text) <= budget && text.len() <= 4 * budget && 2 * chinese <= budget,
                "{text}"
            );
            assert!(text.lines().count() <= 4, "{text}");
            assert_eq!(
                scratch.omac(&format!("{line} --output json")).json()["tokens"],
                tokens(&text)
            );
            lengths.push(text.len());
        }
        assert!(
            lengths.is_sorted() && lengths[0] == 0 && lengths[2] > 0 && lengths[6] > 500,
            "{lengths:?}"
        );
    }
}
