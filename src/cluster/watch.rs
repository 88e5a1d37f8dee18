//! List, then watch, for ever. kube's watcher would hold each page untrimmed, and hides when it has fallen behind.

use std::time::{Duration, Instant};

use http_body_util::BodyExt;

use super::{Api, ApiError, Listing, Resource};
use crate::object::{Object, Value};

/// The server ends each watch after this long.
const WATCH_SECONDS: &str = "280";
/// The server sends a bookmark every minute, so a longer silence is a dead connection.
const SILENCE: Duration = Duration::from_secs(300);
const OPEN_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

pub enum Sighting {
    /// Everything that there is now.
    Listed(Vec<Object>),
    Changed(Object),
    /// Deleted, or no longer selected.
    Left(Object),
    /// What was seen so far may be out of date, until the next `Listed`.
    Lost(ApiError),
}

/// Passes each object through `keep`, and on to `sink`. Ends when `sink` says false.
pub async fn watch(
    api: Api,
    resource: Resource,
    listing: Listing,
    keep: impl Fn(Object) -> Object,
    mut sink: impl FnMut(Sighting) -> bool,
) {
    let mut pause = Duration::from_millis(250);
    loop {
        let started = Instant::now();
        let error = match follow(&api, &resource, &listing, &keep, &mut sink).await {
            Ok(()) => return,
            Err(error) => error,
        };
        // History that has been compacted away is routine, and a new list mends it.
        if error.code != 410 && !sink(Sighting::Lost(error)) {
            return;
        }
        pause =
            if started.elapsed() > LONGEST_PAUSE { Duration::from_millis(250) } else { (2 * pause).min(LONGEST_PAUSE) };
        tokio::time::sleep(pause).await;
    }
}

async fn follow(
    api: &Api,
    resource: &Resource,
    listing: &Listing,
    keep: &impl Fn(Object) -> Object,
    sink: &mut impl FnMut(Sighting) -> bool,
) -> Result<(), ApiError> {
    let (objects, mut version) = api.list_with(resource, listing, keep).await?;
    let mut listed = Some(objects);
    loop {
        let url = listing.url(
            resource,
            &[
                ("watch", "true"),
                ("resourceVersion", &version),
                ("allowWatchBookmarks", "true"),
                ("timeoutSeconds", WATCH_SECONDS),
            ],
        );
        let opened = tokio::time::timeout(OPEN_TIMEOUT, api.open(http::Method::GET, &url, None)).await;
        let response = opened.map_err(|_| ApiError::local("the cluster did not answer in time"))??;
        let (code, mut body) = (response.status().as_u16(), response.into_body());
        if code >= 300 {
            return Err(ApiError::of_status(
                code,
                &serde_json::from_slice(&body.collect_bytes().await.unwrap_or_default()).unwrap_or_default(),
            ));
        }
        // A list counts only once it is known that it can be kept up to date.
        if listed.take().is_some_and(|objects| !sink(Sighting::Listed(objects))) {
            return Ok(());
        }
        let (mut pending, opened) = (Vec::new(), Instant::now());
        while let Ok(Some(Ok(frame))) = tokio::time::timeout(SILENCE, body.frame()).await {
            pending.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
            let complete = pending.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
            for line in pending[..complete].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let event: Value = serde_json::from_slice(line)
                    .map_err(|error| ApiError::local(format!("the watch sent something that is not JSON: {error}")))?;
                let object = Object::new(event.get("object").cloned().unwrap_or_default(), None);
                version = object.resource_version().map_or(version, str::to_owned);
                let goes_on = match event.str_at(&["type"]) {
                    Some("ADDED" | "MODIFIED") => sink(Sighting::Changed(keep(object))),
                    Some("DELETED") => sink(Sighting::Left(keep(object))),
                    Some("ERROR") => {
                        return Err(ApiError::of_status(
                            object.value().get("code").and_then(Value::as_int).unwrap_or(500) as u16,
                            object.value(),
                        ));
                    }
                    _ => true,
                };
                if !goes_on {
                    return Ok(());
                }
            }
            pending.drain(..complete);
        }
        // A server that ends every watch at once must not be asked in a tight loop.
        tokio::time::sleep(Duration::from_millis(500).saturating_sub(opened.elapsed())).await;
    }
}
