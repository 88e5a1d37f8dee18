//! List, then watch, for ever. kube's watcher would hold each page untrimmed, and hides when it has fallen behind.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use kube::client::Body;

use super::api::{Api, Call, retry_after};
use super::error::{Cause, ClusterError};
use super::resource::{Listing, Resource};
use super::seen::Seen;
use crate::object::{Object, Value};

/// The server ends each watch after this long. Unlike a TCP keepalive, that passes through every proxy on the way.
const WATCH_SECONDS: &str = "30";
/// So a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(40);
const OPEN_TIMEOUT: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A server that ends every watch at once must not be asked in a tight loop.
const SHORTEST_WATCH: Duration = Duration::from_millis(500);

pub enum WatchEvent {
    /// Everything that there is now.
    Listed(Vec<Object>),
    Changed(Object),
    /// Deleted, or no longer selected.
    Removed(Object),
    /// What was seen so far may be out of date, until the next `Listed`.
    Failed(ClusterError),
}

/// Passes each object through `trim`, and on to `sink`. Ends when `sink` breaks.
pub async fn watch(
    api: Api,
    resource: Resource,
    listing: Listing,
    trim: impl Fn(Object) -> Object,
    sink: impl FnMut(WatchEvent) -> ControlFlow<()>,
) {
    let mut watcher = Watcher {
        api,
        resource,
        listing,
        trim,
        sink,
        seen: Seen::default(),
        version: String::new(),
        retry_after: None,
    };
    let mut pause = SHORTEST_PAUSE;
    loop {
        let started = Instant::now();
        let Err(error) = watcher.list_and_watch().await else { return };
        // History that has been compacted away is routine, and a new list mends it.
        if error.cause != Cause::Expired && (watcher.sink)(WatchEvent::Failed(error)).is_break() {
            return;
        }
        pause = if started.elapsed() > LONGEST_PAUSE { SHORTEST_PAUSE } else { (2 * pause).min(LONGEST_PAUSE) };
        tokio::time::sleep(pause.max(watcher.retry_after.take().unwrap_or_default())).await;
    }
}

struct Watcher<T, S> {
    api: Api,
    resource: Resource,
    listing: Listing,
    trim: T,
    sink: S,
    seen: Seen,
    /// The resourceVersion up to which everything has been seen.
    version: String,
    /// How long the server has asked to be left alone.
    retry_after: Option<Duration>,
}

impl<T: Fn(Object) -> Object, S: FnMut(WatchEvent) -> ControlFlow<()>> Watcher<T, S> {
    /// `Ok` once the sink has had enough.
    async fn list_and_watch(&mut self) -> Result<(), ClusterError> {
        let keep = |object| self.seen.share((self.trim)(object));
        let (objects, version) = self.api.list_with(&self.resource, &self.listing, keep).await?;
        self.seen.replace_all(&objects);
        self.version = version;
        // A list counts only once it is known that it can be kept up to date.
        let mut stream = self.open().await?;
        if (self.sink)(WatchEvent::Listed(objects)).is_break() {
            return Ok(());
        }
        loop {
            let opened = Instant::now();
            if self.read(stream).await?.is_break() {
                return Ok(());
            }
            tokio::time::sleep(SHORTEST_WATCH.saturating_sub(opened.elapsed())).await;
            stream = self.open().await?;
        }
    }

    /// Waits out a short throttling, since a new list would cost the server more.
    async fn open(&mut self) -> Result<Body, ClusterError> {
        let deadline = tokio::time::Instant::now() + OPEN_TIMEOUT;
        loop {
            let error = match tokio::time::timeout_at(deadline, self.request()).await {
                Ok(Ok(stream)) => return Ok(stream),
                Ok(Err(error)) => error,
                Err(_) => ClusterError::timeout(),
            };
            let next = tokio::time::Instant::now() + self.retry_after.unwrap_or_default().max(SHORTEST_WATCH);
            if error.cause != Cause::Throttled || next >= deadline {
                return Err(error);
            }
            self.retry_after = None;
            tokio::time::sleep_until(next).await;
        }
    }

    async fn request(&mut self) -> Result<Body, ClusterError> {
        let parameters = [
            ("watch", "true"),
            ("resourceVersion", &self.version),
            ("allowWatchBookmarks", "true"),
            ("timeoutSeconds", WATCH_SECONDS),
        ];
        let url = self.listing.url(&self.resource, &parameters);
        let (head, body) = self.api.open(&Call::get(&url)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        self.retry_after = retry_after(&head.headers);
        // The code says enough if the body cannot be read.
        let status = body.collect_bytes().await.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Err(ClusterError::of_status(head.status.as_u16(), &status.unwrap_or_default()))
    }

    /// Reads events, one a line, until the connection ends.
    async fn read(&mut self, mut stream: Body) -> Result<ControlFlow<()>, ClusterError> {
        let mut pending = Vec::new();
        while let Some(Ok(frame)) =
            tokio::time::timeout(SILENCE, stream.frame()).await.map_err(|_| ClusterError::timeout())?
        {
            pending.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            let complete = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
            for line in pending[..complete].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                if self.handle(line)?.is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            pending.drain(..complete);
        }
        Ok(ControlFlow::Continue(()))
    }

    fn handle(&mut self, line: &[u8]) -> Result<ControlFlow<()>, ClusterError> {
        let event: Value = serde_json::from_slice(line)
            .map_err(|error| ClusterError::other(format!("the watch sent something that is not JSON: {error}")))?;
        let object = Object::new(event.get("object").cloned().unwrap_or_default(), None);
        if let Some(version) = object.resource_version() {
            self.version = version.to_owned();
        }
        match event.str_at(&["type"]) {
            Some("ADDED" | "MODIFIED") => {
                let object = self.seen.share((self.trim)(object));
                self.seen.insert(&object);
                Ok((self.sink)(WatchEvent::Changed(object)))
            }
            Some("DELETED") => {
                self.seen.remove(object.key());
                Ok((self.sink)(WatchEvent::Removed((self.trim)(object))))
            }
            Some("ERROR") => {
                let code = object.value().get("code").and_then(Value::as_int).unwrap_or(500);
                Err(ClusterError::of_status(code as u16, object.value()))
            }
            _ => Ok(ControlFlow::Continue(())),
        }
    }
}
