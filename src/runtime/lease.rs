//! Leader election. A leader stops writing at a deadline on its own clock, well before anyone may take over.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::needs::Shard;
use crate::cluster::{Api, ApiError, Patch, Resource};
use crate::object::{Key, Object, Value, canonical, value};
use crate::plan::ownership::MANAGER;
use crate::report::printable;

enum Term {
    /// There is no election.
    Unlimited,
    Until(Instant),
    None,
}

pub struct Leadership(Mutex<Term>);

impl Leadership {
    pub fn new(is_alone: bool) -> Leadership {
        Leadership(Mutex::new(if is_alone { Term::Unlimited } else { Term::None }))
    }

    /// How much longer this replica may write.
    pub fn remaining(&self) -> Option<Duration> {
        match *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Term::Unlimited => Some(Duration::MAX),
            Term::Until(deadline) => deadline.checked_duration_since(Instant::now()),
            Term::None => None,
        }
    }

    fn set(&self, term: Term) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = term;
    }
}

/// Each shard has its own lease, and its own reports.
pub fn lease_name(shard: &Shard) -> String {
    match (shard.namespaces.is_empty(), shard.labels.0.is_empty()) {
        (true, true) => MANAGER.into(),
        _ => format!("{MANAGER}-{}", canonical::hash(&value!([shard.namespaces, shard.labels]))),
    }
}

#[derive(Clone)]
pub struct Elector {
    api: Api,
    leases: Resource,
    key: Key,
    identity: String,
    duration: Duration,
    leadership: Arc<Leadership>,
}

impl Elector {
    pub fn new(
        api: Api,
        namespace: Option<String>,
        shard: &Shard,
        duration: Duration,
        leadership: Arc<Leadership>,
    ) -> Elector {
        let leases = Resource::well_known("coordination.k8s.io", "Lease", "leases", true);
        let key =
            Key::new(leases.kind.clone(), namespace.as_deref().unwrap_or(api.default_namespace()), &lease_name(shard));
        let identity = format!(
            "{}_{:016x}",
            std::env::var("HOSTNAME").unwrap_or_else(|_| MANAGER.into()),
            RandomState::new().hash_one(0)
        );
        Elector { api, leases, key, identity, duration, leadership }
    }

    /// Calls `elected` at the start of each term.
    pub async fn campaign(self, elected: impl Fn()) {
        // The lease as last seen, and since when on our clock it has been so. Other clocks are not trusted.
        let mut observed: Option<(String, Instant)> = None;
        let mut was_leader = false;
        loop {
            let started = Instant::now();
            let attempt = tokio::time::timeout(self.duration / 3, self.claim(&mut observed)).await;
            let had_lapsed = self.leadership.remaining().is_none();
            match attempt.unwrap_or_else(|_| Err(ApiError::local("the cluster did not answer in time"))) {
                Ok(true) => self.leadership.set(Term::Until(started + self.duration * 2 / 3)),
                Ok(false) => self.leadership.set(Term::None),
                Err(error) if error.is_conflict() => {}
                Err(error) => tracing::warn!("cannot claim the lease: {}", printable(&error.message)),
            }
            let is_leader = self.leadership.remaining().is_some();
            if is_leader && had_lapsed {
                tracing::info!(lease = %self.key.name, identity = %self.identity, "leading");
                elected();
            } else if was_leader && !is_leader {
                tracing::warn!(lease = %self.key.name, "no longer leading");
            }
            was_leader = is_leader;
            tokio::time::sleep(self.duration / 7).await;
        }
    }

    async fn claim(&self, observed: &mut Option<(String, Instant)>) -> Result<bool, ApiError> {
        let now = format!("{:.6}", jiff::Timestamp::now());
        let mut spec = value!({"holderIdentity": self.identity, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": now});
        let lease = self.api.get(&self.leases, &self.key).await?;
        let version = lease.as_ref().and_then(Object::resource_version).unwrap_or_default();
        // Whoever held a lease that has been deleted may not have noticed yet.
        let was_deleted = lease.is_none()
            && observed.as_ref().is_some_and(|(seen, since)| !seen.is_empty() || since.elapsed() < self.duration)
            && self.leadership.remaining().is_none();
        if observed.as_ref().is_none_or(|(seen, _)| seen != version) && (lease.is_some() || was_deleted) {
            *observed = Some((version.into(), Instant::now()));
        }
        let Some(lease) = lease else {
            spec.set_at(&["acquireTime"], now);
            let lease = self.leases.typed(value!({"metadata": {"name": self.key.name}, "spec": spec}));
            return if was_deleted {
                Ok(false)
            } else {
                self.api.create(&self.leases, &self.key.namespace, lease.value(), MANAGER).await.map(|_| true)
            };
        };
        let number = |field| lease.value().at(&["spec", field]).and_then(Value::as_int);
        let holder = lease.value().str_at(&["spec", "holderIdentity"]).unwrap_or_default();
        if holder != self.identity {
            let term = number("leaseDurationSeconds")
                .map_or(self.duration, |seconds| Duration::from_secs(seconds.unsigned_abs()));
            if !holder.is_empty() && observed.as_ref().is_none_or(|(_, since)| since.elapsed() < term) {
                return Ok(false);
            }
            spec.set_at(&["acquireTime"], now);
            spec.set_at(&["leaseTransitions"], number("leaseTransitions").unwrap_or(0) + 1);
        }
        self.write(&lease, spec).await.map(|()| true)
    }

    async fn write(&self, lease: &Object, spec: Value) -> Result<(), ApiError> {
        let patch = value!({"metadata": {"resourceVersion": lease.resource_version()}, "spec": spec});
        self.api
            .patch(self.leases.url(&self.key.namespace, &self.key.name), Patch::Merge, &patch, MANAGER)
            .await
            .map(drop)
    }

    /// Hands the lease back, so that the next leader need not wait it out.
    pub async fn resign(&self) {
        self.leadership.set(Term::None);
        let release = async {
            let lease = self.api.get(&self.leases, &self.key).await.ok()??;
            (lease.value().str_at(&["spec", "holderIdentity"]) == Some(&self.identity)).then_some(())?;
            self.write(&lease, value!({"holderIdentity": null})).await.ok()
        };
        let _ = tokio::time::timeout(Duration::from_secs(3), release).await;
    }
}
