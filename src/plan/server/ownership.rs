//! Who owns which fields of a live object.

use super::fields::Fields;
use super::owner::{MANAGER, Owner, managed_fields, owners_of};
use super::takeover::{keeper, last_applied, take_kept_fields};
use crate::object::{Object, Text, Value, marks, secret};
use crate::schema::Shape;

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
    /// As `kmolt apply` sees it, when it applies `body`.
    pub fn of(live: &Object, body: &Value, shape: Shape<'_>) -> Ownership {
        let owners = owners_of(live);
        // Marks and `set`s give an object `managedFields` that say nothing about the rest of it.
        let is_tracked =
            owners.iter().any(|owner| owner.subresource().is_empty() && !owner.manager().starts_with("kmolt-"));
        let mut ownership = Ownership { needs_takeover: live.mark(marks::INHERITED).is_some(), ..Ownership::default() };
        for owner in owners {
            ownership.add_owner(owner, live, body);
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

    fn add_owner(&mut self, mut owner: Owner, live: &Object, body: &Value) {
        if !owner.is_deployer() {
            owner.add_to(&mut self.others);
            return;
        }
        if owner.manager() != MANAGER {
            let kept = take_kept_fields(&mut owner, live, body);
            if !kept.is_empty() {
                keeper(&owner, live, kept).add_to(&mut self.others);
            }
        }
        self.needs_takeover |= !owner.is_apply_by(MANAGER) && !owner.fields.is_empty();
        self.ours.add(owner.fields);
    }

    /// An object with no UID is itself an earlier manifest. Another may have one in kubectl's annotation.
    fn add_earlier_manifest(&mut self, live: &Object, shape: Shape<'_>) {
        let mut earlier = if live.uid().is_none() { Some(live.value().clone()) } else { last_applied(live) };
        // kubectl removes no key that was dropped from `stringData`.
        if let Some(earlier) = &mut earlier
            && live.uid().is_some()
        {
            earlier.remove_at(&["stringData"]);
        }
        self.is_untracked = earlier.is_none();
        self.needs_takeover = earlier.is_some();
        self.ours.add(Fields::of_object(&marks::content(&earlier.unwrap_or_default().without_nulls()), shape));
    }

    /// Counts the field at `place` as applied earlier, if another deployer has kept it.
    pub fn take_over(&mut self, place: &[&str]) {
        for owner in self.others.iter_mut().filter(|owner| owner.is_deployer() || owner.is_restore()) {
            self.ours.add(owner.fields.take(place));
        }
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
    use crate::object::value;
    use crate::plan::server::MARK_MANAGER;

    /// A live object whose managers each own one key of `section`.
    fn ownership(kind: &str, section: &str, managers: &[(&str, &str, &str)]) -> Ownership {
        let entry = |(manager, operation, key): &(&str, &str, &str)| value!({"manager": manager, "operation": operation, "fieldsV1": {format!("f:{section}"): {format!("f:{key}"): {}}}});
        let metadata = value!({"uid": "1", "managedFields": managers.iter().map(entry).collect::<Value>()});
        let data = value!({"a": "", "b": ""});
        let live = Object::new(value!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data}), None);
        Ownership::of(&live, &value!({"data": {"b": ""}}), Shape::any())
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
    fn keys_that_kubectl_would_keep_stay_with_their_writer() {
        for (section, manager, operation) in
            [("data", "kubectl-create", "Update"), ("data", "helm", "Update"), ("stringData", "kubectl", "Apply")]
        {
            let ownership = ownership("Secret", section, &[(manager, operation, "a")]);
            assert_eq!(our_keys(&ownership), [""; 0], "{manager}");
            assert!(ownership.others[0].has_key("data", "a"));
        }
    }

    #[test]
    fn inherited_fields_are_their_earlier_owners_before_they_are_given_back() {
        let earlier =
            value!([{"manager": "operator", "operation": "Update", "fieldsV1": {"f:data": {"f:b": {}, "f:gone": {}}}}]);
        let ours = value!({"manager": "kmolt", "operation": "Apply", "fieldsV1": {"f:data": {"f:a": {}, "f:b": {}}}});
        let metadata =
            value!({"uid": "1", "annotations": {marks::INHERITED: earlier.to_string()}, "managedFields": [ours]});
        let ownership = Ownership::of(&Object::new(value!({"metadata": metadata}), None), &Value::Null, Shape::any());
        assert_eq!(our_keys(&ownership), ["a"]);
        assert_eq!(ownership.others[0].fields.to_value(), value!({"f:data": {"f:b": {}}}));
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
