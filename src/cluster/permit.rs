//! Permission to delete one object: the gate's verdict on reads that were made for it a moment ago.

use std::time::Duration;

use tokio::time::Instant;

use super::error::ClusterError;
use super::evidence::{Audit, Referrers};
use crate::object::Object;
use crate::plan::World;
use crate::plan::deletion::Obstacle;
use crate::plan::deletion::gate::{self, Clearance, Deletion};

const VALID_FOR: Duration = Duration::from_secs(60);

pub struct Permit {
    clearance: Clearance,
    issued: Instant,
    /// It is used after the permits of lower waves that were issued with it.
    pub wave: usize,
}

impl Permit {
    /// One answer for each of `deletions`. The reads go to the API server, never to a cache.
    pub async fn request(
        audit: Audit<'_>,
        deletions: &[Deletion<'_>],
    ) -> Result<Vec<Result<Permit, Obstacle>>, ClusterError> {
        let mut world = World::default();
        *world.evidence_mut() = audit.read_evidence(deletions, Referrers::Read).await?;
        let verdicts = gate::judge_together(audit.context, &world, deletions);
        let waves = gate::waves(&verdicts);
        let issue = |clearance: Clearance| {
            let wave = waves.get(clearance.object().key()).copied().unwrap_or_default();
            Permit { clearance, issued: Instant::now(), wave }
        };
        Ok(verdicts.into_iter().map(|verdict| verdict.map(issue)).collect())
    }

    /// For a report or a record.
    pub fn for_bookkeeping(object: &Object) -> Result<Permit, Obstacle> {
        Ok(Permit { clearance: gate::judge_bookkeeping(object)?, issued: Instant::now(), wave: 0 })
    }

    pub(super) fn if_fresh(&self) -> Result<&Clearance, ClusterError> {
        if self.issued.elapsed() > VALID_FOR {
            return Err(ClusterError::conflict("the reads that allowed the deletion are too old"));
        }
        Ok(&self.clearance)
    }
}
