//! What `uninstall` may delete, and whether users have put anything into its Namespace or its CRD.

use super::obstacle::{HeldBy, Obstacle};
use super::provenance::has_own_owner_mark;
use crate::object::{Object, marks};
use crate::plan::model::World;
use crate::wording::counted;

pub const INSTALL_NAMESPACE: &str = "kmolt-system";
/// The owner mark by which an upgrade and `uninstall` find what was installed.
pub const INSTALL_OWNER: &str = "kmolt-install";

/// Whether it is a Lease or a report that an evaluator wrote.
pub fn is_written_by_evaluator(object: &Object) -> bool {
    let has_our_name = object.name() == "kmolt" || object.name().starts_with("kmolt-");
    let is_our_lease = object.kind().is("coordination.k8s.io", "Lease") && object.namespace() == INSTALL_NAMESPACE;
    let is_our_report =
        object.kind().kind.ends_with("Report") && object.value().str_at(&marks::MANAGED_BY) == Some("kmolt");
    has_our_name && (is_our_lease || is_our_report) && object.mark(marks::RECREATION).is_none()
}

pub fn is_installed(object: &Object) -> bool {
    is_written_by_evaluator(object) || (object.mark(marks::OWNER) == Some(INSTALL_OWNER) && has_own_owner_mark(object))
}

fn is_made_by_kubernetes(object: &Object) -> bool {
    let is_automatic = matches!(
        (object.kind().kind.as_str(), object.name()),
        ("Event", _) | ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    );
    // Endpoints have the labels of their Service, and no owner reference.
    let is_dependent = object.owners().next().is_some() || object.kind().is("", "Endpoints");
    is_automatic || (is_dependent && object.label("app.kubernetes.io/name") == Some("kmolt"))
}

/// `goes` says whether an installed object is deleted too.
pub fn foreign_contents(world: &World, container: &Object, goes: impl Fn(&Object) -> bool) -> Option<Obstacle> {
    let objects = &world.evidence().objects;
    if container.kind().is_crd() {
        let kind = container.defined_kind();
        let count = objects.of_kind(&kind, None).count();
        let help = "to delete one that has `deletionPolicy: Delete`, first remove its finalizer";
        return (count > 0).then(|| {
            Obstacle::new(HeldBy::Data, format!("deleting it would delete {}", counted(count, &kind.kind)), help)
        });
    }
    let mut inside = objects.iter().filter(|object| object.namespace() == container.name());
    let staying = inside.find(|object| !is_made_by_kubernetes(object) && !object.is_terminating() && !goes(object))?;
    let why = if is_installed(staying) { "stays" } else { "`install` did not make" };
    Some(Obstacle::new(HeldBy::Data, format!("it holds {}, which {why}", staying.key()), "move or delete that first"))
}
