//! The optional mutating webhook: a reference to a source becomes one to its current revision. It refuses nothing.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use tokio::sync::watch;

use super::certificate::Supply;
use super::server::{Reply, converse, listen, reply};
use super::setup::Setup;
use crate::cluster::Api;
use crate::failure::Failure;
use crate::object::{Key, Object, Text, Value, marks, value};
use crate::plan::references::references;
use crate::plan::{Options, revision_of_source};
use crate::report::printable;

/// Twice the API server's limit on an object, for the old and the new.
const LARGEST_REVIEW: usize = 7 << 20;
/// A source that was applied a moment before its user gets this long to have its revision made.
const PATIENCE: Duration = Duration::from_secs(2);
const RELOAD: Duration = Duration::from_secs(20);

pub struct Settings {
    pub address: SocketAddr,
    pub certificate: Supply,
}

pub(super) async fn start(settings: &Settings, api: Api, setup: watch::Receiver<Arc<Setup>>) -> Result<(), Failure> {
    let (renewed, config) = watch::channel(settings.certificate.current(&api).await?);
    let (supply, renewer) = (settings.certificate.clone(), api.clone());
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(RELOAD).await;
            match supply.current(&renewer).await {
                Ok(config) => drop(renewed.send(config)),
                Err(failure) => tracing::warn!("{}", printable(&failure.message)),
            }
        }
    });
    listen("the webhook", settings.address, move |stream| {
        let (acceptor, api, setup) =
            (tokio_rustls::TlsAcceptor::from(config.borrow().clone()), api.clone(), setup.clone());
        async move {
            if let Ok(Ok(stream)) = tokio::time::timeout(Duration::from_secs(10), acceptor.accept(stream)).await {
                converse(stream, |request| review(request, api.clone(), setup.borrow().clone())).await;
            }
        }
    })
    .await
}

async fn review(request: Request<hyper::body::Incoming>, api: Api, setup: Arc<Setup>) -> Reply {
    let body = Limited::new(request.into_body(), LARGEST_REVIEW).collect().await.ok();
    let review: Value = body.and_then(|body| serde_json::from_slice(&body.to_bytes()).ok()).unwrap_or_default();
    let Some(uid) = review.str_at(&["request", "uid"]) else {
        return reply(StatusCode::BAD_REQUEST, "text/plain", "expected an AdmissionReview\n".into());
    };
    let mut user = review.at(&["request", "object"]).cloned().unwrap_or_default();
    user.set_at(&["metadata", "namespace"], review.str_at(&["request", "namespace"]).unwrap_or_default());
    let (user, deadline) = (Object::new(user, None), Instant::now() + PATIENCE);
    let mut patch = Vec::new();
    let mut known: Vec<(Key, Option<Text>)> = Vec::new();
    for reference in
        references(&setup.rules, &user).into_iter().filter(|reference| !reference.holds && !user.is_paused())
    {
        for key in reference.literal_targets().filter(|key| key.namespace == user.namespace()).collect::<Vec<_>>() {
            if known.iter().all(|(other, _)| *other != key) {
                known.push((key.clone(), current_revision(&api, &setup, &key, deadline).await));
            }
            let current = known.iter().find(|(other, _)| *other == key).and_then(|(_, current)| current.as_ref());
            patch.extend(
                current.map(|name| value!({"op": "replace", "path": reference.at.to_pointer(), "value": name})),
            );
        }
    }
    let mut response = value!({"uid": uid, "allowed": true});
    if !patch.is_empty() {
        response.set_at(&["patchType"], "JSONPatch");
        response.set_at(&["patch"], base64::engine::general_purpose::STANDARD.encode(Value::from(patch).to_string()));
    }
    reply(
        StatusCode::OK,
        "application/json",
        value!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string(),
    )
}

/// The revision of the source at `key`, if it is a source and that revision exists. The cache may be behind, so this asks.
async fn current_revision(api: &Api, setup: &Setup, key: &Key, deadline: Instant) -> Option<Text> {
    let may_rotate = |rule: &crate::ir::Rule| {
        let is_there = rule.selection.namespaces.is_empty()
            || rule.selection.namespaces.iter().any(|glob| glob.matches(&key.namespace));
        rule.rotate.is_some() && is_there && rule.selection.kinds.iter().any(|kind| kind.matches_kind(&key.kind))
    };
    let resource =
        setup.discovery.stored(&key.kind, &setup.catalog).filter(|_| setup.rules.rules.iter().any(may_rotate))?;
    let source = api.get(resource, key).await.ok()?.filter(Object::is_source)?;
    let options = Options { from_server: true, ..Options::default() };
    let wanted = revision_of_source(setup.context(&options), &source)?.1.key().clone();
    let is_usable = |revision: &Object| {
        revision.revision_of() == Some(source.name())
            && !revision.is_terminating()
            && revision.mark(marks::UNREFERENCED_SINCE).is_none()
    };
    while !source.is_paused() && Instant::now() < deadline {
        if api.get(resource, &wanted).await.ok()?.is_some_and(|revision| is_usable(&revision)) {
            return Some(wanted.name);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let recorded = api.get(resource, &key.named(source.mark(marks::CURRENT)?)).await.ok()??;
    is_usable(&recorded).then(|| recorded.name().into())
}
