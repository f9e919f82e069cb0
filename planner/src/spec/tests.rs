//! Whole specs, read without a tests folder.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealmark_formats::plan::{Budget, Target};
use serde_json::json;

use super::*;

const META: &str = "[meta]\nname = 'lab'\nfile = 'lab.py'\nfunction = 'f'\n";

fn parse(text: &str) -> Spec {
    read("spec.toml", text, &TestsFolder { root: "/nonexistent".into(), submissions: Vec::new() }, 10.0)
}

fn valid(body: &str) -> Item {
    let spec = parse(&format!("{META}{body}"));
    assert_eq!(spec.mistakes, []);
    spec.item.unwrap()
}

fn arguments(item: &Item) -> Vec<serde_json::Value> {
    item.units.iter().map(|unit| json!(unit.cases[0].call.as_ref().unwrap().args)).collect()
}

#[test]
fn values_that_json_lacks_take_their_special_forms() {
    let item = valid(
        "[[cases]]\nname = 'a'\nargs = [['$x', '$$5', '$'], -inf, nan, 2026-02-03, { '$k' = 0xff }]\nexpect = '$x'",
    );
    let special = json!([
        [{"$ref": "x"}, "$5", "$"], {"$float": "-inf"}, {"$float": "nan"}, {"$time": "2026-02-03"}, {"$table": {"$k": 255}}
    ]);
    assert_eq!(arguments(&item), [special]);
    assert_eq!(json!(item.units[0].cases[0].expect.value), json!("$x"));
}

#[test]
fn units_keep_the_written_order_with_rules_and_lint_last() {
    let item = valid(
        "[lint]\ncommand = 'pyflakes'\n[rules]\nforbid = ['for']\n[[cases]]\nname = 'a'\nexpect = 1\n\
         [[scenarios]]\nname = 'b'\nsteps = [{ name = 's', expect = 1 }]\n[[cases]]\nname = 'c'\nexpect = 1",
    );
    let names: Vec<_> = item.units.iter().map(|unit| unit.cases[0].name.as_str()).collect();
    assert_eq!(names, ["a", "b / s", "c", "rules", "lint"]);
}

#[test]
fn the_narrowest_scope_wins() {
    let item = valid(
        "memory_mb = 32\ntimeout = 2\n[[cases]]\nname = 'a'\nfunction = 'g'\nexpect = 1\n\
         [[scenarios]]\nname = 'b'\nspace = 'O(1)'\ntimeout = 3\n\
         steps = [{ name = 's', expect = 1 }, { name = 't', expect = 1, timeout = 0.5 }]",
    );
    let calls: Vec<_> = item.units.iter().flat_map(|unit| &unit.cases).filter_map(|case| case.call.clone()).collect();
    assert_eq!(calls.iter().map(|call| call.timeout).collect::<Vec<_>>(), [2.0, 3.0, 0.5]);
    assert_eq!(calls[0].target, Target::Function { name: "g".to_owned() });
    assert_eq!(item.units[0].memory.declared, Budget::MemoryMb(32));
    assert_eq!(item.units[1].memory.declared, Budget::Space("O(1)".to_owned()));
}

#[test]
fn a_higher_count_keeps_the_earlier_draws_and_another_seed_does_not() {
    let drawn = |settings: &str| {
        let rules = "args = { z = 'int(0, 1000000)', a = 'str(3, 3)' }\nsamples = [{ a = 'x', z = 1 }]";
        arguments(&valid(&format!("[[cases]]\nname = 'a'\nexpect = 1\n[cases.parametrize]\n{rules}\n{settings}")))
    };
    let few = drawn("count = 2\nseed = 7");
    assert_eq!(few[0], json!([1, "x"]));
    assert_eq!(few[1][0], json!(389830));
    assert_eq!(few, drawn("random = { count = 5, seed = 7 }")[..3]);
    assert_ne!(few, drawn("count = 2\nseed = 8"));
    assert_eq!(drawn("count = 2"), drawn("count = 2"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_value_under_any_key_gives_a_case_or_a_mistake(
        key in prop::sample::select([keys::CALL, keys::EXPECT, keys::MEMORY, &["parametrize", "weight"]].concat()),
        value in prop::sample::select(&[
            "1", "-1", "1e999", "nan", "''", "'x'", "'$'", "'é/..'", "true", "false", "[]", "[[]]", "['x', 1]", "{}",
            "{ args = 1 }", "{ reference = [] }", "{ samples = [] }", "{ count = 0 }", "12:00:00", "99999999999999999999",
        ]),
    ) {
        let judged = if key == "expected_stdout" { "" } else { "expected_stdout = ''" };
        let spec = parse(&format!("{META}[[cases]]\nname = 'a'\n{key} = {value}\n{judged}"));
        prop_assert!(!spec.mistakes.is_empty() || spec.item.unwrap().units.len() == 1);
    }
}
