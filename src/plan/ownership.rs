//! Who owns which fields of a live object.

use super::fields::Fields;
use crate::object::{Object, Text, Value, marks, secret, value};
use crate::schema::Shape;

pub const MANAGER: &str = "kmolt";
/// Marks have their own manager, or the next apply would remove them.
pub const MARK_MANAGER: &str = "kmolt-marks";
pub const RULE_MANAGER_PREFIX: &str = "kmolt-rule-";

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

    /// Whether taking a field from this owner needs nobody's leave.
    pub fn yields(&self) -> bool {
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
    pub blind: bool,
}

impl Ownership {
    /// As `kmolt apply` sees it.
    pub fn of(live: &Object, shape: Shape<'_>) -> Ownership {
        let mut ownership = Ownership::default();
        let owners = owners_of(live);
        let is_tracked = !owners.is_empty()
            && owners.iter().any(|owner| owner.subresource().is_empty() && !owner.manager().starts_with("kmolt-"));
        for mut owner in owners {
            if !DEPLOYERS.contains(&owner.manager()) || !owner.subresource().is_empty() {
                ownership.others.push(owner);
                continue;
            }
            if owner.manager() == "helm" {
                let mut kept = Fields::default();
                HELM_MARKS.iter().for_each(|mark| kept.add(owner.fields.take(mark)));
                ownership.others.push(owner.with_fields(kept));
            }
            let is_our_apply = owner.manager() == MANAGER && owner.entry.str_at(&["operation"]) == Some("Apply");
            ownership.needs_takeover |= !is_our_apply && !owner.fields.is_empty();
            ownership.ours.add(owner.fields);
        }
        if live.uid().is_none() || !is_tracked {
            let last_applied = live.annotation(marks::LAST_APPLIED).and_then(|json| serde_json::from_str(json).ok());
            let earlier = if live.uid().is_none() { Some(live.value().clone()) } else { last_applied };
            ownership.blind = earlier.is_none();
            ownership.needs_takeover = earlier.is_some();
            ownership.ours.add(Fields::of_object(&marks::content(&earlier.unwrap_or_default().without_nulls()), shape));
        }
        if secret::is_secret(live.value())
            && let Some(plain) = ownership.ours.children.remove("f:stringData")
        {
            ownership.ours.children.entry("f:data".into()).or_default().add(plain);
            ownership.needs_takeover = true;
        }
        ownership
    }

    /// As the manager of one rule's `set`s sees it.
    pub fn of_rule(live: &Object, manager: &str) -> Ownership {
        let (ours, others): (Vec<Owner>, Vec<Owner>) = owners_of(live)
            .into_iter()
            .partition(|owner| owner.manager() == manager && owner.entry.str_at(&["operation"]) == Some("Apply"));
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
        for (owner, keys) in (0..others.len()).flat_map(|owner| taken.iter().map(move |keys| (owner, keys))) {
            others[owner].fields.take_keys(keys);
        }
        managed_fields(others.iter().chain([applier]))
    }
}
