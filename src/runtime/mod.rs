//! The evaluator: watches feed one synchronous index, which plans; only the leader carries plans out.
#![allow(clippy::disallowed_methods, reason = "this layer faces the cluster and the clock")]

pub mod bundle;
mod cache;
pub mod certificate;
mod engine;
mod events;
mod lease;
mod ledger;
mod metrics;
pub mod needs;
mod queue;
mod reports;
mod server;
mod setup;
mod tug;
pub mod webhook;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

pub use lease::lease_name;
pub use reports::resources as report_resources;

use self::engine::{Engine, Event};
use self::lease::Leadership;
use self::metrics::Metrics;
use self::needs::Shard;
use self::setup::Setup;
use crate::cluster::{Api, Budget, Connection, Safeguards};
use crate::failure::Failure;
use crate::plan::Options;

/// A deployer applies a revision and its users one after the other, and must be given time for both.
const SHORTEST_GRACE: jiff::SignedDuration = jiff::SignedDuration::from_mins(1);
/// How long an old object may take to go before the wait is reported and begun again.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Settings {
    pub connection: Connection,
    pub rules: Vec<PathBuf>,
    pub schemas: Vec<PathBuf>,
    pub dry_run: bool,
    /// The namespaces in which Bundles are enabled.
    pub bundles: Vec<String>,
    pub shard: Shard,
    /// The namespace and duration of the lease, if a leader is to be elected.
    pub lease: Option<(Option<String>, Duration)>,
    pub deletions_per_minute: usize,
    pub listen: Option<SocketAddr>,
    pub webhook: Option<webhook::Settings>,
}

/// What every part of the evaluator has at hand.
struct Shared {
    settings: Settings,
    /// Its writes fail unless this replica leads.
    api: Api,
    leadership: Arc<Leadership>,
    budget: Budget,
    metrics: Arc<Metrics>,
    setup: watch::Sender<Arc<Setup>>,
    options: Options,
}

impl Shared {
    fn setup(&self) -> Arc<Setup> {
        self.setup.borrow().clone()
    }

    fn safeguards(&self) -> Safeguards<'_> {
        Safeguards { auditor: &self.api, budget: &self.budget, patience: PATIENCE, mandate: None }
    }
}

/// How long to sleep so as to wake just after `time`.
fn delay_until(time: jiff::Timestamp) -> Duration {
    Duration::try_from(time.duration_since(jiff::Timestamp::now())).unwrap_or_default() + Duration::from_millis(5)
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(settings: Settings) -> Result<(), Failure> {
    let stop = stop_signal()?;
    // Broken rules are reported before the cluster is tried.
    let draft = setup::Draft::read(&settings)?;
    let (api, version) = Api::connect(&settings.connection).await?;
    let first = Setup::load(&api, &version, &draft).await?;
    if let Some(failure) = first.misfit.clone() {
        return Err(failure);
    }
    let (events, inbox) = mpsc::unbounded_channel();
    let (metrics, leadership) = (Arc::new(Metrics::new()), Arc::new(Leadership::new(settings.lease.is_none())));
    if let Some(address) = settings.listen {
        server::serve_probes(address, metrics.clone()).await?;
    }
    let elector = settings.lease.clone().map(|(namespace, duration)| {
        let elector = lease::Elector::new(api.clone(), namespace, &settings.shard, duration, leadership.clone());
        let events = events.clone();
        (elector.clone(), tokio::spawn(elector.campaign(move || drop(events.send(Event::Elected)))))
    });
    let gate = leadership.clone();
    let shared = Rc::new(Shared {
        api: api.gated(Arc::new(move || gate.remaining())),
        leadership,
        budget: Budget::per_minute(settings.deletions_per_minute),
        metrics,
        setup: watch::Sender::new(Arc::new(first)),
        options: Options { applies: true, from_server: true, shortest_grace: SHORTEST_GRACE, ..Options::default() },
        settings,
    });
    if let Some(settings) = &shared.settings.webhook {
        webhook::start(settings, api.clone(), shared.setup.subscribe()).await?;
    }
    let tasks = tokio::task::LocalSet::new();
    let (refresh, requests) = mpsc::channel(1);
    tasks.spawn_local(setup::keep_current(shared.clone(), version, draft, requests, events.clone()));
    tasks.run_until(async { Engine::new(shared, events, refresh).run(inbox, stop).await }).await;
    if let Some((elector, campaign)) = elector {
        campaign.abort();
        elector.resign().await;
    }
    tracing::info!("stopped");
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    use tokio::signal::unix::{SignalKind, signal};
    let listen = |kind| signal(kind).map_err(|error| Failure::new(format!("cannot listen for signals: {error}")));
    let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> Result<impl Future<Output = ()>, Failure> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
