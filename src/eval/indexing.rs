//! Keeps the join index current, by evaluating each candidate's side of its joins.

use super::buckets::Bucket;
use super::joins::Joins;
use super::scope::{Inputs, Scope};
use crate::ir::{Expr, Others, RuleSet};
use crate::object::{Object, Value};

impl Joins {
    /// Adds `object`, which has its defaults, to each `all` that `wants` it. Returns the buckets that changed.
    pub fn insert(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let mut changed = Vec::new();
        for (others, bucket) in buckets_of(rules, object, wants) {
            self.add_to(&bucket, object);
            changed.extend(bucket.and_wider(others));
        }
        changed
    }

    /// Removes `object`, as it was inserted. Returns the buckets that changed.
    pub fn remove(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let mut changed = Vec::new();
        for (others, bucket) in buckets_of(rules, object, wants) {
            self.remove_from(&bucket, object);
            changed.extend(bucket.and_wider(others));
        }
        changed
    }
}

fn buckets_of<'r>(rules: &'r RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<(&'r Others, Bucket)> {
    let mut buckets = Vec::new();
    for others in rules.others().filter(|others| others.selection.admits(object) && wants(others)) {
        buckets.extend(places_of(others, object).into_iter().map(|bucket| (others, bucket)));
    }
    buckets
}

fn places_of(others: &Others, candidate: &Object) -> Vec<Bucket> {
    let Some(join) = &others.join else { return vec![Bucket::unkeyed(others)] };
    let evaluate =
        |part: &Expr| Scope::new(&[], Inputs::of(&Value::Null)).evaluate_on(part, Some(candidate.value())).ok();
    if let Some(buckets) = evaluate(&join.theirs).and_then(|theirs| Bucket::filed_under(others, &theirs)) {
        return buckets;
    }
    // Every object reads the candidates that have no key, so one that no object can select is left out.
    let is_ruled_out = join.guards.iter().any(|guard| evaluate(guard) == Some(Value::Bool(false)));
    if is_ruled_out { Vec::new() } else { vec![Bucket::unkeyed(others)] }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::compile::{NoImports, compile};
    use crate::object::{arbitrary, value};
    use crate::schema::{Catalog, KubernetesVersion};
    use crate::source::Source;

    const JOINS: [&str; 9] = [
        "self.a in it.a",
        "it.a in self.a",
        "has(it.a) && self.a in it.a",
        "it.a.startsWith(self.a)",
        "it.a.endsWith(self.a)",
        "it.a.exists(x, x == self.a)",
        "it.a.exists(x, x != 1 && self.a == x.k)",
        "self.a.exists(x, x.k == it.a)",
        "it.a.exists(index, x, x == self.a)",
    ];

    /// For each join a rule whose first `let` is indexed, and whose second is the same with no index.
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| {
        let rule = |(number, join)| {
            let all = "all example.com/Thing where";
            format!(
                "rule r{number} for example.com/Thing {{\nlet a = {all} {join}\nlet b = {all} ({join}) || false\nassert a == b else warn }}\n"
            )
        };
        let source = Source::new("rules", JOINS.iter().enumerate().map(rule).collect::<String>());
        let catalog = Catalog::new(KubernetesVersion::NEWEST);
        compile(&[source], &NoImports, &catalog, &[], Default::default()).checked().unwrap().rules
    });

    /// The field `a`: absent, or of any type.
    fn field() -> impl Strategy<Value = Option<Value>> {
        let scalar = prop_oneof![4 => "[xé]{0,2}".prop_map(Value::from), 1 => (0..2_i64).prop_map(Value::Int)];
        let item = prop_oneof![scalar.clone(), scalar.clone().prop_map(|key| value!({"k": key}))];
        let long = "(xé){33}[xé]?".prop_map(Value::from);
        let map = Just(value!({"x": 1}));
        proptest::option::weighted(
            0.9,
            prop_oneof![4 => scalar, 4 => vec(item, 0..3).prop_map(Value::from), 1 => long, 1 => map],
        )
    }

    fn thing(name: &str, field: Option<Value>) -> Object {
        let mut value = value!({"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": name}});
        if let Some(field) = field {
            value.set_at(&["a"], field);
        }
        Object::new(value, None)
    }

    #[test]
    fn each_form_is_indexed() {
        for rule in &RULES.rules {
            let is_indexed: Vec<bool> = rule.others().map(|others| others.join.is_some()).collect();
            assert_eq!(is_indexed, [true, false], "{}", rule.name);
        }
    }

    #[test]
    fn a_change_wakes_only_the_objects_that_it_concerns() {
        let reader = thing("reader", Some("web-".into()));
        let mut joins = Joins::default();
        let scope = Scope::new(&RULES.rules[3].lets, Inputs { joins: Some(&joins), ..Inputs::of(reader.value()) });
        scope.named(0).unwrap();
        let read = scope.into_buckets();
        let mut wakes = |text: &str| {
            let changed = joins.insert(&RULES, &thing("candidate", Some(text.into())), |_| true);
            changed.iter().any(|bucket| read.contains(bucket))
        };
        assert_eq!(["web-1", "web-", "web", "db-1"].map(&mut wakes), [true, true, false, false]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, ..arbitrary::config() })]

        #[test]
        fn an_index_changes_no_result_and_misses_no_change(ours in field(), theirs in field()) {
            let reader = thing("reader", ours);
            let mut joins = Joins::default();
            let changed = joins.insert(&RULES, &thing("candidate", theirs), |_| true);
            for rule in &RULES.rules {
                let inputs = Inputs { joins: Some(&joins), ..Inputs::of(reader.value()) };
                let scope = Scope::new(&rule.lets, inputs);
                let indexed = scope.named(0).ok();
                prop_assert_eq!(&indexed, &Scope::new(&rule.lets, inputs).named(1).ok(), "{}", rule.name);
                if indexed != Some(Vec::new().into()) {
                    prop_assert!(scope.into_buckets().iter().any(|bucket| changed.contains(bucket)), "{}", rule.name);
                }
            }
        }
    }
}
