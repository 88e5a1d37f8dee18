//! Requests, with timeouts and retries.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request, Response, header};
use kube::client::Body;

use super::{ApiError, Resource};
use crate::object::{Key, Object, Value};

const ATTEMPTS: u32 = 6;
/// Being told to wait is no failure, so it is borne for longer.
const THROTTLED_ATTEMPTS: u32 = 30;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(65);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const PAGE_SIZE: &str = "500";

/// How much longer writes are allowed; `None` once they are not.
pub type Gate = Arc<dyn Fn() -> Option<Duration> + Send + Sync>;

/// Hears each warning that comes with a reply, and that reply.
pub type Listener = Arc<dyn Fn(&Value, &str) + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub enum Patch {
    Apply { force: bool },
    Merge,
    Json,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Listing {
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub labels: String,
    pub name: Option<String>,
}

impl Listing {
    pub fn within(namespace: Option<&str>) -> Listing {
        Listing { namespace: namespace.map(str::to_owned), ..Listing::default() }
    }

    pub fn url(&self, resource: &Resource, more: &[(&str, &str)]) -> String {
        let name = self.name.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
        with_query(
            resource.url(self.namespace.as_deref().unwrap_or_default(), ""),
            &[&[("labelSelector", self.labels.as_str()), ("fieldSelector", &name)], more].concat(),
        )
    }
}

fn with_query(url: String, parameters: &[(&str, &str)]) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    if query.is_empty() { url } else { format!("{url}?{query}") }
}

/// The header reads `299 - "TEXT"`, with the escapes of a JSON string.
fn warning_text(header: &http::HeaderValue) -> Option<String> {
    serde_json::from_slice(header.as_bytes().splitn(3, |byte| *byte == b' ').nth(2)?).ok()
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    impersonates: Option<String>,
    gate: Option<Gate>,
    listener: Option<Listener>,
    is_dry: bool,
}

impl Api {
    pub fn over(client: kube::Client) -> Api {
        Api { client, impersonates: None, gate: None, listener: None, is_dry: false }
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub fn impersonating(&self, user: String) -> Api {
        Api { impersonates: Some(user), ..self.clone() }
    }

    pub fn gated(&self, gate: Gate) -> Api {
        Api { gate: Some(gate), ..self.clone() }
    }

    pub fn overheard(&self, listener: Listener) -> Api {
        Api { listener: Some(listener), ..self.clone() }
    }

    /// The same client, whose creates and patches are only tried out.
    pub fn dry(&self) -> Api {
        Api { is_dry: true, ..self.clone() }
    }

    /// One attempt, up to the reply's headers.
    pub async fn open(
        &self,
        method: Method,
        url: &str,
        body: Option<(&str, &[u8])>,
    ) -> Result<Response<Body>, ApiError> {
        let mut request = Request::builder().method(method).uri(url).header(header::ACCEPT, "application/json");
        request = request.header(header::USER_AGENT, concat!("kmolt/", env!("CARGO_PKG_VERSION")));
        if let Some(user) = &self.impersonates {
            request = request.header("Impersonate-User", user);
        }
        if let Some((content_type, _)) = body {
            request = request.header(header::CONTENT_TYPE, content_type);
        }
        let request = request
            .body(Body::from(body.map(|(_, bytes)| bytes.to_vec()).unwrap_or_default()))
            .map_err(|error| ApiError::local(format!("cannot make the request: {error}")))?;
        self.client.send(request).await.map_err(|error| ApiError::of_transport(&error))
    }

    /// One attempt. A failure comes with how long the server asked us to wait.
    async fn attempt(
        &self,
        method: &Method,
        url: &str,
        body: Option<(&str, &[u8])>,
    ) -> Result<bytes::Bytes, (ApiError, Option<Duration>)> {
        let response = self.open(method.clone(), url, body).await.map_err(|error| (error, None))?;
        let code = response.status().as_u16();
        let pause = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|seconds| seconds.to_str().ok()?.parse().ok())
            .map(Duration::from_secs);
        let is_heard = code < 300 && method != Method::GET && !self.is_dry;
        let warnings: Vec<String> =
            response.headers().get_all(header::WARNING).iter().filter(|_| is_heard).filter_map(warning_text).collect();
        let bytes =
            response.into_body().collect_bytes().await.map_err(|error| (ApiError::of_transport(&error), None))?;
        if let Some(listener) = self.listener.as_ref().filter(|_| !warnings.is_empty()) {
            let reply = serde_json::from_slice(&bytes).unwrap_or_default();
            warnings.iter().for_each(|warning| listener(&reply, warning));
        }
        if code < 300 {
            Ok(bytes)
        } else {
            Err((ApiError::of_status(code, &serde_json::from_slice(&bytes).unwrap_or_default()), pause))
        }
    }

