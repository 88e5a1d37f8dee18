//! The node ports that two Services of one plan ask for. Each alone passes its dry run.

use std::collections::HashMap;

use crate::cluster::error::{Cause, ClusterError};
use crate::object::Key;
use crate::plan::{Action, Step};

/// The position of each step that comes second, with the reason.
pub fn asked_for_twice(steps: &[Step]) -> Vec<(usize, ClusterError)> {
    let mut holders: HashMap<i64, &Key> = HashMap::new();
    let mut clashes = Vec::new();
    for (position, Step { object, action, .. }) in steps.iter().enumerate() {
        if !object.kind().is("", "Service") || !matches!(action, Action::Create | Action::Patch | Action::Recreate) {
            continue;
        }
        let ports =
            object.value().items_at(&["spec", "ports"]).iter().filter_map(|port| port.get("nodePort")?.as_int());
        for port in ports.filter(|port| *port != 0) {
            let holder = *holders.entry(port).or_insert(object.key());
            if holder != object.key() {
                clashes.push((
                    position,
                    ClusterError::new(Cause::Invalid, format!("{holder} asks for the node port {port} too")),
                ));
            }
        }
    }
    clashes
}
