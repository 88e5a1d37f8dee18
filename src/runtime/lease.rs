//! Leader election. A leader stops writing at a deadline on its own clock, well before anyone may take over.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use serde::Serialize;

use super::settings::LeaseSettings;
use crate::cluster::{Api, ClusterError, Patch, Resource, decode};
use crate::needs::Shard;
use crate::object::{Key, canonical, value};
use crate::plan::server::MANAGER;
use crate::report::printable;

const RESIGN_TIMEOUT: Duration = Duration::from_secs(3);

enum Term {
    /// There is no election.
    Unlimited,
    Until(Instant),
    None,
}

pub struct Leadership(Mutex<Term>);

impl Leadership {
    pub fn alone() -> Leadership {
        Leadership(Mutex::new(Term::Unlimited))
    }

    pub fn candidate() -> Leadership {
        Leadership(Mutex::new(Term::None))
    }

    /// How much longer this replica may write.
    pub fn remaining(&self) -> Option<Duration> {
        match *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Term::Unlimited => Some(Duration::MAX),
            Term::Until(deadline) => deadline.checked_duration_since(Instant::now()),
            Term::None => None,
        }
    }

    pub fn is_leading(&self) -> bool {
        self.remaining().is_some()
    }

    fn set(&self, term: Term) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = term;
    }
}

/// Each shard has its own lease, and its own reports.
pub fn lease_name(shard: &Shard) -> String {
    if shard.namespaces.is_empty() && shard.labels.0.is_empty() {
        MANAGER.into()
    } else {
        format!("{MANAGER}-{}", canonical::hash(&value!([shard.namespaces, shard.labels])))
    }
}

/// The lease as last seen, and since when on our clock it has been so. Other clocks are not trusted.
#[derive(Clone)]
struct Observation {
    /// `None` once the lease has been deleted.
    version: Option<String>,
    since: Instant,
}

#[derive(Clone)]
pub struct Elector {
    api: Api,
    key: Key,
    identity: String,
    duration: Duration,
    leadership: Arc<Leadership>,
    /// `None` until a lease has been seen.
    observed: Option<Observation>,
}

impl Elector {
    pub fn new(api: Api, settings: &LeaseSettings, shard: &Shard, leadership: Arc<Leadership>) -> Elector {
        let namespace =
            settings.namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or(api.default_namespace());
        let key = Resource::of::<Lease>().key(namespace, &lease_name(shard));
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| MANAGER.into());
        let identity = format!("{host}_{:016x}", RandomState::new().hash_one(0));
        Elector { api, key, identity, duration: settings.duration, leadership, observed: None }
    }

    /// Calls `elected` at the start of each term.
    pub async fn campaign(mut self, elected: impl Fn()) {
        let mut was_leading = false;
        loop {
            let started = Instant::now();
            let attempt = tokio::time::timeout(self.duration / 3, self.claim()).await;
            let had_lapsed = !self.leadership.is_leading();
            match attempt.unwrap_or_else(|_| Err(ClusterError::timeout())) {
                Ok(true) => self.leadership.set(Term::Until(started + self.duration * 2 / 3)),
                Ok(false) => self.leadership.set(Term::None),
                Err(error) if error.is_conflict() => {}
                Err(error) => tracing::warn!("cannot claim the lease: {}", printable(&error.message)),
            }
            let is_leading = self.leadership.is_leading();
            if is_leading && had_lapsed {
                tracing::info!(lease = %self.key.name, identity = %self.identity, "leading");
                elected();
            } else if was_leading && !is_leading {
                tracing::warn!(lease = %self.key.name, "no longer leading");
            }
            was_leading = is_leading;
            tokio::time::sleep(self.duration / 7).await;
        }
    }

    /// Renews the lease, or takes it if it is free. Returns whether it is ours.
    async fn claim(&mut self) -> Result<bool, ClusterError> {
        let now = MicroTime(k8s_openapi::jiff::Timestamp::now());
        let mut ours = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.duration.as_secs().try_into().ok(),
            renew_time: Some(now.clone()),
            ..LeaseSpec::default()
        };
        let Some(lease) = self.read().await? else {
            return self.create(LeaseSpec { acquire_time: Some(now), ..ours }).await;
        };
        let unchanged_for = self.observe(lease.metadata.resource_version.clone());
        let theirs = lease.spec.unwrap_or_default();
        if theirs.holder_identity != ours.holder_identity {
            let is_held = theirs.holder_identity.is_some_and(|holder| !holder.is_empty());
            let seconds =
                theirs.lease_duration_seconds.map(|seconds| Duration::from_secs(seconds.unsigned_abs().into()));
            if is_held && unchanged_for < seconds.unwrap_or(self.duration) {
                return Ok(false);
            }
            ours.acquire_time = Some(now);
            ours.lease_transitions = Some(theirs.lease_transitions.unwrap_or(0).saturating_add(1));
        }
        self.patch(&lease.metadata, ours).await?;
        Ok(true)
    }

    /// For how long the lease has been at `version`.
    fn observe(&mut self, version: Option<String>) -> Duration {
        self.observed.take_if(|observed| observed.version != version);
        self.observed.get_or_insert(Observation { version, since: Instant::now() }).since.elapsed()
    }

    async fn create(&mut self, spec: LeaseSpec) -> Result<bool, ClusterError> {
        // Whoever held a lease that has been deleted may not have noticed yet.
        let may_have_been_anothers = self.observed.is_some() && !self.leadership.is_leading();
        if may_have_been_anothers && self.observe(None) < self.duration {
            return Ok(false);
        }
        let metadata = ObjectMeta { name: Some(self.key.name.to_string()), ..ObjectMeta::default() };
        let lease = value!(Lease { metadata, spec: Some(spec) });
        self.api.create(&Resource::of::<Lease>(), &self.key.namespace, &lease, MANAGER).await?;
        Ok(true)
    }

    async fn read(&self) -> Result<Option<Lease>, ClusterError> {
        let lease = self.api.get(&Resource::of::<Lease>(), &self.key).await?;
        lease.map(|lease| decode(lease.value())).transpose()
    }

    /// Fails if the lease has changed since `read` was.
    async fn patch(&self, read: &ObjectMeta, spec: impl Serialize) -> Result<(), ClusterError> {
        let url = Resource::of::<Lease>().url(&self.key.namespace, &self.key.name);
        let patch = value!({"metadata": {"resourceVersion": read.resource_version}, "spec": spec});
        self.api.patch(url, Patch::Merge, &patch, MANAGER).await?;
        Ok(())
    }

    /// Hands the lease back, so that the next leader need not wait it out.
    pub async fn resign(&self) {
        self.leadership.set(Term::None);
        // If this fails, the lease runs out by itself.
        let _ = tokio::time::timeout(RESIGN_TIMEOUT, self.release()).await;
    }

    async fn release(&self) -> Result<(), ClusterError> {
        let Some(Lease { metadata, spec: Some(spec) }) = self.read().await? else { return Ok(()) };
        if spec.holder_identity.as_ref() == Some(&self.identity) {
            self.patch(&metadata, value!({"holderIdentity": null})).await?;
        }
        Ok(())
    }
}
