//! Starts the parts of the evaluator, and stops them on a signal.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use super::engine::Engine;
use super::lease::{Elector, Leadership};
use super::message::{Message, Outbox};
use super::metrics::Metrics;
use super::reload::Reloader;
use super::server::serve_probes;
use super::settings::Settings;
use super::setup::{RuleText, Setup};
use super::shared::Shared;
use super::signal::stop_signal;
use super::webhook;
use crate::cluster::Budget;
use crate::failure::Failure;

/// Runs until SIGTERM or SIGINT.
pub async fn run(settings: Settings) -> Result<(), Failure> {
    let stop = stop_signal()?;
    let text = RuleText::read(&settings)?;
    let (api, server) = settings.connection.open().await?;
    if let Some(caveat) = server.caveat() {
        tracing::warn!("{caveat}");
    }
    let setup = Setup::load(&api, &text, None).await?;
    if let Some(failure) = &setup.rule_errors {
        return Err(failure.clone());
    }
    let metrics = Arc::new(Metrics::new());
    if let Some(address) = settings.listen {
        serve_probes(address, metrics.clone()).await?;
    }

    let (outbox, inbox) = Outbox::with_inbox();
    let leadership = Arc::new(if settings.lease.is_some() { Leadership::candidate() } else { Leadership::alone() });
    let mut election = None;
    if let Some(lease) = &settings.lease {
        let elector = Elector::new(api.clone(), lease, &settings.shard, leadership.clone());
        let outbox = outbox.clone();
        let campaign = tokio::spawn(elector.clone().campaign(move || outbox.send(Message::Elected)));
        election = Some((elector, campaign));
    }
    let term = leadership.clone();
    let shared = Rc::new(Shared {
        api: api.with_write_deadline(Arc::new(move || term.remaining())),
        leadership,
        budget: Budget::per_minute(settings.deletions_per_minute),
        metrics,
        setup: watch::Sender::new(Arc::new(setup)),
        observation: RefCell::default(),
        settings,
    });
    if let Some(settings) = &shared.settings.webhook {
        webhook::start(settings, api.clone(), shared.setup.subscribe()).await?;
    }

    let tasks = tokio::task::LocalSet::new();
    let (rediscover, requests) = mpsc::channel(1);
    tasks.spawn_local(Reloader::new(shared.clone(), text, outbox.clone()).run(requests));
    tasks.run_until(async { Engine::new(shared, outbox, rediscover).run(inbox, stop).await }).await;
    if let Some((elector, campaign)) = election {
        campaign.abort();
        elector.resign().await;
    }
    tracing::info!("stopped");
    Ok(())
}
