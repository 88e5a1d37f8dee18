//! The order of steps. Steps of one stage are independent, unless they are about one object.

use crate::object::GroupKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Removing the records of past recreations.
    Records,
    /// Clearing the wait of a revision that is in use again, while its users still show that. Recording a checksum,
    /// while the object still has that content.
    StaleWaits,
    /// Namespaces and CRDs.
    Foundations,
    /// What workloads need to be there when they start.
    Prerequisites,
    /// A binding is refused if its role is missing.
    Bindings,
    /// New revisions, after those that they refer to.
    Revisions(usize),
    /// Prerequisites that refer to revisions.
    Accounts,
    /// Claims are enlarged before their StatefulSet is recreated, since only the old template shows that they have to be.
    Claims,
    Workloads,
    /// Webhooks and policies come after whatever serves them, or might be refused by them.
    Admission,
    Repoints,
    /// In waves: an object goes after those that use it.
    Prunes(usize),
    /// A Job starts after its timer is stored, and before it is recorded as started.
    Reactions(usize),
    Marks,
    Collection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage {
    pub round: usize,
    pub phase: Phase,
}

impl From<Phase> for Stage {
    fn from(phase: Phase) -> Stage {
        Stage { round: 0, phase }
    }
}

impl Stage {
    /// Whether it is that of namespaces and CRDs, or an earlier one.
    pub fn is_foundation(self) -> bool {
        self <= Phase::Foundations.into()
    }

    pub fn is_reaction(self) -> bool {
        matches!(self.phase, Phase::Reactions(_))
    }
}

impl Phase {
    /// The phase of an object that names a revision.
    pub fn after_revisions(self) -> Phase {
        self.max(Phase::Accounts)
    }
}

pub fn phase_of(kind: &GroupKind) -> Phase {
    match (kind.group.as_str(), kind.kind.as_str()) {
        ("", "Namespace") | ("apiextensions.k8s.io", _) => Phase::Foundations,
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Phase::Bindings,
        ("", "Pod" | "ReplicationController") => Phase::Workloads,
        ("" | "rbac.authorization.k8s.io" | "storage.k8s.io" | "scheduling.k8s.io" | "node.k8s.io", _) => {
            Phase::Prerequisites
        }
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => Phase::Admission,
        _ => Phase::Workloads,
    }
}
