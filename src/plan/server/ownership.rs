//! Who owns which fields of a live object.

use super::fields::Fields;
use crate::object::{Object, Text, Value, marks, secret, value};
use crate::schema::Shape;

pub const MANAGER: &str = "kmolt";
/// Marks have their own manager, or the next apply would remove them.
pub const MARK_MANAGER: &str = "kmolt-marks";

/// The manager of one rule's `set`s.
pub fn rule_manager(rule: &str) -> String {
    format!("kmolt-rule-{rule}")
}

/// Managers whose fields count as applied earlier.
const DEPLOYERS: [&str; 5] = [MANAGER, "kubectl", "kubectl-client-side-apply", "kubectl-create", "helm"];

/// Helm adds these to what a chart renders. They stay Helm's, so that their absence from a manifest is no change.
const HELM_MARKS: [[&str; 3]; 3] = [
    ["metadata", "labels", "app.kubernetes.io/managed-by"],
    ["metadata", "annotations", "meta.helm.sh/release-name"],
    ["metadata", "annotations", "meta.helm.sh/release-namespace"],
];

#[derive(Clone, Debug)]
pub struct Owner {
    /// The `managedFields` entry.
    entry: Value,
    pub fields: Fields,
}

impl Owner {
    pub fn applier(manager: &str, api_version: &str, fields: Fields) -> Owner {
        Owner {
            entry: value!({"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}),
            fields,
        }
    }

    pub fn status_writer(manager: &str, api_version: &str, fields: Fields) -> Owner {
        let mut owner = Owner::applier(manager, api_version, fields);
        owner.entry.set_at(&["operation"], "Update");
        owner.entry.set_at(&["subresource"], "status");
        owner
    }

    pub fn manager(&self) -> &str {
        self.entry.str_at(&["manager"]).unwrap_or_default()
    }

    pub fn subresource(&self) -> &str {
        self.entry.str_at(&["subresource"]).unwrap_or_default()
    }

    fn is_apply_by(&self, manager: &str) -> bool {
        self.manager() == manager && self.entry.str_at(&["operation"]) == Some("Apply")
    }

    /// Whether a field may be taken from this owner without `--force-conflicts`.
    pub fn can_be_overruled(&self) -> bool {
        [MARK_MANAGER, "before-first-apply"].contains(&self.manager())
    }

    pub fn with_fields(&self, fields: Fields) -> Owner {
        Owner { entry: self.entry.clone(), fields }
    }
}

pub fn owners_of(live: &Object) -> Vec<Owner> {
    let entries = live.value().items_at(&["metadata", "managedFields"]).iter();
    entries
        .map(|entry| Owner {
            entry: entry.clone(),
            fields: entry.get("fieldsV1").map(Fields::parse).unwrap_or_default(),
        })
        .collect()
}

/// The value of `metadata.managedFields`.
pub fn managed_fields<'o>(owners: impl IntoIterator<Item = &'o Owner>) -> Value {
    let entry = |owner: &Owner| {
        let mut entry = owner.entry.clone();
        entry.set_at(&["fieldsV1"], owner.fields.to_value());
        entry
    };
    owners.into_iter().filter(|owner| !owner.fields.is_empty()).map(entry).collect()
}

#[derive(Debug, Default)]
pub struct Ownership {
    /// What was applied earlier.
    pub ours: Fields,
    pub others: Vec<Owner>,
    /// The server does not yet know `ours` as one apply of ours.
    pub needs_takeover: bool,
    /// Nothing says what was applied earlier.
    pub is_untracked: bool,
}

impl Ownership {
    /// As `kmolt apply` sees it.
    pub fn of(live: &Object, shape: Shape<'_>) -> Ownership {
        let owners = owners_of(live);
        // Marks and `set`s give an object `managedFields` that say nothing about the rest of it.
        let is_tracked =
            owners.iter().any(|owner| owner.subresource().is_empty() && !owner.manager().starts_with("kmolt-"));
        let mut ownership = Ownership::default();
        for owner in owners {
            ownership.add_owner(owner);
        }
        if live.uid().is_none() || !is_tracked {
            ownership.add_earlier_manifest(live, shape);
        }
        // The server records `stringData` as applied, though it stores only `data`.
        if secret::is_secret(live.value())
            && let Some(plain) = ownership.ours.children.remove("f:stringData")
        {
            ownership.ours.children.entry("f:data".into()).or_default().add(plain);
            ownership.needs_takeover = true;
        }
        ownership
    }

