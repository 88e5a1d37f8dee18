//! What an upgrade of a CRD does to the objects that exist.

use std::collections::BTreeMap;

use crate::object::Value;
use crate::wording::{counted, listed};

const UPPER_BOUNDS: [&str; 4] = ["maximum", "maxLength", "maxItems", "maxProperties"];
const LOWER_BOUNDS: [&str; 4] = ["minimum", "minLength", "minItems", "minProperties"];
/// A new value for one of these may refuse, or change the meaning of, what is stored.
const RESTRICTIONS: [&str; 10] = [
    "type",
    "pattern",
    "format",
    "multipleOf",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "uniqueItems",
    "default",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
];
const ALTERNATIVES: [&str; 4] = ["allOf", "anyOf", "oneOf", "not"];
/// What is stored may need one of these to be true.
const ALLOWANCES: [&str; 3] = ["nullable", "x-kubernetes-preserve-unknown-fields", "x-kubernetes-int-or-string"];
const MOST_VALUES: usize = 4;

#[derive(Default)]
pub struct CrdUpgrade {
    /// What may refuse or lose something that is stored, or that a manifest has.
    pub risks: Vec<String>,
    /// The rest, which is harmless.
    pub remarks: Vec<String>,
}

/// Sums up the change to `spec.versions`.
pub fn crd_upgrade(old: &Value, new: &Value) -> CrdUpgrade {
    let old_versions = versions(old);
    let new_versions = versions(new);
    let mut upgrade = CrdUpgrade::default();
    for name in old_versions.keys().filter(|name| !new_versions.contains_key(*name)) {
        upgrade.risks.push(format!("{name} is removed"));
    }
    for (name, version) in new_versions {
        let earlier = old_versions.get(name);
        let was = |flag| earlier.is_some_and(|earlier| earlier.is_true_at(&[flag]));
        if version.is_true_at(&["storage"]) && !was("storage") {
            upgrade.risks.push(format!("{name} becomes the storage version; objects move to it as they are written"));
        }
        if !version.is_true_at(&["served"]) && was("served") {
            upgrade.risks.push(format!("{name} is no longer served"));
        }
        if version.is_true_at(&["deprecated"]) && !was("deprecated") {
            upgrade.remarks.push(format!("{name} is deprecated"));
        }
        match earlier {
            Some(earlier) => compare_version(name, earlier, version, &mut upgrade),
            None => upgrade.remarks.push(format!("{name} is new")),
        }
    }
    upgrade
}

fn versions(crd: &Value) -> BTreeMap<&str, &Value> {
    let all = crd.items_at(&["spec", "versions"]).iter();
    all.map(|version| (version.str_at(&["name"]).unwrap_or_default(), version)).collect()
}

fn compare_version(name: &str, old: &Value, new: &Value, upgrade: &mut CrdUpgrade) {
    for subresource in ["status", "scale"] {
        let place = ["subresources", subresource];
        let what = match (old.at(&place), new.at(&place)) {
            (old, new) if old == new => continue,
            (None, _) => "is added",
            (_, None) => "is removed",
            _ => "changes",
        };
        upgrade.risks.push(format!("{name}: the `{subresource}` subresource {what}"));
    }
    for field in ["additionalPrinterColumns", "selectableFields"] {
        if old.get(field) != new.get(field) {
            upgrade.remarks.push(format!("{name}: `{field}` changes"));
        }
    }
    let schema = ["schema", "openAPIV3Schema"];
    let Some((old, new)) = old.at(&schema).zip(new.at(&schema)).filter(|(old, new)| old != new) else { return };
    let mut walk = SchemaWalk::default();
    walk.compare("", old, new);
    for (effect, fields) in walk.effects {
        upgrade.risks.push(format!("{name}: {effect}: {}", listed(fields, 3, "and")));
    }
    let mut harmless = Vec::new();
    if walk.added > 0 {
        harmless.push(counted(walk.added, "new field"));
    }
    if walk.described > 0 {
        harmless.push(counted(walk.described, "changed description"));
    }
    if walk.relaxed > 0 {
        harmless.push(counted(walk.relaxed, "relaxed constraint"));
    }
    if !harmless.is_empty() {
        upgrade.remarks.push(format!("{name}: {}", harmless.join(", ")));
    }
}

