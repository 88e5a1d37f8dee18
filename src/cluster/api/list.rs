//! Paged lists. A page of whole Pods is many times its text once parsed, so its items are parsed one at a time.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Api, Call, JSON, not_json};
use crate::cluster::error::{Cause, ClusterError};
use crate::cluster::resource::{Listing, Resource};
use crate::object::{Object, Value};

const PAGE_SIZE: &str = "500";
/// How often a list begins again when its later pages have been compacted away.
const LIST_RESTARTS: u32 = 3;
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Page<'p> {
    #[serde(default)]
    kind: Value,
    #[serde(default)]
    metadata: Value,
    /// `None` if there is no such field.
    #[serde(default, borrow, deserialize_with = "null_as_empty")]
    items: Option<Vec<&'p RawValue>>,
}

fn null_as_empty<'p, D: Deserializer<'p>>(deserializer: D) -> Result<Option<Vec<&'p RawValue>>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}

impl Page<'_> {
    /// Anything else that passed for an empty list would make everything look unreferenced.
    fn parse(body: &[u8]) -> Result<Page<'_>, ClusterError> {
        match serde_json::from_slice::<Page<'_>>(body) {
            // serde would also take an array for the fields in their order.
            Ok(page) if page.is_list() && body.trim_ascii_start().starts_with(b"{") => Ok(page),
            Err(error) if !error.is_data() => Err(not_json(error)),
            Ok(_) | Err(_) => Err(ClusterError::other("the server's reply is not a list")),
        }
    }

    /// Kubernetes 1.30.0 to 1.30.3 leave `items` out of an empty list of admission policies or bindings.
    fn is_list(&self) -> bool {
        let may_lack_items = matches!(
            self.kind.as_str(),
            Some("ValidatingAdmissionPolicyList" | "ValidatingAdmissionPolicyBindingList")
        );
        self.items.is_some() || (may_lack_items && self.metadata.get("resourceVersion").is_some())
    }
}

impl Api {
    pub async fn list(&self, resource: &Resource, listing: &Listing) -> Result<Vec<Object>, ClusterError> {
        Ok(self.list_with(resource, listing, |object| object).await?.0)
    }

    /// Lists page by page, keeping only what `keep` makes of each object. Also returns the list's resourceVersion.
    pub async fn list_with<T>(
        &self,
        resource: &Resource,
        listing: &Listing,
        mut keep: impl FnMut(Object) -> T,
    ) -> Result<(Vec<T>, String), ClusterError> {
        let mut kept = Vec::new();
        let mut token = String::new();
        let mut restarts = 0;
        loop {
            let url = listing.url(resource, &[("limit", PAGE_SIZE), ("continue", &token)]);
            let accept = if listing.is_metadata_only { METADATA_ONLY } else { JSON };
            let reply = match self.send_with_retries(&Call { accept, ..Call::get(&url) }).await {
                // The token in the refusal would go on from a later state, and could miss an object.
                Err(error) if error.cause == Cause::Expired && restarts < LIST_RESTARTS => {
                    restarts += 1;
                    kept.clear();
                    token.clear();
                    continue;
                }
                reply => reply?,
            };
            let page = Page::parse(&reply.body)?;
            for item in page.items.iter().flatten() {
                kept.push(keep(resource.typed(serde_json::from_str(item.get()).map_err(not_json)?)));
            }
            token = page.metadata.str_at(&["continue"]).unwrap_or_default().into();
            if token.is_empty() {
                return Ok((kept, page.metadata.str_at(&["resourceVersion"]).unwrap_or_default().into()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_passes_for_one() {
        let count = |body: &str| Page::parse(body.as_bytes()).ok().map(|page| page.items.unwrap_or_default().len());
        assert_eq!(count(r#"{"items": [{}, {}]}"#), Some(2));
        assert_eq!(count(r#"{"items": null}"#), Some(0));
        assert_eq!(
            count(r#"{"kind": "ValidatingAdmissionPolicyList", "metadata": {"resourceVersion": "1"}}"#),
            Some(0)
        );
        for other in
            ["{}", r#"{"kind": "Status"}"#, r#"{"items": 5}"#, "[1, 2, []]", "null", "<html>", r#"{"items": ["#]
        {
            assert_eq!(count(other), None, "{other}");
        }
    }
}