    fn add_owner(&mut self, mut owner: Owner) {
        if !DEPLOYERS.contains(&owner.manager()) || !owner.subresource().is_empty() {
            self.others.push(owner);
            return;
        }
        if owner.manager() == "helm" {
            let mut kept = Fields::default();
            for mark in &HELM_MARKS {
                kept.add(owner.fields.take(mark));
            }
            self.others.push(owner.with_fields(kept));
        }
        self.needs_takeover |= !owner.is_apply_by(MANAGER) && !owner.fields.is_empty();
        self.ours.add(owner.fields);
    }

    /// An object with no UID is itself an earlier manifest. Another may have one in kubectl's annotation.
    fn add_earlier_manifest(&mut self, live: &Object, shape: Shape<'_>) {
        let earlier: Option<Value> = match live.uid() {
            None => Some(live.value().clone()),
            Some(_) => live.annotation(marks::LAST_APPLIED).and_then(|json| serde_json::from_str(json).ok()),
        };
        self.is_untracked = earlier.is_none();
        self.needs_takeover = earlier.is_some();
        self.ours.add(Fields::of_object(&marks::content(&earlier.unwrap_or_default().without_nulls()), shape));
    }

    /// As the manager of one rule's `set`s sees it.
    pub fn of_rule(live: &Object, manager: &str) -> Ownership {
        let (ours, others): (Vec<Owner>, Vec<Owner>) =
            owners_of(live).into_iter().partition(|owner| owner.is_apply_by(manager));
        Ownership {
            ours: ours.into_iter().next().map(|owner| owner.fields).unwrap_or_default(),
            others,
            ..Ownership::default()
        }
    }

    /// Whoever set `spec.replicas` through the scale subresource.
    pub fn autoscaler(&self) -> Option<&Owner> {
        self.others
            .iter()
            .find(|owner| owner.subresource() == "scale" && owner.fields.at(&["spec", "replicas"]).is_some())
    }

    /// `managedFields` once `applier` has applied, taking the fields at `taken` from whoever had them.
    pub fn after(&self, applier: &Owner, taken: &[&[Text]]) -> Value {
        let mut others = self.others.clone();
        for owner in &mut others {
            for keys in taken {
                owner.fields.take_keys(keys);
            }
        }
        managed_fields(others.iter().chain([applier]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A live object whose managers each own one key of `section`.
    fn ownership(kind: &str, section: &str, managers: &[(&str, &str, &str)]) -> Ownership {
        let entry = |(manager, operation, key): &(&str, &str, &str)| value!({"manager": manager, "operation": operation, "fieldsV1": {format!("f:{section}"): {format!("f:{key}"): {}}}});
        let metadata = value!({"uid": "1", "managedFields": managers.iter().map(entry).collect::<Value>()});
        Ownership::of(
            &Object::new(value!({"apiVersion": "v1", "kind": kind, "metadata": metadata}), None),
            Shape::any(),
        )
    }

    fn our_keys(ownership: &Ownership) -> Vec<String> {
        ownership
            .ours
            .at(&["data"])
            .map_or(Vec::new(), |data| data.named_ends().iter().map(ToString::to_string).collect())
    }

    #[test]
    fn our_own_apply_needs_no_takeover() {
        let ownership = ownership("ConfigMap", "data", &[("kmolt", "Apply", "a"), ("operator", "Update", "b")]);
        assert_eq!(our_keys(&ownership), ["a"]);
        assert_eq!(ownership.others.iter().map(Owner::manager).collect::<Vec<_>>(), ["operator"]);
        assert!(!ownership.needs_takeover && !ownership.is_untracked);
    }

    #[test]
    fn what_other_deployers_applied_is_taken_over() {
        let ownership = ownership("ConfigMap", "data", &[("kubectl", "Apply", "a"), ("helm", "Update", "b")]);
        assert_eq!(our_keys(&ownership), ["a", "b"]);
        assert!(ownership.needs_takeover);
    }

    #[test]
    fn marks_alone_leave_an_object_untracked() {
        assert!(ownership("ConfigMap", "metadata", &[(MARK_MANAGER, "Update", "labels")]).is_untracked);
    }

    #[test]
    fn applied_string_data_counts_as_data() {
        assert_eq!(our_keys(&ownership("Secret", "stringData", &[("kmolt", "Apply", "a")])), ["a"]);
    }

    #[test]
    fn taken_fields_leave_their_owner() {
        let ownership = ownership("ConfigMap", "data", &[("operator", "Update", "b")]);
        let applier = Owner::applier(MANAGER, "v1", Fields::of(&value!({"data": {"b": "x"}}), Shape::any()));
        let managers = ownership.after(&applier, &[&["f:data".into(), "f:b".into()]]);
        let names: Vec<_> = managers.items_at(&[]).iter().map(|entry| entry.str_at(&["manager"])).collect();
        assert_eq!(names, [Some(MANAGER)]);
    }
}
