//! Requests, with timeouts and retries.

mod delete;
mod list;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, header};
use kube::client::Body;

use super::client::Client;
use super::clock::Clock;
use super::error::{Cause, ClusterError};
use super::resource::{Resource, with_query};
use crate::object::{Key, Object, Value};

/// How many requests are in flight at once.
pub(super) const CONCURRENCY: usize = 16;
const ATTEMPTS: u32 = 6;
/// Being told to wait is no failure, so it gets more attempts.
const THROTTLED_ATTEMPTS: u32 = 30;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(65);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const JSON: &str = "application/json";

/// How much longer writes are allowed; `None` once they are not.
pub type WriteDeadline = Arc<dyn Fn() -> Option<Duration> + Send + Sync>;
/// Is called with the reply to a write, for each warning that came with it.
pub type WarningListener = Arc<dyn Fn(&Value, &str) + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub enum Patch {
    Apply { force: bool },
    Merge,
    Json,
}

/// One request, which may be sent several times.
pub(super) struct Call<'c> {
    method: Method,
    url: &'c str,
    /// With its content type.
    body: Option<(&'c str, Vec<u8>)>,
    accept: &'static str,
    pub attempts: u32,
}

impl<'c> Call<'c> {
    pub fn get(url: &'c str) -> Call<'c> {
        Call { method: Method::GET, url, body: None, accept: JSON, attempts: ATTEMPTS }
    }

    fn write(method: Method, url: &'c str, content_type: &'c str, body: &Value) -> Call<'c> {
        Call { method, body: Some((content_type, body.to_string().into_bytes())), ..Call::get(url) }
    }

    fn is_write(&self) -> bool {
        self.method != Method::GET
    }
}

/// A successful answer that has not been parsed.
struct Reply {
    body: Bytes,
    headers: HeaderMap,
}

fn not_json(error: serde_json::Error) -> ClusterError {
    ClusterError::other(format!("the server's reply is not JSON: {error}"))
}

struct FailedAttempt {
    error: ClusterError,
    /// How long the server asked us to wait.
    retry_after: Option<Duration>,
}

impl From<ClusterError> for FailedAttempt {
    fn from(error: ClusterError) -> FailedAttempt {
        FailedAttempt { error, retry_after: None }
    }
}

pub(super) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    Some(Duration::from_secs(headers.get(header::RETRY_AFTER)?.to_str().ok()?.parse().ok()?).min(LONGEST_PAUSE))
}

/// The header reads `299 - "TEXT"`, with the escapes of a JSON string.
fn warning_text(header: &HeaderValue) -> Option<String> {
    serde_json::from_slice(header.as_bytes().splitn(3, |byte| *byte == b' ').nth(2)?).ok()
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    default_namespace: Arc<str>,
    clock: Clock,
    impersonates: Option<String>,
    write_deadline: Option<WriteDeadline>,
    warning_listener: Option<WarningListener>,
    is_dry_run: bool,
}

impl Api {
    pub fn over(client: impl Into<Client>, clock: Clock) -> Api {
        let client = client.into();
        Api {
            default_namespace: client.current().default_namespace().into(),
            client,
            clock,
            impersonates: None,
            write_deadline: None,
            warning_listener: None,
            is_dry_run: false,
        }
    }

