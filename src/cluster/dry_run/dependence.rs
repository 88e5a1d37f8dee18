//! Which steps of a plan can change the server's answer to another.

use std::collections::HashSet;

use crate::cluster::error::{Cause, ClusterError};
use crate::object::{GroupKind, Path, Value};
use crate::plan::{Action, Step};

/// The writes of a plan that have not been made yet.
pub struct Changes<'c> {
    steps: &'c [Step],
    new_namespaces: HashSet<&'c str>,
    redefined_kinds: HashSet<GroupKind>,
}

impl<'c> Changes<'c> {
    pub fn of(steps: &'c [Step]) -> Changes<'c> {
        let mut changes = Changes { steps, new_namespaces: HashSet::new(), redefined_kinds: HashSet::new() };
        for Step { object, action, .. } in steps {
            if object.kind().is("", "Namespace") && *action == Action::Create {
                changes.new_namespaces.insert(object.name());
            } else if object.kind().is_crd() && matches!(action, Action::Create | Action::Patch) {
                changes.redefined_kinds.insert(object.defined_kind());
            }
        }
        changes
    }

    /// Whether `step` needs a namespace or a schema that is not there yet.
    pub fn precede(&self, step: &Step) -> bool {
        self.new_namespaces.contains(step.object.namespace()) || self.redefined_kinds.contains(step.object.kind())
    }

    pub fn write_quota_in(&self, namespace: &str) -> bool {
        self.steps.iter().any(|step| step.object.kind().is("", "ResourceQuota") && step.object.namespace() == namespace)
    }

    /// Whether the server might take `step` after all, once the steps before it or beside it are taken.
    pub fn may_cure(&self, step: &Step, error: &ClusterError) -> bool {
        self.up_to(step).any(|other| may_cure(other, step, error))
    }

    /// Whether one of those steps writes an object of `kind`, in a namespace where a policy on `step` may look for it.
    pub fn write_params(&self, step: &Step, kind: &GroupKind, reference: &Value) -> bool {
        let namespace = reference.str_at(&["namespace"]).unwrap_or(step.object.namespace());
        self.up_to(step).map(|other| &other.object).any(|object| {
            object.kind() == kind
                && (object.namespace().is_empty() || object.namespace() == namespace)
                && reference.str_at(&["name"]).is_none_or(|name| name == object.name())
        })
    }

    /// The steps on other objects that are taken before `step` or beside it.
    fn up_to(&self, step: &Step) -> impl Iterator<Item = &Step> {
        let is_other = |other: &&Step| other.object.key() != step.object.key() && other.action != Action::Mark;
        self.steps.iter().filter(|other| other.stage <= step.stage).filter(is_other)
    }
}

fn may_cure(other: &Step, step: &Step, error: &ClusterError) -> bool {
    let object = &other.object;
    if other.live.is_none() && error.says_missing(object.name()) {
        return true;
    }
    // The webhook's own workload may be what this plan mends.
    if error.cause == Cause::ServerFailure {
        return error.is_about_webhook_in(object.namespace());
    }
    let namespace = step.object.namespace();
    match (object.kind().group.as_str(), object.kind().kind.as_str()) {
        // Its labels choose the policies and the webhooks.
        ("", "Namespace") => {
            let labels = Path::of(&["metadata", "labels"]);
            object.name() == namespace && other.changes.iter().any(|change| change.path.overlaps(&labels))
        }
        // Only one can be the default.
        ("scheduling.k8s.io", "PriorityClass") => {
            step.object.kind() == object.kind() && error.cause == Cause::Forbidden
        }
        ("", "ResourceQuota" | "LimitRange") => {
            object.namespace() == namespace && matches!(error.cause, Cause::QuotaExceeded | Cause::Forbidden)
        }
        ("", "Service") => other.live.is_some() && error.is_about_allocation(),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => error.cause == Cause::NoPermission,
        ("storage.k8s.io", "StorageClass") => {
            step.object.kind().is("", "PersistentVolumeClaim") && error.cause == Cause::Forbidden
        }
        _ => false,
    }
}