#[derive(Default)]
struct SchemaWalk {
    /// The fields that each effect is on.
    effects: BTreeMap<String, Vec<String>>,
    added: usize,
    described: usize,
    relaxed: usize,
}

impl SchemaWalk {
    fn note(&mut self, effect: impl Into<String>, field: &str) {
        let field = if field.is_empty() { "self" } else { field.trim_start_matches('.') };
        self.effects.entry(effect.into()).or_default().push(field.into());
    }

    fn compare(&mut self, at: &str, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        self.described += usize::from(old.get("description") != new.get("description"));
        self.compare_fields(at, old, new);
        self.compare_bounds(at, old, new);
        self.compare_choices(at, old, new);
        self.compare_rules(at, old, new);
        for keyword in ["items", "additionalProperties"] {
            match (old.get(keyword), new.get(keyword)) {
                (Some(old), Some(new)) => self.compare(&format!("{at}[*]"), old, new),
                (Some(_), None) => self.note(format!("`{keyword}` is removed"), at),
                (None, _) => {}
            }
        }
    }

    fn compare_fields(&mut self, at: &str, old: &Value, new: &Value) {
        let keeps_unknown = new.is_true_at(&["x-kubernetes-preserve-unknown-fields"]);
        for (name, old_field) in old.entries_at(&["properties"]) {
            match new.at(&["properties", name]) {
                Some(new_field) => self.compare(&format!("{at}.{name}"), old_field, new_field),
                None if keeps_unknown => self.relaxed += 1,
                None => self.note("removed, so stored values are dropped", &format!("{at}.{name}")),
            }
        }
        for (name, field) in new.entries_at(&["properties"]) {
            if old.at(&["properties", name]).is_none() {
                self.added += 1;
                if field.get("default").is_some() {
                    self.note("new, with a default that existing objects get", &format!("{at}.{name}"));
                }
            }
        }
        let was_required = old.items_at(&["required"]);
        let required = new.items_at(&["required"]);
        for name in required.iter().filter(|name| !was_required.contains(name)).filter_map(Value::as_str) {
            if new.at(&["properties", name, "default"]).is_none() {
                self.note("newly required", &format!("{at}.{name}"));
            }
        }
        self.relaxed += was_required.iter().filter(|name| !required.contains(name)).count();
    }

    fn compare_bounds(&mut self, at: &str, old: &Value, new: &Value) {
        for keyword in
            UPPER_BOUNDS.into_iter().chain(LOWER_BOUNDS).filter(|keyword| old.get(keyword) != new.get(keyword))
        {
            let bound = |schema: &Value| schema.get(keyword).and_then(Value::as_number);
            match (bound(old), bound(new)) {
                (None, Some(bound)) => self.note(format!("`{keyword}` is now {bound}"), at),
                (Some(earlier), Some(bound)) if (bound < earlier) == UPPER_BOUNDS.contains(&keyword) => {
                    self.note(format!("`{keyword}` is now {bound}, not {earlier}"), at)
                }
                _ => self.relaxed += 1,
            }
        }
        for keyword in RESTRICTIONS.into_iter().filter(|keyword| old.get(keyword) != new.get(keyword)) {
            match new.get(keyword) {
                // That is what a list is anyway.
                Some(value) if *value == "atomic".into() && old.get(keyword).is_none() => {}
                Some(value) => self.note(format!("`{keyword}` is now {value}"), at),
                None if keyword == "default" => self.note("`default` is removed", at),
                None => self.relaxed += 1,
            }
        }
        for keyword in
            ALLOWANCES.into_iter().filter(|keyword| old.is_true_at(&[keyword]) && !new.is_true_at(&[keyword]))
        {
            self.note(format!("`{keyword}` is turned off"), at);
        }
        for keyword in ALTERNATIVES.into_iter().filter(|keyword| old.get(keyword) != new.get(keyword)) {
            match new.get(keyword) {
                Some(_) => self.note(format!("`{keyword}` changes"), at),
                None => self.relaxed += 1,
            }
        }
    }

