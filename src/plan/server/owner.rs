//! The entries of `managedFields`.

use jiff::Timestamp;

use super::fields::Fields;
use crate::object::{Object, Value, marks, value};

pub const MANAGER: &str = "kmolt";
/// Marks have their own manager, or the next apply would remove them.
pub const MARK_MANAGER: &str = "kmolt-marks";
/// Enlarges the claims of a StatefulSet.
pub const CLAIM_MANAGER: &str = "kmolt-claims";
/// Holds the inherited fields that were nobody's, so that no apply removes them.
const INHERITED_MANAGER: &str = "kmolt-inherited";
const UNKNOWN_MANAGER: &str = "before-first-apply";
pub const RULE_MANAGER_PREFIX: &str = "kmolt-rule-";

/// The manager of one rule's `set`s.
pub fn rule_manager(rule: &str) -> String {
    format!("{RULE_MANAGER_PREFIX}{rule}")
}

/// Managers whose fields count as applied earlier.
const DEPLOYERS: [&str; 5] = [MANAGER, "kubectl", "kubectl-client-side-apply", "kubectl-create", "helm"];

#[derive(Clone, Debug)]
pub struct Owner {
    /// The `managedFields` entry.
    entry: Value,
    pub fields: Fields,
}

impl Owner {
    pub fn of_entry(entry: &Value) -> Owner {
        Owner { entry: entry.clone(), fields: entry.get("fieldsV1").map(Fields::parse).unwrap_or_default() }
    }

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

    pub fn of_inherited(api_version: &str, fields: Fields) -> Owner {
        Owner::applier(INHERITED_MANAGER, api_version, fields)
    }

    /// The same fields, under the name that the server gives to a writer that it does not know.
    pub fn made_anonymous(mut self) -> Owner {
        self.entry.set_at(&["manager"], UNKNOWN_MANAGER);
        self.entry.set_at(&["operation"], "Update");
        self
    }

    pub fn manager(&self) -> &str {
        self.entry.str_at(&["manager"]).unwrap_or_default()
    }

    pub fn subresource(&self) -> &str {
        self.entry.str_at(&["subresource"]).unwrap_or_default()
    }

    /// When it last changed the object, by the server's clock.
    pub fn time(&self) -> Option<Timestamp> {
        self.entry.str_at(&["time"])?.parse().ok()
    }

    pub fn is_apply_by(&self, manager: &str) -> bool {
        self.manager() == manager && self.entry.str_at(&["operation"]) == Some("Apply")
    }

    pub fn is_deployer(&self) -> bool {
        DEPLOYERS.contains(&self.manager()) && self.subresource().is_empty()
    }

    /// Whether it may have made the object from a backup, and so own what many writers once did.
    pub fn is_restore(&self) -> bool {
        ["kubectl-create", UNKNOWN_MANAGER].contains(&self.manager()) || self.manager().starts_with("velero")
    }

    /// Whether a field may be taken from this owner without `--force-conflicts`.
    pub fn can_be_overruled(&self) -> bool {
        [MARK_MANAGER, INHERITED_MANAGER, UNKNOWN_MANAGER].contains(&self.manager())
    }

    /// The server records `stringData` as applied, though it stores only `data`.
    pub fn has_key(&self, section: &str, key: &str) -> bool {
        self.fields.at(&[section, key]).is_some()
            || (section == "data" && self.fields.at(&["stringData", key]).is_some())
    }

    pub fn with_fields(&self, fields: Fields) -> Owner {
        Owner { entry: self.entry.clone(), fields }
    }

    /// The server keeps one entry for each manager, operation and subresource.
    pub fn add_to(self, owners: &mut Vec<Owner>) {
        let is_same = |other: &&mut Owner| {
            ["manager", "operation", "subresource"].iter().all(|field| self.entry.get(field) == other.entry.get(field))
        };
        match owners.iter_mut().find(is_same) {
            Some(same) => same.fields.add(self.fields),
            None => owners.push(self),
        }
    }

    pub fn to_entry(&self) -> Value {
        let mut entry = self.entry.clone();
        entry.set_at(&["fieldsV1"], self.fields.to_value());
        entry
    }
}

/// kmolt creates an object with the fields that it inherits, so the server takes them for kmolt's until they are given
/// back. Here they are their earlier owners' at once.
pub fn owners_of(live: &Object) -> Vec<Owner> {
    let mut owners: Vec<Owner> =
        live.value().items_at(&["metadata", "managedFields"]).iter().map(Owner::of_entry).collect();
    let earlier: Vec<Value> =
        live.mark(marks::INHERITED).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    for earlier in earlier.iter().map(Owner::of_entry) {
        let mut fields = Fields::default();
        for ours in owners.iter_mut().filter(|owner| owner.manager() == MANAGER) {
            fields.add(ours.fields.take_common(&earlier.fields));
        }
        earlier.with_fields(fields).add_to(&mut owners);
    }
    owners
}

/// The value of `metadata.managedFields`.
pub fn managed_fields<'o>(owners: impl IntoIterator<Item = &'o Owner>) -> Value {
    owners.into_iter().filter(|owner| !owner.fields.is_empty()).map(Owner::to_entry).collect()
}