    /// Every write is safe to repeat: it is idempotent, or has a precondition that a repeat would fail.
    pub(super) async fn request(
        &self,
        method: Method,
        url: &str,
        body: Option<(&str, &Value)>,
        attempts: u32,
    ) -> Result<Value, ApiError> {
        let bytes = body.map(|(content_type, value)| (content_type, value.to_string().into_bytes()));
        let mut tried = 0;
        loop {
            let allowed = match self.gate.as_ref().filter(|_| method != Method::GET) {
                Some(gate) => {
                    gate().ok_or_else(|| ApiError::stale("this replica is not the leader"))?.min(REQUEST_TIMEOUT)
                }
                None => REQUEST_TIMEOUT,
            };
            let attempt = self.attempt(
                &method,
                url,
                bytes.as_ref().map(|(content_type, bytes)| (*content_type, bytes.as_slice())),
            );
            let (error, pause) = match tokio::time::timeout(allowed, attempt).await {
                Ok(Ok(reply)) => {
                    return serde_json::from_slice(&reply)
                        .map_err(|error| ApiError::local(format!("the server's reply is not JSON: {error}")));
                }
                Ok(Err(failure)) => failure,
                Err(_) => (ApiError::local("the cluster did not answer in time"), None),
            };
            tried += 1;
            let is_transient = matches!(error.code, 0 | 429 | 500..);
            if !is_transient || tried >= if error.code == 429 { THROTTLED_ATTEMPTS } else { attempts } {
                return Err(error);
            }
            tokio::time::sleep(pause.unwrap_or(Duration::from_millis(50 << tried.min(6))).min(LONGEST_PAUSE)).await;
        }
    }

    pub async fn fetch(&self, url: &str) -> Result<Value, ApiError> {
        self.request(Method::GET, url, None, ATTEMPTS).await
    }

    pub async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ApiError> {
        match self.fetch(&resource.url(&key.namespace, &key.name)).await {
            Err(error) if error.is_not_found() => Ok(None),
            reply => reply.map(|value| Some(Object::new(value, None))),
        }
    }

    pub async fn list(&self, resource: &Resource, listing: &Listing) -> Result<Vec<Object>, ApiError> {
        Ok(self.list_with(resource, listing, |object| object).await?.0)
    }

    /// Lists page by page, keeping only what `keep` makes of each object. Also returns the list's resourceVersion.
    pub async fn list_with<T>(
        &self,
        resource: &Resource,
        listing: &Listing,
        mut keep: impl FnMut(Object) -> T,
    ) -> Result<(Vec<T>, String), ApiError> {
        let (mut kept, mut token) = (Vec::new(), String::new());
        loop {
            let page = self.fetch(&listing.url(resource, &[("limit", PAGE_SIZE), ("continue", &token)])).await?;
            // Anything else that passed for an empty list would make everything look unreferenced.
            if page.get("items").is_none() {
                return Err(ApiError::local("the server's reply is not a list"));
            }
            kept.extend(page.items_at(&["items"]).iter().map(|item| keep(resource.typed(item.clone()))));
            token = page.str_at(&["metadata", "continue"]).unwrap_or_default().into();
            if token.is_empty() {
                return Ok((kept, page.str_at(&["metadata", "resourceVersion"]).unwrap_or_default().into()));
            }
        }
    }

    fn write_url(&self, url: String, manager: &str, force: bool) -> String {
        with_query(
            url,
            &[
                ("fieldManager", manager),
                ("force", if force { "true" } else { "" }),
                ("dryRun", if self.is_dry { "All" } else { "" }),
            ],
        )
    }

    pub async fn create(
        &self,
        resource: &Resource,
        namespace: &str,
        body: &Value,
        manager: &str,
    ) -> Result<Object, ApiError> {
        let url = self.write_url(resource.url(namespace, ""), manager, false);
        Ok(Object::new(self.request(Method::POST, &url, Some(("application/json", body)), ATTEMPTS).await?, None))
    }

    /// A create that refuses unknown fields, as a server-side apply does.
    pub async fn create_strictly(&self, url: String, body: &Value, manager: &str) -> Result<Value, ApiError> {
        let url = self.write_url(url, manager, false) + "&fieldValidation=Strict";
        self.request(Method::POST, &url, Some(("application/json", body)), ATTEMPTS).await
    }

    /// `url` is an object's, or its subresource's.
    pub async fn patch(&self, url: String, patch: Patch, body: &Value, manager: &str) -> Result<Object, ApiError> {
        let content_type = match patch {
            Patch::Apply { .. } => "application/apply-patch+yaml",
            Patch::Merge => "application/merge-patch+json",
            Patch::Json => "application/json-patch+json",
        };
        let url = self.write_url(url, manager, patch == Patch::Apply { force: true });
        Ok(Object::new(self.request(Method::PATCH, &url, Some((content_type, body)), ATTEMPTS).await?, None))
    }

    /// Deletes exactly `object`, at its UID and resourceVersion. That it is gone already is no error.
    pub async fn delete(&self, resource: &Resource, object: &Object, propagation: &str) -> Result<(), ApiError> {
        let options = crate::object::value!({
            "preconditions": {"uid": object.uid(), "resourceVersion": object.resource_version()},
            "propagationPolicy": propagation,
        });
        match self
            .request(
                Method::DELETE,
                &resource.url(object.namespace(), object.name()),
                Some(("application/json", &options)),
                ATTEMPTS,
            )
            .await
        {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(()),
        }
    }
}
