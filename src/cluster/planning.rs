//! A plan against a cluster, for `plan --cluster`, `apply` and Bundles alike.

use std::collections::HashSet;

use super::api::Api;
use super::error::ClusterError;
use super::evidence::{Audit, Referrers};
use super::gather::gather;
use super::reader::Reader;
use crate::object::Object;
use crate::plan::deletion::gate::Deletion;
use crate::plan::{self, Plan, World};

pub struct Planned {
    pub plan: Plan,
    /// As the plan leaves it.
    pub world: World,
    /// What could not be read, and what that means.
    pub warnings: Vec<String>,
}

/// The first plan says which objects may be deleted. If there are any, it is made again with the evidence about them.
pub async fn plan_against_cluster(
    reader: Reader<'_>,
    auditor: &Api,
    desired: &[Object],
) -> Result<Planned, ClusterError> {
    let context = reader.context;
    let gathered = gather(reader, auditor, desired).await?;
    let mut world = gathered.to_world(reader);
    let mut plan = plan::plan(context, desired, &mut world);
    if !plan.stopped && !plan.considered.is_empty() {
        let mut seen = HashSet::new();
        let considered = plan.considered.iter().filter(|(object, _)| seen.insert(object.key()));
        let deletions: Vec<Deletion<'_>> =
            considered.map(|(object, grounds)| Deletion { object, grounds: *grounds }).collect();
        let evidence =
            Audit { auditor, actor: reader.api, context }.read_evidence(&deletions, Referrers::Known).await?;
        world = gathered.to_world(reader);
        *world.evidence_mut() = evidence;
        plan = plan::plan(context, desired, &mut world);
    }
    Ok(Planned { plan, world, warnings: gathered.warnings })
}
