//! The quotas that a plan's new objects exceed together, which the dry run of each alone cannot show.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::ResourceQuota;

use super::dependence::Changes;
use crate::cluster::api::Api;
use crate::cluster::discovery::Discovery;
use crate::cluster::error::{Cause, ClusterError};
use crate::cluster::resource::{Listing, Resource};
use crate::object::{Object, Quantity};
use crate::plan::{Step, Write};

/// The position of each create that would find its quota used up, with the reason.
pub async fn exceeded_together(
    api: &Api,
    discovery: &Discovery,
    steps: &[Step],
    changes: &Changes<'_>,
) -> Vec<(usize, ClusterError)> {
    let mut creates: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (position, step) in
        steps.iter().enumerate().filter(|(_, step)| matches!(step.write, Write::Create) && step.live.is_none())
    {
        creates.entry(step.object.namespace()).or_default().push(position);
    }
    creates.retain(|namespace, positions| {
        !namespace.is_empty() && positions.len() > 1 && !changes.write_quota_in(namespace)
    });

    let mut exceeded = Vec::new();
    let quotas = Resource::of::<ResourceQuota>();
    for (namespace, positions) in creates {
        // Not every deployer may read quotas. The real writes are still judged by them.
        let Ok(quotas) = api.list(&quotas, &Listing::within(Some(namespace))).await else { continue };
        for quota in quotas.iter().filter(|quota| !has_scopes(quota)) {
            let mut remaining = remaining_in(quota);
            for &position in &positions {
                if let Some(name) = spend(&mut remaining, &usage_of(&steps[position].object, discovery)) {
                    let message = format!(
                        "with the plan's other new objects it exceeds `{name}` of the quota `{}`",
                        quota.name()
                    );
                    exceeded.push((position, ClusterError::new(Cause::QuotaExceeded, message)));
                }
            }
        }
    }
    exceeded
}

fn has_scopes(quota: &Object) -> bool {
    ["scopes", "scopeSelector"].iter().any(|field| quota.value().at(&["spec", field]).is_some())
}

/// In billionths, by the name of the resource.
fn remaining_in(quota: &Object) -> BTreeMap<&str, i128> {
    let mut remaining = BTreeMap::new();
    for (name, hard) in quota.value().entries_at(&["status", "hard"]) {
        let used = quota.value().at(&["status", "used", name]).and_then(Quantity::of_field);
        if let (Some(hard), Some(used)) = (Quantity::of_field(hard), used) {
            remaining.insert(name.as_str(), hard.nanos() - used.nanos());
        }
    }
    remaining
}

/// Takes `usage` out of `remaining`. Returns the name of a resource that has run out.
fn spend(remaining: &mut BTreeMap<&str, i128>, usage: &[(String, Quantity)]) -> Option<String> {
    let mut exhausted = None;
    for (name, amount) in usage {
        if let Some(left) = remaining.get_mut(name.as_str()) {
            *left -= amount.nanos();
            if *left < 0 {
                exhausted = Some(name.clone());
            }
        }
    }
    exhausted
}

/// Counts and storage. What a Pod requests depends on the namespace's LimitRanges, and is left to the server.
fn usage_of(object: &Object, discovery: &Discovery) -> Vec<(String, Quantity)> {
    let Some(Resource { plural, kind, .. }) = discovery.at(object.kind(), object.version()) else { return Vec::new() };
    let one = Quantity::whole(1);
    if !kind.group.is_empty() {
        return vec![(format!("count/{plural}.{}", kind.group), one)];
    }
    let mut usage = vec![(format!("count/{plural}"), one), (plural.to_string(), one)];
    let value = object.value();
    if kind.is("", "Service") && value.str_at(&["spec", "type"]) == Some("LoadBalancer") {
        usage.push(("services.loadbalancers".into(), one));
    }
    if kind.is("", "PersistentVolumeClaim")
        && let Some(size) = value.at(&["spec", "resources", "requests", "storage"]).and_then(Quantity::of_field)
    {
        usage.push(("requests.storage".into(), size));
        if let Some(class) = value.str_at(&["spec", "storageClassName"]) {
            usage.push((format!("{class}.storageclass.storage.k8s.io/requests.storage"), size));
            usage.push((format!("{class}.storageclass.storage.k8s.io/persistentvolumeclaims"), one));
        }
    }
    usage
}
