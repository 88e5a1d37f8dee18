//! Whether kmolt's marks were written on the object that has them, or were copied there.
//!
//! The proof is `kmolt.dev/identity`. It holds the kind, namespace and name, which a restore keeps and a copy does not.
//! Marks from an earlier release or from `render` have none, and are judged by who wrote them.

use crate::object::{Object, marks};
use crate::plan::server::{MANAGER, MARK_MANAGER, owners_of};

/// Labels and annotations that say that an object is a copy: by Reflector, kubernetes-replicator, Config Syncer,
/// Kyverno and Cluster API.
const COPIERS: [&str; 5] = [
    "reflector.v1.k8s.emberstack.com/reflects",
    "replicator.v1.mittwald.de/replicated-at",
    "kubed.appscode.com/origin",
    "generate.kyverno.io/policy-name",
    "cluster.x-k8s.io/cloned-from-name",
];

/// The object that the marks were written on, if that is another.
pub fn written_on_another(object: &Object) -> Option<&str> {
    object.mark(marks::IDENTITY).filter(|identity| *identity != object.key().identity())
}

/// Why the marks of `object` are taken for copies, as a clause. `None` if they are its own.
pub fn why_copied(object: &Object) -> Option<String> {
    if let Some(original) = written_on_another(object) {
        return Some(format!("its `kmolt.dev/` marks were copied from `{original}`"));
    }
    if object.mark(marks::IDENTITY).is_some() {
        return None;
    }
    let sign = COPIERS.iter().find(|key| object.annotation(key).or(object.label(key)).is_some())?;
    Some(format!("`{sign}` says that it is a copy, `kmolt.dev/` marks included"))
}

/// Whether the owner label is the object's own.
pub fn has_own_owner_mark(object: &Object) -> bool {
    why_copied(object).is_none() && (object.mark(marks::IDENTITY).is_some() || is_owner_mark_by_kmolt(object))
}

/// Controllers copy labels, as from a Service to its Endpoints, and `managedFields` shows that.
pub fn is_owner_mark_by_kmolt(object: &Object) -> bool {
    if object.value().at(&["metadata", "managedFields"]).is_none() {
        return !object.has_controller();
    }
    let mut writers = owners_of(object);
    writers.retain(|writer| writer.fields.at(&marks::place(marks::OWNER)).is_some());
    writers.is_empty() || writers.iter().any(|writer| [MANAGER, MARK_MANAGER].contains(&writer.manager()))
}

/// Whether all of its marks would allow a deletion.
pub fn has_own_marks(object: &Object) -> bool {
    if object.mark(marks::OWNER).is_some() { has_own_owner_mark(object) } else { why_copied(object).is_none() }
}

/// A copy has the consent that was given for its original.
pub fn has_consent(object: &Object) -> bool {
    object.is_deletion_allowed() && written_on_another(object).is_none()
}
