//! The only request that deletes. It takes a permit, which only the deletion gate's verdict on fresh reads can get.
//! Its dry run needs none.

use http::Method;
use kube::api::PropagationPolicy;

use crate::cluster::api::{Api, Call, JSON};
use crate::cluster::error::ClusterError;
use crate::cluster::permit::Permit;
use crate::cluster::resource::Resource;
use crate::object::{Object, value};
use crate::plan::{Grounds, Propagation};

impl Api {
    /// Deletes exactly the object that was judged. It fails with `NotFound` if that has gone already.
    pub async fn delete(&self, resource: &Resource, permit: &Permit) -> Result<(), ClusterError> {
        let clearance = permit.if_fresh()?;
        let object = clearance.object();
        let propagation = match clearance.grounds() {
            Grounds::Recreation(Propagation::Orphaning) => PropagationPolicy::Orphan,
            Grounds::Recreation(Propagation::Cascading) => PropagationPolicy::Foreground,
            _ => PropagationPolicy::Background,
        };
        // The controllers of what `install` made keep writing its status.
        let version = if clearance.grounds() == Grounds::Uninstall { None } else { object.resource_version() };
        let options = value!({"preconditions": {"uid": object.uid(), "resourceVersion": version}, "propagationPolicy": propagation});
        self.send(Call::write(Method::DELETE, &resource.url_of(object), JSON, &options)).await?;
        Ok(())
    }

    /// Asks whether `object` could be deleted. The server reads the options in the body, and a proxy those in the URL.
    pub async fn dry_run_delete(&self, resource: &Resource, object: &Object) -> Result<(), ClusterError> {
        let options = value!({"dryRun": ["All"], "preconditions": {"uid": object.uid()}});
        self.send(Call::write(Method::DELETE, &format!("{}?dryRun=All", resource.url_of(object)), JSON, &options))
            .await?;
        Ok(())
    }
}
