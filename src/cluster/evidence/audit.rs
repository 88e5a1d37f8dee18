//! Who makes the reads that can only prevent a deletion.

use crate::cluster::api::Api;
use crate::cluster::error::ClusterError;
use crate::cluster::resource::{Listing, Resource};
use crate::object::{Key, Object};
use crate::plan::Context;

#[derive(Clone, Copy)]
pub struct Audit<'a> {
    /// kmolt's own identity. A Bundle's may not see far enough.
    pub auditor: &'a Api,
    /// The one who deletes. For a Bundle it is asked too, when the auditor is refused.
    pub actor: &'a Api,
    pub context: Context<'a>,
}

impl Audit<'_> {
    /// The objects that `is_wanted` accepts.
    pub(super) async fn list(
        &self,
        resource: &Resource,
        listing: &Listing,
        is_wanted: &dyn Fn(&Object) -> bool,
    ) -> Result<Vec<Object>, ClusterError> {
        let keep = |object: Object| is_wanted(&object).then_some(object);
        let mut reply = self.auditor.list_with(resource, listing, keep).await;
        if self.calls_for_actor(&reply) {
            reply = self.actor.list_with(resource, listing, keep).await;
        }
        Ok(reply?.0.into_iter().flatten().collect())
    }

    pub(super) async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ClusterError> {
        let reply = self.auditor.get(resource, key).await;
        if self.calls_for_actor(&reply) { self.actor.get(resource, key).await } else { reply }
    }

    fn calls_for_actor<T>(&self, reply: &Result<T, ClusterError>) -> bool {
        self.actor.is_impersonating() && reply.as_ref().is_err_and(ClusterError::is_forbidden)
    }
}
