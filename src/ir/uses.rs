//! Which inputs an expression needs. That decides where it can run: at admission, or only in kmolt.

use crate::schema::KubernetesVersion;
/// What an expression reads, through `let`s too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    pub this: bool,
    pub old: bool,
    pub it: bool,
    pub request: bool,
    pub others: bool,
    /// `self.status`.
    pub status: bool,
    /// It may turn a `version` into text, or ask for its type. A policy has only its sort key.
    pub version_text: bool,
    /// Functions that the API server lacks, such as `hash`.
    pub own_functions: bool,
    /// The oldest version whose policies may hold it, if some may not.
    pub since: Option<KubernetesVersion>,

    /// The order of a map's keys, which is sorted here and random in the API server.
    pub map_order: bool,
}

impl Uses {
    pub fn and(self, other: Uses) -> Uses {
        Uses {
            this: self.this || other.this,
            old: self.old || other.old,
            it: self.it || other.it,
            request: self.request || other.request,
            others: self.others || other.others,
            status: self.status || other.status,
            version_text: self.version_text || other.version_text,
            own_functions: self.own_functions || other.own_functions,
            map_order: self.map_order || other.map_order,
            since: self.since.max(other.since),
        }
    }

    /// Whether the value is the same for every object.
    pub fn is_constant(self) -> bool {
        !(self.this || self.old || self.it || self.request || self.others)
    }

    /// Whether the value is the same for every selected object, once `it` is given.
    pub fn is_constant_but_for_it(self) -> bool {
        Uses { it: false, ..self }.is_constant()
    }

    /// What keeps a check that reads this out of the API server. One that compares the status with the old
    /// one is about a change. Any other would keep a controller from reporting what it sees.
    pub fn admission_obstacle(self, kubernetes: KubernetesVersion) -> Option<&'static str> {
        if self.others {
            Some("reads other objects")
        } else if self.status && !self.old {
            Some("reads `status`")
        } else if self.own_functions {
            Some("calls a function that the API server lacks (`hash`, or a newer list function such as `sort`)")
        } else if self.since > Some(kubernetes) {
            Some(
                "calls a function that this version of Kubernetes lacks (`ip` and `cidr` need 1.31, `format` 1.32, \
                  `transformMap` 1.33 and `semver` 1.34)",
            )
        } else if self.version_text {
            Some("turns a `version` into text")
        } else if self.map_order {
            Some("depends on the order of a map's keys, which is random in the API server")
        } else {
            None
        }
    }
}
