//! Which steps of a plan can change the server's answer to another.

use std::collections::HashSet;

use crate::cluster::error::{Cause, ClusterError};
use crate::object::GroupKind;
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
        let is_other = |other: &&Step| other.object.key() != step.object.key() && other.action != Action::Mark;
        self.steps
            .iter()
            .filter(|other| other.stage <= step.stage)
            .filter(is_other)
            .any(|other| may_cure(other, step, error))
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
        ("", "Namespace") => object.name() == namespace,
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
