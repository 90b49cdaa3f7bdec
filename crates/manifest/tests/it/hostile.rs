//! Input that is huge, absurd or random.

use omac_manifest::build;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::lint::consumers;
use crate::{
    ACCEPTANCE, CONFIG, FULL, assert_errors, context, parse, parse_acceptance, parse_config, shape,
};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// `levels` anchors under `meta`, each of which is `body` with `@` for the one before.
fn stacked(levels: usize, body: &str) -> String {
    let level =
        |n: usize| format!("  a{n}: &a{n} {}\n", body.replace('@', &format!("*a{}", n - 1)));
    format!("meta:\n  a0: &a0 {{k: v}}\n{}", (1..=levels).map(level).collect::<String>())
}

#[test]
fn alias_bombs_are_refused() {
    for body in ["[@, @, @, @, @, @, @, @, @]", "{<<: [@, @, @, @, @, @]}"] {
        assert_errors(parse(&stacked(30, body), &shape()), &["aliases expand to far more"]);
    }
    let long_text =
        format!("meta:\n  a: &a {}\n  b: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    assert_errors(parse(&long_text, &shape()), &["aliases expand to far more"]);
    assert_errors(parse("meta: &a {b: *a}", &shape()), &["inside its own anchor"]);
}

#[test]
fn absurd_nesting_is_refused() {
    for text in
        ["[".repeat(100_000), "- ".repeat(100_000), "{a: ".repeat(100_000), stacked(100, "[@]")]
    {
        assert_errors(parse(&text, &shape()), &["nested more than 64 levels"]);
    }
}

#[test]
fn one_anchor_may_be_used_by_every_node_and_its_error_is_told_once() {
    let nodes: String = (0..20_000).map(|id| format!("- {{id: n{id}, contract: *c}}\n")).collect();
    let text = format!("x-c: &c {{objective: {}}}\nnodes:\n{nodes}", "x".repeat(2000));
    assert_eq!(parse(&text, &context()).unwrap().plan.nodes().len(), 20_000);
    assert_errors(parse(&text.replacen("objective", "objectiv", 1), &shape()), &["unknown key"]);
}

#[test]
fn a_long_chain_loads_and_a_long_cycle_is_printed_whole() {
    let chain = |first: Vec<usize>| {
        let rest = (1..10_000).map(|id| (vec![id - 1], id / 2));
        consumers([(first, 0)].into_iter().chain(rest))
    };
    assert_errors(
        parse(&chain(Vec::new()), &shape()),
        &["node 0: `blocked_by` does not lead to `0`"],
    );
    let found = parse(&chain(vec![9_999]), &shape()).unwrap_err();
    assert_eq!(found[0].message.matches(" -> ").count(), 10_000);
}

#[test]
fn a_second_document_and_a_nul_byte_do_not_cut_the_file_short() {
    assert_errors(parse("nodes: []\n---\nnodes: [{id: a}]", &shape()), &["second YAML document"]);
    assert_errors(parse("nodes:\n- id: a\n\0- id: b", &shape()), &["NUL byte"]);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn damaged_files_give_a_value_or_printable_errors(
        sample in prop::sample::select(&[FULL, ACCEPTANCE, CONFIG][..]),
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), 0..12_usize, r#"([-:\[\]{},#&*!|>'"?~\n\r\t é中\x1b\u{feff}a0]|\$\{|<<: |\*gate|null){0,3}"#),
            1..4,
        ),
    ) {
        let mut text = sample.to_owned();
        for (place, removed, added) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.floor_char_boundary(start + removed), &added);
        }
        let level = omac_manifest::Level::Full;
        let full = build!(omac_manifest::Context { level, ..context() });
        let gated = omac_manifest::gate_manifest(&text, "a".as_ref(), None, &Default::default(), &full);
        let amended = crate::amendment::amend(&text, None, "- {op: update, node: cart, set: {title: t}}");
        // Whatever loads can be edited in place.
        prop_assert!(amended.err().is_none_or(|found| !found.to_string().contains("in place")), "{}", text);
        let results = [parse(&text, &full).err(), gated.err(), parse_acceptance(&text).err(), parse_config(&text).err()];
        for found in results.into_iter().flatten() {
            prop_assert!(found.errors().next().is_some());
            prop_assert!(found.iter().all(|one| one.line.is_some()));
            prop_assert!(!found.to_string().contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
