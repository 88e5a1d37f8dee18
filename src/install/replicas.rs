//! CEL for an object with another replica count, as a request to its `scale` would leave it.

use std::collections::BTreeSet;

use super::cel::{bind, optional_member, quoted};
use crate::ir::reads::Reads;
use crate::ir::{Rule, RuleSet};
use crate::object::{Path, Segment, Text};
use crate::schema::{KubernetesVersion, Schema};

#[derive(Clone)]
pub struct ReplicasField {
    pub path: Path,

    /// Before Kubernetes 1.33 CEL cannot copy a map, so each field is named. For each map on the path, these are the
    /// fields that its schema declares or that a rule reads.
    named_fields: Option<Vec<BTreeSet<Text>>>,
}

impl ReplicasField {
    /// `None` if the kind has no scale subresource.
    pub fn of(schema: &Schema, rules: &RuleSet, kubernetes: KubernetesVersion) -> Option<ReplicasField> {
        let path = schema.replicas_path()?;
        if kubernetes >= KubernetesVersion::V1_33 {
            return Some(ReplicasField { path, named_fields: None });
        }
        let mut read = Reads::of(rules.waivers.iter().filter_map(|waiver| waiver.selection.filter.as_ref()), &[]).this;
        let of_kind = |rule: &&Rule| rule.selection.kinds.iter().any(|kind| kind.matches_kind(&schema.kind));
        for rule in rules.rules.iter().filter(of_kind) {
            read.add(&Reads::of_rule(rule).this);
        }
        let read = read.ends();
        let fields_at = |depth: usize| {
            let holder = &path.0[..depth];
            let declared = schema.shape().at(holder).into_iter().flat_map(|shape| shape.declared_fields());
            let below = read.iter().filter_map(|end| end.0.strip_prefix(holder)?.first()?.as_field());
            declared.map(|(name, _)| name.clone()).chain(below.map(Text::from)).collect()
        };
        Some(ReplicasField { named_fields: Some((0..path.0.len()).map(fields_at).collect()), path })
    }

    /// The map `object`, with `count` in this field.
    pub fn set_in(&self, object: &str, count: &str) -> String {
        self.set_below(object, 0, count)
    }

    fn set_below(&self, holder: &str, depth: usize, count: &str) -> String {
        let Some(Segment::Field(name)) = self.path.0.get(depth) else { return count.into() };
        let map = format!("m{depth}");
        let inner = self.set_below(&format!("{}.orValue(dyn({{}}))", optional_member(&map, name)), depth + 1, count);
        let key = quoted(name);
        let copy = match &self.named_fields {
            None => format!(
                "({map}.filter(f, f != {key}) + [{key}]).transformMapEntry(i, f, {{f: f == {key} ? dyn({inner}) : {map}[f]}})"
            ),
            Some(fields) => {
                let others = fields[depth].iter().filter(|field| *field != name);
                let entries: String =
                    others.map(|field| format!(", ?{}: {}", quoted(field), optional_member(&map, field))).collect();
                format!("{{{key}: dyn({inner}){entries}}}")
            }
        };
        bind(&map, &format!("dyn({holder})"), &format!("dyn({copy})"))
    }
}
