//! Keeps the join index current, by evaluating each candidate's side of its joins.

use super::joins::{Bucket, Joins};
use super::scope::{Inputs, Scope};
use crate::ir::{Others, RuleSet};
use crate::object::{Object, Value};

impl Joins {
    /// Adds `object`, which has its defaults, to each `all` that `wants` it. Returns the buckets that changed.
    pub fn insert(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let buckets = buckets_of(rules, object, wants);
        for bucket in &buckets {
            self.add_to(bucket, object);
        }
        buckets
    }

    /// Removes `object`, as it was inserted. Returns the buckets that changed.
    pub fn remove(&mut self, rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
        let buckets = buckets_of(rules, object, wants);
        for bucket in &buckets {
            self.remove_from(bucket, object);
        }
        buckets
    }
}

fn buckets_of(rules: &RuleSet, object: &Object, wants: impl Fn(&Others) -> bool) -> Vec<Bucket> {
    let admitting = rules.others().filter(|others| others.selection.admits(object) && wants(others));
    admitting.map(|others| Bucket::new(others, join_key(others, object).as_ref())).collect()
}

/// The candidate's side of the equality join. `None` if there is no join, or that side cannot be evaluated.
fn join_key(others: &Others, candidate: &Object) -> Option<Value> {
    let join = others.join.as_ref()?;
    Scope::new(&[], Inputs::of(&Value::Null)).evaluate_on(&join.theirs, Some(candidate.value())).ok()
}
