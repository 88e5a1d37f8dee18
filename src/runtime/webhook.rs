//! The optional mutating webhook: a reference to a source becomes one to its current revision. It refuses nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use json_patch::PatchOperation;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::server::{Reply, listen, reply, serve_connection};
use super::settings::WebhookSettings;
use super::setup::Setup;
use crate::cluster::Api;
use crate::cluster::json_patch::replace;
use crate::failure::Failure;
use crate::ir::{Relation, Rule};
use crate::object::{Key, Object, Value, marks, value};
use crate::plan::model::references::references;
use crate::plan::rotation::upgrade::was_left_behind;
use crate::plan::rotation::{follows_source, revision_of_source};
use crate::plan::{Mode, Options};
use crate::report::printable;

/// Twice the API server's limit on an object, for the old and the new.
const LARGEST_REVIEW: usize = 7 << 20;
/// A source that was applied a moment before its user gets this long to have its revision made.
const REVISION_TIMEOUT: Duration = Duration::from_secs(2);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const CERTIFICATE_RELOAD: Duration = Duration::from_secs(20);

pub async fn start(settings: &WebhookSettings, api: Api, setup: watch::Receiver<Arc<Setup>>) -> Result<(), Failure> {
    let (renewed, config) = watch::channel(settings.certificate.current(&api).await?);
    let certificate = settings.certificate.clone();
    let renewer = api.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(CERTIFICATE_RELOAD).await;
            match certificate.current(&renewer).await {
                Ok(config) => {
                    renewed.send_replace(config);
                }
                Err(failure) => tracing::warn!("{}", printable(&failure.message)),
            }
        }
    });
    listen("the webhook", settings.address, move |stream| {
        let acceptor = TlsAcceptor::from(config.borrow().clone());
        let api = api.clone();
        let setup = setup.clone();
        async move {
            if let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, acceptor.accept(stream)).await {
                serve_connection(stream, |request| review(request, api.clone(), setup.borrow().clone())).await;
            }
        }
    })
    .await
}

async fn read_review(request: Request<Incoming>) -> Option<AdmissionRequest<DynamicObject>> {
    let body = Limited::new(request.into_body(), LARGEST_REVIEW).collect().await.ok()?;
    serde_json::from_slice::<AdmissionReview<DynamicObject>>(&body.to_bytes()).ok()?.try_into().ok()
}

async fn review(request: Request<Incoming>, api: Api, setup: Arc<Setup>) -> Reply {
    let Some(request) = read_review(request).await else {
        return reply(StatusCode::BAD_REQUEST, "text/plain", "expected an AdmissionReview\n".into());
    };
    let in_namespace = |mut value: Value| {
        value.set_at(&["metadata", "namespace"], request.namespace.as_deref().unwrap_or_default());
        Object::new(value, None)
    };
    let user = in_namespace(value!(request.object));
    let old = request.old_object.as_ref().map(|old| in_namespace(value!(old)));
    let operations = repoints(&api, &setup, &user, old.as_ref()).await;
    let mut response = AdmissionResponse::from(&request);
    if !operations.is_empty()
        && let Ok(patched) = response.clone().with_patch(json_patch::Patch(operations))
    {
        response = patched;
    }
    reply(StatusCode::OK, "application/json", value!(response.into_review()).to_string())
}

/// What moves `user` from each source that it names to that source's revision.
async fn repoints(api: &Api, setup: &Setup, user: &Object, old: Option<&Object>) -> Vec<PatchOperation> {
    let mut operations = Vec::new();
    if user.is_paused() {
        return operations;
    }
    let deadline = Instant::now() + REVISION_TIMEOUT;
    let mut revisions: HashMap<Key, Option<Object>> = HashMap::new();
    let old_references = old.map(|old| references(&setup.rules, old)).unwrap_or_default();
    for reference in
        references(&setup.rules, user).into_iter().filter(|reference| reference.fact.relation == Relation::Uses)
    {
        let sources: Vec<Key> = reference.literal_targets().filter(|key| follows_source(user, key)).collect();
        for source in sources {
            if !revisions.contains_key(&source) {
                revisions.insert(source.clone(), current_revision(api, setup, &source, deadline).await);
            }
            let Some(revision) = &revisions[&source] else { continue };
            if !old_references.iter().any(|old| old.at == reference.at && was_left_behind(old, revision)) {
                operations.push(replace(&reference.at, reference.spelling(revision.name())));
            }
        }
    }
    operations
}

fn may_rotate(rule: &Rule, key: &Key) -> bool {
    rule.rotate.is_some()
        && rule.selection.has_namespace(&key.namespace)
        && rule.selection.kinds.iter().any(|kind| kind.matches_kind(&key.kind))
}

/// The revision of the source at `key`, if it is a source and that revision exists. The cache may be behind, so this asks.
async fn current_revision(api: &Api, setup: &Setup, key: &Key, deadline: Instant) -> Option<Object> {
    if !setup.rules.rules.iter().any(|rule| may_rotate(rule, key)) {
        return None;
    }
    let resource = setup.discovery.stored(&key.kind, &setup.catalog)?;
    let source = api.get(resource, key).await.ok()?.filter(Object::is_source)?;
    let wanted = revision_of_source(setup.context(&Options::new(Mode::Evaluator)), &source)?.1.key().clone();
    let is_usable = |revision: &Object| {
        revision.revision_of() == Some(source.name())
            && !revision.is_terminating()
            && revision.mark(marks::UNREFERENCED_SINCE).is_none()
    };
    while !source.is_paused() && Instant::now() < deadline {
        if let Some(revision) = api.get(resource, &wanted).await.ok()?.filter(is_usable) {
            return Some(revision);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    api.get(resource, &key.named(source.mark(marks::CURRENT)?)).await.ok()?.filter(is_usable)
}
