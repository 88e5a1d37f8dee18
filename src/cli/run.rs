//! `run`.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::cluster_arguments::{LogFormat, Run};
use super::exit::{Exit, Status};
use super::terminal;
use crate::failure::Failure;
use crate::install;
use crate::needs::Shard;
use crate::runtime::certificate::CertificateSource;
use crate::runtime::{self, LeaseSettings, Settings, WebhookSettings};

pub async fn run(arguments: Run) -> Exit {
    if arguments.access.namespace.as_deref() == Some("") {
        return Err(Failure::new("`-n` is empty").help("name a namespace, or leave `-n` out to act on all of them"));
    }
    let config = arguments.rules.config()?.require_rules()?;
    start_logging(&arguments);
    let namespaces = arguments.shard_namespaces.iter().chain(&arguments.access.namespace).map(Into::into).collect();
    let webhook = WebhookSettings { address: arguments.webhook_listen, certificate: certificate(&arguments) };
    let lease = LeaseSettings { namespace: arguments.lease_namespace, duration: arguments.lease_duration };
    let settings = Settings {
        connection: arguments.access.connection(),
        config,
        dry_run: arguments.dry_run,
        bundles: arguments.bundles,
        shard: Shard { namespaces, labels: arguments.shard_selector.unwrap_or_default() },
        lease: arguments.leader_elect.then_some(lease),
        deletions_per_minute: arguments.max_deletions_per_minute,
        listen: arguments.listen,
        webhook: arguments.webhook.then_some(webhook),
    };
    runtime::run(settings).await?;
    Ok(Status::Fine)
}

fn start_logging(arguments: &Run) {
    let layer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let layer = match arguments.log_format {
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
        LogFormat::Text => layer.with_ansi(terminal::palette(&std::io::stderr()).coloured).boxed(),
    };
    tracing_subscriber::registry().with(layer).with(Targets::new().with_target("kmolt", arguments.log_level)).init();
}

fn certificate(arguments: &Run) -> CertificateSource {
    match (&arguments.tls_cert, &arguments.tls_key) {
        (Some(chain), Some(key)) => CertificateSource::Files { chain: chain.clone(), key: key.clone() },
        _ => CertificateSource::Secret(arguments.lease_namespace.clone().unwrap_or_else(|| install::NAMESPACE.into())),
    }
}