    pub fn default_namespace(&self) -> &str {
        &self.default_namespace
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub fn is_impersonating(&self) -> bool {
        self.impersonates.is_some()
    }

    pub fn impersonating(&self, user: String) -> Api {
        Api { impersonates: Some(user), ..self.clone() }
    }

    pub fn with_write_deadline(&self, deadline: WriteDeadline) -> Api {
        Api { write_deadline: Some(deadline), ..self.clone() }
    }

    pub fn with_warning_listener(&self, listener: WarningListener) -> Api {
        Api { warning_listener: Some(listener), ..self.clone() }
    }

    /// The same client, whose creates and patches are only tried out.
    pub fn dry_run(&self) -> Api {
        Api { is_dry_run: true, ..self.clone() }
    }

    /// One attempt, up to the reply's headers.
    pub(super) async fn open(&self, call: &Call<'_>) -> Result<Response<Body>, ClusterError> {
        let sent = Instant::now();
        let response = self.request(call).await?;
        // A credential can be revoked before it expires.
        if response.status() == StatusCode::UNAUTHORIZED && self.client.renew(sent)? {
            return self.request(call).await;
        }
        Ok(response)
    }

    async fn request(&self, call: &Call<'_>) -> Result<Response<Body>, ClusterError> {
        let mut request = Request::builder()
            .method(call.method.clone())
            .uri(call.url)
            .header(header::ACCEPT, call.accept)
            .header(header::USER_AGENT, concat!("kmolt/", env!("CARGO_PKG_VERSION")));
        if let Some(user) = &self.impersonates {
            request = request.header("Impersonate-User", user);
        }
        let request = match &call.body {
            Some((content_type, bytes)) => {
                request.header(header::CONTENT_TYPE, *content_type).body(Body::from(bytes.clone()))
            }
            None => request.body(Body::empty()),
        };
        let request = request.map_err(|error| ClusterError::other(format!("cannot make the request: {error}")))?;
        self.client.current().send(request).await.map_err(|error| ClusterError::of_transport(&error))
    }

    async fn attempt(&self, call: &Call<'_>) -> Result<Reply, FailedAttempt> {
        let sent = self.clock.local();
        let (head, body) = self.open(call).await?.into_parts();
        if let Some(date) = head.headers.get(header::DATE).and_then(|date| date.to_str().ok())
            && head.status.is_success()
        {
            self.clock.observe(date, sent, self.clock.local());
        }
        let body = body.collect_bytes().await.map_err(|error| ClusterError::of_transport(&error))?;
        if !head.status.is_success() {
            // A proxy's error page is no `Status`, and its code says enough.
            let status: Value = serde_json::from_slice(&body).unwrap_or_default();
            let error = ClusterError::of_status(head.status.as_u16(), &status);
            return Err(FailedAttempt { error, retry_after: retry_after(&head.headers) });
        }
        Ok(Reply { body, headers: head.headers })
    }

    fn time_allowed(&self, call: &Call<'_>) -> Result<Duration, ClusterError> {
        match &self.write_deadline {
            Some(remaining) if call.is_write() => match remaining() {
                Some(remaining) => Ok(remaining.min(REQUEST_TIMEOUT)),
                None => Err(ClusterError::conflict("this replica is not the leader")),
            },
            _ => Ok(REQUEST_TIMEOUT),
        }
    }

    pub(super) async fn send(&self, call: Call<'_>) -> Result<Value, ClusterError> {
        let Reply { body, headers } = self.send_with_retries(&call).await?;
        let reply = serde_json::from_slice(&body).map_err(not_json)?;
        if let Some(listener) = &self.warning_listener
            && call.is_write()
            && !self.is_dry_run
        {
            for warning in headers.get_all(header::WARNING).iter().filter_map(warning_text) {
                listener(&reply, &warning);
            }
        }
        Ok(reply)
    }

    /// Every write is safe to repeat: it is idempotent, or has a precondition that a repeat would fail.
    async fn send_with_retries(&self, call: &Call<'_>) -> Result<Reply, ClusterError> {
        let mut tried = 0;
        loop {
            let failed = match tokio::time::timeout(self.time_allowed(call)?, self.attempt(call)).await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(failed)) => failed,
                Err(_) => ClusterError::timeout().into(),
            };
            tried += 1;
            let attempts = match failed.error.cause {
                Cause::Throttled => THROTTLED_ATTEMPTS,
                Cause::Unreachable | Cause::ServerFailure => call.attempts,
                _ => 1,
            };
            if tried >= attempts {
                return Err(failed.error);
            }
            let backoff = Duration::from_millis(50 << tried.min(6));
            tokio::time::sleep(failed.retry_after.unwrap_or(backoff)).await;
        }
    }

    pub async fn fetch(&self, url: &str) -> Result<Value, ClusterError> {
        self.send(Call::get(url)).await
    }

    pub async fn get(&self, resource: &Resource, key: &Key) -> Result<Option<Object>, ClusterError> {
        match self.fetch(&resource.url(&key.namespace, &key.name)).await {
            Err(error) if error.is_not_found() => Ok(None),
            reply => reply.map(|value| Some(Object::new(value, None))),
        }
    }

    fn write_url(&self, url: String, manager: &str, more: &[(&str, &str)]) -> String {
        let dry_run = if self.is_dry_run { "All" } else { "" };
        with_query(url, &[&[("fieldManager", manager)], more, &[("dryRun", dry_run)]].concat())
    }

    pub async fn create(
        &self,
        resource: &Resource,
        namespace: &str,
        body: &Value,
        manager: &str,
    ) -> Result<Object, ClusterError> {
        let url = self.write_url(resource.url(namespace, ""), manager, &[]);
        Ok(Object::new(self.send(Call::write(Method::POST, &url, JSON, body)).await?, None))
    }

    /// A create that refuses unknown fields, as a server-side apply does.
    pub async fn create_strictly(&self, url: String, body: &Value, manager: &str) -> Result<Value, ClusterError> {
        let url = self.write_url(url, manager, &[("fieldValidation", "Strict")]);
        self.send(Call::write(Method::POST, &url, JSON, body)).await
    }

    /// `url` is an object's, or its subresource's.
    pub async fn patch(&self, url: String, patch: Patch, body: &Value, manager: &str) -> Result<Object, ClusterError> {
        let content_type = match patch {
            Patch::Apply { .. } => "application/apply-patch+yaml",
            Patch::Merge => "application/merge-patch+json",
            Patch::Json => "application/json-patch+json",
        };
        let force = if patch == (Patch::Apply { force: true }) { "true" } else { "" };
        let url = self.write_url(url, manager, &[("force", force)]);
        Ok(Object::new(self.send(Call::write(Method::PATCH, &url, content_type, body)).await?, None))
    }
}