    fn compare_choices(&mut self, at: &str, old: &Value, new: &Value) {
        let earlier = old.items_at(&["enum"]);
        let choices = new.items_at(&["enum"]);
        let lost: Vec<String> =
            earlier.iter().filter(|value| !choices.contains(value)).map(Value::to_message).collect();
        if earlier.is_empty() && !choices.is_empty() {
            self.note(format!("now only {}", listed(choices.iter().map(Value::to_message), MOST_VALUES, "or")), at);
        } else if !choices.is_empty() && !lost.is_empty() {
            self.note(format!("no longer {}", listed(lost, MOST_VALUES, "or")), at);
        } else if earlier != choices {
            self.relaxed += 1;
        }
    }

    fn compare_rules(&mut self, at: &str, old: &Value, new: &Value) {
        let earlier = validation_rules(old);
        let rules = validation_rules(new);
        for rule in rules.iter().filter(|rule| !earlier.contains(rule)) {
            self.note(format!("must now pass `{rule}`"), at);
        }
        self.relaxed += earlier.len().saturating_sub(rules.len());
    }
}

fn validation_rules(schema: &Value) -> Vec<&str> {
    schema.items_at(&["x-kubernetes-validations"]).iter().filter_map(|entry| entry.str_at(&["rule"])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::value;

    fn crd(spec: Value) -> Value {
        let schema = value!({"openAPIV3Schema": {"properties": {"spec": spec}}});
        value!({"spec": {"versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}]}})
    }

    #[test]
    fn what_narrows_is_a_risk_and_what_widens_is_counted() {
        let old = crd(value!({"description": "a", "properties": {
            "gone": {}, "mode": {"enum": ["a", "b"]}, "size": {"maximum": 9, "minimum": 2}, "name": {"type": "string"},
            "items": {"items": {"properties": {"id": {"type": "string"}}}},
        }}));
        let new = crd(value!({"description": "b", "required": ["name"], "properties": {
            "mode": {"enum": ["a", "c"]}, "size": {"maximum": 5, "minimum": 1}, "name": {"type": "string"}, "extra": {},
            "items": {"items": {"properties": {"id": {"type": "integer"}}}},
        }}));
        let upgrade = crd_upgrade(&old, &new);
        let risks = [
            "v1: `maximum` is now 5, not 9: `spec.size`",
            "v1: `type` is now \"integer\": `spec.items[*].id`",
            "v1: newly required: `spec.name`",
            "v1: no longer `b`: `spec.mode`",
            "v1: removed, so stored values are dropped: `spec.gone`",
        ];
        assert_eq!(upgrade.risks, risks);
        assert_eq!(upgrade.remarks, ["v1: 1 new field, 1 changed description, 1 relaxed constraint"]);
    }

    #[test]
    fn versions_that_come_and_go_are_named() {
        let old = value!({"spec": {"versions": [{"name": "v1", "served": true, "storage": true}, {"name": "v0"}]}});
        let new = value!({"spec": {"versions": [{"name": "v1"}, {"name": "v2", "served": true, "storage": true}]}});
        let upgrade = crd_upgrade(&old, &new);
        assert_eq!(upgrade.risks[..2], ["v0 is removed", "v1 is no longer served"]);
        assert!(upgrade.risks[2].starts_with("v2 becomes the storage version"));
        assert_eq!(upgrade.remarks, ["v2 is new"]);
    }
}
